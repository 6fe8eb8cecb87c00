"""The inflation factor from autocorrelations, and from a table of sizes."""

from functools import cached_property

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Floats, Integers, Mask, Positions, Values
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.serial.blocks import Centred

#: The sizes at which the factor is tabulated, most densely where seasons bend it.
SIZES: Array = np.unique(
    np.concatenate(
        [
            np.arange(1, 128),
            np.geomspace(128, 1e4, 220),
            np.geomspace(1e4, 1e8, 100),
            np.geomspace(1e8, 1e16, 17),
        ]
    ).round()
)


def lag_sums(rows: Array | Mask, n: int) -> Array:
    """Return the sums of x[t] * x[t + lag] over each row's first `n` values, one row a lag."""
    size = fft.next_fast_len(2 * n - 1, real=True)
    return fft.irfft(abs(fft.rfft(rows[:, :n], size)) ** 2, size)[:, :n].T


def sample_acf(series: Centred) -> Array:
    """Return the sample autocorrelations at all lags, scaled up for the pairs that gaps took."""
    n = max(int(series.span.max()), 1)
    sums = lag_sums(series.deviations, n)
    if series.observed is not None:
        pairs = np.rint(lag_sums(series.observed, n))
        sums *= np.where(pairs > 0, (series.span - np.arange(n)[:, None]) / pairs, 0)
    return np.clip(sums / sums[0], -1, 1)


def sum_variances(acf: Array) -> Array:
    """Return the variances of sums of 1 to ``len(acf)`` values. The first axis is the lag."""
    return (2 * acf.cumsum(axis=0) - 1).cumsum(axis=0)


def interpolate(knots: Array, table: Array, nobs: Floats, series: Positions) -> Floats:
    """Interpolate linearly in column `series` of a table with one row a knot."""
    row = knots[1:-1].searchsorted(nobs, side="right")
    left = knots[row]
    share = (nobs - left) / (knots[row + 1] - left)
    below = table[row, series]
    return below + share * (table[row + 1, series] - below)


class Tabulated(Dependence):
    """A factor that is held as a table, with one row a knot and one column a series.

    It is the effective size that is interpolated, which keeps it monotone between knots.
    """

    knots, is_estimated = SIZES, True

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """The effective size and the standard error of its log. A subclass sets or computes it."""
        raise NotImplementedError

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for `nobs` consecutive values, without gaps."""
        return nobs / self.effective(nobs, series)

    def effective(self, nobs: Floats, series: Positions) -> Floats:
        """Return the number of independent values that `nobs` consecutive ones are worth."""
        return interpolate(self.knots, self._table[0], nobs, series)

    def log_inflation_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `inflation`."""
        return interpolate(self.knots, self._table[1], nobs, series)


class KnownAcf(Dependence):
    """The inflation factor of a process whose autocorrelations are given.

    Parameters
    ----------
    acf : array_like
        The autocorrelations at lags 0, 1, ..., so the first is 1. Later ones are zero.
    std : float
        The standard deviation of one value.

    Examples
    --------
    >>> float(KnownAcf([1, 0.5]).inflation(10, 0))
    1.9
    """

    description = "The autocorrelations are as given, and zero at longer lags."

    def __init__(self, acf: Values, std: float = 1.0) -> None:
        self.std = std
        given = np.array(acf, dtype=float)
        if given.ndim != 1 or not given.size:
            raise ValueError(f"acf must be a sequence of numbers, not of shape {given.shape}.")
        if not abs(given[0] - 1) < 1e-8:
            raise ValueError(f"acf must start with 1, its value at lag 0, not with {given[0]:g}.")
        outside = np.flatnonzero(~(abs(given) < 1 + 1e-8))
        if outside.size:
            lag = outside[0]
            raise ValueError(f"acf must lie from -1 to 1, but is {given[lag]:g} at lag {lag}.")
        given[0] = 1
        self._acf = given
        # The variance of a sum of m values is slope * m - offset, between whole sizes too.
        lags = np.arange(len(given))
        self._slope = 2 * given.cumsum() - 1
        self._offset = 2 * (lags * given).cumsum()
        if abs(self._slope[-1]) < 1e-12:  # a differenced series, but for rounding
            self._slope[-1] = 0
        self._sizes = sizes = lags + 1.0
        impossible = sizes[self._slope * sizes - self._offset <= 0]
        if impossible.size or self._slope[-1] < 0:
            size = impossible[0] if impossible.size else np.ceil(self._offset / self._slope)[-1]
            raise ValueError(
                f"No process has these autocorrelations: the mean of {size:.0f} values would have "
                "a variance of zero or less. If they were estimated, pass the data instead."
            )
        with np.errstate(divide="ignore", invalid="ignore"):
            turns = 2 * self._offset / self._slope
        inside = (turns > lags) & (turns < np.append(sizes[:-1], np.inf)) & (turns > 1)
        self.knots = np.union1d(sizes, turns[inside])

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the variance of a mean of `nobs` values over that of independent ones."""
        lag = self._sizes[:-1].searchsorted(nobs) + series
        return self._slope[lag] - self._offset[lag] / nobs

    def acf(self, nlags: int, series: Integers) -> Array:
        """Return the autocorrelations at lags 0 to `nlags`, as one column."""
        return np.pad(self._acf[: nlags + 1], (0, max(0, nlags + 1 - len(self._acf))))[:, None]
