"""Welch's test on each cluster's summed deviations from the mean of both groups."""

from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import Floats
from samplesize_power.distributions.noncentral import critical_t
from samplesize_power.distributions.student import welch_df
from samplesize_power.solving.elementwise import clip


class Summed(NamedTuple):
    """Two groups of clusters."""

    clusters: Floats  # in both
    ratio: Floats
    share: Floats  # the first group's, of the variance
    spread: Floats  # the squared coefficient of variation of the sizes
    imbalance: Floats

    def _df(self, share: Floats, count: Floats) -> Floats:
        first = count / (1 + self.ratio)
        return welch_df(share, clip(first, 2.0, inf), clip(first * self.ratio, 2.0, inf))

    @property
    def df(self) -> Floats:
        """Those of the variance, which Kish's number of clusters sets."""
        return self._df(self.share, self.clusters / (1 + self.spread))

    def cost(self, tail: Floats) -> Floats:
        """Return the factor on the variance that stands for the test's real threshold.

        A sum holds the estimate D times its cluster's size, so the test's variance has a part a D²,
        mostly from the smaller group. Its t cannot pass the root of 1 / a, however large D is.
        """
        a = self.imbalance * self.spread / self.clusters
        part = clip(a * ndtri(tail) ** 2, 0.0, 1.0)
        share = (1 - part) * self.share + part / (1 + self.ratio**-3)
        square = critical_t(tail, self._df(share, self.clusters)) ** 2
        threshold = square * np.abs(1 - a) / clip(1 - a * square, 1e-100, 1.0)
        return threshold / critical_t(tail, self.df) ** 2
