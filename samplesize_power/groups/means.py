"""Two means in the data's own units, from stated spreads or from a pilot."""

from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

import numpy as np

from samplesize_power._types import Data, Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.new_record import PilotNoise
from samplesize_power.groups.base import TrialModel
from samplesize_power.groups.pilot import read_pilot
from samplesize_power.groups.proportions import SCALES, Scale
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling, first_group
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, REAL, Domain, check_choice, count
from samplesize_power.solving.elementwise import clip, where

_BASELINE = Domain(0, note="A relative effect is a share of a positive baseline.")
#: With more doubt than this, the ends of a size's range are over twice apart.
_MUCH_DOUBT = 0.18
#: The share of the size that a unit of skewness costs, to first order at the usual alpha and
#: power, and the skewness past which simulations show no further loss.
_SKEW_COST, _MOST_SKEW = 0.6, 0.15
_WELCH = "Welch's: scipy's ttest_ind(treated, control, equal_var=False)"


def _welch(std1: Floats, std2: Floats, nobs1: Floats, nobs2: Floats) -> Sampling:
    """Return the standard error of a difference, and Satterthwaite's degrees of freedom."""
    error = np.hypot(first := std1 / np.sqrt(nobs1), std2 / np.sqrt(nobs2))
    share = (first / error) ** 2
    return Sampling(error, 1 / (share**2 / (nobs1 - 1) + (1 - share) ** 2 / (nobs2 - 1)))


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
    Satterthwaite's at the true variances.

    Examples
    --------
    >>> plan = MeansPower(3, std2=1).plan(effect_size=1, alpha=0.05, power=0.8, ratio=1 / 3)
    >>> plan.nobs1, plan.nobs2
    (96, 32)
    """

    std: Values
    std2: Values | None = None
    baseline: Values | None = None
    scale: Scale = "difference"

    _domains: ClassVar = {
        "std": POSITIVE,
        "std2": POSITIVE,
        "baseline": lambda scale: _BASELINE if scale == "relative" else REAL,
        **TWO_GROUP_DOMAINS,
        "nobs1": lambda ratio: first_group(2.0, 2.0, ratio),
        "ratio": lambda nobs1: count(where(nobs1 > 0, 2 / nobs1, 1e-100)),
    }

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        if self.scale == "relative" and self.baseline is None:
            raise ValueError("A relative effect needs baseline, the control's mean.")
        super().__post_init__()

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
    ) -> "MeansPower":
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
            Text counts as categories, and a missing value as a category of its own.
        groups : array_like or column name, optional
            Each row's cluster, such as its user or shop, where whole clusters are assigned. Sizes
            still count rows, and a plan has `n_clusters`.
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
            analysis=pilot.analysis,
            sees_dependence=dependence is None,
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

    def _basis(self, question: Question) -> Basis:
        if self.std2 is None:
            spread = f"a standard deviation of {format_setting(self.std)}"
            test = "Student's: scipy's ttest_ind(treated, control)"
        else:
            spread = f"standard deviations of {format_setting((self.std, self.std2))}"
            test = _WELCH
        notes = [f"The groups are normal, with {spread}.", *self._analysis(test, question)]
        return Basis(notes, "exact" if self.std2 is None and question == "power" else "approximate")

    def _analysis(self, test: str, question: Question) -> list[str]:
        notes = [f"The {'test' if question == 'power' else 'interval'} is {test}."]
        if relative := self.scale == "relative":
            value = f", which is {format_setting(self.baseline)}" * np.isscalar(self.baseline)
            notes.append(f"Effects are shares of the baseline{value}.")
        if question == "power" and (self.equivalence is not None or np.any(self.null)):
            null = "the null" if self.equivalence is None else "each limit in turn"
            times = ", times the baseline," * relative
            notes.append(f"Subtract {null}{times} from the treated values before the test.")
        return notes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _PilotMeansPower(MeansPower):
    """What `MeansPower.from_pilot` returns. Its further fields are those of the pilot's summary."""

    doubt: Values = field(repr=False)
    skewness: Values = field(repr=False)
    rise: Values = field(repr=False)
    fall: Values = field(repr=False)
    saved: Values | None = field(default=None, repr=False)
    spent: Values | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(repr=False)
    analysis: str | None = field(repr=False)
    sees_dependence: bool = field(repr=False)

    _domains: ClassVar = {
        **MeansPower._domains,
        **dict.fromkeys(["doubt", "skewness", "rise", "fall", "saved", "spent"], REAL),
    }

    def _sampling(
        self,
        *,
        nobs1: Floats,
        ratio: Floats,
        std: Floats,
        std2: Floats | None,
        baseline: Floats,
        doubt: Floats = 0.0,
        skewness: Floats = 0.0,
        rise: Floats = 0.0,
        fall: Floats = 0.0,
        null: Floats = 0.0,
        effect_size: Floats | None = None,
    ) -> Sampling:
        unit, nobs2 = baseline if self.scale == "relative" else 1.0, nobs1 * ratio
        if effect_size is None:
            return _welch(std / unit, std / unit, nobs1, nobs2)._replace(doubt=doubt)
        power = where(effect_size > 0, rise, fall)
        lift = where(power == 0, 0.0, clip(effect_size * unit / baseline, -1.0, 1e100))
        growth = 1 + lift * (power + lift * clip(power - 1, 0.0, 1.0))

        # With unequal arms the difference is skewed, and its standard error moves with it. Where
        # that holds t back from the side of the effect, it costs power.
        share = growth / (growth + 1 / ratio)
        skew = skewness * (share**1.5 / np.sqrt(nobs1) - (1 - share) ** 1.5 / np.sqrt(nobs2))
        cost = 1 + _SKEW_COST * clip(np.sign(null - effect_size) * skew, 0.0, _MOST_SKEW)
        std = std / unit * np.sqrt(cost)
        return _welch(std * np.sqrt(growth), std, nobs1, nobs2)._replace(doubt=doubt)

    def _spread(self, d: Design) -> Sampling:
        sampling = super()._spread(d)
        error, df, units = sampling.std_error, sampling.df, d.nobs1 * (1 + d.ratio)
        record = self.dependence
        if isinstance(record, Estimate) and record.is_serial and d.get("effect_size") is not None:
            # The test must estimate the memory anew, from both series.
            factor = record.record_inflation[d.series]
            noise = PilotNoise(record.df[d.series], record.nobs[d.series] / factor, factor)
            most, unseen = noise.price(units / noise.effective)
            error, df = error * np.sqrt(unseen), np.minimum(df, most)
        if by_clusters := self.sees_dependence and d.get("cluster_df") is not None:
            units = d.cluster_df + 2
            treated = units / (1 + d.ratio)
            df = _welch(1.0, 1.0, clip(treated, 2.0, inf), clip(units - treated, 2.0, inf)).df
        if self.spent is None:
            return sampling._replace(std_error=error, df=df)
        # By chance, the covariates explain this share of who is treated.
        overlap = clip(d.spent / clip(units - 2, 1e-9, inf), 0.0, 1 - 1e-9)
        if not by_clusters:
            df = clip(df - d.spent, 1.0, inf)
        elif d.get("effect_size") is not None and self.equivalence is None:
            # They are fitted without the treatment, so that share of its effect becomes noise.
            error = np.hypot(error, (d.effect_size - d.null) * np.sqrt(overlap / units))
        return sampling._replace(std_error=error / np.sqrt(1 - overlap), df=df)

    def _allows_for_dependence(self, question: Question) -> bool:
        return self.sees_dependence

    def _extras(self, saved: Floats | None) -> dict[str, Floats]:
        return {} if saved is None else {"saved": saved}

    def _basis(self, question: Question) -> Basis:
        notes = [*self.notes, *self._analysis(self.analysis or _WELCH, question)]
        if question == "power" and np.any(np.hypot(self.rise, self.fall) > 0):
            notes.append("The treated group's variance moves with its mean, as skewed data's does.")
        if np.any(np.asarray(self.doubt) > _MUCH_DOUBT):
            notes.append(
                "Few rows carry the variance, and such a pilot more often understates it than "
                "not. Plan nearer nobs_high, use more rows, or cap the values in pilot and study."
            )
        return Basis(notes)
