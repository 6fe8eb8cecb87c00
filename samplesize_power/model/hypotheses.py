"""What a test sets out to show, and so where its effects lie and which of them are hopeless."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from samplesize_power._types import Alternative, Flags, Floats
from samplesize_power.solving.certified import MAX_NOBS
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import where
from samplesize_power.solving.equation import Ray

_FIRST_EFFECT = 0.1


def alternative_of(d: Design) -> Alternative:
    """Return a design's `alternative`. A margin, or a test that takes none, has both sides."""
    return getattr(d, "alternative", "two-sided")


def nulls_of(d: Design) -> tuple[Floats, ...]:
    """Return the two limits of equivalence, or else the one null."""
    return (d.get("null", 0.0),) if d.get("equivalence[0]") is None else d.pair("equivalence")


@dataclass(frozen=True)
class Superiority:
    """That the effect differs from a null, on the side that `alternative` names.

    Attributes
    ----------
    name : str
        The setting that holds the null. Without such a setting the null is 0.
    """

    name: str = "null"

    def effect_rays(self, guess: Floats | None, d: Design) -> Iterator[Ray]:
        """Lead away from the null: on the test's side, then for a power under alpha the other."""
        null, side = d.get(self.name, 0.0), -1.0 if alternative_of(d) == "smaller" else 1.0
        distance = np.nan if guess is None else side * (guess - null)
        yield Ray(where(distance > 0, distance, _FIRST_EFFECT), 1.0, null, side)
        if alternative_of(d) != "two-sided":
            yield Ray(where(distance < 0, -distance, _FIRST_EFFECT), -1.0, null, -side)

    def is_flat(self, d: Design) -> Flags:
        """Return where every sample size has the same power."""
        return d.effect_size == d.get(self.name, 0.0)

    def falls(self, d: Design) -> Flags:
        """Return where the target power is met by less data, not by more."""
        return self._looks_away(d) & (d.power <= d.alpha)

    def hopeless(self, unknown: str, d: Design) -> str:
        """Return a sentence on an effect that no data help to detect, or else nothing."""
        null = d.get(self.name, 0.0)
        if unknown != "alpha" and self._looks_away(d):
            return (
                f"effect_size={d.effect_size:.6g} has the wrong sign for "
                f"alternative={d.alternative!r}, which looks for effects "
                f"{'above' if d.alternative == 'larger' else 'below'} {null:.6g}."
            )
        if d.get("power") is not None and d.effect_size == null:
            return f"effect_size={null:.6g} is the null hypothesis, which no sample can detect."
        return ""

    def _looks_away(self, d: Design) -> Flags:
        alternative, null = alternative_of(d), d.get(self.name, 0.0)
        if alternative == "two-sided" or d.get("effect_size") is None:
            return False
        return d.effect_size < null if alternative == "larger" else d.effect_size > null


@dataclass(frozen=True)
class Equivalence:
    """That the effect lies between the two limits of the setting `equivalence`.

    Attributes
    ----------
    peak : callable, optional
        Gives a design's effect of greatest power. By default it is midway between the limits.
    """

    peak: Callable[[Design], Floats] | None = None

    def effect_rays(self, guess: Floats | None, d: Design) -> Iterator[Ray]:
        """Lead from the peak of the power through the upper limit."""
        low, high = d.pair("equivalence")
        peak = (low + high) / 2 if self.peak is None else self.peak(d)
        yield Ray((high - peak) / 2, -1.0, peak)

    def is_flat(self, d: Design) -> Flags:
        """Return where every sample size has the same power: nowhere."""
        return False

    falls = is_flat

    def hopeless(self, unknown: str, d: Design) -> str:
        """Return a sentence on an effect that no data show to be equivalent, or else nothing."""
        low, high = d.pair("equivalence")
        if d.effect_size <= low or d.effect_size >= high:
            return f"effect_size={d.effect_size:.6g} is not inside ({low:.6g}, {high:.6g})."
        return ""


def why_no_exact_size(d: Design, instead: str) -> str:
    """Say why an exact method found no size."""
    limit = f"it takes more than the method's limit of {MAX_NOBS:,} observations. Use {instead}."
    return Superiority().hopeless("nobs", d) or limit
