"""Give an account of a plan to those who decide on it: as a paragraph, and as a figure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from samplesize_power._types import Array
from samplesize_power.model.code import as_call, as_code
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.hypotheses import Equivalence
from samplesize_power.model.inquiry import Question
from samplesize_power.model.rows import Solvable
from samplesize_power.reporting import prose
from samplesize_power.reporting.curves import axis_label, row_names, title_of
from samplesize_power.reporting.plan import SomePlan
from samplesize_power.reporting.plots import Mark, draw_plans
from samplesize_power.solving.design import UNKNOWN, Design
from samplesize_power.solving.domains import domain_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: As many as the default cycle has colours.
_MAX_CURVES = 10


@dataclass(frozen=True, eq=False)
class Account:
    """The call that made a plan.

    Attributes
    ----------
    given : mapping
        A copy of its arguments, with the defaults filled in and None for the unknown.
    design : Design
        The plan's rows, in whole units.
    """

    model: Model
    question: Question
    given: Mapping[str, Argument]
    design: Design

    @property
    def planner(self) -> object:
        """What the user built."""
        return self.model

    @property
    def equation(self) -> Solvable:
        """What gives the plan's power or margin."""
        return self.model._equation(self.question)

    @property
    def terms(self) -> prose.Terms:
        """The words for the test, the effect and the units."""
        return self.model._terms

    def opening(self, plan: SomePlan) -> Iterator[str]:
        """Say what the design achieves, and which of its figures was chosen for that."""
        figures, terms = plan._figures, self.terms
        yield f"With {prose.sizes(figures, terms.units)}, {self.model._promise(figures, terms)}."
        is_size = plan.solved_for == self.model._sample.size
        yield from prose.choice("nobs" if is_size else plan.solved_for, self._asked)

    def describe(self, plan: SomePlan, enrolled: prose.Figures | None) -> str:
        """Write one design's paragraph."""
        ending = *prose.enrolment(enrolled, self.terms), prose.source(self.code)
        return " ".join([*self.opening(plan), *self.grounds(plan), *ending])

    def grounds(self, plan: SomePlan) -> Iterator[str]:
        """State the assumptions, and for a plan from data the standard error that they give."""
        yield from prose.assumptions(plan.assumptions, plan._figures)
        yield from prose.details(plan._figures, self.terms)
        if not self.code and (error := self.model._std_error_words(self.question, self.design)):
            yield error

    @property
    def code(self) -> str | None:
        """The call as Python, unless it rests on data."""
        model, call = as_code(self.planner), as_call("plan", self._keywords)
        return model and call and f"{model}.{call}"

    @property
    def _asked(self) -> prose.Figures:
        return {name: cast(float, value) for name, value in self.given.items() if value is not None}

    @property
    def _keywords(self) -> dict[str, Argument]:
        """The arguments that differ from the defaults."""
        defaults = self.model._bind(self.question, {})
        return {
            name: value
            for name, value in self.given.items()
            if as_code(value) != as_code(defaults.get(name))
        }

    @np.errstate(all="ignore")
    def plot(self, plan: SomePlan, ax: "Axes | None") -> "Figure":
        """Draw the curve through each of the plan's designs."""
        model, goal = self.model, "power" if self.question == "power" else "margin"
        along = (
            plan.solved_for if plan.solved_for in ("effect_size", "size") else model._sample.size
        )
        if len(rows := plan.to_frame()) > _MAX_CURVES:
            raise ValueError(
                f"The plan has {len(rows):,} designs, and a figure shows {_MAX_CURVES}. Plot fewer."
            )
        asked = model._design(self.given, plan.solved_for)[0]
        varied = {name: asked[name] for name in self.given} | model._varied(asked)
        marks, targets = [], np.broadcast_to(asked[goal], len(rows))
        for row, name in enumerate(row_names(varied, plan._layout)):
            d, figures = self.design.take(row), rows.iloc[row]
            if figures["reason"]:
                continue
            reach = figures.get("nobs_low", np.nan), figures.get("nobs_high", np.nan)
            grid = self._span(along, d, reach[1] / figures["nobs"])
            line = d.replace(**{along: grid, goal: UNKNOWN})
            y = np.asarray(line.apply(partial(self.equation.solve, goal)))
            is_size = along == model._sample.size
            point = figures["nobs" if is_size else along], figures[goal]
            # An F test's size is its degrees of freedom, which fall short of nobs by a constant.
            total = model._sample.total
            x = np.asarray(total(line) - total(d) + point[0]) if is_size else grid
            label = f"{', '.join(name) or 'plan'}: {prose.rounded(float(point[0]))}"
            if is_size and "n_clusters" in figures:
                label += f" in {figures['n_clusters']:,.0f} clusters"
            marks.append(Mark(label, x, y, point, targets[row], reach))
        if not marks:
            raise ValueError("No design in this plan has a solution; see its reason.")
        terms = self.terms
        x_name = "nobs" if along == model._sample.size else along
        labels = axis_label(x_name, terms), axis_label(goal, terms), title_of(self.question, terms)
        return draw_plans(marks, *labels, ax, is_chance=goal == "power")

    def _span(self, along: str, d: Design, beyond: float) -> Array:
        """Return legal values from well short of the plan's to well past it, and past its range."""
        value, domain = d[along], domain_of(along, self.model._domains, d)
        points = self.model._curve_points
        if along != "effect_size":
            most = np.clip(np.nan_to_num(1.1 * beyond), 2, 5)
            grid = np.linspace(value / 8, most * value, points).round()
        elif isinstance(self.model._hypothesis, Equivalence):
            grid = np.linspace(*d.pair("equivalence"), points)
        else:
            null = d.get("null", 0.0)
            grid = np.linspace(null, null + 1.6 * (value - null), points)
        return np.unique(np.append(grid[~np.asarray(domain.excludes(grid))], value))
