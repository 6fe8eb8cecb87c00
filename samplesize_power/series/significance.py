"""Tests of a series' mean, of a change in it, and of its trend."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Data, Mask
from samplesize_power.data.grid import Grid
from samplesize_power.data.keys import Key
from samplesize_power.data.records import Stretches, read_records
from samplesize_power.data.table import Table, read_table
from samplesize_power.dependence.chains import pool_chains
from samplesize_power.dependence.cycles import Seasons
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.model.grammar import Model
from samplesize_power.model.results import read_independence
from samplesize_power.reporting.traces import SHOWN, Trace
from samplesize_power.series import terms
from samplesize_power.series.fits import FittedTerms
from samplesize_power.series.follow_up import FollowUp
from samplesize_power.series.record import EffectiveSampleSize
from samplesize_power.series.result import SeriesTestResult, read_hypothesis
from samplesize_power.series.terms import Term
from samplesize_power.solving.domains import (
    POSITIVE,
    read_number,
)

Per: TypeAlias = str | float | pd.Timedelta | None
_YEAR = 365.2425
_DAYS = {"century": 100 * _YEAR, "decade": 10 * _YEAR, "year": _YEAR, "quarter": _YEAR / 4}
_DAYS |= {"month": _YEAR / 12, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}
_DAYS |= {"second": 1 / 86400}
_CHAINS = "A sampler's chains are not independent values. Leave dependence out, or pass an array."


def mean_test(
    x: Data,
    y: Data | None = None,
    null: float = 0,
    alternative: Alternative = "two-sided",
    *,
    paired: bool | None = None,
    seasons: Seasons = "auto",
    time: Key = None,
    dependence: Literal[1] | None = None,
) -> SeriesTestResult:
    """Test the mean of a series, or that of x less that of y, allowing for memory and cycles.

    Parameters
    ----------
    x : array_like, Series or DataFrame
        One row a time and one column a series, read as `EffectiveSampleSize` reads it.
    y : array_like, Series or DataFrame, optional
        What x is compared with: the same columns, or one series for all of them.
    null : float
        The mean, or the difference, under the null hypothesis.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `null` on which the test looks.
    paired : bool, optional
        By default, records that share their times, or run side by side in one step, are paired.
        Others, such as after and before or the turns of a switchback, are stretches of one process.
        Without times it must be stated: True pairs by label or position, and False takes x to
        follow y.
    seasons : "auto", None, str, float or list
        The cycles, as for `EffectiveSampleSize`. Each part of a cycle gets its due weight, so
        that a stretch with an extra weekend is not taken for a change.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves.
    dependence : 1, optional
        Says that the values are independent, which gives the t test of least squares. Clearly
        unequal variances still widen it.

    Returns
    -------
    SeriesTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()`` and ``plan()``. A plan lengthens
        x, and holds a y that lies before or after it.

    Raises
    ------
    ValueError
        If a stretch is too short, the records overlap in part, or their relation is not known.

    See Also
    --------
    change_test : After against before, where the series grows or wanders, or has controls.
    trend_test : For a steady change.
    statsmodels.stats.weightstats.ztest : For independent values.

    Notes
    -----
    One series, or a paired difference, gets the t interval of ``EffectiveSampleSize(x).adjusted``.
    Two stretches get a least-squares fit of their levels and cycles. The memory is estimated from
    the residuals of both, so a short stretch borrows it from a long one.

    This is the plain difference of the two means, so growth counts as a difference too.

    References
    ----------
    Jung, "sample size", Dictionary of Applied Machine Learning, for the variance of a dependent
    mean.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(100, 5, size=212)
    >>> sales = pd.Series(noise, pd.date_range("2024-01-01", periods=212))
    >>> result = mean_test(sales["2024-07-01":] + 8, sales[:"2024-06-30"])
    >>> round(result.estimate), round(result.std_error), result.pvalue < 0.001
    (8, 1, True)
    >>> result.plan(effect_size=2, alpha=0.05, power=0.8).duration > pd.Timedelta(days=31)
    True
    """
    null = read_hypothesis(alternative, null)
    result = partial(SeriesTestResult, null, alternative)
    independent = read_independence(dependence)
    if isinstance(y, Real):
        raise TypeError(f"y must be a series. To test against a number, pass null={y}.")
    if y is None and paired is not None:
        raise ValueError("paired says how x and y are related, but there is no y.")
    records = x if y is None else read_records(x, y, paired, time)
    if isinstance(records, Stretches):
        note = "The values of x were taken to follow those of y." * (records.table.times is None)
        fits = FittedTerms(records.table, partial(_difference, records), seasons, independent, note)
        found_apart = _from_fits(fits, "mean_test", "difference in means", null)
        return result("Mean of x less mean of y", *found_apart)
    table = read_table(records, time if y is None else None)
    title = "Mean" if y is None else "Mean of x less y, pair by pair,"
    if independent:
        if table.pools is not None:
            raise ValueError(_CHAINS)
        fits = FittedTerms(table, _level, seasons, True)
        return result(title, *_from_fits(fits, "mean_test", "mean", null))
    found = pool_chains(Pilot(table, seasons=seasons), table)
    mean = EffectiveSampleSize(found).adjusted
    found.issue_warnings(in_full=mean._record.excludes(null))
    shown = table._replace(values=table.values[:, : SHOWN if table.groups is None else None].copy())
    return result(title, mean._record, partial(_itself, mean), partial(_traces, shown, seasons))


def trend_test(
    x: Data,
    per: Per = None,
    alternative: Alternative = "two-sided",
    *,
    null: float = 0,
    seasons: Seasons = "auto",
    time: Key = None,
    dependence: Literal[1] | None = None,
) -> SeriesTestResult:
    """Test the slope of a series in time, allowing for memory and cycles.

    Parameters
    ----------
    x : array_like, Series or DataFrame
        One row a time and one column a series, read as `EffectiveSampleSize` reads it.
    per : str, Timedelta or float, optional
        The time in which the slope is given: "second", "minute", "hour", "day", "week", "month",
        "quarter", "year", "decade", "century", a duration such as "30D", "step" or a number of
        steps. By default a year, or without dates one unit of the times, or else one step.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `null` on which the test looks.
    null : float
        The slope under the null hypothesis.
    seasons : "auto", None, str, float or list
        The cycles, as for `EffectiveSampleSize`. They are fitted together with the line.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves.
    dependence : 1, optional
        Says that the values are independent, which gives the t test of least squares. Clearly
        unequal variances still widen it.

    Returns
    -------
    SeriesTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()`` and ``plan()``. A plan gives the
        length of the whole record that would detect a slope.

    See Also
    --------
    change_test : For a change at a known time.
    RegressionPower : For a trend beside other regressors.

    Notes
    -----
    The slope is that of least squares. Its variance comes from the memory of the residuals, with
    an allowance for the slow noise that the line itself absorbs. A faint random walk under
    the noise widens the interval as far as the record suggests one.
    For a plain random walk, test its drift with ``mean_test(x.diff())``.

    References
    ----------
    The manual of statsmodels, under ``UnobservedComponents``, for a level that wanders.

    Examples
    --------
    >>> months = pd.date_range("1990", periods=360, freq="MS")
    >>> noise = np.random.default_rng(0).normal(0, 0.3, size=360)
    >>> result = trend_test(pd.Series(np.arange(360) / 600 + noise, months), per="decade")
    >>> round(result.estimate, 1), result.pvalue < 0.001
    (0.2, True)
    >>> 150 < result.plan(effect_size=0.1, alpha=0.05, power=0.8).nobs < 300
    True
    """
    null, independent = read_hypothesis(alternative, null), read_independence(dependence)
    fits = FittedTerms(read_table(x, time), partial(_slope, per), seasons, independent)
    unit = _read_per(per, next(iter(fits.grids), None))[0]
    found = _from_fits(fits, f"trend_test, with slopes per {unit}", "slope", null)
    return SeriesTestResult(null, alternative, f"Trend per {unit}", *found)


def _itself(model: Model) -> Model:
    return model


def _follow_up(fits: FittedTerms, test: str, effect: str, null: float) -> Model:
    fits.warn_of_plans()
    return FollowUp(fits.curve(), test, effect, tuple(fits.notes), null, dependence=fits)


def _from_fits(
    fits: FittedTerms, test: str, effect: str, null: float
) -> tuple[Estimate, Callable[[], Model], Callable[[], list[Trace]]]:
    # Memory that the record understates can only mislead where the test rejects.
    fits.issue_warnings(in_full=fits.excludes(null))
    test += ", with dependence=1" * fits.is_independent
    return fits, partial(_follow_up, fits, test, effect, null), fits.traces.copy


def _traces(table: Table, seasons: Seasons) -> list[Trace]:
    return FittedTerms(table, _level, seasons, True).traces


def _level(grid: Grid | None, observed: Mask) -> Term:
    return terms.level(observed)


def _difference(records: Stretches, grid: Grid | None, observed: Mask) -> Term:
    return terms.difference(records.steps_of_x(grid), observed)


def _slope(per: Per, grid: Grid | None, observed: Mask) -> Term:
    stride = _read_per(per, grid)[1]
    steps = np.arange(len(observed), dtype=float)
    if grid is not None and grid.stretch > 1:  # time passes while the record is closed
        times = grid.step_times()
        steps = np.asarray((times - times[0]) / grid.pace, float)
    return terms.slope(stride * steps, observed)


def _read_per(per: Per, grid: Grid | None) -> tuple[str, float]:
    """Return the name of the slope's unit of time, and the length of a step in that unit."""
    days = None if grid is None else grid.days
    if per is None and days is None:
        return ("step", 1.0) if grid is None else ("unit of time", float(grid.pace))
    if per == "step":
        return "step", 1.0
    if isinstance(per, int | float | np.number) and not isinstance(per, np.timedelta64):
        return f"{per:g} steps", 1 / read_number("per", per, POSITIVE)
    per = "year" if per is None else per
    try:
        length = _DAYS.get(str(per)) or pd.Timedelta(per) / pd.Timedelta(days=1)
    except (TypeError, ValueError):
        length = np.nan
    if not length > 0:
        raise ValueError(
            f"per must be one of {', '.join(map(repr, _DAYS))}, 'step', a positive duration such "
            f"as '30D' or a number of steps, not {per!r}."
        )
    if days is None:
        raise ValueError(
            f"per={per!r} needs dates, and x has none. Give them in time= or as its index, "
            "which for years must be called 'year', or give per as a number of steps."
        )
    return str(per), days / length
