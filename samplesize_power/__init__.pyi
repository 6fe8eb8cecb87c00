from .bounds.bentkus import BentkusPower
from .bounds.bernstein import BernsteinPower
from .bounds.binomial import BinomialPower
from .bounds.compare import compare_bounds
from .bounds.hoeffding import HoeffdingPower
from .bounds.vc import VCPower
from .classical.anova import FTestAnovaPower
from .classical.chisquare import GofChisquarePower
from .classical.f_test import FTestPower, FTestPowerF2
from .classical.functions import (
    ftest_anova_power,
    ftest_power,
    ftest_power_f2,
    normal_power,
    normal_power_het,
    normal_sample_size_one_tail,
    ttest_power,
)
from .classical.t_test import TTestPower, tt_solve_power
from .classical.two_samples import (
    NormalIndPower,
    TTestIndPower,
    tt_ind_solve_power,
    zt_ind_solve_power,
)
from .correlation.difference import CorrelationDifferencePower
from .correlation.exact import CorrelationExactPower
from .correlation.fisher import CorrelationFisherPower
from .correlation.significance import CorrelationTestResult, correlation_test
from .designs.anova import AnovaPower
from .designs.longitudinal import LongitudinalPower
from .designs.schedule import SchedulePower
from .exceptions import (
    NoSolutionError,
    NoSolutionWarning,
    UnreliableEstimateWarning,
    UnusableSeriesWarning,
)
from .experiments.decision import Decision
from .experiments.regret import RegretPower
from .experiments.staged import StagedExperiment
from .groups.logrank import LogRankPower
from .groups.mann_whitney import MannWhitneyPower
from .groups.mcnemar import McNemarPower
from .groups.means import MeansPower
from .groups.metric import MetricPower
from .groups.ordinal import OrdinalPower
from .groups.proportions import ProportionsPower
from .groups.proxy import ProxyPower
from .groups.rates import RatesPower
from .learning.coverage_bound import CoverageBound
from .learning.curve import LearningCurve
from .learning.fill import FillDistance, fill_distance
from .pilots.regression import RegressionPower
from .pilots.simulated import SimulatedPower
from .reporting.plan import Plan
from .sequential.decision import InterimDecision
from .sequential.design import GroupSequential
from .sequential.evaluation import EvaluationDecision, StagedEvaluation
from .sequential.plan import SequentialPlan
from .series.change import ChangeTestResult, change_test
from .series.figures import effective_sample_size
from .series.quantile import QuantileEstimate
from .series.record import EffectiveSampleSize
from .series.result import SeriesTestResult
from .series.significance import mean_test, trend_test
from .wrappers.arms import MultiArm
from .wrappers.assurance import Assurance
from .wrappers.outcomes import JointPlan, joint_plan

__version__: str
__all__ = [
    "AnovaPower",
    "Assurance",
    "BentkusPower",
    "BernsteinPower",
    "BinomialPower",
    "ChangeTestResult",
    "CorrelationDifferencePower",
    "CorrelationExactPower",
    "CorrelationFisherPower",
    "CorrelationTestResult",
    "CoverageBound",
    "Decision",
    "EffectiveSampleSize",
    "EvaluationDecision",
    "FTestAnovaPower",
    "FTestPower",
    "FTestPowerF2",
    "FillDistance",
    "GofChisquarePower",
    "GroupSequential",
    "HoeffdingPower",
    "InterimDecision",
    "JointPlan",
    "LearningCurve",
    "LogRankPower",
    "LongitudinalPower",
    "MannWhitneyPower",
    "McNemarPower",
    "MeansPower",
    "MetricPower",
    "MultiArm",
    "NoSolutionError",
    "NoSolutionWarning",
    "NormalIndPower",
    "OrdinalPower",
    "Plan",
    "ProportionsPower",
    "ProxyPower",
    "QuantileEstimate",
    "RatesPower",
    "RegressionPower",
    "RegretPower",
    "SchedulePower",
    "SequentialPlan",
    "SeriesTestResult",
    "SimulatedPower",
    "StagedEvaluation",
    "StagedExperiment",
    "TTestIndPower",
    "TTestPower",
    "UnreliableEstimateWarning",
    "UnusableSeriesWarning",
    "VCPower",
    "change_test",
    "compare_bounds",
    "correlation_test",
    "effective_sample_size",
    "fill_distance",
    "ftest_anova_power",
    "ftest_power",
    "ftest_power_f2",
    "joint_plan",
    "mean_test",
    "normal_power",
    "normal_power_het",
    "normal_sample_size_one_tail",
    "trend_test",
    "tt_ind_solve_power",
    "tt_solve_power",
    "ttest_power",
    "zt_ind_solve_power",
]
