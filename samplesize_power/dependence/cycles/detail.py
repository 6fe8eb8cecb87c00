"""What a long cycle's strongest harmonics leave at its places.

A sharp edge, as at the start of a working day, has thousands of faint harmonics. Those that stand
out still ring around it, which shows at a few places far more clearly than at any frequency.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.cycles.periods import Period

#: Places are judged with their neighbours, this many in all.
_BLOCK = 9
#: Their means come in from this F ratio, and count in full at twice it.
_LEAST_RATIO = 3
#: Ringing is sought around a running mean over this many turns of the last harmonic.
_TURNS = 4


@np.errstate(all="ignore")
def detail(residuals: Array, period: Period, fitted: int, weaker: Integers) -> Array:
    """Return the `weaker` harmonics of a fit's residuals, plus the places that stand out."""
    length, seen = int(period.length), ~np.isnan(residuals)
    every = period.places(np.arange(len(residuals)))
    places = every[seen]
    counts = np.bincount(places, minlength=length)

    def fold(values: Array, window: int) -> tuple[Array, Array]:
        """Return each place's mean and sum of squares, apart from what is slower than a window."""
        sums, shares = uniform_filter1d([np.where(seen, values, 0), seen], window)
        left = (values - sums / shares)[seen]
        means = np.bincount(places, left, length) / np.maximum(counts, 1)
        return means, np.bincount(places, (left - means[places]) ** 2, length).astype(float)

    transform = np.fft.rfft(fold(residuals, length)[0])
    smooth = np.fft.irfft(transform * np.isin(np.arange(len(transform)), weaker), length)
    window = min(length, _TURNS * length // (fitted + len(weaker)))
    means, squares = fold(residuals - smooth[every], window)
    parts = np.array([counts * means**2, counts > 0, squares, np.maximum(counts - 1, 0)])
    between, count, within, df = uniform_filter1d(parts, _BLOCK, mode="wrap")
    ratio = np.where(df * _BLOCK > 1 / 2, between / count / (abs(within) / df), 0)
    return smooth + means * np.fmin(np.fmax(ratio / _LEAST_RATIO - 1, 0), 1)
