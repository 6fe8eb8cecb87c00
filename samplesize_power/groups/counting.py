"""The power of a score test on two counts, summed over every pair that they may come to."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Array, Flags, Floats
from samplesize_power.groups.refined import RefinedModel
from samplesize_power.model.estimate import TWO_GROUP_DOMAINS, Sampling
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.certified import first_by_halves
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, Rule, domain_of, round_up
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where

#: From this many events in each arm, the normal law is good to about 0.015.
_FEW = 50
#: A level up to this multiple of alpha is let stand, so that the test stays the usual one.
_TOLERATED = 1.2
#: Counts are followed this many standard deviations out, and in at most so many bins.
_REACH, _MOST_VALUES = 7, 200
#: A count this large, which only a search passes through, is as good as its mean.
_SURE = 1e12


def _in_steps(name: str) -> Rule:
    def rule(d: Design) -> Domain:
        return domain_of(name, TWO_GROUP_DOMAINS, d)._replace(steps=d.method != "textbook")

    return rule


COUNT_DOMAINS = {**TWO_GROUP_DOMAINS, "alpha": _in_steps("alpha"), "ratio": _in_steps("ratio")}


class Outcomes(NamedTuple):
    """The values that a figure may take, and their chances."""

    values: Array
    chances: Array


class CountedModel(RefinedModel):
    """A model whose test is the score test on each arm's mean count."""

    def _mean(self, d: Design, effect_size: Floats | None = None) -> Floats:
        """Give a treated subject's mean count under an effect. With none, give a control's."""
        raise NotImplementedError

    def _variance(self, d: Design, mean: Floats) -> Floats:
        """Give the variance of a subject's count."""
        raise NotImplementedError

    def _cdf(self, d: Design, total: Array, nobs: Floats, mean: Floats) -> Array:
        """Give the distribution function of an arm's count."""
        raise NotImplementedError

    def _events(self, d: Design, mean: Floats) -> Floats:
        """Give the number of Poisson events that a subject is as far from normal as."""
        raise NotImplementedError

    def _score(
        self, d: Design, mean1: Floats, mean2: Floats, noise: Floats = 0.0
    ) -> tuple[Floats, Floats]:
        """Give the test's numerator and its standard error, in the effect's units.

        Where the means do not settle that error, `noise` is a normal deviate for the rest of it.
        """
        raise NotImplementedError

    def _noise(self, d: Design) -> Outcomes:
        """Give the deviates over which to average one design's test."""
        return Outcomes(np.zeros(1), np.ones(1))

    def _large_sample(self, d: Design) -> Sampling:
        # The delta method. Both errors fall as one over root n, so one huge size serves all.
        huge, means = d.replace(nobs1=_SURE), [self._mean(d, d.effect_size), self._mean(d)]
        distance, error = self._score(huge, *means)
        variance: Floats = 0.0
        for arm, share in enumerate([1.0, d.ratio]):
            spread, moved = self._variance(d, means[arm]), means.copy()
            moved[arm] = means[arm] + (step := 1e-3 * clip(spread, 0.0, means[arm]))
            farther, wider = self._score(huge, *moved)
            slope = (farther - distance * wider / error) / step
            variance = variance + where(spread > 0, slope**2 * spread / share, 0.0)
        error = error * np.sqrt(_SURE / d.nobs1)
        return Sampling(np.sqrt(variance / d.nobs1), null_std_error=error)

    def _is_small(self, d: Design) -> Flags:
        # The effect has no say, so that at each size a larger one has more power.
        d = _whole(d)
        small = d.nobs1 * d.ratio * self._events(d, self._mean(d)) < _FEW
        for null, _ in self._sides(d):
            small = small | (d.nobs1 * self._events(d, self._mean(d, null)) < _FEW)
        return small

    def _true_power(self, d: Design) -> Floats:
        power = self._normal_power(d)
        if not anywhere(small := self._is_small(d)):
            return power
        return where(small, d.apply(lambda rows: rows.each(self._summed_power), small), power)

    def _normal_power(self, d: Design) -> Floats:
        return self._power_by(self._large_sample, d)

    def _summed_power(self, d: Design) -> Floats:
        evidence, chances = self._outcomes(d, d.effect_size)
        return min(chances[evidence > self._held(d)[0]].sum(), 1.0)

    def _threshold(self, d: Design) -> tuple[Floats, Floats]:
        return d.each(lambda row: self._held(row)[0]), d.each(lambda row: self._held(row)[1])

    def _held(self, d: Design) -> tuple[float, float]:
        """Return one design's critical value and its level, with the control at its baseline."""
        under_null = [self._outcomes(d, null) for null in {null for null, _ in self._sides(d)}]

        def level(critical: float) -> float:
            return max(chances[evidence > critical].sum() for evidence, chances in under_null)

        critical = -ndtri(d.alpha / self._tails(d))
        if level(critical) > _TOLERATED * d.alpha:
            critical = max(_cut(outcomes, critical, d.alpha) for outcomes in under_null)
        return critical, level(critical)

    def _beyond(self, d: Design, z: Array) -> Array:
        statistic, chances = self._outcomes(d.replace(alternative="larger"), d.effect_size)
        return (statistic >= z[:, None]) @ chances

    def _evidence(self, d: Design, mean1: Floats, mean2: Floats, noise: Floats = 0.0) -> Floats:
        """Return a z that is large where the test rejects, or NaN if the outcomes are all alike."""
        if self._tails(d) == 2:
            distance, error = self._score(d, mean1, mean2, noise)
            return magnitude(distance) / error
        z = [
            sign * np.divide(*self._score(d.replace(null=null), mean1, mean2, noise))
            for null, sign in self._sides(d)
        ]
        return np.minimum(z[0], z[-1])

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        """Tabulate the evidence of one design, with its arms as whole as a plan makes them."""
        d = _whole(d)
        treated = self._arm(d, d.nobs1, self._mean(d, effect_size))
        control = self._arm(d, np.round(d.nobs1 * d.ratio), self._mean(d))
        noise = self._noise(d)
        z = self._evidence(d, treated.values[:, None], control.values, noise.values[:, None, None])
        chances = np.outer(noise.chances, np.outer(treated.chances, control.chances))
        return Outcomes(np.where(z == z, z, 0.0).ravel(), chances.ravel())

    def _arm(self, d: Design, nobs: Floats, mean: Floats) -> Outcomes:
        """Tabulate an arm's mean count."""
        variance = self._variance(d, mean)
        if not nobs * variance > 0 or nobs * self._events(d, mean) > _SURE:
            return Outcomes(np.array([mean]), np.ones(1))
        # The second term is for the long tail of a count with few events.
        reach = _REACH * (np.sqrt(nobs * variance) + max(variance / mean, 1))
        first, last = np.floor(clip(nobs * mean - reach, 0.0, np.inf)), np.ceil(nobs * mean + reach)
        width = np.ceil((last - first + 1) / _MOST_VALUES)
        starts = first + width * np.arange(np.ceil((last - first + 1) / width))
        chances = np.diff(self._cdf(d, starts[1:] - 1, nobs, mean), prepend=0, append=1)
        possible = chances > 0
        return Outcomes((starts[possible] + (width - 1) / 2) / nobs, chances[possible])

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if question != "power" or unknown != "nobs1" or not self._knows_law:
            return None
        inquiry = replace(self._inquiry(question), formula=self._normal_power)
        root = inquiry.by_rays(unknown, d)
        if not anywhere(small := self._is_small(d.replace(nobs1=root))):
            return root
        return where(small, d.apply(lambda rows, x: rows.each(self._size, x), small, root), root)

    def _size(self, d: Design, start: float) -> float:
        """Return the size of one design whose power rises in a sawtooth."""
        least = round_up(domain_of("nobs1", self._domains, d).low)
        return first_by_halves(partial(self._suffices, d), start, float(least))

    def _suffices(self, d: Design, nobs1: float) -> bool:
        return bool(self._true_power(d.replace(nobs1=np.float64(nobs1))) >= d.power)


def _whole(d: Design) -> Design:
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
