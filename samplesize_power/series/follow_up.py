"""Power and precision for a trend or a difference, when the record is made longer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from samplesize_power._types import Array, Floats, Integers, Values
from samplesize_power.dependence.acf import SIZES, interpolate
from samplesize_power.distributions.normal import critical_z, normal_shift
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.series.fits import Fits
from samplesize_power.series.shapes import Step
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Rule, count

#: The sizes at which the sampling is tabulated. Beyond them it goes on as a power of the size.
_SIZES = SIZES[SIZES <= 1e12]
_LOG_SIZES = np.log(_SIZES)


class Outlook:
    """How each series' estimate would vary at every size. The tables have one column a series.

    Power takes `log_power_df` in place of `log_df`, and a standard error raised by `reserve`.
    """

    def __init__(self, fits: Fits) -> None:
        self.fits, width = fits, len(fits.mean)
        tables = np.full((5, len(_SIZES), width), np.nan)
        self.log_variance, self.log_df, self.doubt, self.log_power_df, self.reserve = tables
        self.least, self.days = np.ones(width), np.full(width, np.nan)
        for fit in fits.parts:
            planned = fit.planned(_SIZES)
            variance, df, _ = fit.for_power(_SIZES, planned)
            self.log_variance[:, fit.series] = np.log(planned.variance)
            self.log_df[:, fit.series] = np.log(planned.df)
            self.doubt[:, fit.series] = planned.doubt
            self.log_power_df[:, fit.series] = np.log(df)
            self.reserve[:, fit.series] = np.sqrt(variance / planned.variance)
            self.least[fit.series] = fit.least
            if fit.grid is not None and (days := fit.grid.days) is not None:
                self.days[fit.series] = days * fit.shape.steps_a_value
        # Under slow drift a longer stretch can be worth less, so take the worst from each size on.
        self.log_assured = np.maximum.accumulate(self.log_variance[::-1])[::-1]


def _positions(column: Floats) -> Integers:
    return np.asarray(column).astype(np.intp)[()]


@dataclass(frozen=True, eq=False, repr=False)
class FollowUp(OneGroupModel):
    """The test that gave some fits, on `nobs` values."""

    outlook: Outlook = field(repr=False)
    test: str
    #: The position of each series, under its label.
    column: Values = field(repr=False)

    _domains: ClassVar[Mapping[str, Rule]] = {
        "column": count(0),
        **OneGroupModel._domains,
        "nobs": lambda outlook, column: count(outlook.least[_positions(column)]),
    }

    @classmethod
    def of(cls, fits: Fits, test: str) -> "FollowUp":
        """Return the model that plans the named test for every series."""
        column: Values = np.arange(*fits.shape) if fits.shape else 0
        labelled = column if fits.labels is None else pd.Series(column, fits.labels)
        return cls(Outlook(fits), test, labelled)

    @property
    def _name(self) -> str:
        return self.test.partition(",")[0]

    def _sampling(
        self, nobs: Floats, column: Floats, effect_size: Floats | None = None, assured: bool = False
    ) -> Sampling:
        def read(table: Array) -> Floats:
            return interpolate(_LOG_SIZES, table, np.log(nobs), _positions(column))

        outlook = self.outlook
        std_error = np.exp(read(outlook.log_assured if assured else outlook.log_variance) / 2)
        doubt = read(outlook.doubt)
        if effect_size is None:
            return Sampling(std_error, np.exp(read(outlook.log_df)), doubt=doubt)
        df = np.exp(read(outlook.log_power_df))
        return Sampling(std_error * read(outlook.reserve), df, doubt=doubt)

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        """Give the first size from which all larger ones suffice."""
        if unknown != "nobs" or d.get("assured"):
            return None
        return self._inquiry(question).solve(unknown, d.replace(assured=True))

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown != "nobs":
            return super()._guess(question, unknown, d)
        # The variance need not fall as 1 / nobs, so look the size up.
        wanted = (
            d.effect_size / normal_shift(d)
            if question == "power"
            else d.margin / critical_z(d.alpha)
        )
        too_wide = (
            self.outlook.log_assured[:-1].T[_positions(d.column)] > np.log(wanted**2)[..., None]
        )
        return _SIZES[too_wide.sum(axis=-1)]

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        fits, series = self.outlook.fits, int(d.column)
        if np.isnan(fits.std_error[series]):
            return f"its series is unusable: {fits.caveat(series)}."
        fit = next(fit for fit in fits.parts if series in fit.series)
        if unknown != "nobs" or not isinstance(fit.shape, Step):
            return None
        floor = np.exp(self.outlook.log_variance[-1, series] / 2)
        if question == "power" and not d.effect_size / normal_shift(d) > 0:
            return None
        if fit.drift.lasting[fit.series == series].any():
            return (
                f"the level drifts, which leaves a standard error of {floor:.3g} in a long "
                "record. Test the difference from a series that drifts alike, or ask for less."
            )
        return (
            f"y is too short. Its {len(fit.shape.y):,} values leave a standard error of "
            f"{floor:.3g}, however long x is. Pass a longer y, or ask for less."
        )

    def _extras(self, nobs: Floats, column: Floats) -> dict[str, Floats]:
        days = self.outlook.days
        return {} if np.isnan(days).all() else {"duration": nobs * days[_positions(column)]}

    def _basis(self, question: Question) -> Basis:
        fits = self.outlook.fits
        notes = [
            f"The analysis is {self.test}, on a record with no gaps in its new part.",
            *dict.fromkeys(fit.shape.note for fit in fits.parts),
            *fits.caveats(),
        ]
        return Basis(notes, sampling=fits.description)
