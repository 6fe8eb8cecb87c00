"""Regressors that are fixed in time, such as steps and trends, and how they go on."""

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.estimands import Coefficient, Continued, Path
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import whiten

#: With more switches between resting and moving, a regressor is taken to recur. A pulse has four.
_MOST_SWITCHES = 4
#: With more, the influence series has seen enough episodes to show their variance.
_MANY_SWITCHES = 80
#: The share of a column's spread that a polynomial of each degree may miss. Months differ in
#: length, so a line is given more room.
_MISFIT = {1: 0.014, 2: 0.002, 3: 0.002}
#: Whitening leaves spikes after the start and each break, which die down within this many steps.
_SPIKES = 16
#: The most columns, besides the term's, that are carried into the future.
_MOST_OTHERS = 12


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
    """Tell whether a column in time order has only a few episodes."""
    moving = np.diff(column) != 0
    switches = np.count_nonzero(moving[1:] != moving[:-1])
    return bool(0 < switches <= _MANY_SWITCHES and moving.mean() < 0.25)


def order_correlation(column: Array) -> float:
    """Return how closely a column follows the order of its rows, as a correlation."""
    nobs, centred = len(column), column - column.mean()
    spread = np.sqrt((centred @ centred) * nobs * (nobs**2 - 1) / 12)
    # A constant leaves rounding errors in `centred`, which only a centred order cancels.
    return abs(centred @ (np.arange(nobs) - (nobs - 1) / 2)) / spread if spread else 0.0


def continued(contrast: Contrast, order: Integers, steps: Integers) -> tuple[Coefficient, bool]:
    """Return a contrast whose columns all have a `Path`, and whether it moves on for ever.

    Other columns with a path are carried on too. The rest are taken to cost the same share of the
    information at every length. If the fit whitens its columns, so does the result.
    """
    fit, columns = contrast.fit, contrast.fit.exog[order]
    found = {i: path for i, column in enumerate(columns.T) if (path := find_path(column, steps))}
    used = np.flatnonzero(contrast.vector).tolist()
    kept = used + sorted(found.keys() - used, key=lambda i: len(found[i].breaks))[:_MOST_OTHERS]
    constant = np.full(len(steps), float(getattr(fit.results.model, "k_constant", 0) > 0))
    paths = [*(found[i] for i in kept), Path(steps[:0], 0)]
    design = Continued(np.column_stack([columns[:, kept], constant]), steps, paths)
    breaks, lost = np.unique(np.concatenate([path.breaks for path in paths])), 0
    if fit.memory is not None:
        lost = len(fit.memory[0]) - 1
        times = np.arange(2 * (steps[-1] + 1) + 4 * lost + _SPIKES)
        whitened = np.pad(whiten(design(times.astype(float)), *fit.memory), [(lost, 0), (0, 0)])
        design = Continued(whitened, times, [Path(times[[-len(times) // 4]], d) for _, d in paths])
    origin = int(steps.searchsorted(max(found[i].breaks.max(initial=0) for i in used)))
    degree = max(found[i].degree for i in used)
    least = min(max(origin + degree + 1, len(kept) + lost + 2, contrast.rank + 1), len(steps))
    vector = np.append(contrast.vector[kept], 0)
    spikes = 0 if fit.memory is None else 2 * lost + _SPIKES
    changes = steps[1:][np.diff(columns[:, kept], axis=0).any(axis=1)]
    estimand = Coefficient(
        steps,
        least,
        origin,
        columns=design,
        contrast=vector,
        breaks=breaks,
        spikes=spikes,
        is_level=not spikes and bool(np.isin(changes, breaks).all()),
    )
    return estimand, degree > 0
