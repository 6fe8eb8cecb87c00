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


def uneven_correlation(rng, effort):
    runs, days = int(400 * effort), pd.date_range("2021-03-01", periods=365)
    dip = 4 * ((days.month == 12) & (days.day >= 24))[:, None]
    xs, ys = (pd.DataFrame(ar(0.5).draw(rng, 365, runs) - dip, days) for _ in range(2))
    tests = [ssp.correlation_test(xs[run], ys[run]) for run in range(runs)]
    yield rejections("one shared Christmas: size", tests, (0, 0.075))
    x, other = rng.normal(size=(2, 2000, runs))
    rho = 0.4 + 0.3 * np.tanh(ar(0.98).draw(rng, 2000, runs))
    y = rho * x + np.sqrt(1 - rho**2) * other
    ends = np.array([ssp.correlation_test(x[:, run], y[:, run]).conf_int() for run in range(runs)])
    yield share("a drifting relation: coverage", (ends[:, 0] < 0.4) & (ends[:, 1] > 0.4), 0.9, 1)


def launch(rng, effort):
    runs = int(400 * effort)

    def test(after, effect=0, growth=0, walk=0, runs=runs):
        days = 180 + after
        level = growth * np.arange(days)[:, None] + walk * WHITE.draw(rng, days, runs).cumsum(
            axis=0
        )
        record = weekly(rng, ar(0.5), days, runs) + level
        record.iloc[180:] += effect
        return ssp.change_test(record, at=record.index[180])

    quiet = (0, 0.08)
    yield rejections("stationary: size", [test(28)], quiet)
    yield rejections("growth: size", [test(28, growth=0.02)], quiet)
    yield rejections("a wandering level: size", [test(28, walk=0.15)], quiet)
    after = np.nanmedian(test(7, runs=runs // 5).plan(effect_size=1.5, **ASK).nobs)
    yield rejections("power", [test(round(after), 1.5)], POWER)
    yield rejections("a wandering level, 90 days: size", [test(90, walk=0.15)], quiet)

    def with_control():
        control = 100 + linear([0.9], [0.9]).draw(rng, 100, 1)[:, 0] * 4
        return ssp.change_test(1.2 * control + rng.normal(size=100), 70, control)

    yield rejections("a persistent control: size", [with_control() for _ in range(runs)], quiet)


def smooth_launch(rng, effort):
    """Launch on levels that are smoother than a walk, as prices and rolling means are."""
    runs, smooth = int(600 * effort), linear([1.2, -0.35])
    for momentum in 0.25, 0.5, 0.75:
        record = ar(momentum).draw(rng, 214, runs).cumsum(axis=0)
        label = f"steps that correlate by {momentum}: size"
        yield rejections(label, [ssp.change_test(record, 200)], (0, 0.08))
    record = smooth.draw(rng, 5000, runs)
    yield rejections("smooth noise: size", [ssp.change_test(record[:214], 200)], (0, 0.08))
    # A record that cannot rule out a walk has no plan. Each of the others runs on as planned.
    record[1000:] += 0.8
    sizes = ssp.change_test(record[:1001], 1000).plan(effect_size=0.8, **ASK).nobs
    tests = [
        ssp.change_test(record[: 1000 + int(sizes[run]), run], 1000)
        for run in np.flatnonzero(np.isfinite(sizes))
    ]
    yield rejections("smooth noise: power", tests, POWER)


def long_launch(rng, effort):
    """Launch after a year of hours, whose fast noise says little of a week's mean."""
    runs, before = int(400 * effort), 8760

    def draw(process, steps=WHITE, size=0.0):
        walk = size * steps.draw(rng, before + 2000, runs).cumsum(axis=0)
        return process.draw(rng, before + 2000, runs) + walk

    for label, record in {
        "a faint walk": draw(WHITE, size=0.05),
        "a loud walk": draw(WHITE, size=0.6),
        "a walk under smooth noise": draw(linear([1.2, -0.35]), size=0.1),
        "momentum under noise": draw(WHITE, ar(0.8), 0.5),
    }.items():
        test = ssp.change_test(record[: before + 168], before)
        yield rejections(f"{label}: size", [test], (0, 0.08))
    record = draw(mixture((0.5, ar(0.9)), (0.5, WHITE)))
    record[before:] += 0.7
    sizes = ssp.change_test(record[: before + 1], before).plan(effect_size=0.7, **ASK).nobs
    tests = [
        ssp.change_test(record[: before + int(sizes[run]), run], before)
        for run in np.flatnonzero(np.isfinite(sizes))
    ]
    yield rejections("two time scales: power", tests, POWER)


def fine_steps(rng, effort):
    """Take quarters of an hour, with opening hours whose edges no few harmonics follow."""
    runs, times = int(300 * effort), pd.date_range("2024-01-01", periods=96 * 36, freq="15min")
    is_open = ((times.hour >= 9) & (times.hour < 17) & (times.day_of_week < 5))[:, None]

    def draw(level=0.0):
        return pd.DataFrame(level + 30 * is_open + WHITE.draw(rng, len(times), runs), times)

    x, y = draw(), draw()
    yield rejections("correlation: size", [ssp.correlation_test(x[run], y[run]) for run in x])
    level = 0.1 * WHITE.draw(rng, len(times), runs).cumsum(axis=0)
    x, y, at = draw(level), draw(level), "2024-02-05 09:00"
    yield rejections("a launch at the opening: size", [ssp.change_test(x, at)], (0, 0.08))
    tests = [ssp.change_test(x[run], "2024-02-01", y[run]) for run in x]
    yield rejections("a noisy control: size", tests, (0, 0.08))


def lift(rng, effort):
    """Launch on growth that compounds, with a weekly cycle and noise that go as the level."""
    runs = int(400 * effort)

    def test(after, effect=0, runs=runs):
        steps = np.arange(365 + after)[:, None]
        logs = 0.004 * steps + 0.3 * (steps % 7 > 4) + 0.1 * WHITE.draw(rng, len(steps), runs)
        return ssp.change_test(np.exp(logs) * (1 + effect * (steps >= 365)), 365, scale="relative")

    yield rejections("compound growth: size", [test(28)], (0, 0.08))
    after = np.nanmedian(test(1, runs=runs // 5).plan(effect_size=0.12, **ASK).nobs)
    yield rejections("power", [test(round(after), 0.12)], POWER)
    counts = rng.poisson(1, (214, runs))
    yield rejections("counts: size", [ssp.change_test(counts, 200, scale="relative")], (0, 0.08))


def wandering_trend(rng, effort):
    runs = int(600 * effort)
    record = WHITE.draw(rng, 365, runs) + 0.1 * WHITE.draw(rng, 365, runs).cumsum(axis=0)
    yield rejections("a walk under noise: size", [ssp.trend_test(record)], (0, 0.2))
    yield rejections("the same, 100 values: size", [ssp.trend_test(record[:100])], (0, 0.2))


def slow_memory(rng, effort):
    """Plan from a long pilot with a faint, slow part, which must not multiply the size."""
    process, runs = mixture((0.2, ar(0.95)), (0.8, WHITE)), int(600 * effort)
    nobs = planned(ssp.mean_test(process.draw(rng, 2000, max(runs // 10, 10))), 0.4)
    yield rejections("power", [ssp.mean_test(0.4 + process.draw(rng, nobs, runs))], POWER)


def quantiles(rng, effort):
    runs = int(400 * effort)
    for q, truth, margin in (0.5, 0.0, 0.06), (0.99, 2.3263, 0.15):
        pilot = ssp.EffectiveSampleSize(ar(0.8).draw(rng, 4000, runs)).quantile(q)
        lower, upper = pilot.conf_int().T.to_numpy()
        yield share(f"quantile {q}: coverage", (lower < truth) & (truth < upper), 0.9, 0.98)
        nobs = int(np.nanmedian(pilot.plan(margin=margin, alpha=0.05).nobs))
        errors = np.quantile(ar(0.8).draw(rng, nobs, runs), q, axis=0) - truth
        yield share(f"quantile {q}: within the planned margin", abs(errors) < margin, 0.92, 0.98)


def warm_up(rng, effort):
    start = 30 * np.exp(-np.arange(1000) / 10)[:, None]
    runs = start + ar(0.5).draw(rng, 1000, int(400 * effort))
    caveats = ssp.EffectiveSampleSize(runs).to_frame()["caveat"]
    yield share("named", caveats.str.contains("starts with a warm-up"), 0.95, 1)
    lower, upper = ssp.EffectiveSampleSize(runs, warmup="auto").conf_int().T.to_numpy()
    yield share("dropped: coverage", (lower < 0) & (upper > 0), 0.9, 0.98)


def plan_again(rng, effort):
    """Follow the guide's loop, on noise with a faint, slow part that 200 values cannot show."""
    process, margin = mixture((0.1, ar(0.98)), (0.9, WHITE)), 0.05
    at_once, in_steps = [], []
    for record in process.draw(rng, 60_000, int(300 * effort)).T:
        sizes = [200]
        while sizes[-1] < len(record):
            found = ssp.EffectiveSampleSize(record[: sizes[-1]], seasons=None)
            plan = found.plan(margin=margin, alpha=0.05)
            if len(sizes) == 1:
                at_once.append(abs(record[: plan.nobs].mean()) < margin)
            if not plan.additional_nobs:
                break
            sizes.append(min(plan.nobs, 2 * sizes[-1]))
        in_steps.append(abs(record[: sizes[-1]].mean()) < margin)
    yield share("one plan from 200 values: within the margin", at_once, 0, 1)
    yield share("at most doubling: within the margin", in_steps, 0.85, 0.98)


SCENARIOS = [
    paired,
    before_and_after,
    switchback,
    trend,
    wandering_trend,
    launch,
    smooth_launch,
    long_launch,
    fine_steps,
    lift,
]
SCENARIOS += [correlation, uneven_correlation, quantiles, warm_up, plan_again, slow_memory]
