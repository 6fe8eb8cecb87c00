"""The chance that a test on two counts rejects, for many designs at once and without their tables.

Its z rises with the treated count. So for each count of the control, halving finds the edge from
which it rejects, and the treated count's law gives the chance to lie past that edge.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from samplesize_power._types import Array, Flags, Floats, Integers

#: Says which treated counts lie under one side's bound, beside the control's counts.
Under: TypeAlias = Callable[[Array, Array], Flags]


class Count(NamedTuple):
    """The moments of an arm's total, and the range in which it is all but sure to lie."""

    mean: Floats
    variance: Floats
    first: Floats
    last: Floats

    def table(self, first: Floats, last: Floats) -> tuple[Array, Array]:
        """Return the counts of a binomial or a Poisson law and their chances, a column a design."""
        counts = first + np.arange(int(np.max(last - first)) + 1)[:, None]
        # In both laws, each chance over the one before follows from the moments.
        mean, variance, later = self.mean, self.variance, counts[1:]
        steps = (mean**2 - (mean - variance) * (later - 1)) / (variance * later)
        logs = np.zeros_like(counts)
        np.log(np.maximum(steps * (later <= last), 1e-300)).cumsum(axis=0, out=logs[1:])
        # An exponential that underflows is slow.
        chances = np.exp(np.maximum(logs - logs.max(axis=0), -100))
        return np.minimum(counts, last), chances / chances.sum(axis=0)


def rejection_chances(
    control: Count, treated: Sequence[Count], sides: Sequence[tuple[Under, int]], needed: int
) -> list[Floats]:
    """Return, for each law of the treated count, the chance that `needed` of the sides reject."""
    counts, chances = control.table(control.first, control.last)
    first = reduce(np.minimum, (count.first for count in treated))
    last = reduce(np.maximum, (count.last for count in treated))
    edges = [(_edge(under, counts, first, last), sign) for under, sign in sides]

    def rejects(count: Count) -> Floats:
        table = count.table(first, last)[1]
        below = np.concatenate([0 * table[:1], table.cumsum(axis=0)])
        tails = sum((sign > 0) - sign * np.take_along_axis(below, at, 0) for at, sign in edges)
        return np.minimum((chances * np.maximum(tails - (needed - 1), 0)).sum(axis=0), 1.0)

    return [rejects(count) for count in treated]


def _edge(under: Under, controls: Array, first: Floats, last: Floats) -> Integers:
    """Return how many of the treated counts from `first` to `last` lie under a bound."""
    edge = np.zeros_like(controls) + (first - 1)
    for power in reversed(range(int(np.max(last - first + 1)).bit_length())):
        edge = edge + 2.0**power * under(np.minimum(edge + 2**power, last), controls)
    return (np.minimum(edge, last) - (first - 1)).astype(int)
