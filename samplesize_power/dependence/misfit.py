"""How well each covariance fits what a regression leaves, in all and at the scale of a forecast."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from samplesize_power._types import Array, Mask
from samplesize_power.dependence.covariances import ALONE, Bands, Covariances

#: A model whose log chance is this much less than the best one's need not be fitted.
_NEGLIGIBLE = 12
#: A ridge of this share of the diagonal lets regressors be collinear, or outnumber the values.
_RIDGE = 1e-9


class Residuals(NamedTuple):
    """The spectrum of the residuals, with one element a band."""

    squares: Array
    df: Array  # the band's ordinates, less their leverage
    cosine: Array  # of its frequency

    @classmethod
    def of(cls, cosines: Array, grams: Array, bands: Bands, models: Covariances) -> "Residuals":
        """Regress the last column on all the others, by feasible generalised least squares."""

        def under(model: int) -> "Residuals":
            precision = 1 / models.power[model]
            gram = (precision @ grams.reshape(len(grams), -1)).reshape(grams.shape[1:])
            own = gram[:-1, :-1]
            inverse = np.linalg.inv(own + np.diag(_RIDGE * own.diagonal() + 1e-200))
            left = cosines[:, -1] - cosines[:, :-1] @ (inverse @ gram[:-1, -1])
            leverage = precision * (grams[:, :-1, :-1] * inverse).sum(axis=(1, 2))
            df = np.maximum(bands.counts - leverage, _RIDGE)
            return cls(bands.sums(left**2) + 1e-200, df, bands.cosine)

        ordinary = under(0)  # the first model is white noise
        return under(int(ordinary.log_chance(models).argmax()))

    def log_chance(self, models: Covariances) -> Array:
        """Return each model's, up to a constant, by Whittle's likelihood."""
        squares = 1 / models.power @ self.squares
        return models.log_prior - (self.df.sum() * np.log(squares) + models.log_power @ self.df) / 2

    def allow(self, models: Covariances) -> Mask:
        """Return which models have a chance that is not negligible.

        A lone walk always has, since it can stand in for the growth that the residuals have lost.
        """
        logs = self.log_chance(models)
        return ~(logs < logs.max() - _NEGLIGIBLE) | (models.walk[:, 0] == ALONE)

    def misfit(self, models: Covariances, span: Array) -> Array:
        """Return the factor on each model's variance for a mean over each of some spans.

        Most ordinates are of fast noise, so that is what the likelihood fits. But such a mean rests
        on the lowest n / span of them. These may have a scale of their own, with Schwarz's chance.
        """
        kernel = 1 / (1 + (span**2 - 1) * (1 - self.cosine[:, None]) / 2)
        whitened = self.squares / models.power
        whitened *= self.df.sum() / whitened.sum(axis=1, keepdims=True)
        weight = self.df @ kernel
        df = weight**2 / (self.df @ kernel**2)
        ratio = (1 + whitened @ kernel * (df / weight)) / (1 + df)  # a prior of unit information
        deviance = (1 + df) * (ratio - 1 - np.log(ratio))
        return 1 + (ratio - 1) * expit((deviance - np.log1p(df)) / 2)
