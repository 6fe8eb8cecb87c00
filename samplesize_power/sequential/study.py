"""One planned study with interim looks: its schedule, and its verdict on the looks so far."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal, cast

import numpy as np
from scipy.special import ndtr, ndtri

from samplesize_power._types import Array, Floats
from samplesize_power.distributions.looks import Walk
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.estimate import EstimateModel, Sampling, sampling_at
from samplesize_power.model.questions import PowerModel
from samplesize_power.sequential.boundaries import Bounds, SpendingTest, follow, undecided
from samplesize_power.sequential.decision import SCALES, InterimDecision, Units
from samplesize_power.sequential.inference import Stop, t_to_z, z_to_t
from samplesize_power.sequential.looks import (
    KnowsItsLaw,
    TimedByEvents,
    futility_delay,
    information,
    is_small,
)
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import as_integers, domain_of
from samplesize_power.solving.equation import AGREEMENT
from samplesize_power.solving.roots import find_root

#: Closer looks, as a share of the information so far, would need too fine a grid.
LEAST_INCREASE = 1e-4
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
    #: The mean of the last look's z, under the design's effect.
    drift: float

    @cached_property
    def _looks(self) -> tuple[Array, dict[str, Array]]:
        """The times and the sizes of the looks. Of those that fall together, the last is kept."""
        sizes = self.sizes
        kept = np.diff(sizes[self.unit], append=np.inf) > 0
        return np.array(self.test.rule.times)[kept], {k: v[kept] for k, v in sizes.items()}

    @property
    def unit(self) -> str:
        """The count that times the looks."""
        return "n_events" if "n_events" in self.sizes else "nobs"

    @property
    def planned(self) -> Array:
        """That count at each planned look."""
        return self._looks[1][self.unit]

    @property
    def null(self) -> float:
        """The effect under the null."""
        return cast(float, self.design.get("null", 0.0))

    @property
    def _sign(self) -> float:
        return -1.0 if self.design.alternative == "smaller" else 1.0

    def _side(self, effect_size: Floats) -> float:
        """Return the sign of the z at which a study succeeds, under an effect."""
        below = effect_size < self.null
        return -1.0 if self.test.rule.two_sided and below else self._sign

    @cached_property
    def bounds(self) -> Bounds:
        """The bounds at the planned looks."""
        return self.held(self.test.at(self._looks[0].tolist()).bounds, self.planned)

    @np.errstate(all="ignore")
    def held(self, bounds: Bounds, counts: Array) -> Bounds:
        """Raise each bound at which the model's own test would pass its level, for few events."""
        high, tails = np.array(bounds.efficacy), self.test.rule.tails
        looks = self._at(counts).replace(alpha=tails * ndtr(-high))
        if not np.any(small := is_small(self.model, looks) & (looks.alpha > 0)):
            return bounds
        critical = cast(KnowsItsLaw, self.model)._critical_value
        high = np.where(small, looks.apply(critical, small), high)
        low = np.where(np.equal(bounds.futility, bounds.efficacy), high, bounds.futility)
        return bounds._replace(efficacy=tuple(high.tolist()), futility=tuple(low.tolist()))

    @np.errstate(all="ignore")
    def chances(self, effect_size: Floats, futility: bool = True, side: float = 0.0) -> Array:
        """Return `chances_at` for few events, with a row for each of the rule's times.

        Each look's statistic has the model's law, and they are joined as normal ones are. `side`
        is the sign of the rejections that count, and by default that of the effect.
        """
        bounds, model = self.bounds, cast(KnowsItsLaw, self.model)
        side = side or self._side(effect_size)
        looks, regions = self._at(self.planned).replace(effect_size=effect_size), []
        for look, (low, high) in enumerate(zip(bounds.futility, bounds.efficacy, strict=True)):
            ends = side * np.ravel(undecided(low if futility else -np.inf, high, bounds.two_sided))
            normal = -side * ndtri(np.clip(model._beyond(looks.take(look), ends), 0, 1))
            normal = np.where(np.isinf(ends), side * ends, normal)
            regions.append(list(zip(normal[::2], normal[1::2], strict=True)))
        table = np.zeros((len(self.test.rule.times), 2))
        table[np.isin(self.test.rule.times, bounds.times)] = follow(Walk(bounds.times), regions)
        return table

    def true_alpha(self) -> float:
        """Return the level of a study with few events, if it ignores the futility bounds."""
        sides = (1.0, -1.0) if self.bounds.two_sided else (self._sign,)
        return sum(self.chances(self.null, False, side)[:, 0].sum() for side in sides)

    def schedule(self) -> dict[str, Array]:
        """Return the columns of the schedule."""
        sizes = {name: np.asarray(as_integers(size)) for name, size in self._looks[1].items()}
        columns = sizes | self._thresholds(self.bounds, len(self.planned))
        side = self._side(self.design.effect_size) * self._sign
        for name in "efficacy", "futility":
            columns[f"{name}_effect"] = self._effect_at(side * columns[name])
        return columns

    @np.errstate(all="ignore")
    def _effect_at(self, z: Array) -> Array:
        """Return the estimate that would give each planned look's z, at the planned spread."""
        (forward, back), looks = SCALES[self.scale], self._at(self.planned)
        statistic = z_to_t(z, np.broadcast_to(self.sampling(self.planned).df, len(z)))
        null, error = forward(self.null), self._planned_error(self.planned)
        if not isinstance(self.model, KnowsItsLaw) or self.unit == "n_events":
            return back(null + statistic * error)

        # The error of a count moves with the estimate.
        def surplus(d: Design, effect: Floats, statistic: Floats) -> Floats:
            distance, error = _divided(self.model, d.replace(effect_size=effect))
            return distance / error - statistic

        ends = domain_of("effect_size", self.model._domains, looks)[:2]
        effect, miss = find_root(surplus, looks, back(null + statistic * error), *ends, statistic)
        return np.where(np.abs(miss) < AGREEMENT, effect, np.nan)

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

    def _at(self, counts: Array) -> Design:
        """Return the design at some counts, with a row for each."""
        d, size = self.design, self.model._sample.size
        if isinstance(self.model, TimedByEvents):
            return self.model._at_look(d, counts / self.planned[-1])
        looks = d.replace(**{size: d[size] * counts / self.planned[-1]})
        if "nobs2" not in self.sizes or not d.ratio:
            return looks
        # A look on time has the schedule's whole arms.
        nobs1 = np.interp(counts, [0, *self.planned], [0, *self._looks[1]["nobs1"]])
        nobs1 = np.where(counts > self.planned[-1], looks.nobs1, nobs1)
        return d.replace(nobs1=nobs1, ratio=(counts - nobs1) / nobs1)

    @np.errstate(all="ignore")
    def sampling(self, counts: Array) -> Sampling:
        """Return the model's sampling at some counts."""
        return sampling_at(self.model, self._at(counts))

    @np.errstate(all="ignore")
    def information(self, counts: Array) -> Array:
        """Return the share of the planned information at each of some rising counts."""
        shares = counts / self.planned[-1]
        # Information can stand still, as it does before a step, and the bounds need it to grow.
        least = (1 + LEAST_INCREASE) ** np.arange(len(counts))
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
        normal, bounds = _bounds_at(self, tuple(counts.tolist()), end is not None)
        if not futility:
            bounds = bounds._replace(futility=[-np.inf] * len(counts))
        if df is None and not is_t:
            df = np.full(len(counts), np.inf)
        elif df is None:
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
            normal.efficacy[:look],
            np.minimum(bounds.futility, normal.efficacy)[:look].tolist(),
            bounds.two_sided,
        )
        action: Literal["reject", "futile"] = "reject" if rejects[last] else "futile"
        direction: Literal["larger", "smaller"] = "larger" if side > 0 else "smaller"
        why = self._won(direction) if rejects[last] else _lost(look == end)
        grounds = [f"Stop at look {look}: {why}"]
        null, error = self.null, self._planned_error(counts[last:]).item()
        ends = self._possible_effects()
        if std_error is None:
            grounds.append(_PLANNED_ERROR)
            units = Units(self.scale, null, side * error, ends)
        else:
            _check_units(std_error[last], error, self.sampling(counts[last:]).df)
            units = Units(self.scale, null, side * std_error[last], ends, self._divisor_share())
        # Where few events have raised a bound, z overstates the evidence by as much.
        raised = bounds.efficacy[last] / normal.efficacy[last]
        stop = Stop(taken, side * statistic / (raised if raised > 1 else 1), df)
        won = direction if rejects[last] else None
        return InterimDecision(action, look, count, None, columns, (*grounds,), stop, units, won)

    def _possible_effects(self) -> tuple[float, float]:
        """Return the ends of the effects at any baseline, since the planned one may be off."""
        rules, d = self.model._domains, self.design
        if "baseline" in rules and d.baseline is not None:
            low, high = (baselines := domain_of("baseline", rules, d)).low, baselines.high
            d = d.replace(baseline=np.array([low + 1e-300, high]))
        effects = domain_of("effect_size", rules, d)
        return float(np.min(effects.low)), float(np.max(effects.high))

    def _won(self, direction: str) -> str:
        what = f"The effect is {direction} than {self.null:g}."
        is_plain = not SCALES[self.scale][0](self.null)
        if self.design.get("ratio") and is_plain and "correlation" not in self.model._terms.effect:
            what = f"The treated arm, group 1, has the {direction} mean or rate of the two."
        return f"z has crossed the efficacy bound, so the null is rejected. {what}"

    @np.errstate(all="ignore")
    def _divisor_share(self) -> float:
        """Return the control's share of the variance, if effects are shares of its mean."""
        if (d := self.design).get("scale") != "relative":
            return 0.0
        # The variance is linear in 1 / ratio. The test's own estimate of it has no part in that.
        plain = partial(cast(EstimateModel, self.model)._plain, "power")
        halved = plain(d.replace(ratio=d.ratio / 2)).std_error / plain(d).std_error
        return float(halved**2 - 1)

    def _last_look(self, counts: Array, final: bool | None) -> int | None:
        """Return the number of the look that ends the study, if it is among these."""
        ends = counts >= self.planned[-1]
        if final:
            ends[-1] = True
        elif final is None and len(counts) == len(self.planned):
            # Nearer to the planned end than to the look before it, this is the last look.
            ends[-1] |= counts[-1] > np.mean([0, *self.planned][-2:])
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

    @np.errstate(all="ignore")
    def _planned_error(self, counts: Array) -> Array:
        """Return the standard error that the plan expects the test to divide by."""
        d, forward = self._at(counts), SCALES[self.scale][0]
        distance, error = _divided(self.model, d)
        # A model may count the distance on a scale of its own.
        unit = (forward(d.effect_size) - forward(self.null)) / distance
        return error * np.where(np.isfinite(unit) & (unit > 0), unit, np.ones(len(counts)))


def _divided(model: PowerModel, d: Design) -> tuple[Floats, Floats]:
    """Return what a design's statistic is expected to divide, and by what."""
    _, _, error, distance = sampling = sampling_at(model, d)
    distance = d.effect_size - d.get("null", 0.0) if distance is None else distance
    return distance, sampling.std_error if error is None else error


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def _bounds_at(study: Study, counts: tuple[float, ...], closes: bool) -> tuple[Bounds, Bounds]:
    """Return the bounds for looks at these counts, for a normal statistic and for the model's.

    A look that is on time gets the schedule's.
    """
    d, nominal = study.design, study._looks[0]
    shares, planned = study.information(np.array(counts)), study.information(study.planned)
    times = np.where(shares > 1, shares, np.interp(shares, [0, *planned], [0, *nominal]))
    test = study.test.at(times.tolist(), closes)
    if len(early := times[times < nominal[0]]):
        # The plan has not checked that these have enough data for a futility bound.
        rule = test.at([*early.tolist(), 1.0]).rule
        delay = futility_delay(study.model, rule, d, study.drift, 1 - test.beta)
        test = test.delayed(max(float(delay), rule.delay))
    return test.bounds, study.held(test.bounds, np.array(counts))


def _check_units(given: float, planned: float, df: Floats) -> None:
    if abs(np.log(given / planned)) > np.log(_SURPRISE) + 4 / np.sqrt(2 * df):
        warn(
            f"std_error={given:.3g} is far from the {planned:.3g} that the plan expects at this "
            "size. The estimate and its interval take it to be in the effect's units: for a "
            "relative effect, divide it by the control's mean. The decision does not use it.",
            UnreliableEstimateWarning,
        )


def _lost(last: bool) -> str:
    why = "the study is complete" if last else "z has crossed the futility bound"
    return f"{why}, and the null is not rejected. That does not show it to be true."


def _plain(count: float) -> float:
    return int(count) if count % 1 == 0 else float(count)
