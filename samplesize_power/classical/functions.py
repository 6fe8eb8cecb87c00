"""The functions of ``statsmodels.stats.power`` whose t and F tails fail there in far corners."""

from __future__ import annotations

# These three are right as they are, so they are only passed on.
from statsmodels.stats.power import normal_power as normal_power
from statsmodels.stats.power import normal_power_het as normal_power_het
from statsmodels.stats.power import normal_sample_size_one_tail as normal_sample_size_one_tail

from samplesize_power._types import Alternative, Many, Values
from samplesize_power.classical.anova import FTestAnovaPower
from samplesize_power.classical.f_test import FTestPower, FTestPowerF2
from samplesize_power.classical.t_test import TTestPower

_T, _ANOVA, _F, _F2 = TTestPower(), FTestAnovaPower(), FTestPower(), FTestPowerF2()


def ttest_power(
    effect_size: Values,
    nobs: Values,
    alpha: Values,
    df: Values | None = None,
    alternative: Alternative = "two-sided",
) -> float | Many:
    """Return the power of a t test on one sample.

    Parameters
    ----------
    effect_size, nobs, alpha, df, alternative
        As in `TTestPower.power`.

    Returns
    -------
    float or array_like

    Examples
    --------
    >>> ttest_power(0.5, 34, 0.05).round(3)
    0.808
    """
    return _T.power(effect_size, nobs, alpha, df, alternative)


def ftest_anova_power(
    effect_size: Values, nobs: Values, alpha: Values, k_groups: Values = 2, df: None = None
) -> float | Many:
    """Return the power of a balanced one-way analysis of variance.

    Parameters
    ----------
    effect_size, nobs, alpha, k_groups
        As in `FTestAnovaPower.solve_power`.
    df
        Ignored, as it is in statsmodels.

    Returns
    -------
    float or array_like

    Examples
    --------
    >>> ftest_anova_power(0.25, 180, 0.05, k_groups=4).round(3)
    0.804
    """
    return _ANOVA.power(effect_size, nobs, alpha, k_groups)


def ftest_power(
    effect_size: Values, df2: Values, df1: Values, alpha: Values, ncc: Values = 1
) -> float | Many:
    """Return the power of an F test, for Cohen's f.

    Parameters
    ----------
    effect_size : float or array_like
        Cohen's f.
    df2, df1 : float or array_like
        The residual degrees of freedom, and the number of restrictions.
    alpha, ncc : float or array_like
        As in `FTestPowerF2.solve_power`.

    Returns
    -------
    float or array_like

    Examples
    --------
    >>> ftest_power(0.4, 70, 3, 0.05).round(3)
    0.811
    """
    return _F.power(effect_size, df2, df1, alpha, ncc)


def ftest_power_f2(
    effect_size: Values, df_num: Values, df_denom: Values, alpha: Values, ncc: Values = 1
) -> float | Many:
    """Return the power of an F test, for Cohen's f squared.

    Parameters
    ----------
    effect_size, df_num, df_denom, alpha, ncc : float or array_like
        As in `FTestPowerF2.solve_power`.

    Returns
    -------
    float or array_like

    Examples
    --------
    >>> ftest_power_f2(0.16, 3, 70, 0.05).round(3)
    0.811
    """
    return _F2.power(effect_size, df_num, df_denom, alpha, ncc)
