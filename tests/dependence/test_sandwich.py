import numpy as np
import pytest
import statsmodels.api as sm

from samplesize_power.dependence.sandwich import log_variance_se, sandwich

RNG = np.random.default_rng(0)


def test_rows_give_hc2():
    exog = sm.add_constant(RNG.lognormal(size=40))
    results = sm.OLS(RNG.normal(size=40), exog).fit(cov_type="HC2")
    weights = np.linalg.pinv(exog)
    parts = sandwich(weights[1] * results.resid, np.diag(exog @ weights))
    assert parts.sum() == pytest.approx(results.bse[1] ** 2)


@pytest.mark.parametrize("draw", [RNG.standard_normal, RNG.standard_exponential])
def test_the_error_of_a_log_variance_is_its_spread(draw):
    values = draw((2000, 500))
    found = log_variance_se((values - values.mean(axis=0)) ** 2, 1999)
    assert np.mean(found) == pytest.approx(np.log(values.var(axis=0)).std(), rel=0.08)


def test_a_row_counts_as_its_repeats():
    parts, repeats = RNG.lognormal(0, 2, 30), RNG.integers(1, 9, 30)
    listed = log_variance_se(parts.repeat(repeats), 100)
    assert log_variance_se(parts * repeats, 100, repeats=repeats) == pytest.approx(listed)
