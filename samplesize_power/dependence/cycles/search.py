"""Find the cycles of many series at once, and take them out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.data.grid import Grid
from samplesize_power.dependence.cycles import dials, fitting, spectrum, tuning
from samplesize_power.dependence.cycles.dials import Dial, Named
from samplesize_power.dependence.cycles.evidence import Background, Verdict

#: Fewer values are not searched, and no series is searched for more periods than this.
_LEAST_NOBS, _MOST_SEARCHES = 14, 4
#: A cycle may be made of up to this many turns of one that was found before.
_MOST_MULTIPLE = 7
#: Series are taken in batches that stay in the processor's cache.
_BATCH_VALUES, _BATCH_SERIES = 2**20, 256


class Wave(NamedTuple):
    """One cycle in some series. Arrays have one row for each, in units of its own `std`."""

    dial: Dial
    harmonics: Integers
    series: Integers
    mean: Array  # of the values, in the data's units
    std: Array
    likely: Mask  # (series, harmonic): those that stand out from the noise
    variance: Array  # (series, harmonic), less what the noise adds to it
    offset: Array  # the cycle's mean over the steps that were observed
    offset_error: Array  # the variance of that estimate
    imbalance: Array  # the mean square of that mean, over all phases of the cycle
    error: Array  # the variance of the log of the cycle's variance

    @property
    def share(self) -> Array:
        """The cycle's share of each series' variance."""
        return np.minimum(self.variance.sum(axis=1), 1)


class Separation(NamedTuple):
    """Series as cycles and noise."""

    noise: Array  # in the layout of the values; those themselves if there is no cycle
    waves: list[Wave]
    faults: dict[int, str]  # why a series cannot have a cycle that was named


class _Batch:
    """Series that start and end together, as deviations in rows with zeros for gaps."""

    def __init__(self, rows: Array, series: Integers, start: int) -> None:
        self.series, self.steps = series, np.arange(start, start + rows.shape[1])
        self.rows, self.observed, self.mean = _centre(rows)
        self.unit = np.maximum(self.rows.max(axis=1), -self.rows.min(axis=1)).clip(1e-300)
        self.rows /= self.unit[:, None]
        nobs = rows.shape[1] if self.observed is None else self.observed.sum(axis=1)
        self.spread = np.vecdot(self.rows, self.rows) / (nobs - 1)
        self.waves: list[Wave] = []

    def remove(self, candidates: list[Dial], which: Integers, needed: float) -> Mask:
        """Fit cycles to some rows, take out those with enough evidence, and say which had any."""
        every = slice(None) if len(which) == len(self.rows) else which
        observed = None if self.observed is None else self.observed[every]
        rows = residuals = self.rows[every]
        fits = []
        for dial in candidates:
            fits.append(fit := fitting.fit(dial, residuals, observed, self.steps))
            residuals = _less(residuals, fit.unroll(fit.profile(1.0) + fit.level), observed)
        left = spectrum.periodogram(residuals, observed, tuning.TEST_LENGTH)
        background = Background(left, fits, len(self.steps))
        changed = np.zeros(len(which), bool)
        for fit in fits:
            verdict = background.judge(fit)
            if needed == -np.inf:
                verdict.likely[:, 0] = fit.power[:, 0] > 0
            found = (verdict.evidence > needed) & verdict.likely.any(axis=1)
            if found.any():
                rows = _less(rows, self._record(fit, verdict, found, which), observed)
                changed |= found
        self.rows[every] = rows
        return changed

    def _record(self, fit: fitting.Fit, verdict: Verdict, found: Mask, which: Integers) -> Array:
        """Note a cycle in the rows that have it, and return what is to be taken out of all."""
        likely = verdict.likely & found[:, None]
        noise_share = np.where(likely, np.minimum(verdict.noise / fit.power, 0.99), 1)
        spread = self.spread[which]
        variance = fit.variance(np.sqrt(1 - noise_share)) / spread[:, None]
        total = variance.sum(axis=1) + 1e-300
        figures = (
            self.series[which],
            self.mean[which, 0],
            self.unit[which] * np.sqrt(spread),
            likely,
            variance,
            fit.offset(likely) / np.sqrt(spread),
            np.vecdot(likely * verdict.noise, fit.leverage) / spread,
            np.vecdot(variance, fit.imbalance),
            2 * np.vecdot((variance / total[:, None]) ** 2, noise_share),
        )
        self.waves.append(Wave(fit.dial, fit.harmonics, *(figure[found] for figure in figures)))
        # Each harmonic keeps the noise's own power, or the noise's spectrum would have holes.
        return fit.unroll(fit.profile(1 - np.sqrt(noise_share)))

    def search(self, which: Integers, peaks: Array | None) -> None:
        """Take out cycles of any period, starting from the rows' peaks if those are known."""
        needed = tuning.SEARCH_EVIDENCE + np.log(len(self.steps))
        for _ in range(_MOST_SEARCHES):
            if peaks is None:
                observed = None if self.observed is None else self.observed[which]
                rows = self.rows if len(which) == len(self.rows) else self.rows[which]
                _, peaks = spectrum.screen(rows, observed, ())
            by_period: dict[float, list[int]] = {}
            for row, frequency, spacing in zip(which.tolist(), *peaks.tolist(), strict=True):
                if frequency > 0:
                    peak = spectrum.sharpen(self.rows[row], frequency, spacing)
                    if period := self._period_for(row, peak):
                        by_period.setdefault(period, []).append(row)
            changed = [
                np.compress(self.remove([Dial("", period)], np.array(rows), needed), rows)
                for period, rows in by_period.items()
            ]
            if not any(map(len, changed)):
                return
            which, peaks = np.sort(np.concatenate(changed)), None

    def _period_for(self, row: int, peak: float) -> float | None:
        """Return the cycle that a peak at some period belongs to, unless the row has it already."""
        n = len(self.steps)
        earlier = [wave for wave in self.waves if self.series[row] in wave.series]
        for wave in earlier:
            # A cycle whose size or phase varies leaves side peaks.
            if abs(wave.harmonics / wave.dial.period - 1 / peak).min() * n < 1.5:
                return None
        for wave in earlier:
            # A week of hours may show first by its day, and then by any other harmonic.
            for period in wave.dial.period * np.arange(2, _MOST_MULTIPLE + 1):
                miss = abs(period / peak - round(period / peak)) * n / period
                if wave.dial.is_whole and miss < 2 * tuning.WHOLE_PERIOD and 3 * period <= n:
                    return float(period)
        return peak if n / peak > tuning.LEAST_CYCLES - 0.5 else None

    def write(self, noise: Array) -> None:
        """Put what is left of the rows that had a cycle into the columns of `noise`."""
        changed = np.zeros(noise.shape[1], bool)
        for wave in self.waves:
            changed[wave.series] = True
        left = self.rows * self.unit[:, None] + self.mean
        if self.observed is not None:
            left[~self.observed] = np.nan
        own = changed[self.series]
        noise.T[self.series[own], self.steps[0] : self.steps[-1] + 1] = left[own]


@np.errstate(all="ignore")
def separate(values: Array, grid: Grid | None, named: Named, screen: bool = True) -> Separation:
    """Split each column into its cycles and its noise.

    Parameters
    ----------
    values : ndarray
        Floats of shape ``(n, k)``, with one row a step and NaN for a gap.
    grid : Grid or None
        Where the steps lie in time.
    named : tuple or None
        The cycles to take out, as `read_seasons` returns them. With None they are found.
    screen : bool
        Whether to save time by passing over cycles too faint to matter to the mean.
    """
    noise = values
    waves: list[Wave] = []
    faults: dict[int, str] = {}
    if named == () or (named is None and len(values) < _LEAST_NOBS):
        return Separation(noise, waves, faults)
    known = dials.calendar(grid, len(values)) if named is None else []
    for series, rows, start in _stretches(values):
        n = rows.shape[1]
        if named:
            try:
                candidates = dials.choose(named, grid, n)
            except ValueError as fault:
                faults |= dict.fromkeys(series.tolist(), str(fault))
                noise = values.copy(order="F") if noise is values else noise
                noise[:, series] = np.nan
                continue
            batch = _Batch(rows, series, start)
            batch.remove(candidates, np.arange(len(series)), -np.inf)
        else:
            candidates = [dial for dial in known if dial.period <= n / dials.LEAST_SPAN]
            if (searched := _search(rows, series, start, candidates, screen)) is None:
                continue
            batch = searched
        if batch.waves:
            noise = values.copy(order="F") if noise is values else noise
            batch.write(noise)
            waves += batch.waves
    return Separation(noise, waves, faults)


def _search(
    rows: Array, series: Integers, start: int, candidates: list[Dial], screen: bool
) -> _Batch | None:
    """Take the calendar's cycles and then any others out of the rows that may have some."""
    centred, observed = _centre(rows)[:2] if np.isnan(rows.sum()) else (rows, None)
    periods = tuple(dial.period for dial in candidates)
    suspect, peaks = spectrum.screen(centred, observed, periods)
    peaked = peaks[0] > 0
    if candidates:
        # Skipped holidays blur a cycle in the periodogram of the steps.
        blurred = any(dial.slots is not None for dial in candidates)
        suspect |= peaked | blurred | (not screen)
    if not (chosen := suspect | peaked).any():
        return None
    batch = _Batch(rows if chosen.all() else rows[chosen], series[chosen], start)
    every = np.arange(len(batch.rows))
    if candidates:
        changed = batch.remove(candidates, every, tuning.CALENDAR_EVIDENCE)
        if len(again := every[changed | peaked[chosen]]):
            batch.search(again, None)
    else:
        batch.search(every, peaks[:, chosen])
    return batch


def _stretches(values: Array) -> Iterator[tuple[Integers, Array, int]]:
    """Yield batches of series that start and end together: positions, rows and first step."""
    n, k = values.shape
    groups = {(0, n): np.arange(k)}
    if np.isnan(values[0].sum() + values[-1].sum()):
        observed = ~np.isnan(values)
        enough = np.flatnonzero(observed.sum(axis=0) >= _LEAST_NOBS)
        ends = np.array([observed.argmax(axis=0), n - observed[::-1].argmax(axis=0)]).T[enough]
        found, group = np.unique(ends, axis=0, return_inverse=True)
        groups = {(a, b): enough[group.ravel() == i] for i, (a, b) in enumerate(found.tolist())}
    size = min(max(_BATCH_VALUES // n, 1), _BATCH_SERIES)
    for (start, stop), series in groups.items():
        for first in range(0, len(series), size):
            some = series[first : first + size]
            columns = slice(first, first + size) if len(series) == k else some
            yield some, values[start:stop, columns].T, start


def _centre(rows: Array) -> tuple[Array, Mask | None, Array]:
    """Return a copy of the rows' deviations with zeros for gaps, what was seen, and the means."""
    mean = rows.sum(axis=1, keepdims=True) / rows.shape[1]
    if not np.isnan(mean.sum()):
        return np.subtract(rows, mean, order="C"), None, mean
    deviations = np.array(rows, order="C")
    gaps = np.isnan(deviations)
    deviations[gaps] = 0
    observed = ~gaps
    mean = deviations.sum(axis=1, keepdims=True) / np.count_nonzero(observed, 1, keepdims=True)
    return _less(deviations, mean, observed), observed, mean


def _less(rows: Array, cycle: Array, observed: Mask | None) -> Array:
    left = rows - cycle
    if observed is not None:
        left *= observed
    return left
