"""Read two records that are to be compared: time by time, or as stretches of one process."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Mask
from samplesize_power.data.columns import Tabular, as_pandas, has_labels
from samplesize_power.data.grid import Grid
from samplesize_power.data.labels import positions_of
from samplesize_power.data.pairs import check_kinds, check_steps, read_pair, short_step
from samplesize_power.data.table import Table, on_grid, read_table

#: Two records are concurrent if this share of each one's values lies within the other's span.
_CONCURRENT = 0.9
#: Records that take turns on one grid have steps of up to two of its, or a little more in months.
_TURN = 2.2


class Stretches(NamedTuple):
    """Two records as one table, which holds the rows of y and then those of x."""

    table: Table
    of_x: Mask  # which rows

    def steps_of_x(self, grid: Grid | None) -> Mask:
        """Tell which steps belong to x, on the grid of one of the table's pieces."""
        if grid is None or self.table.times is None:
            return self.of_x
        whole = len(grid.times) == len(self.of_x)
        rows = self.of_x if whole else grid.times.isin(self.table.times[self.of_x])
        return grid.scatter(rows.astype(float)) == 1


def read_records(
    x: Data, y: Data, paired: bool | None, time: Hashable | Data = None
) -> Tabular | Stretches:
    """Return x less y if they are paired, and otherwise both as stretches of one record."""
    if not isinstance(paired, bool | np.bool_ | None):
        raise TypeError(f"paired must be True, False or None, not {paired!r}.")
    first, second = _same_columns(_read("x", x, time), _read("y", y, time))
    if first.times is not None and second.times is not None:
        check_kinds(first.times, second.times)
        second = _in_step(first, second)
    if paired:
        return _difference(x, y, first, second)
    if first.times is None or second.times is None:
        if paired is None:
            raise ValueError(
                "x and y do not both have times, so say how they are related: paired=True if each "
                "value of x goes with one of y, or paired=False if x was recorded after y."
            )
        return _join(first, second, None)
    (of_x, a), (of_y, b) = (
        _observed(first.values, first.times),
        _observed(second.values, second.times),
    )
    if _share_times(a, b):
        return _difference(x, y, first, second) if paired is None else _join(first, second, None)
    if isinstance(a, pd.DatetimeIndex) and isinstance(b, pd.DatetimeIndex) and a.tz:
        a = a.tz_convert(b.tz)
    return _join(first._replace(values=of_x), second._replace(values=of_y), b.append(a))


def _share_times(x: pd.Index, y: pd.Index) -> bool:
    """Tell whether records are concurrent or have no time in common, and refuse any others."""
    if x.equals(y):
        return True
    if _are_apart(x, y):
        check_steps(x, y)
        return False
    if (common := x[x.isin(y)]).empty:
        return False
    if min(np.mean((a >= b.min()) & (a <= b.max())) for a, b in ((x, y), (y, x))) < _CONCURRENT:
        raise ValueError(
            f"x and y overlap in part: they share {len(common):,} of their {len(x):,} and "
            f"{len(y):,} times, from {common.min()} to {common.max()}. To compare two stretches, "
            "drop those from one; a slice by label includes both its ends. To compare the two at "
            "the shared times alone, pass paired=True."
        )
    return True


def _are_apart(x: pd.Index, y: pd.Index) -> bool:
    """Tell whether one record ends before the other starts."""
    return bool(x.min() > y.max() or y.min() > x.max())


def _in_step(x: Table, y: Table) -> Table:
    """Give y the nearest times of x, if each lies between the other's steps.

    They may be two processes in two time zones, or Mondays and Tuesdays of one. To pair them is
    right either way.
    """
    assert x.times is not None
    assert y.times is not None
    if x.times.equals(y.times) or _are_apart(x.times, y.times):
        return y
    a, (values, b) = _observed(x.values, x.times)[1], _observed(y.values, y.times)
    if min(len(a), len(b)) <= 3 or a.hasnans or b.hasnans or b.isin(a).all():
        return y
    if isinstance(a, pd.DatetimeIndex) and a.tz:
        b = b.tz_convert(a.tz)
    if not min(short_step(a), short_step(b)) > _TURN * short_step(a.append(b)):
        return y
    check_steps(a, b)
    a, near, step = a.unique().sort_values(), b, short_step(a)
    if isinstance(a, pd.DatetimeIndex):  # the first and the last day of a period both stand for it
        ends, starts = (
            [getattr(times, f"is_month_{edge}").all() for times in (a, b)]
            for edge in ("end", "start")
        )
        near = b + step * (int(ends[0] and starts[1]) - int(starts[0] and ends[1]))
    rows = a.get_indexer(near, "nearest", tolerance=step / 2)
    return y._replace(values=values, times=b.where(rows < 0, a[rows]))


def _read(argument: str, data: Data, time: Hashable | Data) -> Table:
    try:
        table = read_table(data, time)
    except ValueError as fault:
        raise ValueError(f"{argument} cannot be used. {fault}") from None
    if table.groups is not None:
        raise ValueError(f"{argument} holds a sampler's chains. Test the difference, x - y, alone.")
    if len(table.faults) == table.values.shape[1] or np.isnan(table.values).all():
        raise ValueError(f"{argument} cannot be used: {table.faults.get(0, 'it has only gaps')}.")
    return table


def _same_columns(x: Table, y: Table) -> tuple[Table, Table]:
    """Match the columns by label, or else by position. One series is set against each column."""
    widths = x.values.shape[1], y.values.shape[1]
    if min(widths) == 1:
        order = [np.arange(max(widths)) % width for width in widths]
    elif x.labels is not None and y.labels is not None:
        order = [
            np.arange(widths[0]),
            np.arange(widths[1])[positions_of("x", x.labels, "y", y.labels)],
        ]
    elif widths[0] == widths[1]:
        order = [np.arange(widths[0])] * 2
    else:
        raise ValueError(f"x has {widths[0]:,} columns and y has {widths[1]:,}. They must agree.")
    lead = y if widths[1] > widths[0] or (widths[1] == widths[0] > 1 and x.labels is None) else x
    faults = {
        column: table.faults[source]
        for table, sources in zip((x, y), order, strict=True)
        for column, source in enumerate(sources.tolist())
        if source in table.faults
    }
    name = x.name if x.name == y.name else None
    x, y = (
        lead._replace(values=t.values[:, o], times=t.times, faults=faults, name=name)
        for t, o in zip((x, y), order, strict=True)
    )
    return x, y


def _observed(values: Array, times: pd.Index) -> tuple[Array, pd.Index]:
    kept = ~np.isnan(values).all(axis=1)
    return (values, times) if kept.all() else (values[kept], times[kept])


def _join(x: Table, y: Table, times: pd.Index | None) -> Stretches:
    parts = [table.values for table in (y, x)]
    if times is None:  # end to end, each in its own order of time
        parts = [t.values if t.times is None else on_grid(t.values, t.times)[0] for t in (y, x)]
    table = x._replace(values=np.vstack(parts), times=times)
    return Stretches(table, np.arange(len(table.values)) >= len(parts[0]))


def _difference(x: Data, y: Data, first: Table, second: Table) -> Tabular:
    """Return x less y, with the rows paired as a correlation pairs them."""
    a, b, times = first.values, second.values, first.times
    if times is None or not times.identical(second.times):
        pair = read_pair(_row_numbers(x, first), _row_numbers(y, second))
        rows, times = np.nan_to_num(pair.values).astype(np.intp), pair.times
        a, b = a[rows[:, 0]], b[rows[:, 1]]
        a[np.isnan(pair.values).any(axis=1)] = np.nan
    with np.errstate(invalid="ignore"):
        values = np.where(np.isinf(a), a, a - b)  # an infinite value stays, to be refused
    index = None if times is None else times.rename("time")
    if not first.shape:
        return pd.Series(values[:, 0], index, name=first.name)
    unlabelled = first.labels is None and index is None
    return values if unlabelled else pd.DataFrame(values, index, first.labels)


def _row_numbers(data: Data, table: Table) -> Array | pd.Series:
    numbers = np.arange(len(table.values), dtype=float)
    if table.times is not None:
        return pd.Series(numbers, table.times.rename("time"))
    return pd.Series(numbers, pd.DataFrame(as_pandas(data)).index) if has_labels(data) else numbers
