"""What a plan from a fit says. benchmarks/promises/regression.py runs the planned studies."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, special, stats

from benchmarks.processes import ar1
from samplesize_power import (
    EffectiveSampleSize,
    LogRankPower,
    NoSolutionError,
    RegressionPower,
    TTestIndPower,
    TTestPower,
    UnreliableEstimateWarning,
)

BINOMIAL = sm.families.Binomial()
STUDY = {"alpha": 0.05, "power": 0.8}
#: The squared number of standard errors that STUDY needs.
NEEDED = (1.959964 + 0.841621) ** 2
#: By chance, parts of the fixture look like long memory.
any_memory = pytest.mark.filterwarnings("ignore:.*long memory")


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 2000
    frame = pd.DataFrame({"t": np.arange(n)}, pd.date_range("2020", periods=n))
    frame["x"], frame["noise"] = (ar1(rng, n, 0.8) for _ in range(2))
    frame["z"], frame["w"] = rng.standard_normal((2, n))
    frame["weight"], frame["y"] = rng.uniform(1, 3, n), 0.2 * frame.x + frame.z + frame.noise
    return frame.assign(hit=1 * (frame.y > 0), cluster=frame.t // 50, post=1 * (frame.t >= 1900))


@pytest.fixture(scope="module")
def rows(data):
    """Return the same data without times, and in no order."""
    return data.sample(frac=1, random_state=0).reset_index(drop=True)


def size(results, term, effect, **options):
    return RegressionPower(results, term, **options).solve_power(effect, **STUDY)


def at_the_effect(results, term, effect, **options):
    """Return the size by the plain Wald formula, with the variance at the effect."""
    steps = RegressionPower(results, term, **options).plan(effect_size=effect, **STUDY).explain()
    return steps.nobs["textbook"] * steps.factor.filter(like="variance").prod()


def std_error(model, nobs):
    """Return a margin over its quantile."""
    plan = model.plan(nobs=nobs, alpha=0.05, margin=None)
    return plan.margin / stats.t.isf(0.025, getattr(plan, "df", np.inf))


def assumptions(plan):
    return " ".join(plan.assumptions)


class TestCovariances:
    @pytest.mark.parametrize("model", [smf.ols, smf.logit, smf.poisson])
    def test_that_of_many_clusters_is_statsmodels(self, rows, model):
        results = model("hit ~ x + z", rows).fit(
            cov_type="cluster", cov_kwds={"groups": rows.t // 4}
        )
        found = std_error(RegressionPower(results, "x"), 2000)
        assert found == pytest.approx(results.bse["x"], rel=0.005)

    @settings(max_examples=20, deadline=None, derandomize=True)
    @given(st.integers(0, 999), st.sampled_from([1, 3]))
    def test_the_sandwich_is_unbiased_and_has_satterthwaites_df(self, seed, members):
        rng, groups = np.random.default_rng(seed), np.arange(30) // members
        exog, y = sm.add_constant(rng.exponential(size=(30, 2))), rng.normal(size=30)
        options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if members > 1 else {}
        model = RegressionPower(sm.OLS(y, exog).fit(**options), 1, dependence=1)
        # The estimate is a quadratic form, in which each unit has the mean that it should.
        inverse = np.linalg.pinv(exog)
        units = np.eye(30 // members)[groups].T * inverse[1]
        left = units - units @ exog @ inverse
        form = left.T * ((units**2).sum(axis=1) / (left**2).sum(axis=1)) @ left
        df = np.trace(form) ** 2 / np.sum(form**2)
        variance, residual = y @ form @ y, y - exog @ inverse @ y
        if members == 1:  # Unbiased too if a row's variance rises with its squared weight.
            squares = inverse[1] ** 2 / np.mean(inverse[1] ** 2)
            excess = variance / (residual @ residual / 27 * inverse[1] @ inverse[1]) - 1
            noise = 1 + np.clip(excess / squares.var(), 0, 1) * (squares - 1)
            variance *= inverse[1] ** 2 @ noise / (form.diagonal() @ noise)
        expected = stats.t.isf(0.025, df) * np.sqrt(variance)
        assert model.solve_precision(nobs=30, alpha=0.05) == pytest.approx(expected)

    def test_the_covariance_that_was_asked_of_the_fit_changes_nothing(self, rows):
        model = smf.ols("y ~ x + z", rows[:40])
        sizes = [size(model.fit(cov_type=name), "x", 0.1) for name in ("nonrobust", "HC0", "HC3")]
        assert sizes == pytest.approx([sizes[0]] * 3)

    @pytest.mark.parametrize("model", [sm.OLS, sm.GLSAR])
    def test_but_for_a_scale_that_is_known(self, rows, model):
        results = model(rows.y, rows[["x"]]).fit(cov_type="fixed scale", cov_kwds={"scale": 4})
        expected = 2000 * NEEDED * (results.bse["x"] / 0.1) ** 2
        assert size(results, "x", 0.1) == pytest.approx(expected, rel=1e-4)

    @pytest.mark.parametrize("p", [1, 1.0, 1.5])
    def test_a_negative_binomial_of_any_power_has_its_own_sandwich(self, rows, p):
        mean = np.exp(rows.w / 2)
        counts = np.random.default_rng(0).negative_binomial(mean / 4, 0.2)
        model = sm.NegativeBinomialP(counts, sm.add_constant(rows.w), p=p)
        results = model.fit(cov_type="HC0", disp=0)
        found = std_error(RegressionPower(results, "w"), 2000)
        assert found == pytest.approx(results.bse["w"], rel=0.005)

    def test_a_quantiles_density_costs_degrees_of_freedom(self, rows):
        df = [
            RegressionPower(model("y ~ x", rows[:300]).fit(), "x").plan(margin=0.1, alpha=0.05).df
            for model in (smf.ols, smf.quantreg)
        ]
        assert df[1] < 0.7 * df[0]

    def test_hac_gives_way_to_the_analysis_that_holds_its_level(self, data):
        model = smf.ols("y ~ x + z", data)
        short = RegressionPower(model.fit(cov_type="HAC", cov_kwds={"maxlags": 1}), "x")
        plan = short.plan(effect_size=0.2, **STUDY)
        assert plan.nobs == pytest.approx(size(model.fit(), "x", 0.2), rel=0.02)
        assert "estimates the dependence anew" in assumptions(plan)

    @pytest.mark.parametrize(
        "build",
        [
            lambda rows: smf.wls("y ~ x + z", rows, weights=rows.weight),
            lambda rows: smf.logit("hit ~ x + z", rows),
            lambda rows: smf.glm(
                "weight ~ x", rows, family=sm.families.Gamma(sm.families.links.Log())
            ),
        ],
    )
    def test_a_plain_fit_gets_the_sandwich(self, rows, build):
        expected = build(rows).fit(cov_type="HC0").bse["x"]
        found = std_error(RegressionPower(build(rows).fit(), "x"), 2000)
        assert found == pytest.approx(expected, rel=0.003)

    def test_a_link_that_is_not_canonical_gets_the_observed_information(self):
        rng = np.random.default_rng(0)
        x, family = rng.normal(size=4000), sm.families.Gamma(sm.families.links.Log())
        # The mean bends, so the observed information is far from the expected.
        model = sm.GLM(rng.gamma(2, 1 + abs(x)), sm.add_constant(x), family)
        found = std_error(RegressionPower(model.fit(), 1), 4000)
        assert found == pytest.approx(model.fit(cov_type="HC0").bse[1], rel=0.01)

    @pytest.mark.parametrize("members", [1, 3])
    def test_a_rare_category_is_not_planned_from_its_own_few_residuals(self, members):
        rng, exog = np.random.default_rng(0), sm.add_constant(1.0 * (np.arange(600) < members))
        fits = [sm.OLS(y, exog).fit() for y in rng.normal(size=(20, 600))]
        sizes = np.array([size(results, 1, 0.2, dependence=1) for results in fits])
        exact = NEEDED * 600 / members / 0.2**2
        assert sizes.min() > 0.75 * exact
        assert np.median(sizes) == pytest.approx(exact, rel=0.1)

    def test_the_range_holds_the_size_that_the_true_variance_needs(self):
        rng, held = np.random.default_rng(0), []
        for x, noise in rng.standard_normal((100, 2, 150)):
            model = RegressionPower(sm.OLS(noise, sm.add_constant(x)).fit(), 1)
            low, high = model.plan(effect_size=0.05, **STUDY).nobs_range
            held.append(low <= NEEDED / 0.05**2 <= high < 8 * low)
        assert np.mean(held) >= 0.88


class TestTerms:
    @settings(max_examples=10, deadline=None, derandomize=True)
    @given(st.lists(st.integers(-3, 3), min_size=3, max_size=3).filter(any))
    @example([3, 0, 0])
    def test_a_contrast_has_the_standard_error_of_its_t_test(self, rows, weights):
        results = sm.OLS(rows.y, sm.add_constant(rows[["x", "z"]])).fit(cov_type="HC2")
        expected = results.t_test(weights).sd.item()
        assert std_error(RegressionPower(results, weights), 2000) == pytest.approx(expected, 1e-4)

    def test_a_contrast_is_a_coefficient_of_the_same_model_written_otherwise(self, rows):
        contrast = size(smf.logit("hit ~ x + z", rows).fit(), "x - z", 0.5)
        coefficient = size(smf.logit("hit ~ x + I(x + z)", rows).fit(), "x", 0.5)
        assert contrast == pytest.approx(coefficient, rel=0.005)

    def test_null_and_equivalence(self, rows):
        results = smf.ols("y ~ x + z", rows).fit()
        plain = size(results, "z", 0.1)
        assert (
            size(results, "z", 1.1, null=1) == size(results, "z = 1", 1.1) == pytest.approx(plain)
        )
        expected = plain * (1.644854 + 1.281552) ** 2 / NEEDED
        assert size(results, "z", 1, equivalence=(0.9, 1.1)) == pytest.approx(expected, rel=0.01)
        with pytest.raises(ValueError, match="states a null already"):
            RegressionPower(results, "z = 1", null=2)

    def test_units_do_not_matter(self, rows):
        fits = [smf.logit(f"hit ~ x + I({unit} * weight)", rows).fit() for unit in (1, 1e9)]
        assert size(fits[0], "x", 0.3) == pytest.approx(size(fits[1], "x", 0.3), rel=1e-4)
        family = sm.families.Gaussian(sm.families.links.Log())
        fits = [smf.glm(f"I({unit} * weight) ~ x", rows, family=family).fit() for unit in (1, 1e3)]
        assert size(fits[0], "x", 0.05) == pytest.approx(size(fits[1], "x", 0.05), rel=1e-4)

    @any_memory
    def test_the_plan_says_how_much_more(self, data):
        model = pickle.loads(pickle.dumps(RegressionPower(smf.logit("hit ~ x", data).fit(), "x")))
        plan = model.plan(effect_size=[0.1, 2], **STUDY)
        assert plan.additional_nobs.tolist() == [plan.nobs[0] - 2000, 0]
        assert model.plan(effect_size=0.1, **STUDY).duration == np.timedelta64(plan.nobs[0], "D")
        assert repr(model) == "RegressionPower(term='x', pilot_nobs=2000)"


class TestStatedEffects:
    def test_a_logit_takes_the_variance_at_the_stated_effect(self):
        x, hit = np.tile([0, 0, 1, 1], 500), np.tile([0, 1], 1000)
        results, rate = sm.Logit(hit, sm.add_constant(x)).fit(), special.expit(1.5 / 2)
        wald = NEEDED * 4 / (rate * (1 - rate)) / 1.5**2
        for effect in 1.5, -1.5:
            assert at_the_effect(results, 1, effect, dependence=1) == pytest.approx(wald, abs=1)

    @pytest.mark.parametrize("effect", [1.0, 1.5])
    def test_a_wald_test_divides_by_the_standard_error_at_its_estimate(self, effect):
        x, hit = np.tile([0, 0, 1, 1], 500), np.tile([0, 1], 1000)
        model = RegressionPower(sm.Logit(hit, sm.add_constant(x)).fit(), 1, dependence=1)
        misses = []
        for n in round(model.solve_power(effect, **STUDY) / 2) + np.arange(-5, 6):
            a, b = np.ogrid[1:n, 1:n]
            variance = (1 / a + 1 / (n - a) + 1 / b + 1 / (n - b)) * n / (n - 1)
            t = (special.logit(a / n) - special.logit(b / n)) / np.sqrt(variance)
            rate = special.expit(effect / 2)
            chances = stats.binom.pmf(a, n, rate) * stats.binom.pmf(b, n, 1 - rate)
            exact = chances[abs(t) > stats.t.isf(0.025, 2 * n - 2)].sum()
            misses.append(exact - model.power(effect, 2 * n, 0.05))
        # The mean over sizes smooths the sawtooth of counts.
        assert abs(np.mean(misses)) < 0.01

    def test_a_larger_effect_never_needs_more(self, rows):
        results = smf.logit("hit ~ z + w", rows).fit(disp=0)
        assert np.diff(size(results, "w", np.geomspace(0.1, 30, 200))).max() < 0.01

    def test_a_count_model_keeps_the_pilots_mean(self):
        x, y = np.tile([0, 1], 200), np.repeat([0, 2], 200)
        means = 2 * special.expit([-1.5, 1.5])
        found = at_the_effect(sm.Poisson(y, sm.add_constant(x)).fit(), 1, 1.5, dependence=1)
        assert found == pytest.approx(NEEDED * 2 * np.sum(1 / means) / 1.5**2, abs=1)

    def test_an_identity_link_stops_where_a_mean_would_be_negative(self):
        x, y = np.tile([0, 1], 200), np.repeat([0, 2], 200)
        with pytest.warns(match="domain"):
            results = sm.GLM(
                y, sm.add_constant(x), sm.families.Poisson(sm.families.links.Identity())
            ).fit()
        assert size(results, 1, 0.1, dependence=1) == pytest.approx(NEEDED * 4 / 0.01, rel=0.02)

    @pytest.mark.parametrize("in_pilot", [0, 1.2])
    def test_a_cox_model_needs_the_events_of_the_log_rank_test(self, in_pilot):
        rng, x = np.random.default_rng(0), np.arange(1500) % 2
        waits = np.ceil(40 * rng.exponential(np.exp(-in_pilot * x)))
        results = sm.PHReg(np.minimum(waits, 40), x[:, None], waits <= 40).fit()
        plan = RegressionPower(results, 0).plan(effect_size=0.2, **STUDY)
        expected = LogRankPower().plan(effect_size=np.exp(0.2), **STUDY).nobs
        assert plan.n_events == pytest.approx(expected, rel=0.06)
        assert plan.n_events == pytest.approx(plan.nobs * np.mean(waits <= 40), abs=1)

    @pytest.mark.parametrize("shift", [1.0, -1.5])
    def test_a_cox_model_allows_for_its_offset(self, shift):
        rng, x = np.random.default_rng(0), np.arange(3000) % 2

        def fit(effect):
            waits = np.ceil(40 * rng.exponential(np.exp(-(effect + shift) * (x - 0.5))))
            return sm.PHReg(waits, x[:, None], offset=shift * x, ties="efron").fit()

        expected = 3000 * NEEDED * (fit(0.7).bse[0] / 0.7) ** 2
        assert at_the_effect(fit(-0.7), 0, 0.7) == pytest.approx(expected, rel=0.06)

    def test_an_effect_echoes_in_the_lags_of_an_autoregression(self, data):
        def fit(effect):
            y = signal.lfilter([1], [1, -0.5], effect * data.x + data.z)
            return sm.tsa.AutoReg(y, 1, exog=data.x.to_numpy()).fit()

        assert size(fit(1), 2, 0.1) == pytest.approx(size(fit(0.1), 2, 0.1), rel=0.05)


class TestSmallSamples:
    def test_a_robust_fit_has_hubers_correction(self):
        y, x = np.random.default_rng(0).standard_t(2, 10), np.repeat([-1.0, 1.0], 10)
        results = sm.RLM(np.tile(y, 2), sm.add_constant(x)).fit()
        # Two equal arms weigh all rows alike, as statsmodels' default covariance does.
        assert std_error(RegressionPower(results, 1), 20) == pytest.approx(results.bse[1])

    @pytest.mark.parametrize("model", [sm.RLM, sm.QuantReg])
    def test_unequally_spread_arms_of_a_robust_fit_each_have_their_own_slope(self, model):
        rng, x = np.random.default_rng(0), np.tile([0.0, 1.0], 1000)
        fits = [model(rng.normal(0, 1 + 4 * x), sm.add_constant(x)).fit() for _ in range(150)]
        stated = [std_error(RegressionPower(fit, 1, dependence=1), 2000) for fit in fits[:20]]
        assert np.mean(stated) == pytest.approx(np.std([fit.params[1] for fit in fits]), rel=0.15)

    def test_a_large_pilot_does_not_lengthen_a_quantiles_plan(self):
        rng, x = np.random.default_rng(0), np.tile([0.0, 1.0], 15_000)
        results = sm.QuantReg(rng.normal(size=len(x)), sm.add_constant(x)).fit()
        # A normal median has pi / 2 times the mean's variance.
        assert size(results, 1, 0.4) == pytest.approx(NEEDED * 2 * np.pi / 0.4**2, rel=0.15)

    def test_arima_allows_for_shocks_that_grow_with_the_regressor(self, data):
        shocks, x = (data.z * data.w).to_numpy(), signal.lfilter([1], [1, -0.5], data.w)
        results = sm.tsa.ARIMA(signal.lfilter([1], [1, -0.5], shocks), x, order=(1, 0, 0)).fit()
        # The slope's variance is the fourth moment of a normal regressor, over the size.
        assert 2000 * std_error(RegressionPower(results, "x1"), 2000) ** 2 == pytest.approx(
            3, rel=0.25
        )

    def test_the_lags_of_an_autoregression_cost_degrees_of_freedom(self, data):
        y = signal.lfilter([1], [1, -0.5], data.z)
        plans = [
            RegressionPower(sm.tsa.AutoReg(y, 1, exog=x.to_numpy()).fit(), 2).plan(
                nobs=2000, alpha=0.05, margin=None
            )
            for x in (data.w, data.x)
        ]
        # For a normal regressor 2000 / df is 3, and twice q more if it has memory.
        q = (0.8 / (1 - 0.8 * 0.5)) ** 2 * (1 - 0.5**2)
        assert [2000 / plan.df for plan in plans] == pytest.approx([3, 3 + 2 * q], rel=0.1)

    def test_rare_events_that_are_never_neighbours_are_no_sign_of_order(self):
        x, hit = np.arange(1000) % 2, np.arange(1000) % 15 == 0
        results = sm.Logit(hit, sm.add_constant(x)).fit(disp=0)
        assert size(results, 1, 0.5) == size(results, 1, 0.5, dependence=1)


class TestUnits:
    def test_frequency_weights_count_as_their_rows(self, rows):
        single = rows.assign(x=rows.x.round(), count=1)
        table = single.groupby(["x", "hit"], as_index=False)["count"].sum()
        expected = size(smf.glm("hit ~ x", single, family=BINOMIAL).fit(), "x", 0.3)
        results = smf.glm("hit ~ x", table, family=BINOMIAL, freq_weights=table["count"]).fit()
        assert size(results, "x", 0.3) == pytest.approx(expected, rel=1e-4)

    @pytest.mark.parametrize("covariance", ["nonrobust", "HC2"])
    def test_shares_have_the_models_own_covariance(self, rows, covariance):
        shares = np.random.default_rng(0).binomial(50, 0.3, 40) / 50
        model = sm.GLM(shares, sm.add_constant(rows.w[:40]), BINOMIAL, freq_weights=[50] * 40)
        planner = RegressionPower(model.fit(cov_type=covariance), "w")
        margin = np.ptp(model.fit().conf_int().loc["w"]) / 2
        assert planner.solve_precision(nobs=2000, alpha=0.05) == pytest.approx(margin, rel=1e-4)
        assert "own covariance" in assumptions(planner.plan(effect_size=0.1, **STUDY))

    def test_dated_shares_are_planned_in_periods(self, data):
        shares = data.assign(share=special.expit(data.noise))
        results = smf.glm("share ~ x", shares, family=BINOMIAL, freq_weights=[50] * 2000).fit()
        plan = RegressionPower(results, "x").plan(effect_size=0.2, **STUDY)
        by_row = size(smf.glm("share ~ x", shares, family=BINOMIAL).fit(), "x", 0.2)
        assert plan.nobs == 50 * plan.n_periods == pytest.approx(50 * by_row, rel=0.05)

    @pytest.mark.parametrize("covariance", ["nonrobust", "HC0", "HC1"])
    def test_fixed_effects_grow_with_the_rows(self, rows, covariance):
        pairs = rows[:120].assign(pair=np.arange(120) // 2, arm=np.arange(120) % 2)
        model = smf.ols("z ~ arm + C(pair)", pairs)
        plan = RegressionPower(model.fit(cov_type=covariance), "arm").plan(effect_size=0.1, **STUDY)
        expected = 120 * NEEDED * (model.fit().bse["arm"] / 0.1) ** 2
        assert plan.nobs == 2 * plan.n_clusters == pytest.approx(expected, rel=0.01)
        assert "59 fixed effects grow" in assumptions(plan)

    def test_those_of_the_groups_that_a_term_compares_do_not(self, rows):
        results = smf.ols("z ~ C(t % 10)", rows).fit()
        assert std_error(RegressionPower(results, 1), 8000) == pytest.approx(0.05, rel=0.1)
        assert "fixed effects" not in assumptions(
            RegressionPower(results, 1).plan(margin=0.1, alpha=0.05)
        )

    def test_the_effects_of_months_do_not(self, data):
        results = smf.ols("z ~ w + C(month)", data.assign(month=data.index.month)).fit()
        assert "fixed effects" not in assumptions(
            RegressionPower(results, "w").plan(margin=0.1, alpha=0.05)
        )

    def test_a_balanced_design_pays_nothing_for_its_other_terms(self, rows):
        arms = rows[:24].assign(a=np.arange(24) % 2, b=np.arange(24) // 4)
        results = smf.ols("z ~ a + C(b)", arms).fit(cov_type="HC1")
        found = std_error(RegressionPower(results, "a"), 2400)
        assert found == pytest.approx(results.bse["a"] / 10)

    def test_random_regressors_cost_a_row_each(self):
        rng = np.random.default_rng(0)
        fits = [
            sm.OLS(y, sm.add_constant(np.transpose(x))).fit()
            for y, *x in rng.normal(size=(100, 9, 500))
        ]
        found = np.mean([std_error(RegressionPower(results, 1), 30) ** 2 for results in fits])
        # That is the mean of an inverse Wishart matrix's diagonal.
        assert found == pytest.approx(1 / (30 - 8 - 2), rel=0.2)

    def test_every_clustered_fit_plans_as_the_t_test_of_the_clusters(self, rows):
        frame = rows[:400].assign(g=np.arange(400) // 5, arm=np.arange(400) // 5 % 2)
        frame["y"] = frame.z + rows.w[frame.g].to_numpy()
        means = smf.ols("y ~ arm", frame.groupby("g").mean()).fit()
        expected = 2 * TTestIndPower().solve_power(0.5 / means.scale**0.5, **STUDY)
        ols, groups = smf.ols("y ~ arm", frame), {"groups": frame.g}
        fits = [
            ols.fit(cov_type="cluster", cov_kwds=groups),
            ols.fit(cov_type="Cluster", cov_kwds=groups | {"df_correction": False}),
            smf.mixedlm("y ~ arm", frame, groups="g").fit(),
            smf.gee("y ~ arm", "g", frame).fit(),
        ]
        if not sm.__version__.startswith("0.14"):
            fits += [
                ols.fit(cov_type=name, cov_kwds=groups) for name in ("cluster-jk", "cluster-crv3")
            ]
        for results in fits:
            plan = RegressionPower(results, "arm").plan(effect_size=[0.5, 9], **STUDY)
            assert plan.n_clusters.tolist() == [pytest.approx(expected, abs=1), 4]
            assert (plan.nobs == 5 * plan.n_clusters).all()

    @pytest.mark.parametrize("flipped", [False, True])
    def test_a_panel_with_common_shocks_adds_periods(self, flipped):
        rng, (entity, period) = np.random.default_rng(0), np.divmod(np.arange(900), 60)
        x, y = rng.standard_normal((2, 60))[:, period] + rng.standard_normal((2, 900))
        model, groups = sm.OLS(y, sm.add_constant(x)), np.c_[entity, period][:, :: 1 - 2 * flipped]
        summed = model.fit(cov_type="hac-groupsum", cov_kwds={"time": period, "maxlags": 2})
        plan = RegressionPower(summed, 1).plan(effect_size=0.1, **STUDY)
        assert plan.nobs == 15 * plan.n_periods
        two_way = RegressionPower(model.fit(cov_type="cluster", cov_kwds={"groups": groups}), 1)
        plan = two_way.plan(effect_size=0.1, **STUDY)
        assert plan.nobs == 15 * plan.n_clusters
        assert plan.df <= 14
        assert f"added are those in the {'first' if flipped else 'second'}" in assumptions(plan)

    def test_chance_alone_leaves_no_floor(self):
        rng, groups = np.random.default_rng(0), np.c_[np.divmod(np.arange(900), 30)]
        options = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
        fits = [
            sm.OLS(y, sm.add_constant(x)).fit(**options) for x, y in rng.normal(size=(12, 2, 900))
        ]
        errors = [[std_error(RegressionPower(fit, 1), n) for n in (900, 90_000)] for fit in fits]
        assert np.divide(*np.transpose(errors)) == pytest.approx(10, rel=0.01)

    def test_two_kinds_of_shock_leave_a_floor(self):
        rng, groups = np.random.default_rng(0), np.c_[np.divmod(np.arange(900), 30)]
        x, y = rng.standard_normal((2, 2, 30))[:, [0, 1], groups].sum(axis=2)
        results = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": groups})
        with pytest.raises(NoSolutionError, match="however many of the other kind"):
            size(results, 1, 0.05)


class TestTimes:
    def test_an_autocorrelated_regressor_and_errors(self):
        rng = np.random.default_rng(0)
        x, y = (ar1(rng, 100_000, 0.8) for _ in range(2))
        results = sm.OLS(y, sm.add_constant(x)).fit()
        assert size(results, 1, 0.2, time=range(100_000)) == pytest.approx(894, rel=0.06)
        assert size(results, 1, 0.2, dependence=1) == pytest.approx(199, rel=0.03)

    @pytest.mark.parametrize(("term", "effect"), [("x", 0.1), ("t", 1e-4), ("post", 0.5)])
    @any_memory
    def test_times_in_any_form_and_order_agree(self, data, term, effect):
        holed = data.assign(y=data.noise.where(data.weight < 1.8))
        expected = size(smf.ols(f"y ~ {term}", holed).fit(), 1, effect)
        frame = holed.reset_index(names="date").sample(frac=1, random_state=0)
        results = smf.ols(f"y ~ {term}", frame.assign(day=frame.date.dt.date)).fit()
        assert [
            size(results, 1, effect, time=time) for time in ("date", "day", "t")
        ] == pytest.approx([expected] * 3)
        arrays = sm.OLS(holed.y.to_numpy(), sm.add_constant(holed[term].to_numpy()), "drop").fit()
        assert size(arrays, 1, effect, time=range(2000)) == pytest.approx(expected)

    def test_a_design_effect_plans_a_mean_as_the_t_test_does(self, rows):
        expected = TTestPower(dependence=3).solve_power(0.8, **STUDY)
        found = size(smf.ols("y ~ 1", rows).fit(), 0, 0.8 * rows.y.std(), dependence=3)
        assert found == pytest.approx(expected)

    def test_row_ids_are_no_years(self, rows):
        fits = [
            smf.ols("y ~ x", rows[:500].set_axis(first + np.arange(500))).fit()
            for first in (0, 1700)
        ]
        assert size(fits[0], "x", 0.1) == size(fits[1], "x", 0.1)

    @pytest.mark.parametrize("model", [smf.ols, smf.glm, smf.rlm])
    def test_labels_may_repeat_in_a_fit_that_dropped_rows(self, data, model):
        frame = data[:300].assign(y=data.z.where(data.weight < 2.8)).reset_index(names="day")
        expected = size(model("y ~ x", frame).fit(), "x", 0.1, time="day")
        frame = frame.set_axis(np.arange(300) % 100)
        for time in "day", frame.day, frame.day.to_numpy():
            assert size(model("y ~ x", frame).fit(), "x", 0.1, time=time) == expected

    @pytest.mark.parametrize("shared", ["levels", "slopes"])
    def test_rows_that_come_in_runs_are_refused(self, shared):
        rng = np.random.default_rng(0)
        (x, y), (arm, run) = rng.normal(size=(2, 2000)), rng.normal(size=(2, 50)).repeat(40, axis=1)
        x, y = (arm, y + run / 4) if shared == "levels" else (x, y + x * run)
        with pytest.raises(ValueError, match="come in groups"):
            RegressionPower(sm.OLS(y, sm.add_constant(x)).fit(), 1)

    def test_rows_without_times_are_independent_or_refused(self):
        fair = sm.datasets.fair.load().data
        formula = "affairs ~ rate_marriage + age"
        expected = size(smf.ols(formula, fair.sample(frac=1, random_state=0)).fit(), 1, 0.1)
        assert size(smf.ols(formula, fair).fit(), 1, 0.1, dependence=1) == pytest.approx(expected)
        with pytest.raises(ValueError, match=r"time=.*dependence=1"):
            RegressionPower(smf.ols(formula, fair).fit(), 1)

    def test_independent_rows_sorted_by_arm_pass(self):
        rng, exog = np.random.default_rng(0), sm.add_constant(np.repeat([0, 1], 100))
        for outcome in rng.random((200, 200)) < 0.1:
            assert RegressionPower(sm.OLS(1.0 * outcome, exog).fit(), 1).dependence is None

    def test_so_do_similar_residuals_that_do_no_harm(self, data):
        rng = np.random.default_rng(0)
        faint = sm.OLS(ar1(rng, 100_000, 0.04), sm.add_constant(ar1(rng, 100_000, 0.6)))
        rough = [sm.OLS(data.noise.to_numpy()[:200], x) for x in rng.normal(size=(10, 200))]
        for model in faint, *rough:
            assert RegressionPower(model.fit(), -1).dependence is None

    def test_a_filter_that_leaves_memory_is_not_trusted(self, data):
        results = sm.GLSAR(data.noise, data[["x"]], [0.1]).fit()
        assert std_error(RegressionPower(results, "x"), 2000) > 1.5 * results.bse["x"]

    def test_serial_numbers_are_refused_in_any_order(self, rows):
        with pytest.raises(ValueError, match="counts the rows"):
            RegressionPower(smf.ols("z ~ t", rows).fit(), 1)

    def test_an_even_grid_without_times_warns(self, rows):
        with pytest.warns(UnreliableEstimateWarning, match="pilot's range"):
            RegressionPower(smf.ols("z ~ np.linspace(0, 1, 2000)", rows).fit(), 1)

    def test_the_days_of_monthly_rows_are_a_trend(self, data):
        results = smf.ols("z ~ t", data[data.index.day == 1][:12]).fit()
        assert "as a trend" in assumptions(RegressionPower(results, "t").plan(margin=1, alpha=0.05))

    def test_so_do_pairs_whose_effects_make_their_rows_alike(self):
        rng, exog = np.random.default_rng(0), np.c_[np.arange(60) % 2, np.eye(30).repeat(2, axis=0)]
        for outcome in rng.normal(size=(100, 60)):
            assert RegressionPower(sm.OLS(outcome, exog).fit(), 0).dependence is None

    @pytest.mark.parametrize("formula", ["z ~ t", "z ~ I(1950 + t / 12)"])
    def test_a_trend_without_times_is_refused(self, data, formula):
        with pytest.raises(ValueError, match="counts the rows"):
            RegressionPower(smf.ols(formula, data[data.weight < 2].reset_index()).fit(), 1)

    def test_a_drift_that_is_no_polynomial_warns(self, data):
        with pytest.warns(UnreliableEstimateWarning, match="pilot's range"):
            RegressionPower(smf.ols("z ~ np.log(t + 100)", data).fit(), 1)

    @pytest.mark.parametrize("dependence", [None, 1])
    def test_a_trend_gains_with_the_cube_of_the_size(self, data, dependence):
        found = size(smf.ols("z ~ t", data).fit(), "t", 1e-5, dependence=dependence)
        # Unless independence is stated, the test allows for a wandering level, at a price.
        most = 1.08 if dependence else 1.3
        assert 0.92 < found / (12 * NEEDED / 1e-10) ** (1 / 3) < most

    def test_the_year_of_each_month_is_a_trend(self, data):
        results = smf.ols("z ~ I(t // 365)", data).fit()
        found = size(results, 1, 365e-5, dependence=1)
        assert found == pytest.approx((12 * NEEDED / 1e-10) ** (1 / 3), rel=0.05)


def interrupted(nobs):
    steps = np.arange(nobs)
    return np.column_stack([np.ones(nobs), steps, steps >= 100, np.maximum(steps - 100, 0)])


class TestFixedInTime:
    @pytest.mark.parametrize("term", range(4))
    def test_the_variance_in_a_longer_record_is_the_exact_one(self, data, term):
        results = sm.OLS(data.noise.to_numpy()[:130], interrupted(130)).fit()
        known = EffectiveSampleSize.from_acf(0.7 ** np.arange(100))
        model = RegressionPower(results, term, time=range(130), dependence=known)
        for nobs in 110, 130, 175, 1000:
            weights = np.linalg.pinv(interrupted(nobs))[term]
            exact = (
                results.scale * weights @ linalg.matmul_toeplitz(0.7 ** np.arange(nobs), weights)
            )
            assert std_error(model, nobs) == pytest.approx(exact**0.5, rel=0.025)

    @pytest.mark.parametrize("term", range(1, 4))
    def test_so_is_that_of_generalised_least_squares(self, data, term):
        def model(nobs):
            return sm.GLSAR(data.noise.to_numpy()[:nobs], interrupted(nobs), [0.7]).fit()

        planner = RegressionPower(pilot := model(130), term)
        for nobs in 130, 175, 400:
            exact = pilot.scale * model(nobs).normalized_cov_params[term, term]
            assert std_error(planner, nobs) == pytest.approx(exact**0.5, rel=0.015)

    def test_the_error_of_a_fitted_filter_costs_a_trend_more_than_a_short_step(self, data):
        results = sm.GLSAR(data.noise.to_numpy()[:400], interrupted(400)[:, :2], [0.8]).fit()
        # By the delta method, the log of the long-run variance has the variance 2/n + 4 * 9/n.
        trend = RegressionPower(results, 1).plan(nobs=400, alpha=0.05, margin=None)
        assert trend.df == pytest.approx(400 / 19, rel=0.15)
        exog = sm.add_constant(1.0 * (np.arange(400) >= 395))
        step = RegressionPower(sm.GLSAR(data.noise.to_numpy()[:400], exog, [0.8]).fit(), 1)
        assert step.plan(nobs=400, alpha=0.05, margin=None).df > 5 * trend.df

    def test_a_fitted_filter_pays_for_the_skew_of_its_variance(self, data):
        results = sm.GLSAR(data.noise.to_numpy()[:400], interrupted(400)[:, :2], [0.8]).fit()
        model = RegressionPower(results, 1)
        effect = model.solve_precision(nobs=800, alpha=0.05)
        steps = model.plan(effect_size=effect, alpha=0.05, power=0.8).explain()
        # That factor is about 1 + 1 / df, and a trend's variance falls as the cube of the length.
        expected = (1 + 19 / 400) ** (1 / 3)
        assert steps.loc["skew of the pilot's variance", "factor"] == pytest.approx(expected, 0.005)

    @pytest.mark.parametrize("model", [sm.OLS, partial(sm.GLSAR, rho=[0.8])])
    @any_memory
    def test_a_pulse_is_not_judged_by_its_own_few_rows(self, data, model):
        exog = sm.add_constant(1.0 * (abs(np.arange(400) - 200) < 3))
        covariance = linalg.toeplitz(0.8 ** np.arange(400))
        weights = np.linalg.pinv(exog)[1]
        exact = weights @ covariance @ weights
        if model is not sm.OLS:
            exact = np.linalg.inv(exog.T @ np.linalg.solve(covariance, exog))[1, 1]
        for noise in data.noise.to_numpy().reshape(5, 400):
            planner = RegressionPower(model(noise, exog).fit(), 1, time=range(400))
            assert std_error(planner, 400) == pytest.approx(exact**0.5, rel=0.2)

    def test_a_step_in_a_wandering_level_gains_little_from_later_rows(self, data):
        y = np.convolve(data.z[:104], [1, -0.7], "valid").cumsum()
        results = sm.tsa.SARIMAX(y, 1.0 * (np.arange(103) >= 100), order=(0, 1, 1)).fit(disp=0)
        # Its whitened regressor falls off geometrically.
        model, theta = RegressionPower(results, 0), results.params[1]
        ratio = std_error(model, 400) / std_error(model, 103)
        assert ratio == pytest.approx(np.sqrt(1 - theta**6), rel=0.01)

    def test_the_drift_of_a_random_walk_gains_as_a_mean_does(self, data):
        results = sm.tsa.ARIMA(data.z[:200].cumsum(), order=(0, 1, 0), trend="t").fit()
        assert size(results, 0, 0.05) == pytest.approx(
            NEEDED * data.z[:200].var() / 0.05**2, rel=0.03
        )

    def test_the_time_before_a_step_limits_the_power(self, data):
        model = RegressionPower(smf.ols("noise ~ post", data[1800:]).fit(), "post")
        with pytest.raises(NoSolutionError, match="time before it"):
            model.solve_power(0.2, **STUDY)

    def test_a_cycle_that_the_model_lacks_is_not_taken_for_memory(self, data):
        def wave(steps):
            return 3 * np.exp(2j * np.pi * steps / 365.2425)

        results = smf.ols("y ~ t", data.assign(y=data.z + wave(data.t).to_numpy().real)).fit()
        weights = np.linalg.pinv(sm.add_constant(np.arange(7305)))[1]
        exact = np.sqrt(weights @ weights + abs(weights @ wave(np.arange(7305))) ** 2 / 2)
        assert std_error(RegressionPower(results, "t"), 7305) == pytest.approx(exact, rel=0.3)


def panel_step(data):
    panel = pd.concat([data[1800:]] * 3)
    settings = {"time": panel.t.to_numpy() - 1800, "maxlags": 3}
    return smf.ols("y ~ post", panel).fit(cov_type="hac-groupsum", cov_kwds=settings)


def lost_parameters(data):
    results = smf.negativebinomial("hit ~ x", data).fit(disp=0)
    results._results.params[:], results.mle_retvals["converged"] = np.nan, True
    return results


def one_treated_cluster(data):
    results = smf.ols("y ~ I(1 * (cluster == 0))", data)
    return results.fit(cov_type="cluster", cov_kwds={"groups": data.cluster})


REFUSALS = {
    "mean nothing": (lost_parameters, "x"),
    "an only treated": (one_treated_cluster, 1),
    "whose terms are": (lambda d: smf.ols("y ~ x", d).fit(), "w"),
    "joint test": (lambda d: smf.ols("y ~ x + z", d).fit(), "x = 0, z = 0"),
    "not all of them zero": (lambda d: smf.ols("y ~ x", d).fit(), [0, 0]),
    "collinear": (lambda d: smf.ols("y ~ x + I(2 * x)", d).fit(), "x"),
    "no noise": (lambda d: smf.ols("I(3 * x) ~ x", d).fit(), "x"),
    "cov_type='cluster'": (lambda d: smf.ols("y ~ x", pd.concat([d, d])).fit(), "x"),
    "regularised": (lambda d: smf.ols("y ~ x", d).fit_regularized(refit=True), "x"),
    "regularised fit": (lambda d: smf.poisson("hit ~ x", d).fit_regularized(alpha=1), "x"),
    "constrained": (lambda d: smf.poisson("hit ~ x + z", d).fit_constrained("z = 0"), "x"),
    "separates": (
        lambda d: smf.glm("I(hit * (z < 2)) ~ I(1 * (z > 2))", d, family=BINOMIAL).fit(),
        1,
    ),
    "did not converge": (lambda d: smf.logit("hit ~ z", d).fit(maxiter=1), "z"),
    r"fit\(\)": (lambda d: smf.ols("y ~ x", d), "x"),
    "SimulatedPower": (lambda d: smf.mnlogit("hit ~ x", d).fit(), "x"),
    "var_weights": (lambda d: smf.glm("y ~ x", d, freq_weights=d.weight).fit(), "x"),
    "tied": (lambda d: smf.quantreg("hit ~ x", d[:200]).fit(q=0.9), "x"),
    "its own value": (lambda d: sm.tsa.AutoReg(d.y, 1, exog=d.x).fit(), "y.L1"),
    "Fit ARIMA": (lambda d: sm.tsa.AutoReg(d.y, 1, exog=d.post).fit(), "post"),
    "Sort them": (lambda d: smf.glsar("y ~ x", d.sort_values("z")).iterative_fit(), "x"),
    "one row a period": (panel_step, "post"),
    "biased": (lambda d: smf.glm("hit ~ z + C(t // 4)", d[:80], family=BINOMIAL).fit(), "z"),
    "from_icc": (lambda d: smf.gee("y ~ x", "post", d[1880:1920]).fit(), "x"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("message", REFUSALS)
def test_unusable_fits_are_refused(data, message):
    fit, term = REFUSALS[message]
    results = fit(data)
    with pytest.raises((ValueError, TypeError), match=message):
        RegressionPower(results, term)


@pytest.mark.parametrize(
    ("family", "mean", "effect", "draw", "variance"),
    [
        ("Poisson", 5, 0.2, lambda r, m: r.poisson(r.gamma(1, m)), lambda m: m + m**2),
        ("Poisson", 0.55, -0.3, lambda r, m: r.binomial(1, m), lambda m: m * (1 - m)),
        (None, 0.05, 0.03, lambda r, m: r.binomial(1, m), lambda m: m * (1 - m)),
    ],
)
def test_the_variance_at_the_effect_is_that_of_the_data(family, mean, effect, draw, variance):
    treated = np.arange(50_000) % 5 == 0
    y, exog = (
        draw(np.random.default_rng(0), np.full(len(treated), mean)),
        np.c_[treated, treated**0],
    )
    shares = np.array([0.2, 0.8])
    if family:
        fit, means = sm.GLM(y, 1.0 * exog, sm.families.Poisson()).fit(), np.exp([effect, 0])
        means *= mean / (shares @ means)
        slopes = means
    else:
        fit, means, slopes = sm.OLS(y, 1.0 * exog).fit(), mean + effect * (np.r_[1, 0] - 0.2), 1
    expected = NEEDED * np.sum(variance(means) / slopes**2 / shares) / effect**2
    assert at_the_effect(fit, "x1", effect) == pytest.approx(expected, rel=0.05)


def test_two_outcomes_vary_alike_in_any_linear_fit_and_any_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.binomial(1, 0.1, 4000), "a": rng.binomial(1, 0.1, 4000)})
    expected = size(smf.ols("y ~ a", table).fit(), "a", 0.1)
    assert size(smf.glm("y ~ a", table).fit(), "a", 0.1) == pytest.approx(expected)
    assert size(smf.ols("I(5 + 100 * y) ~ a", table).fit(), "a", 10) == pytest.approx(expected)
    level = RegressionPower(smf.ols("y ~ 1", table).fit(), "Intercept", null=0.1)
    assert 350 < level.plan(effect_size=0.14, **STUDY).nobs < 650


def test_a_few_large_categories_cost_their_coefficients_in_a_small_study():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=3000), "k": rng.integers(12, size=3000)})
    fit = smf.ols("y ~ a + C(k)", table.assign(a=rng.integers(2, size=3000))).fit()
    assert 43 <= RegressionPower(fit, "a").plan(effect_size=1, **STUDY).nobs <= 49  # ANCOVA: 46


@pytest.mark.parametrize(
    ("family", "null", "effect"),
    [
        (sm.families.Gaussian(), 0.1, 0.15),
        (sm.families.Gaussian(), 0.1, 0.07),
        (BINOMIAL, -4, -3.5),
        (sm.families.Poisson(), -4, -3.5),
        (sm.families.Poisson(), -3, -3.5),
    ],
)
def test_a_rate_is_planned_against_a_null_far_from_zero(family, null, effect):
    hits = np.random.default_rng(0).binomial(1, family.link.inverse(null), 50_000)
    model = RegressionPower(sm.GLM(hits, hits**0.0, family).fit(), 0, null=null)
    powers = []
    for n in round(model.solve_power(effect, **STUDY)) + np.arange(-40, 41, 4):
        rate = np.arange(1, n) / n
        error = family.link.deriv(rate) * np.sqrt(rate * (1 - rate) / (n - 1))
        rejects = abs(family.link(rate) - null) > stats.t.isf(0.025, n - 1) * error
        powers.append(stats.binom.pmf(np.arange(1, n), n, family.link.inverse(effect)) @ rejects)
    assert np.mean(powers) == pytest.approx(0.8, abs=0.03)


def test_each_of_several_nulls_is_planned_as_it_is_alone():
    hits = np.random.default_rng(0).binomial(1, 0.02, 5000)
    fit, nulls = sm.GLM(hits, hits**0.0, BINOMIAL).fit(), [-6, -4, 0]
    alone = [RegressionPower(fit, 0, null=null).solve_power(-3.5, **STUDY) for null in nulls]
    assert RegressionPower(fit, 0, null=nulls).solve_power(-3.5, **STUDY) == pytest.approx(alone)


def test_a_null_that_leaves_no_noise_is_named():
    hits = np.random.default_rng(0).binomial(1, 0.2, 500)
    model = RegressionPower(sm.OLS(hits, hits**0.0).fit(), 0)
    assert model.plan(margin=0.05, alpha=0.05).nobs == pytest.approx(246, rel=0.15)
    with pytest.raises(ValueError, match="both sides of 0"):
        model.plan(effect_size=0.1, **STUDY)


def test_a_count_that_falls_tells_less_with_each_day():
    def errors(nobs, slope):
        time = np.arange(nobs) / 100
        mean = np.exp(slope * time) / np.exp(slope * time[:100]).mean()
        return slope * np.sqrt(np.cov(time, aweights=mean, ddof=0) * mean.sum())

    counts = np.tile([0, 2, 2, 0], 25)
    fit = sm.GLM(counts, sm.add_constant(np.arange(100) / 100), sm.families.Poisson()).fit()
    plan = RegressionPower(fit, 1, time=range(100), dependence=1).plan(effect_size=-0.4, **STUDY)
    assert errors(plan.nobs, -0.4) ** 2 == pytest.approx(NEEDED, rel=0.06)
    assert plan.explain().loc["the mean in the rows to come", "factor"] > 1.05


def test_the_pilots_own_effect_does_not_shrink_what_clusters_add():
    def clusters(coefficient):
        rng, group = np.random.default_rng(0), np.arange(2000).repeat(20)
        lift = np.exp(coefficient * (treated := group % 4 == 0))
        y = rng.poisson(0.5 * rng.gamma(3, 1 / 3, 2000)[group] * lift / lift.mean())
        model = sm.GLM(y, sm.add_constant(1.0 * treated), sm.families.Poisson())
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": group})
        return RegressionPower(fit, 1).plan(effect_size=-0.3, **STUDY).n_clusters

    assert clusters(-1.2) == pytest.approx(clusters(-0.3), rel=0.1)
