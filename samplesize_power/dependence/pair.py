"""Estimate the dependence of correlations between columns, less the cycles that they share."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from samplesize_power._types import Array, Floats, Integers, Positions
from samplesize_power.data.grid import Grid
from samplesize_power.data.table import Table, on_grid
from samplesize_power.dependence import cycles
from samplesize_power.dependence.acf import SIZES, Tabulated, interpolate
from samplesize_power.dependence.contrasts import by_frequency
from samplesize_power.dependence.cycles.periods import Period, calendar
from samplesize_power.dependence.estimate import describe_order, subject
from samplesize_power.dependence.least_squares import left_by, orthonormal, residualise
from samplesize_power.dependence.products import PairEstimate
from samplesize_power.dependence.sandwich import cluster_sums
from samplesize_power.dependence.serial import blocks
from samplesize_power.dependence.serial.estimator import MIN_NOBS, Status
from samplesize_power.exceptions import UnreliableEstimateWarning, warn

NOT_A_PAIR = (
    "A correlation depends on the autocorrelations of both its series, so it takes exactly two "
    "columns, as in dependence=df[['x', 'y']]. One series, a long table or an estimate with "
    "warmup= will not do."
)
_ESTIMATED = "The serial dependence of both series was estimated from the data given."
#: The level at which a series is taken to follow a known pattern, such as the other's cycle.
_FOLLOWS = 0.01
#: Dates are shared if different years, or months, correlate by this many standard errors.
_SAME_DATES = 2.5
#: A pattern is sought, and a plan spans it, over this many turns.
_TURNS = 2
#: The places of a shared cycle get means of their own if those take at most this share of the df.
_MOST_SPENT = 3 / 4
#: The influence values are mentioned where they cost more than this factor.
_NOTABLE = 1.25


class Pair(NamedTuple):
    """Two series, as their correlation was tested."""

    estimate: PairEstimate
    plain: float  # the correlation with the cycles in
    values: Array  # on the grid, and less what was taken out
    grid: Grid | None
    least: float  # the fewest steps that show the cycles
    description: str
    fault: str = ""
    spent: int = 0  # the degrees of freedom that the means of places or dates took

    @classmethod
    def unusable(cls, fault: str) -> "Pair":
        """Return a pair that could not be read, whose figures are NaN."""
        nothing = np.full((MIN_NOBS, 2), np.nan)
        return cls(PairEstimate(*nothing.T), np.nan, nothing, None, 1.0, "", fault)


class Pairs(Tabulated):
    """The dependence of one correlation, or with `labels` of several."""

    def __init__(self, pairs: Sequence[Pair], labels: pd.Index | None = None) -> None:
        self.pairs, self.labels = pairs, labels
        self.shape = () if labels is None else (len(pairs),)
        self.description = pairs[0].description if labels is None else _ESTIMATED
        self.least = np.array([pair.least for pair in pairs])
        self.spent = np.array([pair.spent for pair in pairs])
        self.pilot_nobs = np.array([pair.estimate.nobs for pair in pairs], float)
        self._days = np.array([pair.grid and pair.grid.days for pair in pairs], float)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        return (
            np.column_stack([pair.estimate.effective(SIZES, 0) for pair in self.pairs]),
            np.column_stack([pair.estimate.log_inflation_se(SIZES, 0) for pair in self.pairs]),
        )

    @cached_property
    def _cost(self) -> Array:
        return np.column_stack([pair.estimate.cost() for pair in self.pairs])

    def cost(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for power that the influence values' few degrees of freedom bring."""
        return interpolate(SIZES, self._cost, nobs, series)

    def cycles(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for the means of a cycle's places, which a new record fits anew."""
        return 1 / np.maximum(1 - self.spent[series] / nobs, 1 / _TURNS)

    def duration(self, nobs: Floats, series: Positions) -> Floats | None:
        """Return the days of calendar time that `nobs` steps take, or None without times."""
        return None if np.isnan(self._days).all() else nobs * self._days[series]

    def caveat(self, series: int) -> str | None:
        """Say why a pair is unusable or its factor is unreliable, if it is."""
        return self.pairs[series].estimate.caveat(0)

    def warn_of_plans(self) -> None:
        """Warn if a pair is too short a pilot."""
        short = [pair.estimate for pair in self.pairs if pair.estimate.status == Status.UNRELIABLE]
        if short:
            which = f"Of the pairs, {len(short):,} need" if self.shape else "The pair needs"
            warn(f"{which} care: {short[0].caveat(0)}.", UnreliableEstimateWarning)


def estimate_pair(table: Table, seasons: cycles.Seasons = "auto", ranked: bool = False) -> Pairs:
    """Estimate the factor for the correlation of two columns, and warn if plans will be rough."""
    found = Pairs([measure_pair(table, seasons, ranked)])
    found.warn_of_plans()
    return found


def measure_pair(
    table: Table, seasons: cycles.Seasons, ranked: bool, independent: bool = False
) -> Pair:
    """Estimate the correlation of two columns or of their ranks."""
    plain, grid = _on_common_times(table)
    prepare = partial(stats.rankdata, axis=0, nan_policy="omit") if ranked else np.asarray

    def estimate(values: Array, spent: int) -> PairEstimate:
        x, y = values.T
        return PairEstimate(x, y, ranked, independent, spent)

    found = _departures(plain, grid, seasons, lambda v, spent: estimate(prepare(v), spent))
    values, pair, shared, period, spent = found
    if ranked and shared:
        # Values that tied, as dry days do, now follow the cycle, and so do their ranks.
        pair = _departures(prepare(values), grid, seasons, estimate, spent).estimate
    correlation = pair.correlation
    notes = ["The pairs were taken to be independent." if independent else _ESTIMATED]
    notes.append(describe_order(table, [] if grid is None else [grid.note]))
    if shared:
        correlation = pd.DataFrame(plain).corr("spearman" if ranked else "pearson").to_numpy()[0, 1]
        notes.append(
            f"The series share {shared}, so the correlation is that of their departures from the "
            "cycles. To keep those in, pass seasons=None to correlation_test."
        )
    if pair.excess > _NOTABLE:
        notes.append(
            "The two are large at the same times, or their relation drifts, which multiplies the "
            f"variance of their correlation by {pair.excess:.2g}."
            + " Spearman's coefficient suffers less from the first."
            * (not ranked)
        )
    missing = np.isnan(table.values)
    if (unpaired := (missing[:, ::-1] & ~missing).sum(axis=0)).any():
        counts = (
            f"{n:,} of {name!r}" for n, name in zip(unpaired, _names(table), strict=True) if n
        )
        notes.append(f"Unpaired values were left out: {' and '.join(counts)}.")
    least = np.ceil(min(max(period, _TURNS * (spent + 1) * bool(spent)), len(values)))
    return Pair(pair, float(correlation), values, grid, least, " ".join(notes), spent=spent)


class _Departures(NamedTuple):
    """What shared patterns leave of two series."""

    values: Array
    estimate: PairEstimate
    names: str
    period: float  # the longest
    spent: int


def _departures(
    plain: Array,
    grid: Grid | None,
    seasons: cycles.Seasons,
    estimate: Callable[[Array, int], PairEstimate],
    spent: int = 0,
) -> _Departures:
    """Take out the patterns that two series share, of whose df some may be `spent` already."""
    automatic = cycles.read_seasons(seasons) is None
    clock = _daily_clock(grid) if automatic else None
    smoothed = None if clock is None else _less_sawtooth(plain, clock)
    values = plain if smoothed is None else smoothed
    own = _own_cycles(values, grid, seasons)
    found = [each for each in own if each] if _are_shared(values, own) else []
    every = cycles.Cycles(chain(*found))
    if every:
        values, its_spent = _less_cycles(values, every)
        spent = max(spent, its_spent)
    shared = [max(found, key=len).describe()] if found else []
    shared += ["the sawtooth left by subtracting monthly means"] * (smoothed is not None)
    pair = estimate(values, spent)
    # A cycle that one series has alone would pass for a pattern that both have.
    periods = calendar(grid, len(values), _TURNS) if automatic and any(own) == any(found) else []
    for name, dates in _dates(periods, clock, every, len(values)):
        if _are_alike(values, dates, pair):
            values, its_spent = _less_means(values, dates, every)
            spent = max(spent, its_spent)
            pair = estimate(values, spent)
            shared.append(name)
    return _Departures(values, pair, ", and ".join(shared), every.longest, spent)


def _dates(
    periods: list[Period], clock: pd.DatetimeIndex | None, found: cycles.Cycles, n: int
) -> Iterator[tuple[str, Integers]]:
    """Yield each further way in which times recur in `n` steps: its name and each step's place."""
    for period in periods:
        if period.is_whole and all(cycle.period.length % period.length for cycle in found):
            yield period.describe(), period.places(np.arange(n))
    if clock is None:
        return
    day, span = np.asarray(clock.day), (clock[-1] - clock[0]).days + 1
    if span >= _TURNS * 31:
        yield "a pattern by day of the month", np.where(clock.is_month_end, 31, day)
    if span >= _TURNS * 365:
        yield "a yearly pattern by date", 31 * np.asarray(clock.month) + day


def _names(table: Table) -> pd.Index | range:
    return range(2) if table.labels is None else table.labels


def _on_common_times(table: Table) -> tuple[Array, Grid | None]:
    """Return two columns on the grid of the times that both have, with the same gaps."""
    values, grid = table.values, None
    if values.shape[1] != 2:
        raise ValueError(NOT_A_PAIR)
    for column, name in enumerate(_names(table)):
        if column in table.faults:
            raise ValueError(f"{subject(name)} cannot be used: {table.faults[column]}.")
        if np.isinf(values[:, column]).any():
            raise ValueError(f"{subject(name)} cannot be used: it has an infinite value.")
    both = ~(np.isnan(values[:, 0]) | np.isnan(values[:, 1]))
    if (nobs := int(both.sum())) < MIN_NOBS:
        raise ValueError(f"The pair cannot be used: {Status.TOO_FEW.caveat(nobs)}.")
    if table.times is None:
        return np.where(both[:, None], values, np.nan), None
    try:
        values, grid = on_grid(values, table.times, both)
    except ValueError as fault:
        raise ValueError(f"The pair cannot be used: {fault}.") from None
    return values, grid


@np.errstate(all="ignore")
def _less_sawtooth(values: Array, clock: pd.DatetimeIndex) -> Array | None:
    """Take out what monthly means leave of the year, if two daily series both show it.

    Such anomalies rise through each month of spring and drop at its end, and in autumn the
    reverse. The jumps between months show that, whatever the memory.
    """
    month, observed = np.asarray(clock.month), ~np.isnan(values[:, 0])
    jumps = np.diff(residualise(values, np.empty((len(values), 0))), axis=0)
    between = (np.diff(month) != 0) & ~np.isnan(jumps[:, 0])
    if between.sum() < MIN_NOBS:
        return None
    angles = np.outer(month, [1, 2]) * (2 * np.pi / 12)
    year = np.hstack([np.cos(angles), np.sin(angles)])
    first = np.linalg.qr(year[1:][between][:, ::2])[0]
    explained = ((first.T @ jumps[between]) ** 2).sum(axis=0) / np.nanvar(jumps, axis=0)
    if not (special.chdtrc(2, explained) < _FOLLOWS).all():
        return None
    within = np.asarray((clock.day - 0.5) / clock.days_in_month - 0.5)
    return residualise(values, orthonormal(year * within[:, None], observed))


def _daily_clock(grid: Grid | None) -> pd.DatetimeIndex | None:
    return grid.clock() if grid is not None and grid.step == pd.Timedelta(days=1) else None


def _own_cycles(values: Array, grid: Grid | None, seasons: cycles.Seasons) -> list[cycles.Cycles]:
    try:
        return cycles.find_harmonics(values, grid, cycles.read_seasons(seasons), None)
    except ValueError as fault:
        raise ValueError(f"The pair cannot be used: {fault}.") from None


def _are_shared(values: Array, found: list[cycles.Cycles]) -> bool:
    """Tell whether both series have cycles, or one follows the other's."""
    if all(found) or not any(found):
        return all(found)
    own = int(bool(found[1]))
    pattern = values[:, own] - found[own].remove(values[:, [own]])[0][:, 0]
    return _follows(values[:, 1 - own], pattern)


def _less_cycles(values: Array, found: cycles.Cycles) -> tuple[Array, int]:
    """Take some cycles out of both series, and count the degrees of freedom that their places took.

    The longest whole one has a mean for each, since faint harmonics would add up to a relation.
    """
    steps = np.arange(len(values))
    observed = steps[~np.isnan(values[:, 0])]
    periods = {cycle.period.length: cycle.period for cycle in found if cycle.period.is_whole}
    for length, period in sorted(periods.items(), reverse=True):
        if np.count_nonzero(np.bincount(period.places(observed))) <= _MOST_SPENT * len(observed):
            others = cycles.Cycles(cycle for cycle in found if length % cycle.period.length)
            return _less_means(values, period.places(steps), others)
    return found.remove(values)[0], 0


@np.errstate(all="ignore")
def _are_alike(values: Array, dates: Integers, pair: PairEstimate) -> bool:
    """Tell whether two series are alike each time that a date comes.

    Holidays and paydays make such a pattern, which is too sharp for a cycle's first few harmonics.
    """
    dates = dates[observed := ~np.isnan(values[:, 0])]
    deviations = blocks.centre(values[observed]).deviations[:, : len(dates)]
    u, v = deviations / np.linalg.norm(deviations, axis=1, keepdims=True)
    counts = np.bincount(dates)
    across = np.bincount(dates, u) @ np.bincount(dates, v) - u @ v
    error = np.sqrt(counts @ (counts - 1) / pair.nobs / pair.ess)
    return bool(np.sign(pair.correlation) * across > _SAME_DATES * error)


@np.errstate(all="ignore")
def _less_means(values: Array, places: Integers, beside: cycles.Cycles) -> tuple[Array, int]:
    """Take each place's mean out of two series, with some cycles, and count those means' df."""
    places = places[observed := ~np.isnan(values[:, 0])]
    deviations = blocks.centre(values[observed]).deviations[:, : len(places)].T
    columns = np.column_stack([deviations, beside.basis(np.flatnonzero(observed))])
    counts, sizes = np.bincount(places), abs(columns).max(axis=0)
    columns -= (cluster_sums(columns, places) / counts[:, None])[places]
    columns *= abs(columns).max(axis=0) > 1e-10 * sizes  # rounding errors are no variation
    waves = columns[:, 2:][:, columns[:, 2:].any(axis=0)]
    found, left = left_by(waves, columns[:, :2]), np.full_like(values, np.nan)
    left[observed] = found
    return left, int(np.count_nonzero(counts)) - 1


@np.errstate(all="ignore")
def _follows(series: Array, cycle: Array) -> bool:
    """Tell whether a series follows a cycle, which takes less evidence than to find one."""
    unit = orthonormal(cycle, ~np.isnan(series))
    if not unit.size:
        return False
    left = np.nan_to_num(residualise(series[:, None], unit))
    variance, df, _ = by_frequency(unit[:, 0], left, unit)
    t = unit[:, 0] @ np.nan_to_num(series - np.nanmean(series)) / np.sqrt(variance)
    return bool(2 * special.stdtr(df, -abs(t))[0] < _FOLLOWS)
