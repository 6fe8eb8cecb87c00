"""Every bound against the reference sizes, and against enumerated two- and three-point laws."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import samplesize_power as ssp


@pytest.mark.parametrize(
    ("margin", "alpha", "most", "bernstein", "bentkus", "binomial"),
    [
        (0.05, 0.05, 1, 786.9609502, 547, 400),
        (0.01, 0.05, 1, 18690.32257, 13663, 9700),
        (0.01, 0.001, 1, 38511.23913, 31583, 27150),
        (0.05, 0.05, 0.15, 425.4507637, 278, 206),
        (0.01, 0.05, 0.15, 9652.567905, 6967, 4950),
        (0.01, 0.001, 0.15, 19889.0281, 16114, 13900),
    ],
)
def test_reference_sizes(margin, alpha, most, bernstein, bentkus, binomial):
    ask = {"margin": margin, "alpha": alpha}
    variance = 0.25 if most == 1 else most * (1 - most)
    assert ssp.BernsteinPower(variance).solve_precision(**ask) == pytest.approx(bernstein)
    for mean_range in (0, most), (1 - most, 1):
        assert ssp.BentkusPower(mean_range).solve_precision(**ask) == bentkus
        assert ssp.BinomialPower(mean_range).solve_precision(**ask) == binomial


def averages(nobs, middle, chances):
    """Return every average of values 0, `middle` and 1, with its chance."""
    halves, ones = np.indices((nobs + 1, nobs + 1)).reshape(2, -1)
    halves, ones = halves[halves + ones <= nobs], ones[halves + ones <= nobs]
    share = chances[2] / (chances[0] + chances[2])
    mass = stats.binom.pmf(halves, nobs, chances[1]) * stats.binom.pmf(ones, nobs - halves, share)
    return (middle * halves + ones) / nobs, mass


weights = st.just(0.0) | st.floats(0.01, 1)


@given(st.integers(1, 60), st.floats(0, 1), st.floats(0.01, 1), weights, weights)
def test_guarantees_on_two_and_three_points(nobs, middle, at_zero, at_middle, at_one):
    chances = np.array([at_zero, at_middle, at_one]) / (at_zero + at_middle + at_one)
    mean = chances @ [0, middle, 1]
    variance = chances @ (np.array([0, middle, 1]) - mean) ** 2
    average, mass = averages(nobs, middle, chances)
    models = [ssp.HoeffdingPower(), ssp.BernsteinPower(variance + 1e-16), ssp.BentkusPower()]
    for model in [*models, ssp.BentkusPower((mean, mean))]:
        margin = model.solve_precision(nobs=nobs, alpha=0.1)
        assert mass[abs(average - mean) > margin].sum() <= 0.1


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "model", [ssp.HoeffdingPower(), ssp.BernsteinPower(0.21), ssp.BentkusPower((0, 0.3))]
)
@pytest.mark.parametrize("sides", [1, 2])
def test_level_and_power_are_guaranteed(model, sign, sides):
    alternative = "two-sided" if sides == 2 else "larger" if sign > 0 else "smaller"
    plan = model.plan(effect_size=sign * 0.2, alpha=0.05, power=0.8, alternative=alternative)
    nobs = plan.nobs
    null, counts = 0.2 - sign * 0.1, np.arange(nobs + 1)
    distance = sign * (counts / nobs - null)
    rejects = (abs(distance) if plan.alternative == "two-sided" else distance) > plan.critical
    assert stats.binom.pmf(counts, nobs, null) @ rejects <= 0.05
    assert stats.binom.pmf(counts, nobs, null + sign * 0.2) @ rejects >= 0.8


@pytest.mark.parametrize(
    "model", [ssp.BernsteinPower(2, (-5, 5), 3), ssp.BentkusPower((-5, -1), (-5, 5), 3)]
)
@settings(max_examples=8)
@given(
    nobs=st.integers(500, 10**5),
    alpha=st.floats(1e-10, 0.3),
    power=st.floats(0.1, 0.999),
    alternative=st.sampled_from(["two-sided", "larger", "smaller"]),
)
def test_every_unknown_round_trips(model, nobs, alpha, power, alternative):
    design = {"nobs": nobs, "alpha": alpha, "power": power, "alternative": alternative}
    design["effect_size"] = model.solve_power(**design)
    for unknown in "nobs", "alpha", "power":
        found = model.solve_power(**design | {unknown: None})
        assert found == pytest.approx(design[unknown], rel=1e-6, abs=0)
    margin = model.solve_precision(nobs=nobs, alpha=alpha)
    assert model.solve_precision(margin, None, alpha) == pytest.approx(nobs)
    assert model.solve_precision(margin, nobs, None) == pytest.approx(alpha, rel=1e-6, abs=0)


@pytest.mark.parametrize(("model", "nobs"), [(ssp.BentkusPower, 547), (ssp.BinomialPower, 400)])
def test_arrays_limits_and_dependence(model, nobs):
    margins = pd.Series({"usual": 0.05, "missing": np.nan, "tiny": 1e-5})
    with pytest.warns(ssp.NoSolutionWarning, match="limit of 10,000,000.*HoeffdingPower"):
        found = model().solve_precision(margins, alpha=0.05)
    pd.testing.assert_series_equal(found, pd.Series([nobs, None, None], margins.index, name="nobs"))
    with pytest.raises(ValueError, match="HoeffdingPower"):
        model().solve_precision(nobs=10**8, alpha=0.05)
    plan = model(dependence=2).plan(margin=0.05, alpha=0.05)
    assert (plan.nobs, plan.kind) == (2 * nobs, "approximate")
    assert model().plan(margin=0.05, alpha=0.05).kind == "guaranteed"
    assert model(n_models=5).solve_precision(0.05, None, 0.25) == nobs


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ssp.BernsteinPower(0.3), "quarter of the squared range"),
        (lambda: ssp.BernsteinPower(0), "variance=0"),
        (lambda: ssp.BernsteinPower(None), "variance must be numeric, not None"),
        (lambda: ssp.BentkusPower((0, 15)), r"mean_range\[1\]=15.*Did you mean 0.15"),
        (lambda: ssp.BentkusPower(0.15), "pair"),
        (lambda: ssp.BentkusPower((0, 0.1)).power(0.2, 10, 0.05), "range of the mean"),
        (lambda: ssp.BinomialPower((0.3, 0.2)), r"mean_range\[1\]=0.2"),
        (lambda: ssp.BinomialPower(baseline=None), "baseline"),
        (lambda: ssp.BinomialPower(n_models=None), "n_models"),
        (lambda: ssp.BinomialPower(baseline=0.9).power(0.2, 10, 0.05), "is the true rate"),
        (lambda: ssp.BinomialPower().solve_precision(0.1, 10.5), "whole"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    "model",
    [
        ssp.HoeffdingPower(),
        ssp.BernsteinPower(0.01),
        ssp.BentkusPower(),
        ssp.BinomialPower(dependence=1),
    ],
)
def test_a_margin_in_percent_gets_no_size(model):
    for margin in 5, [0.05, np.nan, 5]:
        with pytest.raises(ValueError, match=r"margin=5 .* Did you mean 0\.05\?"):
            model.plan(margin=margin, alpha=0.05)
    assert model.solve_precision(margin=5, nobs=1) < 0.05
    widest = model.solve_precision(nobs=1, alpha=0.05)
    assert model.plan(margin=widest, alpha=0.05).nobs == 1


@pytest.mark.parametrize(
    "model",
    [ssp.HoeffdingPower, partial(ssp.BernsteinPower, 0.1), ssp.BentkusPower, ssp.BinomialPower],
)
@pytest.mark.parametrize("ask", [{"margin": 0.1}, {"effect_size": 0.2, "power": 0.8}])
def test_a_design_effect_under_one_is_said_not_to_apply(model, ask):
    plan = model(dependence=0.5).plan(alpha=0.05, **ask)
    assert (plan.nobs, plan.inflation) == (model().plan(alpha=0.05, **ask).nobs, 1)
    assert any("under 1 is not applied" in note for note in plan.assumptions)
    assert not any("applies" in note for note in plan.assumptions)
