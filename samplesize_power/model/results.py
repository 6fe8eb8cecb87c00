"""What the results of tests share: each is the pilot of its own follow-up."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, Generic, TypeVar, Unpack, cast, overload

from samplesize_power._types import Alternative, Designs, Many, OneDesign, Values, broadcasts
from samplesize_power.model.estimate import OneGroupModel
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.tables import Tabulates
from samplesize_power.reporting.plan import Plan, SomePlan
from samplesize_power.reporting.report import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = TypeVar("Figures")


def read_independence(dependence: object) -> bool:
    """Tell whether a test was told that its values are independent."""
    if dependence is not None and (not isinstance(dependence, Real) or dependence != 1):
        raise ValueError(
            "A test estimates the dependence from its own data. Leave dependence out, or pass 1 to "
            "say that the values are independent."
        )
    return dependence is not None


class PilotResult(Reportable, Tabulates, Generic[Figures]):
    """The result of a test, which plans the same test on a longer record.

    It unpacks to ``statistic, pvalue``, as scipy's results do. Its plans look on the side on which
    the test looked, unless they are given another `alternative`.
    """

    alternative: Alternative

    if TYPE_CHECKING:

        @property
        def statistic(self) -> Figures:
            """The test's statistic."""

        @property
        def pvalue(self) -> Figures:
            """Its p-value."""

    @property
    def _follow_up(self) -> Model:
        """The model of the same test on `nobs` values, with solvers for power and precision."""
        raise NotImplementedError

    @property
    def _core(self) -> OneGroupModel:
        return cast(OneGroupModel, self._follow_up)

    def __iter__(self) -> Iterator[Figures]:
        return iter((self.statistic, self.pvalue))

    @overload
    def plan(self, **quantities: Unpack[OneDesign]) -> Plan[int, float]: ...
    @overload
    def plan(self, **quantities: Unpack[Designs]) -> Plan[Many, Many]: ...
    def plan(self, **quantities: Argument) -> SomePlan:
        """Plan the same test on a record of another length, in whole observations.

        Parameters
        ----------
        **quantities
            The keywords of `solve_power` or of `solve_precision`, with one left out.

        Returns
        -------
        Plan
            With `nobs_range` for a solved size, and `duration` if the data have dates.

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 5000)))
        >>> round(result.plan(effect_size=0.1, alpha=0.05, power=0.8).nobs, -2)
        800
        """
        stated = {name for name, value in quantities.items() if value is not None}
        if "margin" not in stated and stated & {"effect_size", "power"}:
            quantities = {"alternative": self.alternative, **quantities}
        return self._core.plan(**quantities)  # type: ignore[arg-type]

    @broadcasts
    def solve_power(
        self,
        effect_size: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        alternative: Alternative | None = None,
    ) -> float | Many:
        """Solve for the one of effect size, length, alpha and power that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            The distance from the null that is to be detected, in the units of `estimate`.
        nobs : float or array_like, optional
            The number of values of `x`, without gaps, counting those already recorded.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        alternative : {"two-sided", "larger", "smaller"}, optional
            The side on which the test looks; by default, that of this result.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments and the series.

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 5000)))
        >>> round(result.solve_power(nobs=800, alpha=0.05, power=0.8), 2)
        0.1
        """
        side = alternative or self.alternative
        return self._core.solve_power(effect_size, nobs, alpha, power, side)

    @broadcasts
    def power(
        self,
        effect_size: Values,
        nobs: Values,
        alpha: Values,
        alternative: Alternative | None = None,
    ) -> float | Many:
        """Return the power of the same test on `nobs` values.

        Parameters
        ----------
        effect_size, nobs, alpha, alternative
            As in `solve_power`.

        Returns
        -------
        float or array_like
            The power, shaped and labelled like the arguments and the series.

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 5000)))
        >>> result.power(0.1, 800, 0.05).round(1)
        0.8
        """
        return self.solve_power(effect_size, nobs, alpha, None, alternative)

    @broadcasts
    def solve_precision(
        self,
        margin: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        **settings: Values,
    ) -> float | Many:
        """Solve for the one of margin, length and alpha that is None.

        Parameters
        ----------
        margin : float or array_like, optional
            The half-width of the interval, in the units of `estimate`.
        nobs, alpha : float or array_like, optional
            As in `solve_power`.
        **settings
            For a correlation, the `effect_size` expected, on which its margin depends.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments and the series.

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 5000)))
        >>> round(result.solve_precision(nobs=400, alpha=0.05), 1)
        0.1
        """
        return self._core.solve_precision(margin, nobs, alpha, **settings)

    def plot_power(self, dep_var: str = "nobs", **arguments: Argument) -> Figure:
        """Plot the power of the follow-up.

        Parameters
        ----------
        dep_var, **arguments
            As in any model's ``plot_power``.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 500)))
        >>> figure = result.plot_power(nobs=range(50, 1000), effect_size=[0.1, 0.2])
        """
        arguments = {"alternative": self.alternative, **arguments}
        return self._core.plot_power(dep_var, **arguments)  # type: ignore[arg-type]

    def plot_precision(self, dep_var: str = "nobs", **arguments: Argument) -> Figure:
        """Plot the margin of the follow-up.

        Parameters
        ----------
        dep_var, **arguments
            As in any model's ``plot_precision``.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import numpy as np
        >>> from samplesize_power import correlation_test
        >>> result = correlation_test(*np.random.default_rng(0).normal(size=(2, 500)))
        >>> figure = result.plot_precision(nobs=range(50, 1000))
        """
        return self._core.plot_precision(dep_var, **arguments)  # type: ignore[arg-type]
