import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import samplesize_power as ssp
from benchmarks.promises.groups import auc, recall

_rng = np.random.default_rng(0)
TRUTH = _rng.random(2000) < 0.2
SCORE = 1.5 * TRUTH + _rng.standard_normal(2000)


def accuracy(y_true, y_pred):
    return np.mean(y_true == y_pred)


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


def test_few_positives_widen_the_range():
    plan = ssp.MetricPower(recall, TRUTH[:100], SCORE[:100]).plan(margin=0.05, alpha=0.05)
    assert plan.nobs_high > 2.5 * plan.nobs_low


@pytest.mark.parametrize(
    ("metric", "rows", "message"),
    [
        (recall, 14, "too few"),
        (recall, 5, "at least 8"),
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
