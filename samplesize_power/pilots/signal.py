"""How a stated effect changes the variance of its own estimate.

A logit coefficient of 1 is harder to estimate than one of 0. A pilot's variance belongs to the
coefficient that the pilot happened to show, so it is carried over to the stated one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import Fit
from samplesize_power.pilots.scoring import Scoring, natural_unit
from samplesize_power.solving.elementwise import clip

_EFFECTS_A_SIDE = 12
#: Rows are pooled in a square of cells with this side, so that long pilots cost no more.
_CELLS_A_SIDE = 16
_NEWTON_STEPS = 25
_EVENT_TIMES = 12


class Ratios(NamedTuple):
    """The variance ratios around a `centre`, as far as effects beyond are easier to detect."""

    centre: float
    effects: Array
    ratios: Array

    def at(self, effect: Floats) -> Floats:
        """Return the ratio. Past either end an effect is no easier to detect than there."""
        low, high = self.effects[[0, -1]] - self.centre
        beyond = np.maximum((effect - self.centre) / low, (effect - self.centre) / high)
        return np.interp(effect, self.effects, self.ratios) * np.maximum(beyond, 1) ** 2

    def stretch(self, null: Floats, effect: Floats, margin: Floats) -> Floats:
        """Return the standard error of an estimate that just rejects, over that at the effect.

        A Wald test divides by the standard error at its own estimate, so that one sets its
        threshold. `margin` is the test's half-width at the effect.
        """
        held = clip(effect, *self.effects[[0, -1]])
        ratio = self.at(held)
        reach = margin * np.sqrt(ratio / self.at(effect))
        return np.sqrt(self.at(null + clip(held - null, -reach, reach)) / ratio)


class Signal(ABC):
    """The variance at any effect, over that at the pilot's estimate.

    Parameters
    ----------
    contrast : Contrast
        What is estimated.
    unit : float
        The change of the linear predictor that moves a typical outcome by its own size.
    share : float
        That of the variance which is the rows' own. What clusters or periods add on the scale of
        the link need not shrink with it.
    """

    def __init__(self, contrast: Contrast, unit: float, share: float = 1.0) -> None:
        own = contrast.unexplained
        self._estimate, self._share = contrast.estimate, share
        self._fine, self._widest = unit / abs(own).max(), 8 * unit / np.sqrt(own @ own / len(own))
        self._tables: dict[float, Ratios] = {}

    @abstractmethod
    def _variances(self, shifts: Array) -> Array:
        """Return a multiple of the variance, or NaN, at each distance from the estimate.

        The last distance is 0.
        """

    def each(self, method: Callable[..., Floats], centre: Floats, *arguments: Floats) -> Floats:
        """Call a method of `Ratios` on those around each centre, which is a test's null."""
        if not isinstance(centre, np.ndarray):
            return method(self.around(centre), *arguments)
        centres, *arrays = np.broadcast_arrays(centre, *arguments)
        found = np.full(centres.shape, np.nan)
        for value in np.unique(centre[np.isfinite(centre)]):
            rows = centres == value
            found[rows] = method(self.around(value), *(array[rows] for array in arrays))
        return found

    def around(self, centre: float) -> Ratios:
        """Return the ratios on both sides of a null."""
        if centre not in self._tables:
            self._tables[centre] = self._tabulate(centre)
        return self._tables[centre]

    @np.errstate(all="ignore")
    def _tabulate(self, centre: float) -> Ratios:
        from scipy.interpolate import CubicSpline

        reach = np.arcsinh(self._widest / self._fine)
        steps = self._fine * np.sinh(np.linspace(-reach, reach, 2 * _EFFECTS_A_SIDE + 1))
        variances = self._variances(np.append(centre + steps - self._estimate, 0))
        ratios = variances[:-1] / variances[-1]
        known = np.isfinite(ratios) & (ratios > 0)
        strength = np.where(known, steps / np.sqrt(ratios), np.nan)
        falls = np.flatnonzero(~(np.diff(strength) > 0))
        first = falls[falls < _EFFECTS_A_SIDE].max(initial=0)
        last = falls[falls >= _EFFECTS_A_SIDE].min(initial=len(steps)) + 1
        nodes = first + np.flatnonzero(known[first : last + 1])
        if len(nodes) < 4 or not known[_EFFECTS_A_SIDE - 1 : _EFFECTS_A_SIDE + 2].all():
            raise ValueError(
                f"The model does not allow this coefficient on both sides of {centre:g}, so it has "
                "no power against that. Give a null that it allows, or plan a margin."
            )
        log_ratio = CubicSpline(steps[nodes], np.log(ratios[nodes]))
        fine = np.interp(np.arange(nodes[0], nodes[-1] + 0.01, 1 / 32), nodes, steps[nodes])
        ratios = np.exp(log_ratio(fine))
        ratios += (1 - self._share) * np.maximum(1 - ratios, 0)
        strength = fine / np.sqrt(ratios)
        rising = slice(strength.argmin(), strength.argmax() + 1)
        return Ratios(centre, centre + fine[rising], ratios[rising])


class GeneralisedSignal(Signal):
    """A generalised linear model whose other coefficients move to keep the pilot's mean."""

    def __init__(self, contrast: Contrast, share: float) -> None:
        fit, own = contrast.fit, contrast.unexplained
        assert fit.family is not None
        self._family = family = fit.family
        predictor = family.link(fit.mean)
        linear = fit.exog @ np.asarray(fit.results.params)[fit.columns]
        others = linear - contrast.estimate * own
        self._prior, self._own, self._predictor, *self._others = _pool(
            fit.prior, own, predictor, others
        )
        # The other coefficients span the constant if the unexplained part is orthogonal to it.
        weights = self._prior * family.weights(mean := family.link.inverse(self._predictor))
        if (weights @ self._own) ** 2 < 1e-3 * weights.sum() * (weights @ self._own**2):
            self._others.append(np.ones(len(mean)))
        self._overdispersion = _overdispersion(fit)
        super().__init__(contrast, np.average(natural_unit(family, mean), weights=weights), share)

    def _variances(self, shifts: Array) -> Array:
        link, own, others = self._family.link, self._own, np.column_stack(self._others)
        vectors, values, _ = np.linalg.svd(others, full_matrices=False)
        others = vectors[:, values > 1e-8 * max(values[0], np.linalg.norm(own))]
        scoring, start = Scoring(self._family, others, self._prior), shifts[:, None] * own
        fitted = scoring.fit(link.inverse(self._predictor), self._predictor + start, 1e-3)
        weights = scoring.weights(mean := link.inverse(fitted))
        parts = weights * (own - scoring.project(own, weights)) ** 2
        working = 1 / parts.sum(axis=1)
        sandwich = np.vecdot(parts, 1 + self._overdispersion * mean) * working**2
        if self._overdispersion <= 0:
            return sandwich
        # A pilot seldom shows whether an excess goes as the mean or as its square.
        return np.maximum(working / working[-1], sandwich / sandwich[-1])


class BinarySignal(Signal):
    """A linear model of two outcomes, whose mean settles their variance."""

    def __init__(self, contrast: Contrast) -> None:
        fit, own = contrast.fit, contrast.unexplained
        outcomes = fit.results.model.endog
        fitted = fit.exog[:, : len(fit.columns)] @ np.asarray(fit.results.params)[fit.columns]
        self._squares, self._own, self._mean = _pool(own**2, own, fitted)
        self._ends = outcomes.min(), outcomes.max()
        super().__init__(contrast, outcomes.var() / np.ptp(outcomes))

    def _variances(self, shifts: Array) -> Array:
        low, high = self._ends
        mean = (self._mean + shifts[:, None] * self._own).clip(low, high)
        return (mean - low) * (high - mean) @ self._squares


class HazardSignal(Signal):
    """A Cox model whose baseline hazard moves to keep the pilot's survival curve."""

    def __init__(self, contrast: Contrast) -> None:
        super().__init__(contrast, 1.0)
        fit, model = contrast.fit, contrast.fit.results.model
        predictor = fit.exog[:, fit.columns] @ fit.results.params
        if model.offset is not None:
            predictor = predictor + model.offset - np.mean(model.offset)
        self._counts, self._own, self._predictor = _pool(1.0, contrast.unexplained, predictor)
        events, nobs = np.sort(model.endog[model.status == 1]), len(predictor)
        entries = np.zeros(nobs) if model.entry is None else np.sort(model.entry)
        at_risk = entries.searchsorted(events, "right") - np.sort(model.endog).searchsorted(events)
        middles = (np.arange(_EVENT_TIMES) + 0.5) / _EVENT_TIMES
        self._hazards = np.quantile(np.cumsum(1 / at_risk), middles)

    def _variances(self, shifts: Array) -> Array:
        # The axes are effects, times and cells. An event's information is the regressor's variance
        # in its risk set.
        risk = np.exp(self._predictor + shifts[:, None] * self._own)[:, None]
        shares, baseline = self._counts / self._counts.sum(), np.zeros((len(shifts), _EVENT_TIMES))
        for _ in range(_NEWTON_STEPS):
            alive = shares * np.exp(-baseline[..., None] * risk)
            survival, rate = alive.sum(axis=2), (alive * risk).sum(axis=2)
            miss = np.log(survival) + self._hazards
            baseline += miss * survival / rate
            if not (abs(miss) > 1e-3).any():
                break
        chances = alive * risk / rate[..., None]
        return 1 / (chances @ self._own**2 - (chances @ self._own) ** 2).mean(axis=1)


class LagSignal(Signal):
    """An autoregression, in which the effect also enters the lagged outcomes."""

    def __init__(self, contrast: Contrast) -> None:
        from scipy.signal import lfilter

        fit = contrast.fit
        assert fit.memory is not None
        super().__init__(contrast, np.sqrt(contrast.pooled_variance() / contrast.squares))
        lags = np.array(fit.results.model.ar_lags)
        response = lfilter([1.0], fit.memory[0], contrast.regressor - contrast.regressor.mean())
        rows = np.arange(len(response))[-len(fit.design) :]
        echo = np.zeros_like(fit.design)
        echo[:, -len(lags) :] = response[rows[:, None] - lags]
        # The QR factor has the same cross-products as the rows, and is far smaller.
        self._design, self._echo = np.hsplit(np.linalg.qr(np.hstack([fit.design, echo]), "r"), 2)
        self._weights = contrast.vector

    def _variances(self, shifts: Array) -> Array:
        weights = self._weights @ np.linalg.pinv(self._design + shifts[:, None, None] * self._echo)
        return (weights**2).sum(axis=1)


def _is_linear(fit: Fit) -> bool:
    """Tell whether a fit is to the mean itself, with a variance that it takes as constant."""
    if fit.family is None:
        return fit.kind in ("OLS", "WLS", "MixedLM")
    means = np.array([0.2, 0.6])
    return np.allclose(fit.family.link(means), means) and not np.ptp(fit.family.variance(means))


def _has_two_values(outcomes: Array) -> bool:
    others = outcomes[outcomes != outcomes[0]]
    return bool(others.size and (others == others[0]).all())


def _overdispersion(fit: Fit) -> float:
    """Return the a for which a Poisson fit's outcomes have the variance m + a m² at the mean m."""
    from statsmodels.genmod.families import Poisson

    if not isinstance(fit.family, Poisson):
        return 0.0
    outcomes, counts = fit.results.model.endog, 1.0 if fit.repeats is None else fit.repeats
    if np.isin(outcomes, (0, 1)).all() and fit.mean.max() < 1:  # as for a risk ratio
        return -1.0
    excess = fit.prior * (outcomes - fit.mean) ** 2 / fit.mean - counts
    return max(float(excess.sum() / np.sum(counts * fit.mean)), 0.0)


def find_signal(contrast: Contrast, share: float) -> Signal | None:
    """Return how the variance depends on the effect, or None if it does not."""
    fit = contrast.fit
    if fit.kind == "PHReg":
        return HazardSignal(contrast)
    if fit.kind == "AutoReg" and fit.results.model.ar_lags:
        return LagSignal(contrast)
    if _is_linear(fit) and _has_two_values(fit.results.model.endog):
        return BinarySignal(contrast)
    if fit.family is None or np.ptp(fit.family.weights(np.array([0.2, 0.6]))) < 1e-12:
        return None
    return GeneralisedSignal(contrast, share)


def _pool(weights: Floats, *columns: Array) -> list[Array]:
    """Return the weight and the mean columns of the rows that are alike in the first two."""
    cells = np.zeros(len(columns[0]), np.intp)
    weights = np.broadcast_to(weights, cells.shape)
    shares = weights / weights.sum()
    for column in columns[:2]:
        column = column - shares @ column
        # Cells widen in the tails, where a skewed regressor has few rows.
        position = column / (abs(column) + 2 * np.sqrt(shares @ column**2) + 1e-300)
        cells = cells * _CELLS_A_SIDE + ((position + 1) * (_CELLS_A_SIDE / 2)).astype(np.intp)
    totals = np.bincount(cells, weights).astype(float, copy=False)
    filled = totals > 0
    totals = totals[filled]
    return [totals, *(np.bincount(cells, weights * c)[filled] / totals for c in columns)]
