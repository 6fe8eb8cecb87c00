"""Regression on noise that may wander, which is a structural model in Harvey's sense.

The covariances of a grid are averaged by their restricted likelihood. In the cosine transform, each
one's generalised least squares costs a weighted sum of a few matrices, at any length.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft

from samplesize_power._types import Array
from samplesize_power.dependence.covariances import Bands, Covariances, Walks, covariances
from samplesize_power.dependence.misfit import Residuals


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
    walked: float = 0  # or else the steps of the walk whose variance they have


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
    misfit: Array  # the factor that it holds for what the models miss at that scale
    coefficients: Array  # of the regressors, in the likeliest model
    spent: float  # the degrees of freedom that they took


def _transform(columns: Array, bands: Bands) -> tuple[Array, Array]:
    """Return the cosine transform of some centred columns, and its Gram matrix in each band."""
    cosines = fft.dct(columns, axis=0, norm="ortho")
    parts = (cosines[start:stop] for start, stop in pairwise(bands.edges.tolist()))
    return cosines, np.array([part.T.dot(part) for part in parts])


def _unswept(grams: Array, bands: Bands, models: Covariances) -> _Swept:
    """Return the Gram matrix under each model, with no future stretch."""
    gram = (1 / models.power @ grams.reshape(len(grams), -1)).reshape(-1, *grams.shape[1:])
    # The filter of a momentum has a determinant of 1 / (1 - psi^2), and its ordinates the inverse.
    log_det = models.log_power @ bands.counts - 2 * np.log1p(-(models.momentum[:, 0] ** 2))
    return _Swept(gram, np.empty(0), models.log_prior - log_det / 2)


def fit_walks(columns: Array, count: int, weights: Array, walks: Walks) -> tuple[Array, Array]:
    """Return each series' chance of a walk, and the variance of a weighted sum if it has one.

    The first `count` columns are regressors, and the others series.
    """
    (bands, models), df = covariances(len(columns), walks), len(columns) - 1 - count
    _, grams = _transform(columns - columns.mean(axis=0), bands)
    left = _unswept(grams, bands, models).sweep((count,))
    squares = left.gram[0].diagonal(0, 1, 2)
    chance = _normalise(left.log_chance.T - df / 2 * np.log(squares)) * (models.walk > 0)
    loads, total = bands.sums(fft.dct(weights, norm="ortho") ** 2), chance.sum(axis=0)
    return total, (models.power @ loads) @ (chance * squares) / df / total.clip(1e-300)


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
        self._bands, models = covariances(self._n, walks)
        self._latest = columns[-2:] - self._centre
        self._cosines, grams = _transform(columns - self._centre, self._bands)
        self._residuals = None
        if walks is not None:
            self._residuals = Residuals.of(self._cosines, grams, self._bands, models)
            models = models.take(self._residuals.allow(models))
        self._models = models
        self._gram, _, self._log_prior = _unswept(grams, self._bands, models)

    def forecast(self, fixed: int, groups: Sequence[Shrunk], future: Future) -> Forecast:
        """Predict the last column's mean in each stretch, with the error of all that was fitted.

        The first `fixed` regressors are always fitted, and the `groups` follow them in order.
        """
        bordered, fresh = self._bordered(future)
        left = bordered.sweep((fixed,))
        information, start, penalties = left.gram[0].diagonal(0, 1, 2) / self._n, 0, []
        for stops, chances, shares, walked in groups:
            own = information[:, start : (start := start + stops[-1])].mean(axis=1)
            own = 1 / (walked * self._models.walk[:, 0] + 1e-12) if walked else own
            penalties.append(np.maximum(own, 1e-9 / self._n) / np.array(shares)[:, None])
            # Each group adds two axes to the models: its stops and its shares.
            ones = [1] * (left.log_chance.ndim - 1)
            left = left.sweep(stops, penalties[-1].reshape(len(shares), *ones, -1, 1, 1))
            left.log_chance.T[...] += np.log(chances)
        df, gram = self._n - 1 - fixed, left.gram.reshape(-1, left.gram.shape[-1])
        squares, each = np.maximum(gram[:, :1], 1e-300), gram[:, 1:]
        chance = _normalise(left.log_chance.ravel() - df / 2 * np.log(squares[:, 0]))
        excess = chance @ each
        between, scales = chance @ (each - excess) ** 2, chance * squares[:, 0] / df
        scales = scales.reshape(-1, len(fresh))  # with a column for each covariance
        within = (scales[..., None] * left.variance.reshape(-1, *fresh.shape)).sum(axis=0)
        misfit = self._residuals.misfit(self._models, future.span) if self._residuals else 1.0
        variance = between + (within * misfit).sum(axis=0)
        errors = variance, scales.sum(axis=0) @ (fresh * misfit)
        misfit = variance / (between + within.sum(axis=0))

        model, _, *priors = np.unravel_index(chance.argmax(), left.log_chance.shape)[::-1]
        ridge = [np.zeros(fixed)]
        for (stops, *_), penalty, share, stop in zip(
            groups, penalties, priors[::2], priors[1::2], strict=True
        ):
            is_in = np.arange(stops[-1]) < stops[stop]
            ridge.append(penalty[share, model] * np.where(is_in, 1, 1e12))
        return Forecast(excess, *errors, misfit, *self._fit(int(model), np.concatenate(ridge)))

    def _fit(self, model: int, ridge: Array) -> tuple[Array, float]:
        """Return the coefficients under one covariance, and their degrees of freedom."""
        gram = self._gram[model]
        hat = np.linalg.solve(gram[:-1, :-1] + np.diag(ridge), gram[:-1])
        return hat[:, -1], hat.trace()

    def _bordered(self, future: Future) -> tuple[_Swept, Array]:
        """Border each Gram matrix, so that a sweep leaves each forecast's error and variance.

        With them comes the part of that variance which arises within the stretch.
        """
        n, span, models = self._n, future.span.round(), self._models
        share, phi, white = models.share, models.phi, 1 - models.share
        # The record's last value shows the level, and an AR part of which a share lasts.
        last = np.sqrt(2 / n) * np.cos(np.pi * np.arange(n) * (n - 0.5) / n)  # its transform
        parts = np.array([models.of_walk, models.of_ar])
        gains = parts / models.power
        by_walk, by_ar = (gains @ self._bands.sums(last[:, None] * self._cosines))[..., None]
        lasts, spread = ahead = _ahead(phi, future)
        border = (future.means - self._centre).T - by_walk - lasts[:, None] * by_ar
        steps = models.walk * ((span + 1) * (2 * span + 1) / (6 * span))

        # With momentum, a share of the last shock lasts too: the AR part's, or else the walk's.
        root, fresh = np.where(share, phi, 1), np.where(share, share * (spread - lasts**2), steps)
        carried, fresh = _with_momentum(models, root, np.where(share, ahead, 1), fresh, future)
        earlier, latest = self._latest[..., None, :, None] - by_walk
        border -= carried[:, None] * (latest - root[..., None] * earlier)
        lasts = lasts + carried * (1 - root)
        fresh += np.where(share, steps, 0) + white / future.nobs

        # What the record leaves unknown of the two parts, of its own mean, and of the wait.
        loads = self._bands.sums(last**2)[:, None]
        of_walk, of_ar = gains * (white + parts[::-1]) @ loads
        ratio, of_both = (1 + phi) / (1 - phi), -gains[0] * models.of_ar @ loads
        unknown = of_walk + lasts * (2 * of_both + lasts * of_ar) + models.walk * (future.wait - 1)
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
    models: Covariances, root: Array, ahead: Array, fresh: Array, future: Future
) -> tuple[Array, Array]:
    """Return the share of the last shock that lasts, and the variance that arises after it.

    By partial fractions the process is the difference of two with the same shocks: the plain one,
    with its `root`, `ahead` and `fresh`, and an AR(1) process whose coefficient is the momentum.
    """
    psi = models.momentum
    shock = np.where(models.share, models.share * (1 - root**2), models.walk)
    (lasts, spread), (its_lasts, its_spread) = ahead, _ahead(psi, future)
    plain, other = np.array([root, psi]) * (1 - psi) / (root - psi)
    variance = shock * (its_spread - its_lasts**2) / (1 - psi**2)
    covariance = shock * ((spread + its_spread) / 2 - lasts * its_lasts) / (1 - root * psi)
    fresh = plain**2 * fresh - 2 * plain * other * covariance + other**2 * variance
    return (lasts - its_lasts) * psi / (root - psi), fresh


def _normalise(logs: Array) -> Array:
    chances = np.exp(logs - logs.max(axis=0))
    return chances / chances.sum(axis=0)
