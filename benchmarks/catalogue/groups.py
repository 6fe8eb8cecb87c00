import numpy as np

import samplesize_power as ssp
from benchmarks.catalogue.case import DISCRETE, INDEPENDENT, PAIR, SERIES, cases


def rmse(y_true, y_pred):
    return np.sqrt(np.mean((y_true - y_pred) ** 2))


def configured(model, *arguments, **fixed):
    """Return a builder under the model's name, with some of its keywords set."""

    def build(**settings):
        return model(*arguments, **fixed, **settings)

    build.__name__ = model.__qualname__.partition(".")[0]
    return build


ARMS = {"nobs1": 600, "ratio": 1.5}
MARGIN = configured(ssp.ProportionsPower, 0.5, null=-0.03)
FISHER, EXACT = configured(ssp.ProportionsPower, 0.3, test="fisher"), DISCRETE | INDEPENDENT
PILOT = configured(ssp.MeansPower.from_pilot, np.exp(SERIES))
METRIC = configured(ssp.MetricPower, rmse, *PAIR[:400].T, n_resamples=100)
CASES = [
    *cases(ssp.McNemarPower, 0.2, effect=0.05, margin=False, flags=DISCRETE),
    *cases(ssp.McNemarPower, 0.2, "connor", effect=0.05, margin=False, label="(connor)"),
    *cases(ssp.ProportionsPower, 0.4, effect=0.05, nobs1=1500, ratio=1.5),
    *cases(MARGIN, effect=0.02, margin=False, label="(null)", nobs1=1500, ratio=1.5),
    *cases(ssp.MeansPower, 10, effect=1.5, **ARMS),
    *cases(ssp.MeansPower, 10, 20, effect=2, margin=False, label="(Welch)", **ARMS),
    *cases(configured(ssp.MeansPower, 12, r2=0.3), effect=1.5, label="(r2)", **ARMS),
    *cases(PILOT, effect=0.3, margin=False, label="(pilot)", **ARMS),
    *cases(ssp.RatesPower, 1.5, 1, 0.4, effect=1.16, **ARMS),
    *cases(ssp.LogRankPower, 12, 24, 12, effect=1.18, **ARMS),
    *cases(ssp.MannWhitneyPower, effect=0.542, **ARMS),
    *cases(ssp.OrdinalPower, [0.2, 0.5, 0.3], effect=1.32, **ARMS),
    *cases(FISHER, effect=0.14, margin=False, label="(Fisher)", flags=EXACT, nobs1=120, ratio=1.5),
    *cases(ssp.ProxyPower, 1.2, 0.8, effect=0.08, flags=INDEPENDENT),
    *cases(METRIC, effect=0.1),
]
