"""Give each time its step on a regular grid, so that what is absent stays a gap."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Integers
from samplesize_power.data.closures import skip_closures
from samplesize_power.data.times import TIME_INDEXES, are_years

#: A grid may have this many steps for each value; beyond two million steps, a tenth as many.
MAX_SPARSITY = 50
#: The share of a step by which the distance between two times may miss a whole number of them.
JITTER = 0.35
#: Distances within this factor of the least are one step, as those of months are.
SAME_STEP = 1.5
#: The share of times that may fall on the step of another. More make a panel, or lie on no grid.
COINCIDENT = 0.01
_AS_IS, _ONE_DAY = slice(None), pd.Timedelta(days=1)
_MONTH = 365.2425 / 12
#: Ticks in a day, and days in each unit that a step may be rounded to.
_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_UNITS = {"year": 12 * _MONTH, "month": _MONTH, "week": 7, "day": 1, "hour": 1 / 24}
_UNITS |= {"minute": 1 / 1440, "second": 1 / 86400}
#: The periods that are counted as they are, with their days. Dates may not reach so far back.
_PERIODS = {"Y": ("year", 12 * _MONTH), "Q": ("quarter", 3 * _MONTH), "M": ("month", _MONTH)}


class Grid(NamedTuple):
    """Where the rows of a table lie in time."""

    times: pd.Index  # of the rows, in their own order
    steps: Integers | slice  # each row's step, from 0; a slice if the rows are the steps
    step: pd.Timedelta | float  # a number if the times are; a month is a twelfth of a mean year
    note: str  # the step and the calendar, in words
    stretch: float = 1.0  # all steps over open ones, such as 7 / 5 for working days

    @property
    def pace(self) -> pd.Timedelta | float:
        """The time that a step takes on average, counting closures."""
        return self.step * self.stretch

    @property
    def days(self) -> float | None:
        """The pace in days, or None if the times are numbers that cannot be years."""
        if isinstance(pace := self.pace, pd.Timedelta):
            return pace / _ONE_DAY
        is_named = str(self.times.name).lower() == "year"
        return pace * 12 * _MONTH if is_named or are_years(self.times) else None

    def scatter(self, values: Array) -> Array:
        """Return the rows' values with one row a step, and NaN in the gaps. It may be a view."""
        if isinstance(self.steps, slice):
            return values
        gridded = np.full((self.steps.max() + 1, *values.shape[1:]), np.nan)
        gridded[self.steps] = values
        return gridded

    def step_times(self) -> pd.Index:
        """Return the time of each step: a period's start, and in a gap an interpolated time."""
        times = self.times.to_timestamp() if isinstance(self.times, pd.PeriodIndex) else self.times
        if isinstance(self.steps, slice):
            return times
        rows = self.scatter(np.arange(len(times), dtype=float))
        known = ~np.isnan(rows)
        times, steps = times[rows[known].astype(np.intp)], np.flatnonzero(known)
        before = known.cumsum() - 1
        after = before + ~known
        share = (np.arange(len(rows)) - steps[before]) / np.maximum(steps[after] - steps[before], 1)
        return times[before] + (times[after] - times[before]) * share

    def clock(self) -> pd.DatetimeIndex | None:
        """Return what the local clock shows at each step, or None if the times are no dates."""
        times = self.step_times()
        return times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else None


def place(times: pd.Index) -> Grid:
    """Find the grid of some times in any order, or raise a ValueError that says why not."""
    if times.hasnans:
        raise ValueError(
            f"it has values without a time (NaT or NaN) in {times.isna().sum():,} of its rows. "
            "Drop those rows or mend their times"
        )
    if len(times) < 2:
        return Grid(times, _AS_IS, np.nan, "")
    if isinstance(times, pd.PeriodIndex) and _period_code(times) not in _PERIODS:
        times = times.to_timestamp()
    ticks = ticks_of(times)
    if (ticks[1:] > ticks[:-1]).all():
        return _place_sorted(times, ticks)
    order = ticks.argsort()
    ordered = times[order]
    grid = _place_sorted(ordered, ticks_of(ordered))
    steps = np.empty_like(order)
    steps[order] = np.arange(len(order)) if isinstance(grid.steps, slice) else grid.steps
    return grid._replace(times=times, steps=steps)


def seldom_repeat(times: pd.Index) -> bool:
    """Tell whether some times are repeated, but so few that their values may be averaged."""
    return 0 < times.duplicated().sum() <= COINCIDENT * len(times)


def _period_code(times: pd.PeriodIndex) -> str:
    return times.freqstr.lstrip("0123456789")[0]


def ticks_of(times: pd.Index) -> np.ndarray:
    """Return times as plain numbers in the same order."""
    return times.asi8 if isinstance(times, TIME_INDEXES) else times.to_numpy()


def _place_sorted(times: pd.Index, ticks: np.ndarray) -> Grid:
    # Unsigned, a distance of centuries in nanoseconds does not overflow.
    distances = np.diff(ticks if ticks.dtype.kind == "f" else ticks.view(np.uint64))
    least, most = distances.min(), distances.max()
    if least == 0:
        raise ValueError(
            f"the time {times[distances.argmin()]} is repeated. If several series are stacked in "
            "a panel, select one, or split them with EffectiveSampleSize(data, by=...). If the "
            "autumn clock change repeats an hour, use tz_localize(zone, ambiguous='infer'). Drop "
            "copied rows, or average them with data.groupby(time).mean()"
        )
    if not np.isfinite(most):
        raise ValueError("it has an infinite time")
    day = _DAY.get(getattr(times, "unit", ""), 0)
    if least == most:
        return _grid(times, _AS_IS, least)

    dated = isinstance(times, pd.DatetimeIndex)
    strides, step = _strides(distances, day, times if dated else None)
    del distances
    closed, stretch = "", 1.0
    if strides is not None and dated:
        strides, closed, stretch = skip_closures(strides, day / step, times)
    if strides is None or np.median(_sample(strides)) > MAX_SPARSITY / 5:
        raise ValueError(_explain_irregular(times))
    np.maximum(strides, 1, out=strides)
    most = MAX_SPARSITY * len(times)
    if (span := strides.sum(dtype=float)) > min(most, 2e6 + most / 10):
        widest = strides.argmax()
        raise ValueError(
            f"its {len(times):,} values lie on a grid of {span + 1:,.0f} steps, with nothing from "
            f"{times[widest]} to {times[widest + 1]}. Drop or mend a stray time, pass one stretch "
            "of the record, or resample it to a longer step"
        )
    if not isinstance(times, TIME_INDEXES):
        _refuse_codes(strides, times)
    steps = np.zeros(len(times), np.int64)
    np.cumsum(strides, out=steps[1:])
    return _grid(times, _AS_IS if steps[-1] < len(steps) else steps, step, closed, stretch)


def _refuse_codes(strides: Integers, times: pd.Index) -> None:
    """Refuse numbers that jump at regular intervals, as 1950.12 does to 1951.01."""
    jumps = np.flatnonzero(strides >= max(3, strides.max() / 4))
    cycles = np.diff(strides.cumsum()[jumps])
    if len(cycles) >= 3 and np.mean(cycles == np.median(cycles)) > 0.6:
        raise ValueError(
            f"its times jump at regular intervals, as from {times[jumps[0]]} to "
            f"{times[jumps[0] + 1]}, so they seem to be the codes of a calendar. Give them as "
            "dates or, if those are true gaps, as durations"
        )


def _sample(values: np.ndarray) -> np.ndarray:
    """Thin a long array, by a stride that shares no factor with a calendar's cycles."""
    return values[::101] if len(values) > 1_000_000 else values


def _strides(
    distances: np.ndarray, day: int, dates: pd.DatetimeIndex | None
) -> tuple[Integers | None, float]:
    """Return the number of steps from each time to the next, or None, and the step."""
    sample = _sample(distances)
    short = np.partition(sample, len(sample) // 10)[len(sample) // 10]
    whole = distances.dtype.kind != "f"
    finest = np.gcd.reduce(distances) if whole else distances.min()
    if not whole or finest != short:
        # Months, days of 23 hours and a logger's jitter all lie near a grid, but not on it.
        for start in short, sample.min():
            step = _refine(sample.astype(float), float(start), day)
            strides = np.rint(distances / step)
            miss = abs(sample / step - _sample(strides))
            if np.mean(miss > JITTER) <= 0.03 and np.mean(strides == 0) <= COINCIDENT:
                return strides.clip(max=2.0**53).astype(np.int64), step
        if dates is not None and finest < day:
            days = np.diff(dates.tz_localize(None).asi8 // day)
            if days.all():  # one reading a day, at any hour
                return days, day
    if not whole:
        return None, float(short)
    return (distances // finest).view(np.int64), float(finest)


def _refine(distances: np.ndarray, step: float, day: int) -> float:
    """Improve a step from longer distances, and round it if a calendar has one so long."""
    step = distances[(distances >= step) & (distances < 1.6 * step)].mean()
    strides = np.rint(distances / step)
    near = (strides >= 1) & (strides <= 8)
    step = distances[near].sum() / strides[near].sum()
    for unit in _UNITS.values() if day else ():
        count = step / (unit * day)
        if abs(count - round(count)) < min(0.02 * count, 0.1):
            return round(count) * unit * day
    return step


def _grid(
    times: pd.Index, steps: Integers | slice, step: float, closed: str = "", stretch: float = 1.0
) -> Grid:
    """Turn a step in ticks into a length of time, and into words."""
    if isinstance(times, pd.PeriodIndex):
        count, (name, days) = float(step), _PERIODS[_period_code(times)]
    elif isinstance(times, TIME_INDEXES):
        for name, days in _UNITS.items():
            count = float(step) / _DAY[times.unit] / days
            if abs(count - round(count)) < 1e-9 * count or name == "second":
                break
    else:
        return Grid(times, steps, float(step), f"in steps of {step:.6g}")
    note = f"in steps of {count:.6g} {name}{'' if abs(count - 1) < 1e-9 else 's'}{closed}"
    return Grid(times, steps, pd.Timedelta(round(count * days * _DAY["ns"])), note, stretch)


def _explain_irregular(times: pd.Index) -> str:
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        seconds = pd.Series(times).diff().median().total_seconds()
        rules = {"D": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 0}
        rule = next(rule for rule, length in rules.items() if seconds >= length)
        advice = f"data.resample('{round(seconds / (rules[rule] or 1e-9))}{rule}').mean()"
    else:
        advice = "data.groupby(time // step).mean()"
    return (
        "its times lie on no regular grid, or fill too little of one. Resample it first, as in "
        f"{advice}; or, to count events in their order, sort it and pass the values alone"
    )
