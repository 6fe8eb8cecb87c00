"""What the bounds on a mean share: from a tail to margins, a test and an interval."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
import pandas as pd

from samplesize_power._types import Alternative, Data, Floats, Values
from samplesize_power.bounds.sample import STATISTICS, summarise
from samplesize_power.data.labels import Layout
from samplesize_power.distributions.binomial import divergence
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.grammar import DOMAINS, Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.rows import solve_rows
from samplesize_power.model.samples import OneSample
from samplesize_power.model.signatures import (
    OneSamplePower,
    OneSamplePrecision,
)
from samplesize_power.reporting.prose import Remark, Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL, Domain, Rule, count, domain_of
from samplesize_power.solving.elementwise import anywhere, clip, magnitude, where

#: A side is 1 above the mean, -1 below it, and 0 for both.
SIDES = {"two-sided": 0, "larger": 1, "smaller": -1}
#: Data contradict a setting if it gives them at most this chance.
_BEYOND_CHANCE = 1e-4


Pair: TypeAlias = tuple[Floats, Floats]
Formula: TypeAlias = Callable[..., Floats]


def width(bounds: Pair) -> Floats:
    """Return the length of the range in which the values lie."""
    return bounds[1] - bounds[0]


def tails(side: Floats) -> Floats:
    """Return the number of tails on a side."""
    return 2 - magnitude(side)


def reach(effect_size: Floats, bounds: Pair, alternative: Alternative) -> Floats:
    """Return the effect on the unit range, negative if the test looks the other way."""
    side = SIDES[alternative]
    return (side * effect_size if side else magnitude(effect_size)) / width(bounds)


def fall_back(effect_size: Floats, alternative: Alternative) -> Floats:
    """Return the side on which the null lies, seen from the true mean."""
    return -SIDES[alternative] or where(effect_size < 0, 1, -1)


def bound_terms(author: str) -> Terms:
    """Return the words for a test by someone's bound."""
    return Terms(f"test by {author}'s bound", "distance of the mean from the null", estimate="mean")


def _critical(unit_margin: Formula, d: Design) -> Floats:
    """Return the distance from the null, on the unit range, beyond which the test rejects."""
    return d.call(unit_margin, tail=d.alpha / d.n_models, side=SIDES[d.alternative])


def _effects(bounds: Pair) -> Domain:
    note = "No effect can exceed the range of the values."
    return Domain(-width(bounds), width(bounds), "[]", note=note)


BOUND_DOMAINS: dict[str, Rule] = {
    "bounds[0]": REAL,
    "bounds[1]": lambda bounds: Domain(bounds[0]),
    "n_models": count(1, whole=True),
    **DOMAINS,
    "effect_size": _effects,
    "nobs": count(1),
    **dict.fromkeys(STATISTICS, REAL),
}


@dataclass(frozen=True, eq=False, repr=False)
class MeanBound(OneSamplePower, OneSamplePrecision):
    """A model that declares `_unit_tail` and its inverse, for values rescaled to [0, 1].

    Its test rejects when the average is further from the null than the margin at level alpha.
    """

    _domains: ClassVar = BOUND_DOMAINS
    _sample: ClassVar[OneSample] = OneSample(least_inflation=1.0)
    #: Bounds the chance that the average misses the mean by more than `distance` on a `side`.
    _unit_tail: ClassVar[Formula]
    #: Gives the distance at which that bound falls to `tail`.
    _unit_margin: ClassVar[Formula]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._design({})

    def _least_size(self, question: Question, d: Design) -> Floats | None:
        """Give the sample size, or None to have it found as a root."""
        return None

    def _admit(self, d: Design) -> Design:
        """Check a sample against the bounds, and widen other assumptions until they admit it."""
        for extreme in d.least, d.most:
            Domain(*d.pair("bounds"), "[]", note="The bounds must cover the data.").check(
                "data", extreme
            )
        return d

    def _check_claim(self, d: Design, layout: Layout) -> None:
        """Warn if the sample contradicts a limit that the model takes for granted."""

    def _warn_if_contradicted(
        self, name: str, seen: Floats, limit: Floats, d: Design, layout: Layout
    ) -> None:
        """Warn where an average of values in [0, 1] is too far from a setting's limit on it."""
        rate = divergence(seen, limit)
        if not anywhere(contradicted := np.exp(-self._effective_nobs(d) * rate) < _BEYOND_CHANCE):
            return
        first = np.argmax(contradicted)
        row, label = d.take(first), layout.row_labels().tolist()[first]
        warn(
            f"The data{f' at {label!r}' if layout.shape else ''} contradict {name}, beyond chance: "
            f"they have the average {row.average:.4g} and the variance {row.sample_variance:.4g}. "
            f"No figure that rests on {name} is guaranteed.",
            UnreliableEstimateWarning,
        )

    def _effective_nobs(self, d: Design) -> Floats:
        """Give the number of independent observations that a sample is as good as."""
        return d.nobs if self.dependence is None else self._along("precision").effective(d)

    def _refuse_idle_margin(self, d: Design) -> None:
        """Refuse to size a margin that spans the range, unless the bound gives it at some size."""
        if not anywhere(wide := d.margin >= d.call(width)):
            return
        at_one = d.replace(nobs=np.float64(1)).apply(lambda rows: rows.call(self._tail), wide)
        if anywhere(idle := at_one < d.alpha * (1 - 1e-6)):
            row = d.take(np.argmax(idle))
            span = row.call(width)
            meant = f" Did you mean {row.margin / 100:.12g}?" * bool(row.margin / 100 < span)
            raise ValueError(
                f"margin={row.margin:.12g} is out of range: the values span only {span:.12g}, so "
                f"it takes no data.{meant}"
            )

    def _two_tails(self, d: Design, margin: Floats, bounds: Pair, n_models: Floats) -> Floats:
        return n_models * d.call(self._unit_tail, distance=margin / width(bounds), side=0)

    def _guaranteed_power(
        self, d: Design, effect_size: Floats, bounds: Pair, alternative: Alternative
    ) -> Floats:
        spare = clip(
            reach(effect_size, bounds, alternative) - _critical(self._unit_margin, d), 0.0, np.inf
        )
        miss = d.call(self._unit_tail, distance=spare, side=fall_back(effect_size, alternative))
        return where(spare == 0, np.float64(0), 1 - clip(miss, 0.0, 1.0))

    # A subclass may have formulas of its own, with other inputs.
    _tail: ClassVar[Formula] = _two_tails
    _power: ClassVar[Formula] = _guaranteed_power

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown == "nobs":
            if question == "precision":
                self._refuse_idle_margin(d)
            return self._least_size(question, d)
        if unknown == "margin":
            return d.call(width) * d.call(self._unit_margin, tail=d.alpha / d.n_models, side=0)
        return self._invert_power(self._unit_tail, self._unit_margin, unknown, d)

    def _invert_power(
        self, unit_tail: Formula, unit_margin: Formula, unknown: str, d: Design
    ) -> Floats:
        """Solve for alpha or the effect, under a bound and its inverse."""
        for_power = d.call(unit_margin, tail=1 - d.power, side=d.call(fall_back))
        side = SIDES[d.alternative]
        if unknown == "alpha":
            spare = clip(d.call(reach) - for_power, 0.0, np.inf)
            alpha = d.n_models * d.call(unit_tail, distance=spare, side=side)
            return where((alpha > 0) & (alpha < 1), alpha, np.nan)
        effect = (side or 1) * d.call(width) * (_critical(unit_margin, d) + for_power)
        return where(domain_of(unknown, self._domains, d).excludes(effect), np.nan, effect)

    def _basis(self, question: Question) -> Basis:
        notes = [f"Every value lies in {self._range_text('bounds')}.", self._choice_note()]
        if question == "power":
            notes.append(self._analysis())
        if self.dependence is not None:
            notes.append(
                Remark("A design effect or an inflation under 1 is not applied: it counts as 1.")
            )
        if self._settings.get("population") is None:
            return Basis(notes, "guaranteed")
        notes.append("The population is sampled without replacement.")
        return Basis(notes, "guaranteed", "The sample is drawn at random from the population.")

    def _analysis(self) -> str:
        """Name the test that a plan for power is for."""
        return "The test rejects if the average passes the null by more than a critical distance."

    def _extras(self, d: Design) -> dict[str, Floats]:
        if d.get("alternative") is None:
            return {}

        def critical(d: Design) -> Floats:
            return d.call(width) * _critical(self._unit_margin, d)

        if self.dependence is not None:
            d = self._along("power").deflate(d)[0]
        return {"critical": d.apply(critical, d.is_complete(""))}

    def _range_text(self, name: str) -> str:
        low, high = Design(**self._settings).pair(name)
        return f"its {name}" if np.ndim(low) or np.ndim(high) else f"[{low:g}, {high:g}]"

    def _choice_note(self) -> str:
        n_models = np.asarray(self._settings["n_models"])
        if not n_models.ndim and n_models == 1:
            return "What is measured was fixed before the sample was drawn."
        number = "n_models" if n_models.ndim else f"{int(n_models):,}"
        return f"Alpha is shared among {number} models, all fixed before the sample was drawn."

    @np.errstate(all="ignore")
    def conf_int(self, data: Data, alpha: Values = 0.05) -> tuple[float, float] | pd.DataFrame:
        """Return a confidence interval for the mean of observed values.

        It allows for every setting of the model. To make the intervals of several columns hold
        all at once, count them in `n_models`.

        Parameters
        ----------
        data : array_like, Series or DataFrame
            One value an observation, with a column for each series. Missing values are left out.
        alpha : float or array_like
            One minus the confidence.

        Returns
        -------
        tuple of float or DataFrame
            ``(lower, upper)`` for one series. Otherwise a frame with these two columns, and a
            row for each column of the data.

        Warns
        -----
        UnreliableEstimateWarning
            If the data contradict `mean_range` or `variance` beyond chance.

        Examples
        --------
        >>> from samplesize_power import HoeffdingPower
        >>> HoeffdingPower().conf_int([0, 0, 0, 1] * 200)
        (0.20..., 0.29...)
        """
        if self.dependence is not None and self._dependence.is_weighted:
            raise ValueError(
                "conf_int averages the values alike, and dependence is that of a weighted mean. "
                "The interval is numpy.average(values, weights=weights), give or take "
                "solve_precision(nobs=len(values), alpha=alpha)."
            )
        design, layout = self._design({**summarise(data), "alpha": alpha, "margin": None}, "margin")
        lower, upper = self._interval(self._admit(design), layout)
        self._check_claim(design, layout)
        return layout.interval(lower, upper)

    def _interval(self, d: Design, layout: Layout) -> tuple[Floats, Floats]:
        margin = solve_rows(self._equation("precision"), "margin", d, layout)
        low, high = d.pair("bounds")
        return clip(d.average - margin, low, high), clip(d.average + margin, low, high)
