"""The power of a z test on two counts, summed over every pair that they may come to."""

from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import stats
from scipy.special import ndtri

from samplesize_power._types import Array, Flags, Floats
from samplesize_power.groups.checked import CheckedModel
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import anywhere

#: Once the variance of each arm's count passes this, the normal formulas are good to 0.01.
_FEW = 200
#: The chance of the counts that are left out at each end.
_NEGLECTED = 1e-9
#: A count with more likely values than this is taken in so many bins.
_MOST_VALUES = 400
#: A count this large, which only a search passes through, is as good as its mean.
_SURE = 1e12
_SIDED = {"two-sided": np.abs, "larger": np.positive, "smaller": np.negative}


class Counts(NamedTuple):
    """The values that one arm's count is likely to take, and their chances."""

    values: Array
    chances: Array


def likely(distribution: stats.rv_discrete, *shape: Floats) -> Counts:
    """Tabulate one of scipy's distributions."""
    if (mean := distribution.mean(*shape)) > _SURE:
        return Counts(np.array([mean]), np.ones(1))
    first, last = distribution.ppf([_NEGLECTED, 1 - _NEGLECTED], *shape)
    width = np.ceil((last - first + 1) / _MOST_VALUES)
    edges = np.arange(first - 1, last + width, width)
    middles = np.minimum(edges[:-1] + (width + 1) / 2, last)
    return Counts(middles, np.diff(distribution.cdf(edges, *shape)))


class CountedModel(CheckedModel):
    """A model whose test is a z statistic of each arm's total count."""

    _tolerance: ClassVar = (0.0, 0.03)

    def _fewest(self, d: Design) -> Floats:
        """Return the lesser of the arms' variances, were their counts binomial or Poisson."""
        raise NotImplementedError

    def _counts(self, d: Design) -> tuple[Counts, Counts]:
        """Return the treated and the control arm's counts, for one design."""
        raise NotImplementedError

    def _z(self, count1: Array, count2: Array, null: Floats, d: Design) -> Floats:
        """Return the test's statistic. Where it is NaN, the test does not reject."""
        raise NotImplementedError

    def _is_doubtful(self, d: Design) -> Flags:
        # Dependent outcomes have counts of no known law.
        plain = self.dependence is None or self._dependence.inflation(d.nobs1, d.series) == 1
        return (self._fewest(d) < _FEW) & plain

    def _true_power(self, d: Design) -> Floats:
        treated, control = self._counts(d)
        z, tails = self._evidence(treated.values[:, None], control.values, d)
        return min(treated.chances @ (z > -ndtri(d.alpha / tails)) @ control.chances, 1.0)

    def _evidence(self, count1: Array, count2: Array, d: Design) -> tuple[Floats, int]:
        """Return a z that is large where the test rejects, and the tails that share alpha."""
        z = partial(self._z, count1, count2, d=d)
        if self.equivalence is None:
            return _SIDED[d.alternative](z(d.null)), 2 if d.alternative == "two-sided" else 1
        low, high = d.pair("equivalence")
        return np.minimum(z(low), -z(high)), 1

    def _extras(self, d: Design, power: Floats | None = None) -> dict[str, Floats]:
        if power is None or not anywhere(
            few := self._is_doubtful(d) & np.isfinite(power + d.alpha)
        ):
            return {}
        nulls = [d.null] if self.equivalence is None else d.pair("equivalence")
        levels = [self._true_powers(d.replace(effect_size=null), few) for null in nulls]
        return {"true_alpha": np.maximum(levels[0], levels[-1])}
