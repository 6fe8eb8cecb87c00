"""Read any accepted statsmodels fit into one form: coefficients, covariance and design."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Integers
from samplesize_power.pilots.working import gee_instruments, mixed_instruments

if TYPE_CHECKING:
    from statsmodels.base.model import LikelihoodModelResults
    from statsmodels.genmod.families import Family

Results: TypeAlias = "LikelihoodModelResults"

_REGULARISED = "A regularised fit has no standard errors to plan from. Use fit()."
#: A quantile on which more than this share of the outcomes lie has no density.
_MOST_TIES = 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, seen where possible as the last step of weighted least squares.

    Attributes
    ----------
    names : list of str
        The names of the parameters.
    columns : sequence of int
        The positions among them of the coefficients that can be planned for.
    exog : ndarray
        Their regressors, and then any other columns that were fitted.
    design, residual : ndarray
        The regressors and the residuals, weighted or whitened. `residual` is None where the
        model's own covariance must stand.
    covariance : str
        The kind of the fitted covariance, in lower case.
    instruments : ndarray or None
        What the estimate makes orthogonal to the residuals, where that is not the design.
    influence : ndarray or None
        What each row adds to each parameter's error, where least squares is no guide to that.
    clusterings : list of ndarray
        Each row's cluster, from 0, for each way in which the rows are clustered.
    family, mean, prior
        In a generalised model: the family, each row's fitted mean, and its weight before the
        family's.
    slopes : ndarray or None
        How fast each row's score changes with its fitted value, where that is not 1.
    repeats : ndarray or None
        The number of observations that each row stands for.
    memory : (ndarray, ndarray) or None
        The AR and MA polynomials of a model for which row order is time.
    """

    results: Results
    names: list[str]
    columns: Sequence[int]
    exog: Array
    design: Array
    residual: Array | None = None
    covariance: str = "nonrobust"
    instruments: Array | None = None
    influence: Array | None = None
    clusterings: list[Integers] = field(default_factory=list)
    family: "Family | None" = None
    mean: Array = field(default_factory=lambda: np.empty(0))
    prior: Floats = 1.0
    slopes: Array | None = None
    repeats: Array | None = None
    memory: tuple[Array, Array] | None = None

    @cached_property
    def kind(self) -> str:
        """The name of the model's class."""
        return type(self.results.model).__name__

    @cached_property
    def nobs(self) -> float:
        """The number of observations."""
        return float(len(self.exog) if self.repeats is None else self.repeats.sum())


def read_fit(results: Results) -> Fit:
    """Read the results of a fit, or say why they cannot be planned from."""
    model = getattr(results, "model", None)
    known = type(model).__module__.startswith("statsmodels.") and type(model).__name__ in _READERS
    if model is None or not known:
        raise TypeError(
            f"results must come from the fit() of one of statsmodels' {', '.join(_READERS)}. It is "
            f"a {type(results).__name__}. For another model, use SimulatedPower."
        )
    penalised = type(results).__name__.startswith(("L1", "Regularized"))
    if penalised or getattr(results, "regularized", False):
        raise TypeError(_REGULARISED)
    constrained = hasattr(results, "results_constrained") or getattr(model, "constraint", None)
    if constrained or getattr(results, "fixed_params", None):
        raise TypeError(
            "A constrained fit does not keep the design of its free coefficients. Fit the model "
            "without constraints: drop a term that is 0, sum regressors that share a coefficient, "
            "and put a known term in the offset."
        )
    if model.endog is None:
        raise ValueError("The results have lost their data to remove_data(). Fit the model again.")
    if model.exog is None:
        raise ValueError(
            "The model has no regressors. For the mean of a series, use EffectiveSampleSize."
        )
    # GLSAR stops after three rounds by default, and is efficient after one.
    converged = getattr(results, "converged", True) or type(model).__name__ == "GLSAR"
    converged = (getattr(results, "mle_retvals", None) or {}).get("converged", converged)
    if not converged or not np.isfinite(results.params).all():
        raise ValueError(
            "The fit did not converge, so its standard errors mean nothing. Raise maxiter, "
            "rescale the regressors, or try another method."
        )
    if results.df_resid < 1:
        raise ValueError("The pilot has no more observations than coefficients.")
    fit = _READERS[type(model).__name__](results)
    # A scale that the user has stated is known better than the residuals could show it.
    return replace(fit, residual=None) if fit.covariance.startswith("fixed") else fit


def _plain(results: Results) -> Fit:
    """Read what most fits share: a coefficient for each regressor, and a covariance."""
    exog = np.asarray(results.model.exog, float)
    names = list(results.model.exog_names[: exog.shape[1]])
    covariance = getattr(results, "cov_type", "nonrobust").lower()
    clusterings = _clusterings(covariance, getattr(results, "cov_kwds", None) or {}, len(exog))
    columns = range(len(names))
    return Fit(results, names, columns, exog, exog, covariance=covariance, clusterings=clusterings)


def _clusterings(covariance: str, settings: Mapping[str, Array], nobs: int) -> list[Integers]:
    if covariance.startswith("cluster"):
        return [_codes(labels) for labels in np.asarray(settings["groups"]).reshape(nobs, -1).T]
    if covariance == "hac-panel":
        # As statsmodels does, start a new entity where the label changes or time goes back.
        by_label = settings["groups"] is not None
        keys = np.asarray(settings["groups" if by_label else "time"])
        starts = keys[1:] != keys[:-1] if by_label else keys[1:] < keys[:-1]
        return [np.append(0, starts.cumsum())]
    return [_codes(settings["time"])] if covariance == "hac-groupsum" else []


def _codes(labels: Array) -> Integers:
    return pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]


def _check_noise(outcome: Array, residual: Array) -> None:
    if residual @ residual <= 1e-24 * (outcome @ outcome):
        raise ValueError("The model fits the pilot exactly, so it shows no noise to plan from.")


def _least_squares(results: Results) -> Fit:
    model = results.model
    _check_noise(model.wendog, residual := model.wendog - model.wexog @ np.asarray(results.params))
    return replace(_plain(results), design=model.wexog, residual=residual)


def _gls(results: Results) -> Fit:
    fit, sigma = _least_squares(results), results.model.sigma
    # A covariance that depends on the lag alone says that row order is time.
    is_full = np.ndim(sigma) == 2 and sigma[0, 1:].any()
    if not is_full or not np.allclose(np.diagonal(sigma, 1), sigma[0, 1], atol=0):
        return fit
    weights = results.model.cholsigmainv[-1, ::-1][: len(sigma) // 4 + 1]
    reach = np.flatnonzero(abs(weights) > 1e-4 * abs(weights[0]))[-1]
    return replace(fit, memory=(weights[: reach + 1] / weights[0], np.ones(1)))


def _glsar(results: Results) -> Fit:
    fit = _least_squares(results)
    if fit.clusterings:
        raise ValueError("GLSAR takes its rows as one series. For a panel, use GEE or MixedLM.")
    return replace(fit, memory=(np.append(1, -results.model.rho), np.ones(1)))


def _generalised(results: Results, family: "Family", mean: Array, prior: Floats = 1.0) -> Fit:
    fit, mean = _plain(results), np.asarray(mean)
    _check_noise(results.model.endog, error := results.model.endog - mean)
    slope = family.link.deriv(mean)
    root = np.sqrt(prior / (slope**2 * family.variance(mean)))
    design, residual = fit.exog * root[:, None], root * slope * error
    return replace(fit, design=design, residual=residual, family=family, mean=mean, prior=prior)


def _glm(results: Results) -> Fit:
    model, repeats = results.model, results.model.freq_weights * 1.0
    if (repeats % 1).any():
        raise ValueError(
            "freq_weights count observations, but these are not whole numbers. Pass sampling "
            "or precision weights as var_weights."
        )
    fit = _generalised(results, results.family, results.mu, model.iweights * model.n_trials)
    if (repeats != 1).any():
        return replace(fit, repeats=repeats)
    # Each row's observed information over the expected, which is 1 under a canonical link.
    link, variance, mean = results.family.link, results.family.variance, fit.mean
    bend = link.deriv2(mean) / link.deriv(mean) + variance.deriv(mean) / variance(mean)
    return replace(fit, slopes=1 + (model.endog - mean) * bend)


def _discrete(results: Results) -> Fit:
    from statsmodels.genmod import families

    name = type(results.model).__name__
    link = families.links.Probit() if name == "Probit" else None
    family = families.Poisson() if name == "Poisson" else families.Binomial(link)
    return _generalised(results, family, results.predict())


def _negative_binomial(results: Results) -> Fit:
    from statsmodels.genmod import families

    model, params = results.model, np.asarray(results.params)
    form = getattr(model, "loglike_method", None) or f"nb{model.parameterization:g}"
    if form in ("nb2", "geometric"):
        alpha = 1.0 if form == "geometric" else max(params[-1], 1e-8)
        return _generalised(results, families.NegativeBinomial(alpha=alpha), results.predict())
    # The others are no generalised linear models. NB1's variance goes as the mean, like Poisson's.
    family = families.Poisson() if form == "nb1" else families.NegativeBinomial(alpha=params[-1])
    influence = model.score_obs(params) @ np.linalg.pinv(-model.hessian(params))
    return replace(_generalised(results, family, results.predict()), influence=influence)


def _robust(results: Results) -> Fit:
    norm, scaled = results.model.M, np.asarray(results.sresid)
    _check_noise(results.model.endog, residual := results.scale * norm.psi(scaled))
    return replace(_plain(results), residual=residual, slopes=norm.psi_deriv(scaled))


def _quantile(results: Results) -> Fit:
    fit, error = _plain(results), np.asarray(results.resid)
    on_line = np.sum(abs(error) < 1e-4 * abs(error).mean()) - len(fit.names)
    if on_line > _MOST_TIES * len(error) or not np.isfinite(results.sparsity):
        raise ValueError(
            "Many outcomes are tied at the fitted quantile, so it has no normal sampling "
            "distribution. Use SimulatedPower."
        )
    slopes = 0.75 * np.maximum(1 - (error / results.bandwidth) ** 2, 0) / results.bandwidth
    return replace(fit, residual=results.q - (error < 0), slopes=slopes)


def _mixed(results: Results) -> Fit:
    if not hasattr(results, "reml"):
        raise TypeError(_REGULARISED)
    fit, clusters = _plain(results), _codes(results.model.groups)
    residual = results.model.endog - fit.exog @ np.asarray(results.fe_params)
    instruments = mixed_instruments(results, clusters)
    return replace(fit, residual=residual, instruments=instruments, clusterings=[clusters])


def _gee(results: Results) -> Fit:
    if not hasattr(results, "cov_naive"):
        raise TypeError(_REGULARISED)
    model = results.model
    prior = 1.0 if model.weights is None else np.asarray(model.weights, float)
    fit = _generalised(results, results.family, results.fittedvalues, prior)
    instruments = gee_instruments(model, fit.design, fit.mean, prior)
    return replace(fit, instruments=instruments, clusterings=[_codes(model.groups)])


def _hazards(results: Results) -> Fit:
    fit, model = _plain(results), results.model
    # The baseline hazard takes the place of a constant in each stratum.
    strata = np.zeros(len(fit.exog)) if model.strata is None else model.strata
    means = pd.DataFrame(fit.exog).groupby(strata).transform("mean").to_numpy()
    exog = np.column_stack([fit.exog - means, np.ones(len(means))])
    # Before statsmodels 0.15 only the model keeps the groups.
    groups = getattr(results, "groups", model.groups)
    clusterings = [] if groups is None else [_codes(groups)]
    return replace(fit, exog=exog, design=exog, clusterings=clusterings)


def _autoregression(results: Results) -> Fit:
    model, params = results.model, np.asarray(results.params)
    lags, steps = np.array(model.ar_lags or [], int), np.arange(len(model.endog))
    first = len(params) - model.exog.shape[1]
    # Any basis of the deterministic terms will do, as none of them is planned for.
    if model.deterministic is not None:
        fixed = [np.asarray(model.deterministic.in_sample())]
    else:
        trend = model.trend or ""
        powers = [0] * ("c" in trend) + list(range(1, trend.count("t") + 1))
        fixed = [(steps[:, None] + 1.0) ** np.array(powers)]
        if model.seasonal:
            fixed.append(steps[:, None] % model.period == np.arange("c" in trend, model.period))
    exog = np.column_stack([model.exog, *fixed, model.endog[steps[:, None] - lags]])
    polynomial = np.zeros(lags.max(initial=0) + 1)
    polynomial[0], polynomial[lags] = 1, -params[first - len(lags) : first]
    residual = np.asarray(results.resid)
    _check_noise(model.endog, residual)
    names, columns = list(model.exog_names), range(first, len(params))
    design = exog[-len(residual) :]
    return Fit(results, names, columns, exog, design, residual, memory=(polynomial, np.ones(1)))


def _arima(results: Results) -> Fit:
    model = results.model
    if not model.mle_regression or model.simple_differencing or results.cov_type == "none":
        raise ValueError(
            "The fit has no covariance for the coefficients of its regressors as they were given. "
            "Leave cov_type, mle_regression, time_varying_regression and simple_differencing at "
            "their defaults."
        )
    ar = results.polynomial_reduced_ar
    for lag in [1] * model.k_diff + [model.seasonal_periods] * model.k_seasonal_diff:
        ar = np.convolve(ar, np.r_[1, np.zeros(lag - 1), -1])
    names, exog = list(model.param_names), np.asarray(model.exog, float)
    first = names.index(model.exog_names[0])
    columns = range(first, first + exog.shape[1])
    # SARIMAX fits its trend to the differences, which raises its degree in the levels.
    if first:
        powers = np.flatnonzero(model.polynomial_trend) + model.k_diff + model.k_seasonal_diff
        exog = np.column_stack([exog, np.arange(1.0, len(exog) + 1)[:, None] ** powers])
    memory = ar, results.polynomial_reduced_ma
    design, outcome, residual = whiten(exog, *memory), whiten(model.endog, *memory)[:, 0], None
    if np.isfinite(outcome).all():  # the filter cannot pass a gap
        residual = outcome - design @ np.linalg.lstsq(design, outcome)[0]
    return Fit(results, names, columns, exog, design, residual, results.cov_type, memory=memory)


def whiten(columns: Array, ar: Array, ma: Array) -> Array:
    """Apply the filter that turns an ARMA process into white noise. The first rows are lost."""
    from scipy.signal import lfilter

    filtered = lfilter(ar, [1.0], columns, axis=0)[len(ar) - 1 :]
    # Differences of a constant must be zero, not rounding errors.
    filtered[abs(filtered) < 1e-12 * abs(columns).max(axis=0)] = 0
    return lfilter([1.0], ma, filtered, axis=0)


_READERS: dict[str, Callable[[Results], Fit]] = {
    "OLS": _least_squares,
    "WLS": _least_squares,
    "GLS": _gls,
    "GLSAR": _glsar,
    "GLM": _glm,
    "Logit": _discrete,
    "Probit": _discrete,
    "Poisson": _discrete,
    "NegativeBinomial": _negative_binomial,
    "NegativeBinomialP": _negative_binomial,
    "RLM": _robust,
    "QuantReg": _quantile,
    "MixedLM": _mixed,
    "GEE": _gee,
    "PHReg": _hazards,
    "AutoReg": _autoregression,
    "ARIMA": _arima,
    "SARIMAX": _arima,
}
