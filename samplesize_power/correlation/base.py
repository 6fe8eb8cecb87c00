"""What the models of a correlation share."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Many, Values, broadcasts
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.pair import Pairs
from samplesize_power.dependence.resolve import as_pair_dependence
from samplesize_power.dependence.sampling import CYCLES, SamplingCurve
from samplesize_power.model.estimate import Sampling, sampling_at
from samplesize_power.model.grammar import DOMAINS, Model
from samplesize_power.model.inquiry import Question
from samplesize_power.model.questions import PrecisionModel
from samplesize_power.model.signatures import (
    OneSamplePower,
)
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import CORRELATION, Domain, count

_EFFECTIVE_PAIRS = (
    "The analysis must count the pairs as their number over the inflation, which is that of the "
    "two variables' product. For unrelated variables, the product's intraclass correlation is the "
    "product of theirs."
)
CORRELATION_DOMAINS = {
    **DOMAINS,
    "null": CORRELATION,
    "controls": count(0, whole=True),
    "effect_size": CORRELATION,
    "margin": Domain(0, 1),
}


#: artanh(r) has variance c / (n - b), with c = c0 + c2 rho². These are b, c0 and c2.
VARIANCE = {"pearson": (3, 1.0, 0.0), "spearman": (3, 1.0, 0.5), "kendall": (4, 0.437, 0.0)}


def lost_pairs(method: str, controls: Floats) -> Floats:
    """Return the number of pairs that add nothing to the precision of artanh(r)."""
    return VARIANCE[method][0] + controls


def fisher_error(effect_size: Floats, nobs: Floats, method: str, controls: Floats) -> Floats:
    """Return the standard error of artanh(r)."""
    lost, constant, quadratic = VARIANCE[method]
    variance = constant + quadratic * effect_size**2 if quadratic else constant
    return np.sqrt(variance / (nobs - lost - controls))


class PairedModel(Model):
    """A model whose pilot is a pair of series."""

    def _make_curve(self) -> SamplingCurve | None:
        curve = super()._make_curve()
        curve = curve and replace(curve, factors={})  # a correlation takes no variance from a pilot
        if curve is None or not isinstance(pairs := self._dependence, Pairs):
            return curve
        return replace(
            curve,
            factors={CYCLES: pairs.cycles} if pairs.spent.any() else {},
            power_factors={"degrees of freedom of the influences": pairs.cost},
        )

    def _read_dependence(self, dependence: DependenceLike) -> Dependence:
        return as_pair_dependence(dependence)

    def _test_notes(self, question: Question) -> list[str]:
        notes = super()._test_notes(question)
        if not self._allowance or isinstance(self._dependence, Pairs):
            return notes
        return [_EFFECTIVE_PAIRS, *notes]


class CorrelationModel(OneSamplePower, PrecisionModel, PairedModel):
    """A model of one correlation, on which its margin depends."""

    _estimate_scale: ClassVar = "arctanh"

    def _sampling(
        self, effect_size: Floats, null: Floats, nobs: Floats, controls: Floats
    ) -> Sampling:
        """Give the sampling of Fisher's transformation, for interim looks."""
        std_error = fisher_error(effect_size, nobs, getattr(self, "method", "pearson"), controls)
        return Sampling(std_error, distance=np.arctanh(effect_size) - np.arctanh(null))

    @broadcasts
    def solve_precision(
        self,
        margin: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        effect_size: Values | None = 0.0,
    ) -> float | Many:
        """Solve for the one of margin, sample size and alpha that is None.

        Parameters
        ----------
        margin, nobs, alpha : float or array_like, optional
            Half the interval's width, the number of pairs, and one minus the confidence.
        effect_size : float or array_like
            The correlation expected. The interval is widest at 0, so the default is safe.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.

        Examples
        --------
        >>> from samplesize_power import CorrelationFisherPower
        >>> round(CorrelationFisherPower().solve_precision(0.1, alpha=0.05, effect_size=0.5))
        218
        """
        effect_size = 0.0 if effect_size is None else effect_size
        return self._answer(
            "precision", margin=margin, nobs=nobs, alpha=alpha, effect_size=effect_size
        )

    def _test_notes(self, question: Question) -> list[str]:
        notes = super()._test_notes(question)
        if question == "power" and np.count_nonzero(null := self._settings["null"]):
            notes.append(f"The null hypothesis is a correlation of {format_setting(null)}.")
        if np.count_nonzero(controls := self._settings["controls"]):
            notes.append(f"It is a partial correlation, given {format_setting(controls)} others.")
        return notes

    def _std_error_words(self, question: Question, d: Design) -> str:
        error = sampling_at(self, d.replace(effect_size=d.get("effect_size", 0))).std_error
        return f"Fisher's transform of the estimate will have a standard error of {error:.4g}."
