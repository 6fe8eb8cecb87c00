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
    design,
    figures,
)


def serial(chance, nobs, effect, phi):
    x = ar1(phi, chance.normal(nobs))
    return sm.OLS(effect * x + chance.series(phi, x), design(x)).fit()


def level(chance, nobs, effect):
    ones, days = np.ones(nobs), pd.date_range("2020", periods=nobs)
    noise = ar1(0.8, chance.noise(ar1(0.8, ones)[::-1]))
    return sm.OLS(pd.Series(effect + noise, days), pd.Series(ones, days)).fit()


def serial_logit(chance, nobs, effect):
    x = ar1(0.7, chance.normal(nobs))
    hits = special.ndtr(chance.series(0.7, x)) > special.expit(1 - effect * x)
    return sm.Logit(1.0 * hits, design(x)).fit(disp=0)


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


def arima(y, x):
    return sm.tsa.ARIMA(y, design(x), order=(1, 0, 0), trend="n", concentrate_scale=True).fit()


def drifting(y, x):
    return sm.tsa.SARIMAX(y.cumsum(), x.cumsum(), order=(1, 1, 0)).fit(disp=0)


def series(regressor, fit, is_whitened=False):
    def draw(chance, nobs, effect):
        x = regressor(chance, nobs)
        if not is_whitened:
            return fit(effect * x + chance.series(0.5, x), x)
        shocks = chance.noise(signal.lfilter([1, -0.5], 1, x - x.mean()))
        return fit(effect * x + ar1(0.5, shocks), x)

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
    exog = pd.DataFrame(design(x), days)
    return sm.GLM(observed, exog, FAMILIES.Binomial(), freq_weights=trials).fit()


def autoregression(chance, nobs, effect):
    x = ar1(0.8, chance.normal(nobs))
    y = signal.lfilter([1], [1, -0.5], effect * x + chance.noise(x - x.mean()))
    return sm.tsa.AutoReg(y, 1, exog=x).fit()


def time_series(rng, effort):
    whitened = partial(series, is_whitened=True)
    kinds = [
        Kind("OLS, the mean of 120 values of AR(0.8)", level, 0.3, 2500, 120),
        Kind("OLS, AR(0.5)", partial(serial, phi=0.5), 0.2, 2000, timed=True),
        Kind("OLS, AR(0.8)", partial(serial, phi=0.8), 0.2, 2000, timed=True),
        Kind("Logit, AR(0.7)", serial_logit, 0.3, 1200, 2000, timed=True, is_linear=False),
        Kind("OLS, a step", series(step, ols), 0.65, 1000, 214, timed=True),
        Kind("OLS, a trend", series(trend, ols), 0.2, 1000, 300, timed=True),
        Kind("OLS, a change of slope", series(ramp, ols), 0.6, 1000, 240, timed=True),
        Kind("OLS, a few episodes", series(episodes, ols), 0.45, 2500, 400, timed=True),
        Kind("Poisson, a step", counted_step, -0.35, 600, 230, timed=True, is_linear=False),
        Kind(
            "GLM, dated shares with freq_weights", daily_shares, 0.1, 1000, 40000, is_linear=False
        ),
        Kind("GLS, AR(0.5)", whitened(wandering, gls), 0.3, 4000, 300),
        Kind("GLSAR", whitened(wandering, glsar), 0.25, 4000),
        Kind("GLSAR, a step", whitened(step, glsar), 0.65, 2000, 214),
        Kind("GLSAR, a trend", whitened(trend, glsar), 0.2, 3500, 300),
        Kind("AutoReg", autoregression, 0.3, 2500, term=2, is_linear=False),
        Kind("ARIMA", whitened(wandering, arima), 0.25, 800, 600),
        Kind("ARIMA, a step", whitened(step, arima), 0.7, 600, 214),
        Kind("SARIMAX, differenced", whitened(wandering, drifting), 0.25, 800, 600),
    ]
    return figures(kinds, rng, effort)


SCENARIOS = [time_series]
