"""What the two models of a correlation share."""

from typing import ClassVar

from samplesize_power._types import Many, Values, broadcasts
from samplesize_power.dependence.base import Dependence, DependenceLike
from samplesize_power.dependence.resolve import as_pair_dependence
from samplesize_power.model.grammar import DOMAINS, PrecisionModel
from samplesize_power.model.signatures import (
    OneSamplePower,
)
from samplesize_power.solving.domains import CORRELATION, Domain, count

CORRELATION_DOMAINS = {
    **DOMAINS,
    "null": CORRELATION,
    "controls": count(0, whole=True),
    "effect_size": CORRELATION,
    "margin": Domain(0, 1),
}


class CorrelationModel(OneSamplePower, PrecisionModel):
    """A model whose margin depends on the correlation, and whose pilot is a pair of series."""

    _near_normal: ClassVar = True

    @broadcasts
    def solve_precision(
        self,
        margin: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        effect_size: Values | None = 0.0,
    ) -> float | Many:
        """Solve for the one of margin, sample size and alpha that is None.

        Parameters
        ----------
        margin, nobs, alpha : float or array_like, optional
            Half the interval's width, the number of pairs, and one minus the confidence.
        effect_size : float or array_like
            The correlation expected. The interval is widest at 0, so the default is safe.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.
        """
        effect_size = 0.0 if effect_size is None else effect_size
        return self._answer(
            "precision", margin=margin, nobs=nobs, alpha=alpha, effect_size=effect_size
        )

    def _read_dependence(self, dependence: DependenceLike) -> Dependence:
        return as_pair_dependence(dependence)
