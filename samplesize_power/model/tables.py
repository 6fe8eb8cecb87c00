"""Plan every combination of some arguments and settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from math import prod
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.model.grammar import Model
from samplesize_power.reporting.report import format_setting

#: A table of more rows is more likely a slip than a question.
MAX_ROWS = 10**6
#: The settings that have settings of their own.
_HOLDERS = "model", "dependence"
#: Every call has one of these, and as arrays they turn no solution from an error into NaN.
_TARGETS = "alpha", "power", "margin"

_HINT = (
    "A table also takes this model's settings: {}. A list holds values to try in turn, so write "
    "one value of several numbers as a tuple."
)

Holder = TypeVar("Holder")


class Tabulates:
    """Gives a `table` to whatever has a ``plan``."""

    @property
    def _core(self) -> Model:
        """The model that reads a call's arguments."""
        raise NotImplementedError

    def table(self, **choices: object) -> pd.DataFrame:
        """Plan every combination of the values given.

        Parameters
        ----------
        **choices
            The keywords of ``plan``, and any of the model's settings, the `icc` of stated clusters
            included. A list gives the values to try, as does an array or a range of numbers.
            Anything else is one value, so write a pair of limits or a `retention` as a tuple.
            `dropout` and `per_day` add the columns `enrolled` and `days`, as ``enrolment`` does.

        Returns
        -------
        DataFrame
            A row for each combination, with the last keyword fastest, and a column for each choice
            and each figure of its plan. A target stays as it was asked for, beside `power_reached`
            or `margin_reached`. A row with no solution is NaN, and has a `reason`.

        Examples
        --------
        >>> from samplesize_power import MeansPower
        >>> table = MeansPower(8).table(effect_size=[3, 4], std=[6, 8], alpha=0.05, power=0.8)
        >>> table.pivot(index="effect_size", columns="std", values="nobs")
        std            6    8
        effect_size
        3            128  226
        4             74  128
        """
        is_option = {"alternative", *_options(self), *(k for k, v in choices.items() if v is None)}
        values = {name: _values(name, x, name in is_option) for name, x in choices.items()}
        if not 0 < (rows := prod(shape := [*map(len, values.values())]) * bool(shape)) <= MAX_ROWS:
            raise ValueError(f"That is {rows:,} combinations. A table has 1 to {MAX_ROWS:,}.")
        grid = pd.DataFrame(np.indices(shape).reshape(-1, rows).T, columns=list(values))
        options, frames = [name for name in values if name in is_option], []
        for _, block in grid.groupby(options) if options else [((), grid)]:
            chosen = {name: values[name][block[name].iloc[0]] for name in options}
            numbers = {
                name: np.asarray(each)[block[name]]
                if len(each) > 1 or name in _TARGETS
                else each[0]
                for name, each in values.items()
                if name not in options
            }
            try:
                frames += _plan_rows(*with_settings(self, chosen), numbers, block.index)
            except (TypeError, ValueError) as error:
                error.add_note(_HINT.format(", ".join(_all_settings(self)) or "none"))
                raise
        found = pd.concat(frames).sort_index(kind="stable")
        shown = {
            name: np.array(_labels(each), object) if name in options else np.asarray(each)
            for name, each in values.items()
            if choices[name] is not None
        }
        shown = {name: each[grid[name].to_numpy()[found.index]] for name, each in shown.items()}
        reached = {name: f"{name}_reached" for name in ("power", "margin") if name in shown}
        found = found.rename(columns=reached).drop(columns=list(shown), errors="ignore")
        return pd.DataFrame(shown).infer_objects().join(found.reset_index(drop=True))


def _setting_names(holder: object) -> list[str]:
    """Name what a holder was built from. A result's fields are findings, and not settings."""
    if not is_dataclass(holder) or hasattr(holder, "_follow_up"):
        return []
    given = (field for field in fields(holder) if field.init and field.repr)
    return [field.name for field in given if not field.metadata.get("is_argument")]


def _all_settings(holder: object) -> Iterator[str]:
    for name in _setting_names(holder):
        yield name
        if name in _HOLDERS:
            yield from _all_settings(getattr(holder, name))


def _options(holder: object) -> Iterator[str]:
    """Name the settings that do not broadcast."""
    names, numbers = _setting_names(holder), getattr(holder, "_domains", {})
    yield from (name for name in names if name not in numbers)
    if "model" in names:
        yield from _options(getattr(holder, "model"))  # noqa: B009


def with_settings(
    holder: Holder, choices: Mapping[str, object]
) -> tuple[Holder, dict[str, object]]:
    """Return a copy with those choices that are its settings, however deep, and the others."""
    names = _setting_names(holder)
    changes = {name: value for name, value in choices.items() if name in names}
    others = {name: value for name, value in choices.items() if name not in names}
    for name in set(_HOLDERS).intersection(names):
        held = changes.get(name, getattr(holder, name))
        changed, others = with_settings(held, others)
        changes |= {} if changed is held else {name: changed}
    if changes and isinstance(holder, Model) and holder._reads_data:
        raise ValueError(
            f"{holder._name} read its data under one {', '.join(changes)}. To vary that, build it "
            "with several values, or build one for each."
        )
    return (replace(holder, **changes) if changes else holder), others  # type: ignore[type-var]


def _plan_rows(
    planner: Tabulates, others: dict[str, object], numbers: Mapping[str, object], rows: pd.Index
) -> list[pd.DataFrame]:
    """Plan the combinations that differ only in numbers, each under the position of its row."""
    if not planner._core._has_rows:
        planner, arguments = with_settings(planner, numbers)
        return [_plan(planner, **others, **arguments)[0].set_axis(rows)]
    # Settings with rows of their own, such as a pilot's columns, are crossed with each combination.
    frames = []
    for k, row in enumerate(rows):
        at = {
            name: x[k] if isinstance(x, np.ndarray) and x.ndim else x for name, x in numbers.items()
        }
        one, arguments = with_settings(planner, at)
        frame, axes = _plan(one, **others, **arguments)
        if axes:
            unnamed = zip(axes, ["label", "column"], strict=False)
            frame = frame.reset_index(names=[axis.name or name for axis, name in unnamed])
        frames.append(frame.set_axis([row] * len(frame)))
    return frames


def _plan(planner: Tabulates, **arguments: object) -> tuple[pd.DataFrame, tuple[pd.Index, ...]]:
    """Tabulate one plan with any enrolment, and give the labels of its designs."""
    rates = {name: arguments.pop(name) for name in ("dropout", "per_day") if name in arguments}
    frame = (plan := getattr(planner, "plan")(**arguments)).to_frame()  # noqa: B009
    if rates:
        enrolment = plan.enrolment(**rates).to_frame().rename(columns={"nobs": "enrolled"})
        frame = frame.join(enrolment.filter(["enrolled", "days"]))
    return frame, plan._layout.axes


def _values(name: str, choice: object, is_option: bool) -> list[object]:
    if not is_option and (axes := np.ndim(cast(Array, choice))):
        if axes > 1:
            raise ValueError(f"{name} must be one value or a flat list of them, to be crossed.")
        return list(cast(Array, choice))
    return choice if isinstance(choice, list) else [choice]


def _labels(options: list[object]) -> list[object]:
    """Return options as a column can hold them, and numbered if they would look alike."""
    labels: list[object] = [
        x if x is None or np.isscalar(x) else format_setting(x) for x in options
    ]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{position}: {label}" for position, label in enumerate(labels)]
