"""The effective sample size as a bare figure."""

from typing import Any

from samplesize_power._types import Values
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.exceptions import TooFewValuesError
from samplesize_power.series.record import EffectiveSampleSize, Method


def effective_sample_size(
    data: Values, method: Method = "auto", time: Any = None, by: Any = None
) -> Values:
    """Return the number of independent values that each series is worth, for its mean.

    The arguments are those of `EffectiveSampleSize`. The function fits ``groupby().agg`` and
    ``rolling().apply``. Fewer than 8 values are an error, so give ``rolling`` ``min_periods=8``,
    and split by `by` if a group may be that short: it is then NaN.

    Returns
    -------
    float, ndarray or Series
        A float for one series, and otherwise one value a series.

    Examples
    --------
    >>> import numpy as np
    >>> twice = np.random.default_rng(0).normal(size=5000).repeat(2)
    >>> round(effective_sample_size(twice), -3)
    5000.0
    """
    try:
        return EffectiveSampleSize(data, method, time, by).ess
    except TooFewValuesError as error:
        if by is not None:
            raise
        raise ValueError(
            f"{error} To get NaN for a short window, use rolling(..., min_periods={MIN_NOBS}); "
            "for a short group, use effective_sample_size(data, by=...) in place of groupby."
        ) from None
