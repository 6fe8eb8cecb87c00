"""Bracket the root of a rising function from a guess, and have scipy refine it."""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.optimize import elementwise

from samplesize_power._types import Array, Floats
from samplesize_power.solving.design import Design, take_rows
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where

#: A search ends when the residual is this small, or the bracket as narrow as floats allow.
TOLERANCE = 1e-12
_FINEST = 1e-16
#: Up to this many rows, a loop over brentq beats the fixed cost of find_root.
FEW_ROWS = 20

#: A function of a design, a position and any further columns.
Residual = Callable[..., Floats]


def find_root(
    residual: Residual, design: Design, start: Floats, low: Floats, high: Floats, *columns: Floats
) -> tuple[Floats, Floats]:
    """Find where ``residual(design, position, *columns)``, which rises, crosses zero.

    Returns
    -------
    position
        The root, or the end of [low, high] beyond which it would lie.
    value
        The residual there.
    """
    near = far = clip(start, low, high)
    at_near = at_far = design.apply(residual, True, far, *columns)
    if not anywhere(magnitude(at_far) > TOLERANCE):
        return far, at_far
    direction = where(at_far < 0, 1.0, -1.0)
    end = where(at_far < 0, high, low)
    # Residuals are scaled to slopes near 1, so a good guess gives a tight bracket.
    step = clip(3 * magnitude(at_far), 1e-9, 1.0)
    while anywhere(short := (direction * at_far < -TOLERANCE) & (far != end)):
        near, at_near = where(short, far, near), where(short, at_far, at_near)
        far = where(short, clip(far + direction * step, low, high), far)
        at_far = where(short, design.apply(residual, short, far, *columns), at_far)
        step = 3 * step

    crossed = direction * at_far > TOLERANCE
    if not anywhere(crossed):
        return far, at_far
    bracket = near, far, at_near, at_far, *columns
    if not isinstance(crossed, np.ndarray):
        return _refine_one(residual, design, *bracket)
    rows = np.flatnonzero(crossed)
    found = np.array([far, at_far])
    if len(rows) > FEW_ROWS:
        found[:, rows] = _refine_many(residual, design.take(rows), take_rows(bracket, rows))
    else:
        for row in rows:
            found[:, row] = _refine_one(residual, design.take(row), *take_rows(bracket, row))
    return found[0], found[1]


# scipy starts by evaluating both ends of a bracket, so each refiner hands it the known values.


def _refine_one(residual: Residual, design: Design, *bracket: Floats) -> tuple[Floats, Floats]:
    near, far, at_near, at_far, *columns = bracket
    seen = {near: at_near, far: at_far}

    def at(position: float) -> Floats:
        if position not in seen:
            seen[position] = residual(design, np.float64(position), *columns)
        return seen[position] if magnitude(seen[position]) > TOLERANCE else 0.0

    root = optimize.brentq(at, near, far, xtol=_FINEST, maxiter=500)
    return np.float64(root), seen[root]


def _refine_many(residual: Residual, design: Design, bracket: list[Floats]) -> tuple[Array, Array]:
    def at(position: Array, rows: Array) -> Floats:
        some = rows.astype(int)
        near, far, at_near, at_far, *columns = take_rows(bracket, some)
        new = (position != near) & (position != far)
        values = design.take(some).apply(residual, new, position, *columns)
        return np.where(new, values, np.where(position == near, at_near, at_far))

    low, high = np.sort(np.array(bracket[:2]), axis=0)
    result = elementwise.find_root(
        at,
        (low, high),
        args=(np.arange(len(low)),),
        tolerances={"xatol": _FINEST, "fatol": TOLERANCE},
    )
    return result.x, result.f_x
