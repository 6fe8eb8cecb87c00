"""Sampling without replacement: the effective size of a sample from a finite population."""

from dataclasses import dataclass

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.model.samples import OneSample, Resize
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain
from samplesize_power.solving.elementwise import clip


def at_most_a_census(sizes: Domain, population: Floats | None) -> Domain:
    """Cut a method's sizes to those that a population allows."""
    if population is None:
        return sizes
    note = f"A sample cannot exceed its population. {sizes.note}"
    return sizes._replace(high=np.minimum(sizes.high, population), ends="[]", note=note)


def draws(nobs: Floats, population: Floats | None) -> Floats:
    """Return the number of independent draws that a sample is as good as."""
    if population is None:
        return nobs
    unseen = population - nobs
    serfling, bardenet_maillard = unseen + 1, unseen * (1 + 1 / nobs)
    return nobs * population / np.minimum(serfling, bardenet_maillard)


def size_for(independent: Floats, population: Floats | None) -> Floats:
    """Invert `draws`."""
    if population is None:
        return clip(independent, 1.0, np.inf)
    share = 1 / (1 + population / independent)
    half = share * (population - 1) / 2
    size = np.minimum(share * (population + 1), half + np.sqrt(half**2 + share * population))
    # Next to a census the last digit counts, so err upward.
    return clip(size * (1 + 1e-15), 1.0, population)


@dataclass(frozen=True)
class FiniteSample(OneSample):
    """A sample whose design effect divides its draws, as in surveys, so that a census is exact."""

    least_inflation: float = 1.0

    def effective(self, independent: Resize, d: Design) -> Floats:
        """Return the size of the simple random sample that is as good as this one."""
        if d.population is None:
            return independent(d.nobs)
        nobs = np.minimum(d.nobs, d.population)
        return size_for(draws(nobs, d.population) * independent(nobs) / nobs, d.population)
