"""Give any model whose statistic is close to normal its interim looks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import signature
from typing import TYPE_CHECKING, Unpack, cast, overload

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Array, Designs, Floats, Integers, Many, OneDesign, broadcasts
from samplesize_power.data.labels import Layout, as_floats
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.hypotheses import Equivalence
from samplesize_power.model.planning import plan_from_root, round_design
from samplesize_power.model.questions import PowerModel
from samplesize_power.model.results import PilotResult
from samplesize_power.model.rows import explain_rows, solve_rows
from samplesize_power.model.sweeps import Style
from samplesize_power.model.tables import Tabulates
from samplesize_power.model.wrapper import model_of
from samplesize_power.reporting.report import format_setting
from samplesize_power.sequential.account import SequentialAccount
from samplesize_power.sequential.boundaries import MAX_LOOKS, Rule
from samplesize_power.sequential.equation import ALPHAS, SequentialEquation, power_domain
from samplesize_power.sequential.looks import TimedByEvents, futility_delay, information, look_sizes
from samplesize_power.sequential.plan import SequentialPlan, Solved, expected_sizes
from samplesize_power.sequential.spending import (
    GivenBounds,
    Spending,
    SpendingName,
    read_futility,
    read_spending,
)
from samplesize_power.sequential.study import Study
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    POSITIVE,
    as_integers,
    check_design,
    count,
    domain_of,
    read_number,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The least share of the data between two planned looks.
_LEAST_STEP = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class GroupSequential(Tabulates):
    """A test that looks at its data several times, and stops as soon as the answer is clear.

    It keeps the error rates of the model's test. It can need more data than a single look, and on
    average needs far less. Its solvers take the model's own arguments, and a size in them is the
    most that the study can need.

    Parameters
    ----------
    model : model of power
        Any whose statistic is close to normal, with its `null`, `dependence` and clusters: the t
        and z tests, those of two groups, a correlation, a regression term or a series' mean.
        The result of `mean_test`, `trend_test` or `correlation_test` stands for that test.
    looks : int or array_like
        The number of evenly spaced looks, the last included, up to 100. Or the share of the data
        at each, rising by at least 0.001 a look to 1. Where information is not proportional to
        the size, as for a trend or a step, these are shares of the information.
    spending : {"obrien-fleming", "pocock"}, ("power", rho) or ("hsd", gamma)
        How much of alpha may be spent by each share t of the data: Lan and DeMets' two functions,
        alpha times t to the power rho (0.1 to 20), or Hwang, Shih and DeCani's with a gamma from
        -40 to 10. Spending early lowers the mean size, and raises the most.
    futility : bool, a spending function or array_like
        Whether the study may also stop when success has become unlikely, by spending 1 - power.
        True takes the function of `spending`. It never binds: going on leaves alpha intact. Or list
        bounds of your own: for each look but the last, the z toward the effect under which to give
        up, or NaN for none. A two-sided test compares them with the size of z.

    See Also
    --------
    StagedEvaluation : Stop once an estimate is precise enough.
    StagedExperiment : Pick the better of two arms for a population, with no test.

    Notes
    -----
    Power is the chance of rejecting on the side of the effect. A two-sided test spends half of
    alpha on each side, and gives up where z is near zero. Alpha is from 1e-12 to under 0.5.

    The bounds are exact for a normal statistic. Other statistics are judged by their p-values.
    With few events, a bound is raised where the model's test would pass its level. A plan shows the
    real level as `true_alpha` then, and for a t test with few degrees of freedom.

    References
    ----------
    The manual of R's gsDesign, under ``sfPower`` and ``sfLDOF``, for the spending functions of
    Kim and DeMets and of Lan and DeMets.

    Examples
    --------
    >>> from samplesize_power import NormalIndPower
    >>> design = GroupSequential(NormalIndPower(), looks=3)
    >>> plan = design.plan(effect_size=0.2, alpha=0.025, power=0.9, alternative="larger")
    >>> plan.schedule[["nobs", "efficacy", "futility", "pvalue"]].round(3)
          nobs  efficacy  futility  pvalue
    look
    1      402     2.589    -0.066   0.005
    2      804     2.306     1.140   0.011
    3     1206     2.113     2.113   0.017
    """

    model: PowerModel | PilotResult[float] | PilotResult[Many]
    looks: int | Sequence[float] = 5
    spending: SpendingName = ("power", 1.5)
    futility: bool | SpendingName | Sequence[float] = True

    def __post_init__(self) -> None:
        # Bad settings are refused at once, and later changes to a list have no effect.
        _ = self._model, self._rule

    @cached_property
    def _model(self) -> PowerModel:
        model = _read_model(self.model)
        return model._for_looks() if hasattr(model, "_for_looks") else model

    @property
    def _core(self) -> Model:
        return self._model

    @cached_property
    def _rule(self) -> Rule:
        times, spending = _read_times(self.looks), read_spending("spending", self.spending)
        return Rule(times, spending, read_futility(self.futility, spending, times), two_sided=False)

    def __repr__(self) -> str:
        looks = self._rule.times if np.ndim(self.looks) else len(self._rule.times)
        return (
            f"GroupSequential({_describe(self.model)}, looks={looks}, "
            f"spending={self._rule.spending}, futility={self._rule.futility or False})"
        )

    def _bind(self, quantities: dict[str, Argument]) -> dict[str, Argument]:
        """Complete keywords with the model's defaults. A test's result brings its own side."""
        if isinstance(self.model, PilotResult):
            quantities = {"alternative": self.model.alternative, **quantities}
        return self._model._bind("power", quantities)

    def _read(self, given: dict[str, Argument]) -> tuple[SequentialEquation, str, Design, Layout]:
        """Check a call, and return its equation, its unknown, its design and its layout."""
        unknown = self._model._unknown("power", given)
        if unknown == "effect_size" and given.get("n_events") is not None:
            raise ValueError("To solve for effect_size with looks, give nobs1 and not n_events.")
        design, layout = self._model._design(given, unknown)
        check_design(design, {"alpha": ALPHAS, "power": power_domain})
        rule = self._rule._replace(two_sided=design.alternative == "two-sided")
        return SequentialEquation(self._model, rule), unknown, design, layout

    @broadcasts
    def solve_power(self, *args: Argument, **quantities: Argument) -> float | Many:
        """Solve for the one of the model's quantities that is left out.

        Parameters
        ----------
        *args, **quantities
            The arguments of the model's ``solve_power``. Its size is that of the last look.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments. Rows with no solution are NaN,
            with one `NoSolutionWarning`.

        Raises
        ------
        NoSolutionError
            If a scalar call has no solution.

        Examples
        --------
        >>> from samplesize_power import TTestIndPower
        >>> GroupSequential(TTestIndPower()).solve_power([0.2, 0.5], alpha=0.05, power=0.9).round()
        array([634., 102.])
        """
        named = self._model._name_arguments("solve_power", args, quantities)
        with np.errstate(all="ignore"):
            given = self._bind(named)
            equation, unknown, design, layout = self._read(given)
            return layout.restore(solve_rows(equation, unknown, design, layout), unknown)

    @broadcasts
    def power(self, *args: Argument, **quantities: Argument) -> float | Many:
        """Return the power, with futility bounds that are set for this effect and are obeyed.

        Parameters
        ----------
        *args, **quantities
            The arguments of the model's ``power``. Its size is that of the last look.

        Returns
        -------
        float or array_like
            The power, shaped and labelled like the arguments.

        See Also
        --------
        SequentialPlan.evaluate : The power of one planned study under other effects.

        Examples
        --------
        >>> from samplesize_power import TTestIndPower
        >>> round(GroupSequential(TTestIndPower()).power(0.5, nobs1=100, alpha=0.05), 3)
        0.893
        """
        return self.solve_power(
            **self._model._name_arguments("power", args, quantities), power=None
        )

    def plot_power(self, *args: object, **options: object) -> Figure:
        """Plot `power` along one argument, with a curve for each value of the others.

        Parameters
        ----------
        *args, **options
            The arguments of the model's ``plot_power``. Its size is that of the last look.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import TTestPower
        >>> figure = GroupSequential(TTestPower()).plot_power(nobs=[50, 100, 200], effect_size=0.3)
        """
        side = options.setdefault("alternative", self._bind({})["alternative"])
        rule = self._rule._replace(two_sided=side not in ("larger", "smaller"))
        bound = signature(self._model.plot_power).bind(*args, **options)
        bound.apply_defaults()
        named = bound.arguments
        given = {name: named[name] for name in ("effect_size", "nobs", "alpha")} | named["kwds"]
        style = Style(named["ax"], named["title"], named["plt_kwds"])
        equation = SequentialEquation(self._model, rule)
        return self._model._plot_power(equation, named["dep_var"], given, style)

    @overload
    def plan(self, **quantities: Unpack[OneDesign]) -> SequentialPlan[int, float]: ...
    @overload
    def plan(self, **quantities: Unpack[Designs]) -> SequentialPlan[Many, Many]: ...
    def plan(self, **quantities: Argument) -> SequentialPlan[int | Many, float | Many]:
        """Solve a design in whole observations, with its looks and its expected size.

        Parameters
        ----------
        **quantities
            The keywords of the model's ``solve_power``, with one left out.

        Returns
        -------
        SequentialPlan
            The most that is needed, the sizes to expect, the `schedule`, and `decide`.

        Examples
        --------
        >>> from samplesize_power import TTestPower
        >>> plan = GroupSequential(TTestPower()).plan(effect_size=0.25, alpha=0.05, power=0.9)
        >>> plan.schedule["nobs"].to_list()
        [41, 82, 123, 164, 205]
        """
        with np.errstate(all="ignore"):
            return self._plan(self._bind(quantities))

    def plan_calendar(
        self, per_day: float, every: int, **quantities: Unpack[OneDesign]
    ) -> SequentialPlan[int, float]:
        """Plan a look every so many days, for the fewest whole periods that reach the power.

        Parameters
        ----------
        per_day : float
            The outcomes that come in a day, in all arms together.
        every : int
            The days from look to look, which take the place of `looks`.
        **quantities
            The keywords of the model's ``solve_power``, with the size left out.

        Returns
        -------
        SequentialPlan
            With its `days`, and those of each look in its `schedule`.

        Examples
        --------
        >>> from samplesize_power import ProportionsPower
        >>> design = GroupSequential(ProportionsPower(0.04))
        >>> plan = design.plan_calendar(4000, every=7, effect_size=0.004, alpha=0.05, power=0.8)
        >>> plan.schedule["days"].to_list()
        [7, 14, 21, 28]
        """
        per_day = read_number("per_day", per_day, POSITIVE)
        step = per_day * read_number("every", every, count(1, whole=True))
        given, model = self._bind(dict(quantities)), self._model  # type: ignore[arg-type]
        _, size, d, layout = self._read(given)
        if size != model._sample.size or layout.shape:
            raise ValueError("plan_calendar solves one design for its size. Give all else.")
        if isinstance(model, TimedByEvents) or isinstance(self._rule.futility, GivenBounds):
            raise ValueError(
                "plan_calendar sets the looks, so it takes no list of futility bounds and no model "
                "that times them by events. The schedule of such a model has each look's time."
            )
        period = step // model._sample.total(d.replace(**{size: 1.0}))
        fixed = replace(self, looks=1).solve_power(**given)
        for looks in range(int(np.ceil(fixed / max(period, _LEAST_STEP))), MAX_LOOKS + 1):
            at = d.replace(**{size: np.float64(looks * period)})
            with np.errstate(all="ignore"):
                shares = information(model, at, np.arange(1, looks + 1) / looks)
                design = replace(self, looks=np.ravel(shares).tolist())
                plan = design._plan(given | {size: looks * period, "power": None})
            if plan.power >= d.power:
                days = {"per_day": per_day, "days": as_integers(np.ceil(plan.nobs / per_day))}
                plan = replace(plan, solved_for="days", _columns=plan._columns | days)
                return cast(SequentialPlan[int, float], plan)
        raise ValueError(f"That would take over {MAX_LOOKS} looks. Look less often.")

    def _plan(self, given: dict[str, Argument]) -> SequentialPlan[int | Many, float | Many]:
        equation, unknown, asked, layout = self._read(given)
        model, rule = equation.model, equation.rule
        counted = domain_of(unknown, model._domains, asked).counts
        whole = asked if counted else round_design(model, "power", None, asked)
        value = solve_rows(equation, unknown, whole, layout)
        reasons = explain_rows(equation, unknown, whole, value)
        # From here on a design has the power that was asked for, if any: it sets the futility.
        root = whole.replace(**{unknown: value}).replace(power=asked.power)
        design = round_design(model, "power", unknown, root) if counted else root
        stand_in = equation.stand_in(root)
        if unknown == "power":
            power = stand_in.apply(partial(equation.fixed.solve, unknown), np.isfinite(value))
            stand_in = stand_in.replace(power=power)
        levels = asked.replace(alpha=stand_in.alpha, power=stand_in.power)
        plan = plan_from_root(model, "power", given, levels, stand_in, reasons, layout)

        drift = equation.drift_of(design)
        delay = futility_delay(
            model, rule, design, drift, value if unknown == "power" else asked.power
        )
        power, *stops = equation.outcomes(design, drift, delay)
        sizes = look_sizes(model, rule, design, root)
        # The level that the stand-in really has says nothing of the sequential test's.
        columns = {k: v for k, v in plan._columns.items() if not k.endswith("_alpha")}
        columns["alpha"] = design.alpha
        table = np.array([power, design.alpha + 0 * power, *stops])
        if np.any(small := equation.is_small(design) & np.isfinite(drift)):
            rows = table.reshape(len(table), -1)
            for row in np.flatnonzero(small):
                rows[:, row] = _few_events(equation.study(root.take(row)))
            columns["true_alpha"] = table[1]
        elif plan.kind == "exact":
            columns |= equation.t_levels(design, sizes["nobs"])
        power, (under_effect, under_null) = table[0], np.split(table[2:].T, 2, axis=-1)
        # Rounding off the recursion's own error gives back a power that was asked for.
        columns["power"] = power.round(8)
        columns["fixed_nobs"] = as_integers(equation.fixed_nobs(design, power))
        columns |= expected_sizes(sizes, under_effect) | expected_sizes(sizes, under_null, "_null")
        steps = np.diff(sizes.get("n_events", sizes["nobs"]), axis=0, append=np.inf)
        looks = np.sum(~(steps <= 0), axis=0)
        most = int(looks.max(initial=1))
        return SequentialPlan(
            f"{_name_of(self.model)} with {most} look{'s' * (most > 1)}",
            unknown,
            "approximate",
            (*plan.assumptions, *self._notes(design, delay, looks)),
            columns,
            reasons,
            layout,
            partial(_with_looks, equation, root, plan._steps),
            SequentialAccount(model, "power", deepcopy(given), design, self, equation),
            equation,
            Solved(design, drift, delay, sizes),
        )

    def _notes(self, d: Design, delay: Floats, looks: Integers) -> list[str]:
        rule = self._rule
        notes = [
            "Each look tests all the data so far, and the study stops at the first whose p-value "
            f"is at most its bound. Alpha is spent by {rule.spending.words}.",
        ]
        if rule.futility:
            source = f"are z values of {rule.futility}"
            if isinstance(rule.futility, Spending):
                source = f"spend the chance of a miss by {rule.futility.words}"
            notes.append(
                f"The futility bounds {source}. Power and the expected sizes take "
                "them as obeyed; alpha holds either way."
            )
        if np.any(np.searchsorted(rule.times, delay, "right") > len(rule.times) - looks):
            notes.append(
                "Futility bounds wait for a look with enough data or events to trust them."
            )
        if np.any(np.abs(information(self._model, d, 0.5) - 0.5) > 0.01):
            notes.append("Looks are spaced by information, which is not proportional to the size.")
        if isinstance(self._model, TimedByEvents):
            notes.append("Looks are timed by the number of events.")
        if np.any(looks < len(rule.times)):
            notes.append(
                "The schedule leaves out looks that would fall together, or have too few data."
            )
        return notes


def _few_events(study: Study) -> Array:
    """Return the power, the level, and each look's chance to stop under the effect and the null."""
    rejects, stops = study.chances(study.design.effect_size).T
    under_null = study.chances(study.null)[:, 1]
    return np.array([rejects.sum(), study.true_alpha(), *stops, *under_null])


@np.errstate(all="ignore")
def _with_looks(
    equation: SequentialEquation, asked: Design, steps: Callable[[], dict[str, Floats]]
) -> dict[str, Floats]:
    """Put the cost of the looks after the textbook's size, which is that of a single look."""
    sizes, stand_in = steps(), equation.stand_in(asked)
    single = ndtri(asked.power) - ndtri(asked.alpha / equation.rule.tails)
    factor = (equation.drift(stand_in.alpha, stand_in.power) / single) ** 2
    textbook = sizes.pop("textbook")
    fixed = np.where(np.isfinite(factor), textbook / factor, textbook)[()]
    return {"textbook": fixed, "interim looks": textbook, **sizes}


def _describe(model: object) -> str:
    """Return a model's repr, or just its name if that is a whole report."""
    text = repr(model)
    return f"{_name_of(model)}(...)" if "\n" in text else text


def _read_model(given: object) -> PowerModel:
    model = given if isinstance(given, Model) else model_of(given)
    name = type(model).__name__
    if not isinstance(model, PowerModel) or not hasattr(model, "_sampling"):
        raise ValueError(
            f"{name} cannot have interim looks: the bounds are for a single estimate over its "
            "standard error, which is close to normal, and its test is not of that kind. To stop "
            "once a rate or a bounded mean is known well enough, use StagedEvaluation."
        )
    if isinstance(model._hypothesis, Equivalence):
        raise ValueError(
            f"{name} with equivalence cannot have interim looks: it makes two tests, and the "
            "bounds are for one. For non-inferiority, give the one limit as null."
        )
    return model


def _name_of(model: object) -> str:
    return getattr(model, "_name", type(model).__name__)


def _read_times(looks: int | Sequence[float]) -> tuple[float, ...]:
    if not np.ndim(looks):
        number = int(read_number("looks", looks, count(1, MAX_LOOKS, whole=True)))
        return tuple(look / number for look in range(1, number + 1))
    times = as_floats("looks", looks)
    if times.ndim > 1 or not 1 <= len(times) <= MAX_LOOKS:
        raise ValueError(f"looks must list 1 to {MAX_LOOKS} shares, but has shape {times.shape}.")
    if not (np.diff(times, prepend=0) > 0.999 * _LEAST_STEP).all() or abs(times[-1] - 1) > 1e-9:
        raise ValueError(
            f"looks={format_setting(looks)} must be the share of the data at each look, rising by "
            f"at least {_LEAST_STEP} a look and ending at 1, such as [0.5, 0.75, 1]."
        )
    return (*times[:-1].tolist(), 1.0)
