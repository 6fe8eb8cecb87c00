"""Functions of a planned size, tabulated around each series' own size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.acf import interpolate
from samplesize_power.dependence.estimands import Stretch
from samplesize_power.solving.elementwise import clip, where

#: From the least size (-1) to the pilot's (0), and then by the log of the size over the pilot's.
_KNOTS = np.r_[np.linspace(-1, 0, 19), np.linspace(0, 4, 17)[1:], np.linspace(4, 20, 9)[1:]]
#: The row of the pilot's own size.
OWN = 18


class Axis(NamedTuple):
    """Where the rows of a table lie. Sizes count from the estimand's origin."""

    origin: float
    unit: float  # the pilot's size
    span: float  # the log of that over the least size

    @classmethod
    def of(cls, estimand: Stretch) -> Self:
        """Return the axis of an estimand."""
        origin, unit = estimand.origin, estimand.nobs - estimand.origin
        return cls(origin, unit, max(np.log(unit / (estimand.least - origin)), 1e-9))

    @property
    def sizes(self) -> Array:
        """The size at each row."""
        return self.origin + self.unit * np.exp(np.where(_KNOTS < 0, _KNOTS * self.span, _KNOTS))


@dataclass(frozen=True, eq=False)
class _Table:
    """A positive function of the size. The last axis of each array is the series."""

    logs: Array
    origin: Array
    unit: Array
    span: Array

    def __call__(self, nobs: Floats, series: Positions) -> Floats:
        ratio = np.log(clip(nobs - self.origin[series], 1e-300, np.inf) / self.unit[series])
        position = where(ratio < 0, clip(ratio / self.span[series], -1.0, 0.0), ratio)
        return np.exp(interpolate(_KNOTS, self.logs, position, series))


class Tables:
    """Gathers `count` positive functions of `width` series. Those never filled give NaN."""

    def __init__(self, count: int, width: int) -> None:
        self._logs, self._axes = np.full((count, len(_KNOTS), width), np.nan), np.ones((3, width))

    def fill(self, series: Positions, axis: Axis, values: Sequence[Floats]) -> None:
        """Set each function of some series, from its values at the sizes of their axis."""
        self._axes.T[series] = axis
        for table, column in zip(self._logs, values, strict=True):
            table[:, series] = np.log(column)

    def functions(self) -> list[_Table]:
        """Return the functions."""
        return [_Table(logs, *self._axes) for logs in self._logs]
