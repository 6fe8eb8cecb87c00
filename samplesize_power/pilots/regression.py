"""One coefficient, or one contrast, of a fitted regression."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Data, Floats, Values
from samplesize_power.data.columns import as_pandas
from samplesize_power.data.keys import Key
from samplesize_power.data.rows import times_of_rows
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.resolve import as_dependence
from samplesize_power.dependence.sampling import SamplingCurve, of_series
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.distributions.noncentral import critical_t
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.pilot import CurveModel, planned_sizes
from samplesize_power.pilots.assumed import AssumedRegression
from samplesize_power.pilots.clustered import by_clusters, by_periods
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import Fit, Results, read_fit
from samplesize_power.pilots.independence import check_independence
from samplesize_power.pilots.run_on import RunOn
from samplesize_power.pilots.scaling import Scaling, by_events, by_rows, by_trials, has_shares
from samplesize_power.pilots.signal import GeneralisedSignal, Ratios, Signal, find_signal
from samplesize_power.pilots.term import Term
from samplesize_power.pilots.timed import Timeline, by_time, try_timeline
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import round_up

if TYPE_CHECKING:
    from statsmodels.genmod.families import Family


@dataclass(frozen=True, eq=False, init=False, repr=False)
class RegressionPower(CurveModel):
    """Power and precision for one coefficient, from a model fitted to a pilot.

    The effect size and the margin are in the coefficient's units. The effect is always the one
    that you state, never the pilot's estimate. A plan says what its unit of information is and
    what grows with it. It adds `pilot_nobs` and `additional_nobs`, and where they apply
    `n_clusters`, `n_periods`, `n_events` and `duration`.

    Parameters
    ----------
    results : statsmodels results
        A fitted OLS, WLS, GLS, GLSAR, GLM, Logit, Probit, Poisson, NegativeBinomial,
        NegativeBinomialP, RLM, QuantReg, MixedLM, GEE, PHReg, AutoReg, ARIMA or SARIMAX.
    term : str, int or array_like
        A coefficient's name or position, or one linear contrast as ``results.t_test`` takes it,
        such as ``"a - b"``. The right-hand side of ``"a - b = 1"`` is the null.
    time : hashable or array_like, optional
        The rows' times: a column of the fit's data, or one for each row. ``range(nobs)`` says
        that row order is time. By default they come from a time index, and rows without one are
        independent.
    null : float or array_like, optional
        The value of the term under the null hypothesis.
    equivalence : (float, float), optional
        Limits for two one-sided tests, each at alpha, in place of `null`.
    dependence : array_like, EffectiveSampleSize or float, optional
        Replaces the serial dependence that is estimated from rows with times. Pass 1 for rows
        that are known to be independent.

    See Also
    --------
    SimulatedPower : Any other model or test, and very small samples.
    FTestPowerF2 : Several coefficients at once, from a standardised effect.

    Notes
    -----
    A plan is for one analysis, whatever covariance the pilot was fitted with: compare the final
    estimate with the margin that this class gives on the final fit, at its `pilot_nobs`. For rows
    and clusters that is a t test with a sandwich variance, corrected for leverage. The variance
    falls as more rows, clusters or periods like the pilot's are added. For a step or a trend it
    comes from the residuals' autocorrelation, and follows the record as it runs on. Where it
    depends on the coefficient, as in a logit or a Cox model, it is taken at the stated effect.

    References
    ----------
    The manual of R's dfadjust, under ``dfadjustSE``, for HC2 with Bell and McCaffrey's degrees of
    freedom.

    Examples
    --------
    >>> import statsmodels.api as sm
    >>> import statsmodels.formula.api as smf
    >>> results = smf.ols("foodexp ~ income", sm.datasets.engel.load().data).fit()
    >>> RegressionPower(results, "income").plan(margin=0.05, alpha=0.05).nobs
    1568
    """

    term: str
    pilot_nobs: float
    curve: SamplingCurve = field(repr=False)
    _scaling: Scaling = field(repr=False)
    _signal: Signal | None = field(repr=False)
    _run_on: RunOn | None = field(repr=False)

    _domains: ClassVar = {**CurveModel._domains, "nobs": planned_sizes}

    @property
    def _terms(self) -> Terms:
        return Terms("regression test", f"coefficient of {self.term}", "rows")

    def __init__(
        self,
        results: Results,
        term: Term,
        time: Key = None,
        null: Values = 0,
        *,
        equivalence: tuple[Values, Values] | None = None,
        dependence: DependenceLike | None = None,
    ) -> None:
        contrast = Contrast(read_fit(results), term)
        if contrast.null and np.any(null):
            raise ValueError(f"term={term!r} states a null already. Leave null out.")
        given = None if dependence is None else as_dependence(dependence)
        scaling = _find_scaling(contrast, time, given)
        signal, run_on = find_signal(contrast, _own_share(contrast, scaling, given)), None
        moves = isinstance(signal, GeneralisedSignal) and np.ptp(contrast.regressor)
        if scaling.estimand and moves:
            run_on = RunOn(contrast, scaling.estimand, scaling.curve)
        vars(self).update(
            term=contrast.name,
            pilot_nobs=contrast.fit.nobs,
            curve=scaling.curve,
            _scaling=scaling,
            _signal=signal,
            _run_on=run_on,
        )
        null = contrast.null or null
        super().__init__(null=null, equivalence=equivalence, dependence=scaling.dependence)

    @staticmethod
    def from_design(
        formula: str,
        rows: Data,
        term: Term,
        params: Mapping[str, float] | None = None,
        family: Family | None = None,
        weights: Key = None,
        std: Values | None = None,
        *,
        fixed: Sequence[Hashable] | None = None,
        null: Values = 0,
        equivalence: tuple[Values, Values] | None = None,
        method: Literal["accurate", "textbook"] = "accurate",
    ) -> AssumedRegression:
        """Plan for one coefficient before there is a pilot, from rows and coefficients as assumed.

        Parameters
        ----------
        formula : str
            The regressors, as in statsmodels' formulas: ``"dose + age"``. An outcome is ignored.
        rows : DataFrame or mapping
            Representative values of the regressors: a grid, simulated rows, or past records.
        term : str or int
            The name or position of the coefficient. Its value is the effect size.
        params : mapping, optional
            The other coefficients by name, which are 0 if left out. A linear model needs none. A
            margin is for the value of `term` that is given here. They stay as they are while the
            effect moves, so centre a regressor whose values are far from 0.
        family : statsmodels family, optional
            Such as ``sm.families.Binomial()``, with any link. The default is a linear model.
        weights : hashable or array_like, optional
            How common each row is, as a column of `rows` or as numbers. It sets the allocation.
        std : float or array_like, optional
            The residual standard deviation of a linear model. For a gamma model it is the
            coefficient of variation, and in general the root of the scale. Binomial, Poisson and
            negative binomial models have none.
        fixed : sequence of hashable, optional
            The columns whose values the study allocates, in their exact shares. The others are
            drawn at random, which costs power. By default they are the columns in `term` that
            hold categories or two values. Pass ``[]`` for an exposure that is only observed.
        null : float or array_like, optional
            The coefficient under the null hypothesis.
        equivalence : (float, float), optional
            Limits for two one-sided tests, each at alpha, in place of `null`.
        method : {"accurate", "textbook"}
            "textbook" is Wald's test with its variance at the effect, Demidenko's formula, as in
            R's WebPower. It takes all regressors as fixed, and can be far off in a small study.

        Returns
        -------
        model
            With the solvers, plans and plots of `RegressionPower`. `nobs` counts rows.

        Notes
        -----
        A plan names its test: t for a linear model, the score test where the mean sets the
        variance, and the analysis of deviance where a scale is estimated. Margins are Wald's.

        References
        ----------
        The manual of R's WebPower, under ``wp.logistic``, for Demidenko's method.

        Tang, Zhu and Gu (2020), arXiv:2006.13104, for the score's variance under both hypotheses.

        Examples
        --------
        >>> import statsmodels.api as sm
        >>> rows = {"dose": [0, 0, 1, 1], "age": [-1, 1, -1, 1]}
        >>> model = RegressionPower.from_design(
        ...     "dose + age", rows, "dose", {"Intercept": -1, "age": 0.5}, sm.families.Binomial()
        ... )
        >>> model.plan(effect_size=0.7, alpha=0.05, power=0.8).nobs
        301
        """
        from statsmodels.genmod.families import Gaussian

        if not hasattr(params := {} if params is None else params, "items"):
            raise TypeError("params must give coefficients by name, as {'Intercept': -1} does.")
        family, weights, fixed = deepcopy((family or Gaussian(), weights, fixed))
        return AssumedRegression(
            formula,
            pd.DataFrame(as_pandas(rows), copy=True),
            term,
            dict(params),
            family,
            weights,
            std,
            [fixed] if isinstance(fixed, str) else fixed,
            method,
            null=null,
            equivalence=equivalence,
        )

    def __repr__(self) -> str:
        settings: dict[str, object] = {"null": self.null} if np.any(self.null) else {}
        if self.equivalence is not None:
            settings = {"equivalence": self.equivalence}
        shown = "".join(f", {name}={format_setting(value)}" for name, value in settings.items())
        return f"RegressionPower(term={self.term!r}, pilot_nobs={self.pilot_nobs:.0f}{shown})"

    def _make_curve(self) -> SamplingCurve:
        return self.curve

    def _log_se(self, d: Design) -> Floats | None:
        return self._scaling.log_se

    def _limit(self, series: int) -> str:
        return self._scaling.limit

    def _adjustments(self, d: Design, question: Question) -> dict[str, Floats]:
        if question == "precision":
            return {}
        factors: dict[str, Floats] = {"shrinkage to the model's variance": self._scaling.shrinkage}
        if self._signal is not None:
            ratio = self._signal.each(Ratios.at, self._centre(d), d.effect_size)
            factors["variance at the effect"] = ratio
        if self._run_on is not None:
            factors["the mean in the rows to come"] = self._run_on.factor(d.effect_size, d.nobs)
        return factors

    def _centre(self, d: Design) -> Floats:
        """Return the null, or the middle of the limits of equivalence."""
        return d.null if self.equivalence is None else sum(d.pair("equivalence")) / 2

    @property
    def _refinement(self) -> str:
        return "" if self._signal is None else "distribution of the statistic"

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        sampling = super()._spread(question, study_df, d)
        if question == "precision" or self._signal is None:
            return sampling
        tail = d.alpha / 2 if d.alternative == "two-sided" and self.equivalence is None else d.alpha
        margin = np.abs(critical_t(tail, sampling.df)) * sampling.std_error
        stretch = self._signal.each(Ratios.stretch, self._centre(d), d.null, d.effect_size, margin)
        return sampling._replace(null_std_error=stretch * sampling.std_error)

    def _extras(self, nobs: Floats) -> dict[str, Floats]:
        figures = {}
        if rate := self._scaling.event_rate:
            figures["n_events"] = round_up(nobs * rate)
        if rows := self._scaling.period_rows:  # which were rounded up by less than one
            figures["n_periods"] = round_up((nobs - 1 + 1e-6) / rows)
        return figures

    def _basis(self, question: Question) -> Basis:
        analysis = (
            f"The analysis fits the pilot's model, and compares the estimate of {self.term!r} with "
            "the margin that RegressionPower's solve_precision gives on that final fit, at its own "
            "size, and at twice alpha for a one-sided test."
        )
        notes = [analysis, *self._scaling.notes]
        if self._signal is not None and question == "power":
            notes.append(
                "The variance is taken at the stated effect. Beyond the effect at which Wald's "
                "test stops gaining, none is taken to be easier to detect."
            )
        return Basis(notes, sampling=self._scaling.sampling)


def _find_scaling(contrast: Contrast, time: Key, dependence: Dependence | None) -> Scaling:
    """Decide what the fit's unit of information is."""
    fit = contrast.fit
    times = _read_times(fit, time)
    if fit.kind == "PHReg":
        scaling = by_events(contrast, by_clusters(contrast, None) if fit.clusterings else None)
    elif fit.clusterings:
        scaling = by_clusters(contrast, times if dependence is None else None)
    elif fit.repeats is not None:
        is_open = dependence is None and fit.residual is not None
        if is_open and times is not None and times.nunique() >= MIN_NOBS:
            return by_periods(contrast, times)
        scaling = by_trials(contrast) if has_shares(fit) else by_rows(contrast)
    elif timeline := _timeline(fit, times, dependence):
        return by_time(contrast, timeline, dependence)
    else:
        if dependence is None and fit.residual is not None:
            check_independence(contrast)
        scaling = by_rows(contrast)
    return scaling if dependence is None else scaling.with_dependence(dependence)


def _own_share(contrast: Contrast, scaling: Scaling, dependence: Dependence | None) -> float:
    """Return the share of the variance that the rows would have if they were independent."""
    curve, fit = scaling.curve, contrast.fit
    if fit.family is None or fit.residual is None or dependence is not None:
        return 1.0
    if not fit.clusterings and not curve.is_serial:
        return 1.0
    whole = of_series(curve.std, 0) ** 2 / curve.effective(np.float64(fit.nobs), 0)
    return float(np.fmin(contrast.sandwich().value / whole, 1))


def _read_times(fit: Fit, time: Key) -> pd.Index | None:
    """Return the times of the rows that the fit kept, if they have any."""
    data, nobs = fit.results.model.data, len(fit.exog)
    if fit.kind == "PHReg" and time is not None:
        raise ValueError("The rows of a PHReg are subjects, not periods. Leave time out.")
    if fit.kind == "PHReg" or (time is None and data.row_labels is None):
        return None
    frame, dropped = getattr(data, "frame", None), getattr(data, "missing_row_idx", [])
    return times_of_rows(data.row_labels, nobs, time, frame, dropped)


def _timeline(fit: Fit, times: pd.Index | None, dependence: Dependence | None) -> Timeline | None:
    """Return the rows' places in one series, or None if they are none."""
    goes_by_rows, timeline = fit.memory is not None or fit.covariance == "hac", None
    if times is not None:
        needs_times = dependence is None and not goes_by_rows
        timeline = Timeline(times, len(times)) if needs_times else try_timeline(times)
    if timeline is None:
        return Timeline(None, len(fit.exog)) if goes_by_rows else None
    if fit.memory is not None and (np.diff(timeline.order) != 1).any():
        raise ValueError(
            f"{fit.kind} takes row order as time, but the rows are not in the order of their "
            "times. Sort them, and fit again."
        )
    return timeline
