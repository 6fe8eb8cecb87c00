"""The arguments of a call, as formulas see them."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TypeVar, overload

import numpy as np

from samplesize_power._types import Flags, Floats, Integers

#: Long calls are solved in blocks of this many rows, which bounds a formula's temporaries.
BLOCK = 2**14

#: What a design holds for its unknown, and a formula gives for no solution.
UNKNOWN = np.float64("nan")


Result = TypeVar("Result")


def inputs_of(formula: Callable[..., object]) -> tuple[str, ...]:
    """Return the names of a formula's inputs. They are kept on it, since a search asks often."""
    if (names := getattr(formula, "inputs", None)) is None:
        function = getattr(formula, "__func__", formula)
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        names = vars(function)["inputs"] = names[names[:1] == ("self",) :]
    return names


def take_rows(columns: Sequence[Floats], rows: int | np.intp | Integers) -> list[Floats]:
    """Return some rows of each column. A scalar stands for every row."""
    return [column[rows] if isinstance(column, np.ndarray) else column for column in columns]


class Design(SimpleNamespace):
    """A call's arguments and its model's settings, as attributes.

    Numbers are NumPy scalars, or flat arrays of one length with a row for each design. The
    unknown is NaN until it is solved for. Whatever else a formula needs comes as an argument.
    """

    def __getitem__(self, name: str) -> Floats:
        """Return a number whose name is not fixed, such as the unknown."""
        return self.__dict__[name]

    @overload
    def get(self, name: str) -> Floats | None: ...
    @overload
    def get(self, name: str, default: Floats) -> Floats: ...
    def get(self, name: str, default: Floats | None = None) -> Floats | None:
        """Return a number that not every call has."""
        return self.__dict__.get(name, default)

    def pair(self, name: str) -> tuple[Floats, Floats]:
        """Return a setting with two ends, which are held apart so that they broadcast."""
        return self.__dict__[f"{name}[0]"], self.__dict__[f"{name}[1]"]

    def call(self, formula: Callable[..., Result], **offered: object) -> Result:
        """Give a formula the inputs that it names, from those offered or else from the design.

        Any other input takes the formula's default. The name `d` stands for the whole design.
        """
        values, inputs = self.__dict__, {}
        for name in inputs_of(formula):
            if name in offered:
                inputs[name] = offered[name]
            elif name in values:
                inputs[name] = values[name]
            elif name == "d":
                inputs[name] = self
            elif name + "[0]" in values:
                inputs[name] = self.pair(name)
        return formula(**inputs)

    def replace(self, **changes: object) -> "Design":
        """Return a copy with some arguments changed."""
        copy = Design()
        copy.__dict__.update(self.__dict__, **changes)
        assert len(copy.__dict__) == len(self.__dict__), f"{[*changes]} are not all arguments"
        return copy

    def take(self, rows: int | np.intp | Integers) -> "Design":
        """Return some rows. A single position gives a design of scalars."""
        arrays = {k: v[rows] for k, v in self.__dict__.items() if isinstance(v, np.ndarray)}
        return self.replace(**arrays)

    def n_rows(self, *columns: Floats) -> int | None:
        """Return the number of rows, with any further columns, or None if all are scalars."""
        values = (*self.__dict__.values(), *columns) if columns else self.__dict__.values()
        if np.ndarray not in map(type, values):
            return None
        return next(len(value) for value in values if type(value) is np.ndarray)

    def apply(
        self, formula: Callable[..., Floats], wanted: Flags = True, *columns: Floats
    ) -> Floats:
        """Evaluate ``formula(design, *columns)`` on the wanted rows, and give NaN for the rest."""
        n_rows = self.n_rows(*columns)
        if n_rows is None:
            return formula(self, *columns) if wanted else UNKNOWN
        values = np.full(n_rows, np.nan)
        rows = np.flatnonzero(wanted | np.zeros(n_rows, bool))
        if len(rows) == n_rows <= BLOCK and n_rows:
            values[:] = formula(self, *columns)
            return values
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            values[block] = formula(self.take(block), *take_rows(columns, block))
        return values

    def each(
        self, formula: Callable[..., Floats], *columns: Floats, wanted: Flags = True
    ) -> Floats:
        """Do the same for a formula that takes one row at a time."""
        n_rows = self.n_rows(*columns)
        if n_rows is None:
            return np.float64(formula(self, *columns)) if wanted else UNKNOWN
        values = np.full(n_rows, np.nan)
        for row in np.flatnonzero(np.broadcast_to(wanted, n_rows)):
            values[row] = formula(self.take(row), *take_rows(columns, row))
        return values

    def is_complete(self, unknown: str) -> Flags:
        """Return which rows have every argument but the unknown."""
        complete: Flags = np.True_
        for name, value in self.__dict__.items():
            if isinstance(value, np.ndarray) and name != unknown:
                complete = complete & ~np.isnan(value)
        return complete
