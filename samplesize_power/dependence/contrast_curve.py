"""The sampling curve of a step, a trend or any other weighted sum of a series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Positions
from samplesize_power.dependence.acf import SIZES, interpolate
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.contrasts import (
    Contrast,
    ResidualNoise,
    block_loads,
    by_frequency,
    unequal_variances,
)
from samplesize_power.dependence.cycles import Cycles
from samplesize_power.dependence.estimands import Blocks, Stretch
from samplesize_power.dependence.least_squares import coefficient_weights, orthonormal
from samplesize_power.dependence.sampling import BIAS, Line, SamplingCurve, mean_curve
from samplesize_power.solving.elementwise import clip, where

#: Where a curve is tabulated: from the least size (-1) to the pilot's (0), and then by the log of
#: the size over the pilot's. Sizes count from the estimand's origin.
_KNOTS = np.r_[np.linspace(-1, 0, 19), np.linspace(0, 4, 17)[1:], np.linspace(4, 20, 9)[1:]]
_OWN = 18
#: What fitting its cycles costs a record is worked out up to this many of them.
_PERIODS = 8


class Measured(NamedTuple):
    """A weighted sum of some series, whose noise was estimated from the residuals of their fit."""

    noise: ResidualNoise
    sampling: Contrast
    squares: float  # the sum of the squared weights
    unequal: Array  # the factor for unequal variances that `sampling` includes


def measure(
    weights: Array, residuals: Array, basis: Array, recurs: bool, omitted: Cycles | None = None
) -> Measured:
    """Find how a weighted sum varies. The other arguments are those of `ResidualNoise`."""
    noise, seen = ResidualNoise(residuals, basis, omitted), ~np.isnan(residuals[:, 0])
    if recurs:
        variance, df, log_se = by_frequency(weights[seen], residuals[seen], basis[seen])
    else:
        variance, df, log_se = noise.contrast(weights)
    factor, error = unequal_variances(weights, residuals)
    df = np.maximum(1 / (1 / df + error**2 / 2), 1)
    sampling = Contrast(variance * factor, df, np.hypot(log_se, error))
    return Measured(noise, sampling, float(weights @ weights), factor)


class Part(NamedTuple):
    """Some series of a table that were fitted together."""

    series: Integers
    estimand: Stretch
    measured: Measured
    cycles: Cycles  # those that were fitted
    days: float  # that a further value takes, or NaN
    delay: float  # the days that gaps have added


@dataclass(frozen=True, eq=False)
class _Table:
    """A positive function of the size, from its logs at `_KNOTS`. Arrays end with the series."""

    logs: Array
    origin: Array
    unit: Array  # the pilot's size, from the origin
    span: Array  # the log of that over the least size

    def __call__(self, nobs: Floats, series: Positions) -> Floats:
        ratio = np.log(clip(nobs - self.origin[series], 1e-300, np.inf) / self.unit[series])
        position = where(ratio < 0, clip(ratio / self.span[series], -1.0, 0.0), ratio)
        return np.exp(interpolate(_KNOTS, self.logs, position, series))


def _axis(estimand: Stretch) -> tuple[float, float, float]:
    unit = estimand.nobs - estimand.origin
    return estimand.origin, unit, max(np.log(unit / (estimand.least - estimand.origin)), 1e-9)


def _textbook(estimand: Stretch) -> tuple[Array, Blocks | None, Array]:
    """Return the sizes at `_KNOTS`, their weights, and the information in independent values."""
    origin, unit, span = _axis(estimand)
    sizes = origin + unit * np.exp(np.where(_KNOTS < 0, _KNOTS * span, _KNOTS))
    if (blocks := estimand.blocks(sizes)) is None:
        return sizes, None, sizes[:, None]
    return sizes, blocks, estimand.nobs * blocks.squares[_OWN] / blocks.squares[:, None]


def _tabulate(part: Part) -> list[Floats]:
    """Return the textbook's information, the inflation, the cost of cycles, log_se and both df."""
    (noise, own, squares, unequal), estimand = part.measured, part.estimand
    sizes, blocks, textbook = _textbook(estimand)
    inflation = own.variance / unequal / squares / noise.variance
    growth, record = np.asarray(estimand.growth(sizes[:, None])), noise.record
    if blocks is None:  # the degrees of freedom follow from the schedule, so they are not random
        df = own.df * growth
        return [textbook, inflation, 1.0, own.log_se, np.maximum(df, own.df), np.maximum(df, 1)]
    variance, df, log_se = (figure / figure[_OWN] for figure in noise.of_loads(block_loads(blocks)))
    df = own.df * np.minimum(df, 1)
    # A short stretch rests on short windows, and so has more degrees of freedom than the mean.
    of_mean = record.power_df(growth * record.nobs, np.arange(len(record.nobs)))
    return [
        textbook,
        inflation * variance * textbook / estimand.nobs,
        _cost_of_cycles(part.cycles, blocks, noise) if part.cycles else 1.0,
        own.log_se * log_se,
        np.maximum(df * np.maximum(growth, 1), 1),
        of_mean * np.maximum(df / record.df, 1),
    ]


def _cost_of_cycles(cycles: Cycles, blocks: Blocks, noise: ResidualNoise) -> Array:
    """Return the factor by which fitting the cycles too raises the variance, at `_KNOTS`."""
    edges = np.ceil(blocks.edges - 1e-6)
    rows = np.arange(len(edges))
    within = edges[:, -1] - edges[:, 0] <= _PERIODS * cycles.longest
    known, logs = [*rows[within & (rows % 2 == _OWN % 2)], within.sum() + 1], []
    for row in known[:-1]:
        lengths = np.diff(edges[row]).astype(np.intp)
        plain, seen = blocks.density[row].repeat(lengths), (blocks.counts[row] > 0).repeat(lengths)
        basis = orthonormal(cycles.basis(int(edges[row, 0]) + np.arange(len(plain))), seen)
        fitted = coefficient_weights(np.where(seen, plain, np.nan), basis) * (plain @ plain)
        with_cycles, without = (noise.contrast(weights).variance for weights in (fitted, plain))
        logs.append(np.nan_to_num(np.log(with_cycles / without), nan=np.log(100)))
    logs.append(0 * noise.variance)
    shares = np.array([np.interp(rows, known, column) for column in np.eye(len(known))])
    return np.exp(shares.T @ logs)


def _envelope(textbook: Array, inflation: Array, cost: Floats = 0.0) -> Array:
    """Raise the log of the inflation until the variance never rises with the size."""
    rest = cost - textbook
    return np.maximum.accumulate((inflation + rest)[::-1])[::-1] - rest


def _duration(days: Array, delay: Array, own: Array, nobs: Floats, series: Positions) -> Floats:
    return days[series] * nobs + delay[series] * clip(nobs / own[series], 0.0, 1.0)


@np.errstate(all="ignore")
def contrast_curve(parts: Sequence[Part], width: int) -> SamplingCurve:
    """Return the curve of `width` series, from the parts that hold those that could be used."""
    logs, figures = np.full((6, len(_KNOTS), width), np.nan), np.full((10, width), np.nan)
    figures[:4] = 1
    for part in parts:
        (noise, own, squares, unequal), estimand = part.measured, part.estimand
        for table, values in zip(logs, _tabulate(part), strict=True):
            table[:, part.series] = np.log(values)
        std = noise.record.std * np.sqrt(
            squares * estimand.nobs / np.exp(logs[2, _OWN, part.series])
        )
        bias = noise.variance / noise.record.std**2
        own_figures = *_axis(estimand), estimand.least, std, bias, unequal, own.df
        for row, figure in zip(figures, (*own_figures, part.days, part.delay), strict=True):
            row[part.series] = figure
    origin, unit, span, least, std, bias, unequal, pilot_df, days, delay = figures
    textbook, inflation, cost, log_se, df, power_df, envelope = (
        _Table(table, origin, unit, span) for table in (*logs, _envelope(*logs[:3]))
    )
    return SamplingCurve(
        std,
        textbook,
        inflation,
        envelope,
        {BIAS: Line(bias), "cycles": cost, "unequal variances": Line(unequal)},
        df,
        power_df,
        log_se,
        None if np.isnan(days).all() else partial(_duration, days, delay, origin + unit),
        least,
        pilot_nobs=origin + unit,
        pilot_df=pilot_df,
    )


@np.errstate(all="ignore")
def known_noise_curve(estimand: Stretch, dependence: Dependence | None) -> SamplingCurve:
    """Return the curve of an estimand whose errors are independent, or as dependent as given."""
    _, blocks, textbook = _textbook(estimand)
    curve = SamplingCurve() if dependence is None else mean_curve(dependence)
    series = np.arange(dependence.shape[0] if dependence is not None and dependence.shape else 1)
    assert blocks is not None
    inflation = block_loads(blocks) @ (curve.inflation(SIZES[:, None], series) + 0 * series)
    inflation = np.maximum(inflation / blocks.squares[:, None], 1 / estimand.nobs)
    logs = np.log(np.broadcast_arrays(textbook, inflation))
    axis = np.outer(_axis(estimand), np.ones(len(series)))
    textbook_at, inflation_at, envelope = (_Table(t, *axis) for t in (*logs, _envelope(*logs)))
    return replace(curve, textbook=textbook_at, inflation=inflation_at, envelope=envelope)
