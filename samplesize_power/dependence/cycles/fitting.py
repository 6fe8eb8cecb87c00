"""Fit the harmonics of one cycle to series that lie in rows, centred and with zeros for gaps."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.cycles import tuning
from samplesize_power.dependence.cycles.dials import Dial

#: The phases to which a long record is rounded. That errs by 0.3% of a sine's amplitude at most.
_PHASES = 1024


class Fit(ABC):
    """A cycle's harmonics. Arrays have one row a series and one column a harmonic.

    Attributes
    ----------
    harmonics : ndarray of int
        Their numbers.
    power : ndarray
        Each one's ordinate, on the scale of the periodogram.
    imbalance : ndarray
        The share of each one's variance that is left in the record's mean, by gaps and by a
        broken last cycle.
    leverage : ndarray
        The variance that the error of each adds to the adjusted mean, where noise has power 1.
    level : ndarray
        The constant that was fitted with them, in one column.
    """

    dial: Dial
    harmonics: Integers
    power: Array
    imbalance: Array
    leverage: Array
    level: Array
    _places: Integers | slice
    _visits: Array

    @abstractmethod
    def profile(self, gain: Array | float) -> Array:
        """Return the cycle at each of its places, with each harmonic scaled by its gain."""

    @abstractmethod
    def variance(self, gain: Array) -> Array:
        """Return the variance of each harmonic, scaled by its gain."""

    def unroll(self, profile: Array) -> Array:
        """Return a profile's value at each step of the record."""
        return profile if isinstance(self._places, slice) else profile.take(self._places, axis=1)

    def offset(self, gain: Array) -> Array:
        """Return the cycle's mean over the steps that were observed."""
        return np.vecdot(self.profile(gain), self._visits) / self._visits.sum(axis=1)

    def _fold(self, rows: Array, observed: Mask | None, places: Integers, count: int) -> Array:
        """Note the steps' places, and return the sum of each row at each place."""
        self._places = places
        if observed is None:
            self._visits = np.bincount(places, minlength=count)[None].astype(float)
        else:
            self._visits = np.array([np.bincount(places, seen, count) for seen in observed])
        return np.array([np.bincount(places, row, count) for row in rows])


def fit(dial: Dial, rows: Array, observed: Mask | None, steps: Integers) -> Fit:
    """Fit a cycle place by place if the record comes to each twice, and else as a smooth curve."""
    by_place = dial.is_whole and len(steps) >= 2 * dial.period
    return (_ByPlace if by_place else _Smooth)(dial, rows, observed, steps)


class _ByPlace(Fit):
    """A mean for each place in the cycle, whose transform holds every harmonic."""

    def __init__(self, dial: Dial, rows: Array, observed: Mask | None, steps: Integers) -> None:
        self.dial, count = dial, int(dial.period)
        self.harmonics = dial.harmonics(count // 2)
        sums = self._fold(rows, observed, dial.place(steps), count)
        visits = np.maximum(self._visits, 1)
        means = sums / visits
        if not self._visits.all():
            for row, seen in zip(
                means, np.broadcast_to(self._visits > 0, means.shape), strict=True
            ):
                row[~seen] = np.interp(
                    (~seen).nonzero()[0], seen.nonzero()[0], row[seen], period=count
                )
        transform = fft.rfft(means)
        self.level = transform[:, :1].real / count
        self._transform = transform[:, self.harmonics]
        # The harmonic that alternates has a cosine but no sine.
        parts = np.where(2 * self.harmonics == count, 1, 2)
        self._variance = parts * abs(self._transform / count) ** 2
        worth = count**2 / (1 / visits).sum(axis=1, keepdims=True)
        self.power = self._variance * (worth / 2)
        balance = abs(fft.rfft(self._visits))
        self.imbalance = (balance[:, self.harmonics] / balance[:, :1]) ** 2
        self.leverage = parts * self.imbalance / worth

    def profile(self, gain: Array | float) -> Array:
        count = int(self.dial.period)
        transform = np.zeros((len(self._transform), count // 2 + 1), complex)
        transform[:, self.harmonics] = gain * self._transform
        return fft.irfft(transform, count)

    def variance(self, gain: Array) -> Array:
        return gain**2 * self._variance


class _Smooth(Fit):
    """The first few harmonics by least squares, each made orthogonal to those before it."""

    def __init__(self, dial: Dial, rows: Array, observed: Mask | None, steps: Integers) -> None:
        self.dial, n = dial, len(steps)
        # A short record keeps most of its lowest frequencies, from which drift is judged.
        most = min(tuning.MOST_HARMONICS, 2 + round(n / dial.period), int(dial.period / 2 - 0.01))
        self.harmonics = dial.harmonics(max(most, 1))
        phase = dial.phase(steps)
        if n > _PHASES:
            rows = self._fold(rows, observed, (phase * _PHASES).astype(np.intp), _PHASES)
            self._basis = _rounded_basis(tuple(self.harmonics.tolist()))
        else:
            self._places = slice(None)
            self._visits = np.ones((1, n)) if observed is None else observed.astype(float)
            self._basis = _basis(phase, self.harmonics)
        gram = np.array([(self._basis * visits) @ self._basis.T for visits in self._visits])
        nobs = gram[:, :1, 0]
        self.imbalance = _pairs((gram[:, 0, 1:] / nobs) ** 2)
        root = np.linalg.cholesky(gram + 1e-9 * n * np.eye(len(self._basis)))
        information = root.diagonal(axis1=1, axis2=2) ** 2 / (nobs / 2)
        known = np.logical_and.accumulate(information > tuning.LEAST_INFORMATION, axis=1)
        known[:, 1::2] = known[:, 2::2]
        self._whiten = np.linalg.inv(root) * known[..., None]
        scores = (self._whiten @ (rows @ self._basis.T)[..., None])[..., 0]
        self.level = np.vecdot(scores, self._whiten[:, :, 0])[:, None]
        self._scores = scores[:, 1:]
        self.power = _pairs(self._scores**2) / 2
        self.leverage = _pairs(self._whiten[:, 1:, 0] ** 2)

    def _coefficients(self, gain: Array | float) -> Array:
        scores = self._scores * (gain.repeat(2, axis=1) if isinstance(gain, np.ndarray) else gain)
        return (scores[:, None] @ self._whiten[:, 1:, 1:])[:, 0]

    def profile(self, gain: Array | float) -> Array:
        return self._coefficients(gain) @ self._basis[1:]

    def variance(self, gain: Array) -> Array:
        return _pairs(self._coefficients(gain) ** 2) / 2


def _pairs(columns: Array) -> Array:
    """Add each harmonic's cosine and sine."""
    return columns[:, ::2] + columns[:, 1::2]


def _basis(phase: Array, harmonics: Integers) -> Array:
    """Return a constant, and each harmonic's cosine and sine, in rows."""
    angles = np.outer(2 * np.pi * harmonics, phase).astype(np.float32)  # ten times as fast
    basis = np.ones((1 + 2 * len(harmonics), len(phase)))
    basis[1::2], basis[2::2] = np.cos(angles), np.sin(angles)
    return basis


@lru_cache(maxsize=16)
def _rounded_basis(harmonics: tuple[int, ...]) -> Array:
    return _basis((np.arange(_PHASES) + 0.5) / _PHASES, np.array(harmonics))
