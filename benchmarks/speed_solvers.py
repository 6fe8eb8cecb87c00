"""Time every model, for every unknown and through every interface, beside its peers."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pingouin
from scipy import optimize
from statsmodels.stats import power as sm

from benchmarks.catalogue import CASES
from benchmarks.catalogue.case import PAIR, SERIES
from benchmarks.timing import r_seconds, seconds

FEW, MANY = 10, 100_000
#: Slow models get as many designs as take this long, in seconds, in place of 1e3 and MANY.
BATCH_TIME = 0.1

_T = {"effect_size": "d", "nobs": "n", "nobs1": "n"}
_R = {"effect_size": "r", "nobs": "n"}
PWR = {
    "TTestPower": ("pwr.t.test(type = 'one.sample', ", _T),
    "TTestIndPower": ("pwr.t.test(", _T),
    "NormalIndPower": ("pwr.2p.test(", {"effect_size": "h", "nobs1": "n"}),
    "FTestAnovaPower": ("pwr.anova.test(", {"effect_size": "f", "nobs": "n", "k_groups": "k"}),
    "FTestPowerF2": ("pwr.f2.test(", {"effect_size": "f2", "df_num": "u", "df_denom": "v"}),
    "GofChisquarePower": ("pwr.chisq.test(df = 4, ", {"effect_size": "w", "nobs": "N"}),
    "CorrelationFisherPower": ("pwr.r.test(", _R),
    "CorrelationExactPower": ("pwr.r.test(", _R),
}


def draw(case, solve, size, stretch=1):
    """Return complete designs whose sizes span two decades, at the usual levels."""
    rng = np.random.default_rng(0)
    design = {**case.design, "alpha": rng.choice([0.05, 0.01, 0.001], size)}
    design[case.size] = np.round(design[case.size] * 10 ** rng.uniform(-0.5, 1.5, size))
    if "ratio" in design:
        design["ratio"] = 1.0
    if case.question == "power":
        # Effects shrink as sizes grow, so that powers stay in the range that people plan for.
        null = getattr(solve.__self__, "null", 0)
        shrink = (case.design[case.size] / design[case.size]) ** (1 if "F2" in case.name else 0.5)
        design["effect_size"] = null + (design["effect_size"] - null) * shrink * 1.1
    design[case.size] *= stretch
    table = pd.DataFrame(case.complete(solve, **design))
    return table[table[case.output].between(1e-6, 0.9999)]


def python_peer(case, solve, unknown):
    """Return the name of the fastest Python peer, and its solver for one design."""
    if case.question == "power" and hasattr(sm, case.name):
        peer = getattr(sm, case.name)()
        return "statsmodels", lambda row: peer.solve_power(**{**row, unknown: None})
    if case.question == "power" and case.name in PWR:
        names = {**_R, "alpha": "alpha", "power": "power"}
        return "pingouin", lambda row: pingouin.power_corr(
            **{names[k]: None if k == unknown else v for k, v in row.items()}
        )
    if unknown == case.output or case.discrete:
        return "", None

    def by_hand(row):
        def miss(value):
            return solve(**{**row, unknown: value, case.output: None}) - row[case.output]

        return optimize.brentq(miss, 0.8 * row[unknown], 1.3 * row[unknown])

    return "brentq", by_hand


def pwr_seconds(case, table, unknown):
    call, names = PWR.get(case.name, ("", {}))
    names = {**names, "alpha": "sig.level", "power": "power"}
    if case.question != "power" or not call or unknown not in names:
        return np.nan
    if "k_groups" in table:
        table = table.assign(nobs=table["nobs"] / table["k_groups"])
    values = {names[k]: f"c({', '.join(map(repr, table[k]))})" for k in table if k in names}
    setup = "; ".join(f"{name}_ <- {column}" for name, column in values.items())
    arguments = [
        f"{name} = {'NULL' if name == names[unknown] else name + '_[i]'}" for name in values
    ]
    loop = f"for (i in 1:{len(table)}) try({call}{', '.join(arguments)}), silent = TRUE)"
    return r_seconds("pwr", setup, loop, 30) / len(table)


def per_design(solve, table, unknown, wrap):
    arguments = {name: None if name == unknown else wrap(table[name]) for name in table}
    return seconds(lambda: solve(**arguments)) / len(table)


def one_by_one(solve_row, table):
    rows = table.to_dict("records")
    return seconds(lambda: [solve_row(row) for row in rows]) / len(rows)


def attempt(peer, row):
    """Run a peer, which is timed whether or not it finds the answer."""
    with suppress(ValueError):
        peer(row)


def time_case(case):
    solve = case.solver()
    few = draw(case, solve, 2 * FEW).head(FEW)
    many = draw(case, solve, 1000 if not case.discrete else FEW)
    slowest = max(per_design(solve, many, unknown, np.asarray) for unknown in many)
    many = draw(case, solve, MANY if slowest < 3e-5 else int(max(BATCH_TIME / slowest, FEW)))
    some = many.head(1000)
    if case.takes_dependence:
        dependent = case.solver(dependence=PAIR if "Correlation" in case.name else SERIES)
        inflated = draw(case, dependent, len(some), stretch=4)

    for unknown in few:

        def scalar(solve, table, unknown=unknown):
            return one_by_one(lambda row: solve(**{**row, unknown: None}), table)

        times = {
            "scalar": scalar(solve, few),
            "array 10": per_design(solve, few, unknown, np.asarray),
            "Series 1e3": per_design(solve, some, unknown, lambda column: column),
            "DataFrame 1e3": per_design(solve, some, unknown, lambda column: column.to_frame(0)),
            "batch": per_design(solve, many, unknown, np.asarray),
        }
        if case.takes_dependence:
            times["dependent scalar"] = scalar(dependent, inflated.head(FEW))
            times["dependent 1e3"] = per_design(dependent, inflated, unknown, np.asarray)
        name, peer = python_peer(case, solve, unknown)
        theirs = one_by_one(partial(attempt, peer), few) if peer else np.nan
        yield {
            "case": str(case),
            "unknown": unknown,
            **{label: 1e6 * time for label, time in times.items()},
            "batch size": len(many),
            "peer": name,
            "x scalar": theirs / times["scalar"],
            "x batch": theirs / times["batch"],
            "x pwr": pwr_seconds(case, few, unknown) / times["scalar"],
        }


def table(only=""):
    """Microseconds a design, and how many times faster than the peer that is."""
    rows = [row for case in CASES if only in str(case) for row in time_case(case)]
    return pd.DataFrame(rows).set_index(["case", "unknown"])
