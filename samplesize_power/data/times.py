"""Recognise times in any spelling, and find those of a table's rows."""

import re
import warnings
from collections.abc import Hashable
from functools import partial
from itertools import product, starmap
from operator import attrgetter

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format

from samplesize_power.data.columns import Tabular, wrong_separator
from samplesize_power.data.fields import Field, coordinate
from samplesize_power.data.keys import Key, split_keys

TIME_INDEXES = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)
_YEAR = r"(?<!\d)(1[6-9]|2[01])\d\d(?!\d)"
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|(nov|dec)(ember)?)"
)
#: Text that people would take for a date or a time of day. Where pandas cannot read it, it must
#: still not pass for a row's name.
_DATE = re.compile(
    rf"\W*({_YEAR}(?![.,]\d+$)\D{{1,3}}\d{{1,3}}(?!\d)|\d\d?(?P<by>[./-])\d\d?(?P=by)\d\d|\d\d?:\d\d"
    rf"|([a-z]+\W+)?(\d\d?\w*\W*)?{_MONTH}\W*\d|[qwh]?\d\d?\W\D{{0,12}}{_YEAR})",
    re.IGNORECASE,
)
#: Common formats that pandas reads, but does not find by itself.
_UNGUESSED = {"%b %Y", "%B %Y", "%b-%Y", "%m/%Y", "%YM%m", "%d%b%Y"}
_UNGUESSED |= {"%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %I:%M:%S %p"}
#: Numbers from the first of these up to the second could be years.
YEARS = 1700, 2200
TIME_NAMES = ("time", "timestamp", "date", "year", "draw", "step", "iteration", "epoch", "t")
#: The columns from which pandas puts a date together.
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
#: Dates written as one whole number, by its count of digits.
_CODES = {6: ("%Y%m", "%G%V%u"), 7: ("%Y%j",), 8: ("%Y%m%d",), 10: ("%Y%m%d%H",)}
_CODES |= {12: ("%Y%m%d%H%M",), 14: ("%Y%m%d%H%M%S",)}


def split_times(data: Tabular, time: Key = None) -> tuple[Tabular, pd.Index | None, str]:
    """Return the data without columns of dates, the times if any, and where they came from."""
    times, source = None, "the index"
    if time is not None:
        data, times = take_times(data, time)
        source = f"column {time!r}" if isinstance(time, str | int) else "the given times"
    elif not isinstance(data, np.ndarray):
        times = _index_times(data.index)
    dated = date_columns(data)
    if dated and times is None:
        assert isinstance(data, pd.DataFrame)
        names = data.columns[dated].tolist()
        if len(names) > 1:
            raise ValueError(f"The columns {names} all hold times. Name the one to use in time=.")
        source = f"column {names[0]!r}"
        times = read_times(data.iloc[:, dated[0]], f"The {source}")
    return drop_columns(data, dated), times, source


def take_times(data: Tabular, time: Key) -> tuple[Tabular, pd.Index]:
    """Return the data without the columns that `time` names, and the times."""
    data, keys = split_keys(data, time, "time")
    if len(keys) == 1:
        return data, read_times(keys[0])
    parts = {str(key.name).lower(): key.to_numpy() for key in keys}
    try:
        return data, pd.DatetimeIndex(pd.to_datetime(pd.DataFrame({"day": 1} | parts)))
    except ValueError:
        raise ValueError(
            f"The columns {[key.name for key in keys]} make no dates. They must hold numbers, and "
            "be called year, month and perhaps day, hour, minute and second."
        ) from None


def times_along(field: Field, dim: Hashable) -> pd.Index | None:
    """Return the coordinate of a labelled array's time, unless it has none or holds mere names."""
    labels = coordinate(field, dim)
    numbered = dim in field.indexes and labels.dtype.kind in "fiu"
    return read_times(labels, f"The coordinate {dim!r}") if numbered else _index_times(labels)


def date_columns(data: Tabular) -> list[int]:
    """Return the positions of a frame's columns of dates, parsed or not."""
    if not isinstance(data, pd.DataFrame):
        return []
    kinds = enumerate(dtype.kind for dtype in data.dtypes.tolist())
    return [i for i, kind in kinds if kind in "MOU" and holds_times(data.iloc[:, i])]


def dates_across(data: Tabular) -> bool:
    """Tell whether a frame's columns are labelled by times and its rows are not."""
    if not isinstance(data, pd.DataFrame) or data.shape[1] < 8:
        return False
    last = data.columns.get_level_values(-1)
    sample = last[:: len(last) // 12 + 1].astype(str).str.removeprefix("X")  # as R names them
    years = sample.str.fullmatch(rf"\D?{_YEAR}").mean() > 0.8
    return (years or holds_times(sample)) and split_times(data)[1] is None


def drop_columns(data: Tabular, positions: list[int]) -> Tabular:
    """Return a frame without some columns, whose labels may be repeated."""
    if isinstance(data, pd.DataFrame) and positions:
        return data.iloc[:, np.delete(np.arange(data.shape[1]), positions)]
    return data


def holds_times(labels: pd.Index | pd.Series) -> bool:
    """Tell from a few labels whether most are dates or durations, as objects or as text."""
    if labels.dtype.kind in "Mm":
        return True
    if labels.dtype.kind in "fiubc":
        return False
    sample = _sample(labels)
    if infer_dtype(sample) in ("date", "datetime", "datetime64", "period", "timedelta", "time"):
        return True
    dates = [
        _DATE.match(s[:99]) or _formats(s[:99]) if isinstance(s, str) else hasattr(s, "calendar")
        for s in sample
    ]
    return 2 * sum(map(bool, dates)) > len(sample)


def _sample(labels: pd.Index | pd.Series) -> list[object]:
    return [cell for cell in labels.array[:: len(labels) // 12 + 1] if pd.notna(cell) is True]


def _formats(text: str) -> set[str]:
    """Return the formats that pandas finds for a date, with the day or with the month first."""
    with warnings.catch_warnings(action="ignore"):  # pandas warns of an order that does not fit
        found = starmap(guess_datetime_format, product({text, text.title()}, (False, True)))
        forms = set(filter(None, found))
    # Where the year leads, nobody puts the day before the month.
    return {form for form in forms if re.match("(?!.*%Y.*%d.*%m).*%[mbB]", form)}


def read_times(labels: pd.Index | pd.Series, subject: str = "time") -> pd.Index:
    """Return dates, periods, durations or plain numbers, or quote the label that is none."""
    index = labels if isinstance(labels, pd.Index) else pd.Index(labels, dtype=labels.dtype)
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index))
    if isinstance(inferred := index.infer_objects(copy=False), TIME_INDEXES):
        return inferred
    if len(index) and hasattr(index[0], "calendar"):
        return _from_cftime(index)
    if index.dtype.kind == "M":
        return pd.DatetimeIndex(index)
    if index.dtype.kind == "m":
        return pd.TimedeltaIndex(index)
    if (kind := infer_dtype(index)) == "time":
        return pd.to_timedelta(index.map(str, na_action="ignore"))
    if kind == "string" and index.str.fullmatch(r"\d{4}-?Q[1-4]", na=True).all():
        return pd.PeriodIndex(index, freq="Q")
    if holds_times(index):
        cells = index.map(str, na_action="ignore") if kind.startswith("mixed") else index
        return _read_dates(cells, subject)
    return _decode(_all_read(pd.to_numeric(index, errors="coerce"), index, subject))


def _from_cftime(times: pd.Index) -> pd.DatetimeIndex:
    """Put the times of a climate model's calendar on the real one, so that its seasons stay put.

    Days that the model lacks become gaps. Those that it adds to February delay the next by a day or
    two, until months of 31 days have made up for them.
    """
    fields = attrgetter("year", "month", "day", "hour", "minute", "second", "microsecond")
    year, month, day, *clock = np.array(list(map(fields, times))).T
    january, days = (year - 1970).astype("datetime64[Y]"), np.timedelta64(1, "D")
    start = (january + (month - 1).astype("timedelta64[M]")).astype("datetime64[D]")
    if times[0].calendar == "360_day":
        start = np.maximum(start, january + (30 * (month - 1) + (month > 1)) * days)
    ticks = np.array([3600 * 10**6, 60 * 10**6, 10**6, 1]) @ clock
    return pd.DatetimeIndex(start + (day - 1) * days + ticks.astype("timedelta64[us]"))


def _read_dates(cells: pd.Index, subject: str) -> pd.Index:
    """Read dates, if just one reading fits them all."""
    # Offsets that change with the clocks have no time zone in common but UTC.
    parse, sample = partial(pd.to_datetime, errors="coerce", utc=True), _sample(cells)
    forms = ["ISO8601"]
    if parse(sample, format="ISO8601").hasnans:
        forms += sorted(_UNGUESSED.union(*(_formats(str(cell)) for cell in sample)))
    fitting = [form for form in forms if parse(sample, format=form).notna().any()] or forms[:1]
    readings = {form: parse(cells, format=form) for form in fitting}
    best = min(readings, key=lambda form: readings[form].isna().sum())
    times = _all_read(readings[best], cells, subject)
    for form, other in readings.items():
        if other.isna().sum() == times.isna().sum() and not other.equals(times):
            raise ValueError(
                f"{subject} has dates such as {cells[(other.asi8 != times.asi8).argmax()]!r}, in "
                "which either the day or the month could come first. Say which, by "
                f"pandas.to_datetime(..., format={best!r}) or format={form!r}."
            )
    return times.tz_convert(pd.to_datetime(cells[times.notna().argmax()], format=best).tz)


def _all_read(times: pd.Index, cells: pd.Index, subject: str) -> pd.Index:
    if not (unread := times.isna() & cells.notna()).any():
        return times
    cell = str(cells[unread.argmax()])[:60]
    cause = wrong_separator(cell) or (
        "which pandas cannot read as a time. Drop that row if it is a title or a total. Otherwise, "
        "as for a year of two digits, give the format to pandas.to_datetime(..., format=...)."
    )
    raise ValueError(f"{subject} has {cell!r}, {cause}")


def _index_times(index: pd.Index) -> pd.Index | None:
    if isinstance(index, TIME_INDEXES):
        return index
    if isinstance(index, pd.IntervalIndex):
        return _index_times(index.left)
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    dated = [level for level in levels if holds_times(level)]
    if len(dated) > 1:
        raise ValueError("Several index levels hold times. Name the one to use in time=.")
    if dated or _counts_time(index):
        return read_times((dated or levels)[0], "The index")
    # With commas in its numbers, read_csv makes an index of all but a row's last digits.
    if len(index) and re.fullmatch(r".*[;\t]-?[\d.]+", first := str(levels[0][0])[:200]):
        raise ValueError(f"The index has {first!r}, {wrong_separator(first)}")
    return None


def _counts_time(index: pd.Index) -> bool:
    """Tell whether numbers are named for time, or are years or dates; others are mere row ids."""
    if index.dtype.kind == "O" and all(isinstance(s, str) and s.isdecimal() for s in index[:12]):
        index = pd.to_numeric(index, errors="coerce")  # a file's header, after a transpose
    if index.dtype.kind not in "fiu":
        return False
    if str(index.name).lower() in TIME_NAMES:
        return True
    # A slice of a table's row numbers is in order as it stands, one step apart.
    is_plain = isinstance(index, pd.RangeIndex) and index.name is None and index.step == 1
    if is_plain or index.dropna().empty:
        return False
    numbers = index.dropna()
    # A run of ids could pass for weeks or days of the year, so those codes must be named.
    digits = len(f"{numbers[0]:.0f}")
    if digits in _CODES and digits != 7 and are_years(numbers[:1] // 10 ** (digits - 4)):
        return _parse_codes(numbers, _CODES[digits][0]) is not None
    return are_years(numbers)


def are_years(numbers: pd.Index) -> bool:
    """Tell whether numbers could be years, each once."""
    return YEARS[0] <= numbers.min() <= numbers.max() < YEARS[1] and numbers.is_unique


def _decode(numbers: pd.Index) -> pd.Index:
    """Read numbers that stand for dates as dates: 20240131 and 20240201 are not 70 steps apart."""
    whole = numbers.dtype.kind != "f" and not numbers.hasnans
    numbers = numbers.astype(np.int64 if whole else float)
    low, high = numbers.min(), numbers.max()
    if not 1e5 < low <= high < np.inf:
        return numbers
    digits = len(str(int(low)))
    first, last = (number // 10 ** (digits - 4) for number in (low, high))
    if YEARS[0] <= first <= last < YEARS[1]:
        part = (numbers % 100).max() if digits == 6 else 99  # a quarter, a month or a week
        for form in _CODES.get(digits, ()) if part > 4 else ():
            if (times := _parse_codes(numbers, form)) is not None:
                return times
        if part <= 53 and first < last:
            raise ValueError(
                f"Times such as {high:.0f} seem to be the codes of a calendar, but not of months "
                "or ISO weeks. Give them as dates or periods."
            )
    for unit, per_second in {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}.items():
        if 1e8 < low / per_second <= high / per_second < 4e9:  # Unix time, from 1973 to 2096
            return pd.to_datetime(numbers, unit=unit, utc=True)
    return numbers


def _parse_codes(numbers: pd.Index, form: str) -> pd.DatetimeIndex | None:
    # Most numbers are no such code, which a few of them show.
    if len(numbers) > 999 and _parse_codes(numbers[:: len(numbers) // 99], form) is None:
        return None
    if (numbers % 1 > 0).any():
        return None
    texts = numbers.fillna(0).astype(np.int64).astype(str) + "1" * form.endswith("%u")
    times = pd.to_datetime(texts, format=form, errors="coerce")
    return None if (times.isna() & numbers.notna()).any() else times
