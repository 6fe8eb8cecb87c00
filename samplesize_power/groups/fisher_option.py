"""Fisher's exact test, as an option of the model of two proportions."""

from __future__ import annotations

from typing import Literal, Self

from scipy.stats import fisher_exact

from samplesize_power._types import Alternative, Flags, Floats
from samplesize_power.groups.counting import CountedModel
from samplesize_power.groups.fisher import MOST_IN_ARM, fisher_power, fisher_ratio, fisher_size
from samplesize_power.model.estimate import first_group
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    Domain,
    check_choice,
    count,
)
from samplesize_power.solving.elementwise import where

FISHER_TEST = (
    "The test is Fisher's exact test, scipy's fisher_exact. Its power rises in a sawtooth, and a "
    "solved size is the first from which all larger ones suffice."
)
_FISHER_LIMIT = (
    f"test='fisher' takes up to {MOST_IN_ARM:,} in an arm. For larger studies use test='score'."
)
_SCIPY_SIDES = {"two-sided": "two-sided", "larger": "greater", "smaller": "less"}


def first_arms(ratio: Floats, test: str, alternative: Alternative | None = None) -> Domain:
    """Return the sizes of the treated arm that the test takes."""
    sizes = first_group(2.0, 1.0, ratio)
    if test == "score" or alternative is None:  # a margin involves no test
        return sizes
    most = MOST_IN_ARM / where(ratio > 1, ratio, 1.0)
    return count(sizes.low, most, note=f"{sizes.note} {_FISHER_LIMIT}")


def fisher_pvalue(d: Design) -> float:
    """Return the p-value of one table."""
    table = [[d.count1, d.nobs1 - d.count1], [d.count2, d.nobs2 - d.count2]]
    return fisher_exact(table, _SCIPY_SIDES[d.alternative]).pvalue


class FisherOption(CountedModel):
    """Takes the place of the score test's sums and searches, where `test` is Fisher's."""

    test: Literal["score", "fisher"]

    def __post_init__(self) -> None:
        check_choice("test", self.test, ("score", "fisher"))
        super().__post_init__()
        if self.test == "score":
            return
        if self._is_shifted:
            raise ValueError(
                "Fisher's test is of equal rates only. For null or equivalence use test='score'."
            )
        if not self._knows_law:
            raise ValueError(
                "test='fisher' is exact for independent outcomes, and has no normal formula. With "
                "dependence or method='textbook' use test='score'."
            )

    def _is_small(self, d: Design) -> Flags:
        return d.nobs1 * d.ratio > 0 if self.test == "fisher" else super()._is_small(d)

    def _rises_with_count(self, d: Design) -> Flags:
        return self.test == "score"

    def _summed_power(self, d: Design, wanted: float) -> Floats:
        if self.test == "score":
            return super()._summed_power(d, wanted)
        return fisher_power(d, float(self._mean(d, d.effect_size)))

    def _held(self, d: Design) -> tuple[float, float]:
        if self.test == "score":
            return super()._held(d)
        return float(self._plain_critical(d)), fisher_power(d, d.baseline)

    def _size(self, d: Design, start: Floats) -> Floats:
        if self.test == "score":
            return super()._size(d, start)
        return d.each(fisher_size, self._mean(d, d.effect_size), start)

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if self.test == "fisher" and question == "power" and unknown == "ratio":
            return d.each(fisher_ratio, self._mean(d, d.effect_size))
        return super()._search(question, unknown, d)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if self.test == "score" or question != "power" or unknown not in ("nobs1", "ratio"):
            return None
        limit = f"power={d.power:.6g} is out of reach: {_FISHER_LIMIT}"
        if unknown == "ratio":
            limit = f"power={d.power:.6g} is out of reach with up to {MOST_IN_ARM:,} controls."
        return self._hypothesis.hopeless(unknown, d) or limit

    def _for_looks(self) -> Self:
        if self.test == "fisher":
            raise ValueError(
                "test='fisher' cannot have interim looks, whose bounds are for a z statistic. "
                "Use test='score', whose bounds are raised where events are few."
            )
        return self
