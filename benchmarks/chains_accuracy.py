"""Compare the effective sizes of ArviZ's example posteriors with two independent estimates."""

import warnings

import arviz
import numpy as np
import pandas as pd

import samplesize_power as ssp


def batch_means(draws, length=25):
    means = draws.reshape(-1, length).mean(axis=1)
    return len(means) * draws.var(ddof=1) / means.var(ddof=1)


def compare(name):
    posterior = arviz.load_arviz_data(name).posterior
    ours, rows = ssp.effective_sample_size(posterior), []
    for variable, draws in posterior.items():
        cells = draws.transpose(..., "chain", "draw").to_numpy().reshape(-1, *draws.shape[:2])
        for ess, cell in zip(np.ravel(ours[variable]), cells, strict=True):
            rows.append((ess / arviz.ess(cell, method="mean"), ess / batch_means(cell)))
    ratios = pd.DataFrame(rows, columns=["over ArviZ", "over batch means"])
    return ratios.agg(["min", "median", "max"])


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        found = {name: compare(name) for name in ("centered_eight", "non_centered_eight")}
    print(pd.concat(found).round(2))
