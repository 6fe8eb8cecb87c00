import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import samplesize_power as ssp
from samplesize_power.distributions.families import dunnett_level, family_power

T_TEST, ASK = ssp.TTestIndPower(), {"alpha": 0.05, "power": 0.8}
CLUSTERS = ssp.EffectiveSampleSize.from_icc(0.05, 20)


@pytest.mark.parametrize(("side", "scipy_side"), [("two-sided", "two-sided"), ("smaller", "less")])
def test_scipys_dunnett_gives_alpha_at_the_plans_level(side, scipy_side):
    design = {"effect_size": -1, "nobs1": 6, "ratio": 2, "alpha": 0.05, "alternative": side}
    plan = ssp.MultiArm(T_TEST, 3).plan(**design)
    arm, control = (stats.zscore(np.arange(n), ddof=1) for n in (6, 12))
    critical = stats.t.isf(plan.comparison_alpha / (1 + (side == "two-sided")), 26)
    result = stats.dunnett(
        arm - critical / 2, arm, arm, control=control, alternative=scipy_side, rng=0
    )
    assert result.pvalue[0] == pytest.approx(0.05, abs=5e-4)
    assert (plan.df, plan.kind) == (26, "exact")


def test_it_agrees_with_mvtnorm():
    # R's pmvt, with an abseps of 1e-6.
    found = [ssp.MultiArm(T_TEST, 3, success=k).power(0.5, 85, 0.05) for k in ("any", "all")]
    assert found == pytest.approx([0.955836, 0.636377], abs=3e-6)


def test_any_and_all_agree_with_the_multivariate_normal():
    model, corr = ssp.NormalIndPower(), np.where(np.eye(3), 1, 1 / 1.5)
    design = {
        "effect_size": 0.4,
        "nobs1": 120,
        "ratio": 0.5,
        "alpha": 0.025,
        "alternative": "larger",
    }
    plan = ssp.MultiArm(model, 3, success="all").plan(**design)
    excess = np.full(3, 0.4 * np.sqrt(40) - stats.norm.isf(plan.comparison_alpha))
    every, none = stats.multivariate_normal.cdf([excess, -excess], cov=corr, rng=0)
    assert plan.power == pytest.approx(every, abs=3e-5)
    assert ssp.MultiArm(model, 3, success="any").power(**design) == pytest.approx(
        1 - none, abs=3e-5
    )


def test_holm_agrees_with_the_integral_for_two_arms():
    first, second = stats.norm.isf([0.025, 0.05])

    def both(control):
        high, low = stats.norm.sf(np.sqrt(2) * (np.array([first, second]) - 2) - control)
        return stats.norm.pdf(control) * (low**2 - (low - high) ** 2)

    model = ssp.MultiArm(ssp.NormalIndPower(), 2, "holm", "all")
    assert model.power(0.4, 50, 0.05, 1, "larger") == pytest.approx(integrate.quad(both, -9, 9)[0])


def test_holms_recursion_keeps_its_digits_for_the_most_arms():
    for success in "each", "all":
        stepped, single = (family_power(3, [2.5] * k, 20, 0.5, 30, 2, success) for k in (20, 1))
        assert stepped == pytest.approx(single, abs=1e-7)


@given(st.floats(-9, -0.1), st.integers(1, 50), st.floats(0, 3))
def test_dunnetts_level_is_sidaks_for_unrelated_tests_and_else_above_it(log_alpha, arms, log_df):
    alpha = 10**log_alpha
    sidak = -np.expm1(np.log1p(-alpha) / arms)
    assert dunnett_level(alpha, arms, 0, np.inf, 2) == pytest.approx(sidak, rel=1e-7, abs=0)
    assert 1 - 1e-7 < dunnett_level(alpha, arms, 0.5, 10**log_df, 2) / sidak < arms + 1e-7


@given(st.integers(2, 8), st.floats(0.1, 1), st.integers(5, 100), st.floats(0.3, 3))
def test_the_rules_and_successes_are_in_order(arms, effect, nobs1, ratio):
    power = {
        (rule, success): ssp.MultiArm(T_TEST, arms, rule, success).power(effect, nobs1, 0.05, ratio)
        for rule in ("dunnett", "holm", "bonferroni")
        for success in ("all", "each", "any")
    }
    table = np.reshape(list(power.values()), (3, 3))
    assert (np.diff(table) > -1e-9).all()
    assert (table[:2] > table[2] - 1e-9).all()


@pytest.mark.parametrize(
    ("model", "effect"),
    [
        (ssp.MeansPower(1, std2=2), 1),
        (ssp.MeansPower(1, dependence=CLUSTERS), 0.4),
        (ssp.ProportionsPower(0.02), 0.1),
        (ssp.LogRankPower(12, 6, 6), 0.6),
    ],
    ids=repr,
)
def test_one_arm_is_the_model_itself(model, effect):
    plain = model.plan(effect_size=effect, **ASK)
    for rule, success in ("dunnett", "each"), ("holm", "all"):
        plan = ssp.MultiArm(model, 1, rule, success).plan(effect_size=effect, **ASK)
        assert (plan.nobs, plan.power) == (plain.nobs, pytest.approx(plain.power, abs=1e-4))


@pytest.mark.parametrize("model", [T_TEST, ssp.MeansPower(1, std2=2)], ids=repr)
@pytest.mark.parametrize("success", ["each", "any", "all"])
def test_the_best_ratio_needs_the_least_data(model, success):
    model, ratios = ssp.MultiArm(model, 4, success=success), np.geomspace(0.8, 8, 15)
    plan = model.plan(effect_size=0.3, **ASK)
    ratios = np.append(ratios, plan.best_ratio)
    totals = model.solve_power(0.3, ratio=ratios, **ASK) * (4 + ratios)
    assert totals[-1] < 1.002 * totals.min()
    assert plan.best_share == pytest.approx(plan.best_ratio / (4 + plan.best_ratio))


def test_a_plan_counts_every_arm_and_cluster():
    model = ssp.MultiArm(ssp.MeansPower(1, dependence=CLUSTERS), 3)
    plan = pickle.loads(pickle.dumps(model.plan(effect_size=0.4, ratio=1.5, **ASK)))
    assert (plan.nobs1, plan.nobs2, plan.nobs, plan.n_clusters, plan.df) == (240, 360, 1080, 54, 50)
    enrol = plan.enrolment(0.2, per_day=100)
    assert (enrol.nobs1, enrol.nobs2, enrol.nobs, enrol.n_clusters) == (300, 460, 1360, 68)
    assert enrol.days == 14
    steps = plan.explain()
    assert steps.index[-3:].tolist() == ["further arms", "multiple comparisons", "rounding"]
    assert steps.factor["further arms"] == pytest.approx(4.5 / 2.5)
    assert steps.nobs.iloc[-1] == plan.nobs


def test_its_settings_align_with_the_models():
    inner = ssp.MeansPower(pd.Series({"a": 1, "b": 2, "c": np.nan}))
    model = ssp.MultiArm(inner, pd.Series({"b": 2, "a": 5, "c": 2}), "holm")
    sizes = model.plan(effect_size=0.5, **ASK).nobs
    one = replace(model, model=ssp.MeansPower(1), arms=5).plan(effect_size=0.5, **ASK)
    assert sizes["a"] == one.nobs
    assert np.isnan(sizes["c"])


def test_few_events_get_a_whole_size_that_suffices():
    model = ssp.MultiArm(ssp.ProportionsPower(0.05), 3, "holm")
    size = model.solve_power(0.2, **ASK)
    assert size % 1 == 0
    assert model.power(0.2, size - 1, 0.05) < 0.8 <= model.power(0.2, size, 0.05)


def test_equivalence_takes_bonferronis_rule():
    model = ssp.NormalIndPower(equivalence=(-0.5, 0.5))
    power = ssp.MultiArm(model, 2, "bonferroni").power(0, 80, 0.05)
    assert power == pytest.approx(model.power(0, 80, 0.025))
    with pytest.raises(ValueError, match="bonferroni"):
        ssp.MultiArm(model, 2)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ((ssp.TTestPower(), 3), ValueError, "two groups"),
        ((ssp.Assurance(T_TEST), 3), ValueError, r"Assurance\(MultiArm"),
        ((ssp.TTestIndPower, 3), TypeError, "not its class"),
        ((ssp.GroupSequential(T_TEST), 3), TypeError, "single look"),
        ((T_TEST, 2.5), ValueError, "arms=2.5"),
        ((T_TEST, 21, "holm"), ValueError, "arms=21"),
        ((T_TEST, 3, "tukey"), ValueError, "adjust"),
        ((T_TEST, 3, "holm", "most"), ValueError, "success"),
    ],
)
def test_bad_settings_are_named(arguments, error, text):
    with pytest.raises(error, match=text):
        ssp.MultiArm(*arguments)


def test_events_cannot_stand_for_the_size():
    with pytest.raises(ValueError, match="not n_events"):
        ssp.MultiArm(ssp.LogRankPower(), 2).power(0.7, n_events=200)


@pytest.mark.parametrize("adjust", ["dunnett", "bonferroni"])
@pytest.mark.parametrize(("icc", "size", "cv"), [(0.05, 20, 0.5), (0.02, 50, 0), (0.05, 50, 0)])
def test_clustered_sizes_rise_from_any_arm_to_all(adjust, icc, size, cv):
    model = ssp.MeansPower(1, dependence=ssp.EffectiveSampleSize.from_icc(icc, size, cv))
    one, each, every = (
        ssp.MultiArm(model, [2, 3], adjust, success).solve_power(0.5, alpha=0.05, power=0.8)
        for success in ("any", "each", "all")
    )
    assert ((one < each) & (each < every) & (every < 1.5 * each)).all()
