"""One coefficient of a regression that has no pilot, from rows and coefficients as assumed."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Floats, Values
from samplesize_power._words import format_list
from samplesize_power.data.keys import Key
from samplesize_power.model.estimate import OneGroupModel, Sampling, half_width
from samplesize_power.model.grammar import Basis, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.model.settings import Prepared, prepare
from samplesize_power.pilots.information import Information, Moments, Statistic, is_linear
from samplesize_power.pilots.representative import Representative, read_representative
from samplesize_power.pilots.term import Term
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, check_choice, count
from samplesize_power.solving.elementwise import clip

if TYPE_CHECKING:
    from statsmodels.genmod.families import Family

#: statsmodels estimates the scale of all other families.
_KNOWN_SCALE = "Binomial", "Poisson", "NegativeBinomial"
#: The estimates of the scale, where the mean deviance is biased.
_SCALES = {
    "Gamma": "the scale d (6 + d) / (6 + 2 d), with d the deviance / df_resid",
    "Tweedie": "the scale",
}


@dataclass(frozen=True, eq=False, repr=False)
class AssumedRegression(OneGroupModel):
    """The model that `RegressionPower.from_design` gives, and whose settings it describes."""

    formula: str
    rows: pd.DataFrame = field(repr=False)
    term: Term
    params: Mapping[str, float]
    family: "Family" = field(repr=False)
    weights: Key = None
    std: Values | None = None
    fixed: Sequence[Hashable] | None = None
    method: Literal["accurate", "textbook"] = "accurate"

    _domains: ClassVar = {**OneGroupModel._domains, "std": POSITIVE}
    _read_dependence = refusal(
        "each coefficient has a factor of its own. Use RegressionPower on a fitted pilot."
    )

    def __post_init__(self) -> None:
        from statsmodels.genmod.families import Family

        check_choice("method", self.method, ("accurate", "textbook"))
        if not isinstance(self.family, Family):
            raise TypeError(
                "family must be one of statsmodels', such as sm.families.Binomial(), not "
                f"{self.family!r}."
            )
        kind = type(self.family).__name__
        if not self._scaled and self.std is not None:
            raise ValueError(
                f"The mean of a {kind} outcome sets its spread, so leave std out. For counts "
                "that vary more, use sm.families.NegativeBinomial(alpha=...)."
            )
        if self._scaled and self.std is None:
            raise ValueError(
                f"A {kind} model needs std: the residual standard deviation of a linear model, "
                "or the root of another's scale."
            )
        super().__post_init__()

    @cached_property
    def _design_rows(self) -> Representative:
        settings = self.formula, self.rows, self.term, self.params, self.weights, self.fixed
        return read_representative(*settings)

    @cached_property
    def _by_wald(self) -> Information:
        return Information(self._design_rows, self.family, "Wald")

    @cached_property
    def _information(self) -> Information:
        if self.method == "textbook" or is_linear(self.family):
            return self._by_wald
        # Wald's test rejects too often for a skewed outcome, and too seldom with few events.
        return Information(self._design_rows, self.family, "deviance" if self._scaled else "score")

    @property
    def _scaled(self) -> bool:
        """Whether the study estimates a scale."""
        return type(self.family).__name__ not in _KNOWN_SCALE

    @cached_property
    def _prepared(self) -> Prepared:
        rows, effects = self._design_rows, self._information.effects
        fewest = 1 / np.bincount(rows.strata, rows.shares).min()
        note = "A study needs more rows than coefficients, and one for each of the fixed values."
        sizes = count(max(rows.others.shape[1] + 2.0, fewest), note=note)
        rules = {**self._domains, "effect_size": effects, "nobs": sizes}
        rules |= {"null": effects} if self._has_null() else {}  # a margin needs no null
        # A design would take an array of weights for one of its own columns.
        numbers = {k: v for k, v in self._settings.items() if k in rules or k == "equivalence"}
        return prepare(numbers, rules)

    @property
    def _name(self) -> str:
        return "RegressionPower.from_design"

    @property
    def _terms(self) -> Terms:
        tests = {"Wald": "Wald test", "score": "score test", "deviance": "analysis of deviance"}
        test = "t test" if is_linear(self.family) else tests[self._information.statistic]
        return Terms(test, f"coefficient of {self._design_rows.name}", "rows")

    @property
    def _refinement(self) -> str:
        return "" if self.method == "textbook" else "distribution of the statistic"

    def _sampling(self, d: Design) -> Sampling:
        return self._test(self._information, self.method == "accurate", d)

    def _plain(self, question: Question, d: Design) -> Sampling:
        if question == "power":
            return self._sampling(d)
        return self._from_moments(self._by_wald.at_params, d, 0.0, self.method == "accurate")

    def _textbook(self, question: Question, d: Design) -> Floats:
        if question == "power":
            return self._power_by(partial(self._test, self._by_wald, False), d)
        return half_width(self._from_moments(self._by_wald.at_params, d, 0.0, False), d.alpha)

    def _test(self, information: Information, drawn: bool, d: Design) -> Sampling:
        if self.equivalence is None:
            information.effects.check("null", d.null)
        moments = information.at(d.null, d.effect_size)
        return self._from_moments(moments, d, d.effect_size - d.null, drawn)

    def _from_moments(self, moments: Moments, d: Design, distance: Floats, drawn: bool) -> Sampling:
        variance, noise, scatter, lost, bias = moments
        nobs, df = d.nobs, inf
        if self._scaled:
            variance, bias = variance * d.std**2, bias * d.std
            df = nobs - self._design_rows.others.shape[1] - 1
        if drawn:
            # The statistic's mean goes as the root of a study's information, taken as lognormal.
            nobs = clip(nobs - lost, 1.0, inf)
            kept = (1 + scatter / nobs) ** -0.25
            noise = noise + distance**2 * nobs / variance * (1 - kept)
            nobs = nobs * kept
        error = np.sqrt(variance / nobs)
        distance = distance + error * bias / np.sqrt(d.nobs)
        return Sampling(error * np.sqrt(noise), df, error, distance)

    def _basis(self, question: Question) -> Basis:
        rows, statistic = self._design_rows, self._information.statistic
        notes = [self._model_note(), self._analysis(statistic if question == "power" else "Wald")]
        if question == "precision" and not is_linear(self.family):
            notes.append(f"The margin is for a coefficient near {rows.coefficient:g}.")
        if question == "power" and self.method == "textbook":
            notes.append("The power is by Demidenko's formula, which is for large samples.")
        drawn = "drawn at random from"
        if self.method == "textbook" or rows.strata.max() + 1 == len(rows.strata):
            drawn = "allocated in the shares of"
        elif rows.fixed:
            names = format_list(map(str, rows.fixed))
            drawn = f"allocated in fixed shares of {names}, and otherwise {drawn}"
        weighted = "" if self.weights is None else " weighted"
        sampling = (
            f"The outcomes are independent, and the regressors are {drawn} "
            f"{len(rows.strata):,}{weighted} representative rows."
        )
        return Basis(notes, sampling=sampling)

    def _model_note(self) -> str:
        family, formula = self.family, self.formula.split("~")[-1].strip()
        if is_linear(family):
            return (
                f"The outcome is linear in {formula}, with normal errors whose standard deviation "
                f"is {format_setting(self.std)}."
            )
        spread = [
            f"{words} of {getattr(family, name):g}"
            for name, words in (("alpha", "a dispersion"), ("var_power", "a variance power"))
            if hasattr(family, name)
        ]
        if self.std is not None:
            spread.append(f"a scale whose root is {format_setting(self.std)}")
        kinds = format_list([f"the {type(family.link).__name__} link", *spread])
        stated = [f"{x:g} for {name}" for name, x in self._design_rows.others_stated.items()]
        others = format_list([*stated, "0 for any more"]) if stated else "0"
        return (
            f"The outcome follows a {type(family).__name__} model in {formula}, with {kinds}. "
            f"Its other coefficients are {others}."
        )

    def _analysis(self, statistic: Statistic) -> str:
        """Name the test in statsmodels' terms."""
        kind = type(self.family).__name__
        if is_linear(self.family):
            return "The analysis is the t test and interval of statsmodels' OLS."
        if statistic == "Wald":
            call = "fit(use_t=True)" if self._scaled else "fit()"
            return f"The analysis is Wald's test and interval, from {call} of statsmodels' GLM."
        reduced = "without the term"
        if self._is_shifted:
            reduced += ", which enters at its null value as an offset"
        if statistic == "deviance":
            return (
                f"The analysis fits statsmodels' GLM with and {reduced}. It divides the difference "
                f"of their deviances by {_SCALES.get(kind, 'deviance / df_resid')} of the full "
                "fit, and takes the signed root as t."
            )
        test = (
            f"The analysis fits statsmodels' GLM {reduced}, and makes the score test, "
            "score_test(exog_extra=the term's column, observed=False)."
        )
        if kind == "Binomial":
            test += " Its chi-square is multiplied by that fit's df_resid over its number of rows."
        return test
