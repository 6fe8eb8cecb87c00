"""Draw samples of any size from a pilot, by rows or by blocks of consecutive rows."""

from itertools import combinations

import numpy as np
import pandas as pd

from samplesize_power._types import Data
from samplesize_power.data.columns import Tabular, as_pandas, has_labels, index_of, read_columns
from samplesize_power.data.keys import Key
from samplesize_power.data.row_order import check_row_order
from samplesize_power.data.rows import Rows, read_rows
from samplesize_power.solving.domains import count, read_number


class Resampler:
    """Draws with replacement from a private copy of a pilot. Blocks wrap around its end.

    The parts of a tuple are drawn row by row together, unless they are separate arms.

    Attributes
    ----------
    arms : list of list
        The parts that are drawn together.
    nobs : float
        The pilot's rows; of separate arms, their harmonic mean.
    width : int
        The number of values that one more observation adds to a sample.
    """

    def __init__(self, data: Data, block: int | None, time: Key) -> None:
        parts = {"data": data}
        if isinstance(data, tuple) and any(map(np.ndim, data)):
            parts = {f"data[{position}]": part for position, part in enumerate(data)}
        self.several = "data" not in parts
        groups = [{name: part} for name, part in parts.items()] if _are_arms(parts) else [parts]
        arms = [read_rows(**group, time=time) for group in groups]
        shortest = min(map(len, arms))
        sizes = count(1, max(shortest // 2, 1), whole=True, note="That is half the pilot's rows.")
        self.block = int(read_number("block", 1 if block is None else block, sizes))
        if shortest < 2:
            raise ValueError("data must have at least two rows.")
        self.arms = [[part.copy() for part in _in_order(arm, block).given.values()] for arm in arms]
        self.nobs = len(arms) / sum(1 / len(arm) for arm in arms)
        held = [part for arm in self.arms for part in arm]
        self.has_gaps = any(np.any(np.asarray(pd.isna(part))) for part in held)
        self.width = sum(part.size // len(part) for part in held)

    def __repr__(self) -> str:
        sizes = " and ".join(f"{len(arm[0]):,}" for arm in self.arms)
        return f"<pilot of {sizes} rows>"

    def __call__(self, nobs: int, rng: np.random.Generator) -> Tabular | tuple[Tabular, ...]:
        """Return a sample: arrays of arrays, and pandas objects of anything with names."""
        samples = []
        for arm in self.arms:
            length = len(arm[0])
            starts = rng.integers(length, size=-(-nobs // self.block))
            rows = (starts[:, None] + np.arange(self.block)).ravel()[:nobs] % length
            samples += [
                part[rows]
                if isinstance(part, np.ndarray)
                else part.take(rows).reset_index(drop=True)
                for part in arm
            ]
        return tuple(samples) if self.several else samples[0]


def _are_arms(parts: dict[str, Data]) -> bool:
    """Tell separate samples, by their lengths or their labels, from columns of the same rows."""
    tables = [as_pandas(part) for part in parts.values()]
    pairs = zip(parts.values(), tables, strict=True)
    labels = [index_of(table) for part, table in pairs if has_labels(part)]
    shared = any(a.isin(b).any() for a, b in combinations(labels, 2))
    if len(set(map(len, tables))) == 1:
        return len(labels) > 1 and not shared
    if shared and not all(index.equals(pd.RangeIndex(len(index))) for index in labels):
        raise ValueError(
            "The parts of data share some of their labels, but not all. If they are paired, join "
            "them in a DataFrame; if they are separate arms, pass each one's to_numpy()."
        )
    return True


def _in_order(rows: Rows, block: int | None) -> Rows:
    if block is None and rows.is_dated():
        raise ValueError(
            "The pilot has a time index or a column of dates, so say how the study will sample it: "
            "block=1 for rows drawn at random or, for consecutive times, a block longer than the "
            "series' memory."
        )
    if block in (None, 1):
        return rows
    for part in rows.given.values() if rows.times() is None else ():
        if part.ndim <= 2:
            check_row_order(part, read_columns(part)[0])
    return rows.in_order()
