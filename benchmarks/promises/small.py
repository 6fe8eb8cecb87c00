"""Plans for exact tests, ranks and two correlations, each run through the analysis that it names.

Power must be within 0.015 of the plan's, and the level at most 0.06.
"""

import numpy as np
from scipy import stats
from scipy.special import expit, logit

import samplesize_power as ssp
from benchmarks.promises import arms, share, stopping
from benchmarks.promises.counts import ASK, judge

SIDES = {"two-sided": "two-sided", "larger": "greater", "smaller": "less"}


def against(model, side, statistic, df=np.inf):
    """Return the p-values of a function from a null to t statistics, for a model's hypothesis."""
    if model.equivalence is not None:
        low, high = model.equivalence
        return stats.t.sf(np.minimum(statistic(low), -statistic(high)), df)
    t = statistic(model.null)
    if side == "two-sided":
        return 2 * stats.t.sf(abs(t), df)
    return stats.t.sf(t if side == "larger" else -t, df)


def null_of(model):
    return model.null if model.equivalence is None else model.equivalence[0]


def describe(model, plan):
    return f"{model}, {plan.effect_size:g}, {plan.alternative}, {plan.nobs1} and {plan.nobs2}"


def runs_for(plan, effort):
    return int(min(4e4, 4e6 / plan.nobs) * effort)


def fisher(rng, effort):
    def run(control, effect, ratio, side="two-sided"):
        model = ssp.ProportionsPower(control, test="fisher")
        plan = model.plan(effect_size=effect, ratio=ratio, alternative=side, **ASK)

        def pvalues(effect):
            sizes = np.array([plan.nobs1, plan.nobs2])
            counts = rng.binomial(sizes, [control + effect, control], (int(4e4 * effort), 2))
            tables, which = np.unique(counts, axis=0, return_inverse=True)
            found = [stats.fisher_exact([k, sizes - k], SIDES[side]).pvalue for k in tables]
            return np.array(found)[which]

        return judge(describe(model, plan), plan, pvalues, 0)

    for design in (0.3, 0.5, 1), (0.01, 0.09, 2), (0.9, -0.4, 0.5, "smaller"):
        yield from run(*design)


def brunner_munzel(x, y):
    """Return prob1, var_prob and df of statsmodels' rank_compare_2indep, for a study a row.

    That ranks one study at a time. These values have no ties.
    """
    m, n = x.shape[1], y.shape[1]
    is_x = np.hstack([x, y]).argsort(axis=1) < m
    under_x = (~is_x).cumsum(axis=1)[is_x].reshape(-1, m) / n
    under_y = is_x.cumsum(axis=1)[~is_x].reshape(-1, n) / m
    first, second = under_x.var(axis=1, ddof=1) / m, under_y.var(axis=1, ddof=1) / n
    with np.errstate(invalid="ignore"):
        df = (first + second) ** 2 / (first**2 / (m - 1) + second**2 / (n - 1))
    return under_x.mean(axis=1), first + second, df


def ranks(rng, effort):
    def run(chance, ratio, side="two-sided", **hypothesis):
        model = ssp.MannWhitneyPower(**hypothesis)
        plan = model.plan(effect_size=chance, ratio=ratio, alternative=side, **ASK)

        def pvalues(chance):
            x, y = (rng.normal(size=(runs_for(plan, effort), n)) for n in (plan.nobs1, plan.nobs2))
            x += 2**0.5 * stats.norm.ppf(chance)
            if not hypothesis:
                how = {"alternative": SIDES[side], "method": "asymptotic"}
                return stats.mannwhitneyu(np.exp(x), np.exp(y), axis=1, **how).pvalue
            won, variance, df = brunner_munzel(x, y)
            h, apart = stats.norm.ppf(won), variance == 0
            slope = np.where(apart, 1, stats.norm.pdf(h) / np.sqrt(variance))
            df = np.where(apart, 1, df)
            return against(model, side, lambda null: (h - stats.norm.ppf(null)) * slope, df)

        return judge(describe(model, plan), plan, pvalues, null_of(model))

    for design in (0.65, 1), (0.75, 1), (0.85, 1), (0.96, 1), (0.9, 4), (0.15, 0.1, "smaller"):
        yield from run(*design)
    yield from run(0.9, 30)
    yield from run(0.5, 2, "larger", null=0.35)
    yield from run(0.8, 1, "larger", null=0.6)
    yield from run(0.9, 1, "larger", null=0.4)
    yield from run(0.52, 1, equivalence=(0.35, 0.65))


def ordered_logit(treated, control, null=None):
    """Return the log odds ratio, its error and the log likelihood, for a row of counts a study.

    This is the fit of statsmodels' OrderedModel, by Newton's method on all studies at once. A
    `null` fixes the odds ratio.
    """
    both = treated + control + 1e-6
    cuts = logit(both.cumsum(axis=1)[:, :-1] / both.sum(axis=1, keepdims=True))
    shift = np.full((len(cuts), 1), np.log(null or 1))
    cuts += shift * treated.sum(axis=1, keepdims=True) / both.sum(axis=1, keepdims=True)
    params, size = np.hstack([cuts, shift]), cuts.shape[1]
    steps, free = -np.diff(np.eye(size + 1)), size + (null is None)
    for _ in range(14):
        score, information, likelihood = 0, 0, 0
        for arm, counts in enumerate([control + 5e-7, treated + 5e-7]):
            design = np.column_stack([np.eye(size), np.full(size, -arm)])
            below = expit(params @ design.T)
            shares, density = np.diff(below, prepend=0, append=1), below * (1 - below)
            slopes, weights = steps * density[:, None] @ design, counts / shares
            first = weights @ steps * density
            score, likelihood = (
                score + first @ design,
                likelihood + np.vecdot(counts, np.log(shares)),
            )
            information = information + slopes.mT @ (slopes * (weights / shares)[..., None])
            information = information - design.T * (first * (1 - 2 * below))[:, None] @ design
        step = np.linalg.solve(information[:, :free, :free], score[:, :free, None])[..., 0]
        params[:, :free] += step / np.maximum(abs(step).max(axis=1, keepdims=True), 1)
    return params[:, -1], np.sqrt(np.linalg.inv(information)[:, -1, -1]), likelihood


def signed_root(treated, control, null):
    """Return the z of the likelihood-ratio test of an odds ratio."""
    estimate, _, best = ordered_logit(treated, control)
    gain = best - ordered_logit(treated, control, null)[2]
    return np.sign(estimate - np.log(null)) * np.sqrt(2 * abs(gain))


def ordinal(rng, effort):
    def run(shares, odds_ratio, ratio, side="two-sided", **hypothesis):
        model = ssp.OrdinalPower(shares, **hypothesis)
        plan = model.plan(effect_size=odds_ratio, ratio=ratio, alternative=side, **ASK)
        cuts = logit(np.cumsum(shares)[:-1])

        def pvalues(odds_ratio):
            shapes = [(runs_for(plan, effort), n) for n in (plan.nobs1, plan.nobs2)]
            x = 1.0 * cuts.searchsorted(rng.logistic(np.log(odds_ratio), 1, shapes[0]))
            y = 1.0 * cuts.searchsorted(rng.logistic(0, 1, shapes[1]))
            if not hypothesis:
                how = {"alternative": SIDES[side], "method": "asymptotic"}
                return stats.mannwhitneyu(x, y, axis=1, **how).pvalue
            counts = [(arm[..., None] == np.arange(len(shares))).sum(axis=1) for arm in (x, y)]
            return against(model, side, lambda null: signed_root(*counts, null))

        return judge(describe(model, plan), plan, pvalues, null_of(model))

    yield from run([0.2, 0.5, 0.3], 2, 1)
    yield from run([0.2, 0.5, 0.3], 15, 1)
    yield from run([0.2] * 5, 0.1, 4)
    yield from run([0.1, 0.2, 0.7], 8, 0.25)
    yield from run([0.85, 0.1, 0.05], 5, 5, "larger")
    yield from run([0.6, 0.3, 0.1], 1.7, 1)
    yield from run([0.2, 0.5, 0.3], 2.5, 1)
    yield from run([0.2, 0.5, 0.3], 1, 2, "larger", null=0.5)
    yield from run([0.25] * 4, 5, 1, "larger", null=1.5)
    yield from run([0.05, 0.1, 0.85], 1.5, 1, "larger", null=0.3)
    yield from run([0.2, 0.5, 0.3], 12, 1, "larger", null=0.5)
    yield from run([0.25] * 4, 1.1, 1, equivalence=(0.4, 2.5))


def transformed(rng, correlation, nobs, runs):
    """Return Fisher's z less its bias, for samples of normal pairs."""
    lean = correlation / np.sqrt(1 - correlation**2) * np.sqrt(rng.chisquare(nobs - 1, runs))
    slope = (lean + rng.normal(size=runs)) / np.sqrt(rng.chisquare(nobs - 2, runs))
    return np.arcsinh(slope) - slope / np.hypot(1, slope) / (2 * (nobs - 1))


def zou(first, second, sizes, critical):
    """Return the limits of Zou's interval from two transformed correlations."""
    reach = [
        [abs(np.tanh(z + sign * critical / np.sqrt(n - 3)) - np.tanh(z)) for sign in (-1, 1)]
        for z, n in zip((first, second), sizes, strict=True)
    ]
    gap = np.tanh(first) - np.tanh(second)
    return gap - np.hypot(reach[0][0], reach[1][1]), gap + np.hypot(reach[0][1], reach[1][0])


def two_correlations(rng, effort):
    runs = int(1e5 * effort)

    def run(control, effect, ratio, side="two-sided", **hypothesis):
        model = ssp.CorrelationDifferencePower(control, **hypothesis)
        plan = model.plan(effect_size=effect, ratio=ratio, alternative=side, **ASK)
        sizes = plan.nobs1, plan.nobs2

        def pvalues(effect):
            first = transformed(rng, control + effect, plan.nobs1, runs)
            second = transformed(rng, control, plan.nobs2, runs)
            if not hypothesis:
                error = np.sqrt(1 / (plan.nobs1 - 3) + 1 / (plan.nobs2 - 3))
                return against(model, side, lambda null: (first - second) / error)
            lower, upper = zou(first, second, sizes, stats.norm.isf(plan.alpha))
            low, high = model.equivalence or (model.null, np.inf)
            return np.where((lower > low) & (upper < high), 0.0, 1.0)

        return judge(describe(model, plan), plan, pvalues, null_of(model))

    for design in (0.3, 0.2, 1), (0.88, -0.13, 0.25), (0.1, 0.7, 1), (0.6, 0.3, 6, "larger"):
        yield from run(*design)
    yield from run(0.8, 0, 1, "larger", null=-0.15)
    yield from run(0.2, 0.6, 0.5, "larger", null=0.2)
    yield from run(0.7, 0.02, 2, equivalence=(-0.15, 0.15))
    plan = ssp.CorrelationDifferencePower(0.85).plan(margin=0.12, alpha=0.05, ratio=2)
    sizes = plan.nobs1, plan.nobs2
    lower, upper = zou(*(transformed(rng, 0.85, n, runs) for n in sizes), sizes, 1.96)
    yield share("Zou's interval: coverage", (lower < 0) & (upper > 0), 0.94, 0.96)
    yield share("Zou's interval: within its margin", upper - lower < 0.24, 0.45, 0.6)


def other_shapes(rng, effort):
    """Run the rank-sum test on shifted groups that are not normal, with the planned chance."""
    plan = ssp.MannWhitneyPower().plan(effect_size=0.8, **ASK)
    size = 2, int(4e4 * effort), plan.nobs1
    for name, *shape in ("logistic",), ("t", 3), ("uniform",), ("expon",):
        x, y = getattr(stats, name).rvs(*shape, size=size, random_state=rng)

        def pvalues(chance, x=x, y=y):
            shift = np.quantile(y - x, chance)
            return stats.mannwhitneyu(x + shift, y, axis=1, method="asymptotic").pvalue

        yield from judge(name, plan, pvalues, 0.5)


def wrapped(rng, effort):
    """Run the rank-sum test and Fisher's on several arms, at looks, and at uncertain effects."""
    runs, how = int(1e4 * effort), {"axis": -1, "method": "asymptotic"}

    def values(chance, shape):
        return rng.normal(2**0.5 * stats.norm.ppf(chance), 1, shape)

    def grades(odds_ratio, shape):
        return 1.0 * logit([0.2, 0.7]).searchsorted(rng.logistic(np.log(odds_ratio), 1, shape))

    for model, draw, effect, doubt in (
        (ssp.MannWhitneyPower(), values, 0.8, 0.03),
        (ssp.OrdinalPower([0.2, 0.5, 0.3]), grades, 5, 0.8),
    ):

        def against_control(plan, effect, draw=draw, null=model.null):
            treated = draw(effect, (getattr(plan, "arms", 1), runs, plan.nobs1))
            return stats.mannwhitneyu(treated, draw(null, (runs, plan.nobs2)), **how).pvalue

        def at_looks(rng, runs, effect, looks, draw=draw, null=model.null):
            sizes = looks[["nobs1", "nobs2"]].to_numpy()
            x, y = draw(effect, (runs, sizes[-1, 0])), draw(null, (runs, sizes[-1, 1]))
            tests = [(stats.mannwhitneyu(x[:, :m], y[:, :n], **how), m * n / 2) for m, n in sizes]
            return np.transpose([stopping.as_z(u - middle, p) for (u, p), middle in tests])

        name = type(model).__name__
        yield from arms.judge(name, model, 3, against_control, effect_size=effect)
        plan = stopping.planned(model, effect, 3)
        yield from stopping.judge(rng, runs, f"{name}, 3 looks", plan, at_looks, model.null)
        if effort == 1:  # this plan takes seconds
            plan = ssp.Assurance(model, doubt).plan(effect_size=effect, **ASK)
            found = against_control(plan, rng.normal(effect, doubt, (runs, 1)))[0] < plan.alpha
            yield arms.near(f"{name}, assurance", found, plan.power)

    def exact(plan, effect):
        treated = rng.binomial(plan.nobs1, 0.2 + effect, (plan.arms, runs))
        control = np.broadcast_to(rng.binomial(plan.nobs2, 0.2, runs), treated.shape)
        tables, which = np.unique([treated.ravel(), control.ravel()], axis=1, return_inverse=True)
        return model.pvalue(tables[0], plan.nobs1, tables[1], plan.nobs2)[which].reshape(-1, runs)

    model = ssp.ProportionsPower(0.2, test="fisher")
    yield from arms.judge("Fisher", model, 3, exact, effect_size=0.45)


SCENARIOS = [fisher, ranks, ordinal, two_correlations, other_shapes, wrapped]
