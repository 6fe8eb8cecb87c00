"""Solve all the rows of a call, and tell the user of those that have no solution."""

from functools import partial
from typing import Protocol

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.data.labels import Layout
from samplesize_power.exceptions import NoSolutionError, NoSolutionWarning, warn
from samplesize_power.reporting.plan import Reasons
from samplesize_power.solving.design import Design

MISSING = "An argument is missing (NaN)."


class Solvable(Protocol):
    """An equation that can give any of its unknowns, or the reason why not."""

    def solve(self, unknown: str, design: Design) -> Floats:
        """Return the unknown for each row, or NaN where there is no solution."""

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution."""


def solve_rows(equation: Solvable, unknown: str, design: Design, layout: Layout) -> Floats:
    """Solve every complete row. With no solution, a scalar call raises and an array call warns."""
    if not layout.shape:
        value = equation.solve(unknown, design)
        if value != value:
            raise NoSolutionError(_explain(equation, unknown, design))
        return value
    complete = design.is_complete(unknown)
    value = design.apply(partial(equation.solve, unknown), complete)
    if len(failed := np.flatnonzero(np.isnan(value) & complete)):
        first = layout.row_labels()[failed[:1]].tolist()[0]
        warn(
            f"{len(failed):,} of {np.size(value):,} designs have no solution and are NaN; a plan's "
            f"reason explains each. At {first!r}: "
            f"{_explain(equation, unknown, design.take(failed[0]))}",
            NoSolutionWarning,
        )
    return value


def explain_rows(equation: Solvable, unknown: str, design: Design, value: Floats) -> Reasons:
    """Return why each row has no value, with an empty string where it has one."""
    if not np.ndim(value):
        return ""
    reasons = np.broadcast_to(np.array("", object), np.size(value)).copy()
    complete = np.broadcast_to(design.is_complete(unknown), np.size(value))
    reasons[~complete] = MISSING
    for row in np.flatnonzero(np.isnan(value) & complete):
        reasons[row] = _explain(equation, unknown, design.take(row))
    return reasons


def _explain(equation: Solvable, unknown: str, design: Design) -> str:
    return f"No solution exists for {unknown}: {equation.explain(unknown, design)}"
