"""Intervals and plans for the mean of a series that has cycles, or only seems to."""

import warnings

import numpy as np
import pandas as pd

import samplesize_power as ssp
from benchmarks import processes
from benchmarks.promises import Figure, share

YEAR = 365.2425
COVERS = 0.92, 1.0


def estimate(values, times):
    with warnings.catch_warnings(action="ignore", category=ssp.UnreliableEstimateWarning):
        return ssp.EffectiveSampleSize(pd.DataFrame(values, times))


def days(n):
    return pd.date_range("2005-03-01", periods=n)


def year(rng, n, runs):
    """Return daily values like temperatures: a lopsided year in a random phase, and weather."""
    angle = 2 * np.pi * (np.arange(n)[:, None] / YEAR + rng.random(runs))
    return 2.8 * np.sin(angle) + 0.4 * np.cos(2 * angle) + processes.ar(0.7).draw(rng, n, runs)


def shop(rng, weeks, runs):
    """Return hourly sales by the local clock, across a clock change, and their times."""
    times = pd.date_range("2024-03-13", periods=168 * weeks, freq="h", tz="Europe/Vienna")
    busy = (
        np.maximum(5 - abs(times.hour - 14), 0) * np.array([1, 1, 1, 1, 1.5, 2, 0])[times.weekday]
    )
    busy = busy.to_numpy()[:, None] - 25 * 7.5 / 168
    return busy + processes.ar(0.8).draw(rng, len(times), runs), times


def judge(label, e, widest):
    """Judge intervals around a true mean of zero."""
    lower, upper = e.conf_int().to_numpy().T
    yield share(f"{label}: 95% intervals cover", (lower < 0) & (upper > 0), *COVERS)
    ratio = np.median(upper - lower) / (2 * 1.96 * np.sqrt(np.mean(e.mean**2)))
    yield Figure(f"{label}: width over the ideal", ratio, 0, widest, ratio / np.sqrt(len(lower)))


def cycles(rng, effort):
    runs = round(1000 * effort)
    for n in 365, 1461:
        yield from judge(f"{n:,} days", estimate(year(rng, n, runs), days(n)), 1.5)
    broken = estimate(year(rng, 560, runs), days(560))
    yield from judge("560 days, plain", broken, 1.5)
    yield from judge("560 days, adjusted", broken.adjusted, 1.5)
    holed = year(rng, 1096, runs)
    holed[200:330] = holed[rng.random(holed.shape) < 0.2] = np.nan
    yield from judge("1,096 days with gaps, adjusted", estimate(holed, days(1096)).adjusted, 1.5)
    yield from judge("1,826 days without dates", estimate(year(rng, 1826, runs), None), 1.5)
    yield from judge("5 weeks of hours", estimate(*shop(rng, 5, runs)), 1.5)


def false_cycles(rng, effort):
    runs = round(1000 * effort)
    drift = processes.mixture((0.6, processes.ar(0.985)), (0.4, processes.ar(0)))
    for name, process in {"short memory": processes.ar(0.6), "drift": drift}.items():
        for n in 365, 1461:
            found = estimate(process.draw(rng, n, runs), days(n)).seasons.index
            outcomes = np.isin(np.arange(runs), found.get_level_values(0))
            yield share(f"{name}, {n:,} days: a cycle is claimed", outcomes, 0, 0.05)


def planned_records(rng, effort):
    runs = round(1000 * effort)
    pilots = estimate(year(rng, 1096, runs // 5), days(1096))
    nobs = round(pilots.plan(margin=0.25, alpha=0.05).nobs.median())
    means = year(rng, nobs, runs).mean(axis=0)
    yield share("the plain mean is within the planned margin", abs(means) < 0.25, 0.93, 1)
    nobs = round(pilots.adjusted.plan(effect_size=0.17, alpha=0.05, power=0.8).nobs.median())
    rejects = estimate(year(rng, nobs, runs) + 0.17, days(nobs)).adjusted.conf_int()["lower"] > 0
    yield share("power of the adjusted mean in whole years, planned at 0.8", rejects, 0.77, 0.92)


def size_range(rng, effort):
    runs, spread = round(600 * effort), 0.9
    kinds = {
        "AR(0.7)": (processes.ar(0.7).draw(rng, 1500, runs), 1.7 / 0.3),
        "lognormal": (
            rng.lognormal(0, spread, (3000, runs)),
            np.exp(spread**2) * np.expm1(spread**2),
        ),
    }
    for name, (pilots, variance) in kinds.items():
        plan = estimate(pilots, None).plan(margin=1.96 * np.sqrt(variance / 1e5), alpha=0.05)
        holds = (plan.nobs_low <= 1e5) & (plan.nobs_high >= 1e5)
        yield share(f"{name}: nobs_range holds the true size", holds, 0.9, 1)


SCENARIOS = [cycles, false_cycles, planned_records, size_range]
