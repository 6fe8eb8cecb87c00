"""How much data do statsmodels' t, z, F and chi-square tests need?"""

from samplesize_power.classical.anova import FTestAnovaPower
from samplesize_power.classical.chisquare import GofChisquarePower
from samplesize_power.classical.f_test import FTestPowerF2
from samplesize_power.classical.t_test import TTestPower, tt_solve_power
from samplesize_power.classical.two_samples import (
    NormalIndPower,
    TTestIndPower,
    tt_ind_solve_power,
    zt_ind_solve_power,
)

__all__ = [
    "FTestAnovaPower",
    "FTestPowerF2",
    "GofChisquarePower",
    "NormalIndPower",
    "TTestIndPower",
    "TTestPower",
    "tt_ind_solve_power",
    "tt_solve_power",
    "zt_ind_solve_power",
]
