"""The variance of any fixed weighted sum of a series, from the residuals of a fit.

Let V(m) be the variance of a sum of m consecutive values. If the weights jump by a(i) at step i,
their sum has the variance -sum(a(i) a(j) V(j - i)) over all pairs i < j. That is linear in the
inflation factor V(m) / m, so any weights come down to a row of loads on the factor at `SIZES`.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from samplesize_power._types import Array
from samplesize_power.dependence.acf import SIZES, interpolate, lag_sums
from samplesize_power.dependence.cycles import Cycles
from samplesize_power.dependence.estimands import Blocks
from samplesize_power.dependence.serial import estimator

#: However much of the memory a fit may have absorbed, the residuals are taken to keep this share.
_LEAST_KEPT = 0.25
#: A step or a slope compares two stretches of its own time scale, which lie up to one more apart.
#: So it rests on windows of up to this many.
_REACH = 3


class Contrast(NamedTuple):
    """How far a weighted sum strays by chance. The last axis is the series."""

    variance: Array
    df: Array  # of its t interval
    log_se: Array  # the standard error of the log of `variance`


def _loads(lengths: Array, products: Array, squares: Array) -> Array:
    """Share each term ``product * V(length)`` between two of `SIZES`, with a row for each sum."""
    position = np.interp(lengths, SIZES, np.arange(len(SIZES))).clip(0, len(SIZES) - 1.001)
    below, terms = position.astype(np.intp), products * lengths
    above = terms * (position - below)
    cells = (below + len(SIZES) * np.arange(len(terms))[:, None]).ravel()
    size = len(terms) * len(SIZES)
    loads = np.bincount(cells, (terms - above).ravel(), size)
    loads = (loads + np.bincount(cells + 1, above.ravel(), size)).reshape(-1, len(SIZES))
    # A block with gaps is a sample from its steps, which adds the variance of single values.
    loads[:, 0] += squares - loads.sum(axis=1)
    return np.asarray(loads, float)


def weight_loads(weights: Array) -> Array:
    """Return one row of loads, for weights that have 0 at any gaps."""
    products = lag_sums(weights[None], len(weights))[:, 0]
    lengths = np.arange(1.0, len(weights) + 1)
    return _loads(lengths[None], np.diff(products, 2, append=[0, 0])[None], products[:1])


def block_loads(blocks: Blocks) -> Array:
    """Return a row of loads for each planned record."""
    jumps = np.diff(blocks.density, prepend=0, append=0)
    first, second = np.triu_indices(jumps.shape[1], 1)
    lengths = blocks.edges[:, second] - blocks.edges[:, first]
    return _loads(lengths, -jumps[:, first] * jumps[:, second], blocks.squares)


class ResidualNoise:
    """The stationary process behind the residuals of a least-squares fit.

    Parameters
    ----------
    residuals : ndarray
        Of shape ``(n, k)``, with one row a step of time and NaN for the gaps, which all share.
    basis : ndarray
        Orthonormal columns for what was fitted besides the constant, with 0 at the gaps.
    omitted : Cycles, optional
        Cycles that the fit has left in its residuals. Taken for noise they would pass for long
        memory, so they are set apart, and count as if every sum ended at their worst phase.
    independent : bool
        Whether the noise is known to have no memory.

    Attributes
    ----------
    record : SerialEstimate
        The estimate from the residuals as they are.
    variance : ndarray
        The variance of one value of each process.

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=(50_000, 1)).repeat(2, axis=0)
    >>> noise = ResidualNoise(twice, np.empty((100_000, 0)))
    >>> noise.contrast(np.r_[-np.ones(50), np.ones(50)] / 50).variance.round(2)
    array([0.08])
    """

    description = "The serial dependence of the residuals was estimated, and taken as stationary."

    def __init__(
        self,
        residuals: Array,
        basis: Array,
        omitted: Cycles | None = None,
        independent: bool = False,
    ) -> None:
        swings = np.zeros((len(SIZES), 1))
        if omitted:
            noise, basis = omitted.remove(residuals, basis)
            residuals, swings = noise, _worst_swings(omitted, residuals - noise)
            self.description += (
                f" They also have {omitted.describe()}, which adds to the variance: with terms for "
                "it, the model may need less data."
            )
        self.record = record = estimator.estimate(residuals)
        self.is_independent, self._swings = independent, swings / SIZES[:, None]
        self._most_df = np.maximum(record.nobs - 1.0 - basis.shape[1], 1)
        sizes, series = SIZES[:, None], np.arange(residuals.shape[1])
        if independent:
            usable = 0 * record.record_inflation
            self.variance = record.std**2 * (record.nobs - 1) / self._most_df + usable
            return
        factor = np.asarray(record.inflation(sizes, series))
        self._log_se = np.asarray(record.log_variance_se(sizes, series))
        kept = self._kept(basis)
        variance = record.std_error**2 * record.nobs / record.record_inflation / kept[0]
        #: V(m) / m at `SIZES`, without the omitted cycles.
        self._long_run = variance * np.minimum(factor * kept[0] / kept, sizes)
        self.variance = variance + swings[0]

    def _kept(self, basis: Array) -> Array:
        """Return the share of V that the residuals keep, at `SIZES`.

        A fit absorbs the noise that looks like its regressors, and a slow regressor takes it from
        just the frequencies that decide V.
        """
        nobs = self.record.nobs
        # An estimate with this error is as good as one from windows of `reach` values, whose sums
        # lose what the regressors' own window sums hold.
        products = lag_sums(basis.T, len(basis)).sum(axis=1)
        reach = np.minimum(nobs * self._log_se**2 / 2, SIZES[:, None]).clip(1, len(products))
        windows = (2 * products.cumsum() - products[0]).cumsum()
        of_windows = np.interp(reach, np.arange(1, len(windows) + 1), windows) / reach
        return np.maximum(1 - of_windows / nobs, _LEAST_KEPT)

    def contrast(self, weights: Array) -> Contrast:
        """Return the sampling of one weighted sum of each series, with a weight of 0 at a gap."""
        return Contrast(*(figure[0] for figure in self.of_loads(weight_loads(weights))))

    def of_loads(self, loads: Array) -> Contrast:
        """Return the sampling of some weighted sums, with a row for each."""
        series, nobs = np.arange(len(self.variance)), self.record.nobs.astype(float)
        squares = loads.sum(axis=1, keepdims=True)
        if self.is_independent:
            df = self._most_df + 0 * squares
            return Contrast(squares * self.variance, df, np.sqrt(2 / df))
        found = loads @ self._long_run
        # The weights' time scale, which is m for a mean of m values.
        scale = np.maximum((loads @ np.sqrt(SIZES)[:, None] / squares) ** 2, 1)
        # An estimated V need not be that of any process, and the form can add its ripples up to
        # nothing. The difference of two neighbouring sums of that length is free of this, so it
        # takes over as the form falls below half of what it implies.
        once, twice = (interpolate(SIZES, self._long_run, k * scale, series) for k in (1, 2))
        implied = squares * (2 * once - twice) - np.maximum(found, 0)
        variance = np.maximum(np.maximum(found, implied), squares * self.variance / nobs)
        variance += np.maximum(loads @ self._swings, 0)
        log_se, within, whole = (
            interpolate(SIZES, self._log_se, size, series)
            for size in (_REACH * scale, np.minimum(_REACH * scale, nobs), nobs)
        )
        df = np.clip(self.record.df * (whole / within) ** 2, 1, self._most_df)
        return Contrast(variance, df, np.asarray(log_se))


def _worst_swings(cycles: Cycles, pattern: Array) -> Array:
    """Return the most that a pattern of some cycles adds to V, up to each of `SIZES`."""
    steps = np.flatnonzero(~np.isnan(pattern[:, 0]))
    angles = np.pi * np.concatenate([cycle.harmonics / cycle.period.length for cycle in cycles])
    amplitude = np.exp(2j * np.outer(angles, steps)) @ pattern[steps] / len(steps)
    variance = abs(amplitude) ** 2 * np.where(angles < np.pi / 2, 2, 1)[:, None]
    reached = np.minimum(np.outer(SIZES, angles), np.pi / 2)
    return (np.sin(reached) / np.sin(angles)) ** 2 @ variance


def unequal_variances(weights: Array, residuals: Array) -> tuple[Array, Array]:
    """Return a factor for noise that is greater where the weights are, and the error of its log.

    The noise is judged by its changes from step to step, which a short stretch shows in full. The
    ratio counts by degrees once it passes two standard errors, and quieter noise earns nothing.
    """
    changes = np.diff(residuals, axis=0) ** 2
    seen = ~np.isnan(changes[:, 0])
    shares, changes = abs(weights[1:] * weights[:-1])[seen], changes[seen]
    if not shares.any():
        return np.ones(changes.shape[1]), np.zeros(changes.shape[1])
    shares = shares / shares.sum()
    log_ratio = np.log(shares @ changes / changes.mean(axis=0))
    # A normal square has a relative variance of 2, and neighbours that share a value add half.
    error = 3 * (shares @ shares - 1 / len(shares))
    trust = np.fmax(1 - (4 * error / log_ratio**2) ** 2, 0)
    factor = np.exp(np.fmax(log_ratio, 0) * trust)
    return factor, np.sqrt(np.maximum(error, 0)) * (1 - 1 / factor)


def by_frequency(weights: Array, residuals: Array, basis: Array) -> Contrast:
    """Return the sampling of a weighted sum whose weights swing to and fro.

    Such a sum rests on the noise at a few frequencies, which the curve V shows too faintly. Each is
    judged by the residuals' periodogram around it. The arguments have no gaps, and `basis` is the
    `orthonormal` one that was fitted.
    """
    n = len(weights)
    load, power, absorbed = (
        abs(fft.rfft(columns, axis=0)[1:]) ** 2 / n for columns in (weights, residuals, basis)
    )
    # An ordinate stands for two frequencies, but for the last of an even count.
    rank = np.arange(1, len(load) + 1)
    count = np.where(2 * rank == n, 1, 2)
    kept = count * np.maximum(1 - absorbed.sum(axis=1), 0)
    reach = np.clip(rank // 2, 1, int(np.sqrt(n)))
    low, high = np.maximum(rank - 1 - reach, 0), np.minimum(rank + reach, len(rank))
    running = np.r_[0, kept.cumsum()]
    share = count * load / np.maximum(running[high] - running[low], _LEAST_KEPT)
    # Turn the sum over bands into one over ordinates.
    edges = np.bincount(low, share, len(rank) + 1) - np.bincount(high, share, len(rank) + 1)
    spread = np.maximum(edges.cumsum()[:-1], 0)
    variance = (count * spread) @ power
    df = np.full_like(variance, max((kept @ spread) ** 2 / (kept @ spread**2), 1))
    return Contrast(np.where(variance > 0, variance, np.nan), df, np.sqrt(2 / df))
