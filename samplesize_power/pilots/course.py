"""Regressors that are fixed in time, such as steps and trends, and how a longer record helps."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from samplesize_power._types import Array, Floats, Integers
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.contrasts import Noise
from samplesize_power.pilots.fitted import whiten

#: With more switches between resting and moving, a regressor is taken to recur. A pulse has four.
_MOST_SWITCHES = 4
#: With more, the influence series has seen enough episodes to show their variance.
_MANY_SWITCHES = 80
#: The share of a column's spread that a polynomial of each degree may miss. Months differ in
#: length, so a line is given more room.
_MISFIT = {1: 0.014, 2: 0.002, 3: 0.002}
_BLOCKS = 16
#: The most columns, besides the term's, that are carried into the future.
_MOST_OTHERS = 12


class Path(NamedTuple):
    """A regressor that ends as a polynomial in time."""

    breaks: Integers  # the steps at which it starts anew
    degree: int  # of its last piece


def find_path(column: Array, steps: Integers) -> Path | None:
    """Return how a column in time order goes on, or None if its past does not say."""
    changes = np.diff(column)
    moving = changes != 0
    rising = changes[moving] > 0
    if (turns := np.count_nonzero(rising[1:] != rising[:-1])) > 2:
        return None
    switches = np.flatnonzero(moving[1:] != moving[:-1]) + 1
    if len(switches) > _MOST_SWITCHES:
        # A staircase, such as the year in monthly data, is a trend if it keeps near a line.
        stairs = not turns and abs(_misfit(column, steps, 1)).max() < 0.75 * abs(changes).max()
        return Path(steps[:0], 1) if stairs else None
    starts = np.append(0, switches)
    breaks = steps[np.union1d(starts[moving[starts]] + 1, starts[~moving[starts]])]
    breaks = breaks[breaks > steps[0]] if len(switches) else breaks[:0]
    last = starts[-1] + (len(switches) > 0)
    piece, times = column[last:], steps[last:]
    if not np.ptp(piece):
        return Path(breaks, 0)
    for degree, share in _MISFIT.items():
        if len(piece) > degree + 1 and _misfit(piece, times, degree).std() < share * piece.std():
            return Path(breaks, degree)
    return None


def _misfit(column: Array, steps: Integers, degree: int) -> Array:
    powers = np.vander((steps - steps[0]) / (steps[-1] - steps[0]) - 0.5, degree + 1)
    return column - powers @ np.linalg.solve(powers.T @ powers, column @ powers)


def is_slow(column: Array) -> bool:
    """Tell whether a column in time order has only a few episodes, or one steady drift."""
    moving = np.diff(column) != 0
    switches = np.count_nonzero(moving[1:] != moving[:-1])
    return bool(0 < switches <= _MANY_SWITCHES and moving.mean() < 0.25) or drift(column) > 0.9


def drift(column: Array) -> float:
    """Return how closely a column follows the order of its rows, as a correlation."""
    nobs, centred = len(column), column - column.mean()
    spread = np.sqrt((centred @ centred) * nobs * (nobs**2 - 1) / 12)
    # A constant leaves rounding errors in `centred`, which only a centred order cancels.
    return abs(centred @ (np.arange(nobs) - (nobs - 1) / 2)) / spread if spread else 0.0


class Course:
    """The variance of a contrast in a record that starts with the pilot and runs to any length.

    Parameters
    ----------
    columns : ndarray
        The design, in time order.
    steps : ndarray of int
        The step of each row, from 0.
    weights : ndarray
        The contrast. Each column that it uses must have a `Path`.
    has_constant : bool
        Whether the columns span a constant.
    noise : Dependence or (ndarray, ndarray) or None
        The errors' memory: a factor where the fit ignores it, the AR and MA polynomials where
        the fit whitens it, or None.

    Notes
    -----
    Only the columns with a `Path` are carried on. The others are taken to cost the same share of
    the information at every length.
    """

    def __init__(
        self,
        columns: Array,
        steps: Integers,
        weights: Array,
        has_constant: bool,
        noise: Dependence | tuple[Array, Array] | None,
    ) -> None:
        self._noise, self.span = noise, int(steps[-1]) + 1
        paths = {i: p for i, column in enumerate(columns.T) if (p := find_path(column, steps))}
        used = np.flatnonzero(weights).tolist()
        others = sorted(paths.keys() - used, key=lambda i: len(paths[i].breaks))
        kept = used + others[:_MOST_OTHERS]
        self._steps = steps
        self._columns = np.column_stack([columns[:, kept], np.full(len(steps), 1.0 * has_constant)])
        self._weights = np.append(weights[kept], 0)
        self._paths = [*(paths[i] for i in kept), Path(steps[:0], 0)]
        self._breaks = np.unique(np.concatenate([[0], *(path.breaks for path in self._paths)]))
        #: The step of the last break that a record must pass, and its least length.
        self.start = int(max(paths[i].breaks.max(initial=0) for i in used))
        self._degree = max(paths[i].degree for i in used)
        lost = len(noise[0]) - 1 if isinstance(noise, tuple) else 0
        self.least = min(max(self.start + self._degree + 1, len(kept) + lost + 2), self.span)

    @property
    def is_trend(self) -> bool:
        """Whether the term's regressor moves on for ever."""
        return self._degree > 0

    def ratio(self, span: Floats) -> Floats:
        """Return the variance in a record of some steps, over that in the pilot."""
        return self._look_up(span, 1)

    def doubt_ratio(self, span: Floats) -> Floats:
        """Return the same for the pilot's doubt, which is greater about longer stretches."""
        return self._look_up(span, 2)

    def _look_up(self, span: Floats, row: int) -> Floats:
        length = np.log(np.maximum(span - self.start, 0.5))
        return np.exp(np.interp(length, self._table[0], self._table[row]))

    def inflation(self) -> float:
        """Return the pilot's variance over that with independent errors."""
        assert isinstance(self._noise, Dependence)
        edges, weights = self._blocks(self._design(), self.span)
        return _sampling(edges, weights, self._noise)[0] / _sampling(edges, weights, None)[0]

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """The logs of the steps since the start, and of both ratios."""
        least, own = self.least - self.start, self.span - self.start
        near = np.geomspace(least, 30 * self.span, 2 + int(2.5 * np.log(30 * self.span / least)))
        kinks, far = np.maximum(self._breaks - self.start, least), self.span * np.logspace(2, 4, 3)
        lengths = np.unique(np.r_[near, own, kinks, far].round())
        design, noise = self._design(), self._noise if isinstance(self._noise, Dependence) else None
        logs = np.log([_sampling(*self._blocks(design, self.start + n), noise) for n in lengths])
        (variances, doubts), lengths = (logs - logs[lengths == own]).T, np.log(lengths)
        # Extrapolate by the last power law, and never let the variance rise with the length.
        slope = (variances[-1] - variances[-2]) / (lengths[-1] - lengths[-2])
        variances = np.append(variances, variances[-1] + 100 * slope * (slope < -0.01))
        variances = np.maximum.accumulate(variances[::-1])[::-1]
        return np.append(lengths, lengths[-1] + 100), variances, np.append(doubts, doubts[-1])

    def _design(self) -> Callable[[Array], Array]:
        """Return the columns as a function of time, whitened if the fit whitens them."""
        starts = [path.breaks.max(initial=0) for path in self._paths]
        degrees = [path.degree for path in self._paths]
        design = _continued(self._columns, self._steps, starts, degrees)
        if not isinstance(self._noise, tuple):
            return design
        lost = len(self._noise[0]) - 1
        steps = np.arange(2 * self.span + 4 * lost + 20)
        whitened = np.pad(whiten(design(steps.astype(float)), *self._noise), [(lost, 0), (0, 0)])
        return _continued(whitened, steps, [3 * len(steps) // 4] * len(starts), degrees)

    def _blocks(self, design: Callable[[Array], Array], span: float) -> tuple[Array, Array]:
        """Return the edges of some blocks of steps, and the estimate's weight on a step of each."""
        corners = np.append(self._breaks[self._breaks < span], span)
        edges = np.linspace(corners[:-1], corners[1:], _BLOCKS + 1).round().ravel()
        if isinstance(self._noise, tuple):
            # Whitening leaves spikes after the start and each break.
            spikes = corners[:-1, None] + np.arange(2 * len(self._noise[0]) + _BLOCKS)
            edges = np.append(edges, spikes[spikes < span])
        edges = np.unique(edges)
        roots = np.sqrt(np.diff(edges))
        weighted = design((edges[:-1] + edges[1:] - 1) / 2) * roots[:, None]
        norms = np.linalg.norm(weighted, axis=0)
        norms[norms == 0] = 1
        return edges, self._weights / norms @ np.linalg.pinv(weighted / norms, 1e-11) / roots


def _sampling(edges: Array, weights: Array, noise: Dependence | None) -> tuple[float, float]:
    """Return multiples of the variance of a sum that is weighted by blocks, and of its doubt."""
    squares = float(weights**2 @ np.diff(edges))
    if noise is None:
        return squares, 1.0
    # With jumps a at the edges, the variance is -sum(a_i a_j V(j - i)) over pairs of edges.
    jumps = np.diff(weights, prepend=0, append=0)
    first, second = np.triu_indices(len(edges), 1)
    products, lengths = -jumps[first] * jumps[second], edges[second] - edges[first]
    if isinstance(noise, Noise):
        found = noise.combine(lambda curve: products @ curve(lengths, 0), squares, 0)
        return float(found.variance), float(found.doubt)
    variance = float(products @ (lengths * noise.inflation(lengths, 0)))
    return max(variance, squares / edges[-1]), 1.0


def _continued(
    columns: Array, steps: Integers, starts: list[int], degrees: list[int]
) -> Callable[[Array], Array]:
    """Return columns as a function of time, in which each goes on as its last polynomial."""
    end, tails = steps[-1], []
    for column, start, degree in zip(columns.T, starts, degrees, strict=True):
        last = steps >= start
        tails.append(polynomial.polyfit(steps[last] / end - 1, column[last], degree))
    by_column = np.ascontiguousarray(columns.T)
    known = steps.astype(float)

    def design(times: Array) -> Array:
        past = [np.interp(times, known, column) for column in by_column]
        future = [polynomial.polyval(times / end - 1, tail) for tail in tails]
        return np.where(times <= end, past, future).T

    return design
