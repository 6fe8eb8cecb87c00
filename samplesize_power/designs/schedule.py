"""Units that are randomised to sequences of treatment: crossovers, stepped wedges and the like."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from samplesize_power._types import Alternative, Array, Floats, Kind, Many, Values, broadcasts
from samplesize_power._words import format_list
from samplesize_power.data.labels import as_floats, as_tuples
from samplesize_power.designs.covariance import check_occasions, correlations, read_cov
from samplesize_power.designs.information import BySetting, coefficient_cov, whiten
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import Argument, Basis, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.model.samples import EqualGroups
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import POSITIVE, Domain, count, read_arguments, read_number

#: The most numbers in the sequences' designs together: a stepped wedge of 200 steps has 8 million.
_MAX_ELEMENTS = 10**7
#: Past this size of a unit, its covariance is singular to working precision.
_SIZES = count(1, 1e9)
_CROSSOVER = (1, 0), (0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class SchedulePower(OneGroupModel):
    """Power and precision for units that are randomised to sequences of treatment over periods.

    The effect is the treatment's, in the outcome's units. `nobs` counts the units, which are
    subjects or clusters, and they are divided equally among the sequences.

    Parameters
    ----------
    schedule : array_like
        A row for each sequence and a column for each period: 1 where it is treated, 0 where it is
        not, a fraction for a partial effect, and NaN where it is not observed. Repeat a row to give
        it more units.
    std : float or array_like
        The standard deviation of one measurement, over all units.
    icc : float or array_like, optional
        The correlation of two measurements on one unit in the same period. Give this or `cov`.
    size : float, array_like or None
        The measurements on a unit in each period, which in a cluster are on new members each time.
        None, here or in a call, solves for it.
    decay : float or array_like
        The factor on `icc` for each period that lies between two measurements; 1 for no decay.
    cov : array_like, optional
        The covariance matrix of one unit's period means, or one for each sequence, in place of
        `std`, `icc`, `size` and `decay`. It serves for cohorts, and for effects that vary by unit.
    null : float or array_like
        The effect under the null, such as a limit of non-inferiority.
    equivalence : pair, optional
        The limits that two one-sided tests are to exclude.
    dependence : None
        Not taken: `icc` states it.

    See Also
    --------
    LongitudinalPower : Two arms of subjects over visits, with dropout.

    Notes
    -----
    The variance is that of generalised least squares with a fixed effect for each period, and no
    carry-over. The test is by t, with ``nobs - 2`` degrees of freedom.

    References
    ----------
    The vignette "Getting Started" of R's SteppedPower, for Hussey and Hughes's model.

    Examples
    --------
    A cluster trial with a baseline period:

    >>> trial = SchedulePower([[0, 1], [0, 0]], std=1, icc=0.05, size=20, decay=0.8)
    >>> trial.plan(effect_size=0.3, alpha=0.05, power=0.8).nobs
    32
    >>> trial.plan(effect_size=0.3, nobs=24, alpha=0.05, power=0.8, size=None).size
    30
    """

    schedule: Values
    std: Values = 1
    icc: Values | None = None
    size: Values | None = field(default=1, metadata={"is_argument": True})
    _: KW_ONLY
    decay: Values = 1
    cov: Values | None = None
    k_groups: int = field(init=False, repr=False)

    _sample: ClassVar = EqualGroups()
    _domains: ClassVar = {
        **OneGroupModel._domains,
        "std": POSITIVE,
        "icc": Domain(0, 1, "[)"),
        "decay": Domain(0, 1, "[]"),
        "size": _SIZES,
        "nobs": lambda k_groups: count(max(k_groups, 3)),
    }
    _read_dependence = refusal("state the correlation within a unit by icc and decay.")

    @property
    def _terms(self) -> Terms:
        return Terms(
            "t test of the treatment",
            "treatment effect",
            "subjects" if np.all(self.size == 1) and self.cov is None else "units",
        )

    def __post_init__(self) -> None:
        state, schedule = vars(self), _read_schedule(self.schedule)
        state.update(schedule=as_tuples(schedule), size=deepcopy(self.size))
        if self.cov is not None:
            others = self.std, self.size, self.decay
            if self.icc is not None or any(np.any(value != 1) for value in others):
                raise ValueError("cov states every variance: leave out std, icc, size and decay.")
            state["cov"] = as_tuples(read_cov(self.cov, *schedule.shape[::-1]))
        elif self.icc is None:
            raise ValueError(
                "Give icc, the correlation of two measurements on one unit, or a full cov."
            )
        if self.size is not None:
            read_arguments({"size": _SIZES}, size=self.size)
        state["k_groups"] = len(schedule)
        super().__post_init__()

    @classmethod
    def crossover(
        cls, std: Values, *, null: Values = 0, equivalence: tuple[Values, Values] | None = None
    ) -> Self:
        """Give each subject both treatments, in one order or the other.

        Parameters
        ----------
        std : float or array_like
            The standard deviation within a subject, which is that of the difference of its two
            measurements over the root of 2. For bioequivalence on the log scale it is
            ``sqrt(log(1 + cv**2))``.
        null, equivalence
            As for the class.

        Returns
        -------
        SchedulePower
            Whose `nobs` counts subjects. How much they differ from each other does not matter.

        Examples
        --------
        >>> import numpy as np
        >>> std = np.sqrt(np.log1p(0.3**2))
        >>> study = SchedulePower.crossover(std, equivalence=np.log([0.8, 1.25]))
        >>> study.plan(effect_size=np.log(0.95), alpha=0.05, power=0.8).nobs
        40
        """
        return cls(_CROSSOVER, std, 0, null=null, equivalence=equivalence)

    @classmethod
    def stepped_wedge(
        cls,
        steps: int,
        std: Values = 1,
        icc: Values | None = None,
        size: Values | None = 1,
        *,
        decay: Values = 1,
        cov: Values | None = None,
        null: Values = 0,
        equivalence: tuple[Values, Values] | None = None,
    ) -> Self:
        """Start every cluster untreated, and move one group of them to treatment at each step.

        Parameters
        ----------
        steps : int
            The number of sequences, 2 to 200. There is one more period than that.
        std, icc, size, decay, cov, null, equivalence
            As for the class.

        Returns
        -------
        SchedulePower
            Whose `nobs` counts clusters.

        Examples
        --------
        >>> wedge = SchedulePower.stepped_wedge(4, std=1, icc=0.05, size=20)
        >>> wedge.plan(effect_size=0.25, alpha=0.05, power=0.8).nobs
        20
        """
        steps = int(read_number("steps", steps, count(2, 200, whole=True)))
        schedule = _wedge(steps)
        return cls(
            schedule, std, icc, size, decay=decay, cov=cov, null=null, equivalence=equivalence
        )

    @property
    def _has_rows(self) -> bool:
        return super()._has_rows or np.asarray(self.size).ndim > 0

    def _size(self, size: Argument | Literal["model"]) -> Argument:
        """Return the model's size, unless the call has its own."""
        if isinstance(size, str) and size == "model":
            return self.size
        if self.cov is not None and np.any(size != 1):
            raise ValueError("cov fixes the size of a unit. Leave out another quantity instead.")
        return size

    def _bind(self, question: Question, arguments: Mapping[str, Argument]) -> dict[str, Argument]:
        given = super()._bind(question, arguments)
        return given | {"size": self._size(given["size"])}

    @broadcasts
    def solve_power(
        self,
        effect_size: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        power: Values | None = None,
        alternative: Alternative = "two-sided",
        size: Values | Literal["model"] | None = "model",
    ) -> float | Many:
        """Solve for the one of effect, units, alpha, power and size that is None.

        Parameters
        ----------
        effect_size : float or array_like, optional
            The treatment's effect, in the outcome's units.
        nobs : float or array_like, optional
            The number of units in all sequences together.
        alpha, power : float or array_like, optional
            The significance level, and the chance of detecting the effect.
        alternative : {"two-sided", "larger", "smaller"}
            The side of the null on which the test looks.
        size : float, array_like or None
            The measurements on a unit in each period; by default, the model's.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.

        Examples
        --------
        >>> wedge = SchedulePower.stepped_wedge(4, std=1, icc=0.05)
        >>> wedge.solve_power(0.25, nobs=12, alpha=0.05, power=0.8, size=None)
        30.41...
        """
        given: dict[str, Argument] = {"effect_size": effect_size, "nobs": nobs, "alpha": alpha}
        given |= {"power": power, "alternative": alternative, "size": self._size(size)}
        return self._answer("power", **given)

    @broadcasts
    def solve_precision(
        self,
        margin: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        size: Values | Literal["model"] | None = "model",
    ) -> float | Many:
        """Solve for the one of margin, units, alpha and size that is None.

        Parameters
        ----------
        margin : float or array_like, optional
            The half-width of the interval for the effect.
        nobs, alpha, size : float or array_like, optional
            As in `solve_power`.

        Returns
        -------
        float or array_like
            The unknown, shaped and labelled like the arguments.

        Examples
        --------
        >>> SchedulePower.crossover(std=5).solve_precision(margin=2, alpha=0.05)
        50.5...
        """
        given = {"margin": margin, "nobs": nobs, "alpha": alpha, "size": self._size(size)}
        return self._answer("precision", **given)

    @cached_property
    def _regressors(self) -> tuple[Array, Array]:
        """Each sequence's design, with the treatment last, and the shares that are seen."""
        schedule = np.asarray(self.schedule)
        seen = ~np.isnan(schedule)
        periods = np.eye(schedule.shape[1])[:, seen.any(axis=0)]
        columns = np.broadcast_to(periods, (len(seen), *periods.shape)), np.nan_to_num(schedule)
        return np.dstack(columns), seen / len(seen)

    @cached_property
    def _variances(self) -> BySetting:
        return BySetting(self._unit_variance, self._regressors[0].size)

    def _unit_variance(self, icc: Array, size: Array, decay: Array) -> list[Array]:
        design, shares = self._regressors
        periods = shares.shape[1]
        cov = icc[:, None, None] * correlations(decay, periods, "ar1")
        cov = (cov + ((1 - icc) / size)[:, None, None] * np.eye(periods))[:, None]
        if self.cov is not None:
            cov = np.reshape(self.cov, (1, -1, periods, periods)).repeat(len(icc), axis=0)
        return [coefficient_cov(whiten(design, cov, shares), shares)[:, -1, -1]]

    def _sampling(
        self, nobs: Floats, std: Floats, icc: Floats | None, size: Floats, decay: Floats
    ) -> Sampling:
        (variance,) = self._variances(0.0 if icc is None else icc, size, decay)
        return Sampling(std * np.sqrt(variance / nobs), nobs - 2)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return None if unknown == "size" else super()._guess(question, unknown, d)

    def _extras(self, nobs: Floats, size: Floats) -> dict[str, Floats]:
        if self.cov is not None:
            return {}
        return {"n_measurements": nobs * size * self._regressors[1].sum()}

    def _basis(self, question: Question) -> Basis:
        schedule = np.asarray(self.schedule)
        is_exact = question == "power" and len(schedule) == 2 and np.asarray(self.cov).ndim < 3
        notes = [_sequences(schedule), self._spread_note(schedule.shape[1]), _analysis(schedule)]
        kind: Kind = "exact" if is_exact and _is_even(schedule) else "approximate"
        return Basis(notes, kind, "The units are independent.")

    def _spread_note(self, periods: int) -> str:
        if self.cov is not None:
            return (
                f"A unit's period means are normal, with the covariance {format_setting(self.cov)}."
            )
        note = (
            f"The measurements are normal, with a standard deviation of {format_setting(self.std)}"
        )
        if self.schedule == _CROSSOVER and not np.any(self.icc):
            return f"{note} within a unit."
        note += f" and an intraclass correlation of {format_setting(self.icc)}"
        if np.any(np.not_equal(self.decay, 1)):
            return f"{note}, which falls by a factor of {format_setting(self.decay)} a period."
        return note + ", within and across periods" * (periods > 1) + "."


def _is_even(schedule: Array) -> bool:
    """Tell whether the units share the information so evenly that a sandwich holds its level.

    With two sequences it gives Student's test exactly. A wedge of even steps comes close.
    """
    steps = np.diff(np.sort(schedule.sum(axis=1)))
    is_wedge = (np.diff(schedule) >= 0).all() and steps[0] > 0 and np.allclose(steps, steps[0])
    return bool(np.isfinite(schedule).all() and (len(schedule) == 2 or is_wedge))


def _sequences(schedule: Array) -> str:
    steps = len(schedule)
    if np.array_equal(schedule, _wedge(steps)):
        return (
            f"In a stepped wedge of {steps + 1} periods, all units start untreated and are "
            f"randomised equally to begin treatment at one of {steps} steps."
        )
    rows = ("/".join(f"{value:g}" for value in row).replace("nan", "-") for row in schedule)
    unseen = " and a dash is not observed" if np.isnan(schedule).any() else ""
    return (
        f"Units are randomised equally to the sequences {format_list(rows)}, where 1 is a period "
        f"of treatment, 0 is one of control{unseen}, and no effect carries over."
    )


def _analysis(schedule: Array) -> str:
    if schedule.shape[1] == 1:
        return "The analysis is Student's t test of the units' means."
    if as_tuples(schedule) in (_CROSSOVER, _CROSSOVER[::-1]):
        return (
            "The analysis is the t test of treated in statsmodels' "
            "ols('y ~ treated + C(period) + C(unit)', data), on each unit's period means."
        )
    model = "The analysis regresses each unit's period means on treatment and period"
    if _is_even(schedule):
        return (
            f"{model}, weighted by the covariance that is assumed here, with standard errors that "
            "hold if it is wrong: statsmodels' GLS(y, X, sigma).fit(cov_type='cluster', "
            "cov_kwds={'groups': unit}). The test is by t, with the plan's df."
        )
    return (
        f"{model} in a mixed model, fitted by REML with a covariance of the form that is assumed "
        "here. Without decay that is statsmodels' mixedlm('y ~ treated + C(period)', data, "
        "groups='unit'). The test is by t, with the plan's df."
    )


def _wedge(steps: int) -> Array:
    return np.triu(np.ones((steps, steps + 1)), 1)


def _read_schedule(schedule: Values) -> Array:
    array = as_floats("schedule", schedule)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            "schedule must have a row for each sequence and a column for each period, as "
            f"[[1, 0], [0, 1]] does, but has shape {array.shape}."
        )
    check_occasions("schedule", array.shape[1])
    if array.size * array.shape[1] > _MAX_ELEMENTS:
        raise ValueError(
            f"schedule has too many sequences for its {array.shape[1]} periods: the limit is "
            f"{_MAX_ELEMENTS // array.shape[1] ** 2:,}. List each sequence once."
        )
    Domain(0, 1, "[]", note="Write 1 for treatment and 0 for control.").check("schedule", array)
    if len(empty := np.flatnonzero(np.isnan(array).all(axis=1))):
        raise ValueError(f"Row {empty[0]} of schedule is never observed. Leave it out.")
    if not np.any(np.fmax.reduce(array) > np.fmin.reduce(array)):
        raise ValueError(
            "schedule confounds treatment with time: no period has both treated and untreated "
            "units, so the effect cannot be told from a change between periods."
        )
    return array
