"""Growth by a share of the level, which bends the trend and carries cycles and noise along."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from samplesize_power._types import Array, Floats, Integers
from samplesize_power.dependence.least_squares import left_by

#: Every pair of a bend and a power that is tried.
_PAIRS = np.reshape(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), (2, -1))
#: These settle the rate of a thousandfold growth to within 0.1%.
_NEWTON_STEPS = 4
#: Growth is followed up to these powers of e over the record and in a plan, so that all is finite.
_STEEPEST, _FARTHEST = 15, 50
#: So many values, spread evenly over a longer record, are enough to show its shape.
MOST_VALUES = 1000
#: A control whose log moves by less than this over the record is much the same on either scale.
_SLIGHT = 0.2


class Compounding(NamedTuple):
    """A trend between a line and an exponential. Time counts from the middle of the run.

    With a bend and a power of 1, `straighten` gives the working response of a generalised linear
    model with a log link. Unlike the log itself, that takes zeros and keeps the mean as the
    estimand. With both at 0 it changes nothing.
    """

    height: Floats = 0.0  # of the line
    slope: Floats = 0.0
    level: Floats = 0.0  # of the exponential
    rate: Floats = 0.0
    bend: Floats = 0.0  # the exponential's share in the trend
    power: Floats = 0.0  # of it, as which the noise goes: a half for counts, 1 for shares

    @classmethod
    def through(cls, time: Array, mean: Floats, slope: Floats) -> Self:
        """Return the exponential with the same mean and slope over some times as a line."""
        centred = time - time.mean()
        # A rate is trusted no farther ahead than the record is long.
        trust, steepest = min(np.ptp(time) / -time[-1], 1), _STEEPEST / np.ptp(time)
        rate = trust * np.clip(
            poisson_rate(centred, slope * centred.var() / mean), -steepest, steepest
        )
        level = mean / np.exp(np.multiply.outer(time, rate)).mean(axis=0)
        return cls(mean - slope * time.mean(), slope, level, rate, 1.0, 1.0)

    @classmethod
    def of(
        cls, earlier: Array, time: Array, regressors: Array, straight: Array | None = None
    ) -> tuple[Self, float]:
        """Fit the trend that some regressors leave, and return the log likelihood too.

        Its bend and its power are averaged. Beside controls that are `straight`, both are 1.
        """
        bends, powers = _PAIRS if straight is None else _PAIRS[:, -1:]
        fitted = regressors if straight is None else np.hstack([regressors, straight])
        columns = np.column_stack([earlier, time, fitted[:, : len(time) // 3]])
        columns -= columns.mean(axis=0)
        flat, line = left_by(columns[:, 2 : 2 + regressors.shape[1]], columns[:, :2]).T
        whole = cls.through(time, earlier.mean(), slope := line @ flat / (line @ line))
        if earlier.min() < 0 or not np.isfinite(whole.level):
            whole = cls()
        tried = whole._replace(bend=bends, power=powers)
        # About the record's own middle, each change of scale has a Jacobian of 1.
        left = (earlier[:, None] - tried.trend(time[:, None])) / tried.spread(columns[:, 1:2])
        fits = _log_likelihood(left_by(columns[:, 1:], left - left.mean(axis=0)))
        odds = np.exp(fits - fits.max())
        # Bursts alone can pass for noise that grows, so the level must show growth by itself.
        evidence = _log_likelihood(flat - slope * line) - _log_likelihood(flat)
        chances = expit(evidence - np.log(len(time)) / 2) * odds / odds.sum()
        found = whole._replace(bend=chances @ bends, power=chances @ powers)
        return found, fits.max() + np.log(odds.mean())

    def _logs(self, time: Array) -> Array:
        return (self.rate * time).clip(-_FARTHEST, _FARTHEST)

    def trend(self, time: Array) -> Array:
        """Return the trend at some times."""
        line = self.height + self.slope * time
        return line + self.bend * (self.level * np.exp(self._logs(time)) - line)

    def tangent(self, time: Array) -> Array:
        """Return the line that touches the trend in the middle of the run."""
        line = self.height + self.slope * time
        return line + self.bend * (self.level * (1 + self.rate * time) - line)

    def spread(self, time: Array) -> Array:
        """Return the size of the noise, over that in the middle of the run."""
        return np.exp(self.power * self._logs(time))

    def straighten(self, values: Array, time: Array, first: int) -> Array:
        """Lay the departures from the trend along its tangent, each over its spread.

        From the row `first` on they are not scaled, so that an effect keeps its units.
        """
        departures = values - self.trend(time)
        departures[:first] /= self.spread(time[:first])
        return self.tangent(time) + departures

    def restore(self, values: Array, time: Array, first: int | None = None) -> Array:
        """Undo `straighten`. With no `first`, all rows are scaled."""
        departures = values - self.tangent(time)
        departures[:first] *= self.spread(time[:first])
        return self.trend(time) + departures


def by_shares(controls: Array, time: Array, before: Integers) -> tuple[Array, int]:
    """Return the controls with each one that grows straightened in full, and how many those are."""
    earlier, centred = controls[before], time[before] - time[before].mean()
    mean, slope = earlier.mean(axis=0), centred @ earlier / (centred @ centred)
    grows = (earlier.min(axis=0) >= 0) & (abs(slope) * np.ptp(centred) > _SLIGHT * mean)
    if not grows.any():
        return controls, 0
    curves, time = Compounding.through(time[before], mean[grows], slope[grows]), time[:, None]
    straight = controls.copy()
    straight[:, grows] = curves.straighten(controls[:, grows], time, before[-1] + 1)
    return np.where(np.isfinite(straight).all(axis=0), straight, controls), int(grows.sum())


def poisson_rate(time: Array, centre: Floats) -> Floats:
    """Return the rate of the exponential whose mass has this centre, as Poisson regression does."""
    rate: Floats = 0 * centre
    for _ in range(_NEWTON_STEPS):
        shares = np.exp(np.multiply.outer(time, rate))
        shares /= shares.sum(axis=0)
        mean = time @ shares
        rate = rate + (centre - mean) / (time**2 @ shares - mean**2)
    return rate


def _log_likelihood(residuals: Array) -> Array:
    """Return that of each column as a normal AR(1) process, up to a constant."""
    squares, lagged = (residuals**2).sum(axis=0), (residuals[1:] * residuals[:-1]).sum(axis=0)
    return -len(residuals) / 2 * np.log(np.fmax(squares - lagged**2 / squares, 1e-300))
