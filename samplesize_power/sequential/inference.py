"""P-values, estimates and intervals that allow for the way in which a study stopped.

Outcomes are ranked stage by stage: a rejection outranks every later outcome, and at one look a
larger statistic outranks a smaller. Effects are counted in standard errors of the last look.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtr

from samplesize_power._types import Array
from samplesize_power.distributions.looks import Walk
from samplesize_power.distributions.noncentral import INFINITE_DF, critical_t
from samplesize_power.sequential.boundaries import Bounds

#: The tail of a normal statistic this large is 1e-99, near the least for which t has quantiles.
_FAR = 21.0


def t_to_z(t: Array, df: Array) -> Array:
    """Return the normal statistics that have the same p-values."""
    z = -ndtri(stdtr(np.minimum(df, INFINITE_DF), -abs(t)))
    return np.copysign(np.minimum(z, abs(t)), t) if np.isfinite(df).any() else t


@np.errstate(all="ignore")
def z_to_t(z: Array, df: Array) -> Array:
    """Return the t statistics that have the same p-values."""
    size = np.clip(abs(z), 1e-9, _FAR)
    return z * np.where(np.isfinite(df), critical_t(ndtr(-size), df) / size, 1)


@dataclass(frozen=True)
class Stop:
    """Where a study ended.

    Attributes
    ----------
    bounds : Bounds
        The bounds of the looks taken, at the information that they really had.
    statistic : float
        The last look's t, or its z at infinite degrees of freedom. Two-sided, it is not negative.
    df : ndarray
        The degrees of freedom at each look.
    """

    bounds: Bounds
    statistic: float
    df: Array

    @cached_property
    def _roots(self) -> Array:
        """The mean of each look's statistic, for an effect of 1."""
        return np.sqrt(np.divide(self.bounds.times, self.bounds.times[-1]))

    @cached_property
    def _edges(self) -> Array:
        """A column a look: the ends of both regions in which a study goes on, and a cut.

        Of the studies that stop between the regions, those above the cut outrank this one.
        """
        high, low = z_to_t(np.array([self.bounds.efficacy, self.bounds.futility]), self.df)
        if self.bounds.two_sided:
            low = np.maximum(low, 0)
            edges = np.array(
                [-high, -low, np.minimum(self.statistic * self._roots, low), low, high]
            )
        else:
            edges = np.array([np.full(len(low), -np.inf)] * 2 + [low, low, high])
        edges[-1, -1] = self.statistic
        return edges

    def outranked(self, effect: float, futility: bool) -> float:
        """Return the chance of an outcome at least as high, with or without the futility stops."""
        edges = t_to_z(self._edges - effect * self._roots, self.df).T.tolist()
        walk, chance = Walk(self.bounds.times), 0.0
        for bottom, inner, cut, low, high in edges[:-1]:
            chance += walk.above(high)
            if not futility:
                walk.go_on((bottom, high))
                continue
            chance += walk.above(cut) - walk.above(low)
            walk.go_on((low, high), *[(bottom, inner)] * self.bounds.two_sided)
        return chance + walk.above(edges[-1][-1])

    def pvalue(self) -> float:
        """Return the p-value. It does not count on futility stops, just as alpha does not."""
        return min(self.outranked(0.0, False) * (2 if self.bounds.two_sided else 1), 1.0)

    def effect(self, chance: float, futility: bool = True) -> float:
        """Return the effect under which this outcome is outranked with a given chance."""

        def excess(effect: float) -> float:
            return ndtri(np.clip(self.outranked(effect, futility), 1e-15, 1 - 1e-15)) - ndtri(
                chance
            )

        estimates = self._edges / self._roots
        estimates = estimates[np.isfinite(estimates)]
        tail = min(chance, 1 - chance) / (2 * len(self.df))
        reach = (z_to_t(np.full(len(self.df), -ndtri(tail)), self.df) / self._roots).max()
        return brentq(excess, estimates.min() - reach, estimates.max() + reach, xtol=1e-9)

    def interval(self, alpha: float) -> tuple[float, float]:
        """Return limits that hold whether or not the futility bounds would have been obeyed."""
        lower = min(self.effect(alpha / 2, futility) for futility in (False, True))
        return lower, self.effect(1 - alpha / 2)
