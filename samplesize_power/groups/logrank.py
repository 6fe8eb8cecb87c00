"""The time to an event in two groups, compared by the log-rank test."""

from dataclasses import dataclass, field
from functools import partial
from math import inf, log
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Values
from samplesize_power.groups.checked import CheckedModel
from samplesize_power.groups.rates import RATIO
from samplesize_power.groups.survival import Trial
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, POSITIVE, Domain, round_up
from samplesize_power.solving.elementwise import where
from samplesize_power.solving.roots import find_root


def _followups(accrual: Floats) -> Domain:
    note = "With no accrual, subjects need some followup."
    return Domain(where(accrual > 0, 0.0, 1e-300), ends="[)", note=note)


def _trial(
    median: Floats | None, accrual: Floats, followup: Floats | None, dropout_hazard: Floats
) -> Trial:
    hazard = 1.0 if median is None else log(2) / median
    return Trial(hazard, accrual, inf if followup is None else followup, dropout_hazard)


def _events(d: Design, nobs1: Floats, ratio: Floats, effect_size: Floats = 1.0) -> Floats:
    trial = d.call(_trial)
    return nobs1 * (trial.event_share(effect_size) + ratio * trial.event_share(1.0))


def _integrated(df: Floats, d: Design) -> Sampling:
    mean, null_variance, variance = d.call(_trial).logrank_moments(d.effect_size, d.null, d.ratio)
    return Sampling(np.sqrt(variance / d.nobs1), df, np.sqrt(null_variance / d.nobs1), mean)


@dataclass(frozen=True, eq=False, repr=False)
class LogRankPower(CheckedModel):
    """Power and precision of a comparison of the times to an event, such as death or churn.

    The effect size is the treated group's hazard over the control's, and a margin is the
    half-width of the interval for its log. Group 1 is treated, and `nobs1` counts its subjects.
    A plan also has `n_events`, in both groups together, at which to analyse.

    Parameters
    ----------
    median : float or array_like, optional
        The control's median time to the event. Without it, every subject is followed to the event.
    accrual : float or array_like
        The time over which subjects enter, at an even pace.
    followup : float or array_like, optional
        The time from the last entry to the analysis. By default the study has no end.
    dropout_hazard : float or array_like
        The rate at which subjects are lost, for each unit of time. Losing a share ``q`` by time
        ``t`` is ``-log(1 - q) / t``.
    null : float or array_like
        The ratio under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the ratio lies between these limits.
    dependence : array_like, EffectiveSampleSize or float, optional
        Clusters, or a fixed design effect.

    See Also
    --------
    RatesPower : Events that recur.
    statsmodels.duration.survfunc.survdiff : The test.

    Notes
    -----
    The solvers use Schoenfeld's formula, which takes the arms' shares of the events to be their
    shares of the subjects. With unequal arms or a strong effect it misses the true power by 0.1
    or more. So `plan` integrates the statistic's mean and variance over the course of the study,
    and moves its answer where that power is over 0.01 short of the target or 0.03 past it.

    References
    ----------
    The manual of R's rpact, under ``getSampleSizeSurvival``, for Schoenfeld's formula.

    Examples
    --------
    >>> model = LogRankPower(median=12, accrual=24, followup=12)
    >>> plan = model.plan(effect_size=0.7, alpha=0.05, power=0.9)
    >>> plan.nobs, plan.n_events
    (496, 331)
    """

    median: Values | None = None
    accrual: Values = 0
    followup: Values | None = None
    dropout_hazard: Values = 0
    null: Values = field(default=1, kw_only=True)

    _estimate_scale: ClassVar = "log"
    _domains: ClassVar = {
        "median": POSITIVE,
        "accrual": NON_NEGATIVE,
        "followup": _followups,
        "dropout_hazard": NON_NEGATIVE,
        **TWO_GROUP_DOMAINS,
        "null": RATIO,
        "effect_size": RATIO,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        timed = self.followup is not None or np.any(self.accrual) or np.any(self.dropout_hazard)
        if self.median is None and timed:
            raise ValueError(
                "accrual, followup and dropout_hazard need median, the control's median time to "
                "the event, in the same unit."
            )
        if self.followup is None and np.any(self.accrual):
            raise ValueError(
                "accrual needs followup, the time from the last entry to the analysis. Give "
                "followup=0 if the study ends with the accrual."
            )

    def _sampling(
        self,
        *,
        d: Design,
        nobs1: Floats,
        ratio: Floats,
        null: Floats,
        effect_size: Floats,
    ) -> Sampling:
        error = (1 + ratio) / np.sqrt(ratio * _events(d, nobs1, ratio, effect_size))
        return Sampling(error, distance=np.log(effect_size / null))

    def _true_power(self, d: Design) -> Floats:
        def power(d: Design, study_df: Floats = inf) -> Floats:
            return self._power_by(partial(_integrated, study_df), d)

        return power(d) if self._curve is None else self._along("power").evaluate(power, False, d)

    def _confirm(self, question: Question, unknown: str, asked: Design, found: Design) -> Design:
        checked = super()._confirm(question, unknown, asked, found)
        events = checked.call(_events)
        if unknown == "nobs1":
            # Subjects are rounded up in both arms, which adds events that the test does not need.
            solve = partial(self._equation(question).solve, unknown)
            root = asked.replace(nobs1=asked.apply(solve, np.isfinite(events)))
            events = where(checked.nobs1 == found.nobs1, root.call(_events), events)
        return checked.replace(events=events)

    def _extras(self, d: Design, events: Floats | None = None) -> dict[str, Floats]:
        return {"n_events": round_up(d.call(_events) if events is None else events)}

    def _enrolled(self, d: Design, share: Floats) -> Floats:
        """Return the share of subjects who have entered once `share` of the events are in."""

        def surplus(row: Design, position: Floats, wanted: Floats) -> Floats:
            so_far = row.replace(accrual=row.accrual * position, followup=0.0)
            return position * so_far.call(_events) - wanted

        if self.median is None:
            return share
        return find_root(surplus, d, np.float64(1), 0.0, 1.0, share * d.call(_events))[0]

    def _basis(self, question: Question) -> Basis:
        course = (
            "Every subject is followed to the event. Give median and followup to count subjects."
            if self.median is None
            else f"Times are exponential, with a median of {format_setting(self.median)} in the "
            "control. Subjects enter at an even pace, and drop out at random."
        )
        cox = "PHReg(time, treated, status).fit()"
        if question == "precision":
            analysis = f"The margin is for the log ratio in statsmodels' {cox}, at equal hazards."
        elif self.equivalence is None and np.all(np.asarray(self.null) == 1):
            analysis = (
                "The test is the log-rank test: statsmodels' survdiff(time, status, treated)."
            )
        else:
            analysis = f"The test is by the interval of the hazard ratio in statsmodels' {cox}."
        return Basis(["The hazards are proportional.", course, analysis])
