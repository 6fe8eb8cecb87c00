"""The grammar that every model shares.

A model is a frozen dataclass that declares `_domains` and one formula for each question that it
answers. A formula names its inputs, from among the model's fields and the call's arguments.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache, cached_property, partial
from typing import (
    ClassVar,
    NamedTuple,
    NoReturn,
    TypeAlias,
    cast,
)

import numpy as np
import pandas as pd

from samplesize_power._types import (
    Alternative,
    Floats,
    Kind,
    Many,
    Values,
)
from samplesize_power.data.labels import Layout, flatten
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.dependence.sampling import SamplingCurve, mean_curve
from samplesize_power.distributions.normal import Z95
from samplesize_power.model.effective import CurveEquation
from samplesize_power.model.hypotheses import Equivalence, Superiority
from samplesize_power.model.inquiry import Inquiry, Question
from samplesize_power.model.rows import Solvable, solve_rows
from samplesize_power.model.samples import OneSample
from samplesize_power.model.settings import Prepared, prepare, read_pair
from samplesize_power.reporting.prose import Figures, Terms, promise
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import UNKNOWN, Design, inputs_of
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
)
from samplesize_power.solving.equation import TINY

Argument: TypeAlias = Values | Alternative | None
#: The domains that a model starts from.
DOMAINS: dict[str, Rule] = {
    "effect_size": REAL,
    "margin": POSITIVE,
    "alpha": PROBABILITY,
    "power": PROBABILITY,
}
_ANEW = (
    "The analysis must estimate the dependence anew, and be by t, as mean_test is. A HAC standard "
    "error with a normal test rejects a true null too often."
)


@cache
def _signature(method: Callable[..., object]) -> inspect.Signature:
    """Return the signature of a class's method, without `self`."""
    signature = inspect.signature(method)
    return signature.replace(parameters=list(signature.parameters.values())[1:])


class Basis(NamedTuple):
    """What a model's figures rest on.

    Attributes
    ----------
    notes : sequence of str
        What the formula takes for granted, and the analysis that it is for.
    kind : {"guaranteed", "exact", "approximate"}
        How far the figures for independent data can be relied on.
    sampling : str
        How the observations arise, where the model has no `dependence`.
    """

    notes: Sequence[str]
    kind: Kind = "approximate"
    sampling: str = "The observations are independent."


class Chance(float):
    """A power as a plain float, with the methods of the NumPy scalar that statsmodels gives."""

    __slots__ = ()

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.float64(self), name)

    def round(self, decimals: int = 0) -> float:
        """Round to some decimals."""
        return round(float(self), decimals)


def refusal(reason: str) -> Callable[[Model, DependenceLike], NoReturn]:
    """Return the `_read_dependence` of a model for which dependence has no meaning."""

    def refuse(self: Model, dependence: DependenceLike) -> NoReturn:
        raise ValueError(f"{type(self).__name__} takes no dependence: {reason}")

    return refuse


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What the models of power and of precision have in common."""

    dependence: DependenceLike | None = field(default=None, kw_only=True)

    # What a model declares, besides its formulas. All but `_domains` and `_basis` are optional.

    #: Each numeric argument and field, in the order of checking. These broadcast. A field with
    #: two ends is listed as "name[0]" and "name[1]".
    _domains: ClassVar[Mapping[str, Rule]] = {**DOMAINS, "nobs": count(1)}
    #: How the observations fall into groups.
    _sample: ClassVar[OneSample] = OneSample()
    #: A formula for the further figures that a plan shows. It may name the unrounded `root`.
    _extras: ClassVar[Callable[..., dict[str, Floats]]] = lambda self: {}
    #: Whether the analysis that `_basis` names allows for the model's dependence.
    _names_its_analysis: ClassVar[bool] = False

    #: Whether `nobs` in a plot counts both groups. statsmodels' own classes count the first.
    _plots_the_total: ClassVar[bool] = True
    #: The points of the curve in ``plan.plot()``.
    _curve_points: ClassVar[int] = 100

    @property
    def _terms(self) -> Terms:
        """What the test, the effect and the units are called."""
        return Terms()

    def _basis(self, question: Question) -> Basis:
        """Say what the figures rest on."""
        raise NotImplementedError

    @property
    def _hypothesis(self) -> Superiority | Equivalence:
        """What the test sets out to show."""
        return Superiority()

    @property
    def _refinement(self) -> str:
        """What ``plan.explain()`` calls the step from `_textbook` to the formula, if any."""
        return ""

    def _make_curve(self) -> SamplingCurve | None:
        """Say how the estimate varies with the size, where the formula alone does not say."""
        return None if self.dependence is None else mean_curve(self._dependence)

    def _log_se(self, d: Design) -> Floats | None:
        """Give the standard error of the log of a variance that the formula has from a pilot."""
        return None

    def _variance_range(self, log_se: Floats) -> tuple[Floats, Floats]:
        """Give the ends of a 95% interval for the variance, as multiples of its estimate."""
        return np.exp(-Z95 * log_se), np.exp(Z95 * log_se)

    def _read_dependence(self, dependence: DependenceLike, /) -> Dependence:
        """Turn the user's `dependence` into a factor."""
        return as_dependence(dependence)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Give a closed form or a starting point. It is checked, and refined if need be."""
        return None

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Solve outright where there is no root to refine, as in steps; NaN for no solution."""
        return None

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        """Say why one design has no solution, where the limits of the formula do not."""
        return None

    # The settings.

    def __post_init__(self) -> None:
        if self.dependence is not None:
            vars(self)["dependence"] = self._read_dependence(self.dependence)
        # A domain that depends on a call's arguments is checked with them.
        _, arrays, rules, _ = self._prepared
        for name, value in arrays.items():
            read_arguments(
                {name: rule} if isinstance(rule := rules[name], Domain) else {}, **{name: value}
            )

    @cached_property
    def _settings(self) -> dict[str, Values]:
        """The numeric fields, and options as they are. Formulas read copies, safe from changes."""
        settings: dict[str, Values] = {}
        for setting in fields(self)[1:]:
            if setting.metadata.get("is_argument"):  # It is only a default for the calls.
                continue
            name, value = setting.name, getattr(self, setting.name)
            is_pair = f"{name}[0]" in self._domains
            if value is None and setting.default is not None and (is_pair or name in self._domains):
                raise ValueError(f"{name} must be numeric, not None.")
            if is_pair and value is not None:
                vars(self)[name] = ends = read_pair(name, value)
                settings[f"{name}[0]"], settings[f"{name}[1]"] = deepcopy(ends)
            elif name in self._domains:
                vars(self)[name], settings[name] = deepcopy(value), deepcopy(value)
            else:
                settings[name] = value
        return settings

    @cached_property
    def _prepared(self) -> Prepared:
        return prepare(self._settings, self._domains)

    @cached_property
    def _curve(self) -> SamplingCurve | None:
        return self._make_curve()

    @property
    def _dependence(self) -> Dependence:
        """The `dependence` of a model that has one, as it was read."""
        return vars(self)["dependence"]

    @property
    def _name(self) -> str:
        """The name of the nearest class that users know."""
        return next(kind.__name__ for kind in type(self).__mro__ if kind.__name__[0] != "_")

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_prepared", "_equations")
        }

    def __repr__(self) -> str:
        settings = sorted(fields(self), key=lambda setting: setting.name == "dependence")
        values = ((setting, getattr(self, setting.name)) for setting in settings if setting.repr)
        shown = [
            f"{setting.name}={text}"
            for setting, value in values
            if (text := format_setting(value)) != format_setting(setting.default)
            or setting.default is MISSING
        ]
        return f"{self._name}({', '.join(shown)})"

    # From a call to its answer.

    def _formula(self, question: Question) -> tuple[str, Callable[..., Floats]]:
        if question == "power":
            return "power", getattr(self, "_power")  # noqa: B009
        tail = getattr(self, "_tail", None)
        return ("alpha", tail) if tail else ("margin", getattr(self, "_margin"))  # noqa: B009

    def _inquiry(self, question: Question) -> Inquiry:
        output, formula = self._formula(question)
        if inputs_of(formula) not in (("d",), ("d", "study_df")):
            formula = partial(_with_df, formula)
        guess, search, reason = (
            partial(self._guess, question),
            partial(self._search, question),
            partial(self._reason, question),
        )
        rules = self._prepared.rules
        return Inquiry(output, formula, rules, question, self._hypothesis, guess, search, reason)

    @cached_property
    def _equations(self) -> dict[Question, Solvable]:
        return {}

    def _equation(self, question: Question) -> Solvable:
        if (equation := self._equations.get(question)) is None:
            equation = self._inquiry(question) if self._curve is None else self._along(question)
            self._equations[question] = equation
        return equation

    def _along(self, question: Question) -> CurveEquation:
        """Return the equation along the model's curve, or that of independent observations."""
        if isinstance(known := self._equations.get(question), CurveEquation):
            return known
        inquiry, curve = self._inquiry(question), self._curve or SamplingCurve()
        if "study_df" not in inputs_of(self._formula(question)[1]):
            curve = curve.as_known()
        curve, rules = curve.for_power() if question == "power" else curve, inquiry.rules
        if curve.textbook is not None:  # whose information may be any positive number
            inquiry = replace(inquiry, rules={**rules, self._sample.size: count(TINY)})
        caveat = _no_caveat if self.dependence is None else self._dependence.caveat
        return CurveEquation(inquiry, curve, self._sample, rules, caveat)

    def _is_solvable(self, name: str) -> bool:
        return name in self._prepared.solvable

    def _unknown(self, question: Question, given: Mapping[str, Argument]) -> str:
        solvable = self._prepared.solvable
        absent = [name for name, value in given.items() if value is None and name in solvable]
        if len(absent) == 1:
            return absent[0]
        message = (
            f"Leave out exactly one of {', '.join(filter(self._is_solvable, given))}, to be solved "
            f"for; {' and '.join(absent) + ' are' if absent else 'none is'} missing."
        )
        if absent and question == "power" and hasattr(self, "solve_precision"):
            message += " To estimate within a margin, with no power to reach, use solve_precision."
        raise ValueError(message)

    def _design(self, given: Mapping[str, Argument], *unknowns: str) -> tuple[Design, Layout]:
        """Align, broadcast and check a call's arguments with the model's settings."""
        ready, settings, rules, solvable = self._prepared
        values, numeric = {**given, **ready, "series": 0}, {}
        for name, value in given.items():
            if name not in rules:
                continue
            if value is not None:
                numeric[name] = value
            elif name in unknowns:
                values[name] = UNKNOWN
            elif name in solvable:
                raise ValueError(f"{name} must be numeric, not None.")
        if "alternative" in values:
            if isinstance(side := values["alternative"], str) and side == "2s":
                values["alternative"] = "two-sided"  # statsmodels' short form
            check_choice("alternative", values["alternative"], ALTERNATIVES)
        numeric |= settings
        if self.dependence is not None and (found := self._dependence).shape:
            positions, labels = np.arange(*found.shape), found.labels
            numeric["dependence"] = positions if labels is None else pd.Series(positions, labels)
        flat, layout = flatten(cast(dict[str, Values], numeric))
        if self.dependence is not None and layout.shape:
            self._dependence.check_designs(layout.shape)
        if "dependence" in flat:
            flat["series"] = np.asarray(flat.pop("dependence")).astype(int)
        design = Design(**values | flat)
        check_design(design, rules)
        return design, layout

    @np.errstate(all="ignore")
    def _answer(self, question: Question, **given: Argument) -> float | Many:
        """Solve for the argument that is None. Every public solver ends here."""
        unknown = self._unknown(question, given)
        design, layout = self._design(given, unknown)
        value = solve_rows(self._equation(question), unknown, design, layout)
        if unknown != "power" and domain_of(unknown, self._prepared.rules, design).whole:
            value = as_integers(value)
        if unknown == "power" and not layout.shape:
            return Chance(value)
        return layout.restore(value, unknown)

    def _name_arguments(
        self, method: str, args: Sequence[Argument], keywords: Mapping[str, Argument]
    ) -> dict[str, Argument]:
        """Read a wrapper's call as this model's method of the same name would."""
        named = _signature(getattr(type(self), method)).bind_partial(*args).arguments
        return dict(**named, **keywords)

    def _bind(self, question: Question, arguments: Mapping[str, Argument]) -> dict[str, Argument]:
        """Complete keywords with the defaults of the question's solver."""
        if not hasattr(self, f"solve_{question}"):
            raise TypeError(f"{type(self).__name__} has no solve_{question}.")
        parameters = _signature(getattr(type(self), f"solve_{question}")).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        extra = [name for name in arguments if name not in defaults]
        if extra := [name for name in extra if not getattr(self._domains.get(name), "optional", 0)]:
            raise TypeError(
                f"For {question}, {self._name} takes {', '.join(defaults)}, "
                f"but not {', '.join(extra)}."
            )
        return {**defaults, **arguments}

    @property
    def _reads_data(self) -> bool:
        """Whether the model has a constructor of its own, which keeps only what it found."""
        return not type(self).__dataclass_params__.init  # type: ignore[attr-defined]

    @property
    def _has_rows(self) -> bool:
        """Whether the settings hold several designs."""
        return bool(self._design({})[1].shape)

    # What a plan says.

    def _varied(self, d: Design) -> dict[str, Floats]:
        """Return the settings that were given as several values, under the user's names."""
        if not self._prepared.arrays and self.dependence is None:
            return {}
        hidden = self._hidden_settings
        varied = {
            name.replace("[0]", "_low").replace("[1]", "_high"): d[name]
            for name, value in self._prepared.arrays.items()
            if np.ndim(value) and name not in hidden
        }
        stated = {} if self.dependence is None else self._dependence.varied
        return varied | {name: values[d.series] for name, values in stated.items()}

    @cached_property
    def _hidden_settings(self) -> set[str]:
        return {setting.name for setting in fields(self) if not setting.repr}

    def _promise(self, figures: Figures, terms: Terms) -> str:
        """Say what a design achieves, as a clause."""
        clause = promise(figures, terms, isinstance(self._hypothesis, Equivalence))
        return clause + self._against(figures)

    def _against(self, figures: Figures) -> str:
        """Go on to state a null hypothesis other than that of no effect."""
        return ""

    def _std_error_words(self, question: Question, d: Design) -> str:
        """Give the standard error at a design, from which its power or margin follows."""
        return ""

    def _factors(self, question: Question, d: Design, study_df: Floats | None) -> dict[str, Floats]:
        """Return the model's own factors on the variance, by name."""
        return {}

    def _textbook(self, question: Question, d: Design) -> Floats:
        """Evaluate the formula without those factors."""
        return d.call(self._formula(question)[1])

    def _df_column(self, question: Question, d: Design) -> dict[str, Floats]:
        """Return the degrees of freedom of the analysis, if it has any to show."""
        df = None if self._curve is None else self._along(question).study_df(d)
        return {} if df is None else {"df": df}

    @property
    def _allowance(self) -> list[str]:
        """How a test of means allows for the dependence. `_test_notes` says it for a series."""
        if self.dependence is None or mean_curve(self._dependence).is_serial:
            return []
        return [note] if (note := self._dependence.analysis) else []

    def _test_notes(self, question: Question) -> list[str]:
        if self.dependence is None or (curve := self._along(question).curve).df is None:
            return []
        if self._dependence.clusters is not None:
            return ["The degrees of freedom are those of the clusters."]
        return [_ANEW] if curve.is_serial and not self._names_its_analysis else []

    def _sampling_notes(self, basis: Basis) -> list[str]:
        if self.dependence is None:
            return [basis.sampling, *self._sample.notes]
        found = self._dependence
        apart = self._sample.serial_notes if found.is_serial else ()
        return [found.description, *found.caveats(), *apart, *self._sample.notes]


def _with_df(formula: Callable[..., Floats], d: Design, study_df: Floats | None = None) -> Floats:
    return d.call(formula, study_df=study_df)


def _no_caveat(series: int) -> None:
    return None
