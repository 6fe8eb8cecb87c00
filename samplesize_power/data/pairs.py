"""Pair the values of two series: by label if both have labels, and otherwise by position."""

from collections.abc import Hashable
from itertools import combinations, product

import numpy as np
import pandas as pd

from samplesize_power._types import Data
from samplesize_power.data.columns import as_pandas, has_labels
from samplesize_power.data.grid import SAME_STEP, seldom_repeat, ticks_of
from samplesize_power.data.keys import Key, key_for
from samplesize_power.data.row_order import check_row_order
from samplesize_power.data.table import Table, tabulate
from samplesize_power.data.times import TIME_INDEXES, split_times

_UNNAMED = pd.Index(["x", "y"])
#: Each pair takes some milliseconds and keeps its values.
_MOST_PAIRS = 20_000


def read_pairs(x: Data, y: Data | None, time: Key) -> dict[tuple[Hashable, Hashable], Table]:
    """Return every pair of the columns of x, or each column of x with each of y, by their names."""
    if y is not None and as_pandas(x).ndim == as_pandas(y).ndim == 1:
        table = read_pair(x, y, time)
        return {tuple(table.labels): table}  # type: ignore[arg-type]
    left = _columns(x, "x", time)
    if y is None and len(left) < 2:
        raise ValueError("A correlation needs two series: pass y too, or a frame of several.")
    # A time column of x alone gives the times of y's rows too.
    right = left if y is None else _columns(y, "y", None if isinstance(time, str) else time)
    if (count := len(left) * (len(right) - (y is None)) // (1 + (y is None))) > _MOST_PAIRS:
        raise ValueError(f"These are {count:,} pairs of series, and the limit is {_MOST_PAIRS:,}.")
    pairs = combinations(left, 2) if y is None else product(left, right)
    return {(a, b): read_pair(left[a], right[b]) for a, b in pairs}


def _columns(data: Data, argument: str, time: Key) -> dict[Hashable, Data]:
    """Return each column under its name, and under its times if it has any."""
    values, times, _ = split_times(as_pandas(data), key_for(data, time))
    frame = pd.DataFrame(values if times is None else pd.DataFrame(values).set_axis(times))
    if not frame.columns.is_unique:
        raise ValueError(f"The columns of {argument} must have distinct names.")
    if values.ndim == 1 and getattr(values, "name", None) is None:
        frame = frame.set_axis([argument], axis=1)
    keep = times is not None or has_labels(data)
    return {name: column if keep else column.to_numpy() for name, column in frame.items()}


def read_pair(x: Data, y: Data, time: Key = None) -> Table:
    """Return two series as the columns of a table. `time` gives the times of the rows of each."""
    if type(x) is type(y) is np.ndarray and x.shape == y.shape == (x.size,) and x.dtype == y.dtype:
        return tabulate(np.column_stack([x, y]), time, [])._replace(labels=_UNNAMED)
    a, a_labelled, a_times = _as_series(x, "x", time)
    b, b_labelled, b_times = _as_series(y, "y", time)
    names = [a.name, b.name] if a.name != b.name else _UNNAMED
    if a_times is not None and b_times is not None:
        check_kinds(a_times, b_times)
    if a_labelled and b_labelled:
        a, b = _align(a, b, a_times is not None and b_times is not None)
    elif len(a) != len(b):
        raise ValueError(
            f"x has {len(a):,} values and y has {len(b):,}. Without labels on both they are paired "
            "by position, so their lengths must agree."
        )
    frame = pd.DataFrame({0: a.array, 1: b.array}, a.index if a_labelled else b.index, copy=False)
    times = None if a_times is None and b_times is None else frame.index
    source = "the index" if time is None else "the given times"
    table = tabulate(frame.set_axis(names, axis=1), times, [])
    if table.times is None:
        check_row_order(frame[0], table.values)
    return table._replace(source=source)


def _as_series(data: Data, argument: str, time: Key) -> tuple[pd.Series, bool, pd.Index | None]:
    """Return one series under its times if it has any, whether it has labels, and those times."""
    values, times, _ = split_times(as_pandas(data), key_for(data, time))
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{argument} must be one series, but has shape {values.shape}.")
    series = values if isinstance(values, pd.Series) else pd.DataFrame(values).iloc[:, 0]
    if series.name is None or isinstance(values, np.ndarray):
        series = series.rename(argument)
    if times is None:
        return series, has_labels(data), None
    return series.set_axis(times), True, times


def check_kinds(x: pd.Index, y: pd.Index) -> None:
    """Refuse times that cannot be compared, such as naive and zoned ones."""
    kinds = [
        (type(times), getattr(times, "tz", None) is None) if isinstance(times, TIME_INDEXES) else ()
        for times in (x, y)
    ]
    if kinds[0] != kinds[1] or (isinstance(x, pd.PeriodIndex) and x.dtype != y.dtype):
        raise ValueError(
            f"x and y have no label in common: the times of x are {x.dtype}, and those of y "
            f"{y.dtype}. Give them the same kind of index, and a time zone to both or neither."
        )


def _align(x: pd.Series, y: pd.Series, timed: bool) -> tuple[pd.Series, pd.Series]:
    """Pair by label. A label that only one of them has is a gap."""
    if x.index.equals(y.index):
        return x, y
    zones = {str(i.tz) for i in (x.index, y.index) if getattr(i, "tz", None) and i.is_normalized}
    if len(zones) == 2:  # Dates in two zones are the same days, if not the same instants.
        return _align(x.tz_localize(None), y.tz_localize(None), timed)
    for argument, series in ("x", x), ("y", y):
        if not series.index.is_unique and not (timed and seldom_repeat(series.index)):
            raise ValueError(
                f"x and y cannot be paired by label: {argument} has the repeated label "
                f"{series.index[series.index.duplicated()][0]}, as in a stacked panel or at the "
                "autumn clock change."
            )
    if (common := x.index[x.index.isin(y.index)]).empty:
        raise ValueError(
            f"x and y have no label in common: x has {x.index[:1].tolist()} ({x.index.dtype}) and "
            f"y has {y.index[:1].tolist()} ({y.index.dtype}). Give them the same kind of index, or "
            "pass arrays to pair them by position."
        )
    if isinstance(x.index, TIME_INDEXES):
        check_steps(*(i[(i >= common.min()) & (i <= common.max())] for i in (x.index, y.index)))
    ascending = x.index.is_monotonic_increasing or y.index.is_monotonic_increasing
    if ascending or timed or x.index.dtype.kind in "fiu":
        return x.align(y)  # which sorts
    if (np.diff(y.index.get_indexer(common)) < 0).any():
        raise ValueError(
            "x and y have their labels in different orders, and the labels do not show which "
            "order is that of time. Choose one, as in y.reindex(x.index)."
        )
    longer, shorter = (y.index, x.index) if len(y) > len(x) else (x.index, y.index)
    labels = longer.append(shorter[longer.get_indexer(shorter) < 0])
    return x.reindex(labels), y.reindex(labels)


def check_steps(x: pd.Index, y: pd.Index) -> None:
    """Refuse to set a daily record against a monthly one, whose values vary less."""
    if min(len(x), len(y)) <= 3:
        return
    steps = {"x": short_step(x), "y": short_step(y)}
    fine, coarse = sorted(steps, key=steps.__getitem__)
    if steps[coarse] > SAME_STEP * steps[fine]:
        raise ValueError(
            f"{coarse} has longer steps than {fine}: {steps[coarse]} against {steps[fine]}. "
            f"Resample {fine}, as in {fine}.resample('MS').mean() for months. If just its values "
            f"at the times of {coarse} are meant, pass {fine}.reindex({coarse}.index)."
        )


def short_step(times: pd.Index) -> pd.Timedelta | float:
    """Return the distance between neighbours without a gap, or NaN if there are none."""
    distances = np.diff(np.sort(ticks_of(times.dropna())))
    if not len(distances):
        return np.nan
    step = np.partition(distances, rank := (len(distances) - 1) // 10)[rank]
    return pd.Timedelta(step, times.unit) if hasattr(times, "unit") else step
