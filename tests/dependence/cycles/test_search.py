import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.processes import ar1
from samplesize_power.data.grid import place
from samplesize_power.dependence import cycles
from samplesize_power.dependence.cycles import folding
from samplesize_power.dependence.cycles.search import separate

YEAR = 365.2425


def sine(n, period, amplitude=2.0):
    return amplitude * np.sin(2 * np.pi * np.arange(n) / period + 1)


def noise(n, phi=0.5, seed=0):
    return ar1(np.random.default_rng(seed), n, phi)


def found(values, times=None):
    grid = None if times is None else place(times)
    gridded = values if grid is None else grid.scatter(values)
    waves = separate(gridded[:, None], grid, None).waves
    return {wave.period.label: wave.period.length for wave in waves}


@pytest.mark.parametrize(
    ("freq", "n", "name", "period"),
    [
        ("D", 800, "year", YEAR),
        ("D", 42, "week", 7),
        ("B", 100, "week", 5),
        ("2D", 300, "week", 3.5),
        ("W", 160, "year", YEAR / 7),
        ("MS", 60, "year", 12),
        ("QS", 60, "year", 4),
        ("h", 240, "day", 24),
        ("h", 27_000, "year", 24 * YEAR),
        ("7min", 2000, "day", 1440 / 7),
        ("12h", 100, "day", 2),
    ],
)
def test_the_calendar_names_its_cycles_at_any_step(freq, n, name, period):
    times = pd.date_range("2001", periods=n, freq=freq)
    assert found(sine(n, period) + noise(n), times) == pytest.approx({name: period})


@given(st.floats(2.2, 200), st.integers(0, 99))
def test_an_undated_period_is_found_to_a_fraction_of_a_turn(period, seed):
    (estimate,) = found(sine(3000, period) + noise(3000, seed=seed)).values()
    assert abs(1 / estimate - 1 / period) * 3000 < 0.15


HOURS = pd.date_range("2023-01-02", "2023-06-01", freq="h", tz="Europe/Berlin")
AT_WORK = (HOURS.hour >= 8) & (HOURS.hour < 17) & (HOURS.day_of_week < 5)


def test_working_hours_follow_the_local_clock():
    values = 4 * AT_WORK + noise(len(HOURS))
    local, fixed = (
        separate(values[:, None], place(t), None) for t in (HOURS, HOURS.tz_convert(None))
    )
    assert [wave.period.name for wave in local.waves] == ["day", "week"]
    assert local.noise.var() == pytest.approx(1, rel=0.08)
    assert fixed.noise.var() > 1.15


def test_closed_hours_and_holidays_are_no_places_of_a_cycle():
    values = HOURS.hour / 2 + 2 * (HOURS.day_of_week == 0) + noise(len(HOURS))
    is_open = AT_WORK & ~np.isin(HOURS.day_of_year, [97, 100, 121, 138])
    assert found(values.to_numpy()[is_open], HOURS[is_open]) == {"day": 9, "week": 45}


def test_an_undated_week_of_hours_is_a_day_and_a_week():
    assert found(4 * AT_WORK[:1900] + noise(1900)) == {"24 steps": 24, "168 steps": 168}


def test_a_tide_is_found_beside_the_day():
    values = sine(3000, 12.42) + sine(3000, 24, 1) + noise(3000)
    periods = found(values, pd.date_range("2001", periods=3000, freq="h"))
    assert sorted(periods.values()) == pytest.approx([12.42, 24], abs=0.005)


def test_recurring_gaps_do_not_pass_a_harmonic_for_the_cycle():
    summer = np.tile([np.nan, np.nan, 1, 3, 5, 7, 7, 5, 3, 1, np.nan, np.nan], 20)
    assert found(summer + noise(240)) == {"12 steps": 12}


@pytest.mark.parametrize("n", [365, 1100])
@pytest.mark.parametrize("dated", [True, False])
def test_walks_trends_and_steps_seldom_pass_for_cycles(n, dated):
    rng, time = np.random.default_rng(0), np.linspace(0, 1, n)[:, None]
    shapes = [rng.normal(size=(n, 100)).cumsum(axis=0), 9 * time, 4 * (time > rng.random(100))]
    values = np.hstack([shape + rng.normal(size=(n, 100)) for shape in shapes])
    waves = separate(values, place(pd.date_range("2001", periods=n)) if dated else None, None).waves
    assert sum(len(wave.series) for wave in waves) <= 9


def test_two_sparse_weeks_are_not_fitted_hour_by_hour():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((340, 100)) < 0.5, np.nan, rng.normal(size=(340, 100)))
    assert sum(len(wave.series) for wave in separate(values, place(HOURS[:340]), None).waves) <= 3


def test_the_noise_keeps_its_own_power_at_the_harmonics():
    values = np.tile([9, 0, 0, 0, 0, 0, 0], 4)[:, None] + np.random.default_rng(0).normal(
        size=(28, 500)
    )
    left = separate(values, None, (7.0,)).noise
    assert left.var(axis=0, ddof=1).mean() == pytest.approx(1, abs=0.12)


@given(st.integers(5, 30_000), st.floats(2, 20_000), st.sampled_from([8, 1024]))
def test_folding_by_phase_is_a_sum_by_place(n, period, count):
    period += np.pi / 1000  # which puts no step on the edge of a place
    values, places = noise(n), (np.arange(n) * count / period).astype(int) % count
    folded = folding.by_phase(n, period, count)
    assert folded.fold(values[None])[0] == pytest.approx(np.bincount(places, values, count))
    assert folded.visits().tolist() == np.bincount(places, None, count).tolist()


def test_a_trend_is_fitted_together_with_the_cycle():
    months, steps = pd.date_range("2001", periods=72, freq="MS"), np.arange(120)
    cycle = sine(120, 12) + sine(120, 4, 1.5)
    values = cycle[:72] + 3 * steps[:72] + noise(72, 0)
    (year,) = cycles.find_each(values[:, None], place(months), None, steps[:72] * 1.0)
    assert (year.describe(), year.longest) == ("a yearly cycle", 12)
    design = np.column_stack([steps**0, steps, year.basis(steps)])
    forecast = design[72:] @ np.linalg.lstsq(design[:72], values)[0]
    assert forecast == pytest.approx(cycle[72:] + 3 * steps[72:], abs=1.5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_column_of_a_wide_frame_is_separated_as_it_is_alone(order):
    n, k = 1100, 600  # several batches, both for the screen and for the fit
    values = np.random.default_rng(0).normal(size=(n, k))
    values[:, ::2] += sine(n, YEAR)[:, None]
    values[:, 599] += sine(n, 11.3)
    values[500, 598] = np.nan
    grid = place(pd.date_range("2001", periods=n))
    together = separate(np.asarray(values, order=order), grid, None).noise
    assert np.nanstd(together, axis=0).max() < 1.2
    for column in 0, 1, 300, 598, 599:
        alone = separate(values[:, [column]], grid, None).noise[:, 0]
        assert together[:, column] == pytest.approx(alone, abs=1e-8, nan_ok=True)
