"""Cut a table's series into trailing windows, a batch at a time."""

from collections.abc import Iterator
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from samplesize_power._types import Array, Integers
from samplesize_power.data.table import Piece, Table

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
    table: Table, window: int | pd.Timedelta, least: int
) -> Iterator[tuple[Integers, Table | str]]:
    """Yield the flat positions of some of a table's values, and the windows that end at them.

    As in pandas, a window of steps must lie within the record, and one of time need not. A series
    that cannot be read yields its own position and its fault.
    """
    # Positions with the same gaps as the values are laid out in the same way.
    positions = np.arange(table.values.size, dtype=float).reshape(table.values.shape)
    positions = np.where(np.isfinite(table.values), positions, table.values)
    for piece, cells in zip(table.pieces(), table._replace(values=positions).pieces(), strict=True):
        if cells.values is None:
            yield piece.series, piece.note
        else:
            yield from _windows(piece, cells.values, window, least)


def _windows(
    piece: Piece, cells: Array, window: int | pd.Timedelta, least: int
) -> Iterator[tuple[Integers, Table | str]]:
    assert piece.values is not None
    values, grid = piece.values, piece.grid
    ends = np.arange(1, len(values) + 1)
    times = None if grid is None else grid.step_times()
    if isinstance(window, int):
        starts = ends - window
    elif isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        starts = times.searchsorted(times - window, "right")
    else:
        raise ValueError(f"A window of {window} needs dates. Give time=, or a number of steps.")
    lengths = np.where(starts >= 0, ends - starts, 0)
    if (width := lengths.max(initial=0)) < least:
        if 0 < width < len(values):
            yield piece.series, f"a window holds at most {width} steps of it, and needs {least}"
        return
    if grid is not None and times is not None:
        # Every window is laid on the first one's steps, which changes only a cycle's phase.
        grid = grid._replace(times=times[:width], steps=slice(None))

    padded = np.pad(values.T, [(0, 0), (0, width)], constant_values=np.nan)
    windows = sliding_window_view(padded, width, axis=1)
    series, steps = np.nonzero(~np.isnan(values.T) & (lengths >= least))
    size = max(BATCH // width, 1)
    for first in range(0, len(steps), size):
        which, last = series[first : first + size], steps[first : first + size]
        batch = windows[which, starts[last]]
        batch[np.arange(width) >= lengths[last, None]] = np.nan
        yield cells[last, which].astype(np.intp), Table(batch.T, {}, which.shape, None, grid=grid)
