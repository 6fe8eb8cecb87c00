"""The t test on one sample, or on paired differences."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samplesize_power._types import Alternative, Floats, Kind, Values
from samplesize_power.distributions.noncentral import ALPHA, critical_t, t_power
from samplesize_power.model.grammar import DOMAINS, PowerModel, PrecisionModel, Question
from samplesize_power.model.student import residual_df, t_assumptions, t_guess
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import count


@dataclass(frozen=True, eq=False)
class TTestPower(PowerModel, PrecisionModel):
    """Power and precision of the t test on one sample, or on paired differences.

    The effect size and the margin are in standard deviations.

    Parameters
    ----------
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot data in order of recording, or a fixed design effect.

    Examples
    --------
    >>> TTestPower().solve_power(effect_size=0.5, alpha=0.05, power=0.8)
    33.3671...
    """

    _optional: ClassVar = ("df",)
    _domains: ClassVar = {
        **DOMAINS,
        "alpha": ALPHA,
        "df": count(1),
        "nobs": lambda d: count(2 if d.get("df") is None else 1),
    }

    def _power(self, d: Design) -> Floats:
        shift = d.effect_size * np.sqrt(d.nobs)
        return t_power(shift, residual_df(d, d.nobs - 1), d.alpha, d.alternative)

    def _margin(self, d: Design) -> Floats:
        return critical_t(d.alpha / 2, residual_df(d, d.nobs - 1)) / np.sqrt(d.nobs)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats:
        return t_guess(question, unknown, d, d.nobs - 1)

    def power(
        self,
        effect_size: Values,
        nobs: Values,
        alpha: Values,
        df: Values | None = None,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Return the power. `df` replaces ``nobs - 1``; the rest is as in `solve_power`."""
        return self._answer(
            "power",
            effect_size=effect_size,
            nobs=nobs,
            alpha=alpha,
            power=None,
            df=df,
            alternative=alternative,
        )

    def _kind(self, question: Question) -> Kind:
        return "exact" if question == "power" else "approximate"

    def _assumptions(self, question: Question) -> list[str]:
        return t_assumptions(question, "The observations are normal.")


#: ``TTestPower().solve_power``, under statsmodels' name for it.
tt_solve_power = TTestPower().solve_power
