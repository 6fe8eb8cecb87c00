"""The cycles of one series, as columns for a regression."""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.data.grid import Grid
from samplesize_power.dependence.cycles.dials import Dial, Seasons, in_words, read_seasons
from samplesize_power.dependence.cycles.search import separate

#: A cycle gives a regression at most this many harmonics, its strongest.
_MOST_HARMONICS = 60


class Cycle(NamedTuple):
    """A cycle that a series has."""

    dial: Dial
    harmonics: Integers
    share: float  # of the variance that the regressors leave

    @property
    def name(self) -> str:
        """Its name in the calendar, or an empty string."""
        return self.dial.name

    @property
    def period(self) -> float:
        """Its length in steps."""
        return self.dial.period

    def basis(self, steps: Integers) -> Array:
        """Return the cosine and the sine of each harmonic, with one row a step."""
        angles = np.outer(self.dial.phase(steps), 2 * np.pi * self.harmonics)
        has_sine = 2 * self.harmonics != self.period
        return np.hstack([np.cos(angles), np.sin(angles[:, has_sine])])


class Cycles(tuple[Cycle, ...]):
    """The cycles of a series, of which there may be none."""

    @property
    def period(self) -> float:
        """The steps in the longest cycle, or 1."""
        return max((cycle.period for cycle in self), default=1.0)

    def basis(self, steps: Integers) -> Array:
        """Return columns that span the cycles, without a constant, at any steps."""
        return np.hstack([np.empty((len(steps), 0)), *(cycle.basis(steps) for cycle in self)])

    def describe(self) -> str:
        """Name the cycles within a sentence."""
        return in_words([cycle.dial.describe() for cycle in self])


def find(
    values: Array, grid: Grid | None, seasons: Seasons = "auto", regressors: Array | None = None
) -> Cycles:
    """Find the cycles of one series.

    Parameters
    ----------
    values : ndarray
        One value a step, with NaN for a gap.
    grid : Grid or None
        Where the steps lie in time. Without dates, only sharp peaks of the spectrum are cycles.
    seasons : "auto", None, str, float or list
        As for `EffectiveSampleSize`.
    regressors : ndarray, optional
        Columns, such as a trend or a step, that are fitted together with the cycles.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=140)
    >>> find(noise + np.tile([2, 2, 2, 2, 2, -2, -2], 20), None).describe()
    'a cycle of 7 steps'
    """
    named = read_seasons(seasons)

    def cycles_of(series: Array) -> Cycles:
        _, waves, faults = separate(series[:, None], grid, named, screen=False)
        if faults:
            raise ValueError(f"The series cannot be used: {faults[0]}.")
        found = []
        for wave in waves:
            strongest = np.argsort(-wave.variance[0] * wave.likely[0], kind="stable")
            kept = np.sort(strongest[wave.likely[0, strongest]][:_MOST_HARMONICS])
            found.append(Cycle(wave.dial, wave.harmonics[kept], float(wave.share[0])))
        return Cycles(sorted(found, key=lambda cycle: cycle.period))

    if regressors is None or named == ():
        return cycles_of(values)
    columns = regressors.reshape(len(values), -1)
    steps = np.flatnonzero(~np.isnan(values + columns.sum(axis=1)))

    def without_regressors(cycles: Cycles) -> Array:
        design = np.column_stack([columns[steps], np.ones(len(steps)), cycles.basis(steps)])
        scale = np.maximum(abs(design).max(axis=0), 1e-300)
        slopes = np.linalg.lstsq(design / scale, values[steps])[0] / scale
        return values - columns @ slopes[: columns.shape[1]]

    # In a short record a step or a trend can take up part of a cycle, and hide the rest.
    first = cycles_of(values)
    found = cycles_of(without_regressors(first))
    if first or not found:
        return found
    return cycles_of(without_regressors(found))
