"""The mean of a series without cycles: long memory, gaps, errors and warnings."""

import numpy as np

import samplesize_power as ssp
from benchmarks.processes import WHITE, ar, fractional, garch, linear, long_memory, mixture, skewed
from benchmarks.promises import Figure, share
from samplesize_power.dependence.serial.estimator import estimate


def mean_of(label, values, low, high):
    return Figure(label, np.mean(values), low, high, np.std(values) / np.sqrt(len(values)))


def covers(record):
    lower, upper = np.asarray(record.conf_int()).T
    return (lower <= 0) & (upper >= 0)


def long_memory_is_allowed_for(rng, effort):
    errors, covered = [], []
    for process in fractional(0.65), fractional(0.75), fractional(0.85), long_memory(0.25):
        for n in 500, 3000, 12000:
            record = ssp.EffectiveSampleSize(process.draw(rng, n, int(200 * effort)))
            errors.append(np.sqrt(np.mean(np.log(record.inflation() / process.inflation(n)) ** 2)))
            covered.extend(covers(record))
    yield mean_of("error of the log of the size", errors, 0, 0.95)
    yield share("coverage", covered, 0.88, 1)


def a_plan_under_long_memory_keeps_its_margin(rng, effort):
    for hurst in 0.7, 0.8:
        pilots = ssp.EffectiveSampleSize(fractional(hurst).draw(rng, 5000, int(200 * effort)))
        margin = 1.96 * 50_000 ** (hurst - 1)
        reached = 1.96 * np.asarray(pilots.plan(margin=margin, alpha=0.05).nobs) ** (hurst - 1.0)
        yield mean_of(f"Hurst {hurst}: margin reached over that asked", reached / margin, 0.8, 1.3)


def slow_drift_is_covered(rng, effort):
    drift = mixture((0.4, ar(0.985)), (0.6, ar(0.2)))
    for n in 600, 2500:
        record = ssp.EffectiveSampleSize(drift.draw(rng, n, int(600 * effort)))
        yield share(f"{n:,} values: coverage", covers(record), 0.85, 1)


def gaps_change_the_factor_smoothly(rng, effort):
    values = mixture((0.6, ar(0.6)), (0.4, ar(0.995))).draw(rng, 10_000, int(120 * effort))
    order = rng.random(values.shape).argsort(axis=0)
    whole = ssp.EffectiveSampleSize(values).inflation(1000)
    for missing, most in (1, 0.01), (100, 0.1), (3000, 0.3):
        factor = ssp.EffectiveSampleSize(np.where(order < missing, np.nan, values)).inflation(1000)
        change = abs(np.log(factor / whole))
        yield mean_of(f"{missing:,} of 10,000 missing: change in the log", change, 0, most)


def the_error_holds_the_true_variance(rng, effort):
    for name, process in {
        "AR 0.8": ar(0.8),
        "skewed": linear([0.4], shocks=skewed),
        "clustered volatility": linear(shocks=garch),
    }.items():
        found = estimate(process.draw(rng, 3000, int(600 * effort)))
        series = np.arange(*found.shape)
        for m in 5, 3000:
            miss = np.log(found.std**2 * found.inflation(m, series) / process.inflation(m))
            held = abs(miss) < 1.96 * found.log_variance_se(m, series)
            yield share(f"{name}, mean of {m:,}: within 1.96 errors", held, 0.85, 1)


def warnings_fire_on_bad_records_alone(rng, effort):
    k = int(400 * effort)

    def warned(*records):
        return np.concatenate([estimate(values).unreliable for values in records])

    good = [(WHITE, 100), (ar(0.4), 500), (ar(0.7), 365), (ar(-0.5), 200), (ar(0.95), 4000)]
    yield share("short memory, long record", warned(*(p.draw(rng, n, k) for p, n in good)), 0, 0.03)
    short = ar(0.9).draw(rng, 40, k), ar(0.995).draw(rng, 600, k)
    yield share("record of a few memories", warned(*short), 0.9, 1)
    noise, time = WHITE.draw(rng, 1000, k), np.linspace(0, 1, 1000)[:, None]
    moving = noise.cumsum(axis=0), noise + 1.5 * time, noise + (time > 0.4)
    yield share("random walk, trend or shift", warned(*moving), 0.9, 1)
    yield share("long memory", warned(fractional(0.85).draw(rng, 2000, k)), 0.75, 1)
    yield share("one wild value", warned(np.where(time == 1, 50, noise)), 0.99, 1)


SCENARIOS = [
    long_memory_is_allowed_for,
    a_plan_under_long_memory_keeps_its_margin,
    slow_drift_is_covered,
    gaps_change_the_factor_smoothly,
    the_error_holds_the_true_variance,
    warnings_fire_on_bad_records_alone,
]
