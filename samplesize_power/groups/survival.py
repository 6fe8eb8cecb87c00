"""Exponential survival with uniform entry: the events to expect, and the log-rank statistic."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from samplesize_power._types import Array, Floats

#: The edges of the cells of time, as shares of the whole. They are finest where most are at risk.
_EDGES = np.linspace(0, 1, 401) ** 2
#: After this many mean lifetimes, too few are left at risk to matter.
_LIFETIMES = 12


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
    ) -> tuple[float, float, float]:
        """Return one design's large-sample moments of the log-rank test, per treated subject.

        Returns
        -------
        mean : float
            Of the treated arm's observed less expected events.
        null_variance : float
            What the test takes for their variance.
        variance : float
            Their true variance, with that of the test's own estimate allowed for.
        """
        hazards = self.hazard * np.array([[hazard_ratio], [1.0]])
        end = min(self.accrual + self.followup, _LIFETIMES / (hazards.max() + self.dropout_hazard))
        steps = end * np.diff(_EDGES)
        time = end * _EDGES[1:] - steps / 2
        sizes = np.array([1.0, ratio])
        watched = np.minimum((self.accrual + self.followup - time) / np.float64(self.accrual), 1)
        at_risk = watched * np.exp(-(hazards + self.dropout_hazard) * time)

        weighted = null * at_risk[0] + ratio * at_risk[1]
        expected = null * at_risk[0] / weighted  # the treated arm's share of events, if null
        events = sizes @ (at_risk * hazards * steps)
        mean = (at_risk[0] * hazards[0]) @ steps - expected @ events
        null_variance = (expected * (1 - expected)) @ events

        # A subject moves the statistic by its event, and by the risk sets that it is in till then.
        slope = mean / (2 * null_variance)
        jump = np.array([[1], [0]]) - expected * (1 + slope * (1 - expected))
        at_risk_term = np.array([-null * (1 - expected), expected]) / weighted
        at_risk_term *= (1 + slope * (1 - 2 * expected)) * events
        so_far: Array = at_risk_term.cumsum(axis=1) - at_risk_term / 2
        first = at_risk * (hazards * steps * jump + at_risk_term)
        second = at_risk * (
            hazards * steps * jump * (jump + 2 * so_far) + 2 * so_far * at_risk_term
        )
        return mean, null_variance, sizes @ (second.sum(axis=1) - first.sum(axis=1) ** 2)
