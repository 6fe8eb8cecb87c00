"""Fit every time scale, and pool what they say of the record's mean."""

from typing import NamedTuple

import numpy as np
from scipy import special

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.serial import autoregression, averaging
from samplesize_power.dependence.serial.blocks import LAGS, MIN_BLOCKS, RATIO, Blocks

#: Over the number of blocks, the variance of a scale's log estimate that no model accounts for.
_UNMODELLED = 17
#: The prior log odds that a scale misses no slower dependence; its log error's variance if it does.
_SOUND_LOG_ODDS, _MISS_VARIANCE = 4, 4
#: An effective size of 1 would leave nothing from which to estimate the variance.
_LEAST_ESS = 1.1


class Scales(NamedTuple):
    """The fit to series with zeros for gaps. The last two axes are the scale and the series."""

    z: Array  # (lag, ...): the artanh of the fitted partial autocorrelations
    level: Array  # the factor at the size of one block
    error: Array  # the variance of the log of the scale's estimate
    gain: Array  # how far its estimate replaces that of the coarser scales
    used: Floats  # whether it has enough blocks


class Pooled(NamedTuple):
    """What the scales together say of each series."""

    inflation: Array  # the factor of the record as observed
    error: Array  # the variance of its log
    memory: Array  # the mean lag of the autocorrelations, as a share of the record
    long_memory: Array  # the log evidence that they die out as a power of the lag


def fit(blocks: Blocks, nobs: Floats) -> tuple[Scales, Pooled]:
    """Fit an autoregression at every scale, and pool them."""
    count, length = blocks.worth, blocks.length
    order = np.minimum(count // 3, np.minimum(10 * np.log10(length[0]), LAGS)).ravel()
    partials = autoregression.burg(
        blocks.products.reshape(-1, order.size),
        blocks.ends.reshape(-1, 2, order.size),
        int(order.max(initial=1)),
    )
    z, error, long_memory = averaging.average(partials, count.ravel(), order)
    z, error = z.reshape(LAGS, *count.shape), error.reshape(count.shape)
    seen = np.minimum(count, nobs)
    error += _UNMODELLED / seen

    size = length[0] / blocks.width
    slope, offset = autoregression.long_run(z)
    in_blocks = autoregression.sum_variance(slope, offset, size) / size
    # Deviations from the sample mean lack one part in the effective size of their variance.
    kept = np.maximum(1 - in_blocks / count, 1 - 1 / _LEAST_ESS)
    factor = in_blocks * blocks.products[0] / blocks.products[0, 0] * size / (length * kept)
    # Even where a cycle cancels exactly, one value more or less would move the sum.
    factor = np.maximum(factor / (1 + factor / nobs), 1 / nobs)

    used = seen >= MIN_BLOCKS
    used[0] = True
    logs = np.log(factor)
    beyond = count * (z[LAGS // RATIO :] ** 2).sum(axis=0)
    memory = np.where(slope > 1, offset / (slope * size), 0)
    gain, (log_factor, pooled_error, memory) = _pool(np.array([logs, error, memory]), beyond, used)
    # Long memory is a property of the coarse scales, so the fine ones have no say.
    say = np.minimum(np.log(8000 / count) / np.log(RATIO), 1)
    long_memory = (say * long_memory.reshape(count.shape)).sum(axis=0, where=used & (say > 0))
    inflation = np.minimum(np.exp(log_factor), nobs / _LEAST_ESS)
    return (
        Scales(z, factor / in_blocks, error, gain, used),
        Pooled(inflation, pooled_error, memory, long_memory),
    )


def _pool(estimates: Array, beyond: Array, used: Floats) -> tuple[Array, Array]:
    """Move from the coarsest scale, which misses least, to finer ones as far as they are sound.

    `estimates` holds each scale's log factor, the variance of that, and its memory; the gains
    and the three pooled figures are returned. `beyond` is the strength of what a scale found at
    lags that the finer one cannot reach, which tells against all finer ones.
    """
    gains = np.ones_like(beyond)
    prior = _SOUND_LOG_ODDS - 2 * np.where(used, beyond, 0)[::-1].cumsum(axis=0)[::-1]
    pooled = estimates[:, -1]
    for scale in reversed(range(len(gains) - 1)):
        finer = estimates[:, scale]
        change = finer - pooled
        # The square of the disagreement has one variance if the scale is sound, and another if not.
        square, if_sound = change[0] ** 2, 0.7 * pooled[1]
        odds = _MISS_VARIANCE / if_sound
        evidence = np.log1p(odds) - square * odds / (if_sound + _MISS_VARIANCE)
        sound = special.expit(prior[scale + 1] + evidence / 2)
        gain = sound / (1 + (finer[1] / pooled[1]) ** 1.5)
        pooled = pooled + gain * change
        pooled[1] += sound * (1 - sound) * square
        # A shorter series starts afresh at its own coarsest scale.
        np.copyto(gains[scale], gain, where=used[scale + 1])
        pooled = np.where(used[scale + 1], pooled, finer)
    return gains, pooled
