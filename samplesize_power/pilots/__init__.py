"""How much more data does a fitted model, or a simulated test, need?"""

from samplesize_power.pilots.regression import RegressionPower
from samplesize_power.pilots.simulated import SimulatedPower

__all__ = ["RegressionPower", "SimulatedPower"]
