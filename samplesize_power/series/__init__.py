"""What is a record in time worth, did it change, and how much longer must it be?"""

from samplesize_power.series.figures import effective_sample_size
from samplesize_power.series.record import EffectiveSampleSize
from samplesize_power.series.significance import SeriesTestResult, mean_test, trend_test

__all__ = [
    "EffectiveSampleSize",
    "SeriesTestResult",
    "effective_sample_size",
    "mean_test",
    "trend_test",
]
