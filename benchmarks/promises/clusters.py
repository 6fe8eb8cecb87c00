"""Plans and intervals from clustered rows, whose sizes may say something of their means."""

from functools import partial

import numpy as np
from scipy import stats

import samplesize_power as ssp
from benchmarks.promises import share
from benchmarks.promises.counts import quasi_score
from benchmarks.promises.groups import halls_test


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


def lognormal_sizes(rng, effort):
    """Plan from pilots of 2,000 clusters. The test on the clusters' sums needs 52 of them."""

    def clusters(*shape):
        sizes = np.ceil(rng.lognormal(3, 1, shape))
        return sizes, np.sqrt(0.05 * sizes**2 + 0.95 * sizes) * rng.normal(size=shape)

    rejected = []
    for _ in range(max(round(200 * effort), 5)):
        group = np.arange(2000).repeat(clusters(2000)[0].astype(int))
        values = rng.normal(0, 0.05**0.5, 2000)[group] + rng.normal(0, 0.95**0.5, len(group))
        model = ssp.MeansPower.from_pilot(values, groups=group)
        plan = model.plan(effect_size=0.3, alpha=0.05, power=0.8)
        sizes, sums = clusters(2, plan.n_clusters // 2, 100)
        sums[0] += 0.3 * sizes[0]
        sums -= sizes * sums.sum(axis=(0, 1)) / sizes.sum(axis=(0, 1))
        rejected.extend(stats.ttest_ind(*sums).pvalue < 0.05)
    yield share("lognormal(3, 1) sizes, ICC 0.05: power", rejected, 0.77, 0.86)


def trial_from_an_icc(rng, effort):
    for icc, size, effect in (0.01, 80, 0.45), (0.15, 12, 0.3):
        model = ssp.TTestIndPower(dependence=ssp.EffectiveSampleSize.from_icc(icc, size))
        plan = model.plan(effect_size=effect, alpha=0.05, power=0.8)
        shape = 2, plan.n_clusters // 2, round(40_000 * effort)
        a, b = rng.normal(0, np.sqrt(icc + (1 - icc) / size), shape)
        rejected = stats.ttest_ind(a + effect, b).pvalue < 0.05
        low, high = (round(plan.power + side * 0.01, 3) for side in (-1, 1))
        yield share(f"{plan.n_clusters} clusters: power", rejected, low, high)


def cluster_means(rng, sizes, icc):
    return rng.normal(0, np.sqrt(icc + (1 - icc) / sizes))


def weighted_test(means, sizes, treated, icc):
    """Return the p-value of WLS on the clusters' means, which have one column a study."""
    arms = [arm / (icc + (1 - icc) / sizes) for arm in (treated, ~treated)]
    centres = [np.average(means, 0, weights) for weights in arms]
    squares = sum((w * (means - c) ** 2).sum(axis=0) for w, c in zip(arms, centres, strict=True))
    variance = squares / (df := len(means) - 2) * sum(1 / w.sum(axis=0) for w in arms)
    return 2 * stats.t.sf(abs(centres[0] - centres[1]) / np.sqrt(variance), df)


def summed_test(means, sizes, treated, **options):
    """Return the p-value of a t test on the clusters' summed deviations."""
    sums = sizes * (means - np.average(means, 0, sizes))
    return stats.ttest_ind(sums[treated[:, 0]], sums[~treated[:, 0]], **options).pvalue


def unequal_trials(rng, effort):
    """Run each plan's own analysis: that for a stated kind of cluster, and that for a pilot."""
    for icc, law, effect, arms in [
        (0.02, stats.gamma(2, scale=10), 0.3, 1),
        (0.02, stats.gamma(2, scale=10), 0.5, 3),
        (0.001, stats.expon(scale=20), 0.5, 1),
        (0.05, stats.lognorm(1, scale=np.exp(3)), 0.3, 1),
    ]:
        sizes = np.ceil(law.ppf((np.arange(2000) + 0.5) / 2000)).astype(int)
        cluster = np.arange(2000).repeat(sizes)
        values = rng.normal(0, icc**0.5, 2000)[cluster] + rng.normal(
            0, (1 - icc) ** 0.5, len(cluster)
        )
        kind = ssp.EffectiveSampleSize.from_icc(icc, sizes.mean(), stats.variation(sizes))
        for source, model, test in [
            ("from_icc", ssp.MeansPower(1, dependence=kind), partial(weighted_test, icc=icc)),
            ("from_pilot", ssp.MeansPower.from_pilot(values, groups=cluster), summed_test),
        ]:
            count = model.plan(effect_size=effect, alpha=0.05, power=0.8, ratio=arms).n_clusters
            drawn = rng.choice(sizes, (count, round(20_000 * effort)))
            means, treated = cluster_means(rng, drawn, icc), np.arange(count) < count / (1 + arms)
            label = f"{source}, icc {icc}, {count} {law.dist.name} clusters, arms 1:{arms}"
            for name, shift, window in ("level", 0, (0, 0.06)), ("power", effect, (0.77, 0.88)):
                pvalues = test(means + shift * treated[:, None], drawn, treated[:, None])
                # Weighting gains more than the design effect of from_icc counts on.
                high = 1 if shift and source == "from_icc" else window[1]
                yield share(f"{label}: {name}", pvalues < 0.05, window[0], high)


def unequal_arms(rng, effort):
    """Give the smaller arm few unequal clusters, and the larger more noise."""
    sizes = np.ceil(stats.expon(scale=20).ppf((np.arange(3000) + 0.5) / 3000)).astype(int)
    cluster = np.arange(3000).repeat(sizes)
    values = rng.normal(0, 0.2**0.5, 3000)[cluster] + rng.normal(0, 0.8**0.5, len(cluster))
    pilot = ssp.EffectiveSampleSize.from_clusters(values, cluster)
    for std2, ratio, effect in (None, 4, 0.75), (3, 4, 1.2), (2, 3, 0.9), (3, 1, 1.5):
        model = ssp.MeansPower(1, std2, dependence=pilot)
        count = model.plan(effect_size=effect, alpha=0.05, power=0.8, ratio=ratio).n_clusters
        drawn = rng.choice(sizes, (count, round(20_000 * effort)))
        treated = np.arange(count) < round(count / (1 + ratio))
        means = cluster_means(rng, drawn, 0.2) * np.where(treated, 1, std2 or 1)[:, None]
        for name, shift, window in ("level", 0, (0, 0.06)), ("power", effect, (0.77, 0.88)):
            shifted = means + shift * treated[:, None]
            pvalues = summed_test(shifted, drawn, treated[:, None], equal_var=std2 is None)
            yield share(
                f"std2 {std2}, {count} clusters, 1:{ratio}: {name}", pvalues < 0.05, *window
            )


def classical_tests(rng, effort):
    """Run the analyses that goodness of fit and McNemar's test name for clusters."""
    kind, runs = ssp.EffectiveSampleSize.from_icc(0.05, 21), round(20_000 * effort)
    ask = {"alpha": 0.05, "power": 0.8}
    plan = ssp.GofChisquarePower(dependence=kind).plan(effect_size=0.3, n_bins=4, **ask)
    for name, shift, window in ("level", 0, (0, 0.06)), ("power", 0.075, (0.77, 0.88)):
        rates = rng.dirichlet(
            19 * (0.25 + shift * np.array([1, 1, -1, -1])), (runs, plan.n_clusters)
        )
        chi2 = stats.chisquare(rng.multinomial(21, rates).sum(axis=1), axis=1).statistic
        pvalues = stats.f.sf(chi2 / plan.inflation / 3, 3, 3 * plan.df)
        yield share(f"four bins: {name}", pvalues < 0.05, *window)
    plan = ssp.McNemarPower(0.2, dependence=kind).plan(effect_size=0.1, **ask)
    for name, gain, window in ("level", 0, (0, 0.06)), ("power", 0.05, (0.77, 0.88)):
        rates = rng.dirichlet(19 * np.array([0.1 + gain, 0.1 - gain, 0.8]), (plan.n_clusters, runs))
        pvalues = stats.ttest_1samp(rng.multinomial(21, rates) @ [1, -1, 0], 0).pvalue
        yield share(f"two classifiers: {name}", pvalues < 0.05, *window)


def clustered_score_test(model, successes, sizes):
    """Return the p-value of "smaller" from each arm's clusters, which have one column a study."""
    counts, nobs = ([arm.sum(axis=0) for arm in arms] for arms in (successes, sizes))
    squares = binomial = 0
    for won, size, count, n in zip(successes, sizes, counts, nobs, strict=True):
        squares += ((won - size * count / n) ** 2).sum(axis=0)
        binomial += count * (1 - count / n) * (1 - 1 / len(size))
    z = stats.norm.isf(model.pvalue(counts[0], nobs[0], counts[1], nobs[1], "smaller"))
    return stats.t.sf(z / np.sqrt(squares / binomial), sum(map(len, sizes)) - 2)


def non_inferior_rates(rng, effort):
    """Test a null under which the arms vary unequally, so that pooling them would be wrong."""
    kind = ssp.EffectiveSampleSize.from_icc(0.03, 30, 0.4)
    ask = {"effect_size": 0, "alpha": 0.05, "power": 0.8, "alternative": "smaller"}
    for ratio in 1 / 3, 3:
        plan = ssp.ProportionsPower(0.03, null=0.04, dependence=kind).plan(ratio=ratio, **ask)
        shapes = [(round(n / 30), round(20_000 * effort)) for n in (plan.nobs1, plan.nobs2)]
        sizes = [1 + rng.poisson(rng.gamma(7.3, 29 / 7.3, shape)) for shape in shapes]
        for name, rate, window in ("level", 0.07, (0, 0.06)), ("power", 0.03, (0.77, 0.86)):
            successes = [
                rng.binomial(size, rng.beta(32.3 * p, 32.3 * (1 - p), size.shape))
                for size, p in zip(sizes, (rate, 0.03), strict=True)
            ]
            pvalues = clustered_score_test(ssp.ProportionsPower(0.03, null=0.04), successes, sizes)
            yield share(f"arms 1:{ratio:.2g}: {name}", pvalues < 0.05, *window)


def non_inferior_means(rng, effort):
    """Do the same for skewed values, whose spread goes with their mean."""

    def users(shape, lift=0):
        return 10 * (1 + rng.negative_binomial(1, 0.25, shape)), rng.gamma(
            10, 0.1 + lift / 10, shape
        )

    sizes, means = users(5000)
    user = np.arange(len(sizes)).repeat(sizes)
    values = rng.exponential(means[user])
    ask = {"effect_size": 0, "alpha": 0.05, "power": 0.8, "alternative": "smaller"}
    model = ssp.MeansPower.from_pilot(values, groups=user, scale="relative", null=0.3)
    for ratio in 1 / 4, 4:
        count = model.plan(ratio=ratio, **ask).n_clusters
        treated, runs = np.arange(count) < round(count / (1 + ratio)), round(10_000 * effort)
        for name, lift, window in ("level", 0.3, (0, 0.06)), ("power", 0, (0.77, 0.86)):
            sizes, means = users((runs, count), lift * treated)
            sums = rng.gamma(sizes, means) - 0.3 * sizes * treated
            sums -= sizes * (sums.sum(axis=1) / sizes.sum(axis=1))[:, None]
            t, df = halls_test(sums[:, treated], sums[:, ~treated])
            yield share(f"arms 1:{ratio:.2g}: {name}", stats.t.cdf(t, df) < 0.05, *window)


def clustered_counts(rng, effort):
    """Give each cluster of 20 a rate of its own, and state no dispersion."""
    icc, rate = 0.2, 2
    model = ssp.RatesPower(rate, dependence=ssp.EffectiveSampleSize.from_icc(icc, 20))
    count = model.plan(effect_size=0.75, alpha=0.05, power=0.8).n_clusters
    treated, dispersion = np.arange(count) < count // 2, icc / (1 - icc) / rate
    for name, effect, window in ("level", 1, (0, 0.06)), ("power", 0.75, (0.77, 0.86)):
        own = rng.gamma(1 / dispersion, dispersion, (round(6000 * effort), count))
        counts = rng.poisson((rate * own * effect**treated).repeat(20, axis=1))
        z = quasi_score(counts, treated.repeat(20), dispersion, 1.0) / np.sqrt(1 + 19 * icc)
        yield share(name, abs(z) > stats.t.isf(0.025, count - 2), *window)


SCENARIOS = [
    clustered_counts,
    non_inferior_rates,
    non_inferior_means,
    informative_sizes,
    few_unequal_clusters,
    trial_from_an_icc,
    unequal_trials,
    unequal_arms,
    lognormal_sizes,
    classical_tests,
]
