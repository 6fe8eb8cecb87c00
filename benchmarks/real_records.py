"""Count false alarms and coverage on real records, at dates where nothing is known to happen.

Usage: python -m benchmarks.real_records [DATES]

The later half of the records were set aside until the design of `change_test` was fixed. The peer
is statsmodels' local level model with the same cycle, fitted to the earlier record. A second table
adds up to five controls, drawn at random. A third takes long records, for which the peer is too
slow, and a fourth gives the share of stretches on which each function warns.
"""

import sys
import time
import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from statsmodels.tsa.statespace.structural import UnobservedComponents

import samplesize_power as ssp
from benchmarks.records import long_records, panels, records

COLUMNS = (
    "False alarms | The peer's | Width over the peer's | Score over the peer's | Times as fast"
)


def ours(y, before, controls=None):
    result = ssp.change_test(y, y.index[before], controls)
    return result.estimate, np.ptp(result.conf_int()) / 2


def local_level(y, before, controls=None, *, season):
    earlier, later = (None, None) if controls is None else np.split(controls.to_numpy(), [before])
    cycle = {"seasonal": season, "stochastic_seasonal": False} if season else {}
    fit = UnobservedComponents(y.to_numpy()[:before], "llevel", exog=earlier, **cycle).fit(disp=0)
    after, (white, walk) = len(y) - before, fit.params[:2]
    variance = fit.predicted_state_cov[0, 0, -1] + white / after
    variance += walk * (after - 1) * (2 * after - 1) / (6 * after)
    return y.iloc[before:].mean() - fit.forecast(after, exog=later).mean(), 1.96 * variance**0.5


def stretches(rng, frame, length, count):
    for _ in range(count):
        start = rng.integers(len(frame) - length + 1)
        yield frame.iloc[start : start + length, rng.integers(frame.shape[1])]


class Trial(NamedTuple):
    alarms: float
    margins: np.ndarray
    score: float
    seconds: float


def timed(test, cases, **options):
    start = time.process_time()
    estimates, margins = np.transpose([test(*case, **options) for case in cases])
    seconds, misses = time.process_time() - start, np.maximum(abs(estimates) - margins, 0)
    # The interval score is the width plus 2 / alpha times the miss. Honest intervals minimise it.
    return Trial(np.mean(misses > 0), margins, np.mean(2 * margins + 40 * misses), seconds)


def compare(cases, season):
    """Return the cells under `COLUMNS`."""
    own, peer = timed(ours, cases), timed(local_level, cases, season=season)
    return (
        f"{own.alarms:.3f} | {peer.alarms:.3f} | {np.median(own.margins / peer.margins):.2f} "
        f"| {own.score / peer.score:.2f} | {peer.seconds / own.seconds:.0f}"
    )


def agreement(pairs, estimator):
    """Return how often two neighbouring stretches differ by no more than their intervals allow.

    With it comes how often that is only because a limit is open.
    """
    agree = []
    for pair in pairs:
        (a, (a_low, a_high)), (b, (b_low, b_high)) = map(estimator, pair)
        reach = np.hypot(a - a_low, b_high - b) if a > b else np.hypot(a_high - a, b - b_low)
        agree.append((abs(a - b) <= reach, np.isinf(reach)))
    return np.mean(agree, axis=0)


def mean(y):
    found = ssp.EffectiveSampleSize(y)
    return found.mean, found.conf_int()


def ninth_decile(y):
    found = ssp.EffectiveSampleSize(y).quantile(0.9)
    return found.estimate, found.conf_int()


def warns(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ssp.UnreliableEstimateWarning)
        call(*arguments)
    return bool(caught)


def count_warnings(dates):
    calls = {
        "Effective size": lambda y, other, before: ssp.EffectiveSampleSize(y),
        "Step": lambda y, other, before: ssp.mean_test(y[before:], y[:before], paired=False),
        "Trend": lambda y, other, before: ssp.trend_test(y),
        "Launch": lambda y, other, before: ssp.change_test(y, y.index[before]),
        "Correlation": lambda y, other, before: ssp.correlation_test(y, other.set_axis(y.index)),
    }
    print(f"\n| Record | {' | '.join(calls)} |\n|---|{'---|' * len(calls)}")
    for name, frame, spans, _ in records():
        rng, cases = np.random.default_rng(0), []
        for before, after in spans:
            drawn = list(stretches(rng, frame, before + after, dates))
            cases += [(y, other, before) for y, other in pairwise(drawn)]
        shares = [np.mean([warns(call, *case) for case in cases]) for call in calls.values()]
        print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |")


def with_controls(dates):
    print(f"\n| Panel | {COLUMNS} |\n|{'---|' * 6}")
    for name, frame, spans, season in panels():
        rng, cases = np.random.default_rng(0), []
        for before, after in spans:
            for y in stretches(rng, frame, before + after, dates):
                others = frame.loc[y.index].drop(columns=y.name)
                controls = others.sample(min(5, others.shape[1]), axis=1, random_state=rng)
                cases.append((y, before, controls))
        print(f"| {name} | {compare(cases, season)} |")


def over_long_records(dates):
    print("\n| Long record | False alarms |\n|---|---|")
    for name, frame, spans, _ in long_records():
        rng = np.random.default_rng(0)
        cases = [(y, b) for b, a in spans for y in stretches(rng, frame, b + a, dates)]
        print(f"| {name} | {timed(ours, cases).alarms:.3f} |")


def main(dates=100):
    warnings.simplefilter("ignore")
    print(f"| Record | {COLUMNS} | Means agree | Ninth deciles agree | Open |\n|{'---|' * 9}")
    for name, frame, spans, season in records():
        rng = np.random.default_rng(0)
        cases = [(y, b) for b, a in spans for y in stretches(rng, frame, b + a, dates)]
        length = min(spans[-1][0], len(frame) // 3)
        pairs = [(y[:length], y[length:]) for y in stretches(rng, frame, 2 * length, 2 * dates)]
        shares = agreement(pairs, mean)[0], *agreement(pairs, ninth_decile)
        print(f"| {name} | {compare(cases, season)} | {' | '.join(f'{x:.2f}' for x in shares)} |")
    with_controls(dates)
    over_long_records(dates)
    count_warnings(dates // 4)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
