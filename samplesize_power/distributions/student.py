"""The p-value of a t statistic."""

import numpy as np
from scipy.special import stdtr

from samplesize_power._types import Alternative, Floats


def t_pvalue(t: Floats, df: Floats, alternative: Alternative) -> Floats:
    """Return the chance of a t statistic at least as far out, on the side or sides stated."""
    if alternative == "two-sided":
        return 2 * stdtr(df, -np.abs(t))
    return stdtr(df, -t if alternative == "larger" else t)
