"""The variance of a sum of independent parts, such as rows or clusters, and its own error."""

import numpy as np
from scipy import sparse

from samplesize_power._types import Array, Floats, Integers


def cluster_sums(values: Array, clusters: Integers) -> Array:
    """Sum the rows of each cluster. The clusters are numbered from 0."""
    if values.size == len(values):
        sums = np.bincount(clusters, values.ravel()).astype(float, copy=False)
        return sums.reshape(-1, *values.shape[1:])
    rows = np.arange(len(clusters) + 1)
    return sparse.csc_array((np.ones(len(clusters)), clusters, rows)) @ values


def sandwich(influence: Array, leverage: Floats) -> Array:
    """Return each unit's part in the sandwich variance, from its part in the estimate's error.

    A fit leaves a unit with the share ``1 - leverage`` of its variance, which is given back. For
    rows that is HC2. For clusters it is Bell and McCaffrey's correction along the one contrast.
    """
    return influence**2 / np.maximum(1 - leverage, 1e-6)


def log_variance_se(
    parts: Array,
    df: Floats,
    shares: Floats | None = None,
    repeats: Floats = 1.0,
    others: Floats = 0.0,
) -> Floats:
    """Return the jackknife's standard error of the log of a variance, or that for normal data.

    Unlike the kurtosis, the jackknife grows without limit as one unit comes to carry the variance.

    Parameters
    ----------
    parts : ndarray
        Each unit's part in the variance, with one row a unit.
    df : float or ndarray
        The variance's degrees of freedom. The result is at least the root of 2 over them.
    shares : ndarray, optional
        Each unit's share of what the variance is divided by; equal by default.
    repeats : ndarray, optional
        The number of like units that each row stands for.
    others : ndarray, optional
        How far leaving each unit out moves the log of any other factor of the figure.
    """
    count = np.sum(repeats) if np.ndim(repeats) else len(parts)
    left_out = parts / (-repeats * np.maximum(parts.sum(axis=0), 1e-300))
    np.log1p(left_out.clip(-0.999, out=left_out), out=left_out)
    left_out += others - np.log1p(-np.minimum(1 / count if shares is None else shares, 0.999))
    spread = np.einsum("i...,i...", repeats * left_out, left_out) * (count - 1) / count
    return np.sqrt(np.fmax(spread, 2 / df))
