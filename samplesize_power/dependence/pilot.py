"""Estimate the serial dependence of a table's series, and tell the user of their faults."""

from collections import defaultdict
from copy import deepcopy
from typing import Any

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.data.table import Piece, Table
from samplesize_power.dependence import pair
from samplesize_power.dependence.acf import sample_acf
from samplesize_power.dependence.estimate import FIGURES, Estimate, describe_order
from samplesize_power.dependence.serial import blocks, estimator
from samplesize_power.exceptions import TooFewValuesError

#: How much of the data is kept for a plot: the first series, and their first steps.
PLOTTED_SERIES, _PLOTTED_STEPS = 10, 100_000
#: With fewer degrees of freedom, a 95% interval is over 30% wider than with a known factor.
_FEW_DF = 5


class Pilot(Estimate):
    """The serial dependence of every series of a table.

    Series of like length are estimated together, so that one long series among many short ones
    costs no more than it does alone.
    """

    def __init__(self, table: Table, method: str = "auto") -> None:
        self.shape, self.labels, self.name = table.shape, table.labels, table.name
        self._faults: dict[int, str] = {}
        self._excerpts: dict[int, Array] = {}
        batches = defaultdict(list)
        grids: dict[str, None] = {}
        for piece in table.pieces():
            if piece.values is None:
                self._faults |= dict.fromkeys(piece.series.tolist(), piece.note)
            else:
                batches[len(piece.values).bit_length()].append(piece)
                grids[piece.note] = None
                self._excerpts |= _excerpts(piece.series, piece.values)
        if not batches:
            raise ValueError(self.complaint(sorted(self._faults), "cannot be used"))
        self._parts = [estimator.estimate(_join(batch), method) for batch in batches.values()]
        members = [np.concatenate([p.series for p in batch]) for batch in batches.values()]
        self.description = f"{self._parts[0].description} {describe_order(table, list(grids))}"
        self._gather(members)
        if self.nobs.max() < estimator.MIN_NOBS:
            turned = " Rows are times, and columns series." * (len(self.nobs) > len(table.values))
            complaint = self.complaint(range(len(self.nobs)), "cannot be used")
            raise TooFewValuesError(complaint + turned)
        # Whether two columns will serve as a pair is not known yet, and that costs more to find.
        self._table = deepcopy(table) if self.shape == (2,) and table.groups is None else None

    def _gather(self, positions: list[Floats]) -> None:
        """Put the parts' figures in the order of the series."""
        count = self.shape[0] if self.shape else 1
        self._part, self._column = np.full(count, -1), np.zeros(count, int)
        figures = np.full((len(FIGURES), count), np.nan)
        figures[0] = 0
        self.unreliable = np.zeros(count, bool)
        for number, (part, members) in enumerate(zip(self._parts, positions, strict=True)):
            self._part[members], self._column[members] = number, np.arange(len(members))
            figures[:, members] = [getattr(part, name) for name in FIGURES]
            self.unreliable[members] = part.status == estimator.Status.UNRELIABLE.value
            self.knots = np.union1d(self.knots, part.knots) if number else part.knots
        vars(self).update(zip(FIGURES, figures, strict=True), nobs=figures[0].astype(int))
        self.unreliable &= ~np.isnan(self.record_inflation)

    def _ask(self, method: str, nobs: Floats, series: Positions) -> Floats:
        """Put a question to the part that holds each series."""
        if len(self._parts) == 1 and not self._faults:
            return getattr(self._parts[0], method)(nobs, self._column[series])
        nobs, series = np.broadcast_arrays(nobs, series)
        answer = np.full(nobs.shape, np.nan)
        for number, part in enumerate(self._parts):
            own = self._part[series] == number
            answer[own] = getattr(part, method)(nobs[own], self._column[series[own]])
        return answer[()]

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for `nobs` consecutive values, without gaps."""
        return self._ask("inflation", nobs, series)

    def log_error(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `inflation`."""
        return self._ask("log_error", nobs, series)

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its factor is unreliable, if it is."""
        if series in self._faults:
            return self._faults[series]
        return self._parts[self._part[series]].caveat(self._column[series])

    def caveats(self) -> list[str]:
        """Return the first few caveats, and say if doubt about a factor widens its interval."""
        notes = super().caveats()
        if not (few := self.df[(self.df < _FEW_DF) & ~self.unreliable]).size:
            return notes
        which = f" of {len(few):,} of the {len(self.df):,} series" if self.shape else ""
        doubt = (
            f"The standard error{which} rests on few degrees of freedom ({few.min():.1f}), so "
            "intervals are wide and planned sizes rough. A cycle that the record spans only a few "
            "times does this, as do slow drift and rare events. Remove a cycle first, as by "
            "subtracting each month's mean."
        )
        return [*notes, doubt]

    @np.errstate(all="ignore")
    def acf(self, nlags: int) -> Array:
        """Return the sample autocorrelations of the first few series, with one row a lag."""
        acf = np.full((nlags + 1, min(len(self.nobs), PLOTTED_SERIES)), np.nan)
        for series, values in self._excerpts.items():
            if not np.isnan(self.record_inflation[series]):
                found = sample_acf(blocks.centre(values[:, None]))[: nlags + 1, 0]
                acf[:, series] = np.pad(found, (0, nlags + 1 - len(found)))
        return acf

    def as_pair(self) -> pair.PairEstimate:
        """Return the factor for the correlation of two columns."""
        if self._table is None:
            raise ValueError(pair.NOT_A_PAIR)
        return pair.estimate_pair(self._table)


def _excerpts(series: Positions, values: Array) -> dict[int, Array]:
    """Copy the start of each series that a plot would show. The positions are in order."""
    found = {}
    for column, position in enumerate(series[:PLOTTED_SERIES].tolist()):
        if position < PLOTTED_SERIES:
            long = len(values) > _PLOTTED_STEPS
            start = np.isnan(values[:, column]).argmin() if long else 0
            found[position] = values[start : start + _PLOTTED_STEPS, column].copy()
    return found


def _join(pieces: list[Piece]) -> Array:
    """Put series side by side, with NaN after the end of the shorter ones."""
    parts: list[Any] = [piece.values for piece in pieces]
    if len(parts) == 1:
        return parts[0]
    joined = np.full((sum(part.shape[1] for part in parts), max(map(len, parts))), np.nan).T
    start = 0
    for part in parts:
        joined[: len(part), start : start + part.shape[1]] = part
        start += part.shape[1]
    return joined
