import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from samplesize_power import (
    change_test,
    correlation_test,
    effective_sample_size,
    mean_test,
    trend_test,
)
from samplesize_power.dependence.covariances import LEVEL, covariances
from samplesize_power.dependence.structural import Future, Structural
from samplesize_power.exceptions import (
    NoSolutionError,
    NoSolutionWarning,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
)

DAYS = pd.date_range("2023-01-01", periods=208)
AT, ASK = DAYS[180], {"alpha": 0.05, "power": 0.8}
AFTER = DAYS >= AT


def noise(*shape, phi=0.4, seed=0):
    shocks = np.random.default_rng(seed).normal(size=shape)
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, axis=0)


X = pd.Series(100 + noise(208) - 5 * (DAYS.day_of_week > 4), DAYS)


def width(result):
    return np.ptp(result.conf_int(), axis=None)


@pytest.mark.parametrize(("m", "wait"), [(20, 1), (2, 1), (5, 4)])
@pytest.mark.parametrize(
    "y",
    [
        noise(150) + 0.1 * noise(150, phi=0, seed=1).cumsum(),
        noise(150, phi=0.7).cumsum(),
        signal.lfilter([1], [1, -0.5], noise(150, phi=0.75)),
    ],
    ids=["a faint walk", "a walk with momentum", "smooth noise"],
)
def test_the_forecast_is_that_of_dense_generalised_least_squares(y, m, wait):
    n, early = len(y), 40  # the filter of the momentum starts early
    family, time = covariances(n, LEVEL)[1], np.arange(early + n + wait - 1 + m)
    lags, kept = time[:, None] - time, np.r_[time[early:][:n], time[-m:]]
    logs, means, variances = [], [], []
    for share, phi, walk, psi in np.hstack(family[:4]):
        cov = (1 - share) * (lags == 0) + share * phi ** abs(lags)
        smooth = np.tril((1 - psi) * psi ** abs(lags))[kept]
        level = walk * np.minimum.outer(time, time)
        cov = smooth @ (cov + level * (share == 0)) @ smooth.T
        cov += level[np.ix_(kept, kept)] * (share > 0)
        inverse, cross = np.linalg.inv(cov[:n, :n]), cov[:n, n:].mean(axis=1)
        precision = inverse.sum()
        left = y - inverse.sum(axis=0) @ y / precision
        squares, unseen = left @ inverse @ left, 1 - cross @ inverse.sum(axis=0)
        log_det = np.linalg.slogdet(cov[:n, :n])[1] + np.log(precision)
        logs.append(-(log_det + (n - 1) * np.log(squares)) / 2)
        means.append(y[0] - left[0] + cross @ inverse @ left)
        error = cov[n:, n:].mean() - cross @ inverse @ cross + unseen**2 / precision
        variances.append(error * squares / (n - 1))
    chance = np.exp(logs + family.log_prior - np.max(logs))
    mean = np.average(means, weights=chance)
    variance = np.average(variances + (means - mean) ** 2, weights=chance)
    future = Future(np.zeros((1, 1)), np.array([m]), np.array([float(m)]), wait)
    found = Structural(y[:, None], LEVEL).forecast(0, (), future)
    assert -found.excess[0] == pytest.approx(mean, abs=0.1 * variance**0.5)
    assert found.variance[0] / found.misfit[0] == pytest.approx(variance, rel=0.1)


def test_a_level_with_momentum_raises_few_false_alarms():
    # Models that are no smoother than a walk raise 0.3.
    frame = pd.DataFrame(noise(214, 100, phi=0.75).cumsum(axis=0))
    assert np.mean(change_test(frame, 200).pvalue < 0.05) < 0.08


def test_an_effect_just_out_of_reach_has_no_plan():
    result, ask = change_test(noise(1001, phi=0.8), 1000), {"alpha": 0.05, "power": 0.8}
    with pytest.warns(NoSolutionWarning):
        plans = result.plan(effect_size=np.geomspace(0.3, 1.5, 4000), **ask)
    assert np.nanmin(plans.power) > 0.79


@given(st.floats(-50, 50), st.sampled_from([1e-200, 1e-3, 1, 1e160]))
def test_an_effect_moves_the_estimate_and_nothing_else(effect, unit):
    plain, moved = change_test(X, AT), change_test(unit * (X + effect * AFTER), AT)
    assert moved.estimate / unit == pytest.approx(plain.estimate + effect, abs=1e-6)
    assert moved.std_error / unit == pytest.approx(plain.std_error)


def test_growth_is_no_change_and_the_plain_test_points_here():
    y = X + 0.08 * np.arange(208) - 4 * AFTER
    lower, upper = change_test(y, AT).conf_int()
    assert lower < -4 < upper < lower + 3
    with pytest.warns(UnreliableEstimateWarning, match="change_test"):
        assert mean_test(y[AFTER], y[~AFTER]).estimate > 0


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_on_stationary_noise_it_is_little_wider_than_the_plain_test():
    frame = pd.DataFrame(noise(393, 60), pd.date_range("2020", periods=393))
    ours, plain = change_test(frame, frame.index[365]), mean_test(frame[365:], frame[:365])
    assert np.median(ours.std_error / plain.std_error) < 1.2


def test_independent_values_give_about_welchs_test():
    y = noise(2000, 100, phi=0)
    result = change_test(y, 1960, dependence=1)
    lower, upper = stats.ttest_ind(y[1960:], y[:1960], equal_var=False).confidence_interval()
    assert np.median(abs(result.estimate - (lower + upper) / 2)) < 0.02
    assert np.median(np.ptp(result.conf_int(), axis=1) / (upper - lower)) == pytest.approx(1, 0.03)


@pytest.mark.parametrize("count", [1, 20, 300])
def test_controls_take_out_what_they_share(count):
    common = 3 * noise(208, phi=0.95, seed=1)
    controls = pd.DataFrame(common[:, None] + 0.3 * noise(208, count, seed=2), DAYS)
    y = X + common + 2 * AFTER
    result = change_test(y, AT, controls)
    assert result.conf_int()[0] < 2 < result.conf_int()[1]
    assert width(result) < width(change_test(y, AT)) / 2
    shuffled = change_test(y.sample(frac=1, random_state=0), str(AT), controls[::-1])
    assert shuffled.estimate == pytest.approx(result.estimate)


def test_a_control_that_dwarfs_the_noise_is_not_shrunk():
    control = 100 * noise(208, phi=0.9, seed=1)
    assert width(change_test(X + control, AT, control)) < 1.3 * width(change_test(X, AT))


def test_a_lift_is_a_share_of_the_prediction():
    result = change_test(X * (1 + 0.2 * AFTER), AT, scale="relative")
    assert result.conf_int()[0] < 0.2 < result.conf_int()[1] < 0.22
    at_its_end = change_test(X * (1 + 0.2 * AFTER), AT, None, "relative", null=result.conf_int()[0])
    assert at_its_end.pvalue == pytest.approx(0.05)


def test_earlier_years_excuse_a_launch_at_christmas():
    days = pd.date_range("2020-01-01", "2023-12-31")
    dip = 4 * ((days.month == 12) & (days.day >= 24))
    frame = pd.DataFrame(noise(len(days), 40) - dip[:, None], days)
    assert (change_test(frame, "2023-12-24").pvalue < 0.05).mean() <= 0.125


def test_one_earlier_spike_leaves_the_power():
    spiked = X + 300 * (DAYS[100] == DAYS)
    result = change_test(spiked, AT)
    assert width(result) < 1.5 * width(change_test(X, AT))
    assert "2023-04-11, and was capped" in " ".join(result.summary().split())


def test_a_placebo_is_the_same_test_at_an_earlier_date():
    placebos = change_test(X + 50 * AFTER, AT).placebo()
    assert placebos.index.tolist() == DAYS[[68, 96, 124, 152]].tolist()
    again = change_test(X[:152], DAYS[124]).to_frame().iloc[0]
    assert placebos.loc[DAYS[124]].to_numpy() == pytest.approx(again.to_numpy())


def test_a_plan_at_the_runs_own_length_gives_its_own_margin():
    result = pickle.loads(pickle.dumps(change_test(X, AT)))
    assert result.solve_precision(nobs=28, alpha=0.05) == pytest.approx(width(result) / 2)
    plan = result.plan(effect_size=1.5, **ASK)
    assert plan.duration == pd.Timedelta(days=plan.nobs)
    with pytest.raises(NoSolutionError, match="longer record, or controls"):
        result.plan(effect_size=0.05, **ASK)


def test_a_frame_gives_each_column_its_own_result():
    with pytest.warns(UnusableSeriesWarning, match="'flat'.*constant"):
        table = change_test(pd.DataFrame({"x": X, "flat": 1.0}), AT).to_frame()
    assert table.loc["x", "pvalue"] == pytest.approx(change_test(X, AT).pvalue)
    assert np.isnan(table.loc["flat", "pvalue"])


def test_the_plot_shows_the_data_and_what_was_expected():
    y = (X + 20 * AFTER).rename("$a$")
    result = change_test(y, AT)
    data, expected, _ = result.plot().axes[0].lines
    assert data.get_ydata() == pytest.approx(y.to_numpy())
    assert (y - expected.get_ydata())[AFTER].mean() == pytest.approx(result.estimate, abs=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": "2030-01-01"}, "0 from then on"),
        ({"at": "2023-01-03"}, "2 values before"),
        ({"at": "04/07/2023"}, "day or the month"),
        ({"at": "4 7 2023"}, "day or the month"),
        ({"at": "soon"}, "no time of x"),
        ({"at": AT, "controls": np.ones(10)}, "208 rows and controls 10"),
        ({"at": AT, "scale": "log"}, "scale"),
        ({"at": AT, "dependence": 2}, "pass 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        change_test(X, **arguments)


def test_a_later_time_that_a_control_lacks_is_left_out():
    control = X + 0.2 * noise(208, seed=3)
    result = change_test(X, AT, control.drop(DAYS[[188, 189, 207]]))
    assert (result.nobs, result.pvalue > 0.05) == (25, True)
    assert "missing (3) were left out" in " ".join(result.summary().split())
    with pytest.raises(ValueError, match="time zone"):
        change_test(X, AT, control.tz_localize("UTC"))


def test_years_are_put_in_order_even_as_a_range():
    yearly = pd.Series(noise(70), range(1950, 2020))
    assert change_test(yearly[::-1], 2010).estimate == pytest.approx(
        change_test(yearly, 2010).estimate
    )


@given(st.floats(1, 5))
def test_a_plan_reaches_its_goal_and_counts_the_earlier_record_in_its_growth(effect):
    plan = change_test(X, AT).plan(effect_size=effect, **ASK)
    assert plan.power >= 0.8
    assert plan.growth == pytest.approx((180 + plan.nobs) / 208)


def test_an_unreachable_goal_is_told_the_best_that_any_run_gives():
    result = change_test(X, AT)
    best = result.power(0.3, np.arange(1, 1000), 0.05).max()
    with pytest.raises(NoSolutionError, match=f"power past {best:.2f}"[:-1]):
        result.plan(effect_size=0.3, **ASK)


def test_placebos_look_for_no_change_whatever_the_null():
    assert change_test(X, AT, null=9).placebo().equals(change_test(X, AT).placebo())


def test_a_short_run_that_is_loud_is_seldom_an_alarm():
    values = noise(97, 400, phi=0) * np.where(np.arange(97) < 90, 1, 5)[:, None]
    assert np.mean(change_test(values, 90).pvalue < 0.05) < 0.1


def test_an_outage_within_the_run_counts_as_noise():
    assert change_test(X - 100 * (DAYS[195] == DAYS), AT).pvalue > 0.1


@pytest.mark.parametrize("loudness", [2, 10])
def test_a_louder_run_is_judged_by_its_own_noise(loudness):
    """By the earlier record's noise alone, the false alarms would be 0.31 or more."""
    values = noise(428, 200, phi=0) * np.where(np.arange(428) < 400, 1, loudness)[:, None]
    assert np.mean(change_test(values, 400, dependence=1).pvalue < 0.05) < 0.13


def test_a_quieter_run_narrows_the_interval_by_its_degrees_of_freedom():
    values = noise(428, 100, phi=0)
    plain = change_test(values, 400, dependence=1)
    values[400:] /= 2
    ratio = change_test(values, 400, dependence=1).std_error / plain.std_error
    weight = 400 / 428 * 18 / (18 + 2)
    assert np.median(ratio) == pytest.approx(np.sqrt(1 - weight + weight / 4), rel=0.05)


def test_a_spike_at_the_launch_is_an_effect_and_not_noise():
    assert change_test(X + 100 * (DAYS[181] == DAYS), AT).pvalue < 1e-6


def test_a_plan_names_the_runs_own_noise():
    result = change_test(X + 2 * AFTER * noise(208, phi=0, seed=1), AT)
    steps = result.plan(effect_size=2, **ASK).explain()
    assert steps.loc["unequal variances", "factor"] > 1.2


def test_a_plan_for_a_lift_does_not_rest_on_the_last_day():
    rng, days = np.random.default_rng(0), pd.date_range("2025-01-01", periods=300)
    weather = pd.Series(rng.gamma(4, 25, 300), days)
    x = weather - 50 * (days.day_of_week >= 5) + 50 + rng.normal(0, 15, 300)
    sizes = [
        change_test(x[:day], day, weather, "relative")
        .plan(effect_size=0.08, alpha=0.05, power=0.8)
        .nobs
        for day in days[-7:]
    ]
    assert max(sizes) < 1.6 * min(sizes)


def test_a_series_is_not_its_own_control():
    shops = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=[*"abc"])
    with pytest.raises(ValueError, match="its own control 'b'"):
        change_test(shops["b"], 80, shops)


@pytest.mark.parametrize("times", [None, "given"])
def test_controls_without_times_are_paired_by_label(times):
    rows = pd.DataFrame(
        {"date": DAYS, "y": X.to_numpy(), "c": X.to_numpy() + 0.2 * noise(208, seed=1)}
    )
    rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    x = rows.sort_values("date")
    arguments = {"x": x["y"], "time": x["date"]} if times else {"x": x[["date", "y"]]}
    expected = change_test(X, AT, x["c"].to_numpy()).std_error
    for controls in rows["c"], rows["c"][::-1], x["c"]:
        found = change_test(at=AT, controls=controls, **arguments).to_frame()
        assert found["std_error"].item() == pytest.approx(expected)


def test_a_change_affects_the_period_in_which_it_falls():
    monthly = pd.Series(noise(60), pd.period_range("2020-01", periods=60, freq="M"))
    assert change_test(monthly, "2024-01-02").nobs == change_test(monthly, "2024").nobs == 12


def test_controls_without_labels_are_paired_by_position():
    x = X.reset_index(drop=True)[3:]
    control = x.to_numpy() + 0.2 * noise(205, seed=1)
    assert change_test(x, 180, {"c": control}).std_error == change_test(x, 180, control).std_error


@pytest.mark.parametrize("kind", [pl.Series, lambda values: {"x": values}])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, time: change_test(x, AT, time=time).estimate,
        lambda x, time: trend_test(x, time=time).estimate,
        lambda x, time: (
            correlation_test(x, X[::-1].to_numpy() + noise(208, seed=1), time=time).pvalue
        ),
        lambda x, time: effective_sample_size(x, by=time.dt.day_of_year > 100),
    ],
)
def test_keys_with_labels_go_by_position_with_data_that_have_none(kind, call):
    time, values = pd.Series(DAYS)[::-1], X[::-1].to_numpy()
    assert np.ravel(call(kind(values), time)) == pytest.approx(np.ravel(call(values, time)))


def test_a_key_that_is_longer_than_data_without_labels_is_refused():
    with pytest.raises(ValueError, match="time has 208 values, but the data 100 rows"):
        trend_test(pl.Series(X[:100].to_numpy()), time=pd.Series(DAYS))


@pytest.mark.parametrize(
    ("period", "at"), [("D", "2000-04-29 14:00"), ("M", "2009-12-15"), ("Q", "2029-11-15")]
)
def test_a_change_within_a_period_affects_it_however_it_is_dated(period, at):
    periods = pd.period_range("2000", periods=125, freq=period)
    for index in periods, periods.start_time, periods.end_time.normalize():
        assert change_test(pd.Series(noise(125), index), at).nobs == 6


@pytest.mark.parametrize(
    ("index", "within"),
    [
        (pd.date_range("2024-01-01", periods=106, freq="W-MON"), pd.Timedelta(days=1)),
        (pd.date_range("2024-01-01", periods=106, freq="h", tz="UTC"), pd.Timedelta(minutes=9)),
        (pd.timedelta_range(0, periods=106, freq="h"), pd.Timedelta(minutes=9)),
        (pd.Index(np.arange(1900, 2006), name="year"), 0.15),
    ],
)
def test_a_step_that_may_hold_the_change_is_left_out(index, within):
    walk = pd.Series(noise(106).cumsum(), index)
    results = [
        change_test(walk + 20 * np.r_[np.zeros(99), share, np.ones(6)], index[99] + within)
        for share in (0, 0.85)
    ]
    assert results[0].estimate == results[1].estimate == pytest.approx(20, abs=4)
    assert "left out" in " ".join(str(results[0].summary()).split())
    assert "left out" not in " ".join(str(change_test(walk, index[99]).summary()).split())


def test_a_plan_before_the_launch_is_the_same_on_any_weekday():
    rng, days = np.random.default_rng(0), pd.date_range("2025-01-06", periods=240)
    counts = rng.poisson(np.where(days.day_of_week >= 5, 30, 130)[:, None], (240, 4))
    table = pd.DataFrame(counts, days)
    for end in range(204, 211):
        ahead, run = (
            change_test(table[0][:stop], days[end - 1], table[[1, 2, 3]][:stop])
            for stop in (end, end + 27)
        )
        margin = ahead.solve_precision(nobs=28, alpha=0.05)
        assert margin == pytest.approx(np.ptp(run.conf_int()) / 2, rel=0.3)


def test_a_bad_value_in_a_control_is_no_change():
    table = pd.DataFrame(100 + 3 * noise(208)[:, None] + noise(208, 4, seed=1), DAYS)
    table.iloc[-5, 2] *= 10
    assert change_test(table[0], AT, table[[1, 2, 3]]).pvalue > 0.1


@pytest.mark.parametrize("day", ["01-01", "07-01", "12-31"])
@pytest.mark.parametrize("at", [2010, 2010.0, "2010"])
def test_a_year_is_affected_wherever_it_is_dated(day, at):
    years = pd.to_datetime([f"{year}-{day}" for year in range(1950, 2014)])
    assert change_test(pd.Series(noise(64), years), at).nobs == 4


def test_at_may_be_one_of_the_records_own_codes():
    months = pd.date_range("2015", periods=60, freq="MS")
    assert change_test(pd.Series(noise(60), 100 * months.year + months.month), 201907).nobs == 6
    with pytest.raises(ValueError, match="is no time of x"):
        change_test(pd.Series(noise(60), months), 2019.5)


def test_a_paragraph_counts_the_effect_from_the_null():
    plan = change_test(X, AT, null=-1).plan(effect_size=3, **ASK)
    assert "distance of the change from the null of -1 is 3" in plan.describe()
