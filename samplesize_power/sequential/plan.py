"""A plan with interim looks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Values
from samplesize_power.data.labels import as_floats
from samplesize_power.model.grammar import Argument
from samplesize_power.reporting.plan import Count, Plan, Real
from samplesize_power.reporting.plots import draw_curves, get_axes
from samplesize_power.reporting.report import Report
from samplesize_power.sequential.boundaries import MAX_LOOKS, chances_at
from samplesize_power.sequential.decision import SCALES, InterimDecision
from samplesize_power.sequential.equation import SequentialEquation, tabulate
from samplesize_power.sequential.study import LEAST_INCREASE, Study
from samplesize_power.solving.design import Design, take_rows
from samplesize_power.solving.domains import (
    POSITIVE,
    REAL,
    Domain,
    as_integers,
    domain_of,
    round_up,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Solved(NamedTuple):
    """The rows of a plan with looks.

    Attributes
    ----------
    design : Design
        In whole units, with the power that was asked for, if any.
    drift, delay : float or ndarray
        The mean of the last look's z, and the time up to which there is no futility bound.
    sizes : dict
        Each count, with a row a look.
    """

    design: Design
    drift: Floats
    delay: Floats
    sizes: dict[str, Array]


class _Sizes(Generic[Count, Real]):
    """What a plan with looks adds, listed for type checkers."""

    fixed_nobs: Count
    expected_nobs: Real
    expected_nobs_null: Real
    expected_events: Real
    expected_events_null: Real


@dataclass(frozen=True, repr=False, eq=False)
class SequentialPlan(Plan[Count, Real], _Sizes[Count, Real]):
    """A study with interim looks, as `GroupSequential.plan` returns it.

    It has the attributes of a `Plan`, whose sizes are here the most that the study can need.

    Attributes
    ----------
    fixed_nobs : int or array_like
        The size of a study with a single look, and the same power to reject on the effect's side.
        It is NaN where a solved power is all but 1, or no more than alpha.
    expected_nobs, expected_nobs_null : float or array_like
        The mean size at the stop, under the effect and under the null, if futility is obeyed.
    expected_events, expected_events_null : float or array_like
        The same in events, for a model that counts them.
    true_alpha : float or array_like
        The real level if futility is ignored, where events or degrees of freedom are few.

    See Also
    --------
    GroupSequential : The design that makes this plan.

    Notes
    -----
    Looks are rounded up to whole observations, clusters or cycles. One is left out if it has under
    8 degrees of freedom. Where counts are few, the first looks have no futility
    bound. In a small study the expected sizes are a few percent low.

    References
    ----------
    The manual of R's gsDesign, under ``sfLDOF``, for bounds set by spending functions.

    Examples
    --------
    >>> from samplesize_power import GroupSequential, TTestIndPower
    >>> plan = GroupSequential(TTestIndPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
    >>> plan.fixed_nobs, plan.nobs, round(plan.expected_nobs)
    (470, 566, 328)
    """

    _equation: SequentialEquation
    _solved: Solved

    def _study_of(self, row: int) -> Study:
        d, (drift, delay) = self._solved.design.take(row), self._solved[1:3]
        drift, delay = (float(x) for x in take_rows([drift, delay], row))
        sizes = {k: size.reshape(len(size), -1)[:, row] for k, size in self._solved.sizes.items()}
        test = self._equation.test(float(d.alpha), float(d.power), drift)
        return Study(self._equation.model, d, test.delayed(delay), sizes, drift)

    @cached_property
    def _study(self) -> Study:
        if self._solved.design.n_rows() is not None:
            raise ValueError(
                "This plan holds an array of designs. Make a plan for the one that you will run, "
                "with a single number for each argument."
            )
        return self._study_of(0)

    @property
    def schedule(self) -> pd.DataFrame:
        """A row a look: its sizes, its bounds as z, and the p-values that stop the study there.

        The study rejects the null once z reaches `efficacy`, which is when the look's p-value is
        at most `pvalue`. It may give up while z falls short of `futility`, which is when the
        p-value exceeds `futility_pvalue`. A two-sided test takes the size of z.
        `efficacy_effect` and `futility_effect` are the estimates at those bounds, if the spread is
        as planned; for two sides, on that of the planned effect. After ``enrolment(per_day=...)``,
        `days` says when each look falls. Several designs are stacked under their labels.
        """
        if self._solved.design.n_rows() is None:
            columns = self._study.schedule()
            if "per_day" in self._columns and not self._layout.shape:
                daily = self._columns["per_day"] * (1 - self._columns.get("dropout", 0))
                days = as_integers(round_up(columns["nobs"] / daily))
                columns = {"days": np.asarray(days), **columns}
            return _by_look(columns)
        drifts, labels = self._solved.drift, self._layout.row_labels()
        if not len(rows := np.flatnonzero(np.isfinite(drifts))):
            raise ValueError("No design in this plan has a solution; see its reason.")
        studies = (self._study_of(row) for row in rows.tolist())
        frames = [_by_look(study.schedule()) for study in studies]
        return pd.concat(frames, keys=labels[rows], names=[*labels.names, "look"])

    def decide(
        self,
        z: Values | None = None,
        nobs: Values | None = None,
        std_error: Values | None = None,
        *,
        t: Values | None = None,
        df: Values | None = None,
        n_events: Values | None = None,
        final: bool | None = None,
        futility: bool = True,
    ) -> InterimDecision:
        """Say whether to go on, given the statistic at every look so far.

        Nothing is remembered between calls, and looks after the first stop are ignored.

        Parameters
        ----------
        z : array_like, optional
            Each look's normal statistic, from all the data up to it: the estimate less the null,
            over its standard error. For a t statistic use `t` instead.
        nobs : array_like, optional
            The size at each look, in all arms together; by default as scheduled. Looks may come
            early or late, or be more or fewer than planned, and the bounds move to match. Their
            timing must not depend on the results so far.
        std_error : float or array_like, optional
            The standard error that each look's statistic divides by, or that at the look that stops
            the study, for the estimate and its interval. It is the estimate's distance from the
            null over the statistic, in the effect's units: for a relative effect, over the
            control's observed mean, whose error the interval allows for. For a ratio of rates or
            hazards it is that of the log, and for one correlation of the arctanh.
        t : array_like, optional
            Each look's t statistic, which is judged by its p-value.
        df : float or array_like, optional
            Its degrees of freedom; by default the model's at each look's size.
        n_events : array_like, optional
            The events at each look, in place of `nobs`, for a plan that counts them.
        final : bool, optional
            Whether the latest look ends the study short of its planned size, and spends all the
            alpha that is left. By default the latest look does if it has the planned number, and
            is nearer to the planned size than to the look before. Reaching that size always does.
        futility : bool
            Pass False to go on past a futility bound, which leaves alpha intact.

        Returns
        -------
        InterimDecision
            The action, and after a stop a p-value, estimate and interval that allow for it.

        Examples
        --------
        >>> from samplesize_power import GroupSequential, TTestIndPower
        >>> plan = GroupSequential(TTestIndPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
        >>> plan.decide(t=[1.2], nobs=[130]).action
        'continue'
        >>> plan.decide(t=[1.2, 3.1], nobs=[130, 210]).action
        'reject'
        """
        study = self._study
        if (given := z if t is None else t) is None or (z is not None and t is not None):
            raise TypeError("Give the statistic at each look so far, as either z or t.")
        statistics = _read_looks("z" if t is None else "t", given, REAL)
        looks = len(statistics)
        counts = self._read_counts(nobs, n_events, looks)
        freedom = None if df is None else _read_each("df", df, Domain(1, ends="[]"), looks)
        errors = None if std_error is None else _read_each("std_error", std_error, POSITIVE, looks)
        if t is not None and df is None and np.all(np.isinf(study.sampling(counts).df)) and looks:
            raise ValueError(
                f"The statistic of {study.model._name} is normal here. Pass it as z, or "
                "give df with t."
            )
        return study.decide(statistics, t is not None, counts, freedom, errors, final, futility)

    def _read_counts(self, nobs: Values | None, n_events: Values | None, looks: int) -> Array:
        study = self._study
        if n_events is not None and (study.unit == "nobs" or nobs is not None):
            raise ValueError(f"This plan times its looks by {study.unit}. Give that alone.")
        # Where every subject is an event, the two counts differ only by rounding.
        if nobs is not None and np.any(abs(study.sizes["nobs"] - study.sizes[study.unit]) > 3):
            raise ValueError("This plan times its looks by events. Give n_events, and not nobs.")
        if (given := nobs if n_events is None else n_events) is None:
            if looks > len(study.planned):
                raise ValueError(
                    f"There are {looks} statistics, and the plan has {len(study.planned)} looks. "
                    f"Give {study.unit}, the size at each."
                )
            return study.planned[:looks]
        counts = _read_looks(study.unit, given, Domain(1, ends="[)"))
        if len(counts) != looks:
            raise ValueError(f"There are {looks} statistics, but {len(counts)} of {study.unit}.")
        if len(close := np.flatnonzero(np.diff(counts) < LEAST_INCREASE * counts[1:])):
            raise ValueError(
                f"{study.unit} counts all the data so far, and must grow by {LEAST_INCREASE:.2%} "
                f"or more from look to look. It goes from {counts[close[0]]:,.0f} to "
                f"{counts[close[0] + 1]:,.0f}."
            )
        return counts

    @np.errstate(all="ignore")
    def evaluate(self, effect_size: Values) -> pd.DataFrame:
        """Tabulate how this study, with its sizes and bounds, fares under other true effects.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, in the model's units.

        Returns
        -------
        DataFrame
            A row for each effect, with its `power` and `expected_nobs` if futility is obeyed.

        Examples
        --------
        >>> from samplesize_power import GroupSequential, TTestIndPower
        >>> plan = GroupSequential(TTestIndPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
        >>> plan.evaluate([0.2, 0.4]).round(2)
           effect_size  power  expected_nobs
        0          0.2   0.58         389.83
        1          0.4   0.99         249.43
        """
        study = self._study
        given: dict[str, Argument] = {k: study.design[k] for k in study.model._bind("power", {})}
        given |= {"effect_size": effect_size, "power": None, "n_events": None}
        d, layout = study.model._design(given, "power")
        drift = np.ravel(self._equation.drift_of(d))
        table = np.full((len(drift), len(study.test.rule.times), 2), np.nan)
        known = np.isfinite(drift)
        if self._equation.is_small(study.design):
            table[known] = [study.chances(effect) for effect in np.ravel(d.effect_size)[known]]
        elif known.any():
            chances = tabulate(lambda x: chances_at(study.test.bounds, x).ravel(), drift[known])
            table[known] = np.clip(chances, 0, 1).reshape(-1, *table.shape[1:])
        columns = {"effect_size": d.effect_size, "power": table[..., 0].sum(axis=1)}
        columns |= expected_sizes(study.sizes, table[..., 1])
        return pd.DataFrame(columns, layout.row_labels())

    def plot_bounds(
        self, decision: InterimDecision | None = None, ax: Axes | None = None
    ) -> Figure:
        """Plot the bounds on z against the size of the study.

        Parameters
        ----------
        decision : InterimDecision, optional
            A result of `decide`, whose statistics are drawn too.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import GroupSequential, NormalIndPower
        >>> plan = GroupSequential(NormalIndPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
        >>> figure = plan.plot_bounds(plan.decide(z=[1.1, 2.9]))
        """
        study, schedule, ax = self._study, self.schedule, get_axes(ax)
        unit, two_sided = study.unit, study.test.rule.two_sided
        if decision is not None and decision.look:
            # The looks taken have bounds of their own, if they came early or late.
            ahead = schedule[unit] >= (decision.next_nobs or decision.nobs + 1)
            schedule = pd.concat([decision.evidence, schedule[ahead]])
        x = schedule[unit].to_numpy()
        curves = [("reject the null", x, schedule["efficacy"].to_numpy())]
        if study.test.rule.futility:
            curves.append(("futile", x, schedule["futility"].to_numpy()))
        if "z" in schedule:
            z = schedule["z"].to_numpy()
            curves.append(("observed", x, abs(z) if two_sided else z))
        xlabel = "Number of observations" if unit == "nobs" else "Number of events"
        ax.set_xlim(0, 1.05 * x.max())
        return draw_curves(
            curves, xlabel, "|z|" if two_sided else "z", "Stopping bounds", ax, {"marker": "o"}
        )

    def plot_expected_nobs(
        self, effect_size: Values | None = None, ax: Axes | None = None
    ) -> Figure:
        """Plot the mean size at the stop against the true effect, beside the fixed size.

        Parameters
        ----------
        effect_size : array_like, optional
            The true effects. By default they run from the null to twice as far as planned.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import GroupSequential, NormalIndPower
        >>> plan = GroupSequential(NormalIndPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
        >>> figure = plan.plot_expected_nobs()
        """
        study, d = self._study, self._solved.design
        if effect_size is None:
            forward, back = SCALES[study.scale]
            null, planned = forward(study.null), forward(d.effect_size)
            effects = back(np.linspace(null, 2 * planned - null, 41))
            domain = domain_of("effect_size", study.model._domains, d)
            effect_size = effects[~np.asarray(domain.excludes(effects))]
        x = np.sort(as_floats("effect_size", effect_size).ravel())
        curves = [("on average", x, self.evaluate(x)["expected_nobs"].to_numpy())]
        for label, name in ("at most", "nobs"), ("with a single look", "fixed_nobs"):
            curves.append((label, x, np.full(len(x), self._columns[name])))
        ax = get_axes(ax)
        ax.set_ylim(0, 1.05 * study.sizes["nobs"][-1])
        labels = "True effect", "Number of observations", "Size at the stop"
        return draw_curves(curves, *labels, ax)

    def _reports(self) -> list[Report]:
        if self._layout.shape or self.solved_for == "enrolment":
            return [self._report()]
        return [self._report(), Report("Schedule", self.schedule)]

    def summary(self) -> str:
        """Return the plan, its assumptions and its schedule as text.

        Returns
        -------
        str

        Examples
        --------
        >>> from samplesize_power import GroupSequential, TTestPower
        >>> plan = GroupSequential(TTestPower()).plan(effect_size=0.3, alpha=0.05, power=0.9)
        >>> print(plan.summary())
        TTestPower with 5 looks: plan for nobs
        ...
        """
        return "\n\n".join(report.text() for report in self._reports())

    def _repr_html_(self) -> str:
        return "".join(report.html() for report in self._reports())


def expected_sizes(sizes: dict[str, Array], stops: Array, suffix: str = "") -> dict[str, Array]:
    """Average each look's sizes by the chances to stop there, whose last axis is the look."""
    names = {"nobs": "expected_nobs", "n_events": "expected_events"}
    return {
        new + suffix: (stops * sizes[old].T).sum(axis=-1)
        for old, new in names.items()
        if old in sizes
    }


def _by_look(columns: Mapping[str, Floats]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.RangeIndex(1, np.size(columns["nobs"]) + 1, name="look"))


def _read_looks(name: str, values: Values, domain: Domain) -> Array:
    """Return one number for each look."""
    array = np.atleast_1d(as_floats(name, values))
    if array.ndim > 1 or len(array) > MAX_LOOKS:
        raise ValueError(
            f"{name} takes one number a look, for up to {MAX_LOOKS} looks, but has shape "
            f"{array.shape}."
        )
    if np.isnan(array).any():
        raise ValueError(f"{name} is missing at look {np.isnan(array).argmax() + 1}.")
    domain.check(name, array)
    return array


def _read_each(name: str, values: Values, domain: Domain, looks: int) -> Array:
    """Return one number for each look, from as many or from a single one."""
    array = _read_looks(name, values, domain)
    if len(array) not in (1, looks):
        raise ValueError(f"There are {looks} statistics, but {len(array)} of {name}.")
    return np.broadcast_to(array, looks)
