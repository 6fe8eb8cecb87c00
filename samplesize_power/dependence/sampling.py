"""How an estimate will vary in a study of any size. Every plan from data is made from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeAlias

import numpy as np
from scipy.special import digamma

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.solving.elementwise import clip

#: A function of a size, and of positions among the series.
Function: TypeAlias = Callable[[Floats, Positions], Floats]
#: Every factor has settled long before this size.
SETTLED = 1e15
BIAS, SKEW = "bias of the pilot's variance", "skew of the pilot's variance"
WANDERING, CYCLES = "wandering level", "cycles"


def of_series(figure: Floats, series: Positions) -> Floats:
    """Pick the figures of some series. A single number holds for all."""
    return figure[series] if isinstance(figure, np.ndarray) else figure


@dataclass(frozen=True, eq=False)
class Line:
    """A `Function` that is linear in the size, within limits."""

    intercept: Floats
    slope: Floats = 0.0
    low: Floats = -np.inf
    high: float = np.inf

    def __call__(self, nobs: Floats, series: Positions) -> Floats:
        """Return its value."""
        value = of_series(self.intercept, series) + of_series(self.slope, series) * nobs
        return clip(value, of_series(self.low, series), self.high)


_ONE = Line(1.0)


@dataclass(frozen=True, eq=False)
class SamplingCurve:
    """The variance of an estimate at size n: ``std**2 / textbook * inflation * factors``.

    A figure that is an array has one element a series.

    Attributes
    ----------
    std : float or ndarray
        The standard deviation of one value's part in the estimate, or 1 if it has no units.
    textbook : Function, optional
        How the information in independent values grows, where that is not as n.
    inflation, envelope : Function
        The factor for dependence; and the same, raised until no larger study is worse.
    factors : mapping of Function
        Any other factors, under the names that ``plan.explain()`` shows.
    power_factors : mapping of Function
        Factors for power alone, which price what the test estimates besides its variance.
    df : Function, optional
        The degrees of freedom of the study's own standard error, where the data settle them.
    power_df : Function, optional
        The most that those count for in power, where they are random.
    log_se : Function, optional
        The standard error of the log of the variance, where that was estimated.
    duration : Function, optional
        The days that the study takes.
    least : float or ndarray
        The smallest size to plan.
    cluster_size, period : float or ndarray, optional
        The values in a cluster, or the steps in a cycle, where plans are in whole ones.
    pilot_nobs : float or ndarray, optional
        The size of the pilot, where a study may continue it.
    held_nobs : float or ndarray
        Any further values of the pilot, which a plan does not count and holds as they are.
    pilot_df : float or ndarray, optional
        Its degrees of freedom, where it is a series whose memory the study must estimate anew.
    """

    std: Floats = 1.0
    textbook: Function | None = None
    inflation: Function = _ONE
    envelope: Function = _ONE
    factors: Mapping[str, Function] = field(default_factory=dict)
    df: Function | None = None
    power_df: Function | None = None
    log_se: Function | None = None
    duration: Function | None = None
    least: Floats = 1.0
    cluster_size: Floats | None = None
    period: Floats | None = None
    pilot_nobs: Floats | None = None
    pilot_df: Floats | None = None
    held_nobs: Floats = 0.0
    power_factors: Mapping[str, Function] = field(default_factory=dict)

    @property
    def is_serial(self) -> bool:
        """Whether the study estimates the memory of a series anew."""
        return self.pilot_df is not None

    def effective(self, nobs: Floats, series: Positions, monotone: bool = False) -> Floats:
        """Return `std` squared over the variance; if `monotone`, the least from `nobs` on."""
        known = clip(nobs, 1.0, SETTLED)
        factor = (self.envelope if monotone else self.inflation)(known, series)
        for function in self.factors.values():
            factor = factor * function(known, series)
        if self.textbook is not None:
            return self.textbook(nobs, series) / factor
        return nobs / clip(factor, 0.0, known)  # however alike, the values are as good as one

    def for_power(self) -> Self:
        """Return the curve that gives the power of the study's test.

        A pilot's variance errs by a factor, and more often downward, since its law is skewed. The
        skew is the mean of that chi-square law over its geometric mean, so that the log of a
        planned size is unbiased.
        """
        factors = {**self.factors, **self.power_factors}
        if self.pilot_df is None or self.df is None:
            return replace(self, factors=factors)
        df = self.df if self.power_df is None else partial(_lesser, self.df, self.power_df)
        return replace(self, factors={**factors, SKEW: skew(self.pilot_df)}, df=df)

    def as_known(self) -> Self:
        """Return the curve for an analysis that takes the inflation as given, as a bound does."""
        fitted = {name: factor for name, factor in self.factors.items() if name == CYCLES}
        return replace(self, factors=fitted, df=None, pilot_df=None)

    def in_rows(self, rows: float) -> Self:
        """Return the curve of a series as counted in rows, of which each step has so many."""

        def scaled(function: Function) -> Function:
            return partial(_in_rows, function, rows)

        return replace(
            self,
            inflation=scaled(self.inflation),
            envelope=scaled(self.envelope),
            df=self.df and scaled(self.df),
            power_df=self.power_df and scaled(self.power_df),
            log_se=self.log_se and scaled(self.log_se),
            duration=self.duration and scaled(self.duration),
            least=rows * self.least,
        )


def skew(df: Floats) -> Line:
    """Return a variance's mean over its geometric mean. It makes a size's log unbiased."""
    return Line(df / 2 / np.exp(digamma(df / 2)))


def _lesser(first: Function, second: Function, nobs: Floats, series: Positions) -> Floats:
    return clip(first(nobs, series), 0.0, second(nobs, series))


def _in_rows(function: Function, rows: float, nobs: Floats, series: Positions) -> Floats:
    return function(clip(nobs / rows, 1.0, np.inf), series)


def _envelope(dependence: Dependence, nobs: Floats, series: Positions) -> Floats:
    return nobs / dependence.envelope(nobs, series)


@np.errstate(all="ignore")
def mean_curve(dependence: Dependence, own_units: bool = False) -> SamplingCurve:
    """Return the curve of a mean, or of any estimate that is the mean of its influence values.

    Parameters
    ----------
    dependence : Dependence
        That of the values.
    own_units : bool
        Whether the variance of one value comes from the same data, so that its error counts too.
    """
    series = np.arange(dependence.shape[0] if dependence.shape else 1)
    ones: Array = np.ones(len(series))
    days = dependence.duration(ones, series)
    curve = SamplingCurve(
        inflation=dependence.inflation,
        envelope=partial(_envelope, dependence),
        log_se=dependence.log_inflation_se if dependence.is_estimated else None,
        duration=None if days is None else Line(0.0, days),
        least=dependence.least,
        period=dependence.period,
        pilot_nobs=dependence.pilot_nobs,
    )
    if (clusters := dependence.clusters) is not None:
        df = Line(-1.0, clusters.share / clusters.size)
        factors = {} if clusters.unequal is None else {"unequal clusters": clusters.unequal}
        curve = replace(curve, df=df, cluster_size=clusters.size, factors=factors)
    if not isinstance(found := dependence, Estimate) or not found.has_values:
        return curve
    # Deviations from the sample's mean lack the variance of that mean.
    bias = (found.std_error / found.std) ** 2 * found.nobs / found.record_inflation
    log_se = found.log_variance_se if own_units else found.log_inflation_se
    factors = {**curve.factors, BIAS: Line(bias)}
    curve = replace(curve, std=found.std, factors=factors, log_se=log_se)
    if not found.is_serial:
        return curve
    # As with any spectral window of a fixed width, the degrees of freedom go as the length. How
    # far a shorter record's mean strays is known as well as the pilot knows it.
    nobs = np.maximum(found.nobs, 1.0)
    return replace(
        curve,
        df=Line(0.0, found.df / nobs, low=found.df),
        power_df=found.power_df,
        least=float(MIN_NOBS),
        pilot_nobs=nobs,
        pilot_df=found.df,
    )
