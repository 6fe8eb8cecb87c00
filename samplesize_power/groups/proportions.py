"""Two proportions, such as conversion rates, compared by the score test or by Fisher's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from scipy.special import betainc, ndtr

from samplesize_power._types import Alternative, Array, Floats, Many, Values
from samplesize_power.distributions.student import two_sided_critical
from samplesize_power.groups.base import SCALES, Scale
from samplesize_power.groups.discrete import COUNT_DOMAINS
from samplesize_power.groups.fisher_option import (
    FISHER_TEST,
    FisherOption,
    first_arms,
    fisher_pvalue,
)
from samplesize_power.groups.score import score_statistic
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    ALTERNATIVES,
    PROBABILITY,
    Domain,
    Rule,
    check_choice,
    count,
    read_arguments,
)
from samplesize_power.solving.elementwise import clip, where

_NOTES = {
    "difference": "The treated rate, baseline plus this, must lie between 0 and 1.",
    "relative": "The treated rate, baseline times 1 plus this, must lie between 0 and 1.",
}
#: Like the score test, it pools the variance. With unequal arms, one that does not has other power.
_CLUSTERED_TEST = (
    "The test is Student's, scipy's ttest_ind, on one value a cluster: its successes less its "
    "size times the overall rate."
)
_CLUSTERED_SCORE = (
    "The test is the score test, as a t with the plan's df: take norm.isf of the one-sided pvalue "
    "of this model without dependence, over the root of the design effect. With each group's rate "
    "p, size n and k clusters, that is the sum of (successes - size * p)**2 over all clusters, "
    "divided by the sum of n * p * (1 - p) * (k - 1) / k over both groups."
)
_TABLE: dict[str, Rule] = {
    "nobs1": count(1, whole=True),
    "nobs2": count(1, whole=True),
    "count1": lambda nobs1: count(0, nobs1, whole=True),
    "count2": lambda nobs2: count(0, nobs2, whole=True),
}


def _effects(baseline: Floats, scale: Scale) -> Domain:
    unit = baseline if scale == "relative" else 1.0
    return Domain(-baseline / unit, (1 - baseline) / unit, "[]", note=_NOTES[scale])


def _treated(effect_size: Floats, baseline: Floats, scale: Scale) -> Floats:
    return clip(baseline + effect_size * (baseline if scale == "relative" else 1), 0.0, 1.0)


def _wilson(rate: Floats, nobs: Floats, critical: Floats) -> tuple[Floats, Floats]:
    """Return how far Wilson's interval for a rate reaches below it, and above it."""
    weight = critical**2 / nobs
    half, shift = np.sqrt(weight * (rate * (1 - rate) + weight / 4)), weight * (0.5 - rate)
    return (half - shift) / (1 + weight), (half + shift) / (1 + weight)


@dataclass(frozen=True, eq=False, repr=False)
class ProportionsPower(FisherOption):
    """Power and precision of a comparison of two proportions, such as conversion rates.

    Group 1 is treated, and group 2, of ``ratio * nobs1``, is the control.

    Parameters
    ----------
    baseline : float or array_like
        The control's rate.
    scale : {"difference", "relative"}
        Whether effects and margins are ``p1 - baseline`` or ``p1 / baseline - 1``.
    test : {"score", "fisher"}
        The test that the study will use. Fisher's exact test never passes its level, and needs
        more subjects. It takes up to 20,000 in an arm, and no `null`, `equivalence`, `dependence`
        or interim looks.
    null : float or array_like
        The effect under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the effect lies between these limits.
    method : {"accurate", "textbook"}
        The test's true power, or the normal formula of R's ``power.prop.test`` and of rpact.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot outcomes in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    McNemarPower : Two proportions on the same items.
    statsmodels.stats.proportion.test_proportions_2indep : The test, with ``method="score"``.
    scipy.stats.fisher_exact : Fisher's test.

    Notes
    -----
    With under about 50 successes or failures in an arm, power is summed over all tables. It then
    rises in a sawtooth, sizes are whole, and a plan shows the test's real level as `true_alpha`.
    Where that would pass 1.2 times alpha, the plan is for a stricter p-value, `nominal_alpha`.

    The power of Fisher's test is always such a sum, and a solved size is the first from which it
    stays at the target or above.

    References
    ----------
    The manual of R's gsDesign, under ``nBinomial``, for Farrington and Manning's test.

    Examples
    --------
    >>> model = ProportionsPower(0.04, scale="relative")
    >>> model.plan(effect_size=0.1, alpha=0.05, power=0.8).nobs1
    39457
    >>> ProportionsPower(0.4, test="fisher").plan(effect_size=0.2, alpha=0.05, power=0.8).nobs1
    108
    """

    baseline: Values
    scale: Scale = "difference"
    test: Literal["score", "fisher"] = field(default="score", kw_only=True)

    _domains: ClassVar = {
        "baseline": PROBABILITY,
        **COUNT_DOMAINS,
        "null": lambda baseline, scale: _effects(baseline, scale)._replace(ends="()"),
        "effect_size": _effects,
        "nobs1": first_arms,
    }

    @property
    def _terms(self) -> Terms:
        return Terms(
            f"{'exact ' * (self.test == 'fisher')}test of two proportions",
            f"{'relative ' * (self.scale == 'relative')}difference in rates",
            "subjects",
        )

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        super().__post_init__()

    @np.errstate(all="ignore")
    def pvalue(
        self,
        count1: Values,
        nobs1: Values,
        count2: Values,
        nobs2: Values,
        alternative: Alternative = "two-sided",
    ) -> float | Many:
        """Run the test that the model plans for, at its `null` or its `equivalence` limits.

        Parameters
        ----------
        count1, nobs1 : int or array_like
            The successes in the treated group, and its size.
        count2, nobs2 : int or array_like
            The same for the control.
        alternative : {"two-sided", "larger", "smaller"}
            The side of the null on which the test looks. Equivalence looks at both limits.

        Returns
        -------
        float or array_like
            The p-value, shaped and labelled like the arguments. It is 1 where the outcomes are
            all alike and the null allows that.

        Raises
        ------
        ValueError
            If the model has a `dependence`, which totals cannot show.

        Examples
        --------
        >>> model = ProportionsPower(0.8, null=-0.1)
        >>> round(model.pvalue(236, 300, 240, 300, alternative="larger"), 4)
        0.0046
        """
        check_choice("alternative", alternative, ALTERNATIVES)
        if self._is_dependent:
            raise ValueError(
                "pvalue takes the outcomes as independent, and with this model's dependence it "
                "would be too small. Print a plan for the analysis that allows for it."
            )
        nulls = {"null": self.null}
        if self.equivalence is not None:
            nulls = {"equivalence[0]": self.equivalence[0], "equivalence[1]": self.equivalence[1]}
        table = {"count1": count1, "nobs1": nobs1, "count2": count2, "nobs2": nobs2}
        d, layout = read_arguments(_TABLE, **table, **nulls)
        d = Design(
            **{"null": 0.0} | vars(d),
            ratio=d.nobs2 / d.nobs1,
            alternative=alternative,
            baseline=1.0,
        )
        if self.test == "fisher":
            pvalue = d.each(fisher_pvalue, wanted=d.is_complete("pvalue"))
            return layout.restore(pvalue, "pvalue")
        z, tails = self._evidence(d, d.count1 / d.nobs1, d.count2 / d.nobs2), self._tails(d)
        pvalue = where(np.isnan(z) & d.is_complete("pvalue"), 1.0, tails * ndtr(-z))
        return layout.restore(np.asarray(pvalue)[()], "pvalue")

    def _sampling(self, d: Design, null: Floats, effect_size: Floats) -> Sampling:
        rate, control = self._mean(d, effect_size), d.baseline
        unit, slope = (control, 1 + null) if self.scale == "relative" else (1.0, 1.0)
        variance = (rate * (1 - rate) + slope**2 * control * (1 - control) / d.ratio) / d.nobs1
        under_null = self._score(d.replace(null=null), rate, control)[1]
        return Sampling(np.sqrt(variance) / unit, null_std_error=under_null)

    def _margin(self, d: Design, study_df: Floats | None = None) -> Floats:
        if self.method == "textbook":
            return super()._margin(d, study_df)
        if self.scale == "relative":
            return np.sinh(super()._margin(d, study_df))
        critical = two_sided_critical(d.alpha, study_df)
        treated, control = (_wilson(d.baseline, n, critical) for n in (d.nobs1, d.nobs1 * d.ratio))
        return (np.hypot(treated[0], control[1]) + np.hypot(treated[1], control[0])) / 2

    def _mean(self, d: Design, effect_size: Floats | None = None) -> Floats:
        return d.baseline if effect_size is None else _treated(effect_size, d.baseline, self.scale)

    def _variance(self, d: Design, mean: Floats) -> Floats:
        return mean * (1 - mean)

    _events = _variance

    def _cdf(self, d: Design, total: Array, nobs: Floats, mean: Floats) -> Array:
        return np.where(total < nobs, 1 - betainc(total + 1, nobs - total, mean), 1.0)

    def _score(
        self, d: Design, mean1: Floats, mean2: Floats, noise: Floats = 0.0
    ) -> tuple[Floats, Floats]:
        relative, sizes = self.scale == "relative", (d.nobs1, d.nobs1 * d.ratio)
        distance, error = score_statistic(mean1, mean2, *sizes, d.null, relative)
        return (distance / d.baseline, error / d.baseline) if relative else (distance, error)

    def _allows_for_dependence(self, question: Question) -> bool:
        return self._is_clustered and question == "power"

    def _basis(self, question: Question) -> Basis:
        relative = self.scale == "relative"
        compare = f"compare={'ratio' if relative else 'diff'!r}"
        notes = [
            f"The control's rate is {format_setting(self.baseline)}, and effects are "
            f"{'shares of it' if relative else 'differences from it'}."
        ]
        if question == "precision":
            method = "log" if relative else "newcomb"
            call = f"confint_proportions_2indep(..., method={method!r}, {compare})"
            return Basis([*notes, f"The interval, for equal rates, is statsmodels' {call}."])
        if self.test == "fisher":
            return Basis([*notes, FISHER_TEST], "exact")
        if self._is_clustered:
            return Basis([*notes, *self._by_null([_CLUSTERED_TEST], [_CLUSTERED_SCORE])])
        if self._is_dependent:
            return Basis([*notes, "The test is the score test."])
        if relative or not self._is_shifted:
            notes.append(
                "The test is the score test: this model's pvalue, or statsmodels' "
                f"{'test' if self.equivalence is None else 'tost'}_proportions_2indep(..., "
                f"method='score', {compare}, correction=False)"
                f"{', whose ratio is 1 plus the effect' if relative else ''}."
            )
        else:
            notes.append(
                "The test is the score test: this model's pvalue. statsmodels' "
                "test_proportions_2indep(..., method='score') is close to it for a small null."
            )
        return Basis(notes)
