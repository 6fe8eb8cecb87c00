import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.anova import AnovaRM, anova_lm

import samplesize_power as ssp

PEERS = json.loads(Path(__file__).with_name("peers.json").read_text())
ASK = {"alpha": 0.05, "power": 0.8}
MIXED = {"arm": 2}, {"visit": 3}


@pytest.mark.parametrize("row", PEERS["anova_cell_means"]["rows"], ids=lambda row: row["design"])
def test_every_term_has_superpowers_power(row):
    factors = dict(zip("abc", row["design"].split("*"), strict=False))
    between, within = ({k: int(v[0]) for k, v in factors.items() if v[1] == c} for c in "bw")
    for term, power in row["effects"].items():
        model = ssp.AnovaPower(between, within, term, row["corr"])
        f, nobs = model.cohens_f(row["means"], row["sd"]), row["n_per_group"] * model.k_groups
        assert model.power(f, nobs, row["alpha"]) == pytest.approx(power, abs=1e-8)


@pytest.mark.parametrize("row", PEERS["rm_anova_effect_size"]["rows"])
def test_f_is_against_one_measurement_as_in_pwrss(row):
    between = {"arm": row["groups"]} if row["groups"] > 1 else None
    term = {"within": "visit", "between": "arm", "interaction": None}[row["effect"]]
    power = ssp.AnovaPower(between, {"visit": row["measures"]}, term, row["corr"]).power
    found = power(row["f"], row["n_total"], row["alpha"])
    assert (
        found == pytest.approx(row["power"], abs=1e-9)
        if row["epsilon"] == 1
        else found > row["power"]
    )


@pytest.mark.parametrize("row", PEERS["nonspherical"]["rows"])
def test_greenhouse_geisser_matches_glimmpse_and_its_simulation(row):
    groups, k = np.shape(row["means"])
    lags = abs(np.arange(k) - np.arange(k)[:, None])
    cov = row["corr"] ** (lags if row["structure"] == "ar1" else lags > 0) * np.outer(
        *[row["sd"]] * 2
    )
    between = {"arm": groups} if groups > 1 else None
    model = ssp.AnovaPower(between, {"visit": k}, cov=cov, means=row["means"])
    design = {"nobs": groups * row["n_per_group"], "alpha": row["alpha"]}
    plan = model.plan(effect_size=model.cohens_f(row["means"]), **design)
    assert plan.epsilon == pytest.approx(row["epsilon"])
    assert plan.power == pytest.approx(row["power_greenhouse_geisser"], abs=1e-6)
    assert plan.power == pytest.approx(row["simulated_greenhouse_geisser"], abs=0.004)


def test_the_default_pattern_is_the_hardest_to_detect():
    settings = {"within": {"visit": 5}, "corr": 0.8, "structure": "ar1"}
    plan = ssp.AnovaPower(**settings).plan(effect_size=0.2, **ASK)
    for means in np.random.default_rng(0).normal(size=(20, 5)):
        assert ssp.AnovaPower(**settings, means=means).power(0.2, plan.nobs, 0.05) >= plan.power
    assert plan.explain().loc["Greenhouse-Geisser correction", "factor"] > 1.2


@pytest.mark.parametrize("row", PEERS["ancova"]["rows"])
def test_covariates_are_random(row):
    groups = len(row["means"])
    model = ssp.AnovaPower({"arm": groups}, r2=row["r2"], n_covariates=row["n_covariates"])
    found = model.power(model.cohens_f(row["means"], row["sd"]), groups * row["n_per_group"], 0.05)
    # pwrss is exact for two groups alone.
    assert found == pytest.approx(row["power_random_pwrss"], abs=1e-6 if groups == 2 else 0.002)
    assert found == pytest.approx(row["simulated"], abs=0.006)


def test_covariates_cancel_within_a_subject():
    plain, adjusted = (ssp.AnovaPower(*MIXED, corr=0.5, r2=r2) for r2 in (0, 0.5))
    assert adjusted.power(0.2, 30, 0.05) == plain.power(0.2, 30, 0.05)
    assert "cancel" in adjusted.plan(effect_size=0.2, **ASK).summary()


def exact_noise(rng, groups, size, cov):
    """Draw errors whose group means are 0, and whose pooled covariance is `cov`."""
    noise = rng.normal(size=(groups, size, len(cov)))
    noise = (noise - noise.mean(axis=1, keepdims=True)).reshape(groups * size, -1)
    root = np.linalg.cholesky(noise.T @ noise / (groups * (size - 1)))
    return noise @ np.linalg.inv(root).T @ np.linalg.cholesky(cov).T


def test_the_named_analyses_have_the_plans_noncentrality_and_df():
    rng, means = np.random.default_rng(0), np.array([1.0, 2, 4, 3, 3, 9])
    cells = pd.DataFrame({"a": np.arange(6) // 3, "b": np.arange(6) % 3, "y": means})
    data = cells.loc[cells.index.repeat(8)].reset_index(drop=True)
    y = data["y"] + exact_noise(rng, 6, 8, [[4]]).ravel()
    between = anova_lm(smf.ols("y ~ C(a, Sum) * C(b, Sum)", data.assign(y=y)).fit(), typ=3)
    y = data["y"] + exact_noise(rng, 1, 8, 4 * (0.3 + 0.7 * np.eye(6))).T.ravel()
    within = AnovaRM(data.assign(y=y, id=data.index % 8), "y", "id", ["a", "b"]).fit().anova_table
    for row, term in enumerate(["a", "b", "a:b"]):
        model = ssp.AnovaPower({"a": 2, "b": 3}, term=term)
        plan = model.plan(effect_size=model.cohens_f(means, 2), nobs=48, alpha=0.05)
        assert "y ~ C(a, Sum) * C(b, Sum)" in " ".join(plan.assumptions)
        assert between["F"].iloc[row + 1] * plan.df_num == pytest.approx(48 * plan.effect_size**2)
        assert plan.df == between["df"].iloc[-1]
        model = ssp.AnovaPower(within={"a": 2, "b": 3}, term=term, corr=0.3)
        plan = model.plan(effect_size=plan.effect_size, nobs=8, alpha=0.05)
        f, df_num, df_denom = within.loc[term].iloc[:3]
        assert (plan.df_num, plan.df) == (df_num, df_denom)
        peer = ssp.ftest_power_f2(f * df_num / (df_num + df_denom + 1), df_num, df_denom, 0.05)
        assert plan.power == pytest.approx(peer)


@given(st.floats(0.05, 1), st.integers(3, 500), st.floats(-0.9, 0.95))
def test_one_contrast_is_a_t_test_with_the_whole_grammar(f, size, corr):
    limits, paired = np.array([-f, 2 * f]), ssp.AnovaPower(within={"time": 2}, corr=corr)
    d = 2 * f / np.sqrt(2 - 2 * corr)
    assert paired.power(f, size, 0.05, "larger") == pytest.approx(
        ssp.TTestPower().power(d, size, 0.05, alternative="larger")
    )
    anova, means = (
        ssp.AnovaPower({"arm": 2}, equivalence=limits),
        ssp.MeansPower(1, equivalence=2 * limits),
    )
    assert anova.power(0, 2 * size, 0.05) == pytest.approx(means.power(0, size, 0.05))
    assert 2 * anova.solve_precision(None, 2 * size, 0.05) == pytest.approx(
        means.solve_precision(None, size, 0.05)
    )


def test_one_contrast_takes_interim_looks():
    anova = ssp.GroupSequential(ssp.AnovaPower({"arm": 2}), 3).plan(effect_size=0.1, **ASK)
    means = ssp.GroupSequential(ssp.MeansPower(1), 3).plan(effect_size=0.2, **ASK)
    assert anova.schedule["nobs"].tolist() == means.schedule["nobs"].tolist()


def test_settings_broadcast_with_their_labels():
    corr = pd.Series({"low": 0.2, "unknown": np.nan, "high": 0.8, "again": 0.2})
    sizes = ssp.AnovaPower(*MIXED, corr=corr, structure="ar1").solve_power(0.2, **ASK)
    for label, value in corr.dropna().items():
        one = ssp.AnovaPower(*MIXED, corr=value, structure="ar1")
        assert sizes[label] == pytest.approx(one.solve_power(0.2, **ASK))
    assert np.isnan(sizes["unknown"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ssp.AnovaPower(), "at least one factor"),
        (lambda: ssp.AnovaPower({"arm": 1}), r"between\['arm'\]=1 is out of range"),
        (lambda: ssp.AnovaPower({"a": 2}, {"a": 2}), "both between and within"),
        (lambda: ssp.AnovaPower(*MIXED), "Give corr"),
        (lambda: ssp.AnovaPower(*MIXED, "arm*visit", 0.5), "joined by colons"),
        (lambda: ssp.AnovaPower(*MIXED, corr=-0.6), "not positive definite"),
        (lambda: ssp.AnovaPower(*MIXED, cov=np.ones((3, 3))), "not positive definite"),
        (lambda: ssp.AnovaPower(*MIXED, cov=np.tri(3)), "not symmetric"),
        (lambda: ssp.AnovaPower(*MIXED, corr=0.5, cov=np.eye(3)), "leave out corr"),
        (lambda: ssp.AnovaPower(within={"t": 10**5}, corr=0.5), "the limit is 400"),
        (lambda: ssp.AnovaPower({"a": 2}, r2=0.3, n_covariates=0), "n_covariates=0"),
        (lambda: ssp.AnovaPower(*MIXED, corr=0.5).cohens_f(np.ones((3, 2)), 1), "a row for each"),
        (lambda: ssp.AnovaPower(*MIXED, corr=0.5, means=np.ones((2, 3))), "no effect of the term"),
        (lambda: ssp.AnovaPower({"a": 3}, null=0.1), "single contrast"),
        (lambda: ssp.AnovaPower({"a": 3}).power(0.2, 30, 0.05, "larger"), "single contrast"),
        (lambda: ssp.AnovaPower({"a": 3}).plan(margin=0.1, alpha=0.05), "single contrast"),
        (lambda: ssp.GroupSequential(ssp.AnovaPower({"a": 3})), "single contrast"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_named_axes_of_the_means_may_come_in_any_order():
    model = ssp.AnovaPower(between={"drug": 2, "diet": 3}, term="drug")
    table = pd.DataFrame([[50, 50, 51], [52, 56, 59]]).rename_axis(index="drug", columns="diet")
    expected = model.cohens_f(table.to_numpy(), 8)
    pivot = table.stack().to_frame("y").pivot_table(index="diet", columns="drug")
    for means in (
        table.T,
        pivot,
        table.unstack().to_xarray(),
        table.unstack().sample(frac=1, random_state=0),
    ):
        assert model.cohens_f(means, 8) == pytest.approx(expected)
    with pytest.raises(ValueError, match="one value for each cell"):
        model.cohens_f(table.T.rename_axis(index="drug", columns="diet"), 8)


def test_against_a_null_the_effect_keeps_its_sign():
    model = ssp.AnovaPower(between={"arm": 2}, null=-0.05)
    assert [model.cohens_f(means, 8) for means in ([50, 54], [54, 50])] == [0.25, -0.25]
