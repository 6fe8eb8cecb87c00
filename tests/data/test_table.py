"""Data as people have them give what the clean series gives, or a message that says why not."""

import io
import re
import tracemalloc
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import samplesize_power as ssp
from samplesize_power import (
    EffectiveSampleSize,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
)
from samplesize_power import effective_sample_size as ess
from samplesize_power.data.table import read_table


def ar(n, seed=0, phi=0.5):
    return lfilter([1], [1, -phi], np.random.default_rng(seed).normal(size=n))


X = ar(400)
GAPPY = np.where(np.random.default_rng(1).random(400) < 0.2, np.nan, X)
DAYS = pd.date_range("2020-01-01", periods=400)
ORDER = np.random.default_rng(2).permutation(400)


def only(result):
    return np.asarray(result).item()


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        pd.Series,
        pd.DataFrame,
        pl.Series,
        pa.array,
        np.ma.masked_invalid,
        lambda x: {"x": x},
        lambda x: np.rec.fromarrays([x]),
        lambda x: [None if np.isnan(v) else Decimal(v) for v in x],
        lambda x: pl.DataFrame({"x": x}).fill_nan(None),
        lambda x: pd.Series(x, [f"row {i}" for i in ORDER]),
        lambda x: pd.Series(x, ORDER),
        lambda x: pd.Series(x).map(repr),
        *(
            lambda x, dtype=dtype: pd.Series(x).astype(dtype)
            for dtype in ["Float64", "float64[pyarrow]", "category", object, "Sparse[float]"]
        ),
    ],
)
def test_every_container_gives_the_same(convert):
    assert only(ess(convert(GAPPY))) == pytest.approx(ess(GAPPY), rel=1e-9)


@pytest.mark.parametrize(
    "dtype", ["boolean", "bool[pyarrow]", "Int8", "uint8[pyarrow]", "float32", object]
)
def test_a_loss_may_have_any_type(dtype):
    loss = pd.Series(X > 0, dtype="boolean").mask(np.isnan(GAPPY))
    expected = ess(np.where(np.isnan(GAPPY), np.nan, X > 0))
    assert ess(loss.astype(dtype)) == pytest.approx(expected)
    assert only(ess(loss.astype(dtype).to_frame())) == pytest.approx(expected)
    assert ess(X > 0) == ess((X > 0).astype(int))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e200, 0), (1e-200, 0), (-1, 0)])
def test_units_do_not_matter(scale, offset):
    assert ess(GAPPY * scale + offset) == pytest.approx(ess(GAPPY), rel=1e-5)


TIMES = {
    "dates": DAYS,
    "periods": DAYS.to_period(),
    "durations": DAYS - DAYS[0],
    "zoned": DAYS.tz_localize("Australia/Sydney"),
    "date objects": pd.Index(DAYS.date),
    "datetime objects": pd.Index(DAYS.to_pydatetime(), dtype=object),
    "ISO text": DAYS.strftime("%Y-%m-%d"),
    "ISO text with offsets": DAYS.tz_localize("Europe/Berlin").map(pd.Timestamp.isoformat),
    "categories": pd.CategoricalIndex(DAYS),
    "Arrow timestamps": DAYS.astype("timestamp[ms][pyarrow]"),
    "Arrow zoned": pd.Index(DAYS.tz_localize("CET"), dtype=pd.ArrowDtype(pa.timestamp("s", "CET"))),
    "Arrow dates": pd.Index(DAYS.date, dtype="date32[pyarrow]"),
    "Arrow durations": (DAYS - DAYS[0]).astype("duration[s][pyarrow]"),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_set_the_order_and_the_gaps(name):
    series = pd.Series(GAPPY, TIMES[name].rename("when"), name="x").iloc[ORDER].dropna()
    panel = pd.concat({"a": series})
    found = [ess(series), ess(panel), ess(series.reset_index(), time="when")]
    found.append(ess(series.to_numpy(), time=series.index))
    if "durations" not in name:
        found.append(ess(series.reset_index()))
    assert [only(value) for value in found] == pytest.approx([ess(GAPPY)] * len(found))


@pytest.mark.parametrize(
    "time",
    [
        np.arange(400),
        1990 + np.arange(400) / 12,
        DAYS.strftime("%Y%m%d").astype(int),
        pd.period_range("1990", periods=400, freq="M").strftime("%Y%m").astype(int),
    ],
)
def test_times_may_be_numbers(time):
    frame = pd.DataFrame({"t": time, "x": GAPPY}).iloc[ORDER].dropna()
    assert ess(frame, time="t")["x"] == pytest.approx(ess(GAPPY))


def test_polars_frames_have_times_and_groups():
    frame = pl.DataFrame({"day": DAYS.date.tolist(), "x": GAPPY, "site": ["a"] * 400})
    assert ess(frame[ORDER].drop_nans(), by="site")["a"] == pytest.approx(ess(GAPPY))


def test_the_summary_says_which_order_was_used():
    assert "row order" in EffectiveSampleSize(X).summary()
    assert "column 'day'" in EffectiveSampleSize(pd.DataFrame({"day": DAYS, "x": X})).summary()


def test_weekends_and_holidays_are_no_gaps_whether_absent_or_nan():
    days = pd.bdate_range("2020-01-01", periods=410).delete(np.arange(20, 410, 40))
    series = pd.Series(X, days)
    for form in series, series.asfreq("B"), series.asfreq("D"), series[::-1]:
        assert ess(form) == pytest.approx(ess(X))


def gridded(data):
    """Return each series on its grid, from its first value to its last."""
    found = {}
    for piece in read_table(data).pieces():
        for position, column in zip(piece.series, piece.values.T, strict=True):
            rows = np.flatnonzero(~np.isnan(column))
            found[position] = column[rows[0] : rows[-1] + 1]
    return [found[position] for position in range(len(found))]


def test_each_column_gets_the_grid_that_it_has_alone():
    days = pd.date_range("2000-01-01", periods=3000)
    series = pd.Series(ar(3000), days)
    frame = pd.DataFrame(
        {
            "daily": series,
            "late": series[2000:],
            "gappy": series.sample(frac=0.6, random_state=0),
            "working": series[days.day_of_week < 5],
            "monthly": series[days.day == 1],
            "at noon": series.shift(12, "h")[:500],
        }
    )
    then_daily = pd.concat(
        {"old": series[:2000].asfreq("MS"), "new": series[2000:]}, axis=1, sort=True
    )
    working = frame.asfreq("B").iloc[:, :3]
    for part in frame, frame.iloc[:, :5].dropna(how="all"), working, then_daily:
        for name, values in zip(part, gridded(part), strict=True):
            np.testing.assert_array_equal(values, gridded(part[name].dropna())[0])
    assert len(gridded(frame)[4]) == 99


@settings(max_examples=15)
@given(st.lists(st.integers(60, 700), min_size=1, max_size=5), st.integers(0, 99))
def test_groups_give_what_they_give_alone(lengths, seed):
    steps = ["D", "h", "W", "B", "MS"]
    parts = {
        f"g{i}": pd.Series(ar(n, seed + i, 0.2), pd.date_range("1990", periods=n, freq=steps[i]))
        for i, n in enumerate(lengths)
    }
    long = pd.concat(parts, names=["site", "when"]).rename("x").sample(frac=1, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UnreliableEstimateWarning):
        alone = {name: EffectiveSampleSize(part) for name, part in parts.items()}
        for data in long, long.reset_index():
            e = EffectiveSampleSize(data, by="site")
            assert e.ess.to_dict() == pytest.approx({k: v.ess for k, v in alone.items()})
            assert e.inflation(30).tolist() == pytest.approx(
                [v.inflation(30) for v in alone.values()]
            )


def test_several_keys_and_columns_give_one_level_each():
    long = pd.DataFrame({"a": [1, 2] * 200, "b": [None] * 200 + ["u"] * 200, "x": X, "y": -X})
    result = ess(long, by=["a", "b"])
    assert result.index.names == ["a", "b", None]
    assert result[2, "u", "y"] == pytest.approx(ess(X[201::2]))
    assert len(result) == 8
    assert ess(long[["a", "x"]], by=long["a"]).tolist() == pytest.approx(
        [ess(X[::2]), ess(X[1::2])]
    )


def test_one_long_group_among_many_short_ones_is_not_padded_out():
    groups = np.concatenate([np.zeros(200_000), np.arange(1, 301).repeat(50)])
    values = ar(len(groups), phi=0)
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore", category=UnreliableEstimateWarning):
        ess(values, by=groups)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * values.nbytes  # padding would take 280 times


BAD = {
    "constant": np.ones(400),
    "too few": np.where(np.arange(400) < 3, X, np.nan),
    "infinite": np.where(np.arange(400) == 9, np.inf, X),
    "holds 'n.a.'": ["n.a.", *X[1:]],
    "holds 'rain'": ["rain"] * 400,
    "durations": DAYS - DAYS[0],
}


@pytest.mark.parametrize("cause", BAD)
def test_one_unusable_series_spoils_no_other(cause):
    frame = pd.DataFrame({"bad": BAD[cause], "good": X}, DAYS)
    with pytest.warns(UnusableSeriesWarning, match=f"'bad'.*{cause}") as caught:
        result = ess(frame)
    assert caught[0].filename == __file__
    assert result.tolist() == pytest.approx([np.nan, ess(X)], nan_ok=True)
    if cause != "constant":
        with pytest.raises(ValueError, match=f"'bad'.*{cause}"):
            ess(frame["bad"])


def test_one_group_with_bad_times_spoils_no_other():
    long = pd.DataFrame({"site": ["a"] * 400 + ["b"] * 9, "day": [*DAYS, *DAYS[[0] * 9]]})
    with pytest.warns(UnusableSeriesWarning, match="'b'.*repeated"):
        result = ess(long.assign(x=[*X, *X[:9]]), by="site")
    assert result.tolist() == pytest.approx([ess(X), np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "quoted"),
    [
        (["1.5", "-", "2"], "-"),
        (['"6,9"', '"12,25"'], "6,9"),
        (['"6,9"', '"12,25"', "-"], "-"),
        (["1;2.5", "2;3.5"], "1;2.5"),
        (["1", "2", "Source: a bureau"], "Source: a bureau"),
        (["degrees", "1", "2"], "degrees"),
        (["12%", "13%"], "12%"),
        (["31.01.20"], "31.01.20"),
        (["2020-01-01", "2020-01-02", "Total"], "Total"),
    ],
)
def test_a_misread_column_is_named_and_its_cell_quoted(cells, quoted):
    frame = pd.read_csv(io.StringIO("\n".join(["level", *cells])))
    with pytest.raises(ValueError, match=f"'level'.*'{quoted}'"):
        ess(frame)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "no values"),
        ([1.0, 2.0, 4.0], {}, "too few"),
        (X.reshape(4, 100), {}, "Rows are times"),
        (X.reshape(100, 2, 2), {}, "shape"),
        (X + 1j, {}, "complex"),
        (X, {"method": "fast"}, "method"),
        (X, {"time": DAYS[:9]}, "9 values"),
        (X, {"time": DAYS.where(ORDER > 0)}, "NaT"),
        (X, {"time": DAYS.strftime("%d/%m/%y")}, "two digits"),
        (pd.DataFrame({"x": X}), {"time": "day"}, r"'day'.*\['x'\]"),
        (pd.DataFrame({"x": X}), {"by": "site"}, "'site'"),
        (pd.DataFrame({"from": DAYS, "to": DAYS, "x": X}), {}, "time="),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        ess(data, **options)


@pytest.mark.parametrize("first", ["2020-01-01", "north"])
def test_rows_split_at_their_decimal_commas_are_refused(first):
    frame = pd.read_csv(io.StringIO("key;x\n" + f"{first};3,5\n" * 20))
    with pytest.raises(ValueError, match=f"'{first};3'"):
        ess(frame)


@pytest.mark.parametrize("sep", [";", "\t"])
@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.parametrize("first", [DAYS, range(400), ["north"] * 400])
def test_a_file_read_with_the_wrong_separator_names_the_right_one(sep, decimal, first):
    text = pd.DataFrame({"day": first, "x": X}).to_csv(sep=sep, decimal=decimal, index=False)
    for options in {}, {"time": "day"}:
        with pytest.raises(ValueError, match=re.escape(f"sep={sep!r}")):
            ess(pd.read_csv(io.StringIO(text)), **options)


def test_a_rare_repeated_time_is_averaged_with_a_note():
    clean, other = pd.Series(X, DAYS), pd.Series(ar(400, 1), DAYS)[5:]
    extra = pd.Series(X[100] + 3, DAYS[[100]])
    doubled = pd.concat([clean - 3 * (DAYS[100] == DAYS), extra]).sample(frac=1, random_state=0)
    for feature in (
        EffectiveSampleSize,
        lambda x: EffectiveSampleSize(pd.DataFrame({"x": x, "y": x.where(x.index.day > 1)})),
        lambda x: EffectiveSampleSize(pd.concat({"a": x, "b": other}, names=["site"]), by="site"),
        ssp.trend_test,
        lambda x: ssp.mean_test(x, other),
        lambda x: ssp.mean_test(x[x.index > DAYS[300]], x[x.index <= DAYS[300]]),
        lambda x: ssp.correlation_test(x, other),
    ):
        found, expected = feature(doubled), feature(clean)
        assert np.ravel(found.conf_int()) == pytest.approx(np.ravel(expected.conf_int()))
        assert "repeated times (1) were averaged" in " ".join(found.summary().split())
    windows = ess(doubled, window=90).dropna().sort_index()
    pd.testing.assert_series_equal(windows, ess(clean, window=90).dropna(), check_freq=False)


def test_many_repeated_times_are_no_slip():
    series = pd.Series(X, DAYS)
    with pytest.raises(ValueError, match="panel"):
        ess(pd.concat([series, series[:5]]))
    with pytest.raises(ValueError, match="panel"):
        ssp.correlation_test(pd.concat([series, series[:5]]), series)


@pytest.mark.parametrize("year", ["1990", "2060"])
def test_a_stray_date_changes_little(year):
    e = EffectiveSampleSize(pd.Series([*X, 0], [*DAYS, pd.Timestamp(year)]))
    assert e.ess == pytest.approx(ess(X), rel=0.1)


def test_a_footer_without_time_or_value_is_no_fault():
    assert ess(pd.Series([*X, np.nan], [*DAYS, pd.NaT])) == pytest.approx(ess(X))


def plain(data, **options):
    """Leave cycles alone, which are found more readily with a calendar than without."""
    return ess(data, seasons=None, **options)


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
class TestRealFiles:
    def test_tromso_is_out_of_order(self, real_data):
        path = real_data / "metno_tromso_daily.csv"
        with pytest.raises(ValueError, match="holds '-'"):
            plain(pd.read_csv(path, sep=";").iloc[:, 2:4])
        read = {"sep": ";", "decimal": ",", "na_values": "-", "dayfirst": True}
        frame = pd.read_csv(path, parse_dates=[2], **read).iloc[:, 2:]
        clean = frame[:-1].set_index(frame.columns[0]).sort_index().asfreq("D")
        assert plain(frame).tolist() == pytest.approx(plain(clean.to_numpy()))

    def test_prices_repeat_an_hour(self, real_data):
        read = {"sep": ";", "decimal": ",", "parse_dates": True, "dayfirst": True, "index_col": 0}
        prices = pd.read_csv(real_data / "smard_prices_2024q4_hourly.csv", **read).iloc[:, 1]
        assert plain(prices) == pytest.approx(plain(prices.groupby(level=0).mean()))
        assert plain(prices.tz_localize("Europe/Berlin", ambiguous="infer")) == plain(
            prices.to_numpy()
        )

    def test_yields_run_backwards_over_business_days(self, real_data):
        frame = pd.read_csv(real_data / "treasury_yields_2000.csv", parse_dates=["Date"])
        assert plain(frame).tolist() == pytest.approx(plain(frame.iloc[::-1, 1:].to_numpy()))

    def test_wind_has_gaps_of_both_kinds(self, real_data):
        frame = pd.read_csv(real_data / "fmi_kotka_wind_10min.csv", na_values="-")
        days = pd.to_datetime(frame.iloc[:, :3].set_axis(["year", "month", "day"], axis=1))
        wind = frame.iloc[:, -1].set_axis(days + pd.to_timedelta(frame["Time"] + ":00"))
        assert plain(wind) == pytest.approx(plain(wind.asfreq("10min").to_numpy()))

    def test_electricity_is_a_stacked_panel(self, real_data):
        frame = pd.read_csv(real_data / "eia_iowa_electricity_long.csv", parse_dates=["year"])
        with pytest.raises(ValueError, match="panel"):
            plain(frame)
        wide = frame.pivot(index="year", columns="source", values="net_generation")
        assert plain(frame, by="source").to_dict() == pytest.approx(plain(wide).to_dict())
