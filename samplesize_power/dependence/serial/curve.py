"""The inflation factor at every size, from the fitted scales and the windows of the record."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.acf import SIZES, interpolate, sum_variances
from samplesize_power.dependence.serial import autoregression, gaps
from samplesize_power.dependence.serial.blocks import Blocks
from samplesize_power.dependence.serial.scales import Pooled, Scales
from samplesize_power.dependence.serial.tuning import LAGS, MIN_BLOCKS, RATIO, Tuning

_SIZES = SIZES[:, None]
#: The size, in blocks, up to which a fit's autocorrelations are summed one by one.
_FOLLOWED = 2 * LAGS


class Record(NamedTuple):
    """All that the curves of some series are drawn from. The last axis is the series."""

    blocks: Blocks
    scales: Scales
    pooled: Pooled
    nobs: Integers

    def without_gaps(self) -> Scales:
        """Return the fit as it would be to the same process with every value observed."""
        if self.blocks.pairs is None:
            return self.scales
        partials, neighbours = self.scales.partials.copy(), self.blocks.pairs[1, 0]
        partials[:, 0] = gaps.restore_partials(partials[:, 0], neighbours / (self.nobs - 1).clip(1))
        return self.scales._replace(partials=partials)


def tabulate(record: Record, tuning: Tuning) -> tuple[Array, Array]:
    """Return the effective size at `SIZES` and the standard error of its log, a column a series.

    The record's own windows assume nothing, but grow noisy with their size. They take the place
    of the fitted curve as far as that is the less precise, as near a season, or contradicted.
    """
    blocks, scales, pooled, nobs = record
    span = extent = blocks.length[0]
    gappy = nobs < span
    if blocks.pairs is not None:
        shares = gaps.pair_shares(blocks.pairs, blocks.length, nobs)
        # Long gaps, unlike scattered ones, leave fewer windows.
        coverage = shares.cumsum(axis=0) / np.arange(1, len(SIZES) + 1)[:, None]
        extent = np.where(gappy, np.minimum(span, nobs / coverage), span)

    log_factor, error = _fitted(scales, blocks.size, tuning)
    # Windows vary about the sample mean, so they lack its variance. That is at most the share of
    # theirs which the fit expects, or which independent windows would give it.
    seen, share = _observed(blocks), _SIZES / extent
    lacking = share * np.maximum(pooled.inflation / np.exp(log_factor), 1)
    most = seen / np.maximum(1 - lacking, 0)
    seen = np.minimum(seen + (_SIZES - seen) * pooled.inflation / extent, most)
    noise = 4 / 3 * _SIZES / nobs  # the variance of the log of the windows' variance
    departure = np.where((share < 1 / 2) & (seen > 0), np.log(seen) - log_factor, 0)
    deviance = 2 * (np.expm1(departure) - departure) / noise
    odds = (error / noise / tuning.window_precision) ** 2 + (deviance / tuning.window_deviance) ** 2
    trust = odds / (1 + odds) * np.minimum(3 - 6 * share, 1)  # gone at half the record
    factor = np.exp(log_factor + trust * departure).clip(1 / nobs, _SIZES)
    factor[0] = 1

    # Bend the curve by the little that makes it pass through the record's own factor.
    series, last = np.arange(len(nobs)), SIZES[SIZES.searchsorted(span, side="right") - 1]
    miss = pooled.inflation * interpolate(SIZES, _SIZES / factor, span, series) / span
    nearness = np.minimum((_SIZES - 1) / (last - 1), 1)
    factor *= miss**nearness
    error += nearness * (pooled.error - error)
    beyond = np.log(np.maximum(_SIZES / span, 1))
    error += (2 * tuning.exponent_error_beyond * pooled.exponent * beyond) ** 2
    error = np.where(share < 1 / 2, np.minimum(error, noise), error)
    if blocks.pairs is not None:
        thinned = factor[:, gappy], error[:, gappy], shares[:, gappy]
        factor[:, gappy], error[:, gappy] = gaps.restore(*thinned)
    factor[0], error[0] = 1, 0
    unusable = 0 * pooled.inflation
    return np.maximum(_SIZES / factor, 1) + unusable, np.sqrt(error) + unusable


def _fitted(scales: Scales, record_size: Array, tuning: Tuning) -> tuple[Array, Array]:
    """Return the log of the fitted factor, and its variance, at `SIZES`.

    Each scale enters as the size grows from one of its blocks to four, and from then on counts
    as it does in the record's own factor. Until then it leaves its weight to the next finer one.
    """
    # The fit gives the variance of the best linear estimate of the mean at any size. That of the
    # plain mean is greater by an effect of the two ends, which the first lags settle.
    further = scales.exponent / np.arange(LAGS + 1, _FOLLOWED)[:, None, None]
    exact = sum_variances(autoregression.acf(np.concatenate([scales.partials, further])))
    gains = autoregression.information(scales.partials)
    first = 1 + gains[:-1].sum(axis=0)
    late = np.arange(LAGS, _FOLLOWED + 1.0)[:, None, None]
    best = late**2 / (first + autoregression.information_beyond(gains[-1], scales.exponent, late))
    end_effect = np.maximum(exact[LAGS - 1 :] - best, 0).mean(axis=0)

    # Long memory that is only a possibility must not multiply a plan far beyond the record.
    lasting = scales.exponent * scales.long_chance**tuning.lasting_power
    end = np.maximum(record_size, LAGS)
    last = gains[-1] * (end / LAGS) ** (-2 * scales.exponent)

    size = np.maximum(_SIZES / RATIO ** np.arange(len(first))[:, None, None], 1)
    entered = _ease(np.log(size) / np.log(RATIO))
    entered[0] = 1
    from_here_on = entered * scales.weight[::-1].cumsum(axis=0)[::-1, None]
    weights = -np.diff(from_here_on, axis=0, append=0)
    log_factor, error = np.zeros((2, len(SIZES), first.shape[1]))
    for scale, (m, weight) in enumerate(zip(size, weights, strict=True)):
        within = np.minimum(m, end[scale])
        added = autoregression.information_beyond(gains[-1, scale], scales.exponent[scale], within)
        added += autoregression.information_beyond(last[scale], lasting[scale], m, end[scale])
        variance = m**2 / (first[scale] + added) + end_effect[scale]
        rows, spline = _spline(scale, _FOLLOWED)
        own = np.maximum(spline @ exact[:, scale], exact[:, scale].min(axis=0))
        variance[rows] += _ease(2 - m[rows] / LAGS) * (own - variance[rows])
        variance[: rows.start] = 1
        log_factor += np.where(weight > 0, weight * np.log(scales.level[scale] * variance / m), 0)
        error += weight * scales.error[scale]
    return log_factor, error


def _observed(blocks: Blocks) -> Array:
    """Return the factor that the record's windows show at `SIZES`; NaN beyond the longest."""
    # The squared sums over all windows of 1, 2, ... blocks follow from the lag products, which
    # also count the windows that overhang either end.
    length, increments = blocks.length, 2 * blocks.products.cumsum(axis=0) - blocks.products[0]
    increments[1:] -= (blocks.ends[:-1].cumsum(axis=0) ** 2).sum(axis=1)
    windows = increments.cumsum(axis=0)
    mean_squares = windows / np.maximum(length - np.arange(LAGS + 1)[:, None, None], 1)
    variance = np.full((len(SIZES), length.shape[1]), np.nan)
    for scale in reversed(range(len(length))):
        rows, spline = _spline(scale, LAGS + 1)
        enough = (length[scale] >= MIN_BLOCKS) | (scale == 0)
        own, coarser = spline @ mean_squares[:, scale], variance[rows]
        # Scales see slightly different windows, so the last few blocks pass over to the next.
        handed = _ease((_SIZES[rows] / RATIO**scale - (LAGS + 1)) / RATIO + 1)
        own += handed * np.where(np.isnan(coarser), 0, coarser - own)
        np.copyto(variance[rows], own, where=enough)
    return variance / variance[0] / _SIZES


def _ease(share: Array) -> Array:
    """Rise from 0 to 1 as `share` does, without corners, which contrasts would magnify."""
    share = share.clip(0, 1)
    return share**2 * (3 - 2 * share)


@cache
def _spline(scale: int, nodes: int) -> tuple[slice, Array]:
    """Return the `SIZES` from 1 to `nodes` blocks, and the matrix that interpolates to them."""
    size = SIZES / RATIO**scale
    rows = slice(size.searchsorted(1), size.searchsorted(nodes, side="right"))
    return rows, CubicSpline(np.arange(1, nodes + 1), np.eye(nodes))(size[rows])
