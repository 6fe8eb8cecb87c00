import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from samplesize_power import HoeffdingPower, NoSolutionError


@pytest.mark.parametrize(
    ("settings", "margin", "alpha", "nobs"),
    [
        ({}, 0.05, 0.05, 737.7758908),
        ({}, 0.01, 0.001, 38004.5123),
        ({"bounds": (-5, 5)}, 0.5, 0.05, 737.7758908),
        ({"n_models": 100}, 0.05, 0.05, 1658.809928),
        ({"population": 366}, 0.05, 0.05, 244.9686483),
        ({"population": 1000}, 0.05, 0.05, 424.9763566),
        ({"population": 10000}, 0.05, 0.05, 687.1531646),
        ({"dependence": 3}, 0.05, 0.05, 3 * 737.7758908),
        ({"dependence": 0.5}, 0.05, 0.05, 737.7758908),
    ],
)
def test_precision_matches_reference(settings, margin, alpha, nobs):
    model = pickle.loads(pickle.dumps(HoeffdingPower(**settings)))
    assert model.solve_precision(margin=margin, alpha=alpha) == pytest.approx(nobs)
    assert model.solve_precision(nobs=nobs, alpha=alpha) == pytest.approx(margin)
    assert model.solve_precision(margin=margin, nobs=nobs) == pytest.approx(alpha)


@pytest.mark.parametrize(
    ("effect", "alternative", "nobs"),
    [(0.1, "two-sided", 508.5759276), (0.1, "larger", 449.836402), (-0.1, "smaller", 449.836402)],
)
def test_power_matches_reference(effect, alternative, nobs):
    design = {"effect_size": effect, "nobs": nobs, "alpha": 0.05, "power": 0.8}
    for unknown, value in design.items():
        found = HoeffdingPower().solve_power(**design | {unknown: None}, alternative=alternative)
        assert found == pytest.approx(value)


@given(st.integers(2, 10**9), st.floats(1e-6, 0.3), st.floats(1e-10, 0.5))
def test_a_population_never_costs_data(population, margin, alpha):
    model = HoeffdingPower(population=population)
    plan = model.plan(margin=margin, alpha=alpha)
    assert plan.nobs <= min(population, HoeffdingPower().plan(margin=margin, alpha=alpha).nobs)
    assert plan.margin <= margin * (1 + 1e-9)
    assert plan.nobs == 1 or model.solve_precision(nobs=plan.nobs - 1, alpha=alpha) > margin


def test_a_census_has_no_error():
    model = HoeffdingPower(population=4)
    assert model.solve_precision(nobs=4, alpha=0.05) == 0
    assert model.conf_int([0, 1, 1, 1]) == (0.75, 0.75)
    assert model.plan(effect_size=1e-6, alpha=0.05, power=0.8).nobs == 4


def test_guarantees_hold_in_simulation():
    rng = np.random.default_rng(0)
    nobs = HoeffdingPower(n_models=20).plan(margin=0.05, alpha=0.05).nobs
    errors = rng.binomial(nobs, 0.5, (20_000, 20)) / nobs - 0.5
    assert 0 < np.mean(abs(errors).max(axis=1) > 0.05) < 0.05

    nobs = HoeffdingPower().plan(effect_size=0.1, alpha=0.05, power=0.8).nobs
    critical = HoeffdingPower().solve_precision(nobs=nobs, alpha=0.05)
    null, shifted = (rng.binomial(nobs, rate, 20_000) / nobs for rate in (0.45, 0.55))
    assert np.mean(abs(null - 0.45) > critical) < 0.05
    assert np.mean(abs(shifted - 0.45) > critical) > 0.8


@pytest.mark.parametrize("population", [30, 366])
def test_guarantee_holds_for_every_population_of_zeros_and_ones(population):
    nobs = HoeffdingPower(population=population).plan(margin=0.1, alpha=0.05).nobs
    ones, drawn = np.arange(population + 1)[:, None], np.arange(nobs + 1)
    chances = np.exp(stats.hypergeom.logpmf(drawn, population, ones, nobs))
    assert (chances * (abs(drawn / nobs - ones / population) > 0.1)).sum(axis=1).max() < 0.05


def test_bounds_broadcast_with_their_labels():
    model = HoeffdingPower(bounds=(0, pd.Series({"a": 1, "b": 2})))
    nobs = model.solve_precision(margin=pd.Series({"b": 0.1, "a": 0.05}), alpha=0.05)
    assert nobs.to_dict() == pytest.approx({"a": 737.7758908, "b": 737.7758908})


def test_what_cannot_be_guaranteed():
    model = HoeffdingPower()
    assert model.power(0, 1000, 0.05) == model.power(-0.5, 1000, 0.05, "larger") == 0
    with pytest.raises(NoSolutionError, match="says nothing"):
        model.solve_precision(margin=0.01, nobs=10)
    with pytest.raises(NoSolutionError, match="wrong sign"):
        model.solve_power(-0.1, alpha=0.05, power=0.8, alternative="larger")
    with pytest.raises(NoSolutionError, match="out of reach"):
        model.solve_power(nobs=2, alpha=0.05, power=0.8)
    with pytest.raises(ValueError, match=r"effect_size=1\.5"):
        model.power(1.5, 10, 0.05)
    with pytest.raises(ValueError, match="exceed its population"):
        HoeffdingPower(population=10).solve_precision(nobs=11, alpha=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": (1, 0)}, r"bounds\[1\]=0"),
        ({"bounds": (0, np.inf)}, r"bounds\[1\]=inf"),
        ({"bounds": 1}, "pair"),
        ({"bounds": (0, None)}, "pair"),
        ({"n_models": 1.5}, "whole"),
        ({"population": 0}, "population=0"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        HoeffdingPower(**settings)


def test_a_design_effect_enters_before_the_finite_population_as_in_surveys():
    plan = HoeffdingPower(population=400, dependence=2).plan(margin=0.05, alpha=0.05)
    infinite = 2 * HoeffdingPower().solve_precision(margin=0.05, alpha=0.05)
    assert plan.nobs == pytest.approx(infinite / (1 + infinite / 400), abs=1)
    assert plan.kind == "approximate"
    assert plan.margin <= 0.05
    assert HoeffdingPower(population=400, dependence=2).solve_precision(None, 400, 0.05) == 0
