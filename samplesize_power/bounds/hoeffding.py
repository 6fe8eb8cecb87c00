"""Hoeffding's inequality, and its refinements for sampling without replacement."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from samplesize_power._types import Floats, Values
from samplesize_power.bounds.base import BOUND_DOMAINS, SIDES, MeanBound, reach, tails, width
from samplesize_power.dependence.base import Dependence
from samplesize_power.model.grammar import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, count
from samplesize_power.solving.elementwise import clip, where


def _worth(d: Design) -> Floats:
    """Return the number of independent draws that the sample is as good as."""
    if d.population is None:
        return d.nobs
    unseen = d.population - d.nobs
    serfling, bardenet_maillard = unseen + 1, unseen * (1 + 1 / d.nobs)
    return d.nobs * d.population / np.minimum(serfling, bardenet_maillard)


def _size(worth: Floats, d: Design) -> Floats:
    """Invert `_worth`."""
    if d.population is None:
        return clip(worth, 1.0, np.inf)
    share = 1 / (1 + d.population / worth)
    half = share * (d.population - 1) / 2
    size = np.minimum(share * (d.population + 1), half + np.sqrt(half**2 + share * d.population))
    # Next to a census the last digit counts, so err upward.
    return clip(size * (1 + 1e-15), 1.0, d.population)


def _sizes(d: Design) -> Domain:
    if d.population is None:
        return count(1)
    return count(1, d.population, note="A sample cannot exceed its population.")


@dataclass(frozen=True, eq=False)
class HoeffdingPower(MeanBound):
    """Guaranteed precision and power for the mean of bounded values, by Hoeffding's inequality.

    The margin and the effect size, a shift of the mean, are in the units of the values.

    Parameters
    ----------
    bounds : (float, float)
        The least and greatest possible value. Either may be array_like.
    n_models : int or array_like
        The number of models scored on the same sample, for all of which the guarantee holds.
    population : int or array_like, optional
        The size of a finite population that is sampled without replacement.
    dependence : Series, DataFrame, array_like, EffectiveSampleSize or float, optional
        Pilot data or a fixed design effect. The result is then approximate.

    Examples
    --------
    >>> HoeffdingPower().solve_precision(margin=0.05, alpha=0.05)
    737.7758...
    >>> HoeffdingPower(population=1000).plan(margin=0.05, alpha=0.05).nobs
    425
    """

    bounds: tuple[Values, Values] = (0, 1)
    n_models: Values = 1
    population: Values | None = None

    _domains: ClassVar = {"population": count(1, whole=True), **BOUND_DOMAINS, "nobs": _sizes}

    def _unit_tail(self, margin: Floats, side: Floats, d: Design) -> Floats:
        worth = _worth(d)
        return where(worth == np.inf, np.float64(0), tails(side) * np.exp(-2 * worth * margin**2))

    def _unit_margin(self, tail: Floats, side: Floats, d: Design) -> Floats:
        return np.sqrt(np.log(tails(side) / tail) / (2 * _worth(d)))

    def _least_size(self, question: Question, d: Design) -> Floats:
        if question == "precision":
            return _size(np.log(2 * d.n_models / d.alpha) / 2 * (width(d) / d.margin) ** 2, d)
        tests = tails(SIDES[d.alternative]) * d.n_models
        needed = np.sqrt(np.log(tests / d.alpha)) + np.sqrt(-np.log1p(-d.power))
        return _size((needed / reach(d)) ** 2 / 2, d)

    def _read_dependence(self, dependence: Any) -> Dependence:
        if self.population is not None:
            raise ValueError(
                "population and dependence exclude each other: a random sample from a finite "
                "population has no order or clusters to depend on. Give one of them."
            )
        return super()._read_dependence(dependence)

    def _dependence_notes(self) -> list[str]:
        if self.population is None:
            return super()._dependence_notes()
        return ["The sample is drawn at random from the population, without replacement."]
