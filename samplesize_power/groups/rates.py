"""Two rates of events, from Poisson or negative binomial counts."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import stats

from samplesize_power._types import Array, Floats, Values
from samplesize_power.distributions.normal import normal_shift
from samplesize_power.groups.counting import CountedModel, Counts, likely
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, POSITIVE, Domain

RATIO = Domain(0, note="It is a ratio, treated over control: 0.7 is a fall of 30%, and 1 is none.")


def _std_error(
    count1: Floats, count2: Floats, nobs1: Floats, nobs2: Floats, dispersion: Floats
) -> Floats:
    """Return the standard error of the log of a ratio of rates, from each arm's total count."""
    return np.sqrt(1 / count1 + 1 / count2 + dispersion * (1 / nobs1 + 1 / nobs2))


def _total(nobs: float, mean: float, dispersion: float) -> Counts:
    if dispersion * mean < 1e-8:
        return likely(stats.poisson, nobs * mean)
    return likely(stats.nbinom, nobs / dispersion, 1 / (1 + dispersion * mean))


@dataclass(frozen=True, eq=False, repr=False)
class RatesPower(CountedModel):
    """Power and precision of a comparison of two rates of events.

    The effect size is the treated group's rate over the control's, and a margin is the half-width
    of the interval for its log. Group 1 is treated, and `nobs1` counts its subjects.

    Parameters
    ----------
    baseline : float or array_like
        The control's events for each subject and unit of time.
    exposure : float or array_like
        The time for which each subject is watched.
    dispersion : float or array_like
        A subject's count has variance ``mean + dispersion * mean**2``; 0 is Poisson. It is the
        ``alpha`` of statsmodels' ``NegativeBinomial``.
    null : float or array_like
        The ratio under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the ratio lies between these limits.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot counts in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    LogRankPower : The time to each subject's first event.
    statsmodels.stats.rates.test_poisson_2indep : The test, with ``method="wald-log"``.

    Notes
    -----
    The solvers use the normal formula for Wald's test of the log ratio. With few events it can
    miss the true power either way. So `plan` sums the chances of all pairs of counts, and moves
    its answer where that power falls short of the target or passes it by over 0.03.
    It then shows the test's real level as `true_alpha`.

    References
    ----------
    The manual of R's rpact, under ``getSampleSizeCounts``.

    Examples
    --------
    >>> model = RatesPower(1.1, exposure=2, dispersion=0.5)
    >>> model.plan(effect_size=0.75, alpha=0.05, power=0.8).nobs1
    196
    """

    baseline: Values
    exposure: Values = 1
    dispersion: Values = 0
    null: Values = field(default=1, kw_only=True)

    _estimate_scale: ClassVar = "log"
    _domains: ClassVar = {
        "baseline": POSITIVE,
        "exposure": POSITIVE,
        "dispersion": NON_NEGATIVE,
        **TWO_GROUP_DOMAINS,
        "null": RATIO,
        "effect_size": RATIO,
    }

    def _sampling(
        self,
        *,
        nobs1: Floats,
        ratio: Floats,
        baseline: Floats,
        exposure: Floats,
        dispersion: Floats,
        null: Floats,
        effect_size: Floats,
    ) -> Sampling:
        count = nobs1 * baseline * exposure
        error = _std_error(count * effect_size, count * ratio, nobs1, nobs1 * ratio, dispersion)
        return Sampling(error, distance=np.log(effect_size / null))

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown != "effect_size" or self.equivalence is not None:
            return super()._guess(question, unknown, d)
        # Power falls again at the lowest ratios, so a search must start close to the first root.
        # Newton's steps in the log ratio, from the null, never pass it.
        needed, count, distance = normal_shift(d), d.nobs1 * d.baseline * d.exposure, 0.0
        for _ in range(8):
            effect = d.null * np.exp(distance)
            error = d.call(self._sampling, effect_size=effect).std_error
            distance += (needed * error - distance) / (1 + needed / (2 * error * count * effect))
        return d.null * np.exp(distance)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown != "effect_size" or d.alternative != "smaller" or d.power <= d.alpha:
            return None
        return (
            f"the control expects {d.nobs1 * d.ratio * d.baseline * d.exposure:.3g} events, too "
            f"few for any fall in the rate to give power={d.power:.6g}. Raise nobs1 or exposure."
        )

    def _fewest(self, d: Design) -> Floats:
        return d.nobs1 * d.baseline * d.exposure * np.minimum(d.effect_size, d.ratio)

    def _counts(self, d: Design) -> tuple[Counts, Counts]:
        mean = d.baseline * d.exposure
        control = _total(d.nobs1 * d.ratio, mean, d.dispersion)
        return _total(d.nobs1, mean * d.effect_size, d.dispersion), control

    def _z(self, count1: Array, count2: Array, null: Floats, d: Design) -> Floats:
        error = _std_error(count1, count2, d.nobs1, d.nobs1 * d.ratio, d.dispersion)
        return np.log(count1 / count2 * d.ratio / null) / error

    def _basis(self, question: Question) -> Basis:
        poisson = not np.any(self.dispersion)
        counts = (
            "Poisson: subjects differ by chance alone"
            if poisson
            else f"negative binomial, with dispersion {format_setting(self.dispersion)}"
        )
        function = "test" if self.equivalence is None else "tost"
        call = f"{'confint' if question == 'precision' else function}_poisson_2indep"
        call = (
            f"{call}(..., method='wald-log')"
            if poisson
            else "NegativeBinomial(counts, [1, treated], exposure=...).fit()"
        )
        notes = [
            f"The control's rate is {format_setting(self.baseline)}. Counts are {counts}.",
            f"The analysis is Wald's, of the log of the ratio of rates: statsmodels' {call}.",
        ]
        if question == "precision":
            notes.append("The margin is for that log, at equal rates.")
        elif not self._is_dependent:
            notes.append("Where events are few, the power is checked by summing over all counts.")
        return Basis(notes)
