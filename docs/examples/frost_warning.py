"""How many days does it take to judge a frost warning, or to see that two features correlate?

Usage: python docs/examples/frost_warning.py DAILY.csv [--date time --min tmin --max tmax --out .]

The questions follow the entry "sample size" in A. Jung's Dictionary of Applied Machine Learning
(CC BY 4.0). The warning sounds when today's minimum is under 1 °C, and is right when it agrees
with whether tomorrow's minimum is under 0 °C.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy import stats

import samplesize_power as ssp

MARGIN = ALPHA = 0.05
POWER = 0.8


def read_days(path, date, minimum, maximum):
    table = pd.read_csv(path, usecols=[date, minimum, maximum], index_col=date)
    table.index = pd.to_datetime(table.index, format="ISO8601")
    # On a daily grid, tomorrow is the next row even where the file skips days.
    table = table.astype(float).sort_index().asfreq("D")
    return pd.DataFrame({"minimum": table[minimum], "range": table[maximum] - table[minimum]})


def warning_loss(days):
    today, tomorrow = days["minimum"], days["minimum"].shift(-1)
    return ((today < 1) != (tomorrow < 0)).astype(float).where(today.notna() & tomorrow.notna())


def validation(loss, folder):
    bound = ssp.HoeffdingPower()
    plan = bound.plan(margin=MARGIN, alpha=ALPHA)
    print(f"\n1. The warning is wrong on {loss.mean():.4f} of {loss.count():,} days.")
    print(f"To learn that within {MARGIN} from days drawn at random:\n\n{plan}\n")
    print(ssp.compare_bounds(MARGIN, ALPHA)[["nobs", "kind"]])

    rng = np.random.default_rng(0)
    sizes = np.geomspace(10, 1600, 15).astype(int)
    spread = [rng.choice(loss.dropna(), (400, size)).mean(axis=1).std() for size in sizes]
    misses = abs(rng.choice(loss.dropna(), (2000, plan.nobs)).mean(axis=1) - loss.mean()) > MARGIN
    print(f"\nOf 2,000 samples of {plan.nobs} days, {misses.sum()} miss by more than {MARGIN}.")

    figure, ax = pyplot.subplots(layout="constrained")
    ax.plot(sizes, spread, "o-", label="spread of the average over 400 samples")
    ax.plot(sizes, 0.5 / np.sqrt(sizes), ":", label="largest spread of a loss in [0, 1]")
    bound.plot_precision(nobs=sizes, ax=ax, plt_kwds={"ls": "--", "label": "Hoeffding's margin"})
    ax.axvline(plan.nobs, color="grey", linewidth=1)
    ax.set(xscale="log", yscale="log", xlabel="Days drawn at random", ylabel="Error of the average")
    ax.set_title(f"{plan.nobs} days guarantee a margin of {MARGIN}")
    figure.savefig(folder / "frost_margin.png", dpi=150)


def correlation(days, folder):
    pairs = days.dropna().to_numpy()
    rho = stats.pearsonr(*pairs.T).statistic
    fisher = ssp.CorrelationFisherPower()
    plan = fisher.plan(effect_size=rho, alpha=ALPHA, power=POWER)
    print(f"\n2. Minimum and range correlate at {rho:.4f}. To detect that:\n\n{plan}")

    def fisher_test(sample):
        z = np.arctanh(np.corrcoef(sample.T)[0, 1]) * np.sqrt(len(sample) - 3)
        return 2 * stats.norm.sf(abs(z))

    sizes = np.unique(np.geomspace(10, max(4 * plan.nobs, 40), 14).astype(int))
    resampled = ssp.SimulatedPower(fisher_test, pairs, n_sims=1000).power(nobs=sizes, alpha=ALPHA)
    figure, ax = pyplot.subplots(layout="constrained")
    ax.plot(sizes, resampled, "o", label="rejected among 1,000 samples")
    smooth = np.geomspace(sizes[0], sizes[-1], 200)
    fisher.plot_power("nobs", smooth, rho, ax=ax, plt_kwds={"label": "Fisher's formula"})
    ax.axhline(POWER, color="grey", linewidth=1, linestyle="--")
    ax.axvline(plan.nobs, color="grey", linewidth=1)
    ax.set(xscale="log", xlabel="Days drawn at random", ylim=(0, 1.02))
    ax.set_title(f"{plan.nobs} days detect a correlation of {rho:.2f} with power {POWER}")
    figure.savefig(folder / "frost_power.png", dpi=150)


def dependence(days, loss):
    twice = ssp.EffectiveSampleSize.from_duplicates(loss.dropna().index.repeat(2))
    print(f"\n3. Listed twice, the days fill {twice.nobs:,} rows and are worth {twice.ess:,.0f}.")
    plain, fitted = (ssp.EffectiveSampleSize(loss, method) for method in ("sample", "auto"))
    print(
        f"The average of 30 consecutive days varies {plain.inflation(30):.4f} times as much as that"
        f"\nof 30 random ones ({fitted.inflation(30):.2f} by the fitted estimate), so they are"
        f" worth {fitted.effective_nobs(30):.1f}. For consecutive days:\n"
    )
    print(ssp.HoeffdingPower(dependence=fitted).plan(margin=MARGIN, alpha=ALPHA))
    # Any two series that follow the seasons correlate, so the test is of the departures from them.
    test = ssp.correlation_test(days["minimum"], days["range"])
    print(f"\n{test}\n\nTo detect that correlation again, on consecutive days:\n")
    print(test.plan(effect_size=test.estimate, alpha=ALPHA, power=POWER))


def coverage(days):
    days = days.dropna()
    summer = days[days.index.month.isin([6, 7, 8])]
    print("\n4. No count makes up for missing seasons. The farthest real day from a sample of")
    for name, sample in (
        ("all summer days", summer),
        ("100 random days", days.sample(100, replace=True, random_state=0)),
    ):
        if len(sample):
            hole = ssp.fill_distance(sample, reference=days)
            print(f"- {name} ({len(sample):,}) is {hole.upper:.1f} °C away")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("csv", help="one row a day")
    parser.add_argument("--date", default="time", help="the column of dates, as YYYY-MM-DD")
    parser.add_argument("--min", default="tmin", help="the column of minima, in °C")
    parser.add_argument("--max", default="tmax", help="the column of maxima, in °C")
    parser.add_argument("--out", default=".", type=Path, help="the folder for the two figures")
    options = parser.parse_args(arguments)
    try:
        days = read_days(options.csv, options.date, options.min, options.max)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read one row a day from {options.csv}: {error}")
    loss = warning_loss(days)
    validation(loss, options.out)
    correlation(days, options.out)
    dependence(days, loss)
    coverage(days)
    print(f"\nSaved frost_margin.png and frost_power.png in {options.out}")


if __name__ == "__main__":
    main()
