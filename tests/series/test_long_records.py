import numpy as np
import pytest
from scipy import signal

from samplesize_power import change_test
from samplesize_power.dependence import misfit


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
