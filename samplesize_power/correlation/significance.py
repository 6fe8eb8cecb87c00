"""A test of the correlation between two series that were recorded in sequence."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Data, Many
from samplesize_power.correlation.fisher import CorrelationFisherPower
from samplesize_power.data.pairs import read_pairs
from samplesize_power.dependence.cycles import Seasons
from samplesize_power.dependence.pair import Pair, Pairs, measure_pair
from samplesize_power.dependence.products import PairEstimate
from samplesize_power.exceptions import UnusableSeriesWarning, warn
from samplesize_power.model.results import PilotResult, read_independence
from samplesize_power.reporting.report import Report
from samplesize_power.reporting.traces import SHOWN, draw_scatters
from samplesize_power.solving.domains import (
    ALTERNATIVES,
    CORRELATION,
    PROBABILITY,
    check_choice,
    read_number,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Method = Literal["pearson", "spearman"]


@dataclass(frozen=True, repr=False, eq=False)
class CorrelationTestResult(PilotResult[float | Many]):
    """The result of `correlation_test`, and the pilot of its follow-up.

    It unpacks to ``statistic, pvalue``, and a correlation model takes it as `dependence`. For
    several pairs, each figure has one element a pair.

    Attributes
    ----------
    null : float
        The correlation under the null hypothesis. A plan's effect is the true correlation itself.
    alternative, method : str
        The side on which the test looked, and the coefficient.

    See Also
    --------
    CorrelationFisherPower : The model behind the plans.

    References
    ----------
    Afyouni, Smith and Nichols, "Effective degrees of freedom of the Pearson's correlation
    coefficient under autocorrelation", NeuroImage 199 (2019).

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> result = correlation_test(x, x + noise)
    >>> round(result.estimate, 1), round(result.std_error, 2)
    (0.7, 0.02)
    """

    null: float
    alternative: Alternative
    method: Method
    dependence: Pairs
    _names: list[tuple[Hashable, Hashable]]

    @property
    def _each(self) -> list[PairEstimate]:
        return [pair.estimate for pair in self.dependence.pairs]

    def _figure(self, name: str, values: Iterable[float]) -> float | Many:
        return self.dependence.layout.restore(np.array(list(values)), name)

    @property
    def estimate(self) -> float | Many:
        """The correlation. Where the series share a cycle, that of the departures from it."""
        return self._figure("estimate", (pair.correlation for pair in self._each))

    @property
    def statistic(self) -> float | Many:
        """The correlation too, as in scipy."""
        return self.estimate

    @property
    def std_error(self) -> float | Many:
        """The standard error of the correlation."""
        return self._figure("std_error", (pair.std_error for pair in self._each))

    @property
    def pvalue(self) -> float | Many:
        """The p-value of the hypothesis that the correlation is `null`."""
        pvalues = (pair.pvalue(self.alternative, self.null) for pair in self._each)
        return self._figure("pvalue", pvalues)

    @property
    def plain_correlation(self) -> float | Many:
        """The correlation of the values as they are, cycles included."""
        return self._figure("plain_correlation", (pair.plain for pair in self.dependence.pairs))

    @property
    def nobs(self) -> int | Many:
        """The number of pairs of values."""
        return self._figure("nobs", (pair.nobs for pair in self._each))

    @property
    def ess(self) -> float | Many:
        """The number of independent normal pairs that they are worth."""
        return self._figure("ess", (pair.ess for pair in self._each))

    @cached_property
    def _follow_up(self) -> CorrelationFisherPower:
        model = CorrelationFisherPower(
            null=self.null, method=self.method, dependence=self.dependence
        )
        self.dependence.warn_of_plans()
        return model

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float] | pd.DataFrame:
        """Return a two-sided interval for the correlation.

        Parameters
        ----------
        alpha : float
            One minus the confidence.

        Returns
        -------
        tuple of float or DataFrame
            The lower and the upper end; for several pairs, one row each.

        Examples
        --------
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
        >>> lower, upper = correlation_test(x, x + noise).conf_int()
        >>> lower < 0.5**0.5 < upper
        True
        """
        alpha, layout = read_number("alpha", alpha, PROBABILITY), self.dependence.layout
        ends = np.transpose([pair.conf_int(alpha) for pair in self._each])
        return layout.interval(*ends.reshape(2, *layout.shape))

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the result.

        Returns
        -------
        DataFrame
            One row for each pair of series.

        Examples
        --------
        >>> len(correlation_test(np.random.default_rng(0).normal(size=(500, 4))).to_frame())
        6
        """
        ends = np.transpose([pair.conf_int() for pair in self._each])
        columns = {"correlation": self.estimate, "std_error": self.std_error}
        columns |= dict(zip(["lower 95%", "upper 95%"], ends, strict=True))
        columns |= {"pvalue": self.pvalue, "nobs": self.nobs, "ess": self.ess}
        columns["plain correlation"] = self.plain_correlation
        flat = {name: np.ravel(column) for name, column in columns.items()}
        return pd.DataFrame(flat, self.dependence.layout.row_labels())

    def plot(self, ax: Axes | None = None) -> Figure:
        """Plot y against x, less any cycles that they share, with the line of least squares.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure has a panel for each of the first four pairs.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = correlation_test(*np.random.default_rng(0).normal(size=(2, 100))).plot()
        """
        values = [pair.values for pair in self.dependence.pairs[:SHOWN]]
        return draw_scatters(values, self._names[:SHOWN], ax)

    def _faults(self, unusable: bool) -> list[str]:
        """Say which pairs give NaN, or else which can show next to nothing."""
        verdict = "The correlation is NaN. Of x or y" if unusable else "The pair needs care"
        found = [
            (names, pair.fault or f"{verdict}: {pair.estimate.weakness()}.")
            for names, pair in zip(self._names, self.dependence.pairs, strict=True)
            if pair.estimate.weakness() and np.isnan(pair.estimate.ess) == unusable
        ]
        if not found:
            return []
        names, fault = found[0]
        which = f"Of {len(found):,} such pairs, {names!r} is the first. " * len(
            self.dependence.shape
        )
        return [which + fault]

    def _report(self) -> Report:
        table = self.to_frame()
        if not (abs(table["plain correlation"] - table["correlation"]) > 0).any():
            table = table.drop(columns="plain correlation")
        against = f" against {self.null:.6g}" * bool(self.null)
        return Report(
            f"{self.method.title()} correlation test{against}, {self.alternative}",
            table if self.dependence.shape else table.iloc[0],
            [self.dependence.description, *self._faults(True), *self._faults(False)],
        )


def correlation_test(
    x: Data,
    y: Data | None = None,
    alternative: Alternative = "two-sided",
    *,
    null: float = 0,
    seasons: Seasons = "auto",
    method: Method = "pearson",
    time: Hashable | Data = None,
    dependence: Literal[1] | None = None,
) -> CorrelationTestResult:
    """Test the correlation of two series, allowing for memory, cycles and a relation that varies.

    Parameters
    ----------
    x, y : array_like, Series or DataFrame
        Two Series are paired by label, and anything else by position. An index of times sets
        the order and the grid. A time at which either is missing is a gap. Series with
        different steps, such as months and days, are refused: resample the finer one. A frame
        alone gives every pair of its columns, and with `y`, each of its columns against each of y.
    alternative : {"two-sided", "larger", "smaller"}
        The side of `null` on which the test looks.
    null : float
        The correlation under the null hypothesis.
    seasons : "auto", None, str, float or list
        By default, where the two share a cycle, the test concerns their departures from it. Name
        the cycles as for `EffectiveSampleSize`, or pass None to keep them in.
    method : {"pearson", "spearman"}
        The coefficient. Spearman's is that of the ranks, which extreme values sway less.
    time : label or array_like, optional
        The times of the rows, if the index does not hold them.
    dependence : 1, optional
        Says that the pairs are independent and normal, which gives the usual t test.

    Returns
    -------
    CorrelationTestResult
        With `estimate`, `std_error`, `pvalue`, ``conf_int()`` and ``plan()``. If a series is
        constant the figures are NaN, with an `UnusableSeriesWarning`.

    See Also
    --------
    CorrelationFisherPower : Plans with controls, or without a pilot.
    scipy.stats.pearsonr, scipy.stats.spearmanr : The tests for independent pairs.

    Notes
    -----
    This is the usual t test, at the number of independent pairs that the data are worth. That
    number comes from the correlations of one series with all shifts of the other, and is reduced
    where the influence values show more variance: if the two are large at the same times, or their
    relation drifts or rests on a few days. The p-values of several pairs are not adjusted.

    References
    ----------
    Afyouni, Smith and Nichols, "Effective degrees of freedom of the Pearson's correlation
    coefficient under autocorrelation", NeuroImage 199 (2019).

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000)).repeat(2, axis=1)
    >>> result = correlation_test(x, x + noise)
    >>> round(result.estimate, 1), round(result.nobs / result.ess), result.pvalue < 0.05
    (0.7, 2, True)
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_choice("method", method, ("pearson", "spearman"))
    null = read_number("null", null, CORRELATION)
    ranked, independent = method == "spearman", read_independence(dependence)
    tables = read_pairs(x, y, time)
    pairs = []
    for table in tables.values():
        try:
            pairs.append(measure_pair(table, seasons, ranked, independent))
        except ValueError as error:
            if len(tables) == 1:
                raise
            pairs.append(Pair.unusable(str(error)))
    labels = pd.MultiIndex.from_tuples(tables, names=["x", "y"]) if len(pairs) > 1 else None
    result = CorrelationTestResult(null, alternative, method, Pairs(pairs, labels), list(tables))
    for fault in result._faults(unusable=True):
        warn(fault, UnusableSeriesWarning)
    return result
