"""Power and precision for a trend or a difference, when the record is made longer."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.dependence.sampling import SamplingCurve
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.pilot import CurveModel, planned_sizes
from samplesize_power.reporting.prose import Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import clip


@dataclass(frozen=True, eq=False, repr=False)
class FollowUp(CurveModel):
    """The named test on `nobs` values. Its `dependence` is what that test found."""

    curve: SamplingCurve = field(repr=False)
    test: str
    effect: str = field(repr=False)  # in words
    notes: tuple[str, ...] = field(repr=False)
    origin: float = field(repr=False)  # the test's null, from which effects count

    _domains: ClassVar = {**CurveModel._domains, "nobs": planned_sizes}

    @property
    def _terms(self) -> Terms:
        effect = self.effect
        if self.origin:
            effect = f"distance of the {effect} from the null of {self.origin:.6g}"
        return Terms(f"t test of the {self.effect}", effect, "values", self.effect)

    @property
    def _name(self) -> str:
        return self.test.partition(",")[0]

    def _make_curve(self) -> SamplingCurve:
        return self.curve

    def _basis(self, question: Question) -> Basis:
        analysis = f"The analysis is {self.test}, on a record with no gaps in its new part."
        return Basis([analysis, *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class LiftFollowUp(FollowUp):
    """The same for a lift."""

    def _adjustments(self, d: Design, question: Question) -> dict[str, Floats]:
        if question == "precision":
            return {}
        higher = 1 + self.origin + clip(d.effect_size, 0.0, np.inf)
        return {"variance at the effect": clip(higher, 1.0, np.inf) ** 2}
