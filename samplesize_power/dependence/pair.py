"""The factor by which serial dependence inflates the variance of a correlation."""

import numpy as np
from scipy import special

from samplesize_power._types import Alternative, Array, Floats
from samplesize_power.data.table import Table, on_grid
from samplesize_power.dependence.acf import SIZES, Tabulated, lag_sums, sum_variances
from samplesize_power.dependence.estimate import describe_order, subject
from samplesize_power.dependence.serial import blocks, gaps
from samplesize_power.dependence.serial.estimator import MIN_NOBS, Status
from samplesize_power.exceptions import UnreliableEstimateWarning, warn

#: An estimate is unreliable below this effective size, or if the factor is still growing by more
#: than this from an eighth of the record on.
_RELIABLE_ESS, _RELIABLE_GROWTH = 10, 2.2
_UNRELIABLE = (
    "its effective sample size is unreliable, because the record is too short for the memory that "
    "the two series have in common, as with a trend or a cycle in both. Remove that first: "
    "subtract each month's mean, or difference both series"
)
NOT_A_PAIR = (
    "A correlation depends on the autocorrelations of both its series, so it takes exactly two "
    "columns, as in dependence=df[['x', 'y']]. One series, or a long table, will not do."
)


class PairEstimate(Tabulated):
    """The two-series factor, 1 + 2 sum((1 - l/m) rho_x(l) rho_y(l)), as `estimate` finds it.

    `inflation` takes sample autocorrelations, which fade towards the end of the record and so
    carry over to longer ones. `ess` belongs to this record alone, so it takes every lag at full
    weight: it comes from the variance of the correlation over all shifts of one series against
    the other. The two are close unless the record is short for its memory.

    Attributes
    ----------
    nobs : int
        The number of times at which both series were observed.
    correlation : float
        Pearson's correlation over those times.
    ess : float
        The number of independent pairs that they are worth.
    status : serial.Status
        Whether the figures are reliable, rough, or NaN.
    """

    description = "The serial dependence of both series was estimated from the data given."

    def __init__(self, x: Array, y: Array) -> None:
        values = np.array([x, y]).T
        values[np.isnan(x) | np.isnan(y)] = np.nan
        series = blocks.centre(values)
        self.nobs = int(series.nobs[0])
        self.correlation = self.ess = np.nan
        self._table = (np.full((len(SIZES), 1), np.nan),) * 2
        gram = series.deviations @ series.deviations.T
        if self.nobs < MIN_NOBS:
            self.status = Status.TOO_FEW
        elif not gram.diagonal().all():
            self.status = Status.CONSTANT
        else:
            self.correlation = float(np.clip(gram[0, 1] / np.sqrt(gram[0, 0] * gram[1, 1]), -1, 1))
            self._measure(series)

    def _measure(self, series: blocks.Centred) -> None:
        span, nobs = int(series.span[0]), self.nobs
        room = 1 - np.arange(span) / span
        acfs = lag_sums(series.deviations, span)
        acfs /= acfs[0]
        product, weights = acfs.prod(axis=1), np.ones(span)
        if series.observed is not None:
            pairs = np.rint(lag_sums(series.observed[:1], span)[:, 0])
            shares = pairs / (nobs * room)
            product, weights = _unthin(product, shares, pairs / nobs**2)
        # The errors of the two autocorrelations correlate as the square of the series' own
        # correlation, which so leaves an echo at every lag.
        square = self.correlation**2
        shifted, echoes = 2 * (product / room).sum() - 1, 2 * weights.sum() / nobs
        # To take off one echo holds the test's size. The rest go once they are beyond doubt.
        echo = square + (echoes - 1) * max(square - 8 * shifted / nobs, 0)
        self.ess = float(nobs / min(max(shifted / (1 + echo), _floor(nobs)), nobs))

        factor = _window_factor(product) / (1 + square * _window_factor(weights * room) / nobs)
        factor = np.maximum(factor / factor[0], _floor(np.minimum(SIZES, nobs)))[:, None]
        # Sample autocorrelations fall short by a multiple of the memory over the record's length.
        factor *= 1 + 6 * np.maximum(factor - 1, 0) / nobs
        growth = factor[-1, 0] / max(np.interp(span / 8, SIZES, factor[:, 0]), 1)
        reliable = self.ess >= _RELIABLE_ESS and growth <= _RELIABLE_GROWTH
        self.status = Status.FINE if reliable else Status.UNRELIABLE

        error = np.minimum(2 * (acfs[1:] ** 2).sum(), 2 / 3 * SIZES[:, None]) / nobs
        if series.observed is not None:
            lags = np.minimum(SIZES, span // 2).astype(np.intp)
            factor, error = gaps.restore(factor, error + 1e-6, shares[lags, None].clip(0, 1))
        factor[0], error[0] = 1, 0
        self._table = np.maximum(SIZES[:, None] / factor, 1), np.sqrt(error)

    def caveat(self, series: int) -> str | None:
        """Say why the pair is unusable or its factor is unreliable, if it is."""
        return _UNRELIABLE if self.status == Status.UNRELIABLE else self.status.caveat(self.nobs)

    def test(self, alternative: Alternative = "two-sided") -> tuple[float, float]:
        """Return the t statistic and the p-value of the hypothesis of no correlation."""
        df, r = np.maximum(self.ess - 2, 1), np.float64(self.correlation)
        with np.errstate(divide="ignore"):
            t = r * np.sqrt(df / (1 - r**2))
        tail = {"two-sided": -abs(t), "larger": -t, "smaller": t}[alternative]
        return float(t), float(special.stdtr(df, tail) * (1 + (alternative == "two-sided")))

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Return the interval for the correlation. It excludes 0 just when `test` rejects."""
        df = np.maximum(self.ess - 2, 1)
        half = np.arcsinh(-special.stdtrit(df, alpha / 2) / np.sqrt(df))
        with np.errstate(divide="ignore"):
            z = np.arctanh(self.correlation)
        return float(np.tanh(z - half)), float(np.tanh(z + half))


def _unthin(product: Array, shares: Array, noise: Array) -> tuple[Array, Array]:
    """Return the product of two autocorrelations with gaps, and the weight of each lag's echo.

    Gaps thin each autocorrelation by its share of pairs, and so their product twice, but the
    variance of the correlation only once. Past the lag at which the product sinks into `noise`,
    the thinning by scattered gaps is left, since to undo it would only amplify that noise.
    """
    reach = 2 * (abs(product) - 2 * noise * (2 * product.sum() - 1)).cumsum().argmax() + 2
    weights = np.sign(shares)
    weights[reach:] *= min(max(shares[1], shares.mean()), 1)
    restored = np.where(shares > 0, product * weights / shares, 0)
    thinning = (2 * product[:reach].sum() - 1) / (2 * restored[:reach].sum() - 1)
    return restored, weights * np.clip(thinning, 0, 1)


def _floor(nobs: Floats) -> Floats:
    """Return the least factor that the noise of its estimate lets one tell from zero."""
    return 1 / np.sqrt(4 * nobs)


def _window_factor(acf: Array) -> Array:
    """Return the factor at `SIZES` from autocorrelations that are zero past their end."""
    inside = np.minimum(SIZES, len(acf))
    variance = sum_variances(acf)[inside.astype(np.intp) - 1]
    return (variance + (SIZES - inside) * (2 * acf.sum() - 1)) / SIZES


def estimate(x: Array, y: Array) -> PairEstimate:
    """Estimate the factor for the correlation of two series.

    A `SerialEstimate` of the two columns cannot stand in for them: it keeps too little of the
    autocorrelations at long lags, on which the test's size depends. Call this while the data are
    at hand.

    Parameters
    ----------
    x, y : ndarray
        Floats on one time grid, with NaN for a gap.

    Returns
    -------
    PairEstimate

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 5000)).repeat(2, axis=1)
    >>> round(float(estimate(x, y).inflation(100, 0)), 1)
    1.5
    """
    with np.errstate(all="ignore"):
        return PairEstimate(x, y)


def estimate_pair(table: Table) -> PairEstimate:
    """Estimate the factor for the correlation of two columns, on the times that both have."""
    values = table.values
    if values.shape[1] != 2:
        raise ValueError(NOT_A_PAIR)
    names = range(2) if table.labels is None else table.labels
    for column, name in enumerate(names):
        if column in table.faults:
            raise ValueError(f"{subject(name)} cannot be used: {table.faults[column]}.")
        if np.isinf(values[:, column]).any():
            raise ValueError(f"{subject(name)} cannot be used: it has an infinite value.")
    note, missing = "", np.isnan(values)
    unpaired = (missing[:, ::-1] & ~missing).sum(axis=0)
    if table.times is not None:
        try:
            values, grid = on_grid(values, table.times, ~missing.any(axis=1))
            note = grid.note
        except ValueError as fault:
            raise ValueError(f"The pair cannot be used: {fault}.") from None
    if len(values) < MIN_NOBS:
        raise ValueError(f"The pair cannot be used: {Status.TOO_FEW.caveat(len(values))}.")
    pair = estimate(values[:, 0], values[:, 1])
    pair.description = f"{pair.description} {describe_order(table, [note])}"
    if unpaired.any():
        counts = (f"{n:,} of {name!r}" for n, name in zip(unpaired, names, strict=True) if n)
        pair.description += f" Unpaired values were left out: {' and '.join(counts)}."
    if pair.status == Status.TOO_FEW:
        raise ValueError(f"The pair cannot be used: {pair.caveat(0)}.")
    if pair.status != Status.FINE and not np.isnan(pair.ess):
        warn(f"The pair needs care: {pair.caveat(0)}.", UnreliableEstimateWarning)
    return pair
