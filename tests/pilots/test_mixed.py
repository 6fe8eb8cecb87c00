"""A mixed model's plan holds whether or not its random effects are right."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from samplesize_power import RegressionPower
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import read_fit
from samplesize_power.pilots.mixed import mixed_sandwich

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning"
)


def growth_curves(slopes, subjects=80):
    """Return shuffled rows of six visits a subject, with slopes of this standard deviation."""
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(6 * subjects), 6)
    level, slope = rng.normal(size=(2, subjects))
    y = 2 * level[subject] + slopes * slope[subject] * visit + rng.normal(size=len(visit))
    y += rng.normal(size=2 * subjects)[2 * subject + visit % 2]
    columns = {"y": y, "subject": subject, "visit": visit, "side": visit % 2}
    frame = pd.DataFrame(columns).assign(arm=np.where(subject % 2, "new", "old"))
    return frame.sample(frac=1, random_state=0)


def test_slopes_that_the_model_lacks_are_planned_for():
    frame = growth_curves(slopes=1)
    fit = smf.mixedlm("y ~ visit * arm", frame, groups="subject").fit()
    plan = RegressionPower(fit, 3).plan(effect_size=0.4, alpha=0.05, power=0.8)
    # The study compares the subjects' own slopes.
    slopes = frame.groupby("subject")[["visit", "y"]].apply(lambda x: np.polyfit(*x.T.values, 1)[0])
    assert plan.n_clusters == pytest.approx(4 * 7.85 * slopes.var() / 0.4**2, rel=0.05)
    assert "random slope" in plan.summary()


def test_a_model_that_fits_keeps_its_own_variance():
    fit = smf.mixedlm("y ~ visit + arm", growth_curves(slopes=0), groups="subject").fit()
    for term, name in ("visit", "visit"), ("arm", "arm[T.old]"):
        margin = RegressionPower(fit, term).solve_precision(nobs=fit.nobs, alpha=0.05)
        assert margin == pytest.approx(1.96 * fit.bse[name], rel=0.02)


@pytest.mark.parametrize(
    "effects",
    [
        {"re_formula": "~visit"},
        {"re_formula": "1", "vc_formula": {"side": "0 + C(side)"}},
        {"vc_formula": {"side": "0 + C(side)", "visit": "0 + visit"}},
    ],
)
def test_the_parts_are_those_of_statsmodels_residuals(effects):
    frame = growth_curves(slopes=1, subjects=20).iloc[10:]
    results = smf.mixedlm("y ~ visit + arm", frame, groups="subject", **effects).fit()
    fit, exog = read_fit(results), results.model.exog
    parts = mixed_sandwich(Contrast(fit, "visit"), fit.clusterings[0])
    # Each cluster's score is its design times the residuals about its predicted random effects.
    scores = (
        pd.DataFrame(exog * results.resid.to_numpy()[:, None]).groupby(fit.clusterings[0]).sum()
    )
    sums = scores.to_numpy() @ results.cov_params().to_numpy()[2, :3] / results.scale
    # A cluster's leverage is about one over their number.
    assert np.sqrt(parts * (1 - 1 / len(parts))) == pytest.approx(
        abs(sums), rel=0.1, abs=0.05 * abs(sums).max()
    )
