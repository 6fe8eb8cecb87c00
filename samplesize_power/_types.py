"""Names for the kinds of value that pass through the package."""

from collections.abc import Callable, Sequence
from typing import (
    Concatenate,
    Literal,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    overload,
)

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
#: What formulas compute with: a NumPy scalar for one design, a flat array for many.
Floats: TypeAlias = float | Array
#: A condition on `Floats`.
Flags: TypeAlias = bool | np.bool_ | Mask
#: Positions among several series, for one design or for many.
Positions: TypeAlias = int | Integers

Alternative: TypeAlias = Literal["two-sided", "larger", "smaller"]
Kind: TypeAlias = Literal["guaranteed", "exact", "approximate"]


class ArrayLike(Protocol):
    """An array, a Series or a frame, of any library."""

    def __array__(self) -> NDArray[np.generic]: ...


class Sized(Protocol):
    """Anything with rows."""

    def __len__(self) -> int: ...


#: A numeric argument: one number, or many that broadcast.
Values: TypeAlias = float | Sequence[float] | Sequence[Sequence[float]] | ArrayLike
#: Observations, in any of the forms that `data` reads.
Data: TypeAlias = ArrayLike | Sized
#: The answer to a call with many designs, shaped and labelled like its arguments.
Many: TypeAlias = Array | pd.Series | pd.DataFrame

Arguments = ParamSpec("Arguments")
Owner = TypeVar("Owner")


class OneDesign(TypedDict, total=False):
    """The keywords of the solvers, with a number each."""

    effect_size: float | None
    margin: float | None
    nobs: float | None
    nobs1: float | None
    n_events: float | None
    alpha: float | None
    power: float | None
    ratio: float | None
    alternative: Alternative
    df: float | None
    df_num: float | None
    df_denom: float | None
    ncc: float
    ddof: float
    k_groups: float | None
    n_bins: float | None
    vc_dim: float | None
    size: float | None
    max_effect: float | None
    relaxed: bool
    effective: float
    error: float


class Designs(TypedDict, total=False):
    """The keywords of the solvers, with any number of values each."""

    effect_size: Values | None
    margin: Values | None
    nobs: Values | None
    nobs1: Values | None
    n_events: Values | None
    alpha: Values | None
    power: Values | None
    ratio: Values | None
    alternative: Alternative
    df: Values | None
    df_num: Values | None
    df_denom: Values | None
    ncc: Values
    ddof: Values
    k_groups: Values | None
    n_bins: Values | None
    vc_dim: Values | None
    size: Values | None


class Broadcasting(Protocol[Arguments]):
    """A method that gives a number for numbers, and many for many."""

    @overload
    def __call__(self, *args: float | Alternative | None, **kwargs: Unpack[OneDesign]) -> float: ...
    @overload
    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Many: ...


def broadcasts(method: Callable[Concatenate[Owner, Arguments], object]) -> Broadcasting[Arguments]:
    """Tell type checkers that a method's result is shaped like its arguments."""
    return cast(Broadcasting[Arguments], method)
