"""Times in any spelling give the answer of parsed dates, or an error that names the cause."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy.signal import lfilter

import samplesize_power as ssp
from samplesize_power import effective_sample_size as ess
from samplesize_power.data.times import holds_times, read_times

N = 600
RNG = np.random.default_rng(0)
X, Y = lfilter([1], [1, -0.6], RNG.normal(size=(2, N)))
DAYS, ORDER = pd.date_range("2015-01-01", periods=N), RNG.permutation(N)
MONTHS, WEEKS = (pd.date_range("1950", periods=N, freq=freq) for freq in ("MS", "W-MON"))
HOURS = pd.date_range("2001", periods=N, freq="h")
TRADING = pd.date_range("2021-01-04 09:00", periods=N, freq="bh")


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *((DAYS, form) for form in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d")),
        *((DAYS, form) for form in ("%d %b %Y", "%d%b%Y", "%a, %d %b %Y", "%B %d, %Y", "%d %m %Y")),
        *((HOURS, form) for form in ("%Y%m%dT%H%M%S", "%Y%m%d %H%M", "%d/%m/%Y %H:%M")),
        (HOURS, "%m/%d/%Y %I:%M %p"),
        (DAYS, "%m/%d/%Y %I:%M:%S %p"),
        (HOURS.tz_localize("Asia/Tokyo"), "%d/%m/%Y %H:%M %z"),
        *((MONTHS, form) for form in ("%b %Y", "%B %Y", "%m/%Y", "%YM%m", "%Y-%m")),
    ],
)
def test_text_with_one_reading_is_read(dates, form):
    text = dates.strftime(form)
    for cells in text, text.str.upper(), text.str.replace(r"^0", "", regex=True):
        assert read_times(cells[ORDER]).tolist() == dates[ORDER].tolist()
    series = pd.Series(X, text).iloc[ORDER]
    for data in series, series.reset_index():
        assert np.ravel(ess(data)) == pytest.approx([ess(X, time=dates)])


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_one_day_after_the_twelfth_settles_which_comes_first(form):
    with pytest.raises(ValueError, match=r"day or the month could come first.*%d/%m/%Y.*%m/%d/%Y"):
        ess(pd.Series(X, MONTHS.strftime(form)))
    dates = MONTHS.insert(7, pd.Timestamp("1950-07-25"))
    assert read_times(dates.strftime(form)).tolist() == dates.tolist()


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q"])
def test_quarters_are_read_as_pandas_writes_them(form):
    quarters = pd.period_range("1900", periods=N, freq="Q")
    assert read_times(quarters.strftime(form)[ORDER]).equals(quarters[ORDER])
    assert ess(pd.Series(X, quarters.strftime(form)).iloc[ORDER]) == ess(X, time=quarters)


def test_days_and_months_that_change_places_are_refused():
    cells = DAYS[:400].strftime("%d/%m/%Y").append(DAYS[400:].strftime("%m/%d/%Y"))
    with pytest.raises(ValueError, match="'02/13/2016', which pandas cannot read"):
        ess(X, time=cells)


@pytest.mark.parametrize(
    "form",
    ["%d.%m.%y", "%d-%b-%y", "%b-%y", "%Y-W%V", "%Y年%m月%d日", "%d. März %Y", "Q1 %Y", "%Y-%j"],
)
def test_other_dates_as_text_never_pass_for_row_order(form):
    series = pd.Series(X, DAYS.strftime(form).str.upper()).iloc[ORDER]
    for data in series, series.reset_index():
        with pytest.raises(ValueError, match=f"{series.index[0]}.*to_datetime"):
            ess(data)


@pytest.mark.parametrize(
    "form", ["row {}", "{}", "s{}-1", "user_{}", "{}-{}", "market {}", "Mary {}", "{}.5"]
)
def test_names_are_not_taken_for_dates(form):
    for first in 0, 1900:
        labels = pd.Index([form.format(i, i + 9) for i in range(first, first + 200)])
        assert not holds_times(labels)


@pytest.mark.parametrize("labels", [[*DAYS.strftime("%Y-%m-%d"), "Total"], [*DAYS, "Total"]])
def test_a_row_of_totals_is_quoted(labels):
    series = pd.Series([*X, X.sum()], labels)
    for data in series, series.reset_index():
        with pytest.raises(ValueError, match="'Total'"):
            ess(data)


@pytest.mark.parametrize(
    ("dates", "numbers"),
    [
        (MONTHS, MONTHS.strftime("%Y%m").astype(float)),
        (HOURS, HOURS.strftime("%Y%m%d%H").astype(int)),
        (HOURS, HOURS.strftime("%Y%m%d%H%M").astype(int)),
        (DAYS, DAYS.strftime("%Y%j").astype(int)),
        (WEEKS, WEEKS.strftime("%G%V").astype(int)),
        (TRADING, TRADING.as_unit("s").asi8),
        (TRADING, TRADING.as_unit("ms").asi8.astype(float)),
    ],
)
def test_numbers_that_stand_for_dates_are_read_as_dates(dates, numbers):
    assert ess(X[ORDER], time=numbers[ORDER]) == pytest.approx(ess(X, time=dates))


@pytest.mark.parametrize(
    "numbers",
    [
        MONTHS.year + MONTHS.month / 100,
        WEEKS.strftime("%g%V").astype(int),
        WEEKS[:100].strftime("%Y%U").astype(int).append(pd.Index([195200] * 500)),
        195001 + np.arange(N) // 4 * 100 + np.arange(N) % 4,
        HOURS.day_of_year * 100 + HOURS.hour,
        (pd.bdate_range("2020", periods=N) - pd.Timestamp("1899-12-30")).days,
    ],
)
def test_other_codes_are_refused_and_invent_no_gaps(numbers):
    with pytest.raises(ValueError, match="codes of a calendar"):
        ess(X, time=numbers)


@pytest.mark.parametrize("kind", [int, str])
def test_an_index_of_eight_digits_is_one_of_dates(kind):
    series = pd.Series(X, DAYS.strftime("%Y%m%d").astype(kind))
    assert ess(series.iloc[ORDER]) == pytest.approx(ess(X, time=DAYS))


def test_a_key_made_from_the_dates_leaves_them_the_times():
    panel = pd.concat({"a": pd.Series(X, DAYS)}, names=["site", "day"]).iloc[ORDER]
    found = ess(panel, by=panel.index.get_level_values("day").year)
    assert found.tolist() == pytest.approx(ess(X, time=DAYS, by=DAYS.year).tolist())


@pytest.mark.parametrize(
    "columns",
    [DAYS[:60], DAYS[:60].strftime("X%Y.%m.%d"), DAYS[:60].strftime("%m/%d/%y"), range(1960, 2020)],
)
def test_times_across_the_columns_are_pointed_out(columns):
    wide = pd.DataFrame(RNG.normal(size=(200, 60)), columns=columns)
    with pytest.raises(ValueError, match=r"data\.T"):
        ess(wide)
    assert len(ess(wide, time=range(200))) == 60


def test_naive_times_are_not_paired_with_zoned_ones():
    naive, zoned = pd.Series(X, HOURS), pd.Series(X, HOURS.tz_localize("Asia/Tokyo"))
    text = zoned.rename(pd.Timestamp.isoformat)
    polars = pl.from_pandas(zoned.rename("x").reset_index())
    for form in zoned, text, polars:
        with pytest.raises(ValueError, match="time zone"):
            ssp.correlation_test(naive, form)
        paired = ssp.correlation_test((zoned + Y).tz_convert("UTC"), form)
        assert paired.pvalue == pytest.approx(ssp.correlation_test(X + Y, X).pvalue)


@pytest.mark.parametrize("labels", [np.arange(1800, 2000), np.arange(200), DAYS[:200].map(str)])
def test_a_pair_is_symmetric_whatever_the_order_of_its_rows(labels):
    a, b = pd.Series(X[:200], labels), pd.Series(Y[:200], labels)
    pairs = (a.sort_values(), b), (b, a.sort_values()), (a.sort_values(), b.sort_values())
    pvalues = [ssp.correlation_test(*pair).pvalue for pair in pairs]
    assert pvalues == pytest.approx([ssp.correlation_test(a, b).pvalue] * 3)


def test_names_in_two_orders_are_refused():
    a, b = (pd.Series(values, [f"s{i}" for i in range(N)]) for values in (X, Y))
    with pytest.raises(ValueError, match="different orders"):
        ssp.correlation_test(a.sort_values(), b)


def test_labelled_arguments_are_paired_by_label():
    effect = xr.DataArray([0.2, 0.8], {"site": ["a", "b"]})
    nobs = xr.DataArray([10, 100], {"site": ["b", "a"]})
    model = ssp.TTestPower()
    expected = {"a": model.power(0.2, 100, 0.05), "b": model.power(0.8, 10, 0.05)}
    assert model.power(effect, nobs, 0.05).to_dict() == pytest.approx(expected)


def test_labelled_factors_are_not_taken_for_a_pilot():
    factors = ssp.EffectiveSampleSize(pd.DataFrame(RNG.normal(size=(300, 50)))).inflation()
    for form in factors, factors[:20], factors.copy():
        with pytest.raises(ValueError, match="design effects"):
            ssp.TTestPower(dependence=form)
    with pytest.raises(TypeError, match=r"dependence\['a'\].*None"):
        ssp.TTestPower(dependence={"a": None})


def test_one_series_has_an_interval_for_each_setting():
    losses = X > 1
    each = [ssp.BinomialPower(n_models=n).conf_int(losses) for n in (1, 10)]
    np.testing.assert_allclose(ssp.BinomialPower(n_models=[1, 10]).conf_int(losses), each)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"time": np.arange(10**6) + 4 * 10**7 * (np.arange(10**6) > 5000) - 10**8},
            "nothing from",
        ),
        ({"by": np.arange(10**6)}, "1,000,000 groups"),
    ],
)
def test_what_would_take_gigabytes_is_refused(options, cause):
    values = np.zeros(10**6)
    tracemalloc.start()
    with pytest.raises(ValueError, match=cause):
        ess(values, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * values.nbytes


def test_the_load_files_bad_cell_is_quoted(real_data):
    path = real_data / "smard_load_2025_15min.csv"
    frame = pd.read_csv(path, sep=";", decimal=",", thousands=".")
    with pytest.raises(ValueError, match="holds '-'"):
        ess(frame.select_dtypes(exclude="number").iloc[:, -1])


COUNTERS = {
    "year": np.arange(1500, 1500 + N),
    "Jahr": 1900 + np.arange(N) / 12,
    "serial": 42005 + np.arange(N),
    "serial hours": 42005.5 + np.arange(N) / 24,
    "yyyymm": MONTHS.strftime("%Y%m").astype(int),
    "unix": HOURS.as_unit("s").asi8,
    "time": np.arange(N) / 100 + 0.005,
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_column_of_numbers_that_orders_the_rows_otherwise_is_pointed_out(name):
    frame = pd.DataFrame({name: COUNTERS[name], "x": X})
    with pytest.warns(ssp.UnreliableEstimateWarning, match=name):
        assert ess(frame)["x"] == pytest.approx(ess(X))
    features = ess, ssp.trend_test, lambda data: ssp.SimulatedPower(len, data, block=20)
    for data in frame.iloc[ORDER], frame[::-1], frame.drop(range(50, 90)):
        for feature in features:
            with pytest.raises(ValueError, match=f"time='{name}'"):
                feature(data)
    assert ess(frame.iloc[ORDER], time=name)["x"] == pytest.approx(ess(X))
    with pytest.raises(ValueError, match=f"time='{name}'"):
        ess(pl.from_pandas(frame.iloc[ORDER]))


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_a_panel_is_in_order_if_each_of_its_series_is():
    panel = pd.DataFrame({"site": np.arange(N) // 100, "n": np.arange(N) % 100, "x": X})
    expected = ess(panel, by="site", time="n").tolist()
    assert ess(panel.sort_values("n"), by="site")[:, "x"].tolist() == pytest.approx(expected)
    with pytest.raises(ValueError, match="time='n'"):
        ess(panel.drop(550), by="site")


@pytest.mark.parametrize("step", [1, 1 / 24])
def test_an_index_of_a_spreadsheets_days_that_is_out_of_order_is_pointed_out(step):
    series = pd.Series(X, pd.Index(42005 + step * np.arange(N), name="ds"))
    assert ess(series) == ess(X)
    with pytest.raises(ValueError, match="time='ds'"):
        ess(series.iloc[ORDER])
    assert ess(series.iloc[ORDER], time="ds") == pytest.approx(ess(X))
    assert ess(pd.Series(X, pd.Index(ORDER, name="id"))) == ess(X)


def test_a_date_may_come_in_several_columns_or_levels():
    frame = pd.DataFrame({"Year": MONTHS.year, "Month": MONTHS.month, "x": X}).drop(range(50, 55))
    expected = ess(frame["x"].set_axis(MONTHS[frame.index]))
    for data in frame, frame.sample(frac=1, random_state=0).set_index(["Year", "Month"])["x"]:
        with pytest.raises(ValueError, match=r"time=\['Year', 'Month'\]"):
            ess(data)
        assert np.ravel(ess(data, time=["Year", "Month"])) == pytest.approx([expected])
    with pytest.raises(ValueError, match="make no dates"):
        ess(frame, time=["Year", "x"])


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize("nobs", [10, 30, 200])
def test_measurements_are_not_taken_for_times(nobs):
    rng = np.random.default_rng(nobs)
    counts = pd.DataFrame(rng.poisson(np.geomspace(3, 10**6, 300), (nobs, 300)))
    assert len(ess(counts.assign(time=rng.lognormal(size=nobs)))) == 301
    ranks = pd.DataFrame({"x": X[:nobs], "y": Y[:nobs]}).rank()
    assert ess(ranks).tolist() == pytest.approx(ess(ranks.to_numpy()))
    assert 0 <= ssp.correlation_test(ranks["x"], pd.Series(Y[:nobs])).pvalue <= 1


@pytest.mark.parametrize(
    "labels",
    [
        pd.RangeIndex(N, name="step"),
        pd.RangeIndex(1900, 2100, name="Jahr"),
        pd.RangeIndex(1900, 2100).astype(str),
        MONTHS.strftime("%Y%m").astype(int),
        HOURS.strftime("%Y%m%d%H"),
        pd.interval_range(DAYS[0], periods=N),
    ],
)
def test_an_index_of_times_in_any_spelling_orders_the_rows(labels):
    series = pd.Series(X[: len(labels)], labels)
    for data in series[::-1], series.sample(frac=1, random_state=0):
        assert ssp.trend_test(data).pvalue == pytest.approx(ssp.trend_test(series).pvalue)
        assert ssp.trend_test(data).estimate == pytest.approx(ssp.trend_test(series).estimate)


def test_an_arrays_column_of_times_is_not_passed_over():
    rows = list(zip(DAYS[ORDER], X[ORDER], strict=True))
    assert ess(rows).tolist() == pytest.approx([ess(X)])
    with pytest.raises(ValueError, match=r"time=data\[:, 1\]"):
        ess(np.column_stack([X, np.arange(N)])[ORDER])


def test_a_panel_under_numbered_steps_is_not_one_series():
    index = pd.MultiIndex.from_product([range(N // 2), ["a", "b"]], names=["step", "site"])
    with pytest.raises(ValueError, match="by= for a panel"):
        ess(pd.Series(X, index))
    assert ess(pd.Series(X, index), by="site")["b"] == pytest.approx(ess(X[1::2]))


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_the_calendars_of_climate_models(calendar):
    pytest.importorskip("cftime")
    days = xr.date_range("2000", periods=N, calendar=calendar, use_cftime=True)
    field = xr.DataArray(X, {"time": days}, name="x")[ORDER]
    for data in field, field.to_series(), field.to_dataframe().reset_index():
        assert np.ravel(ess(data)) == pytest.approx([ess(X)], rel=0.03)  # days it lacks are gaps


@pytest.mark.parametrize(("calendar", "year"), [("360_day", 360), ("noleap", 365)])
def test_a_climate_models_year_is_its_own(calendar, year):
    pytest.importorskip("cftime")
    steps = np.arange(60 * year)
    days = xr.date_range("0850", periods=len(steps), calendar=calendar, use_cftime=True)
    noise = np.random.default_rng(0).normal(size=len(steps))
    field = xr.DataArray(10 * np.sin(2 * np.pi * steps / year) + steps / year + noise, {"t": days})
    trend = ssp.trend_test(field)
    assert trend.estimate == pytest.approx(1, abs=0.002)
    assert trend.std_error < 2 * ssp.trend_test(noise, per=year).std_error
    for at in days[-31 if year == 365 else -30], "0909-12-01":
        assert ssp.change_test(field[-3 * year :], at).nobs == (31 if year == 365 else 30)


def test_an_index_called_year_may_hold_any_years():
    years = pd.Series(X, pd.Index(np.arange(N) + 1000, name="year"))
    per_century = ssp.trend_test(years, per="century").estimate
    assert per_century == pytest.approx(ssp.trend_test(X, per=100).estimate)


@pytest.mark.parametrize("factors", [[1, 2, 4], np.linspace(1, 3, 10), range(20, 0, -1)])
def test_design_effects_to_try_are_not_taken_for_a_pilot(factors):
    with pytest.raises(ValueError, match="in a dict"):
        ssp.TTestPower(dependence=factors)
    model = ssp.TTestPower(dependence={f: f for f in factors})
    assert len(model.plan(effect_size=0.3, alpha=0.05, power=0.8).nobs) == len(factors)
