"""A launch's controls, as columns for a regression."""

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
    return _components(controls / scale, jumps / scale, _MOST_CONTROLS)


def fast_parts(controls: Array, known: Array, before: Integers) -> Array:
    """Return the controls' departures from their running means, over ever longer windows.

    A control's own fast noise pulls its coefficient toward zero, and most of a record is fast.
    These take that pull, and leave the coefficient to the slow movements that a run's mean has.
    """
    windows = [_WINDOWS**k for k in range(1, 9) if _WINDOWS ** (k + 1) < len(before)]
    if not (controls.size and windows):
        return controls[:, :0]
    # A running mean would turn what is `known`, the cycles and the growth, into noise at the ends.
    slopes = np.linalg.lstsq(np.diff(known[before], axis=0), np.diff(controls[before], axis=0))[0]
    left = controls - known @ slopes
    left = _components(left, np.diff(left[before], axis=0), _MOST_FAST)
    return np.hstack([left - ndimage.uniform_filter1d(left, size + 1, axis=0) for size in windows])


def _components(columns: Array, changes: Array, most: int) -> Array:
    """Return the columns or, if there are over `most`, as many components of their changes."""
    if columns.shape[1] <= most:
        return columns
    return columns @ np.linalg.svd(changes, full_matrices=False)[2][:most].T
