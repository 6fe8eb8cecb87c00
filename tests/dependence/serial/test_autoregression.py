import numpy as np
import pytest
from statsmodels.tsa.arima_process import arma_acf, arma_pacf
from statsmodels.tsa.stattools import pacf_burg

from samplesize_power.dependence.serial import autoregression, blocks

FILTER = [1, -0.5, 0.3, -0.4]
Z = np.arctanh(arma_pacf(FILTER, [1], 6)[1:, None])


@pytest.mark.parametrize("columns", [1, 40])
def test_burg_from_summaries_agrees_with_statsmodels_at_every_scale(columns):
    values = np.random.default_rng(0).normal(size=(400, columns)).cumsum(axis=0)
    summary = blocks.summarise(blocks.centre(values))
    for scale, order in enumerate([32, 20, 8]):
        sums = values[:, -1].reshape(-1, 4**scale).sum(axis=1)
        partials = autoregression.burg(summary.products[:, scale], summary.ends[:, :, scale], order)
        assert partials[:order, -1] == pytest.approx(pacf_burg(sums, order)[0][1:], abs=1e-6)


def test_autocorrelations_agree_with_statsmodels():
    assert autoregression.acf(Z, 50)[:, 0] == pytest.approx(arma_acf(FILTER, [1], 51))


def test_the_long_run_line_agrees_with_the_sums_that_define_it():
    acf = arma_acf(FILTER, [1], 500)
    expected = 2 * acf.sum() - 1, 2 * acf @ np.arange(500)
    assert np.ravel(autoregression.long_run(Z)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 7, 300])
def test_the_variance_of_a_sum_is_exact_for_a_first_order_process(size):
    line = autoregression.long_run(np.arctanh([[0.95]]))
    expected = (0.95 ** abs(np.subtract.outer(range(size), range(size)))).sum()
    assert autoregression.sum_variance(*line, np.array(size)) == pytest.approx(expected)
