"""The answer to a planning question, with all that it rests on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from samplesize_power._types import Floats, Kind, Values
from samplesize_power.data.labels import Layout
from samplesize_power.reporting.report import Report, Reportable

_SHOWN_REASONS = 5
_MEANINGS = {
    "guaranteed": "The figure is guaranteed: a proved bound, for any data as assumed below.",
    "exact": "The figure is exact, for data as assumed below.",
    "approximate": "The figure is approximate: it rests on an approximation or an estimate.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Reportable):
    """A solved design in whole observations, as a model's ``plan`` returns it.

    Every quantity of the question is an attribute, shaped and labelled like the arguments.

    Attributes
    ----------
    nobs : int or array_like
        The smallest sufficient whole number, or the size that was given. Two-sample plans
        count both groups here, and have `nobs1` and `nobs2` as well.
    power, margin : float or array_like
        The one that the question has, as reached at `nobs`.
    inflation : float or array_like
        The factor by which `nobs` overstates the sample; 1 without dependence.
    solved_for : str
        The name of the unknown.
    kind : {"guaranteed", "exact", "approximate"}
        How far the figure can be relied on.
    assumptions : tuple of str
        What the figure takes for granted.
    """

    model: str
    solved_for: str
    kind: Kind
    assumptions: tuple[str, ...]
    _columns: dict[str, Floats]
    _reasons: Floats
    _layout: Layout

    def __getattr__(self, name: str) -> Values:
        columns = self.__dict__.get("_columns", {})
        if name not in columns:
            raise AttributeError(f"This plan has no {name!r}. It has {', '.join(columns)}.")
        return self._layout.restore(columns[name], name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]

    @property
    def nobs_range(self) -> tuple[Values, Values] | None:
        """A 95% range for a solved `nobs` where dependence was estimated, and otherwise None."""
        return (self.nobs_low, self.nobs_high) if "nobs_low" in self._columns else None

    @property
    def reason(self) -> Values:
        """Why each row has no solution; an empty string where it has one."""
        return self._layout.restore(self._reasons, "reason")

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each design."""
        columns = {**self._columns, "kind": self.kind, "reason": self._reasons}
        return pd.DataFrame(columns, index=self._layout.row_labels())

    def _report(self) -> Report:
        frame = self.to_frame()
        failed = frame.pop("reason")[lambda reasons: reasons != ""]
        notes = [_MEANINGS[self.kind], *self.assumptions]
        notes += [f"Row {row!r}: {reason}" for row, reason in failed.head(_SHOWN_REASONS).items()]
        if len(failed) > _SHOWN_REASONS:
            notes.append(f"{len(failed):,} rows in all have no answer; see the plan's reason.")
        hidden = ["kind", "inflation"] if np.all(frame["inflation"] == 1) else ["kind"]
        table = frame.drop(columns=hidden)
        title = f"{self.model}: plan for {self.solved_for}"
        return Report(title, table if self._layout.shape else table.astype(object).iloc[0], notes)
