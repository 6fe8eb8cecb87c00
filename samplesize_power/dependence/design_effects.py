"""Factors that are the same at every size: those of clusters, weights and copies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.data.columns import as_pandas, read_columns
from samplesize_power.data.keys import number_groups, split_keys
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.serial.estimator import Status

#: With fewer clusters than this, or their like in unequal ones, their variance is poorly known.
FEW_CLUSTERS = 5
_CONSTANT = str(Status.CONSTANT.caveat(0))


@dataclass(frozen=True)
class DesignEffect(Dependence):
    """A factor that is given as a number."""

    factor: float

    def __post_init__(self) -> None:
        if not 0 < self.factor < float("inf"):
            raise ValueError(f"dependence={self.factor} is out of range: it must be in (0, inf).")
        vars(self)["description"] = f"A fixed design effect of {self.factor:.6g} applies."

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the fixed factor."""
        return self.factor + 0 * (nobs + series)


class DesignEffects(Dependence):
    """A factor for each label, given as numbers. NaN is what an unusable series leaves."""

    description = "A fixed design effect applies to each label."

    def __init__(self, factors: Mapping[Any, float]) -> None:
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

    def __init__(self, nobs: int, weights: Array, description: str) -> None:
        weights = weights / weights.max()
        ess = weights.sum() ** 2 / (weights @ weights)
        self.description = description
        self.nobs, self.unreliable = np.array([nobs]), np.array([False])
        figures = np.array([[np.nan], [1], [nobs / ess], [ess**-0.5], [np.inf]])
        self.mean, self.std, self.record_inflation, self.std_error, self.df = figures


def from_weights(weights: Any) -> Kish:
    """Return Kish's factor for unequal weights."""
    values, faults = read_columns(as_pandas(weights))
    if faults:
        raise ValueError(f"weights cannot be used: {next(iter(faults.values()))}.")
    if values.shape[1] != 1:
        raise ValueError(f"weights must be one column, not {values.shape[1]:,}.")
    values = values[:, 0]
    if (illegal := ~((values >= 0) & (values < np.inf))).any():
        row = illegal.argmax()
        raise ValueError(
            f"weights must be finite and not negative, but row {row} has {values[row]}."
        )
    if not values.any():
        raise ValueError("weights must include one that is positive.")
    kish = Kish(len(values), values, "The values are independent, and unrelated to their weights.")
    kish.is_weighted = bool(np.ptp(values))
    return kish


def from_duplicates(records: Any) -> Kish:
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
    codes = [pd.factorize(column)[0] for _, column in frame.items()]
    if width == 1:
        copies = np.bincount(codes[0])
    else:
        rows = np.column_stack(codes)
        copies = np.unique(rows.view(f"V{rows.itemsize * width}"), return_counts=True)[1]
    return Kish(
        nobs,
        copies.astype(float),
        f"The {nobs:,} rows are copies of {len(copies):,} independent records, and every row "
        "counts in the mean.",
    )


class Clusters(FixedEstimate):
    """The factor of a mean over clusters of any sizes, by one-way analysis of variance."""

    @np.errstate(all="ignore")
    def __init__(self, values: Any, groups: Any) -> None:
        data, keys = split_keys(as_pandas(values), groups, "groups")
        columns, self._faults = read_columns(data)
        if not columns.size:
            raise ValueError("values is empty.")
        if not np.isnan(columns[np.any([key.isna() for key in keys], axis=0)]).all():
            raise ValueError("groups has missing labels. Drop those rows, or give each a cluster.")
        self.shape = data.shape[1:]
        self.labels = data.columns if isinstance(data, pd.DataFrame) else None
        self.name = data.name if isinstance(data, pd.Series) else None

        unit = np.fmax.reduce(abs(columns), axis=0)
        columns = columns / np.where(unit > 0, unit, 1)
        constant = np.fmin.reduce(columns, axis=0) == np.fmax.reduce(columns, axis=0)
        self.nobs = nobs = (~np.isnan(columns)).sum(axis=0)
        mean = np.nansum(columns, axis=0) / nobs
        columns -= mean
        clusters = pd.DataFrame(columns, copy=False).groupby(number_groups(keys)[0])
        sizes, sums = clusters.count().to_numpy(float), clusters.sum().to_numpy()
        count = (sizes > 0).sum(axis=0)
        total, between = np.nansum(columns**2, axis=0), np.nansum(sums**2 / sizes, axis=0)
        within = np.maximum(total - between, 0) / np.maximum(nobs - count, 1)
        self._size = (sizes**2).sum(axis=0) / nobs  # of the cluster of a value drawn at random
        shared = np.maximum(between - within * (count - 1), 0) / (nobs - self._size)
        variance = np.where(shared > 0, shared + within, total / (nobs - 1))
        self._icc = shared / variance

        for fault, where in {
            "it has an infinite value": np.isinf(unit),
            "it has too few values: at least two clusters are needed": count < 2,
            _CONSTANT: constant,
        }.items():
            self._faults = dict.fromkeys(np.flatnonzero(where).tolist(), fault) | self._faults
        self._icc[list(self._faults)] = np.nan
        self.record_inflation = 1 + (self._size - 1) * self._icc
        self.mean, self.std = mean * unit, np.sqrt(total / (nobs - 1)) * unit
        self.std_error = np.sqrt(variance * self.record_inflation / nobs) * unit
        # A few large clusters can carry the mean, so count them as Kish counts unequal weights.
        self.df = np.maximum(nobs / self._size - 1, 1)
        self.unreliable = (nobs / self._size < FEW_CLUSTERS) & ~np.isnan(self._icc)
        icc = "" if self.shape else f", with an intraclass correlation of {self._icc[0]:.3g}"
        self.description = (
            f"The values come in independent clusters like the {count.max():,} given{icc}. A "
            "larger sample has more clusters, not larger ones."
        )
        if len(self._faults) == len(nobs) and _CONSTANT not in self._faults.values():
            raise ValueError(self.complaint(range(len(nobs)), "cannot be used"))

    def log_error(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the factor."""
        # The part of the factor that is the clusters' share of the variance cancels out.
        size = self._size[series]
        return np.sqrt(2 / self.df[series] * (1 - 1 / size)) * (1 - self._icc[series]) + 0 * nobs

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its factor is unreliable, if it is."""
        few = "its effective sample size is unreliable, because a few clusters hold most values"
        return few if self.unreliable[series] else self._faults.get(series)

    def as_pair(self) -> Dependence:
        """Return the factor for the correlation of two columns; one column's is an upper limit."""
        if self.shape != (2,):
            return self
        if self._faults:
            raise ValueError(self.complaint(list(self._faults), "cannot be used"))
        return DesignEffect(float(1 + (self._size.max() - 1) * self._icc.prod()))
