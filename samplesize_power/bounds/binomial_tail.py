"""The chance that an observed rate misses the true one by more than a margin, at the worst rate.

Blocks of rates and of sizes are certified by a theorem of Hoeffding's: of all sums of N
independent 0/1 values with one mean, the binomial is the likeliest to leave a window of counts
that holds the mean. A smaller binomial with some sure ones and zeros added is such a sum.
"""

from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Array, Floats
from samplesize_power.bounds.hypergeometric_tail import worst_miss
from samplesize_power.bounds.population import size_for
from samplesize_power.bounds.ranged import largest_variance
from samplesize_power.distributions.binomial import TIE, at_least, at_most
from samplesize_power.solving.certified import (
    first_real,
    first_whole,
    greatest_chance,
    settled_size,
)

#: Added to a margin, so that rounding cannot put a count outside that lies on its edge.
_EDGE = 1e-15


def _outside(first: Floats, last: Floats, nobs: Floats, rate: Floats) -> Array:
    return at_most(first - 1, nobs, rate) + at_least(last + 1, nobs, rate)


def _worst(nobs: float, reach: float, low: float, high: float, target: float | None) -> float:
    """Return the worst chance that the count is further than `reach` from its mean."""
    if reach < 1 and nobs * (high - low) > 1e4:
        return 1.0  # The window holds one count or none, which comes up less than 2% of the time.

    def bound(left: Array, right: Array) -> Array:
        # The worst rates are those at which the count `right` has just left the window.
        padded = nobs + (right - left)
        rate = np.minimum((right + reach) / padded, 1.0)
        chance = _outside(right + 1, right + np.floor(2 * reach), padded, rate)
        return chance if reach >= 1 else np.where(left == right, chance, 1.0)

    ends = np.array([low, high])
    worst = _outside(np.ceil(nobs * ends - reach), np.floor(nobs * ends + reach), nobs, ends).max()
    # A count that leaves through the top is the mirror image of one that leaves at the bottom.
    for start, stop in {(low, high), (1 - high, 1 - low)}:
        first, last = max(np.ceil(nobs * start - reach), 0), np.ceil(nobs * stop - reach) - 1
        if first <= last:
            worst = greatest_chance(bound, first, last, worst, whole=True, target=target)
    return worst


@lru_cache(maxsize=256)
def worst_tail(
    nobs: float,
    margin: float,
    side: float,
    low: float,
    high: float,
    population: float | None = None,
) -> float:
    """Return the worst chance of missing on either side, for rates from `low` to `high`."""
    if population is not None:
        return worst_miss((nobs, nobs), margin + _EDGE, (low, high), population, None)
    return _worst(nobs, nobs * (min(margin, 1) + _EDGE), low, high, None)


def holds(
    first: float,
    last: float,
    margin: float,
    tail: float,
    low: float,
    high: float,
    population: float | None = None,
) -> bool:
    """Return whether every size in a block is certain to keep `worst_tail` within `tail`."""
    reach, tail = first * (min(margin, 1) + _EDGE), tail * TIE
    if population is not None:
        return worst_miss((first, last), margin + _EDGE, (low, high), population, tail) <= tail
    if first == last:
        return _worst(last, reach, low, high, tail) <= tail
    low, high = min((low, high), (1 - high, 1 - low))
    if reach >= 1:
        # Zeros lower the rate, and turning them into ones raises it again in steps of 1 / last.
        low = max(low * first / last, min(low, high - 1 / last))
        return _worst(last, reach, low, high, tail) <= tail
    # The theorem needs a wider window. But a rate within the margin of 0 is missed only by a
    # count of 2, or of 1 if the rate is low enough.
    once = at_least(1, last, min(high, 1 / first - margin))
    return high <= margin and max(float(once), float(at_least(2, last, high))) <= tail


@lru_cache(maxsize=256)
def worst_margin(
    nobs: float, tail: float, side: float, low: float, high: float, population: float | None = None
) -> float:
    """Return the least margin that keeps `worst_tail` within `tail`."""

    def suffices(margin: float) -> bool:
        return holds(nobs, nobs, margin, tail, low, high, population)

    if nobs == population:
        return 0.0
    # The tail does most of its falling where the window gains a count.
    step = 0.5 / nobs
    guess = -ndtri(tail / 2) * np.sqrt(largest_variance(low, high) / nobs)
    margin = first_whole(lambda k: suffices(k * step), guess / step + 1, 2 * int(nobs)) / (2 * nobs)
    if not suffices(margin - 10 * _EDGE):
        return margin
    return first_real(suffices, max(margin - step, _EDGE), margin)


def least_size(
    margin: float, tail: float, low: float, high: float, population: float | None
) -> float:
    """Return the first size from which all larger ones keep `worst_tail` within `tail`."""

    def certified(first: int, last: int) -> bool:
        # A window of under two counts suffices only at a very low confidence. Such sizes would
        # have to be tried one by one, so past a thousand they count as failures.
        tedious = 1000 < first < 1 / margin and min(high, 1 - low) > margin
        return not tedious and holds(first, last, margin, tail, low, high)

    bernstein = 2 * np.log(2 / tail) * (largest_variance(low, high) / margin + 1 / 3) / margin
    safe = settled_size(certified, bernstein, bernstein / 8)
    if population is None:
        return safe
    # A hypergeometric count is a sum of independent 0/1 values, so the binomial's size covers it
    # if the margin spans a count. Serfling's bound may be lower, and is a census at most.
    serfling = size_for(np.log(2 / tail) / (2 * margin**2), population)
    safe = float(np.ceil(np.fmin(np.maximum(safe, 1 / margin), serfling))) - 1
    return settled_size(
        partial(holds, margin=margin, tail=tail, low=low, high=high, population=population), safe, 1
    )
