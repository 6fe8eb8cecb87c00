import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, stats

from samplesize_power.dependence.products import PairEstimate
from samplesize_power.dependence.serial.estimator import Status

STEPS = np.arange(300)


def pairs(count, n, ar=(1, -0.8), rho=0.0):
    noise = np.random.default_rng(0).normal(size=(2, count, n + 300))
    x, other = signal.lfilter([1], ar, noise)[..., 300:]
    return zip(x, rho * x + np.sqrt(1 - rho**2) * other, strict=True)


def true_factor(m, product):
    return 2 * np.maximum(1 - STEPS / m, 0) @ product**STEPS - 1


@pytest.mark.parametrize(
    ("ar", "observed"),
    [
        ([1, -0.9], True),
        ([1, 0, 0, 0, 0, 0, 0, -0.8], True),
        ([1, -1.56, 0.81], True),
        ([1, -0.9], STEPS // 60 % 2 == 0),
    ],
    ids=["persistent", "weekly", "cyclic", "gaps"],
)
def test_the_test_holds_its_size(ar, observed):
    pvalues = [
        PairEstimate(np.where(observed, x, np.nan), y).pvalue() for x, y in pairs(1200, 300, ar)
    ]
    assert 0.02 <= np.mean(np.less(pvalues, 0.05)) <= 0.065


def test_the_interval_covers_a_strong_correlation():
    lower, upper = np.transpose(
        [PairEstimate(x, y).conf_int() for x, y in pairs(1000, 300, rho=0.9)]
    )
    assert 0.93 <= np.mean((lower < 0.9) & (upper > 0.9)) <= 0.97


@pytest.mark.parametrize("rho", [0, 0.9])
@pytest.mark.parametrize("share", [1, 0.5])
def test_the_factor_is_that_of_the_product_of_the_autocorrelations(rho, share):
    observed = np.random.default_rng(1).random(4000) < share
    results = [PairEstimate(x, np.where(observed, y, np.nan)) for x, y in pairs(20, 4000, rho=rho)]
    for m in 1, 2, 30, 1e9:
        found = np.median([result.inflation(m, 0) for result in results])
        assert found == pytest.approx(true_factor(m, 0.64), rel=0.08)
    errors = np.log([result.inflation(1e9, 0) for result in results])
    assert 0.5 < results[0].log_inflation_se(1e9, 0) / errors.std() < 2


def test_independent_values_give_what_pearsonr_gives():
    x, y = next(pairs(1, 20000, [1], rho=0.015))
    result = PairEstimate(x, y)
    assert result.correlation == pytest.approx(stats.pearsonr(x, y).statistic)
    assert result.conf_int() == pytest.approx(stats.pearsonr(x, y).confidence_interval(), abs=3e-4)
    for ours, theirs in ("two-sided",) * 2, ("larger", "greater"), ("smaller", "less"):
        expected = stats.pearsonr(x, y, alternative=theirs).pvalue
        assert result.pvalue(ours) == pytest.approx(expected, abs=0.01)


def test_the_interval_touches_zero_at_the_p_value():
    result = PairEstimate(*next(pairs(1, 300, rho=0.3)))
    assert result.conf_int(result.pvalue())[0] == pytest.approx(0, abs=1e-9)


def test_order_units_padding_and_pickling_change_nothing():
    x, y = next(pairs(1, 500, rho=0.3))
    padded = [np.pad(series, (40, 9), constant_values=np.nan) for series in (y * 1e200, x + 1e9)]
    plain, changed = PairEstimate(x, y), pickle.loads(pickle.dumps(PairEstimate(*padded)))
    assert changed.ess == pytest.approx(plain.ess, rel=1e-5)
    assert changed.inflation(50, 0) == pytest.approx(plain.inflation(50, 0), rel=1e-5)


def test_a_season_in_both_is_flagged():
    x, y = next(pairs(1, 4000))
    season = 3 * np.sin(np.arange(4000) / 10)
    assert "seasons=" in PairEstimate(x + season, y + season).caveat(0)
    assert PairEstimate(x, y).caveat(0) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(
        float,
        st.tuples(st.just(2), st.integers(0, 60)),
        elements=st.sampled_from([np.nan, 0.0, 1.0]) | st.floats(-1e300, 1e300),
    )
)
def test_any_input_gives_a_possible_result_or_a_reason(values):
    result = PairEstimate(*values)
    figures = [result.ess, *result.inflation(np.array([1, 5.5, 1e15]), 0), result.pvalue()]
    if result.status in (Status.CONSTANT, Status.TOO_FEW):
        assert np.isnan(figures).all()
        assert result.caveat(0)
    else:
        assert np.isfinite(figures).all()
        assert min(figures[:-1]) > 0
        assert result.conf_int()[0] <= result.correlation + 1e-12 <= result.conf_int()[1] + 2e-12
