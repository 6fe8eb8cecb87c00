"""Run the promise scenarios, and print their figures as a Markdown table.

Usage: python -m benchmarks.promises [TEXT ...] [--seed N] [--effort SHARE] [--jobs N]
"""

import argparse
import sys
import warnings

import numpy as np
from joblib import Parallel, delayed

from benchmarks.promises import scenarios


def run(name, seed, effort):
    with warnings.catch_warnings(action="ignore"):
        return name, list(scenarios()[name](np.random.default_rng(seed), effort))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", default=[""], help="parts of the scenarios' names")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = [name for name in scenarios() if any(text in name for text in options.texts)]
    runs = (delayed(run)(name, options.seed, options.effort) for name in names)
    print("| Scenario | Figure | Measured | Window |\n|---|---|---|---|")
    broken = 0
    for name, figures in Parallel(options.jobs, return_as="generator")(runs):
        for figure in figures:
            value = f"{figure.value:.3g}" if figure.holds() else f"**{figure.value:.3g}** (outside)"
            print(f"| {name} | {figure.label} | {value} | {figure.low:g} to {figure.high:g} |")
            broken += not figure.holds(std_errors=2)
        sys.stdout.flush()
    sys.exit(bool(broken))
