"""Any metric of a model's predictions, or the difference between two models', from a pilot."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from samplesize_power._types import Data, Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.clusters import ClusterFactor
from samplesize_power.groups.bootstrap import Metric, Scored, bootstrap
from samplesize_power.groups.pilot import check_groups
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
    with that value as `null`, the metric itself.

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
        The size of the bootstrap. The metric is called up to 300 times more, to check it.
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
    scipy.stats.bootstrap : The interval that a plan is for.

    Notes
    -----
    The bootstrap's variance is carried to other sizes as one over `nobs`. Resamples of a quarter
    of the pilot check that law, and a jackknife finds how few items the variance rests on.

    Examples
    --------
    >>> import numpy as np
    >>> def rmse(y_true, y_pred):
    ...     return np.sqrt(np.mean((y_true - y_pred) ** 2))
    >>> truth, error = np.random.default_rng(0).normal(size=(2, 2000))
    >>> plan = MetricPower(rmse, truth, truth + error).plan(margin=0.02, alpha=0.05)
    >>> plan.nobs, plan.nobs_range
    (4280, (3844, 4765))
    """

    metric: str
    estimate: float
    std_error: float
    pilot_nobs: int
    log_se: float = field(repr=False)
    paired: bool = field(repr=False)

    _domains: ClassVar = OneGroupModel._domains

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
            dependence = ClusterFactor(1.0, pilot.sizes.mean(), note)
        name = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
        vars(self).update(spread._asdict(), metric=name, pilot_nobs=len(pilot.y_true))
        vars(self).update(paired=other is not None)
        super().__init__(null=null, equivalence=equivalence, dependence=dependence)

    def _sampling(self, *, nobs: Floats) -> Sampling:
        return Sampling(self.std_error * np.sqrt(self.pilot_nobs / nobs))

    def _log_se(self, d: Design) -> float:
        return self.log_se

    def _basis(self, question: Question) -> Basis:
        what = f"The difference in {self.metric}" if self.paired else self.metric
        clustered = self.dependence is not None and self._dependence.clusters is not None
        units = "whole groups" if clustered else "the items"
        return Basis(
            [
                f"{what} is {self.estimate:.4g} on a pilot of {self.pilot_nobs:,} items, with a "
                f"standard error of {self.std_error:.3g}. That falls as one over root n.",
                f"The analysis is by a bootstrap interval that resamples {units}, as "
                "scipy.stats.bootstrap does if it is given their positions.",
            ]
        )


def _read_pilot(
    metric: Metric,
    y_true: Data,
    y_pred: Data,
    other: Data | None,
    groups: Key,
    dependence: DependenceLike | None,
) -> Scored:
    rows = read_rows(y_true=y_true, y_pred=y_pred, other=other, groups=groups)
    if groups is None and dependence is None and rows.is_dated():
        raise ValueError(
            "The items have times, and neighbours in time tend to err alike. Pass groups= with "
            "blocks longer than that lasts, such as each item's month, or dependence=1 if the "
            "items are independent."
        )
    rows = rows.take(~rows.missing())
    check_groups(rows, dependence)
    sizes = np.ones(len(rows), np.intp)
    if rows.groups is not None:
        sizes = np.unique(rows.groups, return_counts=True)[1]
        rows = rows.take(rows.groups.argsort(kind="stable"))
    if len(sizes) < _LEAST_UNITS:
        raise ValueError(
            f"The pilot has {len(sizes)} {'complete items' if groups is None else 'groups'}, and "
            f"the bootstrap needs at least {_LEAST_UNITS}."
        )
    second = None if other is None else rows.raw("other")
    return Scored(metric, rows.raw("y_true"), rows.raw("y_pred"), second, sizes)
