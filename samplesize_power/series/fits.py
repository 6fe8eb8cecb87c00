"""Fit one term to each series of a table, together with its cycles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.data.grid import Grid
from samplesize_power.data.table import Piece, Table, by_gaps
from samplesize_power.dependence import cycles
from samplesize_power.dependence.contrast_curve import Part, contrast_curve
from samplesize_power.dependence.contrasts import ResidualNoise
from samplesize_power.dependence.cycles.tuning import LEAST_CYCLES
from samplesize_power.dependence.estimate import Estimate, describe_order
from samplesize_power.dependence.least_squares import coefficient_weights, orthonormal, residualise
from samplesize_power.dependence.measure import measure
from samplesize_power.dependence.sampling import SamplingCurve
from samplesize_power.reporting.traces import SHOWN, Trace
from samplesize_power.series.terms import Term

#: A regressor is part of a cycle that leaves less than this share of its variance. A cycle that the
#: user named is fitted all the same, unless it leaves next to nothing.
_MOSTLY_CYCLE, _CONFOUNDED = 0.5, 0.01
#: Long memory, or any trend under turns, calls for a warning only below these degrees of freedom.
_FEW_DF = 15
_INDEPENDENT = "The values were taken as independent."
_CAUSES: dict[str | None, str] = {
    "trend": (
        "its level drifts apart from the fit, as with growth, a curved trend or a random walk, so "
        "the p-value may be too small. For a change at a known time, use change_test, which allows "
        "for that. Otherwise test its changes from step to step"
    ),
    "short": (
        "the record is too short for the memory that is left apart from the fit, so the p-value "
        "and planned sizes may be too small. Only a longer record can settle that"
    ),
    "long memory": (
        "apart from the fit, its level wanders at every time scale that the record shows (long "
        "memory). The interval allows for that roughly, and a plan for a much longer record can be "
        "wrong several times over"
    ),
}

TermOf = Callable[[Grid | None, Mask], Term]


class FittedTerms(Estimate):
    """The coefficient of a term in every series of a table, which `mean` holds.

    Attributes
    ----------
    notes : dict
        What a plan lengthens, as keys.
    """

    def __init__(
        self,
        table: Table,
        term_of: TermOf,
        seasons: cycles.Seasons,
        independent: bool,
        note: str = "",
    ) -> None:
        self.shape, self.labels, self.name = table.shape, table.labels, table.name
        count, self.is_independent = table.shape[0] if table.shape else 1, independent
        self.traces: list[Trace] = []
        self.mean, self.std_error, self.df, self.record_inflation = np.full((4, count), np.nan)
        self.nobs, self.unreliable = np.zeros(count, int), np.zeros(count, bool)
        self.minor: Mask = np.zeros(count, bool)
        self.notes: dict[str, None] = {}
        self._limits: dict[int, str] = {}
        self.grids: list[Grid] = []
        self._parts: list[Part] = []
        self._caveats: dict[int, str] = {}
        self._left_in = ""
        named = cycles.read_seasons(seasons)
        with np.errstate(all="ignore"):
            for piece in table.pieces():
                self._add(piece, term_of, named)
        if not self._parts:
            raise ValueError(self.complaint(sorted(self._caveats), "cannot be used"))
        grids = dict.fromkeys(grid.note for grid in self.grids)
        notes = [
            _INDEPENDENT if independent else ResidualNoise.description,
            describe_order(table, list(grids)),
        ]
        if fitted := dict.fromkeys(part.cycles.describe() for part in self._parts if part.cycles):
            notes.append(f"The estimate allows for {', or '.join(list(fitted)[:3])}.")
        if self._left_in:
            notes.append(f"What is tested cannot be told from {self._left_in}, and so includes it.")
        self.description = " ".join([*notes, note]).strip()

    def _add(self, piece: Piece, term_of: TermOf, named: cycles.Named) -> None:
        """Fit the series of one piece, in batches that have the same gaps and cycles."""
        if piece.values is None:
            self._refuse(piece.series, piece.note)
            return
        for columns in by_gaps(~np.isnan(piece.values)):
            values, series = piece.values[:, columns], piece.series[columns]
            observed = ~np.isnan(values[:, 0])
            try:
                term = term_of(piece.grid, observed)
                found = cycles.find_each(values, piece.grid, named, term.regressor)
            except ValueError as fault:
                self._refuse(series, str(fault))
                continue
            for seasons, own in cycles.group(found):
                least = _CONFOUNDED if named else _MOSTLY_CYCLE
                free, locked = _split_locked(seasons, term.regressor, observed, least)
                if locked and named:
                    self._refuse(
                        series[own],
                        f"what is tested cannot be told from {locked.describe()}. Pass a longer "
                        "record, or seasons=None to test it with the cycle left in",
                    )
                else:
                    self._left_in = self._left_in or locked.describe()
                    self._fit(series[own], values[:, own], piece.grid, term, free)

    def _fit(
        self, series: Integers, values: Array, grid: Grid | None, term: Term, fitted: cycles.Cycles
    ) -> None:
        """Fit a term and some cycles by least squares."""
        observed, estimand = ~np.isnan(values[:, 0]), term.estimand
        # In units of a power of two near their size, no square overflows and nothing is rounded.
        size = np.ldexp(1.0, np.frexp(np.fmax.reduce(abs(values)))[1] - 1)
        left, basis = fitted.remove(values / size)
        if term.regressor is None:
            weights, residuals = _level_weights(fitted, observed), left
            self.mean[series] = weights[observed] @ values[observed]
        else:
            weights = coefficient_weights(np.where(observed, term.regressor, np.nan), basis)
            unit = weights[:, None] / np.linalg.norm(weights)
            residuals, basis = residualise(left, unit), np.hstack([basis, unit])
            self.mean[series] = weights[observed] @ left[observed] * size
        kind = {"is_trend": term.is_trend, "independent": self.is_independent}
        measured = measure(weights, residuals, basis, term.recurs, None, **kind)
        record, (variance, df, _) = measured.noise.record, measured.sampling
        for column in np.flatnonzero(series < SHOWN).tolist():
            name = self.layout.row_labels()[series[column]] if self.shape else self.name
            times = pd.RangeIndex(len(values)) if grid is None else grid.step_times()
            own = values[:, column].copy()
            self.traces.append(Trace(name, times, own, own - size[column] * residuals[:, column]))
        self.std_error[series], self.df[series] = size * np.sqrt(variance), df
        self.nobs[series], self.record_inflation[series] = estimand.nobs, record.record_inflation
        self.minor[series] = record.minor
        for column in np.flatnonzero(record.status).tolist():
            if (cause := record.cause(column)) and self.is_independent:
                continue
            if cause in _CAUSES:
                is_safe = (cause == "long memory" or term.recurs) and df[column] >= _FEW_DF
                caveat, warns = _CAUSES[cause], not is_safe
            else:
                where = None if grid is None else f"at {grid.step_times()[record.outlier[column]]}"
                caveat, warns = f"apart from the fit, {record.caveat(column, where)}", bool(cause)
            self._caveats[series[column]], self.unreliable[series[column]] = caveat, warns

        if fitted:
            # A planned record must still show its longest cycle, and a slow regressor hides a turn.
            turns = 1 if term.regressor is None else LEAST_CYCLES
            span = np.ptp(np.flatnonzero(observed)) + 1
            spare = max(span - turns * fitted.longest, 0) / term.steps_a_value
            estimand = replace(estimand, least=max(estimand.least, np.ceil(estimand.nobs - spare)))
        days = np.nan if grid is None or grid.days is None else grid.days
        gaps = np.ptp(estimand.steps) + 1 - estimand.nobs if term.steps_a_value == 1 else 0
        pace = days * term.steps_a_value
        self._parts.append(Part(series, estimand, measured, fitted, pace, days * gaps, size))
        self.grids += [] if grid is None else [grid]
        self.notes[term.note] = None
        self._limits |= dict.fromkeys(series.tolist(), term.limit)

    def _refuse(self, series: Integers, fault: str) -> None:
        self._caveats |= dict.fromkeys(series.tolist(), fault)

    def curve(self) -> SamplingCurve:
        """Return how each estimate would vary in a record of another length."""
        return contrast_curve(self._parts, len(self.mean))

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Refuse, since a fit's variance is no multiple of a mean's."""
        raise TypeError("A trend or a difference has no single factor. Use the result's plan.")

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its result is unreliable, if it is."""
        return self._caveats.get(series)

    def limit(self, series: int) -> str:
        """Say what a longer record of this series cannot make up for."""
        return self._limits.get(series, "")


def _level_weights(fitted: cycles.Cycles, observed: Mask) -> Array:
    """Return the weights of the constant, when some cycles are fitted with it."""
    steps, weights = np.flatnonzero(observed), np.zeros(len(observed))
    weights[steps] = np.linalg.pinv(np.column_stack([steps**0, fitted.basis(steps)]))[0]
    return weights


def _split_locked(
    found: cycles.Cycles, regressor: Array | None, observed: Mask, least: float
) -> tuple[cycles.Cycles, cycles.Cycles]:
    """Set apart the cycles of which a regressor could be a part, as weekends are of the week."""
    if regressor is None:
        return found, cycles.Cycles()
    steps, column = np.flatnonzero(observed), regressor[observed]
    free: list[cycles.Cycle] = []
    locked: list[cycles.Cycle] = []
    for cycle in found:
        # Other turns show what recurs at a place, to the edges of a season. Where there are none,
        # only the harmonics can.
        place = cycle.period.places(steps)
        counts = np.bincount(place)[place]
        squares = (column - np.bincount(place, column)[place] / counts) ** 2 * counts / (counts - 1)
        if (alone := counts == 1).any():
            basis = orthonormal(cycle.basis(steps), observed[steps])
            squares[alone] = residualise(column[:, None], basis)[alone, 0] ** 2
        (locked if squares.mean() < least * column.var() else free).append(cycle)
    return cycles.Cycles(free), cycles.Cycles(locked)
