from fractions import Fraction
from math import ceil, floor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import binom_test_reject_interval

from samplesize_power import BinomialPower, NoSolutionError
from samplesize_power.bounds.binomial_tail import holds, worst_tail

percent = st.integers(0, 100).map(lambda k: Fraction(k, 100))
margins = st.integers(1, 60).map(lambda k: Fraction(k, 100))


def by_enumeration(nobs, margin, low, high):
    """Try both sides of every jump, with cut-offs in rational arithmetic."""
    hair = Fraction(1, 10**14)
    shifts = [-margin - hair, -margin + hair, margin - hair, margin + hair]
    rates = [Fraction(k, nobs) + shift for k in range(nobs + 1) for shift in shifts]
    rates = [low, high, *(rate for rate in rates if low <= rate <= high)]
    first = np.array([ceil(nobs * (rate - margin)) for rate in rates])
    last = np.array([floor(nobs * (rate + margin)) for rate in rates])
    law = np.array(rates, float)
    return (stats.binom.cdf(first - 1, nobs, law) + stats.binom.sf(last, nobs, law)).max()


@given(st.integers(1, 400), margins, percent, percent)
def test_worst_case_matches_enumeration(nobs, margin, a, b):
    low, high = sorted([a, b])
    found = worst_tail(nobs, float(margin), 0, float(low), float(high))
    assert found == pytest.approx(by_enumeration(nobs, margin, low, high), rel=1e-8, abs=1e-100)


@given(st.lists(percent, min_size=1, max_size=25))
def test_the_binomial_is_the_likeliest_sum_to_leave_a_window_round_its_mean(rates):
    nobs, mean = len(rates), sum(rates)
    laws = stats.poisson_binom(np.array(rates, float)), stats.binom(nobs, float(mean / nobs))
    below, above = np.arange(-1, floor(mean))[:, None], np.arange(ceil(mean), nobs + 1)
    mixed, binomial = (law.cdf(below) + law.sf(above) for law in laws)
    assert (mixed <= binomial + 1e-12).all()


@given(st.integers(1, 200), st.integers(1, 20), margins, percent, st.sampled_from([0, 0.01, 1]))
def test_a_block_is_never_certified_wrongly(first, length, margin, low, span):
    margin, means = float(margin), (float(low), min(float(low) + span, 1))
    worst = max(worst_tail(n, margin, 0, *means) for n in range(first, first + length + 1))
    assert worst < 1e-250 or not holds(first, first + length, margin, worst * (1 - 1e-9), *means)


@settings(max_examples=12)
@given(st.floats(0.1, 0.6), st.floats(0.01, 0.6), percent, percent)
def test_size_is_the_first_from_which_all_suffice(margin, alpha, a, b):
    means = tuple(sorted([float(a), float(b)]))
    sizes = range(1, ceil(np.log(2 / alpha) / 2 / margin**2) + 1)
    failing = [n for n in sizes if worst_tail(n, margin, 0, *means) > alpha * (1 + 1e-12)]
    assert BinomialPower(means).solve_precision(margin, None, alpha) == max(failing, default=0) + 1


def test_more_data_can_fail():
    tails = BinomialPower().solve_precision(margin=0.05, nobs=[390, 399, 400])
    assert (tails <= 0.05).tolist() == [True, False, True]
    assert BinomialPower().plan(margin=0.05, alpha=0.05).margin == 0.05


@given(st.integers(1, 2000), st.floats(1e-6, 0.5), percent, percent)
def test_a_solved_margin_is_the_least(nobs, alpha, a, b):
    means = tuple(sorted([float(a), float(b)]))
    margin = BinomialPower(means).solve_precision(None, nobs, alpha)
    assert worst_tail(nobs, margin, 0, *means) <= alpha * (1 + 1e-9)
    assert margin < 1e-13 or worst_tail(nobs, margin * (1 - 1e-9), 0, *means) > alpha


@given(
    st.integers(1, 5000),
    st.floats(0.01, 0.99),
    st.floats(0.01, 0.99),
    st.floats(1e-8, 0.4),
    st.sampled_from(["two-sided", "larger", "smaller"]),
)
def test_power_is_that_of_statsmodels_rejection_region(nobs, null, rate, alpha, alternative):
    alpha *= np.pi / 3  # no tail equals this, so ties are out of the comparison
    low, high = binom_test_reject_interval(null, nobs, alpha, alternative)
    below = stats.binom.cdf(low, nobs, rate) * (alternative != "larger")
    above = stats.binom.sf(high - 1, nobs, rate) * (alternative != "smaller")
    found = BinomialPower(baseline=null).power(rate - null, nobs, alpha, alternative)
    assert found == pytest.approx(below + above, abs=1e-12)


@pytest.mark.parametrize(
    ("null", "effect", "alternative"),
    [
        (0.5, 0.1, "two-sided"),
        (0.5, 0.5, "two-sided"),
        (0.9, 0.05, "larger"),
        (0.9, -0.05, "smaller"),
        (0.01, -0.01, "two-sided"),
        (0.001, 0.004, "two-sided"),
    ],
)
def test_every_unknown_of_the_test(null, effect, alternative):
    model, side = BinomialPower(baseline=null), {"alternative": alternative}
    nobs = model.solve_power(effect, None, 0.05, 0.8, **side)
    powers = model.power(effect, np.arange(nobs - 1, 4 * nobs), 0.05, **side)
    assert powers[0] < 0.8 <= powers[1:].min()

    alpha = model.solve_power(effect, nobs, None, 0.8, **side)
    before, at = model.power(effect, nobs, [alpha * (1 - 1e-9), alpha], **side)
    assert before < 0.8 <= at
    least = model.solve_power(None, nobs, 0.05, 0.8, **side)
    assert model.power(least, nobs, 0.05, **side) == pytest.approx(0.8)


def test_tests_without_a_size():
    with pytest.raises(NoSolutionError, match="wrong sign"):
        BinomialPower().solve_power(-0.1, None, 0.05, 0.8, "larger")
    with pytest.raises(NoSolutionError, match="limit of 10,000,000"):
        BinomialPower().solve_power(1e-12, None, 0.05, 0.8)


def test_a_plan_for_a_margin_says_that_it_ignores_the_baseline():
    assert "mean_range" in BinomialPower(baseline=0.07).plan(margin=0.1, alpha=0.05).summary()
    assert "baseline" not in BinomialPower().plan(margin=0.1, alpha=0.05).summary()


def test_a_test_outside_the_stated_range_is_refused():
    with pytest.raises(ValueError, match="mean_range"):
        BinomialPower(mean_range=(0.9, 1)).solve_power(0.02, None, 0.05, 0.8)
    with pytest.raises(ValueError, match="baseline"):
        BinomialPower(mean_range=(0.9, 1)).solve_power(None, 100, 0.05, 0.8)
    ranged, free = (BinomialPower(limits, baseline=0.85) for limits in [(0.9, 1), None])
    assert ranged.power(0.08, 100, 0.05) == free.power(0.08, 100, 0.05)
