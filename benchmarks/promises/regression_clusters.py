"""Plan from clustered fits and panels, and refit the planned studies."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special

from benchmarks.promises.regression import (
    FAMILIES,
    Kind,
    ar1,
    design,
    figures,
    survival,
)

#: The default ones fail to converge in about one small study of fifty.
METHODS = ["bfgs", "powell"]


def clustered_rows(chance, nobs, effect, size=5, within=False):
    group = np.arange(nobs) // size
    arm = np.arange(group[-1] + 1) % 2
    x = chance.normal(nobs) if within else arm[group]
    direction = np.r_[0 * arm, x] if within else np.r_[0.6 * size * (arm - 0.5), x - 0.5]
    shared, own = np.split(chance.noise(direction), [len(arm)])
    return effect * x + 0.6 * shared[group] + own, design(x), group


def clustered(chance, nobs, effect):
    y, exog, group = clustered_rows(chance, nobs, effect)
    return sm.OLS(y, exog).fit(cov_type="cluster", cov_kwds={"groups": group})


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
    return sm.MixedLM(*clustered_rows(chance, nobs, effect, within=within)).fit(method=METHODS)


def random_slopes(chance, nobs, effect, size=8, modelled=True):
    group, x = np.arange(nobs) // size, np.tile(np.linspace(-1, 1, size), nobs // size)
    count = group[-1] + 1
    slopes, own = np.split(chance.noise(np.r_[np.full(count, x @ x / count), x]), [count])
    y = (effect + slopes[group]) * x + chance.normal(count)[group] + own
    return sm.MixedLM(y, design(x), group, design(x) if modelled else None).fit(method=METHODS)


def uneven_clusters(chance, nobs, effect):
    """Draw clusters of 2 to 18 rows, as many as hold `nobs` on average."""
    count = round(nobs / 10)
    group, arm = np.arange(count).repeat(chance.rng.integers(2, 19, count)), np.arange(count) % 2
    y = (effect * arm + 0.6 * chance.noise(arm - 0.5))[group] + chance.normal(len(group))
    options = {"cov_type": "cluster", "cov_kwds": {"groups": group}, "use_t": True}
    return sm.OLS(y, design(arm[group])).fit(**options)


def gee(chance, nobs, effect):
    rows = clustered_rows(chance, nobs, effect)
    return sm.GEE(*rows, cov_struct=sm.cov_struct.Exchangeable()).fit()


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
    return sm.OLS(y, design(x)).fit(cov_type=cov_type, cov_kwds=settings, use_t=True)


def serial_panel(chance, nobs, effect, periods=20):
    x = ar1(0.5, chance.normal(nobs))
    settings = {"groups": np.arange(nobs) // periods, "maxlags": 8}
    model = sm.OLS(effect * x + chance.series(0.5, x), design(x))
    return model.fit(cov_type="hac-panel", cov_kwds=settings, use_t=True)


def clusters(rng, effort):
    logit, marginal = (partial(latent_logit, fit=fit) for fit in (cluster_logit, binary_gee))
    kinds = [
        Kind("OLS, cluster", clustered, 0.8, 6000),
        Kind("OLS, a few clusters", clustered, 2, 6000),
        Kind("OLS, clusters of unequal size", uneven_clusters, 0.6, 6000, 2000),
        Kind("OLS, hac-panel", serial_panel, 0.2, 6000, 3000),
        Kind("OLS, hac-groupsum", partial(panel, cov_type="hac-groupsum"), 0.15, 2000, 4500),
        Kind("OLS, two-way clusters", partial(panel, cov_type="cluster"), 0.15, 3000, 4500),
        Kind("Logit, cluster", logit, 0.8, 2500, 2000, is_linear=False),
        Kind("GEE", gee, 0.9, 2000),
        Kind("GEE, binary", marginal, 1.1, 1000, is_linear=False),
        Kind("MixedLM", mixed, 1.0, 900, 500),
        Kind("MixedLM, within clusters", partial(mixed, within=True), 0.35, 900, 500),
        Kind("MixedLM, random slopes", random_slopes, 0.75, 500, 800),
        Kind("MixedLM, slopes left out", partial(random_slopes, modelled=False), 0.75, 900, 800),
        Kind("PHReg, groups", partial(survival, size=2), 0.6, 500, is_linear=False),
    ]
    return figures(kinds, rng, effort)


SCENARIOS = [clusters]
