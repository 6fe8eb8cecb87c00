"""The sizes at which a model's study can look, in whole observations, clusters or cycles."""

from collections.abc import Callable
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.special import chndtrix, ndtr, ndtri

from samplesize_power._types import Array, Flags, Floats, Integers
from samplesize_power.model.estimate import EstimateModel, sampling_at
from samplesize_power.model.planning import round_design, size_columns
from samplesize_power.model.questions import PowerModel
from samplesize_power.sequential.boundaries import Rule
from samplesize_power.sequential.spending import Spending
from samplesize_power.solving.design import Design
from samplesize_power.solving.domains import domain_of, round_up
from samplesize_power.solving.roots import find_root

#: With fewer degrees of freedom, t is less alike from look to look than the bounds assume, and
#: a level of 0.05 can become one of 0.06.
_LEAST_DF = 8
#: The power that the first futility bound may cost beyond its share.
_SLACK = 0.007
#: The least share of the size, or of the information, that is told from none.
_NONE = 1e-12


@runtime_checkable
class TimedByEvents(Protocol):
    """A model whose information is in events that come long after their subjects."""

    def _n_events(self, d: Design) -> Floats: ...
    def _at_look(self, d: Design, share: Floats) -> Design: ...


@runtime_checkable
class KnowsItsLaw(Protocol):
    """A model that knows how far its statistic is from normal, where events are few."""

    _knows_law: bool

    def _is_small(self, d: Design) -> Flags: ...
    def _critical_value(self, d: Design) -> Floats: ...
    def _beyond(self, d: Design, z: Array) -> Array: ...


def is_small(model: PowerModel, d: Design) -> Flags:
    """Return where a model knows that its statistic is not close to normal."""
    return isinstance(model, KnowsItsLaw) and model._knows_law and model._is_small(d)


def information(model: PowerModel, d: Design, share: Floats) -> Floats:
    """Return the share of a design's information that a share of its size holds."""
    size = model._sample.size
    error = sampling_at(model, d.replace(**{size: share * d[size]})).std_error
    return np.fmax((sampling_at(model, d).std_error / error) ** 2, _NONE)


def look_sizes(model: PowerModel, rule: Rule, d: Design, root: Design) -> dict[str, Array]:
    """Return each count that a plan shows, with a row a look.

    A look that comes too early for the model has the size of the first that does not. `root` is
    the design before it was rounded.
    """
    skipped = _count_early(model, rule, d, lambda look, time: _has_test(model, look))
    first = np.take(rule.times, skipped)
    times = [np.maximum(time, first) for time in rule.times]
    looks, last = [_counts(model, _at(model, d, time)) for time in times[:-1]], _counts(model, d)
    sizes = {
        name: np.minimum(
            np.broadcast_arrays(*(look[name] for look in looks), most, first)[:-1], most
        )
        for name, most in last.items()
    }
    if not isinstance(model, TimedByEvents):
        return sizes
    # Events carry the information, and subjects enter ahead of them.
    stages = [model._at_look(d, time + 0 * first) for time in times]
    shares = [stage.nobs1 / d.nobs1 for stage in stages]
    sizes |= {name: round_up(np.multiply(shares, most)) for name, most in last.items()}
    sizes["nobs"] = sizes["nobs1"] + sizes["nobs2"]
    if d.followup is not None:
        sizes["time"] = np.array([stage.accrual + stage.followup + 0 * first for stage in stages])
    return {"n_events": np.asarray(round_up(np.multiply(times, model._n_events(root)))), **sizes}


def _at(model: PowerModel, d: Design, time: Floats) -> Design:
    """Return the design at a share of its information, in whole units."""
    size = model._sample.size
    share = d.apply(partial(_share_of_size, model), d.is_complete("power"), time)
    return round_design(model, "power", size, d.replace(**{size: share * d[size]}))


def _share_of_size(model: PowerModel, d: Design, time: Floats) -> Floats:
    """Invert `information`."""

    def surplus(d: Design, position: Floats, time: Floats) -> Floats:
        return np.log(information(model, d, np.exp(position)) / time)

    return np.exp(find_root(surplus, d, np.log(time), np.log(_NONE), 0.0, time)[0])


def _counts(model: PowerModel, d: Design) -> dict[str, Floats]:
    counts = {"nobs": model._sample.total(d)} | size_columns(model, d)
    return {name: count for name, count in counts.items() if name != "ratio"}


def futility_delay(
    model: PowerModel, rule: Rule, d: Design, drift: Floats, power: Floats
) -> Floats:
    """Return the time of the last look that is too early for a futility bound, or 0.

    A statistic of few counts is often exactly zero, or undefined, and would give up too often.
    """
    if not isinstance(futility := rule.futility, Spending):
        return np.float64(0)

    def is_ready(look: Design, time: float) -> Flags:
        share = futility.spent(1 - power, time)
        testable = _has_test(model, look) & np.isfinite(drift)
        chance = look.apply(partial(_gives_up, model, rule), testable, share, drift * np.sqrt(time))
        return chance <= share + _SLACK

    return np.take([0.0, *rule.times], _count_early(model, rule, d, is_ready))


def _count_early(
    model: PowerModel, rule: Rule, d: Design, is_ready: Callable[[Design, float], Flags]
) -> Integers:
    """Return how many looks come before the first that is ready."""
    rows = d.n_rows()
    waiting = np.broadcast_to(d.is_complete("power"), () if rows is None else rows)
    count = np.zeros(waiting.shape, np.intp)
    for time in rule.times[:-1]:
        waiting = waiting & np.logical_not(is_ready(_at(model, d, time), time))
        if not waiting.any():
            break
        count += waiting
    return count


def _has_test(model: PowerModel, look: Design) -> Flags:
    size = model._sample.size
    legal: Flags = look[size] >= domain_of(size, model._domains, look).low
    if model._curve is not None:
        legal = legal & model._along("power").deflate(look)[1]
    # Other models, such as a correlation, state no degrees of freedom. A slope's stand in.
    stated = isinstance(model, EstimateModel)
    df = sampling_at(model, look).df if stated else model._sample.total(look) - 2
    return legal & (df >= _LEAST_DF)


def _gives_up(model: PowerModel, rule: Rule, look: Design, share: Floats, drift: Floats) -> Floats:
    """Return the model's chance of falling below the bound at which a normal z spends its share."""
    bound = np.sqrt(chndtrix(share, 1, drift**2)) if rule.two_sided else drift + ndtri(share)
    look = look.replace(alpha=np.clip(rule.tails * ndtr(-bound), 1e-12, 1 - 1e-9))
    return 1 - model._equation("power").solve("power", look)
