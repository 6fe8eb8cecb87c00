"""How many independent values a sample is worth, and how many more its mean needs."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from samplesize_power._types import Data, Floats, Many, Values, broadcasts
from samplesize_power.data.keys import Key
from samplesize_power.data.labels import Layout
from samplesize_power.data.table import read_table
from samplesize_power.dependence import design_effects
from samplesize_power.dependence.acf import KnownAcf
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.chains import pool_chains
from samplesize_power.dependence.clusters import Clusters, StatedClusters
from samplesize_power.dependence.column import Column
from samplesize_power.dependence.cycles import Seasons
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.sampling import SETTLED, SamplingCurve, mean_curve
from samplesize_power.dependence.warmup import Warmup, without_warmup
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.pilot import CurveModel
from samplesize_power.reporting.memory import draw_memory
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.series.quantile import QuantileEstimate
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, check_choice, read_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Method = Literal["auto", "sample"]
#: A summary shows the adjusted mean too where its standard error differs by more than this factor.
_MUCH = 1.15
#: A plot marks this many cycles.
_MARKED = 4
_MEANINGS = {
    "power": "The test is whether the new record's own interval excludes the null.",
    "precision": (
        "The margin is how far the mean of the planned record may lie from the true mean. That "
        "record's own interval is about as wide, unless the record is shorter than the pilot."
    ),
}


def _warned(estimate: Estimate) -> Estimate:
    estimate.issue_warnings(in_full=False)
    return estimate


@dataclass(frozen=True, eq=False, init=False, repr=False)
class EffectiveSampleSize(Reportable, CurveModel):
    """The number of independent values that each series is worth, for its mean.

    It is also a model of that mean: effects and margins are in the data's units, and a plan is
    for a record without gaps. Any model takes it as `dependence`.

    Parameters
    ----------
    data : array_like, Series or DataFrame
        One row a time and one column a series. An index of times, or else a frame's one column
        of dates, sets the order and the grid; without either, the rows do. NaN and absent times
        are gaps.
    method : {"auto", "sample"}
        Fit the dependence at several time scales, or sum plain sample autocorrelations, which
        suits windows well short of the record and looks for no cycles.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves. They may be numbers.
    by : hashable, list or array_like, optional
        The columns or index levels that split a long table into series.
    seasons : "auto", None, str, float or list
        The fixed cycles to allow for. By default they are found: the day, the week and the year
        from the dates, and any other that makes a sharp peak in the spectrum. To settle them,
        give one or more of ``"day"``, ``"week"``, ``"year"`` and periods in steps, or None.
    chains : hashable or array_like, optional
        The dimension, column or index level that tells a sampler's chains apart, to pool them. For
        an array, it may be the number of an axis.
    warmup : int or "auto", optional
        The steps to drop from the start of each series or chain. With ``"auto"``, each is cut where
        the rest has the least standard error, within its first half.

    Warns
    -----
    UnusableSeriesWarning
        If a series is constant, or one among several cannot be used. Its results are NaN.
    UnreliableEstimateWarning
        If a record has a trend, starts with a warm-up, or has one value that carries most of its
        variance. Long memory and too short a record are caveats in the summary, and warn in plans.

    See Also
    --------
    effective_sample_size : The bare figure, also for windows and fields.
    mean_test, trend_test : Whether a mean has changed, and how long a record would show it.

    Notes
    -----
    A series is taken as fixed cycles plus stationary noise. The figures describe the plain mean,
    with the phase of each cycle unknown; `adjusted` describes the mean over whole cycles.

    References
    ----------
    Jung, "sample size", Dictionary of Applied Machine Learning, for the variance of a dependent
    mean.

    The Stan Reference Manual, "Effective Sample Size", for its limit in a long record.

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=5000).repeat(2)
    >>> e = EffectiveSampleSize(twice)
    >>> e.nobs, round(e.inflation())
    (10000, 2)
    >>> round(e.plan(margin=0.02, alpha=0.05).nobs, -4)
    20000
    """

    _domains: ClassVar = {**CurveModel._domains, "effective": POSITIVE}
    _terms = Terms("test of the mean", "distance of the mean from the null", "values", "mean")

    def __init__(
        self,
        data: Data | Dependence,
        method: Method = "auto",
        time: Key = None,
        by: Key = None,
        *,
        seasons: Seasons = "auto",
        chains: Key = None,
        warmup: Warmup = None,
    ) -> None:
        check_choice("method", method, ("auto", "sample"))
        if isinstance(data, np.ndarray) and isinstance(chains, int | np.integer) and data.ndim > 1:
            apart = np.moveaxis(data, int(chains), 0)
            data, chains = np.concatenate(apart), np.arange(len(apart)).repeat(apart.shape[1])
        if not isinstance(data, Dependence):
            table = without_warmup(read_table(data, time, by, chains), warmup)
            data = _warned(pool_chains(Pilot(table, method, seasons), table))
        super().__init__(dependence=data)

    def _make_curve(self) -> SamplingCurve:
        if self._estimate is not None:
            self._estimate.warn_of_plans()
        curve = mean_curve(self._dependence, own_units=True)
        return curve if self._std is None else replace(curve, std=self._std)

    def _basis(self, question: Question) -> Basis:
        record = self._estimate
        if not (self._std if record is None else record.has_values):
            units = "Effects and margins are in standard deviations."
            return Basis([f"The mean is close to normal. {units}"])
        notes = ["The mean is close to normal, and new values vary as much as those described."]
        if record is not None and record.is_serial:
            notes.append(_MEANINGS[question])
        elif self._dependence.clusters is not None:
            notes += self._allowance
        return Basis(notes)

    @classmethod
    def from_acf(cls, acf: Values, std: float = 1.0) -> Self:
        """Describe a process by its autocorrelations. It has no record, so no `ess` or `mean`.

        Parameters
        ----------
        acf : array_like
            The autocorrelations from lag 0, so the first is 1. Later ones are zero.
        std : float
            The standard deviation of one value.

        Returns
        -------
        EffectiveSampleSize

        Examples
        --------
        >>> EffectiveSampleSize.from_acf([1, 0.5]).inflation(10)
        1.9
        """
        if np.ndim(std):
            raise ValueError("std must be one number.")
        return cls(KnownAcf(acf, read_number("std", std, POSITIVE)))

    @classmethod
    def from_icc(cls, icc: Values, size: Values, cv: Values = 0) -> Self:
        """Describe clusters of a known kind, with no data. Effects are in standard deviations.

        Parameters
        ----------
        icc : float or array_like
            The intraclass correlation.
        size : float or array_like
            The mean number of values in a cluster.
        cv : float or array_like
            The standard deviation of the clusters' sizes, over their mean. A plan then names an
            analysis that weights the clusters.

        Returns
        -------
        EffectiveSampleSize

        Examples
        --------
        >>> EffectiveSampleSize.from_icc(0.05, 21).inflation()
        2.0
        """
        return cls(StatedClusters(icc, size, cv))

    @classmethod
    def from_clusters(cls, values: Data, groups: Key) -> Self:
        """Estimate the effective size of values that come in clusters, of equal sizes or not.

        Parameters
        ----------
        values : array_like, Series or DataFrame
            One row an observation.
        groups : array_like, hashable or list
            Each row's cluster, or the column or index level that holds it. A list names several
            levels: of nested ones the outermost counts, and crossed ones all count.

        Returns
        -------
        EffectiveSampleSize

        Examples
        --------
        >>> values = np.arange(10.0).repeat(3)
        >>> round(EffectiveSampleSize.from_clusters(values, groups=values).ess)
        10
        """
        return cls(_warned(Clusters(values, groups)))

    @classmethod
    def from_weights(cls, weights: Data) -> Self:
        """Find what a weighted sample is worth. Effects and margins are in standard deviations.

        Parameters
        ----------
        weights : array_like
            One weight an observation, on any scale.

        Returns
        -------
        EffectiveSampleSize

        Examples
        --------
        >>> round(EffectiveSampleSize.from_weights([1, 1, 2]).ess, 2)
        2.67
        """
        return cls(_warned(design_effects.from_weights(weights)))

    @classmethod
    def from_duplicates(cls, records: Data) -> Self:
        """Find what a sample with copies is worth. Effects and margins are in standard deviations.

        Parameters
        ----------
        records : array_like, Series or DataFrame
            Ids, or whole rows. Equal ones are taken as copies, so do not pass an outcome alone.

        Returns
        -------
        EffectiveSampleSize

        Examples
        --------
        >>> EffectiveSampleSize.from_duplicates(["a", "b", "c"] * 2).ess
        3.0
        """
        return cls(_warned(design_effects.from_duplicates(records)))

    # The record.

    @property
    def _estimate(self) -> Estimate | None:
        """The record, which a process that was only described lacks."""
        return found if isinstance(found := self._dependence, Estimate) else None

    @property
    def _std(self) -> float | None:
        """The standard deviation of such a process, if it has units."""
        return found.std if isinstance(found := self._dependence, KnownAcf) else None

    @property
    def _record(self) -> Estimate:
        if self._estimate is None:
            raise AttributeError(
                "from_acf and from_icc describe a process, which has no record. Give a size, as in "
                "effective_nobs(nobs) or solve_precision(nobs=..., alpha=...)."
            )
        return self._estimate

    @property
    def _layout(self) -> Layout:
        return self._dependence.layout

    @property
    def ess(self) -> float | Many:
        """The effective sample size of each series, ``nobs / inflation()``."""
        return self._layout.restore(self._record.nobs / self._record.record_inflation, "ess")

    @property
    def nobs(self) -> float | Many:
        """The number of values observed in each series."""
        return self._layout.restore(self._record.nobs, "nobs")

    @property
    def mean(self) -> float | Many:
        """The mean of each series."""
        return self._layout.restore(self._record.mean, "mean")

    @property
    def std_error(self) -> float | Many:
        """The standard error of each mean."""
        return self._layout.restore(self._record.std_error, "std_error")

    @property
    def df(self) -> float | Many:
        """The degrees of freedom of each standard error."""
        return self._layout.restore(self._record.df, "df")

    @property
    def seasons(self) -> pd.DataFrame:
        """A row for each cycle: its `period` in steps, its `days`, and its `share` of the variance.

        Examples
        --------
        >>> days = pd.date_range("2024-01-01", periods=140)
        >>> noise = np.random.default_rng(0).normal(size=140)
        >>> visits = pd.Series(noise - 4 * (days.day_of_week > 4), days)
        >>> EffectiveSampleSize(visits).seasons.round(1)
               period  days  share
        cycle
        week      7.0   7.0    0.8
        """
        return self._record.cycles()

    @cached_property
    def adjusted(self) -> Self:
        """The same for the mean over whole cycles, in which each part has its due weight.

        That mean is free of the seasons that the record has too many or too few of, and its
        plans are in whole cycles. Without cycles it is the plain mean.

        Examples
        --------
        >>> days = pd.date_range("2024-01-01", periods=26)
        >>> noise = np.random.default_rng(0).normal(size=26)
        >>> e = EffectiveSampleSize(pd.Series(noise + 70 * (days.day_of_week > 4), days))
        >>> round(e.mean), round(e.adjusted.mean)
        (16, 20)
        """
        if self._estimate is None or (estimate := self._estimate.adjust()) is self._estimate:
            return self
        return type(self)(estimate)

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float] | pd.DataFrame:
        """Return a t interval for each mean, which allows for the error of the factor.

        Parameters
        ----------
        alpha : float
            One minus the confidence.

        Returns
        -------
        tuple or DataFrame
            ``(lower, upper)`` for one series; for several, one row each with those columns.

        Examples
        --------
        >>> values = 5 + np.random.default_rng(0).normal(size=400)
        >>> np.round(EffectiveSampleSize(values).conf_int(), 1)
        array([4.9, 5.1])
        """
        if not (record := self._record).has_values:
            raise ValueError("Weights and ids hold no values, so there is no mean to estimate.")
        d, layout = self._design({"alpha": alpha})
        return layout.interval(*record.interval(d.alpha, d.series))

    def quantile(self, q: float) -> QuantileEstimate:
        """Estimate a quantile of each series, such as the median or the 99th percentile.

        Parameters
        ----------
        q : float
            The share of the values that lie below it.

        Returns
        -------
        QuantileEstimate
            With `estimate`, `ess`, ``conf_int()`` and ``plan()``.

        Examples
        --------
        >>> twice = np.random.default_rng(0).normal(size=5000).repeat(2)
        >>> median = EffectiveSampleSize(twice).quantile(0.5)
        >>> round(median.ess, -3), round(median.plan(margin=0.02, alpha=0.05).nobs, -4)
        (5000.0, 30000)
        """
        return QuantileEstimate._of(self._record, q)

    def __getitem__(self, name: Hashable) -> Self:
        """Return the estimate for one series of several, by its label."""
        if not self._record.shape:
            raise KeyError(f"There is no series {name!r}: the estimate is of a single one.")
        position = self._layout.row_labels().get_loc(name)
        if not isinstance(position, int | np.integer):
            raise KeyError(f"{name!r} names several series, not one.")
        return type(self)(Column(self._record, int(position)))

    __iter__ = None  # labels are no positions, so Python must not count through them

    # Other sizes.

    @broadcasts
    def inflation(self, nobs: Values | None = None) -> float | Many:
        """Return the variance of a mean over that of a mean of as many independent values.

        Parameters
        ----------
        nobs : float or array_like, optional
            A number of consecutive values without gaps, which may exceed the record. By default
            the record itself, gaps included; without a record, the limit of long ones.

        Returns
        -------
        float, ndarray, Series or DataFrame

        Examples
        --------
        >>> EffectiveSampleSize.from_acf([1, 0.5]).inflation([2, 10])
        array([1.5, 1.9])
        """
        if nobs is None and self._estimate is not None:
            return self._layout.restore(self._record.record_inflation, "inflation")
        d, layout = self._design({"nobs": SETTLED if nobs is None else nobs})
        return layout.restore(self._inflation_at(d), "inflation")

    @broadcasts
    def effective_nobs(self, nobs: Values) -> float | Many:
        """Return the number of independent values that some consecutive ones are worth.

        Parameters
        ----------
        nobs : float or array_like
            A number of consecutive values without gaps.

        Returns
        -------
        float, ndarray, Series or DataFrame

        Examples
        --------
        >>> EffectiveSampleSize.from_acf([1, 0.5]).effective_nobs(19)
        9.75...
        """
        d, layout = self._design({"nobs": nobs})
        return layout.restore(d.nobs / self._inflation_at(d), "effective_nobs")

    @broadcasts
    @np.errstate(all="ignore")
    def required_nobs(self, effective: Values) -> float | Many:
        """Return the first size from which every record is worth so many independent values.

        Parameters
        ----------
        effective : float or array_like
            The number of independent values.

        Returns
        -------
        float, ndarray, Series or DataFrame

        Examples
        --------
        >>> EffectiveSampleSize.from_acf([1, 0.5]).required_nobs(100)
        199.49...
        """
        d, layout = self._design({"effective": effective, "nobs": 1.0})
        equation = self._along("precision")
        equation = replace(equation, curve=replace(equation.curve.as_known(), least=1.0))
        return layout.restore(equation.required(d.effective, d), "nobs")

    def _inflation_at(self, d: Design) -> Floats:
        return self._dependence.inflation(np.minimum(d.nobs, SETTLED), d.series)

    # Reports.

    def to_frame(self) -> pd.DataFrame:
        """Return the figures as a table.

        Returns
        -------
        DataFrame
            One row for each series. A record in sequence has its `cycles` and its `caveat` too, as
            text that is empty where there is none.

        Examples
        --------
        >>> EffectiveSampleSize.from_weights([1, 1, 1, 3]).to_frame().round(2)
           nobs  ess  inflation
        0     4  3.0       1.33
        """
        if (record := self._estimate) is None:
            limit = {"inflation": np.atleast_1d(self.inflation())}
            std = {} if self._std is None else {"std": self._std}
            return pd.DataFrame(limit | std, self._layout.row_labels())
        columns: dict[str, object] = {
            "nobs": record.nobs,
            "ess": record.nobs / record.record_inflation,
            "inflation": record.record_inflation,
        }
        if record.has_values:
            columns |= {"mean": record.mean, "std": record.std, "std_error": record.std_error}
            columns |= {"df": record.df}
            columns |= dict(zip(["lower 95%", "upper 95%"], record.interval(0.05), strict=True))
        if record.is_serial:
            columns["cycles"] = record.cycle_names()
            columns["caveat"] = [record.caveat(series) or "" for series in range(len(record.nobs))]
        index = (
            self._layout.row_labels()
            if self._series_name is None or record.shape
            else [self._series_name]
        )
        return pd.DataFrame(columns, index)

    @property
    def _series_name(self) -> object:
        return None if self._estimate is None else self._estimate.name

    def _report(self) -> Report:
        frame = self.to_frame().drop(columns=["cycles", "caveat"], errors="ignore")  # in the notes
        if self.adjusted is not self:
            plain, whole = self._record, self.adjusted._record
            if (abs(np.log(plain.std_error / whole.std_error)) > np.log(_MUCH)).any():
                frame = frame.assign(adjusted_mean=whole.mean, adjusted_std_error=whole.std_error)
        table = frame if self._dependence.shape else frame.astype(object).iloc[0]
        title = "Effective sample size" + (
            "" if self._series_name is None else f" of {self._series_name}"
        )
        return Report(title, table, [self._dependence.description, *self._dependence.caveats()])

    def plot(self, axes: Sequence[Axes] | None = None) -> Figure:
        """Plot the autocorrelations, and the inflation factor against the length of a record.

        It shows up to ten series, and the sample autocorrelations of their first 100,000 steps.
        The factor has a 95% band, cycles are marked, and with dates the axes are in time.

        Parameters
        ----------
        axes : pair of matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> len(EffectiveSampleSize.from_acf([1, 0.6, 0.2]).plot().axes)
        2
        """
        named = self._dependence.shape or self._series_name is not None
        names = self.to_frame().index.tolist() if named else None
        if self._estimate is None:
            return draw_memory(self._dependence, None, names, {}, axes)
        periods = self.seasons.groupby(level="cycle", sort=False)["period"].first()[:_MARKED]
        return draw_memory(self._dependence, self._estimate.nobs, names, periods.to_dict(), axes)
