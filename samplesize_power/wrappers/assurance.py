"""Power, averaged over an uncertain effect and an estimated spread."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import ClassVar, cast

import numpy as np
from scipy.special import roots_sh_legendre

from samplesize_power._types import Array, Floats, Values
from samplesize_power.dependence.sampling import SETTLED, SamplingCurve
from samplesize_power.distributions.spread import spread_nodes
from samplesize_power.model.code import as_code
from samplesize_power.model.estimate import EstimateModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.hypotheses import Equivalence, alternative_of, nulls_of
from samplesize_power.model.inquiry import Question
from samplesize_power.model.planning import variance_error
from samplesize_power.model.wrapper import Wrapper, has_sides
from samplesize_power.reporting.prose import Figures, Remark, Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, Domain, domain_of
from samplesize_power.solving.elementwise import clip, where

_NODES, _WEIGHTS = roots_sh_legendre(7)
#: A belief is followed this many standard deviations out.
_REACH = 6
#: Power rises the more steeply beside a null, the larger the study. So the panels of the integral
#: narrow toward it, to these shares of the belief's whole range.
_NEAR_NULL = np.array([0, *np.outer([-1, 1], 4.0 ** -np.arange(2, 9)).flat])
#: Power rises over about a third of a unit in the log of the spread.
_SHARPNESS = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class Assurance(Wrapper):
    """The chance that a study succeeds: its power, averaged over what is not known.

    Its solvers take the wrapped model's arguments. `effect_size` is the centre of a normal belief
    about the effect, and `power` is the chance of success.

    Parameters
    ----------
    model : model of power
        Any with an effect, `MultiArm` included. The result of a test stands for that test.
    effect_std : float or array_like
        The standard deviation of the belief, in the effect's own units, such as the standard error
        of a published estimate. For a ratio, that is the ratio times the error of its log.
    std_df : float or array_like, optional
        The degrees of freedom behind the spread that the model states, or that the effect is
        measured in. By default a model from a pilot brings its own, and any other spread is known.

    See Also
    --------
    Plan.nobs_range : The sizes that the error of a pilot's spread leaves open.

    Notes
    -----
    A two-sided test succeeds only if it rejects on the side of `effect_size`. So however large the
    study, the chance of success stays under the belief that the effect lies on that side. Effects
    that the model rules out, such as a rate over 1, get no weight.

    The true variance is the stated one times ``std_df`` over a chi-square variable, independently
    of the effect. That takes the place of any allowance for a pilot's error that the model makes.

    References
    ----------
    The manual of R's PowerTOST, under ``exppower.noninf``, which calls this the expected power.

    Examples
    --------
    >>> from samplesize_power import TTestIndPower
    >>> model = Assurance(TTestIndPower(), effect_std=0.2)
    >>> model.power(0.5, nobs1=64, alpha=0.05).round(2)
    0.71
    >>> model.plan(effect_size=0.5, alpha=0.05, power=0.8).nobs1
    93
    """

    effect_std: Values = 0
    std_df: Values | None = None

    _step: ClassVar = "uncertain effect and spread"
    _own_domains: ClassVar = {"effect_std": NON_NEGATIVE, "std_df": Domain(1, ends="[]")}

    @property
    def _terms(self) -> Terms:
        return super()._terms._replace(chance="assurance")

    def _promise(self, figures: Figures, terms: Terms) -> str:
        return super()._promise(figures, terms).replace("if the true", "if the expected")

    def __post_init__(self) -> None:
        if hasattr(self._model, "n_sims"):
            raise ValueError(
                "Assurance would run a simulation for each of a hundred effects. Draw the effect "
                "from your belief inside generate: the simulated power is then the assurance."
            )
        if self.std_df is not None and getattr(self._test, "_knows_law", False):
            raise ValueError(
                f"The spread of {self._test._name} follows from its rates, so it takes no std_df."
            )
        super().__post_init__()

    def _make_curve(self) -> SamplingCurve | None:
        # The average is over the pilot's error, so the curve is that of an endless pilot.
        if (curve := super()._make_curve()) is None:
            return None
        return replace(curve, log_se=None, pilot_df=SETTLED if curve.is_serial else None)

    def _log_se(self, d: Design) -> None:
        return None

    def _spread_df(self, d: Design) -> Floats | None:
        """Return the degrees of freedom of the variance, whose log has the variance 2 / df."""
        if d.std_df is not None:
            return d.std_df
        error = variance_error(self._model, "power", d)
        return None if error is None else clip(2 / np.square(error), 1.0, inf)

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        spread_df, is_shift = self._spread_df(self._collected(d)), self._is_shift(d, study_df)
        if is_shift and spread_df is None:
            return self._of_shift(d, study_df, 1.0)
        average = partial(self._average, self._of_shift if is_shift else self._of_any)
        held = () if study_df is None else (study_df,)
        return d.each(average, inf if spread_df is None else spread_df, *held)

    def _is_shift(self, d: Design, study_df: Floats | None) -> bool:
        """Tell whether the effect only moves a normal estimate, and has no say in its spread."""
        if not (isinstance(self._model, EstimateModel) and self._model._has_plain_power):
            return False
        # Whatever is computed from the effect takes on its further axis.
        marked = d.replace(effect_size=np.reshape(d.effect_size, (1, -1)))
        sampling = self._model._spread("power", study_df, marked)
        return all(np.ndim(x) < 2 for x in sampling if x is not None)

    def _average(
        self,
        chance: Callable[..., Floats],
        d: Design,
        spread_df: float,
        study_df: float | None = None,
    ) -> float:
        """Average one design's chance over the stated spread's ratio to the true one."""
        if spread_df != spread_df:
            return np.nan
        ratios, weights = spread_nodes(spread_df, _SHARPNESS)
        return min(np.sum(chance(d, study_df, ratios) * weights), 1.0)

    def _of_shift(self, d: Design, study_df: Floats | None, ratios: Floats) -> Floats:
        """Add the belief's variance to the estimate's, while the test divides by the latter."""
        model = cast(EstimateModel, self._model)

        def widened(d: Design) -> Sampling:
            sampling = model._spread("power", study_df, d)
            error = sampling.std_error / ratios
            return Sampling(np.hypot(error, d.effect_std), sampling.df, error * sampling.stretch)

        return self._success(partial(model._power_by, widened), d, d.effect_size)

    def _of_any(self, d: Design, study_df: Floats | None, ratios: Array) -> Floats:
        """Sum the model's power over the belief, at each ratio of the spreads."""
        effects, weights = self._belief(d)
        effects, ratios = (grid.ravel() for grid in np.meshgrid(effects, ratios))
        if d.std_df is None or isinstance(self._hypothesis, Equivalence):
            # A larger variance is as a smaller study, with the same degrees of freedom.
            if study_df is None and isinstance(self._test, EstimateModel) and np.ptp(ratios):
                study_df = df if (df := self._test._spread("power", None, d).df) < inf else None
            sizes = domain_of(name := self._sample.size, self._along("power").equation.rules, d)
            size = clip(d[name] * ratios**2, sizes.low, sizes.high)
            nodes = d.replace(**{name: size.round() if sizes.whole else size}, effect_size=effects)
        else:
            # A stated spread is the effect's unit. This way leaves even an F test's df alone.
            null, possible = d.get("null", 0), domain_of("effect_size", self._domains, d)
            scaled = null + (effects - null) * ratios ** getattr(self._test, "_effect_degree", 1)
            inside = np.nextafter(np.array([possible.low, possible.high]), null)
            nodes = d.replace(effect_size=scaled.clip(*inside))
        chances = self._success(partial(self._model_power, study_df=study_df), nodes, d.effect_size)
        return np.reshape(chances, (-1, len(weights))) @ weights

    def _belief(self, d: Design) -> tuple[Array, Array]:
        """Return effects and their weights, by Gauss's rule on panels."""
        possible, reach = domain_of("effect_size", self._domains, d), _REACH * d.effect_std
        low, high = np.clip(d.effect_size + np.array([-reach, reach]), possible.low, possible.high)
        if not high - low > 1e-12 * abs(d.effect_size):
            return np.array([d.effect_size]), np.ones(1)
        near = np.add.outer(np.array(nulls_of(d)), (high - low) * _NEAR_NULL).clip(low, high)
        edges = np.union1d(np.linspace(low, high, _REACH + 1), near)
        widths = np.diff(edges)[:, None]
        effects = (edges[:-1, None] + widths * _NODES).ravel()
        weights = np.exp(-(((effects - d.effect_size) / d.effect_std) ** 2) / 2)
        weights *= (widths * _WEIGHTS).ravel()
        return effects, weights / weights.sum()

    @cached_property
    def _has_sides(self) -> bool:
        return has_sides(self._model)

    def _success(self, power: Callable[[Design], Floats], d: Design, centre: Floats) -> Floats:
        """Leave out of a two-sided test's power its rejections on the side away from `centre`."""
        if not self._has_sides or alternative_of(d) != "two-sided":
            return power(d)
        # Only the tail away from the true effect is taken from a test at half the level. It is the
        # small one, so it matters little that a discrete test's two tails are unequal.
        half, null = d.replace(alpha=d.alpha / 2), d.get("null", 0.0)
        above = np.greater_equal(d.effect_size, null)
        lower = half.replace(alternative="smaller").apply(power, above)
        away = where(above, lower, half.replace(alternative="larger").apply(power, ~above))
        toward = above == (centre >= null)
        return where(toward, clip(d.apply(power, toward) - away, 0.0, 1.0), away)

    def _ceiling(self, d: Design) -> float:
        """Return the belief that one design's effect is on the side that counts as a success."""
        (effects, weights), null = self._belief(d), d.get("null", 0.0)
        is_below = {"larger": False, "smaller": True}.get(alternative_of(d), d.effect_size < null)
        return float(weights @ ((effects < null) == is_below))

    # Exact tests are slow at the largest sizes, so they are not run to find their limit.

    def _whole_size(self, d: Design, start: float) -> float:
        is_hopeless = self._has_sides and self._ceiling(d) <= d.power
        return np.nan if is_hopeless else super()._whole_size(d, start)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown != self._sample.size or not domain_of(unknown, self._domains, d).whole:
            return None
        return (
            f"power={d.power:.6g} is out of this exact method's reach: at best, power tends to "
            f"{self._ceiling(d):.6g} as {unknown} grows."
        )

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        solved = d.is_complete("") & np.isfinite(d[self._sample.size] + d.effect_size + d.alpha)
        central = d.apply(partial(self._model._equation("power").solve, "power"), solved)
        own = {"effect_std": d.effect_std, "central_power": central}
        if (spread_df := self._spread_df(d)) is not None:
            own["std_df"] = spread_df
        return own | super()._extras(d, root)

    def _basis(self, question: Question) -> Basis:
        basis, std = self._model._basis(question), format_setting(self.effect_std)
        effect = f"is normal about its stated value, with a standard deviation of {std}"
        spread = "The spread is taken as known."
        if as_code(self._model) is None:
            spread = "Any spread from a pilot is as uncertain as that pilot leaves it."
        if self.std_df is not None:
            spread = f"The stated spread rests on {format_setting(self.std_df)} degrees of freedom."
        notes = [
            "The assurance, or chance of success, is the test's power averaged over what is not "
            "known. If all were as stated, the power would be central_power.",
            Remark("The plan's power is that assurance."),
            f"The effect {effect if np.any(self.effect_std) else 'is taken as known'}. {spread}",
        ]
        if self._has_sides:
            notes.append("A rejection on the side away from the expected effect is no success.")
        return basis._replace(notes=[*basis.notes, *notes], kind="approximate")
