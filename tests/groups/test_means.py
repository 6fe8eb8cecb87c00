from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import samplesize_power as ssp
from benchmarks.promises.groups import ancova_pvalues, halls_test

ASK = {"alpha": 0.05, "power": 0.8}
from_pilot = ssp.MeansPower.from_pilot


@pytest.fixture
def users():
    rng = np.random.default_rng(0)
    past, views = rng.gamma(2, size=2000), 1 + rng.poisson(5, 2000)
    country = rng.choice(["at", "fi", "no"], 2000)
    spend = (past + (country == "no")) * rng.gamma(3, size=2000)
    clicks = rng.binomial(views, rng.beta(2, 8, 2000))
    return pd.DataFrame(
        {"spend": spend, "clicks": clicks, "views": views, "past": past, "country": country}
    )


# R's MKpower::power.welch.t.test
@pytest.mark.parametrize(
    ("effect", "stds", "sizes", "alpha", "side", "power", "target", "needed"),
    [
        (1, (1, 2), (20, 20), 0.05, "two-sided", 0.4885326368857805, 0.9, 53.868199371063845),
        (3, (1, 4), (6, 6), 0.05, "two-sided", 0.317570661781712, 0.8, 16.626886887956733),
        (1, (2, 1), (10, 40), 0.05, "two-sided", 0.28496998510494054, None, None),
        (4, (3, 1), (4, 20), 0.025, "larger", 0.45435728561567457, None, None),
    ],
)
def test_welch_agrees_with_r(effect, stds, sizes, alpha, side, power, target, needed):
    model, ratio = ssp.MeansPower(*stds), sizes[1] / sizes[0]
    assert model.solve_power(effect, sizes[0], alpha, None, ratio, side) == pytest.approx(power)
    if target:
        assert model.solve_power(effect, None, alpha, target) == pytest.approx(needed)


# R's PowerTOST, for parallel groups
@pytest.mark.parametrize(
    ("settings", "effect", "nobs1", "ratio", "alpha", "power", "target", "needed"),
    [
        ({"equivalence": (-0.5, 0.5)}, 0, 70, 1, 0.05, 0.8059311816273982, 0.8, 70),
        ({"equivalence": (-1, 1)}, 0, 6, 1, 0.05, 0.10889733627738624, 0.8, 18),
        ({"equivalence": (-0.05, 0.08)}, -0.01, 10000, 1, 0.01, 0.6920997594414376, 0.95, 19715),
        ({"null": -0.3}, 0, 200, 1, 0.025, 0.849148750779853, 0.9, 235),
        ({"null": -0.5, "std": 1.5}, 0.1, 40, 2, 0.05, 0.6586833913919813, 0.8, 78),
    ],
)
def test_margins_agree_with_r(settings, effect, nobs1, ratio, alpha, power, target, needed):
    model = ssp.MeansPower(**{"std": 1} | settings)
    design = {"effect_size": effect, "alpha": alpha}
    design["alternative"] = "larger" if "null" in settings else "two-sided"
    assert model.solve_power(nobs1=nobs1, ratio=ratio, **design) == pytest.approx(power)
    assert model.plan(power=target, **design).nobs1 == needed


# R's pwrss::power.f.ancova.shieh
@pytest.mark.parametrize(
    ("effect", "nobs1", "r2", "number", "power"),
    [
        (0.5, 40, 0.25, None, 0.716772875),
        (0.5, 20, 0.5, 1, 0.575074286),
        (0.3, 100, 0.49, 5, 0.830954),
    ],
)
def test_random_covariates_agree_with_r(effect, nobs1, r2, number, power):
    model = ssp.MeansPower(1, r2=r2, n_covariates=number)
    assert model.power(effect, nobs1, 0.05) == pytest.approx(power, abs=1e-6)


def test_the_simulated_ancova_is_the_one_named():
    values, *known = np.random.default_rng(0).normal(size=(3, 12))
    treated, known = np.arange(12) < 5, np.transpose(known)
    fit = sm.OLS(values, sm.add_constant(np.column_stack([treated, known]))).fit()
    assert ancova_pvalues(values[None], treated, known[None]) == pytest.approx(fit.pvalues[1])
    assert "OLS(" in ssp.MeansPower(1, r2=0.3).plan(effect_size=1, **ASK).summary()


def test_equivalence_with_covariates_has_its_power_in_a_small_study():
    model = ssp.MeansPower(1, r2=0.75, n_covariates=5, equivalence=(-0.8, 0.8))
    plan, rng = model.plan(effect_size=0.1, **ASK), np.random.default_rng(0)
    treated, known = np.arange(plan.nobs) < plan.nobs1, rng.normal(size=(10_000, plan.nobs, 5))
    values = rng.normal(0.1 * treated, 0.5, known.shape[:2])
    pvalues = [ancova_pvalues(values - x * treated, treated, known) / 2 for x in (-0.8, 0.8)]
    assert np.mean(np.max(pvalues, axis=0) < 0.05) == pytest.approx(plan.power, abs=0.012)


def test_a_pilots_covariates_cost_what_stated_ones_do():
    values, *known = np.random.default_rng(0).normal(size=(4, 300))
    model = from_pilot(values - values.mean() - 1, covariates=np.transpose(known))
    stated = ssp.MeansPower(2 * model.std, r2=0.75, n_covariates=3)
    assert model.power(1.5, 8, 0.05, 2) == pytest.approx(stated.power(1.5, 8, 0.05, 2))


def test_no_share_is_no_covariate_and_every_study_keeps_a_degree_of_freedom():
    sizes = ssp.MeansPower(1, r2=[0, 0.3]).solve_power(0.5, **ASK)
    assert sizes[0] == pytest.approx(ssp.MeansPower(1).solve_power(0.5, **ASK))
    assert ssp.MeansPower(1, r2=0.5, n_covariates=9).plan(effect_size=500, **ASK).df == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"r2": 30}, "Did you mean 0.3"),
        ({"n_covariates": 0}, "n_covariates"),
        ({"std2": 2}, "not both"),
    ],
)
def test_impossible_covariates_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ssp.MeansPower(1, **{"r2": 0.3} | settings)


@pytest.mark.parametrize(("null", "ratio"), [(0.3, 4), (-0.3, 4), (0.3, 0.25), (-0.3, 0.25)])
def test_a_margin_on_skewed_unequal_arms_has_its_level_and_power(null, ratio):
    rng, side = np.random.default_rng(0), -np.sign(null)
    model = from_pilot(rng.exponential(size=200_000), scale="relative", null=null)
    alternative = "larger" if side > 0 else "smaller"
    plan = model.plan(effect_size=0, ratio=ratio, alternative=alternative, **ASK)
    assert "Hall's" in plan.summary()
    treated, control = (rng.exponential(size=(12_000, n)) for n in (plan.nobs1, plan.nobs2))
    tests = (halls_test(mean * treated - null, control) for mean in (1 + null, 1))
    level, power = (np.mean(side * t > stats.t.isf(0.05, df)) for t, df in tests)
    assert level < 0.06
    assert power == pytest.approx(0.8, abs=0.02)


def test_a_plan_does_not_count_on_skewness_that_a_small_arm_seldom_shows():
    rng = np.random.default_rng(0)
    model = from_pilot(rng.lognormal(size=200_000), scale="relative", null=-0.3)
    plan = model.plan(effect_size=0, ratio=4, alternative="larger", **ASK)
    treated, control = (rng.lognormal(size=(3000, n)) for n in (plan.nobs1, plan.nobs2))
    t, df = halls_test(treated + 0.3 * np.e**0.5, control)
    assert 0.79 < np.mean(t > stats.t.isf(0.05, df)) < 0.87


def test_a_noisy_control_in_the_smaller_arm():
    plan = ssp.MeansPower(1, 3).plan(effect_size=1, ratio=1 / 3, **ASK)
    assert (plan.nobs1, plan.nobs2) == pytest.approx((225, 75), abs=1)


def test_scales_differ_only_in_units():
    standard = ssp.TTestIndPower().solve_power(0.2, ratio=2, **ASK)
    assert ssp.MeansPower(10).solve_power(2, ratio=2, **ASK) == pytest.approx(standard)
    relative = ssp.MeansPower(10, baseline=40, scale="relative")
    assert relative.solve_power(0.05, ratio=2, **ASK) == pytest.approx(standard)
    for baseline, message in (None, "needs baseline"), (-1, "positive baseline"):
        with pytest.raises(ValueError, match=message):
            ssp.MeansPower(1, baseline=baseline, scale="relative").plan(effect_size=0.1, **ASK)


def test_covariates_leave_the_residuals_of_least_squares(users):
    users.loc[:299, "past"] = np.nan
    model = from_pilot(users[["spend", "past", "country"]], covariates=["past", "country"])
    fit = smf.ols("spend ~ past.fillna(0) + past.isna() + country", users).fit()
    assert model.std["spend"] == pytest.approx(np.sqrt(fit.scale))
    assert model.plan(effect_size=0.1, **ASK).saved["spend"] == pytest.approx(fit.rsquared_adj)


def test_a_ratio_has_the_sandwich_variance(users):
    fit = smf.wls("I(clicks / views) ~ 1", users, weights=users.views).fit(cov_type="HC1")
    model = from_pilot(users.clicks, users.views)
    assert (model.baseline, model.std / 2000**0.5) == pytest.approx([*fit.params, *fit.bse])


def test_every_form_of_a_pilot_gives_the_same_plan(users):
    def plan(*arguments):
        plan = from_pilot(*arguments).plan(effect_size=0.01, **ASK)
        return np.ravel([plan.nobs, *plan.nobs_range]).tolist()

    frame, shuffled = users[["clicks", "views", "past"]], users.sample(frac=1, random_state=0)
    copy, expected = frame.copy(), plan(*frame.to_numpy().T)
    assert plan(users.clicks, shuffled.views, shuffled.past) == expected
    assert plan(frame, "views", "past") == plan(pl.from_pandas(frame), "views", "past") == expected
    assert plan(frame.reindex(range(2100)).convert_dtypes(), "views", ["past"]) == expected
    assert plan(users.clicks * 1e150, users.views * 1e150, users.past + 1e6) == expected
    pd.testing.assert_frame_equal(frame, copy)


def test_a_frame_gives_each_column_its_own_plan(users):
    users.loc[:99, "spend"] = np.nan
    with pytest.warns(ssp.UnusableSeriesWarning, match="'country' .* 'at'"):
        model = from_pilot(users, covariates="past", scale="relative")
    effects = pd.Series({"views": 0.02, "country": 0.1, "clicks": 0.1, "spend": 0.05})
    plan = model.plan(effect_size=effects, **ASK)
    assert np.isnan(plan.nobs["country"])
    for name in "spend", "clicks", "views":
        alone = from_pilot(users[name], covariates=users.past, scale="relative")
        alone = alone.plan(effect_size=effects[name], **ASK)
        assert (plan.nobs[name], plan.nobs_high[name]) == (alone.nobs, alone.nobs_high)


def test_denominators_go_with_their_columns(users):
    below = pd.DataFrame({"clicks": users.views, "spend": 1})
    model = from_pilot(users[["spend", "clicks"]], below)
    assert model.baseline.tolist() == pytest.approx(
        [users.spend.mean(), users.clicks.sum() / users.views.sum()]
    )


def test_the_treated_variance_follows_the_family():
    rng = np.random.default_rng(0)
    for values, effect, treated_variance in [
        (rng.normal(10, 1, 100_000), 2, 1),
        (rng.poisson(0.5, 100_000), 0.1, 0.6),
        (rng.exponential(1, 100_000), 0.2, 1.44),
        (rng.exponential(1, 100_000) * rng.choice([-1, 1], 100_000, p=[1e-3, 0.999]), 0.2, 1.44),
        (rng.random(100_000) < 0.95, -0.02, 0.93 * 0.07),
    ]:
        truth = ssp.MeansPower(treated_variance**0.5, values.std()).solve_power(effect, **ASK)
        assert from_pilot(values).solve_power(effect, **ASK) == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize(("lift", "ratio"), [(0.6, 9), (0.6, 1 / 9), (-0.4, 9)])
def test_skewed_values_in_unequal_arms_get_a_valid_test_and_its_power(lift, ratio):
    rng = np.random.default_rng(0)
    model = from_pilot(rng.poisson(0.1, 200_000), scale="relative")
    plan = model.plan(effect_size=lift, ratio=ratio, **ASK)
    assert "Student's" in plan.summary()

    def moments(nobs, rate):
        counts = rng.multinomial(nobs, stats.poisson.pmf(range(8), rate), 20_000) / nobs
        mean = counts @ np.arange(8)
        return mean, np.sqrt((counts @ np.arange(8) ** 2 - mean**2) * nobs / (nobs - 1)), nobs

    control = moments(plan.nobs2, 0.1)
    level, power = (
        np.mean(stats.ttest_ind_from_stats(*moments(plan.nobs1, rate), *control).pvalue < 0.05)
        for rate in (0.1, 0.1 * (1 + lift))
    )
    assert level < 0.055
    assert power == pytest.approx(0.8, abs=0.025)
    steps = plan.explain()["factor"]
    assert (steps["pooled variance"] > 1) == (lift * (1 - ratio) > 0)
    assert steps["degrees of freedom"] == pytest.approx(1, abs=0.005)


def test_another_null_and_a_margin_are_for_welchs_test(users):
    shifted = from_pilot(users.spend, null=-0.3).plan(effect_size=0, alternative="larger", **ASK)
    assert "Welch's" in shifted.summary()
    assert "Welch's" in from_pilot(users.spend).plan(margin=0.2, alpha=0.05).summary()


def test_the_variance_of_amounts_is_limited_and_that_of_signed_values_barely_moves():
    def factor(values, effect):
        steps = from_pilot(values).plan(effect_size=effect, **ASK).explain()["factor"]
        return 2 * steps.get("variance at the effect", 1) - 1

    rng = np.random.default_rng(0)
    amounts, waits = rng.lognormal(0, 1.5, 50_000), rng.exponential(1, 50_000)
    assert factor(amounts, amounts.mean() / 2) == pytest.approx(1.5**2)  # all are scaled
    assert factor(amounts, -amounts.mean() / 2) == pytest.approx(0.5)  # half are lost
    assert factor(5 - waits, 0.3) == 1
    assert factor(waits - 0.95, -0.3) == pytest.approx(1, abs=0.05)
    # A small pilot's skewness counts in full.
    few = stats.expon.ppf(np.arange(1, 60, 2) / 60)
    assert factor(few, few.mean() / 2) > 1.8


def test_a_ratio_varies_more_with_its_numerator():
    rng = np.random.default_rng(0)
    views = 1 + rng.poisson(rng.lognormal(1.5, 1, 100_000))
    rate = rng.beta(2, 12, 100_000) * views**-0.3
    control, treated = rng.binomial(views, [rate, np.minimum(1.4 * rate, 1)])
    stds = (from_pilot(clicks, views).std for clicks in (treated, control))
    model = from_pilot(control, views)
    truth = ssp.MeansPower(*stds).solve_power(0.4 * model.baseline, **ASK)
    assert truth < model.solve_power(0.4 * model.baseline, **ASK) < 1.15 * truth


def test_only_heavy_tails_are_told_to_cap():
    def advised(values):
        return "cap the values" in " ".join(
            from_pilot(values).plan(effect_size=1, **ASK).assumptions
        )

    rng = np.random.default_rng(0)
    assert not any(advised(rng.normal(5, 1, (nobs, 200))) for nobs in (10, 20, 30))
    assert advised(rng.lognormal(0, 2, 2000))
    assert not advised(rng.lognormal(0, 0.8, 200_000))


def test_covariates_are_read_by_what_they_hold():
    pa = pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    code, number = rng.integers(3, size=600), rng.integers(1000, size=600)
    values = 3 * (code == 1) + number / 300 + rng.normal(size=600)
    by_level, by_number = (
        from_pilot(values, covariates=known).std for known in (np.eye(3)[code], number)
    )
    text, quarters = pd.Series(code).astype(str), pd.Series([f"2023-Q{k + 1}" for k in code])
    for known in (
        text.astype(pd.ArrowDtype(pa.string())),
        text.astype("string[pyarrow]"),
        pl.Series(text.tolist()),
        pd.Series(code, dtype="category"),
        quarters,
        quarters.to_frame(),
        quarters.map(pd.Period).to_frame(),
        ("2023-01-0" + (code + 1).astype(str).astype(object))[:, None],
    ):
        model = from_pilot(values, covariates=known)
        assert (model.std, model.dependence) == (pytest.approx(by_level), None)
    frame = pd.DataFrame({"y": values, "quarter": quarters})
    assert from_pilot(frame, covariates="quarter").std["y"] == pytest.approx(by_level)
    decimals = pd.Series([Decimal(int(k)) / 10 for k in number])
    for known in decimals, decimals.astype(pd.ArrowDtype(pa.decimal128(5, 1))), pl.Series(decimals):
        assert from_pilot(values, covariates=known).std == pytest.approx(by_number)


def test_the_range_for_copies_is_the_same_however_many_they_are():
    values, ends = np.random.default_rng(0).normal(size=45), []
    for copies in 2, 10, 100:
        model = from_pilot(values.repeat(copies), groups=np.arange(45).repeat(copies))
        ends.append(np.divide(model.plan(effect_size=0.2, **ASK).nobs_range, copies))
    alone = from_pilot(values).plan(effect_size=0.2, **ASK).nobs_range
    assert np.array(ends) == pytest.approx(np.tile(alone, (3, 1)), rel=0.03)


def test_the_outermost_of_nested_levels_is_assigned():
    values, _, room = clustered_rows(np.random.default_rng(0), 120, 5, 0)
    frame = pd.DataFrame({"y": values, "room": room, "school": room // 4})
    nested = from_pilot(frame, groups=["room", "school"]).solve_power(0.3, **ASK)["y"]
    assert nested == pytest.approx(from_pilot(values, groups=room // 4).solve_power(0.3, **ASK))
    with pytest.raises(ValueError, match=r"crossed.*ngroup"):
        from_pilot(frame.assign(room=room % 4), groups=["room", "school"])


def test_unequal_spreads_in_few_clusters_have_welchs_power():
    model = ssp.MeansPower(3, 1, dependence=ssp.EffectiveSampleSize.from_icc(0.1, 10))
    plan = model.plan(effect_size=2, ratio=3, **ASK)
    of_means = ssp.MeansPower(3 * 0.19**0.5, 0.19**0.5).power(2, plan.nobs1 / 10, 0.05, 3)
    assert plan.power == pytest.approx(of_means)


def test_copies_in_groups_are_worth_one_row(users):
    plain = from_pilot(users.spend).plan(effect_size=0.2, **ASK)
    copies = users.spend.repeat(4).rename_axis("user").reset_index()
    plan = from_pilot(copies.spend, groups=copies.user).plan(effect_size=0.2, **ASK)
    assert plan.nobs == 4 * plan.n_clusters == pytest.approx(4 * plain.nobs, rel=0.01)
    assert plan.nobs_high == pytest.approx(4 * plain.nobs_high, rel=0.1)


def test_rows_with_times_are_not_taken_as_independent():
    smooth = pd.Series(np.random.default_rng(0).normal(size=1000)).ewm(alpha=0.3).mean()
    daily = smooth.set_axis(pd.date_range("2020", periods=1000)).sample(frac=1, random_state=0)
    independent = from_pilot(daily, dependence=1).solve_power(0.05, **ASK)
    assert independent == pytest.approx(from_pilot(smooth).solve_power(0.05, **ASK))
    for pilot in daily, daily.reset_index(name="sales"):
        factor = from_pilot(pilot).solve_power(0.05, **ASK) / independent
        assert np.ravel(factor) == pytest.approx([1.7 / 0.3], rel=0.3)
    with pytest.raises(ValueError, match=r"dependence=1.* groups="):
        from_pilot(smooth.set_axis(pd.date_range("2020", periods=100).repeat(10)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda u: {"values": [3] * 10}, "constant"),
        (lambda u: {"values": [1, 2]}, "at least 4"),
        (lambda u: {"values": -u.spend, "scale": "relative"}, "positive baseline"),
        (lambda u: {"values": u.spend, "denominator": u.views - 5}, "no negative value"),
        (lambda u: {"values": u.spend, "denominator": u[["views", "past"]]}, "one column"),
        (lambda u: {"values": u.spend, "covariates": 2 * u.spend}, "before the study"),
        (lambda u: {"values": u.spend, "covariates": u.past.astype(str)}, "Leave out ids"),
        (lambda u: {"values": u.spend, "groups": u.country, "dependence": 2}, "not both"),
        (lambda u: {"values": u.spend, "groups": u.country[u.past > 1].reindex(u.index)}, "labels"),
    ],
)
def test_unusable_pilots_are_named(users, arguments, message):
    with pytest.raises(ValueError, match=message):
        from_pilot(**arguments(users))


def test_only_an_analysis_that_ignores_the_dependence_is_told_to_widen():
    values, ask = np.random.default_rng(0).normal(size=400), {"alpha": 0.05, "power": 0.8}
    for keywords, widen in [
        ({"groups": np.arange(400) // 10}, False),
        ({"dependence": 1}, False),
        ({"dependence": 2}, True),
    ]:
        plan = ssp.MeansPower.from_pilot(values, **keywords).plan(effect_size=0.2, **ask)
        assert any("root of the inflation" in note for note in plan.assumptions) == widen


def test_centred_values_have_no_relative_effect():
    with pytest.raises(ValueError, match="positive baseline"):
        ssp.MeansPower.from_pilot([0.1, 0.2, -0.3, 0.0], scale="relative")


def test_users_who_share_a_day_get_advice_on_users():
    days = pd.Timestamp("2024") + pd.to_timedelta(np.arange(100) // 10, "D")
    with pytest.raises(ValueError, match=r"Some share a time\. If each row is a separate unit"):
        ssp.MeansPower.from_pilot(pd.Series(np.arange(100.0) % 7, days))


def clustered_rows(rng, clusters, size, covariates):
    """Return values, covariates that explain nothing and are level within clusters, and labels."""
    labels = np.arange(clusters).repeat(size)
    values = rng.normal(0, 0.5, clusters)[labels] + rng.normal(size=len(labels))
    return values, rng.normal(size=(clusters, covariates))[labels], labels


@pytest.mark.parametrize(
    ("size", "covariates", "effect", "ratio"), [(1, 30, 0.7, 1), (8, 3, 1.2, 1), (8, 1, 1, 4)]
)
def test_a_small_study_pays_for_its_covariates(size, covariates, effect, ratio):
    rng = np.random.default_rng(0)
    values, known, labels = clustered_rows(rng, 4000, size, covariates)
    model = ssp.MeansPower.from_pilot(values, None, known, labels if size > 1 else None)
    plan = model.plan(effect_size=effect, ratio=ratio, alpha=0.05, power=0.8)
    units, first = plan.nobs // size, plan.nobs1 // size
    assert size > 1 or plan.df == units - 2 - covariates
    # With equal sizes and such covariates, both analyses rest on the clusters' means.
    noise = rng.normal(0, np.sqrt(0.25 + 1 / size), (3000, units, 1))
    design = np.dstack([np.ones_like(noise), rng.normal(size=(3000, units, covariates))])
    basis, treated = np.linalg.qr(design)[0], 1.0 * (np.arange(units) < first)[:, None]
    noise, arm = ((x - basis @ (basis.mT @ x))[..., 0] for x in (noise, treated))
    for lift, low, high in (effect, 0.77, 0.88), (0, 0.03, 0.065):
        left = noise + lift * arm
        pvalues = stats.ttest_ind(left[:, :first], left[:, first:], axis=1).pvalue
        assert low < np.mean(pvalues < 0.05) < high


def test_covariates_of_clusters_do_not_shrink_a_small_pilots_variance():
    rng, variances = np.random.default_rng(0), []
    for _ in range(100):
        values, known, labels = clustered_rows(rng, 16, 10, 8)
        model = ssp.MeansPower.from_pilot(values, None, known, labels)
        variances.append(1e6 / 2 * (model.solve_precision(nobs1=1e6, alpha=0.05) / 1.96) ** 2)
    assert np.mean(variances) == pytest.approx(1 + 10 * 0.25, rel=0.12)
    with pytest.raises(ValueError, match="use up 15 of its 16 clusters"):
        ssp.MeansPower.from_pilot(values, None, labels.astype(str), labels)


def test_a_covariate_within_clusters_saves_only_what_their_sums_gain():
    values, _, labels = clustered_rows(np.random.default_rng(0), 300, 10, 0)
    visit = np.arange(3000) % 10
    model = ssp.MeansPower.from_pilot(3 * values + visit, None, visit, labels)
    assert abs(model.plan(effect_size=1, alpha=0.05, power=0.8).saved) < 0.01


@pytest.mark.parametrize("unknown", ["effect_size", "nobs1", "alpha", "ratio"])
@pytest.mark.parametrize("size", [1, 8])
def test_any_unknown_is_solved_with_covariates(unknown, size):
    values, known, labels = clustered_rows(np.random.default_rng(0), 200, size, 6)
    model = ssp.MeansPower.from_pilot(values, None, known, labels if size > 1 else None)
    design = {"effect_size": 0.7, "nobs1": 14 * size, "alpha": 0.05, "ratio": 1.5}
    power = model.power(**design)
    found = model.solve_power(**design | {unknown: None, "power": power})
    assert found == pytest.approx(design[unknown], rel=1e-6)


def test_the_simulated_correction_starts_from_scipys_welch_test():
    arms = np.split(np.random.default_rng(0).lognormal(size=80), [30])
    test, skewness = (
        stats.ttest_ind(*arms, equal_var=False),
        stats.skew(np.hstack([*map(stats.zscore, arms)])),
    )
    e1, e2 = map(stats.sem, arms)
    g, t = (e1**3 / 30**0.5 - e2**3 / 50**0.5) / np.hypot(e1, e2) ** 3 * skewness, test.statistic
    assert halls_test(*arms) == pytest.approx(
        (t + g / 6 + g * t**2 / 3 + g**2 * t**3 / 27, test.df)
    )


def test_dates_among_the_covariates_are_not_dropped_in_silence():
    y, past = np.random.default_rng(0).normal(size=(2, 200))
    covariates = pd.DataFrame({"past": past, "day": pd.date_range("2024", periods=10).repeat(20)})
    model = ssp.MeansPower.from_pilot(y, covariates=covariates, dependence=1)
    assert "as text" in " ".join(model.plan(effect_size=0.2, alpha=0.05, power=0.8).assumptions)
    with pytest.raises(ValueError, match="only dates"):
        ssp.MeansPower.from_pilot(y, covariates=covariates[["day"]], dependence=1)


def test_the_outcomes_dependence_is_not_taken_for_that_of_the_residuals():
    past, noise = np.random.default_rng(0).normal(size=(2, 500))
    kind = ssp.EffectiveSampleSize.from_icc(0.05, 20)
    with pytest.raises(ValueError, match="dependence of the residuals"):
        ssp.MeansPower.from_pilot(past + noise, covariates=past, dependence=kind)


def test_covariates_that_are_level_within_clusters_leave_the_planned_power():
    kind, rng = ssp.EffectiveSampleSize.from_icc(0.05, 20), np.random.default_rng(0)
    plan = ssp.MeansPower(1, r2=0.5, n_covariates=3, dependence=kind).plan(
        effect_size=0.32, alpha=0.05, power=0.8
    )
    treated = np.arange(plan.n_clusters) < plan.n_clusters / 2
    x = stats.zscore(rng.normal(size=(5000, len(treated), 3)), axis=1)
    y = 0.32 * treated + rng.normal(0, np.sqrt(0.5 * (0.05 + 0.95 / 20)), x.shape[:2])
    left = y - (x @ (np.linalg.pinv(x) @ y[..., None]))[..., 0]
    pvalues = stats.ttest_ind(left[:, treated], left[:, ~treated], axis=1).pvalue
    assert np.mean(pvalues < 0.05) == pytest.approx(plan.power, abs=0.025)


def test_a_plan_names_what_unequal_clusters_cost_welchs_test():
    rng = np.random.default_rng(0)
    cluster = np.arange(500).repeat(rng.geometric(0.05, 500))
    values = rng.normal(0, 0.3, 500)[cluster] + rng.normal(size=len(cluster))
    model = ssp.MeansPower(1, 3, dependence=ssp.EffectiveSampleSize.from_clusters(values, cluster))
    steps = model.plan(effect_size=1, ratio=4, alpha=0.05, power=0.8).explain()
    assert steps.loc["Welch's test on unequal clusters", "factor"] > 1.1
