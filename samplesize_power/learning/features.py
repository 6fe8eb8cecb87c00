"""Read tables of points, regions and scales, matching their columns by label."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Values
from samplesize_power.data.columns import as_pandas, has_labels, read_columns
from samplesize_power.data.labels import as_floats, positions_of
from samplesize_power.solving.domains import check_choice


def read_points(name: str, points: Data, columns: pd.Index | None = None) -> pd.DataFrame:
    """Return a frame of finite floats. Given `columns`, it has those, in their order."""
    table = as_pandas(points)
    if table.ndim not in (1, 2):
        raise ValueError(f"{name} must have a row for each point and a column for each feature.")
    frame = pd.DataFrame(table)
    if frame.empty:
        raise ValueError(f"{name} is empty.")
    if columns is not None:
        named = isinstance(table, pd.DataFrame)
        if named and (set(frame.columns) == set(columns) or not _is_positional(columns)):
            frame = frame.iloc[:, positions_of("points", columns, name, frame.columns)]
        elif frame.shape[1] != len(columns):
            raise ValueError(f"{name} has {frame.shape[1]} columns, and points {len(columns)}.")
    values, faults = read_columns(frame)
    for position, unusable in enumerate((~np.isfinite(values)).sum(axis=0)):
        if unusable:
            gaps = (
                f"it has missing or infinite values ({unusable:,} of {len(frame):,}). Drop those "
                "rows or fill them in"
            )
            column = f"Column {frame.columns[position]!r} of {name}"
            raise ValueError(f"{column} cannot be used: {faults.get(position, gaps)}.")
    labels = frame.columns if columns is None else columns
    return pd.DataFrame(values, frame.index, labels, copy=True)


def read_region(region: Data, columns: pd.Index) -> Array:
    """Return the box as two rows, its low and its high ends."""
    by_column, region = isinstance(region, Mapping), as_pandas(region)
    if isinstance(region, pd.DataFrame) and not by_column and set(region.index) == set(columns):
        region = region.T
    if not isinstance(region, pd.DataFrame):
        pairs = as_floats("region", region)
        if pairs.shape not in ((2,), (len(columns), 2)):
            raise ValueError(
                f"region must be one (low, high) for each of the {len(columns)} columns, or one "
                f"for all, but has shape {pairs.shape}."
            )
        region = np.broadcast_to(pairs, (len(columns), 2)).T
    box = read_points("region", region, columns).to_numpy()
    if len(box) != 2:
        raise ValueError("region must be one (low, high) a column. Pass points as reference.")
    if np.any(inverted := box[0] > box[1]):
        raise ValueError(f"region has low above high for column {columns[inverted.argmax()]!r}.")
    return box


def read_scale(scale: Values | str | Data | None, points: pd.DataFrame, box: Array) -> Array:
    """Return the length that counts as 1 in each column."""
    columns = points.columns
    if scale is None:
        return np.ones(len(columns))
    if isinstance(scale, str):
        check_choice("scale", scale, ["range", "std"])
        lengths = box[1] - box[0] if scale == "range" else _std(points)
    else:
        if has_labels(scale):
            labelled = pd.Series(as_pandas(scale))
            scale = labelled.iloc[positions_of("points", columns, "scale", labelled.index)]
        lengths = as_floats("scale", scale)
        if lengths.shape not in ((), (len(columns),)):
            raise ValueError(f"scale must be one length for each of the {len(columns)} columns.")
        lengths = np.broadcast_to(lengths, len(columns))
    if np.any(unusable := ~(np.isfinite(lengths) & (lengths > 0))):
        raise ValueError(
            f"The scale of column {columns[unusable.argmax()]!r} is {lengths[unusable][0]:g}, "
            "and must be positive. Leave out a constant column, or give its scale."
        )
    return lengths


def _std(points: pd.DataFrame) -> Array:
    """Return each column's standard deviation, whose squares must not overflow."""
    spans = (points.max() - points.min()).to_numpy()
    return ((points - points.min()) / spans).std().fillna(0).to_numpy() * spans


def _is_positional(columns: pd.Index) -> bool:
    return columns.equals(pd.RangeIndex(len(columns)))
