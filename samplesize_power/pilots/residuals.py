"""The errors of a fit to one series: stationary noise, and any cycles that the model leaves out."""

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.data.grid import Grid
from samplesize_power.dependence import cycles
from samplesize_power.dependence.contrasts import Noise


class Errors(Noise):
    """Noise whose curve includes cycles of unknown phase.

    Taken for noise, a cycle would pass for long memory. Yet its sums are bounded, so it matters
    less and less as a record grows.

    Parameters
    ----------
    residuals, regressors : ndarray
        Those of the fit, with one row a step and NaN in the gaps.
    grid : Grid or None
        Where the steps lie in time.
    """

    def __init__(self, residuals: Array, regressors: Array, grid: Grid | None) -> None:
        self._angles = self._swings = np.empty(0)
        if found := cycles.find(residuals, grid, regressors=regressors):
            steps = np.arange(len(residuals))
            waves, seen = [cycle.basis(steps) for cycle in found], ~np.isnan(residuals)
            regressors = np.hstack([*waves, regressors])
            slopes = np.linalg.lstsq(regressors[seen], residuals[seen])[0]
            residuals = residuals - regressors @ slopes
            # A cycle's columns are the cosines of its harmonics, and then their sines.
            self._angles = np.pi * np.concatenate(
                [
                    np.resize(cycle.harmonics, wave.shape[1]) / cycle.period
                    for cycle, wave in zip(found, waves, strict=True)
                ]
            )
            variances = (slopes**2 * np.mean(regressors[seen] ** 2, axis=0))[: len(self._angles)]
            self._swings = variances / np.sin(self._angles) ** 2
            self.description += (
                f" They also have {found.describe()}, which adds to the variance: with terms for "
                "it, the model may need less data."
            )
        super().__init__(residuals, regressors)

    def sum_variance(self, nobs: Floats, series: Positions) -> Floats:
        """Return the variance of a sum, which is taken to end at the worst point of each cycle."""
        reached = np.minimum(np.multiply.outer(nobs, self._angles), np.pi / 2)
        return super().sum_variance(nobs, series) + np.sin(reached) ** 2 @ self._swings
