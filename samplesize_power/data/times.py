"""Find the times and the groups of a table's rows."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from samplesize_power.data.columns import DATE, PARSE_DATES, explain_dates
from samplesize_power.exceptions import UnreliableEstimateWarning, warn

_ISO = re.compile(r"\s*\d{4}-\d\d(-\d\d|$)")
_SPLIT_AT_DECIMALS = re.compile(r".*\d.*;-?\d+")
#: A longer list is taken for one key a row, not for the names of columns.
_MOST_KEYS = 20
TIME_INDEXES = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)


def split_times(data: Any, time: Any = None) -> tuple[Any, pd.Index | None, str]:
    """Return the data without columns of times, the times if any, and where they came from."""
    times, source = None, "the index"
    if time is not None:
        times = _given_times(_column_of(data, time, "time"))
        source = f"column {time!r}" if isinstance(time, Hashable) else "the given times"
        data = _without(data, [time])
    elif not isinstance(data, np.ndarray):
        times = _index_times(data.index)
    if not isinstance(data, pd.DataFrame):
        return data, times, source

    kinds = [dtype.kind for dtype in data.dtypes.tolist()]
    candidates = {i: as_times(data.iloc[:, i]) for i, kind in enumerate(kinds) if kind in "MOU"}
    dated = {i: found for i, found in candidates.items() if found is not None}
    if not dated:
        return data, times, source
    names = data.columns[list(dated)].tolist()
    if times is None:
        if len(names) > 1:
            raise ValueError(f"The columns {names} all hold times. Name the one to use in time=.")
        (times,), source = dated.values(), f"column {names[0]!r}"
    return data.iloc[:, [i for i in range(len(kinds)) if i not in dated]], times, source


def _column_of(data: Any, key: Any, argument: str) -> Any:
    """Return the column or index level that `key` names, or `key` if it has a value a row."""
    labelled = not isinstance(data, np.ndarray)
    listed = isinstance(key, range | tuple) and len(key) == len(data)
    if isinstance(key, Hashable) and not listed:
        columns = list(getattr(data, "columns", []))
        levels = [name for name in data.index.names if name is not None] if labelled else []
        if columns.count(key) == 1:
            return data[key]
        if key in levels:
            return data.index.get_level_values(key)
        raise ValueError(
            f"{argument}={key!r} must name one column or index level, "
            f"but the data have {(columns + levels)[:20] or 'no names'}."
        )
    if labelled and isinstance(key, pd.Series) and not key.index.equals(data.index):
        if not key.index.is_unique or not data.index.isin(key.index).all():
            raise ValueError(f"The labels of {argument} do not match those of the data.")
        return key.reindex(data.index)
    if len(key) != len(data):
        raise ValueError(f"{argument} has {len(key):,} values, but the data {len(data):,} rows.")
    return key if isinstance(key, pd.Series | pd.Index) else pd.Index(np.asarray(key))


def split_keys(data: Any, by: Any, argument: str) -> tuple[Any, list[Any]]:
    """Return the data without the columns that `by` names, and the keys with a value a row."""
    several = isinstance(by, list) and len(by) != len(data) and len(by) <= _MOST_KEYS
    names = by if several else [by]
    keys = [_column_of(data, name, argument) for name in names]
    return _without(data, names), keys


def _without(data: Any, keys: list[Any]) -> Any:
    """Drop the columns that any of the keys name."""
    if not isinstance(data, pd.DataFrame):
        return data
    # As in pandas' groupby, a column may stand for its own name.
    names = [k.name if isinstance(k, pd.Series) and k.equals(data.get(k.name)) else k for k in keys]
    return data.drop(columns=[k for k in names if isinstance(k, Hashable) and k in data.columns])


def as_times(labels: Any) -> pd.Index | None:
    """Return labels as one of pandas' indexes of time, or None if they are not plainly times."""
    index = labels if isinstance(labels, pd.Index) else pd.Index(labels, dtype=labels.dtype)
    if isinstance(index, TIME_INDEXES):
        return index
    if index.dtype.kind in "fiub":
        return None
    if isinstance(index, pd.CategoricalIndex):
        return as_times(pd.Index(np.asarray(index)))
    if index.dtype.kind == "M":
        return pd.DatetimeIndex(index)
    kind = infer_dtype(index)
    if kind == "period":
        return pd.PeriodIndex(index)
    if index.dtype.kind == "m" or kind == "timedelta":
        return pd.TimedeltaIndex(index)
    if kind in ("date", "datetime", "datetime64") or _ISO.match(_first_text(index)):
        # Offsets that change with the clocks have no time zone in common but UTC.
        times = pd.to_datetime(index, format="ISO8601", errors="coerce", utc=True)
        return times.tz_localize(None) if times.isna().sum() == index.isna().sum() else None
    return None


def _first_text(index: pd.Index) -> str:
    return next((label for label in index[:20] if isinstance(label, str)), "")


def _index_times(index: pd.Index) -> pd.Index | None:
    if isinstance(index, pd.MultiIndex):
        levels = [_index_times(index.get_level_values(level)) for level in range(index.nlevels)]
        dated = [times for times in levels if times is not None]
        if len(dated) > 1:
            raise ValueError("Several index levels hold times. Name the one to use in time=.")
        return dated[0] if dated else None
    times = as_times(index)
    if times is None and index.dtype.kind in "OU":
        text = _first_text(index)
        # With a decimal comma as its separator, read_csv makes an index of all but the last digits.
        if _SPLIT_AT_DECIMALS.fullmatch(text[:200]):
            raise ValueError(
                f"The index holds pieces of rows, such as {text!r}. Read the file with "
                "read_csv(sep=';', decimal=',')."
            )
        if DATE.match(text):
            message = f"The index holds {explain_dates(index)}. The rows are taken as they come."
            warn(message, UnreliableEstimateWarning)
    return times


def _given_times(column: Any) -> pd.Index:
    if (times := as_times(column)) is not None:
        return times
    index = pd.Index(column.infer_objects())
    if index.dtype.kind not in "fiu":
        raise ValueError(
            f"time must hold dates, durations or numbers, but holds values such as "
            f"{index[:1].tolist() + index[-1:].tolist()}. {PARSE_DATES}."
        )
    whole = index.dtype.kind != "f" and not index.hasnans
    index = pd.Index(index.to_numpy(np.int64) if whole else index.to_numpy(float, na_value=np.nan))
    # Read as plain numbers, 20240131 and 20240201 would lie 70 steps apart.
    for form, year in ("%Y%m%d", 10_000), ("%Y%m", 100):
        if whole and len(index) and 1700 * year < index.min() <= index.max() < 2200 * year:
            times = pd.to_datetime(index.astype(str), format=form, errors="coerce")
            return index if times.hasnans else times
    return index
