"""Did a series change at a known time, and how long must it run to show that?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Data
from samplesize_power.data.keys import Key
from samplesize_power.data.table import Piece, Table, read_table
from samplesize_power.dependence import cycles
from samplesize_power.model.results import read_independence
from samplesize_power.reporting.traces import SHOWN, Trace
from samplesize_power.series.alignment import read_at, read_controls, row_labels, steps_around
from samplesize_power.series.counterfactual import Counterfactual, Record
from samplesize_power.series.effects import Changes
from samplesize_power.series.result import SeriesTestResult, read_hypothesis
from samplesize_power.solving.domains import check_choice

#: `placebo` tries at most this many dates.
_PLACEBOS = 40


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
            dates = record.times[starts].rename("at")
            table = Table(np.empty((0, len(dates))), {}, (len(dates),), dates)
            try:
                found = Changes(table, dict(enumerate(tried)), self._found.is_relative, 0.0)
            except ValueError:  # no date can be used
                continue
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
        The first time that the change affects. Without times, the row's label or position. A day
        or a month that holds it counts as affected. A week or an hour that may is left out.
    controls : array_like, Series or DataFrame, optional
        Any number of series over the same times, which the change does not affect. A few gaps in
        one are interpolated before `at`. From then on, such times are left out.
    scale : {"difference", "relative"}
        Whether the estimate is in the data's units, or is a lift: a share of the predicted mean.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `null` on which the test looks.
    null : float
        The change under the null hypothesis. A lift of -0.05 is a fall of 5%.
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
    under many sums of white noise, an AR(1) process and a random walk. Those fits, with no growth,
    steady growth and growth whose rate changes, are averaged by their restricted likelihood, and
    checked against the record's own changes over spans as long as the run. Growth that compounds is
    fitted on the scale of logs. The effect may have any shape.
    As in Welch's test, the run may be louder or quieter than the earlier record, which its own
    changes from step to step show. A lift has Fieller's interval.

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
    if relative and null <= -1:
        raise ValueError(
            f"The null of a lift must be over -1, not {null:g}. A fall of 5% is -0.05."
        )
    rows, start = row_labels(x, table), read_at(at, table)
    others = None if controls is None else read_controls(controls, x, table, time)
    found: dict[int, Counterfactual | str] = {}
    for piece in table.pieces():
        found |= _of_piece(piece, rows, others, start, named, independent)
    changes = Changes(table, found, relative, null)
    changes.issue_warnings()
    title = f"{'Lift' if relative else 'Change'} from {at} on"
    planner, traces = changes.follow_up, partial(_traces, changes)
    return ChangeTestResult(null, alternative, title, changes, planner, traces, named, independent)


def _traces(changes: Changes) -> list[Trace]:
    names = changes.layout.row_labels() if changes.shape else [changes.name]
    return [
        Trace(names[series], fit.record.times, fit.record.values, fit.expected(), fit.record.first)
        for series, fit in changes.fits.items()
        if series < SHOWN
    ]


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
    unsure, first = steps_around(at, times, piece.grid)
    rows_of_series = piece.values.T.copy()
    rows_of_series[:, unsure:first] = np.nan
    records = (
        Record(own, times, others, names, first, piece.grid, unsure < first)
        for own in rows_of_series
    )
    return {
        series: _try(record, named, independent)
        for series, record in zip(piece.series.tolist(), records, strict=True)
    }
