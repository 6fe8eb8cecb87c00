"""One study whose several outcomes must all succeed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import multivariate_normal

from samplesize_power._types import Array, Floats, Values
from samplesize_power._words import format_list
from samplesize_power.data.labels import as_floats
from samplesize_power.exceptions import NoSolutionError
from samplesize_power.model.account import Account
from samplesize_power.model.code import as_call
from samplesize_power.model.grammar import Argument, Basis
from samplesize_power.model.hypotheses import alternative_of
from samplesize_power.model.inquiry import Question
from samplesize_power.model.planning import make_plan
from samplesize_power.model.questions import PowerModel
from samplesize_power.model.wrapper import Wrapper, has_sides
from samplesize_power.reporting.plan import Plan, SomePlan
from samplesize_power.reporting.prose import Figures, Terms, details, percent
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import PROBABILITY, domain_of, read_number

#: The points of scipy's lattice rule, which it needs for three correlated outcomes or more.
_POINTS = 10_000
#: Clusters of the same rows can differ by this factor in size, where some values are missing.
_SAME_ROWS = 1.1
#: The figures of the limiting outcome that say nothing of the others.
_OWN = "effect_size", "alpha", "alternative"
_RANGE = "nobs_low", "nobs_high"
#: What is shown of each outcome, since its analysis needs it.
_SHOWN = "power", "comparison_alpha", "nominal_alpha", "true_alpha", "n_events"


class Outcome(NamedTuple):
    """A plan, its model, and its arguments with None for the size and the power."""

    plan: SomePlan
    model: PowerModel
    given: dict[str, Argument]
    design: Design
    #: It is 1 if a higher estimate succeeds, -1 if a lower one does, and else 0.
    side: float
    #: Its rows for each of the study's, where the same clusters hold more or fewer of them.
    rows: float = 1.0

    @property
    def notes(self) -> list[str]:
        """The plan's assumptions, but for how it counts its groups."""
        return [note for note in self.plan.assumptions if note not in self.model._sample.notes]

    @np.errstate(all="ignore")
    def within(self, study: Design) -> Design:
        """Return the design at a study's sizes, with its power: 0 if the test cannot be made."""
        sample = self.model._sample
        d = self.design.replace(**{name: study[name] for name in sample.splits})
        sizes, size = domain_of(sample.size, self.model._domains, d), study[sample.size] * self.rows
        size = np.minimum(np.floor(size + 1e-6) if sizes.whole else size, sizes.high)
        d, solve = d.replace(**{sample.size: size}), self.model._equation("power").solve
        return d.replace(power=np.nan_to_num(d.apply(partial(solve, "power"), size >= sizes.low)))


@dataclass(frozen=True, eq=False, repr=False)
class JointOutcomes(Wrapper):
    """The limiting outcome's model, whose power is the chance that every outcome succeeds."""

    limiting: str
    outcomes: Mapping[str, Outcome] = field(repr=False)
    #: The correlations of the estimates.
    corr: Array = field(repr=False)

    _step: ClassVar = "other outcomes"

    @property
    def _terms(self) -> Terms:
        return super()._terms._replace(test="tests of all outcomes", chance="joint power", scope="")

    def _promise(self, figures: Figures, terms: Terms) -> str:
        chance = percent(figures["power"])
        return f"the chance that the tests of {format_list(self.outcomes)} all succeed is {chance}"

    @cached_property
    def _settings(self) -> dict[str, Values]:
        return self._model._settings

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        study = self._collected(d)
        powers = [
            self._model_power(d, study_df) if name == self.limiting else outcome.within(study).power
            for name, outcome in self.outcomes.items()
        ]
        return d.each(self._all_succeed, *powers)

    def _all_succeed(self, d: Design, *powers: float) -> float:
        if np.count_nonzero(self.corr) == len(powers) or not np.min(powers) > 0:
            return float(np.prod(powers))
        sides = np.array([outcome.side or 1 for outcome in self.outcomes.values()])
        bars, cov = ndtri(np.minimum(powers, 1 - 1e-16)), self.corr * np.outer(sides, sides)
        # With the same seed and points every time, the rule is a smooth function of the size.
        rule = {"maxpts": _POINTS, "abseps": 0, "rng": np.random.default_rng(0)}
        return multivariate_normal.cdf(bars, cov=cov, allow_singular=True, **rule)

    def _extras(self, d: Design, root: Design) -> dict[str, Floats]:
        columns: dict[str, Floats] = {}
        for name, outcome in self.outcomes.items():
            own = outcome.within(d)
            figures = {"power": own.power} | own.call(outcome.model._extras, root=own)
            columns |= {f"{key} of {name}": figures[key] for key in _SHOWN if key in figures}
            if "nobs" in figures:  # as for an F test, whose size is its degrees of freedom
                columns["nobs"] = figures["nobs"]
        return columns | {"limiting": cast(Floats, self.limiting)}  # shown among the figures

    def _df_column(self, question: Question, d: Design) -> dict[str, Floats]:
        return {}

    def _test_notes(self, question: Question) -> list[str]:
        return []

    def _sampling_notes(self, basis: Basis) -> list[str]:
        return list(self._sample.notes)

    def _basis(self, question: Question) -> Basis:
        pairs = self.corr[np.triu_indices(len(self.corr), 1)]
        listed = ", ".join(f"{corr:.3g}" for corr in pairs)
        related = f"jointly normal, with correlations, pair by pair, of {listed}"
        notes = [
            "The study succeeds only if every outcome does, so each keeps its own significance "
            f"level. The estimates are taken as {related if pairs.any() else 'unrelated'}."
        ]
        if any(outcome.rows != 1 for outcome in self.outcomes.values()):
            notes.append(
                f"All outcomes share their clusters. Sizes are in rows of {self.limiting}."
            )
        common = _shared([outcome.notes for outcome in self.outcomes.values()])
        for name, outcome in self.outcomes.items():
            stated = {k: v for k, v in outcome.given.items() if v is not None and k != "ratio"}
            asked = ", ".join(f"{key}={format_setting(value)}" for key, value in stated.items())
            own = [note for note in outcome.notes if note not in common]
            notes.append(" ".join([f"The outcome {name} is planned for {asked}.", *own]))
        return Basis([*notes, *common])


@dataclass(frozen=True, eq=False)
class JointAccount(Account):
    """The call of `joint_plan`, which is written up outcome by outcome."""

    model: JointOutcomes

    def grounds(self, plan: SomePlan) -> Iterator[str]:
        """Give each outcome's test and assumptions at the joint size, and last the shared ones."""
        yield plan.assumptions[0]
        parts = {}
        for name, outcome in self.model.outcomes.items():
            model, size = outcome.model, outcome.model._sample.size
            alone = make_plan(
                model, "power", outcome.given | {size: outcome.within(self.design)[size]}
            )
            opening = f"For {name}, {model._promise(alone._figures, model._terms)}."
            parts[name] = [opening, *cast(Account, alone._account).grounds(alone)]
        shared = _shared([*parts.values()])
        yield from (x for own in parts.values() for x in own if x not in shared)
        yield from shared
        yield f"Alone, {self.model.limiting} would need the most data."
        yield from details({k: plan._figures[k] for k in _RANGE if k in plan._figures}, Terms())

    @property
    def code(self) -> str | None:
        """The call as Python, unless an outcome rests on data."""
        plans = {name: outcome.plan for name, outcome in self.model.outcomes.items()}
        related = {"corr": self.model.corr} if np.triu(self.model.corr, 1).any() else {}
        return as_call("joint_plan", {"plans": plans, "power": self.given["power"], **related})


@dataclass(frozen=True, repr=False, eq=False)
class JointPlan(Plan[int, float]):
    """A study of several outcomes, as `joint_plan` returns it.

    It has the sizes of a `Plan`, and its `power` is the chance that every outcome succeeds.

    Attributes
    ----------
    limiting : str
        The outcome that sets the size: the one that would need the most data alone. Any
        `nobs_range`, `inflation` and the first steps of `explain` are its own.

    References
    ----------
    The manual of SciPy, under ``scipy.stats.multivariate_normal``, for the joint chance.

    Examples
    --------
    >>> from samplesize_power import TTestPower
    >>> plan = TTestPower().plan(effect_size=0.5, alpha=0.05, power=0.8)
    >>> joint_plan({"pain": plan, "sleep": plan}).powers.round(3).to_dict()
    {'pain': 0.9, 'sleep': 0.9}
    """

    limiting: str = field(kw_only=True)
    #: Each outcome's own power at the planned size.
    powers: pd.Series = field(kw_only=True)


@np.errstate(all="ignore")
def joint_plan(plans: Mapping[str, SomePlan], power: float = 0.8, corr: Values = 0) -> JointPlan:
    """Size one study so that all of its outcomes succeed together.

    Parameters
    ----------
    plans : mapping of str to Plan
        A plan for the power of each outcome, such as a goal and the non-inferiority of its
        guardrails. Each keeps its model, effect, alpha and side, but not its size or power. All
        count the same units or the same clusters, with one `ratio`.
        With several arms, each is a `MultiArm`'s.
    power : float
        The chance that every outcome succeeds.
    corr : float, array_like or DataFrame
        The correlation of the outcomes' estimates: one for all pairs, or a matrix in the order of
        `plans`, or a frame labelled with their names. For means it is that of the outcomes within a
        group, or of what any covariates leave of them. Give its natural sign, since the sides of
        the tests are allowed for.

    Returns
    -------
    JointPlan
        With each outcome's own power in `powers`, and the `limiting` one.

    Raises
    ------
    NoSolutionError
        If no size has the power.

    See Also
    --------
    MultiArm : Several treatments, of which any may succeed.

    Notes
    -----
    To require every test to reject adds no false findings, so alpha is not divided. Each outcome
    has the power of its own test, and their joint law is taken as normal.

    References
    ----------
    The manual of SciPy, under ``scipy.stats.multivariate_normal``, for the joint chance.

    Examples
    --------
    >>> from samplesize_power import MeansPower, ProportionsPower
    >>> ask = {"alpha": 0.05, "power": 0.8}
    >>> goal = MeansPower(20).plan(effect_size=1, **ask)
    >>> failures = ProportionsPower(0.1, null=0.015)
    >>> guardrail = failures.plan(effect_size=0, alternative="smaller", **ask)
    >>> plan = joint_plan({"revenue": goal, "failures": guardrail})
    >>> goal.nobs, guardrail.nobs, plan.nobs, plan.limiting
    (12562, 9906, 15092, 'revenue')
    """
    if not isinstance(plans, Mapping) or not plans or not all(isinstance(k, str) for k in plans):
        raise TypeError("plans must map each outcome's name to its plan, as in {'revenue': plan}.")
    power = read_number("power", power, PROBABILITY)
    outcomes = {name: _read_outcome(name, plan) for name, plan in plans.items()}
    _check_one_study(outcomes)
    rows = _cluster_sizes(outcomes)
    limiting = max(outcomes, key=lambda name: _size_alone(name, outcomes[name], power) / rows[name])
    outcomes = {name: x._replace(rows=rows[name] / rows[limiting]) for name, x in outcomes.items()}
    model = JointOutcomes(outcomes[limiting].model, limiting, outcomes, _read_corr(corr, outcomes))
    plan = make_plan(model, "power", outcomes[limiting].given | {"power": power})
    columns = {name: value for name, value in plan._columns.items() if name not in _OWN}
    powers = pd.Series({name: columns[f"power of {name}"] for name in outcomes}, name="power")
    plan = replace(plan, _columns=columns, _account=JointAccount(**vars(plan._account)))
    return JointPlan(**vars(plan), limiting=limiting, powers=powers)


def _shared(notes: list[list[str]]) -> list[str]:
    return [note for note in notes[0] if all(note in each for each in notes)]


def _read_outcome(name: str, plan: SomePlan) -> Outcome:
    if not isinstance(plan, Plan):
        raise TypeError(f"{name!r} must be a plan, from a model's plan(...), not {type(plan)}.")
    account = plan._account
    if type(account) is not Account or account.question != "power":
        raise ValueError(f"{name!r} must be a plan for the power of one outcome at a single look.")
    if plan.solved_for == "enrolment":
        raise ValueError(f"{name!r} is an enrolment. Pass its plan, and enrol for the joint one.")
    if plan._layout.shape:
        raise ValueError(f"{name!r} holds an array of designs. Pass a plan for one.")
    model = cast(PowerModel, account.model)
    given = dict(account.given) | {plan.solved_for: getattr(plan, plan.solved_for)}
    given |= dict.fromkeys([model._sample.size, "power"])
    given.pop("n_events", None)
    design = model._design(given, model._sample.size, "power")[0]
    toward = np.sign((design.effect_size or 0) - design.get("null", 0))
    side = {"larger": 1, "smaller": -1}.get(alternative_of(design), toward) * has_sides(model)
    return Outcome(plan, model, given, design, float(side))


def _check_one_study(outcomes: Mapping[str, Outcome]) -> None:
    sizes = {name: outcome.model._sample.size for name, outcome in outcomes.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"The outcomes of one study must count the same size, but have {sizes}.")
    if len({"arms" in outcome.model._settings for outcome in outcomes.values()}) > 1:
        raise ValueError(
            "Plan every outcome of this study with MultiArm. The data choose the arm that wins, so "
            "a guardrail that is tested on it at the full alpha lets a harmful arm pass too often."
        )
    if sum(getattr(outcome.model, "success", "") == "any" for outcome in outcomes.values()) > 1:
        raise ValueError(
            "With success='any' for several outcomes, a different arm could pass each. Keep it "
            "for the goal, and plan the others with success='each', for the arm that wins."
        )
    for key in "ratio", "arms", "k_groups", "size":
        stated = {k: float(x) for k, each in outcomes.items() if (x := each.design.get(key))}
        if stated and not np.allclose(list(stated.values()), max(stated.values())):
            raise ValueError(
                f"The outcomes of one study must share their {key}, but have {stated}."
            )


def _cluster_sizes(outcomes: Mapping[str, Outcome]) -> dict[str, float]:
    """Return each outcome's rows in a cluster. One without clusters shares the others' rows."""
    curves = {name: outcome.model._curve for name, outcome in outcomes.items()}
    sizes = {
        name: float(np.ravel(curve.cluster_size)[0])
        for name, curve in curves.items()
        if curve is not None and curve.cluster_size is not None
    }
    least, most = min(sizes.values(), default=1.0), max(sizes.values(), default=1.0)
    if len(sizes) < len(outcomes) and most > _SAME_ROWS * least:
        raise ValueError(
            f"The outcomes' clusters hold {least:.3g} to {most:.3g} rows, so it is unclear what "
            f"{format_list([name for name in outcomes if name not in sizes])} would count. Give "
            "it its clusters too, of size 1 if it has one value for each."
        )
    return dict.fromkeys(outcomes, least) | sizes


def _size_alone(name: str, outcome: Outcome, power: float) -> float:
    try:
        return float(outcome.model._answer("power", **outcome.given | {"power": power}))
    except NoSolutionError as error:
        raise NoSolutionError(f"{error} That is for {name!r} alone.") from None


def _read_corr(corr: Values, outcomes: Mapping[str, Outcome]) -> Array:
    names, eye = list(outcomes), np.eye(len(outcomes))
    if isinstance(corr, pd.DataFrame):
        if absent := [name for name in names if name not in corr.index or name not in corr]:
            raise ValueError(f"corr lacks a row or a column for {absent}.")
        corr = corr.loc[names, names]
    matrix = as_floats("corr", corr)
    matrix = matrix if matrix.ndim else np.where(eye, 1.0, matrix)
    if matrix.shape != eye.shape:
        raise ValueError(f"corr must be a number or have shape {eye.shape}, not {matrix.shape}.")
    is_scaled = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
    if not is_scaled or not np.linalg.eigvalsh(matrix)[0] > -1e-10:
        raise ValueError(
            f"No {len(names)} outcomes have the correlations in corr: their matrix must be "
            "symmetric, with 1 on its diagonal and no negative eigenvalue."
        )
    for name, row in zip(names, matrix, strict=True):
        if np.count_nonzero(row) > 1 and not outcomes[name].side:
            raise ValueError(f"The test of {name!r} has no one side, so its corr must be 0.")
    return matrix
