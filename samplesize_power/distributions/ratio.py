"""Fieller's interval for a ratio of two normal estimates."""

import numpy as np

from samplesize_power._types import Array, Floats


@np.errstate(all="ignore")
def fieller(ratio: Floats, a: Floats, c: Floats) -> tuple[Array, Array]:
    """Return the ends of the x around `ratio` for which ``(x - ratio)**2 < a * x**2 + c``."""
    outer = np.abs(ratio) + np.sqrt(a * ratio**2 + c * (1 - a))
    near = np.where((a >= 1) & (ratio**2 <= c), -np.inf, (ratio**2 - c) / outer.clip(1e-300))
    far = np.where(a >= 1, np.inf, outer / (1 - a))
    return np.where(ratio < 0, -far, near), np.where(ratio < 0, -near, far)
