"""Two rates of events, from Poisson or negative binomial counts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import betainc, gammaincc, roots_hermitenorm

from samplesize_power._types import Array, Flags, Floats, Values
from samplesize_power.dependence.sampling import SETTLED
from samplesize_power.distributions.normal import normal_shift
from samplesize_power.groups.base import RATIO
from samplesize_power.groups.counting import CountedModel
from samplesize_power.groups.discrete import COUNT_DOMAINS, Outcomes
from samplesize_power.groups.law import ROUGHLY_TOLERATED
from samplesize_power.model.estimate import Sampling
from samplesize_power.model.grammar import Basis
from samplesize_power.model.inquiry import Question
from samplesize_power.reporting.prose import Terms
from samplesize_power.reporting.report import format_setting
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import NON_NEGATIVE, POSITIVE, REAL, read_arguments
from samplesize_power.solving.elementwise import anywhere, where

#: With three nodes, a test whose scale is noisier than its means gets 0.03 too little power.
_DEVIATES, _WEIGHTS, _MASS = roots_hermitenorm(7, mu=True)
_QUASI_SCORE = (
    "The test is the score test with an estimated scale: statsmodels' GLM(counts, ones, "
    "NegativeBinomial(alpha=dispersion), offset=log(null) * treated).fit(scale='X2')"
    ".score_test(treated[:, None], observed=False). For one side, halve its p-value."
)


def _likeliest(d: Design, mean1: Floats, mean2: Floats) -> Floats:
    """Return the control's likeliest mean count under the null: a quadratic's positive root."""
    total, null = mean1 + d.ratio * mean2, d.null
    linear = null + d.ratio - d.dispersion * (mean1 + null * d.ratio * mean2)
    square = d.dispersion * null * (1 + d.ratio)
    root = np.sqrt(linear**2 + 4 * square * total)
    return where(linear > 0, 2 * total / (linear + root), (root - linear) / (2 * square))


@dataclass(frozen=True, eq=False, repr=False)
class RatesPower(CountedModel):
    """Power and precision of a comparison of two rates of events.

    The effect size is the treated group's rate over the control's, and a margin is the half-width
    of the interval for its log. Group 1 is treated, and `nobs1` counts its subjects.

    Parameters
    ----------
    baseline : float or array_like
        The control's events for each subject and unit of time.
    exposure : float or array_like
        The time for which each subject is watched.
    dispersion : float or array_like
        A subject's count has variance ``mean + dispersion * mean**2``; 0 is Poisson. It is the
        ``alpha`` of statsmodels' ``NegativeBinomial``.
    null : float or array_like
        The ratio under the null. With a one-sided test it is a margin of non-inferiority.
    equivalence : pair of float, optional
        Plan two one-sided tests, at alpha each, that the ratio lies between these limits.
    method : {"accurate", "textbook"}
        The true power of the score test, or rpact's normal formula for Wald's test of the log.
    dependence : array_like, EffectiveSampleSize or float, optional
        Pilot counts in order of recording, their clusters, or a fixed design effect.

    See Also
    --------
    LogRankPower : The time to each subject's first event.
    statsmodels.stats.rates.test_poisson_2indep : The test, with ``method="score"``.

    Notes
    -----
    The score test can reject on a count of zero. With under about 50 events in an arm, power is
    summed over all pairs of counts. Sizes are then whole, and a plan shows the test's real level as
    `true_alpha`. Where that would pass 1.2 times alpha, or 1.1 times for dispersed counts, all
    answers, those of `solve_power` too, are for a stricter p-value. A plan shows it as
    `nominal_alpha`.

    References
    ----------
    The manual of R's rpact, under ``getSampleSizeCounts``.

    Examples
    --------
    >>> model = RatesPower(1.1, exposure=2, dispersion=0.5)
    >>> model.plan(effect_size=0.75, alpha=0.05, power=0.8).nobs1
    196
    """

    baseline: Values
    exposure: Values = 1
    dispersion: Values = 0
    null: Values = field(default=1, kw_only=True)

    _estimate_scale: ClassVar = "log"
    _domains: ClassVar = {
        "baseline": POSITIVE,
        "exposure": POSITIVE,
        "dispersion": NON_NEGATIVE,
        **COUNT_DOMAINS,
        "null": RATIO,
        "effect_size": RATIO,
    }
    _terms = Terms("test of two rates", "rate ratio", "subjects", "log rate ratio")

    def _sampling(self, d: Design, null: Floats, effect_size: Floats) -> Sampling:
        poisson = (1 / effect_size + 1 / d.ratio) / self._mean(d)
        error = np.sqrt((poisson + d.dispersion * (1 + 1 / d.ratio)) / d.nobs1)
        return Sampling(error, distance=np.log(effect_size / null))

    @cached_property
    def _settings(self) -> dict[str, Values]:
        """The fields, with at least the dispersion that a cluster's own rate gives its counts."""
        given = super()._settings
        if self.dependence is None or (clusters := (found := self._dependence).clusters) is None:
            return given
        icc = np.minimum(clusters.icc, 1 - 1 / clusters.size)  # single values show none
        names = "baseline", "exposure", "dispersion"
        d, layout = read_arguments(
            self._domains | {"icc": REAL},
            icc=found.layout.restore(icc),
            **{name: given[name] for name in names},
        )
        least = d.icc / (1 - d.icc) / self._mean(d)
        return given | {"dispersion": layout.restore(np.fmax(d.dispersion, least))}

    def _guess(self, question: Question, unknown: str, d: Design) -> Floats | None:
        if unknown != "effect_size" or self.equivalence is not None or self.method != "textbook":
            return super()._guess(question, unknown, d)
        # Wald's power falls again at the lowest ratios, so a search must start near the first root.
        # Newton's steps in the log ratio, from the null, never pass it.
        needed, count, distance = normal_shift(d), d.nobs1 * d.baseline * d.exposure, 0.0
        for _ in range(8):
            effect = d.null * np.exp(distance)
            error = d.call(self._sampling, effect_size=effect).std_error
            distance += (needed * error - distance) / (1 + needed / (2 * error * count * effect))
        return d.null * np.exp(distance)

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown != "effect_size" or d.alternative != "smaller" or d.power <= d.alpha:
            return None
        return (
            f"the control expects {d.nobs1 * d.ratio * d.baseline * d.exposure:.3g} events, too "
            f"few for any fall in the rate to give power={d.power:.6g}. Raise nobs1 or exposure."
        )

    def _mean(self, d: Design, effect_size: Floats | None = None) -> Floats:
        return d.baseline * d.exposure * (1.0 if effect_size is None else effect_size)

    def _variance(self, d: Design, mean: Floats) -> Floats:
        return mean * (1 + d.dispersion * mean)

    def _excess(self, d: Design, mean: Floats) -> Floats:
        if not self._is_clustered:
            return 1.0
        # An effect multiplies each cluster's own rate, so a higher mean has a higher ICC.
        lift, factor = mean / self._mean(d), self._dependence.inflation(SETTLED, d.series)
        rise = lift**2 * self._variance(d, self._mean(d)) / self._variance(d, mean)
        return np.fmax((1 + (factor - 1) * rise) / factor, 1.0)

    def _events(self, d: Design, mean: Floats) -> Floats:
        return self._variance(d, mean) / (1 + 2 * d.dispersion * mean) ** 2

    def _cdf(self, d: Design, total: Array, nobs: Floats, mean: Floats) -> Array:
        if d.dispersion * mean < 1e-8:
            return gammaincc(total + 1, nobs * mean)
        return betainc(nobs / d.dispersion, total + 1, 1 / (1 + d.dispersion * mean))

    def _score(
        self, d: Design, mean1: Floats, mean2: Floats, noise: Floats = 0.0
    ) -> tuple[Floats, Floats]:
        control, sizes = _likeliest(d, mean1, mean2), (d.nobs1, d.nobs1 * d.ratio)
        fitted = d.null * control, control
        first, second = (self._variance(d, mean) for mean in fitted)
        variance = first / sizes[0] + d.null**2 * second / sizes[1]
        if anywhere(d.dispersion > 0):
            scale = self._scale(d, zip(sizes, (mean1, mean2), fitted, strict=True), noise)
            variance = variance * where(d.dispersion > 0, scale, 1.0)
        return (mean1 - d.null * mean2) / self._mean(d), np.sqrt(variance) / self._mean(d)

    def _scale(self, d: Design, arms: Iterable[tuple[Floats, ...]], noise: Floats) -> Floats:
        """Return Pearson's estimate of the scale, from each arm's size, mean and fitted mean."""
        between = within = variance = 0.0 * noise
        for n, mean, fitted in arms:
            weight = 1 / self._variance(d, fitted)
            squares = weight * (n - 1) * self._variance(d, mean) / (1 + d.dispersion / n)
            between, within = between + weight * n * (mean - fitted) ** 2, within + squares
            # Given its total, an arm's counts are Dirichlet-multinomial.
            total, share = np.maximum(n * mean, 1), d.dispersion / n
            relative = 2 * (1 + d.dispersion) / ((1 + 2 * share) * (1 + 3 * share))
            relative = relative * (1 - 1 / total) * (1 + share / (1 + share * total))
            variance = variance + relative * squares**2 / np.maximum(n - 1, 1)
        # Given the means, the squares within arms are close to gamma, whose cube root is normal.
        ninth = variance / (9 * within**2)
        within = within * np.maximum(1 - ninth + noise * np.sqrt(ninth), 0) ** 3
        return (between + within) / (d.nobs1 * (1 + d.ratio) - 1)

    def _noise(self, d: Design) -> Outcomes:
        return Outcomes(_DEVIATES, _WEIGHTS / _MASS) if d.dispersion > 0 else super()._noise(d)

    def _rises_with_count(self, d: Design) -> Flags:
        return d.dispersion == 0

    def _tolerated(self, d: Design) -> float:
        return ROUGHLY_TOLERATED if d.dispersion > 0 else super()._tolerated(d)

    def _basis(self, question: Question) -> Basis:
        poisson = not np.any(dispersion := self._settings["dispersion"])
        counts = (
            "Poisson: subjects differ by chance alone"
            if poisson
            else f"negative binomial, with dispersion {format_setting(dispersion)}"
        )
        function = "test" if self.equivalence is None else "tost"
        call = f"{'confint' if question == 'precision' else function}_poisson_2indep"
        notes = [
            f"The control's rate is {format_setting(self.baseline)}, and each subject is exposed "
            f"for a time of {format_setting(self.exposure)}. Counts are {counts}."
        ]
        if question == "power" and self.method != "textbook":
            if np.any(np.equal(dispersion, 0)):
                notes.append(f"Poisson counts take statsmodels' {call}(..., method='score').")
            return Basis(notes if poisson else [*notes, _QUASI_SCORE])
        call = (
            f"{call}(..., method='wald-log')"
            if poisson
            else "NegativeBinomial(counts, [1, treated], exposure=...).fit()"
        )
        notes.append(f"The analysis is Wald's, of the log of the ratio: statsmodels' {call}.")
        if question == "precision":
            notes.append("The margin is for that log, at equal rates.")
        return Basis(notes)
