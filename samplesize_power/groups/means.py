"""Two means in the data's own units, from stated spreads or from a pilot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf
from typing import ClassVar

import numpy as np

from samplesize_power._types import Data, Flags, Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.sampling import SamplingCurve, mean_curve
from samplesize_power.distributions.ancova import count_covariates, over_covariates
from samplesize_power.distributions.normal import critical_z, normal_shift
from samplesize_power.distributions.student import welch_df
from samplesize_power.groups.base import SCALES, Scale, TrialModel
from samplesize_power.groups.pilot import read_pilot
from samplesize_power.model.estimate import (
    TWO_GROUP_DOMAINS,
    Sampling,
    by_row,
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
_HALL = (
    "Its t is corrected for skewness by Hall's cubic, t + g/6 + g*t**2/3 + g**2*t**3/27. With each "
    "group's size n and standard error e, g is (e1**3/sqrt(n1) - e2**3/sqrt(n2)) / "
    "hypot(e1, e2)**3 times the skewness of all the residuals, each over its group's spread."
)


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
class MeansPower(TrialModel):
    """Power and precision of a comparison of two means, in the data's own units.

    Group 1 is treated, and group 2, of ``ratio * nobs1``, is the control.

    Parameters
    ----------
    std : float or array_like
        The standard deviation in both groups, for Student's test, or else in the treated one.
    std2 : float or array_like, optional
        The control's standard deviation, for Welch's test.
    baseline : float or array_like, optional
        The control's mean, which a relative scale needs.
    scale : {"difference", "relative"}
        Whether effects and margins are in the data's units, or are shares of `baseline`.
    r2 : float or array_like
        The share of the variance within groups that covariates explain, such as the squared
        correlation with a baseline measurement. `std` is the spread before they are taken out.
    n_covariates : int or array_like, optional
        Their number, which by default is 1 where `r2` is positive.
    null : float or array_like
        The effect under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the effect lies between these limits.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot data in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    MeansPower.from_pilot : Take the spread from data, with ratios, covariates and clusters.
    TTestIndPower : Effects in standard deviations.
    scipy.stats.ttest_ind : The test.

    Notes
    -----
    Power comes from the noncentral t distribution. For Welch's test its degrees of freedom are
    Satterthwaite's at the true variances. Covariates are taken as normal and random, so power is
    averaged over their chance imbalance between the groups, which matters in a small study.

    References
    ----------
    The manual of R's Superpower, under ``power_oneway_ancova``, for Shieh's exact method.

    The source of R's tcftt, under ``tt``, for the correction of Welch's test for skewness.

    Examples
    --------
    >>> plan = MeansPower(3, std2=1).plan(effect_size=1, alpha=0.05, power=0.8, ratio=1 / 3)
    >>> plan.nobs1, plan.nobs2
    (96, 32)
    >>> MeansPower(1, r2=[0, 0.3, 0.6]).plan(effect_size=0.5, alpha=0.05, power=0.8).nobs1
    array([64, 46, 27])
    """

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

    @staticmethod
    def from_pilot(
        values: Data,
        denominator: Key = None,
        covariates: Key = None,
        groups: Key = None,
        scale: Scale = "difference",
        *,
        null: Values = 0,
        equivalence: tuple[Values, Values] | None = None,
        dependence: DependenceLike | None = None,
    ) -> MeansPower:
        """Take the baseline and the spread from untreated data, with a row for each unit.

        Parameters
        ----------
        values : array_like, Series or DataFrame
            The outcome. A frame gives an answer for each column. Rows that lack a value are left
            out, so write 0 for a user who bought nothing.
        denominator : array_like or column name, optional
            Makes the metric ``values.sum() / denominator.sum()``, such as clicks for each view.
            It has one column, or one for each of `values`.
        covariates : array_like or column names, optional
            What is known of each row before the study, and will be adjusted for in its analysis.
            Text counts as categories, even if it spells numbers or dates that recur, and a missing
            value as a category of its own.
        groups : array_like or column name, optional
            Each row's cluster, such as its user or shop, where whole clusters are assigned. Sizes
            still count rows, and a plan has `n_clusters`. Of nested levels, the outermost counts.
        scale : {"difference", "relative"}
            Whether effects and margins are in the metric's units, or are shares of its baseline.
        null, equivalence
            As for the class.
        dependence : array_like, EffectiveSampleSize or float, optional
            In place of `groups`. Rows with times count as a series, whose dependence is estimated,
            unless this or `groups` is given: 1 says that they are independent.

        Returns
        -------
        MeansPower
            With `baseline` and `std`. Its plans have a `nobs_range` and, with covariates, the
            share of the sample that those `saved`.

        Notes
        -----
        A ratio's variance is that of ``(values - ratio * denominator) / denominator.mean()``, and
        covariates are taken out by least squares. Each costs the study about one row, or one
        cluster if it is level within clusters. A skewed outcome that is seldom negative, such as
        revenue, varies more as its mean rises, so the treated group's variance grows with the
        effect, at a rate that the pilot's skewness sets. For a fixed variance, use
        ``MeansPower(model.std, baseline=model.baseline)``.

        A plan for power is for Student's test, which holds its level with skewed values and unequal
        arms where Welch's does not. Margins are for Welch's interval, and nulls other than 0 for
        Welch's test with Hall's correction for skewness.

        Examples
        --------
        >>> import numpy as np
        >>> past, noise = np.random.default_rng(0).normal(size=(2, 10_000))
        >>> model = MeansPower.from_pilot(10 + 3 * past + 3 * noise, covariates=past)
        >>> plan = model.plan(effect_size=0.2, alpha=0.05, power=0.8)
        >>> plan.nobs, plan.nobs_range, round(plan.saved, 2)
        (6984, (6790, 7182), 0.49)
        """
        check_choice("scale", scale, SCALES)
        pilot = read_pilot(values, denominator, covariates, groups, scale == "relative", dependence)
        return _PilotMeansPower(
            **pilot.figures,
            scale=scale,
            notes=pilot.notes,
            has_own_dependence=dependence is None and pilot.dependence is not None,
            null=null,
            equivalence=equivalence,
            dependence=pilot.dependence,
        )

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
        return clip(d.nobs1 * (1 + d.ratio) - 2 - count_covariates(d), 1e-9, inf)

    def _balance(self, d: Design, study_df: Floats | None) -> Floats:
        """Return the mean share of the information that the covariates' imbalance leaves."""
        return 1 / (1 + count_covariates(d) / (self._error_df(d, study_df) + 1))

    def _adjustments(
        self, d: Design, question: Question, study_df: Floats | None
    ) -> dict[str, Floats]:
        if not self._is_adjusted:
            return {}
        return {"covariates": 1 - d.r2, "chance imbalance": 1 / self._balance(d, study_df)}

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        if study_df is None and self._is_adjusted:
            study_df = self._error_df(d, None)
        elif study_df is not None and d.std2 is not None and self._is_clustered:
            treated = (study_df + 2) / (1 + d.ratio)
            arms = clip(treated, 2.0, inf), clip(treated * d.ratio, 2.0, inf)
            study_df = _welch(d.std, d.std2, *arms).df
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _PilotMeansPower(MeansPower):
    """What `MeansPower.from_pilot` returns. Its further fields are those of the pilot's summary."""

    log_se: Values = field(repr=False)
    baseline_se: Values = field(repr=False)
    skewness: Values = field(repr=False)
    rise: Values = field(repr=False)
    fall: Values = field(repr=False)
    saved: Values | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(repr=False)
    #: Whether the dependence is that of the pilot's own clusters or times.
    has_own_dependence: bool = field(repr=False)

    _domains: ClassVar = {
        **MeansPower._domains,
        **dict.fromkeys(["log_se", "baseline_se", "skewness", "rise", "fall", "saved"], REAL),
    }

    @property
    def _has_own_clusters(self) -> bool:
        return self.has_own_dependence and self._is_clustered

    def _make_curve(self) -> SamplingCurve | None:
        if not self.has_own_dependence:
            return super()._make_curve()
        return mean_curve(self._dependence, own_units=True)

    def _log_se(self, d: Design) -> Floats:
        if not self.has_own_dependence:
            return d.log_se
        return d.baseline_se * np.sqrt(self._along("precision").factors(d)["dependence"])

    def _pools(self, question: Question, is_plain: Flags) -> Flags:
        # With skewed values and unequal arms, pooling holds the level where the groups are alike.
        # It is wrong where they differ, as at another null, but few clusters leave no choice.
        return self._is_clustered or (question == "power" and not self._is_serial and is_plain)

    def _treated(self, d: Design) -> Floats:
        """Return the treated group's variance under the effect, over the control's."""
        power = where(d.effect_size > 0, d.rise, d.fall)
        lift = d.effect_size if self.scale == "relative" else d.effect_size / d.baseline
        lift = where(power == 0, 0.0, clip(lift, -1.0, 1e100))
        return 1 + lift * (power + lift * clip(power - 1, 0.0, 1.0))

    def _error_df(self, d: Design, study_df: Floats | None) -> Floats:
        if study_df is not None and self._has_own_clusters:
            return clip(study_df - count_covariates(d), 1e-9, inf)
        return super()._error_df(d, study_df)

    def _adjustments(
        self, d: Design, question: Question, study_df: Floats | None
    ) -> dict[str, Floats]:
        factors = super()._adjustments(d, question, study_df)
        if question != "power":
            return factors
        if factors and self._has_own_clusters and study_df is not None and self.equivalence is None:
            # They are fitted without the treatment, so a share of its effect becomes noise.
            shift = (d.effect_size - d.null) / d.call(self._sampling).std_error
            noise = (1 - self._balance(d, study_df)) / (study_df + 2) * shift**2
            factors["chance imbalance"] = factors["chance imbalance"] * (1 + noise)
        at_effect = (self._treated(d) * d.ratio + 1) / (d.ratio + 1)
        return {"variance at the effect": at_effect, **factors}

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        pooled, welch = (partial(x, question, study_df) for x in (self._pooled, self._welch))
        return by_row(self._pools(question, self._is_plain(d.null)), pooled, welch, d)

    def _pooled(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        sampling = super()._spread(question, study_df, d)
        if question != "power":
            return sampling
        treated = self._treated(d)
        pooled = (treated + d.ratio) / (treated * d.ratio + 1)
        return sampling._replace(null_std_error=sampling.std_error * np.sqrt(pooled))

    def _welch(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        sampling = super()._spread(question, study_df, d)
        if study_df is None:
            df = welch_df(d.ratio / (1 + d.ratio), d.nobs1, d.nobs1 * d.ratio) - count_covariates(d)
            sampling = sampling._replace(df=clip(df, 1.0, inf))
        if question != "power" or self._is_serial:
            return sampling
        error, treated, distance = sampling.std_error, self._treated(d), d.effect_size - d.null
        # Edgeworth's first term for the power of Hall's test, kept monotone by his own cubic.
        lean = (treated**1.5 - d.ratio**-2) / (treated + 1 / d.ratio) ** 1.5 / np.sqrt(d.nobs1)
        critical = critical_z(d.alpha, "larger" if self.equivalence else d.alternative)
        slope = lean * (distance / error + np.copysign(critical, distance)) / 6
        # Skewness past a gamma law's comes from values so rare that a study cannot count on them.
        usual = np.minimum(d.skewness, 2 * d.std / np.abs(d.baseline))
        x = np.minimum(slope * d.skewness, slope * usual)
        return sampling._replace(distance=distance * (1 + x + x**2 / 3))

    def _factors(self, question: Question, d: Design, study_df: Floats | None) -> dict[str, Floats]:
        factors = super()._factors(question, d, study_df)
        if question == "power" and self.equivalence is None:
            error, _, pooled, distance = self._spread(question, study_df, d)
            if pooled is not None:
                share = critical_z(d.alpha, d.alternative) / np.abs(normal_shift(d))
                factors["pooled variance"] = (1 + share * (pooled / error - 1)) ** 2
            if distance is not None:
                factors["skewness"] = ((d.effect_size - d.null) / distance) ** 2
        return factors

    def _extras(self, saved: Floats | None) -> dict[str, Floats]:
        return {} if saved is None else {"saved": saved}

    def _test(self, question: Question, is_plain: bool) -> list[str]:
        is_welch = not self._pools(question, is_plain) and not self._is_serial
        return super()._test(question, is_plain) + [_HALL] * (is_welch and question == "power")

    def _basis(self, question: Question) -> Basis:
        which = "residual " * self._is_adjusted
        spread = f"The control's {which}standard deviation is {format_setting(self.std)}."
        notes = [*self.notes, spread, *self._analysis(question)]
        if question == "power" and np.any(np.hypot(self.rise, self.fall) > 0):
            notes.append("The treated group's variance moves with its mean, as the skewness says.")
        return Basis(notes)
