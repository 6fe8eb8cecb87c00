"""A launch's run may be louder or quieter than the record before it, as a group is for Welch."""

from typing import NamedTuple, Self

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.structural import Forecast

#: The earlier record's word on the run's variance counts as this many degrees of freedom. That
#: makes the noise Student's t from stretch to stretch, with the tails of holidays and storms.
_PRIOR_DF = 4
#: A squared change is worth this many degrees of freedom, since its neighbours share its values.
_DF_A_CHANGE = 2 / 3


class RunNoise(NamedTuple):
    """The run's variance over the earlier record's, and the number of its values."""

    ratio: float
    nobs: int

    @classmethod
    def of(cls, before: Array, after: Array, spent: float) -> Self:
        """Compare residuals by their changes from step to step, which an effect hardly touches.

        A change past any in the earlier record may be the launch's doing, so it counts only that
        far. The fit `spent` some degrees of freedom, which shrank the earlier residuals and
        swelled the later ones, as in Akaike's final prediction error.
        """
        earlier = np.diff(before) ** 2 * (len(before) + spent) / (len(before) - spent)
        later = np.fmin(np.diff(after) ** 2, earlier.max())
        return cls(later.mean() / earlier.mean() if len(later) else 1.0, len(after))

    def apply(self, forecast: Forecast, nobs: Floats, df: Floats) -> tuple[Array, Array]:
        """Return the factor on a forecast's variance, and Satterthwaite's df for the product.

        The earlier noise has `df`. The run has `nobs` values, and those yet to come are taken to
        be as loud as the earlier ones.
        """
        own_df, seen = (_DF_A_CHANGE * (np.clip(nobs, 1, most) - 1) for most in (np.inf, self.nobs))
        # The weight of one of the run's degrees of freedom.
        unit = forecast.fresh / forecast.variance / (own_df + _PRIOR_DF)
        error = (1 - unit * own_df) ** 2 / df + unit**2 * own_df
        return 1 + unit * seen * (self.ratio - 1), 1 / error
