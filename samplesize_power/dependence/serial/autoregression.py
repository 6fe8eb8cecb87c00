"""Autoregressions, described by their partial autocorrelations. The first axis is the lag."""

from collections.abc import Callable
from functools import partial

import numpy as np

from samplesize_power._types import Array
from samplesize_power.dependence.serial.blocks import LAGS


def burg(products: Array, ends: Array, order: int) -> Array:
    """Return Burg's partial autocorrelations from the lag products and the ends of a series.

    This is Vos's recursion, which never visits the series itself. `gradient` is the matrix of
    forward and backward products, over the times that the order leaves, applied to the filter.
    """
    columns = products.shape[1]
    # vecdot has the smaller overhead, and einsum the greater speed across many columns.
    dot: Callable = np.vecdot if columns < 32 else partial(np.einsum, "...i,...i")
    partials = np.zeros((LAGS, columns))
    taps, gradient, last_row = np.zeros((3, order + 1, columns))
    taps[0] = 1
    last_row[1:] = 2 * products[1 : order + 1]
    # A trace of white noise keeps the recursion stable on a series that it predicts exactly.
    gradient[0] = 2 * (1 + 1e-10) * products[0] - (ends[0] ** 2).sum(axis=0) + 1e-100
    gradient[1] = last_row[1]
    by_end, by_lag = ends.transpose(0, 2, 1), ends.transpose(1, 2, 0)  # `dot` sums the last axis
    for lag in range(1, order + 1):
        a, g = taps[: lag + 1], gradient[: lag + 1]
        across, flipped = a.T, g[::-1]
        k = np.divide(dot(across, flipped.T), dot(across, g.T), out=partials[lag - 1])
        if lag == order:
            break
        a -= k * a[::-1]
        g -= k * flipped
        # The next order predicts one value fewer at each end.
        edge, row = by_end[lag::-1], last_row[: lag + 1]
        g -= dot(edge, dot(by_lag[..., lag::-1], across).T)
        row -= dot(edge, edge[0])
        gradient[lag + 1] = dot(across, last_row[lag + 1 : 0 : -1].T)
    return partials


def long_run(z: Array) -> tuple[Array, Array]:
    """Return F and B such that a sum of many values, m, has the variance of F m - B single ones.

    `z` holds the artanh of the partial autocorrelations.
    """
    remaining = 2 * z[::-1].cumsum(axis=0)
    slope = np.exp(remaining[-1])
    return slope, slope * np.sinh(remaining).sum(axis=0)


def sum_variance(slope: Array, offset: Array, size: Array) -> Array:
    """Return the variance of a sum of `size` values, as if correlation died out geometrically."""
    decay = 1 - (slope - 1) / offset
    decay = np.where((decay > 0) & (decay < 1), decay, 0.0)
    variance = slope * size - offset * (1 - decay**size)
    return np.minimum(np.maximum(variance, np.minimum(slope, 1) * size / 4), size**2)


def acf(z: Array, nlags: int) -> Array:
    """Return the autocorrelations at lags 0 to `nlags`, which is at least ``len(z)``."""
    order = len(z)
    rho = np.ones((nlags + 1, *z.shape[1:]))
    weights = np.zeros_like(z)
    unexplained = 1.0
    for lag, k in enumerate(np.tanh(z)):
        known = weights[:lag]
        rho[lag + 1] = k * unexplained + np.einsum("i...,i...", known, rho[lag:0:-1])
        known -= k * known[::-1]
        weights[lag] = k
        unexplained = unexplained * (1 - k**2)
    for lag in range(order, nlags):
        rho[lag + 1] = np.einsum("i...,i...", weights, rho[lag : lag - order : -1])
    return rho
