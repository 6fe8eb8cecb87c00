"""Turn a user's data into series on regular grids of time."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Mask
from samplesize_power.data.columns import as_pandas, read_columns
from samplesize_power.data.grid import Grid, place
from samplesize_power.data.keys import number_groups, split_keys
from samplesize_power.data.times import split_times
from samplesize_power.exceptions import TooFewValuesError


class Piece(NamedTuple):
    """Some series that share a grid, or a fault."""

    series: Floats  # their positions among all
    values: Array | None  # one row a step, with NaN for a gap
    note: str  # the grid in words; without values, the fault
    grid: Grid | None = None  # None if the rows have no times


class Table(NamedTuple):
    """Columns of floats with their times. The series are each group's columns in turn."""

    values: Array
    faults: dict[int, str]  # why a column could not be read
    shape: tuple[int, ...]  # () for one series that came without a table around it
    labels: pd.Index | None
    name: Hashable = None
    times: pd.Index | None = None
    source: str = ""  # where the times came from
    groups: Floats = None  # each row's group, from 0

    def pieces(self) -> Iterator[Piece]:
        """Yield every series once, on the grid that it would have by itself."""
        width = self.values.shape[1]
        columns = np.arange(width)
        if self.groups is None:
            yield from _pieces(columns, self.values, self.times, self.faults)
            return
        order = self.groups.argsort(kind="stable")
        for group, rows in enumerate(np.split(order, np.bincount(self.groups).cumsum()[:-1])):
            times = None if self.times is None else self.times.take(rows)
            yield from _pieces(columns + group * width, self.values[rows], times, self.faults)


def read_table(data: Any, time: Any = None, by: Any = None) -> Table:
    """Read data of any kind. The values may be a view of them."""
    data = as_pandas(data)
    keys: list[Any] = []
    if by is not None:
        data, keys = split_keys(data, by, "by")
        if time is None and isinstance(getattr(data, "index", None), pd.MultiIndex):
            # A level that splits the table is not its time, even if it holds dates.
            named = by if isinstance(by, list) else [by]
            levels = [n for n in named if isinstance(n, str) and n in data.index.names]
            data = data.reset_index(levels, drop=True) if levels else data
    data, times, source = split_times(data, time)
    values, faults = read_columns(data)
    if not values.size:
        raise TooFewValuesError(f"The data have no values to use: their shape is {values.shape}.")
    labels = data.columns if isinstance(data, pd.DataFrame) else None
    name = data.name if isinstance(data, pd.Series) else None
    if not keys:
        return Table(values, faults, data.shape[1:], labels, name, times, source)

    groups, found = number_groups(keys)
    if (width := values.shape[1]) > 1:
        outer = found.repeat(width)
        inner = (pd.RangeIndex(width) if labels is None else labels).take(
            np.tile(np.arange(width), len(found))
        )
        levels = [i.get_level_values(level) for i in (outer, inner) for level in range(i.nlevels)]
        found = pd.MultiIndex.from_arrays(levels)
    return Table(values, faults, found.shape, found, name, times, source, groups)


def on_grid(values: Array, times: pd.Index, rows: Mask) -> tuple[Array, Grid]:
    """Put some rows of the columns on the grid of their times, and return that grid too."""
    if not rows.all():
        values, times = values[rows], times[rows]
    grid = place(times)
    return grid.scatter(values), grid


def _pieces(
    series: Floats, values: Array, times: pd.Index | None, faults: dict[int, str]
) -> Iterator[Piece]:
    observed = np.isfinite(values)
    if not (complete := observed.all()):
        infinite = np.isinf(values)
        for column in np.flatnonzero(infinite.any(axis=0)).tolist():
            row = infinite[:, column].argmax()
            where = f"in row {row:,}" if times is None else f"at {times[row]}"
            fault = f"it has an infinite value {where}. Replace it, by NaN if it stands for a gap"
            faults = faults | {column: fault}
        del infinite
    if faults:
        yield from (Piece(series[[column]], None, fault) for column, fault in faults.items())
        sound = np.delete(np.arange(len(series)), list(faults))
        if not len(sound):
            return
        series, values, observed = series[sound], values[:, sound], observed[:, sound]
    if times is None:
        yield Piece(series, values, "")
        return

    alone = np.arange(len(series))
    if not complete and len(series) > 1:
        try:
            grid = place(times)
        except ValueError:
            pass  # each column may still have a grid of its own
        else:
            shared = _share_grid(observed, times, grid)
            if shared.any():
                together = values if shared.all() else values[:, shared]
                yield Piece(series[shared], grid.scatter(together), grid.note, grid)
            alone = alone[~shared]
    for columns in [slice(None)] if complete or len(series) == 1 else _by_pattern(observed, alone):
        try:
            rows = observed[:, columns][:, 0]
            gridded, grid = on_grid(values[:, columns], times, rows)
            yield Piece(series[columns], gridded, grid.note, grid)
        except ValueError as fault:
            yield Piece(series[columns], None, str(fault))


def _by_pattern(observed: Floats, columns: Floats) -> list[Any]:
    """Collect the columns that have their gaps in the same rows."""
    patterns: dict[bytes, list[int]] = {}
    for column in columns.tolist():
        patterns.setdefault(observed[:, column].tobytes(), []).append(column)
    return list(patterns.values())


def _share_grid(observed: Floats, times: pd.Index, grid: Grid) -> Floats:
    """Return which columns have no step or calendar of their own, as a monthly one may."""
    adjacent: Floats = True
    if not isinstance(grid.steps, slice):
        order = grid.steps.argsort()
        observed, times = observed[order], times[order]
        adjacent = (np.diff(grid.steps[order]) == 1)[:, None]
    nobs, neighbours = observed.sum(axis=0), (observed[1:] & observed[:-1] & adjacent).sum(axis=0)
    unbroken = (neighbours >= nobs - 1) | (nobs == len(times))
    if unbroken.all() or grid.stretch > 1:
        return unbroken
    shared = neighbours > nobs / 5
    if isinstance(times, pd.DatetimeIndex | pd.PeriodIndex):
        for phase in times.day_of_week, times.hour:
            share = pd.DataFrame(observed, copy=False).groupby(phase).mean().to_numpy()
            shared &= share.min(axis=0) > share.max(axis=0) / 10
    return shared | unbroken
