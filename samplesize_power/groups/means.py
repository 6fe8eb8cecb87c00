"""Two means in the data's own units, from stated spreads or from a pilot."""

from __future__ import annotations

from dataclasses import dataclass

from samplesize_power._types import Data, Values
from samplesize_power.data.keys import Key
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.groups.base import SCALES, Scale
from samplesize_power.groups.mean_difference import MeanDifference
from samplesize_power.groups.pilot import read_pilot
from samplesize_power.groups.pilot_difference import PilotDifference
from samplesize_power.solving.domains import check_choice


@dataclass(frozen=True, eq=False, repr=False)
class MeansPower(MeanDifference):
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
        Pilot data in order of recording, their clusters, or a fixed design effect. With `r2`, it is
        the dependence of the residuals, and each covariate costs a cluster.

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
            unless this or `groups` is given: 1 says that they are independent. With `covariates` it
            must be a number, the design effect of the residuals.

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


@dataclass(frozen=True, eq=False, repr=False)
class _PilotMeansPower(MeansPower, PilotDifference):
    """What `MeansPower.from_pilot` returns."""
