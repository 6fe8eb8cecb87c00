"""Power averaged over random covariates, which by chance are out of balance between the groups."""

from collections.abc import Callable

import numpy as np

from samplesize_power._types import Array, Floats
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import anywhere, clip, where

#: Nodes of Gauss's rule. They give a power to 1e-6 from 10 degrees of freedom on, else 1e-4.
_ORDER = 8
#: The share varies by about 2 k / df². With k / df² under this, its mean gives a power to 1e-6.
_STEADY = 1e-6


def count_covariates(d: Design) -> Floats:
    """Return a design's `n_covariates`: by default one, if its `r2` says that there are any."""
    return where(d.r2 > 0, 1.0, 0.0) if d.n_covariates is None else d.n_covariates


def over_covariates(
    power: Callable[[Floats], Floats], df_num: Floats, df_denom: Floats, n_covariates: Floats
) -> Floats:
    """Average the power of an analysis of covariance over its normal covariates.

    Given the covariates, the test has a share of the noncentrality that it would have if they were
    in exact balance. That share is Beta((df_denom + df_num) / 2, n_covariates / 2). R's
    Superpower and pwrss put 1 for `df_num` there, which understates the power of three or more
    groups by up to a few thousandths.

    Parameters
    ----------
    power : callable
        Gives the power at a share, which has a first axis for the nodes and a second for the
        designs. For an F test it is ``f_power(share * noncentrality, df_num, df_denom, alpha)``.
    df_num, df_denom : float or ndarray
        The test's degrees of freedom, with the covariates' taken off.
    n_covariates : float or ndarray
        Their number, which may be 0.
    """
    steady = 1 / (1 + n_covariates / (df_denom + df_num))
    if not anywhere(varies := n_covariates > _STEADY * df_denom**2):
        return power(steady)
    lost, weights = _beta_rule(n_covariates / 2, (df_denom + df_num) / 2)
    mean = (weights * power(np.where(varies, 1 - lost, steady))).sum(axis=0)
    return clip(mean[0] if len(mean) == 1 else mean, 0.0, 1.0)


def _beta_rule(a: Floats, b: Floats) -> tuple[Array, Array]:
    """Return Gauss's nodes and weights for Beta(a, b), by Golub and Welsch's eigenvalues."""
    # The terms of the law's continued fraction, whose sums and products are the Jacobi matrix.
    n, total = np.arange(_ORDER)[:, None], a + b
    odd = (a + n) / (total + 2 * n) * (total + n - 1) / (total + 2 * n - 1)
    even = n / (total + 2 * n - 1) * (b + n - 1) / (total + 2 * n - 2)
    odd[0], even[0] = a / total, 0
    matrix, k = np.zeros((odd.shape[1], _ORDER, _ORDER)), np.arange(_ORDER)
    matrix[:, k, k], matrix[:, k[1:], k[:-1]] = (odd + even).T, np.sqrt(odd[:-1] * even[1:]).T
    nodes, vectors = np.linalg.eigh(np.nan_to_num(matrix))
    return nodes.T, vectors[:, 0].T ** 2
