"""The contract of the door: every feature gives one answer for the same data in every form."""

from functools import cache

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import xarray as xr
from scipy.signal import lfilter

import samplesize_power as ssp

N = 240
RNG = np.random.default_rng(3)
DAYS, ORDER = pd.date_range("2020-01-01", periods=N, name="day"), RNG.permutation(N)
X, Y = lfilter([1], [1, -0.5], RNG.normal(size=(2, N)))
HITS, OTHER_HITS, GROUPS = 1.0 * (X > -1), 1.0 * (X + Y > -1), 1.0 * (np.arange(N) // 6)
ASK = {"effect_size": 0.3, "alpha": 0.05, "power": 0.8}


def gappy(values):
    return np.where(np.arange(N) % 17 == 5, np.nan, values)


def neighbours(sample):
    """Give a p-value that depends on the order of the rows."""
    values = np.asarray(sample.select_dtypes("number") if sample.ndim > 1 else sample).ravel()
    return float(np.nanmean(values[1:] * values[:-1]) < 0.5)


def error_rate(truth, guess):
    return np.mean(truth != guess)


def simulated(x):
    return ssp.SimulatedPower(neighbours, x, block=20, n_sims=100).power(nobs=40, alpha=0.05)


#: Forms that keep the rows in order.
PLAIN = {
    "list": lambda v: [None if np.isnan(value) else value for value in v.tolist()],
    "masked": lambda v: np.ma.array(np.nan_to_num(v, nan=1.0), mask=np.isnan(v)),
    "nullable": lambda v: pd.Series(v, dtype="Float64"),
    "polars": lambda v: pl.Series(v, nan_to_null=True),
    "arrow": lambda v: pa.chunked_array([pa.array(v, from_pandas=True)]),
    "xarray": xr.DataArray,
    "dask": dask.array.from_array,
}


def shuffled(index, seed):
    return lambda v: pd.Series(v, index).sample(frac=1, random_state=seed)


def frame(v, seed, days=DAYS):
    return pd.DataFrame({"day": days, "v": v}).sample(frac=1, random_state=seed, ignore_index=True)


#: Forms with times, in which each argument has its rows in an order of its own.
DATED = {
    "date index": lambda v, seed: shuffled(DAYS, seed)(v),
    "periods": lambda v, seed: shuffled(DAYS.to_period(), seed)(v),
    "zoned": lambda v, seed: shuffled(DAYS.tz_localize("Asia/Tokyo"), seed)(v),
    "ISO text": lambda v, seed: shuffled(DAYS.strftime("%Y-%m-%d"), seed)(v),
    "years": lambda v, seed: shuffled(np.arange(1780, 1780 + N), seed)(v),
    "dict of dates": lambda v, seed: shuffled(DAYS.date, seed)(v).to_dict(),
    "xarray": lambda v, seed: shuffled(DAYS, seed)(v).to_xarray(),
}
FRAMES = {
    "date column": frame,
    "text column": lambda v, seed: frame(v, seed, DAYS.strftime("%Y-%m-%d")),
    "polars frame": lambda v, seed: pl.from_pandas(frame(v, seed, DAYS.tz_localize("CET"))),
    "lazy polars": lambda v, seed: pl.from_pandas(frame(v, seed)).lazy(),
    "arrow table": lambda v, seed: pa.table(frame(v, seed, DAYS.date)),
}
DATED |= FRAMES

E = ssp.EffectiveSampleSize
#: Each feature's answer as a function of its data, and those data.
FEATURES = {
    "effective_sample_size": (ssp.effective_sample_size, gappy(X)),
    "EffectiveSampleSize": (lambda x: E(x).std_error, gappy(X)),
    "dependence": (lambda x: ssp.TTestPower(dependence=x).solve_power(**ASK), gappy(X)),
    "dependence of a pair": (
        lambda x, y: ssp.CorrelationExactPower(dependence=(x, y)).solve_power(**ASK),
        gappy(X),
        Y,
    ),
    "correlation_test": (lambda x, y: ssp.correlation_test(x, y).pvalue, gappy(X), Y),
    "mean_test": (lambda x: ssp.mean_test(x).pvalue, gappy(X)),
    "paired mean_test": (lambda x, y: ssp.mean_test(x, y, paired=True).pvalue, gappy(X), Y),
    "trend_test": (lambda x: ssp.trend_test(x).pvalue, gappy(X)),
    "from_clusters": (lambda x, groups: E.from_clusters(x, groups).ess, gappy(X), gappy(GROUPS)),
    "from_weights": (lambda weights: E.from_weights(weights).ess, abs(X)),
    "conf_int": (ssp.HoeffdingPower().conf_int, gappy(HITS)),
    "from_scores": (
        lambda a, b: ssp.McNemarPower.from_scores(a, b).discordance,
        gappy(HITS),
        OTHER_HITS,
    ),
    "SimulatedPower": (simulated, gappy(X)),
    "MeansPower": (
        lambda x, y: ssp.MeansPower.from_pilot(x, covariates=y).solve_power(**ASK),
        gappy(X),
        X + Y,
    ),
    "MetricPower": (
        lambda truth, guess: ssp.MetricPower(
            error_rate, truth, guess, dependence=1
        ).solve_precision(nobs=500, alpha=0.05),
        gappy(HITS),
        OTHER_HITS,
    ),
    "StagedExperiment": (
        lambda a, b: ssp.StagedExperiment(2000).decide(a, b).evidence["difference"],
        X,
        Y,
    ),
    "StagedEvaluation": (lambda losses: ssp.StagedEvaluation(0.1).decide(losses).estimate, HITS),
    "RegressionPower": (
        lambda time: ssp.RegressionPower(FIT, 1, time=time).solve_power(**ASK),
        1.0 * ORDER,
    ),
    "fill_distance": (lambda points: ssp.fill_distance(points).lower, X),
    "LearningCurve": (
        lambda sizes, errors: ssp.LearningCurve(sizes, errors).floor,
        10 * (1 + GROUPS // 8),
        gappy(0.1 + (1 + GROUPS // 8) ** -0.5 + X / 100),
    ),
}
FIT = sm.OLS(X[ORDER], sm.add_constant(Y[ORDER])).fit()
#: These take no series, so dates have no place in their data.
UNDATED = ("RegressionPower", "StagedEvaluation", "fill_distance")
#: These hand the values to the user's function, which may take text.
ANY_VALUES = ("SimulatedPower", "MetricPower")


@cache
def expected(feature, dated=False):
    answer, *data = FEATURES[feature]
    return np.ravel(answer(*(pd.Series(values, DAYS) if dated else values for values in data)))


@pytest.mark.parametrize("form", PLAIN)
@pytest.mark.parametrize("feature", FEATURES)
def test_the_container_does_not_matter(feature, form):
    answer, *data = FEATURES[feature]
    found = answer(*map(PLAIN[form], data))
    np.testing.assert_allclose(np.ravel(found), expected(feature), rtol=1e-6)


@pytest.mark.parametrize("form", DATED)
@pytest.mark.parametrize("feature", [name for name in FEATURES if name not in UNDATED])
def test_times_order_and_pair_the_rows(feature, form):
    answer, *data = FEATURES[feature]
    given = [DATED[form](values, seed) for seed, values in enumerate(data)]
    if feature == "from_clusters" and form in FRAMES:  # whose dates could be the clusters
        with pytest.raises(ValueError, match="groups must have one value a row"):
            answer(*given)
        return
    found, rtol = answer(*given), 0.06 if feature == "MetricPower" else 1e-6  # which resamples
    np.testing.assert_allclose(np.ravel(found), expected(feature, dated=True), rtol)


@pytest.mark.parametrize("feature", [name for name in FEATURES if name not in ANY_VALUES])
def test_a_cell_of_text_is_quoted(feature):
    answer, first, *others = FEATURES[feature]
    with pytest.raises(ValueError, match="'n/a'"):
        answer(pd.Series([*first[:-1], "n/a"]), *others)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_callers_data_are_left_alone(feature):
    answer, *data = FEATURES[feature]
    frozen = [np.broadcast_to(values, N) for values in data]  # which cannot be written to
    np.testing.assert_allclose(np.ravel(answer(*frozen)), expected(feature))
