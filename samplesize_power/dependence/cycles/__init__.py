"""Split series into fixed cycles, such as the day, the week and the year, and the noise on them."""

from samplesize_power.dependence.cycles.dials import Named, Seasons, read_seasons
from samplesize_power.dependence.cycles.joint import Cycle, Cycles, find, find_each, group

__all__ = ["Cycle", "Cycles", "Named", "Seasons", "find", "find_each", "group", "read_seasons"]
