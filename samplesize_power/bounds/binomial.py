"""Exact precision and power for a rate."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Kind, Values
from samplesize_power.bounds.binomial_tail import least_size, worst_margin, worst_tail
from samplesize_power.bounds.ranged import (
    EXACT_SIZES,
    RANGED_DOMAINS,
    RangedBound,
    each_row,
    unit_means,
)
from samplesize_power.data.labels import Layout
from samplesize_power.distributions.binomial import (
    exact_test_level,
    exact_test_size,
    rejection_rate,
)
from samplesize_power.distributions.normal import normal_guess
from samplesize_power.model.grammar import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import PROBABILITY, Domain
from samplesize_power.solving.elementwise import anywhere, clip


def _effects(d: Design) -> Domain:
    return Domain(-d.baseline, 1 - d.baseline, "[]", note="baseline + effect_size is a rate.")


def _true_rate(d: Design) -> Floats:
    return clip(d.baseline + d.effect_size, 0.0, 1.0)


def _size_for_margin(d: Design) -> float:
    return least_size(d.margin, d.alpha / d.n_models, *unit_means(d))


def _size_for_power(d: Design) -> float:
    return exact_test_size(d.baseline, _true_rate(d), d.alpha / d.n_models, d.power, d.alternative)


def _least_alpha(d: Design) -> float:
    rates = d.baseline, _true_rate(d)
    level = exact_test_level(np.array([d.nobs]), np.ones(1), *rates, d.power, d.alternative)
    return level * d.n_models if level * d.n_models < 1 else np.nan


@dataclass(frozen=True, eq=False)
class BinomialPower(RangedBound):
    """Exact precision and power for a rate, such as the error rate under a 0/1 loss.

    Precision is that of the observed rate, at the worst true rate. Power is that of the exact
    binomial test with half of alpha in each tail, and the effect size is the true rate minus
    `baseline`. Neither improves with every observation, so a solved size is the first from which
    all larger ones suffice. Sizes are whole numbers up to ten million.

    `conf_int` gives the Clopper-Pearson interval, and refuses values other than 0 and 1.

    Parameters
    ----------
    mean_range : (float, float), optional
        Limits within which the true rate is known to lie, for precision. Either may be array_like.
    n_models : int or array_like
        The number of models scored on the same sample, among which alpha is shared.
    baseline : float or array_like
        The rate under the null hypothesis, for power. It plays no part in precision.
    dependence : Series, DataFrame, array_like, EffectiveSampleSize or float, optional
        Pilot data or a fixed design effect. The result is then approximate.

    Examples
    --------
    >>> BinomialPower().solve_precision(margin=0.05, alpha=0.05)
    400
    >>> BinomialPower().conf_int([1] * 40)
    (0.9119..., 1.0)
    """

    mean_range: tuple[Values, Values] | None = None
    n_models: Values = 1
    baseline: Values = 0.5

    _domains: ClassVar = {
        "baseline": PROBABILITY,
        **RANGED_DOMAINS,
        "effect_size": _effects,
        "nobs": EXACT_SIZES,
    }

    def _unit_tail(self, margin: Floats, side: Floats, d: Design) -> Floats:
        return each_row(worst_tail, margin, side, d)

    def _unit_margin(self, tail: Floats, side: Floats, d: Design) -> Floats:
        return each_row(worst_margin, tail, side, d)

    def _power(self, d: Design) -> Floats:
        level = d.alpha / d.n_models
        return rejection_rate(d.nobs, d.nobs, d.baseline, _true_rate(d), level, d.alternative)

    def _least_size(self, question: Question, d: Design) -> Floats:
        return d.each(_size_for_power if question == "power" else _size_for_margin)

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown == "alpha":
            return d.each(_least_alpha)
        return None if unknown == "effect_size" else super()._search(question, unknown, d)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return normal_guess(unknown, d, np.sqrt(d.baseline * (1 - d.baseline)))

    def _admit(self, d: Design) -> Design:
        if anywhere(d.n_fractions > 0):
            raise ValueError(
                "BinomialPower takes values of 0 and 1 only, and the data have others. "
                "Use BentkusPower for any bounded values."
            )
        return d

    def _interval(self, d: Design, layout: Layout) -> tuple[Floats, Floats]:
        from statsmodels.stats.proportion import proportion_confint

        nobs = self._sample_worth(d)
        return proportion_confint(d.average * nobs, nobs, d.alpha / d.n_models, method="beta")

    def _kind(self, question: Question) -> Kind:
        return "exact" if question == "power" else "guaranteed"

    def _assumptions(self, question: Question) -> list[str]:
        notes = ["Every value is 0 or 1.", *super()._assumptions(question)[1:]]
        if question == "precision":
            unused = "baseline is for tests only. For a margin, it is mean_range that saves data."
            return notes if np.all(np.asarray(self.baseline) == 0.5) else [*notes, unused]
        null = "its baseline" if np.ndim(self.baseline) else f"{self.baseline:g}"
        return [*notes[:2], f"The exact binomial test compares the rate with {null}."]
