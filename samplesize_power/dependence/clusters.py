"""Values that come in independent clusters: the factor of their mean, from data or from an ICC."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Data, Floats, Integers, Mask, Positions, Values
from samplesize_power.data.labels import SCALAR, Layout
from samplesize_power.data.rows import read_rows
from samplesize_power.dependence.base import Clustering, Dependence
from samplesize_power.dependence.design_effects import FixedEstimate
from samplesize_power.dependence.sandwich import cluster_sums, log_variance_se, sandwich
from samplesize_power.dependence.serial.estimator import Status
from samplesize_power.solving.domains import NON_NEGATIVE, Domain, count, read_arguments

#: With fewer clusters than this, or their like in unequal ones, their variance is poorly known.
FEW_CLUSTERS = 5
_CONSTANT = str(Status.CONSTANT.caveat(0))
_KIND = {"icc": Domain(0, 1, "[]"), "size": count(1), "cv": NON_NEGATIVE}
_MORE_CLUSTERS = "A larger sample has more clusters, not larger ones."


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


class ClusterFactor(Dependence):
    """Clusters with a known design effect and mean size."""

    def __init__(self, factor: Floats, size: Floats, note: str, layout: Layout = SCALAR) -> None:
        self.shape, self.labels = layout.shape, layout.axes[0] if layout.axes else None
        ones = np.ones(layout.shape or 1)
        self._factors, self.clusters = ones * factor, Clustering(ones * size, ones)
        self.description = f"{note} {_MORE_CLUSTERS}"

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Return the design effect, which is the same at every size."""
        return self._factors[series] + 0 * nobs

    def caveat(self, series: int) -> str | None:
        """Say that a kind has no factor, if so."""
        return "its icc, size or cv is NaN" if np.isnan(self._factors[series]) else None


def from_icc(icc: Values, size: Values, cv: Values = 0) -> ClusterFactor:
    """Return clusters with a known intraclass correlation, mean size and spread of sizes."""
    d, layout = read_arguments(_KIND, icc=icc, size=size, cv=cv)
    if len(layout.shape) > 1:
        raise ValueError("icc, size and cv must be numbers or one-dimensional.")
    kind = "the stated kinds"
    if not layout.shape:
        kind = f"{d.size:g} on average, with an intraclass correlation of {d.icc:g}"
    note = f"The values come in independent clusters of {kind}."
    return ClusterFactor(1 + ((1 + d.cv**2) * d.size - 1) * d.icc, d.size, note, layout)


class Clusters(FixedEstimate):
    """The factor of a mean over clusters, whatever their sizes say of their means."""

    is_estimated = True

    @np.errstate(all="ignore")
    def __init__(self, values: Data, groups: Hashable | Data) -> None:
        rows = read_rows(values=values, groups=groups)
        columns, layout, self.name, self._faults = rows.numbers("values", strict=False)
        if (codes := rows.groups) is None:
            raise ValueError("groups must give each row's cluster, and is None.")
        if not np.isnan(columns[codes < 0]).all():
            raise ValueError("groups has missing labels. Drop those rows, or give each a cluster.")
        self.shape, self.labels = layout.shape, layout.axes[0] if layout.axes else None
        n_clusters, constant = self._measure(columns, np.maximum(codes, 0))
        too_few = "it has too few values: at least two clusters are needed"
        for fault, where in {too_few: n_clusters < 2, _CONSTANT: constant}.items():
            self._faults = dict.fromkeys(np.flatnonzero(where).tolist(), fault) | self._faults
        for figure in self.record_inflation, self.std_error:
            figure[list(self._faults)] = np.nan
        self.unreliable = (self.df + 1 < FEW_CLUSTERS) & ~np.isnan(self.record_inflation)
        self.clusters = Clustering(
            np.fmax(self.nobs / n_clusters, 1), np.fmin((self.df + 1) / n_clusters, 1)
        )
        icc = "" if self.shape else f", with an intraclass correlation of {self._icc[0]:.3g}"
        self.description = (
            f"The values come in independent clusters like the {n_clusters.max():,} given{icc}. "
            + _MORE_CLUSTERS
        )
        if len(self._faults) == len(self.nobs) and _CONSTANT not in self._faults.values():
            raise ValueError(self.complaint(range(len(self.nobs)), "cannot be used"))

    def _measure(self, columns: Array, groups: Integers) -> tuple[Integers, Mask]:
        """Set the figures, and return each series' clusters and whether it is constant."""
        low, high = np.fmin.reduce(columns, axis=0), np.fmax.reduce(columns, axis=0)
        unit = np.fmax(np.fmax(high, -low), 1e-300)  # so that no square overflows
        observed = ~np.isnan(columns)
        self.nobs = nobs = observed.sum(axis=0)
        deviations = np.where(observed, columns / unit, 0)
        mean = deviations.sum(axis=0) / nobs
        deviations -= mean * observed
        sizes, sums, squares = (
            cluster_sums(x, groups) for x in (observed, deviations, deviations**2)
        )
        n_clusters, total = (sizes > 0).sum(axis=0), squares.sum(axis=0)

        # One-way analysis of variance gives the working correlation.
        between, typical = np.nansum(sums**2 / sizes, axis=0), (sizes**2).sum(axis=0) / nobs
        within = np.maximum(total - between, 0) / np.maximum(nobs - n_clusters, 1)
        common = np.maximum(between - within * (n_clusters - 1), 0) / (nobs - typical)
        self._icc = np.nan_to_num(common / (common + within))
        found = clustered_mean(sums, sizes, self._icc)

        # Clusters seldom help, and a plan should not count on a pilot in which they seem to.
        variance = np.maximum(found.variance, total / nobs / (nobs - 1))
        self.record_inflation = np.maximum(nobs * variance / (total / nobs + variance), 1)
        self.mean, self.std = mean * unit, np.sqrt(total / (nobs - 1)) * unit
        self.std_error, self.df = np.sqrt(variance) * unit, found.df
        self._variance_se = np.asarray(found.log_se)
        # What a cluster adds to the variance of one value cancels out of the factor.
        df = self.df / (1 - 1 / typical) / (1 - self._icc) ** 2
        self._inflation_se = np.asarray(log_variance_se(sums**2, df, squares / total))
        if columns.shape[1] == 2:
            self._pair = _pair_factor(deviations, np.isfinite(columns.sum(axis=1)), groups)
        return n_clusters, low == high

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
        return from_icc([np.nan], 1)
    u, v = (deviations[both] - deviations[both].mean(axis=0)).T
    u, v = u / u.std(), v / v.std()
    r = np.mean(u * v)
    influence = (u * v - r * (u**2 + v**2) / 2) / (1 - r**2)
    sums, sizes = np.hsplit(cluster_sums(np.column_stack([influence, u**0]), groups[both]), 2)
    factor = np.nan_to_num(len(u) * clustered_mean(sums, sizes).variance[0], nan=1.0, posinf=1.0)
    note = "The pairs come in independent clusters like those given."
    return ClusterFactor(max(factor, 1.0), len(u) / np.count_nonzero(sizes), note)
