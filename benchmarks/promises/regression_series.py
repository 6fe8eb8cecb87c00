"""Plan from fits to one series, and refit the planned studies."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import linalg, signal, special, stats

from benchmarks.promises.regression import (
    FAMILIES,
    Kind,
    ar1,
    by_margin,
    design,
    figures,
)


def hac(nobs):
    return {"cov_type": "HAC", "cov_kwds": {"maxlags": int(1.3 * nobs**0.5)}}


def serial(chance, nobs, effect, phi=0.6, robust=True):
    x = ar1(phi, chance.normal(nobs))
    model = sm.OLS(effect * x + chance.series(phi, x), design(x))
    return model.fit(**hac(nobs) if robust else {})


def serial_logit(chance, nobs, effect, robust=True):
    x = ar1(0.7, chance.normal(nobs))
    hits = special.ndtr(chance.series(0.7, x)) > special.expit(1 - effect * x)
    return sm.Logit(1.0 * hits, design(x)).fit(disp=0, **hac(nobs) if robust else {})


def wandering(chance, nobs):
    return ar1(0.6, chance.normal(nobs))


def step(chance, nobs):
    return 1.0 * (np.arange(nobs) >= 200)


def trend(chance, nobs):
    return np.arange(nobs) / 100


def ramp(chance, nobs):
    return np.maximum(np.arange(nobs) - 200, 0) / 100


def episodes(chance, nobs):
    return 1.0 * ((np.arange(nobs) + 45) % 80 < 10)


def ols(y, x):
    return sm.OLS(y, design(x)).fit()


def gls(y, x):
    return sm.GLS(y, design(x), linalg.toeplitz(0.5 ** np.arange(len(x)))).fit()


def glsar(y, x):
    return sm.GLSAR(y, design(x), 1).iterative_fit(2)


def arima(y, x, cov_type=None):
    model = sm.tsa.ARIMA(y, design(x), order=(1, 0, 0), trend="n", concentrate_scale=True)
    return model.fit(cov_type=cov_type)


def drifting(y, x):
    return sm.tsa.SARIMAX(y.cumsum(), x.cumsum(), order=(1, 1, 0)).fit(disp=0)


def series(regressor, fit):
    def draw(chance, nobs, effect):
        x = regressor(chance, nobs)
        return fit(effect * x + chance.series(0.5, x), x)

    return draw


def counted_step(chance, nobs, effect):
    x = step(chance, nobs)
    counts = stats.poisson.ppf(special.ndtr(chance.series(0.4, x)), 5 * np.exp(effect * x))
    return sm.Poisson(counts, design(x)).fit(disp=0)


def daily_shares(chance, nobs, effect):
    x = wandering(chance, nobs // 50)
    chances = special.expit(effect * x + 0.3 * chance.series(0.6, x))
    days, trials = pd.date_range("2020", periods=len(x)), np.full(len(x), 50)
    observed = pd.Series(chance.rng.binomial(50, chances) / 50, days)
    return sm.GLM(observed, pd.DataFrame(design(x), days), FAMILIES.Binomial(), freq_weights=trials)


def autoregression(chance, nobs, effect):
    x = ar1(0.8, chance.normal(nobs))
    y = signal.lfilter([1], [1, -0.5], effect * x + chance.noise(x - x.mean()))
    return sm.tsa.AutoReg(y, 1, exog=x).fit()


def by_day(model):
    return sm.GLM(model.endog, model.exog, model.family).fit(**hac(len(model.endog)))


def time_series(rng, effort):
    fixed = {"rejects": by_margin, "timed": True}
    kinds = [
        *(
            Kind(
                f"OLS, AR({phi})",
                partial(serial, phi=phi, robust=False),
                0.2,
                400,
                final=partial(serial, phi=phi),
                timed=True,
            )
            for phi in (0.5, 0.8)
        ),
        Kind("OLS, HAC", serial, 0.2, 400),
        Kind(
            "Logit, AR(0.7)",
            partial(serial_logit, robust=False),
            0.3,
            300,
            2000,
            final=serial_logit,
            timed=True,
        ),
        Kind("OLS, a step", series(step, ols), 0.65, 200, 214, **fixed),
        Kind("OLS, a trend", series(trend, ols), 0.2, 200, 300, **fixed),
        Kind("OLS, a change of slope", series(ramp, ols), 0.6, 200, 240, **fixed),
        Kind("OLS, a few episodes", series(episodes, ols), 0.45, 300, 400, **fixed),
        Kind("Poisson, a step", counted_step, -0.35, 200, 230, **fixed),
        Kind(
            "GLM, dated shares with freq_weights",
            lambda *study: daily_shares(*study).fit(),
            0.1,
            200,
            40000,
            final=lambda *study: by_day(daily_shares(*study)),
        ),
        Kind("GLS, AR(0.5)", series(wandering, gls), 0.3, 300, 300),
        Kind("GLSAR", series(wandering, glsar), 0.25, 300),
        Kind("GLSAR, a step", series(step, glsar), 0.65, 400, 214),
        Kind("GLSAR, a trend", series(trend, glsar), 0.2, 300, 300),
        Kind(
            "AutoReg",
            autoregression,
            0.3,
            300,
            term=2,
            rejects=lambda results, plan: results.pvalues[2] < 0.05,
        ),
        Kind("ARIMA", series(wandering, arima), 0.25, 100, 600),
        Kind("ARIMA, a step", series(step, partial(arima, cov_type="oim")), 0.7, 100, 214),
        Kind("SARIMAX, differenced", series(wandering, drifting), 0.25, 100, 600),
    ]
    return figures(kinds, rng, effort)


SCENARIOS = [time_series]
