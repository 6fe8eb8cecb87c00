import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, stats
from statsmodels import datasets
from statsmodels.tsa import stattools
from statsmodels.tsa.arima_process import arma_acf

from benchmarks.processes import fractional, long_memory
from samplesize_power.dependence.serial import blocks
from samplesize_power.dependence.serial.estimator import Status, estimate

METHODS = pytest.mark.parametrize("method", ["auto", "sample"])
SIZES = np.array([1, 2, 7.5, 30, 365, 1e4, 1e15])
WEEKLY = [1, 0, 0, 0, 0, 0, 0, -0.8]


def arma(n, k=1, ar=(1, -0.8), ma=(1,)):
    noise = np.random.default_rng(0).normal(size=(n + 2000, k))
    return signal.lfilter(ma, ar, noise, axis=0)[2000:]


def true_factor(m, ar=(1, -0.8), ma=(1,)):
    acf = arma_acf(ar, ma, min(int(m), 3000))
    return 2 * (1 - np.arange(len(acf)) / m) @ acf - 1


def figures(result, series=0):
    shown = [result.record_inflation, result.df, result.nobs, result.status]
    curves = [result.inflation(SIZES, series), result.log_inflation_se(SIZES, series)]
    return np.concatenate([np.array(shown)[:, series], *curves])


def window_factor(series, m):
    return m * pd.Series(series).rolling(m).mean().var(ddof=0) / np.var(series)


@pytest.mark.parametrize(
    ("ar", "ma"),
    [
        ([1], [1]),
        ([1, -0.9], [1]),
        ([1, 0.8], [1]),
        ([1], [1, -0.6]),
        ([1, -0.9], [1, -0.7]),
        ([1, -1.56, 0.81], [1]),
        ([1], [1] * 40),
        (WEEKLY, [1]),
        ([1, *[0] * 51, -0.5], [1]),
    ],
)
def test_the_factor_is_right_at_every_size(ar, ma):
    result = estimate(arma(20000, 10, ar, ma))
    for m in 1, 2, 5, 30, 100, 1000, 20000, 1e9:
        found = np.median(result.inflation(m, np.arange(10)))
        assert found == pytest.approx(true_factor(m, ar, ma), rel=0.12)
    assert result.inflation(20000, np.arange(10)) == pytest.approx(result.record_inflation)


@pytest.mark.parametrize(("ar", "n", "ess"), [([1, 0.8], 1000, 8960), (WEEKLY, 365, 44)])
def test_alternating_and_weekly_series_of_modest_length(ar, n, ess):
    assert np.median(n / estimate(arma(n, 100, ar)).record_inflation) == pytest.approx(ess, rel=0.3)


@pytest.mark.parametrize(("rate", "n"), [(0, 365), (0.9, 365), (-0.5, 1000), (0.7, 100)])
def test_intervals_cover(rate, n):
    result = estimate(arma(n, 1000, [1, -rate]))
    covered = abs(result.mean) < result.std_error * stats.t.isf(0.025, result.df)
    assert 0.935 < covered.mean() < 0.98


def test_intervals_cover_for_rare_events():
    result = estimate((np.random.default_rng(0).random((500, 2000)) < 0.01).astype(float))
    missed = abs(result.mean - 0.01) > result.std_error * stats.t.isf(0.025, result.df)
    assert missed.mean() < 0.05


def test_the_stated_error_does_not_understate_the_real_one():
    result = estimate(arma(1000, 200))
    for m in 10, 100, 1e6:
        errors = np.log(result.inflation(m, np.arange(200)) / true_factor(m))
        assert (
            1
            < np.sqrt(np.mean(result.log_inflation_se(m, np.arange(200)) ** 2) / np.mean(errors**2))
            < 3
        )


STEPS = np.arange(4000)


@pytest.mark.parametrize(
    "observed",
    [
        np.random.default_rng(1).random(4000) < 0.5,
        STEPS // 300 % 3 != 1,
        STEPS % 7 < 5,
        STEPS % 2 == 0,
        (STEPS < 500) | (STEPS >= 3500),
    ],
    ids=["scattered", "stretches", "weekends", "every other", "two ends"],
)
def test_gaps_keep_their_place_in_time(observed):
    result = estimate(np.where(observed[:, None], arma(4000, 30), np.nan))
    pairs = signal.correlate(1.0 * observed, 1.0 * observed)[3999:]
    assert (result.nobs == observed.sum()).all()
    assert np.median(result.record_inflation) == pytest.approx(
        2 * pairs @ 0.8**STEPS / pairs[0] - 1, rel=0.1
    )
    for m in 2, 10, 1e6:
        found = np.median(result.inflation(m, np.arange(30)))
        assert found == pytest.approx(true_factor(m), rel=0.1)


@METHODS
@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        (lambda x: x + 1e9, 1e-4),
        (lambda x: x * 1e200, 1e-8),
        (lambda x: x * -1e-200, 1e-8),
        (lambda x: np.pad(x, ((777, 9000), (0, 0)), constant_values=np.nan), 1e-8),
    ],
    ids=["offset", "huge", "tiny", "padded"],
)
def test_units_and_padding_change_nothing(change, tolerance, method):
    values = arma(1000)
    assert figures(estimate(change(values), method)) == pytest.approx(
        figures(estimate(values, method)), rel=tolerance, abs=tolerance
    )


def test_the_mean_and_spread_are_in_the_units_of_the_data():
    values = arma(500)
    result = estimate(values * 1e300)
    assert result.mean == pytest.approx(values.mean() * 1e300)
    assert result.std == pytest.approx(values.std(ddof=1) * 1e300)
    assert result.std_error == pytest.approx(
        result.std * np.sqrt(result.record_inflation / 500), 0.02
    )


@METHODS
@pytest.mark.parametrize("order", ["C", "F"])
def test_each_column_gives_what_it_gives_alone(order, method):
    values = np.array(arma(3000, 8), order=order)
    values[:2950, 1] = values[20:, 2] = values[::3, 3] = values[3:, 5] = values[:, 6] = np.nan
    values[:, 4] = 0.1
    values[701:, 7] = values[100:200, 7] = np.nan
    values.flags.writeable = False
    together = estimate(values, method)
    for column in range(8):
        alone = figures(estimate(values[:, [column]], method))
        # The longest column decides which whole sizes the sample method tabulates.
        assert figures(together, column) == pytest.approx(alone, 1e-3, 1e-7, nan_ok=True)
    assert together.status[4:7].tolist() == [Status.CONSTANT, Status.TOO_FEW, Status.TOO_FEW]
    assert np.isnan(together.inflation(10, np.arange(8))).nonzero()[0].tolist() == [4, 5, 6]
    assert "constant" in together.caveat(4)
    assert "too few values: 3" in together.caveat(5)
    assert together.caveat(0) is None


def test_columns_keep_their_order_across_batches():
    values = arma(60, 600)
    assert figures(estimate(values), 599) == pytest.approx(figures(estimate(values[:, -1:])))


def test_the_estimate_is_small_and_survives_pickling():
    result = estimate(arma(200_000))
    stored = pickle.dumps(result)
    assert len(stored) < 20_000
    assert figures(pickle.loads(stored)) == pytest.approx(figures(result))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: arma(30, 50),
        lambda: arma(2000, 50, [1, -1]),
        lambda: arma(2000, 50, [1]) + np.linspace(0, 1, 2000)[:, None],
        lambda: long_memory(0.4).draw(np.random.default_rng(0), 2000, 50),
    ],
    ids=["short", "random walk", "faint trend", "long memory"],
)
def test_a_record_too_short_for_its_memory_is_flagged_and_worth_little(draw):
    result = estimate(draw())
    assert (result.status == Status.UNRELIABLE).mean() >= 0.9
    assert np.median(result.record_inflation) > min(result.nobs[0] / 10, 20)


@pytest.mark.parametrize(
    ("ar", "n"), [([1], 100), ([1, -0.8], 365), (WEEKLY, 1000), ([1, -0.95], 5000)]
)
def test_ordinary_series_are_seldom_flagged(ar, n):
    assert (estimate(arma(n, 200, ar)).status == Status.FINE).mean() >= 0.98


awkward = arrays(
    float,
    st.tuples(st.integers(0, 120), st.integers(1, 2)),
    elements=st.sampled_from([np.nan, 0.0, 1.0]) | st.floats(-1e300, 1e300),
)
regular = st.builds(
    lambda pattern, n: np.resize(pattern, (n, 1)),
    st.lists(st.sampled_from([np.nan, 0.0, 1.0, -2.5]), min_size=1, max_size=9),
    st.integers(8, 3000),
)


@METHODS
@settings(derandomize=True, max_examples=60, deadline=None)
@given(awkward | regular)
@example(values=np.resize([0.0, 1.0], (8, 1)))
def test_any_input_gives_a_possible_factor_or_a_reason(method, values):
    result = estimate(values, method)
    for series, status in enumerate(result.status):
        factor = result.inflation(SIZES, series)
        if status in (Status.CONSTANT, Status.TOO_FEW):
            assert np.isnan([*factor, result.record_inflation[series]]).all()
        else:
            assert factor[0] == pytest.approx(1)
            assert ((factor > 0) & (factor <= SIZES * 1.000001)).all()
            assert 0 < result.record_inflation[series] < result.nobs[series]
            assert np.isfinite([*result.log_inflation_se(SIZES, series), result.df[series]]).all()


def test_the_sample_method_is_the_plain_formula_on_short_windows():
    values = arma(900)
    result, acf = estimate(values, "sample"), stattools.acf(values[:, 0], nlags=300)
    for m in 2, 30, 211, 300:
        assert result.inflation(m, 0) == pytest.approx(2 * (1 - np.arange(m) / m) @ acf[:m] - 1)


def test_the_sample_method_does_not_collapse_at_the_length_of_the_record():
    result = estimate(arma(365, 100, [1, -0.9]), "sample")
    assert result.inflation(365, np.arange(100)) == pytest.approx(result.record_inflation)
    assert np.median(result.record_inflation) == pytest.approx(true_factor(365, [1, -0.9]), 0.15)


def test_the_frost_warning_agrees_with_its_window_variances(real_data):
    low = pd.read_csv(real_data / "graz_klima_daily.csv")["tmin"].to_numpy()
    loss = ((low[:-1] < 1) != (low[1:] < 0)).astype(float)[:, None]
    found = estimate(loss).inflation(np.array([7, 30, 90, 180, 365]), 0)
    assert found == pytest.approx([2.38, 5.44, 9.61, 9.47, 1.56], rel=0.15)
    assert estimate(loss, "sample").inflation(30, 0) == pytest.approx(5.4437, abs=5e-5)


@pytest.mark.parametrize(
    ("load", "sizes"),
    [
        (lambda: datasets.elnino.load().data.iloc[:, 1:].to_numpy().ravel(), [3, 6, 12, 24, 60]),
        (lambda: datasets.sunspots.load().endog.to_numpy(), [3, 5, 11, 22]),
        (lambda: np.diff(datasets.co2.load().data["co2"].to_numpy()[1430:]), [4, 13, 26]),
    ],
    ids=["elnino", "sunspots", "co2 changes"],
)
def test_seasonal_records_agree_with_their_window_variances(load, sizes):
    series = load()
    found = estimate(series[:, None]).inflation(np.array(sizes), 0)
    assert found == pytest.approx([window_factor(series, m) for m in sizes], rel=0.15)


@pytest.mark.parametrize("hurst", [0.65, 0.8])
def test_long_memory_grows_with_the_size_within_the_record_and_past_it(hurst):
    result = estimate(fractional(hurst).draw(np.random.default_rng(0), 10_000, 30))
    for m, tolerance in (100, 0.1), (10_000, 0.35), (100_000, 0.5):
        found = np.median(result.inflation(m, np.arange(30)))
        assert found == pytest.approx(m ** (2 * hurst - 1), rel=tolerance)
    assert (
        result.log_inflation_se(1e6, np.arange(30)) > result.log_inflation_se(1e4, np.arange(30))
    ).all()


def test_short_memory_does_not_grow_past_the_record():
    result = estimate(arma(365, 100, [1, -0.3]))
    assert np.median(result.inflation(1e9, np.arange(100)) / result.record_inflation) < 1.03


@METHODS
def test_one_gap_changes_nothing_much_even_under_a_strong_cycle(method):
    values = 3 * np.sin(np.arange(9000)[:, None] / 4) + arma(9000, 1, [1, -0.998]) / 10
    whole = figures(estimate(values, method))
    values[4000] = np.nan
    assert figures(estimate(values, method)) == pytest.approx(whole, rel=0.03, abs=0.01)


def test_one_gap_leaves_the_slow_memory_of_hourly_rentals(real_data):
    counts = pd.read_csv(real_data / "bikeshare_dc_hour.csv")[["cnt"]].to_numpy(float, copy=True)
    whole = estimate(counts).inflation(1e6, 0)
    counts[5000] = np.nan
    assert estimate(counts).inflation(1e6, 0) == pytest.approx(whole, rel=0.02)


@pytest.mark.parametrize("period", [7.3, 37.3, 365])
def test_a_cycle_that_is_left_in_is_covered(period):
    phases = np.arange(1000)[:, None] / period + np.linspace(0, 1, 60)
    result = estimate(30 * np.sin(2 * np.pi * phases) + arma(1000, 60, [1]))
    assert np.mean(abs(result.mean) < result.std_error * stats.t.isf(0.025, result.df)) > 0.93


@pytest.mark.parametrize(
    ("draw", "kurtosis"), [("standard_normal", 3), ("laplace", 6), ("standard_exponential", 9)]
)
def test_the_doubt_about_the_variance_follows_the_kurtosis(draw, kurtosis):
    values = getattr(np.random.default_rng(0), draw)(size=(4000, 40))
    values[::2, :20] = np.nan
    result = estimate(values)
    expected = np.sqrt((kurtosis - 1) / result.nobs)
    assert np.median(result.variance_error / expected) == pytest.approx(1, abs=0.1)
    assert result.log_variance_se(1, np.arange(40)) == pytest.approx(result.variance_error)


def test_a_value_that_carries_most_of_the_variance_is_named():
    values = arma(3000, 3, [1, -0.9]) * np.sqrt(0.19)
    values[:7, 0], values[1234, 0], values[0, 1] = np.nan, -100, 20
    result = estimate(values)
    assert result.outlier.tolist() == [1234, -1, -1]
    assert result.unreliable.tolist() == [True, False, False]
    assert "at position 1,234" in result.caveat(0)
    assert re.search(r"on Monday.*lies (9|10)\d standard dev", result.caveat(0, "on Monday"))
    assert "standard dev" not in estimate(1.0 * (np.arange(100) == 5)[:, None]).caveat(0)


@pytest.mark.parametrize(
    ("values", "cause", "advice"),
    [
        (arma(500, 1, [1]) + np.linspace(0, 2, 500)[:, None], "trend", "trend_test"),
        (arma(9, 1, [1]), "short", "longer record"),
        (fractional(0.75).draw(np.random.default_rng(0), 8000, 1), "long memory", "allows for"),
    ],
)
def test_the_advice_fits_the_cause(values, cause, advice):
    result = estimate(values)
    assert result.cause(0) == cause
    assert advice in result.caveat(0)


@pytest.mark.parametrize(("outage", "after"), [(1000, 1), (14_200, 1), (30_000, 20), (50_000, 400)])
def test_a_long_outage_adds_nothing_to_the_values_around_it(outage, after):
    values = arma(400 + outage + after, 12, [1, -0.5])
    values[400:-after] = np.nan
    result, closed = estimate(values), estimate(np.vstack([values[:400], values[-after:]]))
    assert result.record_inflation == pytest.approx(closed.record_inflation, rel=0.4)
    for m in 1000, 1e6:
        ratio = result.inflation(m, np.arange(12)) / closed.inflation(m, np.arange(12))
        assert np.median(ratio) == pytest.approx(1, abs=0.1)


def test_a_bare_estimate_has_the_same_sizes_and_caveats():
    values = arma(400, 4)
    values[100, 1], values[:, 2] = 1e3, values[:, 2].cumsum()
    full, bare = estimate(values), estimate(values, bare=True)
    assert bare.record_inflation.tolist() == full.record_inflation.tolist()
    assert [bare.cause(i) for i in range(3)] == [None, "outlier", "trend"]
    assert [bare.caveat(i) for i in range(4)] == [full.caveat(i) for i in range(4)]
    assert np.isnan(bare.df).all()


@pytest.mark.parametrize(("n", "k"), [(5, 2), (1499, 9), (1505, 9), (32_001, 1), (70_007, 2)])
def test_lag_products_are_the_same_by_dot_products_and_by_matrices(n, k):
    values = arma(n, k)
    deviations = values - values.mean(axis=0)
    expected = [(deviations[lag:] * deviations[: max(n - lag, 0)]).sum(axis=0) for lag in range(25)]
    products = blocks.summarise(blocks.centre(values)).products[:, 0]
    assert products == pytest.approx(np.array(expected), rel=1e-9)
