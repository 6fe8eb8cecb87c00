"""An equation written for independent observations, solved for dependent ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.dependence.base import Dependence, Worth
from samplesize_power.distributions.normal import critical_z
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import domain_of, round_up
from samplesize_power.solving.elementwise import clip, where
from samplesize_power.solving.equation import AGREEMENT, HUGE, Equation
from samplesize_power.solving.roots import find_root

#: Every inflation factor has settled long before this size.
SETTLED = 1e15
_Z95 = critical_z(0.05)


@dataclass(slots=True)
class DependentEquation:
    """An equation that works on ``nobs / inflation(nobs)``.

    Attributes
    ----------
    size : str
        The argument that counts observations.
    effective_size : callable
        Gives a design's effective size, from a function that gives one sequence's.
    splits : collection of str
        Other unknowns that change the lengths of the design's sequences.
    least_inflation : float
        The floor under the factor.
    """

    equation: Equation
    dependence: Dependence
    size: str
    effective_size: Callable[[Worth, Design], Floats]
    splits: Collection[str]
    least_inflation: float

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""
        if unknown == self.size:
            return self.required(self.equation.solve(unknown, design), design)
        if unknown in self.splits:
            return self._composed().solve(unknown, design)
        return self._deflated(lambda d: self.equation.solve(unknown, d), design)

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution."""
        if np.isnan(self.dependence.inflation(np.float64(2), design.series)):
            return f"its series is unusable: {self.dependence.caveat(design.series)}."
        if unknown == self.size:
            return self.equation.explain(unknown, design)
        if unknown in self.splits:
            return self._composed().explain(unknown, design)
        deflated, legal = self._deflate(design)
        if legal:
            return self.equation.explain(unknown, deflated)
        domain = domain_of(self.size, self.equation.rules, design)
        return (
            f"{self.size}={design.get(self.size):.6g} is worth {deflated.get(self.size):.6g} "
            f"independent observations, and the method takes {domain.low:g} to {domain.high:g}."
        )

    def inflation(self, design: Design) -> Floats:
        """Return the factor by which a design's size overstates it."""
        return design.get(self.size) / self._worth(self.dependence.effective, design)

    def size_limit(self, design: Design, side: int) -> Floats:
        """Return one end of a 95% range for a size solved with an estimated factor."""
        error = self.dependence.log_error(clip(design.get(self.size), 1.0, SETTLED), design.series)
        worth = self._worth(self.dependence.assured, design)
        limit = self.required(worth * np.exp(side * _Z95 * np.asarray(error)), design)
        return np.maximum(limit, worth * self.least_inflation)

    def _worth(self, of: Callable[[Floats, Floats], Floats], design: Design) -> Floats:
        def sequence(nobs: Floats) -> Floats:
            known = clip(nobs, 1.0, SETTLED)
            worth = of(known, design.series) * (nobs / known)
            # However alike its values, a sample is worth one of them.
            return clip(worth, clip(nobs, 0.0, 1.0), nobs / np.float64(self.least_inflation))

        return self.effective_size(sequence, design)

    def _deflate(self, design: Design) -> tuple[Design, Floats]:
        """Return the design at its effective size, and where that size is legal."""
        domain = domain_of(self.size, self.equation.rules, design)
        worth = self._worth(self.dependence.effective, design)
        if domain.whole:
            worth = -round_up(-worth)
        legal = (worth >= domain.low * (1 - 1e-9)) & (worth <= domain.high)
        return design.replace(**{self.size: worth}), legal

    def _deflated(self, formula: Callable[[Design], Floats], design: Design) -> Floats:
        deflated, legal = self._deflate(design)
        return deflated.apply(formula, legal)

    def _composed(self) -> Equation:
        # Where a group comes to be worth too little, the formula ends in a step.
        formula = partial(self._deflated, self.equation.formula)
        return replace(self.equation, formula=formula, steps=self.splits)

    def required(self, effective: Floats, design: Design) -> Floats:
        """Return the first size from which every larger one is worth `effective`."""
        design = design.replace(needed=effective)
        return design.apply(self._inflate, np.isfinite(effective))

    def _inflate(self, design: Design) -> Floats:
        def residual(d: Design) -> Floats:
            setattr(d, self.size, np.exp(d.position))
            return np.log(self._worth(self.dependence.assured, d) / d.needed)

        domain = domain_of(self.size, self.equation.rules, design)
        start, low = np.log(design.needed), np.log(domain.low)
        shortfall = residual(design.replace(position=start))
        start = start - where(np.isnan(shortfall), 0.0, shortfall)
        position, miss = find_root(residual, design, start, low, np.log(HUGE))
        size = where(position <= low, domain.low, np.exp(position))
        size = round_up(size) if domain.whole else size
        return where(miss > -AGREEMENT, size, np.nan)
