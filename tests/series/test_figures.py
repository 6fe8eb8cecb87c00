"""Fields, axes and windows give each series the figure that it has alone."""

import pickle
import tracemalloc

import dask
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from samplesize_power import EffectiveSampleSize, UnreliableEstimateWarning, UnusableSeriesWarning
from samplesize_power import effective_sample_size as ess

DAYS = pd.date_range("2020-01-01", periods=300)
VALUES = lfilter([1], [1, -0.3], np.random.default_rng(1).normal(size=(3, 4, 300)))
ALONE = np.array([[ess(series) for series in row] for row in VALUES])
FIELD = xr.DataArray(
    VALUES, {"lat": [10, 20, 30], "site": list("abcd"), "day": DAYS}, attrs={"units": "K"}
)
rough = pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")


@pytest.mark.parametrize("order", [("day", "lat", "site"), ("site", "day", "lat")])
def test_a_field_keeps_its_labels_and_loses_time_and_units(order):
    shuffled = FIELD.transpose(*order).isel(day=np.random.default_rng(1).permutation(300))
    found = ess(shuffled.assign_coords(height=("lat", [1, 2, 3])))
    assert_allclose(found.transpose("lat", "site"), ALONE)
    assert set(found.coords) == {"lat", "site", "height"}
    assert not found.attrs


@pytest.mark.parametrize(
    ("field", "options"),
    [
        (xr.DataArray(VALUES, dims=["a", "b", "time"]), {}),
        (xr.DataArray(VALUES, dims=["a", "b", "draw"]), {}),
        (xr.DataArray(VALUES, dims=["a", "b", "c"]), {"dim": "c"}),
        (xr.DataArray(VALUES[..., ::-1], {"c": -np.arange(300)}, ["a", "b", "c"]), {"dim": "c"}),
        (xr.DataArray(VALUES[..., ::-1], {"t": ("c", DAYS[::-1])}, ["a", "b", "c"]), {}),
        (VALUES, {"axis": -1}),
        (VALUES.transpose(0, 2, 1)[:, ::-1], {"axis": 1, "time": DAYS[::-1]}),
    ],
)
def test_time_is_found_or_named(field, options):
    assert_allclose(ess(field, **options), ALONE)


def test_a_frame_may_have_its_times_across():
    wide = pd.DataFrame(VALUES[0], list("abcd"), DAYS)
    assert ess(wide, axis=1).to_dict() == pytest.approx(dict(zip("abcd", ALONE[0], strict=True)))


def test_a_dataset_gives_each_variable_of_numbers():
    dataset = xr.Dataset({"t": FIELD, "one": FIELD[0, 0].drop_vars(["lat", "site"])})
    found = ess(dataset.assign(mask=FIELD.lat > 10, note=("day", ["x"] * 300)))
    assert list(found) == ["t", "one"]
    assert_allclose(found["t"], ALONE)
    assert found["one"].item() == pytest.approx(ALONE[0, 0])


def test_an_empty_cell_is_nan_without_a_word_and_a_constant_one_is_counted():
    field = FIELD.where(FIELD.lat > 10).rename("t")
    assert_allclose(ess(field), np.where([[0], [1], [1]], ALONE, np.nan))
    with pytest.warns(UnusableSeriesWarning, match="4 of 12 series of 't' give NaN.*constant"):
        ess(field.fillna(0))


@pytest.mark.parametrize("chunks", [{"lat": 1}, {"day": 50}, {"lat": 1, "site": 1, "day": 99}])
def test_a_dask_field_stays_lazy(chunks):
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    field = FIELD.where(FIELD.lat > 10)
    with dask.config.set(scheduler=refuse):
        lazy, rolled = ess(field.chunk(chunks)), ess(field.chunk(chunks), window=299)
    assert_allclose(pickle.loads(pickle.dumps(lazy)).compute(scheduler="sync"), ess(field))
    assert_allclose(rolled.compute(scheduler="sync"), ess(field, window=299))


def test_chunks_of_time_become_chunks_of_space_no_larger():
    values = dask.array.zeros((2000, 200, 400), chunks=(100, -1, -1))
    lazy = ess(xr.DataArray(values, dims=["time", "y", "x"]))
    assert np.prod(lazy.data.chunksize) * 2000 * 8 < 2**28


@rough
@pytest.mark.parametrize("freq", ["D", "B"])
@pytest.mark.parametrize("window", ["45D", pd.Timedelta(days=45)])
def test_windows_of_time_are_those_of_pandas(freq, window):
    x = pd.Series(VALUES[0, 0, :90], pd.date_range("2020", periods=90, freq=freq))
    x = x.drop(x.index[[40, 41, 60]]) if freq == "D" else x
    expected = x.rolling(window, min_periods=8).apply(ess)
    expected[x.index < x.index[0] + pd.Timedelta("44D")] = np.nan
    shuffled = x.sample(frac=1, random_state=0)
    found = ess(shuffled, window=window)
    assert found.index.equals(shuffled.index)
    assert_allclose(found.sort_index(), expected, rtol=1e-6)


@rough
@pytest.mark.parametrize("freq", ["D", "B"])
def test_a_weekly_cycle_keeps_its_days_in_every_window(freq):
    days = pd.date_range("2020", periods=130, freq=freq)
    x = pd.Series(VALUES[0, 0, :130] + np.array([3, 0, 1, -2, 0, 4, 4])[days.day_of_week], days)
    x = x.drop(days[np.r_[:120:9, 62:67]])
    expected = [ess(x[end - pd.Timedelta("119D") : end]) for end in x.index[-7:]]
    assert_allclose(ess(x, window="120D")[-7:], expected, rtol=1e-6)


@rough
def test_windows_of_steps_in_every_form():
    x = VALUES[0, :2, :70]
    expected = pd.DataFrame(x.T).rolling(60).apply(ess, raw=True).to_numpy()
    assert_allclose(ess(x.T, window=60), expected)
    assert_allclose(ess(x, window=60, axis=1), expected.T)
    assert_allclose(ess(FIELD[0, :2, :70].T, window=60), expected)
    long = pl.DataFrame({"site": ["a", "b"] * 70, "day": DAYS[:70].repeat(2), "x": x.T.ravel()})
    assert_allclose(ess(long[::-1], window=60, by="site")["x"], expected.ravel()[::-1])


@rough
def test_a_late_column_has_the_windows_that_it_has_alone():
    frame = pd.DataFrame({"early": VALUES[0, 0], "late": VALUES[0, 1]}, DAYS)
    frame.loc[:"2020-07", "late"] = np.nan
    alone = ess(frame["late"].dropna(), window="60D").reindex(DAYS)
    assert_allclose(ess(frame, window="60D")["late"], alone, rtol=1e-6)


def test_windows_warn_once():
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    with pytest.warns(UnreliableEstimateWarning, match="of 201 windows need care") as caught:
        ess(walk, window=100)
    assert len(caught) == 1


@rough
def test_windows_are_not_all_held_at_once():
    x = np.random.default_rng(0).normal(size=11_000)
    tracemalloc.start()
    ess(x, window=10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 10_000 * 8 / 2


def test_rolling_apply_is_pointed_to_window():
    with pytest.raises(ValueError, match="window="):
        pd.Series(VALUES[0, 0], DAYS).rolling("30D").apply(ess)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (xr.DataArray(VALUES, dims=["a", "b", "c"]), {}, r"dim=.*\['a', 'b', 'c'\]"),
        (FIELD.assign_coords(lat=DAYS[:3]), {}, "dim="),
        (FIELD, {"dim": "time"}, "'day'"),
        (FIELD, {"dim": "lat"}, "3 steps"),
        (FIELD, {"chains": "run"}, "'run'"),
        (FIELD, {"axis": 0}, "dim="),
        (FIELD.assign_coords(day=DAYS[[0] * 300]), {}, "repeated"),
        (FIELD, {"window": 50, "chains": "site"}, "pooled"),
        (VALUES, {"dim": "time"}, "axis="),
        (VALUES, {"axis": 3}, "out of bounds"),
        (VALUES, {"axis": 1, "chains": 1}, "both"),
        (VALUES[0, 0], {"window": 5}, "8 or more"),
        (VALUES[0, 0], {"window": "30D"}, "needs dates"),
        (FIELD, {"window": "3MS"}, "months in steps"),
        (FIELD, {"window": "-30D"}, "fixed length"),
        (FIELD, {"window": "90D", "seasons": [200]}, "cycle of 200"),
        (FIELD, {"window": "2D"}, "at most 2 steps"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        ess(data, **options)


@pytest.mark.parametrize("window", [51, "60D"])
def test_a_window_longer_than_the_record_is_an_error(window):
    values = np.random.default_rng(0).normal(size=(50, 2))
    frame = pd.DataFrame(values, pd.date_range("2020", periods=50))
    field = xr.DataArray(frame, dims=["time", "site"])
    for data in frame, frame[0], field:
        with pytest.raises(ValueError, match=r"window=.* is longer than the record"):
            ess(data, window=window)
    # One chunk cannot know whether the others hold longer records.
    with pytest.warns(UnusableSeriesWarning, match="longer than the record"):
        assert ess(field.chunk(site=1), window=window).compute().isnull().all()
    assert ess(frame, window=50).notna().sum().tolist() == [1, 1]


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="not one of 'auto', 'sample'"):
        ess(np.arange(100.0), "ar")


def test_the_axis_of_chains_may_be_a_numpy_integer():
    draws = np.random.default_rng(0).normal(size=(4, 200))
    expected = ess(draws, chains=0)
    assert ess(draws, chains=np.int64(0)) == expected
    assert EffectiveSampleSize(draws, chains=np.int64(0)).ess == pytest.approx(expected)
