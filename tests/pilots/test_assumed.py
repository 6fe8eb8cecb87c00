import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import samplesize_power as ssp
from benchmarks.promises import regression_designs as studies

from_design = ssp.RegressionPower.from_design
PEERS = json.loads(Path(__file__).with_name("peers.json").read_text())
FAMILIES, LINKS = sm.families, sm.families.links
LOGIT, COUNTS = FAMILIES.Binomial(), FAMILIES.Poisson()
ASK = {"alpha": 0.05, "power": 0.8}
ARMS = {"arm": [0, 1]}
GRID = pd.DataFrame({"arm": [0, 0, 0, 1, 1, 1], "age": [-1.0, 0.0, 1.0] * 2})
#: Families with an intercept, a spread and an effect that suit them.
KINDS = [
    (FAMILIES.Gaussian(), 0, 1, 0.5),
    (LOGIT, -1, None, 0.7),
    (FAMILIES.Binomial(LINKS.Identity()), 0.3, None, 0.15),
    (FAMILIES.Binomial(LINKS.CLogLog()), -1, None, 0.5),
    (COUNTS, 0, None, 0.4),
    (studies.OVERDISPERSED, 0, None, 0.5),
    (studies.GAMMA, 0, 0.8, 0.4),
    (FAMILIES.Gamma(), 1, 0.8, 0.4),
    (studies.SKEWED, 0, 0.5, 0.3),
    (studies.TWEEDIE, 0, 1, 0.4),
]
every_kind = pytest.mark.parametrize(("family", "intercept", "std", "effect"), KINDS)


def quadrature(dist, **given):
    if dist == "normal":
        return np.polynomial.hermite_e.hermegauss(40)
    if dist == "uniform":
        nodes, weights = np.polynomial.legendre.leggauss(20)
        return (nodes + 1) / 2, weights
    law = stats.bernoulli(given["prob"]) if dist == "bernoulli" else stats.poisson(given["lambda"])
    return np.arange(25), law.pmf(np.arange(25))


@pytest.mark.parametrize(
    ("kind", "row"), [(kind, row) for kind, group in PEERS.items() for row in group["rows"]]
)
def test_the_textbook_method_is_that_of_pwrss(kind, row):
    x, weights = quadrature(**row["predictor"])
    family, slope = LOGIT if kind == "logistic" else COUNTS, np.log(row["ratio"])
    params = {"Intercept": family.link(row["baseline"] * row.get("exposure", 1)), "x": slope}
    model = from_design("x", {"x": x}, "x", params, family, weights, method="textbook")
    kept = 1 - row["r2_other"]
    assert model.power(slope, row["n"] * kept, 0.05) == pytest.approx(row["check_power"], abs=1e-8)
    assert np.ceil(model.solve_power(slope, **ASK) / kept) == row["n_for_80"]
    error = model.solve_precision(nobs=100, alpha=0.05) / stats.norm.isf(0.025)
    assert 100 * error**2 == pytest.approx(row["check_unit_variance"], rel=1e-8)


@pytest.mark.parametrize("settings", [{}, {"null": -1}, {"equivalence": (-2, 3)}])
def test_two_allocated_arms_are_students_test(settings):
    model = from_design("arm", ARMS, "arm", weights=[2, 1], std=2, **settings)
    exact = ssp.MeansPower(2, **settings).power(1, 10, 0.05, 2)
    assert model.power(1, 30, 0.05) == pytest.approx(exact, abs=1e-9)


def test_random_normal_covariates_cost_what_they_cost_an_ancova():
    rows = studies.population()
    model = from_design("a + b + c + arm", rows, "arm", std=0.5**0.5)
    exact = ssp.AnovaPower({"arm": 2}, r2=0.5, n_covariates=3).power(0.5, 20, 0.05)
    assert model.power(1, 20, 0.05) == pytest.approx(exact, abs=0.01)
    textbook = from_design("a + b + c + arm", rows, "arm", std=0.5**0.5, method="textbook")
    assert textbook.power(1, 20, 0.05) > exact + 0.05


def test_a_rare_exposure_that_is_observed_needs_more_than_one_allocated():
    counts = np.arange(1, 50)
    given = ssp.TTestIndPower().power(1.5, counts[1:], 0.05, (50 - counts[1:]) / counts[1:])
    single = stats.nct.sf(stats.t.isf(0.025, 48), 48, 1.5 * 0.98**0.5)
    exact = stats.binom.pmf(counts, 50, 0.1) @ [single, *given]
    observed = from_design("arm", ARMS, "arm", weights=[9, 1], std=1, fixed=[])
    allocated = from_design("arm", ARMS, "arm", weights=[9, 1], std=1)
    assert observed.power(1.5, 50, 0.05) == pytest.approx(exact, abs=0.01)
    assert allocated.power(1.5, 50, 0.05) > exact + 0.04


def test_the_score_test_of_two_arms_has_the_power_of_its_tables():
    model, misses = from_design("arm", ARMS, "arm", {"Intercept": -1}, LOGIT), []
    for n in range(20, 40):
        a, b = np.ogrid[: n + 1, : n + 1]
        chi2 = (2 * n - 1) * (a - b) ** 2 / np.maximum((a + b) * (2 * n - a - b), 1)
        chances = stats.binom.pmf(a, n, special.expit(0.5)) * stats.binom.pmf(
            b, n, special.expit(-1)
        )
        misses.append(chances[chi2 > stats.chi2.isf(0.05, 1)].sum() - model.power(1.5, 2 * n, 0.05))
    assert abs(np.mean(misses)) < 0.005


def test_skewed_outcomes_in_unequal_arms_shift_the_statistic():
    # The ratio of two arms' mean waits is F, so the power of the drop in deviance is known.
    def drop(ratio):
        return 2 * (100 * np.log((10 * ratio + 90) / 100) - 10 * np.log(ratio))

    model = from_design("arm", ARMS, "arm", {}, studies.GAMMA, [9, 1], 1)
    ratios = stats.f.ppf((np.arange(20_000) + 0.5) / 20_000, 20, 180)
    for effect in 0.5, -0.5:
        exact = np.mean(drop(ratios * np.exp(effect)) > stats.chi2.isf(0.05, 1))
        assert model.power(effect, 100, 0.05) == pytest.approx(exact, abs=0.012)


@every_kind
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
def test_the_simulated_analysis_is_the_one_that_a_plan_names(family, intercept, std, effect):
    rng, null = np.random.default_rng(0), effect / 4
    exog = np.c_[np.ones(60), rng.uniform(-1, 1, 60), np.arange(60) % 2]
    y = studies.outcomes(rng, family, family.link.inverse(exog @ [intercept, 0, effect]), std)
    reduced = sm.GLM(y, exog[:, :2], family, offset=null * exog[:, 2]).fit(tol=1e-12)
    model = from_design("age + arm", GRID, "arm", {"Intercept": intercept}, family, None, std)
    words = " ".join(model.plan(effect_size=effect, **ASK).assumptions)
    if "OLS" in words:
        square = sm.OLS(y - null * exog[:, 2], exog).fit().tvalues[2] ** 2
    elif "score_test" in words:
        square = reduced.score_test(exog_extra=exog[:, 2:], observed=False)[0].item()
        square *= reduced.df_resid / 60 if "df_resid" in words else 1
    else:
        full = sm.GLM(y, exog, family).fit(tol=1e-12)
        d = full.deviance / full.df_resid if "df_resid" in words else full.scale
        d *= (6 + d) / (6 + 2 * d) if "(6 + d)" in words else 1
        square = (reduced.deviance - full.deviance) / d
    found = studies.statistic(family, y[None], exog[None], null, std is None)
    assert found**2 == pytest.approx(square, rel=1e-4)


@every_kind
def test_every_family_has_the_grammar(family, intercept, std, effect):
    def build(**settings):
        params = {"Intercept": intercept, "age": effect / 4}
        return from_design("age + arm", GRID, "arm", params, family, std=std, **settings)

    model, effects = (
        build(),
        effect * np.r_[-np.geomspace(1.2, 1e-3, 40), np.geomspace(1e-3, 3, 40)],
    )
    sizes = model.solve_power(effects, **ASK)
    assert (np.diff(sizes[:40]) > 0).all()
    assert (np.diff(sizes[40:]) < 0).all()
    assert model.solve_power(None, sizes[70], **ASK) == pytest.approx(effects[70])
    assert model.power(0, 100, 0.05) == pytest.approx(0.05, abs=1e-4)
    # For a small effect all tests are Wald's.
    wald = model.solve_precision(margin=effects[40] * 1.959964 / 2.801582, alpha=0.05)
    assert sizes[40] == pytest.approx(wald, rel=0.005)
    one_sided = build(null=[-effect, effect]).solve_power(0, alpha=0.1, power=0.9)
    both = build(equivalence=(-effect, effect)).solve_power(0, **ASK)
    assert one_sided.min() - 1 < both < one_sided.max() + 1
    plan = model.plan(effect_size=effect, **ASK)
    assert plan.explain().nobs.iloc[-1] == plan.nobs
    looks = ssp.GroupSequential(model, 3).solve_power(effect, **ASK) / plan.nobs
    by_z = ssp.GroupSequential(ssp.TTestPower(), 3).solve_power(0.01, **ASK) / 78_489
    assert looks == pytest.approx(by_z, rel=0.02)


def test_assurance_averages_the_power():
    model = from_design("age + arm", GRID, "arm", {"Intercept": -1}, LOGIT)
    effects = stats.norm.ppf((np.arange(2000) + 0.5) / 2000, 0.7, 0.2)
    expected = model.power(effects, 300, 0.025, "larger").mean()
    found = ssp.Assurance(model, effect_std=0.2).solve_power(effect_size=0.7, nobs=300, alpha=0.05)
    assert found == pytest.approx(expected, abs=1e-4)


def test_explain_starts_from_the_textbook():
    settings = "age + arm", GRID, "arm", {"Intercept": -2, "age": 1}, LOGIT
    steps = from_design(*settings).plan(effect_size=1, **ASK).explain()
    textbook = from_design(*settings, method="textbook").solve_power(1, **ASK)
    assert steps.nobs["textbook"] == pytest.approx(textbook)
    assert "distribution of the statistic" in steps.index


def test_units_weights_and_spelling_do_not_matter():
    def size(formula, rows, term, params, **settings):
        return from_design(formula, rows, term, params, LOGIT, **settings).solve_power(0.8, **ASK)

    expected = size("arm + age", GRID.iloc[[0, 0, 1, 2, 3, 4, 5]], "arm", {"age": 0.5})
    rows = GRID.assign(arm=GRID.arm.map({0: "a", 1: "b"}), age=1e6 * GRID.age + 4e7)
    params, weights = {"Intercept": -20, "age": 5e-7}, [2, 1, 1, 1, 1, 1]
    assert size("y ~ arm + age", rows, "arm", params, weights=weights) == pytest.approx(expected)


def test_the_rows_are_copied():
    rows = GRID.copy()
    model = from_design("arm + age", rows, "age", std=[1, 2])
    before = model.solve_power(0.5, **ASK)
    rows["age"] *= 2
    assert model.solve_power(0.5, **ASK).tolist() == before.tolist()
    assert model.rows.equals(GRID)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"formula": "arm + weight"}, "cannot be built from rows"),
        ({"formula": "arm + I(2 * arm)"}, "collinear"),
        ({"rows": GRID[:0]}, "no values"),
        ({"rows": GRID.assign(age=np.nan)}, "missing values"),
        ({"term": "dose"}, "term='dose' is not in the model"),
        ({"term": "arm - age"}, "must name one coefficient"),
        ({"params": {"Age": 1}}, "params='Age' is not in the model"),
        ({"params": {"age": np.nan}}, "must be a number"),
        ({"params": [1, 2, 3]}, "by name"),
        ({"params": {"Intercept": 40}}, "Centre"),
        ({"family": FAMILIES.Binomial}, "family must be"),
        ({"family": None}, "needs std"),
        ({"std": 1}, "leave std out"),
        ({"family": FAMILIES.Binomial(LINKS.Identity())}, "no legal mean"),
        ({"weights": [1, -1, 1, 1, 1, 1]}, "at least 0"),
        ({"weights": [1, 1, 1, 0, 0, 0]}, "collinear"),
        ({"weights": [1, 2]}, "weights"),
        ({"fixed": ["sex"]}, "fixed"),
        ({"method": "exact"}, "method"),
    ],
)
def test_bad_input_is_named(changes, message):
    settings = {"formula": "arm + age", "rows": GRID, "term": "arm", "family": LOGIT}
    with pytest.raises((ValueError, TypeError), match=message):
        from_design(**settings | changes)


def test_an_effect_must_leave_a_legal_mean():
    model = from_design("arm", ARMS, "arm", {"Intercept": 0.7}, FAMILIES.Binomial(LINKS.Identity()))
    with pytest.raises(ValueError, match="no legal mean"):
        model.power(0.4, 100, 0.05)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "Int8"])
def test_narrow_integers_do_not_wrap_around(dtype):
    def size(ages):
        model = ssp.RegressionPower.from_design("I(age**2)", ages, "I(age ** 2)", std=8)
        return model.plan(effect_size=0.002, alpha=0.05, power=0.8).nobs

    ages = pd.DataFrame({"age": range(40, 81, 5)})
    assert size(ages.astype(dtype)) == size(ages)


def test_a_null_that_the_link_forbids_stops_only_the_test_of_it():
    family = sm.families.Binomial(sm.families.links.Log())
    design = "a", {"a": [0, 1]}, "Intercept", {"Intercept": -2.5}, family
    model, rate = ssp.RegressionPower.from_design(*design), np.exp(-2.5)
    textbook = 2 * (1 - rate) / rate * (1.96 / 0.3) ** 2
    assert model.plan(margin=0.3, alpha=0.05).nobs == pytest.approx(textbook, rel=0.01)
    similar = ssp.RegressionPower.from_design(*design, equivalence=(-3.2, -1.8))
    assert 0.8 <= similar.plan(effect_size=-2.5, alpha=0.05, power=0.8).power < 0.81
    with pytest.raises(ValueError, match="null=0 is out of range"):
        model.plan(effect_size=-2.5, alpha=0.05, power=0.8)
