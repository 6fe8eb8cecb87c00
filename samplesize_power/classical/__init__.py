"""How much data do statsmodels' t, z, F and chi-square tests need?"""

from statsmodels.stats.power import normal_power, normal_power_het, normal_sample_size_one_tail

from samplesize_power.classical.anova import FTestAnovaPower
from samplesize_power.classical.chisquare import GofChisquarePower
from samplesize_power.classical.f_test import FTestPower, FTestPowerF2
from samplesize_power.classical.functions import (
    ftest_anova_power,
    ftest_power,
    ftest_power_f2,
    ttest_power,
)
from samplesize_power.classical.t_test import TTestPower, tt_solve_power
from samplesize_power.classical.two_samples import (
    NormalIndPower,
    TTestIndPower,
    tt_ind_solve_power,
    zt_ind_solve_power,
)

__all__ = [
    "FTestAnovaPower",
    "FTestPower",
    "FTestPowerF2",
    "GofChisquarePower",
    "NormalIndPower",
    "TTestIndPower",
    "TTestPower",
    "ftest_anova_power",
    "ftest_power",
    "ftest_power_f2",
    "normal_power",
    "normal_power_het",
    "normal_sample_size_one_tail",
    "tt_ind_solve_power",
    "tt_solve_power",
    "ttest_power",
    "zt_ind_solve_power",
]
