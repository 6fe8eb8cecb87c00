"""List the cycles that were found, as a table and in words."""

from collections import Counter

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.dependence.cycles.periods import in_words
from samplesize_power.dependence.cycles.search import Wave

#: A sentence on many series names this many kinds of cycle.
_NAMED = 4


def tabulate(waves: list[Wave], days: Array, labels: pd.Index | None) -> pd.DataFrame:
    """Return a row for each cycle, under the label of its series if `labels` are given.

    `days` holds each series' days to a step.
    """
    rows = sorted(
        (series, wave.period.length, wave.period.label, share)
        for wave in waves
        for series, share in zip(wave.series.tolist(), wave.share.tolist(), strict=True)
    )
    series, period, cycle, share = (np.array([row[i] for row in rows]) for i in range(4))
    series, index = series.astype(np.intp), pd.Index(cycle, str, name="cycle")
    if labels is not None:
        outer = labels.take(series)
        index = pd.MultiIndex.from_arrays(
            [*map(outer.get_level_values, range(outer.nlevels)), index]
        )
    return pd.DataFrame({"period": period, "days": period * days[series], "share": share}, index)


def describe(waves: list[Wave], shape: tuple[int, ...]) -> str:
    """Name the cycles, with their shares of the variance or the numbers of series with each."""
    if shape:
        counts: Counter[str] = Counter()
        for wave in waves:
            counts[wave.period.describe()] += len(wave.series)
        parts = [f"{kind} in {count:,}" for kind, count in counts.most_common(_NAMED)]
        parts[0] += f" of the {shape[0]:,} series"
        parts += ["other cycles"] * (len(counts) > _NAMED)
    else:
        ordered = sorted(waves, key=lambda wave: wave.period.length)
        parts = [f"{w.period.describe()} ({_percent(w.share[0])} of the variance)" for w in ordered]
    text = f"The data have {in_words(parts)}."
    if (covered := min(wave.covered.min() for wave in waves)) < 1:
        text += f" The record covers only {covered:.0%} of a cycle, and its mean is of that part."
    return text


def _percent(share: float) -> str:
    return f"{100 * share:.{2 if share < 0.995 else 3}g}%" if share >= 1e-4 else "under 0.01%"
