"""Time windows, fields and chains beside ArviZ."""

import warnings
from functools import partial

import arviz
import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

import samplesize_power as ssp
from benchmarks.timing import peak_bytes, seconds

best = partial(seconds, budget=0.5, least=2)
#: ArviZ takes one series at a time, so this many give its time for all.
SAMPLE = 300


def series(*shape):
    return signal.lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal(shape))


def windows(length, window):
    x = pd.Series(series(length), pd.date_range("1900", periods=length))
    ours = partial(ssp.effective_sample_size, x, window=f"{window}D")
    return ours, sliding_window_view(x.to_numpy(), window)[:, None]


def field(length, side):
    values = series(side, side, length)
    days = {"time": pd.date_range("1990", periods=length)}
    data = xr.DataArray(np.ascontiguousarray(values.T), days, ["time", "y", "x"])
    return partial(ssp.effective_sample_size, data), values.reshape(-1, 1, length)


def chains(draws, quantities):
    data = xr.DataArray(series(quantities, 4, draws), dims=["quantity", "chain", "draw"])
    return partial(ssp.effective_sample_size, data), data.to_numpy()


CASES = {
    "windows of 90 in 8,000 days": partial(windows, 8000, 90),
    "windows of 365 in 8,000 days": partial(windows, 8000, 365),
    "field of 365 x 80 x 80": partial(field, 365, 80),
    "field of 3,650 x 40 x 40": partial(field, 3650, 40),
    "4 chains of 1,000 x 500 quantities": partial(chains, 1000, 500),
}


def time_case(make):
    ours, each = make()
    sample = np.ascontiguousarray(each[:SAMPLE])
    theirs = best(lambda: [arviz.ess(one, method="mean") for one in sample]) / len(sample)
    took = best(ours)
    return {"ms": 1e3 * took, "x ArviZ": theirs * len(each) / took, "MB": peak_bytes(ours) / 1e6}


def table():
    """Milliseconds a call, how many times faster than ArviZ that is, and the peak memory."""
    with warnings.catch_warnings(action="ignore", category=ssp.UnreliableEstimateWarning):
        return pd.DataFrame({name: time_case(make) for name, make in CASES.items()}).T
