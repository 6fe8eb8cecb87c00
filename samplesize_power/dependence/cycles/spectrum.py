"""Periodograms at a cost that hardly grows with the record, and the peaks that stand out in them.

Slow cycles are seen in block means of the whole record, and fast ones in a stretch of it. Series
lie in rows, with zeros for gaps, and frequencies are in cycles a step.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.dependence.cycles import tuning

#: Blocks of one time scale to a block of the next, at least and at most.
_LEAST_RATIO, _MOST_RATIO = 4, 16
#: The ordinates in each flank of a peak, and how many of a cycle's harmonics the screen looks at.
_FLANK, _SCREENED = 8, 3
#: The square of the mean amplitude of noise, over its mean power.
_MEAN_SQUARED = np.pi / 4


class _Scale(NamedTuple):
    ratio: int  # blocks of the finer scale to one of this
    width: int  # steps to a block
    used: int  # blocks
    size: int  # of their transform
    kept: slice  # its ordinates that no other scale shows better


class Periodogram(NamedTuple):
    """The power of some series at increasing frequencies."""

    frequency: Array
    reach: Array  # the steps from which each ordinate was found
    amplitude: Array  # (series, frequency): its square is the variance, for white noise
    power: Array | None = None  # that square, averaged with those half an ordinate either way

    def position(self, frequency: Array) -> Array:
        """Return where frequencies lie among the ordinates, the first of which is at 1."""
        return _position(self.frequency, frequency)


def periodogram(
    rows: Array, observed: Mask | None, length: int, smooth: bool = False
) -> Periodogram:
    """Return the periodogram of each row, from about `length` blocks at each time scale.

    One more value moves the ordinates, and so any sum over them. A sum over the `smooth` power is
    all but free of that.
    """
    scales, frequency, reach = _layout(rows.shape[1], length, smooth)
    power = np.empty((len(rows), len(frequency))) if smooth else None
    amplitude, stop = np.empty((len(rows), len(frequency))), len(frequency)
    # NumPy's transform has the smaller overhead, and SciPy's the greater speed on many rows.
    rfft = np.fft.rfft if len(rows) == 1 else fft.rfft
    for ratio, width, count, size, kept in scales:
        if ratio > 1:
            rows = _block_sums(rows, ratio)
        start, steps = (rows.shape[1] - count) // 2, count * width
        nobs: int | Integers = steps
        if observed is not None:
            start = _fullest(observed, start * width, steps) // width
            seen = observed[:, start * width : start * width + steps]
            nobs = np.maximum(np.count_nonzero(seen, axis=1, keepdims=True), 1)
        stretch, padded = rows[:, start : start + count], np.zeros((len(rows), size << smooth))
        np.subtract(stretch, stretch.sum(axis=1, keepdims=True) / count, out=padded[:, :count])
        found = abs(rfft(padded)) * nobs**-0.5
        part = slice(stop - (kept.stop - kept.start), stop)
        amplitude[:, part], stop = found[:, :: 1 + smooth][:, kept], part.start
        if power is not None:
            between = np.column_stack([found[:, 1::2], found[:, -2]]) ** 2
            sides = between[:, kept.start - 1 : kept.stop - 1] + between[:, kept]
            power[:, part] = amplitude[:, part] ** 2 / 2 + sides / 4
    return Periodogram(frequency, reach, amplitude, power)


def _block_sums(rows: Array, width: int) -> Array:
    blocks = rows[:, : rows.shape[1] // width * width].reshape(len(rows), -1, width)
    if len(rows) > 1 and rows.strides[0] < rows.strides[1]:  # BLAS should run along the memory
        return (blocks.swapaxes(0, 1) @ np.ones(width)).T
    return blocks @ np.ones(width)


def _fullest(observed: Mask, start: int, steps: int) -> int:
    """Return where a stretch of so many steps should start: as given, unless it is half empty."""
    if 2 * np.count_nonzero(observed[:, start : start + steps]) >= len(observed) * steps:
        return start
    stretches = observed[:, : observed.shape[1] // steps * steps].reshape(len(observed), -1, steps)
    return int(np.count_nonzero(stretches, axis=(0, 2)).argmax()) * steps


@lru_cache(maxsize=64)
def _layout(n: int, length: int, smooth: bool = False) -> tuple[list[_Scale], Array, Array]:
    """Return the scales from fine to coarse, and each ordinate's frequency and reach."""
    scales: list[_Scale] = []
    ratio = width = 1
    while True:
        blocks = n // width
        last = blocks <= 1.5 * length
        count = blocks if last else length
        size = count if smooth else fft.next_fast_len(count, real=True)
        coarser = min(max(-(-blocks // length), _LEAST_RATIO), _MOST_RATIO)
        # Block means damp and alias the upper half of their frequencies.
        kept = slice(1 if last else size // (4 * coarser) + 1, size // (4 if scales else 2) + 1)
        scales.append(_Scale(ratio, width, count, size, kept))
        if last:
            break
        ratio, width = coarser, width * coarser
    parts = [(np.arange(s.size)[s.kept] / (s.size * s.width), s) for s in reversed(scales)]
    reach = [np.full(len(part), float(s.used * s.width)) for part, s in parts]
    return scales, np.concatenate([part for part, _ in parts]), np.concatenate(reach)


def _position(ordinates: Array, frequency: Array) -> Array:
    position = np.interp(frequency, ordinates, np.arange(1.0, len(ordinates) + 1))
    return np.minimum(position, frequency / ordinates[0])


def suspects(seen: Periodogram, n: int, periods: tuple[float, ...]) -> Mask:
    """Return which cycles each row of `n` steps may have, from its periodogram for the screen."""
    peaks, neighbours = _harmonic_weights(n, tuning.SCREEN_LENGTH, periods)
    amplitude = seen.amplitude / seen.amplitude.max(axis=1, keepdims=True)
    level = tuning.CALENDAR_SCREEN / _MEAN_SQUARED * (amplitude @ neighbours) ** 2
    return (amplitude**2 @ peaks > level).reshape(-1, len(periods), _SCREENED).any(axis=2)


def sharpest(seen: Periodogram) -> dict[int, tuple[float, float]]:
    """Return the chief peak of each row that has one: its frequency, and the ordinates' spacing."""
    frequency, reach, amplitude, _ = seen
    padded = np.zeros((len(amplitude), len(frequency) + 2 * _FLANK + 3), np.float32)
    inner = padded[:, _FLANK + 1 : -_FLANK - 2]
    np.divide(amplitude, amplitude.max(axis=1, keepdims=True), out=inner, casting="same_kind")
    padded[:, : _FLANK + 1] = inner[:, :1]
    # A line between two ordinates shares its power among them, and leaks some to the next two.
    power = padded[:, _FLANK + 1 : -_FLANK - 1] ** 2
    pairs = power[:, 1:] + power[:, :-1]
    # Flanks are summed by amplitude, in which a neighbouring harmonic counts for less.
    flanks = padded
    for width in 1, 2, 4:
        flanks = flanks[:, width:] + flanks[:, :-width]
    higher = np.maximum(flanks[:, : len(frequency)], flanks[:, -len(frequency) :])
    sharp = pairs > tuning.SEARCH_SCREEN / _MEAN_SQUARED / _FLANK**2 * higher**2
    sharp[:, : tuning.LEAST_CYCLES - 1] = False
    if not sharp.any():
        return {}
    some = sharp.any(axis=1).nonzero()[0]
    # Of several peaks take that of most variance, which is never the alias of another.
    first = (sharp[some] * pairs[some] / reach).argmax(axis=1)
    best = first + (power[some, first + 1] > power[some, first])
    return {int(row): (frequency[at], 1 / reach[at]) for row, at in zip(some, best, strict=True)}


@lru_cache(maxsize=64)
def _harmonic_weights(n: int, length: int, periods: tuple[float, ...]) -> tuple[Array, Array]:
    """Return matrices that sum the power of the first harmonics, and average their neighbours'."""
    _, frequency, _ = _layout(n, length)
    lines = np.concatenate([np.arange(1.0, _SCREENED + 1) / period for period in periods])
    distance = abs(np.arange(1, len(frequency) + 1)[:, None] - _position(frequency, lines))
    peaks = (distance < 0.8) & (lines <= 0.5)
    distance[peaks.any(axis=1)] = np.inf
    neighbours = (distance.argsort(axis=0).argsort(axis=0) < 2 * _FLANK) & (distance < np.inf)
    return peaks.astype(float), neighbours / np.maximum(neighbours.sum(axis=0), 1)


def sharpen(row: Array, frequency: float, spacing: float) -> float:
    """Return the period at which the whole row's periodogram peaks, near a frequency."""
    n = len(row)
    # Turned back at the rough frequency, the cycle is slow enough for block sums to hold it.
    width = max(int(1 / (32 * spacing)), 1)
    blocks, turn = row[: n // width * width].reshape(-1, width), -2j * np.pi * frequency
    within = np.exp(turn * np.arange(width))
    slow = blocks @ within.real + 1j * (blocks @ within.imag)
    slow *= np.exp(turn * width * np.arange(len(slow)))
    size = fft.next_fast_len(16 * len(slow))
    reach = int(spacing * width * size) + 1
    offsets = np.arange(-reach - 1, reach + 2)
    height = abs(fft.fft(slow, size)[offsets])
    top = int(height[1:-1].argmax()) + 1
    before, peak, after = height[top - 1 : top + 2].tolist()
    vertex = (after - before) / (2 * (2 * peak - before - after) + 1e-300)
    frequency += (offsets[top] + min(max(vertex, -1), 1)) / (size * width)
    turns = n * min(frequency, 1 - frequency)

    whole = max(round(n / turns), 2)
    # At two steps to the cycle a peak meets its own mirror image, which blurs it.
    allowed = tuning.WHOLE_PERIOD if whole > 2 else 1
    # A long period is near a whole one by chance.
    if abs(turns - n / whole) < allowed and whole**2 < n / allowed / 4:
        return float(whole)
    # Rounded to within its own error, the period of like series is often the same, and then one
    # fit serves them all.
    noise = max(np.vdot(slow, slow).real / (peak**2 + 1e-300) - 1 / len(slow), 1e-12)
    unit = 2.0 ** np.floor(np.log2(min(0.4 * noise**0.5, 0.1)))
    return float(n / (round(turns / unit) * unit))
