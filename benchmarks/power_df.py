"""Simulate the table in ``dependence/new_record.py``: ``python -m benchmarks.power_df``.

Run it again, and paste its output there, whenever the estimator's interval changes.
"""

import numpy as np
from scipy import optimize, signal, special

from samplesize_power.dependence.new_record import FACTORS, SIZES
from samplesize_power.dependence.serial.estimator import MIN_NOBS, estimate
from samplesize_power.distributions.noncentral import t_power

ALPHA, POWER = 0.05, 0.8
#: Beyond this many, degrees of freedom change power by less than the simulation can see.
MOST_DF = 200


def equivalent_df(rng: np.random.Generator, size: float, factor: float, runs: int) -> float:
    """Return the df at which a t test needs the same shift as the test of AR(1) records does."""
    nobs = max(round(size * max(factor, 1)), MIN_NOBS)

    def excess(phi: float) -> float:
        lags = np.arange(1, nobs)
        return float(1 + 2 * (1 - lags / nobs) @ phi**lags - factor)

    phi = optimize.brentq(excess, -0.999, 1)
    shocks = rng.normal(size=(runs, nobs))
    shocks[:, 1:] *= np.sqrt(1 - phi**2)
    found = estimate(signal.lfilter([1], [1, -phi], shocks).T)
    margins = -special.stdtrit(found.df, ALPHA / 2) * found.std_error / np.sqrt(factor / nobs)
    # A record's mean is all but independent of its margin, so the mean is integrated out.
    shift = optimize.brentq(lambda s: special.ndtr(s - margins).mean() - POWER, 0, 1e3)

    def surplus(df: float) -> float:
        return (
            float(t_power(np.float64(shift), np.float64(df), np.float64(ALPHA), "two-sided"))
            - POWER
        )

    most = float(min(size - 1, MOST_DF))
    return most if surplus(most) < 0 else float(optimize.brentq(surplus, 0.5, most))


def main() -> None:
    """Print a row for each size, with a column for each factor."""
    rng = np.random.default_rng(0)
    for size in SIZES:
        runs = np.clip(3e6 // (size * FACTORS.clip(1)), 300, 4000).astype(int)
        row = [equivalent_df(rng, size, *cell) for cell in zip(FACTORS, runs, strict=True)]
        print(f"{[round(df, 1) if df < 10 else round(df) for df in row]},")


if __name__ == "__main__":
    main()
