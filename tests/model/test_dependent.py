import numpy as np
import pandas as pd
import pytest
from scipy import signal

import samplesize_power as ssp

LAGS = np.arange(1500)
SEASONAL = ssp.EffectiveSampleSize.from_acf(np.cos(2 * np.pi * LAGS / 50) * 0.995**LAGS)


@pytest.mark.parametrize("margin", [0.1, 0.2, 0.3, 0.5])
def test_with_seasons_the_answer_is_the_first_size_from_which_all_suffice(margin):
    sizes = np.arange(1, 3000)
    margins = 1.959964 * np.sqrt(SEASONAL.inflation(sizes) / sizes)
    assert (np.diff(margins) > 0).any()
    plan = ssp.NormalIndPower(dependence=SEASONAL).plan(margin=margin, alpha=0.05, ratio=0)
    assert plan.nobs == sizes[margins > margin][-1] + 1


def test_a_frame_gives_one_answer_a_column_with_a_range():
    noise = np.random.default_rng(0).standard_normal(20_000)
    pilot = pd.DataFrame({"white": noise, "slow": signal.lfilter([1], [1, -0.8], noise)})
    effects = pd.Series({"slow": 0.1, "white": 0.2})
    plan = ssp.TTestPower(dependence=pilot).plan(effect_size=effects, alpha=0.05, power=0.8)
    before_df = plan.explain()["nobs"].xs("dependence", level="step").to_dict()
    assert before_df == pytest.approx({"slow": 9 * 787, "white": 198}, rel=0.1)
    assert ((plan.nobs_range[0] <= plan.nobs) & (plan.nobs < plan.nobs_range[1])).all()
    assert plan.kind == "approximate"


def test_a_sample_worth_too_little_is_explained():
    with pytest.raises(ssp.NoSolutionError, match="nobs=10 is worth 2 independent"):
        ssp.CorrelationFisherPower(dependence=5).power(0.5, 10, 0.05)


def test_groups_are_solved_for_under_dependence():
    model = ssp.FTestAnovaPower(dependence=ssp.EffectiveSampleSize.from_acf(0.7**LAGS))
    power = model.power(0.4, 400, 0.05, 5)
    assert model.solve_power(0.4, 400, 0.05, power, None) == pytest.approx(5)


def test_the_smallest_group_that_is_worth_one_observation_may_suffice():
    ratio = ssp.TTestIndPower(dependence=4).solve_power(3, 200, 0.05, 0.5, None)
    assert ratio == pytest.approx(4 / 200)
    assert ssp.FTestAnovaPower(dependence=4).solve_power(50, 40, 0.05, 0.8, None) == pytest.approx(
        9
    )
