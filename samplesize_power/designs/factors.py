"""The factors of a balanced design, and the part of a table of means that one term explains."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Values
from samplesize_power.data.fields import is_field
from samplesize_power.data.labels import as_floats
from samplesize_power.solving.domains import count, read_number

_LEVELS = count(2, 1e6, whole=True)


class Factors(NamedTuple):
    """Crossed factors, with the number of levels of each, and those that a term involves."""

    levels: dict[str, int]
    term: frozenset[str]

    @property
    def cells(self) -> int:
        """The number of combinations of levels."""
        return prod(self.levels.values())

    @property
    def df(self) -> int:
        """The number of the term's contrasts among these factors."""
        return prod(levels - 1 for name, levels in self.levels.items() if name in self.term)

    @property
    def in_term(self) -> bool:
        """Whether the term involves any of these factors."""
        return not self.term.isdisjoint(self.levels)

    def project(self, rows: Array) -> Array:
        """Centre each row of cells along the term's factors, and average it along the others."""
        table = rows.reshape(len(rows), *self.levels.values())
        for axis, name in enumerate(self.levels, 1):
            mean = table.mean(axis, keepdims=True)
            table = table - mean if name in self.term else np.broadcast_to(mean, table.shape)
        return table.reshape(rows.shape)

    def __str__(self) -> str:
        return " by ".join(f"{name} ({levels} levels)" for name, levels in self.levels.items())


def read_levels(name: str, factors: Mapping[str, int] | None) -> dict[str, int]:
    """Check the factors of one kind."""
    if factors is None:
        return {}
    if not isinstance(factors, Mapping) or not all(isinstance(key, str) for key in factors):
        raise TypeError(
            f"{name} must map each factor's name to its number of levels, as {{'arm': 2}} does, "
            f"not {factors!r}."
        )
    return {key: int(read_number(f"{name}[{key!r}]", n, _LEVELS)) for key, n in factors.items()}


def read_term(term: str | None, between: dict[str, int], within: dict[str, int]) -> frozenset[str]:
    """Return the factors of a term, which is by default the highest interaction."""
    if not (names := [*between, *within]):
        raise ValueError("Give at least one factor, as between={'arm': 2} or within={'visit': 3}.")
    if both := [name for name in between if name in within]:
        raise ValueError(f"The factor {both[0]!r} is both between and within subjects.")
    if term is None:
        return frozenset(names)
    parts = [term] if term in names else [part.strip() for part in str(term).split(":")]
    if not set(parts) <= set(names) or len(set(parts)) < len(parts):
        raise ValueError(
            f"term={term!r} must be one of the factors {', '.join(map(repr, names))}, or several "
            "of them joined by colons."
        )
    return frozenset(parts)


def in_order(means: Values, between: Factors, within: Factors) -> Array:
    """Give a table one axis a factor, in their order, if its labels are named after them."""
    means = means.to_series() if is_field(means) else means
    table, levels = as_floats("means", means), between.levels | within.levels
    axes = means.axes if isinstance(means, pd.Series | pd.DataFrame) else []
    if not {name for axis in axes for name in axis.names} >= set(levels):
        return table
    codes = {
        name: pd.factorize(axis.get_level_values(name))[0][positions]
        for axis, positions in zip(axes, np.indices(table.shape), strict=True)
        for name in levels.keys() & axis.names
    }
    found = {name: int(codes[name].max()) + 1 for name in levels}
    if found != levels or table.size != prod(levels.values()):
        raise ValueError(f"means must have one value for each cell of {levels}, but has {found}.")
    ordered = np.full(list(levels.values()), np.nan)
    ordered[tuple(codes[name] for name in levels)] = table
    return ordered.reshape(between.cells, within.cells)


def term_effects(means: Values, between: Factors, within: Factors) -> Array:
    """Return what a term adds to each cell's mean, with a row a group and a column an occasion."""
    table, shape = in_order(means, between, within), (between.cells, within.cells)
    if table.shape not in (
        shape,
        (prod(shape),),
        (*between.levels.values(), *within.levels.values()),
    ):
        raise ValueError(
            f"means must have a row for each of {shape[0]} groups and a column for each of "
            f"{shape[1]} occasions, but has shape {table.shape}."
        )
    if not np.isfinite(table).all():
        raise ValueError("means has a missing or infinite value. Every cell needs a mean.")
    effects = within.project(between.project(table.reshape(shape).T).T)
    # An absent term must come out as 0, and not as what rounding left of the others.
    return effects * (abs(effects).max() > 1e-14 * abs(table).max())
