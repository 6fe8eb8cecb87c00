"""A test of the correlation between two series that were recorded in sequence."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Data
from samplesize_power.correlation.fisher import CorrelationFisherPower
from samplesize_power.data.pairs import read_pair
from samplesize_power.dependence.cycles import Seasons
from samplesize_power.dependence.pair import measure_pair, warn_of_plans
from samplesize_power.dependence.products import PairEstimate
from samplesize_power.exceptions import UnreliableEstimateWarning, UnusableSeriesWarning, warn
from samplesize_power.model.results import PilotResult
from samplesize_power.reporting.report import Report
from samplesize_power.solving.domains import ALTERNATIVES, PROBABILITY, check_choice, read_number

Method = Literal["pearson", "spearman"]


@dataclass(frozen=True, repr=False, eq=False)
class CorrelationTestResult(PilotResult[float]):
    """The result of `correlation_test`, and the pilot of its follow-up.

    It unpacks to ``statistic, pvalue``, and a correlation model takes it as `dependence`.

    Attributes
    ----------
    estimate, statistic : float
        The correlation. Where the series share a cycle, it is that of the departures from it.
    std_error : float
        Its standard error.
    pvalue : float
        The p-value of the hypothesis that it is zero.
    plain_correlation : float
        The correlation of the values as they are, cycles included.
    nobs : int
        The number of pairs.
    ess : float
        The number of independent normal pairs that they are worth.
    alternative, method : str
        The side on which the test looked, and the coefficient.

    See Also
    --------
    CorrelationFisherPower : The model behind the plans.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> result = correlation_test(x, x + noise)
    >>> round(result.estimate, 1), round(result.std_error, 2)
    (0.7, 0.02)
    """

    statistic: float
    std_error: float
    pvalue: float
    plain_correlation: float
    nobs: int
    ess: float
    alternative: Alternative
    method: Method
    dependence: PairEstimate

    @property
    def estimate(self) -> float:
        """The correlation that was tested."""
        return self.statistic

    @cached_property
    def _follow_up(self) -> CorrelationFisherPower:
        model = CorrelationFisherPower(method=self.method, dependence=self.dependence)
        warn_of_plans(self.dependence)
        return model

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Return a two-sided interval for the correlation.

        Parameters
        ----------
        alpha : float
            One minus the confidence.

        Returns
        -------
        tuple of float
            The lower and the upper end.

        Examples
        --------
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
        >>> lower, upper = correlation_test(x, x + noise).conf_int()
        >>> lower < 0.5**0.5 < upper
        True
        """
        return self.dependence.conf_int(read_number("alpha", alpha, PROBABILITY))

    def _report(self) -> Report:
        figures = {"correlation": self.statistic, "std_error": self.std_error}
        figures |= dict(zip(["lower 95%", "upper 95%"], self.conf_int(), strict=True))
        figures |= {"pvalue": self.pvalue, "nobs": self.nobs, "ess": self.ess}
        if abs(self.plain_correlation - self.statistic) > 0:
            figures["plain correlation"] = self.plain_correlation
        notes = [self.dependence.description]
        if fault := _fault(self.dependence):
            notes.append(fault)
        title = f"{self.method.title()} correlation test, {self.alternative}"
        return Report(title, pd.Series(figures), notes)


def _fault(pair: PairEstimate) -> str | None:
    if np.isnan(pair.ess):
        return f"The correlation is NaN. Of x or y: {pair.caveat(0)}."
    weakness = pair.weakness()
    return weakness and f"The pair needs care: {weakness}."


def correlation_test(
    x: Data,
    y: Data,
    alternative: Alternative = "two-sided",
    *,
    seasons: Seasons = "auto",
    method: Method = "pearson",
    time: Hashable | Data = None,
) -> CorrelationTestResult:
    """Test the correlation of two series, allowing for memory, cycles and shared volatility.

    Parameters
    ----------
    x, y : array_like or Series
        Two Series are paired by label, and anything else by position. An index of times sets
        the order and the grid. A time at which either is missing is a gap. Series with
        different steps, such as months and days, are refused: resample the finer one.
    alternative : {"two-sided", "larger", "smaller"}
        The side of zero on which the test looks.
    seasons : "auto", None, str, float or list
        By default, where the two share a cycle, the test concerns their departures from it. Name
        the cycles as for `EffectiveSampleSize`, or pass None to keep them in.
    method : {"pearson", "spearman"}
        The coefficient. Spearman's is that of the ranks, which extreme values sway less.
    time : label or array_like, optional
        The times of the rows, if the index does not hold them.

    Returns
    -------
    CorrelationTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()`` and ``plan()``. If a series is
        constant the figures are NaN, with an `UnusableSeriesWarning`.

    See Also
    --------
    CorrelationFisherPower : Plans with another null, or without a pilot.
    scipy.stats.pearsonr, scipy.stats.spearmanr : The tests for independent pairs.

    Notes
    -----
    This is the usual t test, at the number of independent pairs that the data are worth. That
    number comes from the correlations of one series with all shifts of the other, and is reduced
    where the two tend to be large at the same times.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000)).repeat(2, axis=1)
    >>> result = correlation_test(x, x + noise)
    >>> round(result.estimate, 1), 1.3 < result.nobs / result.ess < 1.7, result.pvalue < 0.05
    (0.7, True, True)
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_choice("method", method, ("pearson", "spearman"))
    pair, plain = measure_pair(read_pair(x, y, time), seasons, ranked=method == "spearman")
    if fault := _fault(pair):
        warn(fault, UnusableSeriesWarning if np.isnan(pair.ess) else UnreliableEstimateWarning)
    return CorrelationTestResult(
        statistic=pair.correlation,
        std_error=pair.std_error,
        pvalue=pair.pvalue(alternative),
        plain_correlation=plain,
        nobs=pair.nobs,
        ess=pair.ess,
        alternative=alternative,
        method=method,
        dependence=pair,
    )
