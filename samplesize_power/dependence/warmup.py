"""Find where a run settles, and drop what comes before."""

from numbers import Integral
from typing import Literal, TypeAlias

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.data.table import Table
from samplesize_power.dependence.serial.estimator import MIN_NOBS, SerialEstimate, estimate
from samplesize_power.distributions.normal import Z95

Warmup: TypeAlias = int | Literal["auto"] | None
#: A start is named where it makes the standard error of the mean more than this many times larger.
_HARM = 2


def settling_steps(values: Array) -> Integers:
    """Return the steps to drop from each column's start, by the marginal standard error rule.

    That cuts where the remaining sum of squares over the squared count is least, in the first half.
    """
    seen = ~np.isnan(values)
    counts = seen[::-1].cumsum(axis=0)[::-1]
    last = values[len(values) - 1 - seen[::-1].argmax(axis=0), np.arange(values.shape[1])]
    deviations = np.where(seen, values - last, 0)[::-1]
    with np.errstate(all="ignore"):
        deviations /= abs(deviations).max(axis=0)
        sums, squares = (x.cumsum(axis=0)[::-1] for x in (deviations, deviations**2))
        error = (squares - sums**2 / counts) / counts**2
    best = np.where((2 * counts >= counts[0]) & (error > 0), error, np.inf).argmin(axis=0)
    return np.maximum(best - seen.argmax(axis=0), 0)


def _after(steps: Integers, values: Array) -> Array:
    start = np.isnan(values).argmin(axis=0) + steps
    return np.where(np.arange(len(values))[:, None] < start, np.nan, values)


def without_warmup(table: Table, warmup: Warmup) -> Table:
    """Return the table with a gap in place of each series' first steps."""
    if warmup is None:
        return table
    is_count = isinstance(warmup, Integral) and not isinstance(warmup, bool) and int(warmup) >= 0
    if not is_count and not (isinstance(warmup, str) and warmup == "auto"):
        raise ValueError(f"warmup must be a whole number of steps, 'auto' or None, not {warmup!r}.")
    cuts: list[int] = []

    def drop(values: Array, series: Integers) -> Array:
        steps = np.full(len(series), warmup) if is_count else settling_steps(values)
        cuts.extend(steps.tolist())
        return _after(steps, values)

    table = table.map(drop)
    steps = " to ".join(f"{cut:,}" for cut in sorted({min(cuts, default=0), max(cuts, default=0)}))
    return table._replace(note=f" The first {steps} steps were dropped as a warm-up.")


def harmful_warmups(values: Array, whole: SerialEstimate) -> Integers:
    """Return the length of each column's warm-up, or 0 where it has none that matters.

    Such a column starts far from its mean, and what follows the start is steady.
    """
    found = np.zeros(values.shape[1], np.intp)
    if len(values) < 2 * MIN_NOBS:
        return found
    first = values[0]
    if np.isnan(first).any():
        first = values[np.isnan(values).argmin(axis=0), np.arange(len(found))]
    if not (far := np.flatnonzero(abs(first - whole.mean) > Z95 * whole.std)).size:
        return found
    steps = settling_steps(values := values[:, far])
    rest = _after(steps, values)
    # A harmful start moves the mean by about a standard error, even that of independent values.
    shift = abs(np.nanmean(rest, axis=0) - whole.mean[far]) * np.sqrt(whole.nobs[far])
    if (moves := _HARM * shift > whole.std[far]).any():
        far, steps, left = far[moves], steps[moves], estimate(rest[:, moves], bare=True)
        found[far] = steps * (whole.std_error[far] > _HARM * left.std_error) * ~left.unreliable
    return found
