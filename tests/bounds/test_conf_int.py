import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

from samplesize_power import (
    BentkusPower,
    BernsteinPower,
    BinomialPower,
    EffectiveSampleSize,
    HoeffdingPower,
    UnreliableEstimateWarning,
)
from samplesize_power.bounds.sample import summarise

LOSS = np.tile([0, 1, 1, 0, 0], 100)
MARGIN = np.sqrt(np.log(40) / 1000)
GAPPED = [None, *map(bool, LOSS)]


@pytest.mark.parametrize(
    "data",
    [
        LOSS,
        LOSS.tolist(),
        LOSS.astype(bool),
        LOSS.astype(np.float16),
        GAPPED,
        pd.Series(GAPPED, dtype="boolean"),
        pd.Series([None, *LOSS], dtype="Int8"),
        pd.Series(LOSS, dtype="category"),
        np.ma.masked_equal([9, *LOSS], 9),
        pl.Series(GAPPED),
        pa.array(GAPPED),
    ],
)
def test_forms_of_one_series(data):
    assert HoeffdingPower().conf_int(data) == pytest.approx((0.4 - MARGIN, 0.4 + MARGIN))


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_row_for_each_column(form):
    half = np.where(np.arange(500) < 125, 1.0, np.nan)
    table = HoeffdingPower().conf_int(form({"a": LOSS, "b": half}))
    expected = {"lower": [0.4 - MARGIN, 1 - 2 * MARGIN], "upper": [0.4 + MARGIN, 1]}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected, ["a", "b"]))


@pytest.mark.parametrize(
    "settings", [{"n_models": 10}, {"population": 600}, {"dependence": 4}, {"bounds": (-1, 1)}]
)
def test_settings_carry_over(settings):
    model = HoeffdingPower(**settings)
    margin = model.solve_precision(nobs=500, alpha=0.1)
    assert model.conf_int(LOSS, 0.1) == pytest.approx((0.4 - margin, 0.4 + margin))


def test_bounds_pair_with_columns_by_label():
    model = HoeffdingPower(bounds=(0, pd.Series({"b": 10, "a": 1})))
    table = model.conf_int(pd.DataFrame({"a": LOSS, "b": 10 * LOSS}))
    assert table.loc["b"].tolist() == pytest.approx((10 * table.loc["a"]).tolist())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([0, 1.2], r"data=1\.2 is out of range"),
        ([-0.1, 1], r"data=-0\.1 is out of range"),
        ([0, np.inf], "infinite"),
        ([], "no values"),
        ({"a": [1, 0], "b": [np.nan, np.nan]}, "Column 'b' of data has no values"),
        (
            {"a": [1, 0], "b": ["x", "y"]},
            "Column 'b'.*it holds 'x'",
        ),
        (pd.date_range("2020", periods=3), "not real numbers"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(ValueError, match=message):
        HoeffdingPower().conf_int(data)


@pytest.mark.parametrize(
    "model", [HoeffdingPower(), BernsteinPower(0.09), BentkusPower((0, 0.1)), BinomialPower()]
)
@pytest.mark.filterwarnings("ignore:The data at .* contradict")
def test_coverage_by_enumeration(model):
    ones = np.arange(61)
    table = model.conf_int(np.arange(60)[:, None] < ones, alpha=0.1)
    rates = np.linspace(0, 0.1, 101)[:, None]
    covered = (table["lower"].to_numpy() <= rates) & (rates <= table["upper"].to_numpy())
    assert (stats.binom.pmf(ones, 60, rates) * covered).sum(axis=1).min() >= 0.9


def test_an_assumption_that_the_data_exceed_is_widened():
    assert BernsteinPower(0.2).conf_int(LOSS) == pytest.approx(BernsteinPower(0.24).conf_int(LOSS))
    assert BentkusPower((0, 0.35)).conf_int(LOSS) == BentkusPower((0, 0.4)).conf_int(LOSS)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (BinomialPower((0, 0.1)), LOSS, r"data contradict mean_range.* average 0\.4 "),
        (BinomialPower((0, 0.1)), {"a": 0 * LOSS, "b": LOSS}, "at 'b' contradict mean_range"),
        (BentkusPower((4, 5), (1, 5)), 1 + 4 * LOSS, "contradict mean_range"),
        (BernsteinPower(1, (0, 10)), 10 * LOSS, "contradict variance.* variance 24"),
    ],
)
def test_data_that_contradict_a_setting_are_named(model, data, message):
    with pytest.warns(UnreliableEstimateWarning, match=message):
        model.conf_int(data)


def test_dependent_data_contradict_less():
    lower, upper = BinomialPower((0, 0.25), dependence=20).conf_int(LOSS)
    assert lower < 0.25 < upper


@pytest.mark.parametrize("values", [[0, 1], [0, 1, np.nan], [0, 0.3, 1], [-2, 0.3, 1, np.nan]])
@pytest.mark.parametrize("n_columns", [1, 20])
def test_statistics_match_pandas(values, n_columns):
    data = pd.DataFrame(np.random.default_rng(0).choice(values, (12, n_columns)))
    data.iloc[:, 1:3] = [[0, 1][: n_columns - 1]] * 12
    fractions = (data.notna() & ~data.isin([0, 1])).sum()
    expected = data.count(), data.mean(), data.var(ddof=0), data.min(), data.max(), fractions
    np.testing.assert_allclose(list(summarise(data).values()), expected, atol=1e-14)


def test_clopper_pearson():
    assert BinomialPower().conf_int([True] * 40) == pytest.approx((0.911903, 1))
    assert BinomialPower().conf_int([0] * 40) == pytest.approx((0, 1 - 0.911903), abs=1e-6)
    expected = stats.binomtest(50, 125).proportion_ci(0.99)
    assert BinomialPower(n_models=5, dependence=4).conf_int(LOSS) == pytest.approx(expected)
    with pytest.raises(ValueError, match="0 and 1 only"):
        BinomialPower().conf_int([0, 0.99525])


@pytest.mark.parametrize("model", [HoeffdingPower, BinomialPower])
def test_pilot_columns_pair_with_data_by_label(model):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.random(4000) < 0.5, "b": (rng.random(400) < 0.5).repeat(10)})
    table = model(dependence=data[["b", "a"]]).conf_int(data)
    widths = table["upper"] - table["lower"]
    assert widths["b"] / widths["a"] == pytest.approx(np.sqrt(10), rel=0.25)


@pytest.mark.parametrize("mean_range", [(0, 0.05), (0, 0.15), (0.6, 0.9)])
def test_a_ranged_interval_keeps_the_planned_margin_and_covers(mean_range):
    model = BinomialPower(mean_range=mean_range)
    nobs = model.plan(margin=0.08, alpha=0.05).nobs
    counts = np.arange(nobs + 1)
    with warnings.catch_warnings(action="ignore"):
        lower, upper = model.conf_int(np.arange(nobs)[:, None] < counts).to_numpy().T
    credible = (counts / nobs >= mean_range[0]) & (counts / nobs <= mean_range[1])
    assert np.maximum(upper - counts / nobs, counts / nobs - lower)[credible].max() <= 0.08 + 1e-12
    # Coverage is least just outside some count's limit.
    rates = np.clip(np.r_[lower - 1e-9, upper + 1e-9], *mean_range)[:, None]
    covered = stats.binom.pmf(counts, nobs, rates) * ((lower <= rates) & (rates <= upper))
    assert covered.sum(axis=1).min() >= 0.95


def test_a_weighted_mean_is_refused_with_a_recipe_that_covers():
    weights = np.r_[np.full(1000, 1 / 1000), np.full(50, 1 / 50)]
    model = BinomialPower(dependence=EffectiveSampleSize.from_weights(weights))
    values = np.random.default_rng(0).random((2000, 1050)) < np.r_[np.full(1000, 0.8), [0.4] * 50]
    with pytest.raises(ValueError, match="weighted mean"):
        model.conf_int(values[0])
    margin = model.solve_precision(nobs=1050, alpha=0.05)
    assert margin == pytest.approx(0.07, abs=0.005)
    assert np.mean(abs(np.average(values, 1, weights) - 0.6) <= margin) > 0.94
