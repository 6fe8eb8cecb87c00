"""How a weighted sum of a series varies, with every allowance that its test makes."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.contrasts import (
    Contrast,
    ResidualNoise,
    by_frequency,
    unequal_variances,
)
from samplesize_power.dependence.covariances import FAINT
from samplesize_power.dependence.cycles import Cycles
from samplesize_power.dependence.structural import fit_walks
from samplesize_power.distributions.normal import Z95

#: The series whose chance of a random walk is worked out together.
_BATCH = 32
#: A walk shows at the lowest frequencies, so a longer record is summed in this many blocks. Else
#: any misfit of the stationary models at high ones would count in the walk's favour.
_BLOCKS = 384
#: A margin is sought at these shares of the way, in logs, from that without a walk to that with.
_SHARES = np.linspace(0, 1, 13)
#: What the allowance for a walk costs a test of so many stationary values, as a factor on the
#: variance at a power of 0.8. The allowance is random, so these were simulated; a test does too.
WALK_COSTS = {30: 1.15, 100: 1.55, 1000: 1.6}


class Measured(NamedTuple):
    """A weighted sum of some series, whose noise was estimated from the residuals of their fit."""

    noise: ResidualNoise
    sampling: Contrast
    squares: float  # the sum of the squared weights
    unequal: Floats = 1.0  # the factors for unequal variances and for a wandering level,
    wandering: Floats = 1.0  # which `sampling` includes
    walks: Floats | None = None  # under a trend, the chance of a wandering level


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


@np.errstate(all="ignore")
def _wandering(
    weights: Array, residuals: Array, basis: Array, stationary: Contrast
) -> tuple[Array, Array]:
    """Return the factor for a random walk under the noise, and the chance of one.

    The estimate's error is Student's t without a walk and normal with one. The factor widens the
    interval until it holds 95% of their mixture, by the posterior chance of a walk.
    """
    if len(weights) > _BLOCKS:
        edges = np.arange(_BLOCKS) * len(weights) // _BLOCKS
        counts = np.diff(edges, append=len(weights))[:, None]
        weights = np.add.reduceat(weights, edges)
        residuals, basis = (np.add.reduceat(x, edges) / counts for x in (residuals, basis))
        # Blocks leave next to nothing of the short cycles.
        vectors, values, _ = np.linalg.svd(basis, full_matrices=False)
        basis = vectors[:, values > values[0] / 2]
    batches = (residuals[:, at : at + _BATCH] for at in range(0, residuals.shape[1], _BATCH))
    fits = [fit_walks(np.hstack([basis, own]), basis.shape[1], weights, FAINT) for own in batches]
    chance, variance = np.hstack(fits)
    chance, df = np.fmax(chance, 0), stationary.df
    ratio, usual = np.sqrt(variance / stationary.variance), stdtrit(df, 0.975)
    margins = usual * np.fmax(Z95 * ratio / usual, 1) ** _SHARES[:, None]
    beyond = (1 - chance) * stdtr(df, -margins) + chance * ndtr(-margins / ratio)
    # The share of each step of the grid that lies short of the quantile.
    excess = np.log(beyond / 0.025)
    short = np.fmin(np.fmax(excess[:-1] / (excess[:-1] - excess[1:]), 0), 1)
    return (margins[-1] / usual) ** (2 * short.mean(axis=0)), chance
