"""Line up several arguments that each have one entry a row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Integers, Mask
from samplesize_power.data.columns import (
    Tabular,
    as_pandas,
    has_labels,
    index_of,
    infinite_columns,
    read_columns,
)
from samplesize_power.data.keys import (
    Key,
    column_of,
    is_name,
    key_for,
    number_groups,
    split_keys,
    without,
)
from samplesize_power.data.labels import Layout, positions_of
from samplesize_power.data.times import date_columns, drop_columns, split_times, take_times


class Numbers(NamedTuple):
    """One argument as floats, with NaN where a value is missing. They may be the caller's own."""

    values: Array  # one row an observation, always with columns
    layout: Layout  # of a result with one figure a column: a scalar for a single series
    name: Hashable
    faults: dict[int, str]  # why a column is all NaN


@dataclass(frozen=True)
class Rows:
    """Arguments whose rows correspond by position.

    Attributes
    ----------
    given : dict
        Each argument that was not None, as a Series, a DataFrame or an array.
    groups : ndarray of int or None
        Each row's group, from 0, with a column for each level. It is -1 where a label is missing.
    """

    given: dict[str, Tabular]
    groups: Integers | None = None
    _times: pd.Index | None = None

    def __len__(self) -> int:
        return len(next(iter(self.given.values())))

    def numbers(self, name: str, strict: bool = True) -> Numbers:
        """Read an argument's columns, but for dates. Unless `strict`, a bad column is all NaN."""
        data = drop_columns(self.given[name], date_columns(self.given[name]))
        values, faults = read_columns(data)
        if not values.size:
            raise ValueError(f"{name} has no values.")
        faults |= infinite_columns(values)
        axes = (data.columns,) if isinstance(data, pd.DataFrame) else ()
        if faults and strict:
            column, fault = next(iter(faults.items()))
            part = f"Column {axes[0][column] if axes else column!r} of " * (data.ndim > 1)
            raise ValueError(f"{part}{name} cannot be used: {fault}.")
        if faults:
            values = np.where(np.isin(np.arange(values.shape[1]), list(faults)), np.nan, values)
        label = data.name if isinstance(data, pd.Series) else None
        return Numbers(values, Layout(data.shape[1:], axes), label, faults)

    def column(self, name: str) -> Array:
        """Read an argument that must be a single column of numbers."""
        values = self.numbers(name).values
        if values.shape[1] != 1:
            raise ValueError(f"{name} must be one column, not {values.shape[1]:,}.")
        return values[:, 0]

    def raw(self, name: str) -> np.ndarray:
        """Return class labels or scores as they are, without dates; one column comes flat."""
        array = np.asarray(drop_columns(self.given[name], date_columns(self.given[name])))
        if array.shape[1:] == (1,):
            array = array[:, 0]
        if array.dtype == object and array.ndim == 1:
            return pd.Series(array).infer_objects().to_numpy()
        return array

    def missing(self) -> Mask:
        """Return which rows lack a value in any argument."""
        lacking = np.zeros(len(self), bool)
        for name in self.given:
            lacking |= pd.isna(self.raw(name)).reshape(len(self), -1).any(axis=1)
        return lacking

    def take(self, rows: Mask | Integers) -> Self:
        """Keep some rows. Groups keep their numbers."""
        given = {name: _take(data, rows) for name, data in self.given.items()}
        groups, times = (
            None if part is None else part[rows] for part in (self.groups, self._times)
        )
        return replace(self, given=given, groups=groups, _times=times)

    def times(self) -> pd.Index | None:
        """Return each row's time: as given, else from the first argument that carries any."""
        if self._times is not None:
            return self._times
        found = (split_times(data)[1] for data in self.given.values())
        return next((times for times in found if times is not None), None)

    def is_dated(self) -> bool:
        """Tell whether the rows carry times, even ones that `times` cannot read or choose among."""
        return any(map(date_columns, self.given.values())) or self.times() is not None

    def in_order(self) -> Self:
        """Sort the rows by their times, if they have any. Equal times keep their order."""
        if (times := self.times()) is None or times.is_monotonic_increasing:
            return self
        if times.hasnans:
            raise ValueError(
                f"{times.isna().sum():,} rows have no time. Drop them or mend their times."
            )
        return self.take(times.argsort(kind="stable"))


def read_rows(*, groups: Key = None, time: Key = None, **arguments: Key) -> Rows:
    """Line up arguments with the first: by label where both have labels, else by position.

    Any but the first may instead name columns of the first, which then loses them. `groups` and
    `time` may also name index levels.
    """
    (leader, source), *others = arguments.items()
    first = as_pandas(source)
    given: dict[str, Tabular] = {}
    named: list[Key] = []
    # The first argument with labels sets the order of those after it.
    model = (leader, first) if has_labels(source) or date_columns(first) else None
    labelled = has_labels(source)
    for name, value in others:
        if value is None:
            continue
        if is_name(value) or _names_columns(value, first):
            names = value if isinstance(value, list) else [value]
            columns = [
                pd.Series(column_of(first, key, name).array, index_of(first), name=key)
                for key in names
            ]
            given[name] = pd.concat(columns, axis=1) if isinstance(value, list) else columns[0]
            named += names
            continue
        data = as_pandas(value)
        if model and (labels := _labels(model[1], data, labelled and has_labels(value))):
            data = _take(data, positions_of(model[0], labels[0], name, labels[1]))
        elif len(data) != len(first):
            raise ValueError(
                f"{leader} has {len(first):,} rows and {name} has {len(data):,}. Without labels on "
                "both they are paired by position, so their lengths must agree."
            )
        if has_labels(value) and not labelled:
            model, labelled = (name, data), True
        given[name] = data

    times = codes = None
    if time is not None:
        first, times = take_times(first, key_for(source, time))
    if groups is not None:
        first, keys = split_keys(first, key_for(source, groups), "groups")
        unknown = np.any([key.isna() for key in keys], axis=0)
        codes = np.full((len(first), len(keys)), -1)
        codes[~unknown] = np.transpose([number_groups([key[~unknown]])[0] for key in keys])
    return Rows({leader: without(first, named), **given}, codes, times)


def read_sequence(name: str, data: Data) -> tuple[Array, pd.Index | None]:
    """Return one column of numbers in order of time, and its times if it has any."""
    rows = read_rows(**{name: data}).in_order()
    return rows.column(name) if len(rows) else np.empty(0), rows.times()


def times_of_rows(
    labels: pd.Index | None, nobs: int, time: Key, frame: Data | None, dropped: Sequence[int]
) -> pd.Index | None:
    """Return the times of the rows that a fit kept, or None if nothing says that they have any.

    Parameters
    ----------
    labels : Index or None
        The labels of the rows that were kept.
    nobs : int
        Their number.
    time : hashable, array_like or None
        A column or level of `frame`, or a time for each row that was given, or that was kept.
    frame : DataFrame or None
        The data before incomplete rows were dropped.
    dropped : sequence of int
        The positions of those rows, where the fit has noted them.
    """
    kept = pd.Series(0, pd.RangeIndex(nobs) if labels is None else labels)
    if time is None:
        times = split_times(kept)[1]
        # A slice of a large table may have row ids that look like years.
        is_id = times is not None and times.dtype.kind in "iu" and kept.index.names == [None]
        return None if is_id else times
    # Labels that repeat cannot say which rows were kept, so positions come first.
    by_label = has_labels(time) and labels is not None and labels.is_unique
    if not by_label and (is_name(time) or len(as_pandas(time)) != nobs):
        whole = np.empty(nobs + len(dropped)) if frame is None else as_pandas(frame)
        whole = kept if frame is None and is_name(time) else whole
        times = take_times(whole, time)[1]
        if len(times) == nobs + len(dropped):
            return times.delete(list(dropped))
        time = pd.Series(times, index_of(whole))
    return take_times(np.empty(nobs) if labels is None else kept, time)[1]


def _names_columns(value: object, data: Tabular) -> bool:
    return (
        isinstance(value, list)
        and isinstance(data, pd.DataFrame)
        and 0 < len(value) != len(data)
        and all(isinstance(name, str) for name in value)
    )


def _labels(a: Tabular, b: Tabular, indexed: bool) -> tuple[pd.Index, pd.Index] | None:
    """Return what to pair two arguments by: their times if a column holds any, else their index."""
    if len(date_columns(a)) == 1 or len(date_columns(b)) == 1:
        times = split_times(a)[1], split_times(b)[1]
        if times[0] is not None and times[1] is not None and times[0].is_unique:
            return times[0], times[1]
    return (index_of(a), index_of(b)) if indexed else None


def _take(data: Tabular, rows: Mask | Integers | slice) -> Tabular:
    return data[rows] if isinstance(data, np.ndarray) else data.iloc[rows]
