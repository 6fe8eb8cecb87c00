"""The variance of any fixed weighted sum of a series, from the residuals of a fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Floats, Mask, Positions
from samplesize_power.dependence.acf import SIZES, Tabulated, interpolate, lag_sums
from samplesize_power.dependence.serial import estimator

#: However much of the memory a fit may have absorbed, the residuals are taken to keep this share.
_LEAST_KEPT = 0.25
#: A contrast depends on windows of about this many times its own time scale.
_REACH = 3
#: A combination of unit columns whose squares sum to less than this is rounding error.
_COLLINEAR = 1e-12

#: A function of a number of consecutive values, and of positions among the series.
Curve = Callable[[Floats, Positions], Floats]


class Contrast(NamedTuple):
    """How far a weighted sum strays by chance, and how well that is known."""

    variance: Floats  # in the data's units
    df: Floats  # of its t interval
    doubt: Floats  # the standard error of the log of `variance`


class Noise(Tabulated):
    """The stationary process behind the residuals of a least-squares fit.

    Parameters
    ----------
    residuals : ndarray
        Of shape ``(n,)`` or ``(n, k)``, with one row a step of time and NaN for a gap.
    regressors : ndarray, optional
        The ``(n, p)`` columns that were fitted, in any basis, with or without the constant.

    Attributes
    ----------
    record : SerialEstimate
        The estimate from the residuals as they are.
    variance : ndarray
        The variance of one value of each process.

    Notes
    -----
    Let V(m) be the variance of a sum of m consecutive values. Half its second difference is the
    autocovariance, so this one curve gives the variance of every weighted sum.

    A fit absorbs the noise that looks like its regressors, and a slow regressor takes it from just
    the frequencies that decide V. The curve is divided by the share that the residuals keep.

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=50_000).repeat(2)
    >>> Noise(twice).contrast(np.r_[-np.ones(50), np.ones(50)] / 50).variance.round(2)
    array([0.08])
    """

    description = "The serial dependence of the residuals was estimated, and taken as stationary."

    def __init__(self, residuals: Array, regressors: Array | None = None) -> None:
        values = residuals.reshape(len(residuals), -1)
        self.record = record = estimator.estimate(values)
        self.shape = residuals.shape[1:]
        self._series = series = np.arange(values.shape[1])
        sizes = SIZES[:, None]
        effective = np.asarray(record.effective(sizes, series))
        self._table = effective, np.asarray(record.log_error(sizes, series))
        self._doubts = np.asarray(record.doubt(sizes, series))
        self.variance = record.std_error**2 * record.nobs / record.record_inflation
        self._df, self._most_df = record.df, record.nobs - 1.0
        if regressors is not None:
            basis = orthonormal(regressors, np.asarray(~np.isnan(values).all(axis=1)))
            self._most_df = np.maximum(self._most_df - basis.shape[1], 1)
            kept = self._kept(lag_sums(basis.T, len(basis)).sum(axis=1))
            self.variance = self.variance / kept[0]
            # What several regressors absorb can also hide the memory, so it is less well known.
            self._df = record.df * kept[-1] ** (1 - 1 / max(basis.shape[1], 1))
            self._table = np.maximum(effective * kept / kept[0], 1), self._table[1]

    def _kept(self, products: Array) -> Array:
        """Return the share of V that residuals keep, given the regressors' summed lag products."""
        nobs = self.record.nobs
        of_variance = _quadratic(products)(self._unit_variance, self._series) / nobs
        # An estimate with this doubt is as good as one from windows of `reach` values, whose sums
        # lose what the regressors' own window sums hold.
        reach = np.minimum(nobs * self._doubts**2 / 2, SIZES[:, None]).clip(1, len(products))
        windows = (2 * products.cumsum() - products[0]).cumsum()
        of_windows = np.interp(reach, np.arange(1, len(windows) + 1), windows) / (reach * nobs)
        return np.maximum(1 - np.maximum(of_variance, of_windows), _LEAST_KEPT)

    def _unit_variance(self, nobs: Floats, series: Positions) -> Floats:
        return nobs * self.inflation(nobs, series)

    def sum_variance(self, nobs: Floats, series: Positions) -> Floats:
        """Return V: the variance of a sum of `nobs` consecutive values."""
        return self.variance[series] * self._unit_variance(nobs, series)

    def doubt(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `sum_variance`."""
        return interpolate(SIZES, self._doubts, nobs, series)

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its curve is unreliable, if it is."""
        return self.record.caveat(series)

    def contrast(self, weights: Array) -> Contrast:
        """Return the sampling of a weighted sum of each series.

        Parameters
        ----------
        weights : ndarray
            One for each step of a record of any length, with 0 or NaN at its gaps.
        """
        weights = np.nan_to_num(weights)
        form = _quadratic(lag_sums(weights[None], len(weights))[:, 0])
        return self.combine(
            lambda curve: form(curve, self._series), weights @ weights, self._series
        )

    def combine(
        self, form: Callable[[Curve], Floats], squares: Floats, series: Positions
    ) -> Contrast:
        """Return the sampling of a weighted sum whose variance is a known linear form in V.

        Parameters
        ----------
        form : callable
            Gives that variance from a curve such as `sum_variance`.
        squares : float or ndarray
            The sum of the squared weights.
        series : int or ndarray of int
            Positions among the series.
        """
        record = self.record
        # The weights' time scale. For a mean of m values this ratio is √m.
        scale = np.maximum((form(lambda m, _: m**1.5) / squares) ** 2, 1)
        # An estimated curve need not be that of any process, and recurring weights can add its
        # ripples up to nothing. Two neighbouring sums of that length are free of this, so their
        # difference takes over as the form falls below half of what it implies.
        once, twice = (self._unit_variance(count * scale, series) for count in (1, 2))
        independent, found = squares * self.variance[series], form(self.sum_variance)
        implied, least = (
            independent * (4 * once - twice) / (2 * scale),
            independent / record.nobs[series],
        )
        variance = np.maximum(np.maximum(found, least), implied - np.maximum(found, 0))
        size = np.maximum(_REACH * scale, 1)
        doubt, nobs = self.doubt(size, series), np.asarray(record.nobs[series], float)
        within = self.doubt(np.minimum(size, nobs), series)
        df = self._df[series] * (self.doubt(nobs, series) / within) ** 2
        return Contrast(variance, np.clip(df, 1, self._most_df[series]), doubt)


def by_frequency(weights: Array, residuals: Array, basis: Array) -> Contrast:
    """Return the sampling of a weighted sum whose weights swing to and fro.

    Such a sum rests on the noise at a few frequencies, which the curve V shows too faintly. Each is
    judged by the residuals' periodogram around it. The arguments have no gaps, and `basis` is the
    `orthonormal` one that was fitted.
    """
    n = len(weights)
    load, power, absorbed = (
        abs(fft.rfft(columns, axis=0)[1:]) ** 2 / n for columns in (weights, residuals, basis)
    )
    # An ordinate stands for two frequencies, but for the last of an even count.
    rank = np.arange(1, len(load) + 1)
    count = np.where(2 * rank == n, 1, 2)
    kept = count * np.maximum(1 - absorbed.sum(axis=1), 0)
    reach = np.clip(rank // 2, 1, int(np.sqrt(n)))
    low, high = np.maximum(rank - 1 - reach, 0), np.minimum(rank + reach, len(rank))
    running = np.r_[0, kept.cumsum()]
    share = count * load / np.maximum(running[high] - running[low], _LEAST_KEPT)
    # Turn the sum over bands into one over ordinates.
    edges = np.bincount(low, share, len(rank) + 1) - np.bincount(high, share, len(rank) + 1)
    spread = np.maximum(edges.cumsum()[:-1], 0)
    variance = (count * spread) @ power
    df = np.full_like(variance, max((kept @ spread) ** 2 / (kept @ spread**2), 1))
    return Contrast(np.where(variance > 0, variance, np.nan), df, np.sqrt(2 / df))


def orthonormal(regressors: Array, observed: Mask) -> Array:
    """Return orthonormal columns for what the regressors add to the constant, 0 at the gaps."""
    columns = regressors.reshape(len(regressors), -1)[observed]
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = columns - columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0)
    if columns.shape[1] > 1:
        squares, axes = np.linalg.eigh(columns.T @ columns)
        distinct = squares > _COLLINEAR
        columns = columns @ (axes[:, distinct] / np.sqrt(squares[distinct]))
    basis = np.zeros((len(observed), columns.shape[1]))
    basis[observed] = columns
    return basis


def departures(values: Array, basis: Array) -> Array:
    """Return what the constant and an `orthonormal` basis leave of columns with the same gaps."""
    observed = ~np.isnan(values[:, :1])
    centred = np.where(observed, values - values[observed.argmax()], 0)
    centred -= observed * centred.sum(axis=0) / observed.sum()
    left = centred - basis @ (basis.T @ centred)
    # Rounding errors are no variation.
    left *= abs(left).max(axis=0) > 1e-10 * abs(centred).max(axis=0)
    return np.where(observed, left, np.nan)


def _quadratic(products: Array) -> Callable[[Curve, Positions], Array]:
    """Return the variance of a weighted sum as a function of V, given the weights' lag products."""
    # Summing by parts moves the second difference from the curve to the products.
    sizes = np.arange(1.0, len(products) + 1)
    terms = sizes * np.diff(products, 2, append=[0, 0])
    # V(m) / m is smooth between the tabulated sizes, so each term is shared between two of them.
    knots = SIZES[: SIZES.searchsorted(len(products)) + 1]
    position = np.interp(sizes, knots, np.arange(len(knots)))
    below = position.astype(np.intp)
    above = terms * (position - below)
    loads = np.bincount(below, terms - above, len(knots))
    loads[1:] += np.bincount(below, above, len(knots))[:-1]
    return lambda curve, series: loads / knots @ curve(knots[:, None], series)
