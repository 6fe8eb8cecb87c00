"""The making of a plan: solve, round to whole units, and gather what the answer rests on."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.model.dependent import DependentEquation
from samplesize_power.model.inquiry import Question
from samplesize_power.model.rows import Solvable, explain_rows, solve_rows
from samplesize_power.reporting.plan import Plan
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import as_integers, domain_of, round_up
from samplesize_power.solving.elementwise import where

if TYPE_CHECKING:
    from samplesize_power.model.grammar import Argument, Model


@np.errstate(all="ignore")
def make_plan(
    model: "Model",
    question: Question,
    given: Mapping[str, "Argument"],
    equation: Solvable | None = None,
) -> Plan:
    """Solve the model's equation, or one that wraps it, for the argument that is None."""
    unknown = model._unknown(question, given)
    asked, layout = model._design(given, unknown)
    own = model._equation(question)
    equation = equation or own
    counted = domain_of(unknown, model._prepared.rules, asked).counts
    design = asked if counted else round_design(model, question, None, asked)
    value = solve_rows(equation, unknown, design, layout)
    reasons = explain_rows(equation, unknown, design, value)
    root = design = design.replace(**{unknown: value})
    columns = {name: asked.get(name) for name in given if asked.get(name) is not None}
    solved = (value == value) & (design.is_complete(unknown) if layout.shape else np.True_)
    goal = "power" if question == "power" else "margin"
    if counted:
        design = round_design(model, question, unknown, design)
        reached = design.apply(partial(equation.solve, goal), solved)
        # Sizes past 2**53 round to themselves, and a search may miss the goal by its last digits.
        exact = abs(reached / asked.get(goal) - 1) < 1e-11
        design = design.replace(**{goal: where(exact, asked.get(goal), reached)})
    design = model._confirm(question, unknown, asked, design)
    columns |= {name: design.get(name) for name in (goal, unknown)}
    columns |= size_columns(model, design) | design.call(model._extras)
    columns.setdefault("inflation", np.float64(1))
    if isinstance(own, DependentEquation):
        columns["inflation"] = design.apply(own.inflation, solved)
        longest = model._sample.extremes(design)[1]
        if (days := own.dependence.duration(longest, design.series)) is not None:
            columns.setdefault("duration", days)
    if unknown == model._sample.size and (
        ends := model._size_range(question, equation, root, solved)
    ):
        for name, end in zip(("nobs_low", "nobs_high"), ends, strict=True):
            rounded = round_design(model, question, unknown, root.replace(**{unknown: end}))
            columns[name] = np.round(model._sample.total(rounded))
        columns["nobs_high"] = np.maximum(
            columns["nobs_high"], np.round(model._sample.total(design))
        )
    for name in columns:
        if "nobs" in name or name.startswith("n_") or (counted and name == unknown):
            columns[name] = as_integers(columns[name])
    basis = model._basis(question)
    kind = basis.kind if model.dependence is None else "approximate"
    notes = (*basis.notes, *model._test_notes(question), *model._sampling_notes(basis))
    return Plan(model._name, unknown, kind, notes, columns, reasons, layout)


def round_design(model: "Model", question: Question, solved: str | None, d: Design) -> Design:
    """Put a design in whole observations, clusters or cycles, on the side that suffices."""
    sample = model._sample
    side: Floats = 1.0
    if solved is not None:
        side = model._inquiry(question).slope(domain_of(solved, model._prepared.rules, d), d)
    unit = d.get("cluster_size")
    if model.dependence is not None and model._factor.period is not None:
        unit = model._factor.period[d.series]

    def whole(value: Floats) -> Floats:
        if solved in (sample.size, "ratio") and unit is not None:
            return unit * side * round_up(side * value / unit)
        return side * round_up(side * value)

    return sample.round(solved, whole, d)


def size_columns(model: "Model", d: Design) -> dict[str, Floats]:
    """Return the sizes of a design's groups, and its number of clusters."""
    sample = model._sample
    columns = sample.columns(d)
    if (unit := d.get("cluster_size")) is not None:
        # A size in whole observations may pass its clusters' by a fraction of one.
        least, most = (np.ceil((size - 1 + 1e-6) / unit) for size in sample.extremes(d))
        columns["n_clusters"] = least + (sample.groups(d) - 1) * most
    return columns
