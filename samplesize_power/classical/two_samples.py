"""The t and z tests on two independent samples."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samplesize_power._types import Alternative, Floats, Kind, Values
from samplesize_power.dependence.base import Worth
from samplesize_power.distributions.noncentral import ALPHA, critical_t, t_power
from samplesize_power.distributions.normal import critical_z, mean_guess, normal_power
from samplesize_power.model.grammar import DOMAINS, PowerModel, PrecisionModel, Question
from samplesize_power.model.student import (
    residual_df,
    student_cost,
    t_assumptions,
    widen_for_student,
)
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, Domain, count
from samplesize_power.solving.elementwise import where


def _combined(first: Floats, second: Floats, d: Design) -> Floats:
    """Return the size of one sample whose mean varies as the difference of the two does."""
    return where(d.ratio == 0, first, 1 / (1 / first + 1 / second))


def _single_size(d: Design) -> Floats:
    ddof = d.get("ddof", 0)
    return _combined(d.nobs1 - ddof, d.nobs1 * d.ratio - ddof, d)


def _least_nobs1(least: Floats, least_second: Floats, d: Design) -> Domain:
    implied = where(d.ratio > 0, least_second / d.ratio, 0.0)
    note = "The second sample has nobs1 * ratio observations, and cannot be empty."
    return count(where(implied > least, implied, least), note=note)


class TwoSampleModel(PowerModel, PrecisionModel):
    """A model of the difference between the means of `nobs1` and ``nobs1 * ratio`` values."""

    _size: ClassVar = "nobs1"
    _splits: ClassVar = ("ratio",)

    def solve_power(
        self,
        effect_size: Values | None = None,
        nobs1: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        ratio: Values = 1.0,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Solve for the one of effect size, sample size, alpha, power and ratio that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            The difference of the means, in standard deviations.
        nobs1 : float or array_like, optional
            The size of the first sample.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        ratio : float, array_like or None
            The size of the second sample over that of the first.
        alternative : {"two-sided", "larger", "smaller"}
            The side of zero on which the test looks.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.
        """
        return self._answer(
            "power",
            effect_size=effect_size,
            nobs1=nobs1,
            alpha=alpha,
            power=power,
            ratio=ratio,
            alternative=alternative,
        )

    def solve_precision(
        self,
        margin: Values | None = None,
        nobs1: Values | None = None,
        alpha: Values | None = None,
        ratio: Values = 1.0,
    ) -> Values:
        """Solve for the one of margin, sample size, alpha and ratio that is None.

        The margin is the half-width of the difference's interval, in standard deviations. The
        other arguments are as in `solve_power`.
        """
        return self._answer("precision", margin=margin, nobs1=nobs1, alpha=alpha, ratio=ratio)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats:
        single = d.replace(nobs=_single_size(d))
        if unknown not in ("nobs1", "ratio"):
            return mean_guess(question, unknown, single)
        needed, ddof = mean_guess(question, "nobs", single), d.get("ddof", 0)
        if unknown == "ratio":
            return (1 / (1 / needed - 1 / (d.nobs1 - ddof)) + ddof) / d.nobs1
        return needed / _combined(1.0, d.ratio, d) + ddof

    def _effective_size(self, worth: Worth, d: Design) -> Floats:
        # Each sample is a sequence of its own, with the factor at its own length.
        first, second = worth(d.nobs1), worth(d.nobs1 * d.ratio)
        return _combined(first, second, d) / _combined(1.0, d.ratio, d)

    def _round(self, unknown: str, d: Design) -> Design:
        nobs1 = self._whole(d.nobs1, "nobs1", d)
        return d.replace(nobs1=nobs1, ratio=self._whole(nobs1 * d.ratio, "ratio", d) / nobs1)

    def _extras(self, d: Design) -> dict[str, Floats]:
        nobs2 = np.round(d.nobs1 * d.ratio)
        return {"nobs1": d.nobs1, "ratio": d.ratio, "nobs2": nobs2, "nobs": d.nobs1 + nobs2}

    def _dependence_notes(self) -> list[str]:
        return [*super()._dependence_notes(), "nobs, and any range for it, count both samples."]


@dataclass(frozen=True, eq=False)
class TTestIndPower(TwoSampleModel):
    """Power and precision of the t test on two independent samples with a common variance.

    Parameters
    ----------
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot data like either sample, in order of recording, or a fixed design effect.

    Examples
    --------
    >>> plan = TTestIndPower().plan(effect_size=0.5, alpha=0.05, power=0.8, ratio=1.5)
    >>> plan.nobs1, plan.nobs2
    (54, 81)
    """

    _optional: ClassVar = ("df",)
    _domains: ClassVar = {
        **DOMAINS,
        "alpha": ALPHA,
        "df": count(1),
        "nobs1": lambda d: _least_nobs1(2.0, 1.0, d),
        "ratio": lambda d: count(where(d.nobs1 > 0, 1 / d.nobs1, 1e-100)),
    }

    def _power(self, d: Design) -> Floats:
        shift = d.effect_size * np.sqrt(_single_size(d))
        return t_power(shift, self._df(d), d.alpha, d.alternative)

    def _margin(self, d: Design) -> Floats:
        return critical_t(d.alpha / 2, self._df(d)) / np.sqrt(_single_size(d))

    @staticmethod
    def _df(d: Design) -> Floats:
        return residual_df(d, d.nobs1 * (1 + d.ratio) - 2)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats:
        guess = super()._guess(question, unknown, d)
        if unknown == "nobs1":
            return guess + student_cost(d) / (1 + d.ratio)
        return widen_for_student(guess, unknown, d, self._df(d))

    def power(
        self,
        effect_size: Values,
        nobs1: Values,
        alpha: Values,
        ratio: Values = 1,
        df: Values | None = None,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Return the power. `df` replaces the pooled one; the rest is as in `solve_power`."""
        return self._answer(
            "power",
            effect_size=effect_size,
            nobs1=nobs1,
            alpha=alpha,
            power=None,
            ratio=ratio,
            df=df,
            alternative=alternative,
        )

    def _kind(self, question: Question) -> Kind:
        return "exact" if question == "power" else "approximate"

    def _assumptions(self, question: Question) -> list[str]:
        return t_assumptions(question, "Both samples are normal, with the same variance.")


@dataclass(frozen=True, eq=False)
class NormalIndPower(TwoSampleModel):
    """Power and precision of the z test on two independent samples, or on one with ``ratio=0``.

    Parameters
    ----------
    ddof : float or array_like
        Taken off each sample's size, as 3 is for Fisher's transformation of a correlation.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot data like either sample, in order of recording, or a fixed design effect.

    Examples
    --------
    >>> from statsmodels.stats.proportion import proportion_effectsize
    >>> effect = proportion_effectsize(0.12, 0.10)
    >>> NormalIndPower().plan(effect_size=effect, alpha=0.05, power=0.8).nobs1
    3835
    """

    ddof: Values = 0

    _domains: ClassVar = {
        **DOMAINS,
        "ddof": NON_NEGATIVE,
        "nobs1": lambda d: _least_nobs1(d.ddof + 1, d.ddof + 1, d),
        "ratio": lambda d: count(where((d.nobs1 > 0) & (d.ratio != 0), (d.ddof + 1) / d.nobs1, 0)),
    }

    def _power(self, d: Design) -> Floats:
        return normal_power(d.effect_size * np.sqrt(_single_size(d)), d.alpha, d.alternative)

    def _margin(self, d: Design) -> Floats:
        return critical_z(d.alpha) / np.sqrt(_single_size(d))

    def power(
        self,
        effect_size: Values,
        nobs1: Values,
        alpha: Values,
        ratio: Values = 1,
        alternative: Alternative = "two-sided",
    ) -> Values:
        """Return the power of a design. The arguments are those of `solve_power`."""
        return self.solve_power(effect_size, nobs1, alpha, None, ratio, alternative)

    def _assumptions(self, question: Question) -> list[str]:
        return ["The difference of the means is normal, with a known variance."]


#: ``TTestIndPower().solve_power``, under statsmodels' name for it.
tt_ind_solve_power = TTestIndPower().solve_power
#: ``NormalIndPower().solve_power``, under statsmodels' name for it.
zt_ind_solve_power = NormalIndPower().solve_power
