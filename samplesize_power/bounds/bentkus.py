"""Bentkus's inequality: Hoeffding's guarantee from less data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Values
from samplesize_power.bounds.base import SIDES, Formula, Pair, bound_terms, fall_back, reach, width
from samplesize_power.bounds.bentkus_tail import (
    likely_margin,
    likely_tail,
    tolerance,
    worst_margin,
    worst_tail,
)
from samplesize_power.bounds.ranged import (
    EXACT_SIZES,
    RANGED_DOMAINS,
    RangedBound,
    each_row,
    row_means,
)
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.certified import MAX_NOBS, first_whole
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain
from samplesize_power.solving.elementwise import where


def _effects(mean_range: Pair) -> Domain:
    low, high = mean_range
    return Domain(low - high, high - low, "[]", note="No effect can exceed the range of the mean.")


def _cover(distance: float, parts: list[tuple[float, float]], means: tuple[float, float]) -> float:
    """Return the least size at which the margins of some (tail, side) add up to `distance`."""
    *spent, (tail, side) = parts

    def suffices(nobs: int) -> bool:
        # The quick bound goes first: where it fails, so does the certified one.
        for margin, bound in (likely_margin, likely_tail), (worst_margin, worst_tail):
            spare = distance - sum(margin(nobs, *part, *means) for part in spent)
            if spare <= 0 or bound(nobs, spare, side, *means) > tail:
                return False
        return True

    if not distance > 0:
        return np.nan
    nobs = np.ceil(min(1 / distance**2, MAX_NOBS))
    for _ in range(2):  # Margins fall nearly as the square root of the size.
        needed = sum(likely_margin(nobs, *part, *means) for part in parts)
        nobs = np.ceil(min(nobs * (needed / distance) ** 2, MAX_NOBS)) or 1
    return first_whole(suffices, nobs)


def _size_for_margin(d: Design) -> float:
    return _cover(np.float64(d.margin / d.call(width)), [(d.alpha / d.n_models, 0)], row_means(d))


def _size_for_power(d: Design) -> float:
    parts = [(d.alpha / d.n_models, SIDES[d.alternative]), (1 - d.power, float(d.call(fall_back)))]
    return _cover(np.float64(d.call(reach)), parts, row_means(d))


@dataclass(frozen=True, eq=False, repr=False)
class BentkusPower(RangedBound):
    """Guaranteed precision and power for the mean of bounded values, by Bentkus's inequality.

    It assumes no more than Hoeffding's inequality, and at the usual levels asks for a quarter
    less data. The margin and the effect size, a shift of the mean, are in the units of the
    values. Sizes are whole numbers up to ten million.

    Parameters
    ----------
    mean_range : (float, float), optional
        Limits within which the true mean is known to lie, and for a test the null as well.
    bounds : (float, float)
        The least and greatest possible value. The ends of both ranges may be array_like.
    n_models : int or array_like
        The number of models scored on the same sample, for all of which the guarantee holds.
    dependence : Series, DataFrame, array_like, EffectiveSampleSize or float, optional
        Pilot data or a fixed design effect. The result is then approximate, and a factor under 1
        is not applied.

    See Also
    --------
    BinomialPower : Less data still, for values of 0 or 1.
    StagedEvaluation : Stop as soon as the margin is met.

    Notes
    -----
    The bound compares the sum with a binomial count of the same mean. Its worst case over
    `mean_range` is found by branch and bound, which never understates it.

    References
    ----------
    Kuchibhotla and Zheng, "Near-optimal confidence sequences for bounded random variables", ICML
    2021, for Bentkus's bounds beside Hoeffding's and Bernstein's.

    Examples
    --------
    >>> BentkusPower().solve_precision(margin=0.05, alpha=0.05)
    547
    >>> BentkusPower(mean_range=(0, 0.15)).solve_precision(margin=0.05, alpha=0.05)
    278
    """

    mean_range: tuple[Values, Values] | None = None
    bounds: tuple[Values, Values] = (0, 1)
    n_models: Values = 1

    _domains: ClassVar = {
        **{name: rule for name, rule in RANGED_DOMAINS.items() if name != "effect_size"},
        "effect_size": _effects,
        "nobs": EXACT_SIZES,
    }
    _terms = bound_terms("Bentkus")
    _curve_points: ClassVar = 30

    def _unit_tail(self, d: Design, distance: Floats, side: Floats) -> Floats:
        return each_row(worst_tail, distance, side, d)

    def _unit_margin(self, d: Design, tail: Floats, side: Floats) -> Floats:
        return each_row(worst_margin, tail, side, d)

    def _least_size(self, question: Question, d: Design) -> Floats:
        return d.each(_size_for_power if question == "power" else _size_for_margin)

    def _invert_power(
        self, unit_tail: Formula, unit_margin: Formula, unknown: str, d: Design
    ) -> Floats:
        invert = super()._invert_power

        def solve(tail: Formula, margin: Formula, d: Design) -> Floats:
            found = invert(tail, margin, unknown, d)
            if unknown != "alpha":
                return found
            # The test's margin errs upward, so leave it that room: a small power has none to spare.
            return np.minimum(found * (1 + tolerance(found / d.n_models)), 1 - 1e-15)

        # The quick bound never asks for more, so its answer stands if the certified power agrees.
        quick = solve(
            lambda d, distance, side: each_row(likely_tail, distance, side, d),
            lambda d, tail, side: each_row(likely_margin, tail, side, d),
            d,
        )
        reached = d.replace(**{unknown: quick}).apply(
            lambda rows: rows.call(self._power), np.isfinite(quick)
        )
        short = np.isnan(reached) | (reached < d.power)
        return where(short, d.apply(partial(solve, unit_tail, unit_margin), short), quick)
