"""Find where a simulated power curve crosses a target, by a fit rather than by bisection."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

#: Gives the simulated power at a point, from a share of the full number of runs.
Curve = Callable[[float, float], float]

_ROUGH_SHARE = 0.05
_SPREAD = np.array([0.8, 1.0, 1.25])
_MOST_FITS = 12


def noisy_root(
    curve: Curve, target: float, start: float, low: float, high: float, whole: bool
) -> float:
    """Return the point from which the curve reaches the target, or NaN if it does not by `high`.

    Cheap runs find the neighbourhood. There, a line through the probits of three full runs
    places the crossing, so that no single lucky run decides it. A last run confirms it.
    """

    def legal(x: float) -> float:
        return float(np.clip(np.ceil(x) if whole else x, low, high))

    centre = _rough_root(lambda x: curve(legal(x), _ROUGH_SHARE), target, start, low, high)
    if np.isnan(centre):
        return centre
    short = low
    for _ in range(_MOST_FITS):
        points = np.unique([legal(x) for x in centre * _SPREAD])
        powers = np.array([curve(x, 1.0) for x in points])
        short = points[powers < target].max(initial=short)
        if powers[0] >= target:
            centre = points[0] / 2
        elif powers[-1] < target:
            centre = points[-1] * 2
        else:
            break
        if points[0] == low and powers[0] >= target:
            return low
        if points[-1] == high and powers[-1] < target:
            return np.nan
        # The crossing lies outside the points: go to where their line puts it, within reason.
        crossing = _crossing(points, powers, target)
        centre = np.clip(crossing, *sorted([centre, points[0 if powers[0] >= target else -1]]))
    else:  # near a power of 1, lucky runs can lead the fits to and fro
        return _confirmed(curve, target, legal, short, high)
    root = legal(np.clip(_crossing(points, powers, target), points[0], points[-1]))
    return _confirmed(curve, target, legal, root, points[-1])


def _confirmed(
    curve: Curve, target: float, legal: Callable[[float], float], root: float, most: float
) -> float:
    """Raise a root until a full run reaches the target, or return NaN if none does by `most`."""
    step = 0.005
    while curve(root, 1.0) < target:
        if root >= most:
            return np.nan
        root, step = min(legal(root * (1 + step)), most), 1.5 * step
    return root


def _rough_root(
    curve: Callable[[float], float], target: float, x: float, low: float, high: float
) -> float:
    factor = 0.5 if curve(x) >= target else 2.0
    while low < x < high and (curve(x * factor) >= target) == (factor < 1):
        x *= factor
    if x >= high:
        return np.nan
    below, above = sorted([x, x * factor])
    for _ in range(2):
        middle = np.sqrt(below * above)
        below, above = (below, middle) if curve(middle) >= target else (middle, above)
    return np.sqrt(below * above)


def _crossing(points: np.ndarray, powers: np.ndarray, target: float) -> float:
    """Return where a line through the probits reaches the target; far off if none rises."""
    probits = ndtri(np.clip(powers, 1e-4, 1 - 1e-4))
    slope, intercept = np.polyfit(np.sqrt(points), probits, 1) if np.ptp(probits) else (0, 0)
    if slope <= 0:
        return 0.0 if powers[0] >= target else np.inf
    return max((ndtri(target) - intercept) / slope, 0.0) ** 2
