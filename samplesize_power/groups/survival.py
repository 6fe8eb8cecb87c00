"""Exponential survival with uniform entry: the events to expect, and the log-rank statistic."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import exprel

from samplesize_power._types import Array, Floats
from samplesize_power.solving.elementwise import clip

_NODES, _WEIGHTS = legendre.leggauss(10)
#: Takes a function's values at the nodes, times their weights, to its integrals up to each.
_WITHIN = legendre.legvander(_NODES, 10) @ legendre.legint(
    np.linalg.inv(legendre.legvander(_NODES, 9)) / _WEIGHTS, lbnd=-1
)
#: The same over two stretches of time, which meet where the study's end starts to censor.
_SO_FAR = np.block([[_WITHIN, 0 * _WITHIN], [np.ones_like(_WITHIN), _WITHIN]])
#: Takes the widths of the stretches to the time that each node stands for.
_STEPS = np.kron(np.eye(2), _WEIGHTS[:, None] / 2)
# Time is the first axis, so that a design's figures broadcast along it. On so short an axis, a
# product is several times faster than ``sum``.
_total, _so_far, _to_come = np.ones(len(_SO_FAR)).dot, _SO_FAR.dot, (1 - _SO_FAR).dot
#: After this many mean lifetimes, too few are left at risk to matter.
_LIFETIMES = 12
#: The squared mean of z at a power of 0.8, which tells the size of a trial of a given effect.
_USUAL = 8
#: With this many expected at risk, someone surely is. An exponential that underflows is slow.
_SURE = 40


class _Arm(NamedTuple):
    """An arm's size, those at risk at each node of time, and the events that a node stands for."""

    size: Floats
    at_risk: Array
    events: Array

    def variance(self, jump: Array, by_risk: Array) -> Floats:
        """Give that of a sum that gains `jump` at an event, and `by_risk` per log at risk."""
        gains = self.events * jump
        moves = gains + by_risk
        squares = _total(gains * jump) + 2 * _total(moves * _so_far(by_risk / self.at_risk))
        return squares - _total(moves) ** 2 / self.size

    def influence(self, jump: Array, by_risk: Array) -> "_Influence":
        """Follow each subject's part in such a sum."""
        gains = self.events * jump
        moves, squares = gains + by_risk, gains * jump
        mean = _total(moves) / self.size
        so_far = _so_far(by_risk / self.at_risk) - mean
        crossed = moves * so_far
        variance = _total(squares) + 2 * _total(crossed) + self.size * mean * mean
        third = _total(squares * jump) + 3 * _total((squares + crossed) * so_far)
        at_risk = so_far + _to_come(moves) / self.at_risk
        return _Influence(
            variance, third - self.size * mean * mean * mean, at_risk, gains + self.events * so_far
        )


class _Influence(NamedTuple):
    """The moments of an arm's influences, their mean among those at risk, and sum over events."""

    variance: Floats
    third: Floats
    at_risk: Array
    events: Array


class Law(NamedTuple):
    """The law of the log-rank z in a trial with one treated subject, and so of any size.

    Attributes
    ----------
    information : float or ndarray
        The variance that the test estimates. It grows as the size does.
    mean, variance : float or ndarray
        Those of z in large samples. The mean grows as the root of the size.
    bias, skewness : float or ndarray
        The first terms of Edgeworth's series, which fall as that root.
    excess : float or ndarray
        The next term of the variance, which falls as the size. It is known under the null alone.
    """

    information: Floats
    mean: Floats
    variance: Floats
    bias: Floats
    skewness: Floats
    excess: Floats = 0.0


class Trial(NamedTuple):
    """The control's hazard, and how long subjects are watched. `followup` may be infinite."""

    hazard: Floats
    accrual: Floats
    followup: Floats
    dropout_hazard: Floats

    def event_share(self, hazard_ratio: Floats) -> Floats:
        """Return the chance that a subject has the event before dropping out or the trial's end."""
        hazard = self.hazard * hazard_ratio
        leaving = hazard + self.dropout_hazard
        log_remaining = np.log(exprel(-leaving * self.accrual)) - leaving * self.followup
        return hazard / leaving * -np.expm1(log_remaining)

    def law(self, hazard_ratio: Floats, null: Floats, ratio: Floats) -> Law:
        """Expand z, which is observed less expected events M over the root of V, by subject."""
        first, second, p = self._course(hazard_ratio, null, ratio)
        q, events = 1 - p, first.events + second.events
        pq, lean = p * q, q - p
        gained, weight = (1 - null / hazard_ratio) * (first.events * q), pq * events
        mean, information = _total(gained), _total(weight)

        # To first order z moves as M - kV does, and `by_p` is the derivative of that in p.
        k = mean / (2 * information)
        jump, by_p = q - k * pq, -1 - k * lean
        by_risk, curved = by_p * weight, k * weight
        one, two = first.influence(jump, by_risk), second.influence(jump - 1, -by_risk)
        # At an endless hazard ratio the variance is 0, but for the error of the integrals.
        variance = clip(one.variance + two.variance, 1e-9 * information, inf)

        # Skewness needs the second-order change along the influences themselves.
        apart, more, leaning = one.at_risk - two.at_risk, one.events + two.events, lean * weight
        shared = _total(leaning * apart + pq * more)
        surplus = more - (two.at_risk + p * apart) * events
        along = _total(pq * apart * (by_p * surplus + curved * apart))
        along += shared * (k * shared - 2 * variance) / (4 * information)
        skewness = (one.third + two.third + 6 * along) / (variance * np.sqrt(variance))

        # Bias is that change's mean over the binomial numbers at risk, for as long as anyone is.
        exposed = _USUAL * information / mean**2 * (first.at_risk + second.at_risk)
        lasts = 1 - np.exp(-np.minimum(exposed, _SURE))
        noise = 1 / first.at_risk + 1 / second.at_risk - (1 + 1 / ratio)
        bias = _total(pq * (by_p * gained + curved) * lasts * noise)
        of_information = first.variance(pq, leaning) + second.variance(pq, -leaning)
        bias += (k * of_information - 2 * shared) / (4 * information)
        root = np.sqrt(information)
        return Law(information, mean / root, variance / information, bias / root, skewness)

    def null_law(self, null: Floats, ratio: Floats) -> Law:
        """Give the same under the null, where M is a martingale and the terms are simpler."""
        first, second, p = self._course(null, null, ratio)
        q, events = 1 - p, first.events + second.events
        weight = p * q * events
        information = _total(weight)
        # How far the events so far have moved each arm's log at risk along with M.
        one, two = _so_far(weight / first.at_risk), _so_far(weight / second.at_risk)
        moved, share = one + two, weight / information
        bias, skew = _total((one - p * moved) * share) / 2, _total((q - p) * share)
        once, twice = _total(carried := moved * share), _total(carried * moved * p * q)
        excess = 2 * twice + skew**2 * (once - twice * _total(events) / information) + 7 * bias**2
        root = np.sqrt(information)
        return Law(information, 0.0, 1.0, bias / root, skew / root, excess / information)

    def _course(
        self, hazard_ratio: Floats, null: Floats, ratio: Floats
    ) -> tuple[_Arm, _Arm, Array]:
        """Return the arms, and the treated share of the events at each time under the null."""
        control, accrual, followup, dropout = self
        treated = control * hazard_ratio
        end = clip(accrual + followup, 0.0, _LIFETIMES / (clip(treated, control, inf) + dropout))
        # `end` has every setting's rows, and time needs an axis for those of the test too.
        end = end + 0 * (null + ratio)
        turn = clip(followup, 0.0, end)
        time = _so_far(steps := _STEPS.dot(np.array([turn, end - turn])))
        watched = (1 - (time - followup) / (accrual + 1e-300)).clip(1e-100, 1.0)
        first = watched * np.exp(-(treated + dropout) * time)
        second = watched * np.exp(-(control + dropout) * time) * ratio
        weighted = null * first
        return (
            _Arm(1.0, first, first * treated * steps),
            _Arm(ratio, second, second * control * steps),
            weighted / (weighted + second),
        )
