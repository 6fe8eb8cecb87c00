"""Record the plans of some hundred seeded cases, or show how they differ from a record.

Usage: python -m benchmarks.answers FILE [TEXT ...]

The first run writes FILE. Later runs list the sizes that have moved, so that a change to the
planning moves no number unnoticed.
"""

import json
import sys
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import samplesize_power as ssp
from benchmarks.processes import WHITE, ar, fractional, mixture

ESS = ssp.EffectiveSampleSize
NOISES = {
    "white": WHITE,
    "AR 0.3": ar(0.3),
    "AR 0.8": ar(0.8),
    "slow": mixture((0.3, ar(0.97)), (0.7, WHITE)),
    "long": fractional(0.75),
}


def series(rng):
    for (name, noise), n, weekly in product(NOISES.items(), (120, 730), (0, 2)):
        days = pd.date_range("2020-01-06", periods=n)
        y = pd.Series(noise.draw(rng, n, 1)[:, 0] + weekly * (days.day_of_week > 4), days)
        post, on = np.arange(n) >= n - 20, rng.random(n) < 0.5
        table = y.to_frame("y").assign(t=np.arange(n) / 100, post=1.0 * post, x=rng.normal(size=n))

        def term(regressor, table=table):
            fit = smf.ols(f"y ~ {regressor}", table).fit()
            return ssp.RegressionPower(fit, "Intercept" if regressor == "1" else regressor)

        routes = {
            "plain mean": (partial(ESS, y), 0.2),
            "mean_test": (partial(ssp.mean_test, y), 0.2),
            "t test": (partial(ssp.TTestPower, dependence=y), 0.2),
            "two-sample t test": (partial(ssp.TTestIndPower, dependence=y), 0.3),
            "dated from_pilot": (partial(ssp.MeansPower.from_pilot, y), 0.3),
            "bound": (partial(ssp.HoeffdingPower, dependence=y), 0.05),
            "trend_test": (partial(ssp.trend_test, y, 100), 0.1),
            "step": (partial(ssp.mean_test, y[post], y[~post]), 1.5),
            "switchback": (partial(ssp.mean_test, y[on], y[~on]), 0.2),
            "correlation": (partial(ssp.correlation_test, y, table["x"].rolling(3).mean()), 0.1),
            "regression mean": (partial(term, "1"), 0.2),
            "regression trend": (partial(term, "t"), 0.1),
            "regression step": (partial(term, "post"), 1.5),
            "regression in time": (partial(term, "x"), 0.1),
        }
        for route, case in routes.items():
            yield route, f"{name}, {n}, weekly {weekly}", *case


def samples(rng):
    for icc, count, skewed in product((0.02, 0.3), (15, 200), (False, True)):
        g = np.arange(count).repeat(rng.integers(2, 40, count))
        x, error = rng.normal(size=(2, len(g)))
        y = icc**0.5 * rng.normal(size=count)[g] + (1 - icc) ** 0.5 * (0.6 * x + 0.8 * error)
        y = np.exp(y) if skewed else y
        table = pd.DataFrame({"y": y, "x": x, "arm": g % 2, "g": g, "hit": 1 * (y > 1)})
        clustered = {"cov_type": "cluster", "cov_kwds": {"groups": g}}
        fits = {
            "OLS": smf.ols("y ~ arm + x", table).fit(),
            "clustered OLS": smf.ols("y ~ arm + x", table).fit(**clustered),
            "Logit": smf.logit("hit ~ arm + x", table).fit(disp=0),
            "MixedLM": smf.mixedlm("y ~ arm + x", table, groups="g").fit(method="powell"),
            "GEE": smf.gee("y ~ arm + x", "g", table).fit(),
        }
        routes = {
            "from_clusters": partial(ESS.from_clusters, y, g),
            "from_icc": partial(ssp.TTestIndPower, dependence=ESS.from_icc(icc, count)),
            "design effect": partial(ssp.TTestPower, dependence=1 + 10 * icc),
            "from_pilot": partial(ssp.MeansPower.from_pilot, y),
            "from_pilot, covariates": partial(ssp.MeansPower.from_pilot, y, covariates=x),
            "from_pilot, groups": partial(ssp.MeansPower.from_pilot, y, groups=g),
            "from_pilot, both": partial(ssp.MeansPower.from_pilot, y, covariates=x, groups=g),
            **{name: partial(ssp.RegressionPower, fit, "arm") for name, fit in fits.items()},
        }
        for route, make in routes.items():
            yield route, f"icc {icc}, {count} clusters, skewed {skewed}", make, 0.2


def answers():
    """Return each case's size and the ends of its range, for power and for a margin."""
    rng, found = np.random.default_rng(0), {}
    for route, label, make, effect in (*series(rng), *samples(rng)):
        asked = {"power": {"effect_size": effect, "power": 0.8}, "margin": {"margin": effect}}
        for question, goal in asked.items():
            try:
                plan = make().plan(alpha=0.05, **goal)
                sizes = [plan.nobs, *(plan.nobs_range or ())]
            except (TypeError, ValueError):
                sizes = []
            found[f"{route}, {question}|{label}"] = list(map(float, sizes))
    return found


def compare(before, after, texts):
    ratios = defaultdict(list)
    for case, sizes in after.items():
        old = before[case]
        if any(text in case for text in texts):
            print(case, old, sizes)
        if old or sizes:
            ratios[case.partition("|")[0]].append(sizes[0] / old[0] if old and sizes else np.nan)
    print("| Route | Cases | Moved | Solved by one only | Least | Median | Most |")
    for route, own in ratios.items():
        own = pd.Series(own)
        spread = " | ".join(f"{ratio:.2f}" for ratio in own.quantile([0, 0.5, 1]))
        print(f"| {route} | {len(own)} | {(own != 1).sum()} | {own.isna().sum()} | {spread} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    file = Path(sys.argv[1])
    if file.exists():
        compare(json.loads(file.read_text()), answers(), sys.argv[2:])
    else:
        file.write_text(json.dumps(answers()))
