import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats import proportion

import samplesize_power as ssp
from benchmarks.catalogue import CASES

RPACT = json.loads((Path(__file__).parent / "rpact.json").read_text("utf-8"))
ASK = {"alpha": 0.05, "power": 0.8}
Z, T = ssp.GroupSequential(ssp.NormalIndPower()), ssp.GroupSequential(ssp.TTestIndPower())


def spending(name, parameter=None):
    return {"obf": "obrien-fleming", "pocock": "pocock", None: False}.get(name, (name, parameter))


def side(row):
    return "two-sided" if row["sides"] == 2 else "larger"


@pytest.mark.parametrize("row", RPACT["designs"])
def test_designs_match_rpact(row):
    functions = [spending(row[f"{k}spending"], row[f"{k}param"]) for k in ("", "futility_")]
    design = ssp.GroupSequential(ssp.NormalIndPower(), row["fractions"], *functions)
    plan = design.plan(
        effect_size=1e-3, alpha=row["alpha"], power=row["power"], alternative=side(row)
    )
    assert_allclose(plan.schedule["efficacy"], row["efficacy"], atol=1e-5)
    futility = row["futility"] if functions[1] else np.nan
    assert_allclose(plan.schedule["futility"][:-1], futility, atol=1e-5)
    fixed = 4e6 * (stats.norm.isf(row["alpha"] / row["sides"]) + stats.norm.ppf(row["power"])) ** 2
    sizes = [plan.fixed_nobs, plan.nobs, plan.expected_nobs_null, plan.expected_nobs]
    expected = [1, row["inflation"], row["expected_h0"], row["expected_h1"]]
    assert_allclose(np.divide(sizes, fixed), expected, atol=1e-5)


@pytest.mark.parametrize("row", RPACT["inference"])
@pytest.mark.parametrize("sign", [1, -1])
def test_inference_matches_rpact(row, sign):
    design = ssp.GroupSequential(
        ssp.NormalIndPower(), row["fractions"], spending(row["spending"]), False
    )
    alternative = "smaller" if sign < 0 and row["sides"] == 1 else side(row)
    most = round(row["nobs"][0] / row["fractions"][0])
    plan = design.plan(
        effect_size=sign * 0.1, nobs1=most, ratio=0, alpha=row["alpha"], alternative=alternative
    )
    for std_error in None, 1 / np.sqrt(row["nobs"]):
        stop = plan.decide(sign * np.array(row["z"]), row["nobs"], std_error)
        assert stop.look == row["stop_look"]
        assert_allclose(
            [stop.pvalue, sign * stop.estimate], [row["p_value"], row["median_unbiased"]], atol=1e-5
        )
        assert_allclose(sorted(sign * np.array(stop.conf_int())), row["interval"], atol=1e-5)


def test_the_default_saves_over_a_third():
    plan = Z.plan(effect_size=0.05, alpha=0.025, power=0.9, alternative="larger")
    assert plan.expected_nobs + plan.expected_nobs_null < 2 * 0.64 * plan.fixed_nobs
    assert plan.nobs < 1.2 * plan.fixed_nobs


@pytest.mark.parametrize("case", [case for case in CASES if case.question == "power"], ids=str)
def test_every_model_round_trips_or_is_refused(case):
    model = case.build()
    is_one_test = not getattr(model, "equivalence", None) and getattr(model, "df_num", 1) == 1
    is_exact = getattr(model, "test", None) == "fisher"
    if not hasattr(model, "_sampling") or not is_one_test or is_exact:
        with pytest.raises(ValueError, match="cannot have interim looks"):
            ssp.GroupSequential(model)
        return
    design = ssp.GroupSequential(model, looks=2)
    known = {**case.design, "power": design.solve_power(**case.design)}
    for unknown, value in known.items():
        assert design.solve_power(**known | {unknown: None}) == pytest.approx(value, rel=1e-4)
    plan = design.plan(**known | {case.size: None})
    assert plan.power >= known["power"] - 0.01
    assert plan.schedule["nobs"].iloc[-1] == plan.nobs >= plan.expected_nobs


def test_one_look_is_the_fixed_test():
    for model in ssp.TTestIndPower(), ssp.ProportionsPower(0.1), ssp.LogRankPower(12, 24, 6):
        plan = ssp.GroupSequential(model, 1).plan(effect_size=0.4, **ASK)
        assert plan.nobs == plan.fixed_nobs == model.plan(effect_size=0.4, **ASK).nobs


@settings(max_examples=15)
@given(
    st.integers(2, 8),
    st.sampled_from(
        ["obrien-fleming", "pocock", ("power", 0.1), ("hsd", -40), ("hsd", 0), ("hsd", 10)]
    ),
    st.sampled_from(["larger", "two-sided"]),
    st.sampled_from([1e-10, 0.05, 0.3]),
    st.sampled_from([0.35, 0.9, 0.9999]),
)
@example(5, ("power", 0.1), "larger", 0.05, 0.9999)
def test_power_round_trips_for_any_design(looks, function, alternative, alpha, power):
    design = ssp.GroupSequential(ssp.NormalIndPower(), looks, function)
    size = design.solve_power(0.01, None, alpha, power, alternative=alternative)
    assert design.power(0.01, size, alpha, alternative=alternative) == pytest.approx(power, 1e-5)


def test_a_batch_equals_its_rows():
    effects = pd.Series(np.linspace(0.05, 0.9, 60), [f"e{i}" for i in range(60)])
    for given_ in {"power": 0.8}, {"nobs1": 40}:
        batch = T.plan(effect_size=effects, alpha=0.05, **given_)
        for label in "e0", "e31", "e58":
            one = T.plan(effect_size=effects[label], alpha=0.05, **given_)
            for name in "nobs", "power", "expected_nobs", "expected_nobs_null":
                assert getattr(batch, name)[label] == pytest.approx(getattr(one, name), 1e-4)
    batch = T.plan(effect_size=[0.3, np.nan, 0.5], alpha=[0.05, 0.05, 0.01], power=0.8)
    one = T.plan(effect_size=0.5, alpha=0.01, power=0.8)
    pd.testing.assert_frame_equal(batch.schedule.loc[2], one.schedule)
    with pytest.raises(ValueError, match="array of designs"):
        batch.decide([1])


def test_extremes():
    assert Z.plan(effect_size=3, nobs1=1000, alpha=0.05).expected_nobs == pytest.approx(400)
    assert Z.power(-0.3, 100, 0.05, alternative="larger") < 0.001
    assert not len(T.plan(effect_size=[], **ASK).expected_nobs)


def test_no_solution_is_explained_in_the_terms_asked():
    with pytest.raises(ssp.NoSolutionError, match=r"null hypothesis.*power=0\.8 "):
        T.plan(effect_size=0, **ASK)
    with pytest.raises(ssp.NoSolutionError, match="cost of the interim looks"):
        T.solve_power(0.5, 34, ratio=None, **ASK)
    with pytest.warns(ssp.NoSolutionWarning) as caught:
        plan = T.plan(effect_size=[0.01, 0.5], nobs1=80, power=0.8)
    assert len(caught) == 1
    assert np.isnan(plan.alpha).tolist() == [bool(reason) for reason in plan.reason] == [1, 0]


def test_null_dependence_and_clusters_are_kept():
    plain = Z.solve_power(0.3, **ASK)
    model = ssp.NormalIndPower(null=-0.1, dependence=3)
    assert ssp.GroupSequential(model).solve_power(0.2, **ASK) == pytest.approx(3 * plain)
    clusters = ssp.TTestIndPower(dependence=ssp.EffectiveSampleSize.from_icc(0.05, 30))
    schedule = ssp.GroupSequential(clusters).plan(effect_size=0.3, **ASK).schedule
    assert (schedule["nobs"] == 30 * schedule["n_clusters"]).all()
    assert schedule["n_clusters"].min() >= 10


def test_a_trend_looks_by_information():
    pilot = ssp.trend_test(np.random.default_rng(0).normal(size=3000), alternative="larger")
    plan = ssp.GroupSequential(pilot).plan(effect_size=1e-3, **ASK)
    assert plan.alternative == "larger"
    assert_allclose((plan.schedule["nobs"] / plan.nobs) ** 3, [0.2, 0.4, 0.6, 0.8, 1], atol=0.02)


def test_few_counts_delay_futility_and_few_values_delay_the_look():
    sparse = ssp.GroupSequential(ssp.ProportionsPower(0.001)).plan(effect_size=0.02, **ASK)
    assert np.isnan(sparse.schedule["futility"][1])
    assert sparse.decide([0.0]).action == "continue"
    ample = ssp.GroupSequential(ssp.ProportionsPower(0.01)).plan(effect_size=0.001, **ASK)
    assert ample.decide([0.0]).action == "futile"
    assert ample.decide([0.0], nobs=[100]).action == "continue"
    assert T.plan(effect_size=2, **ASK).schedule["nobs"].to_list() == [10, 12, 14]


def test_looks_that_slip_get_the_bounds_of_their_own_times():
    plan = Z.plan(effect_size=0.01, nobs1=100_000, alpha=0.05)
    shares = [0.1, 0.15, 0.5, 0.6, 0.7, 0.95, 1]
    replanned = ssp.GroupSequential(ssp.NormalIndPower(), shares).plan(effect_size=0.01, **ASK)
    stop = plan.decide([2.0] * 7, np.multiply(shares, 200_000), futility=False)
    assert_allclose(stop.evidence["efficacy"], replanned.schedule["efficacy"])
    on_time = plan.decide([1.9] * 5, plan.schedule["nobs"])
    pd.testing.assert_frame_equal(
        on_time.evidence.drop(columns="z"), plan.schedule.filter(regex="(nobs|y|pvalue)$")
    )


@pytest.mark.parametrize(
    ("nobs", "final", "ends"),
    [
        ([20, 40, 60, 80, 97], None, True),
        ([20, 40, 60, 80, 97], False, False),
        ([10, 20, 30, 40, 50], None, False),
        ([20, 40], True, True),
        ([20, 130], False, True),
    ],
)
def test_the_last_look_spends_what_is_left(nobs, final, ends):
    plan = Z.plan(effect_size=0.5, nobs1=50, alpha=0.05)
    decision = plan.decide([1.9] * len(nobs), nobs, final=final, futility=False)
    assert decision.action == ("futile" if ends else "continue")
    if ends:
        edge = [1.9] * (len(nobs) - 1) + [decision.evidence["efficacy"].iloc[-1]]
        assert plan.decide(edge, nobs, final=final).pvalue == pytest.approx(0.05, abs=1e-6)


def test_decide_ignores_what_follows_the_stop():
    plan = Z.plan(effect_size=0.2, alternative="larger", **ASK)
    short, long = plan.decide([1, 3]), plan.decide([1, 3, -5, 0, 0])
    assert (long.action, long.look, long.pvalue) == ("reject", 2, short.pvalue)
    assert plan.decide([-2, 3]).action == "futile"
    assert plan.decide([-2, 3], futility=False).action == "reject"
    sizes = plan.nobs * np.array([0.2, 0.4, 0.6, 0.8, 0.9, 1.1])
    assert plan.decide([1.5] * 5 + [9], sizes, futility=False).look == 6
    going = plan.decide([1])
    assert going.next_nobs == plan.schedule["nobs"][2] == going.nobs + going.additional_nobs
    assert np.isnan([going.pvalue, going.estimate, *going.conf_int()]).all()
    assert plan.decide([]).next_nobs == plan.schedule["nobs"][1]


@pytest.mark.parametrize("shift", [3.2, -3, 60])
def test_a_stop_at_the_first_look_is_the_plain_t_test(shift):
    plan = ssp.GroupSequential(ssp.MeansPower(1, null=0.2)).plan(effect_size=1.1, **ASK)
    x, y = np.random.default_rng(0).normal([[shift], [0]], 1, (2, plan.schedule["nobs1"][1]))
    test = stats.ttest_ind(x - 0.2, y)
    stop = plan.decide(t=test.statistic, std_error=(x - 0.2 - y).mean() / test.statistic)
    assert_allclose([stop.pvalue, stop.estimate], [test.pvalue, (x - y).mean()], 1e-6)
    assert_allclose(stop.conf_int(0.1), np.add(test.confidence_interval(0.9), 0.2), 1e-6)


def test_a_z_is_the_estimate_over_its_standard_error():
    plan = ssp.GroupSequential(ssp.MeansPower(1)).plan(effect_size=1, **ASK)
    assert plan.decide(z=[3.5], std_error=0.5).estimate == pytest.approx(1.75)


def test_an_extra_look_at_the_planned_size_counts():
    design = ssp.GroupSequential(ssp.NormalIndPower(), looks=3)
    plan = design.plan(effect_size=0.2, alpha=0.025, power=0.9, alternative="larger")
    z, nobs = [1, 1.5, 1.9, 2.6], [300, 600, 900, 1206]
    assert plan.decide(z[:3], nobs[:3]).action == "continue"
    assert (plan.decide(z, nobs).action, plan.decide(z, nobs).look) == ("reject", 4)


def test_a_decision_says_which_arm_won():
    plan = Z.plan(effect_size=0.3, **ASK)
    assert [plan.decide([z]).direction for z in (4, -4, 1, 0)] == ["larger", "smaller", None, None]
    assert "group 1, has the smaller" in " ".join(plan.decide([-4]).summary().split())


@pytest.mark.parametrize("alternative", ["larger", "two-sided"])
def test_futility_bounds_of_ones_own(alternative):
    design = ssp.GroupSequential(ssp.NormalIndPower(), 4, futility=[np.nan, 0.5, 1.2])
    plan = design.plan(effect_size=0.1, alternative=alternative, **ASK)
    high, low, nobs = plan.schedule[["efficacy", "futility", "nobs"]].to_numpy().T
    assert_allclose(low[:3], [np.nan, 0.5, 1.2])
    steps = np.random.default_rng(0).normal(size=(200_000, 4))
    z = steps.cumsum(axis=1) / np.sqrt([1, 2, 3, 4]) + 0.1 * np.sqrt(nobs / 4)
    toward = abs(z) if alternative == "two-sided" else z
    last = ((toward >= high) | (toward < low)).argmax(axis=1)
    assert np.mean(z[np.arange(len(z)), last] >= high[last]) == pytest.approx(0.8, abs=0.003)
    assert nobs[last].mean() == pytest.approx(plan.expected_nobs, rel=0.003)
    assert plan.decide([0.1, 0.4], 0.95 * nobs[:2]).action == "futile"
    assert design.power(0.1, plan.nobs1, 0.05, 1, alternative) == pytest.approx(0.8, abs=1e-3)


def test_data_at_a_bounds_effect_have_its_pvalue():
    plan = ssp.GroupSequential(ssp.MeansPower(3, null=1)).plan(effect_size=3, **ASK)
    looks = {name: column.to_numpy() for name, column in plan.schedule.items()}
    arms = looks["efficacy_effect"], 3, looks["nobs1"], 1, 3, looks["nobs2"]
    assert_allclose(stats.ttest_ind_from_stats(*arms).pvalue, looks["pvalue"])
    model = ssp.ProportionsPower(0.02, "relative")
    looks = ssp.GroupSequential(model).plan(effect_size=0.5, ratio=2, **ASK).schedule
    for bound in "efficacy", "futility":
        treated = 0.02 * (1 + looks[f"{bound}_effect"]) * looks["nobs1"]
        table = treated, looks["nobs1"], 0.02 * looks["nobs2"], looks["nobs2"]
        test = proportion.score_test_proportions_2indep(*np.array(table), correction=False)
        assert_allclose(test.statistic, looks[bound], 1e-6)
    design = ssp.GroupSequential(ssp.LogRankPower(method="textbook"))
    looks = design.plan(effect_size=0.7, **ASK).schedule
    by_hand = np.exp(-2 * looks["efficacy"] / np.sqrt(looks["n_events"]))
    assert_allclose(looks["efficacy_effect"], by_hand, 5e-3)


def test_looks_by_the_calendar():
    plan = T.plan_calendar(25, every=7, effect_size=0.2, ratio=2, **ASK)
    looks = len(plan.schedule)
    assert plan.schedule["days"].to_list() == list(range(7, plan.days + 1, 7))
    shorter = ssp.GroupSequential(T.model, looks - 1).power(0.2, (looks - 1) * 175 / 3, 0.05, 2)
    assert shorter < 0.8 <= plan.power
    plan = T.plan(effect_size=0.2, **ASK)
    days = plan.enrolment(dropout=0.5, per_day=20).schedule["days"]
    assert_allclose(days, np.ceil(plan.schedule["nobs"] / 10))
    with pytest.raises(ValueError, match="less often"):
        T.plan_calendar(1, every=1, effect_size=0.2, **ASK)


def test_the_interval_of_a_lift_allows_for_the_error_of_the_controls_mean():
    model = ssp.ProportionsPower(0.04, "relative")
    plan = ssp.GroupSequential(model, 1).plan(effect_size=0.5, **ASK)
    n, treated, control = plan.nobs1, 0.06, 0.04
    variances = np.array([treated * (1 - treated), control * (1 - control)]) / n
    error = np.sqrt(variances.sum())
    stop = plan.decide((treated - control) / error, std_error=error / control)
    ratios = 1 + np.array(stop.conf_int())
    fieller = (treated - ratios * control) / np.sqrt(variances[0] + ratios**2 * variances[1])
    assert_allclose([stop.estimate, *fieller], [0.5, 1.96, -1.96], 1e-4)


@pytest.mark.parametrize("unknown", ["effect_size", "alpha", "ratio"])
def test_few_events_solve_for_any_unknown(unknown):
    design = {"effect_size": 0.35, "nobs1": 200, "ratio": 1, **ASK, unknown: None}
    plan = ssp.GroupSequential(ssp.RatesPower(0.1), 3).plan(**design, alternative="smaller")
    looks, rng = plan.schedule, np.random.default_rng(0)
    sizes = looks[["nobs1", "nobs2"]].to_numpy()
    means = np.diff(sizes, axis=0, prepend=0) * [0.1 * plan.effect_size, 0.1]
    treated, control = rng.poisson(means, (50_000, 3, 2)).cumsum(axis=1).transpose(2, 0, 1)
    odds = sizes[:, 0] / sizes[:, 1]
    z = (treated - control * odds) / np.sqrt(np.maximum(treated + control, 1) * odds)
    rejects = z <= looks["efficacy"].to_numpy()
    last = (rejects | (z > looks["futility"].to_numpy())).argmax(axis=1)
    assert rejects[np.arange(len(z)), last].mean() == pytest.approx(plan.power, abs=0.015)
    assert 0.8 <= plan.power < 0.83


def test_few_events_raise_the_bounds_and_the_decision_follows():
    design = ssp.GroupSequential(ssp.ProportionsPower(0.001))
    plan = design.plan(effect_size=0.004, ratio=9, **ASK)
    normal, bounds = (p.schedule["efficacy"] for p in (Z.plan(effect_size=0.1, **ASK), plan))
    assert bounds[1] > normal[1] + 0.3
    assert plan.true_alpha <= 0.055
    assert plan.decide([bounds[1] - 0.01]).action == "continue"
    assert plan.decide([bounds[1] + 0.01]).action == "reject"
    assert design.solve_power(0.004, ratio=9, **ASK) == plan.nobs1
    assert design.power(0.004, plan.nobs1, 0.05, 9) == pytest.approx(plan.power, abs=0.01)
    assert plan.evaluate(0.004)["power"].item() == pytest.approx(plan.power)


def test_survival_counts_events_and_estimates_a_ratio():
    plan = ssp.GroupSequential(ssp.LogRankPower(12, 24, 12)).plan(effect_size=0.7, **ASK)
    assert (plan.schedule["nobs"] > plan.schedule["n_events"]).all()
    stop = plan.decide([-3.5], n_events=[64], std_error=0.25)
    assert_allclose(stop.conf_int(), np.exp(0.25 * (-3.5 + np.array([-1.96, 1.96]))), 1e-4)
    with pytest.raises(ValueError, match="Give n_events"):
        plan.decide([1], nobs=[300])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"looks": 0}, "looks"),
        ({"looks": 101}, "100"),
        ({"looks": 2.5}, "whole"),
        ({"looks": [100, 200]}, "ending at 1"),
        ({"looks": [0.5, 0.5, 1]}, "rising"),
        ({"looks": [np.nan, 1]}, "rising"),
        ({"spending": "power"}, "not one of"),
        ({"spending": ("power", 0)}, "rho"),
        ({"futility": [0, 1]}, "each of the 4 looks"),
        ({"futility": None}, "futility"),
        ({"model": ssp.MeansPower(1, equivalence=(-1, 1))}, "two tests"),
        ({"model": ssp.BinomialPower()}, "StagedEvaluation"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(ValueError, match=message):
        ssp.GroupSequential(**{"model": ssp.TTestPower(), **options})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"z": [1, np.nan]}, "missing at look 2"),
        ({"z": [1] * 6}, "Give nobs"),
        ({"z": [1, 1], "nobs": [50]}, "2 statistics"),
        ({"z": [1, 1], "nobs": [50, 50]}, "must grow"),
        ({"z": [1], "std_error": -1}, "std_error"),
        ({"z": [1], "n_events": [9]}, "by nobs"),
        ({"t": [1]}, "is normal"),
    ],
)
def test_bad_looks(arguments, message):
    with pytest.raises(ValueError, match=message):
        Z.plan(effect_size=0.3, **ASK).decide(**arguments)


def test_results_pickle_show_and_plot():
    plan = pickle.loads(pickle.dumps(T.plan(effect_size=0.3, **ASK)))
    assert "efficacy" in plan.summary()
    assert "efficacy" in plan._repr_html_()
    assert "95% interval" in plan.decide([1, 3]).summary()
    assert plan.enrolment(dropout=0.5).nobs == 2 * plan.nobs
    assert repr(T).startswith("GroupSequential(TTestIndPower(), looks=5, spending=('power', 1.5)")
    assert_allclose(plan.plot_bounds().axes[0].lines[0].get_ydata(), plan.schedule["efficacy"])
    line = T.plot_power(nobs=[50, 100], effect_size=0.3, alternative="larger").axes[0].lines[0]
    assert_allclose(line.get_ydata(), T.power(0.3, [50, 100], 0.05, alternative="larger"))
    line = plan.plot_expected_nobs([0, 0.3]).axes[0].lines[0]
    assert_allclose(line.get_ydata(), [plan.expected_nobs_null, plan.expected_nobs], 1e-6)


def step_pilot(before):
    level = np.random.default_rng(1).normal(size=before + 20)
    return pd.DataFrame({"y": level, "post": 1 * (np.arange(before + 20) >= before)})


@pytest.mark.parametrize(("before", "effect"), [(2000, 0.2), (300, 0.25), (300, 0.21)])
def test_a_step_keeps_its_promises_as_its_information_levels_off(before, effect):
    fit = smf.ols("y ~ post", step_pilot(before)).fit()
    white = ssp.EffectiveSampleSize.from_acf([1, 0])
    model = ssp.RegressionPower(fit, "post", time=range(before + 20), dependence=white)
    plan = ssp.GroupSequential(model).plan(effect_size=effect, **ASK)
    schedule = plan.schedule
    variance = fit.scale * (1 / before + 1 / (schedule["nobs"].to_numpy() - before))
    assert_allclose(variance[-1] / variance, [0.2, 0.4, 0.6, 0.8, 1], atol=0.015)

    # Two looks share all the error of the later one.
    rng = np.random.default_rng(0)
    errors = rng.multivariate_normal(0 * variance, np.minimum.outer(variance, variance), 40_000)
    high, low = schedule["efficacy"].to_numpy(), schedule["futility"].to_numpy()
    size = (abs(errors) >= high * np.sqrt(variance)).any(axis=1).mean()
    z = abs(effect + errors) / np.sqrt(variance)
    last = ((z >= high) | (z < low)).argmax(axis=1)
    assert size == pytest.approx(0.05, abs=0.004)
    assert np.mean(z[np.arange(len(z)), last] >= high[last]) == pytest.approx(0.8, abs=0.012)
    after = schedule["nobs"].to_numpy()[last].mean() - before
    assert plan.expected_nobs - before == pytest.approx(after, rel=0.03)

    # In units of its standard error, the stop is that of any study with the same information.
    stop = plan.decide([1.5, 2.0, 2.9], std_error=1e-1)
    plain = Z.plan(effect_size=0.03, **ASK).decide([1.5, 2.0, 2.9])
    assert stop.pvalue == pytest.approx(plain.pvalue, rel=0.02)
    assert plan.decide([0.5, 0.7], nobs=[before - 50, before - 20]).action == "continue"


def test_a_batch_spaces_each_row_by_its_own_information():
    y = step_pilot(300)["y"].to_numpy()
    design = ssp.GroupSequential(ssp.mean_test(y[300:], y[:300], paired=False))
    effects = [0.3, 0.9, np.nan]
    together = design.plan(effect_size=effects, **ASK).schedule
    for row in range(2):
        alone = design.plan(effect_size=effects[row], **ASK).schedule
        assert together.loc[row, "nobs"].to_list() == alone["nobs"].to_list()


def test_a_plan_tells_only_of_the_looks_that_it_has():
    summary = T.plan(effect_size=2, **ASK).summary()
    assert "with 3 looks" in summary
    assert "Futility bounds wait" not in summary


def test_a_standard_error_in_other_units_is_noticed():
    model = ssp.MeansPower(30, baseline=16, scale="relative")
    plan = ssp.GroupSequential(model).plan(effect_size=0.1, **ASK)
    error = 30 * np.sqrt(4 / plan.schedule["nobs"][1])
    assert plan.decide(t=[3.5], std_error=error / 16).estimate == pytest.approx(3.5 * error / 16)
    with pytest.warns(ssp.UnreliableEstimateWarning, match="control's mean"):
        plan.decide(t=[3.5], std_error=error)


def test_t_tests_with_few_degrees_of_freedom_show_their_level():
    design = ssp.GroupSequential(ssp.TTestPower(), 10, "pocock")
    ask = {"alpha": 0.05, "power": 0.8, "alternative": "larger"}
    plan = design.plan(effect_size=0.6, **ask)
    nobs, bounds = plan.schedule[["nobs", "pvalue"]].to_numpy().T
    values = np.random.default_rng(0).standard_normal((400_000, plan.nobs), np.float32)
    sums, squares = ((values**k).cumsum(axis=1)[:, nobs.astype(int) - 1] for k in (1, 2))
    t = sums / np.sqrt((nobs * squares - sums**2) / (nobs - 1))
    level = (t >= stats.t.isf(bounds, nobs - 1)).any(axis=1).mean()
    assert level == pytest.approx(plan.true_alpha, abs=0.001)
    assert design.plan(effect_size=[0.6, 0.05], **ask).true_alpha.tolist() == [
        plan.true_alpha,
        0.05,
    ]


def test_an_interval_stays_among_the_possible_effects():
    design = ssp.GroupSequential(ssp.MannWhitneyPower(), looks=3)
    plan = design.plan(effect_size=0.7, alpha=0.025, power=0.9, alternative="larger")
    lower, upper = plan.decide(z=[4.5]).conf_int()
    assert 0.5 < lower < upper == 1


@pytest.mark.parametrize(
    ("scale", "effect", "z", "end"), [("difference", 0.3, 4.045, 1), ("relative", -0.7, -4.5, -1)]
)
def test_an_interval_after_a_stop_holds_possible_effects_only(scale, effect, z, end):
    design = ssp.GroupSequential(ssp.ProportionsPower(0.5, scale))
    assert end in design.plan(effect_size=effect, alpha=0.05, power=0.8).decide([z]).conf_int()
