"""Solve a model for a test with interim looks, through a fixed test that stands in for it.

The stand-in has the sequential test's largest size. Its critical value is as hard to pass as the
efficacy bounds, and its power is what it has at the drift that the sequential test needs. The model
then allows for its own degrees of freedom, variances and dependence, and the bounds are computed
once for all effects. With few events no fixed test can stand in, and its answer only starts a
search over whole studies.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import chndtrinc, ndtr, ndtri

from samplesize_power._types import Array, Flags, Floats, Integers
from samplesize_power.distributions.normal import normal_power
from samplesize_power.model.estimate import sampling_at
from samplesize_power.model.planning import round_design
from samplesize_power.model.questions import PowerModel
from samplesize_power.model.rows import Solvable
from samplesize_power.sequential.boundaries import (
    Rule,
    SpendingTest,
    chances_at,
    critical_value,
    level_of_t,
    needed_drift,
    set_for_drift,
    set_for_power,
)
from samplesize_power.sequential.looks import futility_delay, is_small, look_sizes
from samplesize_power.sequential.study import Study
from samplesize_power.solving.certified import first_by_halves
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, domain_of, round_up
from samplesize_power.solving.equation import AGREEMENT, HUGE
from samplesize_power.solving.roots import find_root

ALPHAS = Domain(1e-12, 0.5, "[)", note="These are the limits with interim looks.")
#: Beyond this probit, a power is 0 or 1 to within rounding.
_CLEAR = 8.0
#: At this drift any design stops at once.
_SURE = 1e3
#: A search over whole studies ends at this many parts of its first answer.
_GRAINS = 1024.0
#: From this many degrees of freedom at the first look, t tests have a level within 0.001.
_FEW_DF = 30


def power_domain(alpha: Floats) -> Domain:
    """Return the powers for which there is a design."""
    return Domain(alpha, 1 - 1e-8, "(]", note="With interim looks, power must exceed alpha.")


@dataclass(frozen=True)
class SequentialEquation:
    """A model's equation for power, solved for the largest size of a sequential test."""

    model: PowerModel
    rule: Rule

    @property
    def fixed(self) -> Solvable:
        """The model's own equation."""
        return self.model._equation("power")

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""
        if unknown == "alpha":
            value = design.each(self._least_alpha)
        elif unknown == "power":
            value = self.outcomes(design, self.drift_of(design))[0]
        else:
            value = self.fixed.solve(unknown, self.stand_in(design))
        design = design.replace(**{unknown: value})
        if not np.any(small := self.is_small(design)):
            return value
        search = partial(self._by_studies, unknown)
        return np.where(small, design.each(search, wanted=small), value)[()]

    def is_small(self, d: Design) -> Flags:
        """Return which solved designs have too few events for the stand-in."""
        return is_small(self.model, d) & np.isfinite(d.effect_size + d.alpha)

    def study(self, root: Design) -> Study:
        """Return one design as a study in whole units. Its power, if any, sets the futility."""
        d = round_design(self.model, "power", None, root)
        drift = float(self.drift_of(d))
        test = self.test(float(d.alpha), float(d.power), drift)
        delay = futility_delay(self.model, self.rule, d, drift, 1 - test.beta)
        sizes = look_sizes(self.model, self.rule, d, root)
        return Study(self.model, d, test.delayed(float(delay)), sizes, drift)

    def _by_studies(self, unknown: str, d: Design) -> Floats:
        """Solve one design from a first answer, by the chances of the model's own statistic."""

        def power(d: Design) -> Floats:
            return self.study(d).chances(d.effect_size)[:, 0].sum()

        def suffices(value: float) -> bool:
            return bool(power(d.replace(**{unknown: np.float64(value)})) >= d.power)

        if unknown == "power":
            return power(d.replace(power=np.float64("nan")))
        start, domain = cast(float, d[unknown]), domain_of(unknown, self.model._domains, d)
        if unknown == self.model._sample.size:
            return first_by_halves(suffices, start, float(round_up(domain.low)))
        # Any other unknown is sought by its distance from the value at which power is least.
        origin = d.get("null", 0.0) if unknown == "effect_size" else 0.0
        domain, grain = ALPHAS if unknown == "alpha" else domain, (start - origin) / _GRAINS
        ends = np.nextafter(domain.low, np.inf), np.nextafter(min(float(domain.high), HUGE), 0)

        def value(grains: float) -> float:
            return float(np.clip(origin + grain * grains, *ends))

        # Past the end of the domain every number is the same design.
        holds = cache(suffices)
        return np.float64(value(first_by_halves(lambda grains: holds(value(grains)), _GRAINS, 1)))

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution."""
        if np.isnan(self.fixed.solve(unknown, design)):
            return self.fixed.explain(unknown, design)
        if unknown == "alpha":
            return f"with interim looks it lies outside {ALPHAS.low:g} to {ALPHAS.high:g}."
        return (
            f"a fixed sample can reach power={design.power:.6g}, but no {unknown} makes up for "
            "the cost of the interim looks. They cost least with spending='obrien-fleming' and "
            "futility=False."
        )

    def stand_in(self, d: Design) -> Design:
        """Return the design with the alpha and the power of the fixed test that stands in."""
        shape = np.broadcast(d.alpha, d.power).shape
        critical, drift = np.full((2, np.prod(shape, dtype=int)), np.nan)
        for (alpha, power), rows in _distinct(shape, d.alpha, d.power):
            if not alpha:
                continue
            critical[rows] = critical_value(self.rule, alpha)
            drift[rows] = needed_drift(self.rule, alpha, power) if power else np.nan
        alpha = self.rule.tails * ndtr(-critical.reshape(shape))
        return d.replace(alpha=alpha, power=self.fixed_power(alpha, drift.reshape(shape)))

    def drift_of(self, d: Design) -> Floats:
        """Return the drift of a design, at which a normal statistic has the stand-in's power."""
        stand_in = self.stand_in(d)
        power = stand_in.apply(partial(self.fixed.solve, "power"), d.is_complete("power"))
        drift = self.drift(stand_in.alpha, power)
        if not np.any(sure := power > 1 - 1e-12):
            return drift
        # A power of 1 to within rounding no longer tells how large the drift is.
        shift = np.maximum(drift, np.abs(sampling_at(self.model, d).shift(d)))
        return np.where(sure, np.minimum(shift, _SURE), drift)[()]

    def fixed_nobs(self, d: Design, reached: Floats) -> Floats:
        """Return the size of the fixed test with the power asked for, or else the one reached."""
        model, size = self.model, self.model._sample.size
        power = np.where(d.power > 0, d.power, reached)[()]
        drift = ndtri(power) - ndtri(d.alpha / self.rule.tails)
        d = d.replace(power=self.fixed_power(d.alpha, drift))
        solvable = d.is_complete(size) & (power > d.alpha) & (power < 1 - 1e-8)
        found = d.replace(**{size: d.apply(partial(self.fixed.solve, size), solvable)})
        return np.round(model._sample.total(round_design(model, "power", size, found)))

    def fixed_power(self, alpha: Floats, drift: Floats) -> Floats:
        """Return the power that a model's own formula gives at a drift toward the effect."""
        return normal_power(drift, alpha, "two-sided" if self.rule.two_sided else "larger")

    def drift(self, alpha: Floats, fixed_power: Floats) -> Floats:
        """Invert `fixed_power`."""
        critical = -ndtri(alpha / self.rule.tails)
        drift = critical + np.clip(ndtri(fixed_power), -_CLEAR, _CLEAR)
        if not self.rule.two_sided:
            return drift
        both_tails = np.sqrt(chndtrinc(critical**2, 1, 1 - np.clip(fixed_power, alpha, 1 - 1e-6)))
        # At a high power the far tail adds nothing, and the chi-square's inverse loses digits.
        return np.select([fixed_power <= alpha, fixed_power < 1 - 1e-6], [0, both_tails], drift)[()]

    def test(self, alpha: float, power: float, drift: float) -> SpendingTest:
        """Return the test that is set for a power or, where that is unknown, for a drift."""
        if power > 0:
            return set_for_power(self.rule, alpha, power)
        return set_for_drift(self.rule, alpha, drift)

    def outcomes(self, d: Design, drift: Floats, delay: Floats = 0.0) -> Array:
        """Return the power, then each look's chance to stop at the drift, then under the null."""

        def at(alpha: float, power: float, delay: float, drift: float) -> Array:
            bounds = self.test(alpha, power, drift).delayed(delay).bounds
            rejects, stops = chances_at(bounds, drift).T
            return np.concatenate([[rejects.sum()], stops, chances_at(bounds, 0.0)[:, 1]])

        shape = np.broadcast(d.alpha, d.power, drift).shape
        drifts = np.broadcast_to(drift, shape).ravel()
        table = np.full((len(drifts), 1 + 2 * len(self.rule.times)), np.nan)
        for levels, rows in _distinct(shape, d.alpha, d.power, delay):
            if len(rows := rows[np.isfinite(drifts[rows])]):
                table[rows] = tabulate(partial(at, *levels), drifts[rows])
        return np.clip(table, 0, 1).T.reshape(table.shape[1], *shape)

    def t_levels(self, d: Design, nobs: Array) -> dict[str, Floats]:
        """Return the level of t tests at these sizes, a row a look, unless it is alpha."""
        df = nobs - nobs[-1] + sampling_at(self.model, d).df
        if not np.any(few := df[0] < _FEW_DF):
            return {}
        levels, looks = np.ravel(d.alpha + 0 * df[0]), len(nobs)
        for (alpha, *counts), rows in _distinct(few.shape, few * d.alpha, *few * nobs, *few * df):
            if alpha:
                levels[rows] = level_of_t(self.rule, alpha, *np.reshape(counts, (2, looks)))
        return {"true_alpha": levels.reshape(few.shape)[()]}

    def _least_alpha(self, row: Design) -> Floats:
        def surplus(d: Design, position: Floats) -> Floats:
            stand_in = self.stand_in(d.replace(alpha=self.rule.tails * ndtr(position)))
            reached = self.fixed.solve("power", stand_in)
            return np.clip(ndtri(reached), -40, 40) - ndtri(stand_in.power)

        ends = ALPHAS.low, 0.999 * min(ALPHAS.high, row.power)
        low, high = (float(ndtri(end / self.rule.tails)) for end in ends)
        position, miss = find_root(surplus, row, np.float64(-2), low, high)
        # An exact test's power rises in steps, which leaves a miss at a true root.
        found = low < float(position) < high or abs(float(miss)) < AGREEMENT
        return self.rule.tails * ndtr(position) if found and miss == miss else np.nan


def _distinct(shape: tuple[int, ...], *columns: Floats) -> Iterator[tuple[list[float], Integers]]:
    """Yield each distinct row of some columns, with its positions. NaN comes as 0."""
    if not shape:
        yield [float(value) if value == value else 0.0 for value in columns], np.zeros(1, np.intp)
        return
    table = np.nan_to_num([np.broadcast_to(column, shape).ravel() for column in columns])
    order = np.lexsort(table)
    for rows in np.split(order, np.flatnonzero(np.diff(table[:, order]).any(axis=0)) + 1):
        if len(rows):
            yield table[:, rows[0]].tolist(), rows


def tabulate(function: Callable[[float], Array], drifts: Array) -> Array:
    """Evaluate a smooth function at each drift, through a polynomial where there are many."""
    if len(drifts) == 1:
        return function(drifts.item())[None]
    distinct, inverse = np.unique(drifts, return_inverse=True)
    values = []
    for piece in np.split(distinct, np.flatnonzero(np.diff(np.floor(distinct))) + 1):
        middle, half = (piece[0] + piece[-1]) / 2, (piece[-1] - piece[0]) / 2
        degree = 4 + int(12 * half)
        if len(piece) <= degree + 1:
            values.append(np.array([function(drift) for drift in piece.tolist()]))
            continue
        nodes = chebyshev.chebpts1(degree + 1)
        known = np.array([function(drift) for drift in (middle + half * nodes).tolist()])
        series = chebyshev.chebfit(nodes, known, degree)
        values.append(chebyshev.chebvander((piece - middle) / half, degree) @ series)
    return np.concatenate(values)[inverse]
