"""The dependence of series that are fixed cycles plus stationary noise.

With the phase of a cycle unknown, a sum of m values has the variance of the cycle's own sums over
m steps, which is zero at whole cycles, plus that of the noise.
"""

from functools import cached_property

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.cycles.search import Wave
from samplesize_power.dependence.serial.estimator import SerialEstimate

#: The points of a cycle at which the worst length of record is sought.
_LOOK_AHEAD = 64


class SeasonalEstimate(Dependence):
    """The noise's estimate, with the cycles of those series that have any.

    Its figures are those of `SerialEstimate`. They describe the plain mean or, if `adjusted`, the
    mean with each part of a cycle given its due weight. Either way the factor is relative to the
    variance of the values themselves, cycles included.

    Attributes
    ----------
    noise_share : ndarray
        The share of each series' variance that is no cycle's.
    longest : ndarray
        The steps in each series' longest cycle, or 1.
    """

    @np.errstate(all="ignore")
    def __init__(self, noise: SerialEstimate, waves: list[Wave], adjusted: bool = False) -> None:
        self.noise, self.waves, self._adjusted = noise, waves, adjusted
        self.shape, self.knots, self.nobs = noise.shape, noise.knots, noise.nobs
        self.mean, self.std = noise.mean.copy(), noise.std.copy()
        totals = np.zeros((6, len(self.nobs)))
        for wave in waves:
            self.mean[wave.series], self.std[wave.series] = wave.mean, wave.std
            totals[:, wave.series] += (
                wave.variance.sum(axis=1),
                wave.error,
                wave.likely.sum(axis=1),
                wave.offset,
                wave.offset_error,
                wave.imbalance,
            )
        cyclic, error, harmonics, offset, offset_error, imbalance = totals
        self._cyclic, self._cycle_error = cyclic > 0, error / np.maximum(cyclic**2, 1e-300)

        # Variances are in units of the sample's, until they are put back in the data's.
        of_mean = (noise.std_error / self.std) ** 2
        of_value = of_mean * self.nobs / noise.record_inflation
        self._variance = np.where(self._cyclic, of_value + cyclic, 1)
        self.noise_share = np.where(self._cyclic, of_value / self._variance, 1)
        # An exact cycle leaves only rounding errors as noise, and those deserve no warning.
        self.unreliable = noise.unreliable & (self.noise_share > 1e-9)
        added = offset_error if adjusted else imbalance
        self.std_error = noise.std_error * np.sqrt(1 + added / of_mean)
        inflation = noise.record_inflation * self.noise_share * (1 + added / of_mean)
        self.record_inflation = np.minimum(inflation, self.nobs)
        self.df = np.maximum(noise.df * (1 - 2 * harmonics / self.nobs), 1)
        if adjusted:
            self.mean -= np.where(self._cyclic, offset * self.std, 0)
        else:
            part = added / (added + of_mean)
            pooled = 1 / ((1 - part) ** 2 / self.df + part**2 * self._cycle_error / 2)
            self.df = np.where(part > 0, np.clip(pooled, 1, self.nobs - 1), self.df)

    @cached_property
    def longest(self) -> Array:
        """The steps in each series' longest cycle, or 1."""
        longest = np.ones(len(self.nobs))
        for wave in self.waves:
            listed = wave.series[wave.is_listed]
            longest[listed] = np.maximum(longest[listed], wave.period.length)
        return longest

    @cached_property
    def _lines(self) -> tuple[Array, Array, Array]:
        """The harmonics, with one row a series.

        Returns half their angles a step, the most that each adds to the variance of a sum, and
        whether it belongs to the longest cycle.
        """
        parts = []
        for wave in self.waves:
            rows, columns = wave.variance.nonzero()
            series, angle = wave.series[rows], np.pi * wave.harmonics[columns] / wave.period.length
            height = wave.variance[rows, columns] / self._variance[series] / np.sin(angle) ** 2
            parts.append([series, angle, height, self.longest[series] == wave.period.length])
        lines = np.hstack(parts)
        lines = lines[:, lines[0].argsort(kind="stable")]
        series = lines[0].astype(np.intp)
        place = np.arange(len(series)) - series.searchsorted(series)
        table = np.zeros((3, len(self.nobs), place.max() + 1))
        table[:, series, place] = lines[1:]
        return table[0], table[1], table[2]

    def _swing(self, nobs: Floats, series: Positions) -> Floats:
        """Return what the cycles add to the variance of a sum of `nobs` values."""
        if self._adjusted:
            return 0.0
        angle, height, _ = self._lines
        return np.vecdot(np.sin(np.asarray(nobs)[..., None] * angle[series]) ** 2, height[series])

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for `nobs` consecutive values, without gaps."""
        return self._of_noise(nobs, series) + self._swing(nobs, series) / nobs

    def _of_noise(self, nobs: Floats, series: Positions) -> Floats:
        return self.noise_share[series] * self.noise.inflation(nobs, series)

    def envelope(self, nobs: Floats, series: Positions) -> Floats:
        """Return the least that `nobs` values, or any more, are worth.

        The worst length lies within one turn of the longest cycle. Shorter cycles are taken at
        their worst phase throughout.
        """
        if self._adjusted:
            return self.noise.envelope(nobs, series) / self.noise_share[series]
        angle, height, is_longest = self._lines
        rows, now = (part[..., None] for part in np.broadcast_arrays(series, nobs))
        stride = np.maximum(self.longest[rows] / _LOOK_AHEAD, 1)
        sizes = np.maximum((now // stride + np.arange(_LOOK_AHEAD + 2)) * stride, now)
        turned = sizes[..., None] * angle[rows]
        swings = np.where(is_longest[rows], np.sin(turned), np.minimum(turned, 1)) ** 2
        variance = self.noise_share[rows] / self.noise.envelope(sizes, rows)
        variance += np.vecdot(swings, height[rows]) / sizes**2
        return 1 / variance.max(axis=-1)

    def power_df(self, nobs: Floats, series: Positions) -> Floats:
        """Return the df of the t test that is as powerful as that of a new record's own mean."""
        return self.noise.power_df(nobs, series)

    def log_inflation_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `inflation`."""
        part = self._of_noise(nobs, series) / self.inflation(nobs, series)
        ratio_error = np.sqrt(self.noise.variance_error[series] ** 2 + self._cycle_error[series])
        return np.hypot(
            part * self.noise.log_inflation_se(nobs, series),
            (part - self.noise_share[series]) * ratio_error,
        )

    def log_variance_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the variance of a mean of `nobs` values."""
        part = self._of_noise(nobs, series) / self.inflation(nobs, series)
        return np.hypot(
            part * self.noise.log_variance_se(nobs, series),
            (1 - part) * np.sqrt(self._cycle_error[series]),
        )
