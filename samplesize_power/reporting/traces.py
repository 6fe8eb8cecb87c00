"""Draw records beside what a test expected of them."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.reporting.plots import as_text, get_panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: A plot shows this many of a frame's series, the first.
SHOWN = 4


class Trace(NamedTuple):
    """One record and its fit, with one element a step."""

    name: Hashable
    times: pd.Index
    values: Array
    expected: Array
    change: int | None = None  # the step from which `expected` is a prediction


def draw_traces(traces: Sequence[Trace], title: str, ax: "Axes | None") -> "Figure":
    """Draw each record in a panel of its own, or all in the axes that are given."""
    panels = get_panels(ax, len(traces), 1, (9, 1.5 + 2.2 * len(traces)))
    for panel, (name, times, values, expected, change) in zip(panels, traces, strict=True):
        is_number = times.dtype.kind in "iufM"
        x = np.asarray(times.tz_localize(None) if hasattr(times, "tz") else times)
        x = x if is_number else np.arange(len(times))
        (data,) = panel.plot(x, values, ".-", color="0.55", lw=0.7, ms=2)
        (fit,) = panel.plot(x, np.where(np.isnan(values), np.nan, expected), lw=1.3)
        if change is not None:
            panel.axvline(x[change], color="0.3", lw=0.8, ls=":")
        panel.set_ylabel("" if name is None else as_text(name))
    first = panels[0]
    first.set_title(as_text(title))
    first.legend([data, fit], ["data", "expected"])
    return first.get_figure(root=True)  # type: ignore[return-value]


def draw_scatters(
    pairs: Sequence[Array], names: Sequence[tuple[Hashable, Hashable]], ax: "Axes | None"
) -> "Figure":
    """Draw the second column of each pair against the first, with its line of least squares."""
    panels = get_panels(ax, 1, len(pairs), (1 + 3.5 * len(pairs), 4))
    for panel, values, (x_name, y_name) in zip(panels, pairs, names, strict=True):
        x, y = values[~np.isnan(values).any(axis=1)].T
        panel.plot(x, y, ".", color="0.55", ms=3)
        if len(x) and np.ptp(x):
            panel.plot(*np.polynomial.Polynomial.fit(x, y, 1).linspace(2), lw=1.3)
        panel.set(xlabel=as_text(x_name), ylabel=as_text(y_name))
    return panels[0].get_figure(root=True)  # type: ignore[return-value]
