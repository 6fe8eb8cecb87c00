"""One question put to one model, as an equation for the solver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from samplesize_power._types import Floats
from samplesize_power.model.hypotheses import Equivalence, Superiority, alternative_of
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, domain_of
from samplesize_power.solving.elementwise import where
from samplesize_power.solving.equation import TINY, Equation, Ray

Question: TypeAlias = Literal["power", "precision"]
_FIRST_TRIES = {"alpha": 0.05, "margin": 0.1}


@dataclass(slots=True)
class Inquiry(Equation):
    """A model's formula for independent data, with what its hypothesis says of the roots.

    The three functions are the model's `_guess`, `_search` and `_reason`, for this question.
    """

    question: Question
    hypothesis: Superiority | Equivalence
    guess: Callable[[str, Design], Floats | None]
    outright: Callable[[str, Design], Floats | None]
    reason: Callable[[str, Design], str | None]

    def rays(self, unknown: str, domain: Domain, design: Design) -> Iterable[Ray]:
        """Give the rays to search, each for the rows that the earlier ones left unsolved."""
        guess, hypothesis = self.guess(unknown, design), self.hypothesis
        if unknown == "effect_size":
            return hypothesis.effect_rays(guess, design)
        first = _FIRST_TRIES.get(unknown, 30.0)
        start = first if guess is None else where(guess > 0, guess, first)
        if self.question == "power" and domain.counts:
            start = where(hypothesis.is_flat(design), TINY, start)  # the cheapest, if any will do
        return (Ray(start, self.slope(domain, design)),)

    def slope(self, domain: Domain, design: Design) -> Floats:
        """Return 1 where more of an unknown brings the target nearer, and -1 where less does."""
        slope = 1.0 if domain.helps else -1.0
        if self.question == "power" and domain.counts:
            return where(self.hypothesis.falls(design), -slope, slope)
        return slope

    def search(self, unknown: str, design: Design) -> Floats | None:
        """Solve outright for an unknown in which the formula is not monotone, or give None."""
        return self.outright(unknown, design)

    def explain(self, unknown: str, design: Design) -> str:
        """Say why one design has no solution, and what it can reach."""
        if reason := self.reason(unknown, design):
            return reason
        text, falls_short = self.limits(unknown, design)
        if not falls_short or self.question != "power":
            return text
        if unknown == "effect_size" and alternative_of(design) == "two-sided":
            domain = domain_of(unknown, self.rules, design)
            if -domain.low > domain.high:
                text += " Only effects above the null were searched."
        cause = self.hypothesis.hopeless(unknown, design)
        return f"{cause} So {text}" if cause else text
