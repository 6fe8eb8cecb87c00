import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from samplesize_power import StagedEvaluation
from samplesize_power.sequential import betting
from samplesize_power.sequential.rate_rule import rate_rule


def stopping_points(limits, rates):
    """Follow the binomial law step by step: each stop's size and count, and its chances."""
    running, points, chances = np.ones((len(rates), 1)), [], []
    for n, limit in enumerate(limits[1:], 1):
        zero, one = running * (1 - rates[:, None]), running * rates[:, None]
        running = np.pad(zero, [(0, 0), (0, 1)]) + np.pad(one, [(0, 0), (1, 0)])
        ones = np.arange(n + 1)
        stops = (np.minimum(ones, n - ones) <= limit) & running.any(axis=0)
        points += [(n, x) for x in ones[stops]]
        chances.append(running[:, stops])
        running[:, stops] = 0
    assert not running.any()
    return *np.transpose(points), np.hstack(chances)


@pytest.mark.parametrize(
    ("margin", "alpha"), [(0.05, 0.05), (0.1, 0.01), (0.07, 0.2), (0.25, 0.05), (0.45, 0.5)]
)
def test_the_guarantee_holds_at_every_rate(margin, alpha):
    limits = rate_rule(margin, alpha).limits
    nobs, ones, at_half = stopping_points(limits, np.array([0.5]))
    log_paths, estimates = np.log(at_half[0]) + nobs * np.log(2), ones / nobs
    # Between two of these rates, the same stopping points are within the margin.
    edges = np.unique(np.clip([*(estimates - margin), *(estimates + margin)], 1e-12, 1 - 1e-12))
    edges = np.unique(
        [*edges, *np.clip(np.sin(np.linspace(0, np.pi / 2, 3001)) ** 2, 1e-12, 1 - 1e-12)]
    )
    logs = log_paths + np.outer(np.log(edges), ones) + np.outer(np.log1p(-edges), nobs - ones)
    covered = abs(estimates - (edges[1:] + edges[:-1])[:, None] / 2) <= margin
    # Each chance is log-concave in the rate, so it lies above the exponential through its two
    # ends. The sum of those is convex, and so lies above its tangent at either end.
    left, right, slopes = (
        covered * np.exp(logs[:-1]),
        covered * np.exp(logs[1:]),
        np.diff(logs, axis=0),
    )
    from_left = left.sum(axis=1) + np.minimum((left * slopes).sum(axis=1), 0)
    from_right = right.sum(axis=1) - np.maximum((right * slopes).sum(axis=1), 0)
    plain = np.minimum(left, right).sum(axis=1)
    assert np.max([plain, from_left, from_right], axis=0).min() >= 1 - alpha


def test_sizes_meet_their_targets_and_match_the_binomial_law():
    rule, rates = StagedEvaluation(0.05, 0.05), np.array([0, 0.05, 0.3, 0.5, 1])
    nobs, _, chances = stopping_points(rate_rule(0.05, 0.05).limits, rates)
    assert_allclose(rule.expected_nobs(rates), chances @ nobs)
    assert rule.expected_nobs(0.05) < 131
    assert rule.max_nobs == nobs.max() <= 425


@given(st.sampled_from([None, (0, 1)]), st.sampled_from([0, 0.05, 0.5, 0.9]), st.integers(0))
def test_batches_change_nothing_and_more_is_sure_to_be_needed(bounds, rate, seed):
    rng, rule = np.random.default_rng(seed), StagedEvaluation(0.15, 0.1, bounds)
    losses = rng.random(rule.max_nobs) < rate
    final, seen = rule.decide(losses), 0
    while (step := rule.decide(losses[:seen])).action == "continue":
        assert step.nobs == seen < seen + step.additional_nobs <= final.nobs
        seen += step.additional_nobs + rng.integers(5)
    assert (step.nobs, step.estimate, step.additional_nobs) == (final.nobs, final.estimate, 0)


def test_for_zeros_and_ones_more_can_be_enough():
    rule, losses = StagedEvaluation(), [0] * 30 + [1] * 3
    assert rule.decide(losses + [0] * rule.decide(losses).additional_nobs).action == "stop"


@pytest.mark.parametrize("seed", range(4))
def test_betting_stops_when_the_standing_means_first_fit(seed):
    rule, values = (
        betting.BettingRule(0.1, 0.05),
        np.random.default_rng(seed).beta(1, 1 + 3 * seed, 200),
    )
    nobs, estimate, _ = rule.follow(values)
    lower, upper = rule.interval(values[:nobs])
    assert estimate - 0.1 - 1e-9 <= lower <= upper <= estimate + 0.1 + 1e-9
    assert np.diff(rule.interval(values[: nobs - 1])) > 0.2


def test_the_confidence_sequence_seldom_ever_errs():
    rule, runs = betting.BettingRule(0.1, 0.2), np.random.default_rng(0).random((400, 150)) < 0.1
    lower, upper = np.transpose([rule.interval(1.0 * run) for run in runs])
    assert 0.02 < np.mean((lower > 0.1) | (upper < 0.1)) < 0.2


def test_a_run_that_the_gamblers_cannot_end_stops_at_the_limit(monkeypatch):
    rule = StagedEvaluation(0.2, bounds=(0, 1))
    monkeypatch.setattr(betting, "_STAKE", 1e-3)
    decision = rule.decide([0, 1, 1, 1] * 100)
    assert (decision.action, decision.nobs) == ("stop", rule.max_nobs)
    assert decision.estimate == pytest.approx(0.75, abs=0.01)


def test_units_do_not_matter():
    values = np.random.default_rng(0).beta(2, 5, 500)
    plain = StagedEvaluation(0.05, bounds=(0, 1)).decide(values)
    moved = StagedEvaluation(5, bounds=(-20, 80)).decide(100 * values - 20)
    assert moved.nobs == plain.nobs
    assert_allclose(moved.conf_int(), 100 * np.array(plain.conf_int()) - 20)


def test_expected_size_of_bounded_losses():
    rng, rule = np.random.default_rng(1), StagedEvaluation(0.1, bounds=(0, 2))
    sizes = [rule.decide(2 * rng.beta(2, 6, 400)).nobs for _ in range(60)]
    expected = rule.expected_nobs(pd.Series({"a": 0.5, "b": np.nan}), std=np.sqrt(1 / 12))
    assert_allclose(expected[["a", "b"]], [np.mean(sizes), np.nan], 0.08)


@pytest.mark.parametrize(
    ("options", "losses", "message"),
    [
        ({}, pd.Series(0, pd.date_range("2020", periods=9)), "dated.*random order"),
        ({}, [0, np.nan, 1], "position 1 is missing"),
        ({}, [0, 0.5], "position 1 is 0.5.*bounds"),
        ({"bounds": (1, 2)}, [1, 3], "outside bounds"),
        ({"bounds": (2, 1)}, [], "upper bound"),
        ({"bounds": 5}, [], "pair"),
        ({"margin": 5}, [], "Did you mean 0.05"),
        ({"margin": [0.1, 0.2]}, [], "single number"),
        ({"margin": 0.002}, [], "goes up to 100,000"),
        ({"margin": 1e-4, "bounds": (0, 1)}, [], "margin"),
        ({"alpha": 0.95}, [], "alpha"),
    ],
)
def test_bad_input(options, losses, message):
    with pytest.raises(ValueError, match=message):
        StagedEvaluation(**options).decide(losses)


def test_results_say_what_they_are():
    rule = pickle.loads(pickle.dumps(StagedEvaluation()))
    decision = rule.decide([0] * 100 + [np.nan, 7])
    assert (decision.action, decision.estimate) == ("stop", 0)
    assert "random order" in rule.summary()
    assert "at least 87 more" in rule.decide([]).summary()
    with pytest.raises(TypeError, match="action"):
        bool(decision)


def test_on_two_classifiers_of_cifar(real_data):
    files = (pd.read_csv(file) for file in sorted(real_data.glob("cifar10_*_predictions.csv")))
    first, second = (
        1.0 * (frame["true_label"] != frame["pred_label"]).to_numpy() for frame in files
    )
    rng = np.random.default_rng(0)
    for losses, bounds in (first, None), (first - second, (-1, 1)):
        rule = StagedEvaluation(0.02, bounds=bounds)
        stops = [rule.decide(rng.permutation(losses)[:3000]) for _ in range(100)]
        assert np.mean([abs(stop.estimate - losses.mean()) <= 0.02 for stop in stops]) >= 0.93
        assert np.mean([stop.nobs for stop in stops]) < 1500


def test_plot():
    rule = StagedEvaluation(0.1)
    line = rule.plot_expected_nobs().axes[0].lines[0]
    assert_allclose(line.get_ydata(), rule.expected_nobs(line.get_xdata()))


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_a_sorted_test_set_is_refused_and_a_shuffled_one_is_not(bounds):
    rule, losses = StagedEvaluation(0.02, bounds=bounds), np.arange(10_000) >= 9000
    for ordered in losses, losses[::-1]:
        with pytest.raises(ValueError, match="not in random order"):
            rule.decide(ordered)
    rng = np.random.default_rng(0)
    assert all(rule.decide(rng.permutation(losses)).action == "stop" for _ in range(50))


def test_capped_bets_survive_rare_large_losses():
    rng, rule = np.random.default_rng(0), StagedEvaluation(0.5, 0.05, (0, 10))
    sizes = [rule.decide(9.9 * (rng.random(rule.max_nobs) < 0.06)).nobs for _ in range(60)]
    # A normal interval for a known variance would take 85 values, and uncapped bets over 300.
    assert np.mean(sizes) < 2.2 * 85


def test_sorting_shows_beyond_the_stop():
    with pytest.raises(ValueError, match="first 950 average 0"):
        StagedEvaluation(0.05).decide(np.arange(1000) >= 950)
