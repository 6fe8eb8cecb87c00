"""Solve a model along a grid of one argument, and draw the curves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from samplesize_power._types import Array, Values
from samplesize_power.data.labels import Layout, as_floats
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.inquiry import Question
from samplesize_power.model.rows import Solvable, solve_rows
from samplesize_power.reporting.curves import axis_label, row_names, sweep, title_of
from samplesize_power.reporting.plots import draw_curves
from samplesize_power.solving.domains import domain_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


#: A legend always gives the size, or else the first of these that is stated.
_NAMED = "effect_size", "margin", "alpha"


class Style(NamedTuple):
    """Where a plot goes, and how it looks."""

    ax: "Axes | None"
    title: str | None
    plt_kwds: Mapping[str, object] | None


def plot_curves(
    model: Model,
    question: Question,
    equation: Solvable,
    given: dict[str, Argument],
    along: str,
    style: Style,
) -> "Figure":
    """Plot the unknown along one argument, with a curve for each value of the others."""
    size, given = model._sample.size, dict(given)
    is_total = given["nobs"] is not None and size == "nobs1" and model._plots_the_total
    if (nobs := given.pop("nobs")) is not None and given.get(size) is not None:
        raise ValueError(f"Give nobs or {size}, not both.")
    given[size] = given.get(size) if nobs is None else nobs
    along, shown = size if along == "nobs" else along, {size: "nobs"} if is_total else {}
    bound = cast(dict[str, Values], model._bind(question, given))
    if bound[along] is None:
        raise ValueError(f"Give the values of {along} to plot along.")
    unknown = model._unknown(question, bound)
    blanked = {along} if size == unknown else {along, size}
    stated = (name for name in _NAMED if name != along and bound.get(name) is not None)
    named = size if along != size and bound[size] is not None else next(stated, along)

    @np.errstate(all="ignore")
    def solve(arguments: dict[str, Values]) -> Array:
        arguments = {name: arguments[shown.get(name, name)] for name in bound}
        design = model._design(arguments | dict.fromkeys(blanked), *blanked, unknown)[0]
        shape, lines = np.asarray(arguments[along]).shape, []
        for line in map(design.take, range(design.n_rows() or 1)):
            # A grid often starts just outside the domain. Those points are left blank.
            for name in sorted(blanked):
                domain = domain_of(name, model._domains, line)
                share = 1 / model._sample.total(line.replace(nobs1=1.0)) if name in shown else 1
                if np.all(domain.excludes(every := as_floats(name, bound[name]) * share)):
                    domain.check(name, every)
                values = np.broadcast_to(arguments[name], shape) * share
                line = line.replace(**{name: np.where(domain.excludes(values), np.nan, values)})
            lines.append(solve_rows(equation, unknown, line, Layout(shape)))
        return np.array(lines)

    settings, layout = model._design({})
    rows = row_names(model._varied(settings), layout)
    values = {shown.get(name, name): value for name, value in bound.items()}
    curves = list(sweep(solve, values, shown.get(along, along), shown.get(named, named), rows))
    title = title_of(question, model._terms) if style.title is None else style.title
    labels = axis_label(shown.get(along, along), model._terms), axis_label(unknown, model._terms)
    return draw_curves(curves, *labels, title, style.ax, style.plt_kwds)
