"""Split series into fixed cycles, such as the day, the week and the year, and the noise on them."""

from samplesize_power.dependence.cycles.joint import Cycle, Cycles, find_each, find_harmonics, group
from samplesize_power.dependence.cycles.periods import Named, Seasons, read_seasons

__all__ = [
    "Cycle",
    "Cycles",
    "Named",
    "Seasons",
    "find_each",
    "find_harmonics",
    "group",
    "read_seasons",
]
