"""The upper tail of a count that is drawn without replacement."""

import numpy as np

from samplesize_power._types import Array, Floats

#: The terms of a tail that are added at a time.
_TERMS = np.arange(48)


def most_ones(rate: Floats, population: Floats) -> Floats:
    """Return the most ones that a population can hold without passing a rate."""
    return np.minimum(np.floor((rate + 4e-16) * population), population)


@np.errstate(all="ignore")
def upper_tail(k: Floats, n: Floats, ones: Floats, population: Floats) -> Array:
    """Return the chance of `k` or more ones in `n` draws. scipy's takes up to 50 times as long."""
    from scipy.stats import binom

    k, n, ones, population = np.broadcast_arrays(k, n, ones, population)
    # Sum away from the mean, where the terms fall: below it, count the zeros instead.
    below = k * population <= n * ones
    k, ones = np.where(below, n - k + 1, k), np.where(below, population - ones, ones)
    k, n, ones, zeros = (np.ravel(x).astype(float) for x in (k, n, ones, population - ones))
    # Two binomial counts with one rate, given their sum, are hypergeometric.
    parts = binom.pmf([k, n - k, n], [ones, zeros, ones + zeros], n / (ones + zeros))
    total = parts[0] * parts[1] / parts[2]
    term, rows = total.copy(), np.flatnonzero(total > 0)
    while len(rows):
        j = k[rows, None] + _TERMS
        ratios = (ones[rows, None] - j) * (n[rows, None] - j)
        ratios /= (j + 1) * (j + (zeros - n + 1)[rows, None])
        terms = term[rows, None] * ratios.cumprod(axis=1)
        total[rows] += terms.sum(axis=1)
        term[rows], k[rows] = terms[:, -1], k[rows] + len(_TERMS)
        rows = rows[term[rows] > 1e-15 * total[rows]]
    total = total.reshape(below.shape)
    return np.where(below, 1 - total, total)
