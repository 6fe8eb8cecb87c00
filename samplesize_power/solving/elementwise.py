"""Branches that serve one design and many alike.

NumPy's own versions turn a scalar into an array, at ten times the cost of the arithmetic.
"""

from collections.abc import Callable
from typing import cast, overload

import numpy as np

from samplesize_power._types import Array, Flags, Floats

#: The built-in, whose own annotation cannot follow a number that may be an array.
magnitude = cast(Callable[[Floats], Floats], abs)


def anywhere(condition: Flags) -> bool:
    """Return whether the condition holds for any element."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def where(condition: Flags, if_true: Floats, if_false: Floats) -> Floats:
    """Choose element by element."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


@overload
def clip(value: float, low: float, high: float) -> float: ...
@overload
def clip(value: Array, low: Floats, high: Floats) -> Array: ...
@overload
def clip(value: Floats, low: Floats, high: Floats) -> Floats: ...
def clip(value: Floats, low: Floats, high: Floats) -> Floats:
    """Limit a value to a range. NaN stays NaN."""
    if type(value) is np.ndarray and (low <= high) is True:  # plain numbers, and neither is NaN
        return np.minimum(np.maximum(value, low), high)
    below, above = value < low, value > high
    if isinstance(below, np.ndarray) or isinstance(above, np.ndarray):
        return np.where(below, low, np.where(above, high, value))
    return low if below else high if above else value


def patch(
    values: Floats, condition: Flags, formula: Callable[..., Floats], *arguments: Floats
) -> Floats:
    """Replace values by ``formula(*arguments)`` where the condition holds, computing no others."""
    if not anywhere(condition):
        return values
    if not isinstance(condition, np.ndarray):
        return formula(*arguments)
    values, condition, *arrays = np.broadcast_arrays(values, condition, *arguments)
    patched = values.astype(float)
    patched[condition] = formula(*(array[condition] for array in arrays))
    return patched
