"""The time to an event in two groups, compared by the log-rank test."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import inf, log
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from samplesize_power._types import Alternative, Array, Flags, Floats, Many, Values, broadcasts
from samplesize_power.data.labels import Layout
from samplesize_power.distributions.normal import normal_shift
from samplesize_power.groups.base import RATIO
from samplesize_power.groups.law import ROUGHLY_TOLERATED
from samplesize_power.groups.refined import RefinedModel
from samplesize_power.groups.survival import Law, Trial
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling
from samplesize_power.model.grammar import Argument, Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design, take_rows
from samplesize_power.solving.domains import NON_NEGATIVE, POSITIVE, Domain, domain_of, round_up
from samplesize_power.solving.elementwise import anywhere, clip, where
from samplesize_power.solving.equation import AGREEMENT, HUGE
from samplesize_power.solving.roots import find_root

#: With more information, which is 100 events in equal arms, the level is as good as alpha.
_FEW = 25
_PIECE = 400
_COX_SCORE = (
    "The test is the score test of statsmodels' m = PHReg(time, treated, status): at b = "
    "[log(null)], z is m.score(b) / sqrt(-m.hessian(b))."
)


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


def _above(z: Floats, nobs1: Floats, law: Law, sign: int = 1) -> Floats:
    """Return the chance that the statistic, times a sign, is above z."""
    # Under an information of 1 the series says nothing, and its terms stay as they are there.
    root, mean = np.sqrt(clip(nobs1, 1 / law.information, inf)), law.mean * np.sqrt(nobs1)
    # The null's excess fades as the effect stands out. Beside the planned power it is about none.
    variance = law.variance + law.excess / root**2 / (1 + mean**2)
    x = (z - sign * (mean + law.bias / root)) / np.sqrt(variance)
    # Wilson and Hilferty's cube root, which holds from no skewness to that of an exponential law.
    skew = clip(sign * law.skewness / root, -2.0, 2.0)
    cube_root = np.cbrt(1 + skew * x / 2)
    return ndtr(-3 * x / (cube_root**2 + cube_root + 1) - skew / 6)


@lru_cache(maxsize=4)
def _integrals(method: Callable[..., Law], *packed: float | bytes) -> Law:
    """Call a method of `Trial`, on as many rows at a time as the processor can cache."""
    numbers: list[Floats] = [np.frombuffer(x) if isinstance(x, bytes) else x for x in packed]

    def on(columns: list[Floats]) -> Law:
        return method(Trial(*columns[:4]), *columns[4:])

    if (n_rows := Design().n_rows(*numbers)) is None or n_rows <= _PIECE:
        return on(numbers)
    pieces = np.array_split(np.arange(n_rows), n_rows // _PIECE)
    return Law(*np.hstack([np.broadcast_arrays(*on(take_rows(numbers, rows))) for rows in pieces]))


def _integrate(method: Callable[..., Law], d: Design, *more: Floats) -> Law:
    """Return a law of a design's trial. A search, its check and its plan all ask for the same."""
    numbers = *d.call(_trial), *more
    packed = (x.astype(float).tobytes() if isinstance(x, np.ndarray) else x for x in numbers)
    return _integrals(method, *packed)


def _laws(d: Design, under_null: bool = False) -> tuple[Law, Law]:
    """Return the laws under the null and under the effect, which no size changes."""
    null = _integrate(Trial.null_law, d, d.null, d.ratio)
    law = null if under_null else _integrate(Trial.law, d, d.effect_size, d.null, d.ratio)
    return null, law._replace(excess=null.excess)


@dataclass(frozen=True, eq=False, repr=False)
class LogRankPower(RefinedModel):
    """Power and precision of a comparison of the times to an event, such as death or churn.

    The effect size is the treated group's hazard over the control's, and a margin is the
    half-width of the interval for its log. Group 1 is treated, and `nobs1` counts its subjects.
    A plan also has `n_events`, in both groups together, at which to analyse. Give `n_events` in
    place of `nobs1` to find what so many events can show.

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
    method : {"accurate", "textbook"}
        The test's true power, or Schoenfeld's formula, as in rpact.
    dependence : array_like, EffectiveSampleSize or float, optional
        Clusters, or a fixed design effect.

    See Also
    --------
    RatesPower : Events that recur.
    statsmodels.duration.survfunc.survdiff : The test.

    Notes
    -----
    Schoenfeld's formula takes the arms' shares of the events to be their shares of the subjects.
    With unequal arms or a strong effect it misses the true power by 0.1 or more. So the statistic's
    moments are integrated over the course of the study. A small plan shows the test's real level as
    `true_alpha`. Where that would pass 1.1 times alpha, all answers, those of `solve_power`
    too, are for a stricter p-value, which a plan shows as `nominal_alpha`.

    References
    ----------
    The manual of R's rpact, under ``getSampleSizeSurvival``, for Schoenfeld's formula.

    Examples
    --------
    >>> model = LogRankPower(median=12, accrual=24, followup=12)
    >>> plan = model.plan(effect_size=0.7, alpha=0.05, power=0.9)
    >>> plan.nobs, plan.n_events
    (496, 332)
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
        "n_events": Domain(1, ends="[)", optional=True),
    }

    @property
    def _terms(self) -> Terms:
        return Terms(
            "log-rank test",
            "hazard ratio",
            "subjects",
            "log hazard ratio",
            has_dropout=bool(np.any(self.dropout_hazard)),
        )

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

    @broadcasts
    def solve_power(  # type: ignore[override]
        self,
        effect_size: Values | None = None,
        nobs1: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        ratio: Values | None = 1.0,
        alternative: Alternative = "two-sided",
        *,
        n_events: Values | None = None,
    ) -> float | Many:
        """Solve for the one of hazard ratio, size, alpha, power and ratio that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            The treated group's hazard over the control's.
        nobs1 : float or array_like, optional
            The number of treated subjects.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        ratio : float, array_like or None
            The size of the control over that of the treated group.
        alternative : {"two-sided", "larger", "smaller"}
            The side of the null on which the test looks.
        n_events : float or array_like, optional
            The events in both groups together, in place of `nobs1`.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.

        Examples
        --------
        >>> model = LogRankPower(median=12, accrual=24, followup=12)
        >>> round(model.solve_power(n_events=200, alpha=0.05, power=0.8, alternative="smaller"), 2)
        0.7
        """
        sizes = {"nobs1": nobs1, "n_events": n_events, "ratio": ratio}
        test = {"alpha": alpha, "power": power, "alternative": alternative}
        return self._answer("power", effect_size=effect_size, **sizes, **test)

    @broadcasts
    def power(  # type: ignore[override]
        self,
        effect_size: Values,
        nobs1: Values | None = None,
        alpha: Values = 0.05,
        ratio: Values = 1,
        alternative: Alternative = "two-sided",
        *,
        n_events: Values | None = None,
    ) -> float | Many:
        """Return the power of a design.

        Parameters
        ----------
        effect_size, nobs1, alpha, ratio, alternative, n_events
            As in `solve_power`.

        Returns
        -------
        float or array_like
            The power, shaped and labelled like the arguments.

        Examples
        --------
        >>> round(LogRankPower(12, 24, 12).power(0.7, n_events=331, alpha=0.05), 2)
        0.9
        """
        design = effect_size, nobs1, alpha, None, ratio, alternative
        return self.solve_power(*design, n_events=n_events)

    def _unknown(self, question: Question, given: Mapping[str, Argument]) -> str:
        if given.get("n_events") is None:
            return super()._unknown(question, given)
        if given["nobs1"] is not None:
            raise ValueError("Give nobs1 or n_events, not both: each sets the other.")
        return super()._unknown(question, {**given, "nobs1": given["n_events"]})

    def _design(self, given: Mapping[str, Argument], *unknowns: str) -> tuple[Design, Layout]:
        if given.get("n_events") is None:
            return super()._design(given, *unknowns)
        d, layout = super()._design(given, "nobs1", *unknowns)
        question: Question = "power" if "power" in given else "precision"
        nobs1 = d.apply(
            partial(self._subjects, question, unknowns[0]),
            d.replace(nobs1=1.0).is_complete(unknowns[0]),
        )
        return d.replace(nobs1=nobs1), layout

    def _subjects(self, question: Question, unknown: str, d: Design) -> Floats:
        """Return the treated subjects among whom `n_events` are expected."""

        def surplus(d: Design, position: Floats) -> Floats:
            d = d.replace(nobs1=np.exp(position))
            if unknown == "effect_size":
                d = d.replace(effect_size=self._equation(question).solve(unknown, d))
            # Subjects too few for any effect to have the power are too few.
            return np.fmax(np.log(d.call(_events) / d.n_events), -1.0)

        if unknown == "ratio":
            raise ValueError("To solve for ratio, give nobs1 and not n_events.")
        low, start = np.log(domain_of("nobs1", self._domains, d).low), np.log(d.n_events)
        position, miss = find_root(surplus, d, start, low, np.log(HUGE))
        # Events too few for any effect leave the search at that edge. Past it, the solver says why.
        return np.exp(np.maximum(position - AGREEMENT * (np.abs(miss) > AGREEMENT), low))

    def _sampling(self, d: Design, null: Floats, effect_size: Floats) -> Sampling:
        error = (1 + d.ratio) / np.sqrt(d.ratio * _events(d, d.nobs1, d.ratio, effect_size))
        return Sampling(error, distance=np.log(effect_size / null))

    def _large_sample(self, d: Design) -> Sampling:
        information, mean, variance, *_ = _integrate(Trial.law, d, d.effect_size, d.null, d.ratio)
        error = 1 / np.sqrt(information * d.nobs1)
        return Sampling(error * np.sqrt(variance), inf, error, mean / np.sqrt(information))

    def _series(self, d: Design, under_null: bool = False) -> list[Floats]:
        """Return the `_laws` of each null, laid end to end so that a search can carry them."""
        nulls = [d] if self.equivalence is None else [d.replace(null=x) for x, _ in self._sides(d)]
        return [x for at in nulls for law in _laws(at, under_null) for x in law]

    def _chances(self, d: Design, z: Floats, series: Sequence[Floats], law: bool) -> list[Floats]:
        """Return the chance of passing z on each side, under the effect's `law` or the null's."""
        laws = [Law(*series[start : start + 6]) for start in range(6 * law, len(series), 12)]
        sides = zip(self._sides(d), (laws[0], laws[-1]), strict=False)
        return [_above(z, d.nobs1, each, sign) for (_, sign), each in sides]

    def _level(self, d: Design, z: Floats, *series: Floats) -> Floats:
        chances = self._chances(d, z, series, False)
        return sum(chances) if self.equivalence is None else np.maximum(chances[0], chances[1])

    def _critical(self, d: Design, *series: Floats) -> Floats:
        def shortfall(d: Design, z: Floats, *series: Floats) -> Floats:
            return np.log(ROUGHLY_TOLERATED * d.alpha / (self._level(d, z, *series) + 1e-320))

        plain = self._plain_critical(d)
        if not anywhere(shortfall(d, plain, *series) < 0):
            return plain
        return find_root(shortfall, d, plain, plain, HUGE, *series)[0]

    def _power_from(self, d: Design, *series: Floats) -> Floats:
        chances = self._chances(d, self._critical(d, *series), series, True)
        return clip(sum(chances) - (self.equivalence is not None), 0.0, 1.0)

    def _true_power(self, d: Design) -> Floats:
        return self._power_from(d, *self._series(d))

    def _critical_value(self, d: Design) -> Floats:
        return self._critical(d, *self._series(d, under_null=True))

    def _true_alpha(self, d: Design) -> Floats:
        series = self._series(d, under_null=True)
        return self._level(d, self._critical(d, *series), *series)

    def _is_small(self, d: Design) -> Flags:
        series = self._series(d, under_null=True)
        is_strict = self._critical(d, *series) > self._plain_critical(d)
        return (d.nobs1 * series[0] < _FEW) | is_strict

    def _beyond(self, d: Design, z: Array) -> Array:
        return np.asarray(_above(z, d.nobs1, _laws(d)[1]))

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if question != "power" or unknown != "effect_size" or self.equivalence:
            return super()._guess(question, unknown, d)
        error = d.call(self._sampling, effect_size=d.null).std_error
        return d.null * np.exp(normal_shift(d) * error)

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        # Subjects are rounded up in both arms, which adds events that the test does not need.
        return {"n_events": self._n_events(root), **super()._extras(d, root)}

    def _n_events(self, d: Design) -> Floats:
        """Return the events at which to analyse."""
        return round_up(d.call(_events) if d.get("n_events") is None else d.n_events)

    def _at_look(self, d: Design, share: Floats) -> Design:
        """Return the trial as it stands once `share` of its events are in."""

        def on(d: Design, position: Floats) -> Design:
            accrual = np.minimum(time := np.exp(position), d.accrual)
            nobs1 = d.nobs1 * where(time < d.accrual, time / d.accrual, 1.0)
            return d.replace(nobs1=nobs1, accrual=accrual, followup=time - accrual)

        def surplus(d: Design, position: Floats, wanted: Floats) -> Floats:
            return np.log(on(d, position).call(_events) / wanted)

        if self.median is None:
            return d.replace(nobs1=share * d.nobs1)
        end = np.log(d.accrual + (HUGE if self.followup is None else d.followup))
        start, wanted = np.log(d.median), share * d.call(_events)
        start = where(share < 1, start, end)
        look = on(d, find_root(surplus, d, start, -np.log(HUGE), end, wanted)[0])
        # A look past the planned end is that of a larger trial.
        return look.replace(nobs1=look.nobs1 * np.maximum(share, 1))

    def _basis(self, question: Question) -> Basis:
        course = "Every subject is followed to the event."
        if self.median is not None:
            course = (
                f"Times are exponential, with a median of {format_setting(self.median)} in the "
                "control."
            )
        if self.followup is not None:
            course += (
                f" Subjects enter evenly over a time of {format_setting(self.accrual)}, and the "
                f"study ends {format_setting(self.followup)} later."
            )
        if np.any(self.dropout_hazard):
            hazard = format_setting(self.dropout_hazard)
            course += f" Subjects drop out at random, with a hazard of {hazard}."
        cox = "PHReg(time, treated, status).fit()"
        if question == "precision":
            analysis = f"The margin is for the log ratio in statsmodels' {cox}, at equal hazards."
        elif not self._is_shifted:
            analysis = (
                "The test is the log-rank test: statsmodels' survdiff(time, status, treated)."
            )
        else:
            analysis = _COX_SCORE
        return Basis(["The hazards are proportional.", course, analysis])
