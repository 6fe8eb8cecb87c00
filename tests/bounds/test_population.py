"""BinomialPower in a finite population, against enumeration of scipy's hypergeometric law."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import samplesize_power as ssp
from samplesize_power import BinomialPower, NoSolutionError
from samplesize_power.bounds import binomial_tail, hypergeometric_tail
from samplesize_power.bounds.hypergeometric_tail import LEAST_VARIANCE, normal_miss
from samplesize_power.distributions.hypergeometric import upper_tail

percent = st.integers(0, 100)


def law(population, nobs, ones):
    """Return the chance of each count, with a row for each number of ones."""
    counts = np.arange(nobs + 1)
    return np.exp(stats.hypergeom.logpmf(counts, population, np.c_[ones], nobs))


def worst(population, nobs, margin, low=0, high=100):
    """Enumerate the misses in whole numbers. The margin and the range are in percent."""
    ones = np.arange(-(-low * population // 100), high * population // 100 + 1)
    distance = abs(np.arange(nobs + 1) * population - nobs * ones[:, None])
    missed = 100 * distance > margin * nobs * population
    return (law(population, nobs, ones) * missed).sum(axis=1).max()


@given(st.integers(1, 10**6), st.floats(0, 1), st.floats(0, 1), st.floats(-7, 7))
def test_the_tail_is_scipys(population, drawn, rate, z):
    nobs, ones = max(round(drawn * population), 1), round(rate * population)
    count = np.round(nobs * rate + z * np.sqrt(nobs * rate * (1 - rate) * (1 - drawn)))
    expected = stats.hypergeom.sf(count - 1, population, ones, nobs)
    assert upper_tail(count, nobs, ones, population) == pytest.approx(expected, rel=1e-7)


def test_a_population_of_500():
    plan = BinomialPower(population=500).plan(margin=0.05, alpha=0.05)
    assert (plan.nobs, plan.kind) == (220, "guaranteed")
    assert "without replacement" in plan.summary()
    assert worst(500, 219, 5) > 0.05 >= max(worst(500, nobs, 5) for nobs in range(220, 300, 3))
    assert ssp.compare_bounds(0.05, 0.05, population=500).loc["Binomial", "nobs"] == 220


@settings(max_examples=25)
@given(st.integers(10, 90), st.integers(1, 40), st.floats(0.01, 0.5), st.integers(0, 90), percent)
def test_the_size_is_the_first_from_which_all_suffice(population, margin, alpha, low, span):
    alpha, high = alpha * np.pi / 3, min(low + 10 + span, 100)
    tails = [worst(population, n, margin, low, high) for n in range(1, population + 1)]
    model = BinomialPower((low / 100, high / 100), population=population)
    nobs = model.solve_precision(margin / 100, None, alpha)
    assert nobs == max((n for n, tail in enumerate(tails, 1) if tail > alpha), default=0) + 1
    assert model.solve_precision(margin / 100, nobs) == pytest.approx(tails[nobs - 1], abs=1e-12)
    assert model.plan(margin=margin / 100, alpha=alpha).margin <= margin / 100 + 1e-12


def test_a_vast_population_is_as_none():
    sizes = BinomialPower(population=pd.Series({"few": 500, "vast": 1e12}))
    assert sizes.solve_precision(0.05, None, 0.05).to_dict() == {"few": 220, "vast": 400}
    vast, plain = (BinomialPower(baseline=0.1, population=size) for size in (1e12, None))
    assert vast.solve_power(0.05, None, 0.05, 0.8) == plain.solve_power(0.05, None, 0.05, 0.8)
    assert vast.conf_int([0, 0, 1] * 20) == pytest.approx(plain.conf_int([0, 0, 1] * 20))


@pytest.mark.parametrize("alternative", ["two-sided", "larger", "smaller"])
@pytest.mark.parametrize("baseline", [0.1, 0.5, 0.86])
def test_the_named_test_has_its_level_and_its_power(baseline, alternative):
    model, effect = BinomialPower(baseline=baseline, population=200), 0.07
    effect *= -1 if alternative == "smaller" else 1

    def rejected(nobs, rate):
        null, mass = law(200, nobs, np.round([200 * baseline, 200 * rate]))
        tails = {"larger": null[::-1].cumsum()[::-1], "smaller": null.cumsum()}
        tails["two-sided"] = 2 * np.minimum(*tails.values())
        return mass @ (tails[alternative] <= 0.05)

    side = {"alternative": alternative}
    plan = model.plan(effect_size=effect, alpha=0.05, power=0.8, **side)
    assert "hypergeometric test" in plan.summary()
    powers = [rejected(nobs, baseline + effect) for nobs in range(plan.nobs - 1, 201)]
    assert powers[0] < 0.8 <= min(powers[1:])
    assert plan.power == pytest.approx(powers[1])
    assert plan.true_alpha == pytest.approx(rejected(plan.nobs, baseline))
    assert plan.true_alpha <= 0.05
    least = baseline + model.solve_power(None, plan.nobs, 0.05, 0.8, **side)
    assert rejected(plan.nobs, least - np.sign(effect) / 200) < 0.8 <= rejected(plan.nobs, least)
    alpha = model.solve_power(effect, plan.nobs, None, 0.8, **side)
    before, at = model.power(effect, plan.nobs, [alpha * (1 - 1e-9), alpha], **side)
    assert before < 0.8 <= at


@pytest.mark.parametrize(("top", "nobs"), [(None, 1), (None, 25), (None, 60), (0.2, 25), (1, 40)])
def test_the_interval_covers_every_population(top, nobs):
    model = BinomialPower(top and (0, top), population=60)
    samples = np.arange(nobs)[:, None] < np.arange(nobs + 1)
    with warnings.catch_warnings(action="ignore", category=ssp.UnreliableEstimateWarning):
        lower, upper = model.conf_int(samples, alpha=0.1).to_numpy().T
    ones = np.arange(60 * (top or 1) + 1)
    covers = (60 * lower <= ones[:, None] + 1e-9) & (ones[:, None] <= 60 * upper + 1e-9)
    mass = law(60, nobs, ones)
    assert (mass * covers).sum(axis=1).min() >= 0.9
    if top is None:  # Just the populations that neither tail rejects.
        tails = np.minimum(mass.cumsum(axis=1), mass[:, ::-1].cumsum(axis=1)[:, ::-1])
        np.testing.assert_array_equal(covers, tails > 0.05 + 1e-12)


def test_a_census_and_what_exceeds_one():
    model = BinomialPower(population=100)
    assert model.plan(margin=1e-6, alpha=0.05).nobs == 100
    assert model.solve_precision(nobs=100, alpha=0.05) == 0
    with pytest.raises(ValueError, match="exceed its population"):
        model.conf_int([0, 1] * 51)
    with pytest.raises(NoSolutionError, match="less than one member"):
        model.plan(effect_size=0.005, alpha=0.05, power=0.8)


def test_a_design_effect_acts_before_the_population():
    free, doubled = (BinomialPower(population=500, dependence=factor) for factor in (1, 2))
    assert free.plan(margin=0.05, alpha=0.05).nobs == 220
    survey = 1 / (1 / (2 / (1 / 220 - 1 / 500)) + 1 / 500)
    assert doubled.plan(margin=0.05, alpha=0.05).nobs == pytest.approx(survey, abs=2)
    data = [0, 0, 0, 1] * 50
    assert free.conf_int(data) == BinomialPower(population=500).conf_int(data)
    assert np.ptp(doubled.conf_int(data)) == pytest.approx(
        2**0.5 * np.ptp(free.conf_int(data)), 0.1
    )


@pytest.mark.parametrize("variance", LEAST_VARIANCE * np.logspace(0, 6, 13))
def test_the_normal_laws_error_is_within_its_allowance(variance):
    """Integrate the envelope of the characteristic function that the methods page derives."""
    t = np.linspace(0, min(np.pi, 40 / variance**0.5), 200_001)[1:-1]
    sine, tangent = np.sin(t / 2), np.tan(t / 2)
    cosine = np.cos(np.minimum(4 * variance * (tangent - t / 2) + t / 2, np.pi))
    most, least = np.exp(-2 * variance * sine**2), np.exp(-2 * variance * tangent**2)
    ends = np.array([most, np.minimum(least * cosine, most * cosine)]) / sine
    error = np.trapezoid(abs(ends - 2 * np.exp(-variance * t**2 / 2) / t).max(axis=0), t) / np.pi
    assert error < normal_miss(np.inf, variance, variance)


@pytest.mark.parametrize(("population", "nobs"), [(500, 250), (3000, 2700), (20_000, 900)])
def test_the_normal_bound_is_never_under_the_truth(population, nobs):
    ones = np.arange(1, population // 2, 7)
    mean, variance = stats.hypergeom.stats(population, ones, nobs)
    mass, distance = law(population, nobs, ones), abs(np.arange(nobs + 1) - mean[:, None])
    for reach in np.linspace(0.1, 4, 12) * variance.max() ** 0.5:
        missed = (mass * (distance > reach)).sum(axis=1)
        assert np.all(missed <= normal_miss(reach, variance, variance))


@pytest.mark.parametrize("population", [1500, 6001])
def test_the_normal_bound_changes_no_answer(population, monkeypatch):
    def answers():
        binomial_tail.worst_tail.cache_clear()
        solve = BinomialPower(population=population).solve_precision
        return solve(0.03, None, 0.05), solve(0.03, 700), solve(None, 700, 0.05)

    quick = answers()
    monkeypatch.setattr(hypergeometric_tail, "LEAST_VARIANCE", np.inf)
    assert quick == pytest.approx(answers(), rel=1e-9)


def test_a_census_gives_its_own_rate():
    model = ssp.BinomialPower(population=400)
    for count in range(0, 400, 7):
        assert model.conf_int(np.arange(400) < count) == (count / 400, count / 400)
