"""The effective sample size as a bare figure."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from samplesize_power._types import Array, Data, Many
from samplesize_power.data.columns import as_pandas
from samplesize_power.data.fields import Field, is_field, out_of_tree
from samplesize_power.data.keys import Key, key_for
from samplesize_power.data.table import read_table
from samplesize_power.data.times import split_times
from samplesize_power.data.windows import Window, read_window
from samplesize_power.dependence.chains import pool_chains
from samplesize_power.dependence.cycles import Seasons, read_seasons
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.exceptions import TooFewValuesError
from samplesize_power.series.batches import Batches
from samplesize_power.series.record import Method
from samplesize_power.solving.domains import check_choice


def effective_sample_size(
    data: Data,
    method: Method = "auto",
    time: Key = None,
    by: Key = None,
    *,
    seasons: Seasons = "auto",
    window: Window | None = None,
    dim: Hashable = None,
    axis: int | None = None,
    chains: Key = None,
) -> float | Many | Field:
    """Return the number of independent values that each series is worth, for its mean.

    Parameters
    ----------
    data : array_like, Series, DataFrame, DataArray or Dataset
        One row a time and one column a series, unless `dim` or `axis` says otherwise.
    method, time, by, seasons
        As for `EffectiveSampleSize`.
    window : int, str or timedelta, optional
        Give each value the figure of the trailing window that ends at it: a number of steps, or
        a length of time such as ``"90D"``. A window that begins before the record, or has
        fewer than 8 values, is NaN. If none fits, that is an error.
    dim : hashable, optional
        The dimension of a labelled array that is time. By default it is the one of dates, or else
        the one called ``time`` or ``draw``.
    axis : int, optional
        The axis of an array or a frame that is time; by default the first that `chains` leaves.
    chains : hashable, int or array_like, optional
        The dimension, axis, column or index level that tells a sampler's chains apart. They are
        pooled into one figure, which is small if they disagree. A dimension called ``chain`` is
        pooled without being asked.

    Returns
    -------
    float, ndarray, Series, DataFrame, DataArray or Dataset
        The data's kind and labels, without the axes of time and chains; with `window`, the data's
        own shape. An empty cell is NaN. A field that Dask holds gives a lazy result.

    See Also
    --------
    EffectiveSampleSize : The same estimate, with its interval, plans, summary and plot.

    Notes
    -----
    Windows and cells are estimated in batches, so memory does not grow with their number. Each
    kind of fault among them gives one warning, with a count.

    References
    ----------
    Jung, "sample size", Dictionary of Applied Machine Learning, for the variance of a dependent
    mean.

    The Stan Reference Manual, "Effective Sample Size", for its limit in a long record.

    Examples
    --------
    >>> twice = np.random.default_rng(0).normal(size=5000).repeat(2)
    >>> round(effective_sample_size(twice), -3)
    5000.0
    >>> effective_sample_size(twice.reshape(2, 5000), axis=1).shape
    (2,)
    >>> round(effective_sample_size(twice.reshape(4, 2500), chains=0), -3)
    5000.0
    """
    check_choice("method", method, ("auto", "sample"))
    read_seasons(seasons)
    estimate = partial(Pilot, method=method, seasons=seasons, bare=True)
    batches = Batches(estimate, None if window is None else read_window(window, MIN_NOBS))
    if window is not None and chains is not None:
        raise ValueError("Windows cannot be pooled over chains. Pass by= for each chain's own.")
    if is_field(data := out_of_tree(data)) and by is None:
        if not isinstance(time, str | None) or axis is not None:
            raise ValueError("A labelled array's times are the coordinate of dim=. Name that.")
        return batches.of_field(data, time if dim is None else dim, chains)
    if dim is not None:
        raise ValueError("dim= is for xarray's data, without by=. Pass axis= or time= instead.")

    frame = data if is_field(data) else as_pandas(data)
    if (
        isinstance(frame, np.ndarray)
        and by is None
        and (axis is not None or isinstance(chains, int | np.integer))
    ):
        return _along_axis(batches, frame, time, axis, chains)
    if axis is not None and normalize_axis_index(axis, frame.ndim):
        frame = frame.T
    try:
        table = read_table(frame, *(key_for(data, key) for key in (time, by, chains)))
        if window is not None:
            return table.cells.restore(batches.of_windows(table).ravel(), "ess")
        found = pool_chains(estimate(table), table)
    except TooFewValuesError as error:
        if by is not None:
            raise
        raise ValueError(
            f"{error} In place of rolling().apply, pass window=; in place of groupby, pass by=. "
            "A short window or group is then NaN."
        ) from None
    found.issue_warnings(in_full=False)
    return found.layout.restore(found.nobs / found.record_inflation, "ess")


def _along_axis(
    batches: Batches, array: np.ndarray, time: Key, axis: int | None, chains: Key
) -> float | Array:
    if not isinstance(chains, int | np.integer | None):
        raise ValueError("With axis=, chains must be the number of an axis too.")
    chained = [] if chains is None else [normalize_axis_index(int(chains), array.ndim, "chains")]
    axis = normalize_axis_index(int(chained == [0]) if axis is None else axis, array.ndim)
    if [axis] == chained:
        raise ValueError(f"Time and chains cannot both be axis {axis}.")
    array = np.moveaxis(array, [*chained, axis], range(-1 - len(chained), 0))
    times = split_times(np.empty(array.shape[-1]), time)[1]
    figures = batches.of_cells(array, times, bool(chained))
    if batches.window is not None:
        return np.moveaxis(figures, -1, axis)
    return figures if figures.ndim else float(figures)
