"""Fit the harmonics of one cycle to series that lie in rows, centred and with zeros for gaps."""

from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.cycles import folding, tuning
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
    _folding: folding.Folding
    _visits: Array

    @abstractmethod
    def profile(self, gain: Array | float) -> Array:
        """Return the cycle at each of its places, with each harmonic scaled by its gain."""

    @abstractmethod
    def variance(self, gain: Array) -> Array:
        """Return the variance of each harmonic, scaled by its gain."""

    def subtract(self, rows: Array, observed: Mask | None, profile: Array) -> None:
        """Take a profile out of the rows, in place."""
        self._folding.subtract(rows, profile)
        if observed is not None:
            rows *= observed

    def offset(self, gain: Array) -> Array:
        """Return the cycle's mean over the steps that were observed."""
        return np.vecdot(self.profile(gain), self._visits) / self._visits.sum(axis=1)

    def _fold(self, rows: Array, observed: Mask | None, places: folding.Folding) -> Array:
        """Note the steps' places, and return the sum of each row at each place."""
        self._folding = places
        self._visits = places.visits()[None] if observed is None else places.fold(observed)
        return places.fold(rows)


def fit(dial: Dial, rows: Array, observed: Mask | None, start: int) -> Fit:
    """Fit a cycle place by place if the rows come to each twice, and else as a smooth curve.

    The rows begin at step `start` of the record.
    """
    if dial.is_whole and rows.shape[1] >= 2 * dial.period:
        return _ByPlace(dial, rows, observed, start)
    return _Smooth(dial, rows, observed)


class _ByPlace(Fit):
    """A mean for each place in the cycle, whose transform holds every harmonic."""

    def __init__(self, dial: Dial, rows: Array, observed: Mask | None, start: int) -> None:
        self.dial, count, n = dial, int(dial.period), rows.shape[1]
        self.harmonics = dial.harmonics(count // 2)
        if dial.slots is None:
            sums = self._fold(rows, observed, folding.Tiles(n, count))
        else:
            sums = self._fold(rows, observed, folding.Places(dial.slots[start : start + n], count))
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

    def __init__(self, dial: Dial, rows: Array, observed: Mask | None) -> None:
        self.dial, n = dial, rows.shape[1]
        # A short record keeps most of its lowest frequencies, from which drift is judged.
        most = min(tuning.MOST_HARMONICS, 2 + round(n / dial.period), int(dial.period / 2 - 0.01))
        self.harmonics = dial.harmonics(max(most, 1))
        design = n, dial.period, tuple(self.harmonics.tolist())
        places, self._basis = _design(*design)
        sums = self._fold(rows, observed, places)
        least = tuning.LEAST_INFORMATION
        self._whiten, self.imbalance, self.leverage = (
            _whiten_unbroken(*design, least)
            if observed is None
            else _whiten(self._basis, self._visits, least)
        )
        scores = (self._whiten @ (sums @ self._basis.T)[..., None])[..., 0]
        self.level = np.vecdot(scores, self._whiten[:, :, 0])[:, None]
        self._scores = scores[:, 1:]
        self.power = _pairs(self._scores**2) / 2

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


@lru_cache(maxsize=4)
def _design(n: int, period: float, harmonics: tuple[int, ...]) -> tuple[folding.Folding, Array]:
    """Return the steps' places, and in rows a constant and each harmonic's cosine and sine."""
    places: folding.Folding = folding.Tiles(n, n)
    phase = np.arange(min(n, _PHASES)) / period % 1
    if n > _PHASES:
        places, phase = folding.by_phase(n, period, _PHASES), (np.arange(_PHASES) + 0.5) / _PHASES
    angles = np.outer(harmonics, 2 * np.pi * phase).astype(np.float32)  # ten times as fast
    basis = np.ones((1 + 2 * len(harmonics), len(phase)))
    basis[1::2], basis[2::2] = np.cos(angles), np.sin(angles)
    return places, basis


def _whiten(basis: Array, visits: Array, least: float) -> tuple[Array, Array, Array]:
    """Return the matrices that make the basis orthonormal, the imbalance and the leverage.

    The first harmonic with less than the `least` share of its information ends the basis.
    """
    gram = np.array([(basis * row) @ basis.T for row in visits])
    nobs = gram[:, :1, 0]
    root = np.linalg.cholesky(gram + 1e-9 * nobs[..., None] * np.eye(len(basis)))
    information = root.diagonal(axis1=1, axis2=2) ** 2 / (nobs / 2)
    known = np.logical_and.accumulate(information > least, axis=1)
    known[:, 1::2] = known[:, 2::2]
    whiten = np.linalg.inv(root) * known[..., None]
    return whiten, _pairs((gram[:, 0, 1:] / nobs) ** 2), _pairs(whiten[:, 1:, 0] ** 2)


@lru_cache(maxsize=16)
def _whiten_unbroken(
    n: int, period: float, harmonics: tuple[int, ...], least: float
) -> tuple[Array, Array, Array]:
    places, basis = _design(n, period, harmonics)
    return _whiten(basis, places.visits()[None], least)
