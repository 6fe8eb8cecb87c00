"""The cycles of one series, as columns for a regression."""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power._words import format_list
from samplesize_power.data.grid import Grid
from samplesize_power.dependence.cycles.detail import detail
from samplesize_power.dependence.cycles.periods import Named, Period
from samplesize_power.dependence.cycles.search import separate
from samplesize_power.dependence.cycles.tuning import MOST_HARMONICS
from samplesize_power.dependence.least_squares import orthonormal, residualise

#: A cycle gives a regression at most this many harmonics, its strongest ...
_MOST_HARMONICS = 60
#: ... and in a long record so few that they hold this many values. Its detail has the others.
_HARMONIC_VALUES = 2**21


class Cycle(NamedTuple):
    """A cycle that a series has."""

    period: Period
    harmonics: Integers
    weaker: Integers  # the others that stand out from the noise
    detail: Array | None = None  # at each place: those, and what is left around a sharp edge

    def basis(self, steps: Integers) -> Array:
        """Return the cosine and the sine of each harmonic, and any detail, with one row a step."""
        angles = self.period.phase(steps)[:, None] * (2 * np.pi * self.harmonics)
        has_sine = 2 * self.harmonics != self.period.length
        rest = [] if self.detail is None else [self.detail[self.period.places(steps), None]]
        return np.concatenate([np.cos(angles), np.sin(angles[:, has_sine]), *rest], axis=1)


class Cycles(tuple[Cycle, ...]):
    """The cycles of a series, of which there may be none."""

    @property
    def longest(self) -> float:
        """The steps in the longest cycle, or 1."""
        return max((cycle.period.length for cycle in self), default=1.0)

    def basis(self, steps: Integers) -> Array:
        """Return columns that span the cycles, without a constant, at any steps."""
        return np.hstack([np.empty((len(steps), 0)), *(cycle.basis(steps) for cycle in self)])

    def remove(self, values: Array, regressors: Array | None = None) -> tuple[Array, Array]:
        """Fit the cycles and any regressors to columns with the same gaps, by least squares.

        Returns the residuals, and an orthonormal basis of all that was fitted but the constant.
        """
        columns = self.basis(np.arange(len(values)))
        if regressors is not None:
            columns = np.column_stack([columns, regressors])
        basis = orthonormal(columns, ~np.isnan(values[:, 0]))
        return residualise(values, basis), basis

    def detailed(self, values: Array, regressors: Array | None) -> "Cycles":
        """Give each cycle that its harmonics cannot span the detail that one series shows."""
        long = [
            c.period.is_whole and (c.period.length > 2 * _MOST_HARMONICS or len(c.weaker) > 0)
            for c in self
        ]
        if not any(long):
            return self
        left, found = self.remove(values[:, None], regressors)[0][:, 0], list(self)
        for position in np.flatnonzero(long):
            period, harmonics, weaker, _ = self[position]
            if (rest := detail(left, period, len(harmonics), weaker)).any():
                found[position] = Cycle(period, harmonics, weaker, rest)
                left -= rest[period.places(np.arange(len(left)))]
        return Cycles(found)

    def describe(self) -> str:
        """Name the cycles within a sentence."""
        return format_list(list({(c.period.within or c.period).describe(): None for c in self}))


def find_each(
    values: Array, grid: Grid | None, named: Named, regressors: Array | None = None
) -> list[Cycles]:
    """Find the cycles of columns with the same gaps, or raise a ValueError that says why not.

    Any `regressors`, such as a trend or a step, are fitted together with the cycles.
    """
    found = find_harmonics(values, grid, named, regressors)
    return [own.detailed(column, regressors) for own, column in zip(found, values.T, strict=True)]


@np.errstate(all="ignore")
def find_harmonics(
    values: Array, grid: Grid | None, named: Named, regressors: Array | None
) -> list[Cycles]:
    """Find the same, without their detail."""
    if regressors is None or named == ():
        return _cycles_of(values, grid, named)
    width, columns = values.shape[1], regressors.reshape(len(values), -1)
    steps = np.flatnonzero(~np.isnan(values[:, 0] + columns.sum(axis=1)))

    def without_regressors(cycles: Cycles, series: list[int]) -> tuple[Array, Array]:
        """Return the series less the regressors' part, and the variance of their residuals."""
        design = np.column_stack([columns[steps], np.ones(len(steps)), cycles.basis(steps)])
        design /= (scale := np.maximum(abs(design).max(axis=0), 1e-300))
        own = values[:, series]
        slopes = np.linalg.lstsq(design, seen := own[steps])[0]
        part = columns / scale[: columns.shape[1]] @ slopes[: columns.shape[1]]
        return own - part, np.square(seen - design @ slopes).sum(axis=0) / len(steps)

    # In a short record a step or a trend can take up part of a cycle, and hide the rest.
    plain = without_regressors(Cycles(), list(range(width)))[0]
    first = _cycles_of(np.hstack([values, plain]), grid, named)
    found, again = first[width:], dict[int, Array]()
    for cycles, series in group([a or b for a, b in zip(first[:width], found, strict=True)]):
        if cycles:
            joint, noise = without_regressors(cycles, series)
            # A change by less than one value's noise would not show in any ordinate.
            same = len(steps) * (joint - plain[:, series])[steps].var(axis=0) < noise
            again |= {series[i]: joint[:, i] for i in np.flatnonzero(~same)}
    if again:
        second = _cycles_of(np.column_stack(list(again.values())), grid, named)
        for column, cycles in zip(again, second, strict=True):
            found[column] = cycles
    return found


def group(found: list[Cycles]) -> list[tuple[Cycles, list[int]]]:
    """Collect the positions of the series whose cycles have the same basis."""
    groups: dict[tuple[tuple[float, bytes, int], ...], tuple[Cycles, list[int]]] = {}
    for position, cycles in enumerate(found):
        key = tuple((c.period.length, c.harmonics.tobytes(), id(c.detail)) for c in cycles)
        groups.setdefault(key, (cycles, []))[1].append(position)
    return list(groups.values())


def _cycles_of(values: Array, grid: Grid | None, named: Named) -> list[Cycles]:
    _, waves, faults = separate(values, grid, named, screen=False)
    if faults:
        raise ValueError(next(iter(faults.values())))
    found: list[list[Cycle]] = [[] for _ in values.T]
    most = min(max(_HARMONIC_VALUES // len(values), MOST_HARMONICS), _MOST_HARMONICS)
    for wave in sorted(waves, key=lambda wave: wave.period.length):
        for row in np.flatnonzero(wave.is_listed):
            strongest = np.argsort(-wave.variance[row] * wave.likely[row], kind="stable")
            likely = wave.harmonics[strongest[wave.likely[row, strongest]]]
            found[wave.series[row]].append(
                Cycle(wave.period, np.sort(likely[:most]), likely[most:])
            )
    return list(map(Cycles, found))
