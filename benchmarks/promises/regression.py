"""Plan from each kind of fit for power 0.8, then draw that study many times and refit it.

A new pilot is drawn for every ten studies.

Refits are dear, so the noise is stratified: its component along the regressor takes evenly spread
quantiles. Each study keeps its distribution, and the count of rejections strays far less than a
binomial one. The standard errors that go with the figures are the binomial ones all the same.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from scipy import signal, special, stats

import samplesize_power as ssp
from benchmarks.promises import share

STUDIES_A_PILOT = 10
FAMILIES = sm.families


class Chance(NamedTuple):
    """The random numbers of one study."""

    rng: np.random.Generator
    quantile: float

    def normal(self, *shape):
        return self.rng.standard_normal(shape)

    def noise(self, direction):
        """Return independent standard normal values, at the study's quantile along a direction."""
        values, unit = self.normal(len(direction)), direction / np.linalg.norm(direction)
        return values + unit * (special.ndtri(self.quantile) - values @ unit)

    def uniform(self, regressor):
        return special.ndtr(self.noise(regressor - regressor.mean()))

    def series(self, phi, regressor):
        """Return a unit AR(1) series."""
        return ar1(phi, self.noise(ar1(phi, (regressor - regressor.mean())[::-1])[::-1]))


def ar1(phi, shocks):
    start = [(1 - np.sqrt(1 - phi**2)) * shocks[0]]
    return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, zi=start)[0]


def design(*columns):
    """Put the column of the term first, and a constant last."""
    return np.column_stack([*columns, np.ones(len(columns[0]))])


def wald(results, plan):
    return np.asarray(results.pvalues)[0] < 0.05


def by_t(results, plan):
    return abs(results.tvalues[0]) > stats.t.isf(0.025, plan.n_clusters - 2)


def by_margin(results, plan, timed=True):
    model = ssp.RegressionPower(results, 0, time=range(plan.nobs) if timed else None)
    return abs(results.params[0]) > model.solve_precision(nobs=plan.nobs, alpha=0.05)


class Kind(NamedTuple):
    """A kind of pilot, and the study that is planned from it."""

    label: str
    draw: Callable  # of the chance, the size and the effect; gives a fit
    effect: float
    runs: int
    pilot_nobs: int = 1000
    pilot_effect: float = 0.0
    final: Callable | None = None  # draws the final study, if it is fitted otherwise
    rejects: Callable = wald
    timed: bool = False
    term: object = 0

    def figure(self, rng, effort):
        runs = max(round(self.runs * effort), 4)
        quantiles, outcomes = (rng.permutation(runs) + rng.random(runs)) / runs, []
        for run, quantile in enumerate(quantiles):
            if run % STUDIES_A_PILOT == 0:
                plan = self.plan(rng)
            results = (self.final or self.draw)(Chance(rng, quantile), plan.nobs, self.effect)
            outcomes.append(self.rejects(results, plan))
        return share(f"{self.label}: power in {runs:,} refits", outcomes, 0.76, 0.86)

    def plan(self, rng):
        pilot = self.draw(Chance(rng, rng.random()), self.pilot_nobs, self.pilot_effect)
        time = range(self.pilot_nobs) if self.timed else None
        model = ssp.RegressionPower(pilot, self.term, time=time)
        try:
            return model.plan(effect_size=self.effect, alpha=0.05, power=0.8)
        except ssp.NoSolutionError:  # now and then, the time before a step seems too short
            return self.plan(rng)


def figures(kinds, rng, effort):
    return (kind.figure(rng, effort) for kind in kinds)


def linear(chance, nobs, effect, model=sm.OLS, spread=np.ones_like, **options):
    x, z = chance.normal(2, nobs)
    z += x / 2
    y = effect * x + z + spread(x) * chance.noise(x * spread(x))
    return model(y, design(x, z)).fit(**options)


def weighted(chance, nobs, effect, model=sm.WLS, **options):
    x, weights = chance.normal(nobs), chance.rng.uniform(0.2, 5, nobs)
    y = effect * x + chance.noise(x * weights**0.5) / weights**0.5
    return model(y, design(x), weights if model is sm.WLS else 1 / weights).fit(**options)


def heavy_tailed(chance, nobs, effect, model, **options):
    x = chance.normal(nobs)
    return model(effect * x + special.logit(chance.uniform(x)), design(x)).fit(**options)


def two_of_three_arms(chance, nobs, effect, **options):
    first, second = (np.arange(nobs) % 3 == arm for arm in (0, 1))
    y = effect * first + chance.noise(1.0 * first - second)
    return sm.OLS(y, design(first, second)).fit(**options)


def pairs(chance, nobs, effect, **options):
    pair, x = np.arange(nobs) // 2, np.arange(nobs) % 2
    y = effect * x + chance.normal(nobs)[pair] + chance.noise(x - 0.5)
    if options.get("cov_type") == "cluster":
        options["cov_kwds"] = {"groups": pair}
    return sm.OLS(y, np.column_stack([x, np.eye(nobs // 2)[pair]])).fit(use_t=True, **options)


def least_squares(rng, effort):
    hc2 = {"cov_type": "HC2", "use_t": True}
    uneven = partial(linear, spread=lambda x: 0.5 + abs(x))
    known = partial(linear, cov_type="fixed scale", cov_kwds={"scale": 1.0})
    kinds = [
        Kind("OLS", linear, 0.3, 500, final=partial(linear, **hc2)),
        Kind("OLS, unequal variances", uneven, 0.4, 500, final=partial(uneven, **hc2)),
        *(
            Kind(f"OLS, {name}", partial(uneven, cov_type=name), 0.4, 500)
            for name in ("HC0", "HC1", "HC2", "HC3")
        ),
        Kind("OLS, fixed scale", known, 0.3, 500),
        Kind("WLS", weighted, 0.15, 500, final=partial(weighted, **hc2)),
        Kind("GLS, unequal variances", partial(weighted, model=sm.GLS), 0.15, 500),
        Kind(
            "OLS, a contrast",
            two_of_three_arms,
            0.6,
            400,
            term="x1 - x2",
            rejects=lambda results, plan: results.t_test([1, -1, 0]).pvalue < 0.05,
        ),
        Kind("OLS, fixed effects of pairs", pairs, 0.7, 400, 200),
        Kind("OLS, the same with clusters", partial(pairs, cov_type="cluster"), 0.8, 400, 200),
        *(
            Kind(
                f"{model.__name__}, unequal variances",
                partial(uneven, model=model),
                0.4,
                150,
                rejects=partial(by_margin, timed=False),
            )
            for model in (sm.RLM, sm.QuantReg)
        ),
        Kind("RLM", partial(heavy_tailed, model=sm.RLM), 0.4, 300),
        Kind("QuantReg", partial(heavy_tailed, model=sm.QuantReg, q=0.4, p_tol=1e-4), 0.3, 400),
    ]
    return figures(kinds, rng, effort)


def binary(chance, nobs, effect, model=sm.Logit, inverse=special.expit, **options):
    x, z = chance.normal(2, nobs)
    hits = chance.uniform(x) > 1 - inverse(effect * x + z / 2 - 0.5)
    return model(1.0 * hits, design(x, z)).fit(disp=0, **options)


def shares(chance, nobs, effect, as_trials=True):
    x = chance.normal(nobs // 50 + 1 if as_trials else nobs)
    hits = stats.binom.ppf(chance.uniform(x), 50, special.expit(effect * x))
    if as_trials:
        trials = np.full(len(x), 50)
        return sm.GLM(hits / 50, design(x), FAMILIES.Binomial(), freq_weights=trials).fit()
    return sm.GLM(np.c_[hits, 50 - hits], design(x), FAMILIES.Binomial()).fit()


def counts(chance, nobs, effect, model, shape=lambda mean: 2, **options):
    x = np.arange(nobs) % 2
    mean = 2 * np.exp(effect * (x - 0.5))
    y = stats.nbinom.ppf(chance.uniform(x), shape(mean), shape(mean) / (shape(mean) + mean))
    return model(y, design(x)).fit(disp=0, maxiter=200, **options)


def amounts(chance, nobs, effect):
    x = chance.normal(nobs)
    y = np.exp(effect * x) * special.gammaincinv(2, chance.uniform(x))
    return sm.GLM(y, design(x), FAMILIES.Gamma(FAMILIES.links.Log())).fit()


def survival(chance, nobs, effect, size=1):
    group = np.arange(nobs) // size
    x = group % 2
    times = -np.log(chance.uniform(x)) * np.exp(-effect * x)
    ends = chance.rng.uniform(1, 3, nobs)
    # Weeks, because a fit takes as long as there are distinct times.
    model = sm.PHReg(np.ceil(20 * np.minimum(times, ends)), x[:, None], times < ends)
    return model.fit(groups=group if size > 1 else None)


def generalised(rng, effort):
    probit = partial(binary, model=sm.Probit, inverse=special.ndtr)
    poisson = partial(counts, model=sm.Poisson)
    geometric = partial(sm.NegativeBinomial, loglike_method="geometric")
    nb1 = partial(sm.NegativeBinomialP, p=1)
    kinds = [
        Kind("Logit", binary, 0.4, 500, pilot_effect=0.4),
        Kind("Logit, a large effect and none in the pilot", binary, 0.8, 500),
        Kind(
            "Logit, HC0, a large effect in the pilot",
            partial(binary, cov_type="HC0"),
            0.4,
            500,
            2000,
            1.5,
        ),
        Kind("Probit", probit, 0.3, 400),
        Kind("GLM, shares with freq_weights", shares, 0.1, 300, 20000),
        Kind("GLM, successes and failures", partial(shares, as_trials=False), 0.1, 300),
        Kind("GLM, gamma", amounts, 0.2, 300),
        Kind("Poisson, overdispersed", poisson, 0.4, 300, final=partial(poisson, cov_type="HC0")),
        Kind("NegativeBinomial", partial(counts, model=sm.NegativeBinomial), 0.5, 200),
        Kind("NegativeBinomialP, p=1", partial(counts, model=nb1, shape=np.abs), 0.5, 150),
        Kind(
            "NegativeBinomial, geometric",
            partial(counts, model=geometric, shape=np.ones_like),
            0.5,
            150,
        ),
        Kind("PHReg", survival, 0.7, 200),
        Kind("PHReg, a large effect in the pilot", survival, 0.6, 150, pilot_effect=1.5),
    ]
    return figures(kinds, rng, effort)


SCENARIOS = [least_squares, generalised]
