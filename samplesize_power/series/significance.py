"""Tests of a series' mean, of a change in it, and of its trend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from samplesize_power._types import Alternative, Array, Data, Many, Mask
from samplesize_power.data.grid import Grid
from samplesize_power.data.keys import Key
from samplesize_power.data.labels import Layout
from samplesize_power.data.records import Stretches, read_records
from samplesize_power.data.table import Table, read_table
from samplesize_power.dependence.cycles import Seasons
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.distributions.student import t_pvalue
from samplesize_power.model.grammar import Model
from samplesize_power.model.results import PilotResult
from samplesize_power.reporting.report import Report
from samplesize_power.series import terms
from samplesize_power.series.fits import FittedTerms, TermOf
from samplesize_power.series.follow_up import FollowUp
from samplesize_power.series.record import EffectiveSampleSize
from samplesize_power.series.terms import Term
from samplesize_power.solving.domains import (
    ALTERNATIVES,
    POSITIVE,
    PROBABILITY,
    REAL,
    check_choice,
    read_number,
)

Per: TypeAlias = str | float | pd.Timedelta | None
_YEAR = 365.2425
_DAYS = {"century": 100 * _YEAR, "decade": 10 * _YEAR, "year": _YEAR, "quarter": _YEAR / 4}
_DAYS |= {"month": _YEAR / 12, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}
_DAYS |= {"second": 1 / 86400}


@dataclass(frozen=True, repr=False, eq=False)
class SeriesTestResult(PilotResult[float | Many]):
    """The result of `mean_test` or `trend_test`, and the pilot of its follow-up.

    It unpacks to ``statistic, pvalue``. For a frame, each figure has one element a column.

    Attributes
    ----------
    value : float
        What is estimated, under the null hypothesis. A plan's effect is a distance from it.
    alternative : str
        The side on which the test looked.

    See Also
    --------
    mean_test, trend_test : The tests, with their methods.

    Examples
    --------
    >>> result = mean_test(np.random.default_rng(0).normal(10, 2, size=10_000), value=10)
    >>> round(result.estimate, 1), round(result.std_error, 2), result.pvalue > 0.05
    (10.0, 0.02, True)
    >>> round(result.plan(margin=0.1, alpha=0.05).nobs, -3)
    2000
    """

    value: float
    alternative: Alternative
    _title: str
    _found: Estimate
    _planner: Callable[[], Model]

    @cached_property
    def _follow_up(self) -> Model:
        return self._planner()

    @property
    def _layout(self) -> Layout:
        return self._found.layout

    @property
    def _t(self) -> Array:
        return (self._found.mean - self.value) / self._found.std_error

    @property
    def estimate(self) -> float | Many:
        """The mean, the mean of x less that of y, or the slope."""
        return self._layout.restore(self._found.mean, "estimate")

    @property
    def std_error(self) -> float | Many:
        """The standard error of the estimate."""
        return self._layout.restore(self._found.std_error, "std_error")

    @property
    def statistic(self) -> float | Many:
        """The estimate less `value`, in standard errors."""
        return self._layout.restore(self._t, "statistic")

    @property
    def df(self) -> float | Many:
        """The degrees of freedom of the statistic's t distribution."""
        return self._layout.restore(self._found.df, "df")

    @property
    def pvalue(self) -> float | Many:
        """The p-value of the hypothesis that what is estimated equals `value`."""
        return self._layout.restore(t_pvalue(self._t, self._found.df, self.alternative), "pvalue")

    @property
    def nobs(self) -> int | Many:
        """The number of values of x, or of pairs. This is what a plan counts."""
        return self._layout.restore(self._found.nobs, "nobs")

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float] | pd.DataFrame:
        """Return a two-sided interval for what is estimated.

        Parameters
        ----------
        alpha : float
            One minus the confidence.

        Returns
        -------
        tuple of float or DataFrame
            The lower and the upper end; for several series, one row each.

        Examples
        --------
        >>> np.round(mean_test(np.random.default_rng(0).normal(size=10_000)).conf_int(), 2)
        array([-0.01,  0.03])
        """
        return self._layout.interval(*self._ends(read_number("alpha", alpha, PROBABILITY)))

    def _ends(self, alpha: float) -> tuple[Array, Array]:
        found = self._found
        half = -stdtrit(found.df, alpha / 2) * found.std_error
        lower, upper = np.reshape([found.mean - half, found.mean + half], (2, *found.shape))
        return lower, upper

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the result.

        Returns
        -------
        DataFrame
            One row for each series.

        Examples
        --------
        >>> trend_test(np.random.default_rng(0).normal(size=(500, 3))).to_frame().shape
        (3, 8)
        """
        columns = {"estimate": self.estimate, "std_error": self.std_error}
        columns |= dict(zip(["lower 95%", "upper 95%"], self._ends(0.05), strict=True))
        columns |= {name: getattr(self, name) for name in ("statistic", "df", "pvalue", "nobs")}
        flat = {name: np.ravel(column) for name, column in columns.items()}
        return pd.DataFrame(flat, self._layout.row_labels())

    def _report(self) -> Report:
        table = self.to_frame()
        return Report(
            f"{self._title} against {self.value:.6g}, {self.alternative}",
            table if self._found.shape else table.iloc[0],
            [self._found.description, *self._found.caveats()],
        )


def mean_test(
    x: Data,
    y: Data | None = None,
    value: float = 0,
    alternative: Alternative = "two-sided",
    *,
    paired: bool | None = None,
    seasons: Seasons = "auto",
    time: Key = None,
) -> SeriesTestResult:
    """Test the mean of a series, or that of x less that of y, allowing for memory and cycles.

    Parameters
    ----------
    x : array_like, Series or DataFrame
        One row a time and one column a series, read as `EffectiveSampleSize` reads it.
    y : array_like, Series or DataFrame, optional
        What x is compared with: the same columns, or one series for all of them.
    value : float
        The mean, or the difference, under the null hypothesis.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `value` on which the test looks.
    paired : bool, optional
        By default, records that share their times are paired. Records with no time in common,
        such as after and before or the turns of a switchback, are stretches of one process.
        Without times it must be stated: True pairs by label or position, and False takes x to
        follow y.
    seasons : "auto", None, str, float or list
        The cycles, as for `EffectiveSampleSize`. Each part of a cycle gets its due weight, so
        that a stretch with an extra weekend is not taken for a change.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves.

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
    trend_test : For a steady change.
    statsmodels.stats.weightstats.ztest : For independent values.

    Notes
    -----
    One series, or a paired difference, gets the t interval of ``EffectiveSampleSize(x).adjusted``.
    Two stretches get a least-squares fit of their levels and cycles. The memory is estimated from
    the residuals of both, so a short stretch borrows it from a long one.

    A difference between after and before shows that the level changed, not what changed it.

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
    check_choice("alternative", alternative, ALTERNATIVES)
    result = partial(SeriesTestResult, read_number("value", value, REAL), alternative)
    if isinstance(y, Real):
        raise TypeError(f"y must be a series. To test against a number, pass value={y}.")
    if y is None and paired is not None:
        raise ValueError("paired says how x and y are related, but there is no y.")
    records = x if y is None else read_records(x, y, paired, time)
    if not isinstance(records, Stretches):
        mean = EffectiveSampleSize(
            records, time=time if y is None else None, seasons=seasons
        ).adjusted
        title = "Mean" if y is None else "Mean of x less y, pair by pair,"
        return result(title, mean._record, partial(_itself, mean))
    note = "The values of x were taken to follow those of y." * (records.table.times is None)
    fits = _fit(records.table, partial(_difference, records), seasons, note)
    return result("Mean of x less mean of y", fits, partial(_follow_up, fits, "mean_test"))


def trend_test(
    x: Data,
    per: Per = None,
    alternative: Alternative = "two-sided",
    *,
    value: float = 0,
    seasons: Seasons = "auto",
    time: Key = None,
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
        The side of `value` on which the test looks.
    value : float
        The slope under the null hypothesis.
    seasons : "auto", None, str, float or list
        The cycles, as for `EffectiveSampleSize`. They are fitted together with the line.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves.

    Returns
    -------
    SeriesTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()`` and ``plan()``. A plan gives the
        length of the whole record that would detect a slope.

    See Also
    --------
    mean_test : For a change at a known time.
    RegressionPower : For a trend beside other regressors.

    Notes
    -----
    The slope is that of least squares. Its variance comes from the memory of the residuals, with
    an allowance for the slow noise that the line itself absorbs. The noise is taken as
    stationary: for a random walk, test its drift with ``mean_test(x.diff())``.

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
    check_choice("alternative", alternative, ALTERNATIVES)
    value = read_number("value", value, REAL)
    fits = _fit(read_table(x, time), partial(_slope, per), seasons)
    unit = _read_per(per, next(iter(fits.grids), None))[0]
    planner = partial(_follow_up, fits, f"trend_test, with slopes per {unit}")
    return SeriesTestResult(value, alternative, f"Trend per {unit}", fits, planner)


def _itself(model: Model) -> Model:
    return model


def _follow_up(fits: FittedTerms, test: str) -> Model:
    return FollowUp(fits.curve(), test, tuple(fits.notes), fits.limits, dependence=fits)


def _fit(table: Table, term_of: TermOf, seasons: Seasons, note: str = "") -> FittedTerms:
    fits = FittedTerms(table, term_of, seasons, note)
    fits.issue_warnings()
    return fits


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
            f"per={per!r} needs dates, and x has none. Give them as its index or in time=, or "
            "give per as a number of steps."
        )
    return str(per), days / length
