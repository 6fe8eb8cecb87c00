"""What is estimated from a series, as the weights of its values in a record of any length.

A planned record is the pilot as it stands, cut short or continued without gaps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial import polynomial

from samplesize_power._types import Array, Floats, Integers

#: The blocks in each piece of a planned record. A line in 16 steps keeps 99.6% of its variance.
_BLOCKS = 16
#: The most blocks in a record of many pieces.
_MOST_BLOCKS = 96


class Blocks(NamedTuple):
    """Weights that are level within blocks of steps, with one row a planned record."""

    edges: Array
    counts: Array  # the values in each block
    weights: Array  # of one such value

    @property
    def squares(self) -> Array:
        """The sum of the squared weights: the variance for independent values of variance 1."""
        return np.vecdot(self.counts, self.weights**2)

    @property
    def density(self) -> Array:
        """The mean weight of a step in each block."""
        return self.weights * self.counts / np.maximum(np.diff(self.edges), 1e-300)


class Path(NamedTuple):
    """A regressor that ends as a polynomial in time."""

    breaks: Integers  # the steps at which it starts anew
    degree: int  # of its last piece


@dataclass(frozen=True, eq=False)
class Stretch:
    """Some values that a plan lengthens. By itself it stands for weights that recur.

    Attributes
    ----------
    steps : ndarray of int
        The step of each value.
    least : float
        The fewest values to plan.
    origin : float
        How many of the first values say nothing of the estimate by themselves.
    """

    steps: Integers
    least: float
    origin: float = 0.0

    @property
    def nobs(self) -> int:
        """The number of values now."""
        return len(self.steps)

    def end(self, nobs: Array) -> Array:
        """Return the step at which `nobs` values end."""
        known = np.minimum(nobs, self.nobs)
        last = np.ceil(known - 1e-9).astype(np.intp) - 1
        return self.steps[last] + nobs - last

    def growth(self, nobs: Floats) -> Floats:
        """Return the size of the whole planned record over the pilot's."""
        return nobs / self.nobs

    def blocks(self, nobs: Array) -> Blocks | None:
        """Return the weights at some sizes, or None if the variance falls as one over the size."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Step(Stretch):
    """The mean of a stretch less that of the `others`, which lie around it and stay as they are."""

    others: Integers

    def growth(self, nobs: Floats) -> Floats:
        """Return the size of the whole planned record over the pilot's."""
        return (nobs + len(self.others)) / (self.nobs + len(self.others))

    def blocks(self, nobs: Array) -> Blocks:
        """Return the weights at some sizes. Values after the stretch are pushed along."""
        first, end = self.steps[0], self.end(nobs)
        before, after = np.split(self.others, [self.others.searchsorted(first)])
        back = before[[0, -1]] + [0, 1] if before.size else [first, first]
        ahead = after[[0, -1]] + [-1, 0] - self.steps[-1] if after.size else [0, 0]
        edges = *back, first, end, end + ahead[0], end + ahead[1]
        share = -1 / len(self.others)
        parts = edges, (len(before), 0, nobs, 0, len(after)), (share, 0, 1 / nobs, 0, share)
        return Blocks(*(np.column_stack(np.broadcast_arrays(*part)) for part in parts))


Columns: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class Coefficient(Stretch):
    """A contrast of the coefficients of regressors whose future is known, such as a trend.

    Attributes
    ----------
    columns : callable
        Gives the regressors at any times, along a new last axis.
    contrast : ndarray
        The weight of each coefficient.
    breaks : ndarray of int
        The steps at which a regressor starts anew.
    spikes : int
        The steps after each of those that need a block to themselves.
    is_level : bool
        Whether the regressors change at the breaks alone.
    """

    columns: Columns
    contrast: Array
    breaks: Integers
    spikes: int = 0
    is_level: bool = False

    def blocks(self, nobs: Array) -> Blocks:
        """Return the weights of least squares at some sizes."""
        end = self.end(nobs)[:, None]
        corners = np.minimum([self.steps[0], *self.breaks, np.inf], end)
        count = int(np.clip(_MOST_BLOCKS // (len(self.breaks) + 1), 2, _BLOCKS))
        count = 1 if self.is_level else count
        starts = np.linspace(corners[:, :-1], corners[:, 1:], count, endpoint=False, axis=-1)
        spikes = corners[:, :-1, None] + np.arange(self.spikes)
        starts = np.sort(np.concatenate([starts, spikes], axis=-1).reshape(len(end), -1))
        edges = np.minimum(np.column_stack([starts.round(), end]), end)
        whole = np.minimum(edges, self.steps[-1] + 1)
        counts = np.diff(np.minimum(self.steps.searchsorted(whole) + edges - whole, nobs[:, None]))
        roots = np.sqrt(counts := counts.clip(0))  # rounding can leave an empty block under 0
        design = self.columns((edges[:, :-1] + edges[:, 1:] - 1) / 2) * roots[..., None]
        norms = np.linalg.norm(design, axis=1, keepdims=True).clip(1e-300)
        weights = (self.contrast / norms @ np.linalg.pinv(design / norms, 1e-11))[:, 0]
        return Blocks(edges, counts, weights / np.where(counts > 0, roots, np.inf))


class Continued:
    """Columns as a function of time, in which each goes on as its `Path`'s last polynomial."""

    def __init__(self, columns: Array, steps: Integers, paths: Sequence[Path]) -> None:
        self._steps, self._past, self._paths = steps.astype(float), columns.T.copy(), paths

    @cached_property
    def _tails(self) -> list[Array]:
        steps, tails = self._steps, []
        for column, (breaks, degree) in zip(self._past, self._paths, strict=True):
            first = steps.searchsorted(breaks.max(initial=0))
            rows = np.linspace(first, len(steps) - 1, 4 * _BLOCKS).astype(np.intp)
            tails.append(polynomial.polyfit(steps[rows] / steps[-1] - 1, column[rows], degree))
        return tails

    def __call__(self, times: Array) -> Array:
        """Return the columns at some times, along a new last axis."""
        end = self._steps[-1]
        past = [np.interp(times, self._steps, column) for column in self._past]
        future = [polynomial.polyval(times / end - 1, tail) for tail in self._tails]
        return np.moveaxis(np.where(times <= end, past, future), 0, -1)
