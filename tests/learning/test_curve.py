import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from samplesize_power import LearningCurve, NoSolutionError, NoSolutionWarning

SIZES = 50 * 2 ** np.arange(6)
ERRORS = 0.1 + 2 / np.sqrt(SIZES)
FOLDS = ERRORS[:, None] * np.random.default_rng(0).lognormal(0, 0.05, (6, 5))
CURVE = LearningCurve(SIZES, FOLDS)


@given(st.sampled_from([0, 0.01, 0.3]), st.floats(0.2, 1.5), st.sampled_from([1e-100, 1, 1e9]))
def test_recovers_an_exact_law(floor, exponent, unit):
    curve = LearningCurve(SIZES, unit * (floor + 3 * SIZES**-exponent))
    found = curve.floor / unit, curve.scale / unit, curve.exponent
    assert_allclose(found, (floor, 3, exponent), 1e-3, 1e-5)


def test_interval_covers_a_simulated_measurement():
    rng, sizes, hits = np.random.default_rng(0), np.append(SIZES, 6400), []
    for _ in range(100):
        errors = (0.1 + 2 * sizes**-0.5) * rng.lognormal(0, 0.04, 7)
        lower, upper = LearningCurve(SIZES, errors[:-1]).conf_int(6400)
        hits.append(lower <= errors[-1] <= upper < 2 * lower)
    assert np.mean(hits) >= 0.88


@given(st.floats(0.125, 0.5))
def test_sizes_invert_the_curve_and_its_interval(error):
    plan = CURVE.plan(error=error)
    nobs, (low, high) = plan.nobs, plan.nobs_range
    assert nobs == CURVE.required_nobs(error)
    assert CURVE.predict(nobs) <= error < CURVE.predict(nobs - 1)
    assert low <= nobs <= high
    assert CURVE.nobs_range(error) == (low, high)
    assert CURVE.conf_int(low)[0] <= error < CURVE.conf_int(low - 1)[0]
    assert (CURVE.conf_int(min(high, 1e300))[1] <= error) == np.isfinite(high)


def test_under_the_floor():
    assert CURVE.nobs_range(0.01)[1] == np.inf
    with pytest.raises(ValueError, match="like a score"):
        CURVE.nobs_range([0.2, 0.99])
    with pytest.raises(NoSolutionError, match=r"^No solution exists.*floor"):
        CURVE.required_nobs(0.01)
    with pytest.warns(NoSolutionWarning, match="1 of 3"):
        nobs = CURVE.required_nobs(pd.Series({"a": 0.2, "b": 0.01, "c": np.nan}))
    assert nobs.isna().to_dict() == {"a": False, "b": True, "c": True}
    with pytest.warns(NoSolutionWarning):
        plan = CURVE.plan(error=[0.2, 0.01, np.nan])
    assert "missing" in plan.reason[2]
    assert plan.nobs_range[1][1] == np.inf
    assert "Row 1: No solution" in plan.summary()
    assert "nobs_high" in CURVE.plan(error=0.2).summary()


def test_the_interval_allows_for_the_folds_and_for_a_curve_that_is_no_power_law():
    exact = LearningCurve(SIZES, ERRORS)
    within, beyond = (np.ptp(np.log(exact.conf_int(nobs))) for nobs in (1600, 16_000))
    fall = np.log(exact.predict(1600) / exact.predict(16_000))
    assert beyond - within > fall
    folded = LearningCurve(SIZES, ERRORS[:, None] * [0.8, 1, 1.2])
    assert np.ptp(np.log(folded.conf_int(1600))) > within + 0.05


def test_one_high_first_error_is_not_taken_for_a_sudden_floor():
    assert LearningCurve(SIZES[:4], [0.3, 0.2, 0.21, 0.19]).exponent < 1.5


def test_a_plan_whose_range_has_no_end():
    plan = CURVE.plan(error=CURVE.floor * 1.01)
    assert plan.nobs_low <= plan.nobs < plan.nobs_high == np.inf
    assert "inf" in plan.summary()


def test_labels_and_missing_values():
    nobs = pd.DataFrame({"a": [100, np.nan], "b": [1000, 10_000]})
    (lower, upper), middle = CURVE.conf_int(nobs), CURVE.predict(nobs)
    assert ((lower < middle) & (middle < upper)).equals(nobs.notna())
    assert type(CURVE.predict(10)) is float
    assert type(CURVE.required_nobs(0.2)) is int


def test_forms_of_the_same_data():
    frame = pd.DataFrame(FOLDS, list("abcdef"))
    for sizes, errors in [
        (SIZES[::-1], FOLDS[::-1]),
        (SIZES[::-1], pd.DataFrame(FOLDS, SIZES)),
        (np.repeat(SIZES, 5), FOLDS.ravel()),
        (pd.Series(SIZES, frame.index)[::-1], frame.astype("Float64")),
        ([*SIZES, 7], np.pad(FOLDS, (0, 1), constant_values=np.nan)),
    ]:
        curve = pickle.loads(pickle.dumps(LearningCurve(sizes, errors)))
        assert_allclose(curve.conf_int(1e4), CURVE.conf_int(1e4), 1e-6)


def test_flat_curves_and_zeros():
    flat = LearningCurve(SIZES, [0.2] * 6)
    assert_allclose(flat.predict(1e6), 0.2, 1e-4)
    with pytest.raises(NoSolutionError):
        flat.required_nobs(0.19)
    for errors in [0.2] * 4, [[0.1, 0.2, 0.3]] * 4:
        assert LearningCurve(SIZES[:4], errors).required_nobs([0.2, 0.2000001]).tolist() == [1, 1]
    assert LearningCurve(SIZES, [0.2, 0.08, 0.03, 0.01, 0, 0]).predict(1600) < 0.01


@pytest.mark.parametrize(
    ("sizes", "errors", "message"),
    [
        (SIZES, 1 - ERRORS, "rise"),
        (SIZES[:4], [0.6, 0.85, 0.86, 0.86], "rise"),
        (SIZES, -ERRORS, "'neg_' score"),
        (SIZES, FOLDS.T, "errors has 5 rows and sizes has 6"),
        (SIZES[:3], ERRORS[:3], "not 3"),
        (SIZES / 1600, ERRORS, "counts"),
        (SIZES, 0 * ERRORS, "Every error is 0"),
    ],
)
def test_bad_input(sizes, errors, message):
    with pytest.raises(ValueError, match=message):
        LearningCurve(sizes, errors)


def test_summary_and_plot():
    assert "floor's 95% interval" in CURVE.summary()
    fitted, _, measured = CURVE.plot(1e5).axes[0].lines
    assert_allclose(fitted.get_xydata()[-1], [1e5, CURVE.predict(1e5)])
    assert_allclose(measured.get_ydata(), FOLDS.mean(axis=1))


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_estimator_matches_cross_validation(scoring):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X, y, options = X[:440], y[:440], {"cv": KFold(2), "scoring": scoring}
    curve = LearningCurve.from_estimator(Ridge(), X, y, train_sizes=[20, 50, 100, 220], **options)
    options["scoring"] = scoring or "neg_mean_squared_error"
    score = cross_val_score(Ridge(), X, y, **options).mean()
    assert_allclose(curve.to_frame()["error"][220], 1 - score if scoring else -score)


def test_data_sorted_by_class():
    X, y = load_iris(return_X_y=True)
    curve = LearningCurve.from_estimator(GaussianNB(), X, y, train_sizes=[0.1, 0.2, 0.5, 1], cv=3)
    assert curve.to_frame()["error"].max() < 0.25


def test_groups_stay_in_one_fold():
    groups = np.repeat(np.arange(40), 5)
    target = np.random.default_rng(0).normal(size=40)[groups]
    curve = LearningCurve.from_estimator(
        KNeighborsRegressor(1), groups[:, None], target, groups=groups, cv=2
    )
    assert curve.to_frame()["error"].min() > 0.3


def test_a_score_given_as_a_target_names_the_scale():
    X, y = load_breast_cancer(return_X_y=True)
    curve = LearningCurve.from_estimator(GaussianNB(), X, y, scoring="roc_auc", cv=2)
    for target in 0.997, -0.1:
        with pytest.raises(ValueError, match="1 - AUC"):
            curve.required_nobs(target)
    assert "1 - AUC" in curve.plot().axes[0].get_ylabel()
    with pytest.raises(ValueError, match="1 - accuracy"):
        CURVE.plan(error=0.9)


def test_the_settings_of_scikit_learn_reach_the_workers():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    by_name = FunctionTransformer(lambda frame: frame[["bmi", "s5"]])
    model = make_pipeline(StandardScaler(), by_name, Ridge())
    options = {"cv": 2, "train_sizes": [10, 20, 50, 200]}
    with config_context(transform_output="pandas"), joblib.parallel_config("threading"):
        curves = [LearningCurve.from_estimator(model, X, y, n_jobs=n, **options) for n in (1, 2)]
    assert curves[0].floor == curves[1].floor
