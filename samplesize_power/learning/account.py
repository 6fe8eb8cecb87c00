"""The paragraph and the figure of a plan from a learning curve."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from samplesize_power._types import Values
from samplesize_power.reporting import prose
from samplesize_power.reporting.plan import SomePlan
from samplesize_power.reporting.plots import get_axes
from samplesize_power.reporting.report import format_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Curve(Protocol):
    """A `LearningCurve`."""

    @property
    def floor(self) -> float:
        """The error that no size removes."""

    @property
    def scale(self) -> float:
        """The error above the floor at a size of one."""

    @property
    def exponent(self) -> float:
        """How fast that falls."""

    def plot(self, nobs: Values | None, *, ax: "Axes | None") -> "Figure":
        """Draw the measured errors and the fit."""


@dataclass(frozen=True)
class CurveAccount:
    """The curve from which a training size was read."""

    curve: Curve

    def describe(self, plan: SomePlan, enrolled: prose.Figures | None) -> str:
        """Write one target's paragraph."""
        f, curve, terms = plan._figures, self.curve, prose.Terms(units="training examples")
        sentences = [
            f"With {prose.sizes(f, terms.units)}, the error is expected to fall to "
            f"{format_value(f['error'])}.",
            f"That is read from a power law that was fitted to measured errors: {curve.floor:.6g} "
            f"plus {curve.scale:.6g} times the size to the power of -{curve.exponent:.6g}.",
            f"A {prose.percent(1 - f['alpha'])} range for the size is "
            f"{prose.size_range(f['nobs_low'], f['nobs_high'])}.",
            *prose.assumptions(plan.assumptions, f),
            *(prose.enrolment(enrolled, terms) if enrolled else ()),
        ]
        return " ".join([*sentences, prose.source()])

    def plot(self, plan: SomePlan, ax: "Axes | None") -> "Figure":
        """Mark each target and its size on the curve's own figure."""
        rows, ax = plan.to_frame().dropna(subset="nobs"), get_axes(ax)
        most = 3 * rows["nobs"].max()
        for row in rows.itertuples():
            ends = row.nobs_low, np.fmin(row.nobs_high, most)
            words = f"{format_value(row.nobs)} ({prose.size_range(row.nobs_low, row.nobs_high)})"
            (mark,) = ax.plot(row.nobs, row.error, "D", label=f"target {row.error:g}: {words}")
            ax.plot(ends, [row.error] * 2, color=mark.get_color(), linewidth=7, alpha=0.3)
        return self.curve.plot(most if len(rows) else None, ax=ax)
