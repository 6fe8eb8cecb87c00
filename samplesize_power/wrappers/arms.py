"""Several treated arms, each compared with one control."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf
from typing import ClassVar, Literal

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Floats, Values
from samplesize_power.distributions.families import Success, dunnett_level, family_power
from samplesize_power.distributions.noncentral import critical_t
from samplesize_power.distributions.normal import critical_z, normal_power
from samplesize_power.model.estimate import EstimateModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import Resize, TwoSamples
from samplesize_power.model.wrapper import Wrapper
from samplesize_power.reporting.prose import Remark, Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import as_integers, check_choice, count
from samplesize_power.solving.elementwise import clip, where

#: Holm's recursion subtracts, and with more arms loses too many digits.
_MOST_FOR_HOLM = 20
#: The best ratio is the peak of a parabola through powers this far apart, in the log of the ratio.
_STRIDE = 0.4
_ADJUSTMENTS = {
    "dunnett": "Dunnett's test holds the chance of any false finding to alpha: an arm differs "
    "from the control if its p-value is at most comparison_alpha.",
    "bonferroni": "Bonferroni's rule holds the chance of any false finding to alpha: an arm "
    "differs from the control if its p-value is at most comparison_alpha.",
    "holm": "Holm's rule holds the chance of any false finding to alpha, as in statsmodels' "
    "multipletests(pvalues, alpha, 'holm'). The least p-value must be at most comparison_alpha.",
}
_POOLED = (
    "Each test takes the variance pooled over all arms instead, as the coefficients of "
    "statsmodels' ols('y ~ C(arm)', data) do."
)
_EVENTS = "Any n_events, true_alpha or nominal_alpha is that of one comparison at comparison_alpha."
_LATER_STEPS = " A later step takes any nominal_alpha of the model's own plan at that step's level."
_SUCCESSES = {"each": "a given arm", "any": "at least one arm", "all": "every arm"}


@dataclass(frozen=True)
class SharedControl(TwoSamples):
    """`arms` groups of `nobs1`, and a control of ``nobs1 * ratio``."""

    notes: ClassVar = (
        Remark("Each treated arm has nobs1 members. nobs, and any range for it, count all arms."),
    )

    def total(self, d: Design) -> Floats:
        """Return the size of all arms together."""
        return d.nobs1 * (d.arms + d.ratio)

    def units(self, held: Resize, d: Design) -> Floats:
        """Return the units in all arms together."""
        return d.arms * held(d.nobs1) + held(d.nobs1 * d.ratio)

    def columns(self, d: Design) -> dict[str, Floats]:
        """Return the size of each kind of arm, and of all."""
        return super().columns(d) | {"arms": as_integers(d.arms), "nobs": np.round(self.total(d))}


@dataclass(frozen=True, eq=False, repr=False)
class MultiArm(Wrapper):
    """Power of a study that compares several treated arms with one control.

    Its solvers take the wrapped model's arguments. Every treated arm has `nobs1` members and the
    same effect, the control has ``ratio * nobs1``, and `alpha` is the chance of any false finding.

    Parameters
    ----------
    model : model of two groups
        The test of one arm against the control, with its `null`, `dependence` and clusters.
    arms : int or array_like
        The number of treated arms: up to 1,000, or 20 for Holm's rule.
    adjust : {"dunnett", "holm", "bonferroni"}
        How the comparisons share alpha. Dunnett's test allows for their common control, and is the
        best at finding any arm. Holm's rule is the best at finding all of several good arms.
    success : {"each", "any", "all"}
        Whether power is the chance of finding a given arm, at least one, or every one.

    See Also
    --------
    joint_plan : Several outcomes that must all succeed.
    scipy.stats.dunnett : The analysis, for means with a common variance.

    Notes
    -----
    A plan has `comparison_alpha`, the level for each comparison's p-value, or for the least under
    Holm's rule. Its `best_ratio` gives the most power for its `nobs`, and puts `best_share` of all
    members in the control.

    Student's test pools the variance over all arms, and its power is exact. Any other test is made
    on each pair of groups, and keeps its own power. Their joint law is then taken as normal.

    The power for "each" under Holm's rule, and that for "any", count on all arms having the effect.
    If only one may, plan for "each" with Dunnett's test.

    References
    ----------
    The manual of SciPy, under ``scipy.stats.dunnett``.

    Examples
    --------
    >>> from samplesize_power import TTestIndPower
    >>> plan = MultiArm(TTestIndPower(), arms=3).plan(effect_size=0.5, alpha=0.05, power=0.8)
    >>> plan.nobs1, plan.nobs, round(plan.comparison_alpha, 4), round(plan.best_ratio, 1)
    (83, 332, 0.0189, 1.7)
    """

    arms: Values
    adjust: Literal["dunnett", "holm", "bonferroni"] = "dunnett"
    success: Success = "each"

    _sample: ClassVar = SharedControl()
    _step: ClassVar = "multiple comparisons"
    _own_domains: ClassVar = {
        "arms": lambda adjust: count(1, _MOST_FOR_HOLM if adjust == "holm" else 1000, whole=True)
    }

    @cached_property
    def _model(self) -> EstimateModel:
        model = super()._model
        if not isinstance(model, EstimateModel) or not isinstance(model._sample, TwoSamples):
            raise ValueError(
                f"MultiArm takes a model of two groups, such as MeansPower, not {model._name}. For "
                "assurance, write Assurance(MultiArm(...)). For paired tests, use joint_plan."
            )
        return model

    @property
    def _terms(self) -> Terms:
        scope = f" for {_SUCCESSES[self.success]}"
        return super()._terms._replace(scope=scope, level="familywise significance level")

    def __post_init__(self) -> None:
        check_choice("adjust", self.adjust, _ADJUSTMENTS)
        check_choice("success", self.success, _SUCCESSES)
        model = self._model
        if model.equivalence is not None and (self.adjust, self.success) != ("bonferroni", "each"):
            raise ValueError(
                "Arms may lie at opposite limits of equivalence, so its tests have no single "
                "correlation. Give adjust='bonferroni' and success='each'."
            )
        super().__post_init__()

    @cached_property
    @np.errstate(all="ignore")
    def _pools(self) -> bool:
        """Whether the test is Student's: one variance, to which each value adds a degree."""
        asked = {"nobs1": 100, "ratio": 1, "alpha": 0.05}
        d = self._design({**asked, "alternative": "two-sided", "effect_size": None}, "effect_size")[
            0
        ]
        even, larger = self._under_null(d)
        if even.null_std_error is not None or (self._curve and self._curve.is_serial):
            return False
        return even.df is not inf and not np.any(np.abs(larger.df - even.df - 100) > 1e-9)

    def _under_null(self, d: Design) -> list[Sampling]:
        """Return a comparison's sampling under the null, and that with twice the controls."""
        d = d.replace(effect_size=d.null)
        return [self._model._spread("power", None, d.replace(ratio=k * d.ratio)) for k in (1, 2)]

    def _correlation(self, d: Design) -> Floats:
        """Return the control's share of a comparison's variance: twice the controls halve it."""
        given, doubled = self._under_null(d)
        # Without its last digits, which are noise, designs can share one critical value.
        return np.round(2 - 2 * (doubled.std_error / given.std_error) ** 2, 12)

    def _pooled_df(self, d: Design, study_df: Floats | None = None) -> Floats:
        """Return the degrees of freedom of a spread that all comparisons share, if they do."""
        if not self._pools or d.get("df") is not None:
            return d.df if self._pools else inf
        units = self._model._spread("power", study_df, d).df + 2
        return units * (d.arms + d.ratio) / (1 + d.ratio) - d.arms - 1

    def _level(self, d: Design, study_df: Floats | None = None) -> Floats:
        if self.adjust != "dunnett":
            return d.alpha / d.arms
        return d.each(_dunnett_level, self._correlation(d), self._pooled_df(d, study_df))

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        level, df = self._level(d, study_df), self._pooled_df(d, study_df)
        study_df = df if self._pools else study_df
        if self.success == "each" and self.adjust != "holm":
            return self._model_power(d.replace(alpha=level), study_df)
        levels = [level]
        if self.adjust == "holm" and self.success != "any":
            levels = [d.alpha / clip(d.arms - k, 1.0, inf) for k in range(int(np.max(d.arms)))]
        sampling = self._model._spread("power", study_df, d)
        shift = sampling.shift(d) * (-1 if d.alternative == "smaller" else 1)
        criticals = [self._critical(d.replace(alpha=x), shift, study_df) for x in levels]
        return d.each(_family_power, shift, self._correlation(d), df, *criticals)

    def _critical(self, d: Design, shift: Floats, study_df: Floats | None) -> Floats:
        """Return the critical value that gives a normal statistic the power of the model's test."""
        if self._pools and study_df is not None:
            return critical_t(d.alpha / _tails(d), study_df)
        side = d.alternative.replace("smaller", "larger")
        stretch = self._model._spread("power", study_df, d).stretch
        normal, true = normal_power(shift, d.alpha, side, stretch), self._model_power(d, study_df)
        return critical_z(d.alpha, side) * stretch + _probit(normal) - _probit(true)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return super()._guess(question, unknown, d.replace(alpha=d.alpha / d.arms))

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        solved = d.is_complete("") & np.isfinite(d.nobs1 + d.ratio + d.alpha + d.effect_size)
        level = d.apply(partial(self._along("power").evaluate, self._level, False), solved)
        best = d.apply(self._best_ratio, solved)
        own = {"comparison_alpha": level, "best_ratio": best, "best_share": best / (d.arms + best)}
        return own | super()._extras(d.replace(alpha=level), root)

    def _best_ratio(self, d: Design) -> Floats:
        """Start from the square-root rule, which gives each comparison the least variance."""

        def merit(ratio: Floats) -> Floats:
            at = d.replace(nobs1=self._sample.total(d) / (d.arms + ratio), ratio=ratio)
            return _probit(self._equation("power").solve("power", at))

        corr = self._correlation(d)
        ratio = np.sqrt(d.arms * d.ratio * corr / (1 - corr))
        below, at, above = (merit(ratio * np.exp(k * _STRIDE)) for k in (-1, 0, 1))
        bend = 2 * at - below - above
        return ratio * np.exp(_STRIDE * where(bend > 0, clip((above - below) / bend / 2, -2, 2), 0))

    def _df_column(self, question: Question, d: Design) -> dict[str, Floats]:
        if not self._pools:
            return super()._df_column(question, d)
        return {"df": self._along(question).evaluate(self._pooled_df, False, d)}

    def _basis(self, question: Question) -> Basis:
        basis = self._model._basis(question)
        data = (
            _POOLED if self._pools else "Each comparison takes its own arm and the control alone."
        )
        notes = [
            f"The study compares {format_setting(self.arms)} treated arms with one control. {data}",
            _ADJUSTMENTS[self.adjust],
            f"Power is the chance to find {_SUCCESSES[self.success]}, if all have the effect.",
        ]
        if hasattr(self._model, "_knows_law"):
            notes.append(Remark(_EVENTS + _LATER_STEPS * (self.adjust == "holm")))
        kind = basis.kind if self._pools else "approximate"
        return basis._replace(notes=[*basis.notes, *notes], kind=kind)


def _tails(d: Design) -> int:
    return 2 if d.alternative == "two-sided" else 1


def _probit(chance: Floats) -> Floats:
    return ndtri(clip(chance, 1e-300, 1 - 1e-15))


def _dunnett_level(d: Design, corr: float, df: float) -> float:
    return dunnett_level(d.alpha, d.arms, corr, df, _tails(d))


def _family_power(d: Design, shift: float, corr: float, df: float, *criticals: float) -> float:
    steps: Sequence[float] = criticals[: (arms := int(d.arms))]
    if np.isnan([shift, corr, df, *steps]).any():
        return np.nan
    return family_power(shift, steps, arms, corr, df, _tails(d), d.success)
