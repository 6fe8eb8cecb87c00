"""Any metric of a model's predictions, or the difference between two models', from a pilot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf
from typing import ClassVar

import numpy as np

from samplesize_power._types import Data, Flags, Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.data.labels import as_floats
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.clusters import ClusterFactor, equal_share
from samplesize_power.distributions.binomial import likely_chances
from samplesize_power.groups.bootstrap import Family, Metric, Scored, bootstrap, family
from samplesize_power.groups.discrete import Outcomes, TabulatedModel
from samplesize_power.groups.pilot import read_clusters
from samplesize_power.model.estimate import OneGroupModel, Sampling, by_row
from samplesize_power.model.grammar import Basis
from samplesize_power.model.hypotheses import nulls_of
from samplesize_power.model.inquiry import Question
from samplesize_power.model.settings import read_pair
from samplesize_power.reporting.prose import Remark, Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    Domain,
    count,
    in_steps,
    read_number,
    round_up,
)
from samplesize_power.solving.elementwise import anywhere, clip, where
from samplesize_power.solving.equation import HUGE

#: With fewer items or groups than this, the bootstrap says too little of any metric.
_LEAST_UNITS = 8
#: From this variance of a share's count, the normal law is good to about 0.015.
_FEW = 200
_SCORE_OF_SHARE = (
    "It is a plain share, so its variance needs no pilot. The test is the score test: statsmodels' "
    "proportions_ztest(count, nobs, null, prop_var=null)."
)
_LET_IT_MOVE = Remark(
    "To let the variance move, give the value to be beaten as null, and the metric as effect_size."
)
_OF_SHARE = "With a share as null, the effect is the share itself."
_EITHER = (
    "A null of under half the pilot's metric may be a gain or a value of the metric. For a gain, "
    "leave null out and subtract it from effect_size. For a value, the pilot is too far from it to "
    "show the variance there: use a pilot that is nearer, or for a share BinomialPower."
)


def _is_own(null: Floats, estimate: float) -> Flags:
    """Tell where a null is a value of the metric, and not a gain over some value."""
    return np.abs(null - estimate) < np.abs(null)


def _tests_share(d: Design) -> Flags:
    """Tell where effects and nulls are values of a plain share."""
    nulls = nulls_of(d)
    return d.is_share and _is_own(nulls[0], d.estimate) & (nulls[-1] < 1)


def _is_either(d: Design) -> Flags:
    """Tell where a null could be a gain or a value. An effect of 0, or beyond it, settles that."""
    low, high = nulls_of(d)[0], nulls_of(d)[-1]
    has_sign = (low * d.estimate > 0) & (high * d.estimate > 0) & (not d.paired)
    return has_sign & ~_is_own((low + high) / 2, d.estimate)


def _effects(d: Design) -> Domain:
    share, either = _tests_share(d), _is_either(d)
    if not anywhere(share | either):
        return Domain()
    low = where(share | (either & (d.estimate < 0)), 0.0, -HUGE)
    high = where(share, 1.0, where(either & (d.estimate > 0), 0.0, HUGE))
    notes = [_OF_SHARE] * bool(anywhere(share)) + [_EITHER] * bool(anywhere(either))
    return Domain(low, high, "[]", note=" ".join(notes))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MetricPower(TabulatedModel, OneGroupModel):
    """Precision and power for any metric of a model, or for the difference between two models.

    `nobs` counts items, drawn as the pilot's were. Margins are in the metric's units. The effect
    size is the gain over `other`; for one model it is the gain over the value to be beaten or,
    with that value as `null`, the metric itself. Only then can a plan allow for a variance that
    moves with the metric.

    Parameters
    ----------
    metric : callable
        ``metric(y_true, y_pred)`` gives a number from two arrays, as scikit-learn's metrics do.
    y_true, y_pred : array_like
        A pilot's labels, and a model's predictions or scores for items that it was not trained on.
        Items that lack either are left out.
    other : array_like, optional
        A second model's predictions for the same items.
    groups : array_like, optional
        Each item's cluster, such as its patient or document. A plan is then in whole clusters.
    n_resamples : int
        The size of the bootstrap. The metric is called about 100 times more to check it and, where
        `null` is a value of the metric, once for each distinct item, up to twice this many.
    seed : int
        The seed of the bootstrap. Results do not depend on `n_jobs`.
    n_jobs : int, optional
        The number of joblib workers.
    progress : bool
        Show a progress bar once the bootstrap has taken two seconds.
    null : float or array_like
        The effect under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the effect lies between these limits.
    dependence : array_like, EffectiveSampleSize or float, optional
        In place of `groups`: a loss for each item in order of time, or a fixed design effect.
        Items with times need one of the two, and 1 says that they are independent.

    Attributes
    ----------
    estimate, std_error : float
        The metric, or the difference, on the pilot, and its standard error there.

    Raises
    ------
    ValueError
        If the pilot has too few positives or errors, or the metric does not settle as one over
        root n. Short of that, a plan's `nobs_range` widens.

    See Also
    --------
    McNemarPower : The exact test for a difference in accuracy.
    scipy.stats.bootstrap : The standard error of the t test that a plan is for.

    Notes
    -----
    The bootstrap's variance is carried to other sizes as one over `nobs`. A jackknife finds how
    few items the variance rests on, and how fast it grows as the metric leaves the pilot's value.
    One model's `null`, or the middle of its `equivalence`, is read as a value of the metric if it
    is nearer to the pilot's than to 0. The test is then a score test, whose variance is carried to
    the null, since the plain t test rejects too often near a metric's limit. A smaller null is a
    gain, and is refused if the effect too could be a value of the metric.

    A plain share, such as an accuracy, then takes the binomial law. With few errors its sizes are
    whole, and a plan shows the test's real level as `true_alpha`. Where that would pass 1.2 times
    alpha, all answers are for a stricter p-value, which a plan shows as `nominal_alpha`.

    References
    ----------
    SciPy's manual, under ``stats.bootstrap``, for the standard error, and statsmodels', under
    ``proportions_ztest``, for the test of a share.

    Examples
    --------
    >>> import numpy as np
    >>> def rmse(y_true, y_pred):
    ...     return np.sqrt(np.mean((y_true - y_pred) ** 2))
    >>> truth, error = np.random.default_rng(0).normal(size=(2, 2000))
    >>> plan = MetricPower(rmse, truth, truth + error).plan(margin=0.02, alpha=0.05)
    >>> plan.nobs, plan.nobs_range
    (4282, (3847, 4768))
    """

    metric: str
    estimate: float
    std_error: float
    pilot_nobs: int
    log_se: float = field(repr=False)
    paired: bool = field(repr=False)
    slope: float = field(repr=False)
    #: Whether any null is a value of a plain share, whose variance needs no pilot.
    is_share: bool = field(repr=False)

    _domains: ClassVar = {
        **OneGroupModel._domains,
        "effect_size": _effects,
        "alpha": in_steps(OneGroupModel._domains["alpha"], lambda d: d.is_share),
        "nobs": count(2),
    }
    _terms = Terms("bootstrap test", "value of the metric", "items", "metric")

    def __init__(
        self,
        metric: Metric,
        y_true: Data,
        y_pred: Data,
        other: Data | None = None,
        groups: Key = None,
        *,
        n_resamples: int = 1000,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool = True,
        null: Values = 0,
        equivalence: tuple[Values, Values] | None = None,
        dependence: DependenceLike | None = None,
    ) -> None:
        if not callable(metric):
            raise TypeError(f"metric must be a function of y_true and y_pred, not {metric!r}.")
        n_resamples = int(read_number("n_resamples", n_resamples, count(100, 1e7, whole=True)))
        seed = int(read_number("seed", seed, count(0, whole=True)))
        pilot = _read_pilot(metric, y_true, y_pred, other, groups, dependence)
        spread = bootstrap(pilot, n_resamples, seed, n_jobs, progress)
        if groups is not None:
            # The bootstrap of groups has their dependence in it already.
            note = f"The items come in independent groups like the {len(pilot.sizes):,} given."
            dependence = ClusterFactor(
                1.0, pilot.sizes.mean(), note, share=equal_share(pilot.sizes)
            )
        name = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
        vars(self).update(spread._asdict(), metric=name, pilot_nobs=len(pilot.y_true))
        given = [null] if equivalence is None else read_pair("equivalence", equivalence)
        ends, found = [as_floats("null", x) for x in given], Family()
        if other is None and any(np.any(_is_own(x, spread.estimate)) for x in ends):
            found = family(pilot, spread, 2 * n_resamples, seed, n_jobs, progress)
            is_rate = np.any(_is_own(ends[0], spread.estimate) & (ends[-1] < 1))
            found = found._replace(is_share=found.is_share and bool(is_rate))
        vars(self).update(found._asdict(), paired=other is not None)
        super().__init__(null=null, equivalence=equivalence, dependence=dependence)

    @cached_property
    def _knows_law(self) -> bool:
        return self.is_share and not self._is_dependent

    @property
    def _refinement(self) -> str:
        return "variance at the effect" if self.slope or self.is_share else ""

    @property
    def _variance(self) -> float:
        return self.std_error**2 * self.pilot_nobs

    def _of_share(self, df: Floats, d: Design) -> Sampling:
        error = np.sqrt(clip(d.effect_size * (1 - d.effect_size), 1e-12, 1.0) / d.nobs)
        return Sampling(
            error, inf if self._knows_law else df, np.sqrt(d.null * (1 - d.null) / d.nobs)
        )

    def _along_slope(self, df: Floats, d: Design) -> Sampling:
        middle = d.null if self.equivalence is None else sum(d.pair("equivalence")) / 2
        slope = where(_is_own(middle, self.estimate), self.slope, 0.0)
        # A line overstates how far a variance falls, so no plan counts on a fall at the effect.
        rise = slope * (d.effect_size - self.estimate)
        at_effect = self._variance + np.maximum(rise, 0)
        # The test carries the study's own variance to the null.
        change = slope * (d.null - d.effect_size)
        rising = np.maximum(self._variance + rise + change, at_effect)
        at_null = where(change > 0, rising, at_effect * np.exp(change / at_effect))
        return Sampling(np.sqrt(at_effect / d.nobs), df, np.sqrt(at_null / d.nobs))

    def _sampling(self, *, nobs: Floats) -> Sampling:
        return Sampling(np.sqrt(self._variance / nobs), nobs - 1)

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        if question != "power" or not (self.slope or self.is_share):
            return super()._spread(question, study_df, d)
        df = d.nobs - 1 if study_df is None else study_df
        return by_row(
            _tests_share(d), partial(self._of_share, df), partial(self._along_slope, df), d
        )

    def _is_small(self, d: Design) -> Flags:
        variances = [null * (1 - null) for null, _ in self._sides(d)]
        return _tests_share(d) & (round_up(d.nobs) * np.minimum(variances[0], variances[-1]) < _FEW)

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        counts, chances = likely_chances(nobs := float(round_up(d.nobs)), float(effect_size))
        z = self._toward(d, lambda null: (counts - nobs * null) / np.sqrt(nobs * null * (1 - null)))
        return Outcomes(np.asarray(z), chances)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown == "effect_size" and _is_either(d):
            return _EITHER
        return super()._reason(question, unknown, d)

    def _log_se(self, d: Design) -> Floats:
        is_known = self._knows_law and d.get("effect_size") is not None and _tests_share(d)
        return where(is_known, 0.0, self.log_se)

    def _basis(self, question: Question) -> Basis:
        what = f"The difference in {self.metric}" if self.paired else self.metric
        notes = [
            f"{what} is {self.estimate:.4g} on a pilot of {self.pilot_nobs:,} items, with a "
            f"standard error of {self.std_error:.3g}. That falls as one over root n."
        ]
        shares = np.unique(_tests_share(self._design({})[0]) & np.bool_(question == "power"))
        analyses = [self._analysis(question, is_share) for is_share in shares]
        if len(analyses) > 1:
            analyses[0].insert(0, Remark("For a null that is not a value of the share:"))
            analyses[1].insert(0, Remark("For a null that is:"))
        return Basis(sum(analyses, notes))

    def _analysis(self, question: Question, is_share: bool) -> list[str]:
        if is_share and self._knows_law:
            return [_SCORE_OF_SHARE]
        notes = [
            "The analysis is by t, with the plan's df and the standard error of a bootstrap that "
            f"resamples {'whole groups' if self._is_clustered else 'the items'}, as "
            "scipy.stats.bootstrap gives it from their positions."
        ]
        if is_share:
            notes.append(
                "It is a score test: for an observed share m, multiply that standard error by "
                "sqrt(null * (1 - null) / (m * (1 - m)))."
            )
        elif question == "power" and self.slope and not self.is_share:
            notes.append(
                f"It is a score test: for an observed metric m and squared standard error v, let c "
                f"be {self.slope:.3g} * (null - m) / n. In place of v take v + c, or "
                "v * exp(c / v) if c is negative."
            )
        elif question == "power" and not self.paired:
            notes += ["The variance is that at the pilot's value.", _LET_IT_MOVE]
        elif question == "power":
            notes.append("The two models differ from item to item as much as in the pilot.")
        return notes if self._is_clustered else notes + self._allowance


def _read_pilot(
    metric: Metric,
    y_true: Data,
    y_pred: Data,
    other: Data | None,
    groups: Key,
    dependence: DependenceLike | None,
) -> Scored:
    rows = read_rows(y_true=y_true, y_pred=y_pred, other=other, groups=groups)
    if not len(rows):
        raise ValueError("The pilot has no items: y_true and y_pred are empty.")
    if groups is None and dependence is None and rows.is_dated():
        raise ValueError(
            "The items have times, and neighbours in time tend to err alike. Pass groups= with "
            "blocks longer than that lasts, such as each item's month, or dependence=1 if the "
            "items are independent."
        )
    rows = rows.take(~rows.missing())
    sizes = np.ones(len(rows), np.intp)
    if (clusters := read_clusters(rows, dependence)) is not None:
        sizes = np.unique(clusters, return_counts=True)[1]
        rows = rows.take(clusters.argsort(kind="stable"))
    if len(sizes) < _LEAST_UNITS:
        raise ValueError(
            f"The pilot has {len(sizes)} {'complete items' if groups is None else 'groups'}, and "
            f"the bootstrap needs at least {_LEAST_UNITS}."
        )
    second = None if other is None else rows.raw("other")
    return Scored(metric, rows.raw("y_true"), rows.raw("y_pred"), second, sizes)
