import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from samplesize_power.dependence.contrasts import ResidualNoise, by_frequency
from samplesize_power.dependence.least_squares import orthonormal


def ar(n, k, phi, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n + 200, k))
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=0)[200:]


def noise_of(values, regressors=None):
    values = values.reshape(len(values), -1)
    columns = np.empty((len(values), 0)) if regressors is None else regressors
    return ResidualNoise(values, orthonormal(columns, ~np.isnan(values[:, 0])))


WEIGHTS = {
    "mean": np.ones(50),
    "slope": np.arange(300.0) - 149.5,
    "step": np.r_[np.full(180, -1 / 180), np.full(7, 1 / 7)],
    "switchback": np.tile(np.repeat([1.0, -1], 3), 20),
    "gaps": np.where(np.arange(200) % 50 < 20, np.nan, 1),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_the_variance_is_that_of_the_toeplitz_form(name):
    weights = np.nan_to_num(WEIGHTS[name])
    exact = 9 * weights @ linalg.toeplitz(0.7 ** np.arange(len(weights))) @ weights
    found = noise_of(3 * ar(5000, 20, 0.7)).contrast(weights)
    assert np.median(found.variance) == pytest.approx(exact, rel=0.08)
    assert 0.5 < np.median(found.log_se) / np.log(found.variance).std() < 2.5


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("degree", [1, 5])
def test_what_a_fit_absorbs_is_made_good(degree, missing):
    n, phi = 300, 0.7
    seen = np.random.default_rng(1).random(n) >= missing
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), degree)
    weights = np.linalg.pinv(design * seen[:, None])
    values = ar(n, 300, phi)
    residuals = np.where(seen[:, None], values - design @ weights @ values, np.nan)
    found = noise_of(residuals, design).contrast(weights[1])
    exact = weights[1] @ linalg.toeplitz(phi ** np.arange(n)) @ weights[1]
    assert np.median(found.variance) == pytest.approx(exact, rel=0.15)
    reach = stats.t.isf(0.025, found.df) * np.sqrt(found.variance / exact)
    assert 0.02 < 2 * stats.norm.sf(reach).mean() < 0.07


def test_the_basis_of_the_regressors_does_not_matter():
    time, values = np.arange(200.0), ar(200, 1, 0.5)[:, 0]
    plain = noise_of(values, np.c_[time, time**2]).contrast(time - time.mean())
    other = noise_of(values, np.c_[time**0, 1e9 + time, time**2 - time, 2 * time])
    assert np.allclose(other.contrast(time - time.mean()), plain)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(8, 80), st.integers(1, 200), st.floats(-0.999, 0.999), st.integers(0, 99))
def test_any_weights_have_a_positive_variance(n, steps, phi, seed):
    weights = np.random.default_rng(seed).normal(size=steps)
    found = noise_of(ar(n, 2, phi, seed), np.arange(n * 1.0)).contrast(weights)
    assert np.isfinite(found).all()
    assert np.min(found) > 0


def test_recurring_weights_have_the_variance_of_their_own_frequencies():
    episodes = (np.arange(400) + 45) % 80 < 10
    weights = (episodes - episodes.mean()) / episodes.var() / 400
    noise = signal.lfilter([0.8], [1, -0.6], np.random.default_rng(0).normal(size=(1000, 450)))
    exact = weights @ linalg.toeplitz(0.6 ** np.arange(400)) @ weights
    values = noise[:, 50:].T
    residuals = values - np.outer(episodes, weights @ values)
    basis = orthonormal(1.0 * episodes[:, None], np.ones(400, bool))
    found = by_frequency(weights, residuals, basis).variance / exact
    assert found.min() > 0.2
    assert np.median(found) == pytest.approx(1, abs=0.1)


def test_ripples_of_the_curve_never_take_a_slopes_variance_away():
    noise, time = noise_of(ar(150, 1000, -0.2)), np.arange(78) - 38.5
    exact = time @ linalg.toeplitz((-0.2) ** np.arange(78)) @ time
    assert noise.contrast(time).variance.min() > 0.05 * exact
