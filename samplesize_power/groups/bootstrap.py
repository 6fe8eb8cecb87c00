"""How much a metric varies from sample to sample, and how well a pilot can tell."""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.sandwich import log_variance_se

Column: TypeAlias = NDArray[np.generic]
Metric: TypeAlias = Callable[[Column, Column], float]

#: Resamples in a task. Each task has a seed of its own, so `n_jobs` changes no result.
_BATCH = 50
#: The jackknife leaves out each of this many random blocks of units.
_BLOCKS = 100
#: The resamples of a quarter of the pilot, which show how the spread falls with the size.
_QUARTERS = 200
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
    whole, quarters, left_out = _run(pilot, n_resamples, seed, n_jobs, progress)

    if (undefined := np.mean(~np.isfinite(whole))) > 0.01 or not np.isfinite(left_out).all():
        raise ValueError(
            f"The metric is undefined on {undefined:.1%} of the pilot's resamples, which happens "
            "when a class has too few items. Use a pilot with a few dozen of each."
        )
    whole, quarters = whole[np.isfinite(whole)], quarters[np.isfinite(quarters)]
    if whole.std() <= 1e-12 * abs(estimate):
        raise ValueError(
            f"The {'metric' if pilot.other is None else 'difference'} is {estimate:.6g} on every "
            "resample, so the pilot is too small to show how it varies. It needs a few dozen "
            f"items on which {'the model errs' if pilot.other is None else 'the models differ'}."
        )

    variance = whole.var(ddof=1)
    scaling_error = _discord(
        quarters.var() * (units // 4) / units, variance, _QUARTERS, n_resamples
    )
    concentration = _concentration(left_out, units)
    if concentration > _MOST_LOG_SE**2:
        raise ValueError(
            f"About {1 / concentration:.0f} of the pilot's {units:,} items or groups make up the "
            "metric's variance: too few to plan from. The pilot has too few positives or errors, "
            "or the metric rests on extremes, and does not settle as one over root n."
        )
    if scaling_error > _MOST_LOG_SE:
        raise ValueError(
            "The metric does not settle as one over root n: on a quarter of the pilot it varies "
            f"{np.sqrt(quarters.var() / variance):.2g} times as much, not twice. Use a mean or a "
            "rate in place of a total or an extreme, or a pilot with more of its rarest class."
        )
    if abs(whole.mean() - estimate) > 2 * np.sqrt(variance):
        raise ValueError(
            f"The metric does not settle as one over root n: it is {estimate:.4g} on the pilot and "
            f"about {whole.mean():.4g} on its resamples, so it depends on how many items differ."
        )
    # The jackknife agrees with the bootstrap unless the metric is rough, as a quantile is.
    blocks = len(left_out)
    roughness = min(_discord((blocks - 1) * left_out.var(), variance, _BLOCKS, n_resamples), 0.5)
    log_se = np.sqrt(concentration + scaling_error**2 + roughness**2 + 2 / n_resamples)
    return Spread(estimate, float(np.sqrt(variance * units / (units - 1))), float(log_se))


def _discord(variance: float, other: float, draws: int, other_draws: int) -> float:
    """Return how far two variances differ in the log, past what their random draws explain."""
    with np.errstate(divide="ignore"):
        return max(abs(np.log(variance / other)) - 2 * np.sqrt(2 / draws + 2 / other_draws), 0)


def _concentration(left_out: Array, units: int) -> float:
    """Return (kurtosis - 1) / units for the units' influence on the metric, from its blocks'."""
    blocks = len(left_out)
    # Sums keep their terms' fourth cumulant, which is what passes the error for normal blocks.
    of_blocks = log_variance_se((left_out - left_out.mean()) ** 2, blocks - 1)
    return float(of_blocks**2 - 2 / (blocks - 1) + 2 / (units - 1))


def _run(
    pilot: Scored, n_resamples: int, seed: int, n_jobs: int | None, progress: bool
) -> list[Array]:
    """Score resamples of the whole pilot and of a quarter, and the pilot less each block."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    units = len(pilot.sizes)
    counts = [n_resamples, _QUARTERS, min(_BLOCKS, units)]
    tasks = [
        delayed(_score_batch)(pilot, seed, size, range(start, min(start + _BATCH, count)))
        for size, count in zip([units, units // 4, None], counts, strict=True)
        for start in range(0, count, _BATCH)
    ]
    done = Parallel(n_jobs, return_as="generator")(tasks)
    bar = tqdm(done, "bootstrap", len(tasks), False, delay=2, disable=not progress)
    return np.split(np.concatenate(list(bar)), np.cumsum(counts)[:-1])


def _score_batch(pilot: Scored, seed: int, size: int | None, numbers: range) -> list[float]:
    """Score some resamples of `size` units or, with no size, the pilot less some blocks."""
    units = len(pilot.sizes)
    if size is None:
        block = np.random.default_rng(seed).permutation(units) % _BLOCKS
        samples = (np.flatnonzero(block != number) for number in numbers)
    else:
        rng = np.random.default_rng([seed, size, numbers.start])
        samples = (rng.integers(units, size=size) for _ in numbers)
    with warnings.catch_warnings(action="ignore"):
        return [pilot.score_units(sample) for sample in samples]
