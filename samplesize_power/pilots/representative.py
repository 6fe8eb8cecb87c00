"""Read the rows that stand for a study which has no data yet, and the model assumed for them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Integers, Mask
from samplesize_power.data.keys import Key, column_of, number_groups
from samplesize_power.data.rows import read_rows
from samplesize_power.pilots.term import Term, read_term
from samplesize_power.solving.domains import REAL, read_number


class Representative(NamedTuple):
    """The regressors of a study, with one entry for each kind of row.

    Attributes
    ----------
    name : str
        That of the coefficient under study.
    regressor, others : ndarray
        Its column, and an orthonormal basis of the other columns.
    coefficient, rest
        Its value among the `params`, and what the other columns add to the linear predictor.
    others_stated : dict
        The other coefficients that are not 0, by name.
    shares : ndarray
        The share of the study that is like each row.
    fixed, strata
        The columns whose values the study allocates, and a number for each set of those values.
    """

    name: str
    regressor: Array
    others: Array
    coefficient: float
    rest: Array
    others_stated: dict[str, float]
    shares: Array
    fixed: list[Hashable]
    strata: Integers


def read_representative(
    formula: str,
    rows: pd.DataFrame,
    term: Term,
    params: Mapping[str, float],
    weights: Key,
    fixed: Sequence[Hashable] | None,
) -> Representative:
    """Build the design of a formula on some rows, or say what is wrong with them."""
    names, exog = _design_matrix(formula, rows)
    shares = _read_shares(rows, weights)
    if not (kept := shares > 0).all():
        rows, exog, shares = rows[kept], exog[kept], shares[kept]
    position, coefficients = _position(term, names, "term"), np.zeros(len(names))
    for name, value in params.items():
        number = read_number(f"params[{name!r}]", value, REAL)
        coefficients[_position(name, names, "params")] = number
    _check_rank(exog, names)
    others = np.delete(exog, position, axis=1)
    fixed = _factors_of(names[position], rows) if fixed is None else list(fixed)
    keys = [column_of(rows, name, "fixed") for name in fixed]
    return Representative(
        names[position],
        exog[:, position],
        np.linalg.qr(others).Q,
        coefficients[position],
        others @ np.delete(coefficients, position),
        {names[i]: coefficients[i] for i in np.flatnonzero(coefficients) if i != position},
        shares,
        fixed,
        number_groups(keys)[0] if keys else np.zeros(len(rows), np.intp),
    )


def _design_matrix(formula: str, rows: pd.DataFrame) -> tuple[list[str], Array]:
    from patsy import EvalEnvironment, NAAction, PatsyError, dmatrix

    class Refusal(NAAction):
        def is_numerical_NA(self, values: Array) -> Mask:
            # On a pandas column, patsy's check takes longer than all the rest of its work.
            return super().is_numerical_NA(np.asarray(values))

    if not isinstance(formula, str):
        raise TypeError(f"formula must be text, such as 'dose + age', not {formula!r}.")
    if rows.empty:
        raise ValueError("rows has no values.")
    # In a narrow integer type, a square or a difference would wrap around.
    narrow = [
        name for name, column in rows.items() if column.dtype.kind in "iu" and not column.hasnans
    ]
    rows = rows.astype(dict.fromkeys(narrow, np.int64))
    try:
        environment = EvalEnvironment([{"np": np}])
        matrix = dmatrix(formula.split("~")[-1], rows, environment, Refusal("raise"))
    except PatsyError as error:
        raise ValueError(
            f"formula={formula!r} cannot be built from rows, whose columns are "
            f"{rows.columns[:30].tolist()}: {error.message}."
        ) from None
    names, exog = matrix.design_info.column_names, np.asarray(matrix, float)
    if not np.isfinite(exog).all():
        raise ValueError(f"{names[np.isfinite(exog).all(axis=0).argmin()]!r} is not finite.")
    return names, exog


def _read_shares(rows: pd.DataFrame, weights: Key) -> Array:
    if weights is None:
        return np.full(len(rows), 1 / len(rows))
    values = read_rows(weights=column_of(rows, weights, "weights")).column("weights")
    if not (values >= 0).all() or not values.any():
        raise ValueError("weights must be numbers of at least 0, and not all of them 0.")
    return values / values.sum()


def _position(term: Term, names: list[str], argument: str) -> int:
    _, row, null = read_term(term, names, argument)
    if null or np.count_nonzero(row) != 1 or row.sum() != 1:
        raise ValueError(
            f"{argument}={term!r} must name one coefficient among {names}. To compare two levels, "
            "make one the reference, as in C(arm, Treatment('b')). A null goes in null=."
        )
    return int(row.argmax())


def _check_rank(exog: Array, names: list[str]) -> None:
    # Each diagonal entry is the part of a column that the columns before it leave.
    left = np.zeros(len(names))
    left[: len(exog)] = abs(np.linalg.qr(exog).R.diagonal())
    if (collinear := left <= 1e-9 * np.linalg.norm(exog, axis=0)).any():
        first = collinear.argmax()
        raise ValueError(
            f"In these rows {names[first]!r} is collinear with {names[:first]}, so no study like "
            "them can estimate it. Give rows in which it varies by itself, such as every "
            "combination of the regressors' values, or drop it from the formula."
        )


def _factors_of(name: str, rows: pd.DataFrame) -> list[Hashable]:
    """Return the columns in a coefficient's name that hold categories, or just two values."""
    name = re.sub(r"\[[^]]*]", "", name)  # a level may be spelt like a column
    return [
        key
        for key, column in rows.items()
        if re.search(rf"(?<!\w){re.escape(str(key))}(?!\w)", name)
        and (
            column.dtype.kind not in "fiu"
            or column.nunique() <= 2
            or re.search(rf"\bC\({re.escape(str(key))}\b", name)
        )
    ]
