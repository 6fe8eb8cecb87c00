"""How much data tells two groups, or two models, apart?"""

from samplesize_power.groups.mcnemar import McNemarPower

__all__ = ["McNemarPower"]
