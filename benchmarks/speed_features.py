"""Time the features that are not solvers, and how every cost grows with its input."""

import compileall
import subprocess
import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, spatial, special, stats
from statsmodels.stats.proportion import proportion_confint

import samplesize_power as ssp
from benchmarks.processes import ar1
from benchmarks.timing import peak_bytes, seconds

rng = np.random.default_rng(0)
STUDY = {"alpha": 0.05, "power": 0.8}

# A feature maps a size to our call, and to the baseline's or None.


def t_designs(n):
    effects = rng.uniform(0.05, 0.8, n)
    return lambda: ssp.TTestIndPower().plan(effect_size=effects, **STUDY), None


def long_series(n):
    series = ar1(rng, n, 0.7)
    return lambda: ssp.HoeffdingPower(dependence=series).plan(margin=0.01, alpha=0.05), None


def long_table(n):
    table = pd.DataFrame({"id": np.arange(200 * n) % n, "value": rng.normal(size=200 * n)})
    return lambda: ssp.effective_sample_size(table, by="id"), None


def clusters(n):
    values, groups = rng.normal(size=n), rng.integers(n // 20, size=n)
    return (
        lambda: ssp.EffectiveSampleSize.from_clusters(values, groups),
        lambda: sm.OLS(values, np.ones(n)).fit(cov_type="cluster", cov_kwds={"groups": groups}),
    )


def weights(n):
    values = rng.exponential(size=n)
    return lambda: ssp.EffectiveSampleSize.from_weights(values), None


def duplicates(n):
    ids = rng.integers(n, size=n)
    return lambda: ssp.EffectiveSampleSize.from_duplicates(ids), None


def correlation(n):
    x, y = ar1(rng, n, 0.7), ar1(rng, n, 0.7)
    hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": int(n**0.5)}}
    return lambda: ssp.correlation_test(x, y), lambda: sm.OLS(y, sm.add_constant(x)).fit(**hac)


def interval(n):
    losses = rng.random(n) < 0.1
    return (
        lambda: ssp.BinomialPower().conf_int(losses),
        lambda: proportion_confint(losses.sum(), n, method="beta"),
    )


def simulation(n):
    def generate(nobs, rng):
        return rng.normal(0.2, size=nobs)

    def test(sample):
        return 2 * special.ndtr(-abs(sample.sum()) / len(sample) ** 0.5)

    def ours():
        model = ssp.SimulatedPower(test, generate=generate, n_sims=n, progress=False)
        return model.power(nobs=200, alpha=0.05)

    def scipys():
        return stats.power(test, lambda size: rng.normal(0.2, size=size), 200, n_resamples=n)

    return ours, scipys


def learning_curve(n):
    sizes = np.geomspace(100, 10_000, n)
    errors = 0.1 + sizes**-0.5 * rng.normal(1, 0.01, n)
    return (
        lambda: ssp.LearningCurve(sizes, errors).required_nobs(0.105),
        lambda: optimize.curve_fit(lambda n, a, b, c: a + b * n**-c, sizes, errors, [0.1, 1, 0.5]),
    )


def fill(n):
    points = rng.random((n, 3))
    probes = np.mgrid[0:1:100j, 0:1:100j, 0:1:100j].reshape(3, -1).T
    return (
        lambda: ssp.fill_distance(points, region=(0, 1)),
        lambda: spatial.KDTree(points).query(probes)[0].max(),
    )


def margin_of(model, quantity="margin", **given):
    return lambda n: (lambda: model.plan(**{quantity: 1 / n, "alpha": 0.05, **given}), None)


def regret_curve(n):
    effects = np.geomspace(0.005, 0.3, 100)
    return lambda: ssp.StagedExperiment(n, baseline=0.5).regret(effects), None


def decision(n):
    arms = rng.random((2, n // 8)) < 0.5
    return lambda: ssp.StagedExperiment(n).decide(*arms), None


# Each feature, its usual size, and its baseline.
FEATURES = {
    "t-test plan, designs": (t_designs, 10**5, ""),
    "plan from a pilot, values": (long_series, 10**5, ""),
    "by=, groups of 200": (long_table, 1000, ""),
    "from_clusters, values": (clusters, 10**5, "clustered OLS"),
    "from_weights, values": (weights, 10**5, ""),
    "from_duplicates, ids": (duplicates, 10**5, ""),
    "correlation_test, pairs": (correlation, 10**4, "OLS with HAC"),
    "conf_int, 0/1 losses": (interval, 10**5, "proportion_confint"),
    "SimulatedPower, samples": (simulation, 2000, "scipy.stats.power"),
    "LearningCurve, sizes": (learning_curve, 10, "curve_fit, no interval"),
    "fill_distance in 3-D, points": (fill, 10**4, "1e6 probes, no upper bound"),
    "Bentkus plan, 1 / margin": (margin_of(ssp.BentkusPower()), 100, ""),
    "binomial plan, 1 / margin": (margin_of(ssp.BinomialPower()), 100, ""),
    "McNemar plan, 1 / effect": (
        margin_of(ssp.McNemarPower(0.1), "effect_size", power=0.8),
        100,
        "",
    ),
    "compare_bounds, 1 / margin": (
        lambda n: (lambda: ssp.compare_bounds(1 / n, 0.05), None),
        100,
        "",
    ),
    "minimax trial, population": (lambda n: (ssp.RegretPower(n).best_nobs, None), 10**5, ""),
    "regret of 100 effects, population": (regret_curve, 10**5, ""),
    "decide, population": (decision, 10**5, ""),
}


def time_feature(feature, size, baseline):
    (small, small_baseline), (large, large_baseline) = feature(size), feature(10 * size)
    times, peaks = [seconds(small), seconds(large)], [peak_bytes(small), peak_bytes(large)]
    return {
        "size": f"{size:,}",
        "ms": 1e3 * times[0],
        "ms at tenfold": 1e3 * times[1],
        "MB at tenfold": peaks[1] / 1e6,
        "time growth": times[1] / times[0],
        "memory growth": peaks[1] / peaks[0],
        "baseline": baseline,
        "x baseline": seconds(small_baseline) / times[0] if baseline else np.nan,
        "x at tenfold": seconds(large_baseline) / times[1] if baseline else np.nan,
    }


def import_seconds(module):
    statement = f"from {module} import TTestIndPower"
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def table():
    """Milliseconds a call, at a usual size and at ten times that."""
    rows = {name: time_feature(*feature) for name, feature in FEATURES.items()}
    compileall.compile_dir(ssp.__path__[0], quiet=1)  # as pip does on installing
    modules = "samplesize_power", "statsmodels.stats.power"
    ours, theirs = np.min([[import_seconds(name) for name in modules] for _ in range(7)], axis=0)
    rows["import"] = {"ms": 1e3 * ours, "baseline": modules[1], "x baseline": theirs / ours}
    return pd.DataFrame.from_dict(rows, orient="index")
