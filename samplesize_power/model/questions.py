"""The two questions that a model may answer, of power and of precision, and their plots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Unpack, overload

from samplesize_power._types import Designs, Floats, Many, OneDesign, Values
from samplesize_power.model.grammar import Argument, Model
from samplesize_power.model.inquiry import Question
from samplesize_power.model.planning import make_plan
from samplesize_power.model.rows import Solvable
from samplesize_power.model.sweeps import Style, plot_curves
from samplesize_power.model.tables import Tabulates
from samplesize_power.reporting.plan import Plan, SomePlan
from samplesize_power.solving.domains import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    # An untyped base would make every misspelt attribute of a model legal.
    Power = object
else:
    from statsmodels.stats.power import Power


class _Planner(Model, Tabulates):
    """Gives a model its ``plan``."""

    @property
    def _core(self) -> Model:
        return self

    @overload
    def plan(self, **quantities: Unpack[OneDesign]) -> Plan[int, float]: ...
    @overload
    def plan(self, **quantities: Unpack[Designs]) -> Plan[Many, Many]: ...
    def plan(self, **quantities: Argument) -> SomePlan:
        """Solve a design in whole observations, and report what the answer rests on.

        Parameters
        ----------
        **quantities
            The keywords of ``solve_power`` or of ``solve_precision``, with one left out.

        Returns
        -------
        Plan
            Each quantity, the power or margin reached, the assumptions and each row's reason.

        Examples
        --------
        >>> from samplesize_power import TTestPower
        >>> TTestPower().plan(effect_size=0.5, alpha=0.05, power=0.8).nobs
        34
        """
        stated = {name for name, value in quantities.items() if value is not None}
        asks_power = "margin" not in stated and stated & {"effect_size", "power"}
        precise = hasattr(self, "solve_precision") and not asks_power
        question: Question = "precision" if precise else "power"
        return make_plan(self, question, self._bind(question, quantities))


@dataclass(frozen=True, eq=False, repr=False)
class PowerModel(_Planner, Power):
    """A model that declares `_power`: the chance that its test detects an effect."""

    _power: ClassVar[Callable[..., Floats]]
    #: The scale on which the estimate of the effect is close to normal, for inference after a stop.
    _estimate_scale: ClassVar[Literal["linear", "log", "arctanh"]] = "linear"

    def __init_subclass__(cls) -> None:
        foreign = not cls.__module__.startswith(f"{__name__.partition('.')[0]}.")
        if foreign and "power" in vars(cls) and not vars(cls).keys() & {"_power", "solve_power"}:
            raise TypeError(
                f"{cls.__name__} overrides power, which solve_power does not call and would "
                "silently contradict. Override the formula, _power, instead."
            )

    def plot_power(
        self,
        dep_var: str = "nobs",
        nobs: Values | None = None,
        effect_size: Values | None = None,
        alpha: Values = 0.05,
        ax: Axes | None = None,
        title: str | None = None,
        plt_kwds: Mapping[str, object] | None = None,
        **kwds: Argument,
    ) -> Figure:
        """Plot power along one argument, with a curve for each value of the others.

        Parameters
        ----------
        dep_var : {"nobs", "effect_size", "alpha"}
            The horizontal axis. ``"effect size"`` and ``"es"`` also mean the effect.
        nobs, effect_size, alpha : float or array_like
            The values to plot. `nobs` counts all groups, as in a plan; for the first alone, give
            `nobs1` in its place. In statsmodels' own classes `nobs` is what it is there.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        title : str, optional
            The title of the axes.
        plt_kwds : dict, optional
            Passed to ``Axes.plot``.
        **kwds
            Further arguments of `power`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import TTestPower
        >>> figure = TTestPower().plot_power(nobs=range(5, 100), effect_size=[0.3, 0.5])
        """
        style = Style(ax, title, plt_kwds)
        given = {"effect_size": effect_size, "nobs": nobs, "alpha": alpha, **kwds}
        return self._plot_power(self._equation("power"), dep_var, given, style)

    def _plot_power(
        self, equation: Solvable, dep_var: str, given: dict[str, Argument], style: Style
    ) -> Figure:
        effects = dict.fromkeys(["effect_size", "effect size", "es"], "effect_size")
        axes = {"nobs": "nobs", self._sample.size: "nobs", **effects, "alpha": "alpha"}
        check_choice("dep_var", dep_var, axes)
        return plot_curves(self, "power", equation, given, axes[dep_var], style)


@dataclass(frozen=True, eq=False, repr=False)
class PrecisionModel(_Planner):
    """A model that declares `_margin`, or else `_tail`: the chance of missing by more."""

    def plot_precision(
        self,
        dep_var: str = "nobs",
        nobs: Values | None = None,
        margin: Values | None = None,
        alpha: Values = 0.05,
        ax: Axes | None = None,
        title: str | None = None,
        plt_kwds: Mapping[str, object] | None = None,
        **kwds: Argument,
    ) -> Figure:
        """Plot whichever of `margin` and `nobs` is left out, or alpha if both are given.

        Parameters
        ----------
        dep_var : {"nobs", "margin", "alpha"}
            The horizontal axis.
        nobs, margin, alpha : float or array_like
            The values to plot. Each value of those not on an axis gets a curve.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        title : str, optional
            The title of the axes.
        plt_kwds : dict, optional
            Passed to ``Axes.plot``.
        **kwds
            Further arguments of `solve_precision`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from samplesize_power import HoeffdingPower
        >>> figure = HoeffdingPower().plot_precision(nobs=range(50, 1000))
        """
        check_choice("dep_var", dep_var, ("nobs", "margin", "alpha"))
        is_sized = nobs is not None or kwds.get(self._sample.size) is not None
        level = None if is_sized and margin is not None and dep_var != "alpha" else alpha
        given = {"margin": margin, "nobs": nobs, "alpha": level, **kwds}
        style = Style(ax, title, plt_kwds)
        return plot_curves(self, "precision", self._equation("precision"), given, dep_var, style)
