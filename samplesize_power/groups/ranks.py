"""What the models of the rank-sum test share."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from scipy.stats import qmc

from samplesize_power._types import Array, Flags, Floats
from samplesize_power.groups.discrete import DiscreteModel, Outcomes, whole_arms
from samplesize_power.model.estimate import Sampling, by_row, first_group, second_group
from samplesize_power.model.hypotheses import nulls_of
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, Rule, round_up
from samplesize_power.solving.elementwise import anywhere

#: The samples of an arm over which a small study is averaged. They leave an error of about 0.005.
_SAMPLES = 512
_LARGE_SAMPLE = "The test of this null rests on a large-sample law, which fails in a smaller arm."
RANK_SUM_TEST = (
    "The test is the rank-sum test of Wilcoxon, Mann and Whitney: scipy's "
    "mannwhitneyu(treated, control, method='asymptotic')."
)


@cache
def even_points(dimensions: int) -> Array:
    """Return fixed points that fill the unit cube more evenly than random ones, a row each."""
    return qmc.Sobol(dimensions, rng=0).random(_SAMPLES)


def arm_domains(
    fewest: float, none: float, if_shifted: Callable[[Design, Floats], Floats]
) -> dict[str, Rule]:
    """Return the rules for the arms' sizes, given the least for any null but `none`."""

    def least(d: Design) -> tuple[Floats, str]:
        if d.get("alternative") is None:  # a margin involves no test
            return fewest, ""
        nulls = nulls_of(d)
        size = round_up(np.maximum(if_shifted(d, nulls[0]), if_shifted(d, nulls[-1])))
        size = np.fmax(size * (len(nulls) == 2 or d.null != none), fewest)
        return size, _LARGE_SAMPLE * anywhere(size > fewest)

    def first(d: Design) -> Domain:
        size, note = least(d)
        sizes = first_group(np.maximum(size, 2.0), size, d.ratio)
        return sizes._replace(note=note or sizes.note)

    def ratios(d: Design) -> Domain:
        size, note = least(d)
        return second_group(size, d.nobs1)._replace(note=note, steps=True)

    return {"nobs1": first, "ratio": ratios}


class RankModel(DiscreteModel):
    """A model for the rank-sum test. That tests only for groups that are alike."""

    def _wins(self, d: Design, nobs1: int, nobs2: int) -> tuple[Outcomes, Floats]:
        """Tabulate U, the pairs that the treated value wins, with its variance under the null."""
        raise NotImplementedError

    def _has_few(self, d: Design) -> Flags:
        """Say which designs, in whole arms, leave U far from its large-sample law."""
        raise NotImplementedError

    def _rank_sum(self, d: Design) -> Sampling:
        """Give the normal law of the rank-sum statistic."""
        raise NotImplementedError

    def _shifted(self, d: Design) -> Sampling:
        """Give that of the test of any other null."""
        raise NotImplementedError

    @cached_property
    def _knows_law(self) -> bool:
        return super()._knows_law and bool(np.any(self._is_plain(self.null)))

    def _is_small(self, d: Design) -> Flags:
        return self._is_plain(d.null) & self._has_few(whole_arms(d))

    def _large_sample(self, d: Design) -> Sampling:
        return by_row(self._is_plain(d.null), self._rank_sum, self._shifted, d)

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        d = whole_arms(d).replace(effect_size=effect_size)
        nobs1, nobs2 = round(d.nobs1), round(d.nobs1 * d.ratio)
        wins, variance = self._wins(d, nobs1, nobs2)
        excess = wins.values - nobs1 * nobs2 / 2
        # scipy corrects for continuity. Where all values are tied there is no evidence.
        z = (excess - excess.clip(-0.5, 0.5)) / np.sqrt(np.maximum(variance, 1e-9))
        return Outcomes(np.asarray(self._toward(d, lambda null: z)), wins.chances)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        # A scan for the ratio at which power peaks would tabulate hundreds of studies.
        return np.float64(1) if unknown == "ratio" else super()._guess(question, unknown, d)

    def _test_notes(self, question: Question) -> list[str]:
        ranked = ["The dependence is taken to be that of the ranks."] * self._is_dependent
        return super()._test_notes(question) + ranked
