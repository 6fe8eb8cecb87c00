"""The paragraph and the figure of a plan with interim looks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from samplesize_power._words import format_list
from samplesize_power.model.account import Account
from samplesize_power.model.rows import Solvable
from samplesize_power.reporting.plan import SomePlan
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_value
from samplesize_power.sequential.plan import SequentialPlan


@dataclass(frozen=True, eq=False)
class SequentialAccount(Account):
    """The call of a `GroupSequential`, whose sizes are the most that the study can need."""

    sequential: object
    solver: Solvable

    @property
    def planner(self) -> object:
        """The design with its looks."""
        return self.sequential

    @property
    def equation(self) -> Solvable:
        """The power of the sequential test."""
        return self.solver

    @property
    def terms(self) -> Terms:
        """The model's words, for a test with looks."""
        return super().terms._replace(scope=" with interim looks")

    def opening(self, plan: SomePlan) -> Iterator[str]:
        """Add the looks, their bounds and the sizes to expect."""
        assert isinstance(plan, SequentialPlan)
        first, *others = super().opening(plan)
        yield from (first.replace("With ", "With at most ", 1), *others)
        schedule, units = plan.schedule, self.model._terms.units
        counts, counted = schedule["nobs"], units
        if "n_events" in schedule:
            counts, counted = schedule["n_events"], "events"
        yield (
            f"The data are analysed after {format_list(map(format_value, counts.tolist()))} "
            f"{counted}, and the null is rejected at p-values of at most "
            f"{_listed(schedule['pvalue'])}."
        )
        bounds = schedule.get("futility_pvalue", schedule["pvalue"].iloc[:0]).iloc[:-1]
        if len(bounds := bounds[bounds < 1]):
            yield (
                f"The study may stop for futility at look{'s' * (len(bounds) > 1)} "
                f"{format_list(map(str, bounds.index))}, if the p-value exceeds {_listed(bounds)}."
            )
        yield (
            f"On average it stops at {round(plan.expected_nobs):,} {units} under that effect, and "
            f"at {round(plan.expected_nobs_null):,} under the null."
        )


def _listed(pvalues: Iterable[float]) -> str:
    return format_list(f"{pvalue:.3g}" for pvalue in pvalues)
