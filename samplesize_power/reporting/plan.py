"""The answer to a planning question, with all that it rests on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, Literal, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from samplesize_power._types import Alternative, Floats, Kind, Many, Values
from samplesize_power.data.labels import Layout
from samplesize_power.exceptions import NoSolutionError, NoSolutionWarning, warn
from samplesize_power.reporting.prose import Figures
from samplesize_power.reporting.report import Report, Reportable, format_days
from samplesize_power.solving.domains import (
    POSITIVE,
    Domain,
    as_integers,
    check_choice,
    read_arguments,
    round_up,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Count = TypeVar("Count", covariant=True)
Real = TypeVar("Real", covariant=True)
#: Why one design, or each of many, has no solution.
Reasons: TypeAlias = str | NDArray[np.object_]

_SHOWN_REASONS = 5
_MEANINGS = {
    "guaranteed": "The figure is guaranteed: a proved bound, for any data as assumed below.",
    "exact": "The figure is exact, for data as assumed below.",
    "approximate": "The figure is approximate: it rests on an approximation or an estimate.",
}
_ENROLMENT = {"dropout": Domain(0, 1, "[)"), "prevalence": Domain(0, 1, "(]"), "per_day": POSITIVE}
_MICROSECONDS_A_DAY = 86_400e6


class Account(Protocol):
    """What made a plan, and so can write it up and draw it."""

    def describe(self, plan: SomePlan, enrolled: Figures | None) -> str:
        """Write the paragraph of one design, with the figures of its enrolment if any."""

    def plot(self, plan: SomePlan, ax: Axes | None) -> Figure:
        """Draw the plan on its curve."""


class _Quantities(Generic[Count, Real]):
    """What plans may have, listed so that a type checker can tell a misspelt name."""

    nobs: Count
    nobs1: Count
    nobs2: Count
    nobs_low: Count
    nobs_high: Count
    nobs_per_group: Count
    n_clusters: Count
    n_events: Count
    n_periods: Count
    n_measurements: Count
    size: Count
    population: Count
    pilot_nobs: Count
    additional_nobs: Count
    days: Count
    arms: Count
    k_groups: Count
    n_bins: Count
    vc_dim: Count
    df_num: Count
    df_denom: Count
    effect_size: Real
    margin: Real
    alpha: Real
    power: Real
    ratio: Real
    inflation: Real
    growth: Real
    df: Real
    ddof: Real
    epsilon: Real
    ncc: Real
    power_low: Real
    power_high: Real
    error: Real
    critical: Real
    gap: Real
    regret: Real
    dropout: Real
    prevalence: Real
    per_day: Real
    saved: Real
    true_alpha: Real
    nominal_alpha: Real
    comparison_alpha: Real
    best_ratio: Real
    best_share: Real
    central_power: Real
    effect_std: Real
    std_df: Real
    alternative: Alternative
    duration: pd.Timedelta


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Reportable, _Quantities[Count, Real]):
    """A solved design in whole observations, as a model's ``plan`` returns it.

    Every quantity of the question is an attribute, shaped and labelled like the arguments.

    Attributes
    ----------
    nobs : int or array_like
        The smallest sufficient whole number, or the size that was given. Two-sample plans
        count both groups here, and have `nobs1` and `nobs2` as well.
    power, margin : float or array_like
        The one that the question has, as reached at `nobs`.
    inflation : float or array_like
        The factor by which `nobs` overstates the sample; 1 without dependence.
    df : float or array_like
        The degrees of freedom of the analysis, where it is by t.
    pilot_nobs, additional_nobs, growth : float or array_like
        For a plan from a series or a fit: the pilot's size, how many more are needed, and the
        planned record over the pilot, with any earlier part that the plan holds in both.
    n_clusters : int or array_like
        The clusters in all groups together, for a plan from clusters.
    duration : Timedelta or array_like
        The calendar time that the observations take, closures included, if the pilot has times.
        Two groups are taken to run side by side.
    solved_for : str
        The name of the unknown.
    kind : {"guaranteed", "exact", "approximate"}
        How far the figure can be relied on.
    assumptions : tuple of str
        What the figure takes for granted.

    References
    ----------
    The page "Plans from data" of this package's manual, for the equations behind `explain`.

    Examples
    --------
    >>> from samplesize_power import TTestIndPower
    >>> plan = TTestIndPower().plan(effect_size=0.5, alpha=0.05, power=0.8)
    >>> plan.nobs1, plan.nobs, round(plan.power, 3)
    (64, 128, 0.801)
    """

    model: str
    solved_for: str
    kind: Kind
    assumptions: tuple[str, ...]
    _columns: dict[str, Floats]
    _reasons: Reasons
    _layout: Layout
    #: Gives the size after each step of `explain`.
    _steps: Callable[[], dict[str, Floats]]
    _account: Account
    #: The plan for which this one enrols.
    _planned: Plan[Count, Real] | None = field(default=None, kw_only=True)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            columns = self.__dict__.get("_columns", {})
            if name not in columns:
                raise AttributeError(f"This plan has no {name!r}. It has {', '.join(columns)}.")
            if name != "duration":
                return self._layout.restore(columns[name], name)
            time = _as_time(columns[name])
            return self._layout.restore(time, name) if self._layout.shape else pd.Timedelta(time)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]

    @property
    def nobs_range(self) -> tuple[Count, Count] | None:
        """A 95% range for a solved `nobs` that rests on an estimate, and otherwise None."""
        return (self.nobs_low, self.nobs_high) if "nobs_low" in self._columns else None

    @property
    def reason(self) -> Reasons | pd.Series | pd.DataFrame:
        """Why each row has no solution; an empty string where it has one."""
        return self._layout.restore(np.asarray(self._reasons, object), "reason")

    def explain(self) -> pd.DataFrame:
        """Lead from the textbook's size to the planned one.

        The textbook takes the observations as independent, and a pilot's variance as known.

        Returns
        -------
        DataFrame
            A row for each step that changes the size, with its `factor` on the size and the
            `nobs` so far, in all groups together. Several designs are stacked under their labels.

        Examples
        --------
        >>> from samplesize_power import EffectiveSampleSize, TTestIndPower
        >>> model = TTestIndPower(dependence=EffectiveSampleSize.from_icc(0.02, size=100))
        >>> model.plan(effect_size=0.3, alpha=0.05, power=0.8).explain().round(2)
                            factor     nobs
        step
        textbook               NaN   350.77
        dependence            2.98  1045.29
        degrees of freedom    1.21  1263.81
        rounding              1.11  1400.00
        """
        labels = self._layout.row_labels()
        sizes = pd.DataFrame(self._steps(), range(len(labels)), dtype=float)
        factors = sizes / sizes.shift(axis=1)
        shown = (abs(factors - 1) > 1e-9).any() | (sizes.columns == "textbook")
        columns = {"factor": factors.loc[:, shown], "nobs": sizes.loc[:, shown]}
        index = steps = sizes.columns[shown].rename("step")
        if self._layout.shape:
            index = pd.MultiIndex.from_product([labels.to_flat_index(), steps])
        return pd.DataFrame({name: np.ravel(table) for name, table in columns.items()}, index)

    def enrolment(
        self,
        dropout: Values = 0,
        per_day: Values | None = None,
        lost: Literal["clusters", "members"] = "clusters",
        *,
        prevalence: Values | None = None,
    ) -> Self:
        """Return how many to enrol so that the planned number are left, and the days that takes.

        Parameters
        ----------
        dropout : float or array_like
            The share of those enrolled who give no outcome, for reasons unrelated to it.
        per_day : float or array_like, optional
            The number enrolled a day, in all groups together.
        lost : {"clusters", "members"}
            What drops out of a plan that has clusters. Lost clusters are made up for by more whole
            clusters in each group, which also covers lost members. Otherwise the clusters stay as
            many, and each enrols more members.
        prevalence : float or array_like, optional
            The share of those enrolled whom the plan counts, such as the diseased in a study of a
            test's sensitivity. Their number then reaches the planned one on average.

        Returns
        -------
        Plan
            With the `nobs` to enrol, `nobs1` and `nobs2` if there are two groups, and the whole
            `days` if `per_day` is given.

        Raises
        ------
        NoSolutionError
            If that is more than a finite population holds. Among many designs, such a one is NaN.

        Examples
        --------
        >>> from samplesize_power import TTestIndPower
        >>> plan = TTestIndPower().plan(effect_size=0.5, alpha=0.05, power=0.8)
        >>> enrol = plan.enrolment(dropout=0.2, per_day=25)
        >>> enrol.nobs1, enrol.nobs, enrol.days
        (80, 160, 7)
        """
        check_choice("lost", lost, ("clusters", "members"))
        optional = {"prevalence": prevalence, "per_day": per_day}
        rates = {"dropout": dropout} | {k: v for k, v in optional.items() if v is not None}
        rows = self._layout.restore(np.arange(np.prod(self._layout.shape, dtype=int)))
        d, layout = read_arguments(_ENROLMENT, plan=rows if self._layout.shape else 0, **rates)
        row = np.asarray(d.plan, int)
        planned = {
            name: np.ravel(size)[row] if np.ndim(size) else size
            for name, size in self._columns.items()
            if name.startswith("nobs") or name in ("n_clusters", "population")
        }
        counted = d.get("prevalence", 1)
        sizes = _to_enrol(planned, (1 - d.dropout) * counted, lost)
        reasons = np.ravel(self._reasons)[row] if self._layout.shape else ""
        if np.any(beyond := sizes["nobs"] > planned.get("population", np.inf) / counted):
            reason = "No solution exists for enrolment: it would take more than the population."
            if not layout.shape:
                raise NoSolutionError(reason)
            warn(f"{np.sum(beyond):,} designs are NaN. {reason}", NoSolutionWarning)
            sizes = {name: np.where(beyond, np.nan, size) for name, size in sizes.items()}
            reasons = np.where(beyond, reason, reasons).astype(object)
        if per_day is not None:
            sizes["days"] = round_up(sizes["nobs"] / d.per_day)
        columns = {name: d[name] for name in rates}
        columns |= {name: as_integers(size) for name, size in sizes.items()}
        note = "Dropping out is unrelated to the outcome, and as common in every group."
        if prevalence is not None:
            note += " Only the share given as prevalence count toward the planned size."
        if "n_clusters" in sizes and lost == "members":
            note += " No whole cluster is lost, and each enrols more members than planned."
        return replace(
            self,
            solved_for="enrolment",
            assumptions=(*self.assumptions, note),
            _planned=self,
            _columns=columns,
            _reasons=reasons,
            _layout=layout,
            _steps=partial(_with_dropout, self._steps, row, sizes["nobs"]),
        )

    def describe(self) -> str:
        """Write the plan as a paragraph for a protocol or a grant.

        It gives the design, the test, each assumption with its value, the size, any dropout of an
        `enrolment`, and the call that repeats the plan. For a plan that rests on data, it gives the
        standard error from which the power or the margin follows.

        Returns
        -------
        str
            One line of text.

        Examples
        --------
        >>> from samplesize_power import MeansPower
        >>> plan = MeansPower(std=8).plan(effect_size=4, alpha=0.05, power=0.8)
        >>> print(plan.enrolment(dropout=0.2).describe())
        With 128 observations (64 in each group), the two-sided t test of two means on 126 degrees
        of freedom has 80.1% power at a significance level of 0.05, if the true difference ...
        """
        if self._layout.shape:
            raise ValueError(
                "A paragraph is for one design. Plan it with a single number for each."
            )
        plan, kept = self, 1.0
        while plan._planned is not None:
            plan, kept = plan._planned, kept * (1 - plan._figures["dropout"])
        enrolled = None if plan is self else {**self._figures, "dropout": 1 - kept}
        return self._account.describe(plan, enrolled)

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the power or the margin along the size, with the target, the plan and its range.

        The size is that of all groups together, before any `enrolment`. A solved effect is drawn
        along the effect. Up to ten designs get a curve each.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import MeansPower
        >>> figure = MeansPower(std=[6, 8]).plan(effect_size=4, alpha=0.05, power=0.8).plot()
        """
        return self._account.plot(self, ax) if self._planned is None else self._planned.plot(ax)

    @property
    def _figures(self) -> Figures:
        """The columns of a single design, as Python's own numbers."""
        return {name: np.asarray(value).item() for name, value in self._columns.items()}

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the plan.

        Returns
        -------
        DataFrame
            One row for each design, with a column for each setting that varies among them.

        Examples
        --------
        >>> from samplesize_power import TTestPower
        >>> plan = TTestPower().plan(effect_size=[0.2, 0.5], alpha=0.05, power=0.8)
        >>> plan.to_frame()["nobs"].tolist()
        [199, 34]
        """
        columns: dict[str, object] = {**self._columns, "kind": self.kind, "reason": self._reasons}
        if "duration" in columns:
            columns["duration"] = _as_time(self._columns["duration"])
        return pd.DataFrame(columns, index=self._layout.row_labels())

    def _report(self) -> Report:
        frame = self.to_frame()
        failed = frame.pop("reason")[lambda reasons: reasons != ""]
        notes = [_MEANINGS[self.kind], *self.assumptions]
        notes += [f"Row {row!r}: {reason}" for row, reason in failed.head(_SHOWN_REASONS).items()]
        if len(failed) > _SHOWN_REASONS:
            notes.append(f"{len(failed):,} rows in all have no answer; see the plan's reason.")
        if "duration" in frame:
            days = np.broadcast_to(self._columns["duration"], len(frame))
            frame["duration"] = list(map(format_days, days))
        hidden = ["kind", "inflation"] if np.all(frame.get("inflation") == 1) else ["kind"]
        table = frame.drop(columns=hidden)
        title = f"{self.model}: plan for {self.solved_for}"
        return Report(title, table if self._layout.shape else table.astype(object).iloc[0], notes)


#: A plan for one design, or for many.
SomePlan: TypeAlias = Plan[int | Many, float | Many]


def _to_enrol(planned: dict[str, Floats], kept: Floats, lost: str) -> dict[str, Floats]:
    """Return the sizes of which the planned ones are the share `kept`, whole in each group."""
    sizes = {name: round_up(n / kept) for name, n in planned.items() if name.startswith("nobs")}
    # Each kind of group, and how many there are of it.
    groups: dict[str, Floats] = {"nobs": 1}
    if "nobs2" in planned:
        groups = {"nobs1": (planned["nobs"] - planned["nobs2"]) / planned["nobs1"], "nobs2": 1}
    if "nobs_per_group" in planned:
        groups = {"nobs_per_group": np.round(planned["nobs"] / planned["nobs_per_group"])}
    if "n_clusters" in planned:
        sizes["n_clusters"] = planned["n_clusters"] * (lost == "members")
        for name, count in groups.items() if lost == "clusters" else ():
            needed = np.maximum(
                np.round(planned["n_clusters"] * planned[name] / planned["nobs"]), 1
            )
            clusters = round_up(needed / kept)
            sizes[name] = round_up(planned[name] * clusters / needed)
            sizes["n_clusters"] = sizes["n_clusters"] + count * clusters
    sizes["nobs"] = sum(count * sizes[name] for name, count in groups.items())
    if "nobs_high" in sizes:
        sizes["nobs_high"] = np.maximum(sizes["nobs_high"], sizes["nobs"])
    return sizes


def _with_dropout(
    steps: Callable[[], dict[str, Floats]], row: NDArray[np.intp], enrolled: Floats
) -> dict[str, Floats]:
    sizes = {name: np.ravel(n)[row] if np.ndim(n) else n for name, n in steps().items()}
    return sizes | {"dropout": enrolled}


@np.errstate(invalid="ignore")
def _as_time(days: Floats) -> np.timedelta64 | NDArray[np.timedelta64]:
    """Count in microseconds, which reach 292,000 years where nanoseconds reach 292."""
    ticks = np.round(np.asarray(days) * _MICROSECONDS_A_DAY)
    return np.where(ticks < 2.0**63, ticks, np.nan).astype("m8[us]")[()]
