"""How a design's observations fall into groups, each of which is a sequence of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.reporting.prose import Remark
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import round_up
from samplesize_power.solving.elementwise import where

#: Maps the size of one group to another: what it is worth, or the whole size that suffices.
Resize: TypeAlias = Callable[[Floats], Floats]


@dataclass(frozen=True)
class OneSample:
    """A single group.

    Attributes
    ----------
    size : str
        The argument that counts observations.
    least_inflation : float
        The floor under the factor of dependent data.
    """

    size: str = "nobs"
    least_inflation: float = 0.0

    #: Other unknowns that change the sizes of the groups.
    splits: ClassVar[tuple[str, ...]] = ()
    #: What a plan says of its sizes, and what it adds for a pilot recorded in sequence.
    notes: ClassVar[tuple[str, ...]] = ()
    serial_notes: ClassVar[tuple[str, ...]] = ()

    def groups(self, d: Design) -> Floats:
        """Return the number of groups, which is that of the means that an analysis fits."""
        return 1.0

    def total(self, d: Design) -> Floats:
        """Return the size of all groups together."""
        return d[self.size]

    def extremes(self, d: Design) -> tuple[Floats, Floats]:
        """Return the sizes of the smallest and the largest group."""
        size = self.total(d) / self.groups(d)
        return size, size

    def imbalance(self, d: Design) -> Floats:
        """Return the noise that an effect adds to unequal clusters, over that in equal groups."""
        return 1.0

    def units(self, held: Resize, d: Design) -> Floats:
        """Return the units, such as clusters, in all groups, from those that one group holds."""
        least, most = self.extremes(d)
        return held(least) + (self.groups(d) - 1) * held(most)

    def effective(self, independent: Resize, d: Design) -> Floats:
        """Return the size of the design with independent data that is as good as this one."""
        groups = self.groups(d)
        return groups * independent(d[self.size] / groups)

    def round(self, solved: str | None, whole: Resize, d: Design) -> Design:
        """Put a design in whole units. `solved` names the count that was solved for, if any."""
        if solved is None:
            return d
        groups = self.groups(d) if solved == self.size else 1.0
        return d.replace(**{solved: groups * round_up(whole(d[solved] / groups))})

    def columns(self, d: Design) -> dict[str, Floats]:
        """Return the sizes that a plan shows besides its arguments."""
        return {}


@dataclass(frozen=True)
class EqualGroups(OneSample):
    """`k_groups` groups that share `nobs` equally."""

    splits: ClassVar = ("k_groups",)

    def groups(self, d: Design) -> Floats:
        """Return the number of groups."""
        return d.k_groups

    def columns(self, d: Design) -> dict[str, Floats]:
        """Return the size of a group."""
        return {"nobs_per_group": d.nobs / d.k_groups}


@dataclass(frozen=True)
class TwoSamples(OneSample):
    """Groups of `nobs1` and ``nobs1 * ratio``. A ratio of 0 leaves the first alone."""

    size: str = "nobs1"

    splits: ClassVar = ("ratio",)
    notes: ClassVar = (Remark("nobs, and any range for it, count both samples."),)
    serial_notes: ClassVar = (
        "The groups are two unrelated series.",
        Remark("For arms that share their days, plan on their difference with mean_test."),
    )

    def groups(self, d: Design) -> Floats:
        """Return the number of groups."""
        return where(d.ratio == 0, 1.0, 2.0)

    def total(self, d: Design) -> Floats:
        """Return the size of both groups together."""
        return d.nobs1 * (1 + d.ratio)

    def extremes(self, d: Design) -> tuple[Floats, Floats]:
        """Return the sizes of the smaller and the larger group."""
        second = d.nobs1 * where(d.ratio == 0, 1.0, d.ratio)
        return np.minimum(d.nobs1, second), np.maximum(d.nobs1, second)

    def imbalance(self, d: Design) -> Floats:
        """Return the same for two groups, of which the smaller lies farther from their mean."""
        ratio = where(d.ratio == 0, 1.0, d.ratio)
        return ratio + 1 / ratio - 1

    def effective(self, independent: Resize, d: Design) -> Floats:
        """Return the `nobs1` at which independent groups give as precise a difference."""
        first, second = independent(d.nobs1), independent(d.nobs1 * d.ratio)
        return where(d.ratio == 0, first, (1 + 1 / d.ratio) / (1 / first + 1 / second))

    def round(self, solved: str | None, whole: Resize, d: Design) -> Design:
        """Put both groups in whole units, which may move the ratio a little."""
        nobs1 = (whole if solved == "nobs1" else round_up)(d.nobs1)
        # Whole clusters need not be whole rows, and those are rounded last.
        nobs1, nobs2 = (
            round_up(nobs1),
            round_up(whole(nobs1 * d.ratio) if solved else nobs1 * d.ratio),
        )
        return d.replace(nobs1=nobs1, ratio=nobs2 / nobs1)

    def columns(self, d: Design) -> dict[str, Floats]:
        """Return the size of each group, and of both."""
        nobs2 = np.round(d.nobs1 * d.ratio)
        return {"nobs1": d.nobs1, "ratio": d.ratio, "nobs2": nobs2, "nobs": d.nobs1 + nobs2}
