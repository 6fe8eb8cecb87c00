"""Project series on regressors, such as a line and the harmonics of some cycles."""

import numpy as np

from samplesize_power._types import Array, Mask

#: A combination of unit columns whose squares sum to less than this is rounding error.
_COLLINEAR = 1e-12


def orthonormal(regressors: Array, observed: Mask) -> Array:
    """Return orthonormal columns for what the regressors add to the constant, 0 at the gaps."""
    columns = regressors.reshape(len(regressors), -1)[observed]
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = columns - columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0)
    if columns.shape[1] > 1:
        squares, axes = np.linalg.eigh(columns.T @ columns)
        distinct = squares > _COLLINEAR
        columns = columns @ (axes[:, distinct] / np.sqrt(squares[distinct]))
    basis = np.zeros((len(observed), columns.shape[1]))
    basis[observed] = columns
    return basis


def residualise(values: Array, basis: Array) -> Array:
    """Return what the constant and an `orthonormal` basis leave of columns with the same gaps."""
    observed = ~np.isnan(values[:, :1])
    centred = np.where(observed, values - values[observed.argmax()], 0)
    centred -= observed * centred.sum(axis=0) / observed.sum()
    left = centred - basis @ (basis.T @ centred)
    # Rounding errors are no variation.
    left *= abs(left).max(axis=0) > 1e-10 * abs(centred).max(axis=0)
    return np.where(observed, left, np.nan)


def coefficient_weights(regressor: Array, basis: Array) -> Array:
    """Return each value's weight in a regressor's coefficient, when a basis is fitted with it."""
    left = np.where(np.isnan(regressor), 0, residualise(regressor[:, None], basis)[:, 0])
    return left / (left @ left)


def left_by(regressors: Array, values: Array) -> Array:
    """Return the residuals of rows without gaps. No constant is fitted."""
    if not regressors.size:
        return values
    gram = regressors.T @ regressors
    ridge = 1e-9 * np.trace(gram) * np.eye(len(gram))
    return values - regressors @ np.linalg.solve(gram + ridge, regressors.T @ values)
