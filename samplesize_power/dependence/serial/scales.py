"""Fit every time scale, and pool what they say of the record's mean."""

from functools import cache
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.serial import autoregression, averaging
from samplesize_power.dependence.serial.autoregression import LAG
from samplesize_power.dependence.serial.blocks import Blocks
from samplesize_power.dependence.serial.tuning import LAGS, LEAST_ESS, MIN_BLOCKS, RATIO, Tuning

_LAG = LAG[..., None]
#: The lags of a scale that the next finer one does not reach, and long memory's partials there.
_UNREACHED = slice(LAGS // RATIO, None)
_LONG_MEMORY = 1 / _LAG[_UNREACHED, None]


class Scales(NamedTuple):
    """The fit to series with zeros for gaps. The last two axes are the scale and the series."""

    partials: Array  # (lag, ...)
    exponent: Array  # past the last lag, the partials go on as this over the lag
    long_chance: Array  # that memory is long; `exponent` is weighted by it
    level: Array  # the factor at the size of one block
    error: Array  # the variance of the log of the scale's estimate
    weight: Array  # its share in the pooled estimate


class Pooled(NamedTuple):
    """What the scales together say of each series."""

    inflation: Array  # the factor of the record as observed
    error: Array  # the variance of its log
    exponent: Array  # of long memory: Hurst's less 1/2, times the chance of it


def fit(blocks: Blocks, nobs: Integers, tuning: Tuning) -> tuple[Scales, Pooled]:
    """Average the models at every scale, and pool the scales."""
    count, seen, shape = blocks.worth, blocks.seen, blocks.size.shape
    # The record, in blocks. Its broken last block counts, and long gaps do not.
    with_broken = blocks.size / blocks.length
    size = count * with_broken
    records = nobs + np.zeros(shape)
    sample = _sample_partials(blocks, tuning)
    found = averaging.average(sample, count.ravel(), size.ravel(), records.ravel(), tuning)
    partials = found.partials.reshape(LAGS, *shape)
    exponent, chance, error = np.array(found[1:]).reshape(3, *shape)

    gains = autoregression.information(partials)
    within = (gains[:-1] * np.minimum(np.maximum(size - _LAG[:-1], 0), 1)).sum(axis=0)
    in_blocks = size / (1 + within + autoregression.information_beyond(gains[-1], exponent, size))
    # Deviations from the sample mean lack one part in the effective size of their variance: that
    # of a block, and that of a single value.
    kept = np.maximum(1 - in_blocks / count, 1 - 1 / LEAST_ESS)
    factor = in_blocks * with_broken * blocks.products[0] / (blocks.products[0, 0] * kept)
    # Even where a cycle cancels exactly, one value more or less would move the sum.
    factor = np.maximum(factor / (1 + factor / records), 1 / records)

    error += tuning.unmodelled / seen
    logs, unused = np.log(factor), seen < MIN_BLOCKS
    unused[0] = False
    logs[unused], error[unused], exponent[unused] = 0, 1, 0  # in place of NaN
    # A finer scale predicts partials of zero past its last lag, or those of its long memory.
    missed = partials[_UNREACHED, None] - exponent[:, None] * _LONG_MEMORY
    weight = _weights(logs, error, count * (missed**2).sum(axis=0), unused, tuning)

    pooled = (weight * logs).sum(axis=0)
    pooled_exponent = (weight * exponent).sum(axis=0)
    pooled_error = (weight * (error + tuning.spread_weight * (logs - pooled) ** 2)).sum(axis=0)
    pooled_error += (2 * tuning.exponent_error * pooled_exponent * np.log(size[0] / LAGS)) ** 2
    return (
        Scales(partials, exponent, chance, factor / in_blocks, error, weight),
        Pooled(np.minimum(np.exp(pooled), nobs / LEAST_ESS), pooled_error, pooled_exponent),
    )


def _sample_partials(blocks: Blocks, tuning: Tuning) -> Array:
    """Return the sample partial autocorrelations, less their bias, with one column a scale."""
    products, count = blocks.products.reshape(LAGS + 1, -1), blocks.worth.ravel()
    partials = autoregression.yule_walker(products)
    # Yule and Walker take the series to drop to zero at both ends, which makes a persistent one
    # look less so. Burg's first partial is free of that.
    first, last = blocks.ends[0].reshape(2, -1) ** 2
    partials[0] = products[1] / (products[0] - (first + last) / 2 + 1e-100)
    corrected = partials + (tuning.mean_bias + tuning.shrinkage_bias * LAG * partials) / count
    # The correction must not carry a partial to 1.
    return np.minimum(corrected, np.maximum(partials, 1 - 0.5 / count))


def _weights(logs: Array, error: Array, missed: Array, unused: Mask, tuning: Tuning) -> Array:
    """Weigh each scale by its precision, and by the chance that no coarser one faults it.

    A coarser scale is less precise, but reaches longer lags. It faults a finer one by finding more
    memory in all, or by what it finds at those lags. `missed` is the chi-square of that, with the
    finer scale on the first axis and the coarser on the second.
    """
    excess = np.maximum(logs - logs[:, None], 0) ** 2 / error
    fault = tuning.excess_weight * excess + tuning.beyond_weight * missed - tuning.sound_log_odds
    unsound = np.logaddexp(0, fault).sum(axis=1, where=_coarser(len(error)) & ~unused)
    log_weight = -tuning.precision_power * np.log(error) - unsound
    log_weight[unused] = -np.inf
    weight: Array = np.exp(log_weight - log_weight.max(axis=0))
    weight /= weight.sum(axis=0)
    return weight


@cache
def _coarser(depth: int) -> Mask:
    """Return whether the scale on the second axis is coarser than that on the first."""
    return ~np.tri(depth, dtype=bool)[..., None]
