"""The variance of one correlation, from the memory of its series and its influence values."""

from functools import cached_property

import numpy as np
from scipy import special

from samplesize_power._types import Alternative, Array, Floats
from samplesize_power.dependence.acf import SIZES, Tabulated, lag_sums, sum_variances
from samplesize_power.dependence.serial import blocks, gaps
from samplesize_power.dependence.serial.bootstrap import shift_for
from samplesize_power.dependence.serial.estimator import MIN_NOBS, SerialEstimate, Status
from samplesize_power.distributions.student import t_pvalue

#: A squared correlation is beyond doubt by as much as it exceeds this many null variances.
_SURE_SQUARE = 8
#: Sample autocorrelations understate the factor by this many times its excess over the count.
_SHORTFALL = 6
#: With gaps, a product of autocorrelations is noise once under this many of its null variances.
_NOISE_LEVEL = 2
#: For normal series, the log of the influence values' variance varies by 8 over the effective size,
#: from the kurtosis of a product. To estimate the first autocorrelation of their mean adds 4.
_CHANCE = np.array([8, 12])
#: Memory is blamed for a small effective size only where the factor is above this.
_MEMORY = 1.5
#: Below these effective sizes a test can show next to nothing, and a plan asks for far too little.
_FEW_TO_TEST, _FEW_TO_PLAN = 10, 14
#: A factor is unsettled if, from this share of the record on, it grows more than this many times.
_EARLY, _RISE = 1 / 8, 2.2

_REMEDY = (
    "If both drift or have a trend, correlate their changes, as in x.diff(). If both have a cycle, "
    "give its period in seasons=. Otherwise only a longer record helps"
)


class PairEstimate(Tabulated):
    """The dependence of a correlation: k (1 + 2 sum((1 - l/m) rho_x(l) rho_y(l))) at size m.

    The sum is exact for normal series with a fixed relation. The influence values need neither, and
    k is their variance over that. It exceeds 1 where the series are volatile at the same times, or
    their relation drifts or rests on a few days.

    `inflation` takes sample autocorrelations, which fade towards the end of the record and so
    carry over to longer ones. `ess` belongs to this record alone, so it takes every lag at full
    weight: it comes from the variance of the correlation over all shifts of one series against
    the other. The two are close unless the record is short for its memory.

    Parameters
    ----------
    x, y : ndarray
        Floats on one time grid, with NaN for a gap.
    ranked : bool
        Whether they are ranks.
    independent : bool
        Whether to take the pairs as independent and normal.
    spent : int
        The degrees of freedom that a fit took, by the means of places that recur.

    Attributes
    ----------
    nobs : int
        The number of times at which both series were observed.
    correlation : float
        Pearson's correlation over those times.
    ess : float
        The number of independent normal pairs that they are worth.
    df : float
        The degrees of freedom of the test.
    excess : float
        The factor k.
    status : serial.Status
        Whether the factor is reliable, rough, or NaN.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 5000)).repeat(2, axis=1)
    >>> round(float(PairEstimate(x, y).inflation(100, 0)))
    2
    """

    @np.errstate(all="ignore")
    def __init__(
        self, x: Array, y: Array, ranked: bool = False, independent: bool = False, spent: int = 0
    ) -> None:
        values = np.array([x, y]).T
        values[np.isnan(x) | np.isnan(y)] = np.nan
        series = blocks.centre(values)
        self.nobs, self.ranked = int(series.nobs[0]), ranked
        self.correlation = self.ess = self.df = self.excess = np.nan
        self._normal = (np.full((len(SIZES), 1), np.nan),) * 2
        self._weight = 0.0
        gram = series.deviations @ series.deviations.T
        if self.nobs < MIN_NOBS:
            self.status = Status.TOO_FEW
        elif not gram.diagonal().all():
            self.status = Status.CONSTANT
        else:
            norms = np.sqrt(gram.diagonal())
            self.correlation = float(np.clip(gram[0, 1] / norms[0] / norms[1], -1, 1))
            if independent:
                self.ess, self.df, self.excess = (
                    1.0 * self.nobs - spent,
                    self.nobs - spent - 2.0,
                    1.0,
                )
                self.status, self._normal = Status.FINE, (SIZES[:, None] ** 0, 0 * SIZES[:, None])
            else:
                self._measure(series, series.deviations / norms[:, None], spent)

    def _measure(self, series: blocks.Centred, units: Array, spent: int) -> None:
        span, nobs = int(series.span[0]), self.nobs
        room = 1 - np.arange(span) / span
        acfs = lag_sums(units, span)
        product, weights = acfs.prod(axis=1), np.ones(span)
        if series.observed is not None:
            pairs = np.rint(lag_sums(series.observed[:1].astype(float), span)[:, 0])
            shares = pairs / (nobs * room)
            product, weights = _unthin(product, shares, pairs / nobs**2)
        # A correlation r between the series adds r² to this sum, about `times` times. The first is
        # always taken off. The rest would raise the test's size if r were chance, so they are
        # taken off only as far as r² is beyond doubt.
        square = self.correlation**2
        shifted, times = 2 * (product / room).sum() - 1, 2 * weights.sum() / nobs
        related = square + (times - 1) * max(square - _SURE_SQUARE * shifted / nobs, 0)
        memory = float(np.clip(shifted / (1 + related), _floor(nobs), nobs))
        influence = self._influence(units, series)
        # Departures from a place's mean mirror each other, at a lag that the estimate may not see.
        mirrored = min(nobs / (nobs - spent), 2) if spent else 0
        inflation = np.maximum(influence.record_inflation, mirrored)
        ratios = np.fmax(influence.std**2 * np.r_[1, inflation / memory], 1)
        # The influence values count by the chance that either their own variance or their mean's
        # is really above normal theory: Schwarz's odds, counted from none where both are not.
        count, found = nobs / max(memory, 1), ratios[1]
        odds = np.expm1(np.minimum(count * np.log(ratios) ** 2 / _CHANCE / 2, 100)).sum()
        weight = odds / (odds + 1 + np.sqrt(count))
        self.excess = float(1 + weight * (found - 1))
        self.ess = max(nobs / memory / self.excess, 1.0)
        df = max(self.ess - 2, 1)
        self.df = float(1 / ((1 - weight) / df + weight / np.fmin(influence.df[0], df)))

        factor = _window_factor(product) / (1 + square * _window_factor(weights * room) / nobs)
        factor = np.maximum(factor / factor[0], _floor(np.minimum(SIZES, nobs)))[:, None]
        factor *= 1 + _SHORTFALL * np.maximum(factor - 1, 0) / nobs
        rise = factor[-1, 0] / max(np.interp(_EARLY * span, SIZES, factor[:, 0]), 1)
        self._effective = nobs / memory if memory > _MEMORY else np.inf
        reliable = self._effective >= _FEW_TO_PLAN and rise <= _RISE
        self.status = Status.FINE if reliable else Status.UNRELIABLE

        # The variance of the log factor: Bartlett's formula, capped by that of a short window.
        error = np.minimum(2 * (acfs[1:] ** 2).sum(), 2 / 3 * SIZES[:, None]) / nobs
        if series.observed is not None:
            lags = np.minimum(SIZES, span // 2).astype(np.intp)
            factor, error = gaps.restore(factor, error + 1e-6, shares[lags, None].clip(0, 1))
        factor[0], error[0] = 1, 0
        self._normal, self._weight, self._influences = (factor, error), weight, influence

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        factor, error = self._normal
        if weight := self._weight:
            found = self._influences
            own = found.std**2 * found.inflation(SIZES[:, None], np.zeros(1, np.intp))
            factor = factor + weight * np.fmax(own - factor, 0)
            error = error + 2 * weight * (1 - 1 / self.excess) / found.df
        return np.maximum(SIZES[:, None] / factor, 1), np.sqrt(error)

    def cost(self) -> Array:
        """Return, at `SIZES`, the factor by which the noise of the influence values costs power."""
        if not self._weight:
            return np.ones(len(SIZES))
        found = self._influences
        df = 1 / (1 / found.power_df(SIZES, 0) + self.nobs / found.df / SIZES)
        shifts = shift_for(np.maximum(df, 1) / self._weight)
        return (shifts / shifts[-1]) ** 2

    def _influence(self, units: Array, series: blocks.Centred) -> SerialEstimate:
        """Estimate how the mean of the influences on artanh(r) varies, from rows of unit length."""
        r, span = self.correlation, int(series.span[0])
        # Each pair's influence is the product of these uncorrelated parts.
        along = (units[0, :span] + units[1, :span]) ** 2 / (2 + 2 * r)
        across = (units[0, :span] - units[1, :span]) ** 2 / (2 - 2 * r)
        # A pair draws the correlation toward itself, which hides its influence. Undo that.
        values = (along - across) / (2 - along - across) * (self.nobs - 2)
        is_defined = np.isfinite(values) & (1 - r * r > 1e-12)
        values = np.where(is_defined, values / np.sqrt(self._rank_factor(r)), 0)
        if series.observed is not None:  # it is their sum that matters, so the gaps are closed
            values = values[series.observed[0, :span]]
        return SerialEstimate(values[:, None])

    def _rank_factor(self, correlation: Floats) -> Floats:
        """Return the variance of artanh(r) as a multiple of Pearson's, for normal values."""
        return 1 + correlation**2 / 2 if self.ranked else 1.0

    def caveat(self, series: int) -> str | None:
        """Say why the pair is unusable or its factor is unreliable, if it is."""
        if self.status != Status.UNRELIABLE:
            return self.status.caveat(self.nobs)
        return (
            "the record is too short for the memory that the two series have in common, so a size "
            f"that is planned from it may be far too small. {_REMEDY}"
        )

    def weakness(self) -> str | None:
        """Say why the test of this record is NaN or can show next to nothing, if that is so."""
        if np.isnan(self.ess):
            return self.caveat(0)
        if self.status != Status.UNRELIABLE or self._effective >= _FEW_TO_TEST:
            return None
        return (
            f"its {self.nobs:,} pairs are worth {self.ess:.1f} independent ones, so the test would "
            f"miss all but the strongest correlation. {_REMEDY}"
        )

    @property
    def _spare(self) -> float:
        """The effective pairs beyond the two that a line takes."""
        return float(np.maximum(self.ess - 2, 1))

    @property
    def std_error(self) -> float:
        """The standard error of the correlation."""
        r = self.correlation
        return float((1 - r**2) * np.sqrt(self._rank_factor(r) / self._spare))

    def pvalue(self, alternative: Alternative = "two-sided", null: float = 0.0) -> float:
        """Return the p-value of a correlation of `null`. For 0, that of the usual t statistic."""
        with np.errstate(divide="ignore"):
            distance = np.arctanh(self.correlation) - np.arctanh(null)
        t = np.sinh(distance / np.sqrt(self._rank_factor(null))) * np.sqrt(self._spare)
        return float(t_pvalue(t, self.df, alternative))

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Return the interval for the correlation. It holds the nulls that the test accepts."""
        half = np.arcsinh(special.stdtrit(self.df, alpha / 2) / self._spare**0.5) * np.r_[1, -1]
        with np.errstate(divide="ignore"):
            z = np.arctanh(self.correlation)
        ends = np.tanh(z + half)
        for _ in range(20 if self.ranked else 0):  # each end takes the variance at that end
            ends = np.tanh(z + half * np.sqrt(self._rank_factor(ends)))
        return float(ends[0]), float(ends[1])


def _unthin(product: Array, shares: Array, noise: Array) -> tuple[Array, Array]:
    """Return the product of two autocorrelations with gaps, and the weight that each lag got.

    Gaps thin each autocorrelation by its share of pairs, and so their product twice, but the
    variance of the correlation only once. Past the lag at which the product sinks into `noise`,
    the thinning by scattered gaps is left, since to undo it would only amplify that noise.
    """
    above_noise = abs(product) - _NOISE_LEVEL * noise * (2 * product.sum() - 1)
    reach = 2 * above_noise.cumsum().argmax() + 2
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
