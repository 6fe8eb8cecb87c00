import numpy as np
import pandas as pd
import pytest

from samplesize_power import EffectiveSampleSize, TTestPower
from samplesize_power.dependence.warmup import settling_steps
from samplesize_power.exceptions import UnreliableEstimateWarning

DAYS = pd.date_range("2024-01-01", periods=400)
NOISE = np.random.default_rng(0).normal(size=(400, 12))
SLOW_START = pd.Series(NOISE[:, 0] + 40 * np.exp(-np.arange(400) / 4), DAYS)


def test_the_cut_is_that_of_the_marginal_standard_error_rule():
    values = SLOW_START.to_numpy()
    by_hand = np.argmin([values[d:].var() / (400 - d) for d in range(201)])
    padded = np.r_[np.nan, np.nan, 1e9 + values, np.nan][:, None]
    assert settling_steps(padded).tolist() == [by_hand]


def test_a_warm_up_is_named_and_the_remedy_works():
    with pytest.warns(UnreliableEstimateWarning, match="warm-up of about 1. steps"):
        EffectiveSampleSize(SLOW_START)
    found = EffectiveSampleSize(SLOW_START, warmup="auto")
    assert found.nobs > 380
    assert found.std_error == pytest.approx(0.05, rel=0.2)
    assert found.quantile(0.99).estimate < 3.5


def test_a_count_drops_the_first_steps_in_time():
    found, sliced = EffectiveSampleSize(SLOW_START[::-1], warmup=50), SLOW_START[50:]
    assert "first 50 steps were dropped" in " ".join(found.summary().split())
    assert found.conf_int() == pytest.approx(EffectiveSampleSize(sliced).conf_int())


def test_each_chain_drops_its_own():
    draws = pd.DataFrame({"chain": np.arange(800) // 400, "a": [*SLOW_START, *NOISE[:, 1]]})
    assert np.ravel(EffectiveSampleSize(draws, chains="chain", warmup=30).nobs) == 740


@pytest.mark.parametrize("warmup", [-1, 0.1, True, "yes"])
def test_a_bad_warmup_is_refused(warmup):
    with pytest.raises(ValueError, match="whole number of steps"):
        EffectiveSampleSize(SLOW_START, warmup=warmup)


def test_a_wide_frame_can_be_filtered_and_gives_each_column():
    frame = pd.DataFrame(NOISE, DAYS).assign(start=SLOW_START)
    frame["shop"] = NOISE[:, 1] - 4 * (DAYS.day_of_week > 4)
    with pytest.warns(UnreliableEstimateWarning):
        wide = EffectiveSampleSize(frame)
    table = wide.to_frame()
    assert table.query("caveat != ''").index.tolist() == ["start"]
    assert table.query("cycles == 'week'").index.tolist() == ["shop"]
    assert table[["lower 95%", "upper 95%"]].to_numpy() == pytest.approx(wide.conf_int().to_numpy())

    column, alone = wide["shop"], EffectiveSampleSize(frame["shop"])
    pd.testing.assert_frame_equal(column.to_frame(), alone.to_frame())
    pd.testing.assert_frame_equal(column.seasons, alone.seasons)
    for figure in (
        lambda e: e.adjusted.plan(margin=0.05, alpha=0.05).nobs,
        lambda e: e.quantile(0.9).conf_int(),
        lambda e: TTestPower(dependence=e).solve_power(0.2, alpha=0.05, power=0.8),
        lambda e: e.plot().axes[0].lines[0].get_ydata(),
    ):
        assert figure(column) == pytest.approx(figure(alone))
    with pytest.raises(KeyError):
        wide["absent"]


def test_a_column_of_clusters_plans_in_clusters():
    frame, groups = (
        pd.DataFrame(NOISE[:, :2] + NOISE[::10, 2:4].repeat(10, 0)),
        np.arange(400) // 10,
    )
    column = EffectiveSampleSize.from_clusters(frame, groups)[1]
    alone = EffectiveSampleSize.from_clusters(frame[1], groups)
    assert column.plan(margin=0.1, alpha=0.05).nobs == alone.plan(margin=0.1, alpha=0.05).nobs
