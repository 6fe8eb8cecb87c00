"""Make a plan or an interval under the defaults, run that study many times, and count.

Each module of this folder lists `SCENARIOS`. A scenario is a function of a NumPy generator and of
`effort`, the share of its full number of runs to make. It yields a `Figure` for each promise.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple


class Figure(NamedTuple):
    """A measured power, size, coverage or ratio, and the window in which it must lie."""

    label: str
    value: float
    low: float
    high: float
    #: The Monte Carlo standard error, by which a short run may miss the window.
    std_error: float = 0.0

    def holds(self, std_errors=0):
        slack = std_errors * self.std_error
        return self.low - slack <= self.value <= self.high + slack


def share(label, outcomes, low, high):
    """Return the share of true outcomes as a figure."""
    runs = len(outcomes)
    value = float(sum(outcomes)) / runs
    nearest = min(max(value, low), high)
    return Figure(label, value, low, high, (nearest * (1 - nearest) / runs) ** 0.5)


def scenarios():
    """Return every scenario under the name of its module and its own."""
    names = [module.name for module in iter_modules(__path__) if module.name != "__main__"]
    return {
        f"{name}.{scenario.__name__}": scenario
        for name in names
        for scenario in import_module(f"{__name__}.{name}").SCENARIOS
    }
