"""The inflation factor at every size, from the fitted scales and the windows of the record."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.acf import SIZES, interpolate, sum_variances
from samplesize_power.dependence.serial import autoregression, gaps
from samplesize_power.dependence.serial.blocks import LAGS, MIN_BLOCKS, RATIO, Blocks
from samplesize_power.dependence.serial.scales import Scales

_SIZES = SIZES[:, None]
#: Lags to which a fitted autoregression is followed before its tail is taken as geometric.
_FOLLOWED = 3 * LAGS
_RUNNING_SUM = np.tri(LAGS + 1)


class Record(NamedTuple):
    """All that the curves of some series are drawn from. The last axis is the series."""

    scales: Scales
    windows: Array
    length: Array
    pairs: Array | None
    nobs: Floats
    inflation: Array


def window_squares(blocks: Blocks) -> Array:
    """Return the sum of the squared sums over all windows of 1, 2, ... blocks, at each scale."""
    products = blocks.products.reshape(LAGS + 1, -1)
    # Lag products also count the windows that overhang either end.
    overhang = (_RUNNING_SUM @ blocks.ends.reshape(LAGS + 1, -1)) ** 2
    growth = 2 * _RUNNING_SUM @ products - products[0]
    growth[1:] -= overhang[:-1, : products.shape[1]] + overhang[:-1, products.shape[1] :]
    return (_RUNNING_SUM @ growth).reshape(blocks.products.shape)


def tabulate(record: Record) -> tuple[Array, Array]:
    """Return the effective size at `SIZES` and the standard error of its log, a column a series.

    The record's own windows assume nothing, but grow noisy with their size. They take the place
    of the fitted curve as far as that is the less precise, as near a season, or contradicted.
    """
    span, nobs = record.length[0], record.nobs
    gappy = nobs < span
    extent = np.tile(span, (len(SIZES), 1))
    if record.pairs is not None:
        shares = gaps.pair_shares(record.pairs, record.length, nobs)
        # Long gaps, unlike scattered ones, leave fewer windows.
        coverage = shares.cumsum(axis=0) / np.arange(1, len(SIZES) + 1)[:, None]
        extent = np.where(gappy, np.minimum(span, nobs / coverage), span)

    log_factor, error = _fitted(record.scales, span)
    # Windows vary about the sample mean, so they lack its variance. That is at most what
    # independent windows would give it.
    seen, share = _observed(record.windows, record.length), _SIZES / extent
    seen = np.minimum(seen + (_SIZES - seen) * record.inflation / extent, seen / (1 - share))
    noise = 4 / 3 * _SIZES / nobs
    departure = np.where((share < 1 / 2) & (seen > 0), np.log(seen) - log_factor, 0)
    deviance = 2 * (np.expm1(departure) - departure) / noise
    doubt = (error / noise) ** 2 + (deviance / 12) ** 2
    trust = doubt / (1 + doubt) * np.minimum(3 - 6 * share, 1)
    factor = np.exp(log_factor + trust * departure)
    error = np.where(share < 1 / 2, np.minimum(error, noise), error)
    if record.pairs is not None:
        thinned = factor[:, gappy], error[:, gappy], shares[:, gappy]
        factor[:, gappy], error[:, gappy] = gaps.restore(*thinned)
    factor[0], error[0] = 1, 0
    effective = _SIZES / factor.clip(1 / nobs, _SIZES)
    # Bend the curve by the little that makes it pass through the record's own factor.
    miss = nobs / record.inflation / interpolate(SIZES, effective, nobs, np.arange(len(nobs)))
    last = SIZES[SIZES.searchsorted(nobs, side="right") - 1]
    effective *= np.where(gappy, 1, miss) ** np.minimum((_SIZES - 1) / (last - 1), 1)
    unusable = 0 * record.inflation
    return np.maximum(effective, 1) + unusable, np.sqrt(error) + unusable


def _fitted(scales: Scales, span: Array) -> tuple[Array, Array]:
    """Return the log of the fitted factor, and its variance, at `SIZES`.

    Each scale enters as the size grows from one of its blocks to four, and from then on counts
    as it does in the record's own factor.
    """
    slope, offset = autoregression.long_run(scales.z)
    exact = sum_variances(autoregression.acf(scales.z, _FOLLOWED - 1))
    log_factor, error = np.zeros((2, len(SIZES), slope.shape[1]))
    entered: Floats = 0 * error
    for scale in reversed(range(len(slope))):
        size = np.maximum(_SIZES / RATIO**scale, 1)
        variance = autoregression.sum_variance(slope[scale], offset[scale], size)
        rows, spline = _spline(scale, _FOLLOWED)
        # The phase of a cycle is not known as far as the end of the record.
        followed = (2 - 2 * np.maximum(size[rows] / _FOLLOWED, _SIZES[rows] / span)).clip(0, 1)
        own = np.maximum(spline @ exact[:, scale], exact[:, scale].min(axis=0))
        variance[rows] += followed * (own - variance[rows])
        keep = entered * (1 - scales.gain[scale])
        own = np.log(scales.level[scale] * variance / size)
        log_factor = np.where(keep > 0, own + keep * (log_factor - own), own)
        error = np.where(keep > 0, keep * error, 0) + (1 - keep) * scales.error[scale]
        entered = np.minimum(np.log(size) / np.log(RATIO), 1)
    return log_factor, error


def _observed(windows: Array, length: Array) -> Array:
    """Return the factor that the record's windows show at `SIZES`; NaN beyond the longest."""
    mean_squares = windows / np.maximum(length - np.arange(LAGS + 1)[:, None, None], 1)
    variance = np.full((len(SIZES), length.shape[1]), np.nan)
    for scale in reversed(range(len(length))):
        rows, spline = _spline(scale, LAGS + 1)
        enough = (length[scale] >= MIN_BLOCKS) | (scale == 0)
        np.copyto(variance[rows], spline @ mean_squares[:, scale], where=enough)
    return variance / variance[0] / _SIZES


@cache
def _spline(scale: int, nodes: int) -> tuple[slice, Array]:
    """Return the `SIZES` from 1 to `nodes` blocks, and the matrix that interpolates to them."""
    size = SIZES / RATIO**scale
    rows = slice(size.searchsorted(1), size.searchsorted(nodes, side="right"))
    return rows, CubicSpline(np.arange(1, nodes + 1), np.eye(nodes))(size[rows])
