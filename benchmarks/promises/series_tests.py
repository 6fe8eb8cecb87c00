"""The size of the tests on series, and the power of the follow-ups that they plan."""

import numpy as np
import pandas as pd

import samplesize_power as ssp
from benchmarks.processes import WHITE, ar, linear, mixture, rolling, student
from benchmarks.promises import share

ASK = {"alpha": 0.05, "power": 0.8}
SIZE, POWER = (0.02, 0.075), (0.74, 0.9)
WEEK = np.array([1, 1.5, 1.5, 1, 0, -2, -3])[:, None]


def dated(values, freq="D"):
    return pd.DataFrame(values, pd.date_range("2001-01-01", periods=len(values), freq=freq))


def weekly(rng, process, n, runs):
    return dated(np.resize(WEEK, (n, 1)) + process.draw(rng, n, runs))


def rejections(label, results, window=SIZE):
    pvalues = np.concatenate([np.ravel(result.pvalue) for result in results])
    return share(label, pvalues < 0.05, *window)


def planned(pilot, effect):
    return int(np.median(pilot.plan(effect_size=effect, **ASK).nobs))


def paired(rng, effort):
    """Two forecasters' squared errors, and two arms that run side by side."""
    runs = int(1000 * effort)
    common, first, second = (rolling(6).draw(rng, 500, runs) for _ in range(3))
    losses = dated((common + first) ** 2), dated((common + second) ** 2)
    yield rejections("losses six steps ahead: size", [ssp.mean_test(*losses)])

    def arms(days, effect):
        traffic = 5 * weekly(rng, ar(0.95), days, runs)
        a, b = (traffic + ar(0.5).draw(rng, days, runs) for _ in range(2))
        return ssp.mean_test(a + effect, b)

    pilot = arms(180, 0)
    yield rejections("concurrent arms: size", [pilot])
    yield rejections("concurrent arms: power", [arms(planned(pilot, 0.6), 0.6)], POWER)

    def markets(days, effect):
        a, b = (weekly(rng, ar(0.8), days, runs) for _ in range(2))
        return ssp.mean_test(a + effect, b)

    days = planned(markets(365, 0), 0.6)
    yield rejections("unrelated markets: power", [markets(days, 0.6)], POWER)


def before_and_after(rng, effort):
    runs = int(600 * effort)

    def test(process, after, effect=0, louder=1, missing=0, runs=runs):
        noise = process.draw(rng, 330 + after, runs)
        noise[330:] = louder * noise[330:] + effect
        noise[rng.random(len(noise)) < missing] = np.nan
        record = dated(np.resize(WEEK, (len(noise), 1)) + noise)
        return ssp.mean_test(record[330:], record[:330])

    slow = mixture((0.3, ar(0.9)), (0.7, WHITE))
    yield rejections("10 days after, with weekdays: size", [test(ar(0.7), 10)])
    yield rejections("30 days after, faint drift: size", [test(slow, 30)], (0.02, 0.09))
    yield rejections(
        "heavy tails, gaps: size", [test(linear([0.5], shocks=student), 30, 0, 1, 0.2)]
    )
    yield rejections("three times the noise after: size", [test(ar(0.3), 30, 0, 3)], (0.02, 0.09))
    after = planned(test(ar(0.7), 10, runs=runs // 6), 1.0)
    yield rejections("power", [test(ar(0.7), after, 1.0)], POWER)


def switchback(rng, effort):
    def test(days, effect, runs):
        on = rng.permutation(days) < days / 2
        record = weekly(rng, ar(0.8), days, runs)
        return ssp.mean_test(record[on] + effect, record[~on])

    schedules = max(int(40 * effort), 3)
    pilots = [test(200, 0, 15) for _ in range(schedules)]
    yield rejections("size", pilots)
    for length in 1, 5:
        on, record = np.arange(200) // length % 2 == 0, weekly(rng, ar(0.8), 200, 15 * schedules)
        test_of_turns = ssp.mean_test(record[on], record[~on])
        yield rejections(f"regular turns of {length}: size", [test_of_turns])
    days = 2 * int(np.median([planned(pilot, 0.3) for pilot in pilots[:8]]))
    yield rejections("power", [test(days, 0.3, 15) for _ in range(schedules)], POWER)


def trend(rng, effort):
    runs = int(600 * effort)

    def test(months, slope, runs=runs):
        time = np.arange(months)[:, None] / 12
        values = 4 * np.cos(2 * np.pi * time) + slope * time + ar(0.75).draw(rng, months, runs)
        return ssp.trend_test(dated(values, "MS"))

    yield rejections("12 years of months: size", [test(144, 0)])
    pilot = test(144, 0, runs // 6)
    for slope in 0.02, 0.2:
        yield rejections(f"slope {slope}: power", [test(planned(pilot, slope), slope)], POWER)


def correlation(rng, effort):
    def tests(days, rho, runs, method="pearson", volatility=0.0, cycle=0):
        scale = np.exp(volatility * ar(0.9).draw(rng, days, runs))
        x, other = (scale * ar(0.6).draw(rng, days, runs) for _ in range(2))
        shared = cycle * np.resize(WEEK, (days, 1))
        xs, ys = dated(x + shared), dated(rho * x + np.sqrt(1 - rho**2) * other + shared)
        return [ssp.correlation_test(xs[run], ys[run], method=method) for run in range(runs)]

    runs = int(800 * effort)
    kinds = {
        "a shared week": {"cycle": 2},
        "shared volatility": {"volatility": 0.5},
        "shared volatility, ranks": {"volatility": 0.5, "method": "spearman"},
    }
    for name, kind in kinds.items():
        yield rejections(f"{name}: size", tests(300, 0, runs, **kind))
        pilots = tests(3000, 0, max(runs // 40, 3), **kind)
        effect = 6 / np.pi * np.arcsin(0.1) if "method" in kind else 0.2  # Spearman's, at 0.2
        days = int(np.median([planned(pilot, effect) for pilot in pilots]))
        yield rejections(f"{name}: power", tests(days, 0.2, runs, **kind), POWER)


SCENARIOS = [paired, before_and_after, switchback, trend, correlation]
