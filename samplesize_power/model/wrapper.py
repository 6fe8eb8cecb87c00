"""The base of a model that wraps another, and changes what counts as its power."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Many, Values, broadcasts
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.sampling import SETTLED, SamplingCurve
from samplesize_power.model.effective import CurveEquation
from samplesize_power.model.grammar import Argument
from samplesize_power.model.hypotheses import Equivalence, Superiority
from samplesize_power.model.inquiry import Question
from samplesize_power.model.questions import PowerModel
from samplesize_power.model.results import PilotResult
from samplesize_power.model.samples import OneSample
from samplesize_power.model.steps import steps_of
from samplesize_power.reporting.prose import Figures, Terms
from samplesize_power.solving.certified import first_by_halves
from samplesize_power.solving.design import Design, inputs_of
from samplesize_power.solving.domains import Rule, domain_of, in_steps, round_up
from samplesize_power.solving.elementwise import anywhere, where


def model_of(model: object) -> PowerModel:
    """Return the model of power that a user passed. A test's result stands for that test."""
    model = model._follow_up if isinstance(model, PilotResult) else model
    if isinstance(model, type):
        raise TypeError(f"Pass a model, such as {model.__name__}(), and not its class.")
    if not isinstance(model, PowerModel):
        raise TypeError(
            "model must be one of this package's models of power with a single look, such as "
            f"samplesize_power.TTestIndPower(), not {type(model)}."
        )
    return model


def has_sides(model: PowerModel) -> bool:
    """Tell whether a model tests one null, with effects on both sides of it."""
    d = model._design({})[0]
    is_signed = np.any(domain_of("effect_size", model._domains, d).low < d.get("null", 0))
    return isinstance(model._hypothesis, Superiority) and bool(is_signed)


@dataclass(frozen=True, eq=False, repr=False)
class Wrapper(PowerModel):
    """A model with the keywords, settings, curve and notes of the `model` that it holds.

    A design has the settings of both. A subclass declares `_power`, which sees the effective size
    and any `study_df`, as the wrapped formula does.
    """

    model: PowerModel | PilotResult[float] | PilotResult[Many]
    dependence: DependenceLike | None = field(default=None, init=False, repr=False)

    #: The domains of the wrapper's own fields.
    _own_domains: ClassVar[Mapping[str, Rule]] = {}
    #: What ``plan.explain()`` calls the step from the wrapped model's size to the wrapper's.
    _step: ClassVar[str]

    @property
    def _terms(self) -> Terms:
        return self._model._terms

    def __post_init__(self) -> None:
        if self._own_domains.keys() & self._model._settings:
            raise ValueError(f"model is wrapped in {self._name} already.")
        vars(self)["dependence"] = self._model.dependence
        super().__post_init__()

    @broadcasts
    def solve_power(self, *args: Argument, **quantities: Argument) -> float | Many:
        """Solve for the one of the model's quantities that is left out.

        Parameters
        ----------
        *args, **quantities
            The arguments of the wrapped model's ``solve_power``.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments and the settings.

        Raises
        ------
        NoSolutionError
            If a scalar call has no solution. Among many designs, such a one is NaN.

        Examples
        --------
        >>> from samplesize_power import MultiArm, TTestIndPower
        >>> MultiArm(TTestIndPower(), [2, 3]).solve_power(0.5, alpha=0.05, power=0.8).round(1)
        array([75.4, 82.1])
        """
        if args:
            quantities = self._test._name_arguments("solve_power", args, quantities)
        return self._answer("power", **self._bind("power", quantities))

    @broadcasts
    def power(self, *args: Argument, **quantities: Argument) -> float | Many:
        """Return the power of a design.

        Parameters
        ----------
        *args, **quantities
            The arguments of the wrapped model's ``power``.

        Returns
        -------
        float or array_like
            The power, shaped and labelled like the arguments and the settings.

        Examples
        --------
        >>> from samplesize_power import Assurance, TTestIndPower
        >>> Assurance(TTestIndPower(), effect_std=0.2).power(0.5, 64, 0.05).round(3)
        0.713
        """
        named = self._test._name_arguments("power", args, quantities)
        return self.solve_power(**named, power=None)

    # What is the wrapped model's.

    @cached_property
    def _model(self) -> PowerModel:
        return model_of(self.model)

    @cached_property
    def _test(self) -> PowerModel:
        """The model of a single test, within any other wrapper."""
        return self._model._test if isinstance(self._model, Wrapper) else self._model

    @property
    def _domains(self) -> Mapping[str, Rule]:  # type: ignore[override]
        # A discrete test's power moves in steps with these, and to say so costs no other anything.
        rules = self._model._domains
        stepped = {k: in_steps(rules[k]) for k in ("alpha", "ratio") if k in rules}
        return {**self._own_domains, **rules, **stepped}

    @cached_property
    def _settings(self) -> dict[str, Values]:
        return self._model._settings | super()._settings

    @property
    def _sample(self) -> OneSample:  # type: ignore[override]
        return self._model._sample

    @property
    def _hypothesis(self) -> Superiority | Equivalence:
        return self._model._hypothesis

    def _read_dependence(self, dependence: DependenceLike) -> Dependence:
        return self._model._dependence

    def _make_curve(self) -> SamplingCurve | None:
        curve, takes_df = self._model._curve, "study_df" in inputs_of(self._model._power)
        return curve if curve is None or takes_df else curve.as_known()

    def _along(self, question: Question) -> CurveEquation:
        return replace(super()._along(question), sample=self._model._along(question).sample)

    def _bind(self, question: Question, arguments: Mapping[str, Argument]) -> dict[str, Argument]:
        if arguments.get("n_events") is not None:
            raise ValueError(f"{self._name} takes nobs1, and not n_events.")
        if arguments.get("margin") is not None:
            raise TypeError(f"{self._name} plans for power, and takes no margin.")
        if isinstance(self.model, PilotResult):
            arguments = {"alternative": self.model.alternative, **arguments}
        return self._model._bind(question, arguments)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return self._model._guess(question, unknown, d)

    def _log_se(self, d: Design) -> Floats | None:
        return self._model._log_se(d)

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        return d.call(self._model._extras, root=root)

    def _df_column(self, question: Question, d: Design) -> dict[str, Floats]:
        return self._model._df_column(question, d)

    @cached_property
    def _hidden_settings(self) -> set[str]:
        return self._model._hidden_settings

    def _against(self, figures: Figures) -> str:
        return self._model._against(figures)

    def _std_error_words(self, question: Question, d: Design) -> str:
        return self._model._std_error_words(question, d)

    def _test_notes(self, question: Question) -> list[str]:
        return self._model._test_notes(question)

    def _model_power(self, d: Design, study_df: Floats | None) -> Floats:
        """Return the wrapped formula's power."""
        return d.call(self._model._power, study_df=study_df)

    def _collected(self, d: Design) -> Design:
        """Return the design that is worth what a formula sees."""
        if self._curve is None:
            return d
        size = self._along("power").required(d[self._sample.size], d)
        return d.replace(**{self._sample.size: np.fmin(size, SETTLED)})

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Search whole sizes where the wrapped model does, as its power is then a sawtooth."""
        if unknown != self._sample.size:
            return None
        sizes, start = (
            domain_of(unknown, self._domains, d),
            self._model._search(question, unknown, d),
        )
        if start is None or not anywhere(whole := (start % 1 == 0) | sizes.whole):
            return None
        smooth = d.apply(partial(self._inquiry(question).by_rays, unknown), np.logical_not(whole))
        stepped = d.each(self._whole_size, np.fmax(start, 1), wanted=whole)
        return where(whole, stepped, smooth)

    def _whole_size(self, d: Design, start: float) -> float:
        sizes = domain_of(name := self._sample.size, self._domains, d)

        def suffices(size: float) -> bool:
            at = d.replace(**{name: np.float64(size)})
            return bool(size > sizes.high or self._power(at) >= d.power)

        size = first_by_halves(suffices, start, float(round_up(sizes.low)))
        return size if size <= sizes.high else np.nan

    @np.errstate(all="ignore")
    def _size_steps(
        self,
        question: Question,
        is_solved: bool,
        root: Design,
        whole: Design,
        curve: SamplingCurve | None = None,
    ) -> dict[str, Floats]:
        """Lead to the size at which the wrapped model has the power, and on to the wrapper's."""
        model, name, total = self._model, self._sample.size, self._sample.total
        curve = curve or self._along(question).curve
        solve = replace(model._along(question), curve=curve).solve
        plain = root.replace(**{name: root.apply(partial(solve, name), root.is_complete(""))})
        sizes = steps_of(model)(question, True, plain, plain, curve)
        del sizes["rounding"]
        if self._sample != model._sample:
            sizes["further arms"] = total(plain)
        return sizes | {self._step: total(root), "rounding": total(whole)}
