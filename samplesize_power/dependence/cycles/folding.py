"""Fold series onto the places of a cycle, and take a profile of those places back out of them."""

from abc import ABC, abstractmethod

import numpy as np

from samplesize_power._types import Array, Integers, Mask


class Folding(ABC):
    """The place of each step among `count`. Series lie in rows."""

    count: int

    @abstractmethod
    def fold(self, rows: Array | Mask) -> Array:
        """Return the sum of each row at each place."""

    @abstractmethod
    def visits(self) -> Array:
        """Return the number of steps at each place."""

    @abstractmethod
    def subtract(self, rows: Array, profile: Array) -> None:
        """Take the value of its place from each step, in place."""


class Tiles(Folding):
    """`n` steps that go through the places in turn."""

    def __init__(self, n: int, count: int) -> None:
        self.count, (self._turns, self._left) = count, divmod(n, count)

    def _whole(self, rows: Array | Mask) -> np.ndarray:
        return rows[:, : self._turns * self.count].reshape(len(rows), -1, self.count)

    def fold(self, rows: Array | Mask) -> Array:
        """Return the sum of each row at each place."""
        if rows.shape[1] == self.count:
            return rows.astype(float, copy=False)
        sums = np.ones(self._turns) @ self._whole(rows)
        sums[:, : self._left] += rows[:, self._turns * self.count :]
        return sums

    def visits(self) -> Array:
        """Return the number of steps at each place."""
        visits = np.full(self.count, float(self._turns))
        visits[: self._left] += 1
        return visits

    def subtract(self, rows: Array, profile: Array) -> None:
        """Take the value of its place from each step, in place."""
        whole = self._whole(rows)
        whole -= profile[:, None]
        rows[:, self._turns * self.count :] -= profile[:, : self._left]


class Places(Folding):
    """Steps at any places. With `lengths`, each place is that of a run of so many steps."""

    def __init__(self, places: Integers, count: int, lengths: Integers | None = None) -> None:
        self._places, self.count, self._lengths = places, count, lengths

    def fold(self, rows: Array | Mask) -> Array:
        """Return the sum of each row at each place."""
        if self._lengths is not None:
            rows = np.add.reduceat(rows, self._lengths.cumsum() - self._lengths, 1, float)
        return np.array([np.bincount(self._places, row, self.count) for row in rows])

    def visits(self) -> Array:
        """Return the number of steps at each place."""
        return np.bincount(self._places, self._lengths, self.count).astype(float)

    def subtract(self, rows: Array, profile: Array) -> None:
        """Take the value of its place from each step, in place."""
        for row, own in zip(rows, profile, strict=True):  # which keeps temporaries in the cache
            values = own[self._places]
            row -= values if self._lengths is None else values.repeat(self._lengths)


def unfold(places: Folding, n: int, profiles: Array) -> tuple[Folding, Array]:
    """Give each of `n` steps a place of its own, and return the profiles at those places."""
    rows = np.zeros((len(profiles), n))
    places.subtract(rows, -profiles)
    return Tiles(n, n), rows


def by_phase(n: int, period: float, count: int) -> Folding:
    """Round the phases of `n` steps down to `count` places, which is a power of two."""
    if period < 8 * count:
        return Places((np.arange(n) * (count / period)).astype(np.intp) & (count - 1), count)
    starts = np.ceil(np.arange(0, n - 1, period / count)).astype(np.intp)
    return Places(np.arange(len(starts)) & (count - 1), count, np.diff(starts, append=n))
