import numpy as np
import pytest
from scipy import stats

from samplesize_power import CorrelationExactPower, CorrelationFisherPower

# (rho, null, nobs, power) at a two-sided alpha of 0.05, computed with mpmath.
REFERENCE = [
    (0.7615941559557649, 0, 4, 0.2139925051),
    (-0.9708482865223065, 0.6, 4, 0.9726397849),
    (-0.999, -0.999, 4, 0.05),
    (0.7616786280962913, 0.999, 4, 0.9477029848),
    (0.9795447146082477, 0, 4.500000001, 0.926092237),
    (0.999, 0.998, 4.500000001, 0.06474711718),
    (0.6717750016772912, -0.9, 4.500000001, 0.9551065997),
    (0.44803801277754, 0, 7.3, 0.1800464342),
    (-0.5764520869949313, 0.6, 7.3, 0.8786820691),
    (-0.999, -0.999, 7.3, 0.05),
    (0.9852146064519431, 0.999, 7.3, 0.8531913309),
    (0.4928826818914809, 0, 29.9, 0.8132520645),
    (0.9983504292816061, 0.998, 29.9, 0.07849617397),
    (-0.7316916438914374, -0.9, 29.9, 0.8101793783),
    (0.1867641298325227, 0, 31, 0.1718823964),
    (0.1625423329842834, 0.6, 31, 0.8129533998),
    (-0.999, -0.999, 31, 0.05),
    (0.9971212383134955, 0.999, 31, 0.8076917622),
    (0.1600025537314525, 0, 304, 0.8008723995),
    (0.9981119129951649, 0.998, 304, 0.07905874286),
    (-0.8644853191186475, -0.9, 304, 0.8004006396),
    (0.010001166867537591, 0, 10000.0, 0.1700803776),
    (0.5817758637248941, 0.6, 10000.0, 0.7995900418),
    (-0.999, -0.999, 10000.0, 0.05),
    (0.998942423892072, 0.999, 10000.0, 0.7995773407),
    (0.0008854376462684089, 0, 10000000.0, 0.7995569113),
    (0.9980006317234815, 0.998, 10000000.0, 0.07909753325),
    (-0.8998316326763189, -0.9, 10000000.0, 0.7995568954),
]


@pytest.mark.parametrize(("rho", "null", "nobs", "power"), REFERENCE)
def test_power_matches_the_reference(rho, null, nobs, power):
    assert CorrelationExactPower(null).power(rho, nobs, 0.05) == pytest.approx(power, abs=1e-9)


def test_the_reference_in_one_call():
    rho, null, nobs, power = np.transpose(REFERENCE)
    assert CorrelationExactPower(null).power(rho, nobs, 0.05) == pytest.approx(power, abs=1e-9)


def test_sizes_match_the_reference():
    nobs = CorrelationExactPower().solve_power([0.1, 0.16, 0.3, 0.5, 0.7, 0.9], None, 0.05, 0.8)
    expected = [781.63347, 303.3383266, 83.92920747, 28.05003822, 12.53873943, 5.858774015]
    assert nobs == pytest.approx(expected, rel=1e-8)


def test_four_pairs():
    assert CorrelationExactPower().power(0.9, 4, 0.05) == pytest.approx(0.435990872, abs=1e-9)


def sample_correlations(rho, nobs):
    x, noise = np.random.default_rng(0).standard_normal((2, 40_000, nobs))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


@pytest.mark.parametrize(("alternative", "side"), [("larger", "greater"), ("smaller", "less")])
def test_one_sided_power_is_the_rejection_rate(alternative, side):
    pvalues = stats.pearsonr(*sample_correlations(0.3, 9), alternative=side, axis=1).pvalue
    power = CorrelationExactPower().power(0.3, 9, 0.1, alternative)
    assert power == pytest.approx(np.mean(pvalues < 0.1), abs=0.006)


def test_margin_is_half_the_central_range():
    r = stats.pearsonr(*sample_correlations(0.6, 12), axis=1).statistic
    margin = CorrelationExactPower().solve_precision(nobs=12, alpha=0.1, effect_size=0.6)
    assert margin == pytest.approx(np.ptp(np.quantile(r, [0.05, 0.95])) / 2, rel=0.015)


def test_fisher_agrees_on_large_samples():
    design = {"effect_size": 0.51, "alpha": 1e-6, "power": 0.9}
    exact = CorrelationExactPower(0.5, controls=2).solve_power(**design)
    fisher = CorrelationFisherPower(0.5, controls=2).solve_power(**design)
    assert exact == pytest.approx(fisher, rel=1e-4)
