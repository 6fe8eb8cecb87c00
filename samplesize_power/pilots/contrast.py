"""One linear contrast of a fit's coefficients, and what each row contributes to it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from samplesize_power._types import Array, ArrayLike, Integers
from samplesize_power.dependence.acf import lag_sums
from samplesize_power.dependence.sandwich import cluster_sums, log_variance_se, sandwich
from samplesize_power.pilots.fitted import Fit
from samplesize_power.pilots.term import Term, read_term

STATE_ICC = "State that with TTestIndPower(dependence=EffectiveSampleSize.from_icc(...))."


class Variance(NamedTuple):
    """A contrast's variance in the pilot."""

    value: float
    df: float
    log_se: float | None  # the standard error of its log, unless it is known

    def with_error(self, error: float) -> "Variance":
        """Allow for a further standard error of its log, which costs degrees of freedom."""
        df = max(1 / (1 / self.df + error**2 / 2), 1)
        return Variance(self.value, df, float(np.hypot(self.log_se or 0.0, error)))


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
        A basis of the design that is orthonormal under the working covariance.
    weights : ndarray
        The weight of each row's outcome in the estimate.
    squares : float
        The estimate's variance under the working covariance, with a scale of 1.
    direction : ndarray
        The change of the coefficients that adds 1 to the contrast and moves the fit least.
    """

    def __init__(self, fit: Fit, term: Term) -> None:
        self.fit = fit
        self.name, self._row, self.null = read_term(term, fit.names)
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
        self.basis = fit.design @ transform
        self.weights = self.basis @ (self.vector @ transform)
        if fit.instruments is not None:
            instruments = fit.instruments @ transform
            bread = np.linalg.inv(self.basis.T @ instruments)
            self.weights = instruments @ (bread @ (self.vector @ transform))
            transform = transform @ np.linalg.cholesky(bread)
            self.basis = fit.design @ transform
        self._coordinates = self.vector @ transform
        self.squares = float(self._coordinates @ self._coordinates)
        self.direction = transform @ self._coordinates / self.squares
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
        if self.fit.influence is not None:
            return self.fit.influence[:, : len(self._row)] @ self._row
        return self._loads * self._residual

    @cached_property
    def _loads(self) -> Array:
        """Each row's weight, where the scores' slopes may differ with the regressors.

        They do where groups are unequally spread. The sandwich's bread is drawn toward that for
        equal slopes by James and Stein's rule, since a small pilot shows them roughly.
        """
        if (slopes := self.fit.slopes) is None:
            return self.weights
        deviations = slopes / self._mean_slope - 1
        parts = self.basis * (deviations * self.weights)[:, None]
        noise, found = np.vdot(parts, parts), np.square(parts.sum(axis=0)).sum()
        if not found > noise:
            return self.weights
        excess = (1 - noise / found) * (self.basis.T * deviations) @ self.basis
        return self.basis @ np.linalg.solve(np.eye(self.rank) + excess, self._coordinates)

    @cached_property
    def _residual(self) -> Array:
        residual = self.fit.residual
        assert residual is not None
        if self.fit.slopes is None:
            return residual
        return residual / self._mean_slope * self.huber_factor

    @cached_property
    def _mean_slope(self) -> float:
        """That of the scores, with the rows as they weigh in the estimate."""
        assert self.fit.slopes is not None
        return float(np.average(self.fit.slopes, weights=self.weights**2))

    @cached_property
    def huber_factor(self) -> float:
        """What unequal slopes add to the standard error in a small sample: Huber's K."""
        if (slopes := self.fit.slopes) is None:
            return 1.0
        squares, leverage = self.weights**2, np.einsum("ij,ij->i", self.basis, self.basis)
        deviations = slopes / np.average(slopes, weights=squares) - 1
        return float(1 + np.average(leverage * deviations**2, weights=squares))

    def slope_error(self) -> float:
        """Return the standard error that the scores' mean slope gives the log of the variance."""
        if self.fit.slopes is None:
            return 0.0
        squares = self._loads**2
        parts = squares * self.fit.slopes
        return float(2 * np.linalg.norm(parts / parts.sum() - squares / squares.sum()))

    def filter_error(self) -> float:
        """Return the standard error that a fitted ARMA filter gives the log of the variance."""
        if self.fit.memory is None:
            return 0.0
        from scipy.signal import lfilter

        results, nobs, polynomials = self.fit.results, len(self.weights), self.fit.memory
        if hasattr(results, "polynomial_reduced_ar"):  # differences are not estimated
            polynomials = results.polynomial_reduced_ar, results.polynomial_reduced_ma
        # An error in a coefficient of the filter leaves the whitened errors correlated, in the
        # shape of its response. That moves the variance as far as the weights are correlated alike.
        responses = [
            lfilter([1.0], polynomial, np.arange(nobs - 1) == lag)
            for polynomial in polynomials
            for lag in np.flatnonzero(polynomial[1:])
        ]
        acf = lag_sums(self.weights[None], nobs)[1:, 0] / self.squares
        moved = acf @ np.linalg.qr(np.reshape(responses, (-1, nobs - 1)).T).Q
        return float(2 * np.sqrt(moved @ moved / max(nobs - self.rank, 1)))

    def variance_from(self, covariance: ArrayLike) -> float:
        """Return the variance under a covariance of all the fit's parameters."""
        used = np.flatnonzero(self._row)
        weights, matrix = self._row[used], np.asarray(covariance, float)
        return float(weights @ matrix[np.ix_(used, used)] @ weights)

    @cached_property
    def fitted_variance(self) -> float:
        """The variance that the fit reports, or NaN if that is none."""
        if self.fit.family is not None and self.fit.results.normalized_cov_params is None:
            return np.nan  # statsmodels could not invert the Hessian
        variance = self.variance_from(self.fit.results.cov_params())
        return variance if 0 < variance < np.inf else np.nan

    def pooled_variance(self) -> float:
        """Return the variance if all rows are independent and equally noisy."""
        df = (len(self.weights) if self.fit.repeats is None else self.fit.nobs) - self.rank
        return self.squares * (self._residual @ self._residual) / df

    def sandwich(self, clusters: Integers | None = None) -> Variance:
        """Return the sandwich variance over some clusters, or by default over the rows.

        It is unbiased under the working covariance, and has Satterthwaite's degrees of freedom.
        """
        fit, absorbed = self.fit, self.weights[:, None] * self.basis
        repeats = 1.0 if fit.repeats is None or clusters is not None else fit.repeats.clip(1)
        if clusters is not None:
            absorbed = cluster_sums(absorbed, clusters)
        # The units' parts in the error have the variances `own`. The fit takes from their
        # covariance the products of the rows of `absorbed`.
        own = absorbed @ self._coordinates
        leverage = np.einsum("ij,ij->i", absorbed, absorbed) / (
            own.clip(1e-12 * own.max()) * repeats
        )
        seen = leverage < 1 - 1e-6
        unseen = own[~seen].sum() / self.squares
        if clusters is not None and unseen > 1e-6:
            raise ValueError(
                f"{self.name!r} rests on a cluster that the model fits exactly, as it does an only "
                f"treated one, so the pilot cannot show how such clusters vary. {STATE_ICC}"
            )
        gain = seen / ((1 - leverage * seen) * repeats)
        spread = np.sum(((gain * absorbed.T) @ absorbed) ** 2)
        spread += (gain * own) ** 2 @ (repeats * (1 - 2 * leverage))
        df = float(np.clip(self.squares**2 / max(spread, 1e-300), 1, fit.nobs - self.rank))
        if fit.residual is None:  # the fit has summed its own scores, without any correction
            variance = self.fitted_variance * self.squares / (own @ (1 - leverage))
            return Variance(variance, df, np.sqrt(2 / df))
        sums = self.influence if clusters is None else cluster_sums(self.influence, clusters)
        parts = seen * sandwich(sums / repeats, leverage)
        # A row that is fitted exactly is taken to be as noisy as the others.
        variance = np.sum(repeats * parts) + unseen * self.pooled_variance()
        if clusters is None and fit.influence is None:
            variance *= self._uneven_factor(variance, absorbed, leverage, repeats * seen)
        log_se = log_variance_se(parts, df, repeats=repeats)
        error = np.hypot(self.slope_error(), self.filter_error())
        return Variance(variance, df, float(log_se)).with_error(error)

    def _uneven_factor(
        self, variance: float, absorbed: Array, leverage: Array, counts: Array
    ) -> float:
        """Return what makes HC2 unbiased where the rows that weigh most are also the noisiest.

        A row's variance is taken to rise in line with its squared weight, as steeply as explains
        the sandwich's excess over the pooled variance. `counts` is 0 for a row fitted exactly.
        """
        if not counts.any() or not (excess := variance / self.pooled_variance() - 1) > 0:
            return 1.0
        own, repeats = self.weights**2, counts.clip(1)
        relative = own / repeats * (repeats.sum() / self.squares) - 1
        spread = np.average(relative**2, weights=repeats)
        noise = 1 + relative * excess / max(spread, excess)
        # A residual keeps part of its own row's variance, and gains some of the others'.
        gained = np.einsum("ij,ij->i", absorbed @ (self.basis.T * noise @ self.basis), absorbed)
        kept = (own * noise * (1 - 2 * leverage) + gained / repeats)[seen := counts > 0]
        return float((own * noise)[seen].sum() / (kept / (1 - leverage[seen])).sum())
