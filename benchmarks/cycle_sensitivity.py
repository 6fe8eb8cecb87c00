"""Measure how much each tuned constant of the search for cycles matters.

Usage: python -m benchmarks.cycle_sensitivity [RUNS]

Each constant is halved and doubled in turn, on the same series. The error is the root mean square
of the log of the standard error over the true one, averaged over the kinds of series.
"""

import sys
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks import processes
from benchmarks.promises.seasons import days, estimate, shop, year
from samplesize_power.dependence.cycles import tuning


def panel(rng, runs):
    """Return series with cycles and series without, each with its times and its noise."""
    weather, drift = (
        processes.ar(0.7),
        processes.mixture((0.6, processes.ar(0.985)), (0.4, processes.ar(0))),
    )
    weekend = 1.5 * (np.arange(56) % 7 > 4)[:, None] - 3 / 7
    faint = 0.6 * np.sin(2 * np.pi * np.arange(1461) / 365.2425)[:, None]
    holed = year(rng, 730, runs)
    holed[100:190] = holed[rng.random(holed.shape) < 0.2] = np.nan
    cyclic = [
        (year(rng, 365, runs), days(365), weather),
        (holed, days(730), weather),
        (faint + weather.draw(rng, 1461, runs), days(1461), weather),
        (year(rng, 1461, runs), None, weather),
        (weekend + processes.ar(0.3).draw(rng, 56, runs), days(56), processes.ar(0.3)),
        (*shop(rng, 2, runs), processes.ar(0.8)),
        (shop(rng, 12, runs)[0][504:], None, processes.ar(0.8)),
    ]
    plain = [
        (drift, 365, days(365)),
        (weather, 730, days(730)),
        (processes.cycle(12, 0.9), 200, None),
    ]
    return cyclic, [(process.draw(rng, n, runs), times, process) for process, n, times in plain]


def score(kinds):
    """Return the share of series with a cycle found, the error, and the intervals' coverage."""
    rows = []
    for values, times, noise in kinds:
        e = estimate(values, times).adjusted
        truth = np.sqrt(noise.inflation(len(values)) / len(values))
        lower, upper = e.conf_int().to_numpy().T
        found = e.seasons.index.get_level_values(0).nunique() / values.shape[1]
        error = np.sqrt(np.mean(np.log(e.std_error / truth) ** 2))
        rows.append((found, error, np.mean((lower < 0) & (upper > 0))))
    return np.mean(rows, axis=0)


def table(runs=60):
    """Return the cycles found, the false ones and the intervals, as each constant is changed."""
    cyclic, plain = panel(np.random.default_rng(0), runs)

    def figures():
        (found, error, covered), (claimed, plain_error, plain_covered) = score(cyclic), score(plain)
        both = np.average([covered, plain_covered], weights=[len(cyclic), len(plain)])
        return [found, claimed, error, plain_error, both]

    rows = {"as chosen": figures()}
    for name, value in vars(tuning).copy().items():
        for factor in (0.5, 2) if name.isupper() else ():
            changed = type(value)(min(value * factor, 0.99) if "CHANCE" in name else value * factor)
            with mock.patch.object(tuning, name, changed):
                rows[f"{name} = {changed:g}"] = figures()
    columns = ["found", "false", "error with cycles", "error without", "coverage"]
    return pd.DataFrame(rows, columns).T


if __name__ == "__main__":
    print(table(*map(int, sys.argv[1:])).round(3).to_string())
