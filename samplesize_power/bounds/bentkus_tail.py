"""Bentkus's bound on the tail of a mean of values in [0, 1], at the worst of a range of means.

The sum of such values lies below a binomial count B in convex order, so for every h < x it
reaches x with a chance of at most E(B - h)₊ / (x - h).
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import erfcx, ndtri

from samplesize_power._types import Array, Floats
from samplesize_power.bounds.ranged import largest_variance
from samplesize_power.distributions.binomial import at_least
from samplesize_power.solving.certified import SLACK, greatest_chance
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import clip
from samplesize_power.solving.equation import score
from samplesize_power.solving.roots import TOLERANCE, find_root

#: Cells under this many counts long get the dearer bound, whose error is of second order.
_SHORT = 0.02
_OFFSETS = np.arange(-25, 26) / 25
#: Cuts through a standard normal, its mean above each, and the distance between the two.
_CUTS = np.linspace(-8, 40, 961)
_MEANS_ABOVE = np.sqrt(2 / np.pi) / erfcx(_CUTS / np.sqrt(2))
_GAPS = _MEANS_ABOVE - _CUTS


def _excess(nobs: float, mean: Array, h: Array) -> tuple[Array, Array, Array]:
    """Return E(B - h)₊, P(B ≥ h) and P(B > h)."""
    reached, beyond = at_least(np.array([h, h + 1]), nobs, mean)
    excess = (nobs * mean - h) * beyond + (nobs - h) * mean * (reached - beyond)
    return np.maximum(excess, 0), reached, beyond


def upper_tail(nobs: float, mean: Array, margin: Floats) -> tuple[Array, Array]:
    """Bound the chance that the average exceeds its mean by more than `margin`; give h too."""
    limit, std = nobs * (mean + margin), np.sqrt(nobs * mean * (1 - mean))
    h = np.floor(limit - std * np.interp(nobs * margin / std, _MEANS_ABOVE, _GAPS) + 0.5)
    tail, hinge = np.zeros(len(mean)), np.full(len(mean), nobs, float)
    # Every h gives a bound. The best is the first above which B averages the limit, and after
    # one step Newton's method comes down to it from above.
    rows, moves, may_rise = np.arange(len(mean)), limit < nobs, True
    h = clip(h, 0, np.ceil(limit) - 1)
    while moves.any():
        rows, mean, limit, h = rows[moves], mean[moves], limit[moves], h[moves]
        excess, reached, beyond = _excess(nobs, mean, h)
        tail[rows], hinge[rows] = excess / (limit - h), h
        step = (limit - h - excess / beyond) / (excess / beyond - excess / reached)
        better = clip(h + np.ceil(step), 0, np.ceil(limit) - 1)
        moves, h, may_rise = (better < h) | (may_rise & (better > h)), better, False
    return tail, hinge


def cell_tail(nobs: float, margin: float, side: float, left: Array, right: Array) -> Array:
    """Bound the upper tail, or both for side 0, for every mean from `left` to `right`."""
    if not side:
        left, right = np.concatenate([left, 1 - right]), np.concatenate([right, 1 - left])
    shape, length = (1 if side else 2, -1), right - left
    if not 0 < nobs * length.max() < _SHORT:
        # Every deviation from such a mean lies in [-right, 1 - left], so rescale that to [0, 1].
        tail, _ = upper_tail(nobs, right / (1 + length), margin / (1 + length))
        return tail.reshape(shape).sum(axis=0)

    # In a short cell one h serves throughout. E(B - h)₊ is convex in the mean, so the bound is
    # under a ratio of two lines, which bulges but little above the line between its ends.
    start, h = upper_tail(nobs, left, margin)
    room = np.where(h < nobs, nobs * (left + margin) - h, 1)
    end = _excess(nobs, right, h)[0] / (room + nobs * length)
    if side:
        return np.maximum(start, end)
    bulge = np.maximum(end - start, 0) * nobs * length / (4 * room)
    return (start.reshape(shape) + end.reshape(shape)[::-1]).max(0) + bulge.reshape(shape).sum(0)


def _fold(side: float, low: float, high: float) -> tuple[float, float]:
    """Mirror the means, so that a lower tail is an upper one and a pair is not tried twice."""
    if side:
        return (low, high) if side > 0 else (1 - high, 1 - low)
    return min(low, 1 - high), min(high, 1 - low, 0.5)


def likely_tail(nobs: float, margin: float, side: float, low: float, high: float) -> float:
    """Return the bound at a few of the likeliest worst means, which is at most `worst_tail`."""
    low, high = _fold(side, low, high)
    # Skewness moves a single tail's peak a little below 1/2. Zoom in on the best of its ripples.
    cut = np.interp(2 * margin * nobs**0.5, _MEANS_ABOVE, _CUTS)
    centre = clip(0.5 - abs(side) * cut / (6 * nobs**0.5), low, high)
    for span in 1 / nobs, 0.04 / nobs:
        means = clip(centre + span * _OFFSETS, low, high)
        tails = cell_tail(nobs, margin, side, means, means)
        centre = means[tails.argmax()]
    return tails.max()


@lru_cache(maxsize=256)
def worst_tail(nobs: float, margin: float, side: float, low: float, high: float) -> float:
    """Return a certified maximum of the bound over the means from `low` to `high`."""
    return greatest_chance(
        lambda left, right: cell_tail(nobs, margin, side, left, right),
        *_fold(side, low, high),
        known=likely_tail(nobs, margin, side, low, high),
    )


@lru_cache(maxsize=256)
def likely_margin(nobs: float, tail: float, side: float, low: float, high: float) -> float:
    """Invert `likely_tail`, with room left so that this is nearly always `worst_margin`."""
    tail = tail * (1 - 0.9 * tolerance(tail))
    z = -ndtri(tail / (2 - abs(side)))
    spread = float(np.sqrt(largest_variance(low, high) / nobs))
    guess = spread * np.interp(z, _CUTS, _MEANS_ABOVE) + 0.01 / nobs
    return _invert(lambda margin: likely_tail(nobs, margin, side, low, high), tail, guess, SLACK)


def tolerance(tail: float) -> float:
    """Return the share by which the bound at `worst_margin` may fall short of `tail`."""
    # A certified maximum is dear, and only smooth to within its slack, so aim for a band.
    return SLACK * (4 + 200 * (1 - tail))


@lru_cache(maxsize=256)
def worst_margin(nobs: float, tail: float, side: float, low: float, high: float) -> float:
    """Invert `worst_tail`, erring upward."""
    case = (side, low, high)
    guess, band = likely_margin(nobs, tail, *case), tolerance(tail)
    return _invert(lambda margin: worst_tail(nobs, margin, *case), tail, guess, band)


def _invert(bound: Callable[[float], float], tail: float, guess: float, band: float) -> float:
    """Return a margin at which the bound is under `tail` by at most `band`, or jumps past it."""
    goal = score("alpha", tail)

    def residual(d: Design, position: float) -> Floats:
        surplus = score("alpha", bound(np.exp(position))) - goal
        return 0.0 if 0 <= surplus < band else (surplus - band / 2) / (2 * goal + 1)

    position, miss = find_root(residual, Design(), np.log(guess), np.log(1e-16), 0.0)
    return np.float64(np.exp(position + 3 * TOLERANCE if miss < 0 else position))
