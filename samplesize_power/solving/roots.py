"""Bracket the root of a rising function from a guess, and have scipy refine it."""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.optimize import elementwise

from samplesize_power._types import Array, Floats
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where

#: A search ends when the residual is this small, or the bracket as narrow as floats allow.
TOLERANCE = 1e-12
_FINEST = 1e-16
#: Up to this many rows, a loop over brentq beats the fixed cost of find_root.
FEW_ROWS = 20

Residual = Callable[[Design], Floats]


def find_root(
    residual: Residual, design: Design, start: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Find where a residual that rises with ``design.position`` crosses zero.

    Returns
    -------
    position
        The root, or the end of [low, high] beyond which it would lie.
    value
        The residual there.
    """
    near = far = clip(start, low, high)
    at_near = at_far = design.replace(position=far).apply(residual)
    if not anywhere(magnitude(at_far) > TOLERANCE):
        return far, at_far
    direction = where(at_far < 0, 1.0, -1.0)
    end = where(at_far < 0, high, low)
    # Residuals are scaled to slopes near 1, so a good guess gives a tight bracket.
    step = clip(3 * magnitude(at_far), 1e-9, 1.0)
    while anywhere(short := (direction * at_far < -TOLERANCE) & (far != end)):
        near, at_near = where(short, far, near), where(short, at_far, at_near)
        far = where(short, clip(far + direction * step, low, high), far)
        at_far = where(short, design.replace(position=far).apply(residual, short), at_far)
        step = 3 * step

    crossed = direction * at_far > TOLERANCE
    if not anywhere(crossed):
        return far, at_far
    bracketed = design.replace(near=near, far=far, at_near=at_near, at_far=at_far)
    if not isinstance(crossed, np.ndarray):
        return _refine_one(residual, bracketed)
    rows = np.flatnonzero(crossed)
    found = np.array([far, at_far])
    if len(rows) <= FEW_ROWS:
        found[:, rows] = np.transpose([_refine_one(residual, bracketed.take(row)) for row in rows])
    else:
        found[:, rows] = _refine_many(residual, bracketed.take(rows))
    return found[0], found[1]


# scipy starts by evaluating both ends of a bracket, so each refiner hands it the known values.


def _refine_one(residual: Residual, design: Design) -> tuple[Floats, Floats]:
    seen = {design.near: design.at_near, design.far: design.at_far}

    def at(position: float) -> float:
        if position not in seen:
            design.position = np.float64(position)
            seen[position] = residual(design)
        return seen[position] if abs(seen[position]) > TOLERANCE else 0.0

    root = optimize.brentq(at, design.near, design.far, xtol=_FINEST, maxiter=500)
    return np.float64(root), seen[root]


def _refine_many(residual: Residual, design: Design) -> tuple[Array, Array]:
    def at(position: Array, rows: Array) -> Floats:
        d = design.take(rows.astype(int)).replace(position=position)
        known = np.where(position == d.near, d.at_near, d.at_far)
        new = (position != d.near) & (position != d.far)
        return np.where(new, d.apply(residual, new), known)

    result = elementwise.find_root(
        at,
        (np.minimum(design.near, design.far), np.maximum(design.near, design.far)),
        args=(np.arange(len(design.far)),),
        tolerances={"xatol": _FINEST, "fatol": TOLERANCE},
    )
    return result.x, result.f_x
