import math

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import signal, special, stats

import samplesize_power as ssp
from samplesize_power.solving.noisy_search import noisy_root


def shifted(nobs, rng, effect_size):
    return rng.standard_normal(nobs) + effect_size


def z_test(sample, alternative="two-sided"):
    z = np.sum(sample) / np.sqrt(len(sample))
    return {"two-sided": 2 * special.ndtr(-abs(z)), "smaller": special.ndtr(z)}[alternative]


def exact(**design):
    design = {name.replace("nobs", "nobs1"): value for name, value in design.items()}
    return ssp.zt_ind_solve_power(**design, ratio=0)


@pytest.fixture(scope="module")
def model():
    return ssp.SimulatedPower(z_test, generate=shifted)


@pytest.mark.parametrize(
    ("design", "tolerance"),
    [
        ({"effect_size": 0.2, "alpha": 0.05, "power": 0.8}, 0.06),
        ({"nobs": 50, "alpha": 0.05, "power": 0.8}, 0.03),
        ({"nobs": 50, "alpha": 0.05, "power": 0.9, "alternative": "smaller"}, 0.03),
        ({"effect_size": 0.3, "nobs": 50, "power": 0.6}, 0.2),
    ],
)
def test_each_unknown_agrees_with_the_formula(model, design, tolerance):
    assert model.solve_power(**design) == pytest.approx(exact(**design), rel=tolerance)


def test_the_interval_holds_the_true_power(model):
    plan = model.plan(effect_size=pd.Series({"a": 0.1, "b": 0.4}), nobs=50, alpha=0.05)
    truth = exact(effect_size=plan.effect_size, nobs=50, alpha=0.05)
    assert ((plan.power_low < truth) & (truth < plan.power_high)).all()
    assert (plan.power_high - plan.power_low < 0.04).all()


def test_the_search_is_not_fooled_by_noise():
    def solve(seed):
        def curve(nobs, share):
            runs, power = 2000 * share, special.ndtr(0.1 * nobs**0.5 - 1.96)
            return np.random.default_rng([seed, int(nobs), int(runs)]).binomial(runs, power) / runs

        return noisy_root(curve, 0.8, 32, 2, 10**6, whole=True)

    ratios = np.array([solve(seed) for seed in range(300)]) / 784.9
    assert 0.94 < ratios.min() < 1 < ratios.mean() < 1.02
    assert ratios.max() < 1.12


def test_the_ends_of_the_search(model):
    assert model.solve_power(9, None, 0.05, 0.8) == 2
    useless = ssp.SimulatedPower(lambda sample: 0.5, generate=lambda nobs, rng: None, n_sims=100)
    with pytest.raises(ssp.NoSolutionError, match="does not cross"):
        useless.solve_power(alpha=0.05, power=0.8)


def test_rows_of_a_pilot_are_drawn_together():
    x, noise = np.random.default_rng(0).standard_normal((2, 20_000))
    y = 0.3 * x + noise

    def fisher(x, y):
        return 2 * special.ndtr(-abs(np.arctanh(np.corrcoef(x, y)[0, 1])) * np.sqrt(len(x) - 3))

    power = ssp.SimulatedPower(fisher, (x, y)).power(nobs=80, alpha=0.05)
    formula = ssp.CorrelationExactPower().power(np.corrcoef(x, y)[0, 1], 80, 0.05)
    assert power == pytest.approx(formula, abs=0.03)


def test_blocks_keep_the_dependence_in_time_order():
    values = signal.lfilter([0.75**0.5], [1, -0.5], np.random.default_rng(0).normal(size=20_000))
    pilot = pd.Series(values - values.mean(), pd.date_range("1970", periods=20_000))
    shuffled = pilot.sample(frac=1, random_state=0)
    sizes = [
        ssp.SimulatedPower(z_test, shuffled, block=block, n_sims=1000).power(nobs=200, alpha=0.05)
        for block in (1, 100)
    ]
    assert sizes == pytest.approx([0.05, 2 * special.ndtr(-1.96 / 3**0.5)], abs=0.04)
    with pytest.raises(ValueError, match="time index"):
        ssp.SimulatedPower(z_test, pilot)


@pytest.mark.parametrize("test", [stats.mannwhitneyu, stats.ks_2samp])
def test_one_sided_tests_of_scipy_take_our_words(test):
    def arms(nobs, rng, effect_size):
        return shifted(nobs, rng, effect_size), rng.standard_normal(nobs)

    model = ssp.SimulatedPower(test, generate=arms, n_sims=100)
    for effect, alternative in (2, "larger"), (-2, "smaller"):
        assert model.power(effect, 12, 0.05, alternative) > 0.9


def test_a_negative_effect_is_solved_in_scipys_words():
    def test(sample, alternative):
        return z_test(sample, {"less": "smaller"}[alternative])

    ask = {"nobs": 50, "alpha": 0.05, "power": 0.8, "alternative": "smaller"}
    effect = ssp.SimulatedPower(test, generate=shifted, n_sims=500).solve_power(**ask)
    assert effect == pytest.approx(exact(**ask), rel=0.08)


def test_separate_arms_are_resampled_each_by_itself():
    def test(a, b):
        return z_test((np.asarray(a) - np.asarray(b)) / 2**0.5)

    a, b = (stats.norm.ppf((np.arange(n) + 0.5) / n) for n in (300, 500))
    by_label = pd.Series(a + 0.4), pd.Series(a, range(300, 600))
    for arms in (a + 0.4, b), by_label:
        plan = ssp.SimulatedPower(test, arms, n_sims=1000).plan(nobs=60, alpha=0.05)
        assert plan.power == pytest.approx(ssp.NormalIndPower().power(0.4, 60, 0.05), abs=0.05)
        assert "Each arm is resampled by itself" in plan.summary()


def test_a_wide_pilot_is_not_drawn_a_million_rows_deep():
    model = ssp.SimulatedPower(z_test, np.zeros((50, 1000)))
    with pytest.raises(ValueError, match=r"20,?000"):
        model.power(nobs=10**6, alpha=0.05)


def powers(**options):
    model = ssp.SimulatedPower(z_test, generate=shifted, n_sims=200, **options)
    return model.power([0.2, 0.3], 40, 0.05).tolist()


def above(nobs, rng, effect_size):
    return rng.standard_normal(nobs) + math.log(effect_size)


def test_a_plan_shows_the_tests_level(model):
    plan = model.plan(effect_size=0.3, nobs=50, alpha=[0.05, 0.2])
    assert plan.true_alpha == pytest.approx([0.05, 0.2], abs=0.02)
    liberal = ssp.SimulatedPower(lambda sample: z_test(1.5 * sample), generate=shifted)
    with pytest.warns(ssp.UnreliableEstimateWarning, match="more than alpha"):
        plan = liberal.plan(effect_size=0.3, nobs=50, alpha=0.05)
    assert plan.true_alpha == pytest.approx(2 * special.ndtr(-1.96 / 1.5), abs=0.02)
    pilot = ssp.SimulatedPower(z_test, np.arange(9), n_sims=100)
    assert "not checked" in pilot.plan(nobs=5, alpha=0.05).summary()


def test_the_null_of_a_ratio_can_be_given():
    unset, given = (ssp.SimulatedPower(z_test, generate=above, null=null) for null in (0, 1))
    assert np.isnan(unset.plan(effect_size=1.5, nobs=50, alpha=0.05).true_alpha)
    plan = given.plan(nobs=50, alpha=0.05, power=0.8)
    assert plan.true_alpha == pytest.approx(0.05, abs=0.015)
    assert np.log(plan.effect_size) == pytest.approx(2.8 / 50**0.5, rel=0.04)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_results_depend_on_the_seed_and_not_on_the_workers(backend):
    with joblib.parallel_config(backend):
        shared = powers(n_jobs=2)
    assert shared == powers() != powers(seed=1)


def test_dask_runs_it_unchanged():
    distributed = pytest.importorskip("distributed")
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(n_workers=2, processes=False, **local), joblib.parallel_config("dask"):
        on_dask = powers(n_jobs=-1)
    assert on_dask == powers()


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (z_test, {}, "either data"),
        (z_test, {"data": (pd.Series(1, [1, 2, 3]), pd.Series(1, [2, 3]))}, "some of their labels"),
        (z_test, {"data": np.ones(19), "block": "5"}, "block must be numeric"),
        (z_test, {"data": np.ones(9), "block": 5}, "block=5"),
        (z_test, {"generate": shifted, "n_sims": 5}, "n_sims=5"),
        (z_test, {"data": np.ones(9)}, "effect_size cannot be set"),
        (lambda sample: (2.1, 0.03), {"generate": shifted}, "one p-value"),
        (lambda sample: np.nan, {"generate": shifted}, "NaN on every sample"),
    ],
)
def test_misuse_is_named(test, options, message):
    with pytest.raises(ValueError, match=message):
        ssp.SimulatedPower(test, **options).power(0.3, 40, 0.05)


def test_missing_values_do_not_pass_for_low_power():
    pilot = np.r_[np.nan, np.random.default_rng(0).normal(0.4, size=60)]
    with pytest.raises(ValueError, match="missing values"):
        ssp.SimulatedPower(z_test, pilot).solve_power(alpha=0.05, power=0.8)
    patchy = ssp.SimulatedPower(lambda sample: np.nan if sample[0] > 1 else 0.0, generate=shifted)
    with pytest.warns(ssp.UnreliableEstimateWarning, match="NaN on 1.%"):
        assert patchy.power(0, 10, 0.05) == pytest.approx(special.ndtr(1), abs=0.03)


@pytest.mark.parametrize("options", [{"data": shifted}, {"generate": lambda n, rng: n}])
def test_a_misplaced_generator_is_named(options):
    with pytest.raises(TypeError, match="generate"):
        ssp.SimulatedPower(z_test, **options)


def test_the_range_of_a_size_is_that_of_the_pilots_effect(model):
    noise, ask = np.random.default_rng(0).standard_normal(400), {"alpha": 0.05, "power": 0.8}
    noise = (noise - noise.mean()) / noise.std()
    plan = ssp.SimulatedPower(z_test, noise + 0.3).plan(**ask)
    ends = [exact(effect_size=0.3 + side * 1.96 / 20, **ask) for side in (1, -1)]
    assert plan.nobs_range == pytest.approx(ends, rel=0.1)
    unsure = ssp.SimulatedPower(z_test, noise[:25] - noise[:25].mean() + 0.3, n_sims=200)
    assert unsure.plan(**ask).nobs_range[1] == np.inf
    assert model.plan(effect_size=0.5, **ask).nobs_range is None


def test_a_pilot_shows_as_its_size():
    arms = np.arange(9), np.arange(12)
    assert "<pilot of 9 and 12 rows>" in repr(ssp.SimulatedPower(stats.ranksums, arms))
