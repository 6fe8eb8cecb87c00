import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats import proportion

import samplesize_power as ssp
from samplesize_power.groups.score import score_statistic

ASK = {"alpha": 0.05, "power": 0.8}


def power_over_all_tables(p1, p2, nobs1, nobs2, alpha=0.05, alternative="two-sided"):
    count1, count2 = np.arange(min(nobs1, 300) + 1), np.arange(min(nobs2, 300) + 1)
    with np.errstate(all="ignore"):
        pvalues = proportion.score_test_proportions_2indep(
            count1[:, None], nobs1, count2, nobs2, alternative=alternative, correction=False
        ).pvalue
    chances = stats.binom.pmf(count1, nobs1, p1), stats.binom.pmf(count2, nobs2, p2)
    return chances[0] @ (pvalues < alpha) @ chances[1]


# R's power.prop.test(strict=TRUE)
@pytest.mark.parametrize(
    ("p1", "p2", "alpha", "side", "nobs1", "power", "target", "needed"),
    [
        (0.5, 0.75, 0.05, "two-sided", 50, 0.7401671934536111, 0.9, 76.70691611581738),
        (0.022, 0.001, 0.05, "larger", 300, 0.7796983439048909, 0.8, 317.6901416857596),
        (0.3, 0.32, 0.2, "two-sided", 40, 0.2082737339312965, 0.3, 502.11306942189634),
        (0.001, 0.0012, 1e-6, "two-sided", 1e6, 0.2658937014134659, 0.9, 2093645.6343991556),
    ],
)
def test_agrees_with_r(p1, p2, alpha, side, nobs1, power, target, needed):
    for scale, effect in ("difference", p1 - p2), ("relative", p1 / p2 - 1):
        solve = ssp.ProportionsPower(p2, scale, method="textbook").solve_power
        assert solve(effect, nobs1, alpha, None, 1, side) == pytest.approx(power, rel=1e-8)
        assert solve(effect, None, alpha, target, 1, side) == pytest.approx(needed, rel=1e-8)


# rpact's getPowerRates and getSampleSizeRates
@pytest.mark.parametrize(
    ("p1", "p2", "ratio", "scale", "null", "alpha", "nobs1", "power", "target", "needed"),
    [
        (0.2, 0.1, 2, "difference", 0, 0.025, 150, 0.816676183, 0.8, 143.294856853),
        (0.03, 0.02, 9, "difference", 0, 0.025, 2000, 0.803369236, 0.8, 1980.911369996),
        (0.8, 0.8, 1, "difference", -0.1, 0.025, 300, 0.861021316, 0.9, 339.769139119),
        (0.95, 0.95, 0.5, "difference", -0.03, 0.05, 800, 0.757695354, 0.8, 904.808523790),
        (0.4, 0.2, 1, "difference", 0.05, 0.025, 150, 0.817658515, 0.9, 191.238426838),
        (0.3, 0.28, 1.5, "relative", -0.25, 0.05, 300, 0.909882937, 0.8, 206.237017110),
    ],
)
def test_agrees_with_rpact(p1, p2, ratio, scale, null, alpha, nobs1, power, target, needed):
    solve = ssp.ProportionsPower(p2, scale, null=null, method="textbook").solve_power
    effect = p1 / p2 - 1 if scale == "relative" else p1 - p2
    assert solve(effect, nobs1, alpha, None, ratio, "larger") == pytest.approx(power, rel=1e-6)
    assert solve(effect, None, alpha, target, ratio, "larger") == pytest.approx(needed, rel=1e-6)


# R's Exact::power.exact.test(method="pearson chisq")
@pytest.mark.parametrize(
    ("p1", "p2", "nobs1", "nobs2", "alpha", "side", "power"),
    [
        (0.7, 0.2, 10, 10, 0.05, "two-sided", 0.621631980426072),
        (0.5, 0.2, 25, 25, 0.05, "two-sided", 0.6378212986622853),
        (0.6, 0.3, 15, 40, 0.05, "two-sided", 0.5517845491486549),
        (0.15, 0.01, 60, 30, 0.01, "two-sided", 0.13664580872306822),
        (0.3, 0.3, 20, 20, 0.05, "two-sided", 0.05325606475086191),
        (0.8, 0.4, 12, 18, 0.05, "larger", 0.7513856071251851),
        (0.1, 0.3, 50, 50, 0.025, "smaller", 0.7344488904409547),
    ],
)
def test_a_small_plan_has_the_enumerated_power(p1, p2, nobs1, nobs2, alpha, side, power):
    plan = ssp.ProportionsPower(p2).plan(
        effect_size=p1 - p2, nobs1=nobs1, ratio=nobs2 / nobs1, alpha=alpha, alternative=side
    )
    assert plan.power == pytest.approx(power, abs=1e-7)


@given(
    rates=st.tuples(st.floats(0.002, 0.99), st.floats(0.02, 0.4)),
    swap=st.booleans(),
    ratio=st.sampled_from([0.2, 1, 1, 3]),
    power=st.sampled_from([0.5, 0.8, 0.95]),
)
def test_plans_with_small_counts_reach_their_power(rates, swap, ratio, power):
    p1, p2 = sorted([rates[0], rates[0] * rates[1]], reverse=swap)
    plan = ssp.ProportionsPower(p2).plan(effect_size=p1 - p2, alpha=0.05, power=power, ratio=ratio)
    sizes, threshold = (plan.nobs1, plan.nobs2), getattr(plan, "nominal_alpha", 0.05)
    assert plan.power == pytest.approx(power_over_all_tables(p1, p2, *sizes, threshold), abs=1e-6)
    assert plan.power >= power
    assert power_over_all_tables(p2, p2, *sizes, threshold) <= 0.06
    model = ssp.ProportionsPower(p2)
    assert model.solve_power(p1 - p2, None, 0.05, power, ratio) == plan.nobs1
    assert model.power(p1 - p2, plan.nobs1, 0.05, ratio) == pytest.approx(plan.power)


@pytest.mark.parametrize(("baseline", "ratio"), [(0.5, 1), (0.01, 9), (0.2, 0.3)])
def test_a_larger_effect_never_needs_more_data(baseline, ratio):
    effects = np.linspace(0.05, 0.45, 60)
    sizes = ssp.ProportionsPower(baseline).solve_power(effects, ratio=ratio, **ASK)
    assert (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize(
    ("baseline", "nobs1", "ratio"),
    [(0.5, 201, 1), (0.5, 199, 1), (0.2, 320, 10), (0.2, 1300, 0.25)],
)
def test_power_is_close_on_both_sides_of_the_switch_to_the_normal_law(baseline, nobs1, ratio):
    model, counts = ssp.ProportionsPower(baseline), np.arange(1000)
    table = (
        np.minimum(counts[:, None], nobs1),
        nobs1,
        np.minimum(counts, nobs1 * ratio),
        nobs1 * ratio,
    )
    rejects = model.pvalue(*table) < 0.05
    control = stats.binom.pmf(counts, nobs1 * ratio, baseline)
    for effect in np.linspace(-0.15, 0.15, 13):
        true = stats.binom.pmf(counts, nobs1, baseline + effect) @ rejects @ control
        assert model.power(effect, nobs1, 0.05, ratio) == pytest.approx(true, abs=0.015)


def test_a_test_that_rejects_too_often_gets_a_stricter_threshold():
    plan = ssp.ProportionsPower(0.001).plan(effect_size=0.004, ratio=9, alternative="larger", **ASK)
    plain, strict = (
        power_over_all_tables(0.001, 0.001, plan.nobs1, plan.nobs2, alpha, "larger")
        for alpha in (0.05, plan.nominal_alpha)
    )
    assert plain > 0.06
    assert 0.04 < strict <= 0.05
    assert plan.true_alpha == pytest.approx(strict)


def test_the_steps_start_from_the_textbook():
    steps = ssp.ProportionsPower(0.001).plan(effect_size=0.021, **ASK).explain()["nobs"]
    textbook = ssp.ProportionsPower(0.001, method="textbook").solve_power(0.021, **ASK)
    assert steps.to_list() == pytest.approx([2 * textbook, 2 * 313])


@pytest.mark.parametrize(("p1", "p2", "ratio"), [(0.022, 0.001, 1), (0.01, 0.05, 3)])
def test_rare_events_take_no_more_than_they_need(p1, p2, ratio):
    plan = ssp.ProportionsPower(p2).plan(effect_size=p1 - p2, ratio=ratio, **ASK)
    assert 0.8 <= power_over_all_tables(p1, p2, plan.nobs1, plan.nobs2) < 0.81
    assert plan.true_alpha == pytest.approx(power_over_all_tables(p2, p2, plan.nobs1, plan.nobs2))


@pytest.mark.parametrize("unknown", ["effect_size", "alpha", "ratio"])
def test_every_unknown_of_a_plan_is_checked(unknown):
    design = {"effect_size": 0.021, "nobs1": 350, "ratio": 1, **ASK, unknown: None}
    plan = ssp.ProportionsPower(0.001).plan(**design)
    sizes = plan.nobs1, plan.nobs2
    assert power_over_all_tables(0.001 + plan.effect_size, 0.001, *sizes, plan.alpha) > 0.8 - 1e-8
    assert plan.power < 0.83


def test_rows_are_checked_as_they_would_be_alone():
    baselines, effects = [0.001, 0.3, np.nan, 0.05], [0.021, 0.01, 0.1, -0.04]
    plan = ssp.ProportionsPower(baselines).plan(effect_size=effects, **ASK)
    for row in 0, 1, 3:
        alone = ssp.ProportionsPower(baselines[row]).plan(effect_size=effects[row], **ASK)
        assert (plan.nobs[row], plan.power[row]) == (alone.nobs, pytest.approx(alone.power))


@pytest.mark.parametrize("relative", [False, True])
@given(p1=st.floats(0.01, 0.99), p2=st.floats(0.01, 0.99), null=st.floats(-0.5, 0.5))
def test_the_null_rates_are_the_likeliest(relative, p1, p2, null):
    for scale in 1, 1e-8:
        slope, gap = (1 + null, 0) if relative else (1, null * scale)

        def rise(q2, scale=scale, slope=slope, gap=gap):
            q1 = slope * q2 + gap
            return slope * (p1 * scale - q1) / q1 / (1 - q1) + 3 * (p2 * scale - q2) / q2 / (1 - q2)

        ends = max(0, -gap) + 1e-6 * scale, min(1, (1 - gap) / slope) - 1e-6
        q2 = optimize.brentq(rise, *ends, xtol=1e-30, maxiter=200)
        variance = (slope * q2 + gap) * (1 - slope * q2 - gap) + slope**2 * q2 * (1 - q2) / 3
        error = score_statistic(p1 * scale, p2 * scale, 1, 3, null if relative else gap, relative)[
            1
        ]
        assert error**2 == pytest.approx(variance, rel=1e-8, abs=0)


def test_the_pvalue_is_statsmodels_where_that_has_the_likeliest_rates():
    table, how = (np.array([3, 30]), 50, 12, 80), {"method": "score", "correction": False}
    theirs = proportion.test_proportions_2indep(*table, **how).pvalue
    assert ssp.ProportionsPower(0.1).pvalue(*table) == pytest.approx(theirs)
    theirs = proportion.tost_proportions_2indep(*table, 0.2, 6, compare="ratio", **how).pvalue
    model = ssp.ProportionsPower(0.1, "relative", equivalence=(-0.8, 5))
    assert model.pvalue(*table) == pytest.approx(theirs)
    assert ssp.ProportionsPower(0.1).pvalue(0, 10, 0, 10) == 1
    with pytest.raises(ValueError, match="count1=11"):
        model.pvalue(11, 10, 0, 10)


def test_a_null_that_is_large_beside_the_rates_keeps_its_level_and_power():
    model, rng = ssp.ProportionsPower(0.3, null=-0.25), np.random.default_rng(0)
    plan = model.plan(effect_size=-0.23, ratio=5, alternative="larger", **ASK)
    for rate, rejected in (0.05, 0.05), (0.07, plan.power):
        treated, control = rng.binomial([plan.nobs1, plan.nobs2], [rate, 0.3], (200_000, 2)).T
        pvalues = model.pvalue(treated, plan.nobs1, control, plan.nobs2, "larger")
        assert np.mean(pvalues < 0.05) == pytest.approx(rejected, abs=0.005)


@pytest.mark.parametrize("ratio", [1, 4])
@pytest.mark.parametrize(
    ("scale", "how", "margin"),
    [("difference", ("newcomb", "diff"), 0.02), ("relative", ("log", "ratio"), 0.6)],
)
def test_a_margin_is_that_of_the_named_interval(scale, how, margin, ratio):
    plan = ssp.ProportionsPower(0.01, scale).plan(margin=margin, alpha=0.05, ratio=ratio)
    table = plan.nobs1 / 100, plan.nobs1, plan.nobs2 / 100, plan.nobs2
    ends = proportion.confint_proportions_2indep(*table, *how)
    assert repr(how[0]) in plan.summary()
    assert 0.99 * margin < np.diff(ends) / 2 <= margin


@pytest.mark.parametrize(
    ("settings", "effect", "message"),
    [
        ({"baseline": 4}, 0.01, r"baseline=4 .* Did you mean 0\.04"),
        ({"baseline": 0.95}, 0.1, "treated rate.* between 0 and 1"),
        ({"baseline": 0.5, "scale": "relative"}, 1.5, "treated rate.* between 0 and 1"),
        ({"baseline": 0.05, "null": -0.1}, 0.01, "null=-0.1 is out of range"),
        ({"baseline": 0.5, "equivalence": (0.1, -0.1)}, 0, "lower first"),
        ({"baseline": 0.5, "scale": "ratio"}, 0.1, "scale='ratio'"),
    ],
)
def test_impossible_designs_are_named(settings, effect, message):
    with pytest.raises(ValueError, match=message):
        ssp.ProportionsPower(**settings).plan(effect_size=effect, **ASK)


def test_pvalue_refuses_totals_of_dependent_outcomes():
    for dependence in 2, ssp.EffectiveSampleSize.from_icc(0.02, 20):
        model = ssp.ProportionsPower(0.1, dependence=dependence)
        assert "pvalue" not in model.plan(effect_size=0.05, alpha=0.05, power=0.8).summary()
        with pytest.raises(ValueError, match="too small"):
            model.pvalue(30, 200, 20, 200)
    assert ssp.ProportionsPower(0.1, dependence=1).pvalue(20, 200, 20, 200) == 1


@pytest.mark.parametrize(
    ("baseline", "effect", "ratio"), [(0.01, 0.04, 3), (0.05, -0.04, 1 / 3), (0.1, 0.08, 1)]
)
@pytest.mark.parametrize("cv", [0, 0.6])
@pytest.mark.filterwarnings("ignore:Precision loss")  # in an arm with no successes
def test_a_plan_in_clusters_holds_for_the_test_that_it_names(baseline, effect, ratio, cv):
    rng, icc, size = np.random.default_rng(0), 0.02, 20
    model = ssp.ProportionsPower(
        baseline, dependence=ssp.EffectiveSampleSize.from_icc(icc, size, cv)
    )
    plan = model.plan(effect_size=effect, ratio=ratio, alpha=0.05, power=0.8)
    assert "Student's" in plan.summary()
    treated = np.arange(plan.n_clusters) < plan.nobs1 / size
    shape = 4000, plan.n_clusters
    sizes = np.full(shape, size)
    if cv:
        sizes = rng.gamma(cv**-2, size * cv**2, shape).round().astype(int)
    for lift, low, high in (effect, 0.78, 0.9), (0, 0.03, 0.06):
        rate = baseline + lift * treated
        rates = rng.beta(rate * (1 / icc - 1), (1 - rate) * (1 / icc - 1), shape)
        counts = rng.binomial(sizes, rates)
        excess = counts - sizes * (counts.sum(axis=1) / sizes.sum(axis=1))[:, None]
        pvalues = stats.ttest_ind(excess[:, treated], excess[:, ~treated], axis=1).pvalue
        assert low < np.mean(pvalues < 0.05) < high
