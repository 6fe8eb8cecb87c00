"""One pass over the data: what the estimator needs of each series at each time scale.

A scale is the series of sums over blocks of 1, 4, 16, ... steps. Its lag products and its two
ends are all that is kept of it. A gap counts as a deviation of zero from the mean, so that time
never closes up and the sum of the series is still the sum of what was observed.
"""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats

#: Blocks of one scale to a block of the next.
RATIO = 4
#: The longest lag at each scale.
LAGS = 32
#: A scale coarser than the first needs this many blocks.
MIN_BLOCKS = 12

_FOLD = LAGS // 2
#: Long rows are multiplied in pieces that stay in the cache, and that BLAS keeps on one thread.
_FOLDS_A_PIECE = 2000
_ONES = np.ones(_FOLD)
_BACKWARDS = -np.arange(1, LAGS + 2)[:, None]


class Centred(NamedTuple):
    """Series in padded rows, each from its first observation on, with zeros for gaps."""

    deviations: Array  # from the mean
    observed: Floats | None  # booleans in the same layout; None if no series has a gap
    span: Floats  # steps from the first observation to the last
    nobs: Floats
    mean: Array
    unit: Array  # the size of a deviation of 1


class Blocks(NamedTuple):
    """Summaries whose last two axes are the scale and the series."""

    width: Floats  # steps to a block
    length: Array  # whole blocks
    worth: Array  # what `length` is worth to an autocorrelation, given the gaps
    products: Array  # (lag, ...): the sum of x[t] * x[t + lag]
    ends: Array  # (lag, 2, ...): the first values, and the last ones in reverse
    pairs: Array | None  # `products` of the numbers of observations in the blocks


def centre(values: Array) -> Centred:
    """Copy columns into rows of deviations, in units that neither overflow nor underflow."""
    n, k = values.shape
    rows = _padded(k, n)
    series = rows[:, :n]
    step = max(256, 2**15 // k)
    for start in range(0, n, step):  # a transposition is several times faster in pieces
        series[:, start : start + step] = values[start : start + step].T
    low, high = series.min(axis=1, initial=np.inf), series.max(axis=1, initial=-np.inf)
    span = nobs = np.full(k, n)
    observed = None
    if np.isnan(low).any():
        low, high = np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)
        observed, span = _align(rows, n)
        nobs = np.count_nonzero(observed, axis=1)
    # A power of two scales without rounding.
    unit = np.ldexp(0.5, np.frexp(np.fmax(np.maximum(high, -low), 1e-300))[1])
    if unit.min() > 1e-9 and unit.max() < 1e9:
        unit = np.ones(k)  # ordinary sizes are safe as they are, which saves a pass
    else:
        series *= 1 / unit[:, None]
    # The mean of equal values can be off by a rounding error, which would pass for variation.
    mean = np.where(low == high, low / unit, series.sum(axis=1) / nobs)
    series -= mean[:, None]
    if observed is not None:
        np.copyto(rows, 0.0, where=~observed)
        observed = observed if (nobs < span).any() else None
    return Centred(rows, observed, span, nobs, mean * unit, unit)


def summarise(series: Centred) -> Blocks:
    """Summarise every scale that the longest series allows."""
    sums, counts, k = series.deviations, series.observed, len(series.span)
    longest, depth = int(series.span.max()), 1
    while longest // RATIO**depth >= MIN_BLOCKS:
        depth += 1
    width = RATIO ** np.arange(depth)[:, None]
    lengths = series.span // width
    products, ends = np.empty((LAGS + 1, depth, k)), np.empty((LAGS + 1, 2, depth, k))
    pairs = np.empty_like(products)
    row = np.arange(k)
    for scale, length in enumerate(lengths):
        if scale:
            sums = _coarsen(sums, longest // RATIO**scale)
            sums[row, length] = 0  # the broken last block of a shorter series
        products[:, scale] = _lag_products(sums)
        ends[:, 0, scale] = sums[:, : LAGS + 1].T
        ends[:, 1, scale] = sums[row, length + _BACKWARDS]  # before the start comes the padding
        if counts is not None:
            if scale:
                counts = _coarsen(counts, longest // RATIO**scale)
                counts[row, length] = 0
            pairs[:, scale] = _lag_products(counts)
    length = worth = lengths.astype(float)
    if counts is not None:
        # The variance of an autocorrelation, were there none, is the reciprocal of this.
        worth = np.minimum(length, series.nobs**2.0 / np.maximum(pairs[1:].max(axis=0), 1))
    return Blocks(width, length, worth, products, ends, None if counts is None else pairs)


def _padded(k: int, n: int) -> Array:
    """Allocate `k` rows for `n` values and more than `LAGS` zeros, which fold evenly."""
    rows = np.empty((k, (n // _FOLD + 3) * _FOLD))
    rows[:, n:] = 0
    return rows


def _align(rows: Array, n: int) -> tuple[Floats, Floats]:
    """Move each row's first observation to its start and put zeros for NaN, in place."""
    observed = ~np.isnan(rows)
    observed[:, n:] = False
    first = observed.argmax(axis=1)
    span = (n - observed[:, n - 1 :: -1].argmax(axis=1) - first) * observed.any(axis=1)
    for row in first.nonzero()[0]:
        rows[row, : span[row]] = rows[row, first[row] : first[row] + span[row]]
        observed[row] = np.roll(observed[row], -first[row])
    np.copyto(rows, 0.0, where=~observed)
    return observed, span


def _coarsen(rows: Array, n: int) -> Array:
    """Sum the first `n` blocks of each row."""
    sums = _padded(len(rows), n)
    np.matmul(rows[:, : n * RATIO].reshape(-1, n, RATIO), _ONES[:RATIO], out=sums[:, :n])
    return sums


def _lag_products(rows: Array) -> Array:
    """Return the sums of x[t] * x[t + lag] in padded rows, with one row a lag up to `LAGS`."""
    # Folding a row into a matrix turns its lag products into diagonals of matrix products.
    rows = rows.astype(float, copy=False)
    (k, n), (row, item) = rows.shape, rows.strides
    shape, fold = (k, 3, n // _FOLD - 2, _FOLD), _FOLD * item
    shifted = np.ndarray(shape, float, rows, strides=(row, fold, fold, item))  # by 0, 1 and 2 folds
    gram = np.empty((k, _FOLD, 3, _FOLD))
    by_shift, piece = gram.transpose(0, 2, 1, 3), shifted[:, :, :_FOLDS_A_PIECE]
    np.matmul(piece[:, :1].mT, piece, out=by_shift)
    for start in range(_FOLDS_A_PIECE, shape[2], _FOLDS_A_PIECE):
        piece = shifted[:, :, start : start + _FOLDS_A_PIECE]
        by_shift += piece[:, :1].mT @ piece
    strides = (gram.strides[0], gram.strides[1] + item, item)
    return (_ONES @ np.ndarray((k, _FOLD, LAGS + 1), float, gram, strides=strides)).T
