"""The grammar that every model shares.

A model is a frozen dataclass that declares `_domains` and one formula for each question that it
answers. Its fields, and the arguments of the call, reach the formula as a `Design`.
"""

import inspect
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd
from statsmodels.stats.power import Power

from samplesize_power._types import Alternative, Array, Floats, Kind, Values
from samplesize_power.data.labels import Layout, flatten
from samplesize_power.dependence.base import Dependence, Worth
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.model.dependent import DependentEquation
from samplesize_power.model.rows import Solvable, explain_rows, solve_rows
from samplesize_power.reporting.curves import AXIS_LABELS, sweep
from samplesize_power.reporting.plan import Plan
from samplesize_power.reporting.plots import draw_curves
from samplesize_power.solving.design import UNKNOWN, Design
from samplesize_power.solving.domains import (
    ALTERNATIVES,
    POSITIVE,
    PROBABILITY,
    REAL,
    Domain,
    Rule,
    as_integers,
    check_choice,
    check_design,
    count,
    domain_of,
    read_arguments,
    round_up,
)
from samplesize_power.solving.equation import Equation, slope_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Question: TypeAlias = Literal["power", "precision"]

#: The domains that a model starts from.
DOMAINS: dict[str, Rule] = {
    "effect_size": REAL,
    "margin": POSITIVE,
    "alpha": PROBABILITY,
    "power": PROBABILITY,
}
_signature = cache(inspect.signature)


@dataclass(frozen=True, eq=False)
class Model:
    """What the models of power and of precision have in common."""

    dependence: Any = field(default=None, kw_only=True)

    #: Each numeric argument and field, in the order of checking. These broadcast.
    _domains: ClassVar[Mapping[str, Rule]] = {**DOMAINS, "nobs": count(1)}
    #: The argument that counts observations.
    _size: ClassVar[str] = "nobs"
    #: Other unknowns that change the sizes of the groups.
    _splits: ClassVar[Collection[str]] = ()
    #: Arguments for which None is a value, not a request to solve.
    _optional: ClassVar[Collection[str]] = ()
    #: The floor under the inflation factor.
    _least_inflation: ClassVar[float] = 0.0
    #: Why dependence has no meaning here, for a model that refuses it.
    _why_no_dependence: ClassVar[str] = ""

    if TYPE_CHECKING:
        _settings: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        settings = {}
        for setting in fields(self)[1:]:
            name, value = setting.name, getattr(self, setting.name)
            if name in self._domains and (value is not None or setting.default is not None):
                value, rule = deepcopy(value), self._domains[name]
                # A domain that depends on a call's arguments is checked with them.
                read_arguments({name: rule} if isinstance(rule, Domain) else {}, **{name: value})
            settings[name] = value
        # Formulas read a copy of their own, out of reach of changes to an array attribute.
        private = {k: deepcopy(v) if k in self._domains else v for k, v in settings.items()}
        vars(self).update(settings, _settings=private)
        if self.dependence is None:
            return
        if self._why_no_dependence:
            raise ValueError(
                f"{type(self).__name__} takes no dependence: {self._why_no_dependence}"
            )
        vars(self)["dependence"] = self._read_dependence(self.dependence)

    # What a model may declare besides its formulas.

    def _kind(self, question: Question) -> Kind:
        """Say how far the figures for independent data can be relied on."""
        return "approximate"

    def _assumptions(self, question: Question) -> list[str]:
        """List what the formula takes for granted, other than independence."""
        raise NotImplementedError

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Give a closed form or a starting point. It is checked, and refined if need be."""
        return None

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Solve outright where there is no root to refine, as in steps; NaN for no solution."""
        return None

    def _steps(self, question: Question) -> Collection[str]:
        """Name the unknowns in which the formula jumps."""
        return ()

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        """Say why one design has no solution, where the limits of the formula do not."""
        return None

    def _read_dependence(self, dependence: Any) -> Dependence:
        """Turn the user's `dependence` into a factor."""
        return as_dependence(dependence)

    def _effective_size(self, worth: Worth, d: Design) -> Floats:
        """Give the size of the design with independent data that is as good as this one."""
        return worth(d.get(self._size))

    def _round(self, unknown: str, d: Design) -> Design:
        """Put a design in whole units, on the side that suffices."""
        if not domain_of(unknown, self._domains, d).counts:
            return d
        return d.replace(**{unknown: self._whole(d.get(unknown), unknown, d)})

    def _whole(self, value: Floats, unknown: str, d: Design) -> Floats:
        """Round up, or down where more of the unknown lowers the power."""
        slope = slope_of(unknown, domain_of(unknown, self._domains, d), d)
        return slope * round_up(slope * value)

    def _extras(self, d: Design) -> dict[str, Floats]:
        """Give the further figures that a plan shows, with `nobs` if the model has none."""
        return {}

    # From a call to its answer.

    def _formula(self, question: Question) -> tuple[str, Any]:
        if question == "power":
            return "power", self._power  # type: ignore[attr-defined]
        tail = getattr(self, "_tail", None)
        return ("alpha", tail) if tail else ("margin", self._margin)  # type: ignore[attr-defined]

    def _equation(self, question: Question) -> Solvable:
        equation = Equation(
            *self._formula(question),
            self._domains,
            partial(self._guess, question),
            partial(self._search, question),
            partial(self._reason, question),
            self._steps(question),
        )
        if self.dependence is None:
            return equation
        return DependentEquation(
            equation,
            self.dependence,
            self._size,
            self._effective_size,
            self._splits,
            self._least_inflation,
        )

    def _unknown(self, question: Question, given: Mapping[str, Values]) -> str:
        absent = [
            k
            for k, v in given.items()
            if v is None and k in self._domains and k not in self._optional
        ]
        if len(absent) == 1:
            return absent[0]
        names = [name for name in given if name in self._domains and name not in self._optional]
        message = (
            f"Leave out exactly one of {', '.join(names)}, to be solved for; "
            f"{' and '.join(absent) + ' are' if absent else 'none is'} missing."
        )
        if absent and question == "power" and isinstance(self, PrecisionModel):
            message += " To estimate within a margin, with no power to reach, use solve_precision."
        raise ValueError(message)

    def _design(self, given: Mapping[str, Values], *unknowns: str) -> tuple[Design, Layout]:
        """Align, broadcast and check a call's arguments with the model's settings."""
        values = {**given, **self._settings}
        for name, value in given.items():
            if value is None and name in self._domains and name not in (*unknowns, *self._optional):
                raise ValueError(f"{name} must be numeric, not None.")
        if "alternative" in values:
            if isinstance(side := values["alternative"], str) and side == "2s":
                values["alternative"] = "two-sided"  # statsmodels' short form
            check_choice("alternative", values["alternative"], ALTERNATIVES)
        numeric = {k: v for k, v in values.items() if v is not None and k in self._domains}
        several = self.dependence is not None and self.dependence.shape
        if several:
            positions, labels = np.arange(*several), self.dependence.labels
            numeric["dependence"] = positions if labels is None else pd.Series(positions, labels)
        flat, layout = flatten(numeric)
        values["series"] = flat.pop("dependence").astype(int) if several else 0
        design = Design(**values | flat)
        for name in unknowns:
            setattr(design, name, UNKNOWN)
        check_design(design, self._domains)
        return design, layout

    @np.errstate(all="ignore")
    def _answer(self, question: Question, **given: Values) -> Values:
        """Solve for the argument that is None. Every public solver ends here."""
        unknown = self._unknown(question, given)
        design, layout = self._design(given, unknown)
        value = solve_rows(self._equation(question), unknown, design, layout)
        if domain_of(unknown, self._domains, design).whole:
            value = as_integers(value)
        return layout.restore(value, unknown)

    def _bind(self, question: Question, arguments: Mapping[str, Values]) -> dict[str, Values]:
        """Complete keywords with the defaults of the question's solver."""
        if not hasattr(self, f"solve_{question}"):
            raise TypeError(f"{type(self).__name__} has no solve_{question}.")
        solver = getattr(type(self), f"solve_{question}")
        defaults = {name: p.default for name, p in _signature(solver).parameters.items()}
        del defaults["self"]
        if extra := [k for k in arguments if k not in defaults and k not in self._optional]:
            raise TypeError(
                f"For {question}, {type(self).__name__} takes {', '.join(defaults)}, "
                f"but not {', '.join(extra)}."
            )
        return {**defaults, **arguments}

    @np.errstate(all="ignore")
    def plan(self, **quantities: Values) -> Plan:
        """Solve a design in whole observations, and report what the answer rests on.

        Parameters
        ----------
        **quantities
            The keywords of ``solve_power`` or of ``solve_precision``, with one left out.

        Returns
        -------
        Plan
            Each quantity, the power or margin reached, the assumptions and each row's reason.
        """
        stated = {name for name, value in quantities.items() if value is not None}
        asks_power = "margin" not in stated and stated & {"effect_size", "power"}
        precise = isinstance(self, PrecisionModel) and not asks_power
        question: Question = "precision" if precise else "power"
        given = self._bind(question, quantities)
        unknown = self._unknown(question, given)
        asked, layout = self._design(given, unknown)
        equation = self._equation(question)

        counted = domain_of(unknown, self._domains, asked).counts
        design = asked if counted else self._round(unknown, asked)
        value = solve_rows(equation, unknown, design, layout)
        reasons = explain_rows(equation, unknown, design, value)
        design, solved = design.replace(**{unknown: value}), ~np.isnan(value)
        columns = {name: asked.get(name) for name in given if asked.get(name) is not None}
        if counted:
            design = self._round(unknown, design)
            goal = "margin" if precise else "power"
            columns[goal] = design.apply(partial(equation.solve, goal), solved)
        columns[unknown] = design.get(unknown)
        columns |= self._extras(design) | self._inflation_columns(equation, unknown, design)
        counts = [
            name
            for name in columns
            if "nobs" in name or name.startswith("n_") or (counted and name == unknown)
        ]
        columns |= {name: as_integers(columns[name]) for name in counts}

        kind = self._kind(question) if self.dependence is None else "approximate"
        assumptions = (*self._assumptions(question), *self._dependence_notes())
        return Plan(type(self).__name__, unknown, kind, assumptions, columns, reasons, layout)

    def _inflation_columns(
        self, equation: Solvable, unknown: str, design: Design
    ) -> dict[str, Floats]:
        if isinstance(equation, Equation):
            return {"inflation": np.float64(1)}
        solved = ~np.isnan(design.get(unknown)) & design.is_complete(unknown)
        columns = {"inflation": design.apply(equation.inflation, solved)}
        if unknown == self._size and self.dependence.log_error(np.float64(2), 0) is not None:
            for name, side in ("nobs_low", -1), ("nobs_high", 1):
                limit = design.apply(partial(equation.size_limit, side=side), solved)
                rounded = self._round(unknown, design.replace(**{unknown: limit}))
                columns[name] = self._extras(rounded).get("nobs", rounded.get(unknown))
        return columns

    def _dependence_notes(self) -> list[str]:
        if self.dependence is None:
            return ["The observations are independent."]
        return [self.dependence.description, *self.dependence.caveats()]

    def _plot(
        self, question: Question, given: dict[str, Values], along: str, named: str, **style: Any
    ) -> "Figure":
        """Plot the unknown along one argument, with a curve for each value of the others."""
        given = self._bind(question, given)
        if given[along] is None:
            raise ValueError(f"Give the values of {along} to plot along.")
        unknown = self._unknown(question, given)

        @np.errstate(all="ignore")
        def solve(arguments: dict[str, Values]) -> Array:
            x, lines = arguments[along], []
            design = self._design(arguments | {along: None}, along, unknown)[0]
            for d in map(design.take, range(design.n_rows() or 1)):
                domain = domain_of(along, self._domains, d)
                # A grid often starts just outside the domain. Those points are left blank.
                if (illegal := domain.excludes(x)).all():
                    domain.check(along, x)
                line = d.replace(**{along: np.where(illegal, np.nan, x)})
                lines.append(solve_rows(self._equation(question), unknown, line, Layout(x.shape)))
            return np.array(lines)

        curves = list(sweep(solve, given, along, named, self._design({})))
        return draw_curves(curves, AXIS_LABELS[along], AXIS_LABELS[unknown], **style)


@dataclass(frozen=True, eq=False)
class PowerModel(Model, Power):
    """A model that declares `_power`: the chance that its test detects an effect."""

    def __init_subclass__(cls) -> None:
        foreign = not cls.__module__.startswith(f"{__package__}.")
        if foreign and "power" in vars(cls) and not vars(cls).keys() & {"_power", "solve_power"}:
            raise TypeError(
                f"{cls.__name__} overrides power, which solve_power does not call and would "
                "silently contradict. Override the formula, _power, instead."
            )

    def _power(self, d: Design) -> Floats:
        raise NotImplementedError

    def power(
        self,
        effect_size: Values,
        nobs: Values,
        alpha: Values,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Return the power of a design. The arguments are those of `solve_power`."""
        return self.solve_power(effect_size, nobs, alpha, None, alternative)

    def solve_power(
        self,
        effect_size: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Solve for the one of effect size, sample size, alpha and power that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            The effect to detect, in the units that the class states.
        nobs : float or array_like, optional
            The number of observations.
        alpha : float or array_like, optional
            The significance level.
        power : float or array_like, optional
            The chance of detecting the effect.
        alternative : {"two-sided", "larger", "smaller"}
            The side of the null on which the test looks. A solved effect lies above the null,
            or below it under ``"smaller"``, unless a one-sided power under alpha is asked for.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments. Rows with no solution are NaN,
            with one `NoSolutionWarning`.

        Raises
        ------
        NoSolutionError
            If a scalar call has no solution.
        """
        return self._answer(
            "power",
            effect_size=effect_size,
            nobs=nobs,
            alpha=alpha,
            power=power,
            alternative=alternative,
        )

    def plot_power(
        self,
        dep_var: str = "nobs",
        nobs: Values | None = None,
        effect_size: Values | None = None,
        alpha: Values = 0.05,
        ax: "Axes | None" = None,
        title: str | None = None,
        plt_kwds: Mapping[str, Any] | None = None,
        **kwds: Values,
    ) -> "Figure":
        """Plot power along one argument, with a curve for each value of the others.

        Parameters
        ----------
        dep_var : {"nobs", "effect_size", "alpha"}
            The horizontal axis. ``"effect size"`` and ``"es"`` also mean the effect.
        nobs, effect_size, alpha : float or array_like
            The values to plot. `nobs` stands for the size that the model's solver takes.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        title : str, optional
            The title of the axes.
        plt_kwds : dict, optional
            Passed to ``Axes.plot``.
        **kwds
            Further arguments of `power`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        effects = dict.fromkeys(["effect_size", "effect size", "es"], "effect_size")
        axes = {"nobs": self._size, self._size: self._size, **effects, "alpha": "alpha"}
        check_choice("dep_var", dep_var, axes)
        given = {"effect_size": effect_size, self._size: nobs, "alpha": alpha, **kwds}
        named = "effect_size" if axes[dep_var] == self._size else self._size
        title = "Power of Test" if title is None else title
        return self._plot(
            "power", given, axes[dep_var], named, ax=ax, title=title, plt_kwds=plt_kwds
        )


@dataclass(frozen=True, eq=False)
class PrecisionModel(Model):
    """A model that declares `_margin`, or else `_tail`: the chance of missing by more."""

    def solve_precision(
        self, margin: Values | None = None, nobs: Values | None = None, alpha: Values | None = None
    ) -> Values:
        """Solve for the one of margin, sample size and alpha that is None.

        Parameters
        ----------
        margin : float or array_like, optional
            The half-width within which the estimate is to lie.
        nobs : float or array_like, optional
            The number of observations.
        alpha : float or array_like, optional
            The chance of missing by more than the margin.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments. Rows with no solution are NaN,
            with one `NoSolutionWarning`.

        Raises
        ------
        NoSolutionError
            If a scalar call has no solution.
        """
        return self._answer("precision", margin=margin, nobs=nobs, alpha=alpha)

    def plot_precision(
        self,
        dep_var: str = "nobs",
        nobs: Values | None = None,
        margin: Values | None = None,
        alpha: Values = 0.05,
        ax: "Axes | None" = None,
        title: str | None = None,
        plt_kwds: Mapping[str, Any] | None = None,
        **kwds: Values,
    ) -> "Figure":
        """Plot whichever of `margin` and `nobs` is left out, or alpha if both are given.

        Parameters
        ----------
        dep_var : {"nobs", "margin", "alpha"}
            The horizontal axis.
        nobs, margin, alpha : float or array_like
            The values to plot. Each value of those not on an axis gets a curve.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        title : str, optional
            The title of the axes.
        plt_kwds : dict, optional
            Passed to ``Axes.plot``.
        **kwds
            Further arguments of `solve_precision`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        axes = {"nobs": self._size, "margin": "margin", "alpha": "alpha"}
        check_choice("dep_var", dep_var, axes)
        if nobs is not None and margin is not None and dep_var != "alpha":
            alpha = None
        given, along = {"margin": margin, self._size: nobs, "alpha": alpha}, axes[dep_var]
        named = next((k for k, v in given.items() if v is not None and k != along), along)
        title = "Precision of Estimate" if title is None else title
        return self._plot(
            "precision", given | kwds, along, named, ax=ax, title=title, plt_kwds=plt_kwds
        )
