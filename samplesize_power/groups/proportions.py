"""Two proportions, such as conversion rates, compared by the score test."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from samplesize_power._types import Array, Flags, Floats, Values
from samplesize_power.distributions.normal import critical_z
from samplesize_power.groups.checked import CheckedModel
from samplesize_power.groups.counting import FEW, likely, rejection_rate
from samplesize_power.groups.score import score_statistic
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import PROBABILITY, Domain, check_choice
from samplesize_power.solving.elementwise import clip

Scale: TypeAlias = Literal["difference", "relative"]
SCALES = ("difference", "relative")
_NOTES = {
    "difference": "The treated rate, baseline plus this, must lie between 0 and 1.",
    "relative": "The treated rate, baseline times 1 plus this, must lie between 0 and 1.",
}


def _effects(baseline: Floats, scale: Scale) -> Domain:
    unit = baseline if scale == "relative" else 1.0
    return Domain(-baseline / unit, (1 - baseline) / unit, "[]", note=_NOTES[scale])


def _treated(effect_size: Floats, baseline: Floats, scale: Scale) -> Floats:
    return clip(baseline + effect_size * (baseline if scale == "relative" else 1), 0.0, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class ProportionsPower(CheckedModel):
    """Power and precision of a comparison of two proportions, such as conversion rates.

    Group 1 is treated, and group 2, of ``ratio * nobs1``, is the control.

    Parameters
    ----------
    baseline : float or array_like
        The control's rate.
    scale : {"difference", "relative"}
        Whether effects and margins are ``p1 - baseline`` or ``p1 / baseline - 1``.
    null : float or array_like
        The effect under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the effect lies between these limits.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot outcomes in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    McNemarPower : Two proportions on the same items.
    statsmodels.stats.proportion.test_proportions_2indep : The test, with ``method="score"``.

    Notes
    -----
    The solvers use the normal formula, with the null's variance at the likeliest rates under the
    null. With few successes or failures it can miss the true power either way. So `plan` sums the
    chances of all tables, and moves its answer where that power falls short of the target or
    passes it by over 0.03.

    Examples
    --------
    >>> model = ProportionsPower(0.04, scale="relative")
    >>> model.plan(effect_size=0.1, alpha=0.05, power=0.8).nobs1
    39475
    """

    baseline: Values
    scale: Scale = "difference"

    _tolerance: ClassVar = (0.0, 0.03)
    _domains: ClassVar = {
        "baseline": PROBABILITY,
        **TWO_GROUP_DOMAINS,
        "null": lambda baseline, scale: _effects(baseline, scale)._replace(ends="()"),
        "effect_size": _effects,
    }

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        super().__post_init__()

    def _sampling(
        self,
        *,
        nobs1: Floats,
        ratio: Floats,
        baseline: Floats,
        null: Floats,
        effect_size: Floats | None = None,
    ) -> Sampling:
        relative, nobs2 = self.scale == "relative", nobs1 * ratio
        unit, control = baseline if relative else 1.0, baseline * (1 - baseline)
        if effect_size is None:
            return Sampling(np.sqrt(control / nobs1 + control / nobs2) / unit)
        rate = _treated(effect_size, baseline, self.scale)
        variance = (
            rate * (1 - rate) / nobs1 + ((1 + null) ** 2 if relative else 1) * control / nobs2
        )
        null_std_error = score_statistic(rate, baseline, nobs1, nobs2, null, relative)[1]
        return Sampling(np.sqrt(variance) / unit, null_std_error=null_std_error / unit)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if question != "power" or unknown != "nobs1" or self.equivalence is not None:
            return super()._guess(question, unknown, d)
        # Both standard errors fall as one over root n, so this is the root, with no search.
        single = d.call(self._sampling, nobs1=1.0)
        critical = critical_z(d.alpha, d.alternative) * single.null_std_error / single.std_error
        shift = critical + ndtri(d.power)
        for _ in range(2 if d.alternative == "two-sided" else 0):
            shift = critical + ndtri(d.power - ndtr(-shift - critical))
        return (shift * single.std_error / (d.effect_size - d.null)) ** 2

    def _is_doubtful(self, d: Design) -> Flags:
        rate = d.call(_treated)
        least = d.nobs1 * np.minimum(rate * (1 - rate), d.ratio * d.baseline * (1 - d.baseline))
        return (least < FEW) & self._is_independent(d)

    def _true_power(self, d: Design) -> Floats:
        nobs1, nobs2 = d.nobs1, np.round(d.nobs1 * d.ratio)

        def z(count1: Array, count2: Array, null: Floats) -> Floats:
            rates = count1 / nobs1, count2 / nobs2
            return np.divide(*score_statistic(*rates, nobs1, nobs2, null, self.scale == "relative"))

        treated = likely(stats.binom, nobs1, d.call(_treated))
        return rejection_rate(z, treated, likely(stats.binom, nobs2, d.baseline), d)

    def _basis(self, question: Question) -> Basis:
        relative = self.scale == "relative"
        compare = f"compare={'ratio' if relative else 'diff'!r}"
        notes = [
            f"The control's rate is {format_setting(self.baseline)}, and effects are "
            f"{'shares of it' if relative else 'differences from it'}."
        ]
        if question == "precision":
            call = f"confint_proportions_2indep(..., method='score', {compare})"
            return Basis([*notes, f"The interval, for equal rates, is statsmodels' {call}."])
        name = "test" if self.equivalence is None else "tost"
        notes.append(
            f"The test is the score test: statsmodels' {name}_proportions_2indep(..., "
            f"method='score', {compare}, correction=False)"
            f"{', whose ratio is 1 plus the effect' if relative else ''}."
        )
        if self.dependence is None:
            notes.append("Where counts are small, the power is checked by summing over all tables.")
        else:
            notes.append("Its counts and sizes must be divided by the inflation.")
        return Basis(notes)
