"""Experiments in stages, which need no guess of the effect."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Data, Many, Mask, Values, broadcasts
from samplesize_power.data.labels import Layout, as_floats, flatten
from samplesize_power.experiments import recursion
from samplesize_power.experiments.decision import (
    NOT_A_TEST,
    Decision,
    check_spread,
    decide,
    read_outcomes,
)
from samplesize_power.experiments.outcomes import (
    OUTCOME_DOMAINS,
    check_one_law,
    describe_outcomes,
    effect_range,
    outcome_span,
    success_rates,
)
from samplesize_power.experiments.regret import RegretPower
from samplesize_power.experiments.schedule import RULES, Look
from samplesize_power.reporting.plots import draw_curves, get_axes
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import check_choice, check_design, read_arguments

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MEASURES = ["regret", "expected_nobs", "expected_looks", "p_wrong", "p_adopt"]
_STOPS = {
    "pooled": "It stops when |z|, on all outcomes so far, reaches the threshold.",
    "quadrupling": (
        "It stops when a stage's own difference in means reaches the threshold. The last stage "
        "randomises everyone who is left."
    ),
}


@dataclass(frozen=True, repr=False)
class StagedExperiment(Reportable):
    """A two-arm experiment that grows in stages until one arm leads clearly enough.

    The winner is then given to the rest of the population. The effect is the treatment's mean
    outcome less the control's, and higher outcomes are better.

    Parameters
    ----------
    population : int
        Everyone who will get one of the two arms, the experiment included. At most 1e10.
    rule : {"pooled", "quadrupling"}
        ``"pooled"`` judges z on all outcomes so far, against a threshold that falls as the
        population is used up. ``"quadrupling"`` judges each stage alone, and halves its threshold
        for the next, which is four times as large; without `std`, it needs outcomes in [0, 1].
    baseline : float, optional
        The control's success rate, for 0/1 outcomes. Only planning uses its value.
    std : float, optional
        The known standard deviation of normal outcomes. Leave it out to have `decide` estimate
        the spread. With neither this nor `baseline`, planning takes 0/1 outcomes with the two
        rates centred on 1/2, where they vary most.

    See Also
    --------
    RegretPower : A single trial for the same choice.
    GroupSequential : A test with interim looks, which keeps its error rates.

    Notes
    -----
    This makes a decision, and is no significance test. With no true effect it adopts the treatment
    about half the time, which loses no outcomes.

    References
    ----------
    B. Recht, "How to pick a sample size", a post on the lecture course "Patterns, Predictions,
    and Actions".

    Examples
    --------
    >>> experiment = StagedExperiment(10_000, baseline=0.5)
    >>> round(experiment.regret(0.05), 1), round(experiment.expected_nobs(0.05))
    (46.3, 941)
    >>> decision = experiment.decide(control=[0, 1] * 10, treatment=[1, 0] * 10)
    >>> decision.action, decision.additional_control, decision.additional_treatment
    ('continue', 59, 59)
    """

    population: int
    rule: Literal["pooled", "quadrupling"] = "pooled"
    baseline: float | None = None
    std: float | None = None

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, RULES)
        check_one_law(self.baseline, self.std)
        law = {k: v for k in ("baseline", "std") if (v := getattr(self, k)) is not None}
        settings, layout = read_arguments(OUTCOME_DOMAINS, population=self.population, **law)
        if layout.shape:
            raise ValueError("population, baseline and std are single numbers in one experiment.")
        vars(self).update({k: float(settings[k]) for k in law})
        vars(self)["population"] = int(settings.population)

    @property
    def _looks(self) -> list[Look]:
        """The looks, with a threshold on a difference put in the outcomes' units."""
        unit = 1.0 if self.rule == "pooled" else float(outcome_span(self.std))
        looks = RULES[self.rule](self.population)
        return [look._replace(threshold=look.threshold * unit) for look in looks]

    @property
    def schedule(self) -> pd.DataFrame:
        """For each look, the new and total outcomes an arm, both arms' total and the threshold."""
        _, per_arm, threshold = map(np.array, zip(*self._looks, strict=True))
        columns = {"new_per_arm": np.diff(per_arm, prepend=0), "per_arm": per_arm}
        index = pd.RangeIndex(1, len(per_arm) + 1, name="look")
        return pd.DataFrame({**columns, "nobs": 2 * per_arm, "threshold": threshold}, index)

    def decide(self, control: Data, treatment: Data) -> Decision:
        """Say whether to continue, to adopt the treatment or to keep the control.

        Each look uses the first outcomes of each arm, as many as the schedule says. So a call
        between looks, with uneven arms or after the stop changes no decision.

        Parameters
        ----------
        control, treatment : array_like
            All outcomes so far, one a person, in order of arrival. Higher is better. Dated
            outcomes are put in order of time.

        Returns
        -------
        Decision
            The action, the outcomes still needed and the evidence. It is no significance test.

        Warns
        -----
        UnreliableEstimateWarning
            If the outcomes' spread is over twice `std` or under half of it, beyond chance.

        Examples
        --------
        >>> StagedExperiment(1000).decide(control=[0] * 40, treatment=[0, 1] * 20).action
        'adopt'
        """
        arms = self._read("control", control), self._read("treatment", treatment)
        left = self.population - sum(map(len, arms))
        if left < 0:
            raise ValueError(
                f"control and treatment hold {self.population - left:,} outcomes, which is more "
                f"than the population of {self.population:,}."
            )
        if self.std is not None:
            check_spread(arms, self.std)
        decision = decide(*arms, self._looks, self.rule == "pooled", self.std)
        if decision.additional_control + decision.additional_treatment > left:
            raise ValueError(
                f"The arms are too uneven to go on: only {left:,} people are left. "
                + decision.reason
            )
        return decision

    def _read(self, name: str, outcomes: Data) -> Array:
        values = read_outcomes(name, outcomes)
        if self.baseline is not None:
            note = "A baseline stands for 0/1 outcomes; leave it out for others."
            _refuse(name, values, (values != 0) & (values != 1), note)
        elif self.rule == "quadrupling" and self.std is None:
            note = "The quadrupling rule needs outcomes in [0, 1], or a known std."
            _refuse(name, values, (values < 0) | (values > 1), note)
        return values

    def evaluate(self, effect_size: Values) -> pd.DataFrame:
        """Tabulate how the experiment fares under each true effect.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, negative for a harmful treatment.

        Returns
        -------
        DataFrame
            A row for each effect, with `regret`, `expected_nobs`, `expected_looks`, `p_wrong`
            and `p_adopt`. Its `kind` is ``"approximate"`` where the pooled rule's counts are too
            large to follow exactly; those rows are within 1%. Chances are resolved to 1e-12.

        Examples
        --------
        >>> StagedExperiment(1000).evaluate([0.1, -0.1])["p_adopt"].round(2).to_list()
        [0.89, 0.11]
        """
        rows, layout = self._evaluate(effect_size)
        return pd.DataFrame(rows, layout.row_labels(), ["effect_size", *_MEASURES, "kind"])

    @broadcasts
    def regret(self, effect_size: Values) -> float | Many:
        """Return the total outcome lost, against giving everyone the better arm.

        That is the size of the effect times the expected number of people on the worse arm.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, negative for a harmful treatment.

        Returns
        -------
        float or array_like
            The regret, shaped and labelled like the effects. See `evaluate` for the accuracy.

        Examples
        --------
        >>> round(StagedExperiment(10_000, baseline=0.5).regret(0.05), 1)
        46.3
        """
        return self._measure("regret", effect_size)

    @broadcasts
    def expected_nobs(self, effect_size: Values) -> float | Many:
        """Return the expected size of the experiment, both arms together.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, negative for a harmful treatment.

        Returns
        -------
        float or array_like
            The size, shaped and labelled like the effects. See `evaluate` for the accuracy.

        Examples
        --------
        >>> round(StagedExperiment(10_000, baseline=0.5).expected_nobs(0.05))
        941
        """
        return self._measure("expected_nobs", effect_size)

    @broadcasts
    def expected_looks(self, effect_size: Values) -> float | Many:
        """Return the expected number of looks.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, negative for a harmful treatment.

        Returns
        -------
        float or array_like
            The number, shaped and labelled like the effects. See `evaluate` for the accuracy.

        Examples
        --------
        >>> round(StagedExperiment(10_000, baseline=0.5).expected_looks(0.05), 2)
        2.95
        """
        return self._measure("expected_looks", effect_size)

    @broadcasts
    def p_wrong(self, effect_size: Values) -> float | Many:
        """Return the chance of choosing the worse arm, which is 0 with no effect.

        Parameters
        ----------
        effect_size : float or array_like
            The true effects, negative for a harmful treatment.

        Returns
        -------
        float or array_like
            The chance, shaped and labelled like the effects. See `evaluate` for the accuracy.

        Examples
        --------
        >>> round(StagedExperiment(10_000, baseline=0.5).p_wrong(0.05), 3)
        0.048
        """
        return self._measure("p_wrong", effect_size)

    def _measure(self, name: str, effect_size: Values) -> float | Many:
        rows, layout = self._evaluate(effect_size)
        return layout.restore(np.array([row.get(name, np.nan) for row in rows]), name)

    def _evaluate(self, effect_size: Values) -> tuple[list[dict[str, float | str]], Layout]:
        flat, layout = flatten({"effect_size": effect_size})
        design = Design(baseline=self.baseline, std=self.std, **flat)
        check_design(design, OUTCOME_DOMAINS)
        looks = RULES[self.rule](self.population)
        rows = map(design.take, range(np.size(design.effect_size)))
        return [{} if np.isnan(d.effect_size) else self._follow(looks, d) for d in rows], layout

    def _follow(self, looks: list[Look], d: Design) -> dict[str, float | str]:
        pooled, exact = self.rule == "pooled", True
        if self.std is not None:
            normal = recursion.pooled_normal if pooled else recursion.quadrupling_normal
            stops = normal(looks, np.clip(d.effect_size / self.std, -1e3, 1e3))
        elif pooled:
            rates = success_rates(d)
            stops = recursion.pooled_binary(looks, *rates)
            exact = all(recursion.is_tracked_jointly(look, *rates) for look in looks[:-1])
        else:
            stops = recursion.quadrupling_binary(looks, *success_rates(d))

        keep, adopt = np.clip(stops, 0, 1).T
        wrong = keep * (d.effect_size > 0) + adopt * (d.effect_size < 0)
        per_arm = np.array([look.per_arm for look in looks])
        on_worse_arm = (keep + adopt) @ per_arm + wrong @ (self.population - 2 * per_arm)
        return {
            "effect_size": d.effect_size,
            "regret": abs(d.effect_size) * on_worse_arm,
            "expected_nobs": 2 * (keep + adopt) @ per_arm,
            "expected_looks": (keep + adopt) @ np.arange(1, len(looks) + 1),
            "p_wrong": wrong.sum(),
            "p_adopt": min(adopt.sum(), 1.0),
            "kind": "exact" if exact else "approximate",
        }

    def plot_regret(self, effect_size: Values | None = None, ax: Axes | None = None) -> Figure:
        """Plot regret against the effect, for both rules and for single trials.

        Parameters
        ----------
        effect_size : array_like, optional
            The true effects. By default they run from negligible to large, on a logarithmic axis.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = StagedExperiment(1000).plot_regret([0.05, 0.1, 0.2])
        """
        if effect_size is None:
            allowed = effect_range(Design(baseline=self.baseline, std=self.std))
            end = -1.0 if self.baseline == 1 else min(allowed.high, outcome_span(self.std))
            effect_size = end * np.geomspace(0.3 / np.sqrt(self.population), 1, 40)
        effects = np.sort(as_floats("effect_size", effect_size).ravel())
        single = RegretPower(self.population, self.baseline, self.std)
        staged = {"pooled rule": replace(self, rule="pooled")}
        staged["quadrupling rule"] = replace(self, rule="quadrupling")
        sizes = {
            "one trial, minimax size": single.best_nobs(),
            "one trial, rule of thumb (effect known)": single.rule_of_thumb(effects),
            "one trial, best size (effect known)": single.best_nobs(effects),
        }
        stages = [
            (name, effects, np.asarray(rule.regret(effects))) for name, rule in staged.items()
        ]
        trials = [(name, effects, single.regret(effects, nobs)) for name, nobs in sizes.items()]
        ax = get_axes(ax)
        labels = "Effect", "Regret", f"Regret in a population of {self.population:,}"
        draw_curves(stages, *labels, ax, {"linewidth": 2.5})
        if not np.any(effects <= 0):
            ax.set(xscale="log", yscale="log")
        figure = draw_curves(trials, *labels, ax, {"linestyle": "--", "linewidth": 1.2})
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)
        return figure

    def _report(self) -> Report:
        notes = [_STOPS[self.rule], NOT_A_TEST]
        notes.append(f"For planning: {describe_outcomes(self.baseline, self.std)}")
        if len(self._looks) == 1:
            notes.append("The population is too small to stage, so this is a single trial.")
        title = f"StagedExperiment: {self.rule} rule, population {self.population:,}"
        return Report(title, self.schedule, notes)


def _refuse(name: str, values: Array, illegal: Mask, note: str) -> None:
    if illegal.any():
        first = illegal.argmax()
        raise ValueError(
            f"{name} has the outcome {values[first]:.12g} at position {first}, "
            f"which is out of range. {note}"
        )
