import numpy as np
import pytest
from scipy import linalg
from statsmodels.tsa.arima_process import arma_acf, arma_pacf
from statsmodels.tsa.stattools import pacf_yw

from samplesize_power.dependence.serial import autoregression, blocks
from samplesize_power.dependence.serial.autoregression import LAG
from samplesize_power.dependence.serial.tuning import LAGS

FILTER = [1, -0.5, 0.3, -0.4]
PARTIALS = arma_pacf(FILTER, [1], LAGS + 1)[1:, None]


def effective_size(partials, exponent, size):
    gains = autoregression.information(partials)
    return 1 + gains[:-1].sum() + autoregression.information_beyond(gains[-1], exponent, size)[0]


def best_linear_size(acf):
    return linalg.solve_toeplitz(acf, np.ones(len(acf))).sum()


@pytest.mark.parametrize("columns", [1, 40])
@pytest.mark.parametrize("n", [1600, 20000])
def test_partials_from_summaries_agree_with_statsmodels_at_every_scale(n, columns):
    values = np.random.default_rng(0).normal(size=(n, columns)).cumsum(axis=0)
    summary = blocks.summarise(blocks.centre(values))
    for scale in range(3):
        sums = values[:, -1].reshape(-1, 4**scale).sum(axis=1)
        partials = autoregression.yule_walker(summary.products[:, scale])[:, -1]
        assert partials == pytest.approx(pacf_yw(sums, LAGS, "mle")[1:], abs=1e-5)


def test_autocorrelations_agree_with_statsmodels():
    assert autoregression.acf(PARTIALS)[:, 0] == pytest.approx(arma_acf(FILTER, [1], LAGS + 1))


@pytest.mark.parametrize("size", [LAGS, 300])
def test_the_effective_size_is_that_of_generalised_least_squares(size):
    expected = best_linear_size(arma_acf(FILTER, [1], size))
    assert effective_size(PARTIALS, 0.0, size) == pytest.approx(expected)


@pytest.mark.parametrize("d", [0.1, 0.4])
def test_long_memory_is_carried_past_the_last_lag(d):
    lags = np.arange(1, 3000)
    acf = np.cumprod([1, *(lags - 1 + d) / (lags - d)])  # fractionally integrated noise
    assert effective_size(d / (LAG - d), d, 3000) == pytest.approx(best_linear_size(acf), rel=0.02)
