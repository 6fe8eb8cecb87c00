"""An exact interval for a rate in a known range, never wider than the margin planned for it."""

from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from samplesize_power._types import Array, Floats
from samplesize_power.bounds.binomial_tail import worst_margin
from samplesize_power.distributions.binomial import TIE
from samplesize_power.distributions.hypergeometric import upper_tail
from samplesize_power.solving.domains import round_up


def clopper_pearson(
    count: Floats, nobs: Floats, alpha: Floats, population: Floats | None
) -> tuple[Array, Array]:
    """Return the rates that the exact test, with half of alpha in each tail, does not reject."""
    lower, of_zeros = (_least_rate(k, nobs, alpha / 2, population) for k in (count, nobs - count))
    if population is None:
        return lower, 1 - of_zeros
    return lower, np.round(population * (1 - of_zeros)) / population  # a census gives one rate


def _least_rate(count: Floats, nobs: Floats, tail: Floats, population: Floats | None) -> Array:
    """Return the least rate under which so large a count has a chance above `tail`."""
    if population is None:
        return np.where(count > 0, betaincinv(count, nobs - count + 1, tail), 0.0)
    # An effective sample has fractions of a draw, which are dropped.
    count, nobs = -round_up(-count), -round_up(-nobs)
    rejected, accepted = np.asarray(count - 1), np.asarray(population + 0 * (count + tail))
    while (unsettled := accepted - rejected > 1).any():
        ones = np.ceil((rejected + accepted) / 2)
        likely = upper_tail(count, nobs, ones, population) > tail * TIE
        accepted, rejected = (
            np.where(likely, ones, accepted),
            np.where(unsettled & ~likely, ones, rejected),
        )
    return accepted / population


@lru_cache(maxsize=256)
def within_margin(
    count: float, nobs: float, alpha: float, low: float, high: float, population: float | None
) -> Array:
    """Return limits within the margin, which cover any rate from `low` to `high`.

    Each rate has two tests of level alpha: the equal-tailed one, and the one that rejects beyond
    the margin. It takes the first, unless that accepts some count beyond the margin.
    """
    margin, rate = worst_margin(nobs, alpha, 0, low, high, population), count / nobs
    reach = np.ceil(2 * margin * nobs) + 1
    counts = np.arange(max(count - reach, 0), min(count + reach, nobs) + 1)
    lower, upper = clopper_pearson(counts, nobs, alpha, population)
    # The stretches of rates that take the second test, as far as they are near this count.
    near = max(rate - margin, low), min(rate + margin, high)
    starts = np.maximum(np.concatenate([lower, counts / nobs + margin]), near[0])
    ends = np.minimum(np.concatenate([counts / nobs - margin, upper]), near[1])
    own = np.clip([lower[counts == count], upper[counts == count]], rate - margin, rate + margin)
    accepted = np.concatenate([own.ravel(), starts[starts <= ends], ends[starts <= ends]])
    return np.array([accepted.min(), accepted.max()])
