"""Factors that are the same at every size: those of clusters, weights and copies."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Floats, Integers, Positions
from samplesize_power.data.columns import as_pandas
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimate import Estimate


class DesignEffect(Dependence):
    """A factor that is given as a number."""

    def __init__(self, factor: float) -> None:
        if not 0 < factor < float("inf"):
            raise ValueError(f"dependence={factor} is out of range: it must be in (0, inf).")
        self.factor, self.description = factor, f"The design effect is given as {factor:.6g}."
        if factor == 1:
            self.analysis = ""

    def __repr__(self) -> str:
        return f"{self.factor:.6g}"

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the fixed factor."""
        return self.factor + 0 * (nobs + series)


class DesignEffects(Dependence):
    """A factor for each label, given as numbers. NaN is what an unusable series leaves."""

    description = "A design effect is given for each label."

    def __init__(self, factors: Mapping[Hashable, float]) -> None:
        for label, factor in factors.items():
            if isinstance(factor, bool) or factor <= 0 or factor == float("inf"):
                raise ValueError(
                    f"dependence[{label!r}]={factor} is out of range: a design effect must be a "
                    "number in (0, inf)."
                )
        self._factors = np.array(list(factors.values()), dtype=float)
        self.shape, self.labels = self._factors.shape, pd.Index(list(factors))

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return each label's fixed factor."""
        return self._factors[series] + 0 * nobs

    def caveat(self, series: int) -> str | None:
        """Say that a label has no factor, if so."""
        return "its design effect is NaN" if np.isnan(self._factors[series]) else None


class FixedEstimate(Estimate):
    """A sample's factor, which holds for any other that is drawn in the same way."""

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the sample's own factor."""
        return self.record_inflation[series] + 0 * nobs

    def as_pair(self) -> Dependence:
        """Return this factor, which applies to a correlation as to a mean."""
        return self


class Kish(FixedEstimate):
    """The factor of a weighted mean of independent values, whose standard deviation is 1."""

    def __init__(self, nobs: int, weights: Array, description: str, weighted: bool = False) -> None:
        weights = weights / weights.max()
        ess = weights.sum() ** 2 / (weights @ weights)
        self.description, self.is_weighted = description, weighted
        self.nobs, self.unreliable = np.array([nobs]), np.array([False])
        figures = np.array([[np.nan], [1], [nobs / ess], [ess**-0.5], [np.inf]])
        self.mean, self.std, self.record_inflation, self.std_error, self.df = figures


def from_weights(weights: Data) -> Kish:
    """Return Kish's factor for unequal weights."""
    values = read_rows(weights=weights).column("weights")
    if (illegal := ~((values >= 0) & (values < np.inf))).any():
        row = illegal.argmax()
        raise ValueError(
            f"weights must be finite and not negative, but row {row} has {values[row]}."
        )
    if not values.any():
        raise ValueError("weights must include one that is positive.")
    note = "The values are independent, and unrelated to their weights."
    return Kish(len(values), values, note, weighted=bool(np.ptp(values)))


def from_duplicates(records: Data) -> Kish:
    """Return the factor of a mean in which each distinct record weighs as often as it is listed."""
    if isinstance(records, list | tuple):  # NumPy would turn 1 into "1" beside other text
        records = pd.DataFrame(list(records))
    records = as_pandas(records)
    frame = pd.DataFrame(records.reshape(len(records), -1) if records.ndim > 2 else records)
    nobs, width = frame.shape
    if frame.empty:
        raise ValueError("records is empty.")
    if (blank := frame.isna().all(axis=1)).any():
        raise ValueError(
            f"records has {blank.sum():,} missing ids or empty rows, which may or may not be "
            "copies. Drop them, or give each an id."
        )
    if width < np.log2(10 * nobs) and nobs > 2 and frame.isin([0, 1]).all(axis=None):
        raise ValueError(
            "records holds only 0 and 1, and equal values of a 0/1 loss are not copies. Pass what "
            "identifies a record: its id, or its whole row."
        )
    copies = _count_copies(frame)
    return Kish(
        nobs,
        copies.astype(float),
        f"The {nobs:,} rows are copies of {len(copies):,} independent records, and every row "
        "counts in the mean.",
    )


def _count_copies(frame: pd.DataFrame) -> Integers:
    """Return how often each distinct row is listed."""
    rows = frame.iloc[:, 0]
    if frame.shape[1] == 1 and rows.dtype.kind in "iuf":
        # A hash table of many ids outgrows the processor's cache, and a sort of numbers does not.
        return np.unique(rows, return_counts=True)[1]
    columns = [column for _, column in frame.reset_index(drop=True).items()]
    return columns[0].groupby(columns, dropna=False, sort=False, observed=True).size().to_numpy()
