"""Read xarray's arrays and datasets, without importing xarray for those who have none."""

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

Field: TypeAlias = "xr.DataArray | xr.Dataset"


def is_field(data: object) -> TypeGuard[Field]:
    """Tell whether data are a DataArray or a Dataset."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def time_dims(field: Field) -> list[Hashable]:
    """Return the dimensions that could be time: those of dates, else those named for it."""
    dated = [dim for dim in field.dims if field[dim].dtype.kind == "M"]
    named = [dim for dim in field.dims if dim in ("time", "draw")]
    return dated or named or [dim for dim in field.dims if dim != "chain"]


def time_dim(field: Field, dim: Hashable = None, argument: str = "dim") -> Hashable:
    """Return the dimension that is time, or raise an error that lists them."""
    candidates = time_dims(field) if dim is None else [dim]
    if len(candidates) != 1 or candidates[0] not in field.dims:
        raise ValueError(
            f"Name the dimension that is time in {argument}=. The data have {list(field.dims)}."
        )
    return candidates[0]


def field_as_frame(field: Field, dim: Hashable = None) -> pd.Series | pd.DataFrame:
    """Return one row for each step along `dim`, and one column for each series."""
    dim = time_dims(field)[0] if dim is None else dim
    if hasattr(field, "data_vars"):
        parts = {k: field_as_frame(v, dim) for k, v in field.data_vars.items() if dim in v.dims}
        if any(part.ndim > 1 for part in parts.values()):
            parts = {
                key: pd.DataFrame(part.rename(None) if part.ndim == 1 else part)
                for key, part in parts.items()
            }
            parts = {
                key: part.set_axis(part.columns.to_flat_index(), axis=1)
                for key, part in parts.items()
            }
        return pd.concat(parts, axis=1)
    field = field.transpose(dim, ...)
    if field.ndim <= 2:
        return field.to_pandas()
    index, *others = (field.get_index(name).rename(name) for name in field.dims)
    values = field.to_numpy().reshape(len(index), -1)
    return pd.DataFrame(values, index, pd.MultiIndex.from_product(others), copy=False)
