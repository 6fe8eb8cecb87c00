"""The rank-sum test. benchmarks/promises/small.py runs the analyses that the plans name."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.nonparametric import rank_compare_2indep

import samplesize_power as ssp
from benchmarks.promises.small import brunner_munzel, ordered_logit
from samplesize_power import MannWhitneyPower, OrdinalPower

ASK = {"alpha": 0.05, "power": 0.8}
SHARES = [0.2, 0.5, 0.3]
#: pwrss 1.2.0, power.np.wilcoxon by Noether's formula: the chance, sizes, alpha and power.
NOETHER = [
    (0.6, 131, 131, 0.05, 0.80055591379),
    (0.65, 59, 59, 0.05, 0.805731161004),
    (0.75, 21, 21, 0.05, 0.801302394106),
    (0.8, 15, 15, 0.05, 0.812215152224),
    (0.35, 52, 156, 0.05, 0.900609574583),
    (0.65, 111, 111, 0.01, 0.902377320564),
]
#: The control's shares, the odds ratio, sizes, alpha, the power by popower of Hmisc 4.8-0, and
#: that of 100,000 simulated tests.
WHITEHEAD = [
    ([0.2, 0.5, 0.2, 0.1], 2, 110, 110, 0.05, 0.791454267566, 0.78877),
    ([0.2, 0.2, 0.2, 0.2, 0.2], 1.5, 300, 300, 0.05, 0.800148721783, 0.79768),
    ([0.6, 0.3, 0.1], 1.8, 170, 170, 0.05, 0.802617303633, 0.80173),
    ([0.05, 0.1, 0.15, 0.2, 0.2, 0.15, 0.15], 0.6, 180, 180, 0.05, 0.786339311369, 0.78578),
    ([0.25, 0.25, 0.25, 0.25], 2, 150, 75, 0.05, 0.772945679447, 0.77072),
    ([0.3, 0.3, 0.2, 0.2], 3, 40, 40, 0.05, 0.771959461496, 0.7682),
]


@pytest.mark.parametrize(("chance", "n1", "n2", "alpha", "power"), NOETHER)
def test_the_textbook_is_noethers(chance, n1, n2, alpha, power):
    found = MannWhitneyPower(method="textbook").power(chance, n1, alpha, n2 / n1)
    assert found == pytest.approx(power, abs=2e-6)


@pytest.mark.parametrize(("shares", "odds", "n1", "n2", "alpha", "power", "simulated"), WHITEHEAD)
def test_the_textbook_is_whiteheads(shares, odds, n1, n2, alpha, power, simulated):
    design = odds, n1, alpha, n2 / n1
    assert OrdinalPower(shares, method="textbook").power(*design) == pytest.approx(power, abs=1e-4)
    assert OrdinalPower(shares).power(*design) == pytest.approx(simulated, abs=0.015)


@pytest.mark.parametrize(("n1", "n2"), [(4, 4), (5, 12), (10, 10)])
def test_the_level_is_that_of_the_exact_law(n1, n2):
    rng, how = np.random.default_rng(0), {"axis": 1, "alternative": "greater"}
    x, y = rng.normal(0.7, 1, (2000, n1)), rng.normal(size=(2000, n2))
    rejected = stats.mannwhitneyu(x, y, method="asymptotic", **how).pvalue < 0.05
    level = stats.mannwhitneyu(x[rejected], y[rejected], method="exact", **how).pvalue.max()
    plan = MannWhitneyPower().plan(
        effect_size=0.7, nobs1=n1, ratio=n2 / n1, alpha=0.05, alternative="larger"
    )
    assert plan.true_alpha == pytest.approx(level, abs=0.003)


@pytest.mark.parametrize("odds", [1, 0.2, 8])
def test_a_tiny_ordinal_study_has_the_power_of_all_its_tables(odds):
    def arm(nobs, odds):
        counts = np.array([k for k in product(range(nobs + 1), repeat=3) if sum(k) == nobs])
        shares = np.diff(expit(logit([0, 0.2, 0.7, 1]) - np.log(odds)))
        values = np.array([np.repeat([0.0, 1, 2], k) for k in counts])
        return values, stats.multinomial.pmf(counts, nobs, shares)

    (x, first), (y, second) = arm(8, odds), arm(12, 1)
    with np.errstate(all="ignore"):
        rejected = stats.mannwhitneyu(x[:, None], y, axis=-1, method="asymptotic").pvalue < 0.05
    found = OrdinalPower(SHARES).power(odds, 8, 0.05, 1.5)
    assert found == pytest.approx(first @ rejected @ second, abs=0.005)


def test_the_simulations_fit_is_statsmodels():
    counts = np.array([[[8, 25, 27]], [[14, 30, 16]]])
    outcome = np.repeat([0, 1, 2] * 2, counts.ravel())
    fit = OrderedModel(outcome, np.repeat([1, 0], 60), distr="logit").fit(method="bfgs", disp=0)
    expected = [fit.params[0], fit.bse[0], fit.llf]
    assert np.ravel(ordered_logit(*counts)) == pytest.approx(expected, abs=1e-3)
    at_null = OrderedModel(outcome, None, offset=np.repeat([np.log(0.5), 0], 60), distr="logit")
    likelihood = at_null.fit(method="bfgs", disp=0).llf
    assert ordered_logit(*counts, null=0.5)[2] == pytest.approx(likelihood, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "effect", "least"),
    [(MannWhitneyPower(null=0.4), 0.9, 20), (OrdinalPower(SHARES, null=0.5), 12, 18)],
    ids=str,
)
def test_another_null_is_not_planned_where_its_law_fails(model, effect, least):
    assert model.plan(effect_size=effect, alternative="larger", **ASK).nobs1 == least
    with pytest.raises(ValueError, match="large-sample law"):
        model.power(effect, 100, 0.05, ratio=0.05)
    assert model.power(model.null, [50, 1e9], 0.05) == pytest.approx(0.05)


def test_margins_are_those_of_the_named_intervals():
    rng = np.random.default_rng(0)
    error = ordered_logit(*(rng.multinomial(n, SHARES, 200) for n in (400, 800)))[1].mean()
    margin = OrdinalPower(SHARES).solve_precision(nobs1=400, ratio=2, alpha=0.05)
    assert margin == pytest.approx(1.96 * error, rel=0.01)
    found = rank_compare_2indep(rng.normal(size=(40, 500)), rng.normal(size=(80, 500)))
    margin = MannWhitneyPower().solve_precision(nobs1=40, ratio=2, alpha=0.05)
    assert margin == pytest.approx(np.mean(np.diff(found.conf_int(), axis=0)) / 2, rel=0.01)


def test_the_plain_null_in_a_list_is_still_tested_by_rank_sums():
    for model, null, effect in (
        (MannWhitneyPower, 0.5, 0.7),
        (partial(OrdinalPower, [0.4, 0.6]), 1, 3),
    ):
        assert model(null=[null]).power(effect, 25, 0.05) == pytest.approx(
            [model().power(effect, 25, 0.05)]
        )


def test_a_reversed_scale_inverts_the_odds_ratio():
    sizes = [15, 300]
    forward = OrdinalPower(SHARES).power(2, sizes, 0.05, 2, "larger")
    backward = OrdinalPower(SHARES[::-1]).power(0.5, sizes, 0.05, 2, "smaller")
    assert forward == pytest.approx(backward, abs=0.005)


def test_shares_are_put_in_the_order_of_their_labels():
    ratings = pd.Series([1] * 2 + [2] * 5 + [3] * 3)
    grades = ratings.map({1: "poor", 2: "fair", 3: "good"})
    grades = grades.astype(pd.CategoricalDtype(["poor", "fair", "good", "superb"], ordered=True))
    for column in ratings, grades:
        assert OrdinalPower(column.value_counts(normalize=True)).baseline == pytest.approx(SHARES)


@pytest.mark.parametrize("shares", [[1], [0, 1], [0.5, np.nan], [1.2, -0.2], [20, 80], [SHARES]])
def test_bad_shares_are_refused(shares):
    with pytest.raises(ValueError, match="baseline"):
        OrdinalPower(shares)


@pytest.mark.parametrize("model", [MannWhitneyPower(), OrdinalPower(SHARES)], ids=str)
def test_no_effect_has_no_size(model):
    with pytest.raises(ssp.NoSolutionError, match="is the null hypothesis"):
        model.plan(effect_size=model.null, **ASK)
    assert model.power(model.null, [1e6, 1e100], 0.05) == pytest.approx(0.05, abs=1e-4)


def test_an_effect_in_standard_deviations_is_refused():
    with pytest.raises(ValueError, match=r"0\.5 is no effect"):
        MannWhitneyPower().plan(effect_size=1.2, **ASK)


def test_counted_words_have_no_order():
    grades = pd.Series(["fair"] * 5 + ["good"] * 3 + ["bad"] * 2).value_counts(normalize=True)
    with pytest.raises(ValueError, match="by frequency"):
        ssp.OrdinalPower(grades)
    assert ssp.OrdinalPower(grades[["bad", "fair", "good"]]).baseline == (0.2, 0.5, 0.3)


def test_the_simulated_test_of_a_null_is_the_one_named():
    x, y = np.split(np.random.default_rng(0).normal(size=(5, 50)), [20], axis=1)
    found = rank_compare_2indep(x.T, y.T)
    np.testing.assert_allclose(brunner_munzel(x, y), [found.prob1, found.var_prob, found.df])
