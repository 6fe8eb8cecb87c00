"""The cycles that a record could have, and where each step lies in them."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Integers
from samplesize_power.data.closures import RARE
from samplesize_power.data.grid import Grid
from samplesize_power.dependence.cycles import tuning

Season: TypeAlias = Literal["day", "week", "year"] | float
#: The argument ``seasons=``.
Seasons: TypeAlias = Literal["auto"] | Season | Sequence[Season] | None
#: The cycles that were named, or None if they are to be found.
Named: TypeAlias = tuple[str | float, ...] | None

DAYS = {"year": 365.2425, "day": 1.0, "week": 7.0}
_ADJECTIVES = {"year": "yearly", "day": "daily", "week": "weekly"}
#: A longer cycle is fitted by its first harmonics, not step by step. This is a week of minutes.
_MOST_SLOTS = 10_080


class Period(NamedTuple):
    """A cycle that the steps of a record go round."""

    name: str  # "day", "week" or "year"; empty for any other
    length: float  # in steps
    slots: Integers | None = None  # each step's place, where clocks change or holidays are skipped
    within: "Period | None" = None  # a longer cycle of which this is a harmonic
    days: int = 0  # of a week whose days are a cycle too: every so many harmonics are the day's

    @property
    def is_whole(self) -> bool:
        """Whether the cycle has few enough places for each to have a mean of its own."""
        return self.length % 1 == 0 and self.length <= _MOST_SLOTS

    @property
    def label(self) -> str:
        """The cycle's name in a table or a plot."""
        return self.name or f"{self.length:.5g} steps"

    def phase(self, steps: Integers) -> Array:
        """Return the share of the cycle that has passed at steps within the record or beyond it."""
        if self.slots is not None:
            nearest = steps.clip(0, len(self.slots) - 1)
            steps = self.slots[nearest] + steps - nearest
        return steps % self.length / self.length

    def places(self, steps: Integers) -> Integers:
        """Return the whole steps of the cycle that have passed at the same."""
        return np.rint(self.phase(steps) * self.length).astype(np.intp)

    def harmonics(self, most: int) -> Integers:
        """Return the cycle's own harmonics, up to the `most`-th."""
        harmonics = np.arange(1, most + 1)
        return harmonics[harmonics % self.days > 0] if self.days else harmonics

    def describe(self) -> str:
        """Name the cycle within a sentence."""
        return f"a {_ADJECTIVES[self.name]} cycle" if self.name else f"a cycle of {self.label}"


def read_seasons(seasons: Seasons) -> Named:
    """Return the cycles that ``seasons=`` names, or None for ``"auto"``."""
    if isinstance(seasons, str) and seasons == "auto":
        return None
    if seasons is None:
        return ()
    named: list[str | float] = []
    several = isinstance(seasons, Iterable) and not isinstance(seasons, str)
    for season in seasons if several else [seasons]:  # type: ignore[union-attr]
        if isinstance(season, str) and season in DAYS:
            named.append(season)
        elif isinstance(season, Real) and 2 <= float(season) < np.inf:
            named.append(float(season))
        else:
            raise ValueError(
                "seasons must be 'auto', None, or one or more of 'day', 'week', 'year' and "
                f"periods of at least 2 steps, not {season!r}."
            )
    return tuple(dict.fromkeys(named))


def in_days(step: pd.Timedelta | float) -> float:
    """Return a length of time in days, or NaN if it is a plain number."""
    return step.total_seconds() / 86_400 if isinstance(step, pd.Timedelta) else np.nan


def calendar(grid: Grid | None, length: int, span: float) -> list[Period]:
    """Return the calendar's cycles of two steps or more, of which `length` steps span a share."""
    if grid is None or not (step := in_days(grid.step)) > 0:
        return []
    pace = step * grid.stretch
    periods = [Period("year", _round(DAYS["year"] / pace))]
    day, week = _round(1 / step), _round(7 / step)
    zoned = getattr(grid.times, "tz", None) is not None and day > 1
    if day % 1 == 0 and day <= _MOST_SLOTS / 7 and (zoned or grid.stretch != 1):
        periods += _by_the_clock(grid, int(day))
    else:
        periods += [Period("day", day / grid.stretch), Period("week", week / grid.stretch)]
    periods = [period for period in periods if 2 <= period.length <= length / span]
    if [period.name for period in periods[-2:]] == ["day", "week"]:
        periods[-1] = periods[-1]._replace(days=round(periods[-1].length / periods[-2].length))
    return periods


def choose(named: tuple[str | float, ...], grid: Grid | None, length: int) -> list[Period] | str:
    """Return the cycles that were named, or else why a series cannot have one of them."""
    known = {period.name: period for period in calendar(grid, length, tuning.LEAST_SPAN)}
    for season in named:
        if isinstance(season, float):
            if season > length / tuning.LEAST_SPAN:
                return f"its {length:,} steps do not span a cycle of {season:g}"
        elif grid is None or np.isnan(in_days(grid.step)):
            return (
                f"it has no dates, which seasons={season!r} needs. Pass time=, or give the "
                "period in steps"
            )
        elif season not in known:
            return (
                f"seasons={season!r} needs a record of at least a {season}, with at least two "
                f"steps to the {season}, but it has {length:,} steps, {grid.note}"
            )
    if "week" in known and "day" not in named:
        known["week"] = known["week"]._replace(days=0)
    given = sorted(season for season in named if isinstance(season, float))
    return [period for name, period in known.items() if name in named] + [
        Period("", p) for p in given
    ]


def _round(period: float) -> float:
    return float(round(period)) if abs(period - round(period)) < 1e-6 else period


def _by_the_clock(grid: Grid, per_day: int) -> list[Period]:
    """Return the day and the week of the local clock, without the times that are closed."""
    clock = grid.clock()
    if clock is None:
        return []
    ticks = np.timedelta64(1, "D") // np.timedelta64(1, clock.unit)
    # Counting from the first reading keeps a logger's jitter away from the edges of the slots.
    shift = ticks // per_day // 2 - clock.asi8[0] % (ticks // per_day) if per_day > 1 else 0
    date, time = np.divmod((clock.asi8 + shift) // (ticks // per_day), per_day)
    (time, times), (weekday, days) = _open(time, per_day, grid), _open(date % 7, 7, grid)
    week = weekday * times + time
    return [Period("day", float(times), time), Period("week", float(days * times), week)]


def _open(slots: Integers, count: int, grid: Grid) -> tuple[Integers, int]:
    """Renumber slots without the closed ones, and return how many are left."""
    if grid.stretch == 1:
        return slots, count
    visits = np.bincount(slots[grid.steps], minlength=count)
    numbers = (visits > RARE * visits.max()).cumsum()
    return ((numbers - 1) % numbers[-1])[slots], int(numbers[-1])
