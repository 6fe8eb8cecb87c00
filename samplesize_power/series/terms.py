"""The terms that a test looks for in a record: a level, a slope, a step, or stretches by turns."""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.estimands import Coefficient, Continued, Path, Step, Stretch
from samplesize_power.dependence.serial.estimator import MIN_NOBS, Status

#: The fewest values in a stretch.
MIN_STRETCH = 2


class Term(NamedTuple):
    """One regressor on a record's grid, whose coefficient is the estimate."""

    regressor: Array | None  # None for the level, beside which the cycles are fitted
    estimand: Stretch
    note: str  # what a plan lengthens
    limit: str = ""  # what it cannot make up for
    recurs: bool = False  # whether the regressor goes to and fro more than once
    steps_a_value: float = 1.0
    is_trend: bool = False


def _steps(observed: Mask) -> Integers:
    if len(steps := np.flatnonzero(observed)) < MIN_NOBS:
        raise ValueError(Status.TOO_FEW.caveat(len(steps)))
    return steps


def level(observed: Mask) -> Term:
    """Return the mean over whole cycles."""
    return Term(None, Stretch(_steps(observed), MIN_NOBS), "A plan is for the whole record.")


def slope(time: Array, observed: Mask) -> Term:
    """Return a straight line in time."""
    steps = _steps(observed)
    none, design = steps[:0], np.column_stack([time[steps], np.ones(len(steps))])
    columns = Continued(design, steps, [Path(none, 1), Path(none, 0)])
    line = Coefficient(steps, MIN_NOBS, columns=columns, contrast=np.array([1, 0]), breaks=none)
    note = "A plan is for the whole record, and takes the trend to go on unchanged."
    return Term(time, line, note, is_trend=True)


def difference(of_x: Mask, observed: Mask) -> Term:
    """Return the mean of some steps, x, less that of the others, y."""
    x, y = np.flatnonzero(of_x & observed), np.flatnonzero(~of_x & observed)
    least, regressor = max(MIN_STRETCH, MIN_NOBS - len(y)), of_x.astype(float)
    if len(x) < least or len(y) < MIN_STRETCH:
        raise ValueError(
            f"a stretch is too short. There are too few values, {len(x):,} in x and "
            f"{len(y):,} in y, where each needs {MIN_STRETCH} and both together {MIN_NOBS}"
        )
    if y.searchsorted(x[0]) == y.searchsorted(x[-1]):
        limit = f"y is too short. A longer x cannot make up for its {len(y):,} values."
        note = "A plan lengthens x, and holds y as it is."
        return Term(regressor, Step(x, least, others=y), note, limit)
    # The schedule is followed at least until x has had a second turn.
    second = int(x.searchsorted(y[y.searchsorted(x[0])])) + 1
    return Term(
        regressor,
        Stretch(x, min(max(second, MIN_NOBS), len(x))),
        "x and y take turns. A plan continues that schedule, so y grows in step with x.",
        recurs=bool(np.diff(of_x[observed]).sum() > 2),
        steps_a_value=(np.ptp(np.flatnonzero(observed)) + 1) / len(x),
    )
