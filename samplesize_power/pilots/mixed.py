"""The variance of a mixed model's coefficient, whether or not its random effects are right."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.sandwich import cluster_sums, sandwich
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import Results


def mixed_sandwich(contrast: Contrast, clusters: Integers) -> Array:
    """Return each cluster's part in the clustered variance of a MixedLM's contrast.

    The fit's own variance can be several times too small, as when slopes differ between clusters
    and the model has random intercepts alone.
    """
    results, basis = contrast.fit.results, contrast.basis
    # By Woodbury's identity, this is the inverse covariance of the rows times the basis.
    effects = _random_design(results, clusters)
    gram = effects.T @ effects + sparse.eye_array(effects.shape[1])
    weighted = basis - effects @ splu(gram.tocsc()).solve(effects.T @ basis)

    bread, coordinates = linalg.inv(basis.T @ weighted), contrast.weights @ basis
    weights = weighted @ (bread @ coordinates)
    residual = results.model.endog - contrast.fit.exog @ np.asarray(results.fe_params)
    # Were the model right, a cluster's sum would have the variance `own`, of which the fit takes
    # up a part.
    absorbed = cluster_sums(weights[:, None] * basis, clusters)
    own = absorbed @ (bread @ coordinates)
    leverage = np.vecdot(absorbed @ bread, absorbed) / own.clip(1e-300)
    return sandwich(cluster_sums(weights * residual, clusters), leverage)


def _random_design(results: Results, clusters: Integers) -> sparse.csr_array:
    """Return the design of all random effects, scaled so that each has the residuals' variance."""
    model, parts = results.model, []
    if model.k_re:
        values, vectors = np.linalg.eigh(np.asarray(results.cov_re) / results.scale)
        scaled = model.exog_re @ (vectors * np.sqrt(values.clip(0)))
        columns = model.k_re * clusters[:, None] + np.arange(model.k_re)
        starts = model.k_re * np.arange(len(clusters) + 1)
        parts.append(sparse.csr_array((scaled.ravel(), columns.ravel(), starts)))
    if model.k_vc:
        # Variance components come as a matrix for each cluster.
        rows = np.concatenate([model.row_indices[label] for label in model.group_labels]).argsort()
        for variance, blocks in zip(results.vcomp, model.exog_vc.mats, strict=True):
            design = sparse.csr_array(sparse.block_diag(blocks, "csr", float))[rows]
            parts.append(design * np.sqrt(variance / results.scale))
    return sparse.hstack(parts, "csr")
