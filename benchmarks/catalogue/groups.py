import samplesize_power as ssp
from benchmarks.catalogue.case import DISCRETE, cases

CASES = [
    *cases(ssp.McNemarPower, 0.2, effect=0.05, margin=False, flags=DISCRETE),
    *cases(ssp.McNemarPower, 0.2, "connor", effect=0.05, margin=False, label="(connor)"),
]
