"""The effective sample size of series recorded in sequence."""

from enum import IntEnum
from functools import cached_property, reduce
from operator import or_

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Positions
from samplesize_power.dependence.acf import SIZES, Tabulated, interpolate, sample_acf, sum_variances
from samplesize_power.dependence.serial import blocks, bootstrap, curve, scales
from samplesize_power.dependence.serial.moments import Moments
from samplesize_power.dependence.serial.tuning import MIN_NOBS, SAMPLE_GAP_COST, TUNING, Tuning

#: Columns are taken in batches that stay in the processor's cache.
_BATCH_VALUES, _BATCH_COLUMNS = 2**19, 320
_DF_KNOTS = np.log([1, *bootstrap.LENGTHS, 2 * bootstrap.LENGTHS[-1]])


class Status(IntEnum):
    """What became of a series. The first two faults give NaN; the last gives a rough figure."""

    FINE = 0
    CONSTANT = 1
    TOO_FEW = 2
    UNRELIABLE = 3

    def caveat(self, nobs: int) -> str | None:
        """Say why a series of `nobs` values gives NaN, if it does, to follow its name."""
        caveat = _CAVEATS.get(self)
        return caveat and caveat.format(nobs=nobs)


_CAVEATS = {
    Status.CONSTANT: "it is constant, so its effective sample size is undefined",
    Status.TOO_FEW: f"it has too few values: {{nobs}}, where at least {MIN_NOBS} are needed",
}
#: Why an estimate is unreliable, and what helps. The first cause that applies is the one given.
_CAUSES = {
    "outlier": (
        "one value, {where}, carries most of its variance{distance}, so the effective sample size "
        "says little of the others. If that value is an error, set it to NaN; if it is real, only "
        "a longer record can show how often such values come"
    ),
    "trend": (
        "its effective sample size is unreliable, because the record is too short for its memory. "
        "Its level moves one way, as with a trend, a shift or a random walk, so it may have no "
        "fixed mean. Measure the change with trend_test, study the differences between steps, or "
        "drop the warm-up of a simulation"
    ),
    "short": (
        "its effective sample size is unreliable, because the record is too short for its memory, "
        "or too short to show how long that is. Only a longer record, or a longer run of a "
        "simulation, can settle it"
    ),
    "long memory": (
        "its effective sample size is unreliable, because its level wanders at every time scale "
        "that the record shows (long memory). The interval allows for that, but the size can be "
        "wrong by a factor of 3, and a plan for a much longer record by more"
    ),
}


class SerialEstimate(Tabulated):
    """The serial dependence of several series, as `estimate` finds it.

    Attributes
    ----------
    nobs : ndarray of int
        The number of values observed in each series.
    mean, std : ndarray
        Their mean, and their standard deviation with ``ddof=1``.
    record_inflation : ndarray
        The factor of the record as observed, gaps included.
    std_error, df : ndarray
        The standard error of the mean, and the degrees of freedom of its t interval.
    variance_error : ndarray
        The standard error of the log of ``std**2``, which heavy tails and memory raise.
    unreliable : ndarray of bool
        Which usable series have a caveat.
    minor : ndarray of bool
        Whether that is only of the memory, for which the interval allows.
    outlier : ndarray of int
        The row of a value that carries most of the variance, or -1.
    """

    description = "Serial dependence was estimated from the data given, taken to be stationary."

    def __init__(self, values: Array, tuning: Tuning = TUNING, *, bare: bool = False) -> None:
        n, k = values.shape
        self.shape, self._tuning = (k,), tuning
        self._records: list[curve.Record] = []
        self.outlier, self._distances = np.full(k, -1), dict[int, float]()
        figures, self.nobs = np.empty((10, k)), np.empty(k, np.intp)
        step = min(max(_BATCH_VALUES // max(n, 1), 1), _BATCH_COLUMNS)
        for start in range(0, k, step):
            batch = slice(start, start + step)
            summary, self.nobs[batch], figures[:7, batch] = self._read(values, batch, bare)
            fitted, pooled = scales.fit(summary, self.nobs[batch], tuning)
            pooled.inflation[(self.nobs[batch] < MIN_NOBS) | (summary.products[0, 0] == 0)] = np.nan
            if not bare:
                self._records.append(curve.Record(summary, fitted, pooled, self.nobs[batch]))
            figures[7:, batch] = pooled
        self.mean, unit, squares, trend_share, skew, persistence, self.variance_error = figures[:7]
        inflation, error, exponent = figures[7:]

        nobs = self.nobs.astype(float)
        self.record_inflation, self._is_constant = inflation, squares == 0
        others = nobs / inflation - 1  # the effective size less one
        self.std = unit * np.sqrt(squares / np.maximum(nobs - 1, 0))
        self.std_error = unit * np.sqrt(squares / (nobs * others))
        # The third cumulant of a sum grows as the square of its own factor. That is the variance's
        # where rare events come in bursts, and 1 where they are spikes on a series with memory.
        lasting = np.where(inflation > 1, np.fmin(np.fmax(persistence, 0), 1), 1)
        third = 1 + (inflation - 1) * lasting
        self.df = scales.interval_df(error, others, skew * third**4 / inflation**3, tuning)
        self._causes = (  # in the order of _CAUSES
            self.outlier >= 0,
            trend_share > tuning.trend_share,
            others + 1 < tuning.reliable_ess * np.exp(np.sqrt(error) / 2),
            exponent > tuning.reliable_exponent,
        )
        self.unreliable = reduce(or_, self._causes) & (inflation > 0)
        # A bare figure has no interval to show long memory, but a small one speaks for itself.
        self.minor = ~(self._causes[0] | self._causes[1]) & (self._causes[2] | (not bare))

    def _read(
        self, values: Array, batch: slice, bare: bool
    ) -> tuple[blocks.Blocks, Integers, list[Array]]:
        """Make every pass over some columns, and note their outliers."""
        series = blocks.centre(values[:, batch])
        summary = blocks.summarise(series)
        squares = summary.products[0, 0]
        shape = Moments(series, squares)
        for row, step, distance in shape.outliers(self._tuning.outlier_share):
            column = batch.start + row
            self.outlier[column] = np.isnan(values[:, column]).argmin() + step
            self._distances[column] = distance
        figures = [series.mean, series.unit, squares, shape.trend_share()]
        skew, lasting, variance_error = [squares * np.nan] * 3 if bare else shape.tails()
        figures += [skew, lasting * squares / summary.products[1, 0], variance_error]
        return summary, series.nobs, figures

    @cached_property
    def status(self) -> Integers:
        """The `Status` of each series."""
        status = np.where(self.unreliable, Status.UNRELIABLE.value, Status.FINE.value)
        status[self._is_constant] = Status.CONSTANT.value
        status[self.nobs < MIN_NOBS] = Status.TOO_FEW.value
        return status

    def cause(self, series: int) -> str | None:
        """Return "outlier", "trend", "short" or "long memory" for an unreliable series."""
        if not self.unreliable[series]:
            return None
        return next(name for name, has in zip(_CAUSES, self._causes, strict=True) if has[series])

    def caveat(self, series: int, where: str | None = None) -> str | None:
        """Say why this series is unusable or its factor is unreliable, if it is.

        `where` places its `outlier` for the reader, as in "on 2020-01-31".
        """
        if cause := self.cause(series):
            size = self._distances.get(series, np.inf)  # infinite if the others are all equal
            return _CAUSES[cause].format(
                where=where or f"at position {self.outlier[series]:,}",
                distance=f" (it lies {size:,.0f} standard deviations out)" if size < 1e6 else "",
            )
        return Status(self.status[series]).caveat(self.nobs[series])

    def log_variance_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the variance of a mean of `nobs` values."""
        # A record that happens to wander far overstates both its variance and its factor. This
        # covariance of their logs is exact for an AR(1) process.
        factor = np.clip(self.inflation(nobs, series), 1, None)
        factor = np.minimum(factor, np.maximum(self.record_inflation[series], 1))
        covariance = (factor - 1 / factor) / self.nobs[series]
        own = self.log_inflation_se(nobs, series) ** 2 + self.variance_error[series] ** 2
        return np.sqrt(own + 2 * covariance)

    def power_df(self, nobs: Floats, series: Positions, rising: bool = True) -> Floats:
        """Return the df of the t test that is as powerful as that of a new record's own mean.

        If `rising`, it is the least from `nobs` on, so that no longer record has less power.
        """
        return np.exp(interpolate(_DF_KNOTS, self._power_df[int(rising)], np.log(nobs), series))

    @cached_property
    @np.errstate(all="ignore")
    def _power_df(self) -> tuple[Array, Array]:
        fits = (record.without_gaps() for record in self._records)
        df = np.hstack([bootstrap.power_df(fit, self._tuning) for fit in fits])
        logs = np.log(np.vstack([df[:1], df, 2 * df[-1:]]))
        return logs, np.minimum.accumulate(logs[::-1])[::-1]

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            tables = [curve.tabulate(record, self._tuning) for record in self._records]
        effective, error = zip(*tables, strict=True)
        return np.hstack(effective), np.hstack(error)


class SampleEstimate(SerialEstimate):
    """Plain sample autocorrelations, for windows of up to a third of the record.

    On longer windows their sum collapses, because deviations from the sample mean add up to zero,
    and gaps make it collapse sooner. There the factor passes over to the fitted one, which also
    gives the record's own figures.
    """

    description = (
        "Serial dependence is that of the data's sample autocorrelations on windows well "
        "short of the record, and was fitted on longer ones."
    )

    def __init__(self, values: Array) -> None:
        super().__init__(values)
        series = blocks.centre(values)
        clear = series.nobs**2.0 / (SAMPLE_GAP_COST * (series.span - series.nobs))
        reach = np.fmin(series.span / 3, clear).clip(1).astype(np.intp)
        self.knots = np.union1d(np.arange(1, reach.max() + 1), SIZES)
        sizes, columns = self.knots[:, None], np.arange(len(reach))
        fitted = [interpolate(SIZES, part, sizes, columns) for part in self._table]
        effective, error = np.array(fitted)

        short = slice(reach.max())
        variances = sum_variances(sample_acf(series)[short])
        # With gaps, the autocorrelations can be those of no process.
        ratio = np.where(variances > 0, sizes[short] ** 2 / variances / effective[short], 1)
        ratio = ratio[np.minimum(sizes, reach).astype(np.intp) - 1, columns]
        plain = (2 - sizes / reach).clip(0, 1)
        noise = np.sqrt(4 / 3 * np.minimum(sizes, reach) / self.nobs)
        self._table = np.maximum(effective * ratio**plain, 1), error + plain * (noise - error)


def estimate(values: Array, method: str = "auto", bare: bool = False) -> SerialEstimate:
    """Estimate the serial dependence of each column.

    Parameters
    ----------
    values : ndarray
        Floats of shape ``(n, k)``, with one row a step of time and NaN for a gap.
    method : {"auto", "sample"}
        Fit autoregressions at several time scales, or use plain sample autocorrelations.
    bare : bool
        Save time by finding only the record's own factor. `df` and `variance_error` are then NaN,
        and there is no curve.

    Returns
    -------
    SerialEstimate

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=(5000, 1)).repeat(2, axis=0)
    >>> estimate(twice).record_inflation.round()
    array([2.])
    """
    # Unusable series run through the same arithmetic as the rest, and come out as NaN.
    with np.errstate(all="ignore"):
        return SerialEstimate(values, bare=bare) if method == "auto" else SampleEstimate(values)
