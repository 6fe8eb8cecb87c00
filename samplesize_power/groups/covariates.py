"""Take out of a pilot's metric what was known before the study."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from samplesize_power._types import Array, Integers
from samplesize_power.data.rows import Rows, read_rows
from samplesize_power.data.times import date_columns, drop_columns
from samplesize_power.dependence.sandwich import cluster_sums, sandwich

#: The most columns that covariates may come to, with one for each level of a category.
_MOST_COVARIATES = 500
#: A variance needs this many rows beyond those that the covariates use up.
LEAST_ROWS = 4


class Adjusted(NamedTuple):
    """What least squares on the covariates leaves. `spent` and `saved` are as in a `Summary`."""

    residuals: Array
    df: float
    spent: float
    saved: float


def read_covariates(rows: Rows) -> Array | None:
    """Return the covariates as numbers, with a column for each category and each kind of gap."""
    if "covariates" not in rows.given:
        return None
    given = rows.given["covariates"]
    frame = pd.DataFrame(drop_columns(given, date_columns(given)), copy=False).infer_objects()
    worded = [dtype.kind == "O" for dtype in frame.dtypes]
    width = len(worded) + (frame.loc[:, worded].nunique().sum() if any(worded) else 0)
    if width > _MOST_COVARIATES:
        raise ValueError(
            f"covariates come to {width:,} columns, with one for each distinct text, and at most "
            f"{_MOST_COVARIATES} are taken. Leave out ids, and read numbers as numbers."
        )
    if any(worded):
        rows = read_rows(covariates=pd.get_dummies(frame))
    covariates = rows.numbers("covariates").values
    # New users have no past. They stay in the study, so they stay in the pilot.
    if (gaps := np.isnan(covariates)).any():
        return np.hstack([np.where(gaps, 0, covariates), gaps[:, gaps.any(axis=0)]])
    return covariates


def adjust(deviations: Array, covariates: Array, clusters: Integers | None) -> Adjusted:
    """Regress deviations from a mean on the covariates. Any clusters are numbered from 0."""
    centred = np.subtract(covariates, covariates[0], order="F")  # a constant column is exactly 0
    centred -= centred.mean(axis=0)
    gram = centred.T @ centred
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scales = np.outer(scale, scale)
    inverse, rank = linalg.pinvh(gram / scales, rtol=1e-12, return_rank=True)
    inverse /= scales
    residuals, nobs = deviations - centred.dot(inverse @ (deviations @ centred)), len(deviations)
    if nobs - rank < LEAST_ROWS:
        raise ValueError(f"its {nobs:,} values are too few for {rank:,} covariates")
    total, left, df = deviations @ deviations, residuals @ residuals, nobs - 1 - rank
    if left < 1e-12 * total:
        raise ValueError("the covariates determine it. They must date from before the study")
    if clusters is None:
        return Adjusted(residuals, df, rank, 1 - left / df * (nobs - 1) / total)

    # A covariate uses up a cluster as far as it is level within clusters.
    sizes, sums = np.bincount(clusters), cluster_sums(centred, clusters)
    spent = np.vdot(sums @ inverse / sizes[:, None], sums)
    if (between := len(sizes) - 1 - spent) < 2 - 1e-6:
        raise ValueError(
            f"the covariates use up {spent:.3g} of its {len(sizes):,} clusters, which leaves too "
            "few to show how clusters vary. Leave out those that are level within clusters"
        )
    # Give the clusters' means back the variance that the fit took by chance.
    means = np.bincount(clusters, residuals) / sizes
    residuals += (np.sqrt((len(sizes) - 1) / between) - 1) * means[clusters]
    after, before = (_variance_of_sum(values, clusters) for values in (residuals, deviations))
    return Adjusted(residuals, df + spent, spent, 1 - after / before)


def _variance_of_sum(deviations: Array, clusters: Integers) -> float:
    """Return the variance of a clustered sum. As in a plan, clusters are never taken to help."""
    parts = sandwich(cluster_sums(deviations, clusters), np.bincount(clusters) / len(clusters))
    return float(max(parts.sum(), deviations @ deviations))
