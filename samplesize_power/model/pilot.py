"""The one model of an estimate whose sampling comes from data."""

from __future__ import annotations

from typing import ClassVar, cast

import numpy as np

from samplesize_power._types import Floats, Positions
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.sampling import SETTLED, SamplingCurve, of_series
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, count


def planned_sizes(curve: SamplingCurve, series: Positions) -> Domain:
    """Return the sizes at which a curve is known."""
    return count(of_series(curve.least, series))


class CurveModel(OneGroupModel):
    """A z test of a mean in the units of its `_curve`, which brings all else."""

    _names_its_analysis: ClassVar = True

    def _read_dependence(self, dependence: DependenceLike) -> Dependence:
        return cast(Dependence, dependence)  # each kind reads its own, from its data

    def _sampling(self, nobs: Floats, series: Positions) -> Sampling:
        assert self._curve is not None
        return Sampling(of_series(self._curve.std, series) / np.sqrt(nobs))

    def _limit(self, series: int) -> str:
        """Say what stays as it is in a larger study, if that sets a limit to its precision."""
        return self._dependence.limit(series)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown != "nobs" or not (limit := self._limit(d.series)):
            return None
        if question == "power" and self._hypothesis.hopeless(unknown, d):
            return None
        goal = "power" if question == "power" else "margin"
        sizes = np.unique(np.geomspace(self._along(question).sizes(d).low, SETTLED, 200).round())
        figures = self._equation(question).solve(goal, d.replace(nobs=sizes))
        best = np.nanmax(figures) if question == "power" else np.nanmin(figures)
        return f"{limit} No nobs takes the {goal} past {best:.3g}."
