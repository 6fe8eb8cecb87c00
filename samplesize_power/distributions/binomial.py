"""Binomial tails, and the exact test of a rate that puts half of alpha in each tail.

With a `population`, the trials are draws without replacement. A rate that it cannot have is then
rounded to the side that makes the tail smaller.
"""

from math import log, nan

import numpy as np
from scipy.special import betainc, ndtr, ndtri, rel_entr

from samplesize_power._types import Alternative, Array, Floats
from samplesize_power.distributions.hypergeometric import most_ones, upper_tail
from samplesize_power.solving.certified import first_real, settled_size
from samplesize_power.solving.elementwise import anywhere
from samplesize_power.solving.equation import TINY

#: Probabilities that differ by this factor are taken as equal, as 1/32 and its betainc are.
TIE = 1 + 1e-12
_MIRRORED: dict[str, Alternative] = {"larger": "smaller", "smaller": "larger"}
_PIECES = 64


def at_least(k: Floats, n: Floats, rate: Floats, population: Floats | None = None) -> Array:
    """Return the chance of `k` or more successes in `n` trials."""
    if population is not None:
        return upper_tail(k, n, most_ones(rate, population), population)
    return np.where(k > n, 0.0, np.where(k > 0, betainc(k, n - k + 1, rate), 1.0))


def at_most(k: Floats, n: Floats, rate: Floats, population: Floats | None = None) -> Array:
    """Return the chance of `k` or fewer successes in `n` trials."""
    return at_least(n - k, n, 1 - rate, population)


def likely_counts(n: float, rate: float, tail: float = 1e-16) -> Array:
    """Return the numbers of successes, but for a `tail` on each side by Bernstein's bound."""
    mean, room = n * rate, -log(tail) / 3
    reach = room + np.sqrt(room**2 + 6 * room * mean * (1 - rate))
    return np.arange(max(np.ceil(mean - reach), 0), min(mean + reach, n) // 1 + 1)


def likely_chances(n: float, rate: float) -> tuple[Array, Array]:
    """Return the `likely_counts` and their chances."""
    if rate in (0, 1):
        return np.array([float(n * rate)]), np.ones(1)
    counts = likely_counts(n, rate)
    # Multiplying up the ratios of neighbours is several times faster than scipy's pmf.
    logs = np.zeros(len(counts))
    np.cumsum(np.log((n - counts[:-1]) / counts[1:] * (rate / (1 - rate))), out=logs[1:])
    chances = np.exp(logs - logs.max())
    return counts, chances / chances.sum()


def is_detectable(effect: float, alternative: Alternative) -> bool:
    """Return whether enough data would bring the power to 1."""
    return (effect > 0 and alternative != "smaller") or (effect < 0 and alternative != "larger")


def reaches(power: Floats, target: float) -> bool:
    """Return whether a power is at least the target, but for rounding."""
    return bool(power >= target * (1 - 1e-15 - (TIE - 1) * (1 - target)))


def critical_count(
    n: Floats, rate: Floats, level: Floats, population: Floats | None = None
) -> Floats:
    """Return the least count whose upper tail is within `level`; ``n + 1`` if there is none."""
    z = -ndtri(level)
    variance = n * rate * (1 - rate) * (1 if population is None else 1 - n / population)
    guess = n * rate + z * np.sqrt(variance) + (z * z - 1) * (1 - 2 * rate) / 6
    k = np.minimum(np.maximum(np.ceil(guess + 0.5), 1), n + 1)
    while anywhere(short := at_least(k, n, rate, population) > level):
        k = k + short
    while anywhere(spare := (at_least(k - 1, n, rate, population) <= level) & (k > 1)):
        k = k - spare
    return k


def rejection_rate(
    first: Floats,
    last: Floats,
    null: Floats,
    rate: Floats,
    alpha: Floats,
    alternative: Alternative,
    population: Floats | None = None,
) -> Array:
    """Bound the test's power from below for all sizes from `first` to `last`; exact if equal."""
    level = np.minimum(alpha * TIE, 1 - 1e-9) / (2 if alternative == "two-sided" else 1)
    power: Floats = 0.0
    critical = None
    if alternative != "smaller":
        critical = critical_count(last, null, level, population)
        power += at_least(critical, first, rate, population)
    if alternative != "larger":
        if critical is None or first is not last or anywhere(null != 0.5):
            critical = critical_count(first, 1 - null, level, population)
        power += at_most(first - critical, last, rate, population)
    return np.minimum(power, 1.0)


def exact_test_size(
    null: float,
    rate: float,
    alpha: float,
    power: float,
    alternative: Alternative,
    population: float | None = None,
) -> float:
    """Return the first size from which the test always has `power`, or NaN."""
    if not is_detectable(rate - null, alternative):
        return nan
    if null > 0.5:  # A block's bound gives away its expected successes, so count the rarer kind.
        null, rate, alternative = 1 - null, 1 - rate, _MIRRORED.get(alternative, alternative)

    def holds(first: int, last: int) -> bool:
        pieces = min(last - first + 1, _PIECES)
        edges = first + (last - first + 1.0) * np.arange(pieces + 1) // pieces
        least = rejection_rate(
            edges[:-1], edges[1:] - 1, null, rate, alpha, alternative, population
        ).min()
        return reaches(least, power)

    # By Chernoff's bound, a cut between the two rates is rarely enough crossed from either side.
    cuts = np.linspace(null, rate, 33)[1:-1]
    for_level = log(2 / alpha) / divergence(cuts, null)
    for_power = -np.log1p(-power) / divergence(cuts, rate)
    safe = np.maximum(for_level, for_power).min()
    safe = safe if population is None else min(safe, population - 1)
    return settled_size(holds, safe, safe / 8)


def exact_test_level(
    sizes: Array,
    weights: Array,
    null: float,
    rate: float,
    power: float,
    alternative: Alternative,
    population: float | None = None,
) -> float:
    """Return the least alpha that gives `power` when the size is random, or NaN."""
    below, above = np.full((2, len(sizes)), nan)

    def suffices(alpha: float) -> bool:
        # The search only narrows, so a size whose power is the same at both ends is settled.
        nonlocal below, above
        between, unsettled = below.copy(), below != above
        rest = sizes[unsettled]
        between[unsettled] = rejection_rate(rest, rest, null, rate, alpha, alternative, population)
        enough = reaches(weights @ between, power)
        below, above = (below, between) if enough else (between, above)
        return enough

    size = weights @ sizes
    cut = size * abs(rate - null) - ndtri(power) * np.sqrt(size * rate * (1 - rate)) - 0.5
    guess = ndtr(-cut / np.sqrt(size * null * (1 - null))) * (
        2 if alternative == "two-sided" else 1
    )
    alpha = first_real(suffices, TINY, 1.0, guess) * TIE
    return alpha if 2 * TINY < alpha < 1 else nan


def divergence(seen: Floats, rate: Floats) -> Array:
    """Return the Kullback-Leibler divergence of a rate seen from the true one, as Chernoff uses."""
    return np.maximum(rel_entr(seen, rate) + rel_entr(1 - seen, 1 - rate), 0.0)
