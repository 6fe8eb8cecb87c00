"""How much data do I need? Sample size and power for statsmodels."""

from samplesize_power.bounds import *  # noqa: F403
from samplesize_power.classical import *  # noqa: F403
from samplesize_power.correlation import *  # noqa: F403
from samplesize_power.exceptions import NoSolutionError as NoSolutionError
from samplesize_power.exceptions import NoSolutionWarning as NoSolutionWarning
from samplesize_power.exceptions import UnreliableEstimateWarning as UnreliableEstimateWarning
from samplesize_power.exceptions import UnusableSeriesWarning as UnusableSeriesWarning
from samplesize_power.experiments import *  # noqa: F403
from samplesize_power.groups import *  # noqa: F403
from samplesize_power.learning import *  # noqa: F403
from samplesize_power.pilots import *  # noqa: F403
from samplesize_power.reporting.plan import Plan as Plan
from samplesize_power.sequential import *  # noqa: F403
from samplesize_power.series import *  # noqa: F403

__version__ = "0.2.0"
