import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from scipy.special import ndtr
from statsmodels.stats.power import normal_power_het
from statsmodels.stats.weightstats import ttost_ind

import samplesize_power as ssp
from samplesize_power.distributions.equivalence import both_reject
from samplesize_power.distributions.normal import normal_power
from samplesize_power.model.estimate import OneGroupModel, Sampling
from samplesize_power.model.grammar import DOMAINS, Basis
from samplesize_power.model.hypotheses import Superiority
from samplesize_power.model.signatures import OneSamplePower
from samplesize_power.solving.domains import REAL, count

CLASSES = [ssp.TTestPower, ssp.TTestIndPower, ssp.NormalIndPower]


# From R's PowerTOST 1.5-7. In the last row, where its exact method is 7e-5 off, by quadrature.
@pytest.mark.parametrize(
    ("groups", "effect", "low", "high", "alpha", "nobs", "target", "power", "needed"),
    [
        (1, 0, -0.5, 0.5, 0.05, 30, 0.8, 0.6965086141643795, 36),
        (1, 0, -0.8, 0.8, 0.05, 5, 0.8, 0.13911059691778366, 15),
        (2, 0, -0.5, 0.5, 0.05, 70, 0.8, 0.8059311816273982, 70),
        (2, 0, -1, 1, 0.05, 6, 0.8, 0.10889733627738624, 18),
        (2, -0.01, -0.05, 0.08, 0.01, 10000, 0.95, 0.6920997594414376, 19715),
    ],
)
def test_equivalence_matches_the_reference(
    groups, effect, low, high, alpha, nobs, target, power, needed
):
    model = CLASSES[groups - 1](equivalence=(low, high))
    assert model.power(effect, nobs, alpha) == pytest.approx(power, abs=1e-8)
    assert model.plan(effect_size=effect, alpha=alpha, power=target).nobs == groups * needed


@pytest.mark.parametrize(
    ("groups", "effect", "std", "null", "alpha", "nobs1", "nobs2", "target", "power", "needed"),
    [
        (1, 0, 1, -0.5, 0.025, 30, None, 0.9, 0.7539627249951664, 44),
        (2, 0, 1, -0.3, 0.025, 200, 200, 0.9, 0.849148750779853, 235),
        (2, 0.1, 1.5, -0.5, 0.05, 40, 80, 0.8, 0.6586833913919813, 78),
    ],
)
def test_non_inferiority_matches_the_reference(
    groups, effect, std, null, alpha, nobs1, nobs2, target, power, needed
):
    model = CLASSES[groups - 1](null=null / std)
    asked = {"effect_size": effect / std, "alpha": alpha, "alternative": "larger"}
    sizes = {"nobs1": nobs1, "ratio": nobs2 / nobs1} if nobs2 else {"nobs": nobs1}
    assert model.power(**asked, **sizes) == pytest.approx(power, abs=1e-9)
    assert model.plan(**asked, power=target).nobs == groups * needed


@given(
    df=st.floats(0, 7), level=st.floats(-9, -0.5), above=st.floats(0.3, 3), below=st.floats(0.3, 3)
)
def test_two_one_sided_tests_agree_with_adaptive_quadrature(df, level, above, below):
    df = 10**df
    critical = stats.t.isf(10**level, df)
    above, below = above * (critical + 1), below * (critical + 1)

    def inside(z):
        # Given the estimate, both reject if the standard error is small enough.
        largest = min(above + z, below - z) / critical
        return special.chdtr(df, df * largest**2) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    start, stop = max(-above, -9), min(below, 9)
    bends = [(below - above) / 2, critical - above, below - critical]
    bends += [bend + side * 6 * critical / df**0.5 for bend in bends[1:] for side in (-1, 1)]
    points = [bend for bend in bends if start < bend < stop]
    expected = integrate.quad(inside, start, stop, points=points, epsabs=1e-10, limit=200)[0]
    assert both_reject(above, below, critical, critical, df) == pytest.approx(expected, abs=1e-7)


def test_an_equivalence_plan_keeps_its_promise():
    plan = ssp.TTestIndPower(equivalence=(-0.6, 0.9)).plan(
        effect_size=0.1, alpha=0.05, power=0.8, ratio=2
    )
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.1, 1, (plan.nobs1, 20_000)), rng.normal(0, 1, (plan.nobs2, 20_000))
    assert np.mean(ttost_ind(a, b, -0.6, 0.9)[0] < 0.05) == pytest.approx(plan.power, abs=0.01)


@pytest.mark.parametrize("dependence", [None, 2.5])
@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    ("settings", "side", "effect"),
    [
        ({"equivalence": (-0.3, 0.5)}, "two-sided", 0.25),
        ({"equivalence": (2, 2.5)}, "two-sided", 2.3),
        ({"null": -0.3}, "larger", -0.1),
        ({"null": 0.2}, "smaller", 0),
        ({"null": -1}, "two-sided", -0.8),
    ],
)
def test_every_unknown_round_trips(kind, dependence, settings, side, effect):
    model = pickle.loads(pickle.dumps(kind(**settings, dependence=dependence)))
    sizes = {"nobs": 300.0} if kind is ssp.TTestPower else {"nobs1": 400.0, "ratio": 1.5}
    design = {"effect_size": effect, "alpha": np.array([0.05, 0.01]), **sizes}
    design["power"] = model.power(**design, alternative=side)
    for name, value in design.items():
        assert model.solve_power(**design | {name: None}, alternative=side) == pytest.approx(
            value, abs=1e-7, rel=1e-7
        )


def test_limits_broadcast_with_their_labels():
    limit = pd.Series({"strict": 0.2, "loose": 0.5})
    plan = ssp.TTestIndPower(equivalence=(-limit, limit)).plan(effect_size=0, alpha=0.05, power=0.8)
    assert plan.nobs1.to_dict() == {"strict": 429, "loose": 70}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ssp.TTestPower(equivalence=(1, -1)), "lower first"),
        (lambda: ssp.TTestPower(equivalence=0.5), "pair of numbers"),
        (lambda: ssp.TTestPower(equivalence=(-1, 1), null=0.1), "not both"),
        (lambda: ssp.TTestPower(null=None), "null must be numeric"),
        (lambda: ssp.TTestPower(equivalence=(-1, 1)).power(0, 20, 0.6), "each of the two"),
        (lambda: ssp.TTestPower(equivalence=(-1, 1)).power(0, 20, 0.05, None, "larger"), "as null"),
        (
            lambda: ssp.TTestPower(equivalence=(-1, 1)).solve_power(1.2, None, 0.05, 0.8),
            "not inside",
        ),
        (
            lambda: ssp.TTestPower(equivalence=(-0.1, 0.1)).solve_power(None, 400, 0.05, 0.8),
            "at best",
        ),
        (lambda: ssp.TTestPower(null=0.3).solve_power(0.3, None, 0.05, 0.8), "is the null"),
    ],
)
def test_an_impossible_design_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@dataclass(frozen=True, eq=False, repr=False)
class Scored(OneGroupModel):
    def _sampling(self, nobs):
        return Sampling(2 / np.sqrt(nobs), null_std_error=3 / np.sqrt(nobs))

    def _log_se(self, d):
        return 0.1

    def _basis(self, question):
        return Basis([])


@pytest.mark.parametrize("side", ["two-sided", "larger"])
def test_a_test_may_take_its_standard_error_under_the_null(side):
    assert Scored().power(0.7, 90, 0.05, side) == pytest.approx(
        normal_power_het(0.7, 90, 0.05, 3, 2, side)
    )


def test_the_error_of_the_variance_gives_a_range():
    plan = Scored().plan(effect_size=0.01, alpha=0.05, power=0.8)
    assert np.array(plan.nobs_range) / plan.nobs == pytest.approx(np.exp([-0.196, 0.196]), rel=1e-4)


@dataclass(frozen=True, eq=False, repr=False)
class Referenced(OneSamplePower):
    reference: float
    _domains = {**DOMAINS, "reference": REAL, "nobs": count(1)}  # noqa: RUF012

    def _power(self, effect_size, reference, nobs, alpha, alternative):
        return normal_power((effect_size - reference) * np.sqrt(nobs), alpha, alternative)


@pytest.mark.parametrize("effect", [-0.1, 0.0])
def test_a_null_under_another_name_is_solved(effect):
    power = ndtr((effect + 0.3) * 10 - 1.6448536269514722)
    assert Referenced(-0.3).solve_power(effect, None, 0.05, power, "larger") == pytest.approx(100)
    assert Referenced(-0.3).solve_power(None, 100, 0.05, power, "larger") == pytest.approx(
        effect, abs=1e-6
    )

    class Declared(Referenced):
        _hypothesis = Superiority("reference")

    power = Declared(-0.3).power(effect, 100, 0.05)
    assert Declared(-0.3).solve_power(None, 100, 0.05, power) == pytest.approx(effect, abs=1e-9)


def test_models_print_what_was_set():
    assert repr(ssp.TTestPower()) == "TTestPower()"
    model = ssp.NormalIndPower(equivalence=(-0.1, 0.2), dependence=3)
    assert repr(model) == "NormalIndPower(equivalence=(-0.1, 0.2), dependence=3)"
