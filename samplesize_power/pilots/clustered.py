"""Fits whose information comes in clusters: subjects, sites, or the periods of a panel."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from samplesize_power._types import Floats, Integers, Positions
from samplesize_power.dependence.sampling import Function
from samplesize_power.dependence.sandwich import cluster_sums
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.pilots.contrast import STATE_ICC, Contrast, Variance
from samplesize_power.pilots.paths import find_path, is_slow
from samplesize_power.pilots.scaling import LEAST_DF, Scaling, independent_units, shrinkage
from samplesize_power.pilots.timed import Timeline, follow, try_timeline


def by_clusters(contrast: Contrast, times: pd.Index | None) -> Scaling:
    """Return the scaling of a clustered fit. Clusters that are `times` are taken as periods."""
    fit, clusters = contrast.fit, contrast.fit.clusterings[0]
    if len(fit.clusterings) > 1:
        return _two_way(contrast, times)
    if fit.covariance == "hac-groupsum" and not _are_periods(times, clusters):
        times = pd.Index(np.asarray(fit.results.cov_kwds["time"]))
    return _one_way(contrast, clusters, times, contrast.sandwich(clusters))


def by_periods(contrast: Contrast, times: pd.Index) -> Scaling:
    """Return the scaling of a table of counts that has times."""
    periods = pd.factorize(times, use_na_sentinel=False)[0]
    scaling = _one_way(contrast, periods, times, contrast.sandwich(periods))
    return scaling.noting("The rows are clustered by time. nobs is the sum of the freq_weights.")


def _one_way(
    contrast: Contrast,
    clusters: Integers,
    times: pd.Index | None,
    variance: Variance,
    floor: float = 0.0,
) -> Scaling:
    fit, members = contrast.fit, _members(clusters)
    count, size = len(members), fit.nobs / len(members)
    # Only a term that is level within the clusters competes with other such terms for them.
    level = (fit.exog == fit.exog[members[clusters]]).all(axis=0)
    n_params = level.sum() if level[contrast.vector != 0].all() else 1
    if count - n_params < LEAST_DF:
        raise ValueError(
            f"The pilot's {count:,} clusters leave too few degrees of freedom to show how clusters "
            f"vary. {STATE_ICC}"
        )
    curve = independent_units(contrast, variance, n_params, size, floor)
    scaling = Scaling(
        replace(curve, cluster_size=size),
        variance.log_se,
        sampling="The clusters are independent of each other.",
        shrinkage=shrinkage(variance, contrast.fitted_variance) if fit.kind == "MixedLM" else 1.0,
    )
    # Periods that are too few or irregular can still be clusters.
    may_follow = count >= MIN_NOBS and _are_periods(times, clusters)
    if may_follow and times is not None and (timeline := try_timeline(times[members])):
        _check_recurring(contrast, clusters, timeline)
        scaling = follow(scaling, contrast, cluster_sums(contrast.influence, clusters), timeline)
        return replace(scaling, period_rows=size).noting(
            f"The unit is the period, of {size:.3g} rows on average: more data are more periods of "
            "the same entities, not more entities."
        )
    return scaling.noting(
        f"The unit is the cluster, of {size:.3g} rows on average: more data are more clusters like "
        "the pilot's, not larger ones. With few of them, the fit's own test rejects too often."
    )


def _members(clusters: Integers) -> Integers:
    """Return one row of each cluster."""
    members = np.empty(clusters.max() + 1, np.intp)
    members[clusters] = np.arange(len(clusters))
    return members


def _are_periods(times: pd.Index | None, clusters: Integers) -> bool:
    members = _members(clusters)
    return times is not None and times[members].is_unique and times[members[clusters]].equals(times)


def _check_recurring(contrast: Contrast, periods: Integers, timeline: Timeline) -> None:
    """Refuse a term that mostly compares a few stretches of time."""
    counts = np.bincount(periods)
    regressor = (np.bincount(periods, contrast.regressor) / counts)[timeline.order]
    shared = np.bincount(periods, contrast.weights) ** 2 / counts
    fixed = np.ptp(regressor) and (is_slow(regressor) or find_path(regressor, timeline.steps))
    if fixed and shared.sum() > contrast.squares / 2:
        raise ValueError(
            f"{contrast.name!r} is fixed in time, as a step or a trend is, and a covariance by "
            "periods cannot see its variance. Fit one row a period: the mean over entities, or "
            "successes and failures."
        )


def _two_way(contrast: Contrast, times: pd.Index | None) -> Scaling:
    """Add clusters of the kind that carries more of the variance, and hold the other kind."""
    first, second = clusterings = contrast.fit.clusterings
    variances = [contrast.sandwich(clusters) for clusters in clusterings]
    grown = int(variances[1].value > variances[0].value)
    own, held, n_held = variances[grown], variances[1 - grown], clusterings[1 - grown].max() + 1
    cells = contrast.sandwich(pd.factorize(first * (second.max() + 1) + second)[0]).value
    # What the held clusters add to the variance of the cells does not shrink, if it is real.
    extra = max(held.value - cells, 0)
    floor = extra if extra > 2 * cells * np.sqrt(2 / held.df) else 0.0
    variance = own._replace(value=own.value + extra)
    scaling = _one_way(contrast, clusterings[grown], times, variance, floor)
    kinds = [f"in the {ordinal} column of groups" for ordinal in ("first", "second")]
    limit = (
        f"The {n_held:,} clusters {kinds[1 - grown]} leave a standard error of {floor**0.5:.3g}, "
        "however many of the other kind are added."
    )
    assert scaling.curve.df is not None
    return replace(
        scaling,
        curve=replace(scaling.curve, df=partial(_capped, scaling.curve.df, held.df)),
        sampling="Rows that share neither kind of cluster are independent.",
        limit=limit if floor else "",
    ).noting(
        f"The clusters that are added are those {kinds[grown]}, which carry more of the variance. "
        f"The {n_held:,} {kinds[1 - grown]} stay, and cap the degrees of freedom."
    )


def _capped(df: Function, most: float, nobs: Floats, series: Positions) -> Floats:
    return np.minimum(df(nobs, series), most)
