"""How many values guarantee a bounded mean?"""

from samplesize_power.bounds.bentkus import BentkusPower
from samplesize_power.bounds.bernstein import BernsteinPower
from samplesize_power.bounds.binomial import BinomialPower
from samplesize_power.bounds.compare import compare_bounds
from samplesize_power.bounds.hoeffding import HoeffdingPower
from samplesize_power.bounds.vc import VCPower

__all__ = [
    "BentkusPower",
    "BernsteinPower",
    "BinomialPower",
    "HoeffdingPower",
    "VCPower",
    "compare_bounds",
]
