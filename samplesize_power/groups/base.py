"""What the comparisons of two groups, or of two models, share."""

from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.model.estimate import TwoGroupModel
from samplesize_power.model.inquiry import Question
from samplesize_power.model.questions import PowerModel
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, domain_of
from samplesize_power.solving.elementwise import where
from samplesize_power.solving.equation import score

Scale: TypeAlias = Literal["difference", "relative"]
SCALES = ("difference", "relative")
RATIO = Domain(0, note="It is a ratio, treated over control: 0.7 is a fall of 30%, and 1 is none.")
#: A ratio, or a size, that stands for an endless one.
_ENDLESS = np.float64(1e12)
#: The best ratio is sought on a grid, and then on finer ones around the best point.
_POINTS, _PASSES = 200, 3


class SampledModel(PowerModel):
    """A model whose analysis turns on the kind of its dependence."""

    @property
    def _is_clustered(self) -> bool:
        return self.dependence is not None and self._dependence.clusters is not None

    @property
    def _is_serial(self) -> bool:
        return self._curve is not None and self._curve.is_serial

    @property
    def _is_dependent(self) -> bool:
        """Whether there is a dependence other than the 1 that stands for none."""
        if self.dependence is None:
            return False
        series = np.arange(np.prod(self._dependence.shape, dtype=int))
        return self._is_clustered or bool(np.any(self._dependence.inflation(_ENDLESS, series) != 1))


class TrialModel(SampledModel, TwoGroupModel):
    """A model whose power may peak at some ratio and fall beyond it.

    Welch's test loses degrees of freedom as the treated group comes to carry all the variance, and
    a variance pooled under the null drifts toward the control's.
    """

    def _allows_for_dependence(self, question: Question) -> bool:
        """Tell whether the analysis that `_basis` names holds for dependent observations."""
        return False

    def _test_notes(self, question: Question) -> list[str]:
        notes = super()._test_notes(question)
        if self._is_dependent and not self._allows_for_dependence(question) and not self._is_serial:
            notes.insert(
                0,
                "That analysis takes the observations as independent, so its standard error must "
                "be widened by the root of the inflation.",
            )
        return notes

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        guess = super()._guess(question, unknown, d)
        if unknown != "ratio" or guess is None:
            return guess
        # A search could step over the peak, so it starts there unless endless controls suffice.
        short = self._surplus(question, d.replace(ratio=_ENDLESS)) < 0
        peak = d.each(partial(self._best_ratio, question), wanted=short)
        return where(short, peak, guess)

    def _surplus(self, question: Question, d: Design) -> Floats:
        goal = "power" if question == "power" else "margin"
        return score(goal, self._equation(question).solve(goal, d)) - score(goal, d[goal])

    def _best_ratio(self, question: Question, row: Design) -> Floats:
        """Return the ratio that does best, or the first on the way there that suffices."""
        ends = domain_of("ratio", self._domains, row).low, _ENDLESS
        for _ in range(_PASSES):
            ratios = np.geomspace(*ends, _POINTS)
            surplus = np.asarray(self._surplus(question, row.replace(ratio=ratios)))
            best = np.minimum(surplus, 0).argmax()
            if surplus[best] >= 0:
                break
            ends = ratios[max(best - 1, 0)], ratios[min(best + 1, _POINTS - 1)]
        return ratios[best]
