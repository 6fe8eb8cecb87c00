"""Values that come in independent clusters: the factor of their mean, from data or from an ICC."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Floats, Integers, Mask, Positions, Values
from samplesize_power.data.labels import SCALAR, Layout
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import Clustering, Dependence
from samplesize_power.dependence.design_effects import FixedEstimate
from samplesize_power.dependence.sandwich import cluster_sums, log_variance_se, sandwich
from samplesize_power.dependence.serial.estimator import Status
from samplesize_power.solving.domains import NON_NEGATIVE, Domain, count, read_arguments

#: With fewer clusters than this, or their like in unequal ones, their variance is poorly known.
_FEW_CLUSTERS = 5
_CONSTANT = str(Status.CONSTANT.caveat(0))
_KIND = {"icc": Domain(0, 1, "[]"), "size": count(1), "cv": NON_NEGATIVE}
_MORE_CLUSTERS = "A larger sample has more clusters, not larger ones."
#: The numbers of clusters at which the effect of unequal sizes is tabulated.
_COUNTS = np.geomspace(2, 2**20, 39)
_WEIGHTED = (
    "The test is on the clusters' means, by statsmodels' WLS with the weights 1 / (icc + (1 - icc) "
    "/ size). With equal sizes that is a plain t or F test of those means."
)
_SUMMED = (
    "The test is a plain t or F test on one value a cluster: the sum of its values' deviations "
    "from the mean of all groups together or, for one group, from the null."
)


class ClusteredMean(NamedTuple):
    """The variance of a clustered mean. Each figure has one element a series."""

    variance: Array
    df: Array  # Satterthwaite's, which count clusters by their leverage
    log_se: Floats  # the standard error of the log of the variance


def clustered_mean(sums: Array, sizes: Array, icc: Floats = 0.0) -> ClusteredMean:
    """Estimate the variance of a mean from its clusters.

    Parameters
    ----------
    sums, sizes : ndarray
        Each cluster's summed deviations from the mean, and its count. They have one row a cluster
        and one column a series.
    icc : float or ndarray
        A working intraclass correlation. It sets only the small-sample corrections.
    """
    total = sizes.sum(axis=0)
    leverage = sizes / total
    weight, parts = 1 / (1 - leverage), sandwich(sums / total, leverage)
    # Under the working model the sums have variances `own`, and the deviations, from which the
    # estimate was taken, have the covariance diag(own) + shared.
    own = sizes * (1 + np.maximum(sizes - 1, 0) * icc)
    own = own / own.sum(axis=0)
    shared = leverage * (leverage - 2 * own)
    expected = (weight * (own + shared)).sum(axis=0)
    hh, hv, vv = ((weight * x).sum(axis=0) for x in (leverage**2, leverage * own, own**2))
    spread = (weight**2 * own * (own + 2 * shared)).sum(axis=0)
    df = np.fmax(expected**2 / (spread + (hh - hv) ** 2 + 2 * hh * (vv - hv) + hv**2), 1)
    return ClusteredMean(parts.sum(axis=0) / expected, df, log_variance_se(parts, df, leverage))


def outer_levels(groups: Integers) -> list[Integers]:
    """Return the columns of cluster numbers that are not nested in another."""
    levels = sorted(groups.T, key=lambda level: level.max(initial=0))
    return [
        level
        for position, level in enumerate(levels)
        if not any(_cells((level, other)).max() == level.max() for other in levels[:position])
    ]


def _cells(levels: tuple[Integers, ...]) -> Integers:
    """Give a number to each combination of some levels' clusters that occurs."""
    cells = levels[0]
    for level in levels[1:]:
        cells = pd.factorize(cells * (level.max() + 1) + level)[0]
    return cells


def equal_share(sizes: Array | Integers) -> Floats:
    """Return Kish's effective number of clusters of some sizes, as a share of their number."""
    return sizes.sum(axis=0) ** 2 / (sizes**2).sum(axis=0) / np.count_nonzero(sizes, axis=0)


class ClusterFactor(Dependence):
    """Clusters with a known design effect and mean size, each of which brings `share` df."""

    analysis = _WEIGHTED

    def __init__(
        self,
        factor: Floats,
        size: Floats,
        note: str,
        layout: Layout = SCALAR,
        share: Floats = 1.0,
        icc: Floats = np.nan,
    ) -> None:
        self.shape, self.labels = layout.shape, layout.axes[0] if layout.axes else None
        ones = np.ones(layout.shape or 1)
        self._factors, self.clusters = (
            ones * factor,
            Clustering(ones * size, ones * share, ones * icc),
        )
        self.description = f"{note} {_MORE_CLUSTERS}"

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the design effect, which is the same at every size."""
        return self._factors[series] + 0 * nobs

    def caveat(self, series: int) -> str | None:
        """Say that a kind has no factor, if so."""
        return "its icc, size or cv is NaN" if np.isnan(self._factors[series]) else None


@dataclass(eq=False, repr=False)
class StatedClusters(ClusterFactor):
    """Clusters with a known intraclass correlation, mean size and spread of sizes."""

    icc: Values
    size: Values
    cv: Values = 0

    _constructor: ClassVar = "EffectiveSampleSize.from_icc"

    def __post_init__(self) -> None:
        self.icc, self.size, self.cv = deepcopy((self.icc, self.size, self.cv))
        self._kind, layout = read_arguments(_KIND, icc=self.icc, size=self.size, cv=self.cv)
        if len(layout.shape) > 1:
            raise ValueError("icc, size and cv must be numbers or one-dimensional.")
        d, kind = self._kind, "the stated kinds"
        if not layout.shape:
            spread = (
                f" on average, with a coefficient of variation of {d.cv:g} and"
                if d.cv
                else ", with"
            )
            kind = f"{d.size:g}{spread} an intraclass correlation of {d.icc:g}"
        note = f"The values come in independent clusters of {kind}."
        super().__init__(1 + ((1 + d.cv**2) * d.size - 1) * d.icc, d.size, note, layout, icc=d.icc)

    def __repr__(self) -> str:
        return (
            super().__repr__()
            if self.shape
            else f"from_icc({self.icc:g}, {self.size:g}, {self.cv:g})"
        )

    @property
    def varied(self) -> dict[str, Array]:
        """Those of `icc`, `size` and `cv` that have several values."""
        return {name: values for name, values in vars(self._kind).items() if np.ndim(values)}


class _Level(NamedTuple):
    """One way to divide rows into clusters. Each figure has one column a series."""

    groups: Integers
    sizes: Array
    sums: Array
    icc: Array
    mean: ClusteredMean
    inflation_se: Floats  # the standard error of the log of the factor


def _one_way(deviations: Array, observed: Mask, groups: Integers) -> _Level:
    """Estimate the variance of the mean, with the working correlation of a one-way ANOVA."""
    columns = observed.astype(float), deviations, deviations**2
    sizes, sums, squares = (cluster_sums(column, groups) for column in columns)
    nobs, n_clusters, total = sizes.sum(axis=0), (sizes > 0).sum(axis=0), squares.sum(axis=0)
    between, typical = np.nansum(sums**2 / sizes, axis=0), (sizes**2).sum(axis=0) / nobs
    within = np.maximum(total - between, 0) / np.maximum(nobs - n_clusters, 1)
    common = np.maximum(between - within * (n_clusters - 1), 0) / (nobs - typical)
    icc = np.nan_to_num(common / (common + within))
    mean = clustered_mean(sums, sizes, icc)
    # What a cluster adds to the variance of one value cancels out of the factor.
    df = mean.df / (1 - 1 / typical) / (1 - icc) ** 2
    return _Level(groups, sizes, sums, icc, mean, log_variance_se(sums**2, df, squares / total))


class Clusters(FixedEstimate):
    """The factor of a mean over clusters, whatever their sizes say of their means."""

    is_estimated = True
    analysis = _SUMMED

    @np.errstate(all="ignore")
    def __init__(self, values: Data, groups: Hashable | Data) -> None:
        rows = read_rows(values=values, groups=groups)
        columns, layout, self.name, self._faults = rows.numbers("values", strict=False)
        if (codes := rows.groups) is None:
            raise ValueError("groups must give each row's cluster, and is None.")
        if not np.isnan(columns[codes[:, 0] < 0]).all():
            raise ValueError("groups has missing labels. Drop those rows, or give each a cluster.")
        self.shape, self.labels = layout.shape, layout.axes[0] if layout.axes else None
        levels = outer_levels(np.maximum(codes, 0))
        n_clusters, constant = self._measure(columns, levels)
        too_few = "it has too few values: at least two clusters are needed"
        for fault, where in {too_few: n_clusters < 2, _CONSTANT: constant}.items():
            self._faults = dict.fromkeys(np.flatnonzero(where).tolist(), fault) | self._faults
        for figure in self.record_inflation, self.std_error:
            figure[list(self._faults)] = np.nan
        self.unreliable = (self.df + 1 < _FEW_CLUSTERS) & ~np.isnan(self.record_inflation)
        icc = "" if self.shape else f", with an intraclass correlation of {self._main.icc[0]:.3g}"
        self.description = (
            f"The values come in independent clusters like the {n_clusters.max():,} given{icc}. "
            + _MORE_CLUSTERS
        )
        if len(levels) > 1:
            self.analysis = "The test takes each mean's std_error and df from from_clusters."
            self.description = (
                f"The values come in {len(levels)} crossed levels of clusters. A larger sample has "
                "more clusters of every level, in proportion. n_clusters counts the level that "
                f"adds most to the variance, of which {n_clusters.max():,} were given."
            )
        if len(self._faults) == len(self.nobs) and _CONSTANT not in self._faults.values():
            raise ValueError(self.complaint(range(len(self.nobs)), "cannot be used"))

    def _measure(self, columns: Array, levels: list[Integers]) -> tuple[Integers, Mask]:
        """Set the figures, and return each series' clusters and whether it is constant."""
        low, high = np.fmin.reduce(columns, axis=0), np.fmax.reduce(columns, axis=0)
        unit = np.fmax(np.fmax(high, -low), 1e-300)  # so that no square overflows
        observed = ~np.isnan(columns)
        self.nobs = nobs = observed.sum(axis=0)
        deviations = np.where(observed, columns / unit, 0)
        mean = deviations.sum(axis=0) / nobs
        deviations -= mean * observed
        total = (deviations**2).sum(axis=0)
        ways = [_one_way(deviations, observed, groups) for groups in levels]
        self._main = main = max(ways, key=lambda way: np.nansum(way.mean.variance / total))
        parts = np.array([way.mean.variance for way in ways])
        variance = parts.max(axis=0)
        if len(ways) > 1:
            # Each crossed level adds what it has beyond the cells in which all meet. The cells
            # hold a share of that already, so the excess is too small by that share.
            cells = _one_way(deviations, observed, _cells(tuple(levels)))
            held = [(cells.sizes**2).sum(axis=0) / (way.sizes**2).sum(axis=0) for way in ways]
            excess = (parts - cells.mean.variance) * np.add(1, held)
            variance = np.maximum(variance, cells.mean.variance + excess.sum(axis=0))
        shares = np.nan_to_num(parts / variance, nan=1.0)
        self.df = 1 / (shares**2 / [way.mean.df for way in ways]).sum(axis=0)
        self._variance_se = np.linalg.norm(shares * [way.mean.log_se for way in ways], axis=0)
        self._inflation_se = np.linalg.norm(shares * [way.inflation_se for way in ways], axis=0)
        n_clusters = np.count_nonzero(main.sizes, axis=0)
        share = np.fmin(equal_share(main.sizes) * np.fmin(self.df / main.mean.df, 1), 1)
        self.clusters = Clustering(np.fmax(nobs / n_clusters, 1), share, main.icc, self._unequal)

        # Clusters seldom help, and a plan should not count on a pilot in which they seem to.
        variance = np.maximum(variance, total / nobs / (nobs - 1))
        self.record_inflation = np.maximum(nobs * variance / (total / nobs + variance), 1)
        self.mean, self.std = mean * unit, np.sqrt(total / (nobs - 1)) * unit
        self.std_error = np.sqrt(variance) * unit
        if columns.shape[1] == 2:
            self._pair = _pair_factor(deviations, np.isfinite(columns.sum(axis=1)), main.groups)
        return n_clusters, low == high

    @cached_property
    @np.errstate(all="ignore")
    def _unequal_table(self) -> Array:
        """The variance of a mean over each of `_COUNTS` clusters, over its value by the limit.

        A cluster adds its squared sum over the squared size of the whole study. That size is its
        own and that of the others, and is taken as lognormal.
        """
        sizes, parts = self._main.sizes, self._main.sums**2
        relative = sizes * np.count_nonzero(sizes, axis=0) / sizes.sum(axis=0)
        spread, table = 1 / equal_share(sizes) - 1, []
        for n_clusters in _COUNTS:
            inverse = (n_clusters - 1 + relative) ** -2.0
            weights = n_clusters**2 * inverse * (1 + (n_clusters - 1) * spread * inverse) ** 3
            table.append((parts * weights).sum(axis=0) / parts.sum(axis=0))
        return np.nan_to_num(table, nan=1.0)

    def _unequal(self, nobs: Floats, series: Positions) -> Floats:
        assert self.clusters is not None
        n_clusters = np.nan_to_num(nobs / self.clusters.size[series])
        place = np.interp(1 / np.maximum(n_clusters, 1), 1 / _COUNTS[::-1], np.arange(len(_COUNTS)))
        table, below = self._unequal_table[::-1], np.minimum(place, len(_COUNTS) - 2).astype(int)
        low, high = table[below, series], table[below + 1, series]
        return low + (place - below) * (high - low)

    def log_inflation_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the factor."""
        return self._inflation_se[series] + 0 * nobs

    def log_variance_se(self, nobs: Floats, series: Positions) -> Floats:
        """Return the standard error of the log of the variance of a mean."""
        return self._variance_se[series] + 0 * nobs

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
        return self._pair


def _pair_factor(deviations: Array, both: Mask, groups: Integers) -> Dependence:
    """Return the clusters whose mean varies as the correlation of two columns does."""
    if both.sum() < 2:
        return StatedClusters([np.nan], 1)
    u, v = (deviations[both] - deviations[both].mean(axis=0)).T
    u, v = u / u.std(), v / v.std()
    r = np.mean(u * v)
    influence = (u * v - r * (u**2 + v**2) / 2) / (1 - r**2)
    sums, sizes = np.hsplit(cluster_sums(np.column_stack([influence, u**0]), groups[both]), 2)
    factor = np.nan_to_num(len(u) * clustered_mean(sums, sizes).variance[0], nan=1.0, posinf=1.0)
    note = "The pairs come in independent clusters like those given."
    return ClusterFactor(max(factor, 1.0), len(u) / np.count_nonzero(sizes), note)
