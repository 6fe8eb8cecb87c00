"""Power and precision for the mean of a series, by the t interval that a record will give."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats, Positions
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.new_record import PilotNoise
from samplesize_power.dependence.serial.estimator import MIN_NOBS
from samplesize_power.model.dependent import SETTLED
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import OneSample, Resize
from samplesize_power.solving.design import Design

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


class _Variation(NamedTuple):
    """What a pilot says of one value of each series."""

    std: Array
    noise_share: Array
    df_rate: Array  # the degrees of freedom that an effective value of the noise brings
    doubt: Array | None  # about the log of the variance, beyond that about the factor


@dataclass(frozen=True, eq=False, repr=False)
class SeriesMean(OneGroupModel):
    """The formulas of `EffectiveSampleSize`. They see the effective size as `nobs`."""

    if TYPE_CHECKING:
        _estimate: ClassVar[Estimate | None]  # None for a process that has no record
        _std: ClassVar[float | None]  # of such a process, if it has units

    @cached_property
    @np.errstate(all="ignore")
    def _variation(self) -> _Variation:
        if (record := self._estimate) is None:
            ones = np.ones(self._factor.shape or 1)
            return _Variation(ones * (self._std or 1), ones, ones * np.inf, None)
        # Taken from the interval, so that a plan for the record's own size gives that interval.
        std = record.std_error * np.sqrt(record.nobs / record.record_inflation)
        long = np.float64(SETTLED), np.arange(len(std))
        whole, factor = record.doubt(*long), record.log_error(*long)
        if whole is None or factor is None:
            return _Variation(std, *record.noise_rates(), None)
        return _Variation(std, *record.noise_rates(), np.sqrt(np.maximum(whole**2 - factor**2, 0)))

    @cached_property
    def _noise_factor(self) -> Array:
        """The inflation factor of the noise alone, in a record of the pilot's size without gaps."""
        assert self._estimate is not None
        nobs = self._estimate.nobs.astype(float)
        factor = self._estimate.adjust().inflation(nobs, np.arange(len(nobs)))
        return factor / self._variation.noise_share

    def _sampling(
        self, nobs: Floats, series: Positions, effect_size: Floats | None = None
    ) -> Sampling:
        std, share, rate, doubts = self._variation
        noisy, doubt = nobs * share[series], None if doubts is None else doubts[series]
        std_error, df = std[series] / np.sqrt(nobs), np.maximum(rate[series] * noisy, 1)
        if self._estimate is None or not self._estimate.is_serial:
            return Sampling(std_error, df, doubt=doubt)
        if effect_size is None:
            # How far a short record's mean strays is known as well as the pilot knows it.
            return Sampling(std_error, np.maximum(df, self._estimate.df[series]), doubt=doubt)
        factor = self._noise_factor[series]
        growth = noisy * factor / self._estimate.nobs[series]
        df, unseen = PilotNoise(np.maximum(df / growth, 1), noisy / growth, factor).price(growth)
        return Sampling(std_error * np.sqrt(unseen), df, doubt=doubt)

    def _basis(self, question: Question) -> Basis:
        record = self._estimate
        if not (self._std if record is None else record.has_values):
            units = "Effects and margins are in standard deviations."
            return Basis([f"The mean is close to normal. {units}"])
        notes = ["The mean is close to normal, and new values vary as much as those described."]
        if record is not None and record.is_serial:
            notes.append(_MEANINGS[question])
        return Basis(notes)
