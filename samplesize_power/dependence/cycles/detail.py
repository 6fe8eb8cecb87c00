"""What a long cycle's harmonics leave at its places.

A sharp edge, as at the start of a working day, has thousands of faint harmonics. Those that are
fitted ring around it, which shows at a few places far more clearly than at any frequency.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from samplesize_power._types import Array
from samplesize_power.dependence.cycles.periods import Period

#: Places are judged with their neighbours, this many in all.
_BLOCK = 9
#: Their means come in from this F ratio, and count in full at twice it.
_LEAST_RATIO = 3


@np.errstate(all="ignore")
def detail(residuals: Array, period: Period, harmonics: int) -> Array:
    """Return the mean residual at each place, as far as it stands out from the noise."""
    length, steps = int(period.length), np.flatnonzero(observed := ~np.isnan(residuals))
    # What is slower than the harmonics that were fitted is noise, and would recur by chance.
    sums, counts = uniform_filter1d(
        [np.where(observed, residuals, 0), observed], max(min(length, 4 * length // harmonics), 1)
    )
    left, places = (residuals - sums / counts)[steps], period.places(steps)
    counts, sums, squares = (np.bincount(places, w, length) for w in (None, left, left**2))
    means = sums / np.maximum(counts, 1)
    parts = [sums * means, counts > 0, squares - sums * means, np.maximum(counts - 1, 0)]
    between, seen, within, df = uniform_filter1d(np.array(parts, float), _BLOCK, mode="wrap")
    ratio = np.where(df * _BLOCK > 1 / 2, between / seen / (abs(within) / df), 0)
    return means * np.fmin(np.fmax(ratio / _LEAST_RATIO - 1, 0), 1)
