"""Take out of a grid the times at which nothing is ever recorded: nights, weekends, holidays."""

import numpy as np
import pandas as pd

from samplesize_power._types import Integers

#: A time of the day or week is closed if it has at most this share of the usual values.
RARE = 0.05
#: Absent working days are holidays if they are at most this share of all, and two more.
HOLIDAY_SHARE = 0.08


def skip_closures(
    strides: Integers, per_day: float, times: pd.DatetimeIndex
) -> tuple[Integers, str, float]:
    """Return the strides in open steps, a note on what was skipped, and all steps per open one.

    Parameters
    ----------
    strides : ndarray of int
        The number of steps from each of the sorted `times` to the next.
    per_day : float
        The number of steps in a day.
    """
    slots = round(per_day)
    if abs(per_day - slots) > 1e-6 * per_day or strides.max() == 1:
        return strides, "", 1.0
    steps, days = _local_steps(strides, slots, times), 7
    # The common working week needs no more evidence than one weekend.
    if steps[-1] >= 7 * slots and (steps % (7 * slots)).max() < 5 * slots:
        steps -= steps // (7 * slots) * (2 * slots)
        days = 5
    daily = _skip(steps, slots)
    weekly = _skip(steps, days * daily)
    if weekly == 7 * slots:
        return strides, "", 1.0

    kept = np.diff(steps)
    nights, hour = strides - kept > (slots - daily) // 2, slots // 24
    # Opening hours kept in UTC move with the clocks, so every night seems to lack an hour.
    if daily < slots == 24 * hour and (kept[nights] > hour).sum() > 0.9 * nights.sum():
        kept[nights] = np.where(kept[nights] > 2 * hour + 1, kept[nights] - hour, 1)
    skipped = "hours and days" if daily < slots else "days of the week"
    note = f", without the {skipped} that have no values"
    stretch = 7 * slots / weekly
    # Where values within the day are often missing, some gaps look like holidays by chance.
    if weekly < 7 * daily and (daily == 1 or np.mean(kept > 1) < RARE):
        breaks = (kept > 1).nonzero()[0]
        absent = (kept[breaks] - 1) / daily
        holidays = (absent < 5) & (absent % 1 == 0)
        if 0 < (total := absent[holidays].sum()) <= 2 + HOLIDAY_SHARE * len(kept) / daily:
            kept[breaks[holidays]] = 1
            stretch *= 1 + total * daily / kept.sum()
            note += f"; absent working days ({total:.4g}) are taken as holidays, not as gaps"
    return kept, note, stretch


def _local_steps(strides: Integers, slots: int, times: pd.DatetimeIndex) -> Integers:
    """Count steps from a Monday's midnight by the local clock, which opening hours follow."""
    first = times[0].tz_localize(None)
    start = first.day_of_week + (first - first.normalize()) / pd.Timedelta(days=1)
    steps = np.concatenate([[int(start * slots + 1e-6)], strides])
    if times.tz and slots > 1:
        offsets = times.tz_localize(None).asi8 - times.asi8
        changes = (offsets[1:] != offsets[:-1]).nonzero()[0] + 1
        shifts = (offsets[changes] - offsets[changes - 1]).view(f"m8[{times.unit}]")
        steps[changes] += np.rint(shifts / np.timedelta64(1, "D") * slots).astype(np.int64)
    return np.cumsum(steps, out=steps)


def _skip(steps: Integers, period: int) -> int:
    """Renumber steps in place without the closed part of a cycle, and return its new length."""
    if period < 2 or steps[-1] - steps[0] < 2 * period:
        return period
    edges = steps.searchsorted(np.arange(steps[0], steps[-1] + period + 1, period))
    if (cycles := np.count_nonzero(np.diff(edges))) < 3:
        return period
    if period < len(steps):
        phases, counts = np.arange(period), np.bincount(steps % period, minlength=period)
    else:
        phases, counts = np.unique(steps % period, return_counts=True)
    common = counts > RARE * counts.max()
    phases, counts = phases[common], counts[common]
    # A run of empty phases is closed if values missing at random would hardly ever leave it so.
    runs = np.diff(phases, append=phases[0] + period) - 1
    missing = max(1 - counts @ (counts - 1) / counts.sum() / (cycles - 1), RARE)
    closed = runs * (cycles - 1) * np.log(missing) < np.log(1e-3 / period)
    if not closed.any():
        return period
    # A value at a closed time shares the last open step, and is given its own later.
    starts, runs = phases[closed] - phases[0], runs[closed]
    corners = np.column_stack([starts, starts + runs]).ravel()
    passed = np.column_stack([runs.cumsum() - runs, runs.cumsum()]).ravel()
    steps -= phases[0]
    for block in np.array_split(steps, len(steps) // 2**16 + 1):  # to keep temporaries small
        cycle, phase = np.divmod(block, period)
        block -= cycle * runs.sum() + np.interp(phase, corners, passed).round().astype(np.int64)
    return period - int(runs.sum())
