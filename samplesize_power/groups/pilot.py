"""What a pilot's rows say of the variance of a mean, or of a ratio of sums."""

from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Integers, Many
from samplesize_power.data.keys import Key
from samplesize_power.data.rows import Numbers, Rows, read_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.clusters import Clusters, outer_levels
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.dependence.sandwich import log_variance_se
from samplesize_power.exceptions import UnusableSeriesWarning, warn
from samplesize_power.groups.covariates import DATES_AS_LABELS, LEAST_ROWS, adjust, read_covariates
from samplesize_power.reporting.prose import Remark

#: Tails are heavy past the kurtosis of an exponential law, and matter where the ends of a size's
#: range are over twice apart.
_HEAVY_KURTOSIS, _LARGE_LOG_SE = 9.0, 0.18


class Summary(NamedTuple):
    """One metric of a pilot.

    Attributes
    ----------
    baseline : float
        The mean, or the ratio of sums.
    std : float
        The standard deviation of a row's part in it, once the covariates are taken out.
    log_se : float
        The standard error of the log of that variance, or of its ratio to the squared baseline.
    baseline_se : float
        What the baseline adds to that error, where the rest is judged by clusters or by a series.
    skewness, kurtosis : float
        Those of the same parts.
    rise, fall : float
        The powers of the mean with which the variance moves, as the mean rises and as it falls.
    saved : float
        The share of the variance that the covariates take out: that of the clusters' sums, if any.
    n_covariates : float
        The degrees of freedom that the covariates take: rows, or else clusters.
    """

    baseline: float = np.nan
    std: float = np.nan
    log_se: float = np.nan
    baseline_se: float = np.nan
    skewness: float = np.nan
    kurtosis: float = np.nan
    rise: float = np.nan
    fall: float = np.nan
    saved: float = np.nan
    n_covariates: float = np.nan


class Summaries(NamedTuple):
    """A pilot's summaries, labelled like its metrics, and what a plan says of them."""

    figures: dict[str, float | Many]
    dependence: DependenceLike | None
    notes: tuple[str, ...]


def read_pilot(
    values: Data,
    denominator: Key,
    covariates: Key,
    groups: Key,
    relative: bool,
    dependence: DependenceLike | None,
) -> Summaries:
    """Summarise each metric of a pilot, and find how its rows depend on each other."""
    rows = read_rows(values=values, denominator=denominator, covariates=covariates, groups=groups)
    clusters = read_clusters(rows, dependence)
    metrics, (rows, predictors) = rows.numbers("values", strict=False), read_covariates(rows)
    denominators = _read_denominators(rows, metrics)
    if predictors is not None and not isinstance(dependence, Real | None):
        raise ValueError(
            "With covariates, what counts is the dependence of the residuals, which may be far "
            "greater than the outcome's. Give groups= or rows with times in its place. If the "
            "residuals' own is known, state it in MeansPower(std, r2=..., dependence=...)."
        )
    serial = groups is None and dependence is None and rows.is_dated()

    summaries, faults = [Summary()] * metrics.values.shape[1], dict(metrics.faults)
    residuals = np.full(metrics.values.shape[::-1], np.nan)
    for column, metric in enumerate(metrics.values.T):
        below = None if denominators is None else denominators[:, column]
        try:
            summaries[column] = _summarise(
                metric, below, predictors, clusters, relative, residuals[column]
            )
        except ValueError as fault:
            faults.setdefault(column, str(fault))
    _report(faults, metrics)

    layout = metrics.layout
    columns = dict(zip(Summary._fields, np.transpose(summaries), strict=True))
    heavy = (columns.pop("kurtosis") > _HEAVY_KURTOSIS) & (columns["log_se"] > _LARGE_LOG_SE)
    figures = {name: layout.restore(column, name) for name, column in columns.items()}
    if predictors is None:
        del figures["saved"], figures["n_covariates"]
    if groups is not None or serial:
        table = pd.DataFrame(residuals.T, None, *layout.axes)
        dependence = _dependence(
            table if layout.shape else table[0].rename(metrics.name), rows, clusters
        )

    notes = [f"The spread comes from a pilot of {len(rows):,} rows."]
    if lacking := np.delete(np.isnan(residuals).sum(axis=1), list(faults)).max():
        notes.append(f"Up to {lacking:,} of them lack a value. Sizes count rows that have one.")
    if denominators is not None:
        notes.append(
            "The metric is a ratio of sums. The values to analyse are (values - r * denominator) / "
            "denominator.mean(), with r the ratio in both groups together."
        )
    if predictors is not None:
        share = "the share shown" if layout.shape else f"{figures['saved']:z.0%}"
        whole = "a row's variance" if serial else "the sample"
        notes.append(f"The covariates save {share} of {whole}, if the analysis adjusts for them.")
        if isinstance(dependence, Real) and dependence != 1:
            notes.append("The design effect is that of what they leave.")
        if np.size(rows.given["covariates"]):
            notes.append(Remark(f"A column of the covariates was left out. {DATES_AS_LABELS}"))
    if heavy.any():
        notes.append(
            "Few rows carry the variance, and such a pilot more often understates it than not. "
            "Plan nearer nobs_high, use more rows, or cap the values in pilot and study."
        )
    return Summaries(figures, dependence, tuple(notes))


def read_clusters(rows: Rows, dependence: DependenceLike | None) -> Integers | None:
    """Return each row's cluster, which is that of the outermost of any nested levels."""
    if rows.groups is None:
        return None
    if dependence is not None:
        raise ValueError("Give groups or dependence, not both: the groups set the dependence.")
    if rows.groups.min(initial=0) < 0:
        raise ValueError("groups has missing labels. Drop those rows, or give each a cluster.")
    clusters, *crossed = outer_levels(rows.groups)
    if crossed:
        raise ValueError(
            "The levels in groups are crossed. Name the one whose clusters are assigned or drawn. "
            "If that is each combination of them, pass frame.groupby(levels).ngroup()."
        )
    return clusters


def _report(faults: dict[int, str], metrics: Numbers) -> None:
    """Refuse a pilot with no usable metric, and warn of one with some that are not."""
    if not faults:
        return
    if not metrics.layout.shape:
        raise ValueError(f"values cannot be planned from: {faults[0]}.")
    labels = metrics.layout.row_labels()
    found = [f"Column {labels[k]!r} cannot be planned from: {faults[k]}." for k in sorted(faults)]
    message = " ".join(found[:3]) + f" Nor can {len(found) - 3:,} more." * (len(found) > 3)
    if len(faults) == len(labels):
        raise ValueError(message)
    warn(message, UnusableSeriesWarning)


def _dependence(
    residuals: pd.Series | pd.DataFrame, rows: Rows, clusters: Integers | None
) -> DependenceLike:
    if clusters is not None:
        return Clusters(residuals, clusters)
    dated = residuals.set_axis(rows.times())
    try:
        return as_dependence(dated)
    except ValueError as fault:
        cause = "Some share a time." if dated.index.has_duplicates else fault
        raise ValueError(
            f"The pilot's rows have times, but cannot be read as one series. {cause} If each row "
            "is a separate unit, assigned by itself, pass dependence=1. If units recur, or whole "
            "days are assigned, name them in groups=."
        ) from None


def _read_denominators(rows: Rows, values: Numbers) -> Array | None:
    """Return a denominator for each column of the values, if there are any."""
    if "denominator" not in rows.given:
        return None
    denominators, layout = rows.numbers("denominator")[:2]
    if denominators.shape[1] not in (1, values.values.shape[1]):
        raise ValueError(
            f"denominator must have one column, or one for each of the {values.values.shape[1]:,} "
            f"in values, but has {denominators.shape[1]:,}."
        )
    if layout.axes and values.layout.axes:
        own, wanted = layout.axes[0], values.layout.axes[0]
        if own.is_unique and set(own) == set(wanted):
            denominators = denominators[:, own.get_indexer(wanted)]
    return np.broadcast_to(denominators, values.values.shape)


def _summarise(
    values: Array,
    denominator: Array | None,
    covariates: Array | None,
    groups: Integers | None,
    relative: bool,
    out: Array,
) -> Summary:
    """Summarise one metric, and write into `out` the residual of each row that has a value."""
    present = ~np.isnan(values)
    if denominator is not None:
        present &= ~np.isnan(denominator)
    kept = slice(None) if present.all() else present
    values = values[kept]
    baseline, deviations = _linearise(values, None if denominator is None else denominator[kept])
    nobs, unit = len(deviations), max(deviations.max(), -deviations.min())
    if relative and not baseline > 1e-13 * unit:  # Centred values have a mean of rounding errors.
        raise ValueError(f"a relative effect needs a positive baseline, and it has {baseline:.3g}")
    if unit <= 1e-13 * abs(baseline):
        raise ValueError("it is constant")
    deviations /= unit
    powers = _variance_powers(values, baseline / unit, deviations, denominator is not None)

    residuals, df, covariate_df, saved = deviations, nobs - 1.0, 0.0, 0.0
    if covariates is not None:
        clusters = None if groups is None else np.unique(groups[kept], return_inverse=True)[1]
        residuals, df, covariate_df, saved = adjust(deviations, covariates[kept], clusters)
    out[kept] = residuals
    # Leaving a row out moves the mean by its deviation over nobs, and a relative variance twice.
    moved = deviations * (2 * unit / baseline / nobs) if relative else 0.0
    squares = residuals**2
    errors = float(log_variance_se(squares, df, others=moved)), float(np.linalg.norm(moved))
    variance, std = squares.mean(), unit * np.sqrt(squares.sum() / df)
    shape = squares @ residuals / nobs / variance**1.5, squares @ squares / nobs / variance**2
    return Summary(baseline, std, *errors, *shape, *powers, saved, covariate_df)


def _variance_powers(
    values: Array, baseline: float, deviations: Array, ratio: bool
) -> tuple[float, float]:
    """Return the powers of the mean with which the variance moves, in a rise and in a fall."""
    if (total := values.sum()) <= 0:
        return 0.0, 0.0
    rise = fall = _family_power(deviations, baseline)
    if ratio:  # Heavy users with low rates hide the skew of a ratio's deviations.
        rise = max(rise, _family_power(values / values.mean() - 1, 1.0))
    # Only amounts must vary more as they grow. Values of either sign may just shift.
    share = total / abs(values).sum()
    # Scaling every value gives a power of 2, the most. Losing buyers gives 1, the safe fall.
    return min(max(share * rise, 0), 2), min(share * fall, 1)


def _family_power(deviations: Array, mean: float) -> float:
    """Return d log(variance) / d log(mean) in the sample's natural exponential family."""
    variance = float(np.mean(squares := deviations**2))
    return variance and mean * float(squares @ deviations) / len(squares) / variance**2


def _linearise(values: Array, denominator: Array | None) -> tuple[float, Array]:
    """Return the metric, and the deviations whose mean is its error, by the delta method."""
    if len(values) < LEAST_ROWS:
        raise ValueError(f"it has {len(values)} values, and at least {LEAST_ROWS} are needed")
    if denominator is None:
        return values.mean(), values - values.mean()
    size = denominator.mean()
    if not size > 0 or denominator.min() < 0:
        raise ValueError("its denominator must have a positive sum and no negative value")
    ratio = values.mean() / size
    return ratio, (values - ratio * denominator) / size
