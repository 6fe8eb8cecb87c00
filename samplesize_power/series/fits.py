"""Fit one shape to each series of a table, together with its cycles."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.data.grid import Grid
from samplesize_power.data.table import Piece, Table
from samplesize_power.dependence import cycles
from samplesize_power.dependence.contrasts import (
    Contrast,
    Noise,
    by_frequency,
    departures,
    orthonormal,
)
from samplesize_power.dependence.estimate import Estimate, describe_order
from samplesize_power.dependence.new_record import contrast_df, most_df, power_df, unseen_memory
from samplesize_power.series.shapes import Shape, Slope, Step, Turns, evident

#: Cycles that leave less than this share of a regressor's variance cannot be told from it.
_CONFOUNDED = 0.01
#: What cycles cost a planned record is computed at this many lengths, up to this many periods.
_LENGTHS, _PERIODS = 10, 8
#: In a record shorter than the pilot, the degrees of freedom fall in a line toward this many.
_BASE_DF = 1.5
#: Long memory, or any drift under turns, calls for a warning only below these degrees of freedom.
_FEW_DF = 15
#: A plan carries a drift on only if its p-value is below this, since one of chance would not last.
_LASTING = 1e-4
_CAUSES: dict[str | None, str] = {
    "trend": (
        "its level drifts apart from the fit, as with growth, a curved trend or a random walk, so "
        "the p-value may be too small. Test its changes from step to step, or its difference from "
        "a series that drifts alike"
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

ShapeOf = Callable[[Grid | None, Mask], Shape]


class Drift(NamedTuple):
    """The slope a step within two stretches, for each series. It is 0 unless it stands out."""

    evident: Array  # widens the test's interval
    lasting: Array  # beyond doubt, so it widens the planned interval too


class Fit(NamedTuple):
    """The fit to some series that share their grid, their gaps and their cycles."""

    series: Integers  # their positions among all
    grid: Grid | None
    shape: Shape
    seasons: cycles.Cycles
    estimate: Array
    residuals: Array
    noise: Noise
    sampling: Contrast
    drift: Drift

    @property
    def least(self) -> float:
        """The least planned size: the record must still show its longest cycle."""
        if not self.seasons:
            return self.shape.least
        spare = max(len(self.residuals) - self.seasons.period, 0) / self.shape.steps_a_value
        return max(self.shape.least, np.ceil(self.shape.nobs - spare))

    def caveat(self, column: int) -> tuple[str, bool]:
        """Say what is wrong with one series' residuals, and whether that calls for a warning."""
        record = self.noise.record
        if (cause := record.cause(column)) in _CAUSES:
            few = np.asarray(self.sampling.df)[column] < _FEW_DF
            protected = cause == "long memory" or self.shape.swings
            return _CAUSES[cause], few or not protected
        where = (
            None if self.grid is None else f"at {self.grid.step_times()[record.outlier[column]]}"
        )
        return f"apart from the fit, {record.caveat(column, where)}", record.unreliable[column]

    @np.errstate(all="ignore")
    def planned(self, nobs: Array) -> Contrast:
        """Return the sampling of the same test at other sizes, with one row a size."""
        nobs = np.maximum(nobs, self.shape.least)[:, None]
        if isinstance(shape := self.shape, Turns):
            variance, df, doubt = self.sampling
            variance = variance * shape.nobs / nobs
        else:
            plain = self._without_cycles(shape, nobs)
            cost = self._cost_of_cycles(shape, nobs[:, 0])[:, None] if self.seasons else 1
            with_cycles = plain._replace(variance=plain.variance * cost)
            variance, df, doubt = _louder(with_cycles, shape, self.residuals, nobs)
            if isinstance(shape, Step):
                variance = variance + (self.drift.lasting * shape.distance(nobs)) ** 2
        # Degrees of freedom grow with the whole record, from no more than the pilot's own.
        total, now = shape.total(nobs), shape.total(shape.nobs)
        df = np.minimum(df, self.sampling.df) * total / now
        df += _BASE_DF * np.maximum(1 - total / now, 0)
        return Contrast(variance, np.clip(df, 1, total - 2), doubt)

    def for_power(self, nobs: Array, planned: Contrast) -> Contrast:
        """Return the sampling that gives the power of a test which estimates its noise anew."""
        shape, record, series = self.shape, self.noise.record, np.arange(len(self.series))
        total = shape.total(np.maximum(nobs, shape.least)[:, None])
        if shape.swings:  # its degrees of freedom follow from the schedule, so they are known
            return planned
        growth = total / shape.total(shape.nobs)
        factor = self.noise.inflation(total, series)
        worth = record.nobs / record.record_inflation
        most = most_df(record.df, worth, record.record_inflation, growth)
        df = np.minimum(power_df(total / factor, factor), most)
        df = contrast_df(df, np.minimum(planned.df, self.sampling.df), record.df)
        unseen = unseen_memory(self.sampling.df, worth, nobs[:, None] / shape.nobs)
        return Contrast(planned.variance * unseen, df, planned.doubt)

    def _without_cycles(self, shape: Slope | Step, nobs: Array) -> Contrast:
        series = np.arange(len(self.series))
        squares = shape.variance(lambda size, _: size, nobs, series)
        return self.noise.combine(lambda v: shape.variance(v, nobs, series), squares, series)

    def _cost_of_cycles(self, shape: Slope | Step, nobs: Array) -> Array:
        """Return the factor by which fitting the cycles too raises the variance."""
        longest = max(_PERIODS * self.seasons.period / shape.steps_a_value, 2 * self.least)
        sizes = np.geomspace(self.least, longest, _LENGTHS).round()
        sizes = np.union1d(sizes, shape.nobs)
        exact = []
        for size in sizes:
            steps, regressor = shape.planned(int(size))
            basis = orthonormal(self.seasons.basis(steps), np.ones(len(steps), bool))
            weights = np.zeros(steps[-1] + 1 - steps[0])
            weights[steps - steps[0]] = _weights(regressor, basis)
            exact.append(np.asarray(self.noise.contrast(weights).variance)[0])
        cost = (
            np.array(exact) / np.asarray(self._without_cycles(shape, sizes[:, None]).variance)[:, 0]
        )
        cost[~(cost > 0)] = 1 / _CONFOUNDED  # a short design may be locked to the cycle
        return np.exp(np.interp(np.log(nobs), np.log(sizes), np.log(cost)))


class Fits(Estimate):
    """The fits to all series of a table. `mean` holds the estimates.

    `record_inflation` is the factor of the residuals.
    """

    def __init__(self, table: Table, shape_of: ShapeOf, seasons: cycles.Seasons) -> None:
        self.shape, self.labels, self.name = table.shape, table.labels, table.name
        self.parts: list[Fit] = []
        self._caveats: dict[int, str] = {}
        self._left_in = ""
        named = cycles.read_seasons(seasons)
        with np.errstate(all="ignore"):
            for piece in table.pieces():
                self._add(piece, shape_of, named)
        if not self.parts:
            raise ValueError(self.complaint(sorted(self._caveats), "cannot be used"))
        count = table.values.shape[1]
        figures = np.full((4, count), np.nan)
        self.nobs, self.unreliable = np.zeros(count, int), np.zeros(count, bool)
        for fit in self.parts:
            record, (variance, df, _) = fit.noise.record, fit.sampling
            figures[:, fit.series] = fit.estimate, np.sqrt(variance), df, record.record_inflation
            self.nobs[fit.series] = fit.shape.nobs
            for column in np.flatnonzero(record.status).tolist():
                series = fit.series[column]
                self._caveats[series], self.unreliable[series] = fit.caveat(column)
        self.mean, self.std_error, self.df, self.record_inflation = figures
        self.description = self._describe(table)

    def _add(self, piece: Piece, shape_of: ShapeOf, named: cycles.Named) -> None:
        """Fit the series of one piece, in batches that have the same gaps and cycles."""
        if piece.values is None:
            self._refuse(piece.series, piece.note)
            return
        for columns in _by_gaps(piece.values):
            values, series = piece.values[:, columns], piece.series[columns]
            observed = ~np.isnan(values[:, 0])
            shape = shape_of(piece.grid, observed)
            try:
                shape.check()
                found = cycles.find_each(values, piece.grid, named, shape.regressor)
            except ValueError as fault:
                self._refuse(series, str(fault))
                continue
            for seasons, own in cycles.group(found):
                free, locked = _split_locked(seasons, shape.regressor, observed)
                if locked and named:
                    self._refuse(
                        series[own],
                        f"what is tested cannot be told from {locked.describe()}. Pass a longer "
                        "record, or seasons=None to test it with the cycle left in",
                    )
                else:
                    self._left_in = self._left_in or locked.describe()
                    self.parts.append(_fit(series[own], values[:, own], piece.grid, shape, free))

    def _refuse(self, series: Integers, fault: str) -> None:
        self._caveats |= dict.fromkeys(series.tolist(), fault)

    def _describe(self, table: Table) -> str:
        grids = dict.fromkeys(fit.grid.note for fit in self.parts if fit.grid is not None)
        notes = [Noise.description, describe_order(table, list(grids))]
        if fitted := dict.fromkeys(fit.seasons.describe() for fit in self.parts if fit.seasons):
            notes.append(f"The estimate allows for {', or '.join(list(fitted)[:3])}.")
        if drifting := sum(np.count_nonzero(fit.drift.evident) for fit in self.parts):
            which = f" in {drifting:,} of the series" if self.shape else ""
            notes.append(
                f"The level drifts within the stretches{which}, so the standard error includes "
                "the difference that this drift alone would make."
            )
        if self._left_in:
            notes.append(f"What is tested cannot be told from {self._left_in}, and so includes it.")
        return " ".join(notes)

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Refuse, since a fit's variance is no multiple of a mean's."""
        raise TypeError("A trend or a difference has no single factor. Use the result's plan.")

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its result is unreliable, if it is."""
        return self._caveats.get(series)


def _by_gaps(values: Array) -> Iterator[list[int] | slice]:
    """Yield the columns that have their gaps at the same steps."""
    missing = np.isnan(values)
    if (missing == missing[:, :1]).all():
        yield slice(None)
        return
    alike = defaultdict(list)
    for column, pattern in enumerate(missing.T):
        alike[pattern.tobytes()].append(column)
    yield from alike.values()


def _split_locked(
    found: cycles.Cycles, regressor: Array, observed: Mask
) -> tuple[cycles.Cycles, cycles.Cycles]:
    """Set apart the cycles of which a regressor could be a part, as weekends are of the week."""
    steps, column = np.flatnonzero(observed), regressor[observed]
    free: list[cycles.Cycle] = []
    locked: list[cycles.Cycle] = []
    for cycle in found:
        if cycle.dial.is_whole:
            place = np.rint(cycle.dial.phase(steps) * cycle.period).astype(np.intp)
            left = column - (np.bincount(place, column) / np.bincount(place))[place]
        else:
            left = departures(column[:, None], orthonormal(cycle.basis(steps), observed[steps]))
        (locked if left.var() < _CONFOUNDED * column.var() else free).append(cycle)
    return cycles.Cycles(free), cycles.Cycles(locked)


def _weights(regressor: Array, basis: Array) -> Array:
    """Return the weights of a regressor's coefficient, when a basis is fitted with it."""
    left = np.nan_to_num(departures(regressor[:, None], basis)[:, 0])
    return left / (left @ left)


def _fit(
    series: Integers, values: Array, grid: Grid | None, shape: Shape, seasons: cycles.Cycles
) -> Fit:
    """Fit a shape and some cycles by least squares."""
    observed = ~np.isnan(values[:, 0])
    basis = orthonormal(seasons.basis(np.arange(len(values))), observed)
    weights = _weights(np.where(observed, shape.regressor, np.nan), basis)
    basis = np.column_stack([basis, weights / np.linalg.norm(weights)])
    residuals = departures(values, basis)
    noise = Noise(residuals, basis)
    estimate = weights[observed] @ (values[observed] - values[observed.argmax()])
    if shape.swings:
        sampling = by_frequency(weights[observed], residuals[observed], basis[observed])
    else:
        sampling = noise.contrast(weights)
    sampling = _louder(sampling, shape, residuals, shape.nobs)
    drift = Drift(*np.zeros((2, len(series))))
    if isinstance(shape, Step):
        drift = _drift(residuals, basis)
        explained = drift.evident * shape.distance(shape.nobs)
        sampling = sampling._replace(variance=sampling.variance + explained**2)
    return Fit(series, grid, shape, seasons, estimate, residuals, noise, sampling, drift)


def _drift(residuals: Array, basis: Array) -> Drift:
    """Return the slope of the residuals within the stretches.

    Steady growth would pass for a change. Its error is judged without the line, since the line
    itself looks like long memory.
    """
    steps = np.where(np.isnan(residuals[:, 0]), np.nan, np.arange(len(residuals)))
    weights = _weights(steps, basis)
    filled = np.nan_to_num(residuals)
    slope, drift = weights @ filled, np.zeros((2, residuals.shape[1]))
    # Memory is costly to estimate, so pass over slopes that independent noise would explain.
    independent = (weights @ weights) * (filled**2).sum(axis=0) / np.isfinite(steps).sum()
    if (steep := np.asarray(evident(slope, independent)) > 0).any():
        basis = np.column_stack([basis, weights / np.linalg.norm(weights)])
        variance, df, _ = Noise(departures(residuals[:, steep], basis), basis).contrast(weights)
        slope, variance = slope[steep], np.nan_to_num(variance)  # a bare line has no error
        by_chance = 2 * stdtr(df, -abs(slope) / np.sqrt(variance))
        slope = slope * np.sqrt(evident(slope, variance))
        drift[:, steep] = slope, np.where(by_chance > _LASTING, 0, slope)
    return Drift(*drift)


def _louder(sampling: Contrast, shape: Shape, residuals: Array, nobs: Floats) -> Contrast:
    """Allow for noise that is uneven where the weights are."""
    factor, doubt = shape.loudness(residuals, nobs)
    df = np.maximum(1 / (1 / sampling.df + doubt**2 / 2), 1)
    return Contrast(sampling.variance * factor, df, np.hypot(sampling.doubt, doubt))
