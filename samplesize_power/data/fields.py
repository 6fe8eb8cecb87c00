"""Read xarray's arrays and datasets, without importing xarray for those who have none."""

import sys
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

import pandas as pd

from samplesize_power._types import Data

if TYPE_CHECKING:
    import xarray as xr

Field: TypeAlias = "xr.DataArray | xr.Dataset"


def is_field(data: object) -> TypeGuard[Field]:
    """Tell whether data are a DataArray or a Dataset."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def out_of_tree(data: Data) -> Data:
    """Return the dataset of a DataTree's node, or the posterior of ArviZ's results."""
    if not (isinstance(data, Mapping) and hasattr(type(data), "groups")):
        return data
    node = data.get("posterior", data)
    return node.to_dataset() if hasattr(type(node), "children") else node


def time_dims(field: Field, chains: object = None) -> list[Hashable]:
    """Return the dimensions that could be time: those of dates, else those named for it."""
    dims = [dim for dim in field.sizes if dim not in ("chain", str(chains))]
    dated = [dim for dim in dims if _dates_along(field, dim)]
    return dated or [dim for dim in dims if dim in ("time", "draw")] or dims


def find_dims(
    field: Field, dim: Hashable, chains: object, argument: str
) -> tuple[Hashable, Hashable]:
    """Return the dimension of time and that of chains, if any, or list those to choose from."""
    dims, candidates = list(field.sizes), time_dims(field, chains) if dim is None else [dim]
    if len(candidates) != 1 or candidates[0] not in dims:
        raise ValueError(f"Name the dimension that is time in {argument}=. The data have {dims}.")
    if chains is None:
        return candidates[0], "chain" if "chain" in dims and dim != "chain" else None
    if not isinstance(chains, Hashable) or chains not in dims or chains == dim:
        raise ValueError(f"chains={chains!r} must name a dimension besides time, among {dims}.")
    return candidates[0], chains


def coordinate(field: Field, dim: Hashable) -> pd.Index:
    """Return the labels along a dimension: its one coordinate of dates, else its index."""
    dates = _dates_along(field, dim)
    return field[dates[0]].to_index() if len(dates) == 1 else field.get_index(dim).rename(dim)


def series_in(dataset: "xr.Dataset", dim: Hashable) -> dict[Hashable, "xr.DataArray"]:
    """Return the variables that hold numbers along a dimension."""
    variables = dataset.data_vars.items()
    found = {k: v for k, v in variables if dim in v.dims and v.dtype.kind in "fiub"}
    if not found:
        raise ValueError(f"The dataset has no variable of numbers along {dim!r}.")
    return found


def field_as_frame(
    field: Field, dim: Hashable, chains: Hashable = None
) -> pd.Series | pd.DataFrame:
    """Return one row a step along `dim` and one column a series, with chains as the last level."""
    import xarray as xr

    if isinstance(field, xr.Dataset):
        parts = [_variable_as_frame(part, dim, chains) for part in series_in(field, dim).values()]
        return pd.concat(parts, axis=1)
    index = coordinate(field, dim)
    if field.ndim == 1:
        return pd.Series(field.to_numpy(), index, name=field.name, copy=False)
    field = field.transpose(dim, ..., *{chains} - {None})
    others = [field.get_index(name).to_flat_index().rename(name) for name in field.dims[1:]]
    columns = others[0] if len(others) == 1 else pd.MultiIndex.from_product(others)
    values = field.to_numpy().reshape(len(index), len(columns))
    return pd.DataFrame(values, index, columns, copy=False)


def _variable_as_frame(variable: "xr.DataArray", dim: Hashable, chains: Hashable) -> pd.DataFrame:
    """Name a dataset's series as in ``theta[a, 2]``, since its variables may differ in shape."""
    if chains is not None and chains not in variable.dims:
        variable = variable.expand_dims([chains])
    frame = pd.DataFrame(field_as_frame(variable, dim, chains))
    levels = [frame.columns.get_level_values(level) for level in range(variable.ndim - 1)]
    chain = [] if chains is None else [levels.pop()]
    cells = [f"{variable.name}[{', '.join(map(str, cell))}]" for cell in zip(*levels, strict=True)]
    names = pd.Index(cells or [str(variable.name)] * frame.shape[1])
    return frame.set_axis(pd.MultiIndex.from_arrays([names, *chain]) if chain else names, axis=1)


def _dates_along(field: Field, dim: Hashable) -> list[Hashable]:
    dated = [k for k, v in field.coords.items() if v.dims == (dim,) and v.dtype.kind == "M"]
    return [dim] if dim in dated else dated
