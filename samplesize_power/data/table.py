"""Turn a user's data into series on regular grids of time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Integers, Mask
from samplesize_power.data.columns import (
    Tabular,
    as_pandas,
    infinite_columns,
    read_columns,
)
from samplesize_power.data.fields import field_as_frame, find_dims, is_field, out_of_tree
from samplesize_power.data.grid import Grid, place, seldom_repeat, ticks_of
from samplesize_power.data.keys import Key, key_for, number_groups, split_keys
from samplesize_power.data.labels import SCALAR, Layout
from samplesize_power.data.row_order import check_row_order
from samplesize_power.data.times import date_columns, dates_across, split_times, times_along
from samplesize_power.exceptions import TooFewValuesError

#: More groups than this are refused if they average fewer rows than a series needs.
_MANY_GROUPS, _FEW_ROWS = 10_000, 8


class Piece(NamedTuple):
    """Some series that share a grid, or a fault."""

    series: Integers  # their positions among all, ascending
    values: Array | None  # one row a step, with NaN for a gap
    note: str  # the grid in words; without values, the fault
    grid: Grid | None = None  # None if the rows have no times


class Pools(NamedTuple):
    """Which series are chains of the same quantity."""

    members: Integers  # a row a quantity, with the positions of its chains, and then -1
    layout: Layout


class Table(NamedTuple):
    """Columns of floats with their times. The series are each group's columns in turn."""

    values: Array
    faults: dict[int, str]  # why a column could not be read
    shape: tuple[int, ...]  # () for one series that came without a table around it
    labels: pd.Index | None
    name: Hashable = None
    times: pd.Index | None = None
    source: str = ""  # where the times came from
    groups: Integers | None = None  # each row's group, from 0
    cells: Layout = SCALAR  # the shape and labels of the values as they came
    pools: Pools | None = None
    grid: Grid | None = None  # if the rows are already its steps
    ready: tuple[Piece, ...] | None = None  # if the series were changed on their grids
    note: str = ""  # how, in a sentence after a space

    def map(self, change: Callable[[Array, Integers], Array]) -> "Table":
        """Return the table whose pieces are `change` of their values and their positions."""
        pieces = (
            piece
            if piece.values is None
            else piece._replace(values=change(piece.values, piece.series))
            for piece in self.pieces()
        )
        return self._replace(values=self.values[:0].copy(), groups=None, ready=tuple(pieces))

    def pieces(self) -> Iterator[Piece]:
        """Yield every series once, on the grid that it would have by itself."""
        width = self.values.shape[1]
        columns = np.arange(width)
        if self.ready is not None:
            yield from self.ready
        elif self.grid is not None:
            yield Piece(columns, self.values, self.grid.note, self.grid)
        elif self.groups is None:
            yield from _pieces(columns, self.values, self.times, self.faults)
        else:
            for groups, rows in self._alike(self.groups):
                series = (groups[:, None] * width + columns).ravel()
                values = self.values[rows.T].reshape(rows.shape[1], -1)
                times = None if self.times is None else self.times.take(rows[0])
                starts = range(0, len(series), width)
                faults = {s + column: why for column, why in self.faults.items() for s in starts}
                yield from _pieces(series, values, times, faults)

    def _alike(self, groups: Integers) -> Iterator[tuple[Integers, Integers]]:
        """Yield the groups that have the same times, as in a balanced panel, and their rows."""
        ticks = None if self.times is None else ticks_of(self.times)
        alike = defaultdict(list)
        for group, rows in enumerate(rows_by_group(groups)):
            if ticks is None:
                alike[len(rows), b""].append((group, rows))
            else:
                rows = rows[ticks[rows].argsort(kind="stable")]
                alike[len(rows), ticks[rows].tobytes()].append((group, rows))
        for members in alike.values():
            numbers, parts = zip(*members, strict=True)
            yield np.array(numbers), np.array(parts)


def rows_by_group(groups: Integers) -> list[Integers]:
    """Return the rows of each group, in their order."""
    return np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])


def read_table(data: Data, time: Key = None, by: Key = None, chains: Key = None) -> Table:
    """Read data of any kind. The values may be a view of them.

    Of a labelled array, `time` and `chains` name dimensions.
    """
    data = out_of_tree(data)
    time, by, chains = (key_for(data, key) for key in (time, by, chains))
    if is_field(data):
        dim, chains = find_dims(data, time if isinstance(time, str) else None, chains, "time")
        frame = field_as_frame(data, dim, chains)
        along = time is None or isinstance(time, str)
        table = tabulate(frame, times_along(data, dim) if along else time, split_keys(frame, by)[1])
        table = table._replace(source=f"the dimension {dim!r}") if along else table
        return table if chains is None else _pooled(table, -1)

    frame = as_pandas(data)
    if frame.ndim == 2 and isinstance(frame, np.ndarray) and frame.dtype.kind in "OU":
        frame = cells if date_columns(cells := pd.DataFrame(frame)) else frame
    if time is None and by is None and dates_across(frame):
        raise ValueError(
            "The columns are labelled by times, and the rows are not. If each row is a series, "
            "pass data.T. If the rows are in order of time, say so with time=range(len(data))."
        )
    names = [] if isinstance(frame, np.ndarray) else list(frame.index.names)
    names += frame.columns.tolist() if isinstance(frame, pd.DataFrame) else []
    frame, keys = split_keys(frame, by)
    if chains is None and {"chain", "draw"} <= set(names) - {key.name for key in keys}:
        chains = "chain"
    if chains is not None and time is None and "draw" in names:
        time = "draw"
    frame, chain_keys = split_keys(frame, chains, "chains")
    table = tabulate(frame, time, keys + chain_keys)
    if table.times is None:
        check_row_order(frame, table.values, table.groups)
    return _pooled(table, *range(len(keys), len(keys + chain_keys))) if chain_keys else table


def tabulate(data: Tabular, time: Key, keys: list[pd.Series | pd.Index]) -> Table:
    """Read columns and their times, with one series for each group of the keys."""
    index = None if isinstance(data, np.ndarray) else data.index
    if keys and time is None and isinstance(index, pd.MultiIndex):
        assert not isinstance(data, np.ndarray)
        # A level that splits the table is not its time, even if it holds dates.
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        used = [i for i, level in enumerate(levels) if any(map(level.equals, keys))]
        data = data.reset_index(used, drop=True) if used else data
    data, times, source = split_times(data, time)
    values, faults = read_columns(data)
    if not values.size:
        raise TooFewValuesError(f"The data have no values to use: their shape is {values.shape}.")
    labels = data.columns if isinstance(data, pd.DataFrame) else None
    name = data.name if isinstance(data, pd.Series) else None
    cells = Layout(data.shape, tuple(axis for axis in (index, labels) if axis is not None))
    if not keys:
        return Table(values, faults, data.shape[1:], labels, name, times, source, None, cells)

    groups, found = number_groups(keys)
    if len(found) > max(_MANY_GROUPS, len(groups) / _FEW_ROWS):
        raise ValueError(
            f"The {len(groups):,} rows fall into {len(found):,} groups, too small to be series. "
            "Split by what names a series; for clusters, use EffectiveSampleSize.from_clusters."
        )
    if (width := values.shape[1]) > 1:
        outer = found.repeat(width)
        inner = (pd.RangeIndex(width) if labels is None else labels).take(
            np.tile(np.arange(width), len(found))
        )
        parts = [i.get_level_values(level) for i in (outer, inner) for level in range(i.nlevels)]
        found = pd.MultiIndex.from_arrays(parts)
    return Table(values, faults, found.shape, found, name, times, source, groups, cells)


def _pooled(table: Table, *levels: int) -> Table:
    """Pool the series whose labels differ in some levels alone."""
    assert table.labels is not None
    if table.labels.nlevels == len(levels):
        return table._replace(pools=Pools(np.arange(len(table.labels))[None], SCALAR))
    others = table.labels.droplevel(list(levels))
    pool, labels = others.factorize(use_na_sentinel=False)
    rank = pd.Series(pool).groupby(pool).cumcount().to_numpy()
    members = np.full((len(labels), rank.max() + 1), -1)
    members[pool, rank] = np.arange(len(pool))
    layout = Layout(labels.shape, (labels.set_names(others.names),))
    return table._replace(pools=Pools(members, layout))


def on_grid(values: Array, times: pd.Index, rows: Mask | None = None) -> tuple[Array, Grid]:
    """Put some rows of the columns on the grid of their times, and return that grid too."""
    if rows is not None and not rows.all():
        values, times = values[rows], times[rows]
    try:
        grid = place(times)
    except ValueError:
        if not seldom_repeat(times):
            raise
        same = pd.DataFrame(values).groupby(times, dropna=False)
        values, grid = same.mean().to_numpy(), place(same.size().index)
        note = f"; the values at repeated times ({(same.size() > 1).sum():,}) were averaged"
        grid = grid._replace(note=grid.note + note)
    return grid.scatter(values), grid


def _pieces(
    series: Integers, values: Array, times: pd.Index | None, faults: dict[int, str]
) -> Iterator[Piece]:
    observed = np.isfinite(values)
    if not (complete := observed.all()):
        faults = faults | infinite_columns(values, times)
    if faults:
        yield from (Piece(series[[column]], None, fault) for column, fault in faults.items())
        sound = np.delete(np.arange(len(series)), list(faults))
        if not len(sound):
            return
        series, values, observed = series[sound], values[:, sound], observed[:, sound]
    if times is None:
        yield Piece(series, values, "")
        return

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
            if shared.all():
                return
            series, values, observed = series[~shared], values[:, ~shared], observed[:, ~shared]
    for columns in [slice(None)] if complete else by_gaps(observed):
        try:
            rows = observed[:, columns][:, 0]
            gridded, grid = on_grid(values[:, columns], times, rows)
            yield Piece(series[columns], gridded, grid.note, grid)
        except ValueError as fault:
            yield Piece(series[columns], None, str(fault))


def by_gaps(observed: Mask) -> Sequence[list[int] | slice]:
    """Collect the columns that have their gaps in the same rows."""
    if (observed == observed[:, :1]).all():
        return [slice(None)]
    alike = defaultdict(list)
    for column, pattern in enumerate(observed.T):
        alike[pattern.tobytes()].append(column)
    return list(alike.values())


def _share_grid(observed: Mask, times: pd.Index, grid: Grid) -> Mask:
    """Return which columns have no step or calendar of their own, as a monthly one may."""
    adjacent: Mask | bool = True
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
