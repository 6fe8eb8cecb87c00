"""One trial: the chance that it adopts the treatment, its regret, and the best size for it."""

from collections.abc import Callable
from functools import cache
from math import ceil, sqrt

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri

from samplesize_power._types import Alternative, Floats
from samplesize_power.distributions.binomial import reaches
from samplesize_power.experiments.counts import win_chance
from samplesize_power.experiments.outcomes import effect_range, outcome_span, success_rates
from samplesize_power.solving.certified import first_whole
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import where

#: A search checks every size that may fail, up to this many; of more, it checks an even spread.
_MOST_SIZES = 2000


def arm_size(d: Design) -> Floats:
    """Return the size of each arm. It is real with `std`, but an odd person out joins neither."""
    return d.nobs // 2 if d.std is None else np.minimum(d.nobs / 2, d.population // 2)


def rejection_chance(d: Design, handicap: int = 0) -> Floats:
    """Return the chance that the test rejects, which for a one-sided test is to adopt."""
    if d.alternative != "two-sided":
        return _tail(d, d.alternative == "larger", handicap)
    d = d.replace(alpha=d.alpha / 2)
    return np.minimum(_tail(d, True, handicap) + _tail(d, False, handicap), 1.0)


def _tail(d: Design, upper: bool, handicap: int = 0) -> Floats:
    if d.std is not None:
        shift = d.effect_size * np.sqrt(arm_size(d) / 2) / d.std
        return ndtr((shift if upper else -shift) + ndtri(d.alpha))

    def exact(row: Design) -> float:
        control, treatment = success_rates(row)[:: 1 if upper else -1]
        return win_chance(int(row.nobs // 2), control, treatment, -ndtri(row.alpha), handicap)

    return d.each(exact)


def trial_regret(d: Design, alternative: Alternative = "larger") -> Floats:
    """Return the size of the effect times the expected number of people on the worse arm."""
    upper = alternative != "smaller"
    adopt = _tail(d.replace(alpha=d.alpha / 2) if alternative == "two-sided" else d, upper)
    wrong = where((d.effect_size > 0) == upper, 1 - adopt, adopt)
    per_arm = arm_size(d)
    return abs(d.effect_size) * (per_arm + (d.population - 2 * per_arm) * wrong)


def sufficient_nobs(d: Design) -> float:
    """Return the first size from which all larger trials with 0/1 outcomes have the power."""
    most = int(d.population // 2)

    def suffices(per_arm: int, handicap: int = 0) -> bool:
        return reaches(rejection_chance(d.replace(nobs=2 * per_arm), handicap), d.power)

    if not suffices(most):
        return np.nan
    fails = _first(suffices, most) - 1
    if d.alpha == 0.5 and d.alternative != "two-sided":
        return 2 * (fails + 1)
    # Successes are whole numbers, so power can dip as the size grows. No dip costs more than one
    # success, so all sizes suffice from the first that does with one to spare.
    safe = max(_first(lambda per_arm: suffices(per_arm, handicap=1), most), fails + 1)
    while safe - fails > 1:
        checks = min(_MOST_SIZES, 2e6 / sqrt(safe))
        stride = ceil((safe - fails) / checks)
        fails = next((m for m in range(safe - stride, fails, -stride) if not suffices(m)), fails)
        safe = fails + 1 + (safe - fails - 1) % stride
    return 2 * safe


def least_regret_nobs(d: Design) -> float:
    """Return the size of least regret for one known effect."""
    return _cheapest(lambda nobs: float(trial_regret(d.replace(nobs=nobs))), d.population)


def minimax_nobs(d: Design) -> float:
    """Return the size whose worst regret, over effects up to `max_effect`, is least."""
    return _cheapest(lambda nobs: worst_regret(d.replace(nobs=nobs)), d.population)


def worst_regret(d: Design) -> float:
    """Return the largest regret of one trial over the effects of either sign."""
    allowed = effect_range(d)
    limit = d.get("max_effect", outcome_span(d.std))
    ends = [min(allowed.high, limit)]
    if d.baseline is not None:
        ends.append(max(allowed.low, -limit))
    return max(_worst_towards(float(end), d) for end in ends if end)


def _worst_towards(end: float, d: Design) -> float:
    # Regret peaks near one standard error, dips, and then rises to the largest effect.
    rate = 0.5 if d.baseline is None else d.baseline
    std = sqrt(rate * (1 - rate) + 1 / d.nobs) if d.std is None else d.std
    shares = np.geomspace(min(2 * std / sqrt(d.nobs) / abs(end), 1) / 8, 1, 24)
    regrets = np.asarray(trial_regret(d.replace(effect_size=end * shares)))
    worst = regrets.max()
    for peak in np.flatnonzero(np.diff(np.sign(np.diff(regrets))) < 0):
        refined = minimize_scalar(
            lambda share: -trial_regret(d.replace(effect_size=end * share)),
            bounds=(shares[peak], shares[peak + 2]),
            options={"xatol": 1e-6 * shares[peak]},
        )
        worst = max(worst, -refined.fun)
    return worst


def _cheapest(cost: Callable[[int], float], population: float) -> int:
    """Minimise over even sizes. The regret of taking the leader is convex in the size."""
    cost = cache(cost)
    return 2 * _first(lambda m: cost(2 * m + 2) >= cost(2 * m), int(population // 2))


def _first(holds: Callable[[int], bool], most: int) -> int:
    """Find a number from 1 on where a condition turns true, or else return `most`."""
    return int(np.fmin(first_whole(holds, 1, most - 1), most))
