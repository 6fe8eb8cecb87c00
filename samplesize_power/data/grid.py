"""Give each time its step on a regular grid, so that what is absent stays a gap."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Floats
from samplesize_power.data.closures import skip_closures
from samplesize_power.data.times import TIME_INDEXES

#: A grid may have this many steps for each value.
MAX_SPARSITY = 50
#: The share of a step by which the distance between two times may miss a whole number of them.
JITTER = 0.35
_AS_IS = slice(None)
#: The frequencies of pandas that skip weekends.
_WORKING = ("B", "C", "bh", "cbh")
_MONTH = 365.2425 / 12
#: Ticks in a day, and days in each unit that a step may be rounded to.
_DAY = {
    unit: int(np.timedelta64(1, "D") // np.timedelta64(1, unit)) for unit in ("s", "ms", "us", "ns")
}
_UNITS = {"year": 12 * _MONTH, "month": _MONTH, "week": 7, "day": 1, "hour": 1 / 24}
_UNITS |= {"minute": 1 / 1440, "second": 1 / 86400}
#: The periods that are counted as they are, not as dates.
_PERIODS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "B": "working day"}


class Grid(NamedTuple):
    """Where the rows of a table lie in time."""

    steps: Floats  # each row's step, from 0; without gaps, perhaps a slice that sorts the rows
    note: str  # the step and the calendar, in words
    has_closures: bool = False


def place(times: pd.Index) -> Grid:
    """Find the grid of some times in any order, or raise a ValueError that says why not."""
    if times.hasnans:
        raise ValueError(
            f"it has values without a time (NaT or NaN) in {times.isna().sum():,} of its rows. "
            "Drop those rows or mend their times"
        )
    if len(times) < 2:
        return Grid(_AS_IS, "")
    if isinstance(times, pd.DatetimeIndex) and times.freq is not None and times.freq.n > 0:
        return Grid(_AS_IS, f"at frequency {times.freqstr!r}", times.freq.rule_code in _WORKING)
    if isinstance(times, pd.PeriodIndex) and _period_code(times) not in _PERIODS:
        times = times.to_timestamp()
    ticks = _ticks(times)
    if (ticks[1:] > ticks[:-1]).all():
        return _place_sorted(times, ticks)
    if (ticks[1:] < ticks[:-1]).all():
        grid = _place_sorted(times[::-1], ticks[::-1])
        return grid._replace(steps=np.s_[::-1] if grid.steps is _AS_IS else grid.steps[::-1])
    order = ticks.argsort()
    times = times[order]
    grid = _place_sorted(times, _ticks(times))
    steps = np.empty_like(order)
    steps[order] = np.arange(len(order)) if grid.steps is _AS_IS else grid.steps
    return grid._replace(steps=steps)


def _period_code(times: pd.PeriodIndex) -> str:
    return times.freqstr.lstrip("0123456789")[0]


def _ticks(times: pd.Index) -> Floats:
    return times.asi8 if isinstance(times, TIME_INDEXES) else times.to_numpy()


def _place_sorted(times: pd.Index, ticks: Floats) -> Grid:
    # Unsigned, a distance of centuries in nanoseconds does not overflow.
    distances = np.diff(ticks if ticks.dtype.kind == "f" else ticks.view(np.uint64))
    least, most = distances.min(), distances.max()
    if least == 0:
        raise ValueError(
            f"the time {times[distances.argmin()]} is repeated. If several series are stacked in "
            "a panel, select one, or split them with EffectiveSampleSize(data, by=...). If the "
            "autumn clock change repeats an hour, use tz_localize(zone, ambiguous='infer'). Drop "
            "copied rows"
        )
    if not np.isfinite(most):
        raise ValueError("it has an infinite time")
    day = _DAY.get(getattr(times, "unit", ""), 0)
    if least == most:
        return Grid(_AS_IS, _describe(least, day, times))

    dated = isinstance(times, pd.DatetimeIndex)
    strides, step = _strides(distances, day, times if dated else None)
    del distances
    note, closed = _describe(step, day, times), ""
    if strides is not None and dated:
        strides, closed = skip_closures(strides, day / step, times)
    if strides is None or np.median(_sample(strides)) > MAX_SPARSITY / 5:
        raise ValueError(_explain_irregular(times))
    np.maximum(strides, 1, out=strides)
    if (span := strides.sum(dtype=float)) > MAX_SPARSITY * len(times):
        widest = strides.argmax()
        raise ValueError(
            f"its {len(times):,} values lie on a grid of {span + 1:,.0f} steps, with nothing from "
            f"{times[widest]} to {times[widest + 1]}. Drop or mend a stray time, pass one stretch "
            "of the record, or resample it to a longer step"
        )
    steps = np.zeros(len(times), np.int64)
    np.cumsum(strides, out=steps[1:])
    return Grid(_AS_IS if steps[-1] < len(steps) else steps, note + closed, bool(closed))


def _sample(values: Floats) -> Floats:
    """Thin a long array, by a stride that shares no factor with a calendar's cycles."""
    return values[::101] if len(values) > 1_000_000 else values


def _strides(distances: Floats, day: int, dates: pd.DatetimeIndex | None) -> tuple[Floats, float]:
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
            if np.mean(miss > JITTER) <= 0.03 and np.mean(strides == 0) <= 0.01:
                return strides.clip(max=2.0**53).astype(np.int64), step
        if dates is not None and finest < day:
            days = np.diff(dates.tz_localize(None).asi8 // day)
            if days.all():  # one reading a day, at any hour
                return days, day
    if not whole:
        return None, float(short)
    return (distances // finest).view(np.int64), float(finest)


def _refine(distances: Floats, step: float, day: int) -> float:
    """Improve a step from ever longer distances, and round it if a calendar has one so long."""
    step = distances[(distances >= step) & (distances < 1.6 * step)].mean()
    for reach in 1, 1, 8:
        strides = np.rint(distances / step)
        near = (strides >= 1) & (strides <= reach)
        step = distances[near].sum() / strides[near].sum() if near.any() else step
    for unit in _UNITS.values() if day else ():
        count = step / (unit * day)
        if abs(count - round(count)) < min(0.02 * count, 0.1):
            return round(count) * unit * day
    return step


def _describe(step: Any, day: int, times: pd.Index) -> str:
    if isinstance(times, pd.PeriodIndex):
        count, name = float(step), _PERIODS[_period_code(times)]
    elif not day:
        return f"in steps of {step:.6g}"
    else:
        for name, length in _UNITS.items():
            count = float(step) / day / length
            if abs(count - round(count)) < 1e-9 * count or name == "second":
                break
    return f"in steps of {count:.6g} {name}{'' if abs(count - 1) < 1e-9 else 's'}"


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
