"""Draw how long series remember: their autocorrelations, and the factor that these add up to."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from samplesize_power._types import Array, Integers
from samplesize_power.dependence.base import Dependence
from samplesize_power.distributions.normal import Z95
from samplesize_power.reporting.plots import draw_curves, get_panels
from samplesize_power.reporting.report import time_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: The lags that are drawn at most, unless a cycle is longer; and the points of the factor's curve.
_MOST_LAGS, _SIZES = 1000, 2000
#: A plot shows this many series, the first that are usable.
_SHOWN = 10
#: A factor that cycles swing by more than this is drawn on a logarithmic scale.
_WIDE_SWING = 20


def draw_memory(
    dependence: Dependence,
    nobs: Integers | None,
    names: Sequence[object] | None,
    cycles: Mapping[str, float],
    axes: "Sequence[Axes] | None",
) -> "Figure":
    """Draw the autocorrelations against the lag, and the factor against the length of a record.

    Parameters
    ----------
    dependence : Dependence
        One that has autocorrelations.
    nobs : ndarray or None
        The size of each series' record, if they were estimated.
    names : sequence or None
        The names of the series.
    cycles : mapping
        The periods to mark, in steps, under their names.
    axes : pair of matplotlib.axes.Axes or None
        Where to draw.
    """
    longest = 20 * dependence.knots[-1] if nobs is None else nobs.max()
    every = np.arange(1 if nobs is None else len(nobs))
    shown = every[~np.isnan(dependence.inflation(np.full(len(every), 2.0), every))][:_SHOWN]
    acf = _telling_lags(dependence, nobs, shown, max(cycles.values(), default=0))
    sizes = np.unique(np.geomspace(1, longest, _SIZES).round())
    factor = np.asarray(dependence.inflation(sizes[:, None], shown))
    error = dependence.log_inflation_se(sizes[:, None], shown) if dependence.is_estimated else None
    days = dependence.duration(np.ones(len(shown)), shown)

    left, right = _two_axes(axes)
    labels = shown if names is None else [names[series] for series in shown]
    part = f", {len(shown)} of {len(every):,} series" if len(shown) < len(every) else ""
    band = "" if error is None else ", with a 95% band"
    for ax, steps, columns, independent, (across, up, title) in (
        (left, np.arange(len(acf)), acf, 0, ("Lag", "Autocorrelation", f"Autocorrelations{part}")),
        (right, sizes, factor, 1, ("Length of record", "Factor", f"Variance inflation{band}")),
    ):
        # A logarithmic axis is best read in the unit of its middle.
        unit, scale = _time_axis(days, len(shown), steps[-1] if ax is left else steps[-1] ** 0.5)
        x = steps[:, None] * scale
        ax.axhline(independent, color="0.7", linewidth=0.8)
        curves = zip(labels, x.T, columns.T, strict=True)
        legend = None if names and ax is right else {"label": None}
        figure = draw_curves(curves, f"{across} ({unit})", up, title, ax, legend)
        if ax is right and error is not None:
            widths = np.exp(Z95 * np.asarray(error))
            for line, at, y, width in zip(
                ax.lines[-len(shown) :], x.T, factor.T, widths.T, strict=True
            ):
                ax.fill_between(at, y / width, y * width, color=line.get_color(), alpha=0.2, lw=0)
        for name, period in cycles.items():
            if period <= steps[-1] and (ax is right or period > steps[-1] / 20):
                _mark(ax, period * scale[0], name)
    right.set_xscale("log")
    right.xaxis.set_major_formatter("{x:,.10g}")
    if cycles and np.nanmax(factor) > _WIDE_SWING * np.nanmin(factor):
        right.set_yscale("log")
        right.yaxis.set_major_formatter("{x:,.10g}")
    else:
        right.set_ylim(bottom=0)
    return figure


def _telling_lags(
    dependence: Dependence, nobs: Integers | None, shown: Integers, period: float
) -> Array:
    """Return the autocorrelations without the last lags, if those hold nothing but noise."""
    most = max(_MOST_LAGS, 2.5 * period)
    lags = int(min(dependence.knots[-1] if nobs is None else nobs.max() // 2, most))
    acf = dependence.acf(lags, shown)
    noise = np.float64(0.01)
    if nobs is not None:
        bartlett = np.sqrt((2 * (acf**2).cumsum(axis=0) - 1) / nobs[shown].clip(1))
        # Bartlett's error grows under a lasting cycle, and without the cap would hide it.
        noise = (4 * bartlett).clip(noise, 0.35)
    last = np.flatnonzero((abs(acf) > noise).any(axis=1)).max(initial=0)
    return acf[: int(min(max(3 * last + 11, 2.5 * period), 10 * period or np.inf))]


def _two_axes(axes: "Sequence[Axes] | None") -> "Sequence[Axes]":
    if axes is None:
        return get_panels(None, 1, 2, (10, 4))
    if np.asarray(axes).shape != (2,):
        raise ValueError("axes must be a pair: one for the autocorrelations, one for the factor.")
    return axes


def _time_axis(days: float | Array | None, count: int, steps: float) -> tuple[str, Array]:
    """Return a unit that suits so many steps, and the length of each series' step in it."""
    if days is None or np.isnan(days).all():
        return "steps", np.ones(count)
    unit, length = time_unit(steps * np.nanmax(days))
    return unit, np.asarray(days) / length


def _mark(ax: "Axes", at: float, name: str) -> None:
    ax.axvline(at, color="0.5", linewidth=0.8, linestyle=":")
    ax.text(at, 0.02, f" {name}", color="0.4", transform=ax.get_xaxis_transform())
