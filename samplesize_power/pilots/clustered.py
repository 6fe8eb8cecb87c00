"""Fits whose information comes in clusters: subjects, sites, or the periods of a panel."""

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.course import find_path, is_slow
from samplesize_power.pilots.growth import (
    TOLERATED,
    Growth,
    chance_loss,
    group_effects,
    sum_of_squares_error,
)
from samplesize_power.pilots.mixed import mixed_sandwich
from samplesize_power.pilots.timed import Timeline, serial_dependence, try_timeline

#: Clustered standard errors reject a true null far too often with fewer clusters than this.
FEWEST_CLUSTERS = 10
#: A plan holds the equal of this many clusters that carry the contrast, such as treated ones.
_FEWEST_CARRIERS = 3


def by_clusters(contrast: Contrast, times: pd.Index | None) -> Growth:
    """Return the growth of a clustered fit. Clusters that are `times` are taken as periods."""
    fit = contrast.fit
    if len(fit.clusterings) > 1:
        return _two_way(contrast, times)
    if fit.covariance == "hac-groupsum" and not _are_periods(times, fit.clusterings[0]):
        times = pd.Index(np.asarray(fit.results.cov_kwds["time"]))
    growth = _one_way(contrast, fit.clusterings[0], times)
    if fit.covariance == "hac-groupsum" and fit.results.use_t:
        # statsmodels takes this test's degrees of freedom from the entities, which do not grow.
        growth.most_df = max(getattr(fit.results, "df_resid_inference", np.inf), 1)
    # Serial dependence is estimated roughly, so it must stand out to overrule the fit.
    leeway = np.exp(growth.doubt or 0) if "n_periods" in growth.per_row else 1.0
    corrected = growth.variance
    is_adopted = growth.adopt(contrast, bool(group_effects(contrast).any()), leeway)
    if fit.residual is None:  # whose covariance has no correction for few clusters
        growth.variance = max(growth.variance, corrected)
    if fit.kind == "MixedLM" and not is_adopted:
        growth.notes.append(
            "GEE's robust covariance does. So may the mixed model's, once it has a random slope "
            "for what varies within the clusters: plan from the fit that you will use."
        )
    return growth


def by_periods(contrast: Contrast, times: pd.Index) -> Growth:
    """Return the growth of a table of counts that has times."""
    growth = _one_way(contrast, pd.factorize(times, use_na_sentinel=False)[0], times)
    growth.notes.append(
        "nobs is the sum of the freq_weights. The analysis is clustered by time, or HAC."
    )
    return growth


def _one_way(contrast: Contrast, clusters: Integers, times: pd.Index | None) -> Growth:
    fit, count = contrast.fit, int(clusters.max()) + 1
    size, members = fit.nobs / count, _members(clusters)
    level = (fit.exog == fit.exog[members[clusters]]).all(axis=0)
    is_between = level[contrast.weights != 0].all()
    n_between = max(level.sum(), 1) if is_between else 1
    if count - n_between < 2:
        raise ValueError(
            f"The pilot's {count:,} clusters leave too few degrees of freedom to show how clusters "
            "vary. State that with TTestIndPower(dependence=EffectiveSampleSize.from_icc(...))."
        )
    # statsmodels' clustered t test gives up one degree of freedom, whatever the regressors.
    df = count - (n_between if fit.kind in ("MixedLM", "GEE") else 1)
    shares = np.bincount(clusters, contrast.pull**2) / contrast.squares
    if fit.residual is None:
        variance, doubt = _model_variance(contrast, count / (count - n_between)), np.sqrt(2 / df)
    else:
        variance, sums = contrast.cluster_variance(clusters)
        doubt = sum_of_squares_error(sums, df)
    trusts_model = fit.kind == "MixedLM"
    if trusts_model:
        robust, sums = mixed_sandwich(contrast, clusters)
        # A sandwich is rough where few clusters carry it, so it must stand out to overrule the fit.
        if robust > TOLERATED * np.exp(np.sqrt(2 * (shares @ shares))) * variance:
            variance, doubt, trusts_model = robust, sum_of_squares_error(sums, df), False
    least = np.max([FEWEST_CLUSTERS, n_between + 2, _FEWEST_CARRIERS * count * (shares @ shares)])
    growth = Growth(
        fit.nobs,
        variance,
        df,
        doubt,
        least=size * min(np.ceil(least), count),
        df_a_row=1 / size,
        lost=size * chance_loss(contrast, n_between, count) if is_between else 0.0,
        cluster_size=size,
        sampling="The clusters are independent of each other.",
    )
    # Periods that are too few or irregular can still be clusters.
    may_follow = fit.residual is not None and count >= MIN_NOBS and _are_periods(times, clusters)
    if may_follow and times is not None and (timeline := try_timeline(times[members])):
        _follow_periods(contrast, growth, clusters, timeline, sums)
        return growth
    degrees = f"the number of clusters less {count - df}"
    if trusts_model and not is_between and _has_only_intercepts(contrast):
        growth.df = max(fit.nobs - count - np.sum(~level), df)
        growth.df_a_row, growth.doubt = max(1 - 1 / size, 1 / size), np.sqrt(2 / growth.df)
        degrees = "those within the clusters"
    growth.notes.append(
        f"The unit is the cluster, of {size:.3g} rows on average: more data are more clusters like "
        f"the pilot's, not larger ones. The test is by t, and its degrees of freedom are {degrees}."
    )
    return growth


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
    contrast: Contrast, growth: Growth, periods: Integers, timeline: Timeline, sums: Array
) -> None:
    """Allow for the serial dependence of clusters that follow each other in time."""
    counts = np.bincount(periods)
    regressor = (np.bincount(periods, contrast.regressor) / counts)[timeline.order]
    shared = np.bincount(periods, contrast.pull) ** 2 / counts
    fixed = np.ptp(regressor) and (is_slow(regressor) or find_path(regressor, timeline.steps))
    if fixed and shared.sum() > contrast.squares / 2:
        raise ValueError(
            f"{contrast.name!r} is fixed in time, as a step or a trend is, and a covariance by "
            "periods cannot see its variance. Fit one row a period: the mean over entities, or "
            "successes and failures."
        )
    pilot, count = serial_dependence(contrast, sums, timeline), np.float64(len(sums))
    growth.variance *= float(pilot.inflation(count, 0))
    growth.doubt = float(np.hypot(growth.doubt or 0, pilot.log_error(count, 0) or 0))
    growth.per_row["n_periods"] = count / growth.nobs
    if timeline.days_a_step is not None:
        growth.per_row["duration"] = timeline.days_a_step * count / growth.nobs
    growth.sampling = "The periods are as dependent as the pilot's."
    growth.notes.append(
        f"The unit is the period, of {growth.cluster_size:.3g} rows on average: more data are more "
        "periods of the same entities, not more entities."
    )


def _two_way(contrast: Contrast, times: pd.Index | None) -> Growth:
    """Add clusters of the kind that carries more of the variance, and hold the other kind."""
    clusterings = contrast.fit.clusterings
    variances = [contrast.cluster_variance(clusters)[0] for clusters in clusterings]
    grown = int(np.argmax(variances))
    held, n_held = clusterings[1 - grown], int(clusterings[1 - grown].max()) + 1
    both = contrast.cluster_variance(pd.factorize(clusterings[grown] * n_held + held)[0])[0]
    growth = _one_way(contrast, clusterings[grown], times)
    # What the held clusters add to the variance of the cells does not shrink, if it is real.
    if (extra := variances[1 - grown] - both) > 2 * both * np.sqrt(2 / max(n_held - 1, 1)):
        growth.variance += extra
        growth.floor = extra
    growth.most_df = max(n_held - 1, 1)
    growth.adopt(contrast, bool(group_effects(contrast).any()))
    growth.floor = min(growth.floor, growth.variance / 2)
    ordinals = "first", "second"
    growth.sampling = "Rows that share neither kind of cluster are independent."
    growth.notes.append(
        f"The clusters that are added are those in the {ordinals[grown]} column of groups, which "
        f"carry more of the variance. The {n_held:,} of the {ordinals[1 - grown]} stay, and cap "
        "the degrees of freedom."
    )
    if growth.floor:
        growth.limit = (
            f"The {n_held:,} clusters in the {ordinals[1 - grown]} column of groups leave a "
            f"standard error of {growth.floor**0.5:.3g}, however many of the other kind are added."
        )
    return growth
