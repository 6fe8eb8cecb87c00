import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz

from samplesize_power.dependence.acf import KnownAcf

moving_averages = st.lists(st.floats(-3, 3), max_size=8).map(lambda tail: np.array([1.0, *tail]))


def acf_of(weights):
    return np.correlate(weights, weights, "full")[len(weights) - 1 :] / (weights @ weights)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(moving_averages, st.integers(1, 30))
def test_the_factor_is_the_mean_of_the_correlation_matrix_times_its_size(weights, size):
    acf = acf_of(weights)
    expected = toeplitz(np.pad(acf, (0, size))[:size]).sum() / size
    assert KnownAcf(acf).inflation(size, 0) == pytest.approx(expected, abs=1e-9)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(moving_averages)
def test_the_effective_size_is_monotone_between_knots(weights):
    known = KnownAcf(acf_of(weights))
    edges = np.append(known.knots, 10 * known.knots[-1])
    steps = np.diff(known.effective(np.linspace(edges[:-1], edges[1:], 20), 0), axis=0)
    assert ((steps > -1e-9).all(axis=0) | (steps < 1e-9).all(axis=0)).all()


def test_the_factor_is_continuous_and_reaches_its_limit():
    known = pickle.loads(pickle.dumps(KnownAcf(0.8 ** np.arange(200))))
    assert known.inflation(np.array([1, 2 - 1e-9, 2 + 1e-9, 1e15]), 0) == pytest.approx(
        [1, 1.8, 1.8, 9]
    )


def test_a_differenced_series_is_allowed():
    assert KnownAcf([1, -0.5]).inflation(100, 0) == pytest.approx(0.01)


def test_the_caller_cannot_change_it_later():
    acf = np.array([1, 0.5])
    known = KnownAcf(acf)
    acf[1] = 0
    assert known.acf(2, [0]).ravel().tolist() == [1, 0.5, 0]


@pytest.mark.parametrize(
    ("acf", "message"),
    [
        ([], "sequence of numbers"),
        ([[1, 0.5]], "sequence of numbers"),
        ([0.5, 0.25], "start with 1"),
        ([1, 1.2], "1.2 at lag 1"),
        ([1, 0.2, np.nan], "nan at lag 2"),
        ([1, -1], "mean of 2 values"),
        ([1, -0.6], "mean of 6 values|mean of 7 values"),
    ],
)
def test_impossible_autocorrelations_are_refused(acf, message):
    with pytest.raises(ValueError, match=message):
        KnownAcf(acf)
