"""Average the models of the partial autocorrelations, each by its evidence.

Sample partials are nearly independent and normal, with a variance of one over the number of
values. So a normal prior on each, or on the height of a shape, integrates in closed form.
"""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.serial import models
from samplesize_power.dependence.serial.autoregression import LAG
from samplesize_power.dependence.serial.tuning import BLOCKS_A_LAG, LAGS, Tuning

#: With one row an order from 0, the lags within that order and those beyond it.
_WITHIN = np.tri(LAGS + 1, LAGS, -1)
_BEYOND = 1 - _WITHIN
_BLOCKS_NEEDED = BLOCKS_A_LAG * LAG
_ORDERS, _SHAPES = slice(LAGS + 1), slice(LAGS + 1, None)
#: Stationary series have partials below 1 in size, and exponents of long memory below 1/2.
_LARGEST, _LARGEST_EXPONENT = 1 - 1e-9, 0.49


class Average(NamedTuple):
    """The posterior, with one column a scale of a series."""

    partials: Array  # (lag, ...)
    exponent: Array  # past the last lag, the partials go on as this over the lag
    long_chance: Array  # that memory is long; `exponent` is weighted by it
    error: Array  # the variance of the log of the factor of the whole record


def average(sample: Array, count: Array, size: Array, nobs: Array, tuning: Tuning) -> Average:
    """Average the models for each column of `sample` partials.

    A column stands for `size` blocks, which are worth `count`, of a record of `nobs` values.
    """
    prior = models.priors(tuning)
    shapes, long = prior.shapes, prior.long
    usable = count >= _BLOCKS_NEEDED
    precision = count * usable
    score = precision * sample

    # What each lag holds if it is within a model's order, and if it is beyond.
    within, within_variance, within_evidence = _posterior(score, precision, prior.partial_variance)
    spike, _, spike_evidence = _posterior(score, precision, tuning.spike_std**2)
    spike_evidence += prior.spike_log_odds
    either = 1 + np.exp(np.minimum(spike_evidence, 40))  # the odds of no spike, plus of a spike
    beyond, beyond_evidence = spike - spike / either, np.maximum(np.log(either), spike_evidence)
    orders = _WITHIN @ within_evidence + _BEYOND @ beyond_evidence + prior.order_log_odds

    height, height_variance, shape_evidence = _posterior(
        shapes.partials @ score + prior.score, prior.squares @ precision, shapes.variance
    )
    highest = _LARGEST_EXPONENT / shapes.exponent[long]
    height[long] = np.minimum(np.maximum(height[long], 0), highest)

    evidence = np.concatenate([orders, shape_evidence + prior.log_odds])
    weights = np.exp(np.maximum(evidence - evidence.max(axis=0), -60))  # subnormals are slow
    weights[1 : LAGS + 1] *= usable
    weights[long] *= nobs / (nobs + tuning.long_record)
    weights /= weights.sum(axis=0)

    is_within, heights = _WITHIN.T @ weights[_ORDERS], weights[_SHAPES] * height
    partials = is_within * within + (_BEYOND.T @ weights[_ORDERS]) * beyond
    partials = np.minimum(np.maximum(partials + shapes.partials.T @ heights, -_LARGEST), _LARGEST)
    exponent = shapes.exponent[:, 0] @ heights

    # The log of the factor is about twice the sum of the partials, to the end of the record. Its
    # variance is that between the models' sums, plus that within each.
    far = np.log(np.maximum(size / LAGS, 1))  # the sum of 1 / lag past the last lag
    unit_sums = prior.sums + shapes.exponent * far
    sums = np.concatenate([_WITHIN @ within + _BEYOND @ beyond, unit_sums * height])
    spread = (sums - (weights * sums).sum(axis=0)) ** 2
    spread[_SHAPES] += unit_sums**2 * height_variance
    # Near a unit root the factor is steeper in a partial than that, though not without bound.
    squares = partials**2
    steep = np.minimum(squares / (count * (1 - squares)), tuning.unit_root_variance)
    variance = (weights * spread).sum(axis=0) + (is_within * within_variance + steep).sum(axis=0)
    return Average(partials, exponent, weights[long].sum(axis=0), 4 * variance)


def _posterior(score: Array, precision: Array, prior: Floats) -> tuple[Array, Array, Array]:
    """Return a normal effect's posterior mean and variance, and its log evidence against none."""
    variance = 1 / (precision + 1 / prior)
    mean = score * variance
    return mean, variance, 0.5 * (score * mean + np.log(variance / prior))
