"""Did a series change at a known time, and how long must it run to show that?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from samplesize_power._types import Alternative, Array, Data, Floats, Positions
from samplesize_power.data.columns import as_pandas, has_labels
from samplesize_power.data.keys import Key
from samplesize_power.data.table import Piece, Table, read_table
from samplesize_power.dependence import cycles
from samplesize_power.dependence.estimands import Stretch
from samplesize_power.dependence.estimate import Estimate, describe_order
from samplesize_power.dependence.sampling import Line, SamplingCurve
from samplesize_power.dependence.tables import Axis, Tables
from samplesize_power.model.results import read_independence
from samplesize_power.reporting.traces import SHOWN, Trace
from samplesize_power.series.counterfactual import Counterfactual, Record
from samplesize_power.series.follow_up import FollowUp
from samplesize_power.series.result import SeriesTestResult, read_hypothesis
from samplesize_power.series.unequal import RunNoise
from samplesize_power.solving.domains import check_choice

#: `placebo` tries at most this many dates.
_PLACEBOS = 40
_LIMIT = (
    "The record before at is too short, or its level wanders, which a longer run cannot make up "
    "for. Give a longer record, or controls."
)


class Changes(Estimate):
    """The change in every series of a table, which `mean` holds. A lift has a `baseline`."""

    @np.errstate(all="ignore")
    def __init__(
        self, table: Table, found: dict[int, Counterfactual | str], relative: bool, null: float
    ) -> None:
        self.shape, self.labels, self.name = table.shape, table.labels, table.name
        count, self.is_relative = table.values.shape[1], relative
        self.mean, self.std_error, self.df, self.baseline, self._units = np.full((5, count), np.nan)
        self.nobs, self.unreliable = np.zeros(count, int), np.zeros(count, bool)
        self._faults = {series: why for series, why in found.items() if isinstance(why, str)}
        self.fits = {series: fit for series, fit in found.items() if not isinstance(fit, str)}
        self._runs: dict[int, RunNoise] = {}
        for series, fit in self.fits.items():
            baseline = fit.record.values[fit.after].mean() - fit.excess if relative else 1.0
            if not baseline > 0:
                self._faults[series] = (
                    f"a lift needs a positive baseline, and it has {baseline:.3g}"
                )
                continue
            self.baseline[series], self.mean[series] = baseline, fit.excess / baseline
            self._runs[series] = run = fit.run_noise(1 + relative * self.mean[series])
            (factor,), (self.df[series],) = run.apply(fit.own, run.nobs, fit.df)
            self._units[series] = fit.unit / baseline * (1 + null * relative)
            self.std_error[series] = self._units[series] * np.sqrt(fit.own.variance[0] * factor)
            self.nobs[series] = run.nobs
        self.record_inflation = 0 * self.std_error + 1
        if len(self._faults) == count:
            raise ValueError(self.complaint(sorted(self._faults), "cannot be used"))
        self.description = _describe(table, list(self.fits.values()))

    def curve(self) -> SamplingCurve:
        """Return how each change would vary after a run of another length."""
        tables, days = Tables(4, len(self.mean)), np.full(len(self.mean), np.nan)
        std, held = days.copy(), np.zeros(len(days))
        for series, run in self._runs.items():
            fit = self.fits[series]
            axis = Axis.of(Stretch(fit.after, 1))
            textbook = 1 / (1 / axis.sizes + 1 / len(fit.before))
            # Sizes between whole ones are interpolated, so that the next whole one suffices too.
            sizes = np.floor([axis.sizes, axis.sizes + 1]).ravel()
            forecast = fit.forecast(sizes)
            variance, (unequal, df) = forecast.variance, run.apply(forecast, sizes, fit.df)
            # The df rise and fall with the size, so they are priced as variance.
            unequal = unequal * (stdtrit(df, 0.975) / stdtrit(self.df[series], 0.975)) ** 2
            if self.is_relative:  # A lift is a share of what is predicted for the whole run.
                growth = fit.baseline(sizes, forecast.excess) / self.baseline[series]
                variance = variance / growth.clip(1e-9) ** 2
            below, above = np.split(np.array([variance / fit.std**2, unequal]), 2, axis=1)
            variance, unequal = below * (above / below) ** (axis.sizes % 1)
            # A wandering level makes a long run worse. The first size that suffices is the answer.
            best = np.minimum.accumulate(variance * unequal) / unequal
            tables.fill(series, axis, [textbook, variance * textbook, best * textbook, unequal])
            std[series] = fit.std * self._units[series]
            held[series] = len(fit.before)
            days[series] = getattr(fit.record.grid, "days", None) or np.nan
        textbook_at, inflation_at, envelope, unequal_at = tables.functions()
        return SamplingCurve(
            std,
            textbook_at,
            inflation_at,
            envelope,
            {"unequal variances": unequal_at},
            df=Line(self.df),
            log_se=Line(np.sqrt(2 / self.df)),
            duration=None if np.isnan(days).all() else Line(0.0, days),
            pilot_nobs=np.maximum(self.nobs, 1.0),
            held_nobs=held,
        )

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Refuse, since a change's variance is no multiple of a mean's."""
        raise TypeError("A change has no single factor. Use the result's plan.")

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable, if it is."""
        return self._faults.get(series)


def _describe(table: Table, fits: list[Counterfactual]) -> str:
    grids = dict.fromkeys(fit.record.grid.note for fit in fits if fit.record.grid)
    found = list(dict.fromkeys(fit.cycles.describe() for fit in fits if fit.cycles))[:3]
    count = fits[0].record.controls.shape[1]
    notes = [
        "The prediction allows for growth and a wandering level, as far as the earlier record "
        "leaves them possible.",
        *[f"It follows {', or '.join(found)}."] * bool(found),
        *[f"It takes the controls ({count:,}) to be unaffected by the change."] * bool(count),
        describe_order(table, list(grids)),
    ]
    if unmatched := max(fit.unmatched for fit in fits):
        notes.append(f"Later times at which a control is missing ({unmatched:,}) were left out.")
    if spiked := [fit for fit in fits if fit.spike is not None]:
        when = str(spiked[0].record.times[spiked[0].spike]).removesuffix(" 00:00:00")
        which = f" in {len(spiked):,} of the series, the first" * bool(table.shape)
        notes.append(
            f"One earlier value carried most of the noise{which} at {when}, and was capped."
        )
    return " ".join(notes)


@dataclass(frozen=True, repr=False, eq=False)
class ChangeTestResult(SeriesTestResult):
    """The result of `change_test`: a `SeriesTestResult` that can also try earlier dates.

    Its `nobs`, and a plan's, count the values from the change on.

    See Also
    --------
    change_test : The test, with its method.

    References
    ----------
    Brodersen, Gallusser, Koehler, Remy and Scott, "Inferring causal impact using Bayesian
    structural time-series models", Annals of Applied Statistics 9 (2015).

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=200) + 2 * (np.arange(200) >= 180)
    >>> round(change_test(x, at=180).estimate)
    2
    """

    _found: Changes
    _named: cycles.Named
    _independent: bool

    def _ends(self, alpha: float) -> tuple[Array, Array]:
        lower, upper = super()._ends(alpha)
        if not self._found.is_relative:
            return lower, upper
        # It is the prediction, by which the mean is divided, that has the error.
        ratio, share = 1 + (lower + upper) / 2, (upper - lower) / 2 / (1 + self.null)
        with np.errstate(divide="ignore"):
            ends = np.sort([ratio / (1 + share), ratio / np.maximum(1 - share, 0)], axis=0)
        return ends[0] - 1, ends[1] - 1

    def placebo(self) -> pd.DataFrame:
        """Run the same test at earlier dates, at which nothing is known to have happened.

        Each has as long a run as the real one, and sees only what came before it. The runs do not
        overlap, and start once the first third of the earlier record has passed.

        Returns
        -------
        DataFrame
            A row for each of up to 40 dates, with the columns of `to_frame`. Several series are
            stacked under their labels. About one p-value in twenty should be under 0.05.

        Examples
        --------
        >>> len(change_test(np.random.default_rng(0).normal(size=320), at=300).placebo())
        10
        """
        labels, frames = self._layout.row_labels(), {}
        for series, fit in self._found.fits.items():
            record, run = fit.record, fit.after[-1] + 1 - fit.record.first
            earliest = fit.before[0] + (record.first - fit.before[0]) / 3
            starts = np.arange(record.first - run, earliest - 1e-9, -run, dtype=int)[::-1]
            starts = starts[np.linspace(0, len(starts) - 1, min(len(starts), _PLACEBOS), dtype=int)]
            tried = [_try(record.cut(s, s + run), self._named, self._independent) for s in starts]
            if all(isinstance(each, str) for each in tried):
                continue
            dates = record.times[starts].rename("at")
            table = Table(np.empty((0, len(dates))), {}, (len(dates),), dates)
            found = Changes(table, dict(enumerate(tried)), self._found.is_relative, 0.0)
            table_of_tests = replace(self, null=0.0, _found=found).to_frame()
            frames[labels[series]] = table_of_tests.dropna(subset="pvalue")
        if not frames:
            raise ValueError("The record before at is too short to hold a run as long as this one.")
        return pd.concat(frames) if self._found.shape else frames.popitem()[1]


def change_test(
    x: Data,
    at: Hashable,
    controls: Data | None = None,
    scale: Literal["difference", "relative"] = "difference",
    alternative: Alternative = "two-sided",
    *,
    null: float = 0,
    seasons: cycles.Seasons = "auto",
    time: Key = None,
    dependence: Literal[1] | None = None,
) -> ChangeTestResult:
    """Test whether a series changed at a known time, as at a launch.

    The estimate is the mean from `at` onward, less what the earlier record and the controls predict
    for it. The prediction allows for growth, cycles and a wandering level without being told.

    Parameters
    ----------
    x : array_like, Series or DataFrame
        One row a time and one column a series, read as `EffectiveSampleSize` reads it.
    at : date, str or number
        The first time that the change affects. Without times, the row's label or position.
    controls : array_like, Series or DataFrame, optional
        Any number of series over the same times, which the change does not affect. A few gaps in
        one are interpolated before `at`. From then on, such times are left out.
    scale : {"difference", "relative"}
        Whether the estimate is in the data's units, or is a lift: a share of the predicted mean.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `null` on which the test looks.
    null : float
        The change under the null hypothesis.
    seasons : "auto", None, str, float or list
        The cycles, as for `EffectiveSampleSize`.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves.
    dependence : 1, optional
        Says that the noise is independent from step to step, and that the level does not wander.

    Returns
    -------
    ChangeTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()``, ``placebo()``, ``plot()`` and
        ``plan()``. A plan gives the first length of run, from `at` on, that suffices. Where the
        level may wander, a much longer run has less power again.

    See Also
    --------
    mean_test : The plain difference of two means.
    statsmodels.tsa.statespace.structural.UnobservedComponents : One such model, fitted.

    Notes
    -----
    The earlier record is regressed on its cycles and the controls, by generalised least squares
    under each of 65 sums of white noise, an AR(1) process and a random walk. Those fits, with no
    growth, steady growth and growth whose rate changes, are averaged by their restricted
    likelihood. The effect may have any shape. As in Welch's test, the run may be louder or
    quieter than the earlier record, which its own changes from step to step show.

    References
    ----------
    Brodersen, Gallusser, Koehler, Remy and Scott, "Inferring causal impact using Bayesian
    structural time-series models", Annals of Applied Statistics 9 (2015).

    The manual of statsmodels, under ``UnobservedComponents``, for a level that wanders.

    Examples
    --------
    >>> days = pd.date_range("2025-01-01", periods=200)
    >>> rng = np.random.default_rng(0)
    >>> market = pd.Series(100 + rng.normal(size=200).cumsum(), days)
    >>> sales = 2 * market + rng.normal(size=200) + 5 * (days >= "2025-07-01")
    >>> result = change_test(sales, at="2025-07-01", controls=market)
    >>> round(result.estimate), result.pvalue < 0.001
    (5, True)
    """
    check_choice("scale", scale, ("difference", "relative"))
    null, relative = read_hypothesis(alternative, null), scale == "relative"
    named, independent = cycles.read_seasons(seasons), read_independence(dependence)
    table = read_table(x, time)
    if table.groups is not None:
        raise ValueError("change_test takes one record, not a sampler's chains.")
    rows = _row_labels(x, table)
    others = None if controls is None else _read_controls(controls, rows, table, time)
    found: dict[int, Counterfactual | str] = {}
    for piece in table.pieces():
        found |= _of_piece(piece, rows, others, at, named, independent)
    changes = Changes(table, found, relative, null)
    changes.issue_warnings()
    title = f"{'Lift' if relative else 'Change'} from {at} on"
    planner, traces = partial(_follow_up, changes), partial(_traces, changes)
    return ChangeTestResult(null, alternative, title, changes, planner, traces, named, independent)


def _traces(changes: Changes) -> list[Trace]:
    names = changes.layout.row_labels() if changes.shape else [changes.name]
    return [
        Trace(names[series], fit.record.times, fit.record.values, fit.expected(), fit.record.first)
        for series, fit in changes.fits.items()
        if series < SHOWN
    ]


def _follow_up(changes: Changes) -> FollowUp:
    note = (
        "The size counts the run after the change, and any controls stay near where they are. "
        "Where the level wanders, a longer run can be less precise, so the test takes the planned "
        "length and no more."
    )
    limits = dict.fromkeys(changes.fits, _LIMIT)
    test = "change_test, for a lift" if changes.is_relative else "change_test"
    return FollowUp(changes.curve(), test, (note,), limits, dependence=changes)


@np.errstate(all="ignore")
def _try(record: Record, named: cycles.Named, independent: bool) -> Counterfactual | str:
    try:
        return Counterfactual(record, named, independent)
    except ValueError as fault:
        return str(fault)


def _of_piece(
    piece: Piece,
    rows: pd.Index,
    controls: pd.DataFrame | None,
    at: Hashable,
    named: cycles.Named,
    independent: bool,
) -> dict[int, Counterfactual | str]:
    if piece.values is None:
        return dict.fromkeys(piece.series.tolist(), piece.note)
    times = rows if piece.grid is None else piece.grid.step_times()
    others, names = np.empty((len(times), 0)), []
    if controls is not None:
        aligned = controls if controls.index.equals(times) else controls.reindex(times)
        others, names = aligned.to_numpy(float), controls.columns.tolist()
    first = _step_of(at, times, piece.grid is not None)
    return {
        series: _try(
            Record(own.copy(), times, others, names, first, piece.grid), named, independent
        )
        for series, own in zip(piece.series.tolist(), piece.values.T, strict=True)
    }


def _row_labels(data: Data, table: Table) -> pd.Index:
    """Return each row's time, or else its label or its position."""
    if table.times is not None:
        times = table.times
        return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    return (
        pd.DataFrame(as_pandas(data)).index
        if has_labels(data)
        else pd.RangeIndex(len(table.values))
    )


def _step_of(at: Hashable, times: pd.Index, is_sorted: bool) -> int:
    """Return the first step at or after a time."""
    try:
        if not is_sorted and not (times.dtype.kind in "iu" and times.is_monotonic_increasing):
            return int(times.get_loc(at))
        if isinstance(times, pd.DatetimeIndex):
            at = str(at) if isinstance(at, int | np.integer) else at  # a year, not nanoseconds
            start = at.start_time if isinstance(at, pd.Period) else pd.Timestamp(at)
            at = start if start.tz else start.tz_localize(times.tz)
        return int(np.sum(times < at))
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"at={at!r} is no time of x, which runs from {times[0]!r} to {times[-1]!r}."
            + " Give both a time zone, or neither." * bool(getattr(at, "tz", None))
        ) from None


def _read_controls(controls: Data, rows: pd.Index, x: Table, time: Key) -> pd.DataFrame:
    """Return the controls under the times, or else the labels, of x."""
    if isinstance(controls, list | tuple) and all(isinstance(c, pd.Series) for c in controls):
        controls = pd.concat(controls, axis=1)
    if isinstance(controls, str) or (isinstance(controls, list) and isinstance(controls[0], str)):
        raise TypeError(
            "controls takes the series themselves, as in df[['a', 'b']], not their names."
        )
    try:
        names = getattr(controls := as_pandas(controls), "columns", ())
        table = read_table(controls, time if isinstance(time, str) and time in names else None)
    except ValueError as fault:
        raise ValueError(f"controls cannot be used. {fault}") from None
    labels = [table.name] if table.labels is None and not table.shape else table.labels
    frame = pd.DataFrame(table.values, _row_labels(controls, table), labels, copy=True)
    for column, why in table.faults.items():
        raise ValueError(f"The control {frame.columns[column]!r} cannot be used: {why}.")
    if (getattr(frame.index, "tz", None) is None) != (
        getattr(rows, "tz", None) is None
    ) and table.times is not None:
        raise ValueError("Give the times of both x and controls a time zone, or of neither.")
    if np.isinf(table.values).any():
        raise ValueError("controls has an infinite value.")
    if (table.times is None) != (x.times is None) or frame.index.equals(pd.RangeIndex(len(frame))):
        if len(frame) != len(rows):
            raise ValueError(
                f"x has {len(rows):,} rows and controls {len(frame):,}, and they do not both have "
                "times by which to match them."
            )
        frame.index = rows
    return frame if frame.index.is_unique or x.times is None else frame.groupby(level=0).mean()
