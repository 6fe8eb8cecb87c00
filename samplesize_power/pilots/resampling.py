"""Draw samples of any size from a pilot, by rows or by blocks of consecutive rows."""

from typing import Any

import numpy as np
import pandas as pd

from samplesize_power.data.times import TIME_INDEXES


class Resampler:
    """Draws with replacement from a private copy of a pilot. Blocks wrap around its end."""

    def __init__(self, data: Any, block: int | None) -> None:
        self.several = isinstance(data, tuple)
        parts = data if self.several else (data,)
        self.parts = [_in_order(part, block) for part in parts]
        lengths = {len(part) for part in self.parts}
        if len(lengths) != 1:
            raise ValueError(
                f"The parts of data are resampled row by row together, but have {sorted(lengths)} "
                "rows. Draw independent samples with generate=."
            )
        indexes = [part.index for part in self.parts if hasattr(part, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ValueError("The parts of data have different labels. Join them in a DataFrame.")
        self.has_gaps = any(np.any(np.asarray(pd.isna(part))) for part in self.parts)
        (self.length,), self.block = lengths, block or 1
        if not 1 <= self.block <= self.length / 2 or self.block % 1:
            raise ValueError(
                f"block={self.block} is out of range: it must be a whole number from 1 to half "
                f"the pilot's {self.length} rows."
            )

    def __call__(self, nobs: int, rng: np.random.Generator) -> Any:
        """Return a sample in the pilot's own form."""
        block = int(self.block)
        starts = rng.integers(self.length, size=-(-nobs // block))
        rows = (starts[:, None] + np.arange(block)).ravel()[:nobs] % self.length
        samples = [
            part.take(rows).reset_index(drop=True) if hasattr(part, "iloc") else part[rows]
            for part in self.parts
        ]
        return tuple(samples) if self.several else samples[0]


def _in_order(data: Any, block: int | None) -> Any:
    if not isinstance(data, pd.Series | pd.DataFrame):
        return np.array(data, ndmin=1)
    if not isinstance(data.index, TIME_INDEXES):
        return data.copy()
    if block is None:
        raise ValueError(
            "The pilot has a time index, so say how the study will sample it: block=1 for times "
            "drawn at random, or, for consecutive times, a block longer than the series' memory."
        )
    return data.sort_index(kind="stable").copy()
