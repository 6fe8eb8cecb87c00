"""Fit every time scale, and pool what they say of the record's mean."""

from functools import cache
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.serial import autoregression, averaging
from samplesize_power.dependence.serial.autoregression import LAG
from samplesize_power.dependence.serial.blocks import Blocks
from samplesize_power.dependence.serial.tuning import LAGS, LEAST_ESS, MIN_BLOCKS, RATIO, Tuning

#: The lags of a scale that the next finer one does not reach.
_UNREACHED = slice(LAGS // RATIO, None)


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
    count, size, shape = blocks.worth.ravel(), blocks.size.ravel(), blocks.size.shape
    records = nobs + np.zeros(shape)
    sample = _sample_partials(blocks, tuning)
    partials, exponent, chance, error = averaging.average(
        sample, count, size, records.ravel(), tuning
    )
    gains = autoregression.information(partials)
    effective = 1 + (gains * np.minimum(np.maximum(size - LAG, 0), 1))[:-1].sum(axis=0)
    in_blocks = size / (effective + autoregression.information_beyond(gains[-1], exponent, size))

    # Deviations from the sample mean lack one part in the effective size of their variance.
    kept = np.maximum(1 - in_blocks / count, 1 - 1 / LEAST_ESS)
    level = blocks.products[0] / blocks.products[0, 0] * blocks.size / blocks.length
    factor = level * (in_blocks / kept).reshape(shape)
    # So does the variance of one value. And even where a cycle cancels exactly, one value more or
    # less would move the sum.
    factor = np.maximum(factor / (1 + factor / records), 1 / records)

    seen = np.minimum(blocks.worth, records)
    error = error.reshape(shape) + tuning.unmodelled / seen
    used = seen >= MIN_BLOCKS
    used[0] = True
    # Finer scales allow for long memory too, so only what is left of a partial tells against them.
    left = partials[_UNREACHED] - exponent / LAG[_UNREACHED]
    unreached = (count * (left**2).sum(axis=0)).reshape(shape)
    logs, error = np.where(used, np.log(factor), 0), np.where(used, error, 1)
    weight = _weights(logs, error, unreached, used, tuning)
    pooled = (weight * logs).sum(axis=0)
    pooled_error = (weight * (error + tuning.spread_weight * (logs - pooled) ** 2)).sum(axis=0)
    level, exponent = factor / in_blocks.reshape(shape), exponent.reshape(shape)
    pooled_exponent = (weight * exponent).sum(axis=0, where=used)
    pooled_error += (
        2 * tuning.exponent_error * pooled_exponent * np.log(blocks.size[0] / LAGS)
    ) ** 2
    inflation = np.minimum(np.exp(pooled), nobs / LEAST_ESS)
    return (
        Scales(
            partials.reshape(LAGS, *shape), exponent, chance.reshape(shape), level, error, weight
        ),
        Pooled(inflation, pooled_error, pooled_exponent),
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


def _weights(logs: Array, error: Array, unreached: Array, used: Mask, tuning: Tuning) -> Array:
    """Weigh each scale by its precision, and by the chance that no coarser one faults it.

    A coarser scale is less precise, but misses less. It faults a finer one by disagreeing with
    it, or by what it finds at lags that the finer one does not reach.
    """
    excess = logs - logs[:, None]  # (finer, coarser, series)
    sides = np.where(excess > 0, tuning.excess_weight, tuning.shortfall_weight)
    fault = sides * excess**2 / error + (tuning.beyond_weight * unreached - tuning.sound_log_odds)
    unsound = np.logaddexp(0, fault).sum(axis=1, where=_coarser(len(logs)) & used)
    log_weight = np.where(used, -tuning.precision_power * np.log(error) - unsound, -np.inf)
    weight: Array = np.exp(log_weight - log_weight.max(axis=0))
    weight /= weight.sum(axis=0)
    return weight


@cache
def _coarser(depth: int) -> Mask:
    """Return whether the scale on the second axis is coarser than that on the first."""
    return ~np.tri(depth, dtype=bool)[..., None]
