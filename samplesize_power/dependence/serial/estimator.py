"""The effective sample size of series recorded in sequence."""

from enum import IntEnum
from functools import cached_property

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.acf import SIZES, Tabulated, interpolate, sample_acf, sum_variances
from samplesize_power.dependence.serial import blocks, curve, scales

#: The fewest values from which anything is estimated.
MIN_NOBS = 8
#: An estimate is unreliable if one standard error less puts its effective size below the first
#: of these, if its memory is more than the second as a share of the record, or if the log
#: evidence of long memory is above the third.
_RELIABLE_ESS, _RELIABLE_MEMORY, _LONG_MEMORY_EVIDENCE = 5.5, 1 / 7, 6
#: Columns are taken in batches that stay in the processor's cache.
_BATCH_VALUES, _BATCH_COLUMNS = 2**20, 160


class Status(IntEnum):
    """What became of a series. The first two faults give NaN; the last gives a rough figure."""

    FINE = 0
    CONSTANT = 1
    TOO_FEW = 2
    UNRELIABLE = 3

    def caveat(self, nobs: int) -> str | None:
        """Phrase the fault, if any, of a series of `nobs` values, to follow its name."""
        caveat = _CAVEATS.get(self)
        return caveat and caveat.format(nobs=nobs)


_CAVEATS = {
    Status.CONSTANT: "it is constant, so its effective sample size is undefined",
    Status.TOO_FEW: f"it has too few values: {{nobs}}, where at least {MIN_NOBS} are needed",
    Status.UNRELIABLE: (
        "its effective sample size is unreliable, because the record is too short for its "
        "memory, as with a trend, a cycle, a random walk or long memory. Remove a cycle first, as "
        "by subtracting each month's mean, and difference a trend or a random walk"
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
    status : ndarray of int
        The `Status` of each series.
    """

    description = "Serial dependence was estimated from the data given, taken to be stationary."

    def __init__(self, values: Array) -> None:
        n, k = values.shape
        self.shape = (k,)
        self._records: list[curve.Record] = []
        figures = np.empty((8, k))
        step = min(max(_BATCH_VALUES // max(n, 1), 1), _BATCH_COLUMNS)
        for start in range(0, k, step):
            figures[:, start : start + step], record = _measure(values[:, start : start + step])
            self._records.append(record)
        self.nobs, self.status = figures[:2].astype(np.int64)
        self.mean, self.std, self.record_inflation, self.std_error, self.df = figures[2:7]
        self.variance_error = figures[7]

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its factor is unreliable, if it is."""
        return Status(self.status[series]).caveat(self.nobs[series])

    def doubt(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the variance of a mean of `nobs` values."""
        # A record that happens to wander far overstates both its variance and its factor. This
        # covariance of their logs is exact for an AR(1) process.
        factor = np.clip(self.inflation(nobs, series), 1, None)
        factor = np.minimum(factor, np.maximum(self.record_inflation[series], 1))
        covariance = (factor - 1 / factor) / self.nobs[series]
        own = self.log_error(nobs, series) ** 2 + self.variance_error[series] ** 2
        return np.sqrt(own + 2 * covariance)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """The effective size and the standard error of its log, at the knots."""
        with np.errstate(all="ignore"):
            effective, error = zip(*map(curve.tabulate, self._records), strict=True)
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
        gaps = series.span - series.nobs
        reach = np.fmin(series.span / 3, series.nobs**2.0 / (40 * gaps)).clip(1).astype(np.intp)
        self.knots = np.union1d(np.arange(1, reach.max() + 1), SIZES)
        sizes, columns = self.knots[:, None], np.arange(len(reach))
        effective, error = (interpolate(SIZES, part, sizes, columns) for part in self._table)

        short = slice(reach.max())
        variances = sum_variances(sample_acf(series)[short])
        # With gaps, the autocorrelations can be those of no process.
        ratio = np.where(variances > 0, sizes[short] ** 2 / variances / effective[short], 1)
        ratio = ratio[np.minimum(sizes, reach).astype(np.intp) - 1, columns]
        plain = (2 - sizes / reach).clip(0, 1)
        noise = np.sqrt(4 / 3 * np.minimum(sizes, reach) / self.nobs)
        self._table = np.maximum(effective * ratio**plain, 1), error + plain * (noise - error)


def _measure(values: Array) -> tuple[list[Array], curve.Record]:
    """Return the figures that `SerialEstimate` shows, and what it draws its curves from."""
    series = blocks.centre(values)
    summary = blocks.summarise(series)
    nobs, squares = series.nobs, summary.products[0, 0]
    fitted, pooled = scales.fit(summary, nobs)
    inflation = np.where((nobs >= MIN_NOBS) & (squares > 0), pooled.inflation, np.nan)
    ess = nobs / inflation
    std = series.unit * np.sqrt(squares / np.maximum(nobs - 1, 0))
    std_error = series.unit * np.sqrt(squares / (nobs * (ess - 1)))

    # Two things leave the standard error in doubt: the factor, and skew, as with rare events.
    cubes = np.einsum("ij,ij,ij->i", *[series.deviations] * 3)
    skew = cubes**2 * inflation / squares**3
    df = np.minimum(1 / (1 / (1 + 2 / pooled.error) + skew), 0.7 * (ess - 1))

    few = ess * np.exp(-np.sqrt(pooled.error)) < _RELIABLE_ESS
    slow = (pooled.memory > _RELIABLE_MEMORY) | (pooled.long_memory > _LONG_MEMORY_EVIDENCE)
    status = np.where(few | slow, Status.UNRELIABLE.value, Status.FINE.value)
    status[squares == 0] = Status.CONSTANT.value
    status[nobs < MIN_NOBS] = Status.TOO_FEW.value
    kurtosis = nobs * np.einsum("ij,ij,ij,ij->i", *[series.deviations] * 4) / squares**2
    variance_error = np.sqrt(np.maximum(kurtosis - 2 + np.maximum(inflation, 1), 0) / nobs)
    windows = curve.window_squares(summary)
    return (
        [nobs, status, series.mean, std, inflation, std_error, np.maximum(df, 1), variance_error],
        curve.Record(fitted, windows, summary.length, summary.pairs, nobs, inflation),
    )


def estimate(values: Array, method: str = "auto") -> SerialEstimate:
    """Estimate the serial dependence of each column.

    Parameters
    ----------
    values : ndarray
        Floats of shape ``(n, k)``, with one row a step of time and NaN for a gap.
    method : {"auto", "sample"}
        Fit autoregressions at several time scales, or use plain sample autocorrelations.

    Returns
    -------
    SerialEstimate

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=(5000, 1)).repeat(2, axis=0)
    >>> estimate(twice).record_inflation.round()
    array([2.])
    """
    if method not in ("auto", "sample"):
        raise ValueError(f"method must be 'auto' or 'sample', not {method!r}.")
    # Unusable series run through the same arithmetic as the rest, and come out as NaN.
    with np.errstate(all="ignore"):
        return SerialEstimate(values) if method == "auto" else SampleEstimate(values)
