"""Weigh the harmonics of a cycle against the noise around them.

Under noise alone, a harmonic's power is exponential about the noise's spectrum. In a cycle it may
be of any greater size. The spectrum is judged from the periodogram of the residuals: from the
neighbouring frequencies, or, for a cycle that the record spans only a few times, from a family of
spectra that rise toward zero as red noise does.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.cycles import tuning
from samplesize_power.dependence.cycles.fitting import Harmonics
from samplesize_power.dependence.cycles.spectrum import Periodogram

#: The least power of the noise, as a share of the variance.
_ROUNDING = 1e-14
#: Red noise is Markov noise plus white noise. These are the frequencies, in cycles a record, at
#: which its spectrum may start to fall, and at which it may level out.
_CORNERS = 2.0 ** np.array([-2, 0, 1, 2, 3, 4, 5, 6, 10])
_FALLS, _LEVELS = (_CORNERS[i, None] ** 2 for i in np.triu_indices(len(_CORNERS)))


class Verdict(NamedTuple):
    """What the noise says of a fit. Arrays have one row a series and one column a harmonic."""

    evidence: Array  # the log Bayes factor for the cycle, one a series
    chance: Array  # that it has each harmonic
    noise: Array  # the noise's power at each


class Background:
    """The spectrum of the noise, from the periodogram of what some fits leave of `n` steps."""

    def __init__(
        self, residuals: Periodogram, fits: list[Harmonics], n: int, nobs: Integers
    ) -> None:
        self._position, count = residuals.position, len(residuals.frequency)
        # Each harmonic that was fitted took one ordinate's worth from those on either side.
        taken = self._position(np.concatenate([f.harmonics / f.period.length for f in fits]))
        below = taken.astype(np.intp)
        lost = np.bincount(below, below + 1 - taken, count + 2)
        lost += np.bincount(below + 1, taken - below, count + 2)
        self._weight = np.maximum(1 - lost[1:-1] * residuals.reach / n, 0.01)
        # With gaps, the fits took a greater share of the values than of the steps.
        made_good = max(1 - 2 * len(taken) / n, 0.01) / np.maximum(1 - 2 * len(taken) / nobs, 0.01)
        assert residuals.power is not None
        self._power = residuals.power * made_good[:, None] + _ROUNDING

    def judge(self, fit: Harmonics) -> Verdict:
        """Weigh a cycle and each of its harmonics."""
        position = self._position(fit.harmonics / fit.period.length)
        chance = tuning.HARMONIC_CHANCE / np.arange(1, len(position) + 1)
        power = np.maximum(fit.power, _ROUNDING**1.5)
        few = position[0] < tuning.FEW_CYCLES
        split = position.searchsorted(2 * tuning.FEW_CYCLES) if few else 0
        verdicts = [
            judge(position[part], power[:, part], chance[part])
            for judge, part in (
                (self._by_red_noise, slice(split)),
                (self._nearby, slice(split, None)),
            )
            if len(position[part])
        ]
        if len(verdicts) == 1:
            return verdicts[0]
        evidence, chances, noise = zip(*verdicts, strict=True)
        return Verdict(np.add(*evidence), np.hstack(chances), np.hstack(noise))

    def _nearby(self, position: Array, power: Array, chance: Array) -> Verdict:
        """Judge harmonics by the mean power around each."""
        reach = np.minimum(np.maximum(position / 2, tuning.NEIGHBOURS / 4), tuning.NEIGHBOURS)
        low = np.maximum(position - reach, 0).astype(np.intp)
        high = np.minimum(position + reach, len(self._weight)).astype(np.intp)
        running = np.zeros((len(power) + 1, high[-1] + 1))
        running[0, 1:], running[1:, 1:] = self._weight[: high[-1]], self._power[:, : high[-1]]
        running = running.cumsum(axis=1)
        sums = running[:, high] - running[:, low]
        noise = np.maximum(sums[1:] / sums[0], _ROUNDING)
        as_noise, as_cycle = _densities(power / noise, sums[0], chance)
        evidence = np.log(1 - chance + as_cycle / as_noise).sum(axis=1)
        return Verdict(evidence, as_cycle / (as_cycle + (1 - chance) * as_noise), noise)

    def _by_red_noise(self, position: Array, power: Array, chance: Array) -> Verdict:
        """Judge slow harmonics under each spectrum of red noise, by its likelihood."""
        weight = self._weight[: tuning.RED_NOISE_ORDINATES]
        count = weight.sum()
        inverse, logs = _red_noise_shapes(len(weight))
        # Whittle's likelihood, with one row a series and one column a shape.
        scale = self._power[:, : len(weight)] @ inverse.T / count
        fitness = -count * np.log(scale) - logs @ weight
        fitness = np.exp(fitness - fitness.max(axis=1, keepdims=True))
        shapes = _shapes(position).T[:, None]
        as_noise, as_cycle = _densities(
            power.T[..., None] / shapes / scale, count, chance[:, None, None]
        )
        either = (1 - chance[:, None, None]) * as_noise + as_cycle
        posterior = fitness * either.prod(axis=0)
        total = posterior.sum(axis=1)
        posterior /= total[:, None]
        evidence = np.log(total / np.vecdot(fitness, as_noise.prod(axis=0)))
        noise = np.exp(np.vecdot(posterior, np.log(scale) + np.log(shapes)))
        return Verdict(evidence, np.vecdot(posterior, as_cycle / either).T, noise.T)


def _densities(ratio: Array, count: Array, chance: Array) -> tuple[Array, Array]:
    """Return the density of the log of a harmonic's power as noise, and as part of a cycle.

    The power is `ratio` times the mean of `count` ordinates of noise. The second density is
    multiplied by the `chance` that the cycle has this harmonic.
    """
    as_noise = ratio * np.exp(np.maximum(-(count + 1) * np.log1p(ratio / count), -200))
    return as_noise, -np.expm1(-ratio) * (chance / tuning.POWER_RANGE)


def _shapes(position: Array) -> Array:
    """Return the spectra of red noise at some positions, with one row a shape."""
    return (position**2 + _LEVELS) / (position**2 + _FALLS)


@cache
def _red_noise_shapes(count: int) -> tuple[Array, Array]:
    shapes = _shapes(np.arange(1.0, count + 1))
    return 1 / shapes, np.log(shapes)
