import numpy as np
import pytest
from scipy import stats
from statsmodels.stats import rates

import samplesize_power as ssp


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
    model = ssp.RatesPower(*settings, null=null)
    design = {"effect_size": rate1 / settings[0], "alpha": 0.025, "alternative": "smaller"}
    assert model.solve_power(nobs1=nobs1, **design) == pytest.approx(power, rel=1e-8)
    assert model.solve_power(power=target, **design) == pytest.approx(needed, rel=1e-8)
    assert model.plan(power=target, **design).nobs1 == np.ceil(needed)


@pytest.mark.parametrize("ratio", [0.2, 1, 5])
@pytest.mark.parametrize("effect", [0.05, 0.4, 8])
def test_plans_for_rare_events_reach_their_power(effect, ratio):
    plan = ssp.RatesPower(0.01).plan(effect_size=effect, ratio=ratio, alpha=0.05, power=0.8)
    counts = np.arange(1, 400)
    test = rates.test_poisson_2indep(
        counts[:, None], plan.nobs1, counts, plan.nobs2, value=1, method="wald-log"
    )
    treated, control = stats.poisson.pmf(counts, [[plan.nobs1 * effect / 100], [plan.nobs2 / 100]])
    assert treated @ (test.pvalue < 0.05) @ control == pytest.approx(plan.power)
    assert 0.8 <= plan.power <= 0.83


def test_the_least_fall_is_found_although_power_drops_again_at_the_greatest():
    model = ssp.RatesPower(1)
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
    pvalues = rates.tost_poisson_2indep(*table, 1 / limit, limit, method="wald-log").pvalue
    assert np.mean(pvalues < 0.05) == pytest.approx(plan.power, abs=0.008)


def test_a_difference_is_not_taken_for_a_ratio():
    with pytest.raises(ValueError, match="It is a ratio"):
        ssp.RatesPower(1).plan(effect_size=-0.3, alpha=0.05, power=0.8)
