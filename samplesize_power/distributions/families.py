"""The joint law of the tests that compare several arms with one control.

Given the control's mean and the pooled spread, the tests are independent. So every chance is an
integral over those two, of a function of one test's chance to reject.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import comb
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from samplesize_power._types import Array, Floats
from samplesize_power.distributions.noncentral import critical_t
from samplesize_power.distributions.spread import normal_nodes, spread_nodes

Success: TypeAlias = Literal["each", "any", "all"]
#: The nodes grow without limit as the tests become one. Past this they are as good as one.
_MOST_CORRELATION = 0.9999


class _Nodes:
    """Values of the control's mean and of the pooled spread, for critical values up to `highest`.

    They reach far enough for the leading digits of a chance as small as `rarest`.
    """

    def __init__(
        self, highest: float, arms: int, corr: float, df: float, rarest: float = 1
    ) -> None:
        corr = min(max(corr, 0), _MOST_CORRELATION)
        self._own = own = np.sqrt(1 - corr)
        # The largest of many statistics varies less than one does, and so needs finer nodes.
        sharpness = np.sqrt(1 + np.log(arms))
        control, control_weights = normal_nodes(sharpness * np.sqrt(corr) / own, rarest)
        self._spread, spread_weights = spread_nodes(df, sharpness * highest, rarest)
        self._control = np.sqrt(corr) * control[:, None]
        self.weights = np.outer(control_weights, spread_weights).ravel()

    def rejections(self, shift: float, critical: Floats, tails: int) -> Array:
        """Return one test's chance to pass a critical value at each node."""
        centre, bar = (shift + self._control) / self._own, critical / self._own * self._spread
        chances = ndtr(centre - bar)
        if tails == 2:
            # Under the null the far tail mirrors the near one, as the nodes are symmetric.
            chances = chances + (ndtr(-centre - bar) if shift else chances[::-1])
        return np.minimum(chances, 1).ravel()


def _any(chance: Array, arms: int) -> Array:
    return -np.expm1(arms * np.log1p(-chance))


@lru_cache(4096)
@np.errstate(divide="ignore")
def dunnett_level(alpha: float, arms: int, corr: float, df: float, tails: int) -> float:
    """Return the level of each test at which any of them rejects a true null with chance alpha.

    That is alpha over the number of separate tests that the family is worth. The number changes
    slowly with the level, so the secant method soon settles it.
    """

    def critical(worth: float) -> float:
        tail = alpha / worth / tails
        return float(-ndtri(tail) if df == np.inf else critical_t(tail, df))

    def excess(worth: float) -> float:
        chance = nodes.rejections(0.0, critical(worth), tails)
        return float(_any(chance, arms) @ nodes.weights / (chance @ nodes.weights)) - worth

    if not np.isfinite(alpha + arms + corr) or df != df:
        return np.nan
    nodes = _Nodes(max(abs(critical(1)), abs(critical(arms))), arms, corr, df, alpha)
    worth, step = float(arms), (miss := excess(arms))
    while abs(step) > 1e-6:  # The secant's next step is under 1e-9.
        worth, last = worth + step, miss
        step *= (miss := excess(worth)) / (last - miss)
    return alpha / (worth + step)


@np.errstate(divide="ignore")
def family_power(
    shift: float,
    criticals: Sequence[Floats],
    arms: int,
    corr: float,
    df: float,
    tails: int,
    success: Success,
) -> float:
    """Return the chance that a given arm, any arm or all of them are found to differ.

    Parameters
    ----------
    shift : float
        The mean of each statistic's numerator, in standard errors, toward the side that is tested.
    criticals : sequence of float
        One critical value for all. Or one for each step of a test that goes down from the largest
        statistic, and stops at the first that falls short.
    """
    nodes = _Nodes(np.abs(np.array(criticals)).max(), arms, corr, df)
    chances = [nodes.rejections(shift, x, tails) for x in criticals]
    # The weights may sum to a hair over 1.
    return float(np.clip(_found(chances, arms, success) @ nodes.weights, 0, 1))


def _found(chances: list[Array], arms: int, success: Success) -> Array:
    """Return the chance of success, from that of one of some independent tests at each step."""
    if success == "any":
        return _any(chances[0], arms)
    if len(chances) == 1:
        return chances[0] ** (arms if success == "all" else 1)
    # Bolshev's recursion: m tests pass the first m steps unless exactly r < m of them do.
    passes = [np.ones_like(chances[0])]

    def exactly(r: int, m: int) -> Array:
        return comb(m, r) * passes[r] * (1 - chances[r]) ** (m - r)

    for m in range(1, arms + 1):
        passes.append(1 - np.sum([exactly(r, m) for r in range(m)], axis=0))
    if success == "all":
        return passes[-1]
    return passes[-1] + sum(r / arms * exactly(r, arms) for r in range(1, arms))
