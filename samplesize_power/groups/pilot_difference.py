"""Two means like a pilot's, which may be skewed and vary more as they rise."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import ClassVar

import numpy as np

from samplesize_power._types import Flags, Floats, Values
from samplesize_power.dependence.sampling import SamplingCurve, mean_curve
from samplesize_power.distributions.ancova import count_covariates
from samplesize_power.distributions.normal import critical_z, normal_shift
from samplesize_power.distributions.student import welch_df
from samplesize_power.groups.mean_difference import MeanDifference
from samplesize_power.model.estimate import (
    Sampling,
    by_row,
)
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL
from samplesize_power.solving.elementwise import clip, where

_WELCH_OF_CLUSTERS = "Each group's clusters have a variance of their own, as in Welch's test."
_HALL = (
    "Its t is corrected for skewness by Hall's cubic, t + g/6 + g*t**2/3 + g**2*t**3/27. With each "
    "group's size n and standard error e, g is (e1**3/sqrt(n1) - e2**3/sqrt(n2)) / "
    "hypot(e1, e2)**3 times the skewness of all the residuals, each over its group's spread."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PilotDifference(MeanDifference):
    """The formulas of `MeansPower.from_pilot`. The further fields are the pilot's summary."""

    log_se: Values = field(repr=False)
    baseline_se: Values = field(repr=False)
    skewness: Values = field(repr=False)
    rise: Values = field(repr=False)
    fall: Values = field(repr=False)
    saved: Values | None = field(default=None, repr=False)
    notes: tuple[str, ...] = field(repr=False)
    #: Whether the dependence is that of the pilot's own clusters or times.
    has_own_dependence: bool = field(repr=False)

    _domains: ClassVar = {
        **MeanDifference._domains,
        **dict.fromkeys(["log_se", "baseline_se", "skewness", "rise", "fall", "saved"], REAL),
    }

    def _make_curve(self) -> SamplingCurve | None:
        if not self.has_own_dependence:
            return super()._make_curve()
        return mean_curve(self._dependence, own_units=True)

    def _log_se(self, d: Design) -> Floats:
        if not self.has_own_dependence:
            return d.log_se
        return d.baseline_se * np.sqrt(self._along("precision").factors(d)["dependence"])

    def _pools(self, question: Question, is_plain: Flags) -> Flags:
        # With skewed values and unequal arms, pooling holds the level where the groups are alike.
        # It is wrong where they differ, as at another null.
        return self._is_clustered if question != "power" else not self._is_serial and is_plain

    def _treated(self, d: Design) -> Floats:
        """Return the treated group's variance under the effect, over the control's."""
        power = where(d.effect_size > 0, d.rise, d.fall)
        lift = d.effect_size if self.scale == "relative" else d.effect_size / d.baseline
        lift = where(power == 0, 0.0, clip(lift, -1.0, 1e100))
        return 1 + lift * (power + lift * clip(power - 1, 0.0, 1.0))

    def _adjustments(
        self, d: Design, question: Question, study_df: Floats | None
    ) -> dict[str, Floats]:
        factors = super()._adjustments(d, question, study_df)
        if question != "power":
            return factors
        at_effect = (self._treated(d) * d.ratio + 1) / (d.ratio + 1)
        return {"variance at the effect": at_effect, **factors}

    def _spread(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        pooled, welch = (partial(x, question, study_df) for x in (self._pooled, self._welch))
        return by_row(self._pools(question, self._is_plain(d.null)), pooled, welch, d)

    def _pooled(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        sampling = super()._spread(question, study_df, d)
        if question != "power":
            return sampling
        treated = self._treated(d)
        pooled = (treated + d.ratio) / (treated * d.ratio + 1)
        return sampling._replace(null_std_error=sampling.std_error * np.sqrt(pooled))

    def _welch(self, question: Question, study_df: Floats | None, d: Design) -> Sampling:
        sampling = super()._spread(question, study_df, d)
        if study_df is None or self._is_clustered:
            if study_df is None:
                arms = (clip(nobs, 2.0, inf) for nobs in (d.nobs1, d.nobs1 * d.ratio))
                df = welch_df(d.ratio / (1 + d.ratio), *arms)
            else:
                df = self._summed(question, study_df, d).df
            sampling = sampling._replace(df=clip(df - count_covariates(d), 1.0, inf))
        if question != "power" or self._is_serial:
            return sampling
        error, treated, distance = sampling.std_error, self._treated(d), d.effect_size - d.null
        # Edgeworth's first term for the power of Hall's test, kept monotone by his own cubic.
        lean = (treated**1.5 - d.ratio**-2) / (treated + 1 / d.ratio) ** 1.5 / np.sqrt(d.nobs1)
        critical = critical_z(d.alpha, "larger" if self.equivalence else d.alternative)
        slope = lean * (distance / error + np.copysign(critical, distance)) / 6
        # Skewness past a gamma law's comes from values so rare that a study cannot count on them.
        usual = np.minimum(d.skewness, 2 * d.std / np.abs(d.baseline))
        x = np.minimum(slope * d.skewness, slope * usual)
        return sampling._replace(distance=distance * (1 + x + x**2 / 3))

    def _factors(self, question: Question, d: Design, study_df: Floats | None) -> dict[str, Floats]:
        factors = super()._factors(question, d, study_df)
        if question == "power" and self.equivalence is None:
            error, _, pooled, distance = self._spread(question, study_df, d)
            if pooled is not None:
                share = critical_z(d.alpha, d.alternative) / np.abs(normal_shift(d))
                factors["pooled variance"] = (1 + share * (pooled / error - 1)) ** 2
            if distance is not None:
                factors["skewness"] = ((d.effect_size - d.null) / distance) ** 2
        return factors

    def _extras(self, saved: Floats | None) -> dict[str, Floats]:
        return {} if saved is None else {"saved": saved}

    def _test(self, question: Question, is_plain: bool) -> list[str]:
        is_welch = not self._pools(question, is_plain) and not self._is_serial
        if self._is_clustered and self._is_shifted and question == "power":
            return [_WELCH_OF_CLUSTERS, _HALL] if is_welch else ["The variance is pooled."]
        return super()._test(question, is_plain) + [_HALL] * (is_welch and question == "power")

    def _basis(self, question: Question) -> Basis:
        which = "residual " * self._is_adjusted
        spread = f"The control's {which}standard deviation is {format_setting(self.std)}."
        notes = [*self.notes, spread, *self._analysis(question)]
        if question == "power" and np.any(np.hypot(self.rise, self.fall) > 0):
            notes.append("The treated group's variance moves with its mean, as the skewness says.")
        return Basis(notes)
