"""The shapes that a test looks for in a record, and how each continues in a longer one."""

from abc import ABC, abstractmethod
from itertools import product
from typing import TypeAlias

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Mask, Positions
from samplesize_power.dependence.contrasts import Curve
from samplesize_power.dependence.serial.estimator import MIN_NOBS, Status

#: The fewest values in a stretch.
MIN_STRETCH = 2
#: Uneven noise, or a drift, counts once it is this many standard errors.
_EVIDENT = 2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def evident(estimate: Floats, variance: Floats) -> Floats:
    """Return a weight that is 0 until an estimate stands out from its error, and then nears 1."""
    return np.fmax(1 - (_EVIDENT**2 * variance / estimate**2) ** 2, 0)


class Regressor(ABC):
    """One regressor on a record's grid. Its coefficient is the estimate.

    In a planned record the part that is lengthened has `nobs` values, without gaps.

    Attributes
    ----------
    regressor : ndarray
        Its value at each step.
    nobs : int
        The values now in the part that a plan lengthens.
    least : int
        The fewest that the test takes there.
    steps_a_value : float
        The steps that pass for each value added.
    swings : bool
        Whether the regressor goes to and fro more than once.
    note : str
        What a plan lengthens.
    """

    regressor: Array
    nobs: int
    least: int
    steps_a_value = 1.0
    swings = False
    note: str

    @abstractmethod
    def check(self) -> None:
        """Raise a ValueError if the record is too short for the test."""

    @abstractmethod
    def total(self, nobs: Floats) -> Floats:
        """Return the number of values in the whole planned record."""

    def loudness(self, residuals: Array, nobs: Floats) -> tuple[Floats, Floats]:
        """Return a factor for the variance where the noise is uneven, and the doubt about it."""
        return 1.0, 0.0


class Slope(Regressor):
    """A straight line in time, of which a step is `stride` units on average."""

    least = MIN_NOBS
    note = "A plan is for the whole record, and takes the trend to go on unchanged."

    def __init__(self, time: Array, stride: float, observed: Mask) -> None:
        self.regressor, self.stride, self.nobs = time, stride, int(observed.sum())

    def check(self) -> None:
        """Raise a ValueError if the record is too short for the test."""
        if self.nobs < MIN_NOBS:
            raise ValueError(Status.TOO_FEW.caveat(self.nobs))

    def total(self, nobs: Floats) -> Floats:
        """Return the number of values in the whole planned record."""
        return nobs

    def variance(self, curve: Curve, nobs: Array, series: Positions) -> Floats:
        """Return the variance of the planned slope.

        The sum of x(t) (t - mean t) has the variance sum(m V(m) for m < n) - V(n) (n - 1)² / 4.
        The sum is taken as an integral, with the end terms of Euler and Maclaurin.
        """
        shares = (_NODES[:, None, None] + 1) / 2
        sizes = shares * nobs
        inner = curve(np.maximum(sizes, 1), series) * np.minimum(sizes, 1)
        integral = nobs**2 * np.tensordot(_WEIGHTS / 2, shares * inner, 1)
        summed = integral - curve(nobs, series) * (nobs**2 / 4 + 1 / 12)
        return summed / (self.stride * nobs * (nobs**2 - 1) / 12) ** 2

    def planned(self, nobs: int) -> tuple[Integers, Array]:
        """Return the steps of the planned record, in order, and the regressor at each."""
        steps = np.arange(nobs)
        return steps, self.stride * steps.astype(float)


class Difference(Regressor):
    """The mean of x less that of y, where the two are parts of one record."""

    def __init__(self, of_x: Mask, observed: Mask) -> None:
        self.regressor = of_x.astype(float)
        self.x, self.y = np.flatnonzero(of_x & observed), np.flatnonzero(~of_x & observed)
        self.nobs = len(self.x)
        self.least = max(MIN_STRETCH, MIN_NOBS - len(self.y))

    def check(self) -> None:
        """Raise a ValueError if the record is too short for the test."""
        if self.nobs < self.least or len(self.y) < MIN_STRETCH:
            raise ValueError(
                f"a stretch is too short. There are too few values, {self.nobs:,} in x and "
                f"{len(self.y):,} in y, where each needs {MIN_STRETCH} and both together {MIN_NOBS}"
            )

    def loudness(self, residuals: Array, nobs: Floats) -> tuple[Floats, Floats]:
        """Allow for a shorter stretch that is noisier, which pooled residuals would understate.

        The noise is judged by the changes from step to step, which a short stretch shows in full.
        """
        parts = self.x, self.y
        jumps = [np.diff(residuals[part], axis=0)[np.diff(part) == 1] ** 2 for part in parts]
        if not all(map(len, jumps)):
            return 1.0, 0.0
        (of_x, of_y), longer = (part.mean(axis=0) for part in jumps), max(jumps, key=len)
        # Neighbouring changes share a value, which adds half to the variance of their mean square.
        spread = 1.5 * np.fmax(longer.var(axis=0) / longer.mean(axis=0) ** 2, 2)
        error = spread * (1 / len(jumps[0]) + 1 / len(jumps[1]))
        log_ratio = np.nan_to_num(np.log(of_x / of_y)).clip(-20, 20)
        ratio = np.exp(log_ratio * evident(log_ratio, error))
        pooled = 1 + (ratio - 1) * self.nobs / self.total(self.nobs)
        factor = np.maximum((ratio + (1 - ratio) * nobs / self.total(nobs)) / pooled, 1)
        return factor, np.nan_to_num(np.sqrt(error)) * (1 - 1 / factor)


class Step(Difference):
    """One stretch x with y before it, after it or both. A plan holds y as it is."""

    note = "A plan lengthens x, and holds y as it is."

    def total(self, nobs: Floats) -> Floats:
        """Return the number of values in the whole planned record."""
        return nobs + len(self.y)

    def distance(self, nobs: Floats) -> Floats:
        """Return the steps from the middle of y to that of a planned x.

        A drift is not carried further than the record is long, so x counts as at most that long.
        """
        span = np.ptp(np.r_[self.x, self.y]) + 1
        added = np.minimum(nobs, span) - self.nobs
        now = self.x.mean() - self.y.mean()
        # x grows away from the part of y before it, and pushes the part after it along.
        return now + added * (np.mean(self.y < self.x[0]) - 1 / 2)

    def variance(self, curve: Curve, nobs: Array, series: Positions) -> Floats:
        """Return the variance of the planned difference, with each side of y as one block."""
        first, last = self.x[0], self.x[-1]
        # A block is the weight of each of its steps, its start and its end.
        blocks: list[tuple[Floats, Floats, Floats]] = [(1 / nobs, 0.0, nobs)]
        variance: Floats = 0.0
        sides = (self.y[self.y < first] - first, 0.0), (self.y[self.y > last] - last - 1, nobs)
        for steps, origin in sides:
            if steps.size:
                share, span = len(steps) / len(self.y), steps[-1] + 1 - steps[0]
                blocks.append((-share / span, origin + steps[0], origin + steps[-1] + 1))
                # With gaps, the mean of a side is that of a sample from its block.
                variance = variance + share**2 * (1 / len(steps) - 1 / span) * curve(1.0, series)

        def between(start: Floats, end: Floats) -> Floats:
            return curve(np.maximum(np.abs(end - start), 1.0), series) * (start != end)

        for (v, a, b), (w, c, d) in product(blocks, repeat=2):
            covariance = (between(b, c) + between(a, d) - between(a, c) - between(b, d)) / 2
            variance = variance + v * w * covariance
        return variance

    def planned(self, nobs: int) -> tuple[Integers, Array]:
        """Return the steps of the planned record, in order, and the regressor at each."""
        first, last = self.x[0], self.x[-1]
        before, after = self.y[self.y < first], self.y[self.y > last]
        start = first if before.size else last + 1 - nobs
        steps = np.r_[before, start + np.arange(nobs), after + start + nobs - last - 1]
        return steps, 1.0 * ((steps >= start) & (steps < start + nobs))


class Turns(Difference):
    """Stretches of x and y by turns, as in a switchback. A plan continues the schedule."""

    note = "x and y take turns. A plan continues that schedule, so y grows in step with x."

    def __init__(self, of_x: Mask, observed: Mask) -> None:
        super().__init__(of_x, observed)
        self.swings = bool(np.diff(of_x[observed]).sum() > 2)
        self.steps_a_value = (np.ptp(np.flatnonzero(observed)) + 1) / self.nobs
        # The schedule is followed at least until x has had a second turn.
        second = self.x.searchsorted(self.y[self.y.searchsorted(self.x[0])]) + 1
        self.least = min(max(int(second), MIN_NOBS), max(self.nobs, self.least))

    def total(self, nobs: Floats) -> Floats:
        """Return the number of values in the whole planned record."""
        return nobs * (1 + len(self.y) / self.nobs)


Shape: TypeAlias = Slope | Step | Turns


def compare(of_x: Mask, observed: Mask) -> Shape:
    """Return the shape of a comparison of some steps with the others."""
    owners = of_x[observed]
    turns = int(np.sum(np.diff(owners, prepend=False) & owners))
    return Turns(of_x, observed) if turns > 1 else Step(of_x, observed)
