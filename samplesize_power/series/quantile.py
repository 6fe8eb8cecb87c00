"""A quantile of a record, with its effective size, its interval and its plans."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, cast

import numpy as np
import pandas as pd
from scipy.special import bdtrik, ndtri, stdtrit

from samplesize_power._types import Array, Floats, Many, Positions
from samplesize_power.dependence.estimate import Estimate
from samplesize_power.dependence.sampling import Function, SamplingCurve, mean_curve
from samplesize_power.exceptions import NoSolutionError, UnusableSeriesWarning, warn
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.model.pilot import CurveModel
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import Report, Reportable
from samplesize_power.solving.domains import PROBABILITY, read_number

_ASSUMED = (
    "The analysis is quantile(q).conf_int() on the new record. The density near the quantile and "
    "the memory of the values beyond it are as in the pilot."
)
#: A plan takes the count beyond the quantile as normal, for which the textbooks ask for ten.
_LEAST_BEYOND = 10
_OPEN = "A limit is open: too few values lie beyond the quantile, or they come in too few spells."


def _with_error(log_se: Function, other: Array, nobs: Floats, series: Positions) -> Floats:
    return np.hypot(log_se(nobs, series), other[series])


@dataclass(frozen=True, eq=False, repr=False)
class QuantileEstimate(Reportable, CurveModel):
    """A quantile of each series, as ``EffectiveSampleSize.quantile`` gives it.

    It is also a model of that quantile: effects and margins are in the data's units.

    Attributes
    ----------
    q : float
        The share of the values that lie below it.

    See Also
    --------
    EffectiveSampleSize.quantile : Where it comes from.

    Notes
    -----
    The effective size is that of the indicator of the values below the quantile. Binomial limits at
    that size are mapped back through the sample's quantiles, which is Woodruff's method.

    References
    ----------
    The manual of R's survey, under ``svyquantile``, for Woodruff's interval.

    Examples
    --------
    >>> from samplesize_power import EffectiveSampleSize
    >>> timings = np.random.default_rng(0).exponential(size=200)
    >>> lower, upper = EffectiveSampleSize(timings).quantile(0.99).conf_int()
    >>> lower < 4.6, upper
    (True, inf)
    """

    q: float
    _sorted: tuple[Array, ...] = field(repr=False)

    @property
    def _terms(self) -> Terms:
        return Terms(
            "test of a quantile",
            f"shift in the {self.q:g} quantile",
            "values",
            f"{self.q:g} quantile",
        )

    @classmethod
    def _of(cls, record: Estimate, q: float) -> Self:
        q, samples = read_number("q", q, PROBABILITY), tuple(map(np.sort, record.samples()))
        centres = _quantiles(samples, np.full(len(samples), q))
        return cls(q, samples, dependence=record.of_deviations(np.sign, centres))

    @property
    def _signs(self) -> Estimate:
        return cast(Estimate, self._dependence)

    @property
    def estimate(self) -> float | Many:
        """The sample's quantile, as ``numpy.quantile`` gives it."""
        found = _quantiles(self._sorted, np.full(len(self._sorted), self.q))
        return self._signs.layout.restore(found, "estimate")

    @property
    def nobs(self) -> float | Many:
        """The number of values observed in each series."""
        return self._signs.layout.restore(self._signs.nobs, "nobs")

    @property
    def ess(self) -> float | Many:
        """The number of independent values that would give the quantile as precisely."""
        return self._signs.layout.restore(self._signs.nobs / self._signs.record_inflation, "ess")

    @np.errstate(all="ignore")
    def _shares(self, alpha: Floats) -> tuple[Array, Array]:
        """Return the shares of the sample below each limit. Past 0 or 1, the limit is open."""
        signs = self._signs
        nobs, ess = signs.nobs, signs.nobs / signs.record_inflation
        # The size is cut as the t interval is wider than the normal one. The
        # binomial law allows for skew, so these degrees of freedom are those of the factor alone.
        df = 2 / signs.log_inflation_se(nobs.clip(1), np.arange(len(nobs))) ** 2
        size = ess * (ndtri(alpha / 2) / stdtrit(np.maximum(df, signs.df), alpha / 2)) ** 2
        # The count beyond a limit is binomial. Where even none is likely, no value is far enough.
        lower, upper = (
            np.where((1 - p) ** size < alpha / 2, bdtrik(alpha / 2, size, p) + 1, -1) / (size + 1)
            for p in (self.q, 1 - self.q)
        )
        return lower, 1 - upper

    def _ends(self, alpha: float) -> tuple[Array, Array]:
        nobs = self._signs.nobs
        # The value of rank r has r / (n + 1) of the law below it, and is numpy's (r - 1) / (n - 1).
        lower, upper = (
            np.where(
                abs(share - 0.5) > 0.5,
                np.copysign(np.inf, share - 0.5),
                _quantiles(self._sorted, (share * (nobs + 1) - 1) / np.maximum(nobs - 1, 1)),
            )
            for share in self._shares(alpha)
        )
        return lower, upper

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float] | pd.DataFrame:
        """Return an interval for each quantile. A limit that the data cannot give is infinite.

        Parameters
        ----------
        alpha : float
            One minus the confidence.

        Returns
        -------
        tuple or DataFrame
            ``(lower, upper)`` for one series; for several, one row each with those columns.

        Examples
        --------
        >>> from samplesize_power import EffectiveSampleSize
        >>> values = 5 + np.random.default_rng(0).normal(size=1000)
        >>> np.round(EffectiveSampleSize(values).quantile(0.5).conf_int(), 1)
        array([4.8, 5. ])
        """
        ends = self._ends(read_number("alpha", alpha, PROBABILITY))
        return self._signs.layout.interval(*np.reshape(ends, (2, *self._signs.shape)))

    @property
    def _least(self) -> Array:
        """The fewest values from which a new record can be expected to give both limits."""
        beyond = min(self.q, 1 - self.q) / self._signs.record_inflation.clip(1)
        return np.ceil(_LEAST_BEYOND / beyond)

    def _fault(self, series: int, width: float) -> str:
        """Say why an interval of this width gives no density."""
        if not np.isinf(width):
            return self._signs.caveat(series) or "Many values tie at the quantile."
        if limit := self._signs.limit(series):
            return f"{_OPEN} {limit}"
        least = max(self._least[series], 2 * self._signs.nobs[series])
        return (
            f"{_OPEN} No margin can be planned. "
            f"Collect at least {float(f'{least:.2g}'):,.0f} values, and plan again."
        )

    @np.errstate(all="ignore")
    def _make_curve(self) -> SamplingCurve:
        signs, (lower, upper), (below, above) = self._signs, self._ends(0.05), self._shares(0.05)
        width = upper - lower
        if (unknown := np.flatnonzero(~((width > 0) & (width < np.inf)))).size:
            fault = self._fault(unknown[0], width[unknown[0]])
            if len(unknown) == len(width):
                raise NoSolutionError(fault)
            warn(f"{len(unknown):,} series give NaN. {fault}", UnusableSeriesWarning)
            width[unknown] = np.nan
        # The influence of a value is its indicator over the density, which the interval spans.
        curve, between = mean_curve(signs, own_units=False), above - below
        assert curve.log_se is not None
        spacing_error = 2 / np.sqrt(between * signs.nobs / signs.record_inflation)
        return replace(
            curve,
            std=np.sqrt(self.q * (1 - self.q)) * width / between,
            log_se=partial(_with_error, curve.log_se, spacing_error),
            least=self._least,
        )

    def _basis(self, question: Question) -> Basis:
        return Basis([_ASSUMED])

    def to_frame(self) -> pd.DataFrame:
        """Return the figures as a table.

        Returns
        -------
        DataFrame
            One row for each series.

        Examples
        --------
        >>> from samplesize_power import EffectiveSampleSize
        >>> values = np.random.default_rng(0).normal(size=(1000, 3))
        >>> EffectiveSampleSize(values).quantile(0.9).to_frame().shape
        (3, 5)
        """
        lower, upper = self._ends(0.05)
        columns = {"nobs": self.nobs, "ess": self.ess, "estimate": self.estimate}
        columns |= {"lower 95%": lower, "upper 95%": upper}
        flat = {name: np.ravel(column) for name, column in columns.items()}
        return pd.DataFrame(flat, self._signs.layout.row_labels())

    def _report(self) -> Report:
        frame = self.to_frame()
        notes = ["The effective size is that of the indicator of the values below the quantile."]
        if np.isinf(frame).to_numpy().any():
            notes.append(_OPEN)
        table = frame if self._signs.shape else frame.astype(object).iloc[0]
        return Report(f"Quantile {self.q:g}", table, notes + self._signs.caveats())


def _quantiles(samples: tuple[Array, ...], shares: Array) -> Array:
    """Interpolate in each sorted sample, at a share of its own."""
    found = np.full(len(samples), np.nan)
    for series, (sample, share) in enumerate(zip(samples, shares.clip(0, 1), strict=True)):
        if len(sample) and not np.isnan(share):
            rank, part = divmod(share * (len(sample) - 1), 1)
            found[series] = np.interp(
                part, [0, 1], sample.take(int(rank) + np.r_[0, 1], mode="clip")
            )
    return found
