"""The package's own errors and warnings."""

import inspect
import warnings


class NoSolutionError(ValueError):
    """No value of the unknown meets the request. The message gives the reason."""


class TooFewValuesError(ValueError):
    """No series has enough values for an estimate."""


class NoSolutionWarning(UserWarning):
    """Some designs of an array call have no solution, and are NaN in the result."""


class UnusableSeriesWarning(UserWarning):
    """A series has no effective sample size, and is NaN in the result."""


class UnreliableEstimateWarning(UserWarning):
    """The data are too short or unsteady for the result, or contradict what it assumes."""


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the caller's line, however deep the call."""
    # Solvers are wrapped in numpy.errstate, so NumPy's frames are not the caller's either.
    inner = (f"{__package__}.", "numpy.")
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(inner):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
