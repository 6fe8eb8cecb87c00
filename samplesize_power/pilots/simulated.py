"""Any test, by simulation."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from samplesize_power._types import (
    Alternative,
    Array,
    Data,
    Floats,
    Many,
    Values,
    broadcasts,
)
from samplesize_power.data.keys import Key
from samplesize_power.distributions.normal import Z95
from samplesize_power.exceptions import UnreliableEstimateWarning, warn
from samplesize_power.model.grammar import DOMAINS, Basis, refusal
from samplesize_power.model.inquiry import Question
from samplesize_power.model.signatures import SolvesOneSample
from samplesize_power.pilots.resampling import Resampler
from samplesize_power.reporting.prose import Remark, Terms
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import REAL, Domain, count, read_number
from samplesize_power.solving.noisy_search import noisy_root

#: The most rows in a sample, and the most values in one drawn from a pilot.
_MOST_NOBS, _MOST_VALUES = 10**6, 2 * 10**7
#: Effects are searched for between this and its inverse.
_LEAST_EFFECT = 1e-12
#: The search rises from here, so as not to leave a generator's range before it must.
_FIRST_EFFECT = 2**-10
_RUNS_A_TASK = 100
_REMEMBERED = 64
#: A test whose level passes alpha by this factor is not valid: 0.06 for 0.05.
_MOST_LEVEL = 1.2


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedPower(SolvesOneSample):
    """The power of any test, on data resampled from a pilot or drawn by a function.

    Sizes are whole numbers up to a million, or fewer if a resampled one would hold over 20 million
    values. A plan adds `power_low` and `power_high`, a 95% Monte Carlo interval. From a pilot it
    adds `nobs_range`, for the error in the pilot's effect, and from a generator of any effect it
    adds `true_alpha`, the test's level. Results depend on `seed` and `n_sims`, but not on `n_jobs`.

    Parameters
    ----------
    test : callable
        Takes a sample and returns a p-value, or a result with a ``pvalue``. A sample that is a
        tuple is spread over the arguments. NaN counts as no rejection, with a warning. A call's
        `alternative`, unless two-sided, is passed on as a keyword, in scipy's words if the test
        refuses those of statsmodels.
    data : array_like, Series, DataFrame or tuple of them, optional
        A pilot whose rows are drawn with replacement. Its effect is the one it holds, so calls
        leave `effect_size` out. The parts of a tuple are drawn row by row together, unless their
        lengths or their labels differ: then they are separate arms, with `nobs` rows each.
    generate : callable, optional
        Instead of `data`: ``generate(nobs=, rng=)`` draws a sample from a NumPy generator. If
        it has a parameter `effect_size`, calls state that or solve for it.
    block : int, optional
        Draw `data` in blocks of this many consecutive rows. A pilot with times needs it.
    time : hashable or array_like, optional
        The column or index level that orders `data`, or the times themselves.
    null : float
        The `effect_size` at which `generate` has no effect, such as 1 for a ratio.
    n_sims : int
        The number of samples behind each power.
    seed : int
        Fixes every sample.
    n_jobs : int, optional
        The number of joblib workers.
    progress : bool
        Whether runs of more than two seconds show a bar.

    Warns
    -----
    UnreliableEstimateWarning
        If a plan's `true_alpha` is clearly over 1.2 times its alpha.

    See Also
    --------
    MetricPower : The size of a test set for any metric, without a test of your own.

    Notes
    -----
    A size or an effect is found by a line through the probits of three simulated powers, and is
    confirmed by one more run. Blocks wrap around the pilot's end, so every row is as likely.

    `nobs_range` reads the simulated p-values as a normal statistic whose mean grows as root n. Its
    spread then gives the error of the pilot's effect.

    References
    ----------
    The manual of R's powerlmm, under ``get_monte_carlo_se``, for the error of a simulated power.

    Examples
    --------
    >>> from scipy import stats
    >>> def generate(nobs, rng, effect_size):
    ...     return rng.laplace(size=nobs) + effect_size
    >>> def sign_test(sample):
    ...     return stats.binom.sf((sample > 0).sum() - 1, len(sample), 0.5)
    >>> model = SimulatedPower(sign_test, generate=generate, n_sims=500)
    >>> round(model.power(effect_size=0.5, nobs=40, alpha=0.05), 1)
    0.8
    """

    test: Callable[..., object]
    data: InitVar[Data | None] = None
    _: KW_ONLY
    generate: Callable[..., object] | None = None
    block: InitVar[int | None] = None
    time: InitVar[Key] = None
    null: float = 0
    n_sims: int = 2000
    seed: int = 0
    n_jobs: int | None = None
    progress: bool = True

    _most: ClassVar[int]
    _read_dependence = refusal("put it in the samples, with block= or generate=.")
    _domains: ClassVar = {
        **DOMAINS,
        "alpha": Domain(0, 1, steps=True),
        "nobs": count(2, _MOST_NOBS, whole=True),
    }
    _terms = Terms("simulated test")
    _curve_points: ClassVar = 9

    def __post_init__(self, data: Data | None, block: int | None, time: Key) -> None:
        if (data is None) == (self.generate is None):
            raise ValueError("Give either data to resample or a function to generate samples.")
        if data is None and (block is not None or time is not None):
            raise ValueError("block and time apply to data, and not to generated samples.")
        if callable(data):
            raise TypeError("data is a function. Pass it by name, as generate=.")
        generate = self.generate if data is None else Resampler(data, block, time)
        if not callable(self.test) or not callable(generate):
            raise TypeError("test and generate must be functions.")
        read_number("n_sims", self.n_sims, count(100, 10**7, whole=True))
        read_number("null", self.null, REAL)
        read_number("seed", self.seed, count(0, whole=True))
        parameters = inspect.signature(generate).parameters
        if not parameters.keys() >= {"nobs", "rng"}:
            raise TypeError(f"generate must have parameters nobs and rng, not {list(parameters)}.")
        most = min(_MOST_NOBS, _MOST_VALUES // getattr(generate, "width", 1))
        domains = {**self._domains, "nobs": count(2, most, whole=True)}
        if "effect_size" not in parameters:
            domains["effect_size"] = Domain(optional=True)
        vars(self).update(generate=generate, _most=most, _domains=domains)
        super().__post_init__()

    @cached_property
    def _runs(self) -> dict[tuple[object, ...], Array]:
        """The p-values of recent runs. Those are deterministic, so this changes no result."""
        return {}

    @broadcasts
    def power(
        self,
        effect_size: Values | None = None,
        nobs: Values | None = None,
        alpha: Values | None = None,
        alternative: Alternative = "two-sided",
    ) -> float | Many:
        """Return the share of samples that the test rejects.

        Parameters
        ----------
        effect_size : float or array_like, optional
            Passed to `generate`. Leave it out if the samples hold their own.
        nobs : int or array_like
            The size of each sample.
        alpha : float or array_like
            The p-value at or below which the test rejects.
        alternative : {"two-sided", "larger", "smaller"}
            Passed to `test`, unless two-sided.

        Returns
        -------
        float or array_like

        Examples
        --------
        >>> from scipy import stats
        >>> arms = np.arange(30), np.arange(50) + 40
        >>> model = SimulatedPower(stats.ranksums, arms, n_sims=100)
        >>> model.power(nobs=10, alpha=0.05, alternative="smaller")
        1.0
        """
        return self.solve_power(effect_size, nobs, alpha, None, alternative)

    def _power(self, d: Design) -> Floats:
        return d.each(self._rejection_rate)

    def _rejection_rate(self, d: Design) -> float:
        pvalues = self._pvalues(d)
        if (share := np.isnan(pvalues).mean()) > 0.01:
            message = f"The test gave NaN on {share:.0%} of the samples of {d.nobs:.0f}."
            warn(f"{message} They count as no rejection.", UnreliableEstimateWarning)
        return np.mean(pvalues <= d.alpha)

    def _pvalues(self, d: Design, share: float = 1.0) -> Array:
        from joblib import Parallel, delayed
        from tqdm import tqdm

        if not self._is_solvable("effect_size") and d.effect_size is not None:
            raise ValueError(
                "effect_size cannot be set here, since the samples hold their own. Leave it out, "
                "or give generate= a function with a parameter effect_size."
            )
        n_sims = max(round(share * self.n_sims), 100)
        key, runs = (d.effect_size, d.nobs, d.alternative, n_sims), self._runs
        if (pvalues := runs.get(key)) is not None:
            return pvalues
        effect = {} if d.effect_size is None else {"effect_size": float(d.effect_size)}
        assert self.generate is not None
        draw = partial(self.generate, nobs=int(d.nobs), **effect)
        test = _on_side(self.test, d.alternative, draw)
        # Joblib takes tasks as workers come free, so the bar can count them as they go.
        starts = range(0, n_sims, _RUNS_A_TASK)
        bar = tqdm(starts, f"nobs={d.nobs:.0f}", leave=False, delay=2, disable=not self.progress)
        tasks = (
            delayed(_simulate)(draw, test, [int(self.seed), done], min(_RUNS_A_TASK, n_sims - done))
            for done in bar
        )
        pvalues = np.concatenate(Parallel(self.n_jobs)(tasks))
        if (undefined := np.isnan(pvalues)).any() and getattr(self.generate, "has_gaps", False):
            raise ValueError(
                "The pilot has missing values, and the test gives NaN on samples that hold them. "
                "Drop those rows, or have the test leave them out."
            )
        if undefined.all() and d.nobs >= 30:
            raise ValueError(f"The test gave NaN on every sample of {d.nobs:.0f}.")
        if len(runs) >= _REMEMBERED:
            runs.clear()
        runs[key] = pvalues
        return pvalues

    def _search(self, question: Question, unknown: str, d: Design) -> Floats | None:
        return None if unknown == "alpha" else d.each(partial(self._locate, unknown))

    def _locate(self, unknown: str, d: Design) -> float:
        side = -1 if unknown == "effect_size" and d.alternative == "smaller" else 1
        origin = self.null if unknown == "effect_size" else 0

        def curve(x: float, share: float) -> float:
            design = d.replace(**{unknown: np.float64(origin + side * x)})
            return float(np.mean(self._pvalues(design, share) <= d.alpha))

        if unknown == "nobs":
            return noisy_root(curve, d.power, min(32, self._most), 2, self._most, whole=True)
        effect = noisy_root(
            curve, d.power, _FIRST_EFFECT, _LEAST_EFFECT, 1 / _LEAST_EFFECT, whole=False
        )
        return origin + side * effect if effect > _LEAST_EFFECT else np.nan

    def _reason(self, question: Question, unknown: str, d: Design) -> str | None:
        if unknown == "alpha":
            return None
        span = f"up to nobs={self._most:,}" if unknown == "nobs" else "at any effect"
        return f"the simulated power does not cross {d.power:.6g} {span}."

    def _log_se(self, d: Design) -> Floats | None:
        if not isinstance(self.generate, Resampler):
            return None
        solved = d.is_complete("") & np.isfinite(d.nobs)
        return 2 * d.each(self._pilot_error, wanted=solved)

    @np.errstate(divide="ignore")
    def _variance_range(self, log_se: Floats) -> tuple[Floats, Floats]:
        # It is the effect that is normal, and one that may be zero needs endless data.
        return (1 + Z95 * log_se / 2) ** -2, np.maximum(1 - Z95 * log_se / 2, 0) ** -2.0

    def _pilot_error(self, d: Design) -> float:
        """Return the standard error of the pilot's effect, as a share of that effect."""
        assert isinstance(self.generate, Resampler)
        sides = 2 if d.alternative == "two-sided" else 1
        pvalues = np.nanquantile(self._pvalues(d), [0.5, 0.841]).clip(1e-300, 1 - 1e-9)
        middle, low = -ndtri(pvalues / sides)
        # Skewed data spread the statistic more than the null does.
        spread = max(middle - low, 1)
        mean = spread * ndtri(d.power) - ndtri(d.alpha / sides)
        return spread / mean * np.sqrt(d.nobs / self.generate.nobs)

    def _extras(self, d: Design) -> dict[str, Floats]:
        solved = d.is_complete("power") & np.isfinite(d.nobs + d.alpha)
        low, high = self._interval(d.apply(self._power, solved))
        if not self._is_solvable("effect_size"):
            return {"power_low": low, "power_high": high}
        level = d.each(self._level, wanted=solved)
        if np.any(invalid := self._interval(level)[0] > _MOST_LEVEL * d.alpha):
            warn(
                f"The test rejects {np.max(level, where=invalid, initial=0):.3g} of the samples at "
                f"effect_size={self.null:g}, which is more than alpha, so its power is overstated. "
                "Mend the test or, if no effect is another value, give that as null.",
                UnreliableEstimateWarning,
            )
        return {"power_low": low, "power_high": high, "true_alpha": level}

    def _level(self, d: Design) -> float:
        try:
            return np.mean(self._pvalues(d.replace(effect_size=np.float64(self.null))) <= d.alpha)
        except (ValueError, ArithmeticError):  # The generator cannot make the null.
            return np.nan

    def _interval(self, rate: Floats) -> tuple[Floats, Floats]:
        from statsmodels.stats.proportion import proportion_confint

        low, high = proportion_confint(rate * self.n_sims, self.n_sims, method="beta")
        return np.asarray(low), np.asarray(high)

    def _basis(self, question: Question) -> Basis:
        notes = [f"Each power is the share of {self.n_sims:,} samples (seed {self.seed}) rejected."]
        notes.append(
            Remark(f"true_alpha is that share at effect_size={self.null:g}, if that can be drawn.")
            if self._is_solvable("effect_size")
            else "The test's level was not checked, since the samples cannot be drawn at the null."
        )
        if isinstance(self.generate, Resampler):
            notes.append("The effect is the pilot's own, so a size is only as sure as that.")
        if len(getattr(self.generate, "arms", ())) > 1:
            notes.append("Each arm is resampled by itself, and has the size that is stated.")
        return Basis(notes, sampling="The study's data arise as the simulated samples do.")


def _on_side(
    test: Callable[..., object], alternative: Alternative, draw: Callable[..., object]
) -> Callable[..., object]:
    """Bind the test's side, in the words that it takes."""
    if alternative == "two-sided":
        return test
    from scipy import stats

    larger = alternative == "larger"
    # Kolmogorov's sides are those of the distribution function, which is less for larger values.
    if getattr(test, "func", test) in (stats.kstest, stats.ks_1samp, stats.ks_2samp):
        return partial(test, alternative="less" if larger else "greater")
    sample = draw(rng=np.random.default_rng(0))
    try:
        test(*sample if isinstance(sample, tuple) else [sample], alternative=alternative)
    except (ValueError, KeyError):
        return partial(test, alternative="greater" if larger else "less")
    return partial(test, alternative=alternative)


def _simulate(
    draw: Callable[..., object], test: Callable[..., object], seed: list[int], n_sims: int
) -> Array:
    """Run one task's simulations, on a stream that is the same whichever worker it falls to."""
    rng, pvalues = np.random.default_rng(seed), np.empty(n_sims)
    for position in range(n_sims):
        sample = draw(rng=rng)
        result = test(*sample) if isinstance(sample, tuple) else test(sample)
        pvalue = getattr(result, "pvalue", result)
        if isinstance(pvalue, np.ndarray) and pvalue.size == 1:
            pvalue = pvalue.item()
        if (
            type(pvalue) is bool
            or not isinstance(pvalue, (float, int, np.number))
            or pvalue < 0
            or pvalue > 1
        ):
            raise ValueError(
                f"The test must return one p-value from 0 to 1, not {result!r}. Wrap it in a "
                "function that picks the p-value out."
            )
        pvalues[position] = pvalue
    return pvalues
