"""Solve a formula for any one of its arguments, or say why that cannot be done."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Flags, Floats
from samplesize_power.solving.design import UNKNOWN, Design
from samplesize_power.solving.domains import Domain, Rule, domain_of
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where
from samplesize_power.solving.roots import TOLERANCE, find_root

#: How far a search goes where a domain has no end.
TINY, HUGE = 1e-300, 1e100
#: A root is returned only if substituting it gives the target to this, on the scale of `score`.
AGREEMENT = 1e-6
#: The same for a root bracketed by neighbouring floats, which score far apart next to 1.
_COARSE_AGREEMENT = 0.01
_ROUNDING = 1e-10
_WORST = 1000.0


def score(output: str, value: Floats) -> Floats:
    """Put an output on a scale that rises with merit, and is nearly straight in the searches."""
    raw = ndtri(clip(value, 0.0, 1.0)) if output == "power" else -np.log(value)
    return where(raw > -_WORST, where(raw < _WORST, raw, _WORST), -_WORST)


class Ray(NamedTuple):
    """The values ``origin + direction * distance``, along which a formula is monotone.

    Attributes
    ----------
    start : float or ndarray
        The distance to try first.
    slope : float or ndarray
        1 where the score rises with the distance, and -1 where it falls.
    origin : float or ndarray, optional
        By default the ray is the whole of a positive domain.
    """

    start: Floats
    slope: Floats = 1.0
    origin: Floats | None = None
    direction: float = 1.0

    def span(self, domain: Domain) -> tuple[Floats, Floats, Floats]:
        """Return the origin, and the least and greatest distance from it within a domain."""
        origin, near, far = 0.0 if self.origin is None else self.origin, domain.low, domain.high
        if self.origin is not None:
            near, far = 0.0, far - origin if self.direction > 0 else origin - near
        if domain.ends[self.direction > 0] in "()":
            far = far * (1 - 1e-15)
        return origin, clip(near, TINY, HUGE), clip(far, TINY, HUGE)


@dataclass(slots=True)
class Equation:
    """``output = formula(design)``, where the output is power, a margin or a tail probability.

    A subclass says where to look for each unknown.
    """

    output: str
    formula: Callable[[Design], Floats]
    rules: Mapping[str, Rule]

    def rays(self, unknown: str, domain: Domain, design: Design) -> Iterable[Ray]:
        """Give the rays to search, each for the rows that the earlier ones left unsolved."""
        raise NotImplementedError

    def search(self, unknown: str, design: Design) -> Floats | None:
        """Solve outright for an unknown in which the formula is not monotone, or give None."""
        return None

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""
        if unknown == self.output:
            value = self.formula(design)
            return where(value >= 1, np.nan, value) if unknown == "alpha" else value
        if (found := self.search(unknown, design)) is not None:
            reached = design.replace(**{unknown: found}).apply(self.formula, np.isfinite(found))
            surplus = score(self.output, reached) - score(self.output, design[self.output])
            return where(surplus > -AGREEMENT, found, np.nan)
        return self.by_rays(unknown, design)

    def by_rays(self, unknown: str, design: Design) -> Floats:
        """Solve for an argument in which the formula is monotone."""
        domain = domain_of(unknown, self.rules, design)
        value: Floats = UNKNOWN
        for ray in self.rays(unknown, domain, design):
            value = where(value == value, value, self._invert(unknown, domain, ray, design))
            if not anywhere(value != value):
                break
        return value

    def _invert(self, unknown: str, domain: Domain, ray: Ray, design: Design) -> Floats:
        """Search a ray, over the log of the distance."""
        output, formula, direction, slope = self.output, self.formula, ray.direction, ray.slope
        origin, nearest, farthest = ray.span(domain)
        # A level stretch that meets the target but for rounding must count as meeting it.
        target = score(output, design[output]) - _ROUNDING * domain.steps
        columns = origin, slope, target

        def residual(d: Design, at: Floats, origin: Floats, slope: Floats, goal: Floats) -> Floats:
            value = formula(d.replace(**{unknown: origin + direction * np.exp(at)}))
            return slope * (score(output, value) - goal)

        low, high = np.log(nearest), np.log(farthest)
        position, miss = find_root(residual, design, np.log(ray.start), low, high, *columns)
        if domain.steps:
            position = clip(position + 3 * TOLERANCE * slope, low, high)
            miss = design.apply(residual, True, position, *columns)
        distance = where(position <= low, nearest, np.exp(position))
        value = origin + direction * where(position >= high, farthest, distance)
        bracketed = (low < position) & (position < high)
        agrees = magnitude(miss) < where(bracketed, _COARSE_AGREEMENT, AGREEMENT)
        if agrees is np.True_:
            return value
        # At a closed end, or past a step, the first value that suffices is the answer.
        first: Flags = (domain.ends[0] == "[") & (value == domain.low)
        first = first | (domain.ends[1] == "]") & (value == domain.high)
        first = first | domain.steps & (position > low)
        return where(agrees | first & (slope * miss > 0), value, np.nan)

    def limits(self, unknown: str, design: Design) -> tuple[str, bool]:
        """Say what one design can reach, and whether that falls short of the target."""
        if unknown == self.output:
            if unknown == "alpha":
                return "the bound says nothing at this size. Raise nobs or the margin.", False
            return "the formula cannot be evaluated for this design.", False
        output, target = self.output, design[self.output]
        domain = domain_of(unknown, self.rules, design)
        ray = next(iter(self.rays(unknown, domain, design)))
        origin, *distances = ray.span(domain)
        ends = [np.float64(origin + ray.direction * distance) for distance in distances]
        reached = {end: self.formula(design.replace(**{unknown: end})) for end in ends}
        ends = ends if ray.slope > 0 else ends[::-1]
        worst, best = sorted(ends, key=lambda end: float(score(output, reached[end])))
        if np.isnan(reached[best]):
            return f"the sample is worth too little for any {unknown}.", False
        if score(output, reached[best]) < score(output, target):
            limit = _approach(unknown, best, reached[best])
            return f"{output}={target:.6g} is out of reach: at best, {output} {limit}.", True
        if score(output, reached[worst]) > score(output, target):
            limit = f"{output} {_approach(unknown, worst, reached[worst])}"
            text = f"every {unknown} does better than {output}={target:.6g}: at worst, {limit}."
            return text, False
        return f"no {unknown} that floating point can hold gives {output}={target:.6g}.", False


def _approach(unknown: str, end: float, reached: Floats) -> str:
    if abs(end) >= HUGE:
        return f"tends to {reached:.6g} as {unknown} grows"
    if abs(end) <= TINY:
        return f"is {reached:.6g} at {unknown}={TINY if unknown == 'alpha' else 0:g}"
    return f"is {reached:.6g} at {unknown}={end:.10g}"
