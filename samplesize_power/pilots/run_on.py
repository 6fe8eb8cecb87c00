"""How a step or a trend changes the information in the rows that are yet to come.

A count that falls tells less with each further day, which no variance on the pilot's rows can show.
"""

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.estimands import Coefficient
from samplesize_power.dependence.measure import WALK_COSTS
from samplesize_power.dependence.sampling import WANDERING, SamplingCurve
from samplesize_power.dependence.tables import OWN, Axis
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.scoring import Scoring

#: An outcome with less variance than this tells nothing, though statsmodels gives it a weight.
_NO_DOUBT = 1e-12


class RunOn:
    """A generalised model in the term's regressor alone, which keeps the pilot's mean."""

    def __init__(self, contrast: Contrast, estimand: Coefficient, curve: SamplingCurve) -> None:
        fit, sizes = contrast.fit, Axis.of(estimand).sizes
        assert fit.family is not None
        self._family, self._mean = fit.family, fit.mean.mean()
        edges, self._counts, _ = estimand.blocks(sizes)
        columns = estimand.columns((edges[:, :-1] + edges[:, 1:] - 1) / 2)
        regressor = columns @ estimand.contrast / (estimand.contrast @ estimand.contrast)
        self._regressor = regressor - np.average(regressor[OWN], weights=self._counts[OWN])
        self._effective = np.log(curve.for_power().effective(sizes, 0, monotone=True))
        # The allowance for a walk multiplies the variance. What passes its usual cost is a real
        # walk, which adds as much at any mean.
        walk = curve.factors[WANDERING](sizes, 0) if WANDERING in curve.factors else 1.0
        self._walk = np.maximum(walk / max(WALK_COSTS.values()), 1)
        self._level = self._information(self._counts)

    def factor(self, effect: Floats, effective: Floats) -> Floats:
        """Return the factor on the variance of a record with some effective size.

        It is at least 1, since a mean that rises may bring noise that the pilot does not show.
        """
        effects, sizes = np.broadcast_arrays(effect, np.log(effective))
        logs = np.zeros(effects.shape)
        for value in np.unique(effect):
            rows = effects == value
            logs[rows] = sizes[rows] - np.interp(sizes[rows], self._effective, self._worth(value))
        return np.exp(np.fmax(logs, 0))[()]

    def _information(self, weights: Array) -> Array:
        """Return that of each planned record, over the pilot's."""
        centres = np.vecdot(weights, self._regressor) / weights.sum(axis=1)
        squares = np.vecdot(weights, (self._regressor - centres[:, None]) ** 2)
        return np.fmax.accumulate(squares) / squares[OWN]

    @np.errstate(all="ignore")
    def _worth(self, effect: float) -> Array:
        """Return the log of each planned record's effective size, under an effect."""
        family, counts = self._family, self._counts
        predictor = family.link(self._mean) + effect * self._regressor
        scoring = Scoring(family, np.ones((counts.shape[1], 1)), counts[OWN])
        start = predictor[[OWN]]
        predictor += (scoring.fit(np.full(start.shape, self._mean), start, 1e-6) - start)[0, 0]
        mean = family.link.inverse(predictor)
        weights = np.where(family.variance(mean) > _NO_DOUBT, family.weights(mean), 0).clip(
            0, 1e100
        )
        excess = np.fmax(self._level / self._information(counts * weights) - 1, 0)
        return np.maximum.accumulate(self._effective - np.log1p(excess / self._walk))
