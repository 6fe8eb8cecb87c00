"""One series of an estimate of several."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Integers, Positions
from samplesize_power.dependence.base import Clustering
from samplesize_power.dependence.estimate import FIGURES, Estimate


def _shifted(
    function: Callable[[Floats, Positions], Floats], by: int, nobs: Floats, series: Positions
) -> Floats:
    return function(nobs, series + by)


class Column(Estimate):
    """The series at a position of `whole`, with the same figures as it has there."""

    def __init__(self, whole: Estimate, position: int) -> None:
        self.whole, self.position, own = whole, position, slice(position, position + 1)
        self.name = position if whole.labels is None else whole.labels[position]
        for name in (*FIGURES, "unreliable"):
            setattr(self, name, getattr(whole, name)[own])
        for name in ("analysis", "knots", "is_estimated", "is_serial"):
            setattr(self, name, getattr(whole, name))
        for name in ("envelope", "log_inflation_se", "log_variance_se", "power_df"):
            setattr(self, name, partial(_shifted, getattr(whole, name), position))
        self.description = whole.description_of(position)
        self.minor = np.broadcast_to(whole.minor, whole.unreliable.shape)[own]
        self.period = None if whole.period is None else whole.period[own]
        if whole.clusters is not None:
            size, share, icc, unequal = whole.clusters
            unequal = unequal and partial(_shifted, unequal, position)
            self.clusters = Clustering(size[own], share[own], icc[own], unequal)

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the factor for `nobs` values."""
        return self.whole.inflation(nobs, series + self.position)

    def duration(self, nobs: Floats, series: Positions) -> Floats | None:
        """Return the days of calendar time that `nobs` steps take, or None without times."""
        return self.whole.duration(nobs, series + self.position)

    def caveat(self, series: int) -> str | None:
        """Say why the series is unusable or its factor is unreliable, if it is."""
        return self.whole.caveat(self.position)

    def limit(self, series: int) -> str:
        """Say what a larger study cannot make up for."""
        return self.whole.limit(self.position)

    def cycles(self, series: int | None = None) -> pd.DataFrame:
        """Return a row for each cycle that was found."""
        return self.whole.cycles(self.position)

    def cycle_names(self) -> list[str]:
        """Name the cycles of the series."""
        return [self.whole.cycle_names()[self.position]]

    def adjust(self) -> Estimate:
        """Return the estimate for the mean over whole cycles."""
        adjusted = self.whole if self.cycles().empty else self.whole.adjust()
        return self if adjusted is self.whole else Column(adjusted, self.position)

    def acf(self, nlags: int, series: Integers) -> Array:
        """Return the sample autocorrelations, as one column."""
        return self.whole.acf(nlags, series + self.position)

    def samples(self) -> list[Array]:
        """Return the values of the series, as the one element of a list."""
        return [self.whole.samples()[self.position]]

    def of_deviations(self, function: np.ufunc, centres: Array) -> Estimate:
        """Return the estimate for a function of the values less a centre."""
        others = np.where(np.arange(*self.whole.shape) == self.position, centres, self.whole.mean)
        return Column(self.whole.of_deviations(function, others), self.position)

    def as_pair(self) -> Estimate:
        """Refuse, since a correlation takes two columns."""
        raise ValueError("A correlation takes two columns, and this estimate is of one.")
