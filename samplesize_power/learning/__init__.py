"""How much training data, and how well does it cover the features?"""

from samplesize_power.learning.coverage_bound import CoverageBound
from samplesize_power.learning.curve import LearningCurve
from samplesize_power.learning.fill import FillDistance, fill_distance

__all__ = ["CoverageBound", "FillDistance", "LearningCurve", "fill_distance"]
