import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from samplesize_power import (
    CorrelationFisherPower,
    EffectiveSampleSize,
    HoeffdingPower,
    NoSolutionWarning,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
    correlation_test,
)


@pytest.fixture
def pilot():
    values = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(600, 2)), axis=0)
    frame = pd.DataFrame(values, pd.date_range("2020", periods=600), ["x", "y"])
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05)


def for_mean(dependence):
    return HoeffdingPower(dependence=dependence).solve_precision(margin=0.05, alpha=0.05)


def for_pair(dependence):
    return CorrelationFisherPower(dependence=dependence).solve_power(0.2, None, 0.05, 0.8)


def test_every_form_of_one_pilot_gives_one_size(pilot):
    forms = [pilot.x.to_numpy(), pilot.x.tolist(), EffectiveSampleSize(pilot.x), pilot.x.dropna()]
    assert [for_mean(form) for form in forms] == pytest.approx([for_mean(pilot.x)] * 4)
    assert for_mean(pilot)["x"] == pytest.approx(for_mean(pilot.x))


def test_a_column_named_dependence_is_data(pilot):
    assert for_mean(pilot.rename(columns={"y": "dependence"})).shape == (2,)


@pytest.mark.parametrize("factor", [2, 2.0, np.float32(2), np.int64(2), np.array(2.0)])
def test_a_number_is_a_design_effect(factor):
    assert for_mean(factor) == pytest.approx(2 * for_mean(None))
    assert for_pair(factor) == pytest.approx(2 * for_pair(None))


@pytest.mark.parametrize("wrong", [True, "auto", object(), 0, -1, np.nan, np.inf])
def test_other_scalars_are_refused(wrong):
    with pytest.raises((TypeError, ValueError), match=r"dependence|sequence"):
        for_mean(wrong)


def test_a_constant_is_an_error_alone_and_nan_in_a_frame(pilot):
    with pytest.raises(ValueError, match="constant"):
        HoeffdingPower(dependence=np.zeros(50))
    with pytest.warns(UnusableSeriesWarning):
        constant = EffectiveSampleSize(np.zeros(50))
    with pytest.raises(ValueError, match="constant"):
        HoeffdingPower(dependence=constant)
    with pytest.raises(ValueError, match="constant"):
        constant.plan(margin=0.1, alpha=0.05)
    with pytest.warns(UnusableSeriesWarning, match="'y'"), pytest.warns(NoSolutionWarning):
        sizes = for_mean(pilot.assign(y=1))
    assert sizes.tolist() == pytest.approx([for_mean(pilot.x), np.nan], nan_ok=True)
    with pytest.raises(ValueError, match="constant"):
        CorrelationFisherPower(dependence=pilot.assign(y=1))


def test_every_form_of_a_pair_gives_exactly_one_size(pilot):
    shuffled = pilot.sample(frac=1, random_state=0)
    forms = [shuffled, shuffled.reset_index(), EffectiveSampleSize(shuffled)]
    forms += [(pilot.x.dropna(), shuffled.y), correlation_test(pilot.x, shuffled.y)]
    assert [for_pair(form) for form in forms] == [for_pair(pilot)] * 5
    assert for_pair(list(pilot.to_numpy().T)) == pytest.approx(for_pair(pilot))


def test_a_pair_does_not_change_with_the_callers_data(pilot):
    values = pilot.to_numpy(copy=True)
    e, expected = EffectiveSampleSize(values), for_pair(values)
    values[:] = 0
    assert for_pair(e) == expected


def test_one_series_is_no_pair(pilot):
    known = EffectiveSampleSize.from_acf([1, 0.5])
    for one in pilot.x, pilot[["x"]], EffectiveSampleSize(pilot.x), known, pilot.assign(z=pilot.x):
        with pytest.raises(ValueError, match=r"both its series.*two columns"):
            CorrelationFisherPower(dependence=one)


def test_a_dict_gives_each_label_its_design_effect():
    factors = {"clicks": 3.2, "sales": 2, "visits": np.float32(1.5)}
    for size in for_mean, for_pair:
        assert size(factors).to_dict() == pytest.approx(
            {label: size(factor) for label, factor in factors.items()}
        )
    margins = pd.Series({"visits": 0.1, "sales": 0.05, "clicks": 0.02})
    plan = HoeffdingPower(dependence=factors).plan(margin=margins, alpha=0.05)
    assert plan.inflation.to_dict() == pytest.approx(factors)
    with pytest.warns(NoSolutionWarning, match="design effect is NaN"):
        assert for_mean({"a": 2, "b": np.nan}).isna().tolist() == [False, True]


@pytest.mark.parametrize("wrong", [0, -1, np.inf, True])
def test_a_wrong_design_effect_is_named(wrong):
    with pytest.raises(ValueError, match=r"dependence\['b'\]"):
        for_mean({"a": 2, "b": wrong})


LETTERS = pd.Index(list("abcdefghijkl"))
POSITIVE = np.random.default_rng(0).uniform(1, 4, 12)


@pytest.mark.parametrize(
    "factors",
    [
        pd.Series(POSITIVE, LETTERS),
        pd.Series(POSITIVE, LETTERS)[:2],
        pd.Series(POSITIVE, LETTERS.astype("category"), dtype="Float64"),
        pd.Series(POSITIVE, [LETTERS, np.arange(12)]),
        pd.Series(POSITIVE, name="inflation"),
    ],
)
def test_a_series_that_may_be_design_effects_is_refused(factors):
    for size in for_mean, for_pair:
        with pytest.raises(ValueError, match=r"to_dict\(\).*to_numpy\(\)"):
            size(factors)
    assert for_mean(factors.to_dict()).tolist() == pytest.approx(list(factors * for_mean(None)))


def test_an_array_means_the_same_whoever_owns_its_memory():
    columns = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(2000, 40)), axis=0)
    factors = EffectiveSampleSize(columns).inflation()
    forms = factors, factors.copy(), factors[:], factors.tolist()
    assert len({for_mean(form) for form in forms}) == 1
    # With a margin for each factor, the answer's shape no longer shows that they were a pilot.
    margins = np.linspace(0.05, 0.1, 40)
    for form in forms:
        with pytest.warns(UnreliableEstimateWarning, match=r"one pilot series.*dict\(enumerate"):
            HoeffdingPower(dependence=form).plan(margin=margins, alpha=0.05)
    each, whole = (
        HoeffdingPower(dependence=form).plan(margin=margins, alpha=0.05).inflation
        for form in (dict(enumerate(factors)), EffectiveSampleSize(factors))
    )
    assert each.tolist() == pytest.approx(factors)
    assert np.median(whole) < 1.5


def test_other_series_and_dicts_of_columns_stay_pilot_data(pilot):
    values = pilot.x.fillna(0).to_numpy()
    ids = [f"item {i}" for i in range(600)]
    forms = [
        pd.Series(values, ids),
        pd.Series(values - values.min(), ids),
        pd.Series(values + 99),
        pd.Series(values + 99, pilot.index, name="inflation"),
        pd.Series(values + 99, pilot.index.astype(str)),
    ]
    assert [for_mean(form) for form in forms] == pytest.approx([for_mean(values)] * 5)
    assert for_mean({"x": values})["x"] == pytest.approx(for_mean(values))
