"""How a stated effect changes the variance of its own estimate in a generalised linear model.

A logit coefficient of 1 is harder to estimate than one of 0. A pilot's standard error belongs
to the coefficient that the pilot happened to show, so it is carried over to the stated one.
"""

import numpy as np

from samplesize_power._types import Array
from samplesize_power.pilots.fitted import Coefficient, project

_STEPS_A_SIDE = 16
_IRLS_STEPS = 25


def signal_curve(term: Coefficient) -> tuple[Array, Array] | None:
    """Tabulate each effect against the one that is as easy to detect at the pilot's variance.

    The table ends where larger effects stop being easier for a Wald test. It is None where the
    variance does not depend on the effect.
    """
    from scipy.interpolate import CubicSpline
    from statsmodels.genmod.families import Binomial

    family, x, others, mean, prior = term.family, term.x, term.others, term.mean, term.prior
    if family is None or np.ptp(family.weights(np.array([0.2, 0.6]))) < 1e-12:
        return None
    fitted = family.link(mean)

    def variance(predictor: Array) -> float:
        weights = prior * family.weights(family.link.inverse(predictor))
        return 1 / np.sum(weights * (x - project(x, others, weights)) ** 2)

    # The other coefficients move so as to keep what the pilot showed of them, such as its mean.
    unexplained = x - project(x, others, prior * family.weights(mean))

    def variance_at(effect: float) -> float:
        predictor = fitted + (effect - term.estimate) * unexplained
        for _ in range(_IRLS_STEPS):
            current = family.link.inverse(predictor)
            weights = prior * family.weights(current)
            if not np.all(np.isfinite(weights) & (weights >= 0)):
                return np.nan
            step = project((mean - current) * family.link.deriv(current), others, weights)
            length = np.sqrt(np.average(step**2, weights=weights)) / unit
            predictor = predictor + step / max(length, 1)
            if length < 1e-3:
                return variance(predictor)
        return np.nan

    # One unit is the change of the predictor that moves a typical mean by its own size.
    size = family.variance(mean) if isinstance(family, Binomial) else abs(mean)
    unit = float(np.median(abs(family.link.deriv(mean)) * size))
    fine, widest = unit / abs(unexplained).max(), 8 * unit / np.sqrt(np.mean(unexplained**2))
    grid = fine * np.sinh(np.linspace(0, np.arcsinh(widest / fine), _STEPS_A_SIDE + 1)[1:])
    with np.errstate(all="ignore"):
        table = {0.0: variance_at(0.0)}
        for side in (-1, 1):
            best = 0.0
            for effect in side * grid:
                table[effect] = variance_at(effect)
                if not (strength := effect**2 / table[effect]) > best:
                    break
                best = strength
    known = sorted(effect for effect, value in table.items() if 0 < value < np.inf)
    if len(known) < 4 or 0 not in known:
        raise ValueError("The model's link allows no other value of this coefficient to plan for.")
    log_ratio = CubicSpline(known, np.log(np.array([table[e] for e in known]) / variance(fitted)))
    effects = np.interp(np.arange(0, len(known) - 0.99, 1 / 32), np.arange(len(known)), known)
    signal = effects * np.exp(-log_ratio(effects) / 2)
    rising = slice(signal.argmin(), signal.argmax() + 1)
    return effects[rising], signal[rising]
