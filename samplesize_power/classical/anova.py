"""The F test of a balanced one-way analysis of variance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats, Kind, Values
from samplesize_power.dependence.base import Worth
from samplesize_power.distributions.noncentral import ALPHA, f_power, noncentrality_guess
from samplesize_power.model.grammar import DOMAINS, PowerModel, Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, count, round_up
from samplesize_power.solving.elementwise import where


@dataclass(frozen=True, eq=False)
class FTestAnovaPower(PowerModel):
    """Power of the F test that the means of several groups of one size are equal.

    Parameters
    ----------
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot data like one group, in order of recording, or a fixed design effect.

    Examples
    --------
    >>> plan = FTestAnovaPower().plan(effect_size=0.25, alpha=0.05, power=0.8, k_groups=4)
    >>> plan.nobs, plan.nobs_per_group
    (180, 45)
    """

    _splits: ClassVar = ("k_groups",)
    _domains: ClassVar = {
        **DOMAINS,
        "alpha": ALPHA,
        "effect_size": NON_NEGATIVE,
        "nobs": lambda d: count(where(d.k_groups > 2, d.k_groups, 2.0) + 1),
        "k_groups": lambda d: count(2, d.nobs - 1, helps=False),
    }

    def _power(self, d: Design) -> Floats:
        return f_power(d.effect_size**2 * d.nobs, d.k_groups - 1, d.nobs - d.k_groups, d.alpha)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown not in ("nobs", "effect_size"):
            return None
        noncentrality, cost = noncentrality_guess(d.k_groups - 1, d)
        if unknown == "nobs":
            return noncentrality / d.effect_size**2 + cost
        return np.sqrt(noncentrality / d.nobs * (1 + cost / (d.nobs - d.k_groups)))

    def power(
        self, effect_size: Values, nobs: Values, alpha: Values, k_groups: Values = 2
    ) -> Values:
        """Return the power of a design. The arguments are those of `solve_power`."""
        return self.solve_power(effect_size, nobs, alpha, None, k_groups)

    def solve_power(
        self,
        effect_size: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        k_groups: Values = 2,
    ) -> Values:
        """Solve for the one of effect size, sample size, alpha, power and groups that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            Cohen's f: the standard deviation of the group means over that within the groups.
        nobs : float or array_like, optional
            The number of observations in all groups together.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        k_groups : float, array_like or None
            The number of groups. Solved for, it is the most that `nobs` can afford.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.
        """
        return self._answer(
            "power", effect_size=effect_size, nobs=nobs, alpha=alpha, power=power, k_groups=k_groups
        )

    def _effective_size(self, worth: Worth, d: Design) -> Floats:
        return d.k_groups * worth(d.nobs / d.k_groups)

    def _round(self, unknown: str, d: Design) -> Design:
        if unknown == "nobs":
            return d.replace(nobs=d.k_groups * round_up(d.nobs / d.k_groups))
        return super()._round(unknown, d)

    def _extras(self, d: Design) -> dict[str, Floats]:
        return {"nobs_per_group": d.nobs / d.k_groups}

    def _kind(self, question: Question) -> Kind:
        return "exact"

    def _assumptions(self, question: Question) -> list[str]:
        return ["The groups are normal, with the same variance and size."]
