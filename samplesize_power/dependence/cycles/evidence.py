"""Weigh the harmonics of a cycle against the noise around them.

Under noise alone, a harmonic's power is exponential about the noise's spectrum. In a cycle it may
be of any greater size. The spectrum is judged from the periodogram of the residuals: from the
neighbouring frequencies, or, for a cycle that the record spans only a few times, from a family of
spectra that rise toward zero as drift does.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.cycles import tuning
from samplesize_power.dependence.cycles.fitting import Fit
from samplesize_power.dependence.cycles.spectrum import Periodogram

#: The least power of the noise, as a share of the variance.
_ROUNDING = 1e-14
#: Drift is Markov noise plus white noise. These are the frequencies, in cycles a record, at which
#: its spectrum may start to fall, and at which it may level out.
_CORNERS = 2.0 ** np.array([-2, 0, 1, 2, 3, 4, 5, 6, 10])
_FALLS, _LEVELS = (_CORNERS[i, None] ** 2 for i in np.triu_indices(len(_CORNERS)))


class Verdict(NamedTuple):
    """What the noise says of a fit. Arrays have one row a series and one column a harmonic."""

    evidence: Array  # the log Bayes factor for the cycle, one a series
    likely: Mask  # which harmonics it more probably has than not
    noise: Array  # the noise's power at each


class Background:
    """The spectrum of the noise, from the periodogram of what some fits leave of `n` steps."""

    def __init__(self, residuals: Periodogram, fits: list[Fit], n: int, nobs: Integers) -> None:
        self._position, count = residuals.position, len(residuals.frequency)
        # Each harmonic that was fitted took one ordinate's worth from those on either side.
        taken = self._position(np.concatenate([f.harmonics / f.dial.period for f in fits]))
        # With gaps, the fits took a greater share of the values than of the steps.
        spent = 2 * len(taken)
        made_good = max(1 - spent / n, 0.01) / np.maximum(1 - spent / nobs, 0.01)
        self._power = residuals.amplitude**2 * made_good[:, None] + _ROUNDING
        below = taken.astype(np.intp)
        lost = np.bincount(below, below + 1 - taken, count + 2)
        lost += np.bincount(below + 1, taken - below, count + 2)
        self._weight = np.maximum(1 - lost[1:-1] * residuals.reach / n, 0.01)
        self._sums = np.zeros((len(self._power) + 1, count + 1))
        np.cumsum(np.vstack([self._weight, self._power]), axis=1, out=self._sums[:, 1:])

    def judge(self, fit: Fit) -> Verdict:
        """Weigh a cycle and each of its harmonics."""
        position = self._position(fit.harmonics / fit.dial.period)
        chance = tuning.HARMONIC_CHANCE / np.arange(1, len(position) + 1)
        noise, count = self._nearby(position)
        odds = _log_odds(fit.power / noise, count, chance)
        gains = np.logaddexp(0, odds) + np.log1p(-chance)
        if position[0] >= tuning.FEW_CYCLES:
            return Verdict(gains.sum(axis=1), odds > 0, noise)
        slow = position.searchsorted(2 * tuning.FEW_CYCLES)
        evidence, noise[:, :slow], count = self._drift(
            position[:slow], fit.power[:, :slow], chance[:slow]
        )
        odds[:, :slow] = _log_odds(fit.power[:, :slow] / noise[:, :slow], count, chance[:slow])
        return Verdict(evidence + gains[:, slow:].sum(axis=1), odds > 0, noise)

    def _nearby(self, position: Array) -> tuple[Array, Array]:
        """Return the mean power around each position, and the ordinates that it rests on."""
        reach = np.minimum(np.maximum(position / 2, tuning.NEIGHBOURS / 4), tuning.NEIGHBOURS)
        low = np.maximum(position - reach, 0).astype(np.intp)
        high = np.minimum(position + reach, len(self._weight)).astype(np.intp)
        sums = self._sums[:, high] - self._sums[:, low]
        return np.maximum(sums[1:] / sums[0], _ROUNDING), sums[0]

    def _drift(self, position: Array, power: Array, chance: Array) -> tuple[Array, Array, Array]:
        """Return the evidence for slow harmonics, the noise at each, and the ordinates used."""
        weight = self._weight[: tuning.DRIFT_ORDINATES]
        count = weight.sum()
        inverse, logs = _drift_shapes(len(weight))
        # Whittle's likelihood, with one row a series and one column a shape.
        scale = self._power[:, : len(weight)] @ inverse.T / count
        fitness = -count * np.log(scale) - logs @ weight
        noise = scale[..., None] * _shapes(position)
        ratio = power[:, None] / noise
        as_noise = -(count + 1) * np.log1p(ratio / count)
        null = fitness + (as_noise - np.log(noise)).sum(axis=2)
        odds = _log_odds(ratio, count, chance)
        cycle = null + (np.logaddexp(0, odds) + np.log1p(-chance)).sum(axis=2)
        total = np.logaddexp.reduce(cycle, axis=1)
        posterior = np.exp(cycle - total[:, None])
        level = np.exp((posterior[:, None] @ np.log(noise))[:, 0])
        return total - np.logaddexp.reduce(null, axis=1), level, count


def _log_odds(ratio: Array, count: Array, chance: Array) -> Array:
    """Return the log odds of harmonics with `ratio` times the mean power of `count` ordinates."""
    ratio = ratio + 1e-9
    as_cycle = np.log(-np.expm1(-ratio) / ratio)
    as_noise = -(count + 1) * np.log1p(ratio / count)
    return as_cycle - as_noise + np.log(chance / (1 - chance) / tuning.POWER_RANGE)


def _shapes(position: Array) -> Array:
    """Return the spectra of drift at some positions, with one row a shape."""
    return (position**2 + _LEVELS) / (position**2 + _FALLS)


@cache
def _drift_shapes(count: int) -> tuple[Array, Array]:
    shapes = _shapes(np.arange(1.0, count + 1))
    return 1 / shapes, np.log(shapes)
