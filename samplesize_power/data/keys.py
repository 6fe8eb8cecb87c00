"""Find what ``time=``, ``by=`` and ``groups=`` stand for: a column, a level, or a value a row."""

from collections.abc import Hashable
from typing import TypeAlias

import pandas as pd

from samplesize_power._types import Data, Integers
from samplesize_power.data.columns import Tabular, as_pandas, has_labels, index_of, wrong_separator

#: The name of a column or an index level, a list of names, or one value a row.
Key: TypeAlias = Hashable | Data
#: A longer list is taken for one key a row, not for the names of columns.
_MOST_KEYS = 20


def is_name(key: object) -> bool:
    """Tell a column's name from values."""
    return pd.api.types.is_scalar(key) or (isinstance(key, tuple) and len(key) < 8)


def key_for(data: object, key: Key) -> Key:
    """Strip a key of its labels if the rows have none of their own to match them with."""
    if has_labels(data):
        return key
    if isinstance(key, list) and len(key) <= _MOST_KEYS:
        return [key_for(data, each) for each in key]
    # An index keeps the key's name, and has no labels by which a longer key could pass.
    return pd.Index(key, dtype=key.dtype) if isinstance(key, pd.Series) else key


def column_of(data: Tabular, key: object, argument: str) -> pd.Series | pd.Index:
    """Return the column or index level that `key` names, or `key` with a value for each row."""
    index = index_of(data)
    if is_name(key) and not (isinstance(key, tuple) and len(key) == len(data)):
        columns = list(getattr(data, "columns", ()))
        if isinstance(data, pd.DataFrame) and columns.count(key) == 1:
            return data[key]
        if key in index.names:
            return index.get_level_values(key)
        names = [name for name in (*columns, *index.names) if name is not None]
        cause = f", {unsplit}" if (unsplit := wrong_separator("".join(map(str, names)))) else "."
        raise ValueError(
            f"{argument}={key!r} must name one column or index level, "
            f"but the data have {names[:20] or 'no names'}{cause}"
        )
    column = as_pandas(key)
    if column.shape[1:] not in ((), (1,)):
        raise ValueError(f"{argument} must have one value a row, but has shape {column.shape}.")
    if not isinstance(column, pd.Series):
        column = pd.DataFrame(column, copy=False).iloc[:, 0].rename(None)
    if has_labels(data) and has_labels(key) and not column.index.equals(index):
        if not column.index.is_unique or not index.isin(column.index).all():
            raise ValueError(f"The labels of {argument} do not match those of the data.")
        return column.reindex(index)
    if len(column) != len(data):
        raise ValueError(f"{argument} has {len(column):,} values, but the data {len(data):,} rows.")
    return column


def split_keys(
    data: Tabular, by: Key, argument: str = "by"
) -> tuple[Tabular, list[pd.Series | pd.Index]]:
    """Return the data without the columns that `by` names, and the keys with a value a row."""
    names = [] if by is None else [by]
    if isinstance(by, list) and len(data) != len(by) <= _MOST_KEYS:
        names = by
    return without(data, names), [column_of(data, name, argument) for name in names]


def without(data: Tabular, keys: list[Key]) -> Tabular:
    """Drop the columns that any of the keys name."""
    if not keys or not isinstance(data, pd.DataFrame):
        return data
    # As in pandas' groupby, a column may stand for its own name.
    names = [k.name if isinstance(k, pd.Series) and k.equals(data.get(k.name)) else k for k in keys]
    return data.drop(columns=[name for name in names if is_name(name) and name in data.columns])


def number_groups(keys: list[pd.Series | pd.Index]) -> tuple[Integers, pd.Index]:
    """Return each row's group and the groups' labels. A missing key is a group like any other."""
    keys = [pd.Series(key, dtype=key.dtype).reset_index(drop=True) for key in keys]
    grouped = pd.Series(0, keys[0].index).groupby(keys, observed=True, dropna=False)
    return grouped.ngroup().to_numpy(), grouped.size().index
