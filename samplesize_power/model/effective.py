"""An equation written for independent observations, solved along a sampling curve."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from samplesize_power._types import Flags, Floats
from samplesize_power.dependence.sampling import SETTLED, SamplingCurve, of_series
from samplesize_power.model.inquiry import Inquiry
from samplesize_power.model.samples import OneSample
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, Rule, domain_of, round_up
from samplesize_power.solving.elementwise import clip, where
from samplesize_power.solving.equation import AGREEMENT, HUGE
from samplesize_power.solving.roots import find_root

_ROUNDING = 1 - 1e-9


@dataclass(frozen=True, slots=True)
class CurveEquation:
    """An equation whose formula sees the effective size, and any `study_df`, of a curve.

    Attributes
    ----------
    equation : Inquiry
        The equation for independent observations.
    rules : mapping
        The domains of the sizes that are collected, which need not be those of effective ones.
    caveat : callable
        Says why a series is unusable.
    """

    equation: Inquiry
    curve: SamplingCurve
    sample: OneSample
    rules: Mapping[str, Rule]
    caveat: Callable[[int], str | None]

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""
        if self._is_composed(unknown):
            return self._composed(unknown).solve(unknown, design)
        if unknown == self.sample.size:
            return self.required(self.equation.solve(unknown, design), design)
        deflated, legal = self.deflate(design)
        return deflated.apply(partial(self.equation.solve, unknown), legal)

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution."""
        size = self.sample.size
        if np.isnan(self.curve.effective(np.float64(SETTLED), design.series)):
            return f"its series is unusable: {self.caveat(design.series)}."
        if unknown == size or unknown in self.sample.splits:
            is_inner = unknown == size and self.curve.df is None and self.curve.textbook is None
            return (self.equation if is_inner else self._composed(unknown)).explain(unknown, design)
        deflated, legal = self.deflate(design)
        if legal and self._is_composed(unknown):
            return self._composed(unknown).explain(unknown, design)
        if legal:
            return self.equation.explain(unknown, deflated)
        if not self._has_clusters(design):
            return f"{size}={design[size]:.6g} leaves a group with fewer than two clusters."
        domain = domain_of(size, self.equation.rules, design)
        return (
            f"{size}={design[size]:.6g} is worth {deflated[size]:.6g} "
            f"independent observations, and the method takes {domain.low:g} to {domain.high:g}."
        )

    def effective(self, design: Design, monotone: bool = False) -> Floats:
        """Return the size that is as good with independent observations; see the curve's."""

        def of_group(nobs: Floats) -> Floats:
            effective = self.curve.effective(nobs, design.series, monotone)
            least = self.sample.least_inflation
            return clip(effective, 0.0, nobs / least) if least else effective

        return self.sample.effective(of_group, design)

    def group_size(self, design: Design) -> Floats:
        """Return the mean size of a design's groups, at which its curve is read."""
        return clip(self.sample.total(design) / self.sample.groups(design), 1.0, SETTLED)

    def factors(self, design: Design) -> dict[str, Floats]:
        """Return the curve's factors on the variance, that for dependence first."""
        nobs, textbook = design[self.sample.size], self.curve.textbook
        at = self.group_size(design), design.series
        others = {name: function(*at) for name, function in self.curve.factors.items()}
        whole = (nobs if textbook is None else textbook(*at)) / self.effective(design)
        return {
            "dependence": whole / np.prod(np.broadcast_arrays(1, *others.values()), 0),
            **others,
        }

    def study_df(self, design: Design) -> Floats | None:
        """Return the degrees of freedom of the study's analysis, if the curve settles them."""
        if self.curve.df is None:
            return None
        groups = self.sample.groups(design)
        # Clusters are pooled over the groups. Series side by side are tested by their differences.
        count = clip(groups - 1, 1.0, np.inf) if self.curve.is_serial else groups
        df = self.curve.df(size := self.group_size(design), design.series)
        if self.curve.cluster_size is not None and self.equation.question == "power":
            # What unequal clusters cost in df stands for noise that grows in unequal groups.
            clusters = size / of_series(self.curve.cluster_size, design.series)
            spread = (self.sample.imbalance(design) - 1) * (1 - (df + 1) / clusters)
            df = df - (df + 1) * spread / (1 + spread)
        return clip(count * df, 1.0, np.inf)

    def deflate(self, design: Design, monotone: bool = False) -> tuple[Design, Flags]:
        """Return the design at its effective size, and where that size is legal."""
        domain = domain_of(self.sample.size, self.equation.rules, design)
        size = self.effective(design, monotone)
        if domain.whole:
            size = -round_up(-size)
        legal = (size >= domain.low * _ROUNDING) & (size <= domain.high)
        return design.replace(**{self.sample.size: size}), legal & self._has_clusters(design)

    def evaluate(self, formula: Callable[..., Floats], monotone: bool, design: Design) -> Floats:
        """Evaluate a formula at a design's effective size, and with any degrees of freedom."""
        deflated, legal = self.deflate(design, monotone)
        df = self.study_df(design)
        return deflated.apply(formula, legal) if df is None else deflated.apply(formula, legal, df)

    def required(self, effective: Floats, design: Design) -> Floats:
        """Return the first size from which every larger one is as good as `effective`."""
        return design.apply(self._inflate, np.isfinite(effective), effective)

    def is_monotone(self, solves_size: bool) -> bool:
        """Tell whether to read the curve's envelope. Power from a series never counts on a dip."""
        return solves_size or (self.curve.is_serial and self.equation.question == "power")

    def sizes(self, d: Design) -> Domain:
        """Return the sizes that may be planned."""
        domain = domain_of(self.sample.size, self.rules, d)
        low = clip(of_series(self.curve.least, d.series), domain.low, np.inf)
        # Precision may have a limit, as where chains stay apart or little precedes a step.
        may_stall = self.curve.is_serial or self.curve.textbook is not None
        high = clip(domain.high, 0.0, SETTLED) if may_stall else domain.high
        return domain._replace(low=low, high=high)

    def _has_clusters(self, design: Design) -> Flags:
        if self.curve.cluster_size is None or self.curve.df is None or self.curve.textbook:
            return True
        size = of_series(self.curve.cluster_size, design.series)
        return self.sample.extremes(design)[0] >= 2 * size * _ROUNDING

    def _is_composed(self, unknown: str) -> bool:
        """Return whether an unknown must be searched for through the deflation."""
        return self.curve.df is not None or unknown in self.sample.splits

    def _composed(self, unknown: str) -> Inquiry:
        is_size, rules = unknown == self.sample.size, self.rules

        def stepped(d: Design) -> Domain:
            # Where a group comes to be worth too little, the formula ends in a step.
            domain = self.sizes(d) if is_size else domain_of(unknown, self.rules, d)
            return domain._replace(steps=True)

        if is_size or unknown in self.sample.splits:
            rules = {**rules, unknown: stepped}
        formula = partial(self.evaluate, self.equation.formula, self.is_monotone(is_size))
        return replace(self.equation, formula=formula, rules=rules, guess=self._guess)

    def _guess(self, unknown: str, design: Design) -> Floats | None:
        if unknown != self.sample.size:
            deflated = design if unknown in self.sample.splits else self.deflate(design)[0]
            return self.equation.guess(unknown, deflated)
        guess = self.equation.guess(unknown, design)
        if guess is None or self.curve.textbook is None:
            return guess
        return self.required(guess, design)

    def _inflate(self, design: Design, needed: Floats) -> Floats:
        def residual(d: Design, position: Floats, needed: Floats) -> Floats:
            d = d.replace(**{self.sample.size: np.exp(position)})
            return np.log(self.effective(d, monotone=True) / needed)

        domain = self.sizes(design)
        low, high = np.log(domain.low), np.log(HUGE)
        start = np.log(needed)
        if self.curve.textbook is None:
            shortfall = residual(design, start, needed)
            start = start - where(np.isnan(shortfall), 0.0, shortfall)
        position, miss = find_root(residual, design, start, low, high, needed)
        size = where(position <= low, domain.low, np.exp(position))
        size = round_up(size) if domain.whole else size
        return where(miss > -AGREEMENT, size, np.nan)
