"""Fit ``error = floor + scale * n ** -exponent``, and draw the curves that the data allow.

A curve is held as its `level` at the largest size measured, the `share` of that level which is
floor, and its exponent. Sizes are relative to the largest, and noise is on the log of the error.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from samplesize_power._types import Array, Floats

_EXPONENTS = np.geomspace(0.02, 5, 96)
_SHARES = 1 - ((np.arange(128) + 0.5) / 128) ** 2
_DRAWS = 4000
#: The prior of the exponent is lognormal, with this median and this deviation of its log.
_TYPICAL_EXPONENT, _EXPONENT_SPREAD = 0.5, 0.7
#: No real curve is a power law: past the data, its fall is off by a lognormal factor this wide.
_PACE_SPREAD = 0.3
#: The folds' own estimate of the noise counts as this many sizes.
_FOLD_WEIGHT = 2
#: Errors that differ by this share are taken as equal.
_ROUNDING = 1e-12


class Curves(NamedTuple):
    """One curve or many. Past the largest size, the log of each falls `pace` times as fast."""

    level: Floats
    share: Floats
    exponent: Floats
    pace: Floats = 1.0

    def error(self, size: Floats) -> Floats:
        """Return the error at a relative size."""
        shape = self.share + (1 - self.share) * size**-self.exponent
        return self.level * shape ** np.where(size > 1, self.pace, 1)

    def size(self, error: Floats) -> Floats:
        """Return the relative size from which the error is reached; infinite if it never is."""
        shape = (error / self.level) ** np.where(error < self.level, 1 / self.pace, 1)
        size = ((1 - self.share) / (shape - self.share)) ** (1 / self.exponent)
        # A flat curve is on its floor from the start.
        flat = (self.share == 1) & (shape > 1 - _ROUNDING)
        return np.where(flat, 0.0, np.where(shape > self.share, size, np.inf))


def fit(sizes: Array, errors: Array, variances: Array) -> tuple[Curves, Curves]:
    """Return the most probable curve, and draws of the curves that could be measured.

    `variances` are those of the logs of the errors as the folds show them, or NaN.
    """
    # As for any estimate from n examples, the noise's variance falls as 1 / n.
    logs, precision, total = np.log(errors), np.sqrt(sizes), sizes.sum()

    def profile(share: Floats, exponent: Floats) -> tuple[Floats, Array]:
        """Return the best log level for each shape, and the weighted residuals."""
        rest = (logs - np.log(share + (1 - share) * sizes**-exponent)) * precision
        level = rest @ precision / total
        return level, rest - np.multiply.outer(level, precision)

    known = np.isfinite(variances)
    weight = _FOLD_WEIGHT if known.any() else 0
    seen = weight * np.mean((variances * sizes)[known]) if weight else 0.0
    freedom = len(sizes) - 1 + weight

    levels, squares = np.empty((2, len(_EXPONENTS), len(_SHARES)))
    for i, exponent in enumerate(_EXPONENTS):
        levels[i], residuals = profile(_SHARES[:, None], exponent)
        squares[i] = seen + np.sum(residuals**2, axis=1) + 1e-30
    log_density = -freedom / 2 * np.log(squares) + _log_prior(_EXPONENTS[:, None])

    def misfit(parameters: Array) -> Array:
        """Return terms whose sum of squares falls as the posterior density rises."""
        share, exponent = parameters[0], np.exp(parameters[1])
        terms = np.append(profile(share, exponent)[1], np.sqrt(seen))
        return terms * np.exp(-_log_prior(exponent) / freedom)

    row, column = np.unravel_index(log_density.argmax(), log_density.shape)
    limits = np.array([[0, 1], np.log(_EXPONENTS[[0, -1]])]).T
    start = _SHARES[column], np.log(_EXPONENTS[row])
    share, log_exponent = least_squares(misfit, start, bounds=limits, gtol=1e-15).x
    best = Curves(np.exp(profile(share, np.exp(log_exponent))[0]), share, np.exp(log_exponent))
    if np.ptp(logs) < _ROUNDING:  # The optimiser stops just short of a share of 1.
        best = Curves(errors[-1], 1.0, _TYPICAL_EXPONENT)

    # The grid of shares is densest near 1, and these weights make its prior uniform.
    mass = np.exp(log_density - log_density.max()) * np.sqrt(1 - _SHARES)
    rng = np.random.default_rng(0)
    cells = np.searchsorted(np.cumsum(mass) / mass.sum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)
    rows, columns = np.unravel_index(cells, mass.shape)
    spread = np.sqrt(squares[rows, columns] * (1 + 1 / total) / freedom)
    level = np.exp(levels[rows, columns] + spread * rng.standard_t(freedom, _DRAWS))
    pace = rng.lognormal(0, _PACE_SPREAD, _DRAWS)
    return best, Curves(level, _SHARES[columns], _EXPONENTS[rows], pace)


def _log_prior(exponent: Floats) -> Floats:
    return -0.5 * (np.log(exponent / _TYPICAL_EXPONENT) / _EXPONENT_SPREAD) ** 2
