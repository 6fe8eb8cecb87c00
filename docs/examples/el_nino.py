"""How long must a station measure the sea to know its mean temperature within half a degree?

Usage: python docs/examples/el_nino.py [FIGURE]
"""

import sys

import numpy as np
import pandas as pd
from statsmodels.datasets import elnino

import samplesize_power as ssp

MARGIN = 0.5


def main(figure_path="el_nino.png"):
    readings = elnino.load().data.set_index("YEAR").to_numpy().ravel()
    months = pd.period_range("1950-01", periods=len(readings), freq="M")
    temperature = pd.Series(readings, months, name="sea temperature")

    # The yearly cycle is found from the dates, and `adjusted` plans in whole years.
    record = ssp.EffectiveSampleSize(temperature).adjusted
    plan = record.plan(margin=MARGIN, alpha=0.05)
    print(record, plan, sep="\n\n")

    independent = ssp.EffectiveSampleSize.from_acf([1], std=temperature.std())
    naive = independent.plan(margin=MARGIN, alpha=0.05).nobs
    print(f"\nMeasure for {plan.nobs // 12} years. Independent months would take {naive / 12:.1f}.")
    for nobs in plan.nobs, naive:
        misses = (temperature.rolling(nobs).mean().dropna() - temperature.mean()).abs() > MARGIN
        print(f"Of the record's own stretches of {nobs} months, {misses.mean():.0%} miss by more.")

    sizes = 12 * np.arange(1, 41)
    figure = record.plot_precision(nobs=sizes, plt_kwds={"label": "consecutive months"})
    (ax,) = figure.axes
    independent.plot_precision(nobs=sizes, ax=ax, plt_kwds={"label": "if they were independent"})
    ax.plot([0, plan.nobs, plan.nobs], [MARGIN, MARGIN, 0], color="grey", linestyle=":")
    ax.set_xticks(60 * np.arange(9), 5 * np.arange(9))
    ax.set(xlabel="Years of monthly readings", ylabel="95% margin (°C)", xlim=0, ylim=0)
    ax.set_title(f"{plan.nobs // 12} years give the mean sea temperature within {MARGIN} °C")
    figure.savefig(figure_path, dpi=150)
    print(f"\nSaved {figure_path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
