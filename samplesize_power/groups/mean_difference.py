"""The t test of two means, with one spread or two, and with any covariates."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf
from typing import ClassVar

import numpy as np

from samplesize_power._types import Flags, Floats, Values
from samplesize_power.distributions.ancova import count_covariates, over_covariates
from samplesize_power.distributions.student import welch_df
from samplesize_power.groups.base import SCALES, Scale, TrialModel
from samplesize_power.groups.summed import Summed
from samplesize_power.model.estimate import (
    TWO_GROUP_DOMAINS,
    Sampling,
    first_group,
    second_group,
)
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, REAL, Domain, check_choice, count
from samplesize_power.solving.elementwise import clip, where

_BASELINE = Domain(0, note="A relative effect is a share of a positive baseline.")
_STUDENT = "Student's: scipy's ttest_ind(treated, control)"
_WELCH = "Welch's: scipy's ttest_ind(treated, control, equal_var=False)"
_ANCOVA = "that of treated in statsmodels' OLS(values, [1, treated, covariates]).fit"


def _first_sizes(d: Design) -> Domain:
    """Return the sizes that leave each group two values, and the error a degree of freedom."""
    least = (count_covariates(d) + 3) / (1 + d.ratio)
    return first_group(where(least > 2, least, 2.0), 2.0, d.ratio)


def _ratios(d: Design) -> Domain:
    least = count_covariates(d) + 3 - d.nobs1
    return second_group(where(least > 2, least, 2.0), d.nobs1)


def _welch(std1: Floats, std2: Floats, nobs1: Floats, nobs2: Floats) -> Sampling:
    """Return the standard error of a difference, and Satterthwaite's degrees of freedom."""
    error = np.hypot(first := std1 / np.sqrt(nobs1), std2 / np.sqrt(nobs2))
    return Sampling(error, welch_df((first / error) ** 2, nobs1, nobs2))


@dataclass(frozen=True, eq=False, repr=False)
class MeanDifference(TrialModel):
    """The settings and formulas of `MeansPower`, which describes them."""

    std: Values
    std2: Values | None = None
    baseline: Values | None = None
    scale: Scale = "difference"
    r2: Values = field(default=0, kw_only=True)
    n_covariates: Values | None = field(default=None, kw_only=True)

    _domains: ClassVar = {
        "std": POSITIVE,
        "std2": POSITIVE,
        "baseline": lambda scale: _BASELINE if scale == "relative" else REAL,
        "r2": Domain(0, 1, "[)"),
        "n_covariates": lambda r2: count(where(r2 > 0, 1.0, 0.0)),
        **TWO_GROUP_DOMAINS,
        "nobs1": _first_sizes,
        "ratio": _ratios,
    }

    @property
    def _terms(self) -> Terms:
        return Terms(
            "t test of two means", f"{'relative ' * (self.scale == 'relative')}difference in means"
        )

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        if self.scale == "relative" and self.baseline is None:
            raise ValueError("A relative effect needs baseline, the control's mean.")
        super().__post_init__()
        if self.std2 is not None and self._is_adjusted:
            raise ValueError("Give std2 or covariates, not both: an ANCOVA has one spread.")

    def _sampling(
        self, *, nobs1: Floats, ratio: Floats, std: Floats, std2: Floats | None, baseline: Floats
    ) -> Sampling:
        unit = baseline if self.scale == "relative" else 1.0
        if std2 is not None:
            return _welch(std / unit, std2 / unit, nobs1, nobs1 * ratio)
        return Sampling(std / unit * np.sqrt((1 + 1 / ratio) / nobs1), nobs1 * (1 + ratio) - 2)

    @cached_property
    def _is_adjusted(self) -> bool:
        return self.n_covariates is not None or bool(np.any(self.r2))

    def _error_df(self, d: Design, study_df: Floats | None) -> Floats:
        """Return the degrees of freedom that the groups and the covariates leave."""
        # A covariate may be level within clusters, and then costs one of those.
        df = d.nobs1 * (1 + d.ratio) - 2 if study_df is None or not self._is_clustered else study_df
        return clip(df - count_covariates(d), 1e-9, inf)

    def _balance(self, d: Design, study_df: Floats | None) -> Floats:
        """Return the mean share of the information that the covariates' imbalance leaves."""
        return 1 / (1 + count_covariates(d) / (self._error_df(d, study_df) + 1))

    def _adjustments(
        self, d: Design, question: Question, study_df: Floats | None
    ) -> dict[str, Floats]:
        factors: dict[str, Floats] = {}
        if self._is_adjusted:
            factors = {"covariates": 1 - d.r2, "chance imbalance": 1 / self._balance(d, study_df)}
        if question != "power" or study_df is None or not self._is_clustered:
            return factors
        if factors and self.equivalence is None:
            # They are fitted without the treatment, so a share of its effect becomes noise.
            shift = (d.effect_size - d.null) / d.call(self._sampling).std_error
            noise = (1 - self._balance(d, study_df)) / (study_df + 2) * shift**2
            factors["chance imbalance"] = factors["chance imbalance"] * (1 + noise)
        if not np.all(pools := self._pools(question, self._is_plain(d.null))):
            sides = 2 if d.alternative == "two-sided" and self.equivalence is None else 1
            cost = self._summed(question, study_df, d).cost(d.alpha / sides)
            factors["Welch's test on unequal clusters"] = where(pools, 1.0, cost)
        return factors

    def _summed(self, question: Question, study_df: Floats, d: Design) -> Summed:
        """Return the clusters that Student's test with some degrees of freedom has."""
        clusters = self._dependence.clusters
        assert clusters is not None
        spread, imbalance = 1 / clusters.share[d.series] - 1, self._sample.imbalance(d)
        count = (study_df + 2) * (1 + spread * (imbalance if question == "power" else 1))
        share = 1 / (1 + (1 if d.std2 is None else d.std2 / d.std) ** 2 / d.ratio)
        return Summed(count, d.ratio, share, spread, imbalance)

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        if study_df is None and self._is_adjusted:
            study_df = self._error_df(d, None)
        elif study_df is not None and d.std2 is not None and self._is_clustered:
            df = self._summed(question, study_df, d).df
            return super()._spread(question, study_df, d)._replace(df=df)
        return super()._spread(question, study_df, d)

    @property
    def _has_plain_power(self) -> bool:
        return not self._is_adjusted

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        if self._has_plain_power:
            return super()._power(d, study_df)

        def spread(share: Floats, d: Design) -> Sampling:
            mean = self._spread("power", study_df, d)
            return mean.times(self._balance(d, study_df) / share)

        def power(share: Floats) -> Floats:
            return self._power_by(partial(spread, share), d)

        return over_covariates(power, 1.0, self._error_df(d, study_df), count_covariates(d))

    def _allows_for_dependence(self, question: Question) -> bool:
        return True

    def _pools(self, question: Question, is_plain: Flags) -> Flags:
        """Tell whether the analysis pools the groups' variances, given which nulls are 0."""
        return self.std2 is None

    def _basis(self, question: Question) -> Basis:
        spread = f"a standard deviation of {format_setting(self.std)}"
        if self.std2 is not None:
            spread = f"standard deviations of {format_setting((self.std, self.std2))}"
        notes = [f"The groups are normal, with {spread}."]
        if self._is_adjusted:
            number = 1 if self.n_covariates is None else self.n_covariates
            notes.append(
                f"Normal covariates, {format_setting(number)} in number, explain a share "
                f"{format_setting(self.r2)} of that variance, with the same slopes in both groups."
                + " The dependence is that of what they leave."
                * self._is_dependent
            )
        notes += self._analysis(question)
        if self.std2 is not None and self._is_clustered:
            notes.append("Estimate each group's variance by itself, as Welch's test does.")
        return Basis(notes, "exact" if self.std2 is None and question == "power" else "approximate")

    def _test(self, question: Question, is_plain: bool) -> list[str]:
        if self._is_clustered:
            return []
        pools = self._pools(question, is_plain)
        test = "mean_test(treated, control)" if self._is_serial else _STUDENT if pools else _WELCH
        if self._is_adjusted and not self._is_serial:
            test = _ANCOVA + ("()" if pools else "(cov_type='HC2', use_t=True)")
        return [f"The {'test' if question == 'power' else 'interval'} is {test}."]

    def _analysis(self, question: Question) -> list[str]:
        notes = []
        if self._is_adjusted and (self._is_serial or self._is_clustered):
            notes.append("Analyse the residuals of OLS(values, [1, covariates]) on both groups.")
        notes += self._by_null(self._test(question, True), self._test(question, False))
        notes += self._allowance
        if relative := self.scale == "relative":
            value = f", which is {format_setting(self.baseline)}" * np.isscalar(self.baseline)
            notes.append(f"Effects are shares of the baseline{value}.")
        if question == "power" and self._is_shifted:
            null = "the null" if self.equivalence is None else "each limit in turn"
            times = ", times the baseline," * relative
            notes.append(f"Subtract {null}{times} from the treated values before the test.")
        return notes
