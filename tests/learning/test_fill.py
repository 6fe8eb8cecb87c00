import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import Voronoi
from scipy.spatial.distance import cdist

from samplesize_power import fill_distance

FRAME = pd.DataFrame({"$a$": [0.0, 4, 0], "_b": [0.0, 0, 30]}, index=["p", "q", "r"])


def by_voronoi(points):
    """Find the largest hole in the unit cube among the vertices for mirrored points."""
    mirrored = [points]
    for axis in np.eye(points.shape[1], dtype=bool):
        mirrored += [np.where(axis, 2 * face - points, points) for face in (0, 1)]
    vertices = Voronoi(np.vstack(mirrored)).vertices
    return cdist(vertices[(abs(vertices - 0.5) < 0.5 + 1e-9).all(axis=1)], points).min(axis=1).max()


@given(st.integers(2, 3), st.integers(3, 60), st.sampled_from([100, None]), st.integers(0))
def test_bounds_hold_the_exact_value(dim, size, budget, seed):
    points = np.random.default_rng(seed).random((size, dim))
    hole = fill_distance(points, (0, 1), budget=budget)
    assert hole.lower - 1e-9 <= by_voronoi(points) <= hole.upper + 1e-9
    assert_allclose(cdist([hole.location], points).min(), hole.lower)
    assert_allclose(np.linalg.norm(hole.location - hole.nearest), hole.lower)
    assert hole.queries <= hole.budget
    assert budget or hole.upper <= 1.0100001 * hole.lower


@given(st.integers(1, 20), st.sampled_from([100, None]), st.integers(0))
def test_reference_against_all_distances(dim, budget, seed):
    points, places = np.random.default_rng(seed).normal(size=(2, 400, dim))
    exact = cdist(places, points).min(axis=1)
    hole = fill_distance(points, reference=places, budget=budget)
    assert hole.lower <= exact.max() <= hole.upper
    assert budget or np.array_equal(hole.location, places[exact.argmax()])


def test_summer_days_leave_winter_empty():
    rng = np.random.default_rng(0)
    for days in 100, 20_000:
        summer = rng.uniform([10, 20], [20, 35], (days, 2))
        assert fill_distance(summer, [(-15, 20), (-5, 35)]).lower > 35


def test_summer_days_in_graz(real_data):
    days = pd.read_csv(real_data / "graz_klima_daily.csv", index_col="time", parse_dates=True)
    days = days[["tmin", "tmax"]]
    summers = fill_distance(days[days.index.month.isin([6, 7, 8])], reference=days)
    assert summers.lower > 2 * fill_distance(days.sample(100, random_state=0), reference=days).upper
    assert summers.location["tmax"] < 0


def test_many_dimensions_stop_at_the_budget():
    hole = fill_distance(np.random.default_rng(0).random((200, 25)), (0, 1), budget=2000)
    assert not hole.converged
    assert 0 < hole.lower < hole.upper < 5
    assert "budget of 2,000" in hole.summary()


@pytest.mark.parametrize(
    "region",
    [
        None,
        [(0, 4), (0, 30)],
        {"_b": (0, 30), "$a$": (0, 4)},
        FRAME.agg(["min", "max"]).iloc[:, ::-1],
        FRAME.agg(["min", "max"]).T,
    ],
)
@pytest.mark.parametrize("scale", ["range", [4, 30], {"_b": 30, "$a$": 4}])
def test_regions_and_scales_go_by_label(region, scale):
    hole = fill_distance(FRAME, region, scale=scale)
    assert hole.lower <= 1 <= hole.upper
    assert hole.location.to_dict() == {"$a$": 4, "_b": 30}


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units(unit, offset):
    assert_allclose(fill_distance(FRAME * unit + offset).lower / unit, np.hypot(2, 15), 0.01)
    scaled = fill_distance(FRAME * unit + offset, scale="std")
    assert_allclose(scaled.lower, np.sqrt(3))


def test_other_containers():
    expected = fill_distance(FRAME).lower
    for points in (
        FRAME.astype("Int64"),
        pl.DataFrame(FRAME.to_dict("list")),
        FRAME.iloc[[0, 1, 2] * 9],
    ):
        assert_allclose(fill_distance(points).lower, expected)
    assert fill_distance(FRAME, reference=FRAME.iloc[:, ::-1]).upper == 0
    assert_allclose(fill_distance([1, 2, 6], (0, 7)).location, [4], 0.01)
    assert fill_distance([[0, 0]], {1: (0, 5), 0: (0, 1)}).location.tolist() == [1, 5]
    assert fill_distance([[1, 1]]).upper == 0


def test_result_is_its_own():
    points = FRAME.to_numpy(copy=True)
    hole = fill_distance(points, [(0, 9), (0, 9)])
    before = hole.summary()
    points[:], hole.location[:], hole.nearest[:] = 1, 2, 3
    assert pickle.loads(pickle.dumps(hole)).summary() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": FRAME.replace(4, np.nan)}, "missing"),
        ({"points": FRAME.assign(c="x")}, "'c' of points.*holds 'x'"),
        ({"points": FRAME[:0]}, "empty"),
        ({"points": FRAME.assign(c=1), "scale": "std"}, "scale of column 'c'"),
        ({"region": (1, 0)}, "low above high"),
        ({"region": [(0, 1)] * 3}, "each of the 2 columns"),
        ({"region": (0, 1), "reference": FRAME}, "not both"),
        ({"reference": FRAME.rename(columns={"_b": "c"})}, "reference lacks 1 that points has"),
        ({"reference": np.ones((2, 3))}, "3 columns"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fill_distance(**{"points": FRAME} | options)


def test_plots():
    ax = fill_distance(FRAME).plot().axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$a\$", "_b")
    wide = FRAME.assign(c=[1, 2, 3])
    ax = fill_distance(wide, reference=wide + 1).plot(y="c").axes[0]
    assert ax.lines[1].get_ydata().tolist() == [1, 2, 3]
    assert fill_distance([1, 2, 6]).plot().axes[0].lines[1].get_xdata().tolist() == [1, 2, 6]
