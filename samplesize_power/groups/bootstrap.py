"""How much a metric varies from sample to sample, and how well a pilot can tell."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.sandwich import log_variance_se

Column: TypeAlias = NDArray[np.generic]
Metric: TypeAlias = Callable[[Column, Column], float]

#: Resamples in a task. Each task has a seed of its own, so `n_jobs` changes no result.
_BATCH = 50
#: The jackknife leaves out each of this many random blocks of units.
_BLOCKS = 100
#: So many resamples are also scored with every unit twice, which must change nothing.
_DOUBLED = 10
#: Past this error of the log variance, a 95% range for the size spans over a factor of ten.
_MOST_LOG_SE = 0.6


class Scored(NamedTuple):
    """A pilot's predictions, with the rows of each unit (an item or a group) together."""

    metric: Metric
    y_true: Column
    y_pred: Column
    other: Column | None
    sizes: Integers  # the rows in each unit

    def score(self, rows: Integers) -> float:
        """Return the metric on some rows, less that of the other model if there is one."""
        truth = self.y_true[rows]
        value = self.metric(truth, self.y_pred[rows])
        if np.ndim(value):
            raise ValueError(f"metric must return one number, not shape {np.shape(value)}.")
        return float(value if self.other is None else value - self.metric(truth, self.other[rows]))

    def score_units(self, units: Integers) -> float:
        """Score the rows of some units, with NaN if the metric is undefined on them."""
        rows = units
        if len(self.sizes) < len(self.y_true):
            sizes = self.sizes[units]
            rows = np.repeat(self.sizes.cumsum()[units] - sizes.cumsum(), sizes)
            rows += np.arange(len(rows))
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.score(rows)
        except ValueError:  # as scikit-learn's metrics raise when a class is absent
            return np.nan


class Spread(NamedTuple):
    """A metric on the pilot, its standard error, and the standard error of its log variance."""

    estimate: float
    std_error: float
    log_se: float


def bootstrap(
    pilot: Scored, n_resamples: int, seed: int, n_jobs: int | None, progress: bool
) -> Spread:
    """Resample a pilot's units, and refuse a spread that cannot be carried to other sizes."""
    estimate, units = pilot.score(np.arange(len(pilot.y_true))), len(pilot.sizes)
    if not np.isfinite(estimate):
        raise ValueError(f"The metric is {estimate} on the pilot, which may lack a class.")
    block = np.random.default_rng(seed).permutation(units) % _BLOCKS
    whole = _run(partial(_resamples, pilot, seed), n_resamples, n_jobs, progress)
    left_out = _run(partial(_without, pilot, block), min(_BLOCKS, units), n_jobs, progress)

    if (undefined := np.mean(~np.isfinite(whole))) > 0.01 or not np.isfinite(left_out).all():
        raise ValueError(
            f"The metric is undefined on {undefined:.1%} of the pilot's resamples, which happens "
            "when a class has too few items. Use a pilot with a few dozen of each."
        )
    if (std_error := whole[np.isfinite(whole)].std(ddof=1)) <= 1e-12 * abs(estimate):
        raise ValueError(
            f"The {'metric' if pilot.other is None else 'difference'} is {estimate:.6g} on every "
            "resample, so the pilot is too small to show how it varies. It needs a few dozen "
            f"items on which {'the model errs' if pilot.other is None else 'the models differ'}."
        )

    concentration = _concentration(left_out, units)
    if concentration > _MOST_LOG_SE**2:
        raise ValueError(
            f"About {1 / concentration:.0f} of the pilot's {units:,} items or groups make up the "
            "metric's variance: too few to plan from. The pilot has too few positives or errors, "
            "or the metric rests on extremes, and does not settle as one over root n."
        )
    changes = _resamples(pilot, seed, range(_DOUBLED), copies=2) - whole[:_DOUBLED]
    if np.nanmean(changes**2) > (std_error / 2) ** 2:
        raise ValueError(
            "The metric does not settle as one over root n: it changes if every item is listed "
            "twice. Use a mean or a rate in place of a total."
        )
    if abs((centre := whole[np.isfinite(whole)].mean()) - estimate) > 2 * std_error:
        raise ValueError(
            f"The metric does not settle as one over root n: it is {estimate:.4g} on the pilot and "
            f"about {centre:.4g} on its resamples, so it depends on how many items differ."
        )
    # The jackknife agrees with the bootstrap unless the metric is rough, as a quantile is.
    with np.errstate(divide="ignore"):
        apart = abs(np.log((len(left_out) - 1) * left_out.var() / std_error**2))
    roughness = np.clip(apart - 2 * np.sqrt(2 / _BLOCKS + 2 / n_resamples), 0, 0.5)
    log_se = np.sqrt(concentration + roughness**2 + 2 / n_resamples)
    return Spread(estimate, float(std_error * np.sqrt(units / (units - 1))), float(log_se))


class Family(NamedTuple):
    """How the variance of one item moves with the metric.

    Attributes
    ----------
    slope : float
        Its derivative, as the pilot is tilted toward the units that raise the metric.
    is_share : bool
        Whether the metric is a plain share of the items, whose count is binomial.
    """

    slope: float = 0.0
    is_share: bool = False


def family(
    pilot: Scored, spread: Spread, most: int, seed: int, n_jobs: int | None, progress: bool
) -> Family:
    """Find the units' influences. Like items have like ones, so up to `most` kinds are left out."""
    kinds = np.arange(units := len(pilot.sizes))
    if units == len(pilot.y_true):
        items = pd.DataFrame(np.column_stack([pilot.y_true, pilot.y_pred]))
        kinds = items.groupby(list(items)).ngroup().to_numpy()
    firsts = np.unique(kinds, return_index=True)[1]
    chosen = np.random.default_rng(seed).permutation(len(firsts))[:most]
    block = np.full(units, -1)
    block[firsts[chosen]] = np.arange(len(chosen))
    left_out = _run(partial(_without, pilot, block), len(chosen), n_jobs, progress)
    estimate, of_kinds = spread.estimate, np.full(len(firsts), np.nan)
    of_kinds[chosen] = (units - 1) * (estimate - left_out)
    order = of_kinds[kinds].argsort()[: np.isfinite(of_kinds[kinds]).sum()]
    if not np.ptp(influence := of_kinds[kinds[order]]):
        return Family()
    scores = np.unique((estimate + influence).round(6))
    is_share = units == len(pilot.y_true) and np.array_equal(scores, (0, 1))
    # The slope in their exponential family is their skewness times their spread, which the
    # jackknife misjudges for a quantile. A metric that is curved, as a root is, adds to it.
    slope = stats.skew(influence) * spread.std_error * np.sqrt(units)
    slope += 2 * influence.var() * _curvature(pilot, estimate, order, influence)
    return Family(float(slope * pilot.sizes.mean()), bool(is_share))


def _curvature(pilot: Scored, estimate: float, units: Integers, influence: Array) -> float:
    """Return the metric's second derivative, as units are added and dropped by their influence."""
    centred, copies = influence - influence.mean(), np.zeros(len(pilot.sizes), int)
    # Rounding the running sum keeps the pilot's size.
    copies[units] = np.diff(np.round(centred.cumsum() / abs(centred).max()), prepend=0)
    ends = (np.arange(len(copies)).repeat(1 + side * copies) for side in (-1, 1))
    change = sum(map(pilot.score_units, ends)) - 2 * estimate
    return float(np.nan_to_num(change) / (copies[units] @ influence / len(copies)) ** 2)


def _concentration(left_out: Array, units: int) -> float:
    """Return (kurtosis - 1) / units for the units' influence on the metric, from its blocks'."""
    blocks = len(left_out)
    # Sums keep their terms' fourth cumulant, which is what passes the error for normal blocks.
    of_blocks = log_variance_se((left_out - left_out.mean()) ** 2, blocks - 1)
    return float(of_blocks**2 - 2 / (blocks - 1) + 2 / (units - 1))


def _run(score: Callable[[range], Array], count: int, n_jobs: int | None, progress: bool) -> Array:
    """Score some numbered samples, in batches."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    starts = tqdm(range(0, count, _BATCH), "bootstrap", leave=False, delay=2, disable=not progress)
    tasks = (delayed(score)(range(count)[start : start + _BATCH]) for start in starts)
    return np.concatenate(Parallel(n_jobs)(tasks))


def _resamples(pilot: Scored, seed: int, numbers: range, copies: int = 1) -> Array:
    units = len(pilot.sizes)
    rng = np.random.default_rng([seed, units, numbers.start])
    samples = (np.tile(rng.integers(units, size=units), copies) for _ in numbers)
    return np.array(list(map(pilot.score_units, samples)))


def _without(pilot: Scored, block: Integers, numbers: range) -> Array:
    return np.array([pilot.score_units(np.flatnonzero(block != number)) for number in numbers])
