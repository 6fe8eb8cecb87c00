"""What a model needs to know about dependence: an inflation factor at any size."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Floats, Integers, Positions
from samplesize_power.data.labels import Layout


class Clustering(NamedTuple):
    """The clusters in which each series' values come."""

    size: Array  # the mean number of values in one
    share: Array  # the degrees of freedom that one brings: 1, or less where they are unequal
    icc: Array  # NaN where the factor is not that of a mean
    #: The variance at a size over its limit for many clusters, as a function like `inflation`.
    unequal: Callable[[Floats, Positions], Floats] | None = None


class Dependence(ABC):
    """The factor by which a count overstates a sample, for one series or several.

    Methods work element by element: `nobs` is real and at least 1, `series` holds positions
    among the series, and the two broadcast. An unusable series gives NaN.

    Attributes
    ----------
    shape : tuple of int
        ``()`` for a single series, ``(k,)`` for `k` of them.
    labels : pandas.Index or None
        The names of several series, where they have any.
    description : str
        Where the factor comes from, as a sentence for a plan's assumptions.
    analysis : str
        How a test of means allows for the factor, as such a sentence; empty if none is needed.
    knots : ndarray
        Increasing sizes between which, and beyond the last of which, `effective` is monotone.
    clusters : Clustering or None
        Where there are any, plans are in whole clusters and take their degrees of freedom.
    period : ndarray or None
        For plans in whole cycles, the steps in each series' longest; 1 for a series without.
    least : float or ndarray
        The fewest values from which a study could estimate it anew.
    pilot_nobs : ndarray or None
        The size of the record from which it was estimated, where that is not an `Estimate`.
    is_estimated : bool
        Whether the factor has a standard error.
    is_serial : bool
        Whether the values are a sequence in time.
    is_weighted : bool
        Whether the factor is that of a weighted mean, not of the plain one.
    """

    shape: tuple[int, ...] = ()
    labels: pd.Index | None = None
    description: str
    analysis: str = (
        "The test must allow for the design effect: divide a t or a z by the root of the "
        "inflation, and an F, a chi-square or an exact test's counts by the inflation."
    )
    knots: Array = np.ones(1)
    clusters: Clustering | None = None
    period: Array | None = None
    least: Floats = 1.0
    pilot_nobs: Floats | None = None
    is_estimated: bool = False
    is_serial: bool = False
    is_weighted: bool = False

    @property
    def layout(self) -> Layout:
        """The shape and the labels of a figure for each series."""
        return Layout(self.shape, () if self.labels is None else (self.labels,))

    @property
    def varied(self) -> dict[str, Array]:
        """What the user stated differently for each series, by name."""
        return {}

    def __repr__(self) -> str:
        kind = "clusters" if self.clusters else "serial factor" if self.is_serial else "factor"
        return f"<{kind} of {self.shape[0]:,} series>" if self.shape else f"<{kind}>"

    @abstractmethod
    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the variance of a mean of `nobs` values over that of independent ones."""

    def log_inflation_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of `inflation`."""
        return 0 * (nobs + series)

    def duration(self, nobs: Floats, series: Positions) -> Floats | None:
        """Return the days of calendar time that `nobs` steps take, or None without times."""
        return None

    def acf(self, nlags: int, series: Integers) -> Array:
        """Return autocorrelations to plot, with one row a lag and one column a series."""
        raise ValueError("A design effect has no lags, and is the same at every size.")

    def check_designs(self, shape: tuple[int, ...]) -> None:  # noqa: B027
        """Warn if the shape of a call's arguments suggests that this was misread."""

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable or its factor is unreliable, if it is."""
        return None

    def limit(self, series: int) -> str:
        """Say what stays as it is in a larger study, if that sets a limit to its precision."""
        return ""

    def caveats(self) -> list[str]:
        """Return the first few caveats, each under the name of its series."""
        if not self.shape:
            return [f"The sample needs care: {caveat}." for caveat in [self.caveat(0)] if caveat]
        names = range(*self.shape) if self.labels is None else self.labels
        found = ((name, self.caveat(series)) for series, name in enumerate(names))
        notes = [f"Series {name!r}: {caveat}." for name, caveat in found if caveat]
        return notes if len(notes) <= 5 else [*notes[:4], f"{len(notes) - 4:,} more have caveats."]

    def effective(self, nobs: Floats, series: Positions) -> Floats:
        """Return the number of independent values that `nobs` values are worth."""
        return nobs / self.inflation(nobs, series)

    def envelope(self, nobs: Floats, series: Positions) -> Floats:
        """Return the least that `nobs` values, or any more, are worth.

        With seasons a longer record can be worth less. This envelope never falls, so its root
        is the first size from which all larger ones suffice.
        """
        ahead = self._least_ahead[self.knots.searchsorted(nobs), series]
        return np.minimum(self.effective(nobs, series), ahead)

    @cached_property
    def _least_ahead(self) -> Array:
        series = np.arange(self.shape[0] if self.shape else 1)
        least = np.full((len(self.knots) + 1, len(series)), np.inf)
        least[:-1] = self.effective(self.knots[:, None], series)
        return np.minimum.accumulate(least[::-1])[::-1]


class HasDependence(Protocol):
    """An `EffectiveSampleSize`, or the result of a test."""

    @property
    def dependence(self) -> object:
        """The factor that it holds."""


#: What a model takes as `dependence`: pilot data, an estimate, or design effects.
DependenceLike: TypeAlias = Data | HasDependence | Dependence | float
