"""McNemar's test of two classifiers on the same items."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import ClassVar, Literal, Self

import numpy as np
from scipy import stats

from samplesize_power._types import Array, Data, Flags, Floats, Values
from samplesize_power.data.rows import Rows, read_rows
from samplesize_power.dependence.base import DependenceLike
from samplesize_power.dependence.sampling import mean_curve
from samplesize_power.distributions.binomial import (
    exact_test_level,
    exact_test_size,
    likely_chances,
    likely_counts,
    reaches,
    rejection_rate,
)
from samplesize_power.distributions.noncentral import t_power
from samplesize_power.distributions.normal import normal_guess, normal_power
from samplesize_power.groups.discrete import Outcomes, TabulatedModel
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import DOMAINS, Basis
from samplesize_power.model.hypotheses import why_no_exact_size
from samplesize_power.model.inquiry import Question
from samplesize_power.model.signatures import OneSamplePower
from samplesize_power.reporting.prose import Terms
from samplesize_power.solving.certified import exact_sizes, settled_size
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import Domain, check_choice, count, round_up
from samplesize_power.solving.elementwise import clip

_INSTEAD = "method='connor'"
#: The sign test's power is tabulated in runs of this many sizes.
_RUN = 512
#: From this many discordant items, the level of the normal test is as good as alpha.
_FEW = 100


def _effects(discordance: Floats) -> Domain:
    note = "Accuracies cannot differ by more than the share of items on which the two disagree."
    return Domain(-discordance, discordance, "[]", note=note)


def _win_rate(d: Design) -> Floats:
    """Return the share of the discordant items that the first classifier gets right."""
    return clip((1 + d.effect_size / d.discordance) / 2, 0.0, 1.0)


def _sign_test(counts: Array, d: Design) -> Array:
    return rejection_rate(counts, counts, 0.5, _win_rate(d), d.alpha, d.alternative)


def _exact_power(d: Design) -> float:
    counts, chances = likely_chances(d.nobs, d.discordance)
    return min(float(chances @ _sign_test(counts, d)), 1.0)


def _exact_alpha(d: Design) -> float:
    return exact_test_level(
        *likely_chances(d.nobs, d.discordance), 0.5, float(_win_rate(d)), d.power, d.alternative
    )


def _exact_size(d: Design) -> float:
    @cache
    def run(number: int) -> Array:
        return _sign_test(np.arange(number * _RUN, (number + 1) * _RUN, dtype=float), d)

    def holds(first: int, last: int) -> bool:
        # Further items add some number of discordant ones, so try each such number.
        counts, chances = likely_chances(first, d.discordance)
        start, stop = (
            int(counts[0]),
            int(counts[-1] + likely_counts(last - first, d.discordance)[-1]) + 1,
        )
        table = np.concatenate([run(number) for number in range(start // _RUN, stop // _RUN + 1)])
        powers = np.correlate(table[start % _RUN :][: stop - start], chances)
        return reaches(powers.min(), d.power)

    # From `enough` discordant items on the sign test has a little power to spare, and by
    # Chernoff's bound `safe` items fall short of that many rarely enough.
    spare = min(d.power, 1 - d.power) / 1000
    enough = exact_test_size(0.5, float(_win_rate(d)), d.alpha, d.power + spare, d.alternative)
    room = -np.log(spare) / 2
    safe = (np.sqrt(room) + np.sqrt(room + enough)) ** 2 / d.discordance
    return settled_size(holds, safe, safe - enough / d.discordance)


def _read_scores(name: str, rows: Rows) -> Array:
    values = rows.column(name)
    if len(others := values[~np.isin(values, (0, 1)) & ~np.isnan(values)]):
        raise ValueError(
            f"{name} must say whether each item was right, as 0 or 1, but it has {others[0]:g}. "
            "Compare predictions with the labels first; for continuous scores use TTestPower."
        )
    return values


@dataclass(frozen=True, eq=False, repr=False)
class McNemarPower(OneSamplePower):
    """Power of McNemar's test, which compares two classifiers on the same items.

    The effect size is the first one's accuracy minus the second's, and `nobs` counts items.

    Parameters
    ----------
    discordance : float or array_like
        The share of items that exactly one of the two gets right.
    method : {"exact", "connor"}
        The power of the exact test, for whole sizes up to ten million, or Connor's normal
        approximation, whose sizes leave the exact test a little short of its power.
    dependence : Series, DataFrame, array_like, EffectiveSampleSize or float, optional
        Pilot differences between the two results on each item, an estimate from them, or a fixed
        design effect. The result is then approximate.

    See Also
    --------
    MetricPower : Any other metric of two models on the same items.

    Notes
    -----
    The test is a sign test on the items that just one classifier gets right, as in
    ``statsmodels.stats.contingency_tables.mcnemar``. Its exact power averages over their number.

    References
    ----------
    The manual of R's pwrss, under ``power.exact.mcnemar``, for the exact and the normal power.

    Examples
    --------
    >>> McNemarPower(discordance=0.1).solve_power(effect_size=0.02, alpha=0.05, power=0.8)
    2043
    """

    discordance: Values
    method: Literal["exact", "connor"] = "exact"

    #: The number of discordant items in the pilot, where the discordance comes from one.
    _n_discordant: float | None = field(default=None, kw_only=True, repr=False)
    _domains: ClassVar = {
        "discordance": Domain(0, 1, "(]"),
        **DOMAINS,
        "effect_size": _effects,
        "nobs": lambda method: exact_sizes(_INSTEAD) if method == "exact" else count(1),
    }
    _terms = Terms("McNemar test", "difference in accuracy", "items")

    def __post_init__(self) -> None:
        check_choice("method", self.method, ["exact", "connor"])
        if self.discordance is None:
            raise ValueError("discordance must be a number. from_scores takes it from a pilot.")
        if self.dependence is not None:
            vars(self)["dependence"] = found = self._read_dependence(self.dependence)
            if mean_curve(found).df is not None:  # clusters and series have no exact test
                vars(self)["method"] = "connor"
        super().__post_init__()

    @classmethod
    def from_scores(
        cls,
        a: Data,
        b: Data,
        *,
        method: Literal["exact", "connor"] = "exact",
        dependence: DependenceLike | None = None,
    ) -> Self:
        """Take the discordance from two classifiers' results on a pilot.

        Parameters
        ----------
        a, b : array_like or Series
            Whether each item was right, as booleans or as 0 and 1. Two Series are paired by
            label, and anything else by position. Items that lack either result are left out.
        method, dependence
            As for the class.

        Returns
        -------
        McNemarPower
            Its plans have a `nobs_range`, for the error of the discordance.

        Examples
        --------
        >>> McNemarPower.from_scores([1, 1, 0, 1], [1, 0, 0, 1]).discordance
        0.25
        """
        rows = read_rows(a=a, b=b)
        differences = abs(_read_scores("a", rows) - _read_scores("b", rows))
        if not np.nansum(differences):
            raise ValueError("a and b disagree on no item, so the discordance cannot be estimated.")
        discordance, count = float(np.nanmean(differences)), float(np.nansum(differences))
        return cls(discordance, method, dependence=dependence, _n_discordant=count)

    def _power(self, d: Design, study_df: Floats | None = None) -> Floats:
        if self.method == "exact" and study_df is None:
            return d.each(_exact_power)
        sampling = d.call(self._sampling)
        if study_df is None:
            return normal_power(sampling.shift(d), d.alpha, d.alternative, sampling.stretch)
        return t_power(sampling.shift(d), study_df, d.alpha, d.alternative)

    def _sampling(self, effect_size: Floats, nobs: Floats, discordance: Floats) -> Sampling:
        """Give Connor's normal approximation."""
        # The floor leaves a root where one classifier is always right and the other never.
        std_error = np.sqrt(clip(discordance - effect_size**2, 1e-8 * discordance, 1.0) / nobs)
        return Sampling(std_error, null_std_error=np.sqrt(discordance / nobs), distance=effect_size)

    def _for_looks(self) -> McNemarPower:
        """Give the model for interim looks. Exact p-values on few pairs would stop it as futile."""
        return _McNemarLooks(
            self.discordance, "connor", dependence=self.dependence, _n_discordant=self._n_discordant
        )

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if self.method == "connor" or unknown == "effect_size":
            return None
        return d.each(_exact_size if unknown == "nobs" else _exact_alpha)

    def _log_se(self, d: Design) -> Floats | None:
        # The variance is close to proportional to the discordance, which is a binomial share.
        return self._n_discordant and np.sqrt((1 - d.discordance) / self._n_discordant)

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return normal_guess(unknown, d, np.sqrt(d.discordance))

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        return (
            why_no_exact_size(d, _INSTEAD) if unknown == "nobs" and self.method == "exact" else None
        )

    def _basis(self, question: Question) -> Basis:
        share = (
            "the stated share"
            if np.ndim(self.discordance)
            else f"{100 * np.asarray(self.discordance):.4g}%"
        )
        notes = [f"Exactly one of the two classifiers is right on {share} of all items."]
        if self._curve is not None and self._curve.df is not None:
            notes.append("The values to analyse are the differences between the two results.")
        elif self.method == "exact":
            notes.append("The test is the exact one.")
        else:
            notes.append("The test is z = (b - c) / sqrt(b + c), on the two counts of them.")
        return Basis(notes + self._allowance, "exact" if self.method == "exact" else "approximate")


class _McNemarLooks(TabulatedModel, McNemarPower):
    """The normal test that each interim look takes, with its true law where few items differ."""

    def _is_small(self, d: Design) -> Flags:
        return round_up(d.nobs) * d.discordance < _FEW

    def _outcomes(self, d: Design, effect_size: Floats) -> Outcomes:
        counts, chances = (
            x[:, None] for x in likely_chances(float(round_up(d.nobs)), d.discordance)
        )
        rate = float(_win_rate(d.replace(effect_size=effect_size)))
        chances = chances * stats.binom.pmf(wins := np.arange(counts.max() + 1), counts, rate)
        z = (2 * wins - counts) / np.sqrt(np.maximum(counts, 1))
        return Outcomes(np.ravel(self._toward(d, lambda null: z)), chances.ravel())
