"""One linear contrast of a fit's coefficients, and what each row contributes to it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from samplesize_power._types import Array, ArrayLike, Integers
from samplesize_power.dependence.sandwich import cluster_sums, sandwich
from samplesize_power.pilots.fitted import Fit

Term: TypeAlias = str | int | Sequence[float] | ArrayLike

#: A sandwich estimate that rests on this many rows is trusted halfway below the pooled one.
_FEW_ROWS = 20


class Contrast:
    """A weighted sum of coefficients.

    Attributes
    ----------
    name : str
        How the user wrote it.
    null : float
        The right-hand side, where it was written as an equation.
    vector : ndarray
        Its weight on each column of the design.
    basis : ndarray
        An orthonormal basis of the design.
    weights : ndarray
        The weight of each row's outcome in the estimate.
    direction : ndarray
        The change of the coefficients that adds 1 to the contrast and moves the fit least.
    """

    def __init__(self, fit: Fit, term: Term) -> None:
        self.fit = fit
        self.name, self._row, self.null = _read_term(term, fit.names)
        self.vector = np.zeros(fit.exog.shape[1])
        self.vector[: len(fit.columns)] = self._row[fit.columns]
        if np.count_nonzero(self.vector) < np.count_nonzero(self._row):
            raise ValueError(
                f"{self.name!r} is no coefficient of a regressor, and its variance depends on its "
                f"own value. Choose among {[fit.names[i] for i in fit.columns]}, or use "
                "SimulatedPower."
            )
        self.estimate = float(self._row @ np.asarray(fit.results.params)[: len(self._row)])
        transform = self._orthonormaliser()
        coordinates = self.vector @ transform
        self.basis = fit.design @ transform
        self.weights = self.basis @ coordinates
        self.squares = float(coordinates @ coordinates)
        self.direction = transform @ coordinates / self.squares
        self.rank = transform.shape[1]
        if fit.family is not None:
            self._check_separation()

    def _orthonormaliser(self) -> Array:
        """Return the matrix that makes the design orthonormal, whatever its columns' units."""
        gram = self.fit.design.T @ self.fit.design
        norms = np.sqrt(gram.diagonal())
        norms[norms == 0] = 1
        root, failed = lapack.dpotrf(gram / norms / norms[:, None])
        if not failed and root.diagonal().min() > 1e-3:
            return lapack.dtrtri(root)[0] / norms[:, None]
        # Nearly collinear columns need the accuracy of a singular value decomposition.
        _, values, vectors = np.linalg.svd(np.linalg.qr(self.fit.design / norms, "r"), False)
        vectors, values = vectors[kept := values > 1e-11 * values[0]], values[kept]
        scaled = self.vector / norms
        if np.linalg.norm(scaled - scaled @ vectors.T @ vectors) > 1e-6 * np.linalg.norm(scaled):
            raise ValueError(
                f"{self.name!r} is collinear with other terms, so no data can estimate it."
            )
        return vectors.T / values / norms[:, None]

    def _check_separation(self) -> None:
        own, design, exog = self.unexplained, self.fit.design, self.fit.exog
        if 1 / self.squares < 1e-6 * (own @ own) * np.vdot(design, design) / np.vdot(exog, exog):
            raise ValueError(
                f"{self.name!r} separates the pilot's outcomes, as a category with no events "
                "does, so it has no estimate to plan from. Use SimulatedPower."
            )

    @cached_property
    def unexplained(self) -> Array:
        """The part of the contrast's regressor that the other regressors leave."""
        return self.fit.exog @ self.direction

    @cached_property
    def regressor(self) -> Array:
        """The column whose coefficient is the contrast."""
        return self.fit.exog @ (self.vector / (self.vector @ self.vector))

    @cached_property
    def influence(self) -> Array:
        """What each row adds to the estimate's error."""
        return self.weights * self._residual

    @cached_property
    def _residual(self) -> Array:
        residual, slopes = self.fit.residual, self.fit.slopes
        assert residual is not None
        if slopes is None:
            return residual
        # statsmodels takes one density for all rows. Weigh each by its weight in the estimate.
        slope = np.average(slopes, weights=self.weights**2)
        return residual / max(slope, slopes.mean() / 4)

    def slope_error(self) -> float:
        """Return the standard error that an M-estimate's density gives the log of the variance."""
        if (slopes := self.fit.slopes) is None:
            return 0.0
        return float(
            2 * slopes.std() / slopes.mean() * np.linalg.norm(self.weights**2) / self.squares
        )

    def variance_from(self, covariance: ArrayLike) -> float:
        """Return the variance under a covariance of all the fit's parameters."""
        used = np.flatnonzero(self._row)
        return float(self._row[used] @ np.asarray(covariance)[np.ix_(used, used)] @ self._row[used])

    @cached_property
    def fitted_variance(self) -> float:
        """The variance that the fit reports."""
        variance = self.variance_from(self.fit.results.cov_params())
        if not 0 < variance < np.inf:
            raise ValueError(
                f"The fit gives {self.name!r} a variance of {variance:.3g}, so there is nothing "
                "to plan from. Fit a simpler model, or choose another covariance."
            )
        return variance

    def pooled_variance(self) -> float:
        """Return the variance if all rows are independent and equally noisy."""
        return self.squares * (self._residual @ self._residual) / (len(self.weights) - self.rank)

    def sandwich_variance(self) -> float:
        """Return the HC2 variance, drawn up to the pooled one where few rows carry it."""
        fit, shares = self.fit, self.weights**2 / self.squares
        leverage = np.einsum("ij,ij->i", self.basis, self.basis)
        squares, weighted = self._residual**2, shares
        if fit.repeats is not None:
            repeats = np.maximum(fit.repeats, 1)
            squares = squares + self._within_rows() * fit.repeats
            total, squares = squares.sum(), squares / repeats
            leverage, weighted = leverage / repeats, shares / repeats
            df = fit.nobs - self.rank
        else:
            total, df = squares.sum(), len(squares) - self.rank
        robust, pooled = float(shares @ sandwich(np.sqrt(squares), leverage)), total / df
        if pooled < 1 and df < 50 * _FEW_ROWS and self._has_counts():
            # A small pilot of counts can be underdispersed by chance, so shrink toward 1.
            pooled = (total + _FEW_ROWS) / (df + _FEW_ROWS)
        rows = 1 / (shares @ weighted)
        return self.squares * max(robust, (rows * robust + _FEW_ROWS * pooled) / (rows + _FEW_ROWS))

    def _within_rows(self) -> Array | float:
        """Return the squared residual of a trial about its row's share, if rows are shares."""
        fit, outcome = self.fit, self.fit.results.model.endog
        if not has_trials(fit):
            return 0.0
        return outcome * (1 - outcome) / (fit.mean * (1 - fit.mean))

    def _has_counts(self) -> bool:
        if type(self.fit.family).__name__ not in ("Binomial", "Poisson"):
            return False
        counts = self.fit.results.model.endog * self.fit.prior
        return bool(abs(counts - counts.round()).max() < 1e-6)

    def cluster_parts(self, clusters: Integers) -> Array:
        """Return each cluster's part in the clustered variance."""
        absorbed = sparse.csc_array((self.weights, clusters, np.arange(len(clusters) + 1)))
        own = cluster_sums(self.weights**2, clusters)
        leverage = ((absorbed @ self.basis) ** 2).sum(axis=1) / own.clip(1e-300)
        return sandwich(cluster_sums(self.influence, clusters), leverage)


def has_trials(fit: Fit) -> bool:
    """Tell whether each row holds the share of successes among its `freq_weights` trials."""
    return (
        fit.repeats is not None
        and type(fit.family).__name__ == "Binomial"
        and np.array_equal(fit.prior, fit.repeats)
    )


def _read_term(term: Term, names: list[str]) -> tuple[str, Array, float]:
    """Return the name of a term, its weight on each parameter, and its right-hand side."""
    row = np.zeros(len(names))
    if isinstance(term, str):
        # A factor of two levels has one coefficient, which a formula calls "arm[T.treated]".
        levels = [name for name in names if re.fullmatch(rf"{re.escape(term)}\[T\.[^]]*]", name)]
        if term in names or len(levels) == 1:
            term = names.index(term if term in names else levels[0])
    if isinstance(term, int | np.integer) and -len(names) <= term < len(names):
        row[int(term)] = 1
        return names[term], row, 0.0
    from patsy import DesignInfo, PatsyError

    try:
        if hasattr(term, "keys"):
            raise ValueError("write labelled weights as text, such as 'a - b'")
        parsed = DesignInfo(names).linear_constraint(term)
    except (PatsyError, ValueError, TypeError) as error:
        shown = names if len(names) <= 30 else [*names[:15], "...", *names[-15:]]
        cause = getattr(error, "message", error)
        raise ValueError(
            f"term={term!r} is not in the model, whose terms are {shown}, and is no linear "
            f"contrast of them: {cause}."
        ) from None
    if len(parsed.coefs) != 1:
        raise ValueError(
            f"term={term!r} states {len(parsed.coefs)} contrasts, and a plan is for one. For a "
            "joint test, use FTestPowerF2 or SimulatedPower."
        )
    if not 0 < abs(row := parsed.coefs[0]).sum() < np.inf:
        raise ValueError(f"term={term!r} needs finite weights, not all of them zero.")
    written = " ".join(f"{row[i]:+g} {names[i]}" for i in np.flatnonzero(row))
    return term if isinstance(term, str) else written, row, float(parsed.constants[0, 0])
