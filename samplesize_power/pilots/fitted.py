"""Read from a fitted statsmodels regression what one coefficient's precision rests on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth

from samplesize_power._types import Array
from samplesize_power.data.times import TIME_INDEXES

#: Covariances that treat the rows as independent. The others allow for dependence themselves.
_ROW_BY_ROW = {"nonrobust", "fixed scale", "fixed_scale", "hc0", "hc1", "hc2", "hc3"}
#: A sandwich estimate that rests on this many rows is trusted halfway below the pooled one.
_FEW_ROWS = 20


class Coefficient:
    """One coefficient of a fitted pilot, seen as the last step of weighted least squares.

    Attributes
    ----------
    family : statsmodels family or None
        None for least squares.
    x, others : ndarray
        The term's regressor, and an orthonormal basis of the other regressors.
    mean, prior : ndarray
        Each row's fitted mean, and its weight before the family's.
    std_error : float
        The user's robust standard error, or else the sandwich estimate.
    influence : Series or None
        Each row's pull on the coefficient, unless the covariance already covers dependence.
    """

    def __init__(self, results: Any, term: str | int) -> None:
        self.family = _family_of(results)
        _check_fit(results)
        model, names = results.model, list(results.model.exog_names)
        position = _position(term, names)
        self.name, self.estimate = names[position], np.asarray(results.params)[position]
        self.x, self.others = model.exog[:, position], _basis(np.delete(model.exog, position, 1))
        self.mean, self._labels = np.asarray(results.predict()), model.data.row_labels
        repeats = np.broadcast_to(getattr(model, "freq_weights", 1), len(self.x))
        self.nobs = float(repeats.sum())
        self.n_params = round(self.nobs - results.df_resid)

        residual = model.endog - self.mean
        if self.family is None:
            self.prior = weights = model.weights * np.ones(len(self.x))
        else:
            self.prior = getattr(model, "iweights", 1.0) * getattr(model, "n_trials", 1.0)
            weights = self.prior * self.family.weights(self.mean)
            residual = residual * self.family.link.deriv(self.mean)
        self._check_information(weights, model.endog)

        root = np.sqrt(weights)
        basis = _basis(self.others * root[:, None])
        own = root * self.x - basis @ (basis.T @ (root * self.x))
        pull, residual = own / (own @ own), root * residual
        if results.cov_type == "nonrobust":
            leverage = (np.sum(basis**2, axis=1) + own * pull) / np.maximum(repeats, 1)
            self.std_error = _sandwich(pull, residual, leverage, repeats, results.df_resid)
        else:
            self.std_error = np.asarray(results.bse)[position]
        if not 0 < self.std_error < np.inf:
            raise ValueError(f"The pilot's standard error for {self.name!r} is {self.std_error}.")
        # Rows that each stand for many observations are no sequence.
        serial = results.cov_type.lower() in _ROW_BY_ROW and np.all(repeats == 1)
        self.influence = (
            pd.Series(pull * residual, self._labels, name=f"influence on {self.name}")
            if serial
            else None
        )

    def _check_information(self, weights: Array, outcome: Array) -> None:
        own = self.x - self.others @ (self.others.T @ self.x)
        if not np.linalg.norm(own) > 1e-10 * np.linalg.norm(self.x):
            raise ValueError(
                f"{self.name!r} is collinear with other terms, so no data can estimate it."
            )
        if np.linalg.norm(outcome - self.mean) <= 1e-12 * np.linalg.norm(outcome):
            raise ValueError("The model fits the pilot exactly, so it shows no noise to plan from.")
        if self.family is not None:
            unexplained = self.x - project(self.x, self.others, weights)
            if weights @ unexplained**2 < 1e-6 * weights.mean() * (own @ own):
                raise ValueError(
                    f"{self.name!r} separates the pilot's outcomes, as a category with no events "
                    "does, so it has no estimate to plan from. Use SimulatedPower."
                )

    def drift(self) -> tuple[float, bool]:
        """Return how closely the regressor follows the rows' order, and whether that is time."""
        dated = isinstance(self._labels, TIME_INDEXES)
        order = self._labels.asi8 if dated else np.arange(len(self.x))
        varies = self.nobs == len(order) and np.ptp(self.x) > 0 and np.ptp(order) > 0
        return abs(np.corrcoef(self.x, order)[0, 1]) if varies else 0.0, dated


def project(values: Array, basis: Array, weights: Array) -> Array:
    """Return the weighted least-squares fit of some values on an orthonormal basis."""
    weighted = basis.T * weights
    return basis @ np.linalg.lstsq(weighted @ basis, weighted @ values)[0]


def _basis(columns: Array) -> Array:
    """Return an orthonormal basis, whatever the columns' units."""
    norms = np.linalg.norm(columns, axis=0)
    kept = columns[:, norms > 0] / norms[norms > 0]
    return orth(kept, rcond=1e-12) if kept.size else kept


def _sandwich(pull: Array, residual: Array, leverage: Array, repeats: Array, df: float) -> float:
    """Return the HC2 standard error, drawn up to the pooled one where few rows carry it."""
    squares = residual**2 / np.maximum(repeats, 1)
    robust = pull**2 @ (squares / np.maximum(1 - leverage, 1e-6))
    pooled = (pull @ pull) * (residual @ residual) / df
    shares = pull**2 / (pull @ pull)
    rows = 1 / np.sum(shares**2 / np.maximum(repeats, 1))
    return np.sqrt(max(robust, (rows * robust + _FEW_ROWS * pooled) / (rows + _FEW_ROWS)))


def _family_of(results: Any) -> Any:
    from statsmodels.discrete.discrete_model import Logit, Poisson, Probit
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS, WLS

    model = getattr(results, "model", None)
    known = {
        OLS: None,
        WLS: None,
        GLM: getattr(model, "family", None),
        Logit: families.Binomial(),
        Probit: families.Binomial(families.links.Probit()),
        Poisson: families.Poisson(),
    }
    if type(model) not in known:
        raise TypeError(
            "results must come from the fit() of a statsmodels OLS, WLS, GLM, Logit, Probit or "
            f"Poisson model. It is a {type(results).__name__}."
        )
    return known[type(model)]


def _check_fit(results: Any) -> None:
    if getattr(results, "regularized", False) or not hasattr(results, "cov_type"):
        raise TypeError("A regularised fit has no standard errors to plan from. Use fit().")
    if results.model.exog is None:
        raise ValueError("The results have lost their data to remove_data(). Fit the model again.")
    if not getattr(results, "mle_retvals", {}).get("converged", getattr(results, "converged", 1)):
        raise ValueError("The fit did not converge, so its standard errors mean nothing.")
    if results.df_resid < 1:
        raise ValueError("The pilot has no more observations than coefficients.")


def _position(term: str | int, names: list[str]) -> int:
    if isinstance(term, str) and term in names:
        return names.index(term)
    if isinstance(term, int | np.integer) and -len(names) <= term < len(names):
        return int(term) % len(names)
    raise ValueError(f"term={term!r} is not in the model, whose terms are {names}.")
