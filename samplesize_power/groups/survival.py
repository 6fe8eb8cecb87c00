"""Exponential survival with uniform entry: the events to expect, and the log-rank statistic."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import exprel

from samplesize_power._types import Array, Floats

_NODES, _WEIGHTS = legendre.leggauss(10)
#: Takes a function's values at the nodes, times their weights, to its integrals up to each.
_WITHIN = legendre.legvander(_NODES, 10) @ legendre.legint(
    np.linalg.inv(legendre.legvander(_NODES, 9)) / _WEIGHTS, lbnd=-1
)
#: The same over two stretches of time, which meet where the study's end starts to censor.
_SO_FAR = np.block([[_WITHIN, 0 * _WITHIN], [np.ones_like(_WITHIN), _WITHIN]]).T
_STEPS = np.tile(_WEIGHTS / 2, 2)
#: After this many mean lifetimes, too few are left at risk to matter.
_LIFETIMES = 12


class _Arm(NamedTuple):
    """Those at risk at each node of time, and the events that the node stands for."""

    at_risk: Array
    events: Array


class Shape(NamedTuple):
    """The first terms of an Edgeworth series, as they are where the information is 1.

    Attributes
    ----------
    information : float or ndarray
        The variance of observed less expected events.
    bias, excess, skewness : float or ndarray
        The mean of z, its variance less 1, and its skewness. The excess falls as one over the
        information, and the others as one over its root.
    """

    information: Floats
    bias: Floats
    excess: Floats
    skewness: Floats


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

    def logrank_moments(
        self, hazard_ratio: Floats, null: Floats, ratio: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the large-sample moments of the log-rank test, per treated subject.

        Returns
        -------
        mean : float or ndarray
            Of the treated arm's observed less expected events.
        null_variance : float or ndarray
            What the test takes for their variance.
        variance : float or ndarray
            Their true variance, with that of the test's own estimate allowed for.
        """
        arms, share, weighted = self._course(hazard_ratio, null, ratio)
        events = arms[0].events + arms[1].events
        mean = (1 - null / hazard_ratio) * (arms[0].events * (1 - share)).sum(axis=-1)
        null_variance = (share * (1 - share) * events).sum(axis=-1)

        # A subject moves the statistic by its event, and by the risk sets that it is in till then.
        slope = _column(mean / (2 * null_variance))
        exposure = (1 + slope * (1 - 2 * share)) * events / weighted
        jump, variance = -share * (1 + slope * (1 - share)), 0.0
        terms = (1 + jump, _column(null) * (share - 1) * exposure), (jump, share * exposure)
        for arm, size, (jump, rate) in zip(arms, (1.0, ratio), terms, strict=True):
            moves = arm.events * jump + arm.at_risk * rate
            squares = arm.events * jump**2 + 2 * moves * (rate @ _SO_FAR)
            variance += squares.sum(axis=-1) - moves.sum(axis=-1) ** 2 / size
        return mean, null_variance, variance

    def null_shape(self, null: Floats, ratio: Floats) -> Shape:
        """Return how the log-rank z departs from normal under the null, per treated subject."""
        arms, share, _ = self._course(null, null, ratio)
        events, spread = arms[0].events + arms[1].events, share * (1 - share)
        information = (spread * events).sum(axis=-1)
        # How far one event moves the treated share of all later ones.
        carried = (spread * events / (arms[0].at_risk + arms[1].at_risk)) @ _SO_FAR
        parts = (1 - 2 * share) * carried / 2, 2 * carried**2, (1 - 2 * share) * spread
        return Shape(information, *((part * events).sum(axis=-1) / information for part in parts))

    def _course(
        self, hazard_ratio: Floats, null: Floats, ratio: Floats
    ) -> tuple[list[_Arm], Array, Array]:
        """Return the arms, the treated share of events under the null, and its denominator."""
        control, accrual, followup, dropout = map(_column, self)
        hazards = control * _column(hazard_ratio), control
        end = np.minimum(accrual + followup, _LIFETIMES / (np.maximum(*hazards) + dropout))
        first = np.minimum(followup, end)
        widths = np.repeat(np.concatenate([first, end - first], axis=-1), len(_NODES), axis=-1)
        steps = widths * _STEPS
        time = steps @ _SO_FAR
        watched = np.where(time > followup, 1 - (time - followup) / (accrual + 1e-300), 1)
        watched = np.maximum(watched, 1e-100)
        arms = []
        for hazard, size in zip(hazards, (1.0, _column(ratio)), strict=True):
            at_risk = size * watched * np.exp(-(hazard + dropout) * time)
            arms.append(_Arm(at_risk, at_risk * hazard * steps))
        treated = _column(null) * arms[0].at_risk
        weighted = treated + arms[1].at_risk
        return arms, treated / weighted, weighted


def _column(values: Floats) -> Array:
    """Add an axis for time."""
    return np.asarray(values, float)[..., None]
