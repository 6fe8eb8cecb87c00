"""Learning curves: the validation error at a training size, and the size for an error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from samplesize_power._types import Data, Floats, Many, Mask, Values, broadcasts
from samplesize_power.data.labels import Layout
from samplesize_power.exceptions import NoSolutionError, NoSolutionWarning, warn
from samplesize_power.learning import power_law
from samplesize_power.learning.account import CurveAccount
from samplesize_power.learning.measurements import NOT_SCORES, refuse_rising, summarise
from samplesize_power.learning.validation import Folds, validation_errors
from samplesize_power.model.rows import MISSING
from samplesize_power.reporting.plan import Plan, SomePlan
from samplesize_power.reporting.plots import draw_curves, get_axes
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    NON_NEGATIVE,
    PROBABILITY,
    as_integers,
    count,
    read_arguments,
    round_up,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from sklearn.base import BaseEstimator

_DOMAINS = {
    "nobs": count(1),
    # The limits are quantiles of a few thousand curves, which cannot resolve less.
    "alpha": PROBABILITY._replace(low=0.002, ends="[)"),
}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class LearningCurve(Reportable):
    """Validation error as ``floor + scale * nobs ** -exponent``, fitted to measurements.

    Parameters
    ----------
    sizes : array_like
        The training sizes: 4 to 1,000 distinct ones, in any order. A size may repeat.
    errors : array_like
        The validation error at each size, or a row of errors with a column for each fold. Lower
        is better, and 0 is perfect. Missing values are left out.
    measure : str, optional
        What the errors are, such as ``"1 - AUC"``, for labels and messages.

    Attributes
    ----------
    floor, scale, exponent : float
        The fitted curve. No amount of data takes it below `floor`.

    See Also
    --------
    VCPower : A size that is guaranteed, and far larger.

    Notes
    -----
    The fit is the most probable curve under lognormal noise and a weak prior on the exponent.
    Intervals come from 4,000 curves drawn from the posterior, each of which departs from the power
    law beyond the data.

    References
    ----------
    Viering and Loog, "The Shape of Learning Curves: a Review", arXiv:2103.10948.

    Examples
    --------
    >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
    >>> round(curve.floor, 2), round(curve.predict(10_000), 2)
    (0.1, 0.12)
    >>> round(curve.required_nobs(0.13), -2)
    4400
    """

    floor: float
    scale: float
    exponent: float
    _measured: pd.DataFrame
    _best: power_law.Curves
    _draws: power_law.Curves
    _measure: str

    def __init__(self, sizes: Data, errors: Data, *, measure: str = "") -> None:
        measured = summarise(sizes, errors)
        nobs, means = measured.index.to_numpy(), measured["error"].to_numpy()
        if not means.any():
            raise ValueError("Every error is 0, so there is no curve to fit.")
        # A mean of 0 says only that the error is below what the validation set resolves.
        means = np.where(means > 0, means, means[means > 0].min() / 2)
        refuse_rising(nobs, means)
        variances = (measured["std_error"].to_numpy() / means) ** 2
        best, draws = power_law.fit(nobs / nobs[-1], means, variances)
        vars(self).update(
            floor=float(best.level * best.share),
            scale=float(best.level * (1 - best.share) * nobs[-1] ** best.exponent),
            exponent=float(best.exponent),
            _measured=measured,
            _best=best,
            _draws=draws,
            _measure=measure,
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Data,
        y: Data,
        *,
        train_sizes: Values | None = None,
        cv: Folds = 5,
        groups: Data | None = None,
        scoring: str | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        progress: bool = True,
    ) -> Self:
        """Measure a curve with scikit-learn's ``learning_curve``, and fit it.

        Training sets are random, nested and, for a classifier, stratified. This needs the
        ``learn`` extra.

        Parameters
        ----------
        estimator : scikit-learn estimator
            It is cloned for each fit.
        X, y : array_like
            The features and the target, paired by position.
        train_sizes : array_like, optional
            Counts, or shares of a training fold. By default, nine from a sixteenth to all of it.
        cv : int, splitter or iterable
            A number of shuffled folds, or anything else that scikit-learn takes.
        groups : array_like, optional
            Labels of rows that must stay in one fold.
        scoring : str, optional
            A scorer's name. The error is minus a ``neg_`` score, and 1 less any other. By default
            it is a classifier's error rate, or else the mean squared error.
        n_jobs : int, optional
            The number of fits to run at once, as in joblib.
        random_state : int or None
            Seeds the folds and the training sets, but not the estimator.
        progress : bool
            Show a progress bar once the fits have taken two seconds.

        Returns
        -------
        LearningCurve
            Its targets are errors too: for an AUC of 0.99, ask for 0.01.

        Examples
        --------
        >>> from sklearn.datasets import load_digits
        >>> from sklearn.naive_bayes import MultinomialNB
        >>> X, y = load_digits(return_X_y=True)
        >>> curve = LearningCurve.from_estimator(MultinomialNB(), X, y, cv=2, progress=False)
        >>> round(curve.predict(2000), 1)
        0.1
        """
        sizes, errors, measure = validation_errors(
            estimator,
            X,
            y,
            train_sizes=train_sizes,
            cv=cv,
            groups=groups,
            scoring=scoring,
            n_jobs=n_jobs,
            random_state=random_state,
            progress=progress,
        )
        return cls(sizes, errors, measure=measure)

    @property
    def _largest(self) -> float:
        return self._measured.index[-1]

    @broadcasts
    def predict(self, nobs: Values) -> float | Many:
        """Return the fitted error at each training size. `conf_int` gives its interval.

        Parameters
        ----------
        nobs : float or array_like
            The training sizes.

        Returns
        -------
        float or array_like

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> curve.predict([3000, 10_000]).round(2)
        array([0.14, 0.12])
        """
        d, layout = read_arguments(_DOMAINS, nobs=nobs)
        return layout.restore(self._error(self._best, d), "error")

    @overload
    def conf_int(self, nobs: float, alpha: float = 0.05) -> tuple[float, float]: ...
    @overload
    def conf_int(self, nobs: Values, alpha: Values = 0.05) -> tuple[Many, Many]: ...
    def conf_int(self, nobs: Values, alpha: Values = 0.05) -> tuple[Values, Values]:
        """Return an approximate interval for the error that would be measured at each size.

        It allows for the noise, the fit and a departure from the power law. It is for the mean
        over the same validation data, and leaves out how that differs from the true risk.

        Parameters
        ----------
        nobs : float or array_like
            The training sizes.
        alpha : float or array_like
            One minus the confidence.

        Returns
        -------
        lower, upper : float or array_like
            Each is shaped like the result of `predict`.

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> lower, upper = curve.conf_int(10_000)
        >>> lower < curve.predict(10_000) < upper
        True
        """
        d, layout = read_arguments(_DOMAINS, nobs=nobs, alpha=alpha)
        lower, upper = self._limits(d, self._error)
        return layout.restore(lower, "lower"), layout.restore(upper, "upper")

    @broadcasts
    def required_nobs(self, error: Values) -> float | Many:
        """Return the smallest training size at which the fitted curve reaches an error.

        Parameters
        ----------
        error : float or array_like
            The target. Near the floor the size is very uncertain: `plan` gives its range.

        Returns
        -------
        int or array_like
            Targets that have no size are NaN, with one `NoSolutionWarning`.

        Raises
        ------
        NoSolutionError
            If a single target is at or under the floor, or is plainly a score and no error.

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> round(curve.required_nobs(0.13), -2)
        4400
        """
        d, layout = self._targets(error=error)
        return layout.restore(self._solve(d, layout)[0], "nobs")

    @overload
    def nobs_range(self, error: float, alpha: float = 0.05) -> tuple[float, float]: ...
    @overload
    def nobs_range(self, error: Values, alpha: Values = 0.05) -> tuple[Many, Many]: ...
    def nobs_range(self, error: Values, alpha: Values = 0.05) -> tuple[Values, Values]:
        """Return the sizes at which the two limits of `conf_int` reach an error.

        Unlike `plan`, this also answers for a target under the fitted floor.

        Parameters
        ----------
        error : float or array_like
            The target.
        alpha : float or array_like
            One minus the confidence.

        Returns
        -------
        low, high : float or array_like
            `high` is infinite if the floor may lie above the target, and `low` if it surely does.

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> curve.nobs_range(0.09)[1]
        inf
        """
        d, layout = self._targets(error=error, alpha=alpha)
        if (scores := self._are_scores(d.error)).any():
            raise ValueError(f"error={np.extract(scores, d.error)[0]:.6g} {self._score_note()}")
        low, high = self._limits(d, self._nobs)
        return layout.restore(low, "nobs_low"), layout.restore(high, "nobs_high")

    @overload
    def plan(self, error: float, alpha: float = 0.05) -> Plan[int, float]: ...
    @overload
    def plan(self, error: Values, alpha: Values = 0.05) -> Plan[Many, Many]: ...
    def plan(self, error: Values, alpha: Values = 0.05) -> SomePlan:
        """Return the training size for a target error, with the range that the data allow.

        Parameters
        ----------
        error : float or array_like
            The target.
        alpha : float or array_like
            One minus the confidence of the range.

        Returns
        -------
        Plan
            Its `nobs` is that of `required_nobs`. Its `nobs_range` holds the sizes at which the
            two limits of `conf_int` reach the target, and ends at infinity if the floor may lie
            above it.

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> plan = curve.plan(error=0.13)
        >>> low, high = plan.nobs_range
        >>> low < plan.nobs < high
        True
        """
        d, layout = self._targets(error=error, alpha=alpha)
        nobs, reasons = self._solve(d, layout)
        low, high = map(as_integers, self._limits(d, self._nobs))
        columns = {"error": d.error, "alpha": d.alpha, "nobs": nobs}
        columns |= {"nobs_low": low, "nobs_high": high}
        notes = tuple(self._notes())
        figures = notes, columns, reasons, layout, {"textbook": nobs}.copy
        return Plan("LearningCurve", "nobs", "approximate", *figures, CurveAccount(self))

    def _targets(self, **arguments: Values) -> tuple[Design, Layout]:
        errors = NON_NEGATIVE._replace(note=self._scale_note())
        return read_arguments({**_DOMAINS, "error": errors}, **arguments)

    @np.errstate(all="ignore")
    def _solve(self, d: Design, layout: Layout) -> tuple[Floats, NDArray[np.object_]]:
        """Return the size for each target, and the reason wherever there is none."""
        nobs = np.where(np.isnan(d.error), np.nan, self._nobs(self._best, d))
        errors, reasons = np.broadcast_to(d.error, nobs.shape), np.full(nobs.shape, "", object)
        reasons[self._are_scores(errors)] = self._score_note()
        if np.isinf(nobs).any():
            reasons[np.isinf(nobs)] = (
                f"is not above the fitted floor of {self.floor:.6g}, so the curve never reaches "
                f"it. {self._floor_note()}"
            )
        failed = np.asarray(reasons != "")
        reasons[failed] = [
            f"No solution exists for nobs: error={error:.6g} {reason}"
            for error, reason in zip(errors[failed], reasons[failed], strict=True)
        ]
        if failed.any():
            if not layout.shape:
                raise NoSolutionError(reasons.item())
            counts = f"{failed.sum():,} of {failed.size:,} targets have no solution and are NaN."
            warn(f"{counts} {reasons[failed][0]}", NoSolutionWarning)
        reasons[np.isnan(errors)] = MISSING
        return as_integers(np.where(failed, np.nan, nobs)), reasons

    def _are_scores(self, errors: Floats) -> Mask:
        return np.asarray((errors > max(self._measured["error"].max(), 0.5)) & (errors <= 1))

    def _score_note(self) -> str:
        return f"is worse than every error measured, like a score. {self._scale_note()}"

    def _error(self, curves: power_law.Curves, d: Design) -> Floats:
        return curves.error(d.nobs / self._largest)

    def _nobs(self, curves: power_law.Curves, d: Design) -> Floats:
        return np.maximum(round_up(self._largest * curves.size(d.error)), 1)

    @np.errstate(all="ignore")
    def _limits(
        self, d: Design, quantity: Callable[[power_law.Curves, Design], Floats]
    ) -> tuple[Floats, Floats]:
        """Return quantiles of a quantity over the plausible curves, widened to the fitted one."""

        def limit(row: Design, side: int) -> float:
            # Negating for the upper limit makes both the same order statistic.
            values = np.asarray(side * quantity(self._draws, row))
            rank = int(row.alpha / 2 * len(values))
            fitted = float(side * quantity(self._best, row))
            return side * min(np.partition(values, rank)[rank], fitted)

        complete = d.is_complete("")
        return d.each(limit, 1, wanted=complete), d.each(limit, -1, wanted=complete)

    def _floor_note(self) -> str:
        low, high = self.conf_int(1e300)
        return f"The floor's 95% interval is {low:.3g} to {high:.3g}."

    def _scale_note(self) -> str:
        if not self._measure:
            return NOT_SCORES
        return f"Errors here are {self._measure}, so lower is better."

    def _notes(self) -> list[str]:
        scale = [self._scale_note()] if self._measure else []
        rule = "The curve is an extrapolation, for the same model and source of data."
        return [rule, *scale, self._floor_note()]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the measurements beside the fit.

        Returns
        -------
        DataFrame
            For each size, the mean error, the folds' standard error and the fitted error.

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> curve.to_frame().columns.tolist()
        ['error', 'std_error', 'fitted']
        """
        return self._measured.assign(fitted=self.predict(self._measured.index.to_numpy()))

    def plot(
        self, nobs: Values | None = None, alpha: float = 0.05, ax: Axes | None = None
    ) -> Figure:
        """Plot the measured errors, and the fitted curve with its interval.

        Parameters
        ----------
        nobs : float or array_like, optional
            The sizes to span besides the measured ones; by default, up to ten times the largest.
        alpha : float
            One minus the interval's confidence.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> curve = LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
        >>> figure = curve.plot(nobs=50_000)
        """
        measured = self._measured["error"]
        wanted, _ = read_arguments(_DOMAINS, nobs=10 * self._largest if nobs is None else nobs)
        span = np.append(measured.index, wanted.nobs)
        sizes = np.geomspace(np.nanmin(span), np.nanmax(span), 100)
        ax = get_axes(ax)
        scale = f" ({self._measure})" if self._measure else ""
        labels = "Training size", f"Validation error{scale}", "Learning curve"
        band = self._limits(read_arguments(_DOMAINS, nobs=sizes, alpha=alpha)[0], self._error)
        name = f"fitted, with {100 * (1 - alpha):g}% interval"
        draw_curves([(name, sizes, self.predict(sizes))], *labels, ax)
        color = ax.lines[-1].get_color()
        ax.fill_between(sizes, *band, color=color, alpha=0.2, linewidth=0)
        ax.axhline(self.floor, color=color, linestyle=":", label="fitted floor")
        ax.set_xscale("log")
        points = [("measured", measured.index.to_numpy(), measured.to_numpy())]
        return draw_curves(points, *labels, ax, {"marker": "o", "linestyle": "", "color": color})

    def _report(self) -> Report:
        title = f"LearningCurve: {self.floor:.4g} + {self.scale:.4g} * nobs^-{self.exponent:.3g}"
        table = self.to_frame().dropna(axis="columns", how="all")
        return Report(title, table.rename(index=lambda size: f"{size:,.10g}"), self._notes())
