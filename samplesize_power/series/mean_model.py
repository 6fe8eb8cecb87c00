"""Power and precision for the mean of a series, by the t interval that a record will give."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.design_effects import Kish
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.pilot import Pilot
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.model.estimate import (
    OneGroupModel,
    Sampling,
)
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import OneSample, Resize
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


class Record(OneSample):
    """One series, which a plan makes long enough to give an interval."""

    def round(self, solved: str | None, whole: Resize, d: Design) -> Design:
        """Put the record in whole values."""
        return super().round(
            solved, whole, d.replace(nobs=np.maximum(d.nobs, MIN_NOBS)) if solved else d
        )


@dataclass(frozen=True, eq=False, repr=False)
class SeriesMean(OneGroupModel):
    """The formulas of `EffectiveSampleSize`. They see the effective size as `nobs`."""

    if TYPE_CHECKING:
        _std: ClassVar[float]  # of a process that has no record

    @cached_property
    def _variation(self) -> tuple[Array, Array]:
        """The standard deviation, and the degrees of freedom that an effective value brings."""
        if not isinstance(record := self.dependence, Estimate):
            return np.array([self._std]), np.array([np.inf])
        # Taken from the interval, so that a plan for the record's own size gives that interval.
        ess = record.nobs / record.record_inflation
        return record.std_error * np.sqrt(ess), record.df / ess

    def _sampling(
        self, nobs: Floats, series: Positions, null: Floats, effect_size: Floats | None = None
    ) -> Sampling:
        std, rate = self._variation
        std_error, df = std[series] / np.sqrt(nobs), np.maximum(rate[series] * nobs, 1)
        if not isinstance(self.dependence, Pilot):
            return Sampling(std_error, df)
        if effect_size is None:
            # How far a short record's mean strays is known as well as the pilot knows it.
            return Sampling(std_error, np.maximum(df, self.dependence.df[series]))
        return Sampling(
            std_error, df, distance=(effect_size - null) * np.sqrt(nobs / (nobs + SPENT))
        )

    def _basis(self, question: Question) -> Basis:
        if isinstance(self.dependence, Kish):
            return ["The mean is close to normal. Effects and margins are in standard deviations."]
        notes = ["The mean is close to normal, and new values vary as much as those described."]
        if isinstance(self.dependence, Pilot):
            notes.append(_MEANINGS[question])
        return Basis(notes)
