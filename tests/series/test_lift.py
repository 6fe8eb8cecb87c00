"""Launches on counts and on growth that compounds, as a lift and as a difference."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from samplesize_power import change_test
from samplesize_power.exceptions import UnusableSeriesWarning
from samplesize_power.series.compounding import poisson_rate

ASK = {"alpha": 0.05, "power": 0.8}
SCALES = ["difference", "relative"]


def counts(before, after, runs=100):
    rates = np.r_[[before] * 200, [after] * 14][:, None]
    return np.random.default_rng(0).poisson(rates, (214, runs))


def compound(length, runs, rate=0.005):
    shocks = np.random.default_rng(0).normal(0, 0.05, (length, runs))
    return 100 * np.exp(rate * np.arange(length)[:, None] + shocks)


@pytest.mark.parametrize(("before", "after"), [(0.5, 0), (20, 2), (2, 0.2), (0.1, 5)])
def test_a_count_that_falls_or_rises_is_found_and_covered(before, after):
    result = change_test(counts(before, after), 200, scale="relative")
    lower, upper = result.conf_int().T.to_numpy()
    assert np.mean(result.pvalue < 0.05) > 0.9
    assert np.mean((lower <= after / before - 1) & (after / before - 1 <= upper)) > 0.9


@given(st.floats(0.3, 20), st.floats(0.01, 0.5))
def test_the_ends_of_a_lift_are_the_nulls_that_are_just_rejected(ratio, alpha):
    x = counts(10, 10 * ratio, 1)[:, 0]
    for end in change_test(x, 200, scale="relative").conf_int(alpha):
        assert change_test(x, 200, scale="relative", null=end).pvalue == pytest.approx(alpha)


def test_a_prediction_that_may_be_zero_leaves_the_lift_open():
    x = np.r_[np.tile([1.01, -1], 50), np.tile([6.0, 4], 5)]
    lower, upper = change_test(x, 100, scale="relative", seasons=None).conf_int()
    assert 0 < lower < upper == np.inf


def test_a_null_in_per_cent_is_refused():
    with pytest.raises(ValueError, match=r"5% is -0\.05"):
        change_test(counts(5, 5), 200, scale="relative", null=-5)


def test_a_plan_for_a_large_rise_pays_for_its_noise():
    x = np.random.default_rng(0).gamma(3, size=(400, 200))
    result = change_test(x[:300, :20], 299, scale="relative")
    nobs = int(np.nanmedian(result.plan(effect_size=1, **ASK).nobs))
    x[300:] *= 2
    assert 0.78 < np.mean(change_test(x[: 300 + nobs], 300, scale="relative").pvalue < 0.05) < 0.96
    plan = change_test(x[:300, 0], 299, scale="relative").plan(effect_size=1, **ASK)
    assert plan.explain().loc["variance at the effect", "factor"] > 2


@pytest.mark.parametrize("scale", SCALES)
def test_growth_that_compounds_is_no_change(scale):
    """By equal steps alone, a quarter of these would be alarms."""
    assert np.mean(change_test(compound(393, 100), 365, scale=scale).pvalue < 0.05) <= 0.08


def test_under_compound_growth_an_effect_keeps_its_units_and_the_plot_follows():
    x = compound(393, 1)[:, 0]
    plain, moved = change_test(x, 365), change_test(x + 70 * (np.arange(393) >= 365), 365)
    assert moved.estimate - plain.estimate == pytest.approx(70)
    expected = plain.plot().axes[0].lines[1].get_ydata()
    assert expected == pytest.approx(100 * np.exp(0.005 * np.arange(393)), rel=0.05)


def test_growth_by_equal_steps_is_not_taken_to_compound():
    x = 10 + 0.3 * np.arange(393) + np.random.default_rng(0).normal(size=393)
    assert change_test(x, 365).std_error == pytest.approx(change_test(x - 50, 365).std_error, 0.03)


def test_the_rate_is_that_of_poisson_regression():
    time = np.arange(200) - 99.5
    y = np.random.default_rng(0).poisson(np.exp(0.03 * time))
    fit = sm.GLM(y, sm.add_constant(time), sm.families.Poisson()).fit()
    assert poisson_rate(time, y @ time / y.sum()) == pytest.approx(fit.params[1], rel=1e-3)


def test_counts_that_grow_twentyfold_are_no_change():
    x = np.random.default_rng(0).poisson(2 * np.exp(0.015 * np.arange(230))[:, None], (230, 100))
    assert np.mean(change_test(x, 200).pvalue < 0.05) <= 0.08


@pytest.mark.parametrize(("own", "its"), [(1, 10), (10, 10)])
def test_a_control_that_compounds_is_followed_share_for_share(own, its):
    rng, time = np.random.default_rng(0), np.arange(230)[:, None] / 200
    shared = np.exp(0.1 * rng.normal(size=(230, 1)))
    control = its**time * shared * np.exp(0.02 * rng.normal(size=(230, 1)))
    x = own**time * shared * np.exp(0.02 * rng.normal(size=(230, 60)))
    result = change_test(x, 200, control)
    assert np.mean(result.pvalue < 0.05) <= 0.1
    assert np.median(result.std_error / change_test(x, 200).std_error) < 0.7


def test_a_plan_for_a_lift_follows_a_decline():
    x = compound(280, 1, rate=-0.005)[:, 0]
    planned = change_test(x[:200], 199, scale="relative").solve_precision(nobs=80, alpha=0.05)
    reached = np.ptp(change_test(x, 200, scale="relative").conf_int()) / 2
    assert planned == pytest.approx(reached, rel=0.5)


@pytest.mark.parametrize("null", [-0.5, 0, 0.5])
def test_the_planned_margin_of_a_lift_does_not_depend_on_the_null(null):
    result = change_test(counts(100, 100, 1)[:, 0], 200, scale="relative", null=null)
    margin = np.ptp(result.conf_int()) / 2
    assert result.solve_precision(nobs=14, alpha=0.05) == pytest.approx(margin, rel=0.03)


def test_placebos_leave_out_a_series_that_has_no_lift():
    with pytest.warns(UnusableSeriesWarning, match="positive baseline"):
        result = change_test(counts(5, 5, 2) * [1, -1], 200, scale="relative")
    assert result.placebo().index.unique(0).tolist() == [0]


@given(st.floats(-6, 6), st.integers(8, 60), st.sampled_from([1, 5, 400]), st.sampled_from(SCALES))
def test_any_growth_gives_an_interval_and_a_plan_that_reaches_its_goal(growth, before, run, scale):
    time = np.minimum(np.arange(before + run) / before, 2)
    x = 1 + np.random.default_rng(before).poisson(20 * np.exp(growth * time))
    with suppress(ValueError):  # a lift with no positive baseline, or a goal out of reach
        result = change_test(x, before, scale=scale)
        lower, upper = result.conf_int()
        assert lower < result.estimate < upper
        assert result.plan(effect_size=3 * result.std_error, **ASK).power >= 0.8


def test_a_lift_that_cannot_be_planned_from_one_night_value_can_from_a_whole_day():
    hours = pd.date_range("2024-01-01", periods=24 * 30, freq="h")
    x = pd.Series(
        np.where(hours.hour < 12, 20, -1) + np.random.default_rng(0).normal(size=720), hours
    )
    with pytest.raises(ValueError, match="a whole cycle before"):
        change_test(x, hours[-1], scale="relative")
    plan = change_test(x, hours[-24], scale="relative").plan(
        effect_size=0.05, alpha=0.05, power=0.8
    )
    assert 4 < plan.nobs <= 24
