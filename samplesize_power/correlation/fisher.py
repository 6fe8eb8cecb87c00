"""Correlations, by Fisher's transformation."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import ndtr

from samplesize_power._types import Floats, Values
from samplesize_power.correlation.base import CORRELATION_DOMAINS, CorrelationModel
from samplesize_power.distributions.normal import (
    critical_z,
    normal_alpha,
    normal_power,
    normal_shift,
)
from samplesize_power.model.grammar import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import check_choice, count

#: artanh(r) has variance c / (n - b), with c = c0 + c2 rho². These are b, c0 and c2.
_VARIANCE = {"pearson": (3, 1.0, 0.0), "spearman": (3, 1.0, 0.5), "kendall": (4, 0.437, 0.0)}


def _lost(d: Design) -> Floats:
    return _VARIANCE[d.method][0] + d.controls


def _unit_std(d: Design) -> Floats:
    _, constant, quadratic = _VARIANCE[d.method]
    return np.sqrt(constant + quadratic * d.effect_size**2 if quadratic else constant)


def _std_error(d: Design) -> Floats:
    return _unit_std(d) / np.sqrt(d.nobs - _lost(d))


def _distance(d: Design) -> Floats:
    return np.arctanh(d.effect_size) - np.arctanh(d.null)


def fisher_guess(question: Question, unknown: str, d: Design) -> Floats:
    """Invert the formulas of Fisher's transformation."""
    if question == "precision":
        rest = 1 - d.effect_size**2
        root = np.hypot(rest, 2 * d.margin * d.effect_size)
        width = np.arctanh(2 * d.margin / (rest + root))
        if unknown == "alpha":
            return 2 * ndtr(-width / _std_error(d))
        return _lost(d) + (critical_z(d.alpha) * _unit_std(d) / width) ** 2
    if unknown == "nobs":
        return _lost(d) + (normal_shift(d) * _unit_std(d) / _distance(d)) ** 2
    if unknown == "alpha":
        return normal_alpha(_distance(d) / _std_error(d), d)
    std_error = _std_error(d.replace(effect_size=d.null))
    return np.tanh(np.arctanh(d.null) + normal_shift(d) * std_error)


@dataclass(frozen=True, eq=False)
class CorrelationFisherPower(CorrelationModel):
    """Power and precision for a correlation, by Fisher's transformation.

    The effect size is the true correlation. The margin is half the width of its interval.

    Parameters
    ----------
    null : float or array_like
        The correlation under the null hypothesis.
    method : {"pearson", "spearman", "kendall"}
        The coefficient.
    controls : int or array_like
        The number of variables held fixed, for a partial correlation.
    dependence : DataFrame, array_like, EffectiveSampleSize or float, optional
        A pilot with the two series as its columns, or a fixed design effect.

    Examples
    --------
    >>> CorrelationFisherPower().solve_power(effect_size=0.16, alpha=0.05, power=0.8)
    304.34996...
    """

    null: Values = 0
    method: Literal["pearson", "spearman", "kendall"] = "pearson"
    controls: Values = 0

    _domains: ClassVar = {**CORRELATION_DOMAINS, "nobs": lambda d: count(_lost(d) + 1)}

    def __post_init__(self) -> None:
        check_choice("method", self.method, _VARIANCE)
        super().__post_init__()

    def _power(self, d: Design) -> Floats:
        return normal_power(_distance(d) / _std_error(d), d.alpha, d.alternative)

    def _margin(self, d: Design) -> Floats:
        # (tanh(z + w) - tanh(z - w)) / 2, in a form that keeps its digits when w is small.
        spread = np.tanh(critical_z(d.alpha) * _std_error(d))
        return spread * (1 - d.effect_size**2) / (1 - (d.effect_size * spread) ** 2)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats:
        return fisher_guess(question, unknown, d)

    def _assumptions(self, question: Question) -> list[str]:
        shape = "" if self.method == "pearson" else ", after monotone transformations"
        return [
            f"The two variables are close to jointly normal{shape}.",
            f"Fisher's transformation of {self.method.title()}'s coefficient is taken as normal.",
        ]
