"""What is a record in time worth, did it change, and how much longer must it be?"""

from samplesize_power.series.figures import effective_sample_size
from samplesize_power.series.record import EffectiveSampleSize

__all__ = ["EffectiveSampleSize", "effective_sample_size"]
