"""The plan of a mixed model or a GEE holds whether or not its working covariance is right."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from samplesize_power import RegressionPower
from samplesize_power.pilots.contrast import Contrast
from samplesize_power.pilots.fitted import read_fit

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


def test_a_sandwich_that_is_low_by_chance_is_drawn_to_the_models_variance():
    frame = growth_curves(slopes=0, subjects=6)
    # Give the subjects all but the same slope.
    centred = frame.visit - 2.5
    frame["y"] -= 0.9 * centred * (frame.y * centred).groupby(frame.subject).transform("sum") / 17.5
    fit = smf.mixedlm("y ~ visit", frame, groups="subject").fit()
    plan = RegressionPower(fit, "visit").plan(effect_size=0.02, alpha=0.05, power=0.8)
    assert plan.nobs == pytest.approx(0.8 * 36 * 7.85 * (fit.bse["visit"] / 0.02) ** 2, rel=0.03)


@pytest.mark.parametrize(
    "effects",
    [
        {"re_formula": "~visit"},
        {"re_formula": "1", "vc_formula": {"side": "0 + C(side)"}},
        {"vc_formula": {"side": "0 + C(side)", "visit": "0 + visit"}},
    ],
)
def test_the_influence_is_that_of_statsmodels_residuals(effects):
    frame = growth_curves(slopes=1, subjects=20).iloc[10:]
    results = smf.mixedlm("y ~ visit + arm", frame, groups="subject", **effects).fit()
    fit, exog = read_fit(results), results.model.exog
    found = np.bincount(fit.clusterings[0], Contrast(fit, "visit").influence)
    # Each cluster's score is its design times the residuals about its predicted random effects.
    scores = (
        pd.DataFrame(exog * results.resid.to_numpy()[:, None]).groupby(fit.clusterings[0]).sum()
    )
    sums = scores.to_numpy() @ results.cov_params().to_numpy()[2, :3] / results.scale
    assert found == pytest.approx(sums, rel=0.05, abs=0.03 * abs(sums).max())


@pytest.mark.filterwarnings("ignore:weights not implemented")
@pytest.mark.parametrize("structure", ["Independence", "Exchangeable", "Autoregressive"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_that_of_a_gee_gives_its_robust_covariance(structure, is_weighted):
    frame = growth_curves(slopes=0.1).sort_values(["subject", "visit"]).iloc[5:]
    options = {"grid": True} if structure == "Autoregressive" else {}
    results = smf.gee(
        "I(1 * (y > 0)) ~ visit + arm",
        "subject",
        frame,
        family=sm.families.Binomial(),
        cov_struct=getattr(sm.cov_struct, structure)(**options),
        offset=0.2 * frame.side.to_numpy(),
        weights=1.0 + frame.subject.to_numpy() % 3 if is_weighted else None,
    ).fit()
    fit = read_fit(results)
    sums = np.bincount(fit.clusterings[0], Contrast(fit, "visit").influence)
    assert np.linalg.norm(sums) == pytest.approx(results.bse["visit"], rel=1e-4)
