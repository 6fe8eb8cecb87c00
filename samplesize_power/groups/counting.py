"""The power of a z test on two counts, summed over every pair that they may come to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from samplesize_power._types import Array, Floats
from samplesize_power.distributions.normal import critical_z
from samplesize_power.solving.design import Design

#: Once the variance of each arm's count passes this, the normal formulas are good to 0.01.
FEW = 200
#: The chance of the counts that are left out at each end.
_NEGLECTED = 1e-9
#: A count with more likely values than this is taken in so many bins.
_MOST_VALUES = 400


class Counts(NamedTuple):
    """The values that one arm's count is likely to take, and their chances."""

    values: Array
    chances: Array


def likely(distribution: stats.rv_discrete, *shape: float) -> Counts:
    """Tabulate one of scipy's distributions."""
    first, last = distribution.ppf([_NEGLECTED, 1 - _NEGLECTED], *shape)
    width = np.ceil((last - first + 1) / _MOST_VALUES)
    edges = np.arange(first - 1, last + width, width)
    middles = np.minimum(edges[:-1] + (width + 1) // 2, last)
    return Counts(middles, np.diff(distribution.cdf(edges, *shape)))


def rejection_rate(
    statistic: Callable[[Array, Array, Floats], Floats], treated: Counts, control: Counts, d: Design
) -> float:
    """Return the chance that ``statistic(count1, count2, null)`` rejects. NaN never does."""

    def z(null: Floats) -> Floats:
        return statistic(treated.values[:, None], control.values, null)

    if d.get("equivalence[0]") is not None:
        low, high = d.pair("equivalence")
        evidence = np.minimum(z(low), -z(high))
        critical = critical_z(d.alpha, "larger")
    else:
        sided = {"two-sided": np.abs, "larger": np.positive, "smaller": np.negative}
        evidence = sided[d.alternative](z(d.null))
        critical = critical_z(d.alpha, d.alternative)
    return min(float(treated.chances @ (evidence > critical) @ control.chances), 1.0)
