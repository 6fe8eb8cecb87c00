"""The values that an argument may take, and the errors for those it may not."""

from collections.abc import Callable, Collection, Mapping
from math import inf
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from samplesize_power._types import Flags, Floats, Values
from samplesize_power.data.labels import Layout, flatten
from samplesize_power.solving.design import UNKNOWN, Design
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where

ALTERNATIVES = ("two-sided", "larger", "smaller")


class Domain(NamedTuple):
    """An interval, whose ends may differ from row to row.

    Attributes
    ----------
    low, high : float or ndarray
        The ends. NaN stands for an end that waits on the unknown, and rules nothing out.
    ends : str
        Brackets, as in ``"[)"``. A closed end is the answer when it already suffices.
    whole : bool
        Whether only whole numbers are legal.
    counts : bool
        Whether a plan rounds a solved value to whole units.
    helps : bool
        Whether more of it gives more power and precision.
    note : str
        Advice for the message about a value out of range.
    steps : bool
        Whether the formula jumps as it changes. The answer is then the first value that suffices.
    optional : bool
        Whether None is a value, and no request to solve for it.
    """

    low: Floats = -inf
    high: Floats = inf
    ends: str = "()"
    whole: bool = False
    counts: bool = False
    helps: bool = True
    note: str = ""
    steps: bool = False
    optional: bool = False

    def excludes(self, value: Floats) -> Flags:
        """Return which values are illegal. NaN is not."""
        low, high, ends = self.low, self.high, self.ends
        # A closed end is often computed, as 1 / ratio is, so rounding must not rule it out.
        below = value < low - 1e-14 * magnitude(low) if ends[0] == "[" else value <= low
        above = value > high + 1e-14 * magnitude(high) if ends[1] == "]" else value >= high
        return below | above | (value % 1 > 0) if self.whole else below | above

    def check(self, name: str, value: Floats) -> None:
        """Raise a ValueError that names the argument, its first illegal value and the range."""
        if type(value) is np.float64 and not self.whole:
            # The usual case, at a third of the cost.
            low, high = self.low, self.high
            if np.ndarray not in (type(low), type(high)) and low < value < high:
                return
        illegal = self.excludes(value)
        if not anywhere(illegal):
            return
        row = np.argmax(illegal)
        value, low, high = (x.flat[row] for x in np.broadcast_arrays(value, self.low, self.high))
        low, high = where(np.isnan(low), -inf, low), where(np.isnan(high), inf, high)
        message = (
            f"{name}={value:.12g} is out of range: it must be "
            f"{'a whole number ' if self.whole else ''}"
            f"in {self.ends[0]}{low:.12g}, {high:.12g}{self.ends[1]}."
        )
        if high <= 1 < abs(value) <= 100 and low < value / 100 < high:
            # An alpha of 95 is a confidence level, and one of 5 a percentage.
            meant = min(value, 100 - value) if name == "alpha" else value
            message += f" Did you mean {meant / 100:.12g}?"
        raise ValueError(f"{message} {self.note}".rstrip())


#: A domain, or a function that derives it from the arguments that it names.
Rule: TypeAlias = Domain | Callable[..., Domain]

REAL = Domain()
POSITIVE = Domain(0)
NON_NEGATIVE = Domain(0, ends="[)")
PROBABILITY = Domain(0, 1)
CORRELATION = Domain(-1, 1)


def count(
    least: Floats, most: Floats = inf, *, whole: bool = False, helps: bool = True, note: str = ""
) -> Domain:
    """Return the domain of a number of things, such as a sample size."""
    return Domain(least, most, "[)" if most is inf else "[]", whole, True, helps, note)


def domain_of(name: str, rules: Mapping[str, Rule], design: Design) -> Domain:
    """Return the domain of one argument, given the others."""
    rule = rules[name]
    return rule if isinstance(rule, Domain) else design.call(rule)


def in_steps(rule: Rule, when: Callable[[Design], bool] = lambda d: True) -> Rule:
    """Return the same rule for a formula that jumps as the argument changes."""
    return lambda d: (rule if isinstance(rule, Domain) else d.call(rule))._replace(steps=when(d))


def check_design(design: Design, rules: Mapping[str, Rule]) -> None:
    """Check every argument that has a rule, in the order of the rules."""
    arguments = vars(design)
    for name, rule in rules.items():
        if (value := arguments.get(name)) is not None and value is not UNKNOWN:
            (rule if isinstance(rule, Domain) else design.call(rule)).check(name, value)


def read_arguments(rules: Mapping[str, Rule], **arguments: Values) -> tuple[Design, Layout]:
    """Align, broadcast and check numeric arguments outside a model."""
    flat, layout = flatten(arguments)
    check_design(design := Design(**flat), rules)
    return design, layout


def read_number(name: str, value: Values, domain: Domain) -> float:
    """Check an argument that must be a single number."""
    design, layout = read_arguments({name: domain}, **{name: value})
    if layout.shape:
        raise ValueError(f"{name} must be a single number, but has shape {layout.shape}.")
    return float(design[name])


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Check an argument that names one of a few options."""
    if not isinstance(value, str) and np.size(value) > 1:  # type: ignore[arg-type]
        raise ValueError(f"{name} takes one value a call. Make a call for each.")
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not one of {', '.join(map(repr, choices))}.")


def round_up(value: Floats) -> Floats:
    """Round up to a whole number, but not for a root's last digits: 64.0000000001 is 64."""
    return np.ceil(value - clip(1e-11 * magnitude(value), 0.0, 1e-3))


def as_integers(value: Floats) -> Floats:
    """Return whole numbers as integers, unless NaN or a fraction is among them."""
    if type(value) is np.float64:
        return cast(Floats, np.int64(value)) if abs(value) < 2.0**63 and value % 1 == 0 else value
    whole = np.all((value == np.floor(value)) & (magnitude(value) < 2.0**63))
    return cast(Floats, np.asarray(value).astype(np.int64)[()]) if whole else value
