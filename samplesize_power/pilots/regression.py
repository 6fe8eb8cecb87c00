"""One coefficient, or one contrast, of a fitted regression."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from samplesize_power._types import Floats, Values
from samplesize_power.data.keys import Key
from samplesize_power.data.rows import times_of_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.new_record import contrast_df
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.pilots.clustered import by_clusters, by_periods
from samplesize_power.pilots.contrast import Contrast, Term
from samplesize_power.pilots.fitted import Fit, Results, read_fit
from samplesize_power.pilots.growth import Growth, by_independent_rows, count_events
from samplesize_power.pilots.signal import Signal, find_signal
from samplesize_power.pilots.timed import Timeline, by_time, check_independence, try_timeline
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import count, round_up


@dataclass(frozen=True, eq=False, init=False, repr=False)
class RegressionPower(OneGroupModel):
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
    The variance starts from the fit's covariance. A sandwich estimate replaces the default one of
    least squares and of generalised linear models, and any that the pilot shows to be too small.
    It falls as more rows, clusters or periods like the pilot's are added. For a step or a trend
    it comes from the residuals' autocorrelation, and follows the record as it runs on. Where it
    depends on the coefficient, as in a logit or a Cox model, it is taken at the stated effect.

    Examples
    --------
    >>> import statsmodels.api as sm
    >>> import statsmodels.formula.api as smf
    >>> results = smf.ols("foodexp ~ income", sm.datasets.engel.load().data).fit()
    >>> RegressionPower(results, "income").plan(margin=0.05, alpha=0.05).nobs
    1230
    """

    term: str
    pilot_nobs: float
    cluster_size: float | None = field(repr=False)
    _growth: Growth = field(repr=False)
    _signal: Signal | None = field(repr=False)

    _domains: ClassVar = {**OneGroupModel._domains, "nobs": lambda _growth: count(_growth.least)}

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
        growth = _find_growth(contrast, time, dependence)
        vars(self).update(
            dependence=growth.dependence,
            null=contrast.null or null,
            equivalence=equivalence,
            term=contrast.name,
            pilot_nobs=growth.nobs,
            cluster_size=growth.cluster_size,
            _growth=growth,
            _signal=find_signal(contrast),
        )
        self.__post_init__()
        growth.dependence = self.dependence  # as it was read, and not the caller's data

    def __repr__(self) -> str:
        settings: dict[str, object] = {"null": self.null} if np.any(self.null) else {}
        if self.equivalence is not None:
            settings = {"equivalence": self.equivalence}
        shown = "".join(f", {name}={format_setting(value)}" for name, value in settings.items())
        return f"RegressionPower(term={self.term!r}, pilot_nobs={self.pilot_nobs:.0f}{shown})"

    def _sampling(self, nobs: Floats, effect_size: Floats | None = None) -> Sampling:
        growth = self._growth
        variance, df, doubt = growth.variance_at(nobs), growth.df_at(nobs), growth.doubt_at(nobs)
        if effect_size is None:
            return Sampling(np.sqrt(variance * growth.excess), df, doubt=doubt)
        if growth.noise is not None:  # the test must estimate the residuals' memory anew
            most, unseen = growth.noise.price(nobs / growth.nobs)
            most = contrast_df(most, np.minimum(df, growth.df), growth.noise.df)
            variance, df = variance * unseen, np.minimum(df, most)
        if self._signal is not None:
            variance = variance * self._signal.ratio(effect_size)
        reported = None if growth.excess == 1 else np.sqrt(variance * growth.excess)
        return Sampling(np.sqrt(variance), df, reported, doubt=doubt)

    def _extras(self, nobs: Floats) -> dict[str, Floats]:
        figures = {name: nobs * rate for name, rate in self._growth.per_row.items()}
        if "n_events" in figures:
            figures["n_events"] = round_up(figures["n_events"])
        if "n_periods" in figures:  # whose rows were rounded up by less than one
            figures["n_periods"] = round_up((nobs - 1 + 1e-6) * self._growth.per_row["n_periods"])
        more = np.maximum(nobs - self.pilot_nobs, 0)
        return {"pilot_nobs": np.float64(self.pilot_nobs), "additional_nobs": more, **figures}

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown != "nobs" or not self._growth.limit:
            return None
        goal = "power" if question == "power" else "margin"
        best = self._inquiry(question).solve(
            goal, d.replace(nobs=1e4 * np.float64(self.pilot_nobs))
        )
        return f"no nobs takes the {goal} past {best:.3g}. {self._growth.limit}"

    def _basis(self, question: Question) -> Basis:
        notes = [f"The study fits the pilot's model, and tests {self.term!r}.", *self._growth.notes]
        if self._signal is not None and question == "power":
            low, high = self._signal.table[0][[0, -1]]
            notes.append(
                "The variance is taken at the stated effect. An effect beyond "
                f"[{low:.3g}, {high:.3g}] is taken to be no easier to detect than the nearer end."
            )
        return Basis(notes, sampling=self._growth.sampling)


def _find_growth(contrast: Contrast, time: Key, dependence: DependenceLike | None) -> Growth:
    """Decide what the fit's unit of information is."""
    fit = contrast.fit
    times = _read_times(fit, time)
    if fit.clusterings:
        growth = by_clusters(contrast, times)
    elif fit.repeats is not None:
        is_serial = times is not None and dependence is None and times.nunique() >= MIN_NOBS
        growth = by_periods(contrast, times) if is_serial else by_independent_rows(contrast)
    elif timeline := _timeline(fit, times, dependence):
        return by_time(contrast, timeline, dependence)
    else:
        if dependence is None and fit.residual is not None:
            check_independence(contrast)
        growth = by_independent_rows(contrast)
    if fit.kind == "PHReg":
        count_events(contrast, growth)
    growth.dependence = dependence
    return growth


def _read_times(fit: Fit, time: Key) -> pd.Index | None:
    """Return the times of the rows that the fit kept, if they have any."""
    data, nobs = fit.results.model.data, len(fit.exog)
    if fit.kind == "PHReg" and time is not None:
        raise ValueError("The rows of a PHReg are subjects, not periods. Leave time out.")
    if fit.kind == "PHReg" or (time is None and data.row_labels is None):
        return None
    frame, dropped = getattr(data, "frame", None), getattr(data, "missing_row_idx", [])
    by_label = isinstance(time, pd.Series) and data.row_labels is not None
    if dropped and frame is None and not by_label and np.asarray(time).size == nobs + len(dropped):
        # A fit to arrays keeps only the positions of the rows that it dropped.
        time = pd.Index(time).delete(dropped)
    return times_of_rows(data.row_labels, nobs, time, frame)


def _timeline(
    fit: Fit, times: pd.Index | None, dependence: DependenceLike | None
) -> Timeline | None:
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
