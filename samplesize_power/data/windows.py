"""Cut a table's series into trailing windows, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from samplesize_power._types import Array, Integers
from samplesize_power.data.grid import Grid
from samplesize_power.data.table import Table

#: A number of steps, or a length of time such as "90D".
Window: TypeAlias = int | str | timedelta | pd.offsets.BaseOffset
#: The number of values that are copied out at a time.
BATCH = 2**20


def read_window(window: Window, least: int) -> int | pd.Timedelta:
    """Return a window as a number of steps or a length of time."""
    if isinstance(window, np.timedelta64):
        return pd.Timedelta(window)
    if isinstance(window, int | float | np.integer):
        if not window >= least or window % 1:
            raise ValueError(f"window={window} must be a whole number of steps, {least} or more.")
        return int(window)
    try:
        return pd.Timedelta(pd.tseries.frequencies.to_offset(window).nanos)
    except (TypeError, ValueError):
        raise ValueError(
            f"window={window!r} must be a number of steps, or a fixed length of time such as "
            "'90D'. Give weeks in days, and months in steps."
        ) from None


def trailing_windows(
    table: Table, window: int | pd.Timedelta, least: int, has_cycles: Callable[[Table], bool]
) -> Iterator[tuple[Integers, Table | str]]:
    """Yield the flat positions of some of a table's values, and the windows that end at them.

    As in pandas, a window of steps must lie within the record, and one of time need not. Series
    that cannot be cut yield their own positions and their fault.
    """
    # Positions with the same gaps as the values are laid out in the same way.
    positions = np.arange(table.values.size, dtype=float).reshape(table.values.shape)
    positions = np.where(np.isfinite(table.values), positions, table.values)
    for piece, cells in zip(table.pieces(), table._replace(values=positions).pieces(), strict=True):
        values, grid = piece.values, piece.grid
        if values is None or cells.values is None:
            yield piece.series, piece.note
            continue
        times = None if grid is None else grid.step_times()
        starts = _starts(times, len(values), window)
        lengths = np.where(starts >= 0, np.arange(1, len(values) + 1) - starts, 0)
        if (width := lengths.max(initial=0)) < least:
            if 0 < width < len(values):
                yield piece.series, f"a window holds at most {width} steps of it, and needs {least}"
            continue
        padded = np.pad(values.T, [(0, 0), (0, width)], constant_values=np.nan)
        windows, size = sliding_window_view(padded, width, axis=1), max(BATCH // width, 1)

        # Windows share the first one's clock, since a shift changes only a cycle's phase. Closures
        # and clock changes are no mere shift, so only windows that have them alike can share.
        ends = [np.flatnonzero(lengths >= least)]
        if grid is not None and _is_uneven(grid) and has_cycles(_as_table(values, grid)):
            ends = _alike(grid, starts, ends[0])
        for alike in ends:
            longest, own = alike[lengths[alike].argmax()], None
            if grid is not None and times is not None:
                own = grid._replace(times=times[starts[longest] : longest + 1], steps=slice(None))
            series, rows = np.nonzero(~np.isnan(values[alike].T))
            for first in range(0, len(rows), size):
                which, last = series[first : first + size], alike[rows[first : first + size]]
                batch = windows[which, starts[last], : lengths[longest]]
                batch[np.arange(batch.shape[1]) >= lengths[last, None]] = np.nan
                yield cells.values[last, which].astype(np.intp), _as_table(batch.T, own)


def _starts(times: pd.Index | None, steps: int, window: int | pd.Timedelta) -> Integers:
    """Return the first step of the window that ends at each step."""
    if isinstance(window, int):
        return np.arange(1, steps + 1) - window
    if not isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        raise ValueError(f"A window of {window} needs dates. Give time=, or a number of steps.")
    return times.searchsorted(times - window, "right")


def _is_uneven(grid: Grid) -> bool:
    zoned = getattr(grid.times, "tz", None) is not None
    return isinstance(grid.times, pd.DatetimeIndex | pd.PeriodIndex) and (grid.stretch > 1 or zoned)


def _alike(grid: Grid, starts: Integers, ends: Integers) -> list[Integers]:
    """Collect the windows through which the local clock runs in the same way."""
    strides = np.diff(np.asarray(grid.clock()))
    found = defaultdict(list)
    for end in ends.tolist():
        found[hash(strides[starts[end] : end].tobytes())].append(end)
    return [np.array(alike) for alike in found.values()]


def _as_table(values: Array, grid: Grid | None) -> Table:
    return Table(values, {}, values.shape[1:], None, grid=grid)
