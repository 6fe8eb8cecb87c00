import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.processes import clustered
from samplesize_power import (
    CorrelationFisherPower,
    EffectiveSampleSize,
    HoeffdingPower,
)

from_clusters = EffectiveSampleSize.from_clusters
from_weights = EffectiveSampleSize.from_weights
from_duplicates = EffectiveSampleSize.from_duplicates


def test_weights_give_the_variance_of_a_weighted_mean():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=50)
    means = np.average(rng.normal(size=(20_000, 50)), axis=1, weights=weights)
    assert from_weights(weights).ess == pytest.approx(1 / means.var(), rel=0.03)
    assert from_weights(weights * 1e200).ess == pytest.approx(from_weights(weights * 1e-200).ess)


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, np.nan], [1, np.inf], [0, 0], [], ["a"], [[1, 2]]]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        from_weights(weights)


@given(st.lists(st.sampled_from([*range(2, 30), *"234ab"]), min_size=1), st.integers(2, 4))
def test_a_sample_listed_again_is_worth_what_it_was(ids, times):
    assert from_duplicates(ids * times).ess == pytest.approx(from_duplicates(ids).ess)
    assert from_duplicates(ids).ess <= len(set(ids)) + 1e-9


def test_copies_are_whole_rows():
    rows = pd.DataFrame({"text": ["a", "a", None, None], "loss": [0, 1, 0, 0]})
    assert from_duplicates(rows).ess == pytest.approx(4**2 / (1 + 1 + 2**2))
    images = np.random.default_rng(0).integers(2, size=(20, 6, 6))
    assert from_duplicates(np.concatenate([images, images])).ess == 20


@pytest.mark.parametrize("dtype", [int, bool, float, "boolean", "category"])
def test_equal_losses_are_not_copies(dtype):
    with pytest.raises(ValueError, match="not copies"):
        from_duplicates(pd.Series([0, 1, 1, 0] * 25).astype(dtype))


def test_missing_ids_are_not_taken_for_copies():
    with pytest.raises(ValueError, match="missing ids"):
        from_duplicates([7, None, None])


@pytest.mark.parametrize("model", [HoeffdingPower, CorrelationFisherPower])
def test_design_effects_serve_as_dependence(model):
    values, groups = clustered([5] * 30, 0.5)
    clusters = from_clusters(values[:, 0], groups)
    for e in from_weights([1, 2, 9]), from_duplicates([5, 5, 6]), clusters:
        # At this margin the clusters are too many for their degrees of freedom to matter.
        inflated = model(dependence=e).solve_precision(margin=1e-4, alpha=0.05)
        expected = e.inflation() * model().solve_precision(1e-4, None, 0.05)
        assert inflated == pytest.approx(expected)
