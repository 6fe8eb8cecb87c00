"""Split series into fixed cycles, such as the day, the week and the year, and the noise on them."""

from samplesize_power.dependence.cycles.dials import Seasons, read_seasons
from samplesize_power.dependence.cycles.joint import Cycle, Cycles, find

__all__ = ["Cycle", "Cycles", "Seasons", "find", "read_seasons"]
