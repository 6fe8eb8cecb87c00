"""Cut a table's series into trailing windows, a batch at a time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from pandas.tseries.frequencies import to_offset

from samplesize_power._types import Array, Integers
from samplesize_power.data.grid import SAME_STEP, Grid
from samplesize_power.data.table import Table, rows_by_group

#: A number of steps, or a length of time such as "90D".
Window: TypeAlias = int | str | timedelta | pd.offsets.BaseOffset
#: The number of values that are copied out at a time.
BATCH = 2**20


def read_window(window: Window, least: int) -> int | pd.Timedelta:
    """Return a window as a number of steps or a length of time."""
    if isinstance(window, int | float | np.integer) and not isinstance(window, np.timedelta64):
        if not window >= least or window % 1:
            raise ValueError(f"window={window} must be a whole number of steps, {least} or more.")
        return int(window)
    with suppress(TypeError, ValueError):
        offset = to_offset(pd.Timedelta(window) if isinstance(window, np.timedelta64) else window)
        if offset.nanos > 0:
            return pd.Timedelta(offset.nanos)
    raise ValueError(
        f"window={window!r} must be a number of steps, or a fixed length of time such as '90D'. "
        "Give weeks in days, and months in steps."
    )


def trailing_windows(
    table: Table, window: int | pd.Timedelta, least: int, has_cycles: Callable[[Table], bool]
) -> Iterator[tuple[Integers, Table | str]]:
    """Yield the flat positions of some of a table's values, and the windows that end at them.

    A window must lie within its record. Series that cannot be cut yield their own positions and
    their fault.
    """
    # Positions with the same gaps as the values are laid out in the same way.
    positions = np.arange(table.values.size, dtype=float).reshape(table.values.shape)
    if table.times is not None and not table.times.is_unique:
        # Values that are averaged share one window, which the last of them is given.
        keys = [table.times] if table.groups is None else [table.groups, table.times]
        observed = pd.DataFrame(positions).where(np.isfinite(table.values))
        positions = observed.groupby(keys, dropna=False).transform("max").to_numpy()
    positions = np.where(np.isfinite(table.values), positions, table.values)
    for piece, cells in zip(table.pieces(), table._replace(values=positions).pieces(), strict=True):
        if piece.values is None or cells.values is None:
            yield piece.series, piece.note
            continue
        values, grid = piece.values, piece.grid
        ends = np.flatnonzero(~np.isnan(values).all(axis=1))
        starts = _starts(grid, ends, window) if len(ends) >= least else np.full(len(ends), -1)
        ends, starts = ends[starts >= 0], starts[starts >= 0]
        if 0 < (width := (ends - starts + 1).max(initial=0)) < least:
            yield piece.series, f"a window holds at most {width} steps of it, and needs {least}"
        elif width >= least:
            uneven = grid and (grid.stretch > 1 or getattr(grid.times, "tz", None))
            cyclic = bool(uneven) and has_cycles(_as_table(values, grid))
            for (steps, series), windows in _cut(values, grid, starts, ends, cyclic):
                yield cells.values[steps, series].astype(np.intp), windows


def _cut(
    values: Array, grid: Grid | None, starts: Integers, ends: Integers, cyclic: bool
) -> Iterator[tuple[tuple[Integers, Integers], Table]]:
    """Yield the steps and series at which some windows end, and those windows."""
    observed = ~np.isnan(values)
    wanted = observed[ends] & (starts[:, None] >= observed.argmax(axis=0))
    known = np.flatnonzero(observed.any(axis=1))
    starts = known[known.searchsorted(starts)]
    lengths = ends - starts + 1
    padded = np.pad(values.T, [(0, 0), (0, lengths.max())], constant_values=np.nan)
    times = None if grid is None else grid.step_times()
    # Windows share the longest one's clock, since a shift changes only a cycle's phase. Closures
    # and clock changes are no mere shift, so only windows that have them alike can share.
    for alike in _alike(grid, starts, ends) if grid and cyclic else [np.arange(len(ends))]:
        longest, own = alike[lengths[alike].argmax()], None
        if grid is not None and times is not None:
            steps = known[slice(*known.searchsorted([starts[longest], ends[longest] + 1]))]
            own = grid._replace(times=times[steps], steps=steps - steps[0])
        width = lengths[longest]
        windows, size = sliding_window_view(padded, width, axis=1), max(BATCH // width, 1)
        series, rows = np.nonzero(wanted[alike].T)
        for first in range(0, len(rows), size):
            which, these = series[first : first + size], alike[rows[first : first + size]]
            batch = windows[which, starts[these]]
            batch[np.arange(width) >= lengths[these, None]] = np.nan
            yield (ends[these], which), _as_table(batch.T, own)


def _starts(grid: Grid | None, ends: Integers, window: int | pd.Timedelta) -> Integers:
    """Return the first step of each window, or a negative one if it begins before the record."""
    if isinstance(window, int):
        return ends + 1 - window
    if grid is None or not isinstance(grid.step, pd.Timedelta):
        raise ValueError(f"A window of {window} needs dates. Give time=, or a number of steps.")
    times = grid.step_times()
    before = times[ends] - window
    within = before >= times[0] - SAME_STEP * grid.step
    return np.where(within, times.searchsorted(before, "right"), -1)


def _alike(grid: Grid, starts: Integers, ends: Integers) -> list[Integers]:
    """Collect the windows through which the local clock runs in the same way."""
    strides = np.diff(np.asarray(grid.clock()))
    keys = [hash(strides[start:end].tobytes()) for start, end in zip(starts, ends, strict=True)]
    return rows_by_group(np.unique(keys, return_inverse=True)[1])


def _as_table(values: Array, grid: Grid | None) -> Table:
    return Table(values, {}, values.shape[1:], None, grid=grid)
