"""Time designs with interim looks beside R's gsDesign and rpact, and the rules for labelling."""

from functools import partial

import numpy as np
import pandas as pd

import samplesize_power as ssp
from benchmarks.timing import r_seconds, seconds
from samplesize_power.sequential import boundaries, rate_rule, study

GSDESIGN = (
    "gsDesign(k={looks}, test.type={kind}, alpha=0.025, beta=0.1, sfu=sfPower, sfupar=1.5, "
    "sfl=sfPower, sflpar=1.5)"
)
RPACT = (
    "getDesignCharacteristics(getDesignGroupSequential(kMax={looks}, alpha=0.025, beta=0.1, "
    "typeOfDesign='asKD', gammaA=1.5{futility}))"
)
FUTILITY = ", typeBetaSpending='bsKD', gammaB=1.5, bindingFutility=FALSE"
ASK = {"alpha": 0.025, "power": 0.9, "alternative": "larger"}


def milliseconds(call):
    """Time a call with every cache emptied first."""

    def afresh():
        for function in (*vars(boundaries).values(), rate_rule.rate_rule, study._bounds_at):
            getattr(function, "cache_clear", int)()
        call()

    return 1e3 * seconds(afresh, budget=0.3, least=2)


def time_design(looks, futility):
    design = ssp.GroupSequential(ssp.NormalIndPower(), looks, futility=futility)
    ours = milliseconds(lambda: design.plan(effect_size=0.1, **ASK).schedule)
    gsdesign = GSDESIGN.format(looks=looks, kind=4 if futility else 1)
    rpact = RPACT.format(looks=looks, futility=FUTILITY * futility)
    return {
        "ms": ours,
        "x gsDesign": 1e3 * r_seconds("gsDesign", "", gsdesign, 15) / ours,
        "x rpact": 1e3 * r_seconds("rpact", "", rpact, 3) / ours,
    }


def table():
    """Milliseconds a call with empty caches, and how many times faster than each peer it is."""
    rows = {
        f"plan, {looks} looks{', futility' * futility}": time_design(looks, futility)
        for looks, futility in [(3, True), (5, False), (5, True), (10, True)]
    }
    design, effects = ssp.GroupSequential(ssp.NormalIndPower()), np.linspace(0.05, 0.5, 1000)
    plan = design.plan(effect_size=0.1, **ASK)
    calls = {
        "size, 1 effect": partial(design.solve_power, 0.1, **ASK),
        "size, 1,000 effects": partial(design.solve_power, effects, **ASK),
        "plan, 1,000 effects": partial(design.plan, effect_size=effects, **ASK),
        "power, 1,000 effects": partial(design.power, effects, 200, 0.025),
        "decide, 3 slipped looks": partial(plan.decide, [1, 2, 3], [900, 2100, 3000]),
        "and its interval": lambda: plan.decide([1, 2, 3], [900, 2100, 3000]).conf_int(),
        "0/1 rule, margin 0.05": lambda: ssp.StagedEvaluation(0.05).max_nobs,
        "0/1 rule, margin 0.01": lambda: ssp.StagedEvaluation(0.01).max_nobs,
    }
    losses = np.random.default_rng(0).random(100_000)
    exact, bounded = ssp.StagedEvaluation(0.01), ssp.StagedEvaluation(0.002, bounds=(0, 1))
    calls["decide, 9,000 losses of 0 or 1"] = partial(exact.decide, losses[:9000] < 0.5)
    for size in 1000, 10_000, 100_000:
        calls[f"decide, {size:,} bounded losses"] = partial(bounded.decide, losses[:size])
    exact.decide([])  # It keeps its rule.
    rows |= {name: {"ms": milliseconds(call)} for name, call in calls.items()}
    return pd.DataFrame(rows).T
