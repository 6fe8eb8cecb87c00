import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks.processes import clustered
from samplesize_power import (
    CorrelationFisherPower,
    EffectiveSampleSize,
    FTestAnovaPower,
    GofChisquarePower,
    HoeffdingPower,
    McNemarPower,
    NormalIndPower,
    NoSolutionError,
    TTestIndPower,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
)
from samplesize_power.dependence.clusters import clustered_mean, from_icc

from_clusters = EffectiveSampleSize.from_clusters


def test_equal_clusters_give_the_t_interval_of_their_means():
    values, groups = clustered([8] * 20, 0.4)
    e = from_clusters(values[:, 0], groups)
    expected = stats.ttest_1samp(values.reshape(20, 8).mean(axis=1), 0).confidence_interval()
    assert e.conf_int() == pytest.approx(tuple(expected))


def test_unequal_clusters_agree_with_the_sandwich():
    values, groups = clustered(np.random.default_rng(1).integers(1, 30, 3000), 0.3)
    fit = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert from_clusters(values[:, 0], groups).std_error == pytest.approx(fit.bse[0], rel=0.04)


@pytest.mark.parametrize("icc", [0, 0.1, 0.7])
@pytest.mark.parametrize("sizes", [[5] * 12, [1, 2, 3, 5, 8, 40] * 5])
def test_cluster_intervals_cover(sizes, icc):
    interval = from_clusters(*clustered(sizes, icc, columns=4000)).conf_int()
    assert 0.94 < np.mean((interval.lower < 0) & (interval.upper > 0)) < 0.985


def test_the_range_of_a_cluster_plan_covers_the_true_size():
    sizes = np.array([3, 10, 20] * 15)
    e = from_clusters(*clustered(sizes, 0.2, columns=500))
    low, high = HoeffdingPower(dependence=e).plan(margin=0.05, alpha=0.05).nobs_range
    truth = 737.78 * (1 + (sizes @ sizes / sizes.sum() - 1) * 0.2)
    assert 0.92 < np.mean((low < truth) & (truth < high)) < 0.99


def test_clusters_are_read_by_label_and_in_any_units():
    values, groups = clustered([3, 9, 4, 7] * 5, 0.5)
    frame = pd.DataFrame({"x": values[:, 0], "school": [f"s{g}" for g in groups]})
    expected = pytest.approx(from_clusters(values[:, 0], groups).ess, rel=1e-5)
    assert from_clusters(frame, "school").ess["x"] == expected
    nested = frame.assign(school=groups // 4, room=groups % 4)
    assert from_clusters(nested, ["school", "room"]).ess["x"] == expected
    assert from_clusters(tuple(frame.x), tuple(groups)).ess == expected
    assert from_clusters(frame.x, frame.school.sample(frac=1, random_state=0)).ess == expected
    assert from_clusters([*frame.x, None], [*frame.school, None]).ess == expected
    for changed in frame.x + 1e9, frame.x * 1e200, frame.x * 1e-200:
        assert from_clusters(changed, frame.school).ess == expected


def test_clusters_of_one_are_independent_values():
    values = np.random.default_rng(0).normal(size=30)
    e = from_clusters(values, range(30))
    assert e.ess == 30
    assert e.conf_int() == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_faults_of_clusters():
    values, groups = clustered([10] * 6, 0.5)
    with pytest.warns(UnreliableEstimateWarning, match="clusters"):
        from_clusters(values, groups // 2)
    with pytest.warns(UnusableSeriesWarning, match="constant"):
        assert np.isnan(from_clusters(np.full(60, 0.1), groups).ess)
    with pytest.raises(ValueError, match="two clusters"):
        from_clusters(values, 0 * groups)
    with pytest.raises(ValueError, match="missing labels"):
        from_clusters(values, np.where(groups, groups, np.nan))
    with pytest.raises(ValueError, match="infinite"):
        from_clusters(np.where(groups, values[:, 0], np.inf), groups)


def test_a_clustered_pair_inflates_the_variance_of_its_correlation_as_planned():
    values, _ = clustered([10] * 100, 0.5, columns=3000)
    values = stats.zscore(values)
    variance = np.var((values[:, ::2] * values[:, 1::2]).mean(axis=0))
    pilot = from_clusters(*clustered([10] * 3000, 0.5, columns=2))
    plan = CorrelationFisherPower(dependence=pilot).plan(effect_size=0.1, alpha=0.05, power=0.8)
    assert plan.inflation == pytest.approx(1000 * variance, rel=0.1)


def test_the_degrees_of_freedom_are_satterthwaites():
    sizes = np.array([1.0, 2, 2, 5, 9, 30])
    own, leverage = sizes * (1 + (sizes - 1) * 0.3), sizes / sizes.sum()
    centring = np.eye(6) - leverage[:, None]
    form = (centring * own) @ centring.T / (1 - leverage)
    found = clustered_mean(np.ones((6, 1)), sizes[:, None], 0.3)
    assert found.df == pytest.approx(np.trace(form) ** 2 / np.trace(form @ form))


# From R's clusterPower 0.7.0, with both tails of the power added by hand.
@pytest.mark.parametrize(
    ("effect", "icc", "size", "cv", "alpha", "clusters", "target", "power", "needed"),
    [
        (0.3, 0.05, 20, 0, 0.05, 15, 0.8, 0.7190815295407358, 18.018637977604588),
        (0.25, 0.05, 30, 0.6, 0.05, 20, 0.8, 0.6845801413771808, 26.028848000679442),
        (0.2, 0.2, 8, 1, 0.01, 150, 0.9, 0.4443421883653723, 373.647166667223),
    ],
)
def test_a_cluster_trial_matches_the_reference(
    effect, icc, size, cv, alpha, clusters, target, power, needed
):
    model = TTestIndPower(dependence=from_icc(icc, size, cv))
    assert model.power(effect, clusters * size, alpha) == pytest.approx(power, abs=1e-9)
    assert model.solve_power(effect, None, alpha, target) / size == pytest.approx(needed, rel=1e-4)
    plan = model.plan(effect_size=effect, alpha=alpha, power=target)
    assert (plan.n_clusters, plan.nobs1) == (2 * np.ceil(needed), size * np.ceil(needed))


@pytest.mark.parametrize("kind", [TTestIndPower, NormalIndPower])
@pytest.mark.parametrize(("effect", "ratio"), [(0.5, 1), (0.4, 0.5), (5, 1)])
def test_a_trial_of_few_clusters_has_the_power_that_it_claims(kind, effect, ratio):
    plan = kind(dependence=from_icc(0.03, 60)).plan(
        effect_size=effect, alpha=0.05, power=0.8, ratio=ratio
    )
    assert plan.nobs1 % 60 == plan.nobs2 % 60 == 0
    assert plan.n_clusters * 60 == plan.nobs
    rng, std = np.random.default_rng(0), (0.03 + 0.97 / 60) ** 0.5
    a, b = (rng.normal(0, std, (size // 60, 20_000)) for size in (plan.nobs1, plan.nobs2))
    assert np.mean(stats.ttest_ind(a + effect, b).pvalue < 0.05) == pytest.approx(
        plan.power, abs=0.01
    )


def test_anova_takes_its_degrees_of_freedom_from_the_clusters():
    model = FTestAnovaPower(dependence=from_icc(0.05, 40))
    plan = model.plan(effect_size=0.3, alpha=0.05, power=0.8, k_groups=3)
    means = np.random.default_rng(0).normal(
        0, (0.05 + 0.95 / 40) ** 0.5, (3, plan.n_clusters // 3, 20_000)
    )
    means += 0.3 * 1.5**0.5 * np.array([-1, 0, 1])[:, None, None]
    assert np.mean(stats.f_oneway(*means).pvalue < 0.05) == pytest.approx(plan.power, abs=0.01)


def test_every_plan_is_in_whole_clusters():
    kinds = from_icc(pd.Series({"low": 0.01, "high": 0.2}), 12.5)
    plan = HoeffdingPower(dependence=kinds).plan(margin=0.05, alpha=0.05)
    assert plan.n_clusters.to_dict() == {"low": 66, "high": 195}
    assert plan.nobs.to_dict() == {"low": 825, "high": 2438}
    with pytest.raises(NoSolutionError, match="fewer than two clusters"):
        TTestIndPower(dependence=from_icc(0.01, 50)).power(1, 60, 0.05)


@pytest.mark.parametrize("kind", [(1.2, 10), (0.1, 0.5), (0.1, 10, -1), (None, 10)])
def test_a_bad_kind_of_cluster_is_refused(kind):
    with pytest.raises(ValueError, match=r"icc|size|cv"):
        from_icc(*kind)


def test_equal_arms_stay_equal_with_a_fractional_cluster_size():
    model = TTestIndPower(dependence=from_icc(0, 50 / 3))
    plan = model.plan(effect_size=np.linspace(0.1, 0.3, 40), alpha=0.05, power=0.8)
    assert (plan.nobs1 == plan.nobs2).all()
    assert (plan.n_clusters % 2 == 0).all()
    assert (plan.enrolment(0.5).n_clusters == 2 * plan.n_clusters).all()


def test_two_classifiers_on_few_clusters_have_the_planned_power():
    plan = McNemarPower(0.3, dependence=from_icc(0.02, 100)).plan(
        effect_size=0.1, alpha=0.05, power=0.8
    )
    rng, shape = np.random.default_rng(0), (plan.n_clusters, 20_000)
    gain = 0.1 + np.sqrt(0.02 * 0.29) * rng.choice([-1, 1], shape)
    differing = rng.binomial(100, 0.3, shape)
    means = (2 * rng.binomial(differing, (1 + gain / 0.3) / 2) - differing) / 100
    assert plan.n_clusters < 12
    assert np.mean(stats.ttest_1samp(means, 0).pvalue < 0.05) == pytest.approx(plan.power, abs=0.03)


@pytest.mark.parametrize("kind", [CorrelationFisherPower, GofChisquarePower])
def test_few_clusters_cost_more_than_their_design_effect(kind):
    asked = {"effect_size": [0.3, 0.01], "alpha": 0.05, "power": 0.8}
    counted, plain = (kind(dependence=e).solve_power(**asked) for e in (from_icc(0.02, 51), 2))
    assert counted[0] > 1.3 * plain[0]
    assert counted[1] == pytest.approx(plain[1], rel=0.002)
