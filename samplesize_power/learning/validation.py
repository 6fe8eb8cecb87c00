"""Measure a scikit-learn estimator's validation errors at several training sizes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from samplesize_power._types import Array, Data, Integers, Values
from samplesize_power.data.labels import as_floats
from samplesize_power.solving.domains import Domain, count

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.model_selection import BaseCrossValidator

Folds: TypeAlias = "int | BaseCrossValidator | Iterable[tuple[Integers, Integers]] | None"


def validation_errors(
    estimator: "BaseEstimator",
    X: Data,
    y: Data,
    *,
    train_sizes: Values | None,
    cv: Folds,
    groups: Data | None,
    scoring: str | None,
    n_jobs: int | None,
    random_state: int | None,
    progress: bool,
) -> tuple[Array, Array, str]:
    """Return the sizes, the errors (a row a size and a column a split), and what those are."""
    try:
        from sklearn.base import is_classifier
        from sklearn.model_selection import learning_curve
        from sklearn.utils.multiclass import type_of_target
        from sklearn.utils.parallel import Parallel, delayed  # which pass sklearn's settings on
    except ImportError as error:
        raise ImportError(
            "from_estimator needs scikit-learn: install the 'learn' extra."
        ) from error
    from tqdm import tqdm

    if scoring is None:
        scoring = "accuracy" if is_classifier(estimator) else "neg_mean_squared_error"
    if not isinstance(scoring, str):
        raise ValueError(
            "scoring must be the name of a scikit-learn scorer, since a function does not tell its "
            "best score. Turn its scores into errors, and pass them to LearningCurve."
        )
    stratified = is_classifier(estimator) and type_of_target(y) in ("binary", "multiclass")
    target = np.asarray(y)
    classes = np.zeros(len(target), np.intp)
    if stratified:
        classes = np.unique(target.ravel(), return_inverse=True)[1]
    rng = np.random.default_rng(random_state)
    splitter = _splitter(cv, stratified, groups is not None, int(rng.integers(2**31)))
    splits = [
        (_interleave(np.arange(len(target))[train], classes, rng), test)
        for train, test in splitter.split(X, y, groups)
    ]
    sizes = _whole_sizes(train_sizes, min(len(train) for train, _ in splits))

    options = {"scoring": scoring, "error_score": "raise"}
    fits = [
        delayed(learning_curve)(estimator, X, y, train_sizes=[size], cv=[split], **options)
        for split in splits
        for size in sizes
    ]
    results = Parallel(n_jobs, return_as="generator")(fits)
    shown = tqdm(results, "Learning curve", len(fits), unit="fit", delay=2, disable=not progress)
    scores = np.reshape([test for _, _, test in shown], (len(splits), len(sizes))).T
    name = scoring.removeprefix("neg_").replace("roc_auc", "AUC").replace("_", " ")
    if scoring.startswith("neg_"):
        return sizes.astype(float), -scores, name
    return sizes.astype(float), 1 - scores, f"1 - {name}"


def _splitter(cv: Folds, stratified: bool, grouped: bool, seed: int) -> "BaseCrossValidator":
    """Shuffle the folds, which scikit-learn does not: files are often sorted by their target."""
    from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

    if cv is not None and not isinstance(cv, int | np.integer):
        return check_cv(cv)
    folds = GroupKFold if grouped else StratifiedKFold if stratified else KFold
    return folds(5 if cv is None else cv, shuffle=True, random_state=seed)


def _interleave(rows: Integers, classes: Integers, rng: np.random.Generator) -> Integers:
    """Shuffle rows so that every leading part holds each class, in its due share."""
    rows = rng.permutation(rows)
    place = np.empty(len(rows))
    for label in np.unique(classes[rows]):
        members = classes[rows] == label
        place[members] = np.linspace(0, 1, members.sum(), endpoint=False)
    return rows[np.argsort(place, kind="stable")]


def _whole_sizes(train_sizes: Values | None, most: int) -> Integers:
    sizes = np.geomspace(1 / 16, 1, 9) if train_sizes is None else train_sizes
    sizes = as_floats("train_sizes", sizes).ravel()
    if not sizes.size or np.isnan(sizes).any():
        raise ValueError("train_sizes is empty or has missing values.")
    if sizes.max() <= 1:
        Domain(0, 1, "(]").check("train_sizes", sizes)
        sizes = np.ceil(sizes * most - 1e-9)
    note = "That is the smallest training fold."
    count(1, most, whole=True, note=note).check("train_sizes", sizes)
    return np.unique(sizes).astype(int)
