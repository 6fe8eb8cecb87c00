import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from samplesize_power import (
    EffectiveSampleSize,
    NoSolutionError,
    NoSolutionWarning,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
    change_test,
    correlation_test,
    mean_test,
    trend_test,
)

ASK = {"alpha": 0.05, "power": 0.8}
DAYS = pd.date_range("2021-01-04", periods=420)
WEEK = np.tile([2.0, 2.4, 2.2, 1.8, 0.6, -4.4, -4.6], 60)


def ar(n, phi=0.6, seed=0, k=()):
    noise = np.random.default_rng(seed).normal(size=(n + 100, *k))
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=0)[100:]


def exact_error(weights, phi=0.6):
    return np.sqrt(weights @ linalg.matmul_toeplitz(phi ** np.arange(len(weights)), weights))


def words(result):
    return " ".join(result.summary().split())


X, Y = (pd.Series(ar(420, seed=seed), DAYS) for seed in (0, 1))
TURNS = np.random.default_rng(0).permutation(140).repeat(3) < 70
TESTS = {
    "mean": lambda x: mean_test(x),
    "paired": lambda x: mean_test(x, Y),
    "step": lambda x: mean_test(x[390:], x[:390]),
    "earlier": lambda x: mean_test(x[:30], x[50:]),
    "between": lambda x: mean_test(x[200:230], x.drop(DAYS[200:230])),
    "turns": lambda x: mean_test(x[TURNS], x[~TURNS]),
    "trend": lambda x: trend_test(x),
}


@pytest.mark.parametrize("cycle", [0, 1])
@pytest.mark.parametrize("name", TESTS)
def test_a_plan_for_the_same_size_gives_the_same_interval(name, cycle):
    result = TESTS[name](X + cycle * WEEK)
    lower, upper = result.conf_int()
    plan = result.plan(nobs=result.nobs, alpha=0.05)
    assert plan.margin == pytest.approx((upper - lower) / 2, rel=0.02)
    assert plan.duration == pd.Timedelta(days=420 if name == "turns" else result.nobs)


@pytest.mark.parametrize("name", TESTS)
def test_every_unknown_is_solved(name):
    result = pickle.loads(pickle.dumps(TESTS[name](X)))
    design = {"effect_size": 2 * result.std_error, "nobs": 2 * result.nobs, "alpha": 0.05}
    design["power"] = result.power(**design)
    for unknown, value in design.items():
        assert result.solve_power(**design | {unknown: None}) == pytest.approx(value, rel=1e-5)
    plan = result.plan(effect_size=3 * result.std_error, **ASK)
    assert plan.nobs_range[0] < plan.nobs < plan.nobs_range[1]
    assert plan.power >= 0.8
    assert plan.model in ("EffectiveSampleSize", "mean_test", "trend_test")
    assert result.plot_power(nobs=range(5, 500), effect_size=[0.5, 1]).axes[0].lines


@pytest.mark.parametrize("name", TESTS)
def test_each_column_gets_what_it_would_alone(name):
    frame = pd.DataFrame({"a": X + WEEK, "b": 3 * X.mask(X > 1.5), "c": X[::-1].to_numpy()})
    together = TESTS[name](frame)
    margins = together.solve_precision(nobs=700, alpha=0.05)
    for label, column in frame.items():
        alone = TESTS[name](column)
        assert together.pvalue[label] == pytest.approx(alone.pvalue, rel=1e-4)
        assert tuple(together.conf_int().loc[label]) == pytest.approx(alone.conf_int(), rel=1e-4)
        assert margins[label] == pytest.approx(alone.solve_precision(None, 700, 0.05), rel=1e-4)


def test_one_series_gets_the_interval_of_its_adjusted_mean():
    x = (X + WEEK + 100)[:415]
    result = mean_test(x, null=100)
    assert result.conf_int() == pytest.approx(EffectiveSampleSize(x).adjusted.conf_int())
    assert min(abs(np.subtract(result.conf_int(result.pvalue), 100))) < 1e-9
    assert result.power(0.2, 700, 0.05) == pytest.approx(mean_test(x - 100).power(0.2, 700, 0.05))


def test_one_sided_tests_split_the_p_value():
    both, larger, smaller = (
        trend_test(X, alternative=side).pvalue for side in ("two-sided", "larger", "smaller")
    )
    assert (larger + smaller, 2 * min(larger, smaller)) == pytest.approx((1, both))
    assert (larger < smaller) == (trend_test(X).estimate > 0)


def std_errors(result, nobs):
    plan = result.plan(nobs=nobs, alpha=0.05)
    steps = plan.explain()["factor"].unstack()
    # A trend's variance falls as the cube of the length.
    wandering = steps.get("wandering level", 1) ** 1.5
    return plan.margin / stats.t.isf(0.025, plan.df) / wandering


@pytest.mark.parametrize("nobs", [10, 100, 3000])
def test_plans_have_the_exact_variance_of_the_longer_record(nobs):
    x = ar(2000, k=(12,))
    time = np.arange(nobs) - (nobs - 1) / 2
    step = np.r_[np.full(1950, -1 / 1950), np.full(nobs, 1 / nobs)]
    for result, weights in [
        (trend_test(x), time / (time @ time)),
        (mean_test(x[1950:], x[:1950], paired=False), step),
    ]:
        errors = std_errors(result, nobs)
        assert np.median(errors) == pytest.approx(exact_error(weights), rel=0.1)


class TestTwoRecords:
    def test_shared_times_are_paired(self):
        assert tuple(mean_test(X, Y)) == pytest.approx(tuple(mean_test(X - Y)))
        holed = X.sample(frac=0.95, random_state=0), Y[3:]
        assert tuple(mean_test(*holed)) == pytest.approx(tuple(mean_test(holed[0] - holed[1])))
        assert mean_test(X[100:], Y[:300], paired=True).nobs == 200

    def test_concurrent_records_can_be_taken_as_unrelated(self):
        paired, apart = (mean_test(X, X + X[::-1].to_numpy() / 10, paired=p) for p in (None, False))
        assert apart.estimate == pytest.approx(paired.estimate)
        assert apart.std_error > 5 * paired.std_error

    def test_every_form_gives_the_same(self):
        after, before, expected = X[390:], X[:390], mean_test(X[390:], X[:390])
        forms = [
            mean_test(after[::-1], before.sample(frac=1, random_state=0)),
            mean_test(after.reset_index(), before.reset_index()),
            mean_test(after.to_period(), before.to_period()),
            mean_test(after.to_xarray(), before.to_xarray()),
            mean_test(X.where(DAYS[390] <= DAYS), X.where(DAYS[390] > DAYS)),
            mean_test(after.to_numpy(), pl.Series(before.to_numpy()), paired=False),
            mean_test(after * 1e-9 + 1, before * 1e-9 + 1),
        ]
        assert expected.estimate == pytest.approx(after.mean() - before.mean())
        for result in forms:
            assert np.ravel(result.pvalue) == pytest.approx(expected.pvalue, rel=1e-4)

    def test_columns_are_matched_by_label(self):
        frame = pd.DataFrame({"a": X, "b": Y})
        result = mean_test(frame[300:], frame[:300][["b", "a"]])
        pd.testing.assert_series_equal(
            result.estimate, frame[300:].mean() - frame[:300].mean(), check_names=False
        )

    def test_an_extra_weekend_is_no_change(self):
        x = X + 5 * WEEK
        result = mean_test(x[411:], x[:411])
        weekdays = pd.get_dummies(DAYS.day_of_week, dtype=float).assign(x=np.arange(420) >= 411)
        fit = sm.OLS(x.to_numpy(), weekdays.astype(float)).fit()
        assert result.estimate == pytest.approx(fit.params["x"])
        assert abs(result.statistic) < 2
        assert "allows for a weekly cycle" in words(result)

    def test_a_part_of_a_cycle_is_compared_as_it_is(self):
        x, weekend = X + WEEK, DAYS.day_of_week > 4
        result = mean_test(x[weekend], x[~weekend])
        assert result.estimate == pytest.approx(x[weekend].mean() - x[~weekend].mean())
        with pytest.raises(ValueError, match=r"cannot be told from a weekly.*seasons=None"):
            mean_test(x[weekend], x[~weekend], seasons="week")

    def test_a_noisy_stretch_beside_a_still_one_keeps_its_own_error(self):
        result = mean_test(X[390:], 0 * X[:390])
        assert result.std_error > X[390:].std() / np.sqrt(30) / 2

    def test_zones_may_differ(self):
        x = X.tz_localize("Europe/Vienna")
        assert tuple(mean_test(x[390:].tz_convert("UTC"), x[:390])) == tuple(
            mean_test(x[390:], x[:390])
        )

    def test_random_turns_are_safe_from_drift(self):
        x, on = X + np.arange(420) / 50, np.random.default_rng(0).random(420) < 0.5
        result = mean_test(x[on], x[~on])
        assert result.df > 30
        assert result.std_error == pytest.approx(2 * x.std() / np.sqrt(420), rel=0.5)

    def test_a_short_y_leaves_no_solution(self):
        result = mean_test(X[100:], X[:20])
        with pytest.raises(NoSolutionError, match="y is too short"):
            result.plan(effect_size=0.3, **ASK)
        with pytest.warns(NoSolutionWarning, match="y is too short"):
            sizes = result.solve_precision([0.1, 2], alpha=0.05)
        assert np.isnan(sizes).tolist() == [True, False]

    @pytest.mark.parametrize(
        ("x", "y", "options", "cause"),
        [
            (X["2021-06-01":], X[:"2021-06-01"], {}, "overlap in part: they share 1 of"),
            (X[100:], Y[:300], {"paired": False}, "overlap in part"),
            (X.to_numpy(), Y.to_numpy(), {}, "paired=True"),
            (X.to_numpy(), pl.Series(Y.to_numpy()[1:]), {"paired": True}, "lengths"),
            (X[300:], Y[:300], {"paired": True}, "no label in common"),
            (X[419:], X[:419], {}, "stretch is too short.*1 in x"),
            (X[3:6], X[:3], {}, "stretch is too short"),
            (X[:0], X, {}, "x cannot be used"),
            (X[300:], X[:300].tz_localize("UTC"), {}, "time zone"),
            (X[300:], X[:250].resample("W").mean(), {}, "Resample"),
            (X[300:], X[:300].where(X < 2, np.inf), {}, "infinite"),
            (X, Y.astype(object).where(Y < 0, "-"), {}, "y cannot be used"),
            (np.ones((9, 2)), np.ones((9, 3)), {"paired": True}, "columns"),
            (X, None, {"paired": True}, "no y"),
            (X, 5, {}, "null=5"),
            (X, Y, {"paired": "yes"}, "True, False or None"),
            (X[300:], X[:300], {"seasons": "moon"}, "seasons must be"),
            (X[30:60], X[:30], {"seasons": "year"}, "at least a year"),
        ],
    )
    def test_bad_input_names_its_cause(self, x, y, options, cause):
        with pytest.raises((ValueError, TypeError), match=cause):
            mean_test(x, y, **options)


class TestTrend:
    @pytest.mark.parametrize(
        ("per", "days"),
        [
            (None, 365.2425),
            ("week", 7),
            ("30D", 30),
            (pd.Timedelta("12h"), 0.5),
            ("step", 1),
            (3, 3),
        ],
    )
    def test_the_slope_is_that_of_least_squares_in_the_unit_asked(self, per, days):
        x = X.mask(X.index.month == 5)
        slope = np.polyfit(np.flatnonzero(x.notna()), x.dropna(), 1)[0]
        assert trend_test(x.dropna(), per).estimate == pytest.approx(slope * days)

    def test_other_times_give_other_units(self):
        step = trend_test(X.to_numpy()).estimate
        assert trend_test(X.to_numpy(), time=np.arange(420) / 2).estimate == pytest.approx(2 * step)
        years = trend_test(X.set_axis(np.arange(1701, 2121)), "decade")
        assert years.estimate == pytest.approx(10 * step)
        assert years.plan(nobs=100, alpha=0.05).duration.days == 36524

    def test_time_passes_in_closures(self):
        days = pd.bdate_range("2021-01-04", periods=420)
        result = trend_test(X.set_axis(days), "day")
        assert result.estimate == pytest.approx(np.polyfit((days - days[0]).days, X, 1)[0])
        assert result.plan(nobs=500, alpha=0.05).duration.days == pytest.approx(700, abs=3)

    def test_a_cycle_is_no_trend(self):
        months = pd.date_range("2000", periods=48, freq="MS")
        x = pd.Series(10 * np.sin(np.arange(48) * np.pi / 6) + ar(48, 0.2), months)
        assert abs(trend_test(x).estimate) < 0.3 < abs(trend_test(x, seasons=None).estimate)

    def test_a_random_walk_is_flagged(self):
        quiet = trend_test(X.cumsum())
        assert quiet.pvalue > 0.05
        assert "apart from the fit" in " ".join(str(quiet).split())
        with pytest.warns(UnreliableEstimateWarning, match="apart from the fit"):
            trend_test(X.cumsum(), null=quiet.estimate + 50 * quiet.std_error)
        with pytest.warns(UnreliableEstimateWarning, match="apart from the fit"):
            quiet.plan(effect_size=100, alpha=0.05, power=0.8)

    def test_a_line_without_noise_has_a_slope_and_no_error(self):
        with pytest.warns(UnusableSeriesWarning, match="constant"):
            result = trend_test(np.arange(50) / 10)
        assert (result.estimate, np.isnan(result.pvalue)) == (pytest.approx(0.1), True)

    @pytest.mark.parametrize(
        ("x", "per", "cause"),
        [
            (X[:5], None, "too few values: 5"),
            (X.to_numpy(), "year", "needs dates"),
            (X, "fortnight", "per must be"),
            (X, "-1D", "per must be"),
            (X, 0, "per=0"),
        ],
    )
    def test_bad_input_names_its_cause(self, x, per, cause):
        with pytest.raises(ValueError, match=cause):
            trend_test(x, per)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(12, 90), st.floats(-0.99, 0.999), st.floats(0, 1), st.integers(0, 999))
def test_any_split_gives_a_possible_result(n, phi, mixed, seed):
    x = pd.Series(ar(n, phi, seed) + seed % 2 * WEEK[:n], DAYS[:n])
    order = (np.arange(n) / n + mixed**4 * np.random.default_rng(seed).normal(size=n)).argsort()
    chosen = np.isin(np.arange(n), order[: 2 + seed % (n - 3)])
    result, swapped = mean_test(x[chosen], x[~chosen]), mean_test(x[~chosen], x[chosen])
    assert 0 <= result.pvalue <= 1
    assert tuple(swapped) == pytest.approx((-result.statistic, result.pvalue))
    assert (result.solve_precision(nobs=[n, 1e3, 1e14], alpha=0.05) > 0).all()


def placebo_rejections(record, before, after):
    """Return the share of dates with a significant change, and the error claimed over that seen."""
    before, after = pd.Timedelta(days=before), pd.Timedelta(days=after)
    dates = pd.date_range(record.index[0] + before, record.index[-1] - after, periods=40).floor("D")
    day = pd.Timedelta(days=1)
    results = [mean_test(record[d : d + after - day], record[d - before : d - day]) for d in dates]
    pvalues, errors, estimates = np.transpose(
        [(r.pvalue, r.std_error, r.estimate) for r in results]
    )
    return np.mean(pvalues < 0.05), np.sqrt((errors @ errors) / (estimates @ estimates))


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
class TestRealFiles:
    def test_gistemp_warms_as_a_fit_with_arma_errors_says(self, real_data):
        wide = pd.read_csv(
            real_data / "gistemp_monthly_wide.csv", skiprows=1, na_values="***", index_col=0
        )
        values = wide.loc[1970:].iloc[:, :12].to_numpy(float).ravel()
        monthly = pd.Series(values, pd.date_range("1970", periods=len(values), freq="MS")).dropna()
        result = trend_test(monthly, per="decade")
        decades = sm.add_constant(np.arange(len(monthly)) / 120)
        fit = sm.tsa.ARIMA(monthly.to_numpy(), decades, order=(1, 0, 1), trend="n").fit()
        assert result.estimate == pytest.approx(fit.params[1], abs=0.005)
        wandering = result.plan(nobs=result.nobs, alpha=0.05).explain()["factor"]["wandering level"]
        assert result.std_error / wandering**1.5 == pytest.approx(fit.bse[1], rel=0.25)

    def test_placebo_dates_in_wikipedias_views(self, real_data):
        views = pd.read_csv(real_data / "wikipedia_log_views_R.csv", parse_dates=[0], index_col=0)
        rejected, error = placebo_rejections(views["y"].sort_index(), 180, 14)
        assert rejected <= 0.1
        assert 0.75 < error < 1.35

    def test_placebo_dates_in_the_growth_of_bike_hires(self, real_data):
        hours = pd.read_csv(real_data / "bikeshare_dc_hour.csv", parse_dates=["dteday"])
        days = hours.groupby("dteday")[["casual", "registered"]].sum()
        hires = np.log(days.sum(axis=1))
        runs = [hires.iloc[start : start + 104] for start in range(0, len(hires) - 104, 7)]
        assert np.mean([change_test(run, run.index[90]).pvalue < 0.05 for run in runs]) <= 0.1
        changes = np.log(days["registered"]).diff().dropna()
        rejected, error = placebo_rejections(changes, 90, 14)
        assert rejected <= 0.1
        assert 0.75 < error < 2


def test_years_in_a_stepped_range_are_years():
    values, years = (
        5 * np.arange(30) + np.random.default_rng(0).normal(size=30),
        range(1850, 2000, 5),
    )
    assert trend_test(pd.Series(values, years)).estimate == pytest.approx(1, abs=0.02)


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize(("freq", "count"), [("D", 365), ("D", 3650), ("W", 520), ("MS", 120)])
def test_a_season_against_the_rest_keeps_the_cycle_that_makes_it_differ(freq, count):
    times = pd.date_range("2001", periods=count, freq=freq)
    heat = pd.Series(ar(count) - 8 * np.cos(2 * np.pi * times.day_of_year / 365.25), times)
    for months in [[6, 7, 8], *np.arange(1, 13)[:, None][: 12 * (count != 365)]]:
        season = times.month.isin(months)
        result = mean_test(heat[season], heat[~season])
        assert result.estimate == pytest.approx(heat[season].mean() - heat[~season].mean())


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_a_single_year_is_fitted_beside_a_switchback_or_where_it_is_named():
    x = pd.Series(ar(365) + 8 * np.sin(np.arange(365) * 2 * np.pi / 365.25), DAYS[:365])
    on = np.random.default_rng(0).permutation(53).repeat(7)[:365] % 2 == 0
    assert "allows for a yearly cycle" in " ".join(mean_test(x[on], x[~on]).summary().split())
    assert abs(trend_test(x, seasons="year").estimate) < 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DAYS, DAYS + pd.Timedelta(hours=1)),
        (DAYS.tz_localize("Europe/London"), DAYS.tz_localize("America/New_York")),
        [pd.date_range("2000", periods=420, freq=freq) for freq in ("W-SUN", "W-MON")],
        [pd.date_range("1950", periods=420, freq=freq) for freq in ("MS", "ME")],
        [pd.date_range("1900", periods=420, freq=freq) for freq in ("QE", "QS")],
    ],
)
def test_records_side_by_side_are_not_taken_for_turns_of_one(first, second):
    a, b = ar(420, 0.8), ar(420, 0.8, seed=1)
    x, y = pd.Series(a, first), pd.Series(b, second)
    paired = mean_test(x, y)
    assert mean_test(x.drop(first[5:9]), y.drop(second[50:52])[::-1]).nobs == 414
    with pytest.raises(ValueError, match="overlap in part"):
        mean_test(x[:300], y[100:])
    assert paired.conf_int() == pytest.approx(mean_test(a - b).conf_int())
    assert mean_test(x, y, paired=False).std_error == pytest.approx(paired.std_error, rel=0.3)


@pytest.mark.parametrize("freq", ["D", "MS"])
def test_strict_turns_are_one_process(freq):
    x = pd.Series(ar(420, 0.8), pd.date_range("2000", periods=420, freq=freq))
    assert mean_test(x[::2], x[1::2]).std_error < 0.05


def test_gaps_in_a_pilot_do_not_lengthen_a_plan():
    whole = ar(4000, 0.7, k=(12,))
    gappy = np.where(np.random.default_rng(1).random(whole.shape) < 0.3, np.nan, whole)
    sizes = [np.median(mean_test(x).plan(effect_size=0.2, **ASK).nobs) for x in (gappy, whole)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.12)


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_short_records_that_follow_each_other_closely_are_not_paired():
    before, after = (
        pd.Series(ar(5, seed=seed), pd.date_range(start, periods=5, freq="7D"))
        for seed, start in enumerate(["2020-01-05", "2020-02-03"])
    )
    result = mean_test(after, before, dependence=1)
    assert result.estimate == pytest.approx(after.mean() - before.mean())


@pytest.mark.parametrize(("freq", "period"), [("h", 24), ("MS", 12)])
def test_a_planned_trend_spans_enough_turns_to_be_told_from_a_cycle(freq, period):
    def record(nobs, runs):
        turns = np.arange(nobs)[:, None] / period
        noise = np.random.default_rng(0).normal(size=(nobs, runs))
        times = pd.date_range("2000", periods=nobs, freq=freq)
        return pd.DataFrame(10 * np.sin(2 * np.pi * turns) + 5 * turns + noise, times)

    pilot = record(8 * period, 1)[0]
    late = pilot.reindex(pd.date_range(end=pilot.index[-1], periods=400, freq=freq))
    alone, beside = (
        trend_test(x, per=period).plan(effect_size=5, alpha=0.05, power=0.8).nobs
        for x in (pilot, pd.DataFrame({"late": late, "all": np.sin(np.arange(400.0) ** 2)}))
    )
    assert alone == beside["late"]
    assert np.mean(trend_test(record(alone, 50)).pvalue < 0.05) > 0.8


def test_a_trend_is_planned_from_any_pattern_of_gaps():
    rng = np.random.default_rng(59)
    x = pd.Series(rng.normal(size=300), pd.date_range("2024", periods=300))[rng.random(300) > 0.05]
    assert 300 < trend_test(x).plan(effect_size=0.5, alpha=0.05, power=0.8).nobs < 600


def test_days_in_zones_that_agree_in_winter_are_all_paired():
    days, values = (
        pd.date_range("2024", periods=366),
        np.random.default_rng(0).normal(size=(2, 366)),
    )
    x, y = (
        pd.Series(own, days.tz_localize(zone))
        for own, zone in zip(values, ["Europe/London", "UTC"], strict=True)
    )
    assert mean_test(x, y).nobs == correlation_test(x, y).nobs == 366
    assert mean_test(x, y).estimate == pytest.approx(values[0].mean() - values[1].mean())
