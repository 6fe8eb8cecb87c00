"""The chance that a sample's rate misses its population's, at the worst number of ones.

A count drawn without replacement rises with the draws and with the population's ones. That
bounds both tails over a whole block of sizes and of populations.
"""

import numpy as np

from samplesize_power._types import Array
from samplesize_power.distributions.hypergeometric import most_ones, upper_tail
from samplesize_power.solving.certified import greatest_chance

_LIKELY = np.arange(32)


def worst_miss(
    sizes: tuple[float, float],
    margin: float,
    rates: tuple[float, float],
    population: float,
    target: float | None,
) -> float:
    """Bound the chance of a miss for a block of sizes and a range of rates; exact for one size."""
    first, last = sizes

    def bound(left: Array, right: Array) -> Array:
        above = np.floor(first * (left / population + margin)) + 1
        below = np.ceil(last * (right / population - margin)) - 1
        counts, draws = np.array([above, first - below]), np.array([[last], [first]])
        return upper_tail(counts, draws, np.array([right, population - left]), population).sum(0)

    # Ones and zeros can change places, and a block gives away less when ones are the rarer.
    low, high = min(rates[0], 1 - rates[1]), min(rates[1], 1 - rates[0])
    fewest = population - most_ones(1 - low, population)
    ends = np.sort([fewest, most_ones(high, population)]).clip(max=population // 2)
    # The worst is likely where the variance is largest, and a count has just left the margin.
    jumps = [
        (np.floor(first * (ends[1] / population + m)) - _LIKELY) / first - m
        for m in (margin, -margin)
    ]
    likely = (np.floor(np.array(jumps) * population) + np.array([[0], [1]])).ravel().clip(*ends)
    known = bound(likely, likely).max()
    return greatest_chance(bound, ends[0], ends[1], known, whole=True, target=target)
