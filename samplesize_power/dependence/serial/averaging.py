"""Average many models of the partial autocorrelations, each by its evidence.

Sample partial autocorrelations are nearly independent and normal, so a normal prior on them, or
on the height of a fixed profile, integrates in closed form. There are two kinds of model.

- An order p from 0 up: the first p lags hold values of ordinary size, which falls with the lag.
  Besides, any lag may hold a spike, as a season makes.
- A tail, each of whose lags can be too faint to be seen alone. A geometric one, as noise on a slow
  series or a moving average makes, starts at lag 1 or follows a first lag of any size. The last
  is the power law of long memory.

The constants were chosen on simulated series, for a small error and intervals that cover.
"""

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.serial.blocks import LAGS

_LAG = np.arange(1.0, LAGS + 1)[:, None]
_BIAS = 2 - _LAG % 2  # over the count
_LOST = _LAG - 1  # values that each lag cannot predict
_LARGEST = 1 - 1e-9

_ORDINARY_VARIANCE = (0.85 * _LAG**-0.8) ** 2
_SPIKE_VARIANCE = 0.6**2
_SPIKE_LOG_ODDS = np.log(0.03 / _LAG**1.75)
_ORDER_LOG_ODDS = np.log(0.7 / _LAG**2)  # against order 0
_LONG_MEMORY_ODDS = 0.01


def _tails() -> tuple[Array, Array, Array, Array]:
    """Return the profiles in rows, and the prior mean, variance and log odds of their heights."""
    spread = np.linspace(-1.5, 2.1, 19)[:, None]
    rates = np.tanh(spread)
    whole = rates ** (_LAG.T - 1)
    whole /= 1 + rates**2 / 3 * ((whole**2).cumsum(axis=1) - whole**2)  # as ARMA(1, 1) bends it
    odds = np.exp(-0.4 * spread**2)
    slow = np.array([[0.6], [0.8], [0.9], [0.95]])
    late = slow ** (_LAG.T - 2) * (_LAG.T > 1)
    hyperbolic = np.where(_LAG.T > 1, 0.58 / _LAG.T, 1)  # as in fractional Gaussian noise
    return (
        np.vstack([whole, late, hyperbolic]),
        np.vstack([0 * rates, 0.75 * (1 - slow), 0.55]),
        np.vstack([np.full_like(rates, 0.35), 0.35 * (1 - slow), 0.15]) ** 2,
        np.log(np.vstack([odds / odds.sum(), np.full_like(slow, 0.015), _LONG_MEMORY_ODDS])),
    )


_PROFILES, _HEIGHT_MEAN, _HEIGHT_VARIANCE, _TAIL_LOG_ODDS = _tails()
_SQUARES, _SUMS = _PROFILES**2, _PROFILES.sum(axis=1, keepdims=True)
_LATE = 1 - _PROFILES[:, :1]
_HEIGHT_SCORE = _HEIGHT_MEAN / _HEIGHT_VARIANCE
_LOG_ODDS = np.vstack([0, _ORDER_LOG_ODDS, _TAIL_LOG_ODDS - _HEIGHT_SCORE * _HEIGHT_MEAN / 2])
#: For each model, in rows, the lags that hold ordinary values, and those that hold only spikes.
_WITHIN = np.vstack([np.tri(LAGS + 1, LAGS, -1), _LATE * (_LAG.T == 1)])
_BEYOND = np.vstack([1 - _WITHIN[: LAGS + 1], 0 * _PROFILES])
_ALL_ODDS = 1 + np.exp(_ORDER_LOG_ODDS).sum() + np.exp(_TAIL_LOG_ODDS).sum()
_TAILS = slice(LAGS + 1, None)


def average(partials: Array, count: Array, order: Array) -> tuple[Array, Array, Array]:
    """Average the models for each column of partials, of `count` values and valid up to `order`.

    Returns
    -------
    z : ndarray
        The artanh of the averaged partials. Twice their sum is the log of the long-run factor.
    variance : ndarray
        The posterior variance of that log.
    long_memory : ndarray
        The log evidence for the power law, against all other models.
    """
    fitted = order >= _LAG
    # Subtracting the sample mean lowers every partial, and the first by more when it is large.
    corrected = partials + _BIAS / count
    corrected[0] += 1.75 * partials[0] / count
    partials = _bounded(np.minimum(corrected, np.maximum(partials, 1 - 0.5 / count)))
    precision = (count - _LOST) * fitted / (1 - partials**2)
    score = precision * partials

    # One lag at a time: what it holds within a model's order, and beyond it.
    usual, usual_variance, usual_evidence = _posterior(score, precision, _ORDINARY_VARIANCE)
    spike, _, spike_evidence = _posterior(score, precision, _SPIKE_VARIANCE)
    spike_evidence += _SPIKE_LOG_ODDS
    spiked_within, within_evidence = _chance(spike_evidence - usual_evidence)
    spiked_beyond, beyond_evidence = _chance(spike_evidence)
    within_evidence += usual_evidence
    within, beyond = usual + spiked_within * (spike - usual), spiked_beyond * spike

    height, height_variance, tail_evidence = _posterior(
        _PROFILES @ score + _HEIGHT_SCORE, _SQUARES @ precision, _HEIGHT_VARIANCE
    )
    evidence = _WITHIN @ within_evidence + _BEYOND @ beyond_evidence + _LOG_ODDS
    evidence[_TAILS] += tail_evidence
    weights = np.exp(np.maximum(evidence - evidence.max(axis=0), -60))
    weights[1 : LAGS + 1] *= fitted
    weights /= weights.sum(axis=0)

    is_within, tails = _WITHIN.T @ weights, weights[_TAILS]
    mean = is_within * within + (_BEYOND.T @ weights) * beyond + _PROFILES.T @ (tails * height)
    mean = _bounded(mean)
    sums = _WITHIN @ within + _BEYOND @ beyond - mean.sum(axis=0)
    sums[_TAILS] += _SUMS * height
    spread = sums**2
    spread[_TAILS] += _SUMS**2 * height_variance
    # The slope of artanh adds to the variance near a unit root, though not without bound.
    squares = mean**2
    steep = np.minimum(squares / (count * (1 - squares)), 0.5)
    variance = (weights * spread).sum(axis=0) + (is_within * usual_variance + steep).sum(axis=0)
    long_memory = np.log(weights[-1] / weights[:-1].sum(axis=0) / _LONG_MEMORY_ODDS * _ALL_ODDS)
    return np.arctanh(mean), 4 * variance, long_memory


def _bounded(partials: Array) -> Array:
    return np.minimum(np.maximum(partials, -_LARGEST), _LARGEST)


def _posterior(score: Array, precision: Array, prior: Floats) -> tuple[Array, Array, Array]:
    """Return a normal effect's posterior mean and variance, and its log evidence against none."""
    variance = 1 / (precision + 1 / prior)
    mean = score * variance
    return mean, variance, 0.5 * (score * mean + np.log(variance / prior))


def _chance(log_odds: Array) -> tuple[Array, Array]:
    """Return the probability with these log odds, and the log of one plus the odds."""
    total = 1 + np.exp(np.minimum(log_odds, 40))
    return 1 - 1 / total, np.maximum(np.log(total), log_odds)
