import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from samplesize_power import EffectiveSampleSize
from samplesize_power.exceptions import NoSolutionError, UnreliableEstimateWarning

WHITE = np.random.default_rng(0).normal(size=20_000)


@pytest.mark.parametrize("q", [0.05, 0.5, 0.99])
def test_independent_values_give_the_textbooks_figures(q):
    found = EffectiveSampleSize(WHITE).quantile(q)
    assert found.estimate == pytest.approx(np.quantile(WHITE, q))
    exact = stats.quantile_test(WHITE, p=q).confidence_interval()
    assert found.conf_int() == pytest.approx(exact, abs=0.1 * np.ptp(exact))
    textbook = q * (1 - q) * (1.96 / 0.02 / stats.norm.pdf(stats.norm.ppf(q))) ** 2
    plan = pickle.loads(pickle.dumps(found)).plan(margin=0.02, alpha=0.05)
    assert plan.nobs_low < textbook < plan.nobs_high < 3 * plan.nobs_low


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@given(st.floats(0.001, 0.999), st.integers(20, 500))
def test_the_interval_holds_the_estimate_and_is_mirrored_with_the_data(q, n):
    plain, mirrored = (
        EffectiveSampleSize(x, seasons=None).quantile(p)
        for x, p in ((WHITE[:n], q), (-WHITE[:n], 1 - q))
    )
    lower, upper = plain.conf_int()
    assert lower <= plain.estimate <= upper
    assert mirrored.conf_int() == pytest.approx((-upper, -lower), rel=0.01, abs=0.01)


def test_a_limit_that_the_data_cannot_give_is_open():
    found = EffectiveSampleSize(WHITE[:300]).quantile(0.99)
    assert np.isinf(found.conf_int()).tolist() == [False, True]
    assert "open" in found.summary()
    with pytest.raises(NoSolutionError, match=r"at least 1,\d00 values"):
        found.plan(margin=0.1, alpha=0.05)


def test_chains_are_pooled_and_a_stray_one_counts():
    draws = pd.DataFrame({"chain": np.arange(20_000) // 5000, "a": WHITE[:10_000].repeat(2)})
    median = EffectiveSampleSize(draws, chains="chain").quantile(0.5)
    assert np.ravel(median.estimate) == pytest.approx(draws["a"].median())
    assert np.ravel(median.ess) == pytest.approx(10_000, rel=0.15)
    draws["a"] += draws["chain"] == 0
    with pytest.warns(UnreliableEstimateWarning, match="disagree"):
        assert np.ravel(EffectiveSampleSize(draws, chains="chain").quantile(0.5).ess) < 100


def test_later_changes_to_the_data_do_not_reach_it():
    values = WHITE[:500].copy()
    estimate = EffectiveSampleSize(values)
    values[:] = 0
    assert estimate.quantile(0.5).estimate == pytest.approx(np.median(WHITE[:500]))


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match=r"Did you mean 0\.95"):
        EffectiveSampleSize(WHITE).quantile(95)
    with pytest.raises(ValueError, match="in sequence"):
        EffectiveSampleSize.from_clusters(WHITE, np.arange(20_000) // 10).quantile(0.5)
    with pytest.raises(NoSolutionError, match="tie"):
        EffectiveSampleSize(WHITE.round()).quantile(0.5).plan(margin=0.1, alpha=0.05)


def test_runs_that_differ_widen_a_quantiles_interval():
    rng, covered = np.random.default_rng(0), []
    truth = stats.norm.ppf(0.95) * np.hypot(1, 0.3)
    for _ in range(40):
        runs = rng.normal(size=(500, 10)) + rng.normal(0, 0.3, 10)
        with warnings.catch_warnings(action="ignore", category=UnreliableEstimateWarning):
            lower, upper = EffectiveSampleSize(runs, chains=1).quantile(0.95).conf_int()
        covered.append(lower < truth < upper)
    assert np.mean(covered) >= 0.85


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize("q", [0.1, 0.95, 0.99])
def test_the_least_plan_gives_both_limits(q):
    nobs = EffectiveSampleSize(WHITE).quantile(q).plan(margin=5, alpha=0.05).nobs
    records = np.random.default_rng(1).normal(size=(nobs, 200))
    limits = EffectiveSampleSize(records).quantile(q).conf_int()
    assert np.isfinite(limits).all(axis=1).mean() > 0.85
