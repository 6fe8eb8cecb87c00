"""Take data of any library into pandas, and read their columns as floats."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.data.fields import field_as_frame, is_field, time_dims

if TYPE_CHECKING:
    import narwhals as nw

#: Data with one row an observation, in the three forms that are left after `as_pandas`.
Tabular: TypeAlias = pd.Series | pd.DataFrame | np.ndarray


def as_pandas(data: object) -> Tabular:
    """Return data as a Series, a DataFrame, or an array with one row an observation."""
    if isinstance(data, pd.Series | pd.DataFrame):
        return data
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame({name: as_pandas(data[name]) for name in data.dtype.names})
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float if data.dtype.kind in "fiub" else object), np.nan)
    if isinstance(data, pd.MultiIndex):
        data = data.to_flat_index()
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data, dtype=data.dtype)
    if is_field(data) and data.sizes:
        return field_as_frame(data, (time_dims(data) or list(data.sizes))[0])
    if isinstance(data, Mapping):
        if not any(map(np.ndim, data.values())):
            return pd.Series(data)
        return pd.DataFrame({key: _as_column(column) for key, column in data.items()})
    if hasattr(data, "compute"):  # Dask
        return as_pandas(data.compute())
    if not isinstance(data, np.ndarray | list | tuple | range):
        import narwhals as nw

        table = nw.from_native(data, allow_series=True, pass_through=True)
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
        if isinstance(table, nw.Series):
            return _from_narwhals(table)
        if isinstance(table, nw.DataFrame):
            columns = {name: _from_narwhals(table[name]) for name in table.columns}
            return pd.DataFrame(columns, copy=False)
        if hasattr(data, "to_pandas"):
            return data.to_pandas()
    array = np.asarray(data)
    if not array.ndim:
        raise TypeError(f"The data must be a sequence or a table, not {type(data).__name__}.")
    if isinstance(data, list | tuple) and array.dtype.kind in "OU":
        # NumPy would leave None among numbers, and make text of the numbers among text.
        return pd.Series(data).to_numpy() if array.ndim == 1 else np.array(data, object)
    return array


def has_labels(data: object) -> bool:
    """Tell whether rows have labels of their own, by which to pair them with other rows."""
    if is_field(data):
        return any(labels.ndim for labels in data.coords.values())
    if isinstance(data, Mapping):
        return all(has_labels(value) or not np.ndim(value) for value in data.values())
    return hasattr(data, "loc")


def index_of(data: Tabular) -> pd.Index:
    """Return the labels of the rows, or their positions."""
    return pd.RangeIndex(len(data)) if isinstance(data, np.ndarray) else data.index


def _as_column(column: object) -> object:
    converted = column if pd.api.types.is_scalar(column) else as_pandas(column)
    return converted if has_labels(column) else getattr(converted, "array", converted)


def _from_narwhals(column: "nw.Series") -> pd.Series:
    # to_pandas would need pyarrow, and to_numpy gives zoned times in UTC.
    series = pd.Series(column.to_numpy(), name=column.name or None, copy=False)
    zone = getattr(column.dtype, "time_zone", None)
    return series.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else series


def read_columns(data: Tabular) -> tuple[Array, dict[int, str]]:
    """Return floats of shape ``(n, k)``, perhaps a view, and the fault of each column of NaN."""
    if data.ndim > 2:
        raise ValueError(
            f"The data have shape {data.shape}. Give one row a time and one column a series."
        )
    if isinstance(data, np.ndarray):
        if data.dtype.kind in "fiub":
            values = data.astype(float, copy=False)
            return values if data.ndim == 2 else values[:, None], {}
    elif data.ndim == 1 and data.dtype.kind in "fiub":
        return data.to_numpy(float, na_value=np.nan)[:, None], {}
    frame = pd.DataFrame(data)
    numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes.tolist()], dtype=bool)
    if numeric.all():
        return frame.to_numpy(float, na_value=np.nan), {}
    values, faults = np.full(frame.shape, np.nan, order="F"), {}
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    for position in np.flatnonzero(~numeric).tolist():
        try:
            values[:, position] = _as_numbers(frame.iloc[:, position])
        except ValueError as fault:
            faults[position] = str(fault)
    return values, faults


def infinite_columns(values: Array, times: pd.Index | None = None) -> dict[int, str]:
    """Return the fault of each column that has an infinite value."""
    infinite, faults = np.isinf(values), {}
    for column in np.flatnonzero(infinite.any(axis=0)).tolist():
        row = infinite[:, column].argmax()
        where = f"in row {row:,}" if times is None else f"at {times[row]}"
        faults[column] = f"it has an infinite value {where}. Replace it, by NaN if it is a gap"
    return faults


def _as_numbers(column: pd.Series) -> Array:
    if column.dtype.kind == "m":
        raise ValueError("it holds durations. Name it in time=, or use its .dt.total_seconds()")
    if column.dtype.kind in "Mc":
        raise ValueError(f"it holds {column.dtype} values, not real numbers")
    cells = column.astype(object).where(column.notna(), np.nan)
    try:
        return cells.to_numpy(float)
    except (TypeError, ValueError):
        cells = cells.dropna().map(str)
    # One stray marker leaves a whole column as text, so suspect a cell without digits first.
    bad = cells[pd.to_numeric(cells, errors="coerce").isna()]
    cell = next(iter([*bad[~bad.str.contains(r"\d")][:1], *bad[:1]]), "")
    advice = "where a number should be. Mend that where the data are read, or leave the column out"
    raise ValueError(f"it holds {cell[:60]!r} {wrong_separator(cell).rstrip('.') or advice}")


def wrong_separator(text: str) -> str:
    """Say so if a cell that cannot be read seems to be a file's whole row."""
    found = next((sep for sep in ";\t" if sep in text), None)
    advice = f"which seems to be several cells in one. Read the file with sep={found!r}"
    return f"{advice}, and with decimal=',' if its numbers have commas." if found else ""
