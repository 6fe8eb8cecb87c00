"""Two arms that are followed over visits, and lose subjects on the way."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from samplesize_power._types import Array, Floats, Values
from samplesize_power.data.labels import as_floats, as_tuples
from samplesize_power.designs.covariance import (
    Structure,
    check_occasions,
    check_structure,
    corr_domain,
    correlation_words,
    correlations,
    read_cov,
)
from samplesize_power.designs.information import (
    BySetting,
    coefficient_cov,
    unstructured_cost,
    whiten,
)
from samplesize_power.model.estimate import Sampling, TwoGroupModel, first_group, second_group
from samplesize_power.model.grammar import Basis, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, POSITIVE, Domain, check_choice
from samplesize_power.solving.elementwise import clip, where

_CONTRASTS = {"last": "mean at the last visit", "mean": "mean over the visits", "slope": "slope"}
#: The fixed effects, by whether the contrast is a slope and whether there is a baseline.
_FORMULAS = {
    (False, False): ("C(time) + C(time):treated", ""),
    (False, True): ("C(time) + C(treated * time)", ", with time counted from the baseline"),
    (True, False): ("time * treated", ""),
    (True, True): ("time + time:treated", ", with time counted from the baseline"),
}
_SHARE = Domain(0, 1, "(]", note="It is the share of those randomised that is seen at a visit.")


def _treated(ratio: Floats, least: float) -> Domain:
    arms = first_group(2.0, 1.0, ratio)
    return arms._replace(low=clip(arms.low, where(ratio > 0, least / (1 + ratio), 0.0), np.inf))


def _ratios(nobs1: Floats, least: float) -> Domain:
    return second_group(clip(least - nobs1, 1.0, np.inf), nobs1)


@dataclass(frozen=True, eq=False, repr=False)
class LongitudinalPower(TwoGroupModel):
    """Power and precision for two arms that are measured at several visits, with dropout.

    The effect is the treated arm's less the control's, in the outcome's units; for a slope, in
    those units for each unit of `times`. Sizes count the subjects who are randomised.

    Parameters
    ----------
    times : array_like
        The times of the 2 to 400 visits, as rising numbers.
    std : float or array_like
        The standard deviation of one measurement; with `slope_std`, at the first visit.
    corr : float or array_like, optional
        The correlation of two measurements on one subject. Give this or `cov`.
    retention : array_like, optional
        For each visit, the share of those randomised that is seen. By default nobody leaves.
    contrast : {"last", "mean", "slope"}
        What the arms are compared by: the last visit, the mean over the visits after any baseline,
        or the slope of a line through all visits.
    baseline : bool
        Whether the first visit precedes treatment, so that the arms share its mean.
    structure : {"exchangeable", "ar1"}
        Whether all visits correlate alike, or by `corr` to the power of the visits apart, whatever
        their `times`.
    slope_std : float or array_like
        The standard deviation of the subjects' own slopes, which spread them out from the first
        visit on. Plans for a slope are sensitive to it.
    cov : array_like, optional
        The covariance matrix of the visits, in place of `std`, `corr`, `structure` and `slope_std`.
        The plan is then for an analysis with an unstructured covariance.
    retention2 : array_like, optional
        The control arm's retention, where it differs.
    null : float or array_like
        The effect under the null, such as a limit of non-inferiority.
    equivalence : pair, optional
        The limits that two one-sided tests are to exclude.
    dependence : None
        Not taken: `corr` states it.

    See Also
    --------
    SchedulePower : Crossovers, and clusters that are followed over periods.

    Notes
    -----
    The variance is that of generalised least squares, summed over the patterns of dropout. The
    degrees of freedom are those of as many complete subjects as hold the same information.

    References
    ----------
    The manual of R's longpower, under ``power.mmrm``, for Lu, Luo and Chen's formula.

    Examples
    --------
    >>> trial = LongitudinalPower([1, 2, 3, 4], std=8, corr=0.5, retention=[1, 0.9, 0.8, 0.7])
    >>> trial.plan(effect_size=4, alpha=0.05, power=0.8).nobs1
    83
    """

    times: Values
    std: Values = 1
    corr: Values | None = None
    retention: Values | None = None
    _: KW_ONLY
    contrast: Literal["last", "mean", "slope"] = "last"
    baseline: bool = False
    structure: Structure = "exchangeable"
    slope_std: Values = 0
    cov: Values | None = None
    retention2: Values | None = None
    occasions: int = field(init=False, repr=False)
    #: The fewest subjects with whom the covariance can be estimated.
    least: float = field(init=False, repr=False)

    _domains: ClassVar = {
        **TwoGroupModel._domains,
        "std": POSITIVE,
        "corr": corr_domain,
        "slope_std": NON_NEGATIVE,
        "nobs1": _treated,
        "ratio": _ratios,
    }
    _read_dependence = refusal(
        "state the correlation of a subject's visits by corr. For clusters, use SchedulePower."
    )

    @property
    def _compared(self) -> str:
        after = " after the baseline" * (self.contrast == "mean" and self.baseline)
        return _CONTRASTS[self.contrast] + after

    @property
    def _terms(self) -> Terms:
        return Terms(
            "t test of the arms",
            f"difference in the {self._compared}",
            "subjects",
            has_dropout=True,
        )

    def __post_init__(self) -> None:
        check_choice("contrast", self.contrast, _CONTRASTS)
        if not isinstance(self.baseline, bool | np.bool_):
            raise TypeError(
                f"baseline={self.baseline!r} must be True or False: whether the first visit "
                "precedes treatment."
            )
        check_structure(self.structure, self.corr, self.cov)
        state, times = vars(self), _read_times(self.times)
        state.update(times=as_tuples(times), occasions=len(times), least=0.0)
        for name in "retention", "retention2":
            if state[name] is not None:
                state[name] = as_tuples(_read_retention(name, state[name], len(times)))
        if self.cov is not None:
            if np.any(np.not_equal(self.std, 1)) or np.any(self.slope_std):
                raise ValueError("cov states every variance, so leave out std and slope_std.")
            state["cov"] = as_tuples(read_cov(self.cov, len(times)))
            state["least"] = (len(times) + 2) / self._seen[:, 0, -1].min()
        super().__post_init__()

    @cached_property
    def _seen(self) -> Array:
        """The shares seen in the treated arm, in the control arm, and with no dropout."""
        complete = (1.0,) * self.occasions
        treated = self.retention or complete
        return np.array([[treated], [self.retention2 or treated], [complete]])

    @cached_property
    def _regressors(self) -> tuple[Array, Array]:
        """An arm's design, whose first coefficient is its first mean, and the contrast."""
        if self.contrast == "slope":
            since = np.asarray(self.times) - np.asarray(self.times)[0]
            return np.column_stack([np.ones_like(since), since]), np.array([0.0, 1.0])
        visits = np.arange(self.occasions)
        counted = visits >= (self.baseline if self.contrast == "mean" else visits[-1])
        return np.eye(self.occasions), counted / counted.sum()

    @cached_property
    def _variances(self) -> BySetting:
        return BySetting(self._arm_variances, 3 * self.occasions**2)

    def _arm_variances(self, corr: Array, slope_std: Array) -> list[Array]:
        """Return, for each of `_seen`, the covariance of the contrast and the first mean."""
        since = np.asarray(self.times) - np.asarray(self.times)[0]
        cov = correlations(corr, self.occasions, self.structure)
        cov = cov + slope_std[:, None, None] ** 2 * np.outer(since, since)
        if self.cov is not None:
            cov = np.broadcast_to(self.cov, cov.shape)
        design, contrast = self._regressors
        whitened = whiten(design, cov[:, None, None], self._seen[-1])
        found = coefficient_cov(whitened, self._seen).swapaxes(0, 1)
        return [*(found @ contrast @ contrast), *(found[..., 0] @ contrast), *found[..., 0, 0]]

    @cached_property
    def _covariates(self) -> float:
        """The degrees of freedom that a baseline, or an unstructured covariance, costs."""
        if self.cov is None:
            return float(self.baseline)
        (design, contrast), first = self._regressors, int(self.baseline)
        seen = self._seen[:2].mean(axis=0)
        whitened = whiten(design[:, first:], np.array([self.cov]), seen)
        return unstructured_cost(whitened, seen, contrast[first:])

    def _variance(self, d: Design) -> tuple[Floats, Floats]:
        """Return the variance times `nobs1`, and the share of information that dropout leaves."""
        found = self._variances(0.0 if d.corr is None else d.corr, d.slope_std / d.std)
        ratio, complete = d.ratio, found[2]
        variance = found[0] + found[1] / ratio
        if self.baseline:  # Knowing that the arms start alike is conditioning on their difference.
            variance = variance - (found[3] + found[4] / ratio) ** 2 / (found[6] + found[7] / ratio)
            complete = complete - found[5] ** 2 / found[8]
        return variance, complete * (1 + 1 / ratio) / variance

    def _df(self, d: Design, kept: Floats) -> Floats:
        return clip(kept * d.nobs1 * (1 + d.ratio) - 2 - self._covariates, 1.0, np.inf)

    def _sampling(self, d: Design) -> Sampling:
        variance, kept = self._variance(d)
        return Sampling(d.std * np.sqrt(variance / d.nobs1), self._df(d, kept))

    def _adjustments(self, d: Design) -> dict[str, Floats]:
        kept = self._variance(d)[1]
        # The number who stay is binomial, and the mean of its reciprocal exceeds that of its mean.
        per_arm = d.nobs1 * (1 + 1 / d.ratio) / (1 + 1 / d.ratio**2)
        factors = {"chance in who stays": 1 + (1 / kept - 1) / per_arm}
        if self.cov is not None:
            factors["estimated covariance"] = 1 + self._covariates / self._df(d, kept)
        return factors

    def _basis(self, question: Question) -> Basis:
        start = ", of which the first precedes treatment" if self.baseline else ""
        spread = f"the covariance {format_setting(self.cov)}"
        if self.cov is None:
            words = correlation_words(self.corr, self.structure, "visit")
            spread = f"a standard deviation of {format_setting(self.std)}, and {words}"
        notes = [
            f"Subjects are measured at the times {format_setting(self.times)}{start}.",
            f"The measurements are normal with {spread}.",
        ]
        if np.any(self.slope_std):
            notes.append(
                "On top of that, the subjects' own slopes vary with a standard deviation of "
                f"{format_setting(self.slope_std)}."
            )
        notes += [self._dropout(), self._analysis()]
        return Basis(notes, "approximate", "The subjects are independent.")

    def _dropout(self) -> str:
        if np.all(self._seen == 1):
            return "Every subject is seen at every visit."
        treated, control = (format_setting(as_tuples(arm)) for arm in self._seen[:2, 0])
        shares = treated if treated == control else f"{treated} if treated and {control} if not"
        return (
            f"The shares seen at the visits are {shares}. Those who leave are missing at random, "
            "count for the visits that they made, and are included in the size."
        )

    def _analysis(self) -> str:
        means = (
            "a line for each arm" if self.contrast == "slope" else "a mean for each arm and visit"
        )
        if self.baseline:
            means += " and a common baseline"
        return (
            f"The analysis compares the arms' {self._compared} in a mixed model with "
            f"{means}, fitted by REML. {self._fit()}"
        )

    def _fit(self) -> str:
        if self.cov is not None:
            return (
                "Its covariance is unstructured, and the test is Kenward and Roger's, whose "
                "degrees of freedom are approximated here."
            )
        has_slopes, test = bool(np.any(self.slope_std)), "The test is by t, with the plan's df."
        if self.structure == "ar1":
            return f"It has AR(1) errors{' and a random slope' * has_slopes}. {test}"
        formula, origin = _FORMULAS[self.contrast == "slope", self.baseline]
        slopes = ", re_formula='time'" * has_slopes
        return (
            f"It has a random intercept{' and slope' * has_slopes}, as in statsmodels' "
            f"mixedlm('y ~ {formula}', data, groups='subject'{slopes}){origin}. {test}"
        )


def _read_times(times: Values) -> Array:
    array = as_floats("times", times)
    if array.ndim != 1 or len(array) < 2:
        raise ValueError("times must list two or more visits. For a single one, use MeansPower.")
    check_occasions("times", len(array))
    if not (np.isfinite(array).all() and (np.diff(array) > 0).all()):
        raise ValueError(f"times={format_setting(as_tuples(array))} must rise from visit to visit.")
    return array


def _read_retention(name: str, retention: Values, visits: int) -> Array:
    array = as_floats(name, retention)
    if array.shape != (visits,) or np.isnan(array).any():
        raise ValueError(f"{name} must list one share for each of the {visits} visits.")
    _SHARE.check(name, array)
    if len(rises := np.flatnonzero(np.diff(array) > 0)):
        raise ValueError(
            f"{name} rises from {array[rises[0]]:g} to {array[rises[0] + 1]:g}. It is the share of "
            "those randomised that is still seen at each visit, and those who leave do not return."
        )
    return array
