from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import samplesize_power as ssp

MODEL = ssp.TTestPower()
NOBS = pd.Series({"a": 10, "b": 20})
EFFECTS = pd.DataFrame([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]], list("xyz"), list("ab"))


def test_a_series_runs_along_the_axis_whose_labels_it_has():
    across = MODEL.power(EFFECTS, NOBS[::-1], 0.05)
    down = MODEL.power(EFFECTS.T, NOBS[::-1], 0.05)
    pd.testing.assert_frame_equal(across, down.T)
    assert across.loc["y", "b"] == pytest.approx(MODEL.power(0.4, 20, 0.05))


def test_frames_align_on_both_axes():
    nobs = 100 * EFFECTS
    aligned = MODEL.power(EFFECTS, nobs.iloc[::-1, ::-1], 0.05)
    pd.testing.assert_frame_equal(aligned, MODEL.power(EFFECTS, nobs, 0.05))


@pytest.mark.parametrize(
    "nobs",
    [
        [10, None],
        [Decimal(10), None],
        pd.Series([10, None], dtype="Int8"),
        pd.Series([10, None], dtype="int64[pyarrow]"),
        pl.Series([10, None]),
        np.ma.array([10, 0], mask=[False, True]),
        np.array([10, np.nan], dtype="float16"),
    ],
)
def test_every_container_and_its_missing_values(nobs):
    expected = [MODEL.power(0.5, 10, 0.05), np.nan]
    np.testing.assert_allclose(MODEL.power(0.5, nobs, 0.05), expected)


def test_shapes():
    assert MODEL.power(0.5, np.array(10), 0.05) == MODEL.power(0.5, np.int8(10), 0.05)
    assert MODEL.solve_power([[0.1], [0.2]], None, [0.01, 0.05, 0.1], 0.8).shape == (2, 3)
    assert MODEL.plan(effect_size=[], alpha=0.05, power=0.8).to_frame().empty


@pytest.mark.parametrize(
    ("effect", "message"),
    [
        (pd.Series({"a": 1, "c": 2}), "nobs lacks 1 that effect_size has, such as 'c'"),
        (pd.Series([1, 2, 3], list("aab")), "repeated labels"),
        ([1, 2, 3], "do not broadcast"),
        ([[1], [2]], "more values than there are labels"),
        (["0.1", "0.2"], "effect_size must be numeric"),
        (True, "effect_size must be numeric"),
        (np.nan, "effect_size=nan"),
    ],
)
def test_what_cannot_be_paired_is_named(effect, message):
    with pytest.raises(ValueError, match=message):
        MODEL.power(effect, NOBS, 0.05)
