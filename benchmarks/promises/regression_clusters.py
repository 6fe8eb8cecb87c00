"""Plan from clustered fits and panels, and refit the planned studies."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special

from benchmarks.promises.regression import (
    FAMILIES,
    Kind,
    ar1,
    by_t,
    design,
    figures,
    survival,
)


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
    return sm.OLS(y, design(x)).fit(cov_type=cov_type, cov_kwds=settings, use_t=True)


def serial_panel(chance, nobs, effect, periods=20):
    x = ar1(0.5, chance.normal(nobs))
    settings = {"groups": np.arange(nobs) // periods, "maxlags": 8}
    model = sm.OLS(effect * x + chance.series(0.5, x), design(x))
    return model.fit(cov_type="hac-panel", cov_kwds=settings, use_t=True)


def clusters(rng, effort):
    kinds = [
        Kind("OLS, cluster", clustered, 0.8, 400),
        Kind("OLS, clusters of unequal size", uneven_clusters, 0.6, 400, 2000),
        Kind("OLS, hac-panel", serial_panel, 0.2, 400, 3000),
        Kind("OLS, hac-groupsum", partial(panel, cov_type="hac-groupsum"), 0.15, 400, 4500),
        Kind("OLS, two-way clusters", partial(panel, cov_type="cluster"), 0.15, 400, 4500),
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
            kinds.append(Kind(f"OLS, {name}", partial(clustered, cov_type=name), 0.9, 300, 750))
    return figures(kinds, rng, effort)


SCENARIOS = [clusters]
