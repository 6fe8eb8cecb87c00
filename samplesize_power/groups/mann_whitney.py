"""Two groups of continuous values, compared by their ranks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import betainc, ndtr, ndtri, owens_t

from samplesize_power._types import Flags, Floats, Values
from samplesize_power.distributions.normal import critical_z
from samplesize_power.distributions.student import welch_df
from samplesize_power.groups.discrete import COUNT_DOMAINS, Outcomes
from samplesize_power.groups.ranks import RANK_SUM_TEST, RankModel, arm_domains, even_points
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain
from samplesize_power.solving.elementwise import anywhere, clip, where

_CHANCE = Domain(
    0, 1, note="It is the chance that a treated value is the larger: 0.5 is no effect."
)
#: With this many pairs of a treated value and a control, and this many in the smaller arm, a beta
#: law for U is good to about 0.01.
_FEW_PAIRS, _FEW = 400, 8
#: Past this size in both arms the beta law is normal, and its integral loses its digits.
_VAST = 1e12
#: Beside a tiny arm, an arm of this size is as good as any larger one.
_MANY = 300
_COMPARE = "statsmodels' rank_compare_2indep(treated, control)"
_PROBIT_TEST = (
    f"The test is Brunner and Munzel's on the probit scale. With prob1, var_prob and df from "
    f"{_COMPARE}, and h = norm.ppf(prob1), the t statistic is "
    "(h - norm.ppf(null)) * norm.pdf(h) / sqrt(var_prob). Groups that do not overlap "
    "make it infinite."
)


def _placement_variance(chance: Floats) -> Floats:
    """Return the variance of the share of one normal group that lies under a value of the other."""
    return chance * (1 - chance) - 2 * owens_t(ndtri(chance), 3**-0.5)


def _least_arm(d: Design, null: Floats) -> Floats:
    """Return the size from which the t law is good. Near 0 or 1 the groups seldom overlap."""
    return np.maximum(20, 4 / np.minimum(null, 1 - null))


def _welch_df(d: Design) -> Floats:
    """Return Satterthwaite's degrees of freedom for groups whose placements vary alike."""
    return welch_df(d.ratio / (1 + d.ratio), d.nobs1, d.nobs1 * d.ratio)


@dataclass(frozen=True, eq=False, repr=False)
class MannWhitneyPower(RankModel):
    """Power of the Wilcoxon-Mann-Whitney rank-sum test, for values without ties.

    The effect size is the chance that a treated value is larger than a control's, so 0.5 is no
    effect. A normal shift of d standard deviations makes it ``norm.cdf(d / 2**0.5)``. A margin is
    the half-width of the interval for that chance. Group 1 is treated.

    Parameters
    ----------
    null : float or array_like
        The chance under the null. Any but 0.5 is tested by Brunner and Munzel's standard error,
        which takes at least 20 in each arm.
    equivalence : pair of float, optional
        Plan two such one-sided tests, at alpha each, that the chance lies between these limits.
    method : {"accurate", "textbook"}
        The test's true power, or Noether's formula, which understates it at large effects.
    dependence : array_like, EffectiveSampleSize or float, optional
        A pilot's ranks in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    OrdinalPower : The same test on a few ordered categories.
    scipy.stats.mannwhitneyu : The test, with ``method="asymptotic"``.

    Notes
    -----
    The groups are taken to be normal with one spread, after some increasing transformation such as
    the log. Where ``nobs1 * nobs2`` is under 400 or an arm has under 8, power is summed over the
    values of the statistic, sizes are whole, and a plan shows the real level as `true_alpha`.

    References
    ----------
    The manual and source of R's WMWssp, under ``WMWssp_noether``, for Noether's (1987) formula.

    Examples
    --------
    >>> MannWhitneyPower().plan(effect_size=0.75, alpha=0.05, power=0.8).nobs1
    20
    """

    null: Values = field(default=0.5, kw_only=True)

    _domains: ClassVar = {
        **COUNT_DOMAINS,
        "null": _CHANCE,
        "effect_size": _CHANCE,
        "margin": Domain(0, 0.5),
        **arm_domains(2.0, 0.5, _least_arm),
    }

    @property
    def _terms(self) -> Terms:
        test = "Brunner-Munzel test" if self._is_shifted else "rank-sum test"
        return Terms(test, "probability of superiority", "subjects")

    def _sampling(self, nobs1: Floats, ratio: Floats) -> Sampling:
        return Sampling(np.sqrt((1 + 1 / ratio) / nobs1 / 12))

    def _margin(self, d: Design, study_df: Floats | None = None) -> Floats:
        return super()._margin(d, _welch_df(d) if study_df is None else study_df)

    def _rank_sum(self, d: Design) -> Sampling:
        alike = d.call(self._sampling).std_error
        error = alike * np.sqrt(12 * _placement_variance(d.effect_size))
        return Sampling(error, null_std_error=alike)

    def _shifted(self, d: Design) -> Sampling:
        probit = ndtri(d.effect_size)
        slope = np.exp(-(probit**2) / 2) / np.sqrt(2 * np.pi)
        distance = (probit - ndtri(d.null)) * slope
        return Sampling(self._rank_sum(d).std_error, _welch_df(d), distance=distance)

    def _normal_power(self, d: Design, study_df: Floats | None = None) -> Floats:
        if not self._knows_law:
            return super()._normal_power(d, study_df)
        # The share of pairs won is bounded, and so skewed: take a beta law with its two moments.
        chance, pairs, nobs = d.effect_size, d.nobs1**2 * d.ratio, d.nobs1 * (1 + d.ratio)
        overlap = _placement_variance(chance) / (chance * (1 - chance))
        weight = pairs / (1 + (nobs - 2) * overlap) - 1
        reach = critical_z(d.alpha, d.alternative) * np.sqrt((nobs + 1) / pairs / 12) + 0.5 / pairs
        power: Floats = 0.0
        for _, sign in self._sides(d):
            lost = 1 - chance if sign > 0 else chance
            power = power + betainc(lost * weight, (1 - lost) * weight, clip(0.5 - reach, 0.0, 1.0))
        normal = (d.nobs1 > _VAST) & (d.nobs1 * d.ratio > _VAST) | (d.null != 0.5)
        return where(normal, super()._normal_power(d), power) if anywhere(normal) else power

    def _has_few(self, d: Design) -> Flags:
        nobs2 = np.round(d.nobs1 * d.ratio)
        return (d.nobs1 * nobs2 < _FEW_PAIRS) | (np.minimum(d.nobs1, nobs2) < _FEW)

    def _wins(self, d: Design, nobs1: int, nobs2: int) -> tuple[Outcomes, Floats]:
        # Given the smaller arm, each value of the other loses to so many of them independently.
        # The groups may change places, since both are symmetric.
        few, many = min(nobs1, nobs2), min(max(nobs1, nobs2), _MANY)
        descending = np.cumprod(even_points(few) ** (1 / np.arange(few, 0, -1)), axis=1)
        beaten = ndtr(ndtri(descending) + np.sqrt(2) * ndtri(d.effect_size))
        losses = np.fft.rfft(-np.diff(beaten, prepend=1, append=0), few * many + 1)
        chances = np.fft.irfft((losses**many).mean(axis=0), few * many + 1).clip(0)
        wins = np.linspace(0.0, float(nobs1 * nobs2), few * many + 1)
        return Outcomes(wins, chances), nobs1 * nobs2 * ((nobs1 + nobs2 + 1) / 12)

    def _basis(self, question: Question) -> Basis:
        if question == "precision":
            return Basis([f"The interval, for groups that are alike, is {_COMPARE}.conf_int()."])
        shape = (
            "There are no ties, and some increasing transformation makes the groups normal with "
            "one spread. The effect is the chance that a treated value exceeds a control's."
        )
        return Basis([shape, *self._by_null([RANK_SUM_TEST], [_PROBIT_TEST])])
