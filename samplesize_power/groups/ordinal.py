"""Two groups on a scale of ordered categories, under proportional odds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import fsum
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, xlog1py

from samplesize_power._types import Array, Flags, Floats, Values
from samplesize_power.data.labels import as_floats
from samplesize_power.distributions.binomial import critical_count
from samplesize_power.groups.base import RATIO
from samplesize_power.groups.discrete import COUNT_DOMAINS, Outcomes
from samplesize_power.groups.ranks import RANK_SUM_TEST, RankModel, arm_domains, even_points
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import where

#: From this much information in each arm, the normal law is good to about 0.015. With two
#: categories the information is n p (1 - p).
_FEW = 20
#: The shares of an arm of this size are as good as those of any larger one.
_MANY = 10**6
#: A sample of one arm meets so many of the other, which are evenly spread in themselves.
_BATCH = 64
#: The likelihood-ratio test holds its level from this much information in each arm.
_LEAST = 5
#: The steps of Fisher's scoring for the cut points under a null, from a start that is close.
_STEPS = 3
_FIT = "the log odds ratio in statsmodels' OrderedModel(outcome, treated, distr='logit')"
_LIKELIHOOD_RATIO = (
    f"The test is of {_FIT}, by the likelihood ratio against a fit with the null as its offset. "
    "The statistic's signed root is taken as normal."
)


def _read_shares(baseline: Sequence[float] | Array | pd.Series) -> tuple[float, ...]:
    if isinstance(baseline, pd.Series):  # value_counts puts the commonest first
        if baseline.index.dtype.kind in "biuf" or getattr(baseline.index, "ordered", False):
            baseline = baseline.sort_index()
        elif baseline.name == "proportion" and baseline.is_monotonic_decreasing:
            raise ValueError(
                "baseline seems to be in the order of value_counts, by frequency. Pass its shares "
                "as a list, from the lowest category to the highest."
            )
    shares = as_floats("baseline", baseline)
    if shares.ndim != 1 or not np.all(shares >= 0) or np.count_nonzero(shares) < 2:
        raise ValueError(
            "baseline must list the control's share in each category, from the lowest to the "
            "highest: none negative or missing, and at least two above 0."
        )
    if abs(shares.sum() - 1) > 0.005 * len(shares):  # each may be rounded to a whole percent
        raise ValueError(f"The shares in baseline must add up to 1, not {shares.sum():.6g}.")
    return tuple((shares[shares > 0] / fsum(shares)).tolist())


def _treated_part(d: Design) -> Array:
    """Return the treated group's part of all subjects, with an axis for the categories."""
    return np.asarray(1 / (1 + d.ratio))[..., None]


def _below(shares: Array) -> Array:
    """Return the share that lies under each category, with half of its own."""
    return shares.cumsum(axis=-1) - shares / 2


def _variance(values: Array, shares: Array) -> Floats:
    return np.vecdot(shares, (values - np.vecdot(shares, values)[..., None]) ** 2)


def _information(shares: Array) -> Floats:
    """Return what a subject tells of a shift in the log odds, if the cut points are known."""
    return (1 - (shares**3).sum(axis=-1)) / 3


def _least_arm(d: Design, null: Floats) -> Floats:
    return _LEAST / _information(np.array(d.baseline))


def _shares_at(cuts: Array) -> Array:
    return np.diff(expit(cuts), prepend=0, append=1).clip(1e-300)


def _fit_null(truth: Array, parts: Array, null: Floats) -> Array:
    """Return the likeliest shares at a null. The last axes are the arm and the category."""
    offsets = np.multiply.outer(np.log(null), [[1], [0]])
    # Each cut alone has the odds that give both arms together their share under it.
    below = (parts * truth).sum(axis=-2, keepdims=True).cumsum(axis=-1)[..., :-1]
    odds, part = np.exp(offsets[..., :1, :]), parts[..., :1, :]
    middle = part + (1 - part) * odds - below * (1 + odds)
    root = np.sqrt(middle**2 + 4 * odds * below * (1 - below))
    cuts = np.log(2 * odds * below / (middle + root))
    for _ in range(_STEPS):
        shares, logits = _shares_at(cuts - offsets), (cuts - offsets)[..., None, :]
        slopes = -np.diff(np.eye(truth.shape[-1])) * expit(logits) * expit(-logits)
        weighted = (slopes * (parts / shares)[..., None]).mT
        information = np.nan_to_num((weighted @ slopes).sum(axis=-3))
        step = np.linalg.pinv(information) @ (weighted @ truth[..., None]).sum(axis=-3)
        moved = cuts + step.mT
        before, after = (_divergence(truth, _shares_at(x - offsets), parts) for x in (cuts, moved))
        cuts = np.where(np.asarray(after < before)[..., None, None], moved, cuts)
    return _shares_at(cuts - offsets)


def _divergence(truth: Array, fitted: Array, parts: Array) -> Floats:
    """Return a subject's mean log likelihood ratio, in a form that keeps its digits near 0."""
    excess = truth - fitted
    return (parts * (xlog1py(truth, excess / fitted) - excess)).sum(axis=(-1, -2))


@lru_cache(maxsize=8)
def _samples(nobs: int, shares: tuple[float, ...]) -> Array:
    """Return evenly spread samples of an arm, with a row of counts for each, in batches."""
    points = iter(even_points(len(shares) - 1).T)

    def split(total: Floats, shares: tuple[float, ...]) -> list[Floats]:
        # By halves, so that the first and most even coordinates settle most of the ranks.
        if (half := len(shares) // 2) == 0:
            return [total]
        rate = sum(shares[:half]) / max(sum(shares), 1e-300)
        lower = critical_count(total, rate, next(points)) - 1
        return split(lower, shares[:half]) + split(total - lower, shares[half:])

    drawn = np.float64(min(nobs, _MANY))
    return np.column_stack(split(drawn, shares)).reshape(-1, _BATCH, len(shares)) * (nobs / drawn)


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalPower(RankModel):
    """Power of the rank-sum test on ordered categories, such as a rating or a grade of illness.

    The effect size is the treated group's odds of lying above any cut of the scale, over the
    control's. So a ratio over 1 moves the treated to later categories. A margin is the half-width
    of the interval for its log. Group 1 is treated.

    Parameters
    ----------
    baseline : sequence of float
        The control's share in each category, from the lowest to the highest. A Series is put in
        the order of its labels, if they are numbers or ordered categories.
    null : float or array_like
        The odds ratio under the null. Any but 1 is tested by an ordered logit's likelihood ratio,
        which takes about 16 in each arm, or more if one category holds most.
    equivalence : pair of float, optional
        Plan two such one-sided tests, at alpha each, that the ratio lies between these limits.
    method : {"accurate", "textbook"}
        The test's true power, or Whitehead's formula.
    dependence : array_like, EffectiveSampleSize or float, optional
        A pilot's ranks in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    MannWhitneyPower : The same test on values without ties.
    scipy.stats.mannwhitneyu : The test, with ``method="asymptotic"``.

    Notes
    -----
    With under about 65 in an arm, or more if one category holds most, power is averaged over a
    fixed set of tables. Sizes are then whole, and a plan shows the test's real level as
    `true_alpha`. Where that would pass 1.2 times alpha, the plan is for a stricter p-value,
    `nominal_alpha`.

    References
    ----------
    The manual of R's Hmisc, under ``popower``, for the formula of Whitehead (1993).

    Examples
    --------
    >>> OrdinalPower([0.2, 0.5, 0.3]).plan(effect_size=2, alpha=0.05, power=0.8).nobs1
    119
    """

    baseline: Sequence[float] | Array | pd.Series
    null: Values = field(default=1, kw_only=True)

    _estimate_scale: ClassVar = "log"
    _domains: ClassVar = {
        **COUNT_DOMAINS,
        **arm_domains(1.0, 1.0, _least_arm),
        "null": RATIO,
        "effect_size": RATIO._replace(steps=True),
    }

    @property
    def _terms(self) -> Terms:
        test = "likelihood-ratio test" if self._is_shifted else "rank-sum test"
        return Terms(test, "odds ratio", "subjects", "log odds ratio")

    def __post_init__(self) -> None:
        vars(self)["baseline"] = _read_shares(self.baseline)
        super().__post_init__()

    def _shares(self, odds_ratio: Floats) -> Array:
        """Return the treated group's shares, along a last axis."""
        below = np.cumsum(self.baseline)[:-1]
        below = below / (below + np.multiply.outer(odds_ratio, 1 - below))
        ends = np.zeros((*below.shape[:-1], 1))
        return np.concatenate([below, ends + 1], -1) - np.concatenate([ends, below], -1)

    @cached_property
    def _control(self) -> Array:
        """The control's shares, rounded as the treated group's are, so that no effect is none."""
        return self._shares(1.0)

    def _sampling(self, d: Design, effect_size: Floats, null: Floats) -> Sampling:
        treated, control, part = self._shares(effect_size), self._control, _treated_part(d)
        nobs, each = d.nobs1 * (1 + d.ratio), _information(part * treated + (1 - part) * control)
        error = (1 + 1 / nobs) * np.sqrt((1 + 1 / d.ratio) / d.nobs1 / each)
        return Sampling(error, distance=np.log(effect_size / null))

    def _shifted(self, d: Design) -> Sampling:
        # The delta method, for the signed root of the likelihood ratio.
        part, nobs = _treated_part(d), d.nobs1 * (1 + d.ratio)
        truth = np.stack(np.broadcast_arrays(self._shares(d.effect_size), self._control), axis=-2)
        fitted = _fit_null(truth, parts := np.stack([part, 1 - part], axis=-2), d.null)
        square = 2 * np.abs(_divergence(truth, fitted, parts))
        variance = np.vecdot(parts[..., 0], _variance(np.log(truth.clip(1e-300) / fitted), truth))
        # At the null both vanish, and their ratio tends to 1.
        spread = np.sqrt(where(square > 1e-20, variance / square, 1.0) / nobs)
        distance = np.sign(d.effect_size - d.null) * np.sqrt(square)
        return Sampling(spread, null_std_error=nobs**-0.5, distance=distance)

    def _rank_sum(self, d: Design) -> Sampling:
        treated, control, part = self._shares(d.effect_size), self._control, _treated_part(d)
        # The delta method, for the share of pairs won over an error that depends on the ties.
        pooled = part * treated + (1 - part) * control
        excess, each = np.vecdot(treated - control, _below(control)), _information(pooled)
        ties = (excess / each / 2)[..., None] * pooled**2
        variance = _variance(_below(control) + part * ties, treated)
        variance = variance + _variance((1 - part) * ties - _below(treated), control) / d.ratio
        under_null = np.sqrt(each / 4 * (1 + 1 / d.ratio) / d.nobs1)
        return Sampling(np.sqrt(variance / d.nobs1), null_std_error=under_null, distance=excess)

    def _has_few(self, d: Design) -> Flags:
        return d.nobs1 * np.minimum(d.ratio, 1) * _information(self._control) < _FEW

    def _wins(self, d: Design, nobs1: int, nobs2: int) -> tuple[Outcomes, Floats]:
        treated = _samples(nobs1, tuple(self._shares(d.effect_size)))
        control, nobs = _samples(nobs2, tuple(self._control)), float(nobs1 + nobs2)
        wins = (treated @ _below(control).mT).ravel()
        cubes = 3 * (treated**2 @ control.mT + treated @ control.mT**2)
        cubes += (treated**3).sum(axis=-1)[:, :, None] + (control**3).sum(axis=-1)[:, None]
        variance = (nobs**3 - cubes.ravel()) * (nobs1 * nobs2 / (12 * nobs * (nobs - 1)))
        return Outcomes(wins, np.full(len(wins), 1 / len(wins))), variance

    def _basis(self, question: Question) -> Basis:
        shares = ", ".join(f"{share:.3g}" for share in self.baseline)
        notes = [
            f"The control's shares of the ordered categories are {shares}. The effect is the odds "
            "ratio of lying above a cut of the scale, and is the same at every cut."
        ]
        if question == "precision":
            return Basis(
                [*notes, f"The interval, for groups that are alike, is Wald's for {_FIT}."]
            )
        return Basis([*notes, *self._by_null([RANK_SUM_TEST], [_LIKELIHOOD_RATIO])])
