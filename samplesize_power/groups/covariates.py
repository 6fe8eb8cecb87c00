"""Take out of a pilot's metric what was known before the study."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import linalg

from samplesize_power._types import Array, Integers
from samplesize_power.data.rows import Rows, read_rows
from samplesize_power.data.times import date_columns, drop_columns
from samplesize_power.dependence.sandwich import cluster_sums, sandwich

#: The most columns that covariates may come to, with one for each level of a category.
_MOST_COVARIATES = 500
#: A variance needs this many rows beyond those that the covariates use up.
LEAST_ROWS = 4
DATES_AS_LABELS = "Dates are the rows' times. To adjust for each date, give them as text."


class Adjusted(NamedTuple):
    """What least squares on the covariates leaves. The last two are as in a `Summary`."""

    residuals: Array
    df: float
    covariate_df: float
    saved: float


def read_covariates(rows: Rows) -> tuple[Rows, Array | None]:
    """Return the covariates as numbers, with a column for each category and each kind of gap.

    The rows come back too, without any categories that would pass for their times.
    """
    if "covariates" not in rows.given:
        return rows, None
    given = pd.DataFrame(rows.given["covariates"], copy=False)
    times = [k for k in date_columns(given) if not _recurs(given.iloc[:, k])]
    rows = replace(rows, given=rows.given | {"covariates": given.iloc[:, times]})
    frame = pd.DataFrame(drop_columns(given, times)).infer_objects()
    if times and frame.columns.empty:
        raise ValueError(f"covariates holds only dates. {DATES_AS_LABELS}")
    worded = [_is_text(column) for _, column in frame.items()]
    width = len(worded) + (frame.loc[:, worded].nunique().sum() if any(worded) else 0)
    if width > _MOST_COVARIATES:
        raise ValueError(
            f"covariates come to {width:,} columns, with one for each distinct text, and at most "
            f"{_MOST_COVARIATES} are taken. Leave out ids, and read numbers as numbers."
        )
    if any(worded):
        levels = pd.get_dummies(frame.loc[:, worded].astype("category"))
        frame = pd.concat([frame.loc[:, np.logical_not(worded)], levels], axis=1)
    covariates = read_rows(covariates=frame).numbers("covariates").values
    # New users have no past. They stay in the study, so they stay in the pilot.
    if (gaps := np.isnan(covariates)).any():
        covariates = np.hstack([np.where(gaps, 0, covariates), gaps[:, gaps.any(axis=0)]])
    return rows, covariates


def _is_text(column: pd.Series) -> bool:
    """Tell categories by what a column holds, whichever library stores it."""
    numbers = "decimal", "boolean", "integer", "floating", "mixed-integer-float"
    return column.dtype.kind in "OU" and infer_dtype(column) not in numbers


def _recurs(column: pd.Series) -> bool:
    """Tell whether dates are labels, such as quarters, that stand for the same few many times."""
    return infer_dtype(column) not in ("date", "datetime", "datetime64") and not column.is_unique


def adjust(deviations: Array, covariates: Array, clusters: Integers | None) -> Adjusted:
    """Regress deviations from a mean on the covariates. Any clusters are numbered from 0."""
    centred = np.subtract(covariates, covariates[0], order="F")  # a constant column is exactly 0
    centred -= centred.mean(axis=0)
    gram = centred.T @ centred
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scales = np.outer(scale, scale)
    inverse, rank = linalg.pinvh(gram / scales, rtol=1e-12, return_rank=True)
    inverse /= scales
    residuals, nobs = deviations - centred.dot(inverse @ (deviations @ centred)), len(deviations)
    if nobs - rank < LEAST_ROWS:
        raise ValueError(f"its {nobs:,} values are too few for {rank:,} covariates")
    total, left, df = deviations @ deviations, residuals @ residuals, nobs - 1 - rank
    if left < 1e-12 * total:
        raise ValueError("the covariates determine it. They must date from before the study")
    if clusters is None:
        return Adjusted(residuals, df, rank, 1 - left / df * (nobs - 1) / total)

    # A covariate uses up a cluster as far as it is level within clusters.
    sizes, sums = np.bincount(clusters), cluster_sums(centred, clusters)
    used = np.vdot(sums @ inverse / sizes[:, None], sums)
    if (between := len(sizes) - 1 - used) < 2 - 1e-6:
        raise ValueError(
            f"the covariates use up {used:.3g} of its {len(sizes):,} clusters, which leaves too "
            "few to show how clusters vary. Leave out those that are level within clusters"
        )
    # Give the clusters' means back the variance that the fit took by chance.
    means = np.bincount(clusters, residuals) / sizes
    residuals += (np.sqrt((len(sizes) - 1) / between) - 1) * means[clusters]
    after, before = (_variance_of_sum(values, clusters) for values in (residuals, deviations))
    return Adjusted(residuals, df + used, used, 1 - after / before)


def _variance_of_sum(deviations: Array, clusters: Integers) -> float:
    """Return the variance of a clustered sum. As in a plan, clusters are never taken to help."""
    parts = sandwich(cluster_sums(deviations, clusters), np.bincount(clusters) / len(clusters))
    return float(max(parts.sum(), deviations @ deviations))
