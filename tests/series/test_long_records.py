import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from samplesize_power import (
    CorrelationExactPower,
    CorrelationFisherPower,
    change_test,
    correlation_test,
    mean_test,
)
from samplesize_power.dependence import misfit
from samplesize_power.dependence.cycles import joint


def noise(*shape, phi=0.0, seed=0):
    shocks = np.random.default_rng(seed).normal(size=shape)
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, axis=0)


def margins(result):
    return np.diff(result.conf_int())[:, 0] / 2


@pytest.mark.parametrize("step", [0.05, 0.6, 100])
def test_a_walk_under_a_long_record_has_the_margin_of_its_own_model(step):
    record, run = noise(8100, 12) + step * noise(8100, 12, seed=1).cumsum(axis=0), 100
    level = step**2 * (1 + np.sqrt(1 + 4 / step**2)) / 2  # the steady state of Kalman's filter
    variance = level + 1 / run + step**2 * (run - 1) * (2 * run - 1) / (6 * run)
    found = margins(change_test(record, 8000, seasons=None))
    assert np.median(found) == pytest.approx(1.96 * variance**0.5, rel=0.15)


def test_slow_stationary_noise_is_not_taken_for_a_walk():
    phi, run = 0.97, 1000
    found = margins(change_test(noise(11_000, 12, phi=phi), 10_000, seasons=None))
    assert np.median(found) < 1.5 * 1.96 * np.sqrt((1 + phi) / (1 - phi) / run)


def test_a_mean_is_judged_at_its_own_scale_where_no_model_fits():
    record = noise(6050, 150, phi=0.8).cumsum(axis=0) + 2 * noise(6050, 150, seed=1)
    result = change_test(record, 6000, seasons=None)
    assert np.median(margins(result)) > 0.9 * 1.96 * result.estimate.std()
    steps = change_test(record[:, 0], 6000, seasons=None).plan(nobs=50, alpha=0.05).explain()
    assert steps.loc["misfit at the run's scale", "factor"] > 1.5


@pytest.mark.parametrize(("n", "slope"), [(12, 0), (90, 0), (2000, 0), (400, 1e5)])
def test_the_models_that_are_left_out_change_next_to_nothing(monkeypatch, n, slope):
    controls = noise(n + 5, 8, seed=2).cumsum(axis=0) + noise(n + 5, 8, seed=3)
    record = controls[:, :1] + noise(n + 5, 6, phi=0.5) + 0.2 * noise(n + 5, 6, seed=1).cumsum(0)
    record += slope * np.arange(n + 5)[:, None]
    screened = change_test(record, n, controls).conf_int()
    monkeypatch.setattr(misfit, "_NEGLIGIBLE", np.inf)
    whole = change_test(record, n, controls).conf_int()
    assert np.all(abs(screened - whole) < 0.03 * np.diff(whole))


@pytest.mark.parametrize(("n", "run"), [(365, 28), (4000, 150)])
def test_a_noisy_control_of_a_slow_level_serves_as_well_as_subtracting_it(n, run):
    level = 0.3 * noise(n + run, seed=1).cumsum()
    result = change_test(level[:, None] + noise(n + run, 10), n, level + noise(n + run, seed=2))
    assert np.median(margins(result)) < 1.5 * 1.96 * np.sqrt(2 / run + 2 / n)


def test_a_walk_drifts_across_a_gap_just_before_the_launch():
    record = noise(1020, 150) + 0.1 * noise(1020, 150, seed=1).cumsum(axis=0)
    record[698:998] = np.nan
    result = change_test(record, 1000, seasons=None)
    assert np.median(margins(result)) == pytest.approx(1.96 * result.estimate.std(), rel=0.15)


QUARTERS = pd.date_range("2024-01-01", periods=96 * 57, freq="15min")
OPEN = 30.0 * ((QUARTERS.hour >= 9) & (QUARTERS.hour < 17) & (QUARTERS.day_of_week < 5))


def test_a_launch_on_the_edge_of_a_cycle_has_no_bias():
    frame = pd.DataFrame(noise(len(QUARTERS), 8) + OPEN[:, None], QUARTERS)
    result = change_test(frame[:"2024-02-26 09:15"], "2024-02-26 09:00")
    assert abs(result.estimate.mean()) < 1
    assert np.median(margins(result)) < 2.5


def test_the_faint_harmonics_of_shared_opening_hours_are_no_relation():
    x, y = (pd.Series(OPEN + 3 * column, QUARTERS) for column in noise(len(QUARTERS), 2).T)
    result = correlation_test(x, y)
    left = [each - each.groupby(np.arange(len(each)) % 672).transform("mean") for each in (x, y)]
    assert result.estimate == pytest.approx(left[0].corr(left[1]))
    steps = result.plan(effect_size=0.05, alpha=0.05, power=0.8).explain()["nobs"]
    assert steps["cycles"] - steps["dependence"] == pytest.approx(671, rel=0.05)


def test_a_shared_december_is_no_relation_even_if_neither_series_shows_a_cycle():
    months = pd.date_range("2020", periods=48, freq="MS")
    frame = pd.DataFrame(noise(48, 120) + 3 * (months.month == 12)[:, None], months)
    assert np.mean([correlation_test(frame[i], frame[i + 60]).estimate for i in range(60)]) < 0.1


def test_stated_independence_counts_the_means_of_a_cycles_places():
    x, y = (10 * np.sin(np.arange(36) * np.pi / 6) + column for column in noise(36, 2).T)
    result = correlation_test(x, y, seasons=12, dependence=1)
    t = result.estimate * np.sqrt(23 / (1 - result.estimate**2))
    assert result.pvalue == pytest.approx(2 * stats.t.sf(abs(t), 23))


def test_a_plan_that_starts_in_the_loud_hours_is_longer():
    loudness = 1 + 4 * ((QUARTERS.hour >= 9) & (QUARTERS.hour < 17))
    x = pd.Series(10 * loudness + loudness * noise(len(QUARTERS)), QUARTERS)
    night, day = (
        change_test(x[:at], at).plan(effect_size=3, alpha=0.05, power=0.8).nobs
        for at in ("2024-02-26 00:00", "2024-02-26 09:00")
    )
    assert day > 2 * night


DAYS = pd.date_range("2024-03-04", periods=371)


@pytest.mark.parametrize("shared", [20.0 * (DAYS.day_of_week > 4), -(np.arange(371) ** 2) / 500])
def test_a_controls_cycle_or_growth_leaves_no_bias_at_the_end_of_the_record(shared):
    level = shared + 0.3 * noise(371, seed=1).cumsum()
    frame = pd.DataFrame(level[:, None] + noise(371, 20), DAYS)
    result = change_test(frame, DAYS[364], pd.Series(level + noise(371, seed=2), DAYS))
    assert abs(result.estimate.mean()) < np.median(margins(result)) * 0.75


def test_a_spike_in_a_noisy_control_counts_as_noise():
    level = 0.3 * noise(372, seed=1).cumsum()
    x, control = level + noise(372), level + noise(372, seed=2)
    calm, spiked = (
        change_test(x, 365, control + size * (np.arange(372) == 371)) for size in (0, 15)
    )
    assert spiked.std_error > 2 * calm.std_error


def test_one_value_after_a_long_gap_is_no_spike():
    x = 100 * np.exp(0.004 * np.arange(414)) * (1 + 0.02 * noise(414))
    x[299:399] = np.nan
    assert abs(change_test(x, 400, seasons=None).estimate) < 25


def test_every_model_of_a_correlation_plans_for_the_places_of_a_cycle():
    frame = pd.DataFrame(OPEN[:, None] + 3 * noise(len(QUARTERS), 2), QUARTERS)
    for model in CorrelationFisherPower, CorrelationExactPower:
        plan = model(dependence=frame).plan(effect_size=[0.05, 0.5], alpha=0.05, power=0.8)
        assert plan.nobs[0] > 3138 + 671
        assert plan.nobs[1] == 2 * 672


def test_two_turns_with_a_gap_and_noise_that_follows_the_cycle_keep_their_level():
    size, times = 2 + np.sin(np.arange(192) * np.pi / 48), QUARTERS[:192]
    frame = pd.DataFrame(size[:, None] ** 2 * (10 + noise(192, 300)), times).drop(times[50])
    results = [correlation_test(frame[i], frame[i + 150]) for i in range(150)]
    spread = np.std([result.estimate for result in results])
    assert np.median([np.ptp(result.conf_int()) for result in results]) > 0.9 * 3.92 * spread


def test_a_cycle_that_one_series_has_alone_stays_in():
    x, *others = (pd.Series(column, QUARTERS) for column in noise(len(QUARTERS), 4).T)
    for y in others:
        assert correlation_test(x + OPEN, y).estimate == pytest.approx((x + OPEN).corr(y))


def test_a_short_cycle_keeps_all_its_harmonics_in_a_very_long_record(monkeypatch):
    monkeypatch.setattr(joint, "_HARMONIC_VALUES", 8 * len(QUARTERS))
    x = pd.Series(30.0 * (QUARTERS.hour >= 17) + noise(len(QUARTERS)), QUARTERS)
    assert mean_test(x[-60:], x[:-60]).std_error == pytest.approx(60**-0.5, rel=0.1)
