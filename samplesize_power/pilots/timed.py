"""Fits whose rows follow each other in time, and the signs of that in fits that do not say so."""

from dataclasses import replace
from math import inf

import numpy as np
import pandas as pd

from samplesize_power._types import Array
from samplesize_power.data.grid import Grid, place
from samplesize_power.data.table import read_table
from samplesize_power.dependence import cycles
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.contrast_curve import (
    Part,
    contrast_curve,
    known_noise_curve,
    measure,
)
from samplesize_power.dependence.design_effects import DesignEffect
from samplesize_power.dependence.estimands import Stretch
from samplesize_power.dependence.least_squares import orthonormal
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.dependence.sampling import Line
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.paths import continued, find_path, is_slow, order_correlation
from samplesize_power.pilots.scaling import Scaling, by_independent_rows, by_rows

#: Independent rows pass this many standard errors in about one pilot of ten thousand.
_CLEARLY = 4.0
#: Neighbours that add less than this share to the variance do no harm.
_HARMLESS = 0.1
_NEIGHBOURS = 1, 12
_SAY_WHICH = (
    "If the rows follow each other in time, pass time=, as a column's name or as "
    "time=range(nobs). If their order means nothing, pass dependence=1."
)
_OWN_MARGIN = (
    "The analysis estimates the dependence anew: RegressionPower on the final fit gives the "
    "margin, by solve_precision at its own nobs. HC and HAC covariances reject too often."
)
_ONE_SERIES = (
    "The pilot's rows cannot be read as one series. For a panel, fit with cov_type='cluster'; for "
    "independent rows, pass dependence=1. The cause: "
)


class Timeline:
    """Where the rows lie in time: at their `times`, or else one step apart.

    Attributes
    ----------
    order, steps : ndarray of int
        The rows in time order, and the step of each of these.
    days_a_step : float or None
        The calendar time that a step takes.
    """

    def __init__(self, times: pd.Index | None, nobs: int) -> None:
        self.times = times
        self.grid: Grid | None = None
        self.days_a_step: float | None = None
        self.order = self.steps = np.arange(nobs)
        if times is None:
            return
        try:
            self.grid = grid = place(times)
        except ValueError as fault:
            cause = "some rows share a time" if times.has_duplicates else fault
            raise ValueError(f"{_ONE_SERIES}{cause}.") from None
        rows = grid.scatter(np.arange(nobs, dtype=float))
        self.steps = np.flatnonzero(~np.isnan(rows))
        self.order = rows[self.steps].astype(np.intp)
        self.days_a_step = grid.days

    def scatter(self, values: Array) -> Array:
        """Return the rows' values with one row a step, and NaN in the gaps."""
        gridded = np.full((self.steps[-1] + 1, *values.shape[1:]), np.nan)
        gridded[self.steps] = values[self.order]
        return gridded


def try_timeline(times: pd.Index) -> Timeline | None:
    """Return where the rows lie in time, or None if they are not one series."""
    try:
        return Timeline(times, len(times))
    except ValueError:
        return None


def by_time(contrast: Contrast, timeline: Timeline, dependence: Dependence | None) -> Scaling:
    """Return the scaling of a fit to one series."""
    is_independent = isinstance(dependence, DesignEffect) and dependence.factor == 1
    if _goes_on(contrast, timeline, is_independent):
        return _fixed_in_time(contrast, timeline, dependence)
    scaling = _recurring(contrast, timeline, dependence)
    if timeline.days_a_step is not None:
        scaling.per_row["duration"] = timeline.days_a_step
    return scaling


def _goes_on(contrast: Contrast, timeline: Timeline, is_independent: bool) -> bool:
    """Tell whether the future of the contrast's regressors follows from their past."""
    exog, order = contrast.fit.exog, timeline.order
    columns = exog[order[:, None], np.flatnonzero(contrast.vector)].T
    paths = [find_path(column, timeline.steps) for column in columns]
    if not all(paths):
        return False
    if not np.ptp(columns, axis=1).any():
        if contrast.fit.memory is not None:
            return True
        # The level of a series gains as any mean does, unless it is that at one end of a trend.
        columns = exog[order].T
        paths = [find_path(column, timeline.steps) for column in columns]
    # A finished pulse is taken to recur, and so is a step among independent rows.
    return any(
        path and (path.degree or (column[0] != column[-1] and not is_independent))
        for path, column in zip(paths, columns, strict=True)
    )


def _recurring(contrast: Contrast, timeline: Timeline, dependence: Dependence | None) -> Scaling:
    """Return the scaling where the regressor goes on varying as it did in the pilot."""
    fit, regressor = contrast.fit, contrast.regressor[timeline.order]
    if order_correlation(regressor) > 0.9:
        _warn_of_order(contrast)
    if fit.residual is None and is_slow(regressor):
        scaling = by_rows(contrast, timeline.order)
        _take_from_model(contrast, scaling)
        scaling.dependence = dependence
    elif dependence is not None or _models_its_errors(contrast):
        scaling = by_independent_rows(contrast, timeline.order)
        scaling.dependence, scaling.sampling = dependence, "The errors follow the fitted model."
    elif is_slow(regressor) and fit.memory is None:
        scaling = by_rows(contrast, timeline.order)
        _take_from_residuals(contrast, scaling, timeline, Stretch(timeline.steps, scaling.least))
        scaling.notes.append("The regressor's episodes recur as often as in the pilot.")
    else:
        scaling = by_rows(contrast, timeline.order)
        follow(scaling, contrast, contrast.influence, timeline)
    scaling.notes.append("The rows are periods, and nobs counts consecutive ones, without gaps.")
    return scaling


def _models_its_errors(contrast: Contrast) -> bool:
    """Tell whether the fit has a model of its errors in time, and they do not contradict it."""
    fit = contrast.fit
    if fit.residual is None or fit.covariance.startswith("fixed"):
        return True
    return fit.memory is not None and not _neighbours_are_alike(contrast)


def _fixed_in_time(
    contrast: Contrast, timeline: Timeline, dependence: Dependence | None
) -> Scaling:
    """Return the scaling where the regressor's future is known, as a step's or a trend's is."""
    fit, nobs = contrast.fit, contrast.fit.nobs
    if fit.kind == "AutoReg":
        raise ValueError(
            f"{contrast.name!r} is fixed in time, as a step or a trend is, so the lags of AutoReg "
            "take up part of its effect. Fit ARIMA with the same exog."
        )
    df = nobs - contrast.rank
    scaling = Scaling(nobs, 0.0, df if fit.results.use_t else inf, np.sqrt(2 / df), least=nobs)
    estimand, is_trend = continued(contrast, timeline.order, timeline.steps)
    has_memory = fit.memory is not None and any(len(np.trim_zeros(p)) > 1 for p in fit.memory)
    if has_memory and dependence is not None:
        raise ValueError(f"{fit.kind} models the dependence itself. Leave dependence out.")
    if has_memory or fit.residual is None:
        _take_from_model(contrast, scaling)
    elif dependence is None:
        _take_from_residuals(contrast, scaling, timeline, estimand)
    else:
        scaling.variance, scaling.dependence = contrast.pooled_variance(), dependence
    if scaling.curve is None:
        curve = known_noise_curve(estimand, scaling.dependence)
        days, gaps = timeline.days_a_step, timeline.steps[-1] + 1 - nobs
        scaling.curve = replace(
            curve,
            std=np.sqrt(scaling.variance * nobs),
            df=curve.df or scaling.own_df(),
            duration=None if days is None else Line(days * gaps, days),
            least=estimand.least,
            pilot_nobs=nobs,
        )
    how = "goes on as a trend" if is_trend else "stays at its last value"
    scaling.notes.insert(
        0,
        f"The unit is the period. The record starts with the pilot and runs on without further "
        f"gaps, and the regressor of {contrast.name!r} {how}.",
    )
    if not is_trend:
        scaling.limit = (
            f"A longer record adds only to the time after the last change of {contrast.name!r}, "
            "and cannot make up for the time before it."
        )
    return scaling


def _take_from_residuals(
    contrast: Contrast, scaling: Scaling, timeline: Timeline, estimand: Stretch
) -> None:
    """Take the variance from the residuals' curve, which all rows inform, not just a few."""
    fit = contrast.fit
    assert fit.residual is not None
    if len(fit.residual) < len(timeline.order):
        raise ValueError("GLSAR has no estimate of rho yet. Use iterative_fit().")
    residuals = timeline.scatter(fit.residual[:, None])
    weights, basis = (
        np.nan_to_num(timeline.scatter(x)) for x in (contrast.weights, contrast.basis)
    )
    basis = orthonormal(basis, ~np.isnan(residuals[:, 0]))
    try:
        omitted = cycles.find(residuals[:, 0], timeline.grid, regressors=basis)
    except ValueError as fault:
        raise ValueError(f"{_ONE_SERIES}{fault}") from None
    measured = measure(weights, residuals, basis, type(estimand) is Stretch, omitted)
    if caveat := measured.noise.record.caveat(0):
        if np.isnan(measured.sampling.variance[0]):
            raise ValueError(f"{_ONE_SERIES}{caveat}.")
        warn(f"The residuals need care: {caveat}.", UnreliableEstimateWarning)
    days, gaps = timeline.days_a_step or np.nan, len(weights) - fit.nobs
    part = Part(np.arange(1), estimand, measured, cycles.Cycles(), days, days * gaps)
    scaling.curve, scaling.log_se = contrast_curve([part], 1), None
    scaling.sampling = measured.noise.description
    scaling.notes.append(_OWN_MARGIN)


def _take_from_model(contrast: Contrast, scaling: Scaling) -> None:
    """Take the variance that a fitted ARMA process implies."""
    from scipy.signal import lfilter

    fit = contrast.fit
    assert fit.memory is not None
    if fit.residual is None:
        # The default, the outer product of gradients, rests on the few rows around a step.
        scaling.variance = contrast.variance_from(fit.results.cov_params_oim)
        ar, covariance = fit.results.polynomial_reduced_ar, "cov_type='oim'"
    else:
        scaling.variance = contrast.pooled_variance()
        ar, covariance = fit.memory[0], "its own covariance"
    # The long-run variance is the less certain, the longer the memory.
    response = lfilter(fit.memory[1], ar, np.eye(1, int(fit.nobs))[0])
    inflation = response.sum() ** 2 / (response @ response)
    scaling.log_se = float(np.sqrt((2 + 4 * inflation) / fit.nobs))
    scaling.sampling = "The errors follow the fitted model."
    scaling.notes.append(
        f"The analysis is a Wald test from the same {fit.kind}, with {covariance}."
    )


def follow(scaling: Scaling, contrast: Contrast, influence: Array, timeline: Timeline) -> None:
    """Allow for the dependence of each period's influence on the contrast."""
    series = pd.Series(influence, name=f"influence on {contrast.name}", copy=False)
    times = None if timeline.times is None else timeline.times[-len(influence) :]
    try:
        pilot = Pilot(read_table(series, times))
        as_dependence(pilot)
    except ValueError as fault:
        raise ValueError(f"{_ONE_SERIES}{fault}") from None
    pilot.issue_warnings()
    # The series shows the error of its own variance.
    scaling.memory, scaling.log_se = pilot, contrast.slope_error()
    scaling.notes.append(_OWN_MARGIN)


def check_independence(contrast: Contrast) -> None:
    """Refuse rows without times that clearly are a series, or come in runs."""
    if len(regressor := contrast.regressor) >= 10:
        if _counts_rows(regressor):
            raise ValueError(
                f"{contrast.name!r} counts the rows, as a trend in time does, and a longer record "
                f"would span more of it. {_SAY_WHICH}"
            )
        if order_correlation(regressor) > 0.99999:
            _warn_of_order(contrast)
    if _neighbours_are_alike(contrast):
        raise ValueError(
            f"Neighbouring rows have clearly similar residuals, and the fit has no times. "
            f"{_SAY_WHICH} If they come in groups, fit with cov_type='cluster'."
        )


def _counts_rows(regressor: Array) -> bool:
    """Tell whether a column holds years or serial numbers, of which some may be missing."""
    low, high, nobs = regressor.min(), regressor.max(), len(regressor)
    if not 1500 < low < high < 2200 and (high - low < nobs - 1 or (regressor % 1).any()):
        return False
    if high - low == nobs - 1:
        regressor = np.sort(regressor)
    steps, least = np.diff(regressor), 0.98 if high - low < 10 * nobs else 0.9999
    return bool((steps > 0).all() or (steps < 0).all()) and order_correlation(regressor) > least


def _neighbours_are_alike(contrast: Contrast) -> bool:
    influence, weights, residual = contrast.influence, contrast.weights, contrast.fit.residual
    assert residual is not None
    total = influence @ influence
    for reach in _NEIGHBOURS:
        products = influence * _preceding(influence, reach)
        if (added := products.sum()) < _HARMLESS / 2 * total:
            continue
        # Take off the correlation that fitting, above all of fixed effects, induces by itself.
        weighted = contrast.basis * weights[:, None]
        expected = -np.vdot(weighted, _preceding(weighted, reach)) / contrast.squares
        added -= expected * contrast.pooled_variance()
        if added < _HARMLESS / 2 * total:
            continue
        # In a short series the residuals show dependence better than the influence does. Their
        # self-normalised sum has thinner tails than the normal, so its threshold is lower.
        plain = residual * _preceding(residual, reach)
        if added > _CLEARLY * np.linalg.norm(products) * (1 + abs(expected)) or (
            plain.sum() > np.clip(0.45 * np.sqrt(len(plain)), 3.2, _CLEARLY) * np.linalg.norm(plain)
            and weights @ _preceding(weights, reach) > contrast.squares / 4
        ):
            return True
    return False


def _preceding(values: Array, reach: int) -> Array:
    """Return for each row the sum of the few rows before it."""
    sums = values.cumsum(axis=0)
    before = sums - values
    before[reach + 1 :] -= sums[: -reach - 1]
    return before


def _warn_of_order(contrast: Contrast) -> None:
    warn(
        f"{contrast.name!r} rises or falls with the order of the rows. The plan takes new rows to "
        "spread over the pilot's range of it. For a trend that goes on, pass time= and make the "
        "regressor a line or a polynomial in time.",
        UnreliableEstimateWarning,
    )
