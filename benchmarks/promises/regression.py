"""Plan from each kind of fit for power 0.8, then draw that study many times and refit it.

A new pilot is drawn for every 25 studies.

Refits are dear, so the noise is stratified: its component along the regressor takes evenly spread
quantiles. Each study keeps its distribution, and the count of rejections strays far less than a
binomial one. The standard errors that go with the figures are the binomial ones all the same.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import linalg, signal, special, stats

import samplesize_power as ssp
from benchmarks.promises import share

STUDIES_A_PILOT = 25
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


# Independent rows.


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


# Clusters.


def clustered_rows(chance, nobs, effect, size=5, within=False):
    group = np.arange(nobs) // size
    arm = np.arange(group[-1] + 1) % 2
    x = chance.normal(nobs) if within else arm[group]
    direction = np.r_[0 * arm, x] if within else np.r_[0.6 * size * (arm - 0.5), x - 0.5]
    shared, own = np.split(chance.noise(direction), [len(arm)])
    return effect * x + 0.6 * shared[group] + own, design(x), group


def clustered(chance, nobs, effect, cov_type="cluster", **settings):
    y, exog, group = clustered_rows(chance, nobs, effect)
    return sm.OLS(y, exog).fit(
        cov_type=cov_type, cov_kwds={"groups": group, **settings}, use_t=True
    )


def latent_logit(chance, nobs, effect, fit):
    """Draw clustered binary outcomes whose marginal log odds ratio is the effect."""
    noise, exog, group = clustered_rows(chance, nobs, 0)
    hits = special.ndtr(noise / np.hypot(0.6, 1)) > special.expit(-effect * (exog[:, 0] - 0.5))
    return fit(1.0 * hits, exog, group)


def cluster_logit(y, exog, group):
    return sm.Logit(y, exog).fit(disp=0, cov_type="cluster", cov_kwds={"groups": group})


def binary_gee(y, exog, group):
    return sm.GEE(y, exog, group, family=FAMILIES.Binomial()).fit()


def mixed(chance, nobs, effect, within=False):
    return sm.MixedLM(*clustered_rows(chance, nobs, effect, within=within)).fit()


def random_slopes(chance, nobs, effect, size=8):
    group, x = np.arange(nobs) // size, np.tile(np.linspace(-1, 1, size), nobs // size)
    count = group[-1] + 1
    slopes, own = np.split(chance.noise(np.r_[np.full(count, x @ x / count), x]), [count])
    y = (effect + slopes[group]) * x + chance.normal(count)[group] + own
    return sm.MixedLM(y, design(x), group, design(x)).fit()


def uneven_clusters(chance, nobs, effect):
    """Draw clusters of 2 to 18 rows, as many as hold `nobs` on average."""
    count = round(nobs / 10)
    group, arm = np.arange(count).repeat(chance.rng.integers(2, 19, count)), np.arange(count) % 2
    y = (effect * arm + 0.6 * chance.noise(arm - 0.5))[group] + chance.normal(len(group))
    options = {"cov_type": "cluster", "cov_kwds": {"groups": group}, "use_t": True}
    return sm.OLS(y, design(arm[group])).fit(**options)


def gee(chance, nobs, effect, **options):
    rows = clustered_rows(chance, nobs, effect)
    return sm.GEE(*rows, cov_struct=sm.cov_struct.Exchangeable()).fit(**options)


def panel(chance, nobs, effect, cov_type, entities=15):
    periods = nobs // entities
    entity, period = np.divmod(np.arange(nobs), periods)
    common = chance.normal(periods)
    x = common[period] + chance.normal(nobs)
    y = effect * x + chance.noise(common)[period] + chance.normal(nobs)
    if cov_type == "cluster":
        settings = {"groups": np.c_[entity, period]}
    else:
        settings = {"time": period, "maxlags": 2}
    return sm.OLS(y, design(x)).fit(cov_type=cov_type, cov_kwds=settings)


def serial_panel(chance, nobs, effect, periods=20):
    x = ar1(0.5, chance.normal(nobs))
    settings = {"groups": np.arange(nobs) // periods, "maxlags": 8}
    model = sm.OLS(effect * x + chance.series(0.5, x), design(x))
    return model.fit(cov_type="hac-panel", cov_kwds=settings)


def clusters(rng, effort):
    kinds = [
        Kind("OLS, cluster", clustered, 0.8, 400),
        Kind("OLS, clusters of unequal size", uneven_clusters, 0.6, 400, 2000),
        Kind("OLS, hac-panel", serial_panel, 0.2, 400, 3000),
        Kind("OLS, hac-groupsum", partial(panel, cov_type="hac-groupsum"), 0.15, 400, 4500),
        Kind("OLS, two-way clusters", partial(panel, cov_type="cluster"), 0.15, 200, 4500),
        Kind("Logit, cluster", partial(latent_logit, fit=cluster_logit), 0.8, 300, 2000),
        Kind("GEE", gee, 0.9, 100, rejects=by_t),
        Kind("GEE, naive", partial(gee, cov_type="naive"), 0.9, 100, rejects=by_t),
        Kind("GEE, bias-reduced", partial(gee, cov_type="bias_reduced"), 0.9, 100, rejects=by_t),
        Kind("GEE, binary", partial(latent_logit, fit=binary_gee), 1.1, 150, rejects=by_t),
        Kind("MixedLM", mixed, 1.0, 100, 750, rejects=by_t),
        Kind("MixedLM, within clusters", partial(mixed, within=True), 0.35, 100, 500),
        Kind("MixedLM, random slopes", random_slopes, 0.75, 100, 800, rejects=by_t),
        Kind("PHReg, groups", partial(survival, size=2), 0.6, 150),
    ]
    if not sm.__version__.startswith("0.14"):
        for name in "cluster-jk", "cluster-crv3":
            kinds.append(Kind(f"OLS, {name}", partial(clustered, cov_type=name), 0.9, 100, 750))
    return figures(kinds, rng, effort)


# Series.


def hac(nobs):
    return {"cov_type": "HAC", "cov_kwds": {"maxlags": int(1.3 * nobs**0.5)}}


def serial(chance, nobs, effect, phi=0.6, robust=True):
    x = ar1(phi, chance.normal(nobs))
    model = sm.OLS(effect * x + chance.series(phi, x), design(x))
    return model.fit(**hac(nobs) if robust else {})


def serial_logit(chance, nobs, effect, robust=True):
    x = ar1(0.7, chance.normal(nobs))
    hits = special.ndtr(chance.series(0.7, x)) > special.expit(1 - effect * x)
    return sm.Logit(1.0 * hits, design(x)).fit(disp=0, **hac(nobs) if robust else {})


def wandering(chance, nobs):
    return ar1(0.6, chance.normal(nobs))


def step(chance, nobs):
    return 1.0 * (np.arange(nobs) >= 200)


def trend(chance, nobs):
    return np.arange(nobs) / 100


def ramp(chance, nobs):
    return np.maximum(np.arange(nobs) - 200, 0) / 100


def episodes(chance, nobs):
    return 1.0 * ((np.arange(nobs) + 45) % 80 < 10)


def ols(y, x):
    return sm.OLS(y, design(x)).fit()


def gls(y, x):
    return sm.GLS(y, design(x), linalg.toeplitz(0.5 ** np.arange(len(x)))).fit()


def glsar(y, x):
    return sm.GLSAR(y, design(x), 1).iterative_fit(2)


def arima(y, x, cov_type=None):
    model = sm.tsa.ARIMA(y, design(x), order=(1, 0, 0), trend="n", concentrate_scale=True)
    return model.fit(cov_type=cov_type)


def drifting(y, x):
    return sm.tsa.SARIMAX(y.cumsum(), x.cumsum(), order=(1, 1, 0)).fit(disp=0)


def series(regressor, fit):
    def draw(chance, nobs, effect):
        x = regressor(chance, nobs)
        return fit(effect * x + chance.series(0.5, x), x)

    return draw


def counted_step(chance, nobs, effect):
    x = step(chance, nobs)
    counts = stats.poisson.ppf(special.ndtr(chance.series(0.4, x)), 5 * np.exp(effect * x))
    return sm.Poisson(counts, design(x)).fit(disp=0)


def daily_shares(chance, nobs, effect):
    x = wandering(chance, nobs // 50)
    chances = special.expit(effect * x + 0.3 * chance.series(0.6, x))
    days, trials = pd.date_range("2020", periods=len(x)), np.full(len(x), 50)
    observed = pd.Series(chance.rng.binomial(50, chances) / 50, days)
    return sm.GLM(observed, pd.DataFrame(design(x), days), FAMILIES.Binomial(), freq_weights=trials)


def autoregression(chance, nobs, effect):
    x = ar1(0.8, chance.normal(nobs))
    y = signal.lfilter([1], [1, -0.5], effect * x + chance.noise(x - x.mean()))
    return sm.tsa.AutoReg(y, 1, exog=x).fit()


def by_day(model):
    return sm.GLM(model.endog, model.exog, model.family).fit(**hac(len(model.endog)))


def time_series(rng, effort):
    fixed = {"rejects": by_margin, "timed": True}
    kinds = [
        *(
            Kind(
                f"OLS, AR({phi})",
                partial(serial, phi=phi, robust=False),
                0.2,
                400,
                final=partial(serial, phi=phi),
                timed=True,
            )
            for phi in (0.5, 0.8)
        ),
        Kind("OLS, HAC", serial, 0.2, 400),
        Kind(
            "Logit, AR(0.7)",
            partial(serial_logit, robust=False),
            0.3,
            300,
            2000,
            final=serial_logit,
            timed=True,
        ),
        Kind("OLS, a step", series(step, ols), 0.65, 200, 214, **fixed),
        Kind("OLS, a trend", series(trend, ols), 0.2, 200, 300, **fixed),
        Kind("OLS, a change of slope", series(ramp, ols), 0.6, 200, 240, **fixed),
        Kind("OLS, a few episodes", series(episodes, ols), 0.45, 300, 400, **fixed),
        Kind("Poisson, a step", counted_step, -0.35, 200, 230, **fixed),
        Kind(
            "GLM, dated shares with freq_weights",
            lambda *study: daily_shares(*study).fit(),
            0.1,
            200,
            40000,
            final=lambda *study: by_day(daily_shares(*study)),
        ),
        Kind("GLS, AR(0.5)", series(wandering, gls), 0.3, 300, 300),
        Kind("GLSAR", series(wandering, glsar), 0.25, 300),
        Kind("GLSAR, a step", series(step, glsar), 0.65, 400, 214),
        Kind("GLSAR, a trend", series(trend, glsar), 0.2, 300, 300),
        Kind(
            "AutoReg",
            autoregression,
            0.3,
            300,
            term=2,
            rejects=lambda results, plan: results.pvalues[2] < 0.05,
        ),
        Kind("ARIMA", series(wandering, arima), 0.25, 100, 600),
        Kind("ARIMA, a step", series(step, partial(arima, cov_type="oim")), 0.7, 100, 214),
        Kind("SARIMAX, differenced", series(wandering, drifting), 0.25, 100, 600),
    ]
    return figures(kinds, rng, effort)


SCENARIOS = [least_squares, generalised, clusters, time_series]
