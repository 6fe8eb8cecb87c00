import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.signal import lfilter

from samplesize_power import (
    CorrelationFisherPower,
    EffectiveSampleSize,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
    correlation_test,
)

ASK = {"alpha": 0.05, "power": 0.8}


def pairs(count, n, process, rho=0.0, seed=0):
    x, noise = lfilter([1], process, np.random.default_rng(seed).normal(size=(2, count, n + 300)))
    return zip(x[:, 300:], (rho * x + np.sqrt(1 - rho**2) * noise)[:, 300:], strict=True)


X, Y = (
    pd.Series(v, pd.date_range("2020", periods=400)) for v in next(pairs(1, 400, [1, -0.5], 0.2))
)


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
        (X, None, "needs two series"),
        (np.ones((8, 300)), None, "44,850 pairs"),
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


WEEK = np.tile([3.0, 4, 3, 2, 1, -6, -7], 58)[:400]


def departures(series):
    return series - series.groupby(series.index.day_of_week).transform("mean")


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_shared_cycle_is_taken_out_and_named(method):
    x, y = X + 4 * WEEK, Y + 2 * WEEK
    result = correlation_test(x, y, method=method)
    assert result.estimate == pytest.approx(departures(x).corr(departures(y), method), abs=0.005)
    assert result.plain_correlation == pytest.approx(x.corr(y, method))
    summary = " ".join(result.summary().split())
    assert "share a weekly cycle" in summary
    assert "plain correlation" in summary
    model = CorrelationFisherPower(method=method, dependence=(x, y))
    assert model.plan(effect_size=0.2, **ASK).nobs == result.plan(effect_size=0.2, **ASK).nobs < 800


def test_a_cycle_is_kept_if_asked_or_if_only_one_has_it():
    kept = correlation_test(X + WEEK, Y + WEEK, seasons=None)
    assert "would miss all but" in " ".join(kept.summary().split())
    with pytest.warns(UnreliableEstimateWarning, match="far too small.*seasons="):
        kept.plan(effect_size=0.2, **ASK)
    assert kept.estimate == pytest.approx((X + WEEK).corr(Y + WEEK))
    alone = correlation_test(X + WEEK, Y)
    assert alone.estimate == pytest.approx((X + WEEK).corr(Y))
    assert "plain" not in alone.summary()


def test_a_cycle_too_faint_to_be_found_is_shared_all_the_same():
    assert EffectiveSampleSize(Y + WEEK / 16).seasons.empty
    assert "share a weekly" in correlation_test(X + WEEK, Y + WEEK / 16).summary()


def test_a_plan_is_long_enough_to_show_the_shared_cycle():
    days = pd.date_range("2020", periods=1461)
    year = 4 * np.sin(2 * np.pi * np.arange(1461) / 365.2425)
    x, y = (pd.Series(year + v, days) for v in next(pairs(1, 1461, [1])))
    plan = correlation_test(x, y).plan(effect_size=0.5, **ASK)
    assert (plan.nobs, plan.duration) == (366, pd.Timedelta(days=366))


def test_shared_holidays_are_no_correlation():
    days = pd.date_range("2020", periods=1826)
    holidays = 4.0 * days.strftime("%m-%d").isin(["01-01", "05-01", "07-04", "12-24", "12-25"])
    x, y = (pd.Series(holidays + v, days) for v in next(pairs(1, 1826, [1, -0.3])))
    result = correlation_test(x, y)
    assert abs(result.estimate) < 0.06 < 0.12 < result.plain_correlation
    assert "pattern by date" in " ".join(result.summary().split())


def test_on_independent_values_spearmans_is_scipys():
    x, y = np.round(np.exp(next(pairs(1, 3000, [1], 0.03))), 1)
    result, expected = correlation_test(x, y, method="spearman"), stats.spearmanr(x, y)
    assert result.estimate == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.01)
    assert result.conf_int(result.pvalue)[0] == pytest.approx(0, abs=1e-9)


def test_shared_volatility_is_named_and_lengthens_the_plan():
    rng = np.random.default_rng(0)
    scale = rng.choice([1, 4], 20_000, p=[0.8, 0.2])
    x, y = scale * rng.normal(size=(2, 20_000))
    result, factor = correlation_test(x, y), np.mean(scale**4) / np.mean(scale**2) ** 2
    assert "large at the same times" in " ".join(result.summary().split())
    assert result.plan(effect_size=0.1, **ASK).nobs == pytest.approx(783 * factor, rel=0.15)


def test_the_result_plans_on_its_own_side():
    result = correlation_test(X, Y, "larger")
    model = CorrelationFisherPower(dependence=result)
    assert result.solve_power(0.2, **ASK) == model.solve_power(0.2, **ASK, alternative="larger")
    assert result.plan(effect_size=0.2, **ASK).alternative == "larger"
    assert result.solve_precision(0.1, alpha=0.05) == model.solve_precision(0.1, alpha=0.05)


def test_a_pilot_too_short_for_its_memory_warns_when_it_plans():
    x, y = X + np.linspace(0, 20, 400), Y + np.linspace(0, 10, 400)
    with pytest.warns(UnreliableEstimateWarning, match="far too small.*diff"):
        CorrelationFisherPower(dependence=(x, y))


def test_graz_minimum_and_range_are_related_apart_from_the_year(real_data):
    graz = pd.read_csv(real_data / "graz_klima_daily.csv", parse_dates=["time"], index_col="time")
    pair = pd.DataFrame({"low": graz.tmin, "range": graz.tmax - graz.tmin})
    result = correlation_test(pair["low"], pair["range"])
    by_day = pair - pair.groupby(pair.index.day_of_year).transform("mean")
    assert result.plain_correlation == pytest.approx(0.2449, abs=1e-4)
    assert result.estimate == pytest.approx(by_day.corr().iloc[0, 1], abs=0.02)
    assert result.pvalue < 1e-6
    assert 400 < result.plan(effect_size=0.16, **ASK).nobs < 1000


@pytest.mark.parametrize("less_monthly_means", [False, True])
def test_unrelated_seasonal_series_hold_the_size(less_monthly_means):
    days = pd.date_range("2001", periods=1461)
    noise = lfilter([0.7], [1, -0.7], np.random.default_rng(0).normal(size=(200, 1461)))
    frame = pd.DataFrame((noise + 3 * np.cos(2 * np.pi * np.arange(1461) / 365.25)).T, days)
    if less_monthly_means:
        frame -= frame.groupby(days.month).transform("mean")
    results = [correlation_test(frame[i], frame[i + 100]) for i in range(100)]
    assert np.mean([result.pvalue < 0.05 for result in results]) <= 0.1
    assert abs(np.mean([result.estimate for result in results])) < 0.012
    assert ("sawtooth" in results[0].summary()) == less_monthly_means


def test_returns_with_random_signs_are_unrelated():
    sp500, nasdaq = (
        pytest.importorskip(f"arch.data.{name}").load()["Adj Close"].pct_change().to_numpy()[1:]
        for name in ("sp500", "nasdaq")
    )
    signs = np.random.default_rng(0).choice([-1, 1], (100, len(nasdaq)))
    assert np.mean([correlation_test(sp500, nasdaq * row).pvalue < 0.05 for row in signs]) <= 0.1


def test_stated_independence_gives_scipys_test():
    assert correlation_test(X, Y, dependence=1).pvalue == pytest.approx(stats.pearsonr(X, Y).pvalue)


def test_a_frame_gives_every_pair_or_each_column_against_one():
    frame = pd.DataFrame({"a": X, "b": Y, "c": (X + Y).shift(3)})
    every, against = correlation_test(frame), correlation_test(frame[["a", "b"]], frame["c"])
    assert every.to_frame().index.tolist() == [("a", "b"), ("a", "c"), ("b", "c")]
    pd.testing.assert_frame_equal(against.to_frame(), every.to_frame()[1:])
    one = correlation_test(frame["b"], frame["c"])
    assert tuple(every.conf_int().loc["b", "c"]) == pytest.approx(one.conf_int())
    sizes = every.plan(effect_size=0.2, **ASK).nobs
    assert sizes["b", "c"] == one.plan(effect_size=0.2, **ASK).nobs
    long = frame[["b", "c"]].rename_axis("day").reset_index().sample(frac=1, random_state=0)
    assert correlation_test(long, time="day").pvalue == pytest.approx(one.pvalue)
    assert [ax.get_ylabel() for ax in every.plot().axes] == ["b", "c", "c"]


def test_a_few_shared_days_are_no_evidence():
    dip = 6 * (np.arange(400) // 8 == 20)
    result = correlation_test(X - dip, Y.sample(frac=1, random_state=0).to_numpy() - dip)
    assert result.estimate > 0.15
    assert result.pvalue > 0.1


def test_an_empty_column_costs_only_its_own_pairs():
    with pytest.warns(UnusableSeriesWarning, match="'none'.*too few"):
        result = correlation_test(pd.DataFrame({"a": X, "b": Y, "none": np.nan}))
    assert result.pvalue.isna().tolist() == [False, True, True]
    assert len(result.plot().axes) == 3


def test_a_plan_pays_for_the_few_degrees_of_freedom_of_heavy_products():
    rng = np.random.default_rng(0)
    pilot = correlation_test(*rng.lognormal(0, 0.6, 3000) * rng.normal(size=(2, 3000)))
    steps = pilot.plan(effect_size=0.3, **ASK).explain()
    assert steps.loc["degrees of freedom of the influences", "factor"] > 1.05


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_null_at_the_end_of_the_interval_is_just_rejected(method):
    x, y = next(pairs(1, 300, [1, -0.5], rho=0.6))
    for end in correlation_test(x, y, method=method).conf_int():
        assert correlation_test(x, y, null=end, method=method).pvalue == pytest.approx(0.05)


def test_a_true_null_keeps_its_level_and_enters_the_plan():
    results = [correlation_test(x, y, null=0.6) for x, y in pairs(400, 200, [1, -0.5], rho=0.6)]
    assert 0.02 < np.mean([result.pvalue < 0.05 for result in results]) < 0.08
    model = CorrelationFisherPower(null=0.6, dependence=results[0])
    assert results[0].plan(effect_size=0.7, **ASK).nobs == model.plan(effect_size=0.7, **ASK).nobs
    with pytest.raises(ValueError, match="null"):
        correlation_test(*next(pairs(1, 50, [1])), null=1)


def test_ties_do_not_bring_a_shared_cycle_back_into_the_ranks():
    rng, days = np.random.default_rng(0), pd.date_range("2000", "2019-12-31")
    wet = 0.3 + 0.2 * np.sin(2 * np.pi * days.day_of_year.to_numpy() / 365.25)
    x, y = (pd.Series(rng.exponential(5, len(days)) * rng.binomial(1, wet), days) for _ in "xy")
    assert abs(correlation_test(x, y, method="spearman").estimate) < 0.04


@pytest.mark.parametrize("paydays", [[1], [1, 15], [31]])
def test_a_shared_day_of_the_month_is_no_correlation(paydays):
    days = pd.date_range("2023", periods=365)
    spikes = 9 * np.isin(np.where(days.is_month_end, 31, days.day), paydays)
    x, y = (pd.Series(v + spikes, days) for v in next(pairs(1, 365, [1, -0.3])))
    result = correlation_test(x, y)
    assert abs(result.estimate) < 0.15 < result.plain_correlation
    assert "day of the month" in " ".join(result.summary().split())
