"""Fits whose information comes in clusters: subjects, sites, or the periods of a panel."""

import numpy as np
import pandas as pd

from samplesize_power._types import Integers
from samplesize_power.dependence.sandwich import cluster_sums, log_variance_se
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.mixed import mixed_sandwich
from samplesize_power.pilots.paths import find_path, is_slow
from samplesize_power.pilots.scaling import (
    TOLERATED,
    Scaling,
    chance_loss,
    group_effects,
)
from samplesize_power.pilots.timed import Timeline, follow, try_timeline

#: Clustered standard errors reject a true null far too often with fewer clusters than this.
FEWEST_CLUSTERS = 10
#: A plan holds the equal of this many clusters that carry the contrast, such as treated ones.
_FEWEST_CARRIERS = 3


def by_clusters(contrast: Contrast, times: pd.Index | None) -> Scaling:
    """Return the scaling of a clustered fit. Clusters that are `times` are taken as periods."""
    fit = contrast.fit
    if len(fit.clusterings) > 1:
        return _two_way(contrast, times)
    if fit.covariance == "hac-groupsum" and not _are_periods(times, fit.clusterings[0]):
        times = pd.Index(np.asarray(fit.results.cov_kwds["time"]))
    scaling = _one_way(contrast, fit.clusterings[0], times)
    if scaling.memory is not None:
        return scaling
    corrected = scaling.variance
    is_adopted = scaling.adopt(contrast, bool(group_effects(contrast).any()))
    if fit.residual is None:  # whose covariance has no correction for few clusters
        scaling.variance = max(scaling.variance, corrected)
    if fit.kind == "MixedLM" and not is_adopted:
        scaling.notes.append(
            "GEE's robust covariance does. So may the mixed model's, once it has a random slope "
            "for what varies within the clusters: plan from the fit that you will use."
        )
    return scaling


def by_periods(contrast: Contrast, times: pd.Index) -> Scaling:
    """Return the scaling of a table of counts that has times."""
    scaling = _one_way(contrast, pd.factorize(times, use_na_sentinel=False)[0], times)
    scaling.notes.append("nobs is the sum of the freq_weights.")
    if scaling.memory is None:
        scaling.notes.append("The analysis is clustered by time.")
    return scaling


def _one_way(contrast: Contrast, clusters: Integers, times: pd.Index | None) -> Scaling:
    fit, count = contrast.fit, int(clusters.max()) + 1
    size, members = fit.nobs / count, _members(clusters)
    level = (fit.exog == fit.exog[members[clusters]]).all(axis=0)
    is_between = level[contrast.vector != 0].all()
    n_between = max(level.sum(), 1) if is_between else 1
    if count - n_between < 2:
        raise ValueError(
            f"The pilot's {count:,} clusters leave too few degrees of freedom to show how clusters "
            "vary. State that with TTestIndPower(dependence=EffectiveSampleSize.from_icc(...))."
        )
    # statsmodels' clustered t test gives up one degree of freedom, whatever the regressors.
    df = count - (n_between if fit.kind in ("MixedLM", "GEE") else 1)
    shares = np.bincount(clusters, contrast.weights**2) / contrast.squares
    if fit.residual is None:
        variance, log_se = _model_variance(contrast, count / (count - n_between)), np.sqrt(2 / df)
    else:
        parts = contrast.cluster_parts(clusters)
        variance, log_se = parts.sum(), log_variance_se(parts, df)
    trusts_model = fit.kind == "MixedLM"
    if trusts_model:
        robust = (parts := mixed_sandwich(contrast, clusters)).sum()
        # A sandwich is rough where few clusters carry it, so it must stand out to overrule the fit.
        if robust > TOLERATED * np.exp(np.sqrt(2 * (shares @ shares))) * variance:
            variance, log_se, trusts_model = robust, log_variance_se(parts, df), False
    least = np.max([FEWEST_CLUSTERS, n_between + 2, _FEWEST_CARRIERS * count * (shares @ shares)])
    scaling = Scaling(
        fit.nobs,
        variance,
        df,
        log_se,
        least=size * min(np.ceil(least), count),
        df_a_row=1 / size,
        lost=size * chance_loss(contrast, n_between, count) if is_between else 0.0,
        cluster_size=size,
        sampling="The clusters are independent of each other.",
    )
    # Periods that are too few or irregular can still be clusters.
    may_follow = fit.residual is not None and count >= MIN_NOBS and _are_periods(times, clusters)
    if may_follow and times is not None and (timeline := try_timeline(times[members])):
        _follow_periods(contrast, scaling, clusters, timeline)
        return scaling
    degrees = f"the number of clusters less {count - df}"
    if trusts_model and not is_between and _has_only_intercepts(contrast):
        scaling.df = max(fit.nobs - count - np.sum(~level), df)
        scaling.df_a_row, scaling.log_se = max(1 - 1 / size, 1 / size), np.sqrt(2 / scaling.df)
        degrees = "those within the clusters"
    scaling.notes.append(
        f"The unit is the cluster, of {size:.3g} rows on average: more data are more clusters like "
        f"the pilot's, not larger ones. The test is by t, and its degrees of freedom are {degrees}."
    )
    return scaling


def _members(clusters: Integers) -> Integers:
    """Return one row of each cluster."""
    members = np.empty(clusters.max() + 1, np.intp)
    members[clusters] = np.arange(len(clusters))
    return members


def _are_periods(times: pd.Index | None, clusters: Integers) -> bool:
    members = _members(clusters)
    return times is not None and times[members].is_unique and times[members[clusters]].equals(times)


def _has_only_intercepts(contrast: Contrast) -> bool:
    model = contrast.fit.results.model
    return model.k_re == 1 and not model.k_vc and not np.ptp(model.exog_re)


def _model_variance(contrast: Contrast, correction: float) -> float:
    """Return the variance from a model that sums its own scores, corrected for few clusters."""
    results = contrast.fit.results
    if contrast.fit.kind == "GEE":
        return contrast.variance_from(results.cov_robust) * correction
    return contrast.fitted_variance * (1 if getattr(results, "reml", False) else correction)


def _follow_periods(
    contrast: Contrast, scaling: Scaling, periods: Integers, timeline: Timeline
) -> None:
    """Allow for the serial dependence of clusters that follow each other in time."""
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
    follow(scaling, contrast, cluster_sums(contrast.influence, periods), timeline)
    scaling.per_row["n_periods"] = len(counts) / scaling.nobs
    scaling.notes.append(
        f"The unit is the period, of {scaling.cluster_size:.3g} rows on average: more data are "
        "more periods of the same entities, not more entities."
    )


def _two_way(contrast: Contrast, times: pd.Index | None) -> Scaling:
    """Add clusters of the kind that carries more of the variance, and hold the other kind."""
    clusterings = contrast.fit.clusterings
    variances = [contrast.cluster_parts(clusters).sum() for clusters in clusterings]
    grown = int(np.argmax(variances))
    held, n_held = clusterings[1 - grown], int(clusterings[1 - grown].max()) + 1
    both = contrast.cluster_parts(pd.factorize(clusterings[grown] * n_held + held)[0]).sum()
    scaling = _one_way(contrast, clusterings[grown], times)
    # What the held clusters add to the variance of the cells does not shrink, if it is real.
    if (extra := variances[1 - grown] - both) > 2 * both * np.sqrt(2 / max(n_held - 1, 1)):
        scaling.variance += extra
        scaling.floor = extra
    scaling.most_df = max(n_held - 1, 1)
    if scaling.memory is None:
        scaling.adopt(contrast, bool(group_effects(contrast).any()))
    scaling.floor = min(scaling.floor, scaling.variance / 2)
    ordinals = "first", "second"
    scaling.sampling = "Rows that share neither kind of cluster are independent."
    scaling.notes.append(
        f"The clusters that are added are those in the {ordinals[grown]} column of groups, which "
        f"carry more of the variance. The {n_held:,} of the {ordinals[1 - grown]} stay, and cap "
        "the degrees of freedom."
    )
    if scaling.floor:
        scaling.limit = (
            f"The {n_held:,} clusters in the {ordinals[1 - grown]} column of groups leave a "
            f"standard error of {scaling.floor**0.5:.3g}, however many of the other kind are added."
        )
    return scaling
