import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samplesize_power as ssp
from benchmarks import oracle


def log_floats(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


@pytest.mark.parametrize(
    ("effect", "nobs", "alpha"),
    [(-2, 10, 0.05), (-3, 2, 1e-10), (-1e-4, 1e9, 1e-10), (0.1, 3, 1e-9), (3000, 2, 1e-4)],
)
def test_far_tails_of_t_match_mpmath(effect, nobs, alpha):
    expected = oracle.t_power(effect * nobs**0.5, nobs - 1, alpha, "larger")
    power = ssp.TTestPower().power(effect, nobs, alpha, alternative="larger")
    assert power == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("df_num", "df_denom", "alpha"), [(2, 1e12, 0.01), (20, 1e9, 0.01), (1, 2.01, 1e-40)]
)
def test_f_matches_mpmath_where_scipy_slips(df_num, df_denom, alpha):
    power = ssp.FTestPowerF2().power(12 / (df_num + df_denom + 1), df_num, df_denom, alpha)
    assert power == pytest.approx(oracle.f_power(12, df_num, df_denom, alpha), rel=1e-10, abs=0)


@given(log_floats(-30, 30), log_floats(-3, 18), log_floats(-99, -1e-3), st.integers(2, 10**5))
def test_power_is_never_nan_nor_under_alpha(effect, extra, alpha, groups):
    powers = [
        ssp.TTestPower().power(effect, 2 + extra, alpha),
        ssp.TTestPower().power(effect, 2 + extra, alpha, alternative="larger"),
        ssp.FTestAnovaPower().power(effect, groups + 1 + extra, alpha, groups),
        ssp.GofChisquarePower().power(effect, 1 + extra, alpha, groups),
    ]
    assert alpha * (1 - 1e-6) <= np.min(powers) <= np.max(powers) <= 1
    assert (
        0 <= ssp.TTestPower().power(effect, 2 + extra, alpha, None, "smaller") <= alpha * 1.000001
    )
