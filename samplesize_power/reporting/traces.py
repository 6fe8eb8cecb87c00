"""Draw records beside what a test expected of them."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.reporting.plots import as_text, get_axes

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
    figure = get_axes(ax).figure
    panels = [ax] * len(traces)
    if ax is None:
        figure.clear()
        figure.set(size_inches=(9, 1.5 + 2.2 * len(traces)))
        panels = list(figure.subplots(len(traces), sharex=True, squeeze=False)[:, 0])
    for panel, (name, times, values, expected, change) in zip(panels, traces, strict=True):
        assert panel is not None
        is_number = times.dtype.kind in "iufM"
        x = np.asarray(times.tz_localize(None) if hasattr(times, "tz") else times)
        x = x if is_number else np.arange(len(times))
        seen = ~np.isnan(values)
        (data,) = panel.plot(x[seen], values[seen], ".-", color="0.55", lw=0.7, ms=2)
        (fit,) = panel.plot(x[seen], expected[seen], lw=1.3)
        if change is not None:
            panel.axvline(x[change], color="0.3", lw=0.8, ls=":")
        panel.set_ylabel("" if name is None else as_text(name))
    first = panels[0]
    assert first is not None
    first.set_title(as_text(title))
    first.legend([data, fit], ["data", "expected"])
    return first.get_figure(root=True)  # type: ignore[return-value]
