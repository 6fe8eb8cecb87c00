"""The base of every test that divides an estimate by its standard error.

Such a model declares one formula, `_sampling`. Power, margins, `null` and `equivalence` all follow
from it here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf, prod
from numbers import Real
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from samplesize_power._types import Flags, Floats, Values
from samplesize_power.distributions.equivalence import both_reject
from samplesize_power.distributions.noncentral import ALPHA, critical_t, t_power
from samplesize_power.distributions.normal import (
    critical_z,
    normal_alpha,
    normal_power,
    normal_shift,
)
from samplesize_power.model.grammar import DOMAINS
from samplesize_power.model.hypotheses import Equivalence, Superiority, alternative_of
from samplesize_power.model.inquiry import Question
from samplesize_power.model.questions import PowerModel, PrecisionModel
from samplesize_power.model.signatures import OneSamplePower, OneSamplePrecision, TwoSamplePower
from samplesize_power.reporting.prose import Figures, Remark
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL, Domain, Rule, count, domain_of
from samplesize_power.solving.elementwise import anywhere, magnitude, where
from samplesize_power.solving.roots import find_root

#: A first guess at a size scales the standard error at this one.
_PROBE = np.float64(1000)
EACH_TEST = ALPHA._replace(high=0.5, note="It is the level of each of the two one-sided tests.")


class Sampling(NamedTuple):
    """How an estimate varies from study to study.

    Attributes
    ----------
    std_error : float or ndarray
        Its standard error under the effect. A margin is a multiple of it.
    df : float or ndarray
        The degrees of freedom of the standard error that the study will estimate.
    null_std_error : float or ndarray, optional
        The standard error that the test divides by, where it takes that under the null.
    distance : float or ndarray, optional
        The effect less the null, where the estimate is on another scale, such as the log.
    """

    std_error: Floats
    df: Floats = inf
    null_std_error: Floats | None = None
    distance: Floats | None = None

    @property
    def stretch(self) -> Floats:
        """The standard error that the test divides by, as a multiple of the true one."""
        return 1.0 if self.null_std_error is None else self.null_std_error / self.std_error

    def shift(self, d: Design) -> Floats:
        """Return the mean of the standardised estimate."""
        distance = d.effect_size - d.null if self.distance is None else self.distance
        return distance / self.std_error

    def times(self, factor: Floats) -> Sampling:
        """Return the same with its variances multiplied by a factor."""
        scale, null = np.sqrt(factor), self.null_std_error
        null = None if null is None else null * scale
        return self._replace(std_error=self.std_error * scale, null_std_error=null)


Spread: TypeAlias = Callable[[Design], Sampling]


def by_row(condition: Flags, if_true: Spread, if_false: Spread, d: Design) -> Sampling:
    """Choose between two samplings, where the rows of one call may be for different tests."""
    if not anywhere(condition):
        return if_false(d)
    if not isinstance(condition, np.ndarray) or condition.all():
        return if_true(d)
    first, second = (
        (x.std_error, x.df, x.stretch * x.std_error, x.shift(d) * x.std_error)
        for x in (if_true(d), if_false(d))
    )
    return Sampling(*map(partial(where, condition), first, second))


def _levels(equivalence: object = None) -> Domain:
    return ALPHA if equivalence is None else EACH_TEST


def _critical(alpha: Floats, df: Floats) -> Floats:
    return -ndtri(alpha) if df is inf else critical_t(alpha, df)


def half_width(sampling: Sampling, alpha: Floats) -> Floats:
    """Return the margin of an interval."""
    return _critical(alpha / 2, sampling.df) * sampling.std_error


def _against_limits(spread: Spread, d: Design) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Return the arguments of `both_reject`."""
    low, high = (d.replace(null=limit) for limit in d.pair("equivalence"))
    first, second = spread(low), spread(high)
    critical = _critical(d.alpha, first.df)
    above, below = first.shift(low), -second.shift(high)
    return above, below, critical * first.stretch, critical * second.stretch, first.df


@dataclass(frozen=True, eq=False, repr=False)
class EstimateModel(PowerModel, PrecisionModel):
    """A model that declares `_sampling`.

    A margin is for no effect: the formula then gets the default `null` as both effect and null.
    """

    null: Values = field(default=0, kw_only=True)
    equivalence: tuple[Values, Values] | None = field(default=None, kw_only=True)

    _sampling: ClassVar[Callable[..., Sampling]]
    #: A formula for factors on the variance, under the names that ``plan.explain()`` shows. It
    #: may name `question` and `study_df` among its inputs.
    _adjustments: ClassVar[Callable[..., dict[str, Floats]] | None] = None
    _domains: ClassVar[Mapping[str, Rule]] = {
        "null": REAL,
        "equivalence[0]": REAL,
        "equivalence[1]": lambda equivalence: Domain(equivalence[0], note="Give the lower first."),
        **DOMAINS,
        "alpha": _levels,
    }

    def __post_init__(self) -> None:
        if self.equivalence is not None and self._has_null():
            raise ValueError("Give null or equivalence, not both: each limit is a null.")
        super().__post_init__()
        if self.equivalence is not None:
            d = self._design({})[0]
            for limit in d.pair("equivalence"):
                domain_of("null", self._domains, d).check("equivalence", limit)

    def _has_null(self) -> bool:
        return not isinstance(self.null, Real) or self.null != type(self).null

    def _is_plain(self, null: Values) -> Flags:
        """Say where a null is that of no effect. Any other may take another test."""
        return self.equivalence is None and np.asarray(null, float) == type(self).null

    @cached_property
    def _is_shifted(self) -> bool:
        """Whether any null is other than that of no effect."""
        return not np.all(self._is_plain(self.null))

    def _by_null(self, plain: list[str], shifted: list[str]) -> list[str]:
        """Return the notes on the test of no effect, on that of other nulls, or on both."""
        if not self._is_shifted or plain == shifted:
            return plain
        if not np.any(self._is_plain(self.null)):
            return shifted
        return [
            " ".join([f"For a null of {type(self).null}:", *plain]),
            " ".join(["For any other null:", *shifted]),
        ]

    @property
    def _hypothesis(self) -> Superiority | Equivalence:
        return Superiority() if self.equivalence is None else Equivalence(self._peak)

    def _factors(self, question: Question, d: Design, study_df: Floats | None) -> dict[str, Floats]:
        if self._adjustments is None:
            return {}
        return d.call(self._adjustments, question=question, study_df=study_df)

    def _plain(self, question: Question, d: Design) -> Sampling:
        """Return the model's `_sampling`."""
        if question == "power":
            return d.call(self._sampling)
        none = type(self).null
        return d.call(self._sampling, effect_size=none, null=none)

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        """Return the same with the model's adjustments, and a curve's degrees of freedom."""
        sampling = self._plain(question, d)
        if self._adjustments is not None:
            factors = d.call(self._adjustments, question=question, study_df=study_df)
            sampling = sampling.times(prod(factors.values())) if factors else sampling
        return sampling if study_df is None else sampling._replace(df=study_df)

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        return self._power_by(partial(self._spread, "power", study_df), d)

    @property
    def _has_plain_power(self) -> bool:
        """Whether the power follows from `_spread` alone."""
        return type(self)._power is EstimateModel._power

    def _margin(self, d: Design, study_df: Floats | None = None) -> Floats:
        return half_width(self._spread("precision", study_df, d), d.alpha)

    def _textbook(self, question: Question, d: Design) -> Floats:
        plain = partial(self._plain, question)
        return self._power_by(plain, d) if question == "power" else half_width(plain(d), d.alpha)

    def _power_by(self, spread: Spread, d: Design) -> Floats:
        alpha, alternative = d.alpha, d.alternative
        if self.equivalence is not None:
            if alternative != "two-sided":
                raise ValueError(
                    f"alternative={alternative!r} does not go with equivalence, which tests both "
                    "limits. For non-inferiority, give the one limit as null."
                )
            return both_reject(*_against_limits(spread, d))
        sampling = spread(d)
        shift, df = sampling.shift(d), sampling.df
        if df is inf:
            return normal_power(shift, alpha, alternative, sampling.stretch)
        if sampling.null_std_error is not None:
            tails = 2 if alternative == "two-sided" else 1
            alpha = tails * stdtr(df, -critical_t(alpha / tails, df) * sampling.stretch)
        return t_power(shift, df, alpha, alternative)

    def _df_column(self, question: Question, d: Design) -> dict[str, Floats]:
        df = sampling_at(self, d, question).df
        return {} if df is inf else {"df": df}

    def _std_error_words(self, question: Question, d: Design) -> str:
        error, _, under_null, _ = sampling_at(self, d, question)
        scale = {"linear": "estimate", "log": "log of the estimate"}.get(self._estimate_scale)
        words = f"The {scale or 'transformed estimate'} will have a standard error of {error:.4g}"
        if under_null is not None and (divisor := f"{under_null:.4g}") != f"{error:.4g}":
            return f"{words}, and the test will take it as {divisor}."
        return f"{words}."

    def _peak(self, d: Design) -> Floats:
        """Return the effect at which the two one-sided tests are equally powerful."""

        def imbalance(row: Design, position: Floats) -> Floats:
            low, high = row.pair("equivalence")
            row = row.replace(effect_size=low + (high - low) * position)
            above, below, first, second, _ = _against_limits(
                partial(self._spread, "power", None), row
            )
            return (above - first - below + second) / (above + below)

        low, high = d.pair("equivalence")
        return low + (high - low) * find_root(imbalance, d, np.float64(0.5), 0.0, 1.0)[0]

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Invert the normal formulas, and allow roughly for the degrees of freedom."""
        if question == "power" and self.equivalence is not None:
            if unknown == "effect_size":
                return None
            low, high = d.pair("equivalence")
            nearer = where(d.effect_size - low < high - d.effect_size, low, high)
            d = d.replace(null=nearer, alpha=2 * d.alpha)
        if unknown == "alpha":
            if question == "precision":
                return 2 * ndtr(-d.margin / self._spread(question, None, d).std_error)
            return normal_alpha(self._spread(question, None, d).shift(d), d)
        critical = critical_z(d.alpha, alternative_of(d))
        needed = critical if question == "precision" else normal_shift(d)
        if unknown == "effect_size":
            sampling = self._spread(question, None, d.replace(effect_size=d.null))
            return d.null + needed * sampling.std_error * np.sqrt(1 + critical**2 / 2 / sampling.df)
        shortfall, df = self._shortfall(question, needed, d.replace(**{unknown: _PROBE}))
        if unknown != "ratio":
            return _PROBE * (shortfall + critical**2 / 2 / df)
        # The variance is linear in 1 / ratio.
        even = self._shortfall(question, needed, d.replace(ratio=np.float64(1)))[0]
        return 1 / (1 + (1 - even) / (even - shortfall) * (1 - 1 / _PROBE))

    def _shortfall(self, question: Question, needed: Floats, d: Design) -> tuple[Floats, Floats]:
        """Return a design's variance over the one that it may have, and its degrees of freedom."""
        sampling = self._spread(question, None, d)
        if question == "precision":
            return (needed * sampling.std_error / d.margin) ** 2, sampling.df
        if sampling.null_std_error is not None:
            needed = magnitude(needed) + critical_z(d.alpha, d.alternative) * (sampling.stretch - 1)
        return (needed / sampling.shift(d)) ** 2, sampling.df

    def _test_notes(self, question: Question) -> list[str]:
        notes = super()._test_notes(question)
        if question == "power" and self.equivalence is not None:
            low, high = map(format_setting, self.equivalence)
            notes.append(
                f"Equivalence is an effect between {low} and {high}, and is shown if a one-sided "
                "test at level alpha rejects each limit."
            )
        elif question == "power" and self._has_null():
            null = format_setting(self.null)
            notes.append(Remark(f"The null hypothesis is an effect of {null}."))
        return notes

    def _against(self, figures: Figures) -> str:
        if "margin" in figures or not self._has_null():
            return ""
        is_below = np.less(self.null, type(self).null)
        allows_loss = figures["alternative"] == ("larger" if is_below else "smaller")
        what = "non-inferiority margin" if allows_loss else "null hypothesis"
        return f", against a {what} of {format_setting(self.null)}"


def sampling_at(model: PowerModel, d: Design, question: Question = "power") -> Sampling:
    """Return a model's sampling at a design's own size, with all that its curve brings.

    A model that is no `EstimateModel` declares `_sampling` if its statistic is close to normal.
    """
    df = None
    if model._curve is not None:
        equation = model._along(question)
        d, df = equation.deflate(d)[0], equation.study_df(d)
    if isinstance(model, EstimateModel):
        return model._spread(question, df, d)
    return d.call(getattr(model, "_sampling"))  # noqa: B009


def first_group(least: Floats, least_second: Floats, ratio: Floats) -> Domain:
    """Return the sizes of the first group that leave each group at least so many."""
    implied = where(ratio > 0, least_second / ratio, 0.0)
    note = "The second sample has nobs1 * ratio observations, and cannot be empty."
    return count(where(implied > least, implied, least), note=note)


def second_group(least: Floats, nobs1: Floats) -> Domain:
    """Return the ratios that leave the second group at least so many."""
    return count(where(nobs1 > 0, least / nobs1, 1e-100))


class OneGroupModel(EstimateModel, OneSamplePower, OneSamplePrecision):
    """An estimate from `nobs` observations."""

    _domains: ClassVar[Mapping[str, Rule]] = {**EstimateModel._domains, "nobs": count(1)}


TWO_GROUP_DOMAINS: Mapping[str, Rule] = {
    **EstimateModel._domains,
    "nobs1": lambda ratio: first_group(2.0, 1.0, ratio),
    "ratio": lambda nobs1: second_group(1.0, nobs1),
}


class TwoGroupModel(EstimateModel, TwoSamplePower):
    """An estimate that compares `nobs1` treated observations with ``nobs1 * ratio`` controls."""

    _domains: ClassVar[Mapping[str, Rule]] = TWO_GROUP_DOMAINS
