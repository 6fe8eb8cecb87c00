"""Fits whose rows follow each other in time."""

from dataclasses import replace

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
)
from samplesize_power.dependence.design_effects import DesignEffect
from samplesize_power.dependence.estimands import Stretch
from samplesize_power.dependence.least_squares import orthonormal
from samplesize_power.dependence.measure import measure
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.dependence.sampling import SKEW, Line, mean_curve, skew
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.pilots.contrast import Contrast, Variance
from samplesize_power.pilots.independence import neighbours_are_alike, warn_of_order
from samplesize_power.pilots.paths import continued, find_path, is_slow, order_correlation
from samplesize_power.pilots.scaling import Scaling, by_rows, growing_df, own_variance

_ANEW = "The margin estimates the dependence anew. HC and HAC covariances reject too often."
_AS_MODELLED = "The errors follow the fitted model."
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
        duration = Line(0.0, timeline.days_a_step)
        scaling = replace(scaling, curve=replace(scaling.curve, duration=duration))
    return scaling.noting("The rows are periods, and the size counts consecutive ones.")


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
        warn_of_order(contrast)
    # A sandwich would learn the variance of a few episodes from the few rows around them.
    by_model = fit.memory is not None and (fit.residual is None or is_slow(regressor))
    scaling = by_rows(contrast, timeline.order, _model_variance(contrast) if by_model else None)
    if dependence is not None:
        return scaling.with_dependence(dependence)
    if fit.residual is None or (fit.memory is not None and not neighbours_are_alike(contrast)):
        return replace(scaling, sampling=_AS_MODELLED)
    if fit.memory is None and is_slow(regressor):
        episodes = Stretch(timeline.steps, float(scaling.curve.least))
        scaling = _by_residuals(contrast, timeline, episodes, is_trend=False)
        return scaling.noting("The regressor's episodes recur as often as in the pilot.")
    return follow(scaling, contrast, contrast.influence, timeline)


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
    estimand, is_trend = continued(contrast, timeline.order, timeline.steps)
    has_memory = fit.memory is not None and any(len(np.trim_zeros(p)) > 1 for p in fit.memory)
    if has_memory and dependence is not None:
        raise ValueError(f"{fit.kind} models the dependence itself. Leave dependence out.")
    if has_memory or fit.residual is None or dependence is not None:
        variance, curve = _model_variance(contrast), known_noise_curve(estimand, dependence)
        days, gaps = timeline.days_a_step, timeline.steps[-1] + 1 - nobs
        curve = replace(
            curve,
            std=np.sqrt(variance.value * nobs),
            df=curve.df or growing_df(variance.df, nobs, contrast.rank),
            duration=None if days is None else Line(days * gaps, days),
            least=estimand.least,
            pilot_nobs=nobs,
            power_factors={SKEW: skew(variance.df)} if has_memory else {},
        )
        scaling = Scaling(curve, variance.log_se, sampling=_AS_MODELLED, dependence=dependence)
    else:
        scaling = _by_residuals(contrast, timeline, estimand, is_trend)
    how = "goes on as a trend" if is_trend else "stays at its last value"
    limit = (
        f"A longer record adds only to the time after the last change of {contrast.name!r}, and "
        "cannot make up for the time before it."
    )
    return replace(scaling, limit="" if is_trend else limit, estimand=estimand).noting(
        f"The unit is the period. The record starts with the pilot and runs on without further "
        f"gaps, and the regressor of {contrast.name!r} {how}."
    )


def _by_residuals(
    contrast: Contrast, timeline: Timeline, estimand: Stretch, is_trend: bool
) -> Scaling:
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
        omitted = cycles.find_harmonics(residuals, timeline.grid, None, basis)[0]
    except ValueError as fault:
        raise ValueError(f"{_ONE_SERIES}{fault}.") from None
    recurs = type(estimand) is Stretch
    measured = measure(weights, residuals, basis, recurs, omitted, is_trend=is_trend)
    if caveat := measured.noise.record.caveat(0):
        if np.isnan(measured.sampling.variance[0]):
            raise ValueError(f"{_ONE_SERIES}{caveat}.")
        warn(f"The residuals need care: {caveat}.", UnreliableEstimateWarning)
    days, gaps = timeline.days_a_step or np.nan, len(weights) - fit.nobs
    part = Part(np.arange(1), estimand, measured, cycles.Cycles(), days, days * gaps)
    return Scaling(contrast_curve([part], 1), None, (_ANEW,), measured.noise.description)


def _model_variance(contrast: Contrast) -> Variance:
    """Return the variance if the errors are equally noisy, and follow any fitted ARMA process."""
    fit, nobs = contrast.fit, len(contrast.weights)
    if fit.covariance.startswith("fixed"):
        return own_variance(contrast)
    if not hasattr(fit.results, "cov_params_oim"):
        variance = contrast.pooled_variance()
    else:
        # ARIMA's default, the outer product of gradients, rests on the few rows around a step.
        variance = contrast.variance_from(fit.results.cov_params_oim)
        variance = np.fmax(variance, contrast.fitted_variance * fit.covariance.startswith("robust"))
    df = max(nobs - contrast.rank, 1)
    return Variance(variance, df, np.sqrt(2 / df)).with_error(contrast.filter_error())


def follow(scaling: Scaling, contrast: Contrast, influence: Array, timeline: Timeline) -> Scaling:
    """Allow for the dependence of each period's influence on the contrast."""
    series = pd.Series(influence, name=f"influence on {contrast.name}", copy=False)
    times = None if timeline.times is None else timeline.times[-len(influence) :]
    try:
        pilot = Pilot(read_table(series, times))
        as_dependence(pilot)
    except ValueError as fault:
        raise ValueError(f"{_ONE_SERIES}{fault}") from None
    pilot.issue_warnings()
    curve = mean_curve(pilot, own_units=True).in_rows(contrast.fit.nobs / pilot.nobs[0])
    # The series shows the error of its own variance.
    scaling = replace(scaling.with_dependence(pilot, curve), log_se=contrast.slope_error())
    return scaling.noting(_ANEW)
