"""Back-test LearningCurve: fit on the smallest quarter of 32 even sizes, and predict the last.

Usage: python -m benchmarks.learning_curve_backtest [number of seeds]
"""

import sys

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
from samplesize_power.learning.validation import validation_errors

SHARES = [*np.arange(1, 9) / 32, 1]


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


def backtest(task, seed):
    options = {"cv": 5, "groups": None, "scoring": None, "n_jobs": None, "progress": False}
    sizes, errors, _ = validation_errors(*task, train_sizes=SHARES, random_state=seed, **options)
    try:
        curve = LearningCurve(sizes[:-1], errors[:-1])
    except ValueError:
        return {"refused": 1}
    measured, (lower, upper) = errors[-1].mean(), curve.conf_int(sizes[-1])
    return {
        "measured": measured,
        "predicted": curve.predict(sizes[-1]),
        "miss %": 100 * abs(curve.predict(sizes[-1]) / measured - 1),
        "last size's miss %": 100 * abs(errors[-2].mean() / measured - 1),
        "95% covers": float(lower <= measured <= upper),
        "upper/lower": upper / lower,
        "refused": 0,
    }


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    runs = {
        name: pd.DataFrame([backtest(task, s) for s in seeds]) for name, task in pairs().items()
    }
    table = pd.DataFrame({name: run.mean() for name, run in runs.items()}).T
    table.loc["all"] = pd.concat(runs).drop(columns=["measured", "predicted"]).mean()
    print(f"Means over {len(seeds)} seeds of five folds each")
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))
