import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import samplesize_confint_proportion

from samplesize_power import NoSolutionWarning, compare_bounds


def test_sizes_and_kinds():
    table = compare_bounds(0.05, 0.05, mean_range=(0, 0.15))
    normal = np.ceil(samplesize_confint_proportion(0.15, 0.05))
    assert table["nobs"].tolist() == [738, 426, 278, 206, normal]
    assert table["kind"].tolist() == 4 * ["guaranteed"] + ["approximate"]
    assert table.loc["Binomial", "assumptions"] == "values 0 or 1, mean in [0, 0.15]"


def test_settings_reach_the_methods_that_use_them():
    sizes = compare_bounds(0.5, 0.05, bounds=(0, 10), variance=1, population=1000)["nobs"]
    assert sizes.to_dict() == {"Hoeffding": 425, "Bernstein": 79, "Bentkus": 547, "Normal": 16}
    table = compare_bounds(0.05, 0.5, n_models=10, dependence=2)
    assert table["nobs"].tolist() == [1476, 1574, 1094, 800, 769]
    assert set(table["kind"]) == {"approximate"}


def test_several_designs_keep_their_labels():
    table = compare_bounds(0.05, 0.05, mean_range=(0, pd.Series({"low": 0.15, "any": 1})))
    assert table["nobs"].unstack().loc["Binomial"].to_dict() == {"low": 206, "any": 400}


def test_a_size_past_a_limit_is_missing():
    with pytest.warns(NoSolutionWarning, match="limit"):
        sizes = compare_bounds(1e-4, 0.05)["nobs"]
    assert sizes.index[sizes.isna()].tolist() == ["Bentkus", "Binomial"]


def test_no_size_exceeds_the_population():
    table = compare_bounds(0.05, 0.05, population=[200, 600]).unstack()
    assert table["nobs"].loc[["Bernstein", "Bentkus", "Binomial"]].to_numpy().tolist() == [
        [200, 600],
        [200, 547],
        [135, 240],
    ]
    notes = table["assumptions"].loc["Bentkus"].tolist()
    assert notes == ["a census", "values in [0, 1], no replacement"]


@pytest.mark.parametrize(
    ("margin", "alpha", "top", "population"),
    [(0.05, 0.05, 1, 1000), (0.1, 0.3, 1, 150), (0.2, 0.01, 0.2, 90), (0.05, 0.096, 0.01, 200)],
)
def test_guarantees_hold_without_replacement(margin, alpha, top, population):
    table = compare_bounds(margin, alpha, mean_range=(0, top), population=population)
    ones = np.arange(int(top * population) + 1)
    for nobs in table.loc[table["kind"] == "guaranteed", "nobs"]:
        law, mean = stats.hypergeom(population, ones, nobs), nobs * ones / population
        reach = nobs * margin + 1e-9
        assert (law.cdf(np.ceil(mean - reach) - 1) + law.sf(np.floor(mean + reach))).max() <= alpha
