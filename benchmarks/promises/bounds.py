"""The tests that plans of bounds and of experiments name, run as worded."""

import numpy as np
from scipy import stats

import samplesize_power as ssp
from benchmarks.promises import share

ASK = {"alpha": 0.05, "power": 0.8}


def sticky_counts(rng, rate, nobs, runs, stay):
    """Count the ones of a chain that repeats its last value, or else draws a new one."""
    value, total = rng.random(runs) < rate, np.zeros(runs)
    for _ in range(nobs):
        value = np.where(rng.random(runs) < stay, value, rng.random(runs) < rate)
        total += value
    return total


def level_and_power(name, rejects, null, effect):
    yield share(f"{name}: level", rejects(null), 0, 0.055)
    yield share(f"{name}: power", rejects(null + effect), 0.78, 1)


def named_tests(rng, effort):
    runs, null, effect = round(20_000 * effort), 0.2, 0.1
    for stay, name in (0, "independent"), (0.5, "with memory"):
        known = {"dependence": (1 + stay) / (1 - stay)} if stay else {}
        bounds = ssp.HoeffdingPower(**known), ssp.BernsteinPower(0.21, **known)
        for model in (
            *bounds,
            ssp.BentkusPower((0, 0.3), **known),
            ssp.BinomialPower(baseline=null, **known),
        ):
            plan = model.plan(effect_size=effect, **ASK)

            def rejects(rate, plan=plan, stay=stay):
                counts = sticky_counts(rng, rate, plan.nobs, runs, stay)
                if plan.model != "BinomialPower":
                    return abs(counts / plan.nobs - null) > plan.critical
                ones, zeros = counts / plan.inflation, (plan.nobs - counts) / plan.inflation
                tails = stats.beta.cdf(null, ones, zeros + 1), stats.beta.sf(null, ones + 1, zeros)
                return np.fmin(*tails) <= 0.025

            yield from level_and_power(f"{plan.model}, {name}", rejects, null, effect)


def one_trial(rng, effort):
    for null, effect in (0.5, 0.1), (0.02, 0.03), (0.3, 0.4):
        plan = ssp.RegretPower(100_000, baseline=null).plan(effect_size=effect, **ASK)

        def rejects(rate, null=null, size=plan.nobs1):
            control, treated = (
                rng.binomial(size, [[null], [rate]], (2, round(100_000 * effort))) / size
            )
            pooled = (control + treated) / 2
            return treated - control > stats.norm.isf(0.05) * np.sqrt(
                2 * pooled * (1 - pooled) / size
            )

        name = f"RegretPower, {null} against {null + effect:.2g}"
        yield share(
            f"{name}: level",
            rejects(null),
            plan.true_alpha - 0.003,
            min(plan.true_alpha + 0.003, 0.06),
        )
        yield share(
            f"{name}: power", rejects(null + effect), plan.power - 0.005, plan.power + 0.005
        )


SCENARIOS = [named_tests, one_trial]
