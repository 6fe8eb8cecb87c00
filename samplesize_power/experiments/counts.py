"""The exact laws of success counts in two arms of equal size."""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array
from samplesize_power.distributions.binomial import likely_chances


class Lattice(NamedTuple):
    """Probabilities on consecutive whole numbers. They may sum to less than 1."""

    first: int
    mass: Array

    @property
    def values(self) -> Array:
        """The number at which each probability sits."""
        return np.arange(self.first, self.first + len(self.mass), dtype=float)

    def plus(self, other: "Lattice") -> "Lattice":
        """Return the law of the sum of two independent counts."""
        from scipy.signal import fftconvolve

        small = len(self.mass) * len(other.mass) < 10**6
        mass = (np.convolve if small else fftconvolve)(self.mass, other.mass)
        return Lattice(self.first + other.first, mass)

    def keep(self, share: Array) -> "Lattice":
        """Keep a share of each probability, and drop the ends of which nothing is kept."""
        kept = np.flatnonzero(share)
        start, stop = (kept[0], kept[-1] + 1) if len(kept) else (0, 1)
        return Lattice(self.first + int(start), (self.mass * share)[start:stop])


def binomial(trials: int, rate: float) -> Lattice:
    """Return the binomial law without its far tails, which Bernstein's inequality bounds."""
    counts, chances = likely_chances(trials, rate)
    return Lattice(int(counts[0]), chances)


def lead(per_arm: int, control: float, treatment: float) -> Lattice:
    """Return the law of the treatment's successes less the control's."""
    behind = binomial(per_arm, control)
    negated = Lattice(1 - behind.first - len(behind.mass), behind.mass[::-1])
    return binomial(per_arm, treatment).plus(negated)


def winning_count(rival: Array, per_arm: int, critical: float) -> Array:
    """Return the fewest successes that lead `rival` with a pooled z of at least `critical`."""
    # z² = lead² / (s (1 - s / 2m)), with s successes in all, is a quadratic in the lead.
    k = critical**2 / (2 * per_arm)
    centre = k * (per_arm - 2 * rival)
    root = (centre + np.sqrt(centre**2 + 4 * k * (1 + k) * rival * (per_arm - rival))) / (1 + k)
    return rival + np.maximum(np.ceil(root), 1)


def win_chance(
    per_arm: int, control: float, treatment: float, critical: float, handicap: int = 0
) -> float:
    """Return the chance that the pooled z reaches `critical`. At 0, a coin settles a tie.

    The treatment's count is first lowered by `handicap`.
    """
    if critical < 0:
        return 1 - win_chance(per_arm, treatment, control, -critical, -handicap)
    rival, own = binomial(per_arm, control), binomial(per_arm, treatment)
    at_least = np.append(np.cumsum(own.mass[::-1])[::-1], 0.0)
    needed = (winning_count(rival.values, per_arm, critical) + handicap - own.first).astype(int)
    chance = at_least.take(needed, mode="clip")
    if critical == 0:
        chance = (chance + at_least.take(needed - 1, mode="clip")) / 2
    return min(float(rival.mass @ chance), 1.0)
