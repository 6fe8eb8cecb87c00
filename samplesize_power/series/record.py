"""How many independent values a sample is worth, and how many more its mean needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from samplesize_power._types import Floats, Values
from samplesize_power.data.labels import Layout
from samplesize_power.data.table import read_table
from samplesize_power.dependence import design_effects
from samplesize_power.dependence.acf import KnownAcf
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.chains import Chains, pool_chains
from samplesize_power.dependence.clusters import Clusters
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.model.dependent import SETTLED
from samplesize_power.reporting.memory import draw_memory
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.series.mean_model import Record, SeriesMean
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, check_choice, read_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Method = Literal["auto", "sample"]
_MOST_LAGS = 1000


@dataclass(frozen=True, eq=False, init=False, repr=False)
class EffectiveSampleSize(Reportable, SeriesMean):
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
        suits windows well short of the record.
    time : hashable or array_like, optional
        The column or index level of times, or the times themselves. They may be numbers.
    by : hashable, list or array_like, optional
        The columns or index levels that split a long table into series.

    Warns
    -----
    UnusableSeriesWarning
        If a series is constant, or one among several cannot be used. Its results are NaN.
    UnreliableEstimateWarning
        If a record is too short for its memory.

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=5000).repeat(2)
    >>> e = EffectiveSampleSize(twice)
    >>> e.nobs, round(e.inflation())
    (10000, 2)
    >>> round(e.plan(margin=0.02, alpha=0.05).nobs, -4)
    20000
    """

    _domains: ClassVar = {**SeriesMean._domains, "effective": POSITIVE}

    def __init__(
        self, data: Values, method: Method = "auto", time: Any = None, by: Any = None
    ) -> None:
        check_choice("method", method, ("auto", "sample"))
        table = read_table(data, time, by)
        self._hold(pool_chains(Pilot(table, method), table.pools))

    def _hold(self, dependence: Dependence, std: float = 1.0) -> Self:
        self.__dict__.update(dependence=dependence, _std=std)
        if isinstance(dependence, Pilot | Chains):
            vars(self)["_sample"] = Record()
        if isinstance(dependence, Estimate):
            dependence.issue_warnings()
        return self

    @classmethod
    def from_acf(cls, acf: Values, std: float = 1.0) -> Self:
        """Describe a process by its autocorrelations. It has no record, so no `ess` or `mean`.

        Parameters
        ----------
        acf : array_like
            The autocorrelations from lag 0, so the first is 1. Later ones are zero.
        std : float
            The standard deviation of one value.

        Examples
        --------
        >>> EffectiveSampleSize.from_acf([1, 0.5]).inflation(10)
        1.9
        """
        if np.ndim(std):
            raise ValueError("std must be one number.")
        return cls.__new__(cls)._hold(KnownAcf(acf), read_number("std", std, POSITIVE))

    @classmethod
    def from_clusters(cls, values: Values, groups: Any) -> Self:
        """Estimate what values are worth that come in clusters, of equal sizes or not.

        Parameters
        ----------
        values : array_like, Series or DataFrame
            One row an observation.
        groups : array_like, hashable or list
            Each row's cluster, or the columns or index levels that hold it.

        Examples
        --------
        >>> values = np.arange(10.0).repeat(3)
        >>> round(EffectiveSampleSize.from_clusters(values, groups=values).ess)
        10
        """
        return cls.__new__(cls)._hold(Clusters(values, groups))

    @classmethod
    def from_weights(cls, weights: Values) -> Self:
        """Find what a weighted sample is worth. Effects and margins are in standard deviations.

        Parameters
        ----------
        weights : array_like
            One weight an observation, on any scale.

        Examples
        --------
        >>> round(EffectiveSampleSize.from_weights([1, 1, 2]).ess, 2)
        2.67
        """
        return cls.__new__(cls)._hold(design_effects.from_weights(weights))

    @classmethod
    def from_duplicates(cls, records: Values) -> Self:
        """Find what a sample with copies is worth. Effects and margins are in standard deviations.

        Parameters
        ----------
        records : array_like, Series or DataFrame
            Ids, or whole rows. Equal ones are taken as copies, so do not pass an outcome alone.

        Examples
        --------
        >>> EffectiveSampleSize.from_duplicates(["a", "b", "c"] * 2).ess
        3.0
        """
        return cls.__new__(cls)._hold(design_effects.from_duplicates(records))

    # The record.

    @property
    def _record(self) -> Estimate:
        if not isinstance(self.dependence, Estimate):
            raise AttributeError(
                "from_acf describes a process, and has no record. Give a size, as in "
                "effective_nobs(nobs) or solve_precision(nobs=..., alpha=...)."
            )
        return self.dependence

    @property
    def _layout(self) -> Layout:
        labels = self.dependence.labels
        return Layout(self.dependence.shape, () if labels is None else (labels,))

    @property
    def ess(self) -> Values:
        """The effective sample size of each series, ``nobs / inflation()``."""
        return self._layout.restore(self._record.nobs / self._record.record_inflation, "ess")

    @property
    def nobs(self) -> Values:
        """The number of values observed in each series."""
        return self._layout.restore(self._record.nobs, "nobs")

    @property
    def mean(self) -> Values:
        """The mean of each series."""
        return self._layout.restore(self._record.mean, "mean")

    @property
    def std_error(self) -> Values:
        """The standard error of each mean."""
        return self._layout.restore(self._record.std_error, "std_error")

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
        """
        if isinstance(record := self._record, design_effects.Kish):
            raise ValueError("Weights and ids hold no values, so there is no mean to estimate.")
        d, layout = self._design({"alpha": alpha})
        margin = -stdtrit(record.df[d.series], d.alpha / 2) * record.std_error[d.series]
        return layout.interval(record.mean[d.series] - margin, record.mean[d.series] + margin)

    # Other sizes.

    def inflation(self, nobs: Values | None = None) -> Values:
        """Return the variance of a mean over that of a mean of as many independent values.

        Parameters
        ----------
        nobs : float or array_like, optional
            A number of consecutive values without gaps, which may exceed the record. By default
            the record itself, gaps included; for `from_acf`, the limit of long records.
        """
        if nobs is None and isinstance(self.dependence, Estimate):
            return self._layout.restore(self._record.record_inflation, "inflation")
        d, layout = self._design({"nobs": SETTLED if nobs is None else nobs})
        return layout.restore(self._inflation_at(d), "inflation")

    def effective_nobs(self, nobs: Values) -> Values:
        """Return the number of independent values that `nobs` consecutive ones are worth."""
        d, layout = self._design({"nobs": nobs})
        return layout.restore(d.nobs / self._inflation_at(d), "effective_nobs")

    @np.errstate(all="ignore")
    def required_nobs(self, effective: Values) -> Values:
        """Return the first size from which every record is worth `effective` independent values."""
        d, layout = self._design({"effective": effective})
        equation: Any = self._equation("precision")
        return layout.restore(equation.required(d.effective, d), "nobs")

    def _inflation_at(self, d: Design) -> Floats:
        return self.dependence.inflation(np.minimum(d.nobs, SETTLED), d.series)

    # Reports.

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each series."""
        if not isinstance(record := self.dependence, Estimate):
            return pd.DataFrame({"inflation": [self.inflation()], "std": self._std})
        columns = {
            "nobs": record.nobs,
            "ess": record.nobs / record.record_inflation,
            "inflation": record.record_inflation,
        }
        if not isinstance(record, design_effects.Kish):
            columns |= {"mean": record.mean, "std": record.std, "std_error": record.std_error}
        index = self._layout.row_labels() if record.name is None or record.shape else [record.name]
        return pd.DataFrame(columns, index)

    def _report(self) -> Report:
        frame, name = self.to_frame(), getattr(self.dependence, "name", None)
        table = frame if self.dependence.shape else frame.astype(object).iloc[0]
        title = "Effective sample size" + ("" if name is None else f" of {name}")
        return Report(title, table, [self._factor.description, *self._factor.caveats()])

    def plot(self, axes: "Sequence[Axes] | None" = None) -> "Figure":
        """Plot the autocorrelations, and the inflation factor against the number of values.

        It shows up to ten series, and the sample autocorrelations of their first 100,000 steps.

        Parameters
        ----------
        axes : pair of matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure
        """
        dependence: DependenceLike = self.dependence
        if isinstance(dependence, design_effects.FixedEstimate):
            raise ValueError("A design effect has no lags, and is the same at every size.")
        known = isinstance(dependence, KnownAcf)
        longest = 20 * dependence.knots[-1] if known else dependence.nobs.max()
        acf = dependence.acf(int(min(longest // (20 if known else 2), _MOST_LAGS)))
        shown = np.arange(acf.shape[1])
        # Lags with nothing but noise would squeeze the rest against the axis.
        noise = 0.01
        if not known:
            nobs = np.maximum(dependence.nobs[shown], 1)
            # Bartlett's error takes a lasting cycle for noise, hence the cap.
            noise = (4 * np.sqrt((2 * (acf**2).cumsum(axis=0) - 1) / nobs)).clip(noise, 0.35)
        last = np.flatnonzero((abs(acf) > noise).any(axis=1)).max(initial=0)
        sizes = np.unique(np.geomspace(1, longest, 400).round())
        named = dependence.shape or getattr(dependence, "name", None) is not None
        names = self.to_frame().index.tolist() if named else None
        inflation = dependence.inflation(sizes[:, None], shown)
        return draw_memory(names, acf[: 3 * last + 11], sizes, inflation, axes)
