"""Learning curves: the validation error at a training size, and the size for an error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import linregress

from samplesize_power._types import Array, Floats, Values
from samplesize_power.data.labels import as_floats, flatten
from samplesize_power.exceptions import NoSolutionError, NoSolutionWarning, warn
from samplesize_power.learning import power_law
from samplesize_power.learning.validation import validation_errors
from samplesize_power.reporting.plots import draw_curves, get_axes
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import (
    NON_NEGATIVE,
    PROBABILITY,
    Domain,
    as_integers,
    count,
    read_arguments,
    round_up,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FEWEST_SIZES, _MOST_SIZES = 4, 1000
_DOMAINS = {
    "nobs": count(1),
    "error": NON_NEGATIVE,
    # The limits are quantiles of a few thousand curves, which cannot resolve less.
    "alpha": PROBABILITY._replace(low=0.002, ends="[)"),
}
_SCORES = "Pass errors, for which lower is better: 1 - accuracy, or minus a 'neg_' score."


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

    Attributes
    ----------
    floor, scale, exponent : float
        The fitted curve. No amount of data takes it below `floor`.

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

    def __init__(self, sizes: Values, errors: Values) -> None:
        measured = _summarise(sizes, errors)
        nobs, means = measured.index.to_numpy(), measured["error"].to_numpy()
        if not means.any():
            raise ValueError("Every error is 0, so there is no curve to fit.")
        # A mean of 0 says only that the error is below what the validation set resolves.
        means = np.where(means > 0, means, means[means > 0].min() / 2)
        _refuse_rising(nobs, means)
        variances = (measured["std_error"].to_numpy() / means) ** 2
        best, draws = power_law.fit(nobs / nobs[-1], means, variances)
        vars(self).update(
            floor=float(best.level * best.share),
            scale=float(best.level * (1 - best.share) * nobs[-1] ** best.exponent),
            exponent=float(best.exponent),
            _measured=measured,
            _best=best,
            _draws=draws,
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Values,
        y: Values,
        *,
        train_sizes: Values | None = None,
        cv: Any = 5,
        groups: Values | None = None,
        scoring: str | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        progress: bool = True,
    ) -> "LearningCurve":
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
        """
        sampling = {"train_sizes": train_sizes, "cv": cv, "groups": groups}
        running = {"scoring": scoring, "n_jobs": n_jobs, "progress": progress}
        options: dict[str, Any] = {**sampling, **running, "random_state": random_state}
        return cls(*validation_errors(estimator, X, y, **options))

    @property
    def _largest(self) -> float:
        return self._measured.index[-1]

    def predict(self, nobs: Values) -> Values:
        """Return the fitted error at each training size. `conf_int` gives its interval."""
        d, layout = read_arguments(_DOMAINS, nobs=nobs)
        return layout.restore(self._best.error(d.nobs / self._largest), "error")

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
        """
        d, layout = read_arguments(_DOMAINS, nobs=nobs, alpha=alpha)
        limits = self._limits(d, lambda curves, row: curves.error(row.nobs / self._largest))
        return layout.restore(limits[0], "lower"), layout.restore(limits[1], "upper")

    @np.errstate(all="ignore")
    def required_nobs(self, error: Values) -> Values:
        """Return the smallest training size at which the fitted curve reaches an error.

        Parameters
        ----------
        error : float or array_like
            The target. Read `nobs_range` too: near the floor, the size is very uncertain.

        Returns
        -------
        int or array_like
            Targets at or under the floor are NaN, with one `NoSolutionWarning`.

        Raises
        ------
        NoSolutionError
            If a single target is at or under the floor.
        """
        d, layout = read_arguments(_DOMAINS, error=error)
        nobs = np.where(np.isnan(d.error), np.nan, self._nobs(self._best, d))
        if len(failed := np.flatnonzero(np.isinf(nobs))):
            reason = (
                f"No solution exists for nobs: error={np.ravel(d.error)[failed[0]]:.6g} is not "
                f"above the fitted floor of {self.floor:.6g}, so the curve never reaches it. "
                f"{self._floor_note()}"
            )
            if not layout.shape:
                raise NoSolutionError(reason)
            counts = f"{len(failed):,} of {len(nobs):,} targets have no solution and are NaN."
            warn(f"{counts} {reason}", NoSolutionWarning)
        return layout.restore(as_integers(np.where(np.isinf(nobs), np.nan, nobs)), "nobs")

    def nobs_range(self, error: Values, alpha: Values = 0.05) -> tuple[Values, Values]:
        """Return the sizes at which the two limits of `conf_int` reach an error.

        Parameters
        ----------
        error : float or array_like
            The target.
        alpha : float or array_like
            One minus the confidence.

        Returns
        -------
        low, high : float or array_like
            `high` is infinite where the floor may lie above the target, and so is `low` where it
            very probably does.
        """
        d, layout = read_arguments(_DOMAINS, error=error, alpha=alpha)
        low, high = self._limits(d, self._nobs)
        return layout.restore(low, "nobs_low"), layout.restore(high, "nobs_high")

    def _nobs(self, curves: power_law.Curves, d: Design) -> Floats:
        return np.maximum(round_up(self._largest * curves.size(d.error)), 1)

    @np.errstate(all="ignore")
    def _limits(
        self, d: Design, quantity: Callable[[power_law.Curves, Design], Floats]
    ) -> tuple[Floats, Floats]:
        """Return quantiles of a quantity over the plausible curves, widened to the fitted one."""

        def limit(row: Design, side: int) -> float:
            # Negating for the upper limit makes both the same order statistic.
            values = side * quantity(self._draws, row)
            rank = int(row.alpha / 2 * len(values))
            return side * min(np.partition(values, rank)[rank], side * quantity(self._best, row))

        complete = d.is_complete("")
        lower = d.apply(lambda rows: rows.each(lambda row: limit(row, 1)), complete)
        return lower, d.apply(lambda rows: rows.each(lambda row: limit(row, -1)), complete)

    def _floor_note(self) -> str:
        low, high = self.conf_int(1e300)
        return f"The floor's 95% interval is {low:.3g} to {high:.3g}."

    def to_frame(self) -> pd.DataFrame:
        """Return, for each size, the mean error, the folds' standard error and the fitted error."""
        return self._measured.assign(fitted=self.predict(self._measured.index.to_numpy()))

    def plot(
        self, nobs: Values | None = None, alpha: float = 0.05, ax: "Axes | None" = None
    ) -> "Figure":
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
        """
        measured = self._measured["error"]
        wanted, _ = read_arguments(_DOMAINS, nobs=10 * self._largest if nobs is None else nobs)
        span = np.append(measured.index, wanted.nobs)
        sizes = np.geomspace(np.nanmin(span), np.nanmax(span), 100)
        ax = get_axes(ax)
        labels = "Training Size", "Validation Error", "Learning Curve"
        band = self.conf_int(sizes, alpha)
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
        notes = [
            "The curve is approximate: an extrapolation, for the same model and source of data.",
            self._floor_note(),
        ]
        table = self.to_frame().dropna(axis="columns", how="all")
        return Report(title, table.rename(index=lambda size: f"{size:,.10g}"), notes)


def _refuse_rising(nobs: Array, means: Array) -> None:
    """Refuse a clear rise, and any rise of what look like accuracies. A flat curve may wobble."""
    trend = linregress(np.log(nobs), np.log(means / means[0]), alternative="greater")
    if trend.pvalue < 0.01 or (trend.slope > 0 and 0.5 < means[-1] <= 1):
        raise ValueError(f"The errors rise with the size, so no learning curve fits. {_SCORES}")


def _summarise(sizes: Values, errors: Values) -> pd.DataFrame:
    """Return the mean error at each distinct size, and its standard error if there are folds."""
    if np.ndim(sizes) != 1 or np.ndim(errors) not in (1, 2) or len(errors) != len(sizes):
        raise ValueError(
            f"errors must have a value or a row for each size, but its shape is {np.shape(errors)} "
            f"and that of sizes is {np.shape(sizes)}."
        )
    if isinstance(errors, pd.Series | pd.DataFrame):
        if set(errors.index) == set(sizes):  # as from a groupby, which may have reordered them
            sizes = errors.index.to_numpy()
        sizes = flatten({"errors": pd.Series(0, errors.index), "sizes": sizes})[0]["sizes"]
    nobs, values = as_floats("sizes", sizes), as_floats("errors", errors)
    count(1, note="Sizes are counts of training examples.").check("sizes", nobs)
    Domain(0, ends="[)", note=_SCORES).check("errors", values)
    table = pd.DataFrame(values, pd.Index(nobs, name="nobs"))
    table = table[table.index.notna()].dropna(how="all").dropna(axis="columns", how="all")
    if not _FEWEST_SIZES <= (distinct := table.index.nunique()) <= _MOST_SIZES:
        raise ValueError(
            f"A curve takes errors at {_FEWEST_SIZES} to {_MOST_SIZES:,} distinct sizes, "
            f"not {distinct:,}."
        )
    by_size = table.stack(future_stack=True).groupby("nobs")
    return pd.DataFrame({"error": by_size.mean(), "std_error": by_size.sem()})
