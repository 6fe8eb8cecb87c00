"""What a planned record pays in power for estimating its own variance.

Its degrees of freedom are random, and few cost more power than many gain. Faint memory costs
most, since a record cannot tell it from long memory. A pilot does not show that price, so it was
simulated: ``python -m benchmarks.power_df`` prints the table below.
"""

from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats, Integers

SIZES: Array = 2.0 ** np.arange(2.0, 13)
FACTORS = np.array([0.2, 0.4, 0.7, 1, 1.07, 1.15, 1.35, 1.8, 2.5, 4, 7, 12])
#: The degrees of freedom of the t test that has the same power as the test of an AR(1) record's
#: mean. A row is an effective size, or the size if that is less. A column is an inflation factor.
_DF = np.array(
    [
        [1.3, 1.4, 1.7, 1.9, 1.9, 2.0, 2.1, 2.3, 2.9, 3.0, 2.7, 2.8],
        [1.3, 1.5, 1.7, 1.9, 2.1, 2.1, 2.5, 3.2, 3.5, 3.5, 3.4, 3.8],
        [1.9, 2.0, 2.5, 2.9, 3.1, 3.4, 4.1, 4.5, 3.9, 3.5, 4.6, 6.6],
        [3.2, 3.1, 3.7, 4.8, 5.3, 5.7, 6.3, 4.3, 3.8, 4.3, 7.7, 14],
        [4.9, 4.7, 4.8, 6.3, 6.6, 6.4, 5.8, 4.4, 4.2, 6.4, 13, 25],
        [8.9, 9.7, 7.4, 8.6, 8.5, 7.5, 5.7, 4.4, 5.5, 10, 29, 58],
        [15, 19, 13, 10, 9.2, 7.2, 4.9, 5.4, 11, 18, 63, 156],
        [25, 36, 31, 16, 11, 8.0, 5.2, 9.1, 22, 56, 165, 200],
        [40, 60, 81, 37, 19, 9.3, 7.3, 32, 43, 187, 200, 200],
        [71, 95, 145, 95, 44, 16, 14, 120, 85, 170, 200, 200],
        [142, 183, 159, 200, 200, 32, 76, 132, 200, 200, 200, 200],
    ]
)


def power_df(effective: Floats, factor: Floats) -> Floats:
    """Return the degrees of freedom that give the power of a record's own test.

    The record is worth `effective` values, and has `factor` times as many. Outside the table,
    the degrees of freedom are in proportion to the effective size.
    """
    size = effective * np.minimum(factor, 1)
    (row, down), (column, across) = _place(SIZES, size), _place(FACTORS, factor)
    upper, lower = (
        (1 - across) / _DF[i, column] + across / _DF[i, column + 1] for i in (row, row + 1)
    )
    outside = size / np.clip(size, SIZES[0], SIZES[-1])
    return np.maximum(outside / ((1 - down) * upper + down * lower), 1)


def _place(knots: Array, values: Floats) -> tuple[Integers, Floats]:
    """Return the knot below each value, and the share of the way to the next on a log scale."""
    below = knots[1:-1].searchsorted(values)
    share = np.log(values / knots[below]) / np.log(knots[below + 1] / knots[below])
    return below, np.clip(share, 0, 1)


def most_df(df: Floats, effective: Floats, factor: Floats, growth: Floats) -> Floats:
    """Return the most degrees of freedom for the power of a record `growth` times the pilot.

    They are the pilot's in proportion, and fall toward those of the table's shortest record. A
    pilot with fewer than an AR(1) record could count on has more intricate memory. A new record's
    then vary more, and count as down to half.
    """
    share = np.clip(df / power_df(effective, factor), 1 / 2, 1)
    return np.maximum(df * share * growth + _DF[0, -1] * np.maximum(1 - growth, 0), 1)


def contrast_df(df: Floats, own: Floats, of_mean: Floats) -> Floats:
    """Return the df for the power of a contrast, from the `df` for that of the record's mean.

    A short stretch has more degrees of freedom of its `own` than the mean has, until it grows.
    """
    return np.maximum(df * np.maximum(own / of_mean, 1), 1)


def unseen_memory(df: Floats, effective: Floats, growth: Floats) -> Floats:
    """Return the factor by which a plan for `growth` times the pilot raises its variance.

    A short pilot misses memory more often than it invents it. The first term turns the median of
    a variance with `df` into its mean. The second is the bias of an AR(1) fit to a pilot worth
    `effective` values. Both count as far as the planned record outgrows the pilot.
    """
    return (1 + 1 / df + 3 / effective) ** np.maximum(1 - 1 / growth, 0)


class PilotNoise(NamedTuple):
    """A pilot's noise: its degrees of freedom, its effective size and its inflation factor."""

    df: Floats
    effective: Floats
    factor: Floats

    def price(self, growth: Floats) -> tuple[Floats, Floats]:
        """Return the df that give the power of `growth` times the pilot, and `unseen_memory`."""
        df, effective, factor = self
        most = np.minimum(power_df(effective * growth, factor), most_df(*self, growth))
        return most, unseen_memory(df, effective, growth)
