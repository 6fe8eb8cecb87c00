"""Fit the harmonics of one cycle to series that lie in rows, centred and with zeros for gaps."""

from abc import ABC, abstractmethod
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy import fft

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.cycles import folding, tuning
from samplesize_power.dependence.cycles.periods import Period

#: The phases to which a long record is rounded. That errs by 0.3% of a sine's amplitude at most.
_PHASES = 1024


class Harmonics(ABC):
    """A cycle's harmonics. Arrays have one row a series and one column a harmonic.

    The mean over whole cycles gives equal weight to every part of the cycle, but none to a part
    at which the record is closed each time round, as one of summers is in winter.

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
    covered : ndarray
        The share of the cycle at which the record is open, in one column.
    """

    period: Period
    harmonics: Integers
    power: Array
    imbalance: Array
    leverage: Array
    level: Array
    covered: Array
    _folding: folding.Folding

    @abstractmethod
    def profile(self, gain: Array | float) -> Array:
        """Return the cycle at each of its places, with each harmonic scaled by its gain."""

    @abstractmethod
    def variance(self, gain: Array) -> Array:
        """Return the variance of each harmonic, scaled by its gain."""

    @abstractmethod
    def offset(self, gain: Array) -> Array:
        """Return the scaled harmonics' mean over the steps seen, less that over whole cycles."""

    def subtract(self, rows: Array, observed: Mask | None, profile: Array) -> None:
        """Take a profile out of the rows, in place."""
        self._folding.subtract(rows, profile)
        if observed is not None:
            rows *= observed


class ByPlace(Harmonics):
    """A mean for each place in a whole cycle, whose transform holds every harmonic.

    The rows begin at step `start` of the record.
    """

    def __init__(self, period: Period, rows: Array, observed: Mask | None, start: int) -> None:
        self.period, count, n = period, int(period.length), rows.shape[1]
        self.harmonics = period.harmonics(count // 2)
        places: folding.Folding = folding.Tiles(n, count)
        due: Integers = np.ones(count, np.intp)
        if period.slots is not None:
            places = folding.Places(slots := period.slots[start : start + n], count)
            if n >= tuning.TYPICAL_CYCLES * count:
                # Holidays fall on some days more than on others, and will go on doing so.
                due = np.bincount(slots[: n - 1 - (slots[::-1] == slots[0]).argmax()], None, count)
        self._folding = places
        visits = places.visits()[None] if observed is None else places.fold(observed)
        shares = 1 / np.maximum(visits, 1)
        means, is_open = places.fold(rows) * shares, visits > 0
        if not is_open.all():
            every = np.arange(count)
            for row, seen in zip(means, np.broadcast_to(is_open, means.shape), strict=True):
                row[:] = np.interp(every, every[seen], row[seen], period=count)
            is_open = _without_closures(is_open)
        transform = fft.rfft(means)
        self.level = transform[:, :1].real / count
        self._transform = transform[:, self.harmonics]
        # The harmonic that alternates has a cosine but no sine.
        parts = np.where(2 * self.harmonics == count, 1, 2)
        self._variance = parts * abs(self._transform / count) ** 2
        effective = count**2 / shares.sum(axis=1, keepdims=True)
        self.power = self._variance * (effective / 2)
        self.covered = is_open.sum(axis=1, keepdims=True) / count
        excess = fft.rfft(_shares(visits) - _shares(is_open * due))[:, self.harmonics]
        self._offsets = parts / count * (self._transform * excess.conj()).real
        self.imbalance = excess.real**2 + excess.imag**2
        self.leverage = parts * self.imbalance / effective

    def profile(self, gain: Array | float) -> Array:
        """Return the cycle at each of its places, with each harmonic scaled by its gain."""
        count = int(self.period.length)
        transform = np.zeros((len(self._transform), count // 2 + 1), complex)
        transform[:, self.harmonics] = gain * self._transform
        return fft.irfft(transform, count)

    def variance(self, gain: Array) -> Array:
        """Return the variance of each harmonic, scaled by its gain."""
        return gain**2 * self._variance

    def offset(self, gain: Array) -> Array:
        """Return the scaled harmonics' mean over the steps seen, less that over whole cycles."""
        return np.vecdot(gain, self._offsets)


class _Geometry(NamedTuple):
    """What the times of the observations make of a smooth basis, with one row a series."""

    whiten: Array  # the matrix that makes the basis orthonormal
    excess: Array  # what each orthonormal term adds to the record's mean
    imbalance: Array
    covered: Array
    nobs: Array


class Smooth(Harmonics):
    """The first few harmonics by least squares, each made orthogonal to those before it."""

    def __init__(self, period: Period, rows: Array, observed: Mask | None) -> None:
        self.period, n = period, rows.shape[1]
        # Few harmonics in a short record, to leave the low frequencies that show red noise.
        most = min(
            tuning.MOST_HARMONICS, 2 + round(n / period.length), int(period.length / 2 - 0.01)
        )
        self.harmonics = period.harmonics(max(most, 1))
        design = n, period.length, tuple(self.harmonics.tolist())
        self._folding, self._basis = _design(*design)
        if len(rows) > len(self._basis):  # then matrix products cost less than folding each row
            self._folding, self._basis = folding.unfold(self._folding, n, self._basis)
        self._whiten, self._excess, self.imbalance, self.covered, self._nobs = (
            _unbroken(*design, tuning.LEAST_INFORMATION)
            if observed is None
            else _geometry(*design, tuning.LEAST_INFORMATION, observed)
        )
        scores = (self._whiten @ (self._folding.fold(rows) @ self._basis.T)[..., None])[..., 0]
        self.level = np.vecdot(scores, self._whiten[:, :, 0])[:, None]
        self._scores = scores[:, 1:]
        self.power, self.leverage = _pairs(self._scores**2) / 2, _pairs(self._excess**2)

    def _coefficients(self, gain: Array | float) -> Array:
        scores = self._scores * (gain.repeat(2, axis=1) if isinstance(gain, np.ndarray) else gain)
        return (scores[:, None] @ self._whiten[:, 1:, 1:])[:, 0]

    def profile(self, gain: Array | float) -> Array:
        """Return the cycle at each of its places, with each harmonic scaled by its gain."""
        return self._coefficients(gain) @ self._basis[1:]

    def variance(self, gain: Array) -> Array:
        """Return the variance of each harmonic, scaled by its gain, where the record is open."""
        seen = gain**2 * self.power * (2 / self._nobs)
        return np.where(self.covered < 1, seen, _pairs(self._coefficients(gain) ** 2) / 2)

    def offset(self, gain: Array) -> Array:
        """Return the scaled harmonics' mean over the steps seen, less that over whole cycles."""
        return np.vecdot(gain, _pairs(self._scores * self._excess))


def _pairs(columns: Array) -> Array:
    """Add each harmonic's cosine and sine."""
    return columns[:, ::2] + columns[:, 1::2]


def _shares(weights: Array | Integers | Mask) -> Array:
    return weights / weights.sum(axis=1, keepdims=True)


def _without_closures(seen: Mask) -> Mask:
    """Return the places of a cycle that lie in no long run of unseen ones."""
    from scipy import ndimage  # only records with such runs pay for its import

    width = 2 * int(tuning.LEAST_CLOSURE * seen.shape[1] / 2) + 1
    return ndimage.grey_closing(seen, size=(1, width), mode="wrap")


def _basis(phase: Array, harmonics: tuple[int, ...]) -> Array:
    """Return in rows a constant, and each harmonic's cosine and sine."""
    angles = np.outer(harmonics, 2 * np.pi * phase).astype(np.float32)  # ten times as fast
    basis = np.ones((1 + 2 * len(harmonics), len(phase)))
    basis[1::2], basis[2::2] = np.cos(angles), np.sin(angles)
    return basis


@lru_cache(maxsize=4)
def _design(n: int, period: float, harmonics: tuple[int, ...]) -> tuple[folding.Folding, Array]:
    """Return the places of `n` steps, and the basis at those places."""
    if n > _PHASES:
        return folding.by_phase(n, period, _PHASES), _basis(_centres(_PHASES), harmonics)
    return folding.Tiles(n, n), _basis(np.arange(n) / period % 1, harmonics)


def _centres(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _geometry(
    n: int, period: float, harmonics: tuple[int, ...], least: float, observed: Mask | None
) -> _Geometry:
    """Make the basis orthonormal, up to a harmonic with less than the `least` information."""
    places, basis = _design(n, period, harmonics)
    visits = places.visits()[None] if observed is None else places.fold(observed)
    gram = np.array([(basis * row) @ basis.T for row in visits])
    nobs = gram[:, :1, 0]
    excess, covered = gram[:, 0, 1:] / nobs, np.ones_like(nobs)
    if observed is not None and period > 1 / tuning.LEAST_CLOSURE:
        count = min(2 ** int(np.log2(period)), _PHASES)
        seen = folding.by_phase(n, period, count).fold(observed) > 0
        is_open = seen if seen.all() else _without_closures(seen)
        # An unseen part counts as closed only if the record goes round the rest nearly twice.
        is_open[n / period < 1 + 0.9 * is_open.mean(axis=1)] = True
        covered = is_open.mean(axis=1, keepdims=True)
        whole = _shares(is_open) @ _basis(_centres(count), harmonics)[1:].T
        excess = excess - (covered < 1) * whole
    root = np.linalg.cholesky(gram + 1e-9 * nobs[..., None] * np.eye(len(basis)))
    information = root.diagonal(axis1=1, axis2=2) ** 2 / (nobs / 2)
    # Nothing is extrapolated into a closure, so there only rounding limits the basis.
    known = np.logical_and.accumulate(information > np.where(covered < 1, 1e-5, least), axis=1)
    known[:, 1::2] = known[:, 2::2]
    whiten = np.linalg.inv(root) * known[..., None]
    orthonormal = (whiten[:, 1:, 1:] @ excess[..., None])[..., 0]
    return _Geometry(whiten, orthonormal, _pairs(excess**2), covered, nobs)


_unbroken = lru_cache(maxsize=16)(partial(_geometry, observed=None))
