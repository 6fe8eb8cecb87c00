import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from samplesize_power.distributions.looks import Walk, crossings


@pytest.mark.parametrize("first", [0.001, 0.5, 0.999])
def test_two_looks_match_direct_integration(first):
    drift, step = 1.5, 1 - first

    def reaches(z):
        needed = (2 - z * np.sqrt(first) - drift * step) / np.sqrt(step)
        return stats.norm.pdf(z - drift * np.sqrt(first)) * stats.norm.sf(needed)

    expected = integrate.quad(reaches, -1, 2.5, points=[2], epsabs=1e-12)[0]
    assert_allclose(crossings([first, 1], [-1, 2], [2.5, 2], drift)[1, 1], expected, atol=1e-9)


def test_a_symmetric_walk_stays_positive_as_sparre_andersen_says():
    looks = 12
    left = 1 - crossings(range(1, looks + 1), [0] * looks, [np.inf] * looks, 0)[:, 0].cumsum()
    steps = np.arange(1, looks + 1)
    assert_allclose(left, stats.binom.pmf(steps, 2 * steps, 0.5), 1e-7)


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=6), st.floats(-50, 50))
def test_every_study_stops_somewhere(steps, drift):
    early = len(steps) - 1
    chances = crossings(np.cumsum(steps), [-1] * early + [0], [3] * early + [0], drift)
    assert chances.sum() == pytest.approx(1, abs=1e-7)


@given(st.floats(-12, -0.7), st.floats(0, 3))
def test_quantiles_invert_their_tails(exponent, drift):
    walk, chance = Walk([0.5, 1], drift), 10**exponent
    walk.go_on((-3, -0.2), (0.2, 3))
    assert walk.above(walk.quantile(chance, 1)) == pytest.approx(chance, rel=1e-6)
    assert walk.below(walk.quantile(chance, -1)) == pytest.approx(chance, rel=1e-6)
    inner = walk.inner_quantile(chance, 9)
    assert walk.below(inner) - walk.below(-inner) == pytest.approx(chance, rel=1e-5, abs=1e-15)
