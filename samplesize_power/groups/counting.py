"""The power of a score test on two counts, summed over every pair that they may come to."""

from functools import partial, reduce

import numpy as np

from samplesize_power._types import Array, Flags, Floats
from samplesize_power.groups.discrete import DiscreteModel, Outcomes, whole_arms
from samplesize_power.groups.edges import Count, rejection_chances
from samplesize_power.groups.law import TOLERATED
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.hypotheses import nulls_of
from samplesize_power.solving.design import Design, take_rows
from samplesize_power.solving.elementwise import clip, where

#: From this many events in each arm, the normal law is good to about 0.015.
_FEW = 50
#: Counts are followed this many standard deviations out, and in at most so many bins.
_REACH, _MOST_VALUES = 7, 200
#: A count this large, which only a search passes through, is as good as its mean.
_SURE = 1e12
#: The designs whose counts the processor can cache together.
_PIECE = 200


class CountedModel(DiscreteModel):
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

    def _rises_with_count(self, d: Design) -> Flags:
        """Say which designs reject by a z that their binomial or Poisson counts alone settle."""
        return True

    def _excess(self, d: Design, mean: Floats) -> Floats:
        """Give the design effect of an arm with some mean, over that of the control."""
        return 1.0

    def _large_sample(self, d: Design) -> Sampling:
        # The delta method. Both errors fall as one over root n, so one huge size serves all.
        huge, means = d.replace(nobs1=_SURE), [self._mean(d, d.effect_size), self._mean(d)]
        distance, error = self._score(huge, *means)
        variance: Floats = 0.0
        for arm, share in enumerate([1.0, d.ratio]):
            spread, moved = self._variance(d, means[arm]), means.copy()
            moved[arm] = means[arm] + (step := 1e-3 * clip(spread, 0.0, means[arm]))
            farther, wider = self._score(huge, *moved)
            excess = self._excess(d, means[arm])
            slope = (farther - distance * wider / error) / step
            variance = variance + where(spread > 0, slope**2 * spread * excess / share, 0.0)
        error = error * np.sqrt(_SURE / d.nobs1)
        return Sampling(np.sqrt(variance / d.nobs1), null_std_error=error)

    def _is_small(self, d: Design) -> Flags:
        # The effect has no say, so that at each size a larger one has more power.
        d = whole_arms(d)
        small = d.nobs1 * d.ratio * self._events(d, self._mean(d)) < _FEW
        for null, _ in self._sides(d):
            small = small | (d.nobs1 * self._events(d, self._mean(d, null)) < _FEW)
        return small

    def _evidence(self, d: Design, mean1: Floats, mean2: Floats, noise: Floats = 0.0) -> Floats:
        """Return a z that is large where the test rejects, or NaN if the outcomes are all alike."""

        def z(null: Floats) -> Floats:
            return np.divide(*self._score(d.replace(null=null), mean1, mean2, noise))

        return self._toward(d, z)

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        """Tabulate the evidence of one design, with its arms as whole as a plan makes them."""
        d = whole_arms(d)
        noise = self._noise(d)
        most = _MOST_VALUES / np.sqrt(len(noise.values))
        treated = self._arm(d, d.nobs1, self._mean(d, effect_size), most)
        control = self._arm(d, np.round(d.nobs1 * d.ratio), self._mean(d), most)
        z = self._evidence(d, treated.values[:, None], control.values, noise.values[:, None, None])
        chances = (noise.chances[:, None] * treated.chances)[..., None] * control.chances
        return Outcomes(np.where(z == z, z, 0.0).ravel(), chances.ravel())

    def _count(self, d: Design, nobs: Floats, mean: Floats) -> Count:
        total, variance = nobs * mean, nobs * self._variance(d, mean)
        # The second term is for the long tail of a count with few events.
        reach = _REACH * (np.sqrt(variance) + clip(variance / total, 1.0, np.inf))
        most = where(variance < total, np.rint(total**2 / (total - variance)), np.inf)
        first, last = np.floor(clip(total - reach, 0.0, np.inf)), np.ceil(total + reach)
        return Count(total, variance, first, clip(last, 0.0, most))

    def _arm(self, d: Design, nobs: Floats, mean: Floats, most: float) -> Outcomes:
        """Tabulate an arm's mean count, in at most so many bins."""
        _, variance, first, last = self._count(d, nobs, mean)
        if not variance > 0 or nobs * self._events(d, mean) > _SURE:
            return Outcomes(np.array([mean]), np.ones(1))
        width = np.ceil((last - first + 1) / most)
        starts = first + width * np.arange(int(np.ceil((last - first + 1) / width)))
        below = np.concatenate([[0.0], self._cdf(d, starts[1:] - 1, nobs, mean), [1.0]])
        chances = below[1:] - below[:-1]
        possible = chances > 0
        return Outcomes((starts[possible] + (width - 1) / 2) / nobs, chances[possible])

    def _counts(self, d: Design) -> list[Count]:
        """Return the control's count, and the treated arm's under the effect and each null."""
        treated = (self._count(d, d.nobs1, self._mean(d, x)) for x in (d.effect_size, *nulls_of(d)))
        return [self._count(d, np.round(d.nobs1 * d.ratio), self._mean(d)), *treated]

    def _summed_powers(self, d: Design, wanted: Floats) -> Floats:
        """Sum a batch along its edges. Tables are left with bins, scales and stricter tests."""
        if (n_rows := d.n_rows()) is None:
            return super()._summed_powers(d, wanted)
        control, *treated = counts = self._counts(whole := whole_arms(d))
        plain = self._rises_with_count(d) & (self._plain_critical(d) > np.zeros(n_rows))
        for count in counts:
            plain &= (count.variance > 0) & (count.last - count.first < _MOST_VALUES)
        for count in treated:
            plain &= np.abs(count.mean - treated[0].mean) < _MOST_VALUES
        # Designs of like widths go together.
        order = np.where(plain, control.last - control.first, -1).argsort()[n_rows - plain.sum() :]
        power, level = np.full((2, n_rows), np.nan)
        for start in range(0, len(order), _PIECE):
            rows = order[start : start + _PIECE]
            some = [Count(*take_rows(count, rows)) for count in counts]
            power[rows], level[rows] = self._along_edges(whole.take(rows), *some)
        known = (power < wanted) | (level <= TOLERATED * d.alpha)
        return where(known, power, d.apply(super()._summed_powers, ~known, wanted))

    def _along_edges(self, d: Design, control: Count, *treated: Count) -> tuple[Floats, Floats]:
        """Return the power and the level of the plain test."""
        critical, nobs2 = self._plain_critical(d), d.nobs1 * d.ratio

        def under(at: Design, sign: int, treated: Array, control: Array) -> Flags:
            distance, error = self._score(at, treated / d.nobs1, control / nobs2)
            # Arms with no event have a distance and an error of 0, and do not reject.
            return distance <= critical * error if sign > 0 else distance < -critical * error

        sides = [(partial(under, d.replace(null=x), sign), sign) for x, sign in self._sides(d)]
        power, *levels = rejection_chances(control, treated, sides, 2 if self.equivalence else 1)
        return power, reduce(np.maximum, levels)
