"""What the two models of a correlation share."""

from typing import Any

from samplesize_power._types import Values
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.resolve import as_pair_dependence
from samplesize_power.model.grammar import DOMAINS, PowerModel, PrecisionModel
from samplesize_power.solving.domains import CORRELATION, Domain, count

CORRELATION_DOMAINS = {
    **DOMAINS,
    "null": CORRELATION,
    "controls": count(0, whole=True),
    "effect_size": CORRELATION,
    "margin": Domain(0, 1),
}


class CorrelationModel(PowerModel, PrecisionModel):
    """A model whose margin depends on the correlation, and whose pilot is a pair of series."""

    def solve_precision(
        self,
        margin: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        effect_size: Values = 0.0,
    ) -> Values:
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

    def _read_dependence(self, dependence: Any) -> Dependence:
        return as_pair_dependence(dependence)
