"""The exact rule for estimating a rate within a margin, from as few 0/1 values as it can.

With x ones in n values and q = (x + k) / (n + 2k), the rule stops once q (1 - q) / n is at most
(margin / z)². Counting every path sets z so that x / n is within the margin often enough at every
true rate.
"""

from functools import lru_cache
from math import ceil, log
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtri, xlogy

from samplesize_power._types import Array, Integers
from samplesize_power.sequential.betting import Progress

#: An estimate this near the edge of the margin counts as a miss, whichever way it would round.
_EDGE = 1e-12
#: Matrices of rates by stopping points are built in pieces of about this many cells.
_CELLS = 2**16
#: The search for z ends at this relative precision.
_RESOLUTION = 1e-3


class RateRule(NamedTuple):
    """A stopping rule, and every point at which it can stop, in order of the observed rate.

    Attributes
    ----------
    limits : ndarray
        The rule stops at the first n at which the rarer value has come up at most ``limits[n]``
        times.
    nobs, ones, log_paths : ndarray
        For each stopping point, its two counts and the log of the number of paths that end there.
    """

    limits: Integers
    nobs: Array
    ones: Array
    log_paths: Array

    @property
    def max_nobs(self) -> int:
        """The size by which every path has stopped."""
        return len(self.limits) - 1

    def follow(self, values: Array) -> Progress:
        """Apply the rule to the 0/1 values so far, of which there are at most `max_nobs`."""
        ones, n = np.append(0, values.cumsum()), np.arange(len(values) + 1)
        rarer = np.minimum(ones, n - ones)
        if len(stops := np.flatnonzero(rarer <= self.limits[: len(n)])):
            return Progress(int(stops[0]), ones[stops[0]] / stops[0], 0)
        # The soonest stop comes if the rarer value never comes up again.
        more = int(self.limits.searchsorted(rarer[-1])) - len(values)
        return Progress(len(values), values.mean() if len(values) else np.nan, more)

    def chances(self, rates: Array, points: slice = slice(None)) -> Array:
        """Return the chance of each stopping point, with a row for each true rate."""
        ones, zeros = self.ones[points], self.nobs[points] - self.ones[points]
        # A finite log of zero keeps 0 * log(0) at 0.
        logs = np.maximum(xlogy(1, [rates, 1 - rates]), -1e4)
        return np.exp(logs.T @ np.array([ones, zeros]) + self.log_paths[points])

    def expected_nobs(self, rates: Array) -> Array:
        """Return the mean number of values at each true rate."""
        pieces = np.array_split(rates, 1 + len(rates) * len(self.nobs) // _CELLS)
        return np.concatenate([self.chances(piece) @ self.nobs for piece in pieces])

    def worst_miss(self, margin: float) -> float:
        """Return the greatest chance, over all true rates, of missing by more than the margin.

        Coverage drops where a stopping point leaves the margin, so the worst rates are the
        estimates plus or minus the margin. The rule is symmetric, and one sign is enough.
        """
        estimates = self.ones / self.nobs
        rates = estimates[estimates + margin < 1] + margin
        first = estimates.searchsorted(rates - margin + _EDGE)
        stop = estimates.searchsorted(rates + margin - _EDGE)
        least, step = 1.0, max(_CELLS // max((stop - first).max(), 256), 1)
        for start in range(0, len(rates), step):
            rows = slice(start, start + step)
            points = np.arange(first[start], stop[rows][-1])
            inside = (points >= first[rows, None]) & (points < stop[rows, None])
            chances = self.chances(rates[rows], slice(first[start], stop[rows][-1]))
            least = min(least, chances.sum(axis=1, where=inside).min())
        return 1 - least


def _limits(margin: float, z: float, prior: float) -> Integers:
    """Return the most of the rarer value with which the rule stops, for each n up to its last."""
    n = np.arange(ceil((z / margin) ** 2 / 4) + 1)
    q = 0.5 - np.sqrt(np.maximum(0.25 - n * (margin / z) ** 2, 0))
    limits = np.floor(q * (n + 2 * prior) - prior).astype(np.intp)
    limits[-1] = n[-1] // 2
    return np.clip(limits, -1, n // 2)[: np.argmax(limits >= n // 2) + 1]


def _count_paths(limits: Integers) -> RateRule:
    """Find every stopping point, and the share of the paths to it that have not stopped before."""
    # `running[x + 1]` is that share for x ones. It is symmetric, so x stops at n / 2.
    running, counts = np.ones(len(limits) // 2 + 3), np.arange(len(limits), dtype=float)
    running[0], low = 0.0, 0
    sizes, shares = [], []
    for n, limit in enumerate(limits.tolist()):
        if low == 0 and limit < 0:
            continue  # Nothing has stopped yet.
        half = n // 2
        if n % 2 == 0:
            running[half + 1] = running[half]
        # Of all paths to x ones in n values, the share x / n ends in a one.
        here = running[low + 1 : half + 2]
        change = running[low : half + 1] - here
        change *= counts[low : half + 1]
        change *= 1 / n
        here += change
        if limit >= low:
            shares += running[low + 1 : limit + 2].tolist()
            sizes += [n] * (limit + 1 - low)
            running[low + 1 : limit + 2], low = 0.0, limit + 1
    nobs, ones = np.array(sizes, dtype=float), counts[: len(sizes)]
    log_paths = np.log(shares) + gammaln(nobs + 1) - gammaln(ones + 1) - gammaln(nobs - ones + 1)
    points = np.array([nobs, ones, log_paths])
    mirrored = np.array([nobs, nobs - ones, log_paths])[:, 2 * ones < nobs]
    points = np.hstack([points, mirrored])
    return RateRule(limits, *points[:, np.argsort(points[1] / points[0])])


@lru_cache(maxsize=32)
def rate_rule(margin: float, alpha: float) -> RateRule:
    """Return the rule with about the least z that misses at most a share alpha of the time."""
    normal = -float(ndtri(alpha / 2))
    # A smaller k stops sooner near 0 and 1, but needs a larger z. This is about where z levels off.
    prior = (normal**2 + 1) * (2 - log(margin)) / 4.4
    fails, holds, z = 0.0, np.inf, normal * (1 + 0.7 * margin)
    while holds - fails > _RESOLUTION * normal:
        rule = _count_paths(_limits(margin, z, prior))
        miss = rule.worst_miss(margin)
        if miss <= alpha:
            holds, best = z, rule
        else:
            fails = z
        # Go a little past where a normal tail would put the root, so as to bracket it.
        step = normal + float(ndtri(np.clip(miss, alpha / 4, 1) / 2))
        z += step + np.copysign(0.4 * _RESOLUTION * normal, step)
        z = z if fails < z < holds else (fails + holds) / 2
    return best
