"""A test of the correlation between two series that were recorded in sequence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Values
from samplesize_power.data.pairs import read_pair
from samplesize_power.dependence.pair import PairEstimate, estimate_pair
from samplesize_power.exceptions import UnusableSeriesWarning, warn
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.solving.domains import ALTERNATIVES, PROBABILITY, check_choice, read_number


@dataclass(frozen=True, repr=False, eq=False)
class CorrelationTestResult(Reportable):
    """The result of `correlation_test`. It unpacks to ``statistic, pvalue``, as scipy's does.

    A correlation model takes it as `dependence`.

    Attributes
    ----------
    statistic : float
        Pearson's correlation.
    pvalue : float
        The p-value of the hypothesis that the series are unrelated.
    nobs : int
        The number of pairs.
    ess : float
        The number of independent pairs that they are worth.
    alternative : str
        The side on which the test looked.
    """

    statistic: float
    pvalue: float
    nobs: int
    ess: float
    alternative: Alternative
    dependence: PairEstimate

    def __iter__(self) -> Iterator[float]:
        return iter((self.statistic, self.pvalue))

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Return a two-sided interval for the correlation, with confidence ``1 - alpha``."""
        return self.dependence.conf_int(read_number("alpha", alpha, PROBABILITY))

    def _report(self) -> Report:
        figures = {"correlation": self.statistic, "pvalue": self.pvalue}
        figures |= dict(zip(["lower 95%", "upper 95%"], self.conf_int(), strict=True))
        figures |= {"nobs": self.nobs, "ess": self.ess}
        notes = [self.dependence.description, *self.dependence.caveats()]
        return Report(f"Correlation test, {self.alternative}", pd.Series(figures), notes)


def correlation_test(
    x: Values, y: Values, alternative: Alternative = "two-sided"
) -> CorrelationTestResult:
    """Test Pearson's correlation between two series, allowing for the memory of both.

    Parameters
    ----------
    x, y : array_like or Series
        Two Series are paired by label, and anything else by position. An index of times sets
        the order and the grid. A time at which either is missing is a gap. Series with
        different steps, such as months and days, are refused: resample the finer one.
    alternative : {"two-sided", "larger", "smaller"}
        The side of zero on which the test looks.

    Returns
    -------
    CorrelationTestResult
        With `statistic`, `pvalue`, `ess` and ``conf_int()``. If a series is constant these are
        NaN, with an `UnusableSeriesWarning`.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000)).repeat(2, axis=1)
    >>> result = correlation_test(x, x + noise)
    >>> round(result.statistic, 1), 1.3 < result.nobs / result.ess < 1.7, result.pvalue < 0.05
    (0.7, True, True)
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    pair = estimate_pair(read_pair(x, y))
    if np.isnan(pair.ess):
        warn(f"The correlation is NaN. Of x or y: {pair.caveat(0)}.", UnusableSeriesWarning)
    pvalue = pair.test(alternative)[1]
    return CorrelationTestResult(pair.correlation, pvalue, pair.nobs, pair.ess, alternative, pair)
