"""Time the search for cycles: what it adds to a plain series, and what a seasonal one costs."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import samplesize_power as ssp
from benchmarks import processes
from benchmarks.timing import seconds

#: Steps, series, the frequency of the dates, and the period of the cycle.
CASES = {
    "365 days": (365, 1, "D", 365.2425),
    "7,305 days": (7305, 1, "D", 365.2425),
    "17,520 hours": (17_520, 1, "h", 24),
    "1,000,000 minutes": (10**6, 1, "min", 1440),
    "500 series of 1,096 days": (1096, 500, "D", 365.2425),
}


def time_case(n, k, freq, period):
    noise = processes.ar(0.7).draw(np.random.default_rng(0), n, k)
    plain = pd.DataFrame(noise, pd.date_range("2001", periods=n, freq=freq))
    seasonal = plain + 3 * np.sin(2 * np.pi * np.arange(n) / period)[:, None]
    calls = [
        partial(ssp.EffectiveSampleSize, plain.squeeze(), seasons=None),
        partial(ssp.EffectiveSampleSize, plain.squeeze()),
        partial(ssp.EffectiveSampleSize, seasonal.squeeze()),
    ]
    unsearched, searched, found = np.min([[seconds(call) for call in calls] for _ in range(5)], 0)
    return {
        "plain, ms": 1e3 * searched,
        "over seasons=None": searched / unsearched,
        "seasonal over plain": found / searched,
    }


def table():
    """Milliseconds for dated series without a cycle, and what the search and a cycle add."""
    with warnings.catch_warnings(action="ignore", category=ssp.UnreliableEstimateWarning):
        return pd.DataFrame({name: time_case(*case) for name, case in CASES.items()}).T
