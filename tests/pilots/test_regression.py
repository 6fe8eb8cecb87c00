import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

from benchmarks import regression_power
from samplesize_power import RegressionPower, UnreliableEstimateWarning

BINOMIAL = sm.families.Binomial()
STUDY = {"alpha": 0.05, "power": 0.8}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 2000
    frame = pd.DataFrame(index=pd.date_range("2020", periods=n))
    frame["x"], noise = (regression_power.ar1(rng, n, 0.8) for _ in range(2))
    frame["z"], frame["weight"] = rng.standard_normal(n), rng.uniform(1, 3, n)
    frame["y"] = 0.2 * frame["x"] + frame["z"] + noise
    return frame.assign(hit=(frame["y"] > 0).astype(int), cluster=np.arange(n) // 50)


def test_autocorrelated_regressor_and_errors():
    results = regression_power.linear(0.8)(np.random.default_rng(0), 100_000, 0.0).fit()
    assert RegressionPower(results, "x1").solve_power(0.2, **STUDY) == pytest.approx(894, 0.06)
    independent = RegressionPower(results, 1, dependence=1)
    assert independent.solve_power(0.2, **STUDY) == pytest.approx(199, rel=0.03)


# About one well-behaved pilot in fifty is flagged by chance.
@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize("name", ["OLS, independent", "OLS, AR(0.8)"])
def test_planned_power_is_reached(name, monkeypatch):
    monkeypatch.setattr(regression_power, "STUDIES_A_PILOT", 25)
    result = regression_power.study(*regression_power.PROCESSES[name], np.random.default_rng(1))
    assert 0.76 <= result["power"] <= 0.86


@pytest.mark.parametrize("model", [smf.ols, smf.glm, smf.logit, smf.probit, smf.poisson])
@pytest.mark.parametrize("covariance", ["HC0", "HAC", "cluster"])
def test_a_fitted_covariance_is_respected(data, model, covariance):
    keywords = {"HAC": {"maxlags": 20}, "cluster": {"groups": data["cluster"]}}.get(covariance)
    options = {"cov_kwds": keywords} if keywords else {}
    results = model("hit ~ x + z", data).fit(cov_type=covariance, use_t=True, **options)
    planner = RegressionPower(results, "x", dependence=None if keywords else 1)
    margin = np.ptp(results.conf_int().loc["x"]) / 2
    assert planner.solve_precision(nobs=len(data), alpha=0.05) == pytest.approx(margin)


@pytest.mark.parametrize(
    "build",
    [
        lambda data: smf.wls("y ~ x + z", data, weights=data["weight"]),
        lambda data: smf.logit("hit ~ x + z", data),
        lambda data: smf.glm(
            "weight ~ x + z", data, family=sm.families.Gamma(sm.families.links.Log())
        ),
    ],
)
def test_a_plain_fit_gets_the_sandwich(data, build):
    margin = RegressionPower(build(data).fit(), "x", dependence=1).solve_precision(None, 2000, 0.05)
    # statsmodels uses the observed information, which under a log link is not the expected one.
    assert margin == pytest.approx(1.96 * build(data).fit(cov_type="HC0").bse["x"], rel=0.01)


def test_frequency_weights_count_as_their_rows(data):
    rows = data.assign(x=data["x"].round(), count=1)
    table = rows.groupby(["x", "hit"], as_index=False)["count"].sum()
    family = sm.families.Binomial()
    grouped = smf.glm("hit ~ x", table, family=family, freq_weights=table["count"]).fit()
    single = smf.glm("hit ~ x", rows, family=family).fit()
    nobs = [
        RegressionPower(r, "x", dependence=1).solve_power(0.3, **STUDY) for r in (grouped, single)
    ]
    assert nobs[0] == pytest.approx(nobs[1], rel=1e-3)


def test_the_variance_is_taken_at_the_stated_effect():
    x, hit = np.tile([0, 0, 1, 1], 500), np.tile([0, 1], 1000)
    model = RegressionPower(sm.Logit(hit, sm.add_constant(x)).fit(), 1, dependence=1)
    rate = special.expit(1.5 / 2)
    wald = (1.959964 + 0.841621) ** 2 * 4 / (rate * (1 - rate)) / 1.5**2
    assert model.solve_power([1.5, -1.5], **STUDY) - 2 == pytest.approx(wald, rel=0.005)


def test_the_plan_says_how_much_more(data):
    model = pickle.loads(pickle.dumps(RegressionPower(smf.ols("y ~ x + z", data).fit(), "x")))
    plan = model.plan(effect_size=[0.05, 0.5], **STUDY)
    assert plan.additional_nobs.tolist() == [plan.nobs[0] - 2000, 0]
    assert plan.nobs_range[0][0] < plan.nobs[0] < plan.nobs_range[1][0]
    with pytest.raises(ValueError, match="effect_size and nobs are missing"):
        model.solve_power(**STUDY)


def test_formula_arrays_and_shuffled_dates_agree(data):
    fits = [
        smf.ols("y ~ x", data).fit(),
        smf.ols("y ~ x", data.sample(frac=1, random_state=0)).fit(),
        sm.OLS(data["y"].to_numpy(), sm.add_constant(data["x"].to_numpy())).fit(),
    ]
    nobs = [RegressionPower(results, 1).solve_power(0.1, **STUDY) for results in fits]
    assert nobs == pytest.approx([nobs[0]] * 3)


@pytest.mark.filterwarnings("ignore:.*(rank|singular)")
@pytest.mark.parametrize(
    ("fit", "term", "message"),
    [
        (lambda data: smf.ols("y ~ x", data).fit(), "w", "whose terms are"),
        (lambda data: smf.ols("y ~ x + I(2 * x)", data).fit(), "x", "collinear"),
        (lambda data: smf.ols("I(3 * x) ~ x", data).fit(), "x", "no noise"),
        (lambda data: smf.ols("y ~ x", pd.concat([data, data])).fit(), "x", "cov_type='cluster'"),
        (lambda data: smf.ols("y ~ x", data).fit_regularized(refit=True), "x", "regularised"),
        (
            lambda data: smf.glm("I(hit * (z < 2)) ~ I(1 * (z > 2))", data, family=BINOMIAL).fit(),
            1,
            "separates",
        ),
        (lambda data: smf.ols("y ~ x", data), "x", r"fit\(\)"),
        (lambda data: smf.quantreg("y ~ x", data).fit(), "x", "OLS, WLS"),
    ],
)
def test_unusable_fits_are_refused(data, fit, term, message):
    results = fit(data)
    with pytest.raises((ValueError, TypeError), match=message):
        RegressionPower(results, term)


def size(results, term, effect):
    return RegressionPower(results, term, dependence=1).solve_power(effect, **STUDY)


def test_the_units_of_other_regressors_and_of_the_outcome_do_not_matter(data):
    sizes = [
        size(smf.logit(f"hit ~ x + I({unit} * weight ** 2)", data).fit(), "x", 0.3)
        for unit in (1, 1e9)
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=1e-4)
    family = sm.families.Gaussian(sm.families.links.Log())
    sizes = [
        size(smf.glm(f"I({unit} * weight) ~ x", data, family=family).fit(), "x", 0.05)
        for unit in (1, 1000)
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=1e-4)


@pytest.mark.parametrize("members", [1, 3])
def test_a_rare_category_is_not_planned_from_its_own_few_residuals(data, members):
    results = smf.ols("z ~ rare", data.assign(rare=1 * (np.arange(2000) < members))).fit()
    assert size(results, "rare", 1) == pytest.approx(7.85 * 2000 / members, rel=0.2)


def test_a_time_trend_gains_with_the_cube_of_the_size(data):
    trending = data.assign(t=np.arange(2000))
    for dependence in None, 1:
        model = RegressionPower(smf.ols("z ~ t", trending).fit(), "t", dependence=dependence)
        assert model.solve_power(1e-5, **STUDY) == pytest.approx((12 * 7.85e10) ** (1 / 3), 0.08)
    with pytest.warns(UnreliableEstimateWarning, match="order of the rows"):
        RegressionPower(smf.ols("z ~ t", trending.reset_index()).fit(), "t")


def test_clustered_plans_hold_enough_whole_clusters(data):
    results = smf.ols("y ~ x", data).fit(cov_type="cluster", cov_kwds={"groups": data["cluster"]})
    plan = RegressionPower(results, "x").plan(effect_size=[0.1, 5], **STUDY)
    assert (plan.nobs == 50 * plan.n_clusters).all()
    assert plan.n_clusters[0] > plan.n_clusters[1] == 10
