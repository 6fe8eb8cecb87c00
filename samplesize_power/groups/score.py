"""The score test of two proportions, whose variance is that of the likeliest null rates."""

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.solving.elementwise import anywhere, clip, where


def score_statistic(
    p1: Floats, p2: Floats, nobs1: Floats, nobs2: Floats, null: Floats, relative: bool
) -> tuple[Floats, Floats]:
    """Return the statistic's numerator, and its standard error under the null.

    The null is ``p1 = p2 + null`` or, if `relative`, ``p1 = p2 * (1 + null)``.
    """
    share = nobs1 / (nobs1 + nobs2)
    if not anywhere(null != 0):
        pooled = share * p1 + (1 - share) * p2
        return p1 - p2, np.sqrt(np.abs(pooled * (1 - pooled)) * (1 / nobs1 + 1 / nobs2))
    slope, gap = (1 + null, 0.0) if relative else (1.0, null)
    control = (_at_ratio if relative else _at_difference)(p1, p2, share, null)
    treated = slope * control + gap
    variance = treated * (1 - treated) / nobs1 + slope**2 * control * (1 - control) / nobs2
    return p1 - slope * p2 - gap, np.sqrt(np.abs(variance))


def _at_ratio(p1: Floats, p2: Floats, share: Floats, null: Floats) -> Floats:
    """Return the control's likeliest rate under a relative null: a quadratic's lesser root."""
    first, second = (1 + null) * (share + (1 - share) * p2), 1 - share + share * p1
    # As a sum of squares, the discriminant keeps its digits at rates close to 1.
    discriminant = (first - second) ** 2 + 4 * (1 + null) * share * (1 - share) * (1 - p1) * (
        1 - p2
    )
    return 2 * (share * p1 + (1 - share) * p2) / (first + second + np.sqrt(discriminant))


def _at_difference(p1: Floats, p2: Floats, share: Floats, null: Floats) -> Floats:
    """Return the control's likeliest rate under a null difference: a cubic's middle root."""
    # With a rare outcome the two lesser roots nearly meet, and the trigonometric formula loses
    # their digits. So count the rarer outcome, and divide the largest root out.
    common = share * p1 + (1 - share) * p2 > 0.5
    p1, p2, null = where(common, 1 - p1, p1), where(common, 1 - p2, p2), where(common, -null, null)
    pooled, control = share * p1 + (1 - share) * p2, (1 - share) * p2
    square = (2 - share) * null - 1 - pooled
    linear = ((1 - share) * null - 1 - 2 * control) * null + pooled
    constant = control * null * (1 - null)

    radius = np.sqrt(square**2 - 3 * linear) / 3
    cosine = (square * linear / 6 - (square / 3) ** 3 - constant / 2) / radius**3
    largest = 2 * radius * np.cos(np.arccos(clip(cosine, -1.0, 1.0)) / 3) - square / 3
    product = -constant / largest
    half_sum = (linear - product) / (2 * largest)
    middle = half_sum + np.sqrt(abs(half_sum**2 - product))
    return where(common, 1 - middle, middle)
