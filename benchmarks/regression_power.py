"""Simulate the power of studies sized by RegressionPower.

Usage: python -m benchmarks.regression_power

For each process, pilots are fitted and sized for power 0.8. Studies of the planned sizes are then
drawn with the stated effect, and tested with statsmodels' own covariance estimates.
"""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special

import samplesize_power as ssp
from benchmarks.processes import ar1

PILOT, N_PILOTS, STUDIES_A_PILOT = 1000, 40, 40


def linear(phi, spread=lambda x: 1):
    def draw(rng, n, slope):
        x = ar1(rng, n, phi)
        return sm.OLS(slope * x + spread(x) * ar1(rng, n, phi), sm.add_constant(x))

    return draw


def logit(phi, intercept):
    def draw(rng, n, slope):
        x, uniform = ar1(rng, n, phi), special.ndtr(ar1(rng, n, phi))
        return sm.Logit(uniform < special.expit(intercept + slope * x), sm.add_constant(x))

    return draw


def poisson(rng, n, slope):
    x = rng.integers(2, size=n)
    counts = rng.poisson(np.exp(slope * (x - 0.5)) * rng.gamma(2, 0.5, n))
    return sm.GLM(counts, sm.add_constant(x), sm.families.Poisson())


# Each process: how to draw it, the pilot's slope, the stated slope, and whether it is serial.
PROCESSES = {
    "OLS, independent": (linear(0), 0.1, 0.2, False),
    "OLS, unequal variances": (linear(0, abs), 0.1, 0.2, False),
    "OLS, AR(0.5)": (linear(0.5), 0.1, 0.2, True),
    "OLS, AR(0.8)": (linear(0.8), 0.1, 0.2, True),
    "Logit, independent": (logit(0, -1), 0.3, 0.3, False),
    "Logit, large effect, none in the pilot": (logit(0, 0), 0.0, 0.8, False),
    "Logit, AR(0.8)": (logit(0.8, -1), 0.3, 0.3, True),
    "Poisson, overdispersed": (poisson, 0.0, 0.3, False),
}


def fit(model, **options):
    return model.fit(**options, **({"disp": 0} if isinstance(model, sm.Logit) else {}))


def study(draw, pilot_slope, slope, serial, rng):
    sizes, rejected = [], []
    for _ in range(N_PILOTS):
        model = ssp.RegressionPower(fit(draw(rng, PILOT, pilot_slope)), 1)
        sizes.append(nobs := model.plan(effect_size=slope, alpha=0.05, power=0.8).nobs)
        hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": int(1.3 * nobs**0.5)}}
        for _ in range(STUDIES_A_PILOT):
            results = fit(draw(rng, nobs, slope), **(hac if serial else {"cov_type": "HC1"}))
            rejected.append(results.pvalues[1] < 0.05)
    return {"median nobs": np.median(sizes), "power": np.mean(rejected)}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        rows = {name: study(*process, rng) for name, process in PROCESSES.items()}
    print(pd.DataFrame(rows).T.round(3).to_string())
