import numpy as np
import pytest
from statsmodels.stats import power as sm

import samplesize_power as ssp

MODEL = ssp.TTestPower()


@pytest.mark.parametrize("alternative", ["larger", "smaller"])
def test_a_power_under_alpha_gives_the_effect_of_the_wrong_sign(alternative):
    effects = np.array([-0.2, 0.3])
    power = sm.TTestPower().power(effects, 20, 0.05, alternative=alternative)
    assert MODEL.solve_power(None, 20, 0.05, power, alternative) == pytest.approx(effects)
    assert MODEL.solve_power(None, 20, 0.05, power[0], alternative) == pytest.approx(-0.2)


def test_a_two_sided_power_under_alpha_has_no_effect():
    with pytest.raises(ssp.NoSolutionError, match=r"power is 0\.05 at effect_size=0"):
        MODEL.solve_power(None, 20, 0.05, 0.01)


def test_with_no_effect_the_smallest_size_has_the_power_alpha():
    assert MODEL.solve_power(0, None, 0.05, 0.05) == 2
    assert ssp.CorrelationFisherPower().solve_power(0, None, 0.05, 0.05) == 4


@pytest.mark.parametrize("model", [MODEL, ssp.TTestIndPower()])
def test_where_power_falls_a_plan_rounds_down(model):
    plan = model.plan(effect_size=-0.1, alpha=0.05, power=0.01, alternative="larger")
    assert 0.01 <= plan.power < 0.0102


def test_a_search_on_one_side_says_so():
    with pytest.raises(ssp.NoSolutionError, match="Only effects above the null"):
        ssp.BinomialPower(baseline=0.95).solve_power(None, 50, 0.05, 0.8)


def test_a_confidence_level_is_not_an_alpha():
    with pytest.raises(ValueError, match=r"Did you mean 0\.05"):
        MODEL.power(0.5, 20, 95)


def test_an_array_of_alternatives_is_named():
    with pytest.raises(ValueError, match="one value a call"):
        MODEL.power([0.1, 0.2], 20, 0.05, alternative=np.array(["larger", "smaller"]))


def test_changing_an_array_setting_changes_no_answer():
    model = ssp.CorrelationFisherPower(controls=np.array([0, 5]))
    before = model.solve_power(0.3, None, 0.05, 0.8)
    model.controls[:] = 100
    assert (model.solve_power(0.3, None, 0.05, 0.8) == before).all()


def test_a_subclass_cannot_make_power_disagree_with_the_solver():
    with pytest.raises(TypeError, match="overrides power"):
        type("Strict", (ssp.TTestPower,), {"power": lambda self: 0, "__module__": __name__})
