"""A launch's run may be louder or quieter than the record before it, as a group is for Welch."""

from typing import NamedTuple, Self

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.structural import Forecast
from samplesize_power.solving.elementwise import clip

#: The earlier record's word on the run's variance counts as this many degrees of freedom. That
#: makes the noise Student's t from stretch to stretch, with the heavy tails of holidays and storms.
_PRIOR_DF = 2
#: A squared change is worth this many degrees of freedom, since its neighbours share its values.
_DF_A_CHANGE = 2 / 3


class Errors(NamedTuple):
    """The variance of a run's mean less its prediction, in three parts, and its df."""

    prediction: Array
    assumed: Array  # of the run's mean, on the earlier record's word
    seen: Array  # of the same, on its own
    df: Array

    def under(self, ratio: float) -> Array:
        """Return the variance of the mean less some multiple of the prediction.

        Noise may grow in proportion to a rise, and need not shrink with a fall.
        """
        return ratio**2 * self.prediction + max(ratio, 1) ** 2 * self.assumed + self.seen


class RunNoise(NamedTuple):
    """The run's variance over the earlier record's, and the number of its values."""

    ratio: float
    nobs: int

    @classmethod
    def of(cls, before: Array, after: Array, controlled: Array, spent: float) -> Self:
        """Compare residuals by their changes from step to step, which an effect hardly touches.

        The fit `spent` some degrees of freedom, which shrank the earlier residuals and swelled
        the later ones, as in Akaike's final prediction error. `controlled` is the controls' part
        in the prediction of the run.
        """
        earlier = np.diff(before) ** 2 * (len(before) + spent) / (len(before) - spent)
        if not len(later := np.diff(after) ** 2):
            return cls(1.0, 1)
        # A spike as the run starts is the launch's doing, so its changes count as the largest other
        # one at most, if twice as many others show that it is one. A spike in a control is not.
        first = min(2, len(later) // 3)
        largest = later[first:].max(initial=earlier.max())
        later[:first] = later[:first].clip(0, np.maximum(largest, np.diff(controlled)[:first] ** 2))
        return cls(later.mean() / earlier.mean(), len(after))

    def errors(
        self, forecast: Forecast, nobs: Floats, df: Floats, loudness: Floats = 1.0
    ) -> Errors:
        """Return those of runs of some sizes, where the earlier noise has `df`.

        Values that are yet to come are taken to have some `loudness` beside the earlier ones.
        """
        own_df, so_far = (_DF_A_CHANGE * (clip(nobs, 1, n) - 1) for n in (np.inf, self.nobs))
        unit = forecast.fresh / (own_df + _PRIOR_DF)
        prediction, assumed = forecast.variance - forecast.fresh, unit * _PRIOR_DF
        seen = unit * (so_far * self.ratio + (own_df - so_far) * loudness)
        squares = (prediction + assumed) ** 2 / df + seen**2 / np.maximum(own_df, _DF_A_CHANGE)
        return Errors(prediction, assumed, seen, (prediction + assumed + seen) ** 2 / squares)


@np.errstate(all="ignore")
def by_cycles(residuals: Array, waves: Array, later: Array) -> Array:
    """Return how loud some runs are, from the means that the cycles' columns have in them.

    The squared changes are regressed on those columns, and shrunk as by James and Stein. No plan
    counts on a quiet run.
    """
    squares, centre = np.diff(residuals) ** 2, waves[1:].mean(axis=0)
    squares, columns = squares / squares.mean() - 1, waves[1:] - centre
    slopes = np.linalg.lstsq(columns.T @ columns, columns.T @ squares)[0]
    explained = np.square(columns @ slopes).sum()
    by_chance = len(slopes) * squares.var() / _DF_A_CHANGE
    return 1 + np.fmax((later - centre) @ slopes * np.fmax(1 - by_chance / explained, 0), 0)
