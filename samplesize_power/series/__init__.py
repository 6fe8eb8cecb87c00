"""What is a record in time worth, did it change, and how much longer must it be?"""

from samplesize_power.series.change import ChangeTestResult, change_test
from samplesize_power.series.figures import effective_sample_size
from samplesize_power.series.quantile import QuantileEstimate
from samplesize_power.series.record import EffectiveSampleSize
from samplesize_power.series.result import SeriesTestResult
from samplesize_power.series.significance import mean_test, trend_test

__all__ = [
    "ChangeTestResult",
    "EffectiveSampleSize",
    "QuantileEstimate",
    "SeriesTestResult",
    "change_test",
    "effective_sample_size",
    "mean_test",
    "trend_test",
]
