"""Reduce observed values to the few statistics that an interval needs."""

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Values
from samplesize_power.data.columns import as_pandas, read_columns

STATISTICS = ("average", "sample_variance", "least", "most", "n_fractions")


@np.errstate(all="ignore")
def summarise(data: Values) -> dict[str, Values]:
    """Return `nobs` and the `STATISTICS`: numbers for one series, and one a column for several."""
    data = as_pandas(data)
    values, faults = read_columns(data)
    if not values.size:
        raise ValueError("The data have no values.")
    labels = getattr(data, "columns", None)
    statistics = _of_zeros_and_ones(values) or _of_any_values(values)
    nobs, _, _, least, most, _ = statistics
    flaws = {
        "it has no values": nobs == 0,
        "it has infinite values": np.isinf(least) | np.isinf(most),
    }
    for fault, columns in flaws.items():
        faults = dict.fromkeys(np.flatnonzero(columns).tolist(), fault) | faults
    for column, fault in faults.items():
        label = column if labels is None else labels[column]
        name = "The series" if data.ndim == 1 else f"Column {label!r}"
        raise ValueError(f"{name} has no interval: {fault}.")

    named = zip(("nobs", *STATISTICS), statistics, strict=True)
    if labels is not None:
        return {name: pd.Series(row, labels) for name, row in named}
    return {name: row.reshape(data.shape[1:]) for name, row in named}


def _of_zeros_and_ones(values: Array) -> tuple[Array, ...] | None:
    """Take the statistics from two counts, if every value is 0 or 1."""
    ones = _count(values == 1)
    nobs = ones + _count(values == 0)
    if (nobs < len(values)).any() and (nobs + _count(np.isnan(values)) < len(values)).any():
        return None
    rate = ones / nobs
    return nobs, rate, rate * (1 - rate), np.floor(rate), np.ceil(rate), 0 * nobs


def _of_any_values(values: Array) -> tuple[Array, ...]:
    missing = np.isnan(values)
    nobs, gaps = len(values) - _count(missing), missing.any()
    average = (np.where(missing, 0, values) if gaps else values).sum(axis=0) / nobs
    deviations = values - average
    deviations[missing] = 0
    variance = np.einsum("ij,ij->j", deviations, deviations) / nobs
    n_fractions = nobs - _count((values == 0) | (values == 1))
    return nobs, average, variance, np.fmin.reduce(values), np.fmax.reduce(values), n_fractions


def _count(marks: np.ndarray) -> np.ndarray:
    # NumPy counts several times faster when it is given no axis.
    return marks.sum(axis=0) if marks.shape[1] > 1 else np.array([np.count_nonzero(marks)])
