"""A test whose statistic has a known law, so that a small study shows and holds its level."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from samplesize_power._types import Array, Flags, Floats
from samplesize_power.distributions.normal import SIGNS
from samplesize_power.groups.base import SampledModel
from samplesize_power.model.hypotheses import nulls_of
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Remark
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import anywhere, where

#: A level up to this multiple of alpha is let stand, so that the test stays the usual one. A law
#: that is only approximate takes the second, which leaves room for its error.
TOLERATED, ROUGHLY_TOLERATED = 1.2, 1.1
_LEVEL = Remark(
    "With few events or subjects the test's real level is shown as true_alpha. A plan with a "
    "nominal_alpha rejects only at a p-value under that, since alpha would reject too often."
)


class LawModel(SampledModel):
    """Goes before a model whose `_power` takes its statistic as normal, and corrects that."""

    def _true_power(self, d: Design) -> Floats:
        """Give the power, for independent subjects."""
        raise NotImplementedError

    def _is_small(self, d: Design) -> Flags:
        """Say which designs have so few events that the level may differ from alpha."""
        raise NotImplementedError

    def _critical_value(self, d: Design) -> Floats:
        """Give the critical value that holds the level of small designs."""
        raise NotImplementedError

    def _true_alpha(self, d: Design) -> Floats:
        """Give the level at that critical value."""
        raise NotImplementedError

    def _beyond(self, d: Design, z: Array) -> Array:
        """Give the chances that the statistic of one design is at least each z."""
        raise NotImplementedError

    @cached_property
    def _knows_law(self) -> bool:
        """Whether the statistic's law is worked out. Dependent events have no known one."""
        return not self._is_dependent

    def _normal_power(self, d: Design, study_df: Floats | None = None) -> Floats:
        return super()._power(d, study_df)  # type: ignore[misc]

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        is_valid = len(nulls_of(d)) == 1 or d.alternative == "two-sided"
        if self._knows_law and is_valid:
            return self._true_power(d)
        return self._normal_power(d, study_df)

    def _sides(self, d: Design) -> list[tuple[Floats, int]]:
        """Return each null that is tested, with the sign of the z that rejects it."""
        if len(nulls := nulls_of(d)) == 2:
            return list(zip(nulls, (1, -1), strict=True))
        return [(nulls[0], sign) for sign in SIGNS[d.alternative]]

    def _tails(self, d: Design) -> int:
        return 2 if d.alternative == "two-sided" and len(nulls_of(d)) == 1 else 1

    def _plain_critical(self, d: Design) -> Floats:
        return -ndtri(d.alpha / self._tails(d))

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        if d.get("power") is None or not self._knows_law:
            return {}
        if not anywhere(small := self._is_small(d) & np.isfinite(d.power + d.alpha)):
            return {}
        critical, level = d.apply(self._critical_value, small), d.apply(self._true_alpha, small)
        columns = {"true_alpha": where(small, level, d.alpha)}
        if anywhere(stricter := critical > self._plain_critical(d)):
            columns["nominal_alpha"] = where(stricter, self._tails(d) * ndtr(-critical), d.alpha)
        return columns

    def _test_notes(self, question: Question) -> list[str]:
        return super()._test_notes(question) + [_LEVEL] * (question == "power" and self._knows_law)
