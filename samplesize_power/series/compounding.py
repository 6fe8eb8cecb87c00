"""Growth by a share of the level, which carries the cycles and the noise along with it."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from samplesize_power._types import Array, Floats, Integers
from samplesize_power.dependence.least_squares import left_by

#: The noise and the cycles go as one of these powers of the level: a half for counts, 1 for shares.
_POWERS = np.linspace(0, 1, 9)
#: These settle the rate of a thousandfold growth to within 0.1%.
_NEWTON_STEPS = 4


class Compounding(NamedTuple):
    """A curve of exponential growth, around which a record is put on the scale of logs.

    That is the working response of a generalised linear model with a log link. Unlike the log
    itself it takes zeros, keeps the mean as the estimand, and at a rate of 0 changes nothing.
    """

    rate: float = 0.0  # a step
    centre: float = 0.0  # the run's middle step
    level: float = 0.0  # of the curve there

    @classmethod
    def of(cls, values: Array, regressors: Array, before: Integers, after: Integers) -> Self:
        """Find the earlier record's rate, and average over how much of it compounds."""
        if (earlier := values[before]).min() < 0:
            return cls()
        time, regressors = before - before.mean(), regressors[:, : len(before) // 3]
        regressors = regressors - regressors.mean(axis=0)
        line, flat = left_by(regressors, np.column_stack([time, earlier - earlier.mean()])).T
        slope = line @ flat / (line @ line)
        rates = _POWERS * _poisson_rate(time, slope * time.var() / earlier.mean())
        # The time is centred, so these changes of scale have a Jacobian of 1.
        scaled = earlier[:, None] * np.exp(-time[:, None] * rates)
        left = left_by(regressors, scaled - scaled.mean(axis=0))
        left -= np.outer(line, line @ left / (line @ line))
        fits = _log_likelihood(left)
        # Bursts alone can pass for noise that grows, so the level must show growth by itself.
        grows = expit(fits[0] - _log_likelihood(flat) - np.log(len(before)) / 2)
        if not np.isfinite(rate := grows * softmax(fits) @ rates):
            return cls()
        level = earlier.mean() / np.exp(rate * (before - after.mean())).mean()
        return cls(rate, after.mean(), level)

    def terms(self, count: int, first: int) -> tuple[Array, Array]:
        """Return each step's factor and shift. From `first` on, an effect keeps its units."""
        logs = self.rate * (np.arange(count) - self.centre)
        factor, shift = np.exp(-logs), self.level * logs
        factor[first:], shift[first:] = 1, shift[first:] - self.level * np.expm1(logs[first:])
        return factor, shift


def _poisson_rate(time: Array, centre: Floats) -> Floats:
    """Return the rate of the exponential whose mass has this centre, as Poisson regression does."""
    rate: Floats = 0.0
    for _ in range(_NEWTON_STEPS):
        shares = np.exp(rate * time)
        shares /= shares.sum()
        mean = shares @ time
        rate += (centre - mean) / (shares @ (time - mean) ** 2)
    return rate


def _log_likelihood(residuals: Array) -> Array:
    """Return that of each column as a normal AR(1) process, up to a constant."""
    squares, lagged = (residuals**2).sum(axis=0), (residuals[1:] * residuals[:-1]).sum(axis=0)
    return -len(residuals) / 2 * np.log(squares - lagged**2 / squares)
