"""Refuse to take rows in their order where a column of numbers seems to give another.

Such a column may be a measurement or an id after all, so it is never used as the times unasked.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Integers
from samplesize_power.data.columns import Tabular
from samplesize_power.data.grid import ticks_of
from samplesize_power.data.times import DATE_PARTS, TIME_NAMES, are_years, take_times

#: Chance does not spread this many measurements evenly without repeating one.
_ENOUGH = 30
#: Distances within this factor of the least are one step, as those of months are.
_SAME_STEP = 1.5


def check_row_order(data: Tabular, values: Array, groups: Integers | None = None) -> None:
    """Raise if undated data, whose columns are `values`, hold times out of order or with gaps."""
    if isinstance(data, np.ndarray) or (data.ndim == 1 and data.index.nlevels == 1):
        return
    columns = data.columns.tolist() if data.ndim > 1 else []
    names = {str(name).lower(): name for name in (*columns, *data.index.names)}
    parts = [names[part] for part in DATE_PARTS if part in names]
    if "year" in names:
        keys = [parts if "month" in names else names["year"]]
    else:
        rows = slice(None) if groups is None else groups == np.bincount(groups).argmax()
        keys = _counters(columns, values[rows])
    for key in keys:
        if not _in_steps(data, key, groups):
            raise ValueError(
                f"{key!r} seems to hold the times, and by them the rows are out of order or some "
                f"are absent. Pass time={key!r}. If the rows are consecutive as they stand, pass "
                "time=range(len(data))."
            )


def _counters(names: list[Hashable], values: Array) -> list[Hashable]:
    """Return the columns that are named for a date, or whose values fill a grid once each."""
    named = np.array([isinstance(name, str) and name.lower() in TIME_NAMES for name in names], bool)
    head = np.sort(values[:_ENOUGH, : len(names)], axis=0)
    # A glance at the first rows rules out nearly every measurement.
    likely = ((head[0] % 1 == 0) | (abs(head[0] - 1950) < 250)) & (np.diff(head, axis=0) != 0).all(
        0
    )
    found = []
    for column in np.flatnonzero(named | likely).tolist():
        numbers = np.sort(values[np.isfinite(values[:, column]), column])
        if len(distances := np.diff(numbers)) < 2:
            continue
        even = np.mean(distances < _SAME_STEP * distances.min()) > 0.5
        if named[column]:  # "time" may also be how long something took
            counts = even or numbers[0] > 1e8 or str(names[column]).lower() == "date"
        else:
            counts = even and (len(numbers) >= _ENOUGH or are_years(pd.Index(numbers)))
        found += [names[column]] * bool(counts)
    return found if len(found) < len(names) else []  # a table of ranks has nothing else to order


def _in_steps(data: Tabular, key: Hashable | list[Hashable], groups: Integers | None) -> bool:
    """Tell whether times never fall, and never skip a step, from a row of a group to its next."""
    try:
        ticks = pd.Series(ticks_of(take_times(data, key)[1]), dtype=float)
    except ValueError:
        return isinstance(key, list) and _in_steps(data, key[0], groups)  # months may be names
    distances = (ticks if groups is None else ticks.groupby(groups)).diff()
    moves = distances[distances.abs() > 0]
    return bool((moves > 0).all() and (moves < _SAME_STEP * moves.min()).all())
