"""Power and precision for the mean of a series, by the t interval that a record will give."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import stdtr, stdtrit

from samplesize_power._types import Array, Floats
from samplesize_power.dependence.design_effects import Kish
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.distributions.normal import critical_z, normal_guess
from samplesize_power.model.grammar import PowerModel, PrecisionModel, Question
from samplesize_power.solving.design import Design

#: The effective values that a new record spends on estimating its own factor. Its interval's width
#: varies more than a t interval's, which without this cost up to 0.1 of power on short records.
SPENT = 4
_MEANINGS = {
    "power": "The test is whether the new record's own conf_int excludes the null.",
    "precision": (
        "The margin is how far the mean of the planned record may lie from the true mean. That "
        "record's own conf_int is about as wide, unless the record is shorter than the pilot."
    ),
}


@dataclass(frozen=True, eq=False)
class SeriesMean(PowerModel, PrecisionModel):
    """The formulas of `EffectiveSampleSize`. They see the effective size as `nobs`."""

    if TYPE_CHECKING:
        _std: ClassVar[float]  # of a process that has no record

    @cached_property
    def _spread(self) -> tuple[Array, Array]:
        """The standard deviation, and the degrees of freedom that an effective value brings."""
        if not isinstance(record := self.dependence, Estimate):
            return np.array([self._std]), np.array([np.inf])
        # Taken from the interval, so that a plan for the record's own size gives that interval.
        ess = record.nobs / record.record_inflation
        return record.std_error * np.sqrt(ess), record.df / ess

    def _sampling(self, d: Design) -> tuple[Floats, Floats]:
        """Return the standard error of the mean, and its degrees of freedom."""
        std, rate = self._spread
        df = np.maximum(rate[d.series] * d.nobs, 1)
        if d.get("margin") is not None and isinstance(self.dependence, Pilot):
            # How far a short record's mean strays is known as well as the pilot knows it.
            df = np.maximum(df, self.dependence.df[d.series])
        return std[d.series] / np.sqrt(d.nobs), df

    def _margin(self, d: Design) -> Floats:
        std_error, df = self._sampling(d)
        return -stdtrit(df, d.alpha / 2) * std_error

    def _power(self, d: Design) -> Floats:
        std_error, df = self._sampling(d)
        shift = d.effect_size / std_error
        if isinstance(self.dependence, Pilot):
            shift = shift * np.sqrt(d.nobs / (d.nobs + SPENT))
        if d.alternative != "two-sided":
            return stdtr(
                df, stdtrit(df, d.alpha) + (shift if d.alternative == "larger" else -shift)
            )
        lower = stdtrit(df, d.alpha / 2)
        return np.minimum(stdtr(df, lower + shift) + stdtr(df, lower - shift), 1)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        std = self._spread[0][d.series]
        if question == "power":
            return normal_guess(unknown, d, std)
        if unknown == "nobs":
            return (critical_z(d.alpha) * std / d.margin) ** 2
        std_error, df = self._sampling(d)
        return 2 * stdtr(df, -d.margin / std_error)

    def _round(self, unknown: str, d: Design) -> Design:
        """Plan no record too short to give an interval."""
        if unknown == "nobs" and isinstance(self.dependence, Pilot):
            d = d.replace(nobs=np.maximum(d.nobs, MIN_NOBS))
        return super()._round(unknown, d)

    def _assumptions(self, question: Question) -> list[str]:
        if isinstance(self.dependence, Kish):
            return ["The mean is close to normal. Effects and margins are in standard deviations."]
        notes = ["The mean is close to normal, and new values vary as much as those described."]
        if isinstance(self.dependence, Pilot):
            notes.append(_MEANINGS[question])
        return notes
