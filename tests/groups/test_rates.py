import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import rates

import samplesize_power as ssp
from benchmarks.promises.counts import quasi_score


# rpact's getPowerCounts and getSampleSizeCounts, at a one-sided 0.025
@pytest.mark.parametrize(
    ("rate1", "settings", "null", "nobs1", "power", "target", "needed"),
    [
        (0.7, (1, 1, 0), 1, 150, 0.8004313888333141, 0.9, 200.58659062088455),
        (2, (2, 1, 0), 1.2, 200, 0.7318613508440376, 0.8, 236.11937966654332),
        (0.8, (1.1, 1, 0.5), 1, 300, 0.8735536280500853, 0.9, 327.3148122300052),
        (1.5, (1.5, 2, 0.4), 1.25, 250, 0.8297958942965937, 0.9, 309.49879272615595),
    ],
)
def test_agrees_with_rpact(rate1, settings, null, nobs1, power, target, needed):
    model = ssp.RatesPower(*settings, null=null, method="textbook")
    design = {"effect_size": rate1 / settings[0], "alpha": 0.025, "alternative": "smaller"}
    assert model.solve_power(nobs1=nobs1, **design) == pytest.approx(power, rel=1e-8)
    assert model.solve_power(power=target, **design) == pytest.approx(needed, rel=1e-8)
    assert model.plan(power=target, **design).nobs1 == np.ceil(needed)


@pytest.mark.parametrize("ratio", [0.2, 1, 5])
@pytest.mark.parametrize("effect", [0.05, 0.4, 8])
def test_plans_for_rare_events_reach_their_power(effect, ratio):
    plan = ssp.RatesPower(0.01).plan(effect_size=effect, ratio=ratio, alpha=0.05, power=0.8)
    counts, threshold = np.arange(400), getattr(plan, "nominal_alpha", 0.05)
    with np.errstate(all="ignore"):
        test = rates.test_poisson_2indep(counts[:, None], plan.nobs1, counts, plan.nobs2)
    means = np.array([plan.nobs1 * effect, plan.nobs1, plan.nobs2]) / 100
    treated, untreated, control = stats.poisson.pmf(counts, means[:, None])
    assert treated @ (test.pvalue < threshold) @ control == pytest.approx(plan.power, abs=0.01)
    assert untreated @ (test.pvalue < threshold) @ control <= 0.06
    assert 0.8 <= plan.power <= 0.83


def test_a_steeper_fall_never_needs_more_data():
    sizes = ssp.RatesPower(0.01).solve_power(np.geomspace(0.7, 1e-9, 80), alpha=0.05, power=0.8)
    assert (np.diff(sizes) <= 0).all()
    # With no treated events, z is the root of the control's count, and so that must reach 4.
    assert stats.poisson.sf(3, sizes[-1] / 100) >= 0.8 > stats.poisson.sf(3, (sizes[-1] - 1) / 100)


def test_power_is_that_of_statsmodels_default_test():
    counts = np.arange(1, 150)
    rejects = rates.test_poisson_2indep(counts[:, None], 10, counts, 50).pvalue < 0.05
    true = stats.poisson.pmf(counts, 20) @ rejects @ stats.poisson.pmf(counts, 50)
    assert ssp.RatesPower(1).power(2, 10, 0.05, 5) == pytest.approx(true, abs=1e-6)


def test_the_simulated_test_of_dispersed_counts_is_the_one_named():
    counts, treated = np.random.default_rng(0).negative_binomial(2, 0.4, 30), np.arange(30) < 10
    family, offset = sm.families.NegativeBinomial(alpha=0.5), np.log(1.3) * treated
    fit = sm.GLM(counts, np.ones(30), family, offset=offset).fit(scale="X2")
    named = fit.score_test(treated[:, None], observed=False)[0]
    assert quasi_score(counts[None], treated, 0.5, 1.3) ** 2 == pytest.approx(named, rel=1e-5)


def test_a_small_study_pays_for_estimating_its_dispersion():
    plan = ssp.RatesPower(20, dispersion=0.2).plan(effect_size=0.3, ratio=4, alpha=0.05, power=0.8)
    rng, treated = np.random.default_rng(0), np.arange(plan.nobs) < plan.nobs1
    for effect, shown, within in (0.3, plan.power, 0.015), (1, plan.true_alpha, 0.006):
        counts = rng.poisson(20 * effect**treated * rng.gamma(5, 0.2, (30_000, plan.nobs)))
        rejects = abs(quasi_score(counts, treated, 0.2, 1)) > stats.norm.isf(0.025)
        assert rejects.mean() == pytest.approx(shown, abs=within)


def test_the_least_fall_is_found_although_power_drops_again_at_the_greatest():
    model = ssp.RatesPower(1, method="textbook")
    effects = np.linspace(0.001, 1, 10_000)
    for events in 14, 20, 1000:
        reached = effects[model.power(effects, events, 0.05, alternative="smaller") >= 0.8]
        effect = model.solve_power(None, events, 0.05, 0.8, alternative="smaller")
        assert effect == pytest.approx(reached.max(), abs=2e-4)
    with pytest.raises(ssp.NoSolutionError, match="control expects 10 events"):
        model.solve_power(None, 10, 0.05, 0.8, alternative="smaller")


@pytest.mark.parametrize("limit", [1.15, 2.5])
def test_equivalence_has_its_power_in_statsmodels_test(limit):
    model = ssp.RatesPower(0.02, exposure=2.5, equivalence=(1 / limit, limit))
    plan = model.plan(effect_size=0.95, alpha=0.05, power=0.8, ratio=2)
    times = 2.5 * plan.nobs1, 2.5 * plan.nobs2
    counts = np.random.default_rng(0).poisson(np.multiply(times, [0.019, 0.02]), (20_000, 2)).T
    table = counts[0], times[0], counts[1], times[1]
    pvalues = rates.tost_poisson_2indep(*table, 1 / limit, limit, method="score").pvalue
    assert np.mean(pvalues < getattr(plan, "nominal_alpha", 0.05)) == pytest.approx(
        plan.power, abs=0.008
    )


def test_a_difference_is_not_taken_for_a_ratio():
    with pytest.raises(ValueError, match="It is a ratio"):
        ssp.RatesPower(1).plan(effect_size=-0.3, alpha=0.05, power=0.8)


@pytest.mark.parametrize("cv", [0, 1])
def test_clusters_bring_the_dispersion_of_their_own_rates(cv):
    # A rate of variance d * mean**2 for each cluster gives an ICC of d * mean / (1 + d * mean).
    kind = ssp.EffectiveSampleSize.from_icc(0.2, 20, cv)
    plans = [
        ssp.RatesPower(2, dispersion=dispersion, dependence=kind).plan(
            effect_size=0.75, alpha=0.05, power=0.8
        )
        for dispersion in (0, 0.125, 0.5)
    ]
    assert plans[0].nobs == plans[1].nobs < plans[2].nobs
    assert "dispersion 0.125" in " ".join(str(plans[0].summary()).split())


def test_a_rise_in_clustered_rates_raises_the_design_effect():
    kind, rng = ssp.EffectiveSampleSize.from_icc(0.05, 20), np.random.default_rng(0)
    plan = ssp.RatesPower(0.1, dependence=kind).plan(
        effect_size=2.5, ratio=3, alternative="larger", alpha=0.05, power=0.8
    )
    treated, dispersion = np.arange(plan.nobs) < plan.nobs1, 0.05 / 0.95 / 0.1
    own = rng.gamma(1 / dispersion, dispersion, (4000, plan.n_clusters)).repeat(20, axis=1)
    z = quasi_score(rng.poisson(0.1 * own * 2.5**treated), treated, dispersion, 1.0)
    power = np.mean(z / np.sqrt(plan.inflation) > stats.t.isf(0.05, plan.df))
    assert power == pytest.approx(plan.power, abs=0.025)
