"""Sweep a solver along one argument, with a curve for each combination of the others."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product

import numpy as np

from samplesize_power._types import Array, Values
from samplesize_power.data.labels import Layout, as_floats
from samplesize_power.solving.design import Design

AXIS_LABELS = {
    "nobs": "Number of Observations",
    "nobs1": "Number of Observations in Sample 1",
    "df_denom": "Denominator Degrees of Freedom",
    "df_num": "Degrees of Freedom (df_num)",
    "effect_size": "Effect Size",
    "margin": "Margin",
    "power": "Power",
    "alpha": "alpha",
}


def sweep(
    solve: Callable[[dict[str, Values]], Array],
    arguments: Mapping[str, Values],
    along: str,
    always_named: str,
    settings: tuple[Design, Layout],
) -> Iterator[tuple[str, Array, Array]]:
    """Yield each curve's label, x and y. `solve` gives a curve for each row of the settings."""
    x = as_floats(along, arguments[along]).ravel()
    varied = {
        name: as_floats(name, value).ravel()
        for name, value in arguments.items()
        if name != along and value is not None and (np.ndim(value) or name == always_named)
    }
    choices = [zip(values, _labels(name, values), strict=True) for name, values in varied.items()]
    rows = _row_names(*settings)
    for combination in product(*choices):
        values = {name: value for name, (value, _) in zip(varied, combination, strict=True)}
        for row, y in zip(rows, solve({**arguments, **values, along: x}), strict=True):
            yield ", ".join([*row, *(label for _, label in combination)]), x, y


def _row_names(settings: Design, layout: Layout) -> list[tuple[str, ...]]:
    """Name the rows of a model's settings by their labels, or else by their values."""
    if layout.axes:
        return [(str(label),) for label in layout.row_labels()]
    arrays = [
        _labels(name, value) for name, value in vars(settings).items() if type(value) is np.ndarray
    ]
    return list(zip(*arrays, strict=True)) or [()]


def _labels(name: str, values: Array) -> list[str]:
    """Write values with as many digits as it takes to tell them apart."""
    for digits in range(6, 18):
        labels = [f"{name}={value:.{digits}g}" for value in values]
        if len(set(labels)) >= len(np.unique(values)):
            break
    return labels
