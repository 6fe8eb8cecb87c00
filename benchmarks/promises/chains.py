"""Intervals and plans from the pooled chains of a real sampler."""

import warnings

import numpy as np
import pandas as pd

import samplesize_power as ssp
from benchmarks.promises import share


def metropolis(rng, log_density, start, draws, step):
    """Run random-walk chains from an array of starts, with one row a draw."""
    chain, x, height = np.empty((draws, *start.shape)), start, log_density(start)
    for draw in range(draws):
        proposal = x + step * rng.standard_normal(x.shape)
        proposed = log_density(proposal)
        accept = rng.exponential(size=x.shape) > height - proposed
        x, height = np.where(accept, proposal, x), np.where(accept, proposed, height)
        chain[draw] = x
    return chain


def pooled(draws):
    """Estimate each run of an array of shape (draw, chain, run)."""
    rows = pd.MultiIndex.from_product(map(range, draws.shape[:2]), names=["draw", "chain"])
    with warnings.catch_warnings(action="ignore", category=ssp.UnreliableEstimateWarning):
        return ssp.EffectiveSampleSize(pd.DataFrame(draws.reshape(len(rows), -1), rows))


def two_modes(apart):
    return lambda x: np.logaddexp(-((x - apart) ** 2) / 2, -((x + apart) ** 2) / 2)


def coverage(rng, effort):
    shape = 4, round(1000 * effort)
    either = rng.choice([-1, 1], shape)
    targets = {
        "normal": (lambda x: -(x**2) / 2, rng.standard_normal(shape), 2.4),
        "normal, small steps": (lambda x: -(x**2) / 2, rng.standard_normal(shape), 0.4),
        "Laplace": (lambda x: -abs(x), rng.laplace(size=shape), 1),
        "two modes, seldom crossed": (two_modes(3), 3 * either + rng.standard_normal(shape), 1),
    }
    for name, (log_density, start, step) in targets.items():
        limits = pooled(metropolis(rng, log_density, start, 1000, step)).conf_int()
        covers = (limits["lower"] < 0) & (limits["upper"] > 0)
        yield share(f"4 chains of 1,000, {name}: 95% intervals cover", covers, 0.92, 0.98)


def planned_run(rng, effort):
    def run(draws):
        start = rng.standard_normal((4, round(1000 * effort)))
        return metropolis(rng, lambda x: -(x**2) / 2, start, draws, 1)

    planned = np.nanmedian(pooled(run(500)).plan(margin=0.06, alpha=0.05).nobs)
    means = run(round(planned / 4)).mean(axis=(0, 1))
    yield share("a run of the median plan is within its margin", abs(means) < 0.06, 0.93, 0.97)


SCENARIOS = [coverage, planned_run]
