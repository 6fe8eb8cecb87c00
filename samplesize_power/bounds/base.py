"""What the bounds on a mean share: from a tail to margins, a test and an interval."""

from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from samplesize_power._types import Floats, Kind, Values
from samplesize_power.bounds.sample import STATISTICS, summarise
from samplesize_power.data.labels import Layout
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.dependent import DependentEquation
from samplesize_power.model.grammar import DOMAINS, PowerModel, PrecisionModel, Question
from samplesize_power.model.rows import solve_rows
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL, Domain, Rule, count, domain_of
from samplesize_power.solving.elementwise import anywhere, clip, where

#: A side is 1 above the mean, -1 below it, and 0 for both.
SIDES = {"two-sided": 0, "larger": 1, "smaller": -1}
#: Data contradict a setting if it gives them at most this chance.
_BEYOND_CHANCE = 1e-4


def limits(d: Design, name: str = "bounds") -> tuple[Floats, Floats]:
    """Return the two ends of a range."""
    return d.get(f"{name}[0]"), d.get(f"{name}[1]")


def width(d: Design) -> Floats:
    """Return the length of the range in which the values lie."""
    low, high = limits(d)
    return high - low


def tails(side: Floats) -> Floats:
    """Return the number of tails on a side."""
    return 2 - abs(side)


def reach(d: Design) -> Floats:
    """Return the effect on the unit range, negative if the test looks the other way."""
    side = SIDES[d.alternative]
    return (side * d.effect_size if side else abs(d.effect_size)) / width(d)


def fall_back(d: Design) -> Floats:
    """Return the side on which the null lies, seen from the true mean."""
    return -SIDES[d.alternative] or where(d.effect_size < 0, 1, -1)


def _effects(d: Design) -> Domain:
    return Domain(-width(d), width(d), "[]", note="No effect can exceed the range of the values.")


BOUND_DOMAINS: dict[str, Rule] = {
    "bounds[0]": REAL,
    "bounds[1]": lambda d: Domain(limits(d)[0]),
    "n_models": count(1, whole=True),
    **DOMAINS,
    "effect_size": _effects,
    "nobs": count(1),
    **dict.fromkeys(STATISTICS, REAL),
}


@dataclass(frozen=True, eq=False)
class MeanBound(PowerModel, PrecisionModel):
    """A model that declares `_unit_tail` and its inverse, for values rescaled to [0, 1].

    Its test rejects when the average is further from the null than the margin at level alpha.
    """

    _domains: ClassVar = BOUND_DOMAINS
    _least_inflation: ClassVar = 1.0

    def __post_init__(self) -> None:
        for setting in fields(self):
            if getattr(self, setting.name) is None and setting.default is not None:
                raise ValueError(f"{setting.name} cannot be None in {type(self).__name__}.")
        super().__post_init__()
        self._read_ranges()
        self._design({})

    def _read_ranges(self) -> None:
        self._split("bounds", self._settings.get("bounds", (0, 1)))

    def _split(self, name: str, pair: Any) -> None:
        """Make a setting of each end of a range, so that the ends broadcast."""
        try:
            low, high = pair = tuple(deepcopy(pair))
        except (TypeError, ValueError):
            low = high = None
        if low is None or high is None:
            raise ValueError(f"{name} must be a pair of numbers (low, high), not {pair!r}.")
        if self._settings.pop(name, None) is not None:
            object.__setattr__(self, name, pair)
        self._settings.update({f"{name}[0]": low, f"{name}[1]": high})

    def _unit_tail(self, margin: Floats, side: Floats, d: Design) -> Floats:
        """Bound the chance that the average misses the mean by more than `margin` on a side."""
        raise NotImplementedError

    def _unit_margin(self, tail: Floats, side: Floats, d: Design) -> Floats:
        """Give the margin at which `_unit_tail` falls to `tail`."""
        raise NotImplementedError

    def _least_size(self, question: Question, d: Design) -> Floats | None:
        """Give the sample size, or None to have it found as a root."""
        return None

    def _admit(self, d: Design) -> Design:
        """Check a sample against the bounds, and widen other assumptions until they admit it."""
        for extreme in d.least, d.most:
            Domain(*limits(d), "[]", note="The bounds must cover the data.").check("data", extreme)
        return d

    def _check_claim(self, d: Design, layout: Layout) -> None:
        """Warn if the sample contradicts a limit that the model takes for granted."""

    def _doubt(self, name: str, seen: Floats, limit: Floats, d: Design, layout: Layout) -> None:
        """Warn where an average of values in [0, 1] is too far from a setting's limit on it."""
        rate = rel_entr(seen, limit) + rel_entr(1 - seen, 1 - limit)
        if not anywhere(doubted := np.exp(-self._sample_worth(d) * rate) < _BEYOND_CHANCE):
            return
        first = np.argmax(doubted)
        row, label = d.take(first), layout.row_labels().tolist()[first]
        warn(
            f"The data{f' at {label!r}' if layout.shape else ''} contradict {name}, beyond chance: "
            f"they have the average {row.average:.4g} and the variance {row.sample_variance:.4g}. "
            f"No figure that rests on {name} is guaranteed.",
            UnreliableEstimateWarning,
        )

    def _sample_worth(self, d: Design) -> Floats:
        """Give the number of independent observations that a sample is as good as."""
        equation = self._equation("precision")
        return d.nobs / equation.inflation(d) if isinstance(equation, DependentEquation) else d.nobs

    def _refuse_idle_margin(self, d: Design) -> None:
        """Refuse to size a margin that spans the range, unless the bound gives it at some size."""
        if not anywhere(wide := d.margin >= width(d)):
            return
        at_one = d.replace(nobs=np.float64(1)).apply(self._tail, wide)
        if anywhere(idle := at_one < d.alpha * (1 - 1e-6)):
            row = d.take(np.argmax(idle))
            meant = f" Did you mean {row.margin / 100:.12g}?" * bool(row.margin / 100 < width(row))
            raise ValueError(
                f"margin={row.margin:.12g} is out of range: the values span only "
                f"{width(row):.12g}, so it takes no data.{meant}"
            )

    def _tail(self, d: Design) -> Floats:
        return d.n_models * self._unit_tail(d.margin / width(d), 0, d)

    def _critical(self, d: Design) -> Floats:
        """Give the distance from the null, on the unit range, beyond which the test rejects."""
        return self._unit_margin(d.alpha / d.n_models, SIDES[d.alternative], d)

    def _power(self, d: Design) -> Floats:
        spare = clip(reach(d) - self._critical(d), 0.0, np.inf)
        miss = self._unit_tail(spare, fall_back(d), d)
        return where(spare == 0, np.float64(0), 1 - clip(miss, 0.0, 1.0))

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown == "nobs":
            if question == "precision":
                self._refuse_idle_margin(d)
            return self._least_size(question, d)
        if unknown == "margin":
            return width(d) * self._unit_margin(d.alpha / d.n_models, 0, d)
        for_power = self._unit_margin(1 - d.power, fall_back(d), d)
        if unknown == "alpha":
            spare = clip(reach(d) - for_power, 0.0, np.inf)
            alpha = d.n_models * self._unit_tail(spare, SIDES[d.alternative], d)
            return where((alpha > 0) & (alpha < 1), alpha, np.nan)
        effect = (SIDES[d.alternative] or 1) * width(d) * (self._critical(d) + for_power)
        return where(domain_of(unknown, self._domains, d).excludes(effect), np.nan, effect)

    def _kind(self, question: Question) -> Kind:
        return "guaranteed"

    def _assumptions(self, question: Question) -> list[str]:
        return [f"Every value lies in {self._range_text('bounds')}.", self._choice_note()]

    def _range_text(self, name: str) -> str:
        low, high = limits(Design(**self._settings), name)
        return f"its {name}" if np.ndim(low) or np.ndim(high) else f"[{low:g}, {high:g}]"

    def _choice_note(self) -> str:
        n_models = self._settings["n_models"]
        if not np.ndim(n_models) and n_models == 1:
            return "What is measured was fixed before the sample was drawn."
        number = "n_models" if np.ndim(n_models) else f"{int(n_models):,}"
        return f"Alpha is shared among {number} models, all fixed before the sample was drawn."

    @np.errstate(all="ignore")
    def conf_int(self, data: Values, alpha: Values = 0.05) -> tuple[float, float] | pd.DataFrame:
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
        """
        design, layout = self._design({**summarise(data), "alpha": alpha}, "margin")
        lower, upper = self._interval(self._admit(design), layout)
        self._check_claim(design, layout)
        return layout.interval(lower, upper)

    def _interval(self, d: Design, layout: Layout) -> tuple[Floats, Floats]:
        margin = solve_rows(self._equation("precision"), "margin", d, layout)
        return clip(d.average - margin, *limits(d)), clip(d.average + margin, *limits(d))
