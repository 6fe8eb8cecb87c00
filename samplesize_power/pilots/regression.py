"""One coefficient of a fitted regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.distributions.noncentral import INFINITE_DF
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.estimate import (
    EstimateModel,
    OneGroupModel,
    Sampling,
)
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import OneSample, Resize
from samplesize_power.pilots.fitted import Coefficient
from samplesize_power.pilots.glm_signal import signal_curve
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import count, round_up
from samplesize_power.solving.elementwise import clip

#: Clustered standard errors reject a true null far too often with fewer clusters than this.
FEWEST_CLUSTERS = 10


class _Rows(OneSample):
    def effective(self, worth: Resize, d: Design) -> Floats:
        return worth(d.nobs - d.n_params) + d.n_params

    def round(self, solved: str | None, whole: Resize, d: Design) -> Design:
        if solved and d.rows_a_cluster:
            d = d.replace(nobs=d.rows_a_cluster * round_up(d.nobs / d.rows_a_cluster))
        return super().round(solved, whole, d)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class RegressionPower(OneGroupModel):
    """Power and precision for one coefficient, from a regression fitted to a pilot.

    The effect size and the margin are in the coefficient's units. The effect is always the one
    that you state, never the pilot's estimate. A plan adds `pilot_nobs` and `additional_nobs`,
    and `n_clusters` for a clustered fit.

    Parameters
    ----------
    results : statsmodels results
        A fitted OLS, WLS, GLM, Logit, Probit or Poisson model. A robust, clustered or HAC
        covariance is used as fitted; otherwise the sandwich estimate is.
    term : str or int
        The coefficient's name or position.
    dependence : array_like, EffectiveSampleSize or float, optional
        By default, serial dependence is estimated from the coefficient's influence series, in
        the order of a time index or else of the rows, unless the covariance is clustered or HAC.
        Pass 1 for rows that are known to be independent.

    Examples
    --------
    >>> import statsmodels.api as sm
    >>> import statsmodels.formula.api as smf
    >>> results = smf.ols("foodexp ~ income", sm.datasets.engel.load().data).fit()
    >>> RegressionPower(results, "income", dependence=1).plan(margin=0.05, alpha=0.05).nobs
    1230
    """

    term: str
    pilot_nobs: float
    n_params: int
    #: The standard error times the root of the residual degrees of freedom.
    unit_std: float
    #: Whether inference is by t, with degrees of freedom from the clusters if there are any.
    use_t: bool
    rows_a_cluster: float | None
    least_nobs: float
    #: Whether the regressor is time itself, whose range grows with the record.
    is_trend: bool
    covariance: str
    signal: tuple[Array, Array] | None

    _domains: ClassVar = {**EstimateModel._domains, "nobs": lambda least_nobs: count(least_nobs)}
    _sample: ClassVar = _Rows()

    def __init__(
        self, results: Any, term: str | int, *, dependence: DependenceLike | None = None
    ) -> None:
        coefficient = Coefficient(results, term)
        nobs = coefficient.nobs
        if dependence is None and coefficient.influence is not None:
            dependence = _serial_dependence(coefficient)
        drift, dated = coefficient.drift()
        is_trend = bool(dated and drift > 0.9999)
        if drift > 0.9 and not is_trend:
            warn(
                f"{coefficient.name!r} rises or falls with the order of the rows. The plan takes "
                "new rows to spread over the pilot's range of it. For a trend that goes on, give "
                "the data a time index and make the regressor proportional to time.",
                UnreliableEstimateWarning,
            )
        n_clusters = getattr(results, "df_resid_inference", np.nan) + 1
        clustered = "hac-" in results.cov_type.lower() or results.cov_type == "cluster"
        size = nobs / n_clusters if clustered and n_clusters > 1 else None
        least = size * min(n_clusters, FEWEST_CLUSTERS) if size else 0
        self.__dict__.update(
            dependence=dependence,
            term=coefficient.name,
            pilot_nobs=nobs,
            n_params=coefficient.n_params,
            unit_std=coefficient.std_error * np.sqrt(results.df_resid),
            use_t=bool(results.use_t or size),
            rows_a_cluster=size,
            least_nobs=max(coefficient.n_params + 1, least),
            is_trend=is_trend,
            covariance="sandwich" if results.cov_type == "nonrobust" else results.cov_type,
            signal=signal_curve(coefficient),
        )
        self.__post_init__()

    def __repr__(self) -> str:
        return f"RegressionPower(term={self.term!r}, pilot_nobs={self.pilot_nobs:g})"

    def _std_error(self, d: Design) -> Floats:
        std_error = self.unit_std / np.sqrt(d.nobs - self.n_params)
        return std_error * self._pilot_worth(d) / d.nobs if self.is_trend else std_error

    def _pilot_worth(self, d: Design) -> Floats:
        """Return the pilot's size on the scale of `d.nobs`, which is an effective size."""
        if self.dependence is None:
            return self.pilot_nobs
        return self._sample.effective(
            lambda n: self.dependence.effective(n, d.series),
            d.replace(nobs=np.float64(self.pilot_nobs)),
        )

    def _df(self, d: Design) -> Floats:
        df = d.nobs / self.rows_a_cluster - 1 if self.rows_a_cluster else d.nobs - self.n_params
        return clip(df, 1.0, INFINITE_DF) if self.use_t else INFINITE_DF

    def _signal(self, effect: Floats) -> Floats:
        return effect if self.signal is None else np.interp(effect, *self.signal)

    def _sampling(self, d: Design, effect_size: Floats = 0.0) -> Sampling:
        return Sampling(self._std_error(d), self._df(d), distance=self._signal(effect_size))

    def _extras(self, d: Design) -> dict[str, Floats]:
        more = np.maximum(d.nobs - self.pilot_nobs, 0)
        clusters = (
            {"n_clusters": np.round(d.nobs / self.rows_a_cluster)} if self.rows_a_cluster else {}
        )
        return {"pilot_nobs": np.float64(self.pilot_nobs), "additional_nobs": more, **clusters}

    def _basis(self, question: Question) -> Basis:
        notes = [
            f"Further data resemble the pilot's, and the model for {self.term!r} stays the same.",
            f"The standard error starts from the pilot's {self.covariance} covariance. The final "
            "analysis must allow for unequal variances and dependence as this plan does.",
        ]
        if self.is_trend:
            notes.append("The regressor is time, so a longer record also spans more of it.")
        if self.signal is not None and question == "power":
            low, high = self.signal[0][[0, -1]]
            notes.append(
                "The variance is taken at the stated effect. Effects outside "
                f"[{low:.3g}, {high:.3g}] count as these ends, past which Wald tests gain nothing."
            )
        return Basis(notes, sampling="Dependence is allowed for by the fitted covariance alone.")


def _serial_dependence(coefficient: Coefficient) -> Any:
    try:
        return as_dependence(coefficient.influence)
    except ValueError as error:
        raise ValueError(
            "The pilot's rows cannot be read as one sequence. For a panel, fit with "
            f"cov_type='cluster'; for independent rows, pass dependence=1. The cause: {error}"
        ) from error
