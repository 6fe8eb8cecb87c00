import numpy as np
import pytest

import samplesize_power as ssp
from samplesize_power.groups.survival import Trial


# rpact's getSampleSizeSurvival
@pytest.mark.parametrize(
    ("effect", "null", "settings", "ratio", "alpha", "target", "events", "subjects"),
    [
        (0.7, 1, (12, 24, 12, 0), 1, 0.025, 0.9, 330.3779139638097, 494.7549164530273),
        (0.5, 1, (6, 12, 6, 0.02), 0.5, 0.025, 0.9, 98.41420993673474, 191.02583788803943),
        (0.85, 1, (60, 36, 24, 0.002), 1, 0.005, 0.95, 2697.848397069268, 7860.473872464259),
        (1, 1.3, (18, 18, 12, 0.005), 1, 0.025, 0.8, 456.09814224972877, 875.4648976446487),
    ],
)
def test_agrees_with_rpact(effect, null, settings, ratio, alpha, target, events, subjects):
    design = {"effect_size": effect, "alpha": alpha, "power": target, "ratio": ratio}
    design["alternative"] = "smaller"
    model, uncensored = ssp.LogRankPower(*settings, null=null), ssp.LogRankPower(null=null)
    assert (1 + ratio) * model.solve_power(**design) == pytest.approx(subjects, rel=1e-6)
    assert (1 + ratio) * uncensored.solve_power(**design) == pytest.approx(events, rel=1e-6)
    assert model.plan(**design).n_events == np.ceil(events)


@pytest.mark.parametrize(("effect", "null", "ratio"), [(0.4, 1, 4), (3, 1, 1), (0.8, 1.5, 0.3)])
def test_the_moments_are_those_of_simulated_trials(effect, null, ratio):
    rng, nobs1 = np.random.default_rng(0), 100
    treated = np.arange(nobs1 * (1 + ratio)) < nobs1
    event = rng.exponential(1 / effect**treated, (2000, len(treated)))
    lost = np.minimum(0.2 + rng.random(event.shape), rng.exponential(2, event.shape))
    latest_first = np.argsort(-np.minimum(event, lost))
    observed, arm = np.take_along_axis(event < lost, latest_first, 1), treated[latest_first]
    share = 1 / (1 + (~arm).cumsum(1) / (null * arm.cumsum(1) + 1e-12) + 1e-12)
    z = (observed * (arm - share)).sum(1) / np.sqrt((observed * share * (1 - share)).sum(1))

    trial = Trial(1, 1, 0.2, 0.5)
    mean, null_variance, variance = trial.logrank_moments(effect, null, ratio)
    assert z.mean() == pytest.approx(mean * np.sqrt(nobs1 / null_variance), rel=0.02)
    assert z.var() == pytest.approx(variance / null_variance, rel=0.1)
    assert (event < lost)[:, treated].mean() == pytest.approx(trial.event_share(effect), abs=0.004)


def test_unequal_arms_move_the_plan_from_schoenfelds_formula():
    model = ssp.LogRankPower(40, accrual=12, followup=6)
    design = {"effect_size": 0.5, "alpha": 0.05, "ratio": np.array([4, 0.25])}
    formula, plan = model.solve_power(power=0.8, **design), model.plan(power=0.8, **design)
    assert plan.nobs1 / formula == pytest.approx([1.32, 0.79], abs=0.03)
    assert plan.power == pytest.approx(0.8, abs=0.004)
    assert model.plan(nobs1=formula, **design).power == pytest.approx([0.67, 0.88], abs=0.015)


def test_dependence_multiplies_the_checked_plan():
    design = {"effect_size": 0.5, "alpha": 0.05, "power": 0.8, "ratio": 4}
    plain, doubled = (ssp.LogRankPower(40, 12, 6, dependence=k).plan(**design) for k in (None, 2))
    assert doubled.nobs1 == pytest.approx(2 * plain.nobs1, abs=1)
    assert doubled.n_events == pytest.approx(2 * plain.n_events, abs=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"accrual": 12, "followup": 6}, "need median"),
        ({"median": 6, "accrual": 12}, "needs followup"),
        ({"median": 6, "followup": 0}, "need some followup"),
        ({"equivalence": (-0.2, 0.2)}, "It is a ratio"),
    ],
)
def test_impossible_designs_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ssp.LogRankPower(**settings).plan(effect_size=0.7, alpha=0.05, power=0.8)


def test_subjects_enter_ahead_of_their_events():
    rng = np.random.default_rng(0)
    entry = rng.uniform(0, 24, 200_000)
    event = entry + rng.exponential(12 / np.log(2) / np.resize([0.7, 1], len(entry)))
    shares = np.array([0.1, 0.4, 0.9])
    looks = np.quantile(event[event < 36], shares)
    model = ssp.LogRankPower(12, accrual=24, followup=12)
    d = model._design({"effect_size": 0.7, "nobs1": 100, "ratio": 1})[0]
    assert model._enrolled(d, shares) == pytest.approx(np.minimum(looks / 24, 1), abs=0.005)
