"""Place the time of a change, and any controls, among the rows of a record."""

import re
from collections.abc import Hashable
from contextlib import suppress
from datetime import date
from numbers import Real

import numpy as np
import pandas as pd

from samplesize_power._types import Data
from samplesize_power.data.columns import as_pandas, has_labels, index_of
from samplesize_power.data.grid import Grid
from samplesize_power.data.keys import Key
from samplesize_power.data.table import Table, read_table
from samplesize_power.data.times import read_times

_DAY, _MONTH = pd.Timedelta(days=1), pd.Timedelta(days=30.4)


def row_labels(data: Data, table: Table) -> pd.Index:
    """Return each row's time, or else its label or its position."""
    if table.times is not None:
        times = table.times
        return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    return index_of(as_pandas(data)) if has_labels(data) else pd.RangeIndex(len(table.values))


def read_at(at: Hashable, table: Table) -> Hashable:
    """Return the time of a change. Among periods, it affects the one in which it falls."""
    if table.times is None:
        return at
    labels = table.cells.axes[0] if table.source == "the index" else pd.Index([])
    if isinstance(at, Real | str) and labels.dtype != table.times.dtype and at in labels:
        return table.times[labels.get_indexer_for([at])[0]]  # a code, such as 201907
    if hasattr(at, "calendar"):
        return read_times(pd.Index([at]))[0]
    found = re.match(r"\s*(\d\d?)[ ./-]+(\d\d?)[ ./-]+\d", at) if isinstance(at, str) else None
    if found and len(parts := set(map(int, found.groups()))) == 2 and max(parts) <= 12:
        raise ValueError(
            f"In at={at!r} either the day or the month could come first. Write it as YYYY-MM-DD."
        )
    if isinstance(table.times, pd.PeriodIndex) and isinstance(at, str | date | np.datetime64):
        with suppress(ValueError):  # steps_around names the fault
            return pd.Period(at, table.times.freq)
    return at


def steps_around(at: Hashable, times: pd.Index, grid: Grid | None) -> tuple[int, int]:
    """Return the first step that a change at some time may affect, and the first that it does.

    They differ where the change comes within a week, an hour or the like. Its time may stand for
    its start, its end or an instant.
    """
    try:
        if grid is None and not (times.dtype.kind in "iu" and times.is_monotonic_increasing):
            return (int(times.get_loc(at)),) * 2
        if isinstance(times, pd.DatetimeIndex):
            at = f"{at:.15g}" if isinstance(at, Real) else at  # a year, not nanoseconds
            if isinstance(at, str) and re.fullmatch(r"\d+\.\d+", at):  # pandas would see a month
                raise ValueError
            start = at.start_time if isinstance(at, pd.Period) else pd.Timestamp(at)
            at = start if start.tz else start.tz_localize(times.tz)
        first = int(np.count_nonzero(times.array < at))
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"at={at!r} is no time of x, which runs from {times[0]!r} to {times[-1]!r}."
            + " Give both a time zone, or neither." * bool(getattr(at, "tz", None))
        ) from None
    if grid is None or not first or len(times) < 2 or (times.array[first : first + 1] == at).any():
        return first, first
    is_dated = isinstance(times, pd.DatetimeIndex) and grid.step >= _DAY
    if is_dated and (holds := _holds(times[first - 1], at, times, grid.step)) is not None:
        return first - holds, first - holds
    return first - bool((times.array[first - 1 : first] + grid.step > at)[0]), first


def _holds(
    time: pd.Timestamp, at: pd.Timestamp, times: pd.DatetimeIndex, step: pd.Timedelta
) -> bool | None:
    """Tell whether the day, month or longer period of a time holds `at`, if its date shows that."""
    if at < time.normalize() + pd.DateOffset(days=1):
        return True
    months = round(step / _MONTH)
    if months and (times.day == 1).all() and not (time.month - 1) % min(months, 12):
        return bool(at < time + pd.DateOffset(months=months))
    return False if step == _DAY or (months and times.is_month_end.all()) else None


def read_controls(controls: Data, data: Data, x: Table, time: Key) -> pd.DataFrame:
    """Return the controls under the times, or else the labels, of x."""
    if isinstance(controls, list | tuple) and all(isinstance(c, pd.Series) for c in controls):
        controls = pd.concat(controls, axis=1)
    if isinstance(controls, str) or (isinstance(controls, list) and isinstance(controls[0], str)):
        raise TypeError(
            "controls takes the series themselves, as in df[['a', 'b']], not their names."
        )
    by_label = has_labels(data) and has_labels(controls)
    try:
        names = getattr(controls := as_pandas(controls), "columns", ())
        table = read_table(controls, time if isinstance(time, str) and time in names else None)
    except ValueError as fault:
        raise ValueError(f"controls cannot be used. {fault}") from None
    rows = row_labels(data, x)
    labels = [table.name] if table.labels is None and not table.shape else table.labels
    frame = pd.DataFrame(table.values, row_labels(controls, table), labels, copy=True)
    for column, why in table.faults.items():
        raise ValueError(f"The control {frame.columns[column]!r} cannot be used: {why}.")
    if (getattr(frame.index, "tz", None) is None) != (
        getattr(rows, "tz", None) is None
    ) and table.times is not None:
        raise ValueError("Give the times of both x and controls a time zone, or of neither.")
    if np.isinf(table.values).any():
        raise ValueError("controls has an infinite value.")
    if table.times is None or x.times is None:
        if by_label:
            frame = _by_label(frame.set_axis(index_of(controls)), index_of(as_pandas(data)))
        if len(frame) != len(rows):
            raise ValueError(
                f"x has {len(rows):,} rows and controls {len(frame):,}, and they have no times or "
                "labels in common by which to match them."
            )
        frame.index = rows
    return frame if frame.index.is_unique or x.times is None else frame.groupby(level=0).mean()


def _by_label(controls: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    """Put the controls under some labels, unless they have none of them."""
    own = controls.index
    if own.equals(labels) or not own.to_flat_index().isin(labels.to_flat_index()).any():
        return controls
    if not own.is_unique:
        raise ValueError("The labels of controls repeat, so its rows cannot be matched with x's.")
    return controls.reindex(labels)
