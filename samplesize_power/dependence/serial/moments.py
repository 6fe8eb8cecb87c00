"""What autocorrelations do not show: skew, heavy tails, an outlier and a trend."""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.serial.blocks import Centred
from samplesize_power.dependence.serial.tuning import OUTLIER_NOBS, STRETCHES

_EDGES = np.arange(STRETCHES + 1) / STRETCHES
_LINE = np.linspace(-1, 1, STRETCHES)
_LINE /= np.linalg.norm(_LINE)


class Moments(NamedTuple):
    """Figures with one element a series."""

    skew: Array  # the squared skewness of the mean, were the values independent
    variance_error: Array  # the standard error of the log of the variance
    outlier: Integers  # steps from the first value to one that carries most of the variance, or -1
    outlier_size: Array  # its distance from the others, in their standard deviations
    trend_share: Array  # of the variance between stretches, that a line explains


def measure(series: Centred, total: Array, outlier_share: float) -> Moments:
    """Measure series whose squared deviations sum to `total`, and overwrite those deviations."""
    rows = series.deviations
    # Where each row's stretches start and end, with the rows laid end to end.
    edges = (series.span[:, None] * _EDGES + 1e-6).astype(np.intp)
    edges += np.arange(0, rows.size, rows.shape[1])[:, None]
    counts: Array | Integers = edges[:, 1:] - edges[:, :-1]
    filled = counts > 0
    if series.observed is not None:
        counts = _sums(series.observed, edges) * filled
    sums = _sums(rows, edges) * filled
    trend_share = (sums @ _LINE) ** 2 / np.vecdot(sums, sums)

    cubes = np.einsum("ij,ij,ij->i", rows, rows, rows)
    squares = np.square(rows, out=rows)  # a copy would double the memory that a long series takes
    concentration = np.vecdot(squares, squares) / total**2
    # Independent squares would leave (kurtosis - 1) / n. Where volatility or the level wanders,
    # the shares of the variance that stretches of the record hold show more.
    shares = _sums(squares, edges) * filled / total[:, None] - counts / series.nobs[:, None]
    error = np.maximum(concentration - 1 / series.nobs, np.vecdot(shares, shares))

    outlier, size = np.full(len(rows), -1), np.zeros(len(rows))
    for row in (concentration > outlier_share**2).nonzero()[0]:  # no other row can have one
        step, nobs = squares[row].argmax(), series.nobs[row]
        own = squares[row, step] * nobs / (nobs - 1)  # what the total would lose without it
        if nobs >= OUTLIER_NOBS and own > outlier_share * total[row]:
            outlier[row], size[row] = step, np.sqrt(own * nobs / max(total[row] - own, 0))
    return Moments(cubes**2 / total**3, np.sqrt(error), outlier, size, trend_share)


def _sums(rows: Array | Mask, edges: Integers) -> Array:
    """Return the sum over each stretch. An empty one gives the value that follows it."""
    sums: Array = np.add.reduceat(rows.ravel(), edges.ravel(), dtype=float)
    return sums.reshape(edges.shape)[:, :-1]
