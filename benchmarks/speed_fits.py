"""Time the building of a RegressionPower beside the statsmodels fit that it reads."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import samplesize_power as ssp
from benchmarks.timing import seconds

best = partial(seconds, budget=0.05, least=2)


def pilot(nobs):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((nobs, 4)), columns=["x", "z", "w", "y"])
    row = np.arange(nobs)
    return data.assign(
        hit=1 * (data["y"] > 0),
        count=rng.negative_binomial(2, 0.5, nobs),
        wait=np.ceil(20 * np.exp(data["y"])),
        group=row // 20,
        pair=row // 2,
        step=1 * (row > 0.8 * nobs),
    )


def fits(data):
    """Return a function that makes each fit, with its term. They include making the model."""
    dated = data.set_index(pd.date_range("2000", periods=len(data), freq="h"))
    y, hit, exog = (
        data["y"].to_numpy(),
        data["hit"].to_numpy(),
        sm.add_constant(data.iloc[:, :3].to_numpy()),
    )
    terms, clusters = " ~ x + z + w", {"cov_type": "cluster", "cov_kwds": {"groups": data["group"]}}
    quick = {
        "OLS, arrays": (lambda: sm.OLS(y, exog).fit(), 1),
        "OLS": (lambda: smf.ols("y" + terms, data).fit(), "x"),
        "OLS, clusters": (lambda: smf.ols("y" + terms, data).fit(**clusters), "x"),
        "OLS, dated": (lambda: smf.ols("y" + terms, dated).fit(), "x"),
        "OLS, a step": (lambda: smf.ols("y ~ step + z + w", dated).fit(), "step"),
        "Logit, arrays": (lambda: sm.Logit(hit, exog).fit(disp=0), 1),
        "Logit": (lambda: smf.logit("hit" + terms, data).fit(disp=0), "x"),
        "Logit, dated": (lambda: smf.logit("hit" + terms, dated).fit(disp=0), "x"),
        "GLM": (lambda: smf.glm("count" + terms, data, family=sm.families.Poisson()).fit(), "x"),
    }
    dear = {
        "OLS, fixed effects": (lambda: smf.ols("y ~ x + C(pair)", data[:500]).fit(), "x"),
        "NegativeBinomial": (lambda: smf.negativebinomial("count" + terms, data).fit(disp=0), "x"),
        "RLM": (lambda: smf.rlm("y" + terms, data).fit(), "x"),
        "QuantReg": (lambda: smf.quantreg("y" + terms, data).fit(), "x"),
        "MixedLM": (
            lambda: smf.mixedlm("I(y + group % 2)" + terms, data, groups="group").fit(),
            "x",
        ),
        "GEE": (lambda: smf.gee("y" + terms, "group", data).fit(), "x"),
        "PHReg": (lambda: smf.phreg("wait" + terms, data).fit(), "x"),
        "GLSAR": (lambda: smf.glsar("y" + terms, data).iterative_fit(), "x"),
        "AutoReg": (lambda: sm.tsa.AutoReg(data["y"], 2, exog=data[["x", "z"]]).fit(), "x"),
        "ARIMA": (lambda: sm.tsa.ARIMA(data["y"], data[["x"]], (1, 0, 0)).fit(), "x"),
    }
    return quick | dear if len(data) <= 1000 else quick


def time_fit(fit, term):
    results = fit()
    build = partial(ssp.RegressionPower, results, term)
    fitting, building = best(fit), best(build)
    planning = best(lambda: build().plan(effect_size=0.5, alpha=0.05, power=0.8))
    times = {"fit ms": fitting, "build ms": building, "build and plan ms": planning}
    return {name: 1e3 * time for name, time in times.items()} | {"x fit": fitting / building}


def table():
    """Milliseconds to fit a pilot, and to build a RegressionPower from the fit."""
    return pd.DataFrame(
        {
            f"{name}, {nobs:,} rows": time_fit(*case)
            for nobs in (1000, 100_000)
            for name, case in fits(pilot(nobs)).items()
        }
    ).T
