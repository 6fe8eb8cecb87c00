"""Bounds that take the worst case over a range of true means."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Values
from samplesize_power.bounds.base import BOUND_DOMAINS, MeanBound, Pair, width
from samplesize_power.data.labels import Layout
from samplesize_power.model.grammar import Basis
from samplesize_power.model.hypotheses import why_no_exact_size
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.certified import exact_sizes
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, Rule
from samplesize_power.solving.elementwise import clip

_INSTEAD = "HoeffdingPower or BernsteinPower"
#: The sizes at which a worst case is certified.
EXACT_SIZES = exact_sizes(_INSTEAD)
RANGED_DOMAINS: dict[str, Rule] = {
    **BOUND_DOMAINS,
    "mean_range[0]": lambda bounds: Domain(bounds[0], bounds[1], "[]"),
    "mean_range[1]": lambda bounds, mean_range: Domain(mean_range[0], bounds[1], "[]"),
}


def unit_means(mean_range: Pair, bounds: Pair) -> Pair:
    """Return the ends of the range of means, for values rescaled to [0, 1]."""
    low, high = (clip((end - bounds[0]) / width(bounds), 0.0, 1.0) for end in mean_range)
    return low, high


def row_means(d: Design) -> tuple[float, float]:
    """Return the `unit_means` of a single design."""
    low, high = d.call(unit_means)
    return np.float64(low), np.float64(high)


def largest_variance(low: Floats, high: Floats) -> Floats:
    """Return the variance of the most spread values on [0, 1] whose mean is in a range."""
    mean = clip(0.5, low, high)
    return mean * (1 - mean)


def each_row(
    formula: Callable[..., float], value: Floats, side: Floats, d: Design, *settings: str
) -> Floats:
    """Evaluate ``formula(nobs, value, side, low, high, *settings)`` for one design at a time."""

    def one(row: Design, value: float, side: float) -> float:
        arguments = (row.nobs, value, side, *row_means(row))
        return np.nan if np.isnan(sum(arguments)) else formula(*arguments, *map(row.get, settings))

    return d.each(one, value, side)


@dataclass(frozen=True, eq=False, repr=False)
class RangedBound(MeanBound):
    """A bound with a `mean_range` among its fields, which is the bounds by default."""

    _domains: ClassVar = RANGED_DOMAINS

    @cached_property
    def _settings(self) -> dict[str, Values]:
        settings = {"bounds[0]": 0, "bounds[1]": 1} | super()._settings
        settings.pop("mean_range", None)
        return {f"mean_range[{end}]": settings[f"bounds[{end}]"] for end in (0, 1)} | settings

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        return why_no_exact_size(d, _INSTEAD) if unknown == "nobs" else None

    def _admit(self, d: Design) -> Design:
        low, high = d.pair("mean_range")
        ends = {"mean_range[0]": np.minimum(low, d.average)}
        return super()._admit(d).replace(**ends, **{"mean_range[1]": np.maximum(high, d.average)})

    def _check_claim(self, d: Design, layout: Layout) -> None:
        seen = clip((d.average - d.pair("bounds")[0]) / d.call(width), 0.0, 1.0)
        self._warn_if_contradicted("mean_range", seen, clip(seen, *d.call(unit_means)), d, layout)

    def _basis(self, question: Question) -> Basis:
        basis = super()._basis(question)
        if vars(self)["mean_range"] is None:
            return basis
        subject = "The true mean lies" if question == "precision" else "The null and true means lie"
        return basis._replace(
            notes=[*basis.notes, f"{subject} in {self._range_text('mean_range')}."]
        )
