import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from samplesize_power import CoverageBound, NoSolutionError, fill_distance


@pytest.mark.parametrize(
    ("dim", "margin", "plain_net"),
    [(1, 0.05, 105), (2, 0.1, 1216), (3, 0.2, 3628), (5, 0.3, 69878)],
)
def test_tighter_than_halving_the_ball_at_each_face(dim, margin, plain_net):
    plan = CoverageBound(dim).plan(margin=margin, alpha=0.05)
    assert plan.nobs <= plain_net
    assert plan.kind == "guaranteed"


@pytest.mark.parametrize("margin", [0.02, 0.05, 0.13, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("alpha", [1e-6, 0.05, 0.5])
def test_guarantee_against_the_exact_law_on_a_line(margin, alpha):
    n = CoverageBound(1).plan(margin=margin, alpha=alpha).nobs
    # Inclusion and exclusion over the two end gaps, at most r, and the inner ones, at most 2r.
    with mpmath.workdps(60):
        covered = sum(
            (-1) ** (ends + inner)
            * mpmath.binomial(2, ends)
            * mpmath.binomial(n - 1, inner)
            * max(1 - (ends + 2 * inner) * mpmath.mpf(margin), 0) ** n
            for ends in range(3)
            for inner in range(min(n, 30))
        )
    assert 1 - covered <= alpha


@pytest.mark.parametrize(("dim", "margin"), [(2, 0.2), (2, 0.55), (3, 0.5)])
def test_guarantee_by_simulation(dim, margin):
    nobs, rng = CoverageBound(dim).plan(margin=margin, alpha=0.3).nobs, np.random.default_rng(0)
    holes = [fill_distance(rng.random((nobs, dim)), (0, 1)).upper for _ in range(60)]
    assert np.mean(np.greater(holes, margin)) <= 0.3


@example(4, 0.5, 0.5)
@given(st.integers(1, 8), st.floats(1e-3, 0.5), st.floats(1e-9, 0.5))
def test_round_trip(dim, margin, alpha):
    bound = CoverageBound(dim)
    nobs = bound.solve_precision(margin, None, alpha)
    assert_allclose(bound.solve_precision(None, nobs, alpha), margin, 1e-6)
    assert_allclose(bound.solve_precision(margin, nobs), alpha, 1e-6)


def test_wider_margins_never_need_more():
    nobs = CoverageBound(2).solve_precision(np.geomspace(0.05, 2, 150), alpha=0.05)
    assert np.all(np.diff(nobs) <= 1e-9 * nobs[1:])
    assert nobs[-1] == 1


def test_astronomical_sizes_are_refused():
    with pytest.raises(NoSolutionError, match="more than 1e"):
        CoverageBound(100).solve_precision(0.3, alpha=0.05)


def test_dimensions_broadcast():
    nobs = CoverageBound(pd.Series({"a": 1, "b": 30})).solve_precision(0.3, alpha=0.05)
    assert_allclose(nobs, [CoverageBound(d).solve_precision(0.3, alpha=0.05) for d in (1, 30)])


@pytest.mark.parametrize("options", [{"dim": 0}, {"dim": 2.5}, {"dim": 2, "dependence": 3}])
def test_bad_input(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        CoverageBound(**options)


@pytest.mark.parametrize("dim", [12, 22, 40])
def test_a_plan_reaches_its_margin_where_the_bound_is_level(dim):
    margins = np.array([0.7, 0.91, 1.3])
    assert (CoverageBound(dim).plan(margin=margins, alpha=0.05).margin <= margins).all()
