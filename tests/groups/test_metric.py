import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportions_ztest

import samplesize_power as ssp
from benchmarks.promises.groups import auc, auc_and_variance, recall, score_t

_rng = np.random.default_rng(0)
TRUTH = _rng.random(2000) < 0.2
SCORE = 1.5 * TRUTH + _rng.standard_normal(2000)


def accuracy(y_true, y_pred):
    return np.mean(y_true == y_pred)


def binned_error(y_true, y_pred):
    """Sum errors that are all noise over many bins, as a calibration error does."""
    bins = (y_pred * 1e6 % 200).astype(int)
    return abs(np.bincount(bins, y_true - 0.2)).sum() / len(bins)


def test_the_error_of_auc_is_delongs():
    wins = SCORE[TRUTH, None] > SCORE[~TRUTH]
    delong = np.sqrt(sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1)))
    model = ssp.MetricPower(auc, TRUTH, SCORE)
    assert model.estimate == pytest.approx(roc_auc_score(TRUTH, SCORE))
    assert model.std_error == pytest.approx(delong, rel=0.06)
    plan = model.plan(margin=0.01, alpha=0.05)
    assert plan.nobs_low < 2000 * (1.96 * delong / 0.01) ** 2 < plan.nobs_high < 1.5 * plan.nobs


def test_two_models_are_paired_by_label():
    truth, first, second = (
        pd.Series(np.where(flag, "cat", "dog")) for flag in (TRUTH, SCORE > 1, SCORE > 0.7)
    )
    model = ssp.MetricPower(accuracy, truth, first[::-1], second, n_resamples=400)
    gain = (first == truth).astype(int) - (second == truth)
    assert model.estimate == pytest.approx(gain.mean())
    assert model.std_error == pytest.approx(gain.sem(), rel=0.1)


def test_copies_in_groups_add_nothing():
    order = np.random.default_rng(0).permutation(6000) % 2000
    plain = ssp.MetricPower(recall, TRUTH, SCORE).plan(margin=0.02, alpha=0.05)
    model = ssp.MetricPower(recall, TRUTH[order], SCORE[order], groups=order)
    plan = model.plan(margin=0.02, alpha=0.05)
    assert plan.nobs == 3 * plan.n_clusters == pytest.approx(3 * plain.nobs, rel=0.005)


def test_results_depend_on_the_seed_and_not_on_the_workers():
    from joblib import parallel_config

    def error(**options):
        return ssp.MetricPower(recall, TRUTH, SCORE, n_resamples=150, **options).std_error

    with parallel_config("threading"):
        assert error() == error(n_jobs=2) != error(seed=1)
    with parallel_config("multiprocessing"):
        assert error(n_jobs=2) == error(n_jobs=1)


def share_model(pilot=0.98, **settings):
    truth = np.arange(500) % 10
    guess = truth + (np.arange(500) >= 500 * pilot)
    return ssp.MetricPower(accuracy, truth, guess, n_resamples=100, **settings)


@pytest.mark.parametrize(
    ("pilot", "null", "effect", "side"),
    [
        (0.98, 0.9, 0.93, "larger"),
        (0.98, 0.9, 0.96, "two-sided"),
        (0.98, 0.98, 0.93, "smaller"),
        (0.02, 0.1, 0.07, "smaller"),
        (0.7, 0.6, 0.62, "two-sided"),
    ],
)
def test_a_share_has_the_power_and_level_of_its_score_test(pilot, null, effect, side):
    model = share_model(pilot, null=null)
    plan = model.plan(effect_size=effect, alpha=0.05, power=0.8, alternative=side)
    counts, threshold = np.arange(plan.nobs + 1), getattr(plan, "nominal_alpha", 0.05)
    rejected = [
        k for k in counts if proportions_ztest(k, plan.nobs, null, side, null)[1] < threshold
    ]
    level, power = (stats.binom.pmf(rejected, plan.nobs, rate).sum() for rate in (null, effect))
    within = 1e-9 if hasattr(plan, "true_alpha") else 0.005
    assert (power, level) == pytest.approx(
        (plan.power, getattr(plan, "true_alpha", 0.05)), abs=within
    )
    assert level <= 0.06
    assert np.ceil(model.solve_power(effect, None, 0.05, 0.8, side)) == plan.nobs


def test_a_share_with_looks_shows_its_level():
    plan = ssp.GroupSequential(share_model(null=0.9)).plan(effect_size=0.96, alpha=0.05, power=0.8)
    nobs, rng = plan.schedule["nobs"].to_numpy(), np.random.default_rng(0)
    right = rng.binomial(np.diff(nobs, prepend=0), 0.9, (100_000, len(nobs))).cumsum(axis=1)
    crossed = abs(right - 0.9 * nobs) / np.sqrt(0.09 * nobs) >= plan.schedule["efficacy"].to_numpy()
    assert crossed.any(axis=1).mean() == pytest.approx(plan.true_alpha, abs=0.004)


def test_a_share_cannot_pass_one():
    with pytest.raises(ValueError, match="the share itself"):
        share_model(null=0.9).power(1.03, 100, 0.05)


def test_the_slope_of_a_curved_metric_is_that_of_its_variance():
    """A root mean square m of normal errors has variance m**2 / 2, and their mean square 2 m**2."""
    errors = stats.norm.ppf(np.arange(0.5, 1000) / 1000)
    for power, slope in (0.5, 1), (1, 4):
        model = ssp.MetricPower(
            lambda y, _, k=power: np.mean(y**2) ** k, errors, 0 * errors, null=1.2
        )
        assert model.slope == pytest.approx(slope, rel=0.2)
        assert f"be {model.slope:.3g} * (null - m)" in " ".join(
            model.plan(effect_size=1, alpha=0.05, power=0.8).assumptions
        )


def test_a_variance_that_falls_toward_the_null_holds_the_level():
    rng = np.random.default_rng(0)

    def scores(area, shape):
        truth = rng.random(shape) < 0.3
        return truth, rng.normal(truth * np.sqrt(2) * stats.norm.ppf(area))

    model = ssp.MetricPower(auc, *scores(0.9, 1000), null=0.97, n_resamples=300)
    plan = model.plan(effect_size=0.9, alpha=0.05, power=0.8, alternative="smaller")
    power, level = (
        np.mean(score_t(model, plan, *auc_and_variance(*scores(area, (10_000, plan.nobs)))) < -1.66)
        for area in (0.9, 0.97)
    )
    assert level < 0.06
    assert power > 0.8


def test_a_gain_keeps_the_pilots_variance():
    sizes = (
        share_model(null=null).solve_power(null + 0.03, None, 0.05, 0.8) for null in (0, -0.03)
    )
    spread = share_model().std_error * np.sqrt(500)
    assert list(sizes) == pytest.approx(
        [ssp.TTestPower().solve_power(0.03 / spread, None, 0.05, 0.8)] * 2
    )


def test_few_unequal_groups_get_fewer_degrees_of_freedom():
    sizes = np.tile([1, 1, 2, 12], 125)
    model = ssp.MetricPower(recall, TRUTH, SCORE, groups=np.arange(500).repeat(sizes))
    plan = model.plan(margin=0.1, alpha=0.05)
    assert plan.df + 1 == pytest.approx(plan.n_clusters * 16 / 37.5)


def test_the_range_of_a_rough_metric_is_wider():
    def width(metric):
        models = (
            ssp.MetricPower(metric, TRUTH[k::4], SCORE[k::4], n_resamples=200) for k in range(4)
        )
        return np.mean([model.log_se for model in models])

    assert width(lambda _, score: np.sort(score)[len(score) // 2]) > 1.5 * width(
        lambda _, score: score.mean()
    )


def test_few_positives_widen_the_range():
    plan = ssp.MetricPower(recall, TRUTH[:100], SCORE[:100]).plan(margin=0.05, alpha=0.05)
    assert plan.nobs_high > 2.5 * plan.nobs_low


@pytest.mark.parametrize(
    ("metric", "rows", "message"),
    [
        (recall, 14, "too few"),
        (recall, 5, "at least 8"),
        (recall, 0, "no items"),
        (binned_error, 2000, "on its resamples"),
        (lambda truth, score: np.sum(score - SCORE.mean()), 2000, "listed twice"),
        (lambda truth, score: np.max(abs(truth - score)), 2000, "root n"),
        (lambda truth, score: np.sum(abs(truth - score)), 2000, "root n"),
        (lambda truth, score: len(np.unique(score)) / len(score), 2000, "root n"),
        (lambda truth, score: np.mean(score > -9), 2000, "every resample"),
        (lambda truth, score: score[:2], 2000, "one number"),
    ],
)
def test_a_spread_that_cannot_be_carried_over_is_refused(metric, rows, message):
    with pytest.raises(ValueError, match=message):
        ssp.MetricPower(metric, TRUTH[:rows], SCORE[:rows], n_resamples=200)


def test_items_with_times_are_not_taken_as_independent():
    truth = pd.Series(TRUTH, pd.date_range("2020", periods=2000))
    with pytest.raises(ValueError, match=r"groups=.* dependence=1"):
        ssp.MetricPower(recall, truth, SCORE)
    months = truth.index.to_period("M")
    assert ssp.MetricPower(recall, truth, SCORE, groups=months, n_resamples=100).std_error > 0


def test_two_real_classifiers_take_as_many_images_as_mcnemars_test(real_data):
    first, second = (
        pd.read_csv(real_data / f"cifar10_{name}_predictions.csv")
        for name in ("resnet110", "densenet40")
    )
    model = ssp.MetricPower(accuracy, first.true_label, first.pred_label, second.pred_label)
    plan = model.plan(effect_size=0.01, alpha=0.05, power=0.8)
    paired = ssp.McNemarPower((380 + 266) / 10_000, "connor")
    assert plan.nobs_low < paired.solve_power(0.01, alpha=0.05, power=0.8) < plan.nobs_high


def test_a_null_that_could_be_a_gain_or_a_value_is_refused():
    ask = {"alpha": 0.025, "power": 0.8, "alternative": "larger"}
    with pytest.raises(ValueError, match="a gain or a value"):
        share_model(0.9, null=0.25).plan(effect_size=0.35, **ask)
    with pytest.raises(ssp.NoSolutionError, match="a gain or a value"):
        share_model(0.9, null=0.25).plan(nobs=500, **ask)
    as_gain = share_model(0.9).plan(effect_size=0.02, **ask).nobs
    assert share_model(0.9, null=-0.02).plan(effect_size=0, **ask).nobs == as_gain
    ask["alternative"] = "smaller"
    assert share_model(0.9, null=0.02).plan(effect_size=0, **ask).nobs == as_gain


def test_a_metric_in_tiny_units_is_no_share():
    def size(unit):
        model = ssp.MetricPower(
            lambda y, p: np.mean((y - p) ** 2), unit * TRUTH, unit * SCORE, null=1.3 * unit**2
        )
        return model.plan(effect_size=unit**2, alpha=0.05, power=0.8).nobs

    assert size(1e-4) == size(1)
