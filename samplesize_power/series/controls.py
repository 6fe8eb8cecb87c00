"""A launch's controls, as columns for a regression."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.least_squares import left_by

#: More controls than this are replaced by as many of their principal components.
_MOST_CONTROLS = 64
#: Up to this many, or as many components, also enter by their fast parts ...
_MOST_FAST = 8
#: ... whose windows are the powers of this, where the earlier record holds as many of them.
_WINDOWS = 8


def standardised(controls: Array, waves: Array, before: Integers) -> Array:
    """Scale the controls so that, apart from the cycles, each changes alike from step to step."""
    controls = controls[:, np.ptp(controls[before], axis=0) > 0]
    if not controls.size:
        return controls
    controls = (controls - controls[before[0]]) / np.ptp(controls[before], axis=0)
    jumps = left_by(np.diff(waves[before], axis=0), np.diff(controls[before], axis=0))
    scale = np.sqrt(np.mean(jumps**2, axis=0)).clip(1e-6)
    if controls.shape[1] <= _MOST_CONTROLS:
        return controls / scale
    axes = np.linalg.svd(jumps / scale, full_matrices=False)[2][:_MOST_CONTROLS]
    return controls / scale @ axes.T


def fast_parts(controls: Array, nobs: int) -> Iterator[Array]:
    """Yield the controls' departures from their running means, over ever longer windows.

    A control's own fast noise pulls its coefficient toward zero, and most of a record is fast.
    These take that pull, and leave the coefficient to the slow movements that a run's mean has.
    """
    if controls.shape[1] > _MOST_FAST:
        moves = np.diff(controls[:nobs], axis=0)
        controls = controls @ np.linalg.eigh(moves.T @ moves)[1][:, -_MOST_FAST:]
    window = _WINDOWS
    while controls.size and window * _WINDOWS < nobs:
        yield controls - ndimage.uniform_filter1d(controls, window + 1, axis=0)
        window *= _WINDOWS
