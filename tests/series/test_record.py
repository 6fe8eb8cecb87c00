import copy
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import stats
from scipy.signal import lfilter
from statsmodels.tsa.stattools import acf

from samplesize_power import (
    EffectiveSampleSize,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
    effective_sample_size,
)


def ar(shape, phi=0.6, seed=0):
    return lfilter([1], [1, -phi], np.random.default_rng(seed).normal(size=shape), axis=0)


X = ar(2000)
FRAME = pd.DataFrame(ar((2000, 3), seed=1) * [1, 10, 100], columns=["_a", "$b$", "<c>"])
ONE = EffectiveSampleSize(X)


def test_results_are_shaped_like_the_data():
    e = EffectiveSampleSize(FRAME)
    assert (type(ONE.ess), type(ONE.nobs), type(ONE.conf_int())) == (float, int, tuple)
    assert effective_sample_size(FRAME.to_numpy()).shape == (3,)
    for result in e.ess, e.inflation(9), e.conf_int(), e.solve_precision(1, None, 0.05):
        assert result.index.equals(FRAME.columns)
    assert e.mean.tolist() == pytest.approx(FRAME.mean().tolist())
    assert e.ess.tolist() == (e.nobs / e.inflation()).tolist()
    assert ONE.inflation(pd.Series({"week": 7}))["week"] == ONE.inflation(7)


def test_the_factor_of_a_whole_record_is_that_of_its_size():
    assert ONE.inflation(ONE.nobs) == pytest.approx(ONE.inflation())
    assert ONE.inflation() == pytest.approx(1.6 / 0.4, rel=0.25)


@given(st.floats(1, 1e9))
def test_required_nobs_undoes_effective_nobs(effective):
    assert ONE.effective_nobs(ONE.required_nobs(effective)) == pytest.approx(effective, rel=1e-6)


def test_known_autocorrelations_give_the_normal_theory():
    e = EffectiveSampleSize.from_acf(0.5 ** np.arange(60), std=2)
    lags = abs(np.subtract.outer(np.arange(40), np.arange(40)))
    std_error = 2 * np.sqrt(np.mean(0.5**lags))
    assert e.solve_precision(nobs=40, alpha=0.05) == pytest.approx(1.959964 * std_error)
    power = stats.norm.sf(1.644854 - 1 / std_error)
    assert e.power(1, 40, 0.05, "larger") == pytest.approx(power)
    assert e.inflation() == pytest.approx(3)
    with pytest.raises(AttributeError, match="no record"):
        e.conf_int()
    with pytest.raises(ValueError, match="std"):
        EffectiveSampleSize.from_acf([1], std=0)


@pytest.mark.parametrize("alpha", [0.2, 0.01])
def test_a_plan_for_the_record_itself_is_its_interval(alpha):
    e = EffectiveSampleSize(FRAME)
    margin = e.solve_precision(nobs=2000, alpha=alpha)
    assert (e.mean + margin).tolist() == pytest.approx(e.conf_int(alpha).upper.tolist())


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize(
    ("phi", "effect"), [(0, 0.25), (0.3, 0.38), (0.6, 0.3), (0.9, 0.8), (-0.4, 0.35)]
)
def test_new_records_deliver_what_was_planned(phi, effect):
    plan = EffectiveSampleSize(ar(50_000, phi)).plan(effect_size=effect, alpha=0.05, power=0.8)
    records = ar((plan.nobs + 100, 4000), phi, seed=1)[100:] + effect
    assert 0.76 < np.mean(EffectiveSampleSize(records).conf_int().lower > 0) < 0.88


@pytest.mark.parametrize("alternative", ["two-sided", "larger", "smaller"])
@pytest.mark.parametrize("nobs", [20, 700, 1e8])
def test_every_unknown_round_trips(nobs, alternative):
    design = {"nobs": nobs, "alpha": 1e-4, "power": 0.9, "alternative": alternative}
    design["effect_size"] = ONE.solve_power(**design)
    for unknown in "nobs", "alpha", "power":
        assert ONE.solve_power(**design | {unknown: None}) == pytest.approx(design[unknown])
    margin = ONE.solve_precision(nobs=nobs, alpha=1e-4)
    assert ONE.solve_precision(margin, alpha=1e-4) == pytest.approx(nobs)
    assert ONE.solve_precision(margin, nobs) == pytest.approx(1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_plans_are_in_the_units_of_the_data(scale):
    scaled = EffectiveSampleSize(X * scale)
    assert scaled.plan(margin=0.1 * scale, alpha=0.05).nobs == ONE.plan(margin=0.1, alpha=0.05).nobs


def test_clusters_of_a_known_kind_have_no_record_and_no_lags():
    e = EffectiveSampleSize.from_icc(pd.Series({"low": 0.01, "high": 0.1}), 21)
    assert e.to_frame()["inflation"].to_dict() == pytest.approx({"low": 1.2, "high": 3})
    assert "standard deviations" in e.plan(margin=0.1, alpha=0.05).summary()
    assert e.adjusted is e
    with pytest.raises(AttributeError, match="no record"):
        e.conf_int()
    with pytest.raises(ValueError, match="no lags"):
        e.plot()


def test_weights_plan_in_standard_deviations():
    plan = EffectiveSampleSize.from_weights([1, 1, 1, 3]).plan(margin=0.1, alpha=0.05)
    assert plan.nobs == np.ceil(4 / 3 * (1.959964 / 0.1) ** 2)
    assert "standard deviations" in plan.summary()


@pytest.mark.parametrize(("freq", "days"), [("h", 1 / 24), ("B", 7 / 5), ("MS", 365.2425 / 12)])
def test_a_plan_gives_calendar_time_with_closures(freq, days):
    e = EffectiveSampleSize(pd.Series(X, pd.date_range("1900", periods=len(X), freq=freq)))
    plan = e.plan(margin=0.1, alpha=0.05)
    assert plan.duration / pd.Timedelta(days=1) == pytest.approx(plan.nobs * days, rel=0.01)
    assert "duration" not in ONE.plan(margin=0.1, alpha=0.05).to_frame()


def test_a_value_that_carries_the_variance_is_named_by_its_date():
    series = pd.Series(X.copy(), pd.date_range("2020", periods=len(X)))
    series["2021-03-04"] = 1000
    with pytest.warns(UnreliableEstimateWarning, match="2021-03-04"):
        EffectiveSampleSize(series[::-1])


def test_no_plan_is_too_short_for_an_interval():
    assert ONE.plan(margin=1000, alpha=0.05).nobs == 8


def test_it_is_immutable_picklable_and_leaves_the_data_alone():
    values = X.copy()
    values.flags.writeable = False
    e = EffectiveSampleSize(values)
    with pytest.raises(FrozenInstanceError):
        e.dependence = 2
    for twin in pickle.loads(pickle.dumps(e)), copy.deepcopy(e):
        assert twin.solve_precision(0.1, None, 0.05) == ONE.solve_precision(0.1, None, 0.05)
    several = EffectiveSampleSize(FRAME.to_numpy())
    for result in several.mean, several.nobs, several.inflation(), several.std_error:
        result[:] = 0
    assert several.to_frame().select_dtypes("number").to_numpy().all()


def test_the_function_fits_groupby_and_rolling():
    series = pd.Series(np.append(ar(400, 0), np.zeros(200)), pd.date_range("2020", periods=600))
    expected = [effective_sample_size(series[:200]), effective_sample_size(series[200:400]), np.nan]
    with pytest.warns(UnusableSeriesWarning, match="constant"):
        grouped = series.groupby(np.arange(600) // 200).agg(effective_sample_size)
    rolled = series.shift(1).rolling(200, step=200).apply(effective_sample_size)
    assert grouped.tolist() == pytest.approx(expected, nan_ok=True)
    assert rolled[1:].tolist() == pytest.approx(expected[:2], nan_ok=True)


@pytest.mark.parametrize("short", [X[:3], X[:0], np.full(20, np.nan)])
def test_too_few_values_name_the_remedies_for_windows_and_groups(short):
    for data in short, pd.Series(short, pd.date_range("2020", periods=len(short))):
        with pytest.raises(ValueError, match=r"window=.*by="):
            effective_sample_size(data)


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_the_remedies_give_nan_for_short_windows_and_groups():
    series = pd.Series(X[:734], pd.date_range("2020", periods=734))
    rolled = series[:12].rolling("30D", min_periods=8).apply(effective_sample_size)
    assert rolled.isna().tolist() == [True] * 7 + [False] * 5
    series.loc["2021"] = np.nan
    with pytest.warns(UnusableSeriesWarning, match="too few"):
        yearly = effective_sample_size(series, by=series.index.year)
    expected = [effective_sample_size(X[:366]), np.nan, np.nan]
    assert yearly.tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("values", [np.arange(500.0), ar(500, 1)])
def test_a_trend_or_a_random_walk_is_worth_little(values):
    with pytest.warns(UnreliableEstimateWarning, match="'price'"):
        assert effective_sample_size(pd.Series(values, name="price")) < 15


SEASONAL = 13 * np.sin(2 * np.pi * np.arange(1461) / 365.25) + 3 * ar(1461)


def test_an_interval_that_rests_on_few_degrees_of_freedom_says_so():
    e = EffectiveSampleSize(SEASONAL, seasons=None)
    for report in e, e.plan(margin=1, alpha=0.05):
        assert "few degrees of freedom" in " ".join(report.summary().split())
    both = EffectiveSampleSize(np.column_stack([SEASONAL, X[:1461], X[-1461:]]), seasons=None)
    assert "1 of the 3 series" in " ".join(both.summary().split())
    assert "freedom" not in ONE.summary()


def test_the_plot_shows_a_long_cycle_and_little_noise():
    cyclic, plain = (e.plot().axes[0] for e in (EffectiveSampleSize(SEASONAL), ONE))
    assert cyclic.lines[1].get_xdata().max() > 365
    assert plain.lines[-1].get_xdata().max() < 40


def test_labels_stay_text():
    e = EffectiveSampleSize(FRAME)
    assert "<c>" in e.summary()
    assert "<c>" not in e._repr_html_()
    legend = e.plot().axes[1].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_a", r"\$b\$", "<c>"]


@pytest.mark.parametrize("e", [ONE, EffectiveSampleSize.from_acf([1, 0.6, 0.3])])
def test_the_plot_shows_the_autocorrelations_and_the_factor(e):
    figure, axes = pyplot.subplots(2)
    assert e.plot(axes) is figure
    assert axes[0].lines[-1].get_ydata()[:2] == pytest.approx([1, 0.6], abs=0.05)
    sizes, factors = axes[1].lines[-1].get_data()
    assert factors == pytest.approx(e.inflation(sizes))


def test_the_plot_of_many_series_shows_the_sample_autocorrelations_of_ten():
    values = ar((500, 12))
    left = EffectiveSampleSize(values).plot().axes[0]
    assert "10 of 12" in left.get_title()
    drawn = left.lines[-1].get_ydata()
    assert drawn == pytest.approx(acf(values[:, 9], nlags=len(drawn) - 1))


def test_the_graz_loss(real_data):
    tmin = pd.read_csv(real_data / "graz_klima_daily.csv", index_col="time").tmin
    loss = ((tmin < 1) != (tmin.shift(-1) < 0))[:-1]
    assert EffectiveSampleSize(loss, "sample").inflation(30) == pytest.approx(5.4437, abs=1e-4)
    found = EffectiveSampleSize(loss).inflation([7, 30, 90, 180, 365])
    assert found[:4] == pytest.approx([2.38, 5.44, 9.61, 9.47], rel=0.05)
    assert found[4] == pytest.approx(1.56, rel=0.25)  # the standard error of 22 years


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_on_redrawn_winters_the_factor_errs_less_than_the_records_own_windows(real_data):
    tmin = pd.read_csv(real_data / "graz_klima_daily.csv", index_col="time").tmin
    loss = 1.0 * ((tmin < 1) != (tmin.shift(-1) < 0))
    winters = np.array([loss[f"{year}-07-01" :][:365] for year in range(2000, 2021)])
    drawn = winters[np.random.default_rng(0).integers(21, size=(100, 22))].reshape(100, -1)
    endless = pd.Series(drawn.ravel())
    records = pd.DataFrame(drawn.T, pd.date_range("2000-07-01", periods=drawn.shape[1]))
    e = EffectiveSampleSize(records)
    for days in 365, 1095:
        truth = days * endless.rolling(days).mean().var() / endless.var()
        windows = days * records.rolling(days).mean().var() / records.var()
        ours, theirs = (np.mean(np.log(f / truth) ** 2) for f in (e.inflation(days), windows))
        assert ours < theirs
