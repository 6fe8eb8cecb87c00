"""Pooled chains are worth what their mean's true variance says, and a stuck one shows."""

import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from samplesize_power import EffectiveSampleSize, TTestPower, UnreliableEstimateWarning, mean_test
from samplesize_power import effective_sample_size as ess


def chains(phi, *shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=(*shape[:-1], shape[-1] + 200))
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise)[..., 200:]


DRAWS = xr.DataArray(chains(0.6, 3, 4, 500), {"p": list("abc")}, ["p", "chain", "draw"], "theta")
POOLED = ess(DRAWS).to_numpy()


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
@pytest.mark.parametrize(("phi", "count"), [(-0.4, 4), (0, 2), (0.5, 16), (0.9, 4)])
def test_the_figure_is_near_the_truth(phi, count):
    found = ess(chains(phi, 60, count, 1000), axis=2, chains=1)
    assert np.median(found) == pytest.approx(1000 * count * (1 - phi) / (1 + phi), rel=0.12)


@pytest.mark.parametrize("offset", [1, 5, 1e6])
def test_a_chain_that_is_elsewhere_leaves_about_one_draw_a_chain(offset):
    with pytest.warns(UnreliableEstimateWarning, match="chains disagree"):
        assert 1 < ess(DRAWS[0] + offset * (DRAWS.chain == 0)) < 40


def test_a_chain_that_never_moves_shows_even_at_the_mean():
    with pytest.warns(UnreliableEstimateWarning, match="position 2, it is constant"):
        assert ess(DRAWS[0].where(DRAWS.chain != 2, 0)) < 20


@pytest.mark.parametrize("phi", [0, 0.6])
def test_a_chain_with_a_fifth_of_the_spread_is_named(phi):
    draws = chains(phi, 2, 4, 1000)
    draws[1, 2] /= 5
    field = xr.DataArray(draws, dims=["p", "chain", "draw"])
    with pytest.warns(UnreliableEstimateWarning, match="1 of 2.*differ in spread"):
        ess(field)
    for form in field, field.to_series().unstack("p"):
        with pytest.warns(UnreliableEstimateWarning, match=r"^Series 1 needs.*differ in spread"):
            EffectiveSampleSize(form)


def pooled(draws):
    with warnings.catch_warnings(action="ignore", category=UnreliableEstimateWarning):
        return EffectiveSampleSize(xr.DataArray(draws, dims=["p", "chain", "draw"]))


def test_heavy_tails_are_not_taken_for_unequal_spread():
    found = pooled(np.random.default_rng(0).standard_t(3, (200, 4, 500))).dependence
    assert sum("in spread" in str(found.caveat(p)) for p in range(200)) <= 1


def test_chains_that_are_slightly_apart_widen_the_interval_before_any_warning():
    draws = chains(0, 100, 4, 1000)
    centred = draws - draws.mean(axis=2, keepdims=True)
    # The F statistic is about 4, and its p-value 0.007.
    apart = pooled(centred + np.sqrt(3 / 1000) * np.array([[1], [1], [-1], [-1]]))
    assert 1.3 < np.median(apart.std_error / pooled(centred).std_error) < 2


def test_chains_too_short_for_their_memory_still_cover():
    limits = pooled(chains(0.99, 400, 4, 900)[..., -300:]).conf_int()
    assert ((limits["lower"] < 0) & (limits["upper"] > 0)).mean() > 0.95


def test_one_chain_is_a_series():
    assert ess(DRAWS[0, :1]).item() == pytest.approx(ess(DRAWS[0, 0].to_numpy()))


def test_every_form_gives_the_same():
    stacked = DRAWS.to_series().sample(frac=1, random_state=0)
    wide = stacked.unstack("p")
    found = [
        ess(DRAWS.transpose("draw", "p", "chain").rename(chain="run"), chains="run"),
        ess(DRAWS.to_numpy().T, chains=1),
        ess(wide),
        ess(wide.reset_index()),
        ess(wide.rename_axis(["run", "step"]).reset_index(), chains="run", time="step"),
        ess(stacked, by="p", chains="chain"),
        [ess(DRAWS[p].to_numpy(), chains=0) for p in range(3)],
        ess(xr.DataTree.from_dict({"posterior": DRAWS.to_dataset()}))["theta"],
        EffectiveSampleSize(DRAWS).ess,
        EffectiveSampleSize(DRAWS.to_dataset()).ess[["theta[a]", "theta[b]", "theta[c]"]],
    ]
    for figures in found:
        np.testing.assert_allclose(figures, POOLED)


def test_chains_may_differ_in_length():
    long = pd.DataFrame({"chain": np.repeat([0, 1], [4000, 1000]), "x": chains(0.5, 5000)})
    assert ess(long, chains="chain") == pytest.approx(5000 / 3, rel=0.15)


def test_pooled_draws_are_a_pilot():
    e = EffectiveSampleSize(DRAWS[0])
    assert (e.nobs, e.mean) == (2000, pytest.approx(DRAWS[0].mean()))
    assert e.inflation(2000) == pytest.approx(e.inflation(), rel=0.05)
    many = xr.DataArray(chains(0.6, 20, 4, 500), dims=DRAWS.dims)
    sizes = EffectiveSampleSize(many).plan(margin=0.02, alpha=0.05).nobs
    assert np.median(sizes) == pytest.approx(4 * (1.96 / 0.02) ** 2, rel=0.2)
    assert "pooled" in e.summary()
    assert e.plot().axes
    ask = {"effect_size": 0.1, "alpha": 0.05, "power": 0.8}
    sizes = [TTestPower(dependence=source).solve_power(**ask) for source in (e, DRAWS[0])]
    assert sizes[0] == sizes[1]


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_a_long_chain_among_short_ones_keeps_its_own_offset():
    rng, run = np.random.default_rng(0), np.arange(5).repeat([3000, 100, 100, 100, 100])
    draws = rng.normal(size=(len(run), 200)) + rng.normal(0, 0.3, (5, 200))[run]
    lower, upper = EffectiveSampleSize(draws, chains=run).conf_int().T.to_numpy()
    assert np.mean((lower < 0) & (upper > 0)) > 0.88


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_no_length_makes_up_for_runs_that_differ():
    rng = np.random.default_rng(1)
    runs = EffectiveSampleSize(rng.normal(size=(5000, 5)) + rng.normal(0, 0.3, 5), chains=1)
    for model in runs, runs.quantile(0.95):
        with pytest.raises(ValueError, match="more runs"):
            model.plan(margin=0.02, alpha=0.05)


def test_chains_are_recognised_beside_groups_and_never_taken_for_other_records():
    keys = pd.MultiIndex.from_product(
        [list("uv"), range(4), range(200)], names=["g", "chain", "draw"]
    )
    draws = pd.Series(np.random.default_rng(0).normal(size=len(keys)), keys)
    assert EffectiveSampleSize(draws, by="g", warmup=50).nobs.tolist() == [600, 600]
    with pytest.raises(ValueError, match="x holds a sampler's chains"):
        mean_test(draws["u"], draws["v"], paired=True)
    with pytest.raises(ValueError, match="not independent values"):
        mean_test(draws["u"], dependence=1)
