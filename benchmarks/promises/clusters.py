"""Plans and intervals from clustered rows, whose sizes may say something of their means."""

import numpy as np
from scipy import stats

import samplesize_power as ssp
from benchmarks.promises import share


def shoppers(rng, shape, tilt):
    """Return each shopper's visits and purchases. Frequent visitors buy at another rate."""
    visits = 1 + rng.negative_binomial(0.6, 0.08, shape)
    rate = np.minimum(0.12 * visits**tilt * rng.gamma(3, 1 / 3, shape), 1)
    return visits, rng.binomial(visits, rate)


def rows(visits, purchases):
    shopper = np.arange(len(visits)).repeat(visits)
    return np.arange(len(shopper)) - (visits.cumsum() - visits)[shopper] < purchases[
        shopper
    ], shopper


def ratio(visits, purchases):
    """Return the rate of each column, and its variance by the delta method."""
    rate = purchases.sum(axis=0) / visits.sum(axis=0)
    return rate, ((purchases - rate * visits) ** 2).sum(axis=0) / visits.sum(axis=0) ** 2


def informative_sizes(rng, effort):
    for tilt in 0.3, -0.5:
        rejected = []
        for _ in range(max(round(60 * effort), 4)):
            values, shopper = rows(*shoppers(rng, 4000, tilt))
            model = ssp.TTestIndPower(
                dependence=ssp.EffectiveSampleSize.from_clusters(values, shopper)
            )
            effect = 0.12 * values.mean()
            plan = model.plan(effect_size=effect / values.std(), alpha=0.05, power=0.8)
            (a, va), (b, vb) = (
                ratio(*shoppers(rng, (plan.n_clusters // 2, 30), tilt)) for _ in "ab"
            )
            rejected.extend(abs(a + effect - b) > 1.96 * np.sqrt(va + vb))
        yield share(f"rate goes as visits^{tilt}: power", rejected, 0.76, 0.86)


def few_unequal_clusters(rng, effort):
    for count in 8, 40:
        covered = []
        for _ in range(max(round(100 * effort), 10)):
            sizes = np.ceil(rng.lognormal(2, 1, count)).astype(int)
            cluster = np.arange(count).repeat(sizes)
            values = 0.6 * rng.normal(size=(count, 30))[cluster] + rng.normal(
                size=(sizes.sum(), 30)
            )
            interval = ssp.EffectiveSampleSize.from_clusters(values, cluster).conf_int()
            covered.extend((interval.lower < 0) & (interval.upper > 0))
        yield share(f"{count} clusters: coverage", covered, 0.93, 0.985)


def trial_from_an_icc(rng, effort):
    for icc, size, effect in (0.01, 80, 0.45), (0.15, 12, 0.3):
        model = ssp.TTestIndPower(dependence=ssp.EffectiveSampleSize.from_icc(icc, size))
        plan = model.plan(effect_size=effect, alpha=0.05, power=0.8)
        shape = 2, plan.n_clusters // 2, round(40_000 * effort)
        a, b = rng.normal(0, np.sqrt(icc + (1 - icc) / size), shape)
        rejected = stats.ttest_ind(a + effect, b).pvalue < 0.05
        low, high = (round(plan.power + side * 0.01, 3) for side in (-1, 1))
        yield share(f"{plan.n_clusters} clusters: power", rejected, low, high)


SCENARIOS = [informative_sizes, few_unequal_clusters, trial_from_an_icc]
