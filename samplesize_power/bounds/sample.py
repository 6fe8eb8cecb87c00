"""Reduce observed values to the few statistics that an interval needs."""

import numpy as np

from samplesize_power._types import Array, Data, Values
from samplesize_power.data.rows import read_rows

STATISTICS = ("average", "sample_variance", "least", "most", "n_fractions")


@np.errstate(all="ignore")
def summarise(data: Data) -> dict[str, Values]:
    """Return `nobs` and the `STATISTICS`: numbers for one series, and one a column for several."""
    values, layout, _, _ = read_rows(data=data).numbers("data")
    statistics = _of_zeros_and_ones(values) or _of_any_values(values)
    if not statistics[0].all():
        column = f"Column {layout.row_labels()[statistics[0].argmin()]!r} of "
        raise ValueError(f"{column * bool(layout.shape)}data has no values.")
    return {
        name: layout.restore(row)
        for name, row in zip(("nobs", *STATISTICS), statistics, strict=True)
    }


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
