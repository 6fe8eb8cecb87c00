"""How large a trial picks the better treatment for a population?"""

from samplesize_power.experiments.decision import Decision
from samplesize_power.experiments.regret import RegretPower
from samplesize_power.experiments.staged import StagedExperiment

__all__ = ["Decision", "RegretPower", "StagedExperiment"]
