import samplesize_power as ssp
from benchmarks.catalogue.case import INDEPENDENT, SERIES, cases

CASES = [
    *cases(ssp.EffectiveSampleSize, SERIES, effect=0.22, flags=INDEPENDENT),
]
