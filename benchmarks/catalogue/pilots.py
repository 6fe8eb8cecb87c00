import statsmodels.api as sm

import samplesize_power as ssp
from benchmarks.catalogue.case import PAIR, SERIES, cases

OLS = sm.OLS(SERIES, sm.add_constant(PAIR[:, 0])).fit()
LOGIT = sm.Logit(SERIES > 0, sm.add_constant(PAIR[:, 0])).fit(disp=0)
TIME = range(len(SERIES))
CASES = [
    *cases(ssp.RegressionPower, OLS, 1, TIME, effect=0.16),
    *cases(ssp.RegressionPower, LOGIT, 1, TIME, effect=0.3, margin=False, label="(logit)"),
]
