"""From the factor of a series with zeros for its gaps to that of the process behind it.

The zeros thin each autocorrelation by the share of its pairs that was observed. Every table here
has one row for each of `SIZES`, which also serve as lags, and one column a series.
"""

from functools import cache

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.acf import SIZES
from samplesize_power.dependence.serial import autoregression
from samplesize_power.dependence.serial.tuning import GAP_RATES, MIN_BLOCKS, RATIO, UNKNOWN_VARIANCE

_RATES = np.tanh(np.linspace(*GAP_RATES))


def pair_shares(pairs: Array, length: Array, nobs: Integers) -> Array:
    """Return the chance that the value at each lag from an observed one is observed too."""
    shares = np.tile(nobs / length[0], (len(SIZES), 1))
    for scale in reversed(range(len(length))):
        lags = np.rint(SIZES / RATIO**scale).astype(np.intp)
        inside = (RATIO**scale <= SIZES) & (lags < len(pairs))
        room = 1 - lags[inside, None] / length[scale]
        share = pairs[lags[inside], scale] / (nobs * RATIO**scale * room)
        known = ((length[scale] >= MIN_BLOCKS) | (scale == 0)) & (room > 0.5)
        shares[inside] = np.where(known, share, shares[inside])
    return np.minimum(shares, 1)


def restore(factor: Array, error: Array, shares: Array) -> tuple[Array, Array]:
    """Return the factor without gaps and the variance of its log, from those with gaps.

    The reference is the AR(1) process plus noise that looks most alike through the same gaps. It
    fills in the lags that were never seen, and says which lags matter to the rest. The result is
    right for such a process with any gaps, and for any process with random ones.
    """
    kernel, decays = _tables()
    probes = SIZES.searchsorted(2.0 ** np.arange(1, 25))
    scale = 1 / (factor[probes] * np.sqrt(error[probes]))[:, None]
    design = decays.T @ (kernel[probes, :, None] * shares) * scale
    target = (factor[probes, None] - 1) * scale
    height = np.clip((design * target).sum(axis=0) / ((design**2).sum(axis=0) + 1e-9), 0, 1)
    misfit = ((height * design - target) ** 2).sum(axis=0)
    # Of processes that look the same take the least persistent, and an alternating one only if
    # neighbours were seen to alternate.
    misfit[np.outer(_RATES < 0, (shares[0] == 0) | (factor[1] >= 1))] = np.inf
    best = (misfit + abs(np.arctanh(_RATES))[:, None]).argmin(axis=0)
    decay = decays[:, best]
    reference = decay * height[best, np.arange(len(best))]

    # What was seen stands, and only what the gaps took is added, so that a few gaps change little.
    whole = factor + kernel @ (reference * (1 - shares))
    share = np.maximum(kernel @ (abs(decay) * shares) / (kernel @ abs(decay)), 1e-100)
    # What the reference leaves unexplained is scaled up too, as far as it is more than noise.
    unexplained = factor - 1 - kernel @ (reference * shares)
    expected = np.maximum(1 + kernel @ reference, whole)
    precision = (share * expected / factor) ** 2 / error
    known = precision / (precision + 1 - share)
    restored = whole + unexplained * (known / share - 1)
    restored = np.maximum(restored, np.minimum(expected, factor) / 2)
    return restored, 1 / ((share * restored / factor) ** 2 / error + (1 - share) / UNKNOWN_VARIANCE)


def restore_partials(partials: Array, share: Array) -> Array:
    """Return the partial autocorrelations without gaps, given the `share` of neighbours seen.

    Zeros look like white noise on top of the process. The nearest AR(1) process plus noise shows
    how far that moves each partial.
    """
    partials = np.nan_to_num(partials)
    acf, decays = autoregression.acf(partials)[1:], _RATES**autoregression.LAG
    squares = (decays**2).sum(axis=0)[:, None] + 1e-9
    heights = (fit := decays.T @ acf / squares).clip(0, share)
    best = (squares * heights * (2 * fit - heights)).argmax(axis=0)
    height = heights[best, np.arange(len(best))]
    thinned, whole = (
        np.arctanh(autoregression.yule_walker(np.vstack([h**0, h * decays[:, best]])))
        for h in (height, height / share.clip(1e-9))
    )
    return np.tanh(np.arctanh(partials) + whole - thinned)


@cache
def _tables() -> tuple[Array, Array]:
    """Return the weight of each lag in the factor at each size, and the powers of `_RATES`."""
    kernel = 2 * np.maximum(1 - SIZES / SIZES[:, None], 0) * np.gradient(SIZES)
    decays = _RATES ** SIZES[:, None]
    return kernel, np.where(abs(decays) > 1e-30, decays, 0)  # subnormal numbers are slow
