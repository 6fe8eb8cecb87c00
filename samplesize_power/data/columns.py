"""Read columns of any type as floats, and say what keeps one from being numbers."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from samplesize_power._types import Array

#: The start of a date as people write it.
DATE = re.compile(
    r"\s*(\d{1,4}([./-])\d{1,2}\2\d{1,4}|\d{4}-?Q\d|\d{4}-\d\d$|(\d\d?[ -])?"
    r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[ -]\d)"
)
PARSE_DATES = (
    "Parse them with read_csv(parse_dates=[...], date_format=...) or pandas.to_datetime(format=...)"
)
#: Text that stands for numbers, and the options of read_csv that read it.
_SPELLINGS = {
    r"[-+]?[1-9]\d{0,2},\d{3}": "decimal=',' (or thousands=',', if that is its meaning)",
    r"[-+]?\d*,\d+([eE][-+]?\d+)?": "decimal=','",
    r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?": "thousands=','",
    r"[-+]?\d{1,3}(\.\d{3})+(,\d*)?": "decimal=',', thousands='.'",
    r".*;.*\d.*": "sep=';'",
    r".*\t.*\d.*": r"sep='\t'",
    r".*\|.*\d.*": "sep='|'",
    r"[^\w\s]{0,3}\s?\d[\d.,\s']*\D{0,6}": "converters=...",
}


def as_pandas(data: Any) -> Any:
    """Return data as a Series, a DataFrame, or an array with one row an observation."""
    if isinstance(data, pd.Series | pd.DataFrame):
        return data
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    if isinstance(data, Mapping):
        return pd.DataFrame(data)
    if type(data).__module__.startswith("polars"):  # whose to_pandas needs pyarrow
        if hasattr(data, "get_columns"):
            return pd.DataFrame({column.name: column.to_numpy() for column in data.get_columns()})
        if hasattr(data, "to_numpy"):
            return pd.Series(data.to_numpy(), name=data.name or None, copy=False)
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    array = np.asarray(data)
    if not array.ndim:
        raise TypeError(f"The data must be a sequence or a table, not {type(data).__name__}.")
    return pd.DataFrame(array) if array.dtype.names else array


def read_columns(data: Any) -> tuple[Array, dict[int, str]]:
    """Return floats of shape ``(n, k)``, perhaps a view, and the fault of each column of NaN."""
    if data.ndim > 2:
        raise ValueError(
            f"The data have shape {data.shape}. Give one row a time and one column a series."
        )
    if isinstance(data, np.ndarray):
        if data.dtype.kind in "fiub":
            values = data.astype(float, copy=False)
            return values if data.ndim == 2 else values[:, None], {}
    elif data.ndim == 1 and data.dtype.kind in "fiub":
        return data.to_numpy(float, na_value=np.nan)[:, None], {}
    frame = pd.DataFrame(data)
    numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes.tolist()], dtype=bool)
    if numeric.all():
        return frame.to_numpy(float, na_value=np.nan), {}
    values, faults = np.full(frame.shape, np.nan, order="F"), {}
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    for position in np.flatnonzero(~numeric).tolist():
        try:
            values[:, position] = _as_numbers(frame.iloc[:, position])
        except ValueError as fault:
            faults[position] = str(fault)
    return values, faults


def _as_numbers(column: pd.Series) -> Array:
    if column.dtype.kind == "m":
        raise ValueError("it holds durations. Convert them with .dt.total_seconds()")
    if column.dtype.kind in "Mc":
        raise ValueError(f"it holds {column.dtype} values, not real numbers")
    cells = column.astype(object).where(column.notna(), np.nan)
    try:
        return cells.to_numpy(float)
    except (TypeError, ValueError):
        raise ValueError(_explain_text(cells.dropna())) from None


def explain_dates(texts: Any) -> str:
    """Say what to do about dates that are still text."""
    last = str(texts.array[-1])
    if not DATE.match(last) and not pd.isna(texts.array[-1]):
        return (
            f"dates and then {last[:60]!r}, so they set no order. If that row is a total or a "
            "note, leave it out with read_csv(skipfooter=...)"
        )
    return f"dates as text, such as {str(texts.array[0])!r}, which set no order. {PARSE_DATES}"


def _explain_text(cells: pd.Series) -> str:
    """Name the first cell that is no number, and the options of read_csv that would mend it."""
    distinct = pd.Series(cells.map(str).unique())
    texts = distinct[pd.to_numeric(distinct, errors="coerce").isna()].head(1000).tolist()
    if not texts:
        return f"it holds {type(cells.iloc[0]).__name__} values, not real numbers"
    options: dict[str, str] = {}
    markers = []
    for text in texts:
        found = (fix for form, fix in _SPELLINGS.items() if re.fullmatch(form, text[:99].strip()))
        if option := next(found, None):
            options.setdefault(option, text)
        else:
            markers.append(text)
    if DATE.match(texts[0]) and not any(option.startswith("sep") for option in options):
        return f"it holds {explain_dates(cells)}"
    wordy = any(len(marker) > 3 or marker.isalpha() for marker in markers)
    if wordy and not options and len(texts) == min(len(distinct), 1000):
        return (
            f"it holds text, such as {texts[0][:60]!r}, and no numbers. Leave it out or, if it "
            "tells series apart, name it in EffectiveSampleSize(data, by=...)"
        )
    fixes = [max(options, key=_rank)] if options else []
    example = options[fixes[0]] if fixes else markers[0]
    if markers and not (fixes and fixes[0].startswith("sep")):
        fixes.append(f"na_values={[marker[:60] for marker in markers[:5]]}")
    ends = {str(cells.iloc[0]): "skiprows=", str(cells.iloc[-1]): "skipfooter="}
    alone = example in ends and len(markers) == 1 and not options and (cells == example).sum() == 1
    stray = f", or {ends[example]} if that row is no data" if alone else ""
    return (
        f"it holds the text {example[:60]!r} where a number should be. Read the file with "
        f"read_csv({', '.join(fixes)}){stray}"
    )


def _rank(option: str) -> tuple[bool, int]:
    """Prefer the spelling that explains most: later ones include or settle the earlier."""
    return not option.startswith("converters"), list(_SPELLINGS.values()).index(option)
