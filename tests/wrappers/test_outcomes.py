import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import samplesize_power as ssp

Z_TEST, ASK = ssp.NormalIndPower(), {"alpha": 0.05, "power": 0.8}
GOAL = Z_TEST.plan(effect_size=0.2, alternative="larger", **ASK)
GUARDRAIL = ssp.NormalIndPower(null=0.15).plan(effect_size=0, alternative="smaller", **ASK)
BOTH = {"goal": GOAL, "guardrail": GUARDRAIL}


@given(st.integers(1, 6), st.floats(0.3, 0.99))
def test_unrelated_outcomes_each_need_a_root_of_the_power(number, power):
    plan = ssp.joint_plan({f"outcome {k}": GOAL for k in range(number)}, power)
    alone = Z_TEST.plan(
        effect_size=0.2, alpha=0.05, power=power ** (1 / number), alternative="larger"
    )
    assert plan.nobs == alone.nobs
    assert plan.powers.prod() == pytest.approx(plan.power)


def test_correlated_outcomes_agree_with_an_integral():
    plan = ssp.joint_plan(dict.fromkeys("abcd", GOAL), corr=0.5)
    bar = np.sqrt(2) * stats.norm.ppf(plan.powers["a"])
    expected = integrate.quad(lambda z: stats.norm.pdf(z) * stats.norm.cdf(bar + z) ** 4, -9, 9)[0]
    assert plan.power == pytest.approx(expected, abs=2e-4)
    assert ssp.joint_plan(dict.fromkeys("abc", GOAL), corr=1).nobs == GOAL.nobs


def test_the_sides_of_the_tests_turn_the_correlation():
    frame = pd.DataFrame(np.where(np.eye(3), 1, -0.4), *[["other", "guardrail", "goal"]] * 2)
    helped, hurt = ssp.joint_plan(BOTH, corr=frame), ssp.joint_plan(BOTH, corr=0.4)
    assert GUARDRAIL.nobs < helped.nobs < ssp.joint_plan(BOTH).nobs < hurt.nobs
    assert helped.limiting == "guardrail" == helped.powers.idxmin()


def test_it_is_a_plan_that_counts_all_arms_and_clusters():
    clusters, ask = ssp.EffectiveSampleSize.from_icc(0.05, 20), {"ratio": 1.5, **ASK}
    arms = ssp.MultiArm(ssp.MeansPower(1, dependence=clusters), 3)
    failures = ssp.MeansPower(1, null=0.3, dependence=clusters)
    goal = arms.plan(effect_size=0.4, **ask)
    ask["alternative"] = "smaller"
    with pytest.raises(ValueError, match="every outcome of this study with MultiArm"):
        ssp.joint_plan({"goal": goal, "guardrail": failures.plan(effect_size=0, **ask)})
    guardrail = ssp.MultiArm(failures, 3).plan(effect_size=0, **ask)
    plan = pickle.loads(pickle.dumps(ssp.joint_plan({"goal": goal, "guardrail": guardrail})))
    assert plan.limiting == "guardrail"
    assert plan.nobs == 3 * plan.nobs1 + plan.nobs2 == 20 * plan.n_clusters
    own = arms.plan(effect_size=0.4, nobs1=plan.nobs1, ratio=plan.ratio, alpha=0.05)
    row = plan.to_frame().iloc[0]
    assert row["power of goal"] == plan.powers["goal"] == pytest.approx(own.power)
    assert row["comparison_alpha of goal"] == own.comparison_alpha
    assert plan.power == pytest.approx(plan.powers.prod())
    enrol = plan.enrolment(0.1)
    assert enrol.nobs == 3 * enrol.nobs1 + enrol.nobs2 >= plan.nobs / 0.9
    assert enrol.explain().index[-3:].tolist() == ["other outcomes", "rounding", "dropout"]
    assert "The outcome goal is planned for effect_size=0.4" in plan.summary()


def test_an_outcome_keeps_what_its_plan_solved_for():
    least = Z_TEST.plan(nobs1=300, **ASK)
    assert ssp.joint_plan({"goal": least}).nobs1 == 300


@pytest.mark.parametrize(
    ("other", "corr", "error", "text"),
    [
        (Z_TEST, 0, TypeError, "must be a plan"),
        (Z_TEST.plan(margin=0.1, alpha=0.05), 0, ValueError, "for the power"),
        (ssp.GroupSequential(Z_TEST).plan(effect_size=0.2, **ASK), 0, ValueError, "single look"),
        (GOAL.enrolment(0.1), 0, ValueError, "enrolment"),
        (Z_TEST.plan(effect_size=[0.1, 0.2], **ASK), 0, ValueError, "array"),
        (ssp.TTestPower().plan(effect_size=0.2, **ASK), 0, ValueError, "same size"),
        (Z_TEST.plan(effect_size=0.2, ratio=2, **ASK), 0, ValueError, "their ratio"),
        (GOAL, -0.6, ValueError, "eigenvalue"),
        (GOAL, np.nan, ValueError, "correlations in corr"),
        (GOAL, np.eye(2), ValueError, "shape"),
        (GOAL, pd.DataFrame(np.eye(3)), ValueError, "lacks"),
        (
            ssp.NormalIndPower(equivalence=(-1, 1)).plan(effect_size=0, **ASK),
            0.2,
            ValueError,
            "side",
        ),
        (
            ssp.Assurance(Z_TEST, 0.3).plan(effect_size=0.2, nobs1=50, alpha=0.05),
            0,
            ssp.NoSolutionError,
            "'other' alone",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(other, corr, error, text):
    with pytest.raises(error, match=text):
        ssp.joint_plan(BOTH | {"other": other}, corr=corr)


@pytest.mark.parametrize(
    ("model", "ask"),
    [(ssp.FTestPowerF2(), {"df_num": 3}), (ssp.ProportionsPower(0.05), {})],
    ids=["degrees of freedom", "few events"],
)
def test_any_kind_of_outcome_is_written_up(model, ask):
    one = model.plan(effect_size=0.25, **ask, **ASK)
    plan = ssp.joint_plan({"first": one, "second": one})
    assert plan.nobs > one.nobs
    assert plan.describe().startswith(f"With {plan.nobs} ")


def test_outcomes_share_their_clusters_whatever_rows_they_have_in_them():
    models = {
        name: ssp.MeansPower(1, dependence=ssp.EffectiveSampleSize.from_icc(0.05, size))
        for name, size in {"requests": 20, "orders": 7}.items()
    }
    plans = {name: model.plan(effect_size=0.2, **ASK) for name, model in models.items()}
    joint = ssp.joint_plan(plans)
    assert joint.limiting == "orders"
    assert joint.n_clusters > plans["orders"].n_clusters
    alone = models["requests"].power(0.2, joint.nobs1 / 7 * 20, ASK["alpha"])
    assert joint.powers["requests"] == pytest.approx(alone)
    with pytest.raises(ValueError, match="unclear what spend would count"):
        ssp.joint_plan(plans | {"spend": ssp.MeansPower(1).plan(effect_size=0.2, **ASK)})


def test_different_arms_may_not_pass_different_outcomes():
    plan = ssp.MultiArm(Z_TEST, 3, success="any").plan(effect_size=0.2, **ASK)
    with pytest.raises(ValueError, match="a different arm"):
        ssp.joint_plan({"goal": plan, "guardrail": plan})
    with pytest.raises(TypeError, match="MultiArm plans for power"):
        ssp.MultiArm(ssp.MeansPower(1), 3).plan(margin=0.2, alpha=0.05)
