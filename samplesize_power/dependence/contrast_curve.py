"""The sampling curve of a step, a trend or any other weighted sum of a series."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from samplesize_power._types import Array, Floats, Integers, Positions
from samplesize_power.dependence.acf import SIZES
from samplesize_power.dependence.base import Dependence
from samplesize_power.dependence.contrasts import (
    ResidualNoise,
    block_loads,
)
from samplesize_power.dependence.cycles import Cycles
from samplesize_power.dependence.estimands import Blocks, Step, Stretch
from samplesize_power.dependence.least_squares import coefficient_weights, orthonormal
from samplesize_power.dependence.measure import WALK_COSTS, Measured
from samplesize_power.dependence.sampling import (
    BIAS,
    CYCLES,
    WANDERING,
    Function,
    Line,
    SamplingCurve,
    mean_curve,
)
from samplesize_power.dependence.serial.bootstrap import shift_for
from samplesize_power.dependence.tables import OWN, Axis, Tables
from samplesize_power.distributions.noncentral import INFINITE_DF
from samplesize_power.solving.elementwise import clip

#: What fitting its cycles costs a record is worked out up to this many of them.
_PERIODS = 8


class Part(NamedTuple):
    """Some series of a table that were fitted together."""

    series: Integers
    estimand: Stretch
    measured: Measured
    cycles: Cycles  # those that were fitted
    days: float  # that a further value takes, or NaN
    delay: float  # the days that gaps have added
    unit: Floats = 1.0  # in which each was measured


def _textbook(estimand: Stretch, sizes: Array) -> tuple[Blocks | None, Array]:
    """Return the weights at some sizes, and the information in independent values."""
    if (blocks := estimand.blocks(sizes)) is None:
        return None, sizes[:, None]
    return blocks, estimand.nobs * blocks.squares[OWN] / blocks.squares[:, None]


def _tabulate(part: Part, sizes: Array) -> list[Floats]:
    """Return a part's functions, in the order in which `contrast_curve` unpacks them."""
    (noise, own, squares, unequal, wandering, walks), estimand = part.measured, part.estimand
    blocks, textbook = _textbook(estimand, sizes)
    growth, record = np.asarray(estimand.growth(sizes[:, None])), noise.record
    inflation = own.variance / unequal / wandering / squares / noise.variance + 0 * growth
    cycles, log_se, df, power_df = 1 + 0 * inflation, own.log_se, own.df, own.df * growth
    if blocks is not None:
        variance, ratio, error = (f / f[OWN] for f in noise.of_loads(block_loads(blocks)))
        inflation = inflation * variance * textbook / estimand.nobs
        cycles = _cost_of_cycles(part.cycles, blocks, noise) if part.cycles else cycles
        log_se, df = log_se * error, df * ratio
    if noise.is_independent:
        df = power_df = own.df + (growth - 1) * record.nobs
    else:
        if blocks is not None:  # a short stretch rests on short windows, which are better known
            # A slope's variance falls too fast for fewer degrees of freedom to undo the gain.
            series = np.arange(len(record.nobs))
            power_df = record.power_df(growth * record.nobs, series, rising=walks is None)
            power_df = power_df * np.maximum(np.minimum(df, own.df) / record.df, 1)
        df = df * np.maximum(growth, 1)
    chance = 1 + 0 * inflation
    if walks is not None:
        # Against stationary noise, a walk's share in a slope's variance grows as the squared
        # length. And the new record's own allowance for one is random, which costs power.
        wandering = 1 + (wandering - 1) * growth ** (2 * walks)
        cost = np.interp(growth * record.nobs, list(WALK_COSTS), list(WALK_COSTS.values()))
        chance = np.maximum(cost / wandering, 1)
    wandering = wandering + 0 * inflation
    df, power_df = np.maximum(df, 1), np.maximum(power_df, 1)
    # A longer record can have fewer degrees of freedom, which its variance must make up for.
    falls = np.diff(np.log(shift_for(np.minimum(df, power_df)) + 0 * inflation), axis=0, prepend=0)
    losses = np.exp(2 * np.fmax(falls, 0).cumsum(axis=0))
    envelope = _envelope(inflation, cycles * wandering * chance * losses / textbook)
    return [textbook, inflation, envelope, cycles, wandering, chance, df, power_df, log_se]


def _cost_of_cycles(cycles: Cycles, blocks: Blocks, noise: ResidualNoise) -> Array:
    """Return the factor by which fitting the cycles too raises the variance, at each size."""
    edges = np.ceil(blocks.edges - 1e-6)
    rows = np.arange(len(edges))
    within = edges[:, -1] - edges[:, 0] <= _PERIODS * cycles.longest
    known, logs = [*rows[within & (rows % 2 == OWN % 2)], within.sum() + 1], []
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


def _envelope(inflation: Array, rest: Array) -> Array:
    """Raise the inflation until its product with the rest never rises with the size."""
    return np.maximum.accumulate((inflation * rest)[::-1])[::-1] / rest


def _duration(days: Array, delay: Array, own: Array, nobs: Floats, series: Positions) -> Floats:
    return days[series] * nobs + delay[series] * clip(nobs / own[series], 0.0, 1.0)


@np.errstate(all="ignore")
def contrast_curve(parts: Sequence[Part], width: int) -> SamplingCurve:
    """Return the curve of `width` series, from the parts that hold those that could be used."""
    tables, figures = Tables(9, width), np.full((8, width), np.nan)
    figures[:2], held = 1, np.zeros(width)
    for part in parts:
        (noise, own, squares, unequal, *_), estimand = part.measured, part.estimand
        axis = Axis.of(estimand)
        tables.fill(part.series, axis, values := _tabulate(part, axis.sizes))
        std = noise.record.std * np.sqrt(squares * estimand.nobs / np.asarray(values[3])[OWN])
        bias = noise.variance / noise.record.std**2
        # A trend pays the greater of its own allowance and the usual cost, which offsets the skew.
        df = own.df if part.measured.walks is None else INFINITE_DF
        std *= part.unit
        held[part.series] = len(estimand.others) if isinstance(estimand, Step) else 0
        found = estimand.least, estimand.nobs, std, bias, unequal, df, part.days, part.delay
        for row, figure in zip(figures, found, strict=True):
            row[part.series] = figure
    least, nobs, std, bias, unequal, pilot_df, days, delay = figures
    textbook, inflation, envelope, cycles, wandering, chance, *errors = tables.functions()
    df_at, power_df, log_se = errors
    factors: dict[str, Function] = {BIAS: Line(bias), CYCLES: cycles}
    return SamplingCurve(
        std,
        textbook,
        inflation,
        envelope,
        factors | {"unequal variances": Line(unequal), WANDERING: wandering},
        df_at,
        power_df,
        log_se,
        None if np.isnan(days).all() else partial(_duration, days, delay, nobs),
        least,
        pilot_nobs=nobs,
        held_nobs=held,
        pilot_df=None if parts[0].measured.noise.is_independent else pilot_df,
        power_factors={"noise of the allowance for wandering": chance},
    )


@np.errstate(all="ignore")
def known_noise_curve(estimand: Stretch, dependence: Dependence | None) -> SamplingCurve:
    """Return the curve of an estimand whose errors are independent, or as dependent as given."""
    axis = Axis.of(estimand)
    blocks, textbook = _textbook(estimand, axis.sizes)
    curve = SamplingCurve() if dependence is None else mean_curve(dependence)
    series = np.arange(dependence.shape[0] if dependence is not None and dependence.shape else 1)
    assert blocks is not None
    inflation = block_loads(blocks) @ (curve.inflation(SIZES[:, None], series) + 0 * series)
    inflation = np.maximum(inflation / blocks.squares[:, None], 1 / estimand.nobs)
    tables = Tables(3, len(series))
    tables.fill(series, axis, [textbook, inflation, _envelope(inflation, 1 / textbook)])
    textbook_at, inflation_at, envelope = tables.functions()
    return replace(curve, textbook=textbook_at, inflation=inflation_at, envelope=envelope)
