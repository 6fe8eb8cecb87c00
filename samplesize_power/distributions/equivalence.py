"""The power of two one-sided tests, which together show that an effect lies between two limits."""

import numpy as np
from scipy import special

from samplesize_power._types import Floats
from samplesize_power.solving.elementwise import clip, patch

_NODES, _WEIGHTS = special.roots_sh_legendre(72)
#: A normal tail is below 1e-17 this many standard deviations out.
_REACH = 8.5
#: With more degrees of freedom, the estimated standard error is as good as known.
_KNOWN_DF = 1e11


def both_reject(above: Floats, below: Floats, first: Floats, second: Floats, df: Floats) -> Floats:
    """Return the chance that two t tests which share their estimate both reject.

    Parameters
    ----------
    above, below : float or ndarray
        How far the true effect lies above the lower limit and below the upper, in standard errors.
    first, second : float or ndarray
        The critical values of the two tests, which are positive.
    df : float or ndarray
        The degrees of freedom of the standard error.
    """
    known = _between(above - first, below - second)
    return patch(known, df < _KNOWN_DF, _over_std_errors, above, below, first, second, df)


def _between(a: Floats, b: Floats) -> Floats:
    """Return P(-a < Z < b), from the two small tails where it is small."""
    return np.maximum(special.ndtr(np.minimum(a, b)) - special.ndtr(-np.maximum(a, b)), 0.0)


def _over_std_errors(*arguments: Floats) -> Floats:
    """Integrate over s, the estimated standard error as a multiple of the true one."""
    above, below, first, second, df = (x[..., None] for x in np.broadcast_arrays(*arguments))
    # Both tests are sure to reject left of the window. Right of it one fails, or s is unlikely.
    right = np.minimum((above + below) / (first + second), 1 + _REACH / np.sqrt(df))
    sure = np.minimum((above - _REACH) / first, (below - _REACH) / second)
    for distance, critical in (above, first), (below, second):
        right = np.minimum(right, (np.maximum(distance, 0) + _REACH) / critical)
    left = np.minimum(np.maximum(np.maximum(sure, 1 - _REACH / np.sqrt(2 * df)), 0), right)
    s = left + (right - left) * _NODES**2  # squared, for the density's corner at 0
    density = np.exp(_log_peak(df / 2) + (df - 1) * np.log(s) - df / 2 * (s - 1) * (s + 1))
    inside = density * _between(above - first * s, below - second * s) * (right - left)
    certain = special.chdtr(df, df * np.clip(sure, 0, left) ** 2)[..., 0]
    return clip(certain + inside @ (2 * _NODES * _WEIGHTS), 0.0, 1.0)


def _log_peak(half: Floats) -> Floats:
    """Return the log density of s at 1. Stirling's series keeps the digits of a large `half`."""
    direct = half * np.log(half) - half - special.gammaln(half)
    stirling = np.log(half / (2 * np.pi)) / 2 - 1 / (12 * half) + 1 / (360 * half**3)
    return np.log(2) + np.where(half > 200, stirling, direct)
