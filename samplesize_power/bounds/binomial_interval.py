"""An exact interval for a rate in a known range, never wider than the margin planned for it."""

from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from samplesize_power._types import Array, Floats
from samplesize_power.bounds.binomial_tail import worst_margin


def clopper_pearson(count: Floats, nobs: Floats, alpha: Floats) -> tuple[Array, Array]:
    """Return the rates that the exact test, with half of alpha in each tail, does not reject."""
    lower = np.where(count > 0, betaincinv(count, nobs - count + 1, alpha / 2), 0.0)
    upper = np.where(count < nobs, 1 - betaincinv(nobs - count, count + 1, alpha / 2), 1.0)
    return lower, upper


@lru_cache(maxsize=256)
def within_margin(count: float, nobs: float, alpha: float, low: float, high: float) -> Array:
    """Return limits within the margin, which cover any rate from `low` to `high`.

    Each rate has two tests of level alpha: the equal-tailed one, and the one that rejects beyond
    the margin. It takes the first, unless that accepts some count beyond the margin.
    """
    margin, rate = worst_margin(nobs, alpha, 0, low, high), count / nobs
    reach = np.ceil(2 * margin * nobs) + 1
    counts = np.arange(max(count - reach, 0), min(count + reach, nobs) + 1)
    lower, upper = clopper_pearson(counts, nobs, alpha)
    # The stretches of rates that take the second test, as far as they are near this count.
    near = max(rate - margin, low), min(rate + margin, high)
    starts = np.maximum(np.concatenate([lower, counts / nobs + margin]), near[0])
    ends = np.minimum(np.concatenate([counts / nobs - margin, upper]), near[1])
    own = np.clip([lower[counts == count], upper[counts == count]], rate - margin, rate + margin)
    accepted = np.concatenate([own.ravel(), starts[starts < ends], ends[starts < ends]])
    return np.array([accepted.min(), accepted.max()])
