"""A model's fields, checked and converted once so that each call need not."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import NamedTuple, cast

import numpy as np

from samplesize_power._types import Values
from samplesize_power.solving.design import Design, inputs_of
from samplesize_power.solving.domains import Domain, Rule


class Prepared(NamedTuple):
    """The settings of a model, sorted by the work that they leave for a call."""

    ready: dict[str, object]  # single numbers that have passed their check, and options
    arrays: dict[str, Values]  # what must still be broadcast or checked with the arguments
    rules: dict[str, Rule]  # the domains of those and of the arguments, worked out where possible
    solvable: frozenset[str]  # the arguments for which None is a request to solve


def prepare(settings: Mapping[str, Values], domains: Mapping[str, Rule]) -> Prepared:
    """Check the settings that are single numbers, and work out the domains that they fix."""
    known = {k: v for k, v in settings.items() if v is None or k not in domains}
    numbers = {k: v for k, v in settings.items() if k in domains and type(v) in (int, float)}
    known |= {
        name: np.float64(cast(float, value)) for name, value in numbers.items() if value == value
    }
    d, rules = Design(**known), {}
    for name, rule in domains.items():
        if known.get(name.partition("[")[0], name) is None:
            continue
        if not isinstance(rule, Domain) and all(_has(known, each) for each in inputs_of(rule)):
            rule = d.call(rule)
        if name in known and isinstance(rule, Domain):
            rule.check(name, cast(float, known[name]))
        else:
            rules[name] = rule
    return Prepared(
        {name: value for name, value in known.items() if name not in rules},
        {name: value for name, value in settings.items() if name in rules},
        rules,
        frozenset(name for name, rule in rules.items() if not getattr(rule, "optional", False)),
    )


def _has(known: Mapping[str, object], name: str) -> bool:
    return name in known or (f"{name}[0]" in known and f"{name}[1]" in known)


def read_pair(name: str, pair: Iterable[Values]) -> tuple[Values, Values]:
    """Return a copy of a setting with two ends."""
    low: Values | None
    high: Values | None
    try:
        low, high = deepcopy(pair)
    except (TypeError, ValueError):
        low = high = None
    if low is None or high is None:
        raise ValueError(f"{name} must be a pair of numbers (low, high), not {pair!r}.")
    return low, high
