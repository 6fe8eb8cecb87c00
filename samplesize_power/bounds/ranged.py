"""Bounds that take the worst case over a range of true means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.bounds.base import BOUND_DOMAINS, MeanBound, limits, width
from samplesize_power.data.labels import Layout
from samplesize_power.model.grammar import Question
from samplesize_power.solving.certified import exact_sizes, why_no_size
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, Rule
from samplesize_power.solving.elementwise import clip

_INSTEAD = "HoeffdingPower or BernsteinPower"
#: The sizes at which a worst case is certified.
EXACT_SIZES = exact_sizes(_INSTEAD)
RANGED_DOMAINS: dict[str, Rule] = {
    **BOUND_DOMAINS,
    "mean_range[0]": lambda d: Domain(*limits(d), "[]"),
    "mean_range[1]": lambda d: Domain(limits(d, "mean_range")[0], limits(d)[1], "[]"),
}


def unit_means(d: Design) -> tuple[Floats, Floats]:
    """Return the ends of the range of means, for values rescaled to [0, 1]."""
    low, high = (clip((end - limits(d)[0]) / width(d), 0.0, 1.0) for end in limits(d, "mean_range"))
    return low, high


def largest_variance(low: Floats, high: Floats) -> Floats:
    """Return the variance of the most spread values on [0, 1] whose mean is in a range."""
    mean = clip(0.5, low, high)
    return mean * (1 - mean)


def each_row(formula: Callable[..., float], value: Floats, side: Floats, d: Design) -> Floats:
    """Evaluate ``formula(nobs, value, side, low, high)`` for one design at a time."""

    def one(row: Design) -> float:
        arguments = (row.nobs, row.value, row.side, *unit_means(row))
        return np.nan if np.isnan(sum(arguments)) else formula(*arguments)

    return d.replace(value=value, side=side).each(one)


@dataclass(frozen=True, eq=False)
class RangedBound(MeanBound):
    """A bound with a `mean_range` among its fields, which is the bounds by default."""

    _domains: ClassVar = RANGED_DOMAINS

    def _read_ranges(self) -> None:
        super()._read_ranges()
        given, widest = self._settings["mean_range"], limits(Design(**self._settings))
        self._split("mean_range", widest if given is None else given)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        return why_no_size(d, _INSTEAD) if unknown == "nobs" else None

    def _admit(self, d: Design) -> Design:
        low, high = limits(d, "mean_range")
        ends = {"mean_range[0]": np.minimum(low, d.average)}
        return super()._admit(d).replace(**ends, **{"mean_range[1]": np.maximum(high, d.average)})

    def _check_claim(self, d: Design, layout: Layout) -> None:
        seen = clip((d.average - limits(d)[0]) / width(d), 0.0, 1.0)
        self._doubt("mean_range", seen, clip(seen, *unit_means(d)), d, layout)

    def _assumptions(self, question: Question) -> list[str]:
        notes = super()._assumptions(question)
        if vars(self)["mean_range"] is None:
            return notes
        subject = "The true mean lies" if question == "precision" else "The null and true means lie"
        return [*notes, f"{subject} in {self._range_text('mean_range')}."]
