"""What the earlier part of one record, and any controls, predict for its later part."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from samplesize_power._types import Array, Integers
from samplesize_power.data.grid import Grid
from samplesize_power.dependence import cycles
from samplesize_power.dependence.covariances import LEVEL
from samplesize_power.dependence.least_squares import left_by
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.dependence.structural import Forecast, Future, Shrunk, Structural
from samplesize_power.series.compounding import MOST_VALUES, Compounding, by_shares
from samplesize_power.series.controls import fast_parts, standardised
from samplesize_power.series.unequal import RunNoise, by_cycles

#: A control must have this share of the values on either side. Earlier gaps are interpolated.
_COVERED = 0.8
#: The controls may explain anything from next to nothing to all.
_CONTROL_SHARES = tuple(np.geomspace(0.003, 1e4, 6))
#: Growth is a line whose slope changes at these shares of the earlier record, and goes on changing.
_KNOTS = np.arange(5) / 5
#: Growth is as likely as none, and a third of it is steady. Its priors have unit information.
_GROWTH = Shrunk((0, 1, len(_KNOTS) + 1), (1 / 2, 1 / 6, 1 / 3))
#: The dates of the run may be special every year.
_DATES = Shrunk((0, 1), (0.9, 0.1))
#: A value stands out from the median of this many around it.
_NEIGHBOURS = 9
#: Beyond this many of the longest cycle, a stretch's mean holds none of the cycles.
_PERIODS = 8
_YEAR = np.timedelta64(365, "D")


class Record(NamedTuple):
    """One series and its controls, with one row a step. The change comes at step `first`."""

    values: Array
    times: pd.Index
    controls: Array
    names: Sequence[Hashable]  # of the controls
    first: int
    grid: Grid | None
    is_straddled: bool = False  # whether the step before was left out, as it may hold the change

    def cut(self, first: int, stop: int) -> "Record":
        """Return the record up to some step, with the change at another."""
        values, times, controls = (part[:stop] for part in self[:3])
        return Record(values, times, controls, self.names, first, self.grid)


class Counterfactual:
    """A regression of the earlier record on its cycles, the controls and growth.

    Attributes
    ----------
    before, after : ndarray of int
        The steps that have values.
    cycles : Cycles
        Those that were fitted.
    compounding : Compounding
        How far the record grows by a share of its level. The fit is on its scale.
    own : Forecast
        That of the run as it stands.
    excess : float
        The later mean less its prediction.
    df : float
        The degrees of freedom of the earlier record's noise.
    unit : float
        The range of the earlier values.
    unmatched : int
        The later values that were left out, for lack of a control.
    spike : int or None
        The step of an earlier value that was drawn in.
    """

    def __init__(self, record: Record, named: cycles.Named, independent: bool) -> None:
        record, self.unmatched = _where_controlled(record)
        steps = np.flatnonzero(~np.isnan(record.values))
        is_later = steps >= record.first
        self.before, self.after = before, after = steps[~is_later], steps[is_later]
        if len(before) < MIN_NOBS or not len(after):
            raise ValueError(
                f"it has {len(before):,} values before at and {len(after):,} from then on, where "
                f"{MIN_NOBS} and 1 are needed. To plan ahead of a launch, pass the last time as at"
            )
        self.record, self.spike = record, None
        self.unit = np.ptp(record.values[before])
        if not self.unit:
            raise ValueError("it is constant before at, so it shows no noise to judge a change by")
        if (same := (record.values[before] == record.controls[before].T).all(axis=1)).any():
            raise ValueError(f"it is its own control {record.names[same.argmax()]!r}. Leave it out")
        values = (record.values - record.values[before[0]]) / self.unit
        controls, line = record.controls, np.arange(len(values)) / len(values)
        if np.isnan(controls).any():
            controls = pd.DataFrame(controls).interpolate(limit_direction="both").to_numpy()
        for _ in range(2):  # a spike can hide the cycles, and so a second look may find them
            self.cycles = _find_cycles(values, controls, line, record, named)
            waves = self.cycles.basis(np.arange(len(values)))
            others = standardised(controls, waves, before)
            if (spike := _spike(values, np.hstack([waves, others]), before)) is None:
                break
            self.spike = spike[0] if self.spike is None else self.spike
            values[spike[0]] -= spike[1]
        if len(before) < waves.shape[1] + 3:
            raise ValueError(f"its {len(before):,} values before at are too few for its cycles")
        values += record.values[before[0]] / self.unit
        values, others = self._straighten(values, controls, others, waves)
        growth, gaps = self._growth(np.arange(len(values))), _last_gap(before)
        known = np.hstack([waves, growth[:, :-1]])
        fast = others[:, :0] if independent else fast_parts(others, known, before)
        dates = _same_dates(record.times, before, after)
        jumps = [np.arange(len(values)) >= end for end in gaps]
        self._columns = np.column_stack([waves, others, fast, growth, *dates, *jumps, values])
        self._fixed = fixed = waves.shape[1]
        stops = tuple(sorted({others.shape[1], others.shape[1] + fast.shape[1]}))
        self._controls, self._slow = fixed + np.arange(stops[-1]), stops[0]
        ridge = Shrunk(stops, (1 / len(stops),) * len(stops), _CONTROL_SHARES)
        self._groups = [*[ridge] * bool(others.size), _GROWTH, *[_DATES] * len(dates)]
        # Other gaps in the earlier record are closed up, so time counts in its mean step.
        self._pace = (np.ptp(before) + 1 - sum(gaps.values())) / len(before)
        self._groups += [Shrunk((1,), (1,), walked=steps / self._pace) for steps in gaps.values()]
        self._model = Structural(self._columns[before], None if independent else LEVEL)
        self.own = own = self.forecast(self.future(np.array([float(len(after))])))
        self.excess = self.unit * own.excess[0]
        self._path = self._columns[:, :-1] @ own.coefficients
        self._residuals = values - self._path
        if not own.variance[0] > 1e-20:
            raise ValueError("its cycles, a line and the controls leave no noise before at")
        self.df = max(len(before) - 1 - own.spent, 1.0)

    def _straighten(
        self, values: Array, controls: Array, others: Array, waves: Array
    ) -> tuple[Array, Array]:
        """Take compound growth out of the values and the controls, which `others` standardises."""
        before, time = self.before, np.arange(len(values)) - self.after.mean()
        rows = before[np.linspace(0, len(before) - 1, min(len(before), MOST_VALUES), dtype=int)]
        earlier = values[rows], time[rows]
        curve, evidence = Compounding.of(*earlier, np.hstack([waves[rows], others[rows]]))
        straight, count = by_shares(controls, time, rows) if others.size else (controls, 0)
        if count:  # The series may follow them share for share. Schwarz charges for each rate.
            straight = standardised(straight, waves, before)
            rival, its_evidence = Compounding.of(*earlier, waves[rows], straight[rows])
            if its_evidence - (1 + count) * np.log(len(rows)) / 2 > evidence:
                curve, others = rival, straight
        self.compounding, self._time = curve, time
        return curve.straighten(values, time, self.record.first), others

    def run_noise(self, lift: float) -> RunNoise:
        """Return how loud the run is, apart from a lift of all that was fitted."""
        # A run's mean has the controls' noise at its slow weight, which their fast parts undo.
        controlled, undone = (
            self._columns[:, part] @ self.own.coefficients[part]
            for part in np.split(self._controls, [self._slow])
        )
        noise = self._residuals + undone
        later = (noise - lift * self._path)[self.after]
        return RunNoise.of(noise[self.before], later, controlled[self.after], self.own.spent)

    @cached_property
    def std(self) -> float:
        """The standard deviation of the earlier residuals, in `unit`."""
        return float(np.std(self._residuals[self.before], ddof=1))

    def loudness(self, future: Future) -> Array:
        """Return how noisy the cycles make some runs, over the earlier record."""
        waves, later = self._columns[self.before, : self._fixed], future.means[:, : self._fixed]
        return by_cycles(self._residuals[self.before], waves, later)

    def _later_controls(self, nobs: Array, waves: Array) -> Array:
        """Return the controls' means in runs of some sizes, given those of the cycles' columns.

        Apart from their cycles, they are at their mean over as many of the latest steps.
        """
        latest, fixed = self._columns[np.r_[self.before, self.after][::-1]], self._fixed
        changes = np.diff(latest, axis=0)
        swings = np.linalg.lstsq(changes[:, :fixed], changes[:, self._controls])[0]
        sums = (latest[:, self._controls] - latest[:, :fixed] @ swings).cumsum(axis=0)
        count = nobs.clip(len(self.after), len(sums)).astype(np.intp)
        return sums[count - 1] / count[:, None] + waves @ swings

    def _growth(self, steps: Array | Integers) -> Array:
        """Return a column for each change of slope, and one for all those that are yet to come.

        Together they are close to an integrated random walk. A straight line would be too sure of
        itself wherever growth slows, or a season longer than the record turns.
        """
        time = (steps - self.before[0] + 0.5) / (self.before[-1] + 1 - self.before[0])
        ahead = np.sqrt(len(_KNOTS) * np.maximum(time - (1 + _KNOTS[-1]) / 2, 0) ** 3 / 3)
        return np.column_stack([np.maximum(time[:, None] - _KNOTS, 0), ahead])

    def future(self, nobs: Array) -> Future:
        """Return the later part, cut short or continued to each of some sizes.

        The calendar's dates are taken to stand as they do in it now.
        """
        after, fixed = self.after, self._fixed
        count = np.minimum(nobs.round(), len(after)).clip(1).astype(np.intp)
        added = np.maximum(nobs.round() - len(after), 0)
        means = self._columns[after].mean(axis=0, keepdims=True).repeat(len(nobs), axis=0)
        reach = int(min(added.max(), _PERIODS * self.cycles.longest))
        steps = np.append(after, after[-1] + 1 + np.arange(reach))
        sums = self.cycles.basis(steps).cumsum(axis=0)
        run = 1.0 * count + added
        last = count - 1 + np.minimum(added, reach).astype(np.intp)
        means[:, :fixed] = sums[last] / run[:, None]
        if self._controls.size and (nobs != len(after)).any():
            means[:, self._controls] = self._later_controls(nobs, means[:, :fixed])
        middle = (after.cumsum()[count - 1] + added * (after[-1] + (added + 1) / 2)) / run
        means[:, fixed + len(self._controls) :][:, : len(_KNOTS) + 1] = self._growth(middle)
        span = np.maximum((after[count - 1] + 1 + added - after[0]) / self._pace, 1)
        wait = max((after[0] - self.before[-1]) / self._pace, 1)
        return Future(means, run, span, wait)

    def forecast(self, future: Future) -> Forecast:
        """Predict the mean of some runs, in `unit`."""
        return self._model.forecast(self._fixed, self._groups, future)

    def baseline(self, nobs: Array, excess: Array) -> Array:
        """Return the mean that is predicted for runs of some sizes, from their excess."""
        tangent = self.record.values[self.after].mean() / self.unit - excess
        return self.unit * self.compounding.restore(tangent, (nobs - len(self.after)) / 2)

    def expected(self) -> Array:
        """Return the fit at each step, which from the change on has the predicted mean."""
        first, path = self.record.first, self._path.copy()
        path[:first] += self._residuals[self.before].mean()
        path[first:] += self._residuals[self.after].mean() - self.own.excess[0]
        return self.unit * self.compounding.restore(path, self._time, first)


def _where_controlled(record: Record) -> tuple[Record, int]:
    """Leave out the later steps at which a control is missing, and count them.

    The error of a value that was filled in would count in full as a change.
    """
    seen, missing = ~np.isnan(record.values), np.isnan(record.controls)
    if not missing.any():
        return record, 0
    later = np.arange(len(seen)) >= record.first
    for side, steps in ("before at", seen & ~later), ("from at on", seen & later):
        if steps.any() and (share := 1 - missing[steps].mean(axis=0)).min() < _COVERED:
            raise ValueError(
                f"the control {record.names[share.argmin()]!r} has values at only "
                f"{share.min():.0%} of its times {side}. Leave it out"
            )
    lacking = missing.any(axis=1) & later & seen
    if lacking.any() and lacking[later & seen].all():
        raise ValueError("some control is missing at each of its times from at on")
    return record._replace(values=np.where(lacking, np.nan, record.values)), int(lacking.sum())


def _find_cycles(
    values: Array, controls: Array, line: Array, record: Record, named: cycles.Named
) -> cycles.Cycles:
    """Find the earlier record's cycles, and any more that show once the controls are taken out."""
    earlier, line = values[: record.first, None].copy(), line[: record.first]
    found = cycles.find_each(earlier, record.grid, named, line)[0]
    if named is not None or not controls.size:
        return found
    before = np.flatnonzero(~np.isnan(earlier[:, 0]))
    waves = found.basis(np.arange(len(values)))
    regressors = np.hstack([waves, standardised(controls, waves, before)])[before]
    regressors = (regressors - regressors.mean(axis=0))[:, : len(before) // 3]
    earlier[before] = left_by(regressors, earlier[before])
    hidden = cycles.find_each(earlier, record.grid, named, line)[0]
    known = {round(cycle.period.length) for cycle in found}
    return cycles.Cycles([*found, *(c for c in hidden if round(c.period.length) not in known)])


def _last_gap(before: Integers) -> dict[int, int]:
    """Return the end and the length of the gap that most outlasts what follows it, if any does.

    A walk's drift across it would still show in the last level, so it gets a jump of its own.
    """
    missed = np.diff(before) - 1
    ratio = missed / (before[-1] - before[:-1] - missed + 1)
    row = int(ratio.argmax())
    return {int(before[row + 1]): int(missed[row])} if ratio[row] > 1 else {}


def _spike(values: Array, regressors: Array, before: Integers) -> tuple[int, float] | None:
    """Return the step of a value that carries over half the noise, and what would end that.

    One such value says that spikes happen, and next to nothing of their size or their rate.
    """
    regressors = regressors[before, : len(before) // 3]
    left = left_by(regressors - regressors.mean(axis=0), values[before] - values[before].mean())
    left -= ndimage.median_filter(left, _NEIGHBOURS, mode="mirror")
    apart = np.diff(before, prepend=-np.inf, append=np.inf) > _NEIGHBOURS
    left[apart[:-1] & apart[1:]] = 0  # a value between long gaps has no neighbours
    row = int(abs(left).argmax())
    others = np.sqrt(max(left @ left - left[row] ** 2, 0))
    if not abs(left[row]) > others > 0:
        return None
    return int(before[row]), left[row] - np.copysign(others, left[row])


def _same_dates(times: pd.Index, before: Integers, after: Integers) -> list[Array]:
    """Return a column for the later part's dates in every year, if an earlier year has them."""
    if not isinstance(times, pd.DatetimeIndex):
        return []
    days = np.asarray(times.tz_localize(None) if times.tz else times).astype("datetime64[D]")
    if days[after[-1]] - days[before[0]] < _YEAR or days[after[-1]] - days[after[0]] >= _YEAR:
        return []
    months = days.astype("datetime64[M]")
    date = 31 * months.astype(int) + (days - months).astype(int)
    same = (date - date[after[0]]) % 372 <= (date[after[-1]] - date[after[0]]) % 372
    return [1.0 * same] if 0 < same[before].mean() < 1 else []
