"""The change in each series at a launch, as a difference or a lift, with its errors."""

from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.data.table import Table
from samplesize_power.dependence.estimands import Stretch
from samplesize_power.dependence.estimate import Estimate, describe_order
from samplesize_power.dependence.sampling import Line, SamplingCurve
from samplesize_power.dependence.tables import Axis, Tables
from samplesize_power.distributions.ratio import fieller
from samplesize_power.series.counterfactual import Counterfactual
from samplesize_power.series.follow_up import FollowUp, LiftFollowUp
from samplesize_power.series.unequal import Errors, RunNoise

_RUN = (
    "The size counts the run after the change, and any controls stay near where they are. Where "
    "the level wanders, a longer run can be less precise, so the test takes the planned length and "
    "no more."
)
_AS_LOUD = (
    "The values to come are as noisy as those before the change, at the same point of any cycle."
)
_LOUDER = (
    "For power, the noise grows in proportion to a rise, and does not shrink with a fall. A margin "
    "is that of a small lift."
)
_WHOLE_CYCLE = ". To plan ahead, choose at a whole cycle before the record's end"
_LIMIT = (
    "The record before at is too short, or its level wanders, which a longer run cannot make up "
    "for. Give a longer record, or controls."
)


class Changes(Estimate):
    """The change in every series of a table, which `mean` holds. A lift has a `baseline`."""

    @np.errstate(all="ignore")
    def __init__(
        self, table: Table, found: dict[int, Counterfactual | str], relative: bool, null: float
    ) -> None:
        self.shape, self.labels, self.name = table.shape, table.labels, table.name
        count, self.is_relative = table.values.shape[1], relative
        self.mean, self.baseline, self._units = np.full((3, count), np.nan)
        self.nobs, self.unreliable = np.zeros(count, int), np.zeros(count, bool)
        self._faults = {series: why for series, why in found.items() if isinstance(why, str)}
        self.fits = {series: fit for series, fit in found.items() if not isinstance(fit, str)}
        self._runs: dict[int, RunNoise] = {}
        self._null, parts = null, np.full((4, count), np.nan)
        for series, fit in self.fits.items():
            baseline = fit.record.values[fit.after].mean() - fit.excess if relative else 1.0
            if not baseline > 0:
                fault = f"a lift needs a positive baseline, and it has {baseline:.3g}"
                self._faults[series] = fault + _WHOLE_CYCLE * (len(fit.after) < fit.cycles.longest)
                continue
            self.baseline[series], self.mean[series] = baseline, fit.excess / baseline
            self._runs[series] = run = fit.run_noise(relative * self.mean[series])
            self.nobs[series], self._units[series] = run.nobs, fit.unit / baseline
            parts[:, series] = np.ravel(run.errors(fit.own, run.nobs, fit.df))
        self._errors = errors = Errors(*parts)
        variance = errors.under(1 + null * relative)
        self.std_error, self.df = self._units * np.sqrt(variance), errors.df
        self.record_inflation = 0 * self.std_error + 1
        if len(self._faults) == count:
            raise ValueError(self.complaint(sorted(self._faults), "cannot be used"))
        self.description = _describe(table, list(self.fits.values()))

    def interval(
        self, alpha: Floats, series: Positions | slice = slice(None)
    ) -> tuple[Array, Array]:
        """Return the ends of the set of nulls that the test does not reject."""
        if not self.is_relative:
            return super().interval(alpha, series)
        reach = (stdtrit(self.df, alpha / 2) * self._units) ** 2
        prediction, assumed, seen = reach * np.array(self._errors[:3])
        # The variance under a null is the greater of two, so the interval spans both of theirs.
        lower, upper = fieller(
            1 + self.mean,
            np.array([prediction, prediction + assumed]),
            np.array([seen + assumed, seen]),
        )
        return lower.min(axis=0)[series] - 1, upper.max(axis=0)[series] - 1

    def follow_up(self) -> FollowUp:
        """Return the model of a run of another length."""
        curve = self._curve()
        if not self.is_relative:
            return FollowUp(
                curve, "change_test", "change", (_RUN, _AS_LOUD), self._null, dependence=self
            )
        test, notes = "change_test, for a lift", (_RUN, _LOUDER)
        return LiftFollowUp(curve, test, "relative lift", notes, self._null, dependence=self)

    def _curve(self) -> SamplingCurve:
        """Return how each change would vary after a run of another length."""
        tables, days = Tables(5, len(self.mean)), np.full(len(self.mean), np.nan)
        std, held = days.copy(), np.zeros(len(days))
        for series, run in self._runs.items():
            fit = self.fits[series]
            axis = Axis.of(Stretch(fit.after, 1))
            textbook = 1 / (1 / axis.sizes + 1 / len(fit.before))
            # Sizes between whole ones are interpolated, so that the next whole one suffices too.
            sizes = np.floor([axis.sizes, axis.sizes + 1]).ravel()
            future = fit.future(sizes)
            forecast = fit.forecast(future)
            variance = forecast.variance
            errors = run.errors(forecast, sizes, fit.df, fit.loudness(future))
            # The df rise and fall with the size, so they are priced as variance.
            price = (stdtrit(errors.df, 0.975) / stdtrit(self.df[series], 0.975)) ** 2
            unequal = errors.under(1) / variance * price
            variance = variance * self._scale(series, sizes, forecast.excess) ** 2
            parts = np.array([variance / fit.std**2 / forecast.misfit, unequal, forecast.misfit])
            below, above = np.split(parts, 2, axis=1)
            variance, *factors = below * (above / below) ** (axis.sizes % 1)
            # A wandering level makes a long run worse. The first size that suffices is the answer.
            rest = np.prod(factors, axis=0)
            best = _best_so_far(variance * rest) / rest
            tables.fill(series, axis, [textbook, variance * textbook, best * textbook, *factors])
            std[series] = fit.std * self._units[series]
            held[series] = len(fit.before)
            days[series] = getattr(fit.record.grid, "days", None) or np.nan
        textbook_at, inflation_at, envelope, unequal_at, misfit_at = tables.functions()
        return SamplingCurve(
            std,
            textbook_at,
            inflation_at,
            envelope,
            {"unequal variances": unequal_at, "misfit at the run's scale": misfit_at},
            df=Line(self.df),
            log_se=Line(np.sqrt(2 / self.df)),
            duration=None if np.isnan(days).all() else Line(0.0, days),
            pilot_nobs=np.maximum(self.nobs, 1.0),
            held_nobs=held,
        )

    def _scale(self, series: int, sizes: Array, excess: Array) -> Array:
        """Return how growth scales the errors of runs of some sizes, from that of this one."""
        fit = self.fits[series]
        scale = fit.compounding.spread((sizes - len(fit.after)) / 2)
        if self.is_relative:  # A lift is a share of what is predicted for the whole run.
            scale /= np.maximum(fit.baseline(sizes, excess) / self.baseline[series], 1e-9 * scale)
        # No plan counts on what growth may do once the run outlasts the record.
        return np.maximum(scale, scale[sizes <= len(fit.before) + len(fit.after)].min())

    def inflation(self, nobs: Floats, series: Positions) -> Floats:
        """Refuse, since a change's variance is no multiple of a mean's."""
        raise TypeError("A change has no single factor. Use the result's plan.")

    def caveat(self, series: int) -> str | None:
        """Say why this series is unusable, if it is."""
        return self._faults.get(series)

    def limit(self, series: int) -> str:
        """Say what a longer run cannot make up for."""
        return _LIMIT if series in self.fits else ""


def _best_so_far(variances: Array) -> Array:
    """Return a running minimum that falls only where the curve between two sizes lies under it."""
    best = [variances[0]]
    for last, variance in pairwise(variances):
        best.append(min(best[-1], variance) if last <= best[-1] else best[-1])
    return np.array(best)


def _describe(table: Table, fits: list[Counterfactual]) -> str:
    grids = dict.fromkeys(fit.record.grid.note for fit in fits if fit.record.grid)
    found = list(dict.fromkeys(fit.cycles.describe() for fit in fits if fit.cycles))[:3]
    count = fits[0].record.controls.shape[1]
    notes = [
        "The prediction allows for growth, by steps or by shares, and for a wandering level, as "
        "far as the earlier record leaves them possible.",
        *[f"It follows {', or '.join(found)}."] * bool(found),
        *[f"It takes the controls ({count:,}) to be unaffected by the change."] * bool(count),
        describe_order(table, list(grids)),
    ]
    if any(fit.record.is_straddled for fit in fits):
        notes.append("The last value before at may hold a part of the change, and was left out.")
    if unmatched := max(fit.unmatched for fit in fits):
        notes.append(f"Later times at which a control is missing ({unmatched:,}) were left out.")
    if spiked := [fit for fit in fits if fit.spike is not None]:
        when = str(spiked[0].record.times[spiked[0].spike]).removesuffix(" 00:00:00")
        which = f" in {len(spiked):,} of the series, the first" * bool(table.shape)
        notes.append(
            f"One earlier value carried most of the noise{which} at {when}, and was capped."
        )
    return " ".join(notes)
