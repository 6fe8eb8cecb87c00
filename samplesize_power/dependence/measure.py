"""How a weighted sum of a series varies, with every allowance that its test makes."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.contrasts import (
    Contrast,
    ResidualNoise,
    by_frequency,
    unequal_variances,
)
from samplesize_power.dependence.cycles import Cycles
from samplesize_power.dependence.structural import FAINT, Structural
from samplesize_power.distributions.normal import Z95

#: The series whose chance of a random walk is worked out together.
_BATCH = 32
#: A walk shows at the lowest frequencies, so a longer record is summed in this many blocks. Else
#: any misfit of the stationary models at high ones would count in the walk's favour.
_BLOCKS = 384
#: The slope, in standard errors, that the test of so many white values needs for a power of 0.8
#: at a level of 0.05. The allowance for a walk is random, so these were simulated; a test does too.
TREND_SHIFTS = {96: 3.4, 192: 3.8, _BLOCKS: 4.0}


class Measured(NamedTuple):
    """A weighted sum of some series, whose noise was estimated from the residuals of their fit."""

    noise: ResidualNoise
    sampling: Contrast
    squares: float  # the sum of the squared weights
    unequal: Floats = 1.0  # the factors for unequal variances and for a wandering level,
    wandering: Floats = 1.0  # which `sampling` includes
    walks: Floats | None = None  # under a trend, the weight that a wandering level got


def measure(
    weights: Array,
    residuals: Array,
    basis: Array,
    recurs: bool,
    omitted: Cycles | None = None,
    *,
    is_trend: bool = False,
    independent: bool = False,
) -> Measured:
    """Find how a weighted sum varies. The other arguments are those of `ResidualNoise`."""
    noise, seen = ResidualNoise(residuals, basis, omitted, independent), ~np.isnan(residuals[:, 0])
    squares = float(weights @ weights)
    if recurs and not independent:
        variance, df, log_se = by_frequency(weights[seen], residuals[seen], basis[seen])
    else:
        variance, df, log_se = noise.contrast(weights)
    unequal, error = unequal_variances(weights, residuals)
    df = np.maximum(1 / (1 / df + error**2 / 2), 1)
    sampling = Contrast(variance * unequal, df, np.hypot(log_se, error))
    if independent or not is_trend:
        return Measured(noise, sampling, squares, unequal)
    if omitted:
        residuals, basis = omitted.remove(residuals, basis)
    wandering, walks = _wandering(weights[seen], residuals[seen], basis[seen], sampling)
    sampling = sampling._replace(variance=sampling.variance * wandering)
    return Measured(noise, sampling, squares, unequal, wandering, walks)


def _wandering(
    weights: Array, residuals: Array, basis: Array, stationary: Contrast
) -> tuple[Array, Array]:
    """Return the factor for a random walk under the noise, and the weight that this got.

    A trend absorbs most of a faint walk, so stationary noise never rules one out. The squared 95%
    margins with and without a walk are averaged by the cube of its chance: by the chance itself,
    intervals on stationary noise would be twice as wide.
    """
    if len(weights) > _BLOCKS:
        edges = np.arange(_BLOCKS) * len(weights) // _BLOCKS
        counts = np.diff(edges, append=len(weights))[:, None]
        weights = np.add.reduceat(weights, edges)
        residuals, basis = (np.add.reduceat(x, edges) / counts for x in (residuals, basis))
        # Blocks leave next to nothing of the short cycles.
        vectors, values, _ = np.linalg.svd(basis, full_matrices=False)
        basis = vectors[:, values > values[0] / 2]
    batches = np.array_split(residuals, -(-residuals.shape[1] // _BATCH), axis=1)
    models = (Structural(np.hstack([basis, batch]), FAINT) for batch in batches)
    chance, variance = np.hstack([model.wandering(basis.shape[1], weights) for model in models])
    ratio = variance / stationary.variance * (Z95 / stdtrit(stationary.df, 0.975)) ** 2
    walks = np.nan_to_num(chance) ** 3
    return 1 + walks * np.fmax(ratio - 1, 0), walks


def trend_shift(length: Array) -> Array:
    """Return the slope, in standard errors, that a trend test of white noise needs."""
    return np.interp(length, list(TREND_SHIFTS), list(TREND_SHIFTS.values()))
