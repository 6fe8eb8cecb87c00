"""Plans for two groups, each run through the statsmodels or scipy test that it names."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special, stats

import samplesize_power as ssp
from benchmarks.catalogue.groups import rmse
from benchmarks.promises import Figure, share

ASK = {"alpha": 0.05, "power": 0.8}
POWER = 0.77, 0.86


def repeat(study, runs, effort):
    return [study() for _ in range(max(int(runs * effort), 2))]


def power_and_level(label, outcomes):
    """Count pairs of rejections: one under the effect, and one under the null."""
    under_effect, under_null = np.transpose(outcomes)
    yield share(f"{label}: power", under_effect, *POWER)
    yield share(f"{label}: level", under_null, 0, 0.06)


def welch(rng, effort):
    for std, std2, ratio, effect in (1, 3, 1 / 3, 1), (4, 1, 5, 4):
        plan = ssp.MeansPower(std, std2).plan(effect_size=effect, ratio=ratio, **ASK)
        treated = rng.normal(effect, std, (plan.nobs1, int(1e4 * effort)))
        control = rng.normal(0, std2, (plan.nobs2, int(1e4 * effort)))
        tests = [stats.ttest_ind(treated - x, control, equal_var=False) for x in (0, effect)]
        outcomes = np.transpose([test.pvalue < 0.05 for test in tests])
        yield from power_and_level(f"spreads {std} and {std2}", outcomes)


def ancova_pvalues(values, treated, covariates):
    """Return the p-values of treated in least squares on covariates, for a study a row."""
    basis = np.linalg.qr(np.dstack([np.ones_like(values), covariates]))[0]
    y, x = (v - (basis @ (basis.mT @ v[..., None]))[..., 0] for v in (values, 1.0 * treated))
    r, df = stats.pearsonr(x, y, axis=1).statistic, len(treated) - 2 - covariates.shape[-1]
    return 2 * stats.t.sf(abs(r) * np.sqrt(df / (1 - r**2)), df)


def covariates(rng, effort):
    for r2, number, effect, ratio in (0.3, 1, 0.5, 1), (0.6, 4, 1.5, 1), (0.5, 8, 1.2, 3):
        model = ssp.MeansPower(1, r2=r2, n_covariates=number)
        plan = model.plan(effect_size=effect, ratio=ratio, **ASK)
        known = rng.standard_normal((int(1e4 * effort), plan.nobs, number))
        values = rng.normal(np.sqrt(r2 / number) * known.sum(axis=2), np.sqrt(1 - r2))
        treated = np.arange(plan.nobs) < plan.nobs1
        found, false = (ancova_pvalues(values + x * treated, treated, known) for x in (effect, 0))
        label = f"{number} among {plan.nobs} subjects"
        window = plan.power + np.array([-0.015, 0.015])
        yield share(f"{label}: power", found < 0.05, *window.round(3))
        yield share(f"{label}: level", false < 0.05, 0, 0.06)


def halls_test(treated, control):
    """Return Welch's t as a plan corrects it for skewness, and its degrees of freedom."""
    deviations = [x - x.mean(-1, keepdims=True) for x in (treated, control)]
    n1, n2 = (x.shape[-1] for x in deviations)
    # Sums of products, since scipy's ttest_ind and zscore take ten times as long on each study.
    squares, cubes = zip(*((np.vecdot(x, x), np.vecdot(x * x, x)) for x in deviations), strict=True)
    e1, e2 = np.sqrt(squares[0] / (n1 * (n1 - 1))), np.sqrt(squares[1] / (n2 * (n2 - 1)))
    error = np.hypot(e1, e2)
    skewness = cubes[0] * (n1 / squares[0]) ** 1.5 + cubes[1] * (n2 / squares[1]) ** 1.5
    g = (e1**3 / n1**0.5 - e2**3 / n2**0.5) / error**3 * skewness / (n1 + n2)
    t = (treated.mean(-1) - control.mean(-1)) / error
    return t + g / 6 + g * t**2 / 3 + g**2 * t**3 / 27, error**4 / (
        e1**4 / (n1 - 1) + e2**4 / (n2 - 1)
    )


def revenue(rng, effort):
    """Each study has a pilot of its own. One user in twenty buys, for a lognormal sum."""

    def draw(users, buyers=0.05, spend=1.0):
        values = np.zeros(users)
        bought = rng.binomial(users, buyers)
        values[:bought] = spend * rng.lognormal(0, 1, bought)
        return values

    def study(lift, ratio, treatment):
        model = ssp.MeansPower.from_pilot(draw(20_000), scale="relative")
        plan = model.plan(effect_size=lift, ratio=ratio, **ASK)
        treated, control = draw(plan.nobs1, **treatment), draw(plan.nobs2)
        tests = (stats.ttest_ind(arm, control) for arm in (treated, draw(plan.nobs1)))
        return [test.pvalue < 0.05 for test in tests]

    for label, design in {
        "baskets up 25%": (0.25, 1, {"spend": 1.25}),
        "buyers up 25%": (0.25, 1, {"buyers": 0.0625}),
        "buyers down 25%, arms 1:4": (-0.25, 4, {"buyers": 0.0375}),
        "baskets up 30%, arms 4:1": (0.3, 0.25, {"spend": 1.3}),
    }.items():
        yield from power_and_level(label, repeat(lambda d=design: study(*d), 2000, effort))

    def guard(null, ratio, spend, buyers):
        model = ssp.MeansPower.from_pilot(draw(500_000), scale="relative", null=null)
        side = -np.sign(null)
        alternative = "larger" if side > 0 else "smaller"
        plan = model.plan(effect_size=0, ratio=ratio, alternative=alternative, **ASK)
        for _ in range(100):
            arms = draw(plan.nobs1), draw(plan.nobs1, 0.05 * buyers, spend)
            control, shift = draw(plan.nobs2), null * 0.05 * np.e**0.5
            tests = (halls_test(treated - shift, control) for treated in arms)
            yield [side * t > special.stdtrit(df, 0.95) for t, df in tests]

    for label, design in {
        "not a tenth more, arms 1:3": (0.1, 3, 1.1, 1),
        "not a fifth fewer buyers, arms 4:1": (-0.2, 0.25, 1, 0.8),
    }.items():
        outcomes = repeat(lambda d=design: list(guard(*d)), 60, effort)
        yield from power_and_level(label, np.concatenate(outcomes))

    def covers():
        plan = ssp.MeansPower.from_pilot(draw(20_000)).plan(margin=0.01, alpha=0.05)
        variance = 0.05 * np.exp(2) - 0.05**2 * np.e
        return plan.nobs_low <= 4 * variance * (1.96 / 0.01) ** 2 <= plan.nobs_high

    yield share("nobs_range holds the true size", repeat(covers, 400, effort), 0.82, 1)


def clicks_for_each_view(rng, effort):
    """Adjust a ratio of sums for each user's clicks and views before the study."""

    def draw(users, lift=0.0):
        views = 1 + rng.poisson(rng.lognormal(1.5, 1, users), (2, users))
        rate = rng.beta(2, 12, users) * views[0] ** -0.1
        return rng.binomial(views, [rate, rate * (1 + lift)]), views

    clicks, views = draw(100_000)
    past = np.column_stack([clicks[0], views[0]])
    model = ssp.MeansPower.from_pilot(clicks[1], views[1], past, scale="relative")
    plan = model.plan(effect_size=0.12, ratio=2, **ASK)

    def study(lift):
        clicks, views = np.concatenate([draw(plan.nobs1, lift), draw(plan.nobs2)], axis=2)
        values = (clicks[1] - clicks[1].sum() / views[1].sum() * views[1]) / views[1].mean()
        treated = np.arange(plan.nobs) < plan.nobs1
        fit = sm.OLS(values, sm.add_constant(np.column_stack([treated, clicks[0], views[0]])))
        return fit.fit().pvalues[1] < 0.05

    yield from power_and_level("up 12%", repeat(lambda: (study(0.12), study(0)), 1000, effort))


def orders_in_shops(rng, effort):
    """Whole shops are assigned, and the larger ones sell dearer goods."""

    def draw(shops):
        sizes = np.ceil(rng.lognormal(2, 0.7, shops)).astype(int)
        shop = np.arange(shops).repeat(sizes)
        return (rng.normal(np.log(sizes), 1)[shop] + rng.normal(0, 3, len(shop))), shop

    def shops_needed():
        values, shop = draw(2000)
        return (
            ssp.MeansPower.from_pilot(values, groups=shop).plan(effect_size=0.9, **ASK).n_clusters
        )

    plans = repeat(shops_needed, 100, effort)

    def study(effect):
        values, shop = draw(rng.choice(plans))
        values = values + effect * (shop % 2)
        sums = np.bincount(shop, values - values.mean())
        return stats.ttest_ind(sums[1::2], sums[::2]).pvalue < 0.05

    yield from power_and_level("up 0.9", repeat(lambda: (study(0.9), study(0)), 1500, effort))


def recall(y_true, y_pred):
    return np.mean(y_pred[y_true] > 1)


def auc(y_true, y_pred):
    negatives = np.sort(y_pred[~y_true])
    return negatives.searchsorted(y_pred[y_true]).mean() / len(negatives)


def model_metrics(rng, effort):
    def draw(items, prevalence):
        truth = rng.random(items) < prevalence
        score = 1.5 * truth + rng.standard_normal(items)
        return truth, score, score + 0.5 * rng.standard_normal(items)

    def within():
        model = ssp.MetricPower(recall, *draw(4000, 0.02)[:2], n_resamples=200)
        nobs = model.plan(margin=0.08, alpha=0.05).nobs
        recalls = [recall(*draw(nobs, 0.02)[:2]) for _ in range(40)]
        return np.mean(abs(np.array(recalls) - stats.norm.cdf(0.5)) <= 0.08)

    shares = repeat(within, 60, effort)
    error = 0.05 / len(shares) ** 0.5
    yield Figure("recall of 2% positives: within the margin", np.mean(shares), 0.93, 0.97, error)

    true_gain = stats.norm.cdf(1.5 / np.sqrt(2)) - stats.norm.cdf(1.5 / np.sqrt(2.5))
    model = ssp.MetricPower(
        auc, *draw(5000, 0.3), n_resamples=max(int(2000 * effort), 500), progress=False
    )
    plan = model.plan(effect_size=true_gain, **ASK)

    def study():
        truth, new, old = draw(plan.nobs, 0.3)

        def gain(items):
            return auc(truth[items], new[items]) - auc(truth[items], old[items])

        items, how = np.arange(plan.nobs), {"n_resamples": 200, "method": "basic", "rng": rng}
        margin = stats.t.isf(0.025, plan.df) * stats.bootstrap((items,), gain, **how).standard_error
        return abs(gain(items) - [0, true_gain]) > margin

    yield from power_and_level("gain in AUC", repeat(study, 500, effort))


def auc_and_variance(truth, score):
    """Return the AUC of a study a row, and DeLong's variance, which a bootstrap comes to."""
    truth = np.take_along_axis(truth, score.argsort(axis=1), 1)
    ones, zeros = truth.sum(1, keepdims=True), (~truth).sum(1, keepdims=True)
    wins = np.where(truth, (~truth).cumsum(1) / zeros, 1 - truth.cumsum(1) / ones)
    area = (wins * truth).sum(1, keepdims=True) / ones
    return area[:, 0], (((wins - area) / np.where(truth, ones, zeros)) ** 2).sum(axis=1)


@np.errstate(all="ignore")
def score_t(model, plan, found, variance):
    """Return the t of a metric's own value, with its variance carried to the null as planned."""
    change = model.slope * (model.null - found) / plan.nobs
    variance = np.where(change > 0, variance + change, variance * np.exp(change / variance))
    return (found - model.null) / np.sqrt(variance)


def metrics_near_a_limit(rng, effort):
    """Test one model's own value by the score test. Studies come from several pilots."""

    def scores(area, shape):
        truth = rng.random(shape) < 0.3
        return truth, rng.normal(truth * np.sqrt(2) * stats.norm.ppf(area))

    def errors(size, shape):
        return np.zeros(shape), rng.normal(0, size, shape)

    def rmse_and_variance(truth, guess):
        squares = (truth - guess) ** 2
        return squares.mean(1) ** 0.5, stats.sem(squares, 1) ** 2 / (4 * squares.mean(1))

    def studies(draw, metric, measure, null, effect, side="two-sided"):
        model = ssp.MetricPower(metric, *draw(effect, 2000), null=null, progress=False)
        plan = model.plan(effect_size=effect, alternative=side, **ASK)
        for value in effect, null:
            t = score_t(model, plan, *measure(*draw(value, (500, plan.nobs))))
            sides = 2 * stats.t.sf(abs(t), plan.df), stats.t.cdf(t, plan.df)
            yield sides[side == "smaller"] < 0.05

    areas = scores, auc, auc_and_variance
    for label, design in {
        "AUC of 0.95 against 0.9": (*areas, 0.9, 0.95),
        "AUC of 0.9 against 0.95": (*areas, 0.95, 0.9),
        "AUC of 0.92 against 0.97, one side": (*areas, 0.97, 0.92, "smaller"),
        "RMSE of 1 against 1.25": (errors, rmse, rmse_and_variance, 1.25, 1),
    }.items():
        outcomes = repeat(lambda d=design: np.transpose(list(studies(*d))), 20, effort)
        yield from power_and_level(label, np.concatenate(outcomes))


def daily_pilot(rng, effort):
    """Two markets, each a series of days with a memory of its own."""

    def draw(days):
        values = pd.Series(rng.standard_normal(days + 50)).ewm(alpha=0.4).mean()[50:]
        return values.set_axis(pd.date_range("2024", periods=days))

    def study():
        days = ssp.MeansPower.from_pilot(draw(730)).plan(effect_size=0.25, **ASK).nobs1
        record = draw(2 * days + 30)
        return [ssp.mean_test(record[-days:] + x, record[:days]).pvalue < 0.05 for x in (0.25, 0)]

    yield from power_and_level("up 0.25", repeat(study, 400, effort))


SCENARIOS = [
    welch,
    covariates,
    revenue,
    clicks_for_each_view,
    orders_in_shops,
    model_metrics,
    metrics_near_a_limit,
    daily_pilot,
]
