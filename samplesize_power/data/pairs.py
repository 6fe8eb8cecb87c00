"""Pair the values of two series: by label if both have labels, and otherwise by position."""

from typing import Any

import numpy as np
import pandas as pd

from samplesize_power.data.columns import as_pandas
from samplesize_power.data.table import Table, read_table
from samplesize_power.data.times import TIME_INDEXES, split_times

_UNNAMED = pd.Index(["x", "y"])


def read_pair(x: Any, y: Any) -> Table:
    """Return two series as the columns of a table."""
    if type(x) is type(y) is np.ndarray and x.shape == y.shape == (x.size,) and x.dtype == y.dtype:
        return read_table(np.column_stack([x, y]))._replace(labels=_UNNAMED)
    (x, x_labelled), (y, y_labelled) = _as_series(x, "x"), _as_series(y, "y")
    names = [x.name, y.name] if x.name != y.name else _UNNAMED
    if x_labelled and y_labelled:
        x, y = _align(x, y)
    elif len(x) != len(y):
        raise ValueError(
            f"x has {len(x):,} values and y has {len(y):,}. Without labels on both they are paired "
            "by position, so their lengths must agree."
        )
    frame = pd.DataFrame({0: x.array, 1: y.array}, x.index if x_labelled else y.index, copy=False)
    return read_table(frame.set_axis(names, axis=1))


def _as_series(data: Any, argument: str) -> tuple[pd.Series, bool]:
    """Return one series under its times, if it has any, and whether it came with labels."""
    values, times, _ = split_times(as_pandas(data))
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{argument} must be one series, but has shape {values.shape}.")
    series = pd.DataFrame(values).iloc[:, 0]
    labelled = isinstance(data, pd.Series | pd.DataFrame)
    name = values.name if isinstance(values, pd.Series) else series.name if labelled else None
    series = series.rename(argument if name is None else name)
    return (series, labelled) if times is None else (series.set_axis(times), True)


def _align(x: pd.Series, y: pd.Series) -> tuple[pd.Series, pd.Series]:
    if x.index.equals(y.index):
        return x, y
    for argument, series in ("x", x), ("y", y):
        if not series.index.is_unique:
            raise ValueError(
                f"x and y cannot be paired by label: {argument} has the repeated label "
                f"{series.index[series.index.duplicated()][0]}, as in a stacked panel or at the "
                "autumn clock change."
            )
    common = x.index[y.index.get_indexer(x.index) >= 0]
    if common.empty:
        raise ValueError(
            f"x and y have no label in common: x has {x.index[:1].tolist()} ({x.index.dtype}) and "
            f"y has {y.index[:1].tolist()} ({y.index.dtype}). Give them the same kind of index, or "
            "pass arrays to pair them by position."
        )
    if isinstance(x.index, TIME_INDEXES) and type(x.index) is type(y.index):
        _check_steps({"x": x.index, "y": y.index}, common)
    # A label that only one of them has is a gap. Unsorted labels keep the longer one's order.
    if x.index.is_monotonic_increasing and y.index.is_monotonic_increasing:
        return x.align(y)
    longer, shorter = (y.index, x.index) if len(y) > len(x) else (x.index, y.index)
    labels = longer.append(shorter[longer.get_indexer(shorter) < 0])
    return x.reindex(labels), y.reindex(labels)


def _check_steps(times: dict[str, pd.Index], common: pd.Index) -> None:
    """Refuse to pair a series with the few values of a finer one that share its times."""
    if min(len(index.dropna()) for index in times.values()) < 2:
        return
    steps = {name: _short_step(index) for name, index in times.items()}
    fine, coarse = sorted(steps, key=steps.__getitem__)
    offered = ((times[fine] >= times[coarse].min()) & (times[fine] <= times[coarse].max())).sum()
    if steps[coarse] > 1.5 * steps[fine] and len(common) < 0.6 * offered:
        raise ValueError(
            f"{coarse} has longer steps than {fine}, so pairing by label would use only "
            f"{len(common):,} of the {offered:,} values that {fine} has in that time. Resample "
            f"{fine} to the step of {coarse}, as in {fine}.resample('MS').mean() for months. If "
            f"just the values at those times are meant, pass {fine}.reindex({coarse}.index)."
        )


def _short_step(times: pd.Index) -> Any:
    """Return the distance between neighbours that have no gap between them."""
    ticks = times.dropna().asi8 if isinstance(times, pd.PeriodIndex) else times
    return pd.Series(ticks).sort_values().diff().quantile(0.1)
