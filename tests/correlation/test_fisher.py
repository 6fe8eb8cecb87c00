import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from samplesize_power import CorrelationFisherPower, EffectiveSampleSize, NoSolutionError


def pairs(rho, nobs, runs=20_000):
    x, noise = np.random.default_rng(1).standard_normal((2, runs, nobs))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def test_sizes_match_the_reference():
    nobs = CorrelationFisherPower().solve_power([0.1, 0.16, 0.5, 0.9], None, 0.05, 0.8)
    assert nobs == pytest.approx([782.6482179, 304.3499675, 29.01223669, 6.621274824], rel=1e-9)
    assert CorrelationFisherPower().plan(effect_size=0.16, alpha=0.05, power=0.8).nobs == 305


@pytest.mark.parametrize(
    ("method", "nobs"),
    [("pearson", 187.0792155), ("spearman", 199.1404538), ("kendall", 84.44261716)],
)
def test_interval_widths_match_the_reference(method, nobs):
    model = CorrelationFisherPower(method=method)
    assert model.solve_precision(0.125, None, 0.05, 0.362) == pytest.approx(nobs, rel=1e-9)


@pytest.mark.parametrize(("rho", "null", "nobs"), [(0.16, 0, 305), (0.7, 0.5, 90), (0.3, 0.3, 80)])
def test_power_is_the_rejection_rate(rho, null, nobs):
    r = stats.pearsonr(*pairs(rho, nobs), axis=1).statistic
    rate = np.mean(abs(np.arctanh(r) - np.arctanh(null)) * np.sqrt(nobs - 3) > 1.959964)
    assert CorrelationFisherPower(null).power(rho, nobs, 0.05) == pytest.approx(rate, abs=0.015)


def test_spearman_power_is_the_rejection_rate():
    ranks = stats.rankdata(pairs(0.3, 100, runs=5000), axis=2)
    result = stats.pearsonr(*ranks, axis=1)
    power = CorrelationFisherPower(method="spearman").power(6 / np.pi * np.arcsin(0.15), 100, 0.05)
    assert power == pytest.approx(np.mean(result.pvalue < 0.05), abs=0.03)


def test_each_control_costs_one_observation():
    nobs = CorrelationFisherPower(controls=[0, 5]).solve_power(0.3, None, 0.05, 0.8)
    assert np.diff(nobs) == pytest.approx(5)


def test_the_wrong_sign_is_named():
    with pytest.raises(NoSolutionError, match=r"^No solution exists.*wrong sign"):
        CorrelationFisherPower().solve_power(-0.3, None, 0.05, 0.9, "larger")


def test_dependence_is_the_two_series_factor():
    noise = np.random.default_rng(2).standard_normal((20_000, 2))
    pilot = pd.DataFrame(signal.lfilter([1], [1, -0.8], noise, axis=0))
    nobs = CorrelationFisherPower(dependence=pilot).solve_power(0.3, None, 0.05, 0.8)
    assert nobs == pytest.approx(388, rel=0.06)


def test_a_clustered_plan_names_an_analysis_that_keeps_its_level():
    kind = EffectiveSampleSize.from_icc(0.4 * 0.5, 10)
    plan = CorrelationFisherPower(dependence=kind).plan(effect_size=0.15, alpha=0.05, power=0.8)
    assert "number over the inflation" in " ".join(str(plan.summary()).split())
    rng, count = np.random.default_rng(0), plan.n_clusters
    x, y = (
        rng.normal(0, np.sqrt(icc), (3000, count)).repeat(10, axis=1)
        + rng.normal(0, np.sqrt(1 - icc), (3000, 10 * count))
        for icc in (0.4, 0.5)
    )
    z = np.arctanh(stats.pearsonr(x, y, axis=1).statistic) * np.sqrt(plan.nobs / 2.8 - 3)
    assert np.mean(abs(z) > 1.96) == pytest.approx(0.05, abs=0.012)
