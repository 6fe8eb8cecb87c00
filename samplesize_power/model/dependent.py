"""An equation written for independent observations, solved for dependent ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samplesize_power._types import Flags, Floats, Positions
from samplesize_power.dependence.base import Dependence
from samplesize_power.model.inquiry import Inquiry
from samplesize_power.model.samples import OneSample
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, domain_of, round_up
from samplesize_power.solving.elementwise import clip, where
from samplesize_power.solving.equation import AGREEMENT, HUGE
from samplesize_power.solving.roots import find_root

#: Every inflation factor has settled long before this size.
SETTLED = 1e15
_ROUNDING = 1 - 1e-9


@dataclass(slots=True)
class DependentEquation:
    """An equation that works on ``nobs / inflation(nobs)``.

    Attributes
    ----------
    counts_clusters : bool
        Whether the formula takes `cluster_df`, and so depends on more than the effective size.
    """

    equation: Inquiry
    dependence: Dependence
    sample: OneSample
    counts_clusters: bool

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""
        if self._is_composed(unknown):
            return self._composed(unknown).solve(unknown, design)
        if unknown == self.sample.size:
            return self.required(self.equation.solve(unknown, design), design)
        return self.deflated(partial(self.equation.solve, unknown), design)

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution."""
        size = self.sample.size
        if np.isnan(self.dependence.inflation(np.float64(2), design.series)):
            return f"its series is unusable: {self.dependence.caveat(design.series)}."
        if self._is_composed(unknown):
            return self._composed(unknown).explain(unknown, design)
        if unknown == size:
            return self.equation.explain(unknown, design)
        deflated, legal = self.deflate(design)
        if legal:
            return self.equation.explain(unknown, deflated)
        if self.counts_clusters and not self._has_clusters(design):
            return f"{size}={design.get(size):.6g} leaves a group with fewer than two clusters."
        domain = domain_of(size, self.equation.rules, design)
        return (
            f"{size}={design.get(size):.6g} is worth {deflated.get(size):.6g} "
            f"independent observations, and the method takes {domain.low:g} to {domain.high:g}."
        )

    def inflation(self, design: Design) -> Floats:
        """Return the factor by which a design's size overstates it."""
        return design.get(self.sample.size) / self._worth(self.dependence.effective, design)

    def log_error(self, design: Design) -> Floats | None:
        """Return the standard error of the log of the factor, if that was estimated."""
        size = clip(design.get(self.sample.size), 1.0, SETTLED)
        return self.dependence.log_error(size, design.series)

    def scaled_size(self, design: Design, factor: Floats) -> Floats:
        """Return the size that would be needed if the inflation were `factor` times as large."""
        worth = self._worth(self.dependence.assured, design)
        return np.maximum(
            self.required(worth * factor, design), worth * self.sample.least_inflation
        )

    def required(self, effective: Floats, design: Design) -> Floats:
        """Return the first size from which every larger one is worth `effective`."""
        return design.apply(self._inflate, np.isfinite(effective), effective)

    def deflated(self, formula: Callable[[Design], Floats], design: Design) -> Floats:
        """Evaluate a formula at a design's effective size."""
        deflated, legal = self.deflate(design)
        return deflated.apply(formula, legal)

    def _worth(self, of: Callable[[Floats, Positions], Floats], design: Design) -> Floats:
        def sequence(nobs: Floats) -> Floats:
            known = clip(nobs, 1.0, SETTLED)
            worth = of(known, design.series) * (nobs / known)
            # However alike its values, a sample is worth one of them.
            return clip(worth, clip(nobs, 0.0, 1.0), nobs / np.float64(self.sample.least_inflation))

        return self.sample.effective(sequence, design)

    def _has_clusters(self, design: Design) -> Flags:
        return self.sample.extremes(design)[0] >= 2 * design.cluster_size * _ROUNDING

    def deflate(self, design: Design) -> tuple[Design, Flags]:
        """Return the design at its effective size, and where that size is legal."""
        domain = domain_of(self.sample.size, self.equation.rules, design)
        worth = self._worth(self.dependence.effective, design)
        if domain.whole:
            worth = -round_up(-worth)
        legal: Flags = (worth >= domain.low * _ROUNDING) & (worth <= domain.high)
        deflated = design.replace(**{self.sample.size: worth})
        if self.counts_clusters:
            clusters = self.sample.total(design) / design.cluster_size
            df = clusters * design.cluster_share - self.sample.groups(design)
            deflated.cluster_df, legal = clip(df, 1.0, np.inf), legal & self._has_clusters(design)
        return deflated, legal

    def _is_composed(self, unknown: str) -> bool:
        """Return whether an unknown must be searched for through the deflation."""
        return unknown in self.sample.splits or (
            self.counts_clusters and unknown == self.sample.size
        )

    def _composed(self, unknown: str) -> Inquiry:
        def stepped(d: Design) -> Domain:
            # Where a group comes to be worth too little, the formula ends in a step.
            return domain_of(unknown, self.equation.rules, d)._replace(steps=True)

        formula = partial(self.deflated, self.equation.formula)
        return replace(
            self.equation, formula=formula, rules={**self.equation.rules, unknown: stepped}
        )

    def _inflate(self, design: Design, needed: Floats) -> Floats:
        def residual(d: Design, position: Floats, needed: Floats) -> Floats:
            d = d.replace(**{self.sample.size: np.exp(position)})
            return np.log(self._worth(self.dependence.assured, d) / needed)

        domain = domain_of(self.sample.size, self.equation.rules, design)
        start, low = np.log(needed), np.log(domain.low)
        shortfall = residual(design, start, needed)
        start = start - where(np.isnan(shortfall), 0.0, shortfall)
        position, miss = find_root(residual, design, start, low, np.log(HUGE), needed)
        size = where(position <= low, domain.low, np.exp(position))
        size = round_up(size) if domain.whole else size
        return where(miss > -AGREEMENT, size, np.nan)
