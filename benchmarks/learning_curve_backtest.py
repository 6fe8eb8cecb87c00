"""Back-test LearningCurve: fit on the smallest quarter of 32 even sizes, and predict the last.

Usage: python -m benchmarks.learning_curve_backtest [number of seeds]
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from statsmodels.datasets import fair

from samplesize_power import LearningCurve
from samplesize_power.learning import power_law
from samplesize_power.learning.validation import validation_errors

SHARES = [*np.arange(1, 9) / 32, 1]
SWITCHES = {
    "as fitted": {},
    "no prior on the exponent": {"_EXPONENT_SPREAD": np.inf},
    "no departure from the power law": {"_PACE_SPREAD": 0},
    "no use of the folds' spread": {"_FOLD_WEIGHT": 0},
}


def pairs():
    digits, cancer = load_digits(return_X_y=True), load_breast_cancer(return_X_y=True)
    survey = fair.load_pandas()
    logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return {
        "digits, logistic": (logistic, *digits),
        "digits, 5 neighbours": (KNeighborsClassifier(), *digits),
        "digits, SVM": (SVC(), *digits),
        "digits, tree": (DecisionTreeClassifier(random_state=0), *digits),
        "breast cancer, logistic": (logistic, *cancer),
        "breast cancer, naive Bayes": (GaussianNB(), *cancer),
        "diabetes, ridge": (Ridge(0.1), *load_diabetes(return_X_y=True)),
        "fair, logistic": (logistic, survey.exog.to_numpy(), survey.endog.to_numpy() > 0),
    }


def measure(task, seed):
    options = {"cv": 5, "groups": None, "scoring": None, "n_jobs": None, "progress": False}
    return validation_errors(*task, train_sizes=SHARES, random_state=seed, **options)[:2]


def backtest(sizes, errors, used=8):
    try:
        curve = LearningCurve(sizes[:used], errors[:used])
    except ValueError:
        return {"refused": 1}
    measured, (lower, upper) = errors[-1].mean(), curve.conf_int(sizes[-1])
    return {
        "measured": measured,
        "predicted": curve.predict(sizes[-1]),
        "miss %": 100 * abs(curve.predict(sizes[-1]) / measured - 1),
        "log miss": abs(np.log(curve.predict(sizes[-1]) / measured)),
        "last size's miss %": 100 * abs(errors[used - 1].mean() / measured - 1),
        "95% covers": float(lower <= measured <= upper),
        "upper/lower": upper / lower,
        "refused": 0,
    }


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    curves = {name: [measure(task, seed) for seed in seeds] for name, task in pairs().items()}
    runs = {name: pd.DataFrame([backtest(*c) for c in own]) for name, own in curves.items()}
    table = pd.DataFrame({name: run.mean() for name, run in runs.items()}).T
    table.loc["all"] = pd.concat(runs).drop(columns=["measured", "predicted"]).mean()
    print(f"Means over {len(seeds)} seeds of five folds each")
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))
    print("From the four smallest sizes")
    for name, switch in SWITCHES.items():
        with patch.dict(vars(power_law), switch):
            found = pd.DataFrame([backtest(*c, used=4) for own in curves.values() for c in own])
        print(name, found[["log miss", "95% covers"]].mean().round(3).to_dict())
