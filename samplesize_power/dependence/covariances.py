"""A grid of noise that may wander: white noise, an AR(1) process and a random walk, summed.

The cosine transform makes all of these covariances diagonal at once, so each is held as its power
in some bands of frequencies. The grid reaches from a step to the whole record, and so grows with
the log of its length.

No such sum is smoother than a walk, as prices and averages are. So some models have momentum: they
have no white noise, and pass the AR(1) process, or else the walk, through a second AR(1) filter.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from samplesize_power._types import Array, Integers, Mask

#: AR(1) coefficients lie on rungs this far apart in their artanh.
_RUNG = 1 / 6
#: They run from -0.46 to 0.93, and on until memory lasts this share of the record.
_LOWEST, _HIGHEST, _LONGEST = -3, 10, 1 / 25
#: From this rung on, every other one also comes in white noise, and with momentum.
_FIRST_MIXED = 4
#: Its share of the variance in white noise.
_SHARES = (0.3, 0.65)
#: The prior weights of white noise, of a rung, and of a mixed one.
_WHITE, _SINGLE, _MIXED = 3, 1 / 2, 3 / 4
#: A walk's root reach has a standard error of 0.7, and the grid steps by this much in it ...
_ROOT_STEP = 1.5
#: ... or, for a far reach, by this share of it.
_SHARE_STEP = 1 / 8
#: A walk whose steps have this many times the noise's variance drowns it, and is as good as alone.
_LOUD, ALONE = 4, 1e4
#: The ordinates in a band of frequencies span this ratio at most, and share one power.
_BAND = 1.15


class Walks(NamedTuple):
    """A prior on the random walk, for noise of variance 1.

    A walk's reach is how far it goes over the record, in standard errors of the noise's mean.
    """

    odds: float  # against no walk, for each factor of e in its reach
    least: float  # reach
    most: float = np.inf
    #: The odds of a walk fall as exp(-its steps' variance over this).
    step_variance: float = np.inf
    #: Those that an AR(1) process may have. With any, a walk may be alone, with or without one.
    momenta: tuple[float, ...] = ()


#: For a forecast, any walk from one that barely shows to one that drowns the noise.
LEVEL = Walks(0.2, 5, momenta=(0.25, 0.5, 0.75))
#: Under a trend, those that the noise hides. A louder one shows as the noise's own memory.
FAINT = Walks(0.105, 12, 80, 0.5)


class Bands(NamedTuple):
    """The ordinates of a cosine transform, in bands. The first, which is the mean, is in none."""

    edges: Integers
    counts: Array
    cosine: Array  # of each one's frequency

    @classmethod
    def of(cls, n: int) -> Self:
        """Return those of `n` values."""
        edges = np.unique(np.geomspace(1, n, 2 + int(np.log(n) / np.log(_BAND))).round())
        cosine = np.cos(np.pi * (edges[:-1] + edges[1:] - 1) / 2 / n)
        return cls(edges.astype(np.intp), np.diff(edges), cosine)

    def sums(self, ordinates: Array) -> Array:
        """Return the sum over each band, along the first axis."""
        return np.add.reduceat(ordinates, self.edges[:-1])


class Covariances(NamedTuple):
    """Some covariances of a record. Arrays have one row a model."""

    share: Array  # the AR(1) part's, of the stationary variance
    phi: Array
    walk: Array  # the variance of its steps
    momentum: Array
    log_prior: Array
    of_walk: Array  # the power of that part in each band
    of_ar: Array
    power: Array
    log_power: Array

    def take(self, which: Mask) -> "Covariances":
        """Return some of the models."""
        rows = which.nonzero()[0]
        return Covariances(*(field.take(rows, axis=0) for field in self))


@lru_cache(maxsize=16)
def covariances(n: int, walks: Walks | None) -> tuple[Bands, Covariances]:
    """Return the models of `n` values. The first is white noise, and with no `walks` is alone."""
    bands = Bands.of(n)
    models = np.array([[0.0, 0, 0, 0, 1]]) if walks is None else _grid(n, walks)
    share, phi, walk, momentum, prior = models.T[..., None]
    smoothed = (1 - momentum) ** 2 / (1 + momentum**2 - 2 * momentum * bands.cosine)
    of_ar = smoothed * (share * (1 - phi**2)) / (1 + phi**2 - 2 * phi * bands.cosine)
    of_walk = np.where(share, 1, smoothed) * walk / (2 - 2 * bands.cosine)
    power = 1 - share + of_ar + of_walk
    spectra = of_walk, of_ar, power, np.log(power)
    return bands, Covariances(share, phi, walk, momentum, np.log(prior[:, 0]), *spectra)


def _grid(n: int, walks: Walks) -> Array:
    """Return a row for each model: its share, coefficient, walk, momentum and prior weight."""
    rungs = np.arange(_LOWEST, max(_HIGHEST, np.log(2 * _LONGEST * n) / 2 // _RUNG) + 1)
    single = np.tanh(_RUNG * rungs[rungs != 0])
    mixed = np.tanh(_RUNG * np.arange(_FIRST_MIXED, rungs[-1] + 1, 2))
    stationary = [
        (0, 0, 0, _WHITE),
        *product([1], single, [0], [_SINGLE]),
        *product(_SHARES, mixed, [0], [_MIXED]),
        *product([1], mixed, walks.momenta, [_MIXED]),
    ]
    share, phi, momentum, weight = np.array(stationary).T[..., None]

    unit = _ROOT_STEP / _SHARE_STEP
    first, last = np.arcsinh(np.sqrt([walks.least, min(walks.most, _LOUD * n)]) / unit)
    steps = np.arange(first, last, _SHARE_STEP)
    reach, odds = (unit * np.sinh(steps)) ** 2, walks.odds * 2 * _SHARE_STEP / np.tanh(steps)
    walk = (1 + 2 * share * phi / (1 - phi)) * (np.append(0, reach) / n) ** 2
    prior = weight * np.append(1, odds) * np.exp(-walk / walks.step_variance)
    sums = np.stack(np.broadcast_arrays(share, phi, walk, momentum, prior), axis=-1)[walk < _LOUD]
    if not walks.momenta:
        return sums
    smooth = product([0], [0], [ALONE], single[single > 0], [_SINGLE / 2])
    return np.vstack([sums, (0, 0, ALONE, 0, _WHITE), *smooth])
