"""Regression on noise that may wander: white noise, an AR(1) process and a random walk, summed.

That is a structural model in Harvey's sense. Its covariances lie on a grid, and are averaged by
their restricted likelihood. The cosine transform makes all of them diagonal at once, so each one's
generalised least squares costs a weighted sum of a few matrices, at any length.

No such sum is smoother than a walk, as prices and averages are. So a few models have momentum: they
pass a lone AR(1) process or walk through a second AR(1) filter.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import fft

from samplesize_power._types import Array, Integers

#: The stationary noise: the AR(1) part's share of its variance, and that part's coefficient.
_STATIONARY = [(0, 0), (1, -0.4), (1, 0.3), (1, 0.87), *product((0.3, 0.65, 1), (0.6, 0.8, 0.93))]
#: White noise is as likely as this many of the others.
_WHITE_ODDS = 3
#: What may have momentum: the AR(1) part's share and coefficient, and a walk's variance in a step.
_LONE = [(1, 0.6, 0), (1, 0.8, 0), (1, 0.93, 0), (0, 0, 1e4)]
#: The ordinates in a band of frequencies span this ratio at most, and share one power.
_BAND = 1.15


class Walks(NamedTuple):
    """A prior on the random walk, for noise of variance 1."""

    chance: float
    #: How far it may go over the record, in standard errors of the stationary noise's mean.
    reaches: tuple[float, ...]
    #: The odds of a walk fall as exp(-its steps' variance over this).
    step_variance: float = np.inf
    #: The coefficients of the second filter. The mean of a walk over each step has about a quarter.
    momenta: tuple[float, ...] = ()


#: For a forecast, any walk from one that barely shows to one that drowns the noise.
LEVEL = Walks(0.5, (5, 15, 50, 200), momenta=(0.25, 0.5, 0.75))
#: Under a trend, those that the noise hides. A louder one shows as the noise's own memory.
FAINT = Walks(0.2, (12, 25, 60), 0.5)


class _Family(NamedTuple):
    """The covariances of `n` values. Arrays have one row a model."""

    share: Array
    phi: Array
    walk: Array  # the variance of its steps
    momentum: Array
    log_prior: Array
    edges: Integers  # of the bands, among the ordinates from 1
    power: Array  # in each band
    log_det: Array
    gains: Array  # (2, model, band): the walk's share of that power, and the AR part's
    unseen: Array  # (3, ...): what a record leaves unknown of their last values, and its covariance


def _last_value(n: int) -> Array:
    """Return the cosine transform of the last of `n` values."""
    return np.sqrt(2 / n) * np.cos(np.pi * np.arange(n) * (n - 0.5) / n)


@lru_cache(maxsize=32)
def _family(n: int, walks: Walks | None) -> _Family:
    """Return the models. With no `walks` there is only white noise."""
    chance, reaches, step_variance, momenta = walks or Walks(0.0, ())
    models = [
        (share, phi, (1 + 2 * share * phi / (1 - phi)) * (reach / n) ** 2, 0.0)
        for share, phi in (_STATIONARY if walks else _STATIONARY[:1])
        for reach in (0, *reaches)
    ]
    models += [(*lone, momentum) for lone in _LONE for momentum in momenta]
    share, phi, walk, momentum = np.array(models, float).T[..., None]
    prior = np.where(walk > 0, chance / max(len(reaches), 1), 1 - chance)
    log_prior = np.log(prior * np.where(share, 1, _WHITE_ODDS)) - walk / step_variance
    edges = np.unique(np.geomspace(1, n, 2 + int(np.log(n) / np.log(_BAND))).round()).astype(int)
    cosine = np.cos(np.pi * (edges[:-1] + edges[1:] - 1) / 2 / n)
    smoothed = (1 - momentum) ** 2 / (1 + momentum**2 - 2 * momentum * cosine)
    of_ar = smoothed * share * (1 - phi**2) / (1 + phi**2 - 2 * phi * cosine)
    of_walk = smoothed * walk / (2 - 2 * cosine)
    white = 1 - share
    power = white + of_ar + of_walk
    log_det, gains = np.log(power) @ np.diff(edges), np.array([of_walk, of_ar]) / power
    unseen = np.array([of_walk * (white + of_ar), of_ar * (white + of_walk), -of_walk * of_ar])
    unseen = unseen / power @ np.add.reduceat(_last_value(n) ** 2, edges[:-1])[:, None]
    return _Family(
        share, phi, walk, momentum, log_prior[:, 0], edges, power, log_det, gains, unseen
    )


class _Swept(NamedTuple):
    """What some regressors leave. The first axes are the models."""

    gram: Array  # of the columns that remain, bordered by their means in each future stretch
    variance: Array  # of each stretch's forecast, for noise of variance 1
    log_chance: Array  # as far as it does not depend on the series

    def sweep(self, stops: tuple[int, ...], penalty: Array | None = None) -> "_Swept":
        """Take out the first columns, up to each of some `stops`, which make a new first axis.

        One factorisation serves all, since that of a leading block is its own leading block.
        """
        count, width = stops[-1], self.gram.shape[-2] - stops[-1]
        block, used = self.gram[..., :count, :count], np.arange(count) < np.array(stops)[:, None]
        root = np.linalg.cholesky(block if penalty is None else block + penalty * np.eye(count))
        parts = np.linalg.solve(root, self.gram[..., :count, count:])
        pivots = root.diagonal(0, -2, -1) ** 2 / (1 if penalty is None else penalty[..., 0])
        used = used.reshape(len(stops), *[1] * (root.ndim - 2), 1, count)
        return _Swept(
            self.gram[..., count:, count:] - (used * parts[..., :width].mT) @ parts,
            self.variance + (used @ parts[..., width:] ** 2)[..., 0, :],
            self.log_chance - np.vecdot(used[..., 0, :], np.log(pivots)) / 2,
        )


class Shrunk(NamedTuple):
    """Some regressors whose coefficients are normal about 0, under one of several priors."""

    stops: tuple[int, ...]  # how many of the first may be in the model; the last is all of them
    chances: tuple[float, ...]  # of each stop
    shares: tuple[float, ...] = (1,)  # what each may explain, over the noise; all as likely


class Future(NamedTuple):
    """Some stretches after a record, with one row each."""

    means: Array  # of each column
    nobs: Array
    span: Array  # the steps that each takes
    wait: float  # the steps from the record's last value to their first


class Forecast(NamedTuple):
    """How the means of some future stretches differ from what a record predicts for them."""

    excess: Array
    variance: Array
    fresh: Array  # the part of it that arises within the stretch
    coefficients: Array  # of the regressors, in the likeliest model
    spent: float  # the degrees of freedom that they took


class Structural:
    """Some columns without gaps, seen through every covariance.

    Parameters
    ----------
    columns : ndarray
        The regressors, without a constant, and then the series.
    walks : Walks or None
        How the level may wander. None says that the values are independent.
    """

    def __init__(self, columns: Array, walks: Walks | None) -> None:
        self._n, self._centre = len(columns), columns.mean(axis=0)
        self._family = family = _family(self._n, walks)
        self._latest = columns[-2:] - self._centre
        # The first ordinate is the mean, which restricted likelihood leaves out.
        self._cosines = fft.dct(columns - self._centre, axis=0, norm="ortho")
        bands = (self._cosines[start:stop] for start, stop in pairwise(family.edges.tolist()))
        grams = np.array([band.T.dot(band) for band in bands])
        self._gram = (1 / family.power @ grams.reshape(len(grams), -1)).reshape(
            -1, *grams.shape[1:]
        )
        self._log_prior = family.log_prior - family.log_det / 2

    def wandering(self, count: int, weights: Array) -> tuple[Array, Array]:
        """Return each series' chance of a walk, and the variance of a weighted sum if it has one.

        The first `count` columns are regressors.
        """
        family, df = self._family, self._n - 1 - count
        left = _Swept(self._gram, np.empty(0), self._log_prior).sweep((count,))
        squares = left.gram[0].diagonal(0, 1, 2)
        chance = _normalise(left.log_chance.T - df / 2 * np.log(squares))
        loads = np.add.reduceat(fft.dct(weights, norm="ortho") ** 2, family.edges[:-1])
        chance *= family.walk > 0
        total = chance.sum(axis=0)
        return total, (family.power @ loads) @ (chance * squares) / df / total.clip(1e-300)

    def forecast(self, fixed: int, groups: Sequence[Shrunk], future: Future) -> Forecast:
        """Predict the last column's mean in each stretch, with the error of all that was fitted.

        The first `fixed` regressors are always fitted, and the `groups` follow them in order.
        """
        bordered, fresh = self._bordered(future)
        left = bordered.sweep((fixed,))
        information, start, penalties = left.gram[0].diagonal(0, 1, 2) / self._n, 0, []
        for stops, chances, shares in groups:
            own = information[:, start : (start := start + stops[-1])].mean(axis=1)
            penalties.append(np.maximum(own, 1e-9 / self._n) / np.array(shares)[:, None])
            # Each group adds two axes to the models: its stops and its shares.
            ones = [1] * (left.log_chance.ndim - 1)
            left = left.sweep(stops, penalties[-1].reshape(len(shares), *ones, -1, 1, 1))
            left.log_chance.T[...] += np.log(chances)
        df, gram = self._n - 1 - fixed, left.gram.reshape(-1, left.gram.shape[-1])
        squares, each = np.maximum(gram[:, :1], 1e-300), gram[:, 1:]
        chance = _normalise(left.log_chance.ravel() - df / 2 * np.log(squares[:, 0]))
        excess = chance @ each
        variance = chance @ (
            left.variance.reshape(each.shape) * squares / df + (each - excess) ** 2
        )
        fresh = (chance * squares[:, 0]).reshape(-1, len(fresh)).sum(axis=0) @ fresh / df

        model, _, *priors = np.unravel_index(chance.argmax(), left.log_chance.shape)[::-1]
        ridge = [np.zeros(fixed)]
        for (stops, *_), penalty, share, stop in zip(
            groups, penalties, priors[::2], priors[1::2], strict=True
        ):
            is_in = np.arange(stops[-1]) < stops[stop]
            ridge.append(penalty[share, model] * np.where(is_in, 1, 1e12))
        return Forecast(excess, variance, fresh, *self._fit(int(model), np.concatenate(ridge)))

    def _fit(self, model: int, ridge: Array) -> tuple[Array, float]:
        """Return the coefficients under one covariance, and their degrees of freedom."""
        gram = self._gram[model]
        hat = np.linalg.solve(gram[:-1, :-1] + np.diag(ridge), gram[:-1])
        return hat[:, -1], hat.trace()

    def _bordered(self, future: Future) -> tuple[_Swept, Array]:
        """Border each Gram matrix, so that a sweep leaves each forecast's error and variance.

        With them comes the part of that variance which arises within the stretch.
        """
        n, span, family = self._n, future.span.round(), self._family
        share, phi, white = family.share, family.phi, 1 - family.share
        # The record's last value shows the level, and an AR part of which a share lasts.
        seen = np.add.reduceat(_last_value(n)[:, None] * self._cosines, family.edges[:-1])
        by_walk, by_ar = (family.gains @ seen)[..., None]
        lasts, spread = ahead = _ahead(phi, future)
        border = (future.means - self._centre).T - by_walk - lasts[:, None] * by_ar
        fresh = white / future.nobs + family.walk * ((span + 1) * (2 * span + 1) / (6 * span))
        fresh += share * (spread - lasts**2)

        # With momentum, a share of the last shock lasts too.
        root = np.where(share, phi, 1)
        carried, fresh = _with_momentum(family, root, np.where(share, ahead, 1), fresh, future)
        border -= carried[:, None] * (self._latest[1] - root * self._latest[0])[..., None]
        lasts = lasts + carried * (1 - root)

        # What the record leaves unknown of the two parts, of its own mean, and of the wait.
        ratio, (of_walk, of_ar, of_both) = (1 + phi) / (1 - phi), family.unseen
        unknown = of_walk + lasts * (2 * of_both + lasts * of_ar) + family.walk * (future.wait - 1)
        unknown += (white + (1 - lasts) ** 2 * share * ratio) / n
        fresh += share * np.maximum(1 / future.nobs - 1 / span, 0)
        gram = np.concatenate([self._gram, border], axis=2)
        return _Swept(gram, unknown + fresh, self._log_prior), fresh


def _ahead(root: Array, future: Future) -> tuple[Array, Array]:
    """Return the share of an AR(1) value that lasts into a stretch's mean, and its variance."""
    span = future.span.round()
    decay = (1 - root**span) / (span * (1 - root))
    return root ** round(future.wait) * decay, (1 + root - 2 * root * decay) / (span * (1 - root))


def _with_momentum(
    family: _Family, root: Array, ahead: Array, fresh: Array, future: Future
) -> tuple[Array, Array]:
    """Return the share of the last shock that lasts, and the variance that arises after it.

    By partial fractions the process is the difference of two with the same shocks: the plain one,
    with its `root`, `ahead` and `fresh`, and an AR(1) process whose coefficient is the momentum.
    """
    psi, shock = family.momentum, family.walk + family.share * (1 - family.phi**2)
    (lasts, spread), (its_lasts, its_spread) = ahead, _ahead(psi, future)
    plain, other = np.array([root, psi]) * (1 - psi) / (root - psi)
    variance = shock * (its_spread - its_lasts**2) / (1 - psi**2)
    covariance = shock * ((spread + its_spread) / 2 - lasts * its_lasts) / (1 - root * psi)
    fresh = plain**2 * fresh - 2 * plain * other * covariance + other**2 * variance
    return (lasts - its_lasts) * psi / (root - psi), fresh


def _normalise(logs: Array) -> Array:
    chances = np.exp(logs - logs.max(axis=0))
    return chances / chances.sum(axis=0)
