"""Hold a textbook formula's plan to the power that its test really has."""

from dataclasses import replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from samplesize_power._types import Flags, Floats
from samplesize_power.groups.base import TrialModel
from samplesize_power.model.inquiry import Question
from samplesize_power.model.planning import round_design
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, domain_of
from samplesize_power.solving.elementwise import anywhere, where

_SIZES = "nobs1", "ratio"


class CheckedModel(TrialModel):
    """A model whose plans are checked by `_true_power`, which is too dear for every solve."""

    #: The formula's plan stands if its true power is no further below and above the target.
    _tolerance: ClassVar[tuple[float, float]] = (0.01, 0.03)

    def _is_doubtful(self, d: Design) -> Flags:
        """Return which designs the formula may get wrong."""
        return True

    def _true_power(self, d: Design) -> Floats:
        """Return the power of one design in whole observations."""
        raise NotImplementedError

    def _true_powers(self, d: Design, wanted: Flags) -> Floats:
        return d.apply(lambda rows: rows.each(self._true_power), wanted)

    def _confirm(self, question: Question, unknown: str, asked: Design, found: Design) -> Design:
        if question != "power":
            return found
        doubtful = self._is_doubtful(found) & np.isfinite(found.power + found.get(unknown))
        true = self._true_powers(found, doubtful)
        if unknown == "power":
            return found.replace(power=where(doubtful, true, found.power))
        below, above = self._tolerance
        off = (true < asked.power - below) | (true > asked.power + above)
        found = found.replace(power=where(off | (true >= asked.power), true, found.power))
        if not anywhere(off):
            return found

        start = asked if unknown in _SIZES else found.replace(power=asked.power)
        value = start.apply(lambda d: d.each(partial(self._resolve, unknown)), off)
        moved = self._whole(unknown, start.replace(**{unknown: value}))
        # Where no value reaches the target, the formula's stays, beside its true power.
        solved = np.isfinite(value)
        moved.power = self._true_powers(moved, solved)
        names = unknown, *_SIZES, "power"
        return found.replace(**{k: where(solved, moved.get(k), found.get(k)) for k in names})

    def _whole(self, unknown: str, d: Design) -> Design:
        return round_design(self, "power", unknown, d) if unknown in _SIZES else d

    def _resolve(self, unknown: str, row: Design) -> Floats:
        """Solve one design for its true power, which moves in steps as sizes do."""

        @cache
        def power(value: float, nobs1: float, ratio: float) -> Floats:
            return self._true_power(row.replace(**{unknown: value, "nobs1": nobs1, "ratio": ratio}))

        def formula(d: Design) -> Floats:
            d = self._whole(unknown, d)
            return power(d.get(unknown), d.nobs1, d.ratio)

        def stepped(d: Design) -> Domain:
            return domain_of(unknown, self._domains, d)._replace(steps=True)

        rules = {**self._domains, unknown: stepped}
        return replace(self._inquiry("power"), formula=formula, rules=rules).solve(unknown, row)
