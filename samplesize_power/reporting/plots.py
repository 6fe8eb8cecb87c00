"""Draw labelled curves. matplotlib is imported on the first plot."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samplesize_power._types import Array
from samplesize_power.reporting.prose import size_range
from samplesize_power.reporting.report import format_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def get_axes(ax: "Axes | None" = None) -> "Axes":
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: install the 'plot' extra.") from error
    return pyplot.subplots(layout="constrained")[1]


def get_panels(
    ax: "Axes | None", rows: int, columns: int, size: tuple[float, float]
) -> list["Axes"]:
    """Return the axes that were given, once for each panel, or those of a new figure."""
    if ax is not None:
        return [ax] * (rows * columns)
    figure = get_axes().figure
    figure.clear()
    figure.set(size_inches=size)
    return list(figure.subplots(rows, columns, sharex=rows > 1, squeeze=False).flat)


def as_text(label: object) -> str:
    """Return a user's label so that matplotlib shows it as it is, not as mathematics."""
    return str(label).replace("$", r"\$")


def draw_curves(
    curves: Iterable[tuple[object, Array, Array]],
    xlabel: str,
    ylabel: str,
    title: str,
    ax: "Axes | None" = None,
    plt_kwds: Mapping[str, object] | None = None,
) -> "Figure":
    """Draw each ``(label, x, y)`` as a line, and return the figure."""
    ax = get_axes(ax)
    for label, x, y in curves:
        style = {"label": as_text(label), "marker": "o" if np.size(x) == 1 else None}
        ax.plot(x, y, **{**style, **(plt_kwds or {})})  # type: ignore[arg-type]
    ax.set(xlabel=as_text(xlabel), ylabel=as_text(ylabel))
    ax.set_title(as_text(title), wrap=True)
    # Naming the handles keeps a user's label that starts with an underscore in the legend.
    lines = {str(line.get_label()): line for line in ax.lines}
    named = {label: line for label, line in lines.items() if not label.startswith("_child")}
    if named:
        ax.legend(named.values(), named.keys())
    return ax.get_figure(root=True)  # type: ignore[return-value]


class Mark(NamedTuple):
    """A plan on its curve. The target and the ends of its range are NaN where it has none."""

    label: str
    x: Array
    y: Array
    point: tuple[float, float]
    target: float
    reach: tuple[float, float]


def draw_plans(
    marks: Sequence[Mark], xlabel: str, ylabel: str, title: str, ax: "Axes | None", is_chance: bool
) -> "Figure":
    """Draw each plan's curve, with its target, its range and the plan itself."""
    ax, is_alone = get_axes(ax), len(marks) == 1
    for label, x, y, point, _, (low, high) in marks:
        color = ax.plot(x, y)[0].get_color()
        ax.plot(*point, marker="o", color=color, linestyle="", label=as_text(label), zorder=3)
        if low == low:
            span = [low, min(high, x[-1])], [point[1]] * 2
            words = f"95% range of the size: {size_range(low, high)}" if is_alone else None
            ax.plot(*span, color=color, linewidth=7, alpha=0.3, solid_capstyle="butt", label=words)
    for target in {mark.target for mark in marks if mark.target == mark.target}:
        ax.axhline(target, color="0.4", linestyle="--", linewidth=1, label=f"target: {target:g}")
    ax.set_ylim(0, 1.02 if is_chance else None)
    if max(mark.x[-1] for mark in marks) >= 1000:
        ax.xaxis.set_major_formatter(lambda value, _: format_value(float(value)))
        ax.locator_params("x", nbins=6)
    return draw_curves([], xlabel, ylabel, title, ax)
