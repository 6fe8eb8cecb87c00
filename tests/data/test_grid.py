"""Every calendar must give each time the step that the clean series has."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.tseries.holiday import USFederalHolidayCalendar

from samplesize_power.data.grid import place

NEW_YORK, BERLIN = "America/New_York", "Europe/Berlin"
WORKDAY = pd.offsets.CustomBusinessDay(holidays=USFederalHolidayCalendar().holidays("2018", "2026"))


def times(freq, n=400, start="2019-01-02", **options):
    return pd.DatetimeIndex(pd.date_range(start, periods=n, freq=freq, **options), freq=None)


def sessions(days, *hours, freq="30min"):
    slots = np.concatenate([pd.timedelta_range(*span, freq=freq) for span in hours])
    return pd.DatetimeIndex((days.to_numpy()[:, None] + slots).ravel())


def jittered(index, seconds):
    noise = np.random.default_rng(0).uniform(-seconds, seconds, len(index))
    return index + pd.to_timedelta(noise, "s")


def steps(index):
    found = place(index).steps
    return np.arange(len(index))[found] if isinstance(found, slice) else found


TRADING = sessions(times(WORKDAY, 300), ("9.5h", "15.5h"))
PLAIN = {
    **{f: times(f) for f in ["250ms", "10min", "h", "7h", "D", "2D", "30D", "W", "2W"]},
    **{f: times(f, 200) for f in ["MS", "ME", "BME", "BMS", "SME", "WOM-3FRI", "QS", "QE", "6MS"]},
    **{f: times(f, 200, "1900") for f in ["YS", "YE"]},
    **{unit: times("ME", 200).as_unit(unit) for unit in ["s", "ms", "us", "ns"]},
    **{f"period {f}": pd.period_range("2001", periods=300, freq=f) for f in "YQMWDh"},
    "five centuries in ns": times("2YS", 270, "1690").as_unit("ns"),
    "4-4-5 months": pd.Timestamp("2000") + pd.to_timedelta(np.cumsum([28, 28, 35] * 70), "D"),
    "hours over clock changes": times("h", 9000, tz=BERLIN),
    "days over clock changes": times("D", tz=BERLIN),
    "local days in UTC": times("D", tz="Europe/London").tz_convert(None),
    "local months in UTC": times("MS", 200, tz="Europe/London").tz_convert("UTC"),
    "six hours by the local clock": times("6h", 2000).tz_localize(BERLIN),
    "durations": pd.timedelta_range(0, periods=300, freq="5s"),
    "jittered minutes": jittered(times("min"), 9),
    "jittered midnights": jittered(times("D"), 100),
    "once a day at any hour": jittered(times("D", start="2020-01-01 12:00"), 36_000),
    "whole numbers": pd.Index(1990 + 5 * np.arange(300)),
    "float seconds": pd.Index(1.7e9 + 0.1 * np.arange(300)),
    "decimal years": pd.Index(np.round(1958 + np.arange(300) / 12, 2)),
}
WITH_CLOSURES = {
    "hours by the local clock": times("bh", 2000).tz_localize(NEW_YORK),
    "business days": times("B"),
    "local business days in UTC": times("B", tz=BERLIN).tz_convert("UTC"),
    "business days as periods": times("B").to_period("D"),
    "Sunday to Thursday": times(pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu")),
    "six days a week": times(pd.offsets.CDay(weekmask="1111110")),
    "Monday, Wednesday, Friday": times(pd.offsets.CDay(weekmask="1010100")),
    "business hours": times("bh", 2000),
    "daytime": sessions(times("D", 60), ("6h", "20h"), freq="h"),
    "lunch break": sessions(times("B", 60), ("9h", "11.5h"), ("12.5h", "15h"), freq="5min"),
    "weekdays round the clock": sessions(times("B", 90), ("0h", "23h"), freq="h"),
}
WITH_HOLIDAYS = {
    "business days": times(WORKDAY, 1000),
    "ten business days": times(WORKDAY, 10, "2019-12-19"),
    "closing times": (times(WORKDAY) + pd.Timedelta("16h")).tz_localize(NEW_YORK),
    "a Saturday session": times(WORKDAY).union([pd.Timestamp("2019-03-02")]),
    "trading hours": TRADING,
    "trading hours, local": TRADING.tz_localize(NEW_YORK),
    "trading hours in UTC": TRADING.tz_localize(NEW_YORK).tz_convert("UTC"),
    "a week of minutes": sessions(times("B", 5), ("9.5h", "16h"), freq="min"),
    "a stray reading": times("D").union([pd.Timestamp("2019-03-02 13:07:11")]),
    "three readings a day": sessions(times("D", 99), ("7h", "21h"), freq="7h"),
}
ALL = PLAIN | WITH_CLOSURES | {f"{name}, with holidays": t for name, t in WITH_HOLIDAYS.items()}


@pytest.mark.parametrize("name", ALL)
def test_a_whole_calendar_has_no_gaps_in_any_order(name):
    order = np.random.default_rng(1).permutation(len(ALL[name]))
    assert_array_equal(steps(ALL[name][order]), order)
    assert_array_equal(steps(ALL[name][::-1]), np.arange(len(order))[::-1])


@pytest.mark.parametrize("share", [0.3, 0.6])
@pytest.mark.parametrize("name", PLAIN | WITH_CLOSURES)
def test_absent_times_stay_gaps(name, share):
    kept = np.random.default_rng(2).random(len(ALL[name])) > share
    kept[60:110] = False
    rows = np.flatnonzero(kept)
    assert_array_equal(steps(ALL[name][rows]), rows - rows[0])


def test_an_absent_week_is_a_gap_among_holidays():
    rows = np.r_[:100, 110:400]
    assert_array_equal(steps(times(WORKDAY)[rows]), rows + (rows > 100))  # and Memorial Day in it


def test_an_early_close_is_a_gap_with_the_holiday_after_it():
    kept = (TRADING < "2019-07-03 13:00") | (TRADING > "2019-07-04")
    strides = np.diff(steps(TRADING[kept]))
    assert strides[strides > 1].tolist() == [1 + 6 + 13]


def test_a_few_absent_calendar_days_are_not_holidays():
    rows = np.delete(np.arange(400), [17, 200, 201])
    assert_array_equal(steps(times("D")[rows]), rows)


def test_the_note_tells_what_was_closed_up():
    assert "1 month" in place(times("ME")).note
    assert "(9) are taken as holidays" in place(times(WORKDAY, 251)).note


@given(st.integers(0, 10**6), st.sampled_from(["min", "h", "D", "W", "ME"]), st.floats(0, 0.6))
def test_values_missing_at_random_never_pass_for_a_calendar(seed, freq, share):
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(rng.random(rng.integers(80, 500)) >= share)
    assert_array_equal(steps(times(freq, 500)[rows]), rows - rows[0])


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_event_times_are_refused_with_a_way_to_resample(unit):
    waits = np.random.default_rng(0).exponential(600, 500) + 1
    events = (pd.Timestamp("2020") + pd.to_timedelta(waits.cumsum(), "s")).as_unit(unit)
    with pytest.raises(ValueError, match=r"no regular grid.*resample\('\d+min'\)"):
        place(events)


@pytest.mark.parametrize("stray", ["1970-01-01", "2262-01-01"])
def test_a_far_off_time_is_named(stray):
    with pytest.raises(ValueError, match=f"{stray}.*stray"):
        place(times("s").union([pd.Timestamp(stray)]))


def test_a_repeated_time_names_both_causes():
    with pytest.raises(
        ValueError, match=r"2019-10-27 02:00.*panel, select one.*autumn clock change"
    ):
        place(times("h", 9000, tz=BERLIN).tz_localize(None))


def test_a_missing_time_is_refused():
    with pytest.raises(ValueError, match="NaT"):
        place(times("D").insert(3, pd.NaT))


@pytest.mark.parametrize(
    ("freq", "words"), [("M", "1 month"), ("2Q", "2 quarters"), ("D", "1 day")]
)
def test_periods_are_described_in_words(freq, words):
    assert place(pd.period_range("2020", periods=30, freq=freq).delete(5)).note.endswith(words)
