"""The making of a plan: solve, round to whole units, and gather what the answer rests on."""

from collections.abc import Mapping
from copy import copy
from functools import partial

import numpy as np

from samplesize_power._types import Flags, Floats
from samplesize_power.data.labels import Layout
from samplesize_power.dependence.sampling import of_series
from samplesize_power.model.account import Account
from samplesize_power.model.effective import CurveEquation
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.inquiry import Question
from samplesize_power.model.rows import explain_rows, solve_rows
from samplesize_power.model.steps import steps_of
from samplesize_power.reporting.plan import Plan, Reasons, SomePlan
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import as_integers, domain_of, round_up
from samplesize_power.solving.elementwise import where


@np.errstate(all="ignore")
def make_plan(model: Model, question: Question, given: Mapping[str, Argument]) -> SomePlan:
    """Solve the model's equation for the argument that is None."""
    unknown = model._unknown(question, given)
    asked, layout = model._design(given, unknown)
    equation = model._equation(question)
    counted = domain_of(unknown, model._prepared.rules, asked).counts
    design = asked if counted else round_design(model, question, None, asked)
    value = solve_rows(equation, unknown, design, layout)
    reasons = explain_rows(equation, unknown, design, value)
    root = design.replace(**{unknown: value})
    return plan_from_root(model, question, given, asked, root, reasons, layout)


def plan_from_root(
    model: Model,
    question: Question,
    given: Mapping[str, Argument],
    asked: Design,
    root: Design,
    reasons: Reasons,
    layout: Layout,
) -> SomePlan:
    """Round a solved design, and gather its figures."""
    unknown, equation, design = model._unknown(question, given), model._equation(question), root
    value, counted = root[unknown], domain_of(unknown, model._prepared.rules, asked).counts
    columns = {name: asked[name] for name in given if asked.get(name) is not None}
    columns = model._varied(asked) | columns
    solved = (value == value) & (design.is_complete(unknown) if layout.shape else np.True_)
    goal = "power" if question == "power" else "margin"
    if counted:
        design = round_design(model, question, unknown, design)
        reached = design.apply(partial(equation.solve, goal), solved)
        # Sizes past 2**53 round to themselves, and a search may miss the goal by its last digits.
        exact = np.abs(reached / asked[goal] - 1) < 1e-11
        design = design.replace(**{goal: where(exact, asked[goal], reached)})
    columns |= {name: design[name] for name in (goal, unknown)}
    columns |= size_columns(model, design) | design.call(model._extras, root=root)
    columns |= _curve_columns(model, question, design) | model._df_column(question, design)
    if is_size := unknown == model._sample.size:
        columns |= _size_range(model, question, root, design, solved)
    for name in columns:
        if "nobs" in name or name.startswith("n_") or (counted and name == unknown):
            columns[name] = as_integers(columns[name])
    basis = model._basis(question)
    kind = basis.kind if model.dependence is None else "approximate"
    notes = (*basis.notes, *model._test_notes(question), *model._sampling_notes(basis))
    steps = partial(steps_of(model), question, is_size, root, design)
    figures = kind, notes, columns, reasons, layout, steps
    given = {name: copy(value) for name, value in given.items()}
    return Plan(model._name, unknown, *figures, Account(model, question, given, design))


def _curve_columns(model: Model, question: Question, d: Design) -> dict[str, Floats]:
    """Return the figures that a plan takes from the model's sampling curve."""
    if not isinstance(equation := model._equation(question), CurveEquation):
        return {"inflation": np.float64(1)}
    curve, longest = equation.curve, model._sample.extremes(d)[1]
    columns = {"inflation": equation.factors(d)["dependence"]}
    if curve.duration is not None:
        columns["duration"] = curve.duration(longest, d.series)
    if curve.pilot_nobs is not None:
        pilot_nobs = np.float64(1) * of_series(curve.pilot_nobs, d.series)
        held = of_series(curve.held_nobs, d.series)
        columns |= {"pilot_nobs": pilot_nobs, "growth": (longest + held) / (pilot_nobs + held)}
        if not model._sample.splits:
            columns["additional_nobs"] = np.maximum(longest - pilot_nobs, 0)
    return columns


def variance_error(model: Model, question: Question, d: Design) -> Floats | None:
    """Return the standard error of the log of all that a model's variance has from pilots."""
    errors = [] if (own := model._log_se(d)) is None else [own]
    if model._curve is not None and model._curve.log_se is not None:
        errors.append(model._curve.log_se(model._along(question).group_size(d), d.series))
    return np.sqrt(sum(error**2 for error in errors)) if errors else None


def _size_range(
    model: Model, question: Question, root: Design, planned: Design, solved: Flags
) -> dict[str, Floats]:
    """Return the sizes that the ends of a 95% interval for the variance would call for."""
    if (error := variance_error(model, question, root)) is None:
        return {}
    equation, sample = model._along(question), model._sample
    needed, ends = where(solved, equation.effective(root, monotone=True), np.nan), []
    for factor in model._variance_range(error):
        size = np.maximum(equation.required(needed * factor, root), needed * sample.least_inflation)
        end = root.replace(**{sample.size: size})
        ends.append(np.round(sample.total(round_design(model, question, sample.size, end))))
    high = where(solved & np.isnan(ends[1]), np.inf, ends[1])
    nobs = np.round(sample.total(planned))
    return {"nobs_low": np.minimum(ends[0], nobs), "nobs_high": np.maximum(high, nobs)}


def round_design(model: Model, question: Question, solved: str | None, d: Design) -> Design:
    """Put a design in whole observations, clusters or cycles, on the side that suffices."""
    sample, curve = model._sample, model._curve
    side: Floats = 1.0
    if solved is not None:
        side = model._inquiry(question).slope(domain_of(solved, model._prepared.rules, d), d)
    units = None if curve is None else curve.cluster_size if curve.period is None else curve.period

    def whole(value: Floats) -> Floats:
        if solved in (sample.size, "ratio") and units is not None:
            unit = of_series(units, d.series)
            return unit * side * round_up(side * value / unit)
        return side * round_up(side * value)

    return sample.round(solved, whole, d)


def size_columns(model: Model, d: Design) -> dict[str, Floats]:
    """Return the sizes of a design's groups, and its number of clusters."""
    sample, curve = model._sample, model._curve
    columns = sample.columns(d)
    if d.get("population") is not None:
        columns["population"] = as_integers(d.population)
    if curve is not None and curve.cluster_size is not None:
        # A size in whole observations may pass its clusters' by a fraction of one.
        unit = of_series(curve.cluster_size, d.series)
        columns["n_clusters"] = sample.units(lambda size: np.ceil((size - 1 + 1e-6) / unit), d)
    return columns
