"""Any metric of a model's predictions, or the difference between two models', from a pilot."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import stats

from samplesize_power._types import Data, Flags, Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.clusters import ClusterFactor, equal_share
from samplesize_power.distributions.noncentral import critical_t
from samplesize_power.groups.bootstrap import Metric, Scored, bootstrap, variance_slope
from samplesize_power.groups.pilot import read_clusters
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import count, read_number

#: With fewer items or groups than this, the bootstrap says too little of any metric.
_LEAST_UNITS = 8


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MetricPower(OneGroupModel):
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
    A plan never counts on a variance below the pilot's. One model's `null`, or the middle of its
    `equivalence`, is read as a value of the metric if it is nearer to the pilot's than to 0.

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
    #: How fast the variance grows with the metric, as a share of itself.
    slope: float = field(repr=False)

    _domains: ClassVar = {**OneGroupModel._domains, "nobs": count(2)}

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
        vars(self).update(paired=other is not None, slope=0.0)
        super().__init__(null=null, equivalence=equivalence, dependence=dependence)
        if other is None and np.any(self._is_own_value(self._design({})[0])):
            slope = variance_slope(pilot, 2 * n_resamples, seed, n_jobs, progress)
            vars(self)["slope"] = slope / len(pilot.sizes) / spread.std_error**2

    def _is_own_value(self, d: Design) -> Flags:
        """Tell where the effect is the metric itself, and not a gain over some value."""
        null = d.null if self.equivalence is None else sum(d.pair("equivalence")) / 2
        return abs(null - self.estimate) < abs(null)

    def _sampling(self, *, nobs: Floats) -> Sampling:
        return Sampling(self.std_error * np.sqrt(self.pilot_nobs / nobs), nobs - 1)

    def _adjustments(self, d: Design, question: Question) -> dict[str, Floats]:
        if question != "power":
            return {}
        rise = self._is_own_value(d) * self.slope * (d.effect_size - self.estimate)
        return {"variance at the effect": 1 + np.maximum(rise, 0)}

    def _extras(self, d: Design) -> dict[str, Floats]:
        """Give the test's level for items of two kinds, with the pilot's variance and skewness."""
        is_test = d.get("effect_size") is not None and self.equivalence is None
        if not self.slope or not is_test or self.dependence is not None:
            return {}
        variance = self.std_error**2 * self.pilot_nobs
        span = np.hypot(slope := self.slope * variance, 2 * np.sqrt(variance))
        share = 0.5 + (d.null - self.estimate - slope / 2) / span
        # The test rejects where the share of the upper kind lies outside Wilson's interval.
        tails = 2 if d.alternative == "two-sided" else 1
        k = critical_t(d.alpha / tails, d.nobs - 1) ** 2 / d.nobs
        half, law = np.sqrt(k * share * (1 - share) + k**2 / 4), stats.binom(d.nobs, share)
        low, high = (d.nobs * (share + k / 2 + side * half) / (1 + k) for side in (-1, 1))
        below, above = law.cdf(low), law.sf(high)
        sides = {"smaller": below, "larger": above, "two-sided": below + above}
        return {"true_alpha": sides[d.alternative]}

    def _log_se(self, d: Design) -> float:
        return self.log_se

    def _basis(self, question: Question) -> Basis:
        what = f"The difference in {self.metric}" if self.paired else self.metric
        clustered = self.dependence is not None and self._dependence.clusters is not None
        units = "whole groups" if clustered else "the items"
        notes = [
            f"{what} is {self.estimate:.4g} on a pilot of {self.pilot_nobs:,} items, with a "
            f"standard error of {self.std_error:.3g}. That falls as one over root n.",
            "The analysis is by t, with the plan's df and the standard error of a bootstrap that "
            f"resamples {units}, as scipy.stats.bootstrap gives it from their positions.",
        ]
        if question == "power" and not self.paired:
            notes.append(
                "The variance is that at the metric's value under the effect, if that is larger. "
                "Skew moves the test's level. For a plain share, BinomialPower has an exact test."
                if self.slope
                else "The variance is that at the pilot's value. To let it move, give the value "
                "to be beaten as null, and the metric itself as effect_size."
            )
        return Basis(notes if clustered else notes + self._allowance)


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
