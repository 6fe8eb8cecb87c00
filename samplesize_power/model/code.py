"""Write the call that made a plan, so that a reader can repeat it."""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from numbers import Real

import numpy as np

import samplesize_power
from samplesize_power.dependence.design_effects import DesignEffect


def as_code(value: object) -> str | None:
    """Write a setting, a model or a plan as Python; None if it rests on data or on a function."""
    if value is None or isinstance(value, bool | str):
        return repr(value)
    if isinstance(value, Real):
        return f"{value:.15g}" if np.isfinite(float(value)) else f"float('{value}')"
    if isinstance(value, Mapping):
        return _enclosed("{", {f"{key!r}: ": each for key, each in value.items()}.items(), "}")
    if isinstance(value, tuple | list | range):
        return _enclosed("[", [("", each) for each in value], "]")
    if isinstance(value, np.ndarray):
        return as_code(value.tolist())
    if hasattr(value, "_account"):
        return value._account.code
    if isinstance(value, DesignEffect):
        return as_code(value.factor)
    name = getattr(value, "_constructor", type(value).__name__)
    is_public = name.partition(".")[0] in samplesize_power.__all__
    if not (is_dataclass(value) and is_public) or getattr(value, "_reads_data", False):
        return None
    changed = {
        field.name: given
        for field in sorted(fields(value), key=lambda field: field.kw_only is True)
        if field.init and not _is_default(given := getattr(value, field.name), field.default)
    }
    return None if any(key.startswith("_") for key in changed) else as_call(name, changed)


def _is_default(value: object, default: object) -> bool:
    return default is not MISSING and as_code(value) == as_code(default)


def as_call(name: str, keywords: Mapping[str, object]) -> str | None:
    """Write a call with keywords, if all of them can be written."""
    return _enclosed(f"{name}(", [(f"{key}=", each) for key, each in keywords.items()], ")")


def _enclosed(start: str, items: Iterable[tuple[str, object]], end: str) -> str | None:
    parts = []
    for prefix, value in items:
        if (code := as_code(value)) is None:
            return None
        parts.append(prefix + code)
    return start + ", ".join(parts) + end
