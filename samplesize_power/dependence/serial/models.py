"""The models of one scale's partial autocorrelations, and their priors.

- An autoregression of each order from 0 up. Within its order a lag holds a value of ordinary
  size, which falls with the lag. Beyond it a lag holds nothing or, rarely, a seasonal spike.
- Shapes: the partials of a known process, times a height that is fitted. They find memory that is
  too faint to be seen at any one lag. Those of long memory go on past the last lag.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array
from samplesize_power.dependence.serial import tuning as chosen
from samplesize_power.dependence.serial.autoregression import LAG, yule_walker
from samplesize_power.dependence.serial.tuning import LAGS, Tuning

_LAG_FROM_0 = np.arange(LAGS + 1.0)[:, None]


class Shapes(NamedTuple):
    """Shapes in rows, with a normal prior on the height of each."""

    partials: Array  # (shape, lag), at a height of 1
    exponent: Array  # past the last lag they go on as this over the lag; 0 for short memory
    mean: Array
    variance: Array
    odds: Array


class Priors(NamedTuple):
    """The priors of all models, as columns with one row a lag or a shape."""

    order_log_odds: Array  # from order 0
    partial_variance: Array
    spike_log_odds: Array
    shapes: Shapes  # those of long memory come last
    long: slice  # which those are
    is_long: Array  # 1 for each of them, and 0 for the others
    score: Array  # the prior mean of the height over its variance
    log_odds: Array  # less the part of the evidence that `score` brings


@lru_cache(maxsize=1)
def priors(tuning: Tuning) -> Priors:
    """Return the priors that these constants stand for."""
    slow, share, fast = np.array(list(product(*chosen.TWO_DECAYS))).T
    two_decays = share * slow**_LAG_FROM_0 + (1 - share) * fast**_LAG_FROM_0
    short = [_arma(tuning), _of_acfs(two_decays, tuning.two_decay_odds, tuning)]
    long = [
        _fractional((chosen.HURST, [1], [0]), tuning.long_odds, tuning),
        _fractional(chosen.HURST_IN_WHITE, tuning.long_in_white_odds, tuning),
        _fractional(chosen.HURST_IN_RED, tuning.long_in_red_odds, tuning),
    ]
    shapes = Shapes(*map(np.vstack, zip(*short, *long, strict=True)))
    return Priors(
        order_log_odds=np.log(np.vstack([[1.0], tuning.order_odds / LAG**2])),
        partial_variance=LAG ** (-2 * tuning.partial_decay),
        spike_log_odds=np.log(tuning.spike_odds / LAG**2),
        shapes=shapes,
        long=slice(-sum(len(family.odds) for family in long), None),
        is_long=(shapes.exponent > 0).astype(float),
        score=shapes.mean / shapes.variance,
        log_odds=np.log(shapes.odds) - shapes.mean**2 / (2 * shapes.variance),
    )


def _arma(tuning: Tuning) -> Shapes:
    """Return partials that decay geometrically, as with a moving average or a noisy AR(1)."""
    spread = np.linspace(*chosen.DECAY_RATES)[:, None]
    rates = np.tanh(spread)
    partials = rates ** (LAG.T - 1)
    # The exact partials of an ARMA(1, 1) process of middling height fall a little faster.
    partials /= 1 + rates**2 / 3 * ((partials**2).cumsum(axis=1) - partials**2)
    odds, zeros = np.exp(-tuning.arma_rate_penalty * spread**2), np.zeros_like(rates)
    return Shapes(
        partials, zeros, zeros, zeros + tuning.arma_std**2, tuning.arma_odds * odds / odds.sum()
    )


def _fractional(grid: Sequence[Sequence[float]], odds: float, tuning: Tuning) -> Shapes:
    """Return fractional Gaussian noise plus AR(1) noise, on a grid as `tuning` describes it."""
    hurst, share, fast = np.array(list(product(*grid))).T
    below, at, above = (abs(_LAG_FROM_0 + step) ** (2 * hurst) for step in (-1, 0, 1))
    acfs = share * (below - 2 * at + above) / 2 + (1 - share) * fast**_LAG_FROM_0
    shapes = _of_acfs(acfs, odds, tuning)
    return shapes._replace(exponent=LAGS * shapes.partials[:, -1:])


def _of_acfs(acfs: Array, odds: float, tuning: Tuning) -> Shapes:
    """Return the shapes of the processes with these autocorrelations, which share the `odds`."""
    ones = np.ones((acfs.shape[1], 1))
    return Shapes(
        yule_walker(acfs).T, 0 * ones, ones, ones * tuning.height_std**2, ones * odds / len(ones)
    )
