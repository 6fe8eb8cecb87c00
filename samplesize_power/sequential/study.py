"""One planned study with interim looks: its schedule, and its verdict on the looks so far."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from scipy.special import ndtr

from samplesize_power._types import Array
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.estimate import Sampling, sampling_at
from samplesize_power.model.questions import PowerModel
from samplesize_power.sequential.boundaries import Bounds, SpendingTest
from samplesize_power.sequential.decision import SCALES, InterimDecision, Units
from samplesize_power.sequential.inference import Stop, t_to_z, z_to_t
from samplesize_power.sequential.looks import futility_delay, information
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import as_integers

#: Closer looks, as a share of the information so far, would need too fine a grid.
LEAST_GROWTH = 1e-4
#: A standard error this many times the plan's, or the plan's over this, may be in other units. By
#: chance the log of one varies by about 1 / sqrt(2 df), and four times that is allowed on top.
_SURPRISE = 2.0
_PLANNED_ERROR = (
    "The estimate and the interval take the standard error from the plan. Pass std_error to use "
    "the study's own."
)


@dataclass(frozen=True, eq=False)
class Study:
    """A model, one design of it at its largest size, and the test that watches it."""

    model: PowerModel
    design: Design
    test: SpendingTest
    #: Each count, at each of the rule's times.
    sizes: dict[str, Array]

    @cached_property
    def _looks(self) -> tuple[Array, dict[str, Array]]:
        """The times and the sizes of the looks. Of those that fall together, the last is kept."""
        sizes = self.sizes
        kept = np.diff(sizes[self.unit], append=np.inf) > 0
        return np.array(self.test.rule.times)[kept], {k: v[kept] for k, v in sizes.items()}

    @property
    def unit(self) -> str:
        """The count that times the looks."""
        return "nobs" if self.design.get("n_events") is None else "n_events"

    @property
    def planned(self) -> Array:
        """That count at each planned look."""
        return self._looks[1][self.unit]

    @property
    def _sign(self) -> float:
        return -1.0 if self.design.alternative == "smaller" else 1.0

    def schedule(self) -> dict[str, Array]:
        """Return the columns of the schedule."""
        times, sizes = self._looks
        counts = {name: np.asarray(as_integers(size)) for name, size in sizes.items()}
        return counts | self._thresholds(self.test.at(times.tolist()).bounds, len(times))

    def _thresholds(self, bounds: Bounds, looks: int) -> dict[str, Array]:
        """Return the bounds as the user's z, and as p-values on the test's own sides."""
        high, low = np.array([bounds.efficacy[:looks], bounds.futility[:looks]])
        low, tails = np.where(low > -np.inf, low, np.nan), self.test.rule.tails
        return {
            "efficacy": self._sign * high,
            "futility": self._sign * low,
            "pvalue": tails * ndtr(-high),
            "futility_pvalue": tails * ndtr(-low),
        }

    @np.errstate(all="ignore")
    def sampling(self, counts: Array) -> Sampling:
        """Return the model's sampling at some counts."""
        size = self.model._sample.size
        sizes = self.design.get(size) * counts / self.planned[-1]
        return sampling_at(self.model, self.design.replace(**{size: sizes}))

    @np.errstate(all="ignore")
    def information(self, counts: Array) -> Array:
        """Return the share of the planned information at each of some rising counts."""
        shares = counts / self.planned[-1]
        if not self.design.uneven:
            return shares
        # Information can stand still, as it does before a step, and the bounds need it to grow.
        least = (1 + LEAST_GROWTH) ** np.arange(len(counts))
        return least * np.maximum.accumulate(information(self.model, self.design, shares) / least)

    def decide(
        self,
        statistics: Array,
        is_t: bool,
        counts: Array,
        df: Array | None,
        std_error: Array | None,
        final: bool | None,
        futility: bool,
    ) -> InterimDecision:
        """Apply the bounds to each look in turn, up to the first that stops."""
        if not len(counts):
            return InterimDecision("continue", 0, 0, self._next(0), {}, (self._advice(0),))
        end = self._last_look(counts, final)
        counts, statistics = counts[:end], statistics[:end]
        bounds = _bounds_at(self, tuple(counts.tolist()), end is not None)
        if not futility:
            bounds = bounds._replace(futility=[-np.inf] * len(counts))
        if df is None:
            df = np.maximum(np.broadcast_to(self.sampling(counts).df, len(counts)), 1)
        z = t_to_z(statistics, df[:end]) if is_t else statistics
        toward = abs(z) if bounds.two_sided else self._sign * z
        rejects = toward >= bounds.efficacy
        stops = rejects | (toward < bounds.futility)
        stops[-1] |= end is not None

        look: int = int(stops.argmax()) + 1 if stops.any() else len(z)
        counts, count = counts[:look], _plain(counts[look - 1])
        columns = {self.unit: np.asarray(as_integers(counts)), "z": z[:look]}
        columns |= self._thresholds(bounds, look)
        if not stops.any():
            notes = (self._advice(count),)
            return InterimDecision("continue", look, count, self._next(count), columns, notes)

        last, df = look - 1, df[:look]
        side = float(np.copysign(1, z[last])) if bounds.two_sided else self._sign
        statistic = statistics[last] if is_t else z_to_t(z[:look], df)[last]
        taken = Bounds(
            self.information(counts).tolist(),
            bounds.efficacy[:look],
            bounds.futility[:look],
            bounds.two_sided,
        )
        action: Literal["reject", "futile"] = "reject" if rejects[last] else "futile"
        grounds = [f"Stop at look {look}: {_grounds(action, look == end)}"]
        error = self._planned_error(counts[last:])
        if std_error is None:
            grounds.append(_PLANNED_ERROR)
        else:
            _check_units(std_error[last], error, df[last])
            error = std_error[last]
        units = Units(self.scale, self.design.get("null", 0.0), side * error)
        stop = Stop(taken, side * statistic, df)
        return InterimDecision(action, look, count, None, columns, tuple(grounds), stop, units)

    def _last_look(self, counts: Array, final: bool | None) -> int | None:
        """Return the number of the look that ends the study, if it is among these."""
        ends = counts >= self.planned[-1]
        if final:
            ends[-1] = True
        elif final is None and len(counts) >= (looks := len(self.planned)):
            ends[looks - 1] = counts[looks - 1] > [0, *self.planned][-2]
        return int(ends.argmax()) + 1 if ends.any() else None

    def _next(self, count: float) -> float:
        """Return the first planned size that is over half a step ahead, or else the last."""
        middles = self.planned - np.diff(self.planned, prepend=0) / 2
        return _plain(self.planned[middles[:-1].searchsorted(count)])

    def _advice(self, count: float) -> str:
        return f"The next look is planned at {self.unit}={self._next(count):,}."

    @property
    def scale(self) -> str:
        """The scale on which the estimate is normal."""
        return self.model._estimate_scale

    def _planned_error(self, count: Array) -> float:
        """Return the standard error that the plan expects the test to divide by."""
        sampling, d = self.sampling(count), self.design
        error = sampling.std_error if sampling.null_std_error is None else sampling.null_std_error
        if sampling.distance is not None and np.all(sampling.distance):
            # A model may count the distance on a scale of its own.
            forward = SCALES[self.scale][0]
            error = error * (forward(d.effect_size) - forward(d.get("null", 0))) / sampling.distance
        return np.asarray(error).item()


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def _bounds_at(study: Study, counts: tuple[float, ...], closes: bool) -> Bounds:
    """Return the bounds for looks at these counts. One that is on time gets the schedule's."""
    d, nominal = study.design, study._looks[0]
    shares, planned = study.information(np.array(counts)), study.information(study.planned)
    times = np.where(shares > 1, shares, np.interp(shares, [0, *planned], [0, *nominal]))
    test = study.test.at(times.tolist(), closes)
    if len(early := times[times < nominal[0]]):
        # The plan has not checked that these have enough data for a futility bound.
        rule = test.at([*early.tolist(), 1.0]).rule
        delay = futility_delay(study.model, rule, d, d.drift, 1 - test.beta)
        test = test.delayed(max(float(delay), rule.delay))
    return test.bounds


def _check_units(given: float, planned: float, df: float) -> None:
    if abs(np.log(given / planned)) > np.log(_SURPRISE) + 4 / np.sqrt(2 * df):
        warn(
            f"std_error={given:.3g} is far from the {planned:.3g} that the plan expects at this "
            "size. The estimate and its interval take it to be in the effect's units: for a "
            "relative effect, divide it by the control's mean. The decision does not use it.",
            UnreliableEstimateWarning,
        )


def _grounds(action: str, last: bool) -> str:
    if action == "reject":
        return "z has crossed the efficacy bound, so the null is rejected."
    why = "the study is complete" if last else "z has crossed the futility bound"
    return f"{why}, and the null is not rejected. That does not show it to be true."


def _plain(count: float) -> float:
    return int(count) if count % 1 == 0 else float(count)
