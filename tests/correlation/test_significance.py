import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.signal import lfilter

from samplesize_power import (
    CorrelationFisherPower,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
    correlation_test,
)

PERSISTENT, WEEKLY, CYCLIC = [1, -0.9], [1, 0, 0, 0, 0, 0, 0, -0.8], [1, -1.6, 0.9]


def pairs(count, n, process, rho=0.0, seed=0):
    x, noise = lfilter([1], process, np.random.default_rng(seed).normal(size=(2, count, n + 300)))
    return zip(x[:, 300:], (rho * x + np.sqrt(1 - rho**2) * noise)[:, 300:], strict=True)


X, Y = (
    pd.Series(v, pd.date_range("2020", periods=400)) for v in next(pairs(1, 400, [1, -0.5], 0.2))
)


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize("process", [PERSISTENT, WEEKLY, CYCLIC])
def test_it_holds_its_size(process):
    rejected = [correlation_test(x, y).pvalue < 0.05 for x, y in pairs(800, 365, process)]
    noise = 2 * np.sqrt(0.05 * 0.95 / 800)
    assert 0.035 - noise <= np.mean(rejected) <= 0.065 + noise


def test_a_planned_size_gives_the_planned_power():
    model = CorrelationFisherPower(dependence=next(pairs(1, 20_000, [1, -0.8], 0.3)))
    nobs = model.plan(effect_size=0.3, alpha=0.05, power=0.8).nobs
    rejected = [
        correlation_test(x, y).pvalue < 0.05 for x, y in pairs(600, nobs, [1, -0.8], 0.3, 1)
    ]
    assert 0.76 <= np.mean(rejected) <= 0.86


@pytest.mark.parametrize(
    ("alternative", "theirs"), [("two-sided",) * 2, ("larger", "greater"), ("smaller", "less")]
)
def test_on_independent_values_it_is_pearsons(alternative, theirs):
    x, y = next(pairs(1, 5000, [1], 0.02))
    result, expected = correlation_test(x, y, alternative), stats.pearsonr(x, y, alternative=theirs)
    assert result.statistic == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.01)
    assert result.conf_int() == pytest.approx(stats.pearsonr(x, y).confidence_interval(), abs=0.002)


@pytest.mark.parametrize("index", [X.index, pd.RangeIndex(400), pd.Index(map(str, range(400)))])
def test_overlapping_slices_are_paired_by_label(index):
    series = X.set_axis(index)
    result = correlation_test(series[:300], series[50:])
    assert (result.statistic, result.nobs) == (pytest.approx(1), 250)
    assert result.pvalue < 1e-100


def test_every_form_gives_the_same():
    zoned = X.tz_localize("UTC"), Y.tz_localize("UTC").tz_convert("Asia/Tokyo")
    forms = [
        (X.to_numpy(), Y.tolist()),
        (X.to_numpy(), Y),
        (X.sample(frac=1, random_state=0), Y[::-1]),
        (X.reset_index(), Y[::-1].reset_index()),
        (pl.Series(X.to_numpy()), pl.Series(Y.to_numpy())),
        (X.set_axis(X.index.as_unit("s")), Y.set_axis(Y.index.date)),
        (X + 1e6, Y * 1e-200),
        zoned,
    ]
    for x, y in forms:
        assert tuple(correlation_test(x, y)) == pytest.approx(tuple(correlation_test(X, Y)))


def test_a_time_that_either_lacks_is_a_gap():
    x, y = X.sample(frac=0.8, random_state=0), Y.sample(frac=0.8, random_state=1)
    expected = correlation_test(x.reindex(X.index).to_numpy(), y.reindex(X.index).to_numpy())
    assert correlation_test(x, y).ess == pytest.approx(expected.ess)
    assert correlation_test(x, y).statistic == pytest.approx(x.corr(y))


def test_labels_that_either_lacks_keep_their_place():
    x, y = (v.reset_index(drop=True) for v in (X, Y))
    absent = correlation_test(x.drop(range(50, 90)), y.drop(range(200, 230)))
    x[50:90], y[200:230] = np.nan, np.nan
    assert absent.ess == pytest.approx(correlation_test(x, y).ess)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (X.to_numpy(), Y.to_numpy()[1:], "lengths"),
        (X, Y.reset_index(drop=True), "no label in common"),
        (X, Y.tz_localize("UTC"), "no label in common"),
        (pd.concat([X, X]), Y, "repeated"),
        (pd.concat([X, X]), pd.concat([Y, Y]), "repeated"),
        (X[:3], Y[:3], "too few"),
        (X[:200], Y.where(Y.index > X.index[200]), "too few"),
        (X, Y.where(Y < 0, np.inf), "'y'.*infinite"),
        (X.astype(object).where(X < 0, "-"), Y, "'x'.*'-'"),
        (np.ones((400, 2)), Y, "one series"),
    ],
)
def test_bad_input_names_its_cause(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        correlation_test(x, y)


def test_a_constant_gives_nan():
    with pytest.warns(UnusableSeriesWarning, match="constant"):
        result = correlation_test(X, 0 * Y)
    assert np.isnan([*result, *result.conf_int()]).all()


def test_the_result_reports_and_pickles():
    result = correlation_test(X, Y)
    assert "by the index" in result.summary()
    assert pickle.loads(pickle.dumps(result)).conf_int(0.1) == result.conf_int(0.1)
    with pytest.raises(ValueError, match="alpha"):
        result.conf_int(5)


@pytest.mark.parametrize("rule", ["MS", "ME", "W", "2D"])
def test_different_steps_are_refused_with_the_fix(rule):
    coarse = X.resample(rule).mean()
    with pytest.raises(ValueError, match=r"x has longer steps.*y\.resample.*y\.reindex"):
        correlation_test(coarse, Y)
    with pytest.raises(ValueError, match=r"y has longer steps.*x\.resample"):
        correlation_test(Y[::-1], coarse.set_axis(coarse.index.as_unit("s")))


def test_working_days_pair_with_all_days_and_the_summary_counts_the_rest():
    working = X[X.index.day_of_week < 5]
    for y in Y[2:], Y[:1:-1]:
        summary = " ".join(correlation_test(working, y).summary().split())
        assert f"left out: 2 of 'x' and {400 - len(working)} of 'y'" in summary
    assert "Unpaired" not in correlation_test(X, Y).summary()


def test_a_shared_cycle_is_named_with_its_remedy():
    cycle = 5 * np.sin(np.arange(400) / 10)
    with pytest.warns(UnreliableEstimateWarning, match="cycle.*month's mean"):
        result = correlation_test(X + cycle, Y + cycle)
    assert "pilot" not in result.summary()
