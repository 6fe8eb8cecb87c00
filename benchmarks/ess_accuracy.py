"""Score the effective sample size, and the test of a correlation, against known truth.

    python -m benchmarks.ess_accuracy [--seed N] [--cells]

A cell is one process at one length. Its error is the root mean square of the log of estimate over
truth, and its coverage the share of 95% intervals that hold the true mean. Every method sees the
same series. The run takes a few minutes.
"""

import argparse
import warnings
import zlib

import arviz
import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.tsa.stattools import acovf, levinson_durbin

import samplesize_power as ssp
from benchmarks.processes import GROUPS, WHITE, ar, cycle, rolling, seasonal
from samplesize_power.dependence.products import PairEstimate

PAIRED = {
    "white": WHITE,
    "AR 0.5": ar(0.5),
    "AR 0.8": ar(0.8),
    "AR 0.95": ar(0.95),
    "season 7": seasonal(7, 0.8),
    "cycle 12": cycle(12, 0.9),
    "rolling 10": rolling(10),
}


def generator(seed, *keys):
    return np.random.default_rng([seed, zlib.crc32(repr(keys).encode())])


def coda(series):
    """Return the size from a Yule-Walker fit chosen by AIC, which is the method of R's coda."""
    n = len(series)
    lags = int(10 * np.log10(n))
    covariances = acovf(series, nlag=lags)
    partials = np.append(0, levinson_durbin(covariances, lags, isacov=True)[2][1:])
    innovations = covariances[0] * np.cumprod(1 - partials**2)
    order = np.argmin(n * np.log(innovations) + 2 * np.arange(lags + 1))
    gain = np.prod(1 - partials[: order + 1]) ** 2
    return series.var(ddof=1) * gain * (n - order - 1) / innovations[order]


def estimates(columns):
    """Yield each method's name, its effective sizes, and whether its intervals hold 0."""
    ours = ssp.EffectiveSampleSize(columns)
    lower, upper = np.asarray(ours.conf_int()).T
    yield "samplesize_power", np.asarray(ours.ess), (lower <= 0) & (upper >= 0)
    for name, peer in ("coda", coda), ("arviz", lambda x: arviz.ess(x[None], method="mean")):
        ess = np.array([peer(series) for series in columns.T])
        yield name, ess, abs(columns.mean(axis=0)) <= 1.96 * columns.std(axis=0, ddof=1) / ess**0.5


def score_means(processes, seed):
    rows = []
    for name, (process, lengths) in processes.items():
        for n in lengths:
            columns = process.draw(generator(seed, name, n), n, 200 if n <= 3000 else 100)
            columns = columns[:, np.ptp(columns, axis=0) > 0]  # a short 0/1 chain may never move
            for method, ess, covered in estimates(columns):
                error = np.sqrt(np.mean(np.log(ess * process.inflation(n) / n) ** 2))
                rows.append((name, n, method, error, covered.mean()))
    return pd.DataFrame(rows, columns=["process", "n", "method", "error", "coverage"])


def summarise(cells):
    table = cells.groupby("method", sort=False).agg(
        mean_error=("error", "mean"),
        worst_error=("error", "max"),
        mean_coverage=("coverage", "mean"),
        worst_coverage=("coverage", "min"),
    )
    return table.assign(error_to_coda=table.mean_error / table.mean_error["coda"])


def correlated(process, rng, n, k, rho):
    x, noise = process.draw(rng, n, k), process.draw(rng, n, k)
    return x.T, (rho * x + np.sqrt(1 - rho**2) * noise).T


def rejected(xs, ys):
    return np.mean([PairEstimate(x, y).pvalue() < 0.05 for x, y in zip(xs, ys, strict=True)])


def score_correlations(seed, rho=0.3, pilots=40):
    """Return the test's size, and its power at the sizes planned from pilots of two lengths."""
    rows = {}
    for name, process in PAIRED.items():
        rng, row = generator(seed, name), {}
        for n in 100, 365, 2000:
            xs, ys = correlated(process, rng, n, 3000, 0)
            row[f"size {n}"] = rejected(xs, ys)
        row["pearsonr 2000"] = np.mean(stats.pearsonr(xs, ys, axis=1).pvalue < 0.05)
        for n in 1000, 10000:
            powers = []
            for pilot in zip(*correlated(process, rng, n, pilots, rho), strict=True):
                model = ssp.CorrelationFisherPower(dependence=np.column_stack(pilot))
                planned = model.plan(effect_size=rho, alpha=0.05, power=0.8).nobs
                powers.append(rejected(*correlated(process, rng, planned, 50, rho)))
            row[f"power, pilot {n}"] = np.mean(powers)
        rows[name] = row
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", action="store_true", help="print every cell too")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ssp.UnreliableEstimateWarning)
    for title, processes in GROUPS.items():
        cells = score_means(processes, options.seed)
        if options.cells:
            print(cells.pivot(index=["process", "n"], columns="method").round(2).to_string())
        print(f"{title.capitalize()}\n{summarise(cells).round(3).to_string()}\n")
    print("Correlation test at alpha 0.05; sizes planned for power 0.8 at a correlation of 0.3")
    print(score_correlations(options.seed).round(3).to_string())


if __name__ == "__main__":
    main()
