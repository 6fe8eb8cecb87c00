"""Count wrong and missing answers on random designs, for us and for statsmodels.

Usage: python -m benchmarks.census [--designs 10000] [--peer 300] [--oracle 30] [--only TEXT]

A design has n from the smallest legal to 1e9, alpha from 1e-10 to 0.2, and the effect that gives
a power between alpha and 0.999. Each argument in turn is left out and solved for. The answer is
right if it is within 1e-6 of the value left out (1e-4 for statsmodels, whose tolerance is
looser), or if it gives the same power to 1e-11: power can be flat, or peak at some ratio. The
fewest legal controls are right too if they pass the power. On some designs the power itself is
checked against mpmath.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from statsmodels.stats import power as sm

import samplesize_power as ssp
from benchmarks import oracle
from benchmarks.catalogue.case import PAIR
from benchmarks.catalogue.groups import rmse

SIDES = ("two-sided", "larger", "smaller")
SOLVED = {"effect_size", "alpha", "power", "nobs", "nobs1", "ratio"}
SOLVED |= {"k_groups", "n_bins", "df_num", "df_denom"}
METRIC = ssp.MetricPower(rmse, *PAIR.T)


def log_uniform(rng, low, high, size):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def one_sample(least):
    return lambda rng, size: {"nobs": log_uniform(rng, least, 1e9, size)}


def two_samples(rng, size):
    ratio = log_uniform(rng, 0.1, 10, size)
    return {"nobs1": log_uniform(rng, np.maximum(2, 1 / ratio), 1e9, size), "ratio": ratio}


def groups(rng, size):
    k_groups = np.round(log_uniform(rng, 2, 100, size))
    return {"nobs": log_uniform(rng, k_groups + 1, 1e9, size), "k_groups": k_groups}


def restrictions(rng, size):
    df_num = np.round(log_uniform(rng, 1, 100, size))
    return {"df_num": df_num, "df_denom": log_uniform(rng, 1, 1e9, size)}


def bins(rng, size):
    return {**one_sample(1)(rng, size), "n_bins": np.round(log_uniform(rng, 2, 100, size))}


def two_sample_shift(d):
    return d.effect_size * np.sqrt(d.nobs1 * d.ratio / (1 + d.ratio))


def two_arms(rng, size):
    ratio = log_uniform(rng, 0.1, 10, size)
    return {"nobs1": log_uniform(rng, np.maximum(2, 2 / ratio), 1e9, size), "ratio": ratio}


def baselines(rng, size):
    # Closer to 1, a float holds too few digits of the failure rate to compare powers to 1e-11.
    rare, common = log_uniform(rng, 1e-6, 0.5, size), 1 - log_uniform(rng, 1e-4, 0.5, size)
    return {"baseline": np.where(rng.random(size) < 0.7, rare, common)}


def shifted(draw):
    def with_null(rng, size):
        baseline = draw(rng, size)["baseline"]
        null = rng.uniform(-0.5, 0.5, size) * np.minimum(baseline, 1 - baseline)
        return {"baseline": baseline, "null": null}

    return with_null


def spreads(rng, size):
    std = log_uniform(rng, 1e-3, 1e3, size)
    return {"std": std, "std2": std * log_uniform(rng, 0.1, 10, size)}


def counts(rng, size):
    return {
        "baseline": log_uniform(rng, 1e-4, 100, size),
        "dispersion": log_uniform(rng, 1e-3, 10, size) * (rng.random(size) < 0.7),
        "null": log_uniform(rng, 0.5, 2, size),
    }


def trials(rng, size):
    settings = {
        name: log_uniform(rng, 0.1, 100, size) for name in ("median", "accrual", "followup")
    }
    return settings | {"dropout_hazard": log_uniform(rng, 1e-4, 0.1, size)}


def proportions_power(d, relative=False):
    sizes, null = (d.nobs1, d.nobs1 * d.ratio), getattr(d, "null", 0)
    shift, stretch = oracle.score_shift(d.effect_size, d.baseline, *sizes, null, relative)
    return oracle.normal_power(shift, d.alpha, d.alternative, stretch)


def welch_power(d):
    sizes = np.array([d.nobs1, d.nobs1 * d.ratio])
    variances = np.array([d.std, d.std2]) ** 2 / sizes
    df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return oracle.t_power(d.effect_size / variances.sum() ** 0.5, df, d.alpha, d.alternative)


def rates_power(d):
    arms = (d.baseline * d.effect_size, d.nobs1), (d.baseline, d.nobs1 * d.ratio)
    variance = sum((mean + d.dispersion * mean**2) / mean**2 / nobs for mean, nobs in arms)
    shift = np.log(d.effect_size / d.null) / variance**0.5
    return oracle.normal_power(shift, d.alpha, d.alternative)


def logrank_power(d):
    treated, control = (
        oracle.event_share(ratio * np.log(2) / d.median, d.accrual, d.followup, d.dropout_hazard)
        for ratio in (d.effect_size, 1)
    )
    information = d.nobs1 * (treated + d.ratio * control) * d.ratio / (1 + d.ratio) ** 2
    return oracle.normal_power(np.log(d.effect_size) * information**0.5, d.alpha, d.alternative)


def metric_power(d):
    shift = d.effect_size / METRIC.std_error * (d.nobs / METRIC.pilot_nobs) ** 0.5
    return oracle.t_power(shift, d.nobs - 1, d.alpha, d.alternative)


class Entry(NamedTuple):
    """How to draw a class's sizes and settings, whether it has sides, and its true power."""

    sizes: Callable
    sided: bool
    truth: Callable | None
    settings: Callable = lambda rng, size: {}
    scale: str | None = None


CLASSES = {
    "TTestPower": Entry(
        one_sample(2),
        True,
        lambda d: oracle.t_power(d.effect_size * d.nobs**0.5, d.nobs - 1, d.alpha, d.alternative),
    ),
    "TTestIndPower": Entry(
        two_samples,
        True,
        lambda d: oracle.t_power(
            two_sample_shift(d), d.nobs1 * (1 + d.ratio) - 2, d.alpha, d.alternative
        ),
    ),
    "NormalIndPower": Entry(
        two_samples,
        True,
        lambda d: oracle.normal_power(two_sample_shift(d), d.alpha, d.alternative),
    ),
    "FTestAnovaPower": Entry(
        groups,
        False,
        lambda d: oracle.f_power(
            d.effect_size**2 * d.nobs, d.k_groups - 1, d.nobs - d.k_groups, d.alpha
        ),
    ),
    "FTestPowerF2": Entry(
        restrictions,
        False,
        lambda d: oracle.f_power(
            d.effect_size * (d.df_num + d.df_denom + 1), d.df_num, d.df_denom, d.alpha
        ),
    ),
    "GofChisquarePower": Entry(
        bins,
        False,
        lambda d: oracle.chisquare_power(d.effect_size**2 * d.nobs, d.n_bins - 1, d.alpha),
    ),
    "CorrelationFisherPower": Entry(one_sample(10), True, None),
    "CorrelationExactPower": Entry(one_sample(4), True, None),
    "ProportionsPower": Entry(two_arms, True, proportions_power, baselines),
    "ProportionsPower, null": Entry(two_arms, True, proportions_power, shifted(baselines)),
    "ProportionsPower, relative": Entry(
        two_arms, True, partial(proportions_power, relative=True), shifted(baselines), "relative"
    ),
    "MeansPower": Entry(two_arms, True, welch_power, spreads),
    "RatesPower": Entry(two_arms, True, rates_power, counts),
    "LogRankPower": Entry(two_arms, True, logrank_power, trials),
    "MetricPower": Entry(one_sample(10), True, metric_power),
}


def build(name, design):
    """Return a class's model, with the settings that a table or one of its rows holds."""
    if name == "MetricPower":
        return METRIC
    settings = {key: design[key] for key in design if key not in SOLVED}
    if name.startswith(("Proportions", "Rates", "LogRank")):
        settings["method"] = "textbook"  # which is what the oracle computes
    if scale := CLASSES[name].scale:
        settings["scale"] = scale
    return getattr(ssp, name.partition(",")[0])(**settings)


def solve(name, design, unknown, option, module=ssp):
    model = build(name, design) if module is ssp else getattr(module, name)()
    arguments = {key: design[key] for key in design if key in SOLVED}
    return model.solve_power(**{**arguments, unknown: None}, **option)


def draw_designs(name, size, seed=0):
    """Yield tables of complete designs, with the options that each table shares."""
    sizes, sided, _, settings, _ = CLASSES[name]
    rng = np.random.default_rng(seed)
    options = [{"alternative": side} for side in SIDES] if sided else [{}]
    for option, rows in zip(options, np.array_split(range(size), len(options)), strict=True):
        table = pd.DataFrame(sizes(rng, len(rows)) | settings(rng, len(rows)))
        table["alpha"] = log_uniform(rng, 1e-10, 0.2, len(rows))
        table["power"] = rng.uniform(table["alpha"], 0.999)
        # With a few rare events, no effect has such a power.
        rare = sizes is two_arms
        with warnings.catch_warnings(action="ignore" if rare else None):
            table["effect_size"] = solve(name, table, "effect_size", option)
        table = table.dropna() if rare else table
        # Taking the power again keeps a design exact where the effect is near its limit.
        table["power"] = solve(name, table, "power", option)
        yield table, option


def count_faults(name, table, option, unknown, answers, tolerance=1e-6):
    """Return the numbers of wrong and of missing answers."""
    off = ~np.isclose(answers, table[unknown], rtol=tolerance, atol=0) & np.isfinite(answers)
    wrong = 0
    for row, answer in zip(table[off].to_dict("records"), answers[off], strict=True):
        try:
            power = solve(name, {**row, unknown: answer}, "power", option)
            fewest = unknown == "ratio" and answer * row["nobs1"] < 2.001 and power > row["power"]
            wrong += unknown == "power" or (abs(power / row["power"] - 1) > 1e-11 and not fewest)
        except ValueError:
            wrong += 1
    return np.array([wrong, np.sum(~np.isfinite(answers))])


def one_by_one(name, table, option, unknown, module=ssp):
    def answer(row):
        try:
            return float(np.squeeze(solve(name, row, unknown, option, module)))
        except (ValueError, RuntimeError, TypeError, ZeroDivisionError):
            return np.nan

    return np.array([answer(row) for row in table.to_dict("records")])


def census(name, n_designs, n_peer, n_oracle):
    truth = CLASSES[name].truth
    ours, scalar, theirs, solves, peer_solves, error = *np.zeros((3, 2), int), 0, 0, np.nan
    tables = list(draw_designs(name, n_designs))
    for table, option in tables:
        few = table.head(n_peer // len(tables))
        for unknown in SOLVED.intersection(table):
            answers = solve(name, table, unknown, option).to_numpy()
            ours += count_faults(name, table, option, unknown, answers)
            scalar += count_faults(
                name, few, option, unknown, one_by_one(name, few, option, unknown)
            )
            solves += len(table)
            if hasattr(sm, name):
                answers = one_by_one(name, few, option, unknown, sm)
                theirs += count_faults(name, few, option, unknown, answers, 1e-4)
                peer_solves += len(few)
        # The oracle's series for F is too long at the huge effects of the smallest designs.
        feasible = table if option else table[table["effect_size"] < 30]
        for d in (
            feasible.head(n_oracle // len(tables) if truth else 0).assign(**option).itertuples()
        ):
            error = np.fmax(error, abs(truth(d) / d.power - 1))
    return {
        "solves": solves,
        "wrong": ours[0] + scalar[0],
        "missing": ours[1] + scalar[1],
        "error vs mpmath": f"{error:.0e}",
        "statsmodels: solves": peer_solves,
        "its wrong": theirs[0],
        "its missing": theirs[1],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=10_000)
    parser.add_argument("--peer", type=int, default=300)
    parser.add_argument("--oracle", type=int, default=30)
    parser.add_argument("--only", default="", help="count only the classes with this in their name")
    args = parser.parse_args()
    names = [name for name in CLASSES if args.only in name]
    with warnings.catch_warnings(record=True, action="ignore"):
        rows = {name: census(name, args.designs, args.peer, args.oracle) for name in names}
    print(pd.DataFrame(rows).T.to_string())
