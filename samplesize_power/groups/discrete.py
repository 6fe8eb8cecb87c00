"""The power and level of a small study, summed over the values that its statistic may take."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.distributions.binomial import TIE
from samplesize_power.groups.law import TOLERATED, LawModel
from samplesize_power.groups.refined import RefinedModel
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.certified import first_by_halves
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import domain_of, in_steps, round_up
from samplesize_power.solving.elementwise import anywhere, where

COUNT_DOMAINS = {**TWO_GROUP_DOMAINS} | {
    name: in_steps(TWO_GROUP_DOMAINS[name], lambda d: d.method != "textbook")
    for name in ("alpha", "ratio")
}


class Outcomes(NamedTuple):
    """The values that a figure may take, and their chances."""

    values: Array
    chances: Array


class TabulatedModel(LawModel):
    """A model that tabulates its statistic where `_is_small`, and else takes it as normal."""

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        """Tabulate one design's evidence: a z that is large where the test rejects."""
        raise NotImplementedError

    def _true_power(self, d: Design, wanted: Floats = 0.0) -> Floats:
        """Return the power or, if that is sure to be under `wanted`, any bound on it that is."""
        if not anywhere(small := self._is_small(d)):
            return self._normal_power(d)
        summed = d.apply(self._summed_powers, small, wanted)
        return where(small, summed, d.apply(self._normal_power, np.logical_not(small)))

    def _summed_powers(self, d: Design, wanted: Floats) -> Floats:
        return d.each(self._summed_power, wanted)

    def _tolerated(self, d: Design) -> float:
        return TOLERATED

    def _toward(self, d: Design, z: Callable[[Floats], Floats]) -> Floats:
        """Return the evidence on the design's sides, from the statistic at a null."""
        sides = self._sides(d)
        if self._tails(d) == 2:
            return np.abs(z(sides[0][0]))
        return reduce(np.minimum, (sign * z(null) for null, sign in sides))

    def _summed_power(self, d: Design, wanted: float) -> Floats:
        evidence, chances = self._outcomes(d, d.effect_size)
        # A stricter test has less power still, so a search need not find it.
        if (plain := chances @ (evidence > self._plain_critical(d))) < wanted:
            return plain
        return np.minimum(chances @ (evidence > self._held(d)[0]), 1.0)

    def _critical_value(self, d: Design) -> Floats:
        return d.each(lambda row: self._held(row)[0])

    def _true_alpha(self, d: Design) -> Floats:
        return d.each(lambda row: self._held(row)[1])

    def _held(self, d: Design) -> tuple[float, float]:
        """Return one design's critical value and its level, with the control at its baseline."""
        under_null = [self._outcomes(d, null) for null in {null for null, _ in self._sides(d)}]

        def level(critical: float) -> float:
            return max(float(chances @ (evidence > critical)) for evidence, chances in under_null)

        critical = float(self._plain_critical(d))
        if (plain := level(critical)) <= self._tolerated(d) * d.alpha:
            return critical, plain
        critical = max(_cut(outcomes, critical, d.alpha) for outcomes in under_null)
        return critical, level(critical)

    def _beyond(self, d: Design, z: Array) -> Array:
        statistic, chances = self._outcomes(d.replace(alternative="larger"), d.effect_size)
        return (statistic >= z[:, None]) @ chances

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if question != "power" or unknown != self._sample.size or not self._knows_law:
            return None
        inquiry = replace(self._inquiry(question), formula=self._normal_power)
        root = inquiry.by_rays(unknown, d)
        if not anywhere(small := self._is_small(d.replace(**{unknown: root}))):
            return root
        return where(small, d.apply(self._size, small, root), root)

    def _size(self, d: Design, start: Floats) -> Floats:
        """Return the sizes of designs whose power rises in a sawtooth."""

        def surplus(d: Design, size: Floats) -> Floats:
            wanted = d.power / TIE  # a batch sums in another order than one design does
            return self._true_power(d.replace(**{self._sample.size: size}), wanted) - wanted

        least = round_up(domain_of(self._sample.size, self._domains, d).low)
        return first_by_halves(lambda size: d.apply(surplus, size > 0, size) >= 0, start, least)


class DiscreteModel(TabulatedModel, RefinedModel):
    """The same for two groups, with a textbook's formula beside it."""


def whole_arms(d: Design) -> Design:
    """Return a design with its arms as whole as a plan makes them."""
    nobs1 = round_up(d.nobs1)
    return d.replace(nobs1=nobs1, ratio=round_up(nobs1 * d.ratio) / nobs1)


def _cut(outcomes: Outcomes, least: float, alpha: float) -> float:
    """Return the least critical value with at most alpha beyond it, halfway between outcomes."""
    beyond = outcomes.values > least
    # Outcomes that differ by rounding alone stay on one side.
    values, which = np.unique(-outcomes.values[beyond].round(9), return_inverse=True)
    spent = np.bincount(which, outcomes.chances[beyond]).cumsum()
    if (kept := spent.searchsorted(alpha, "right")) == len(values):
        return least
    return -(values[kept] + (values[kept - 1] if kept else values[0] - 1)) / 2
