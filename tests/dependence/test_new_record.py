import numpy as np
import pytest
from scipy import signal

from benchmarks.power_df import equivalent_df
from samplesize_power import mean_test, trend_test
from samplesize_power.dependence.new_record import most_df, power_df, unseen_memory


@pytest.mark.parametrize(("size", "factor"), [(16, 1), (64, 1.8), (256, 1.35), (32, 4), (32, 0.4)])
def test_the_table_is_that_of_todays_estimator(size, factor):
    simulated = equivalent_df(np.random.default_rng(1), size, factor, runs=1500)
    assert power_df(size / min(factor, 1), factor) == pytest.approx(simulated, rel=0.2)


def test_only_a_pilot_with_intricate_memory_has_its_df_discounted():
    assert most_df(np.array([100, 5]), 450, 4.4, growth=1).tolist() == [100, 2.5]
    assert most_df(5, 450, 4.4, growth=3) == 7.5


def test_a_long_record_pays_nothing_and_nan_stays_nan():
    assert power_df(1e6, np.array([0.1, 1, 1.15, 100])).min() > 1000
    assert np.isnan(power_df(np.nan, np.nan))
    assert unseen_memory(5, 10, growth=np.array([0.5, 1])).tolist() == [1, 1]


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize(
    ("test", "phi", "pilot", "effect"),
    [(mean_test, 0.3, 60, 0.22), (mean_test, 0.85, 240, 0.6), (trend_test, 0.3, 120, 0.004)],
)
def test_the_typical_plan_of_a_short_pilot_has_its_power(test, phi, pilot, effect):
    rng = np.random.default_rng(0)

    def draw(nobs, runs):
        shocks = rng.normal(0, np.sqrt(1 - phi**2), (nobs + 50, runs))
        return signal.lfilter([1], [1, -phi], shocks, axis=0)[50:]

    plans = test(draw(pilot, 200)).plan(effect_size=effect, alpha=0.05, power=0.8)
    nobs = int(np.median(plans.nobs))
    shift = effect * (np.arange(nobs)[:, None] if test is trend_test else 1)
    assert 0.76 < np.mean(test(draw(nobs, 1500) + shift).pvalue < 0.05) < 0.88
