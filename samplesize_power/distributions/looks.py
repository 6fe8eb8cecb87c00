"""The chances that a normal statistic, watched as data accrue, first crosses a bound at each look.

The score, z times the root of the information, is a Brownian motion. Its density among the
studies that are still running is carried from look to look on Gauss-Legendre nodes.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import copysign, inf, log, pi, sqrt

import numpy as np
from scipy.special import ndtr, ndtri, roots_legendre

from samplesize_power._types import Array

#: With no lower bound, z is followed this many standard deviations down, which leaves out 1e-12.
_OPEN_REACH = 7.0
#: A normal density underflows this many standard deviations out.
_FULL_REACH = 38.0
#: Nodes for each standard deviation of the integrand. Chances are then good to about 1e-9.
_DENSITY = 1.6
_ROOT_2PI = sqrt(2 * pi)
_legendre = cache(roots_legendre)


class Walk:
    """The studies that reach a look, without having stopped before.

    Parameters
    ----------
    times : sequence of float
        The information at each look, increasing.
    drift : float
        The mean of z at an information of 1.
    """

    def __init__(self, times: Sequence[float], drift: float = 0.0) -> None:
        self._times, self._drift, self._look = times, drift, 0
        self._mass = np.ones(1)
        self._enter(np.zeros(1), 0.0)

    def _enter(self, scores: Array, before: float) -> None:
        """Step from the scores at the last look. Lengths are kept in units of the step's spread."""
        time = self._times[self._look]
        self._spread = sqrt(time - before)
        self._means = scores / self._spread + self._drift * self._spread
        self._unit = sqrt(time) / self._spread
        self._centre = self._drift * sqrt(time)

    def above(self, z: float) -> float:
        """Return the chance of reaching this look, with a statistic of `z` or more."""
        return float(self._mass.dot(ndtr(self._means - z * self._unit)))

    def below(self, z: float) -> float:
        """Return the chance of reaching this look, with a statistic of `z` or less."""
        return float(self._mass.dot(ndtr(z * self._unit - self._means)))

    def density(self, z: float) -> float:
        """Return the derivative of `below`."""
        gaps = z * self._unit - self._means
        return float(self._mass.dot(np.exp(-0.5 * gaps * gaps))) * self._unit / _ROOT_2PI

    def quantile(self, chance: float, side: int) -> float:
        """Return the z with this chance above it, for a side of 1, or below it, for -1."""
        if chance < 1e-290:
            return side * inf
        if chance >= self._mass.sum() * (1 - 1e-9):
            return -side * inf
        # Had no study stopped, the normal quantile would be the answer.
        start = side * self._centre - float(ndtri(chance))
        if side < 0:
            return _invert(self.below, self.density, chance, -start, -inf, inf)
        return -_invert(
            lambda z: self.above(-z), lambda z: self.density(-z), chance, -start, -inf, inf
        )

    def inner_quantile(self, chance: float, most: float) -> float:
        """Return the z, up to `most`, with this chance between it and its negative."""

        def within(z: float) -> float:
            return self.below(z) - self.below(-z)

        if within(most) <= chance:
            return most
        # Over a narrow range the density is flat, and a difference of two tails has no digits.
        flat = chance / max(2 * self.density(0.0), 1e-300)
        if flat < 1e-5:
            return flat
        start = min(max(abs(self._centre) + float(ndtri(chance)), min(flat, 0.5)), most)
        return _invert(within, lambda z: self.density(z) + self.density(-z), chance, start, 0, most)

    def go_on(self, *regions: tuple[float, float]) -> None:
        """Move to the next look, with the studies whose z lies in one of the regions."""
        time = self._times[self._look]
        self._look += 1
        # The integrand is the density that the last step left, times the next step's kernel.
        sharpness = sqrt(self._unit**2 + time / (self._times[self._look] - time))
        pieces = [self._nodes(low, high, sharpness) for low, high in regions]
        z, weights = pieces[0] if len(pieces) == 1 else np.hstack(pieces)
        kernel = np.subtract.outer(z * self._unit, self._means)
        kernel *= kernel
        kernel *= -0.5
        density = np.exp(kernel, out=kernel).dot(self._mass)
        self._mass = density * weights * (self._unit / _ROOT_2PI)
        self._enter(z * sqrt(time), time)

    def _nodes(self, low: float, high: float, sharpness: float) -> tuple[Array, Array]:
        low = max(low, self._centre - (_OPEN_REACH if low == -inf else _FULL_REACH))
        high = min(high, self._centre + _FULL_REACH)
        half = max(high - low, 0.0) / 2
        # Counts go up in eights, so that few sets of nodes are ever computed.
        nodes, weights = _legendre(8 * int(_DENSITY * half * sharpness / 4 + 1.75))
        return nodes * half + (low + half if half else 0.0), weights * half


def _invert(
    cumulative: Callable[[float], float],
    density: Callable[[float], float],
    chance: float,
    z: float,
    low: float,
    high: float,
) -> float:
    """Apply Newton's method to the log of a cumulative chance, and bisect where it overshoots."""
    for _ in range(100):
        reached, slope = cumulative(z), density(z)
        low, high = (z, high) if reached < chance else (low, z)
        if reached > 0 and slope > 0:
            step = min(max(log(chance / reached) * reached / slope, -2.0), 2.0)
        else:
            step = copysign(2.0, chance - reached)
        if abs(step) < 1e-6:
            return z + step
        z = z + step if low < z + step < high else (low + high) / 2
    return z


def crossings(
    times: Sequence[float], lower: Sequence[float], upper: Sequence[float], drift: float
) -> Array:
    """Return a row a look: the chances that z first leaves its bounds there, below and above."""
    walk, chances = Walk(times, drift), np.zeros((len(times), 2))
    for look, (low, high) in enumerate(zip(lower, upper, strict=True)):
        chances[look] = walk.below(low), walk.above(high)
        if look + 1 < len(times):
            walk.go_on((low, high))
    return chances
