import re
from dataclasses import fields
from numbers import Real

import numpy as np
import pytest
from scipy import stats

import samplesize_power as ssp
from benchmarks.catalogue import CASES
from benchmarks.catalogue.case import SERIES

ASK = {"alpha": 0.05, "power": 0.8}
CLUSTERS = ssp.EffectiveSampleSize.from_icc(0.013, 17, cv=0.45)
#: Models with every number away from its default, beside the catalogue's.
STATED = [
    (ssp.LogRankPower(13, 23, 11, 0.017), {"effect_size": 0.7, "ratio": 1.5}),
    (ssp.RatesPower(1.3, 2.5, 0.45, null=0.9), {"effect_size": 1.2, "alternative": "larger"}),
    (ssp.MeansPower(7, 9, baseline=41, scale="relative", null=-0.02), {"effect_size": 0.1}),
    (ssp.ProportionsPower(0.31, equivalence=(-0.07, 0.09)), {"effect_size": 0.01}),
    (ssp.TTestIndPower(dependence=CLUSTERS), {"effect_size": 0.3}),
    (ssp.NormalIndPower(ddof=3, dependence=1.7), {"effect_size": 0.3}),
    (ssp.HoeffdingPower((-3, 7), n_models=13, population=91_000), {"effect_size": 1.1}),
    (ssp.BinomialPower(baseline=0.23, n_models=3), {"effect_size": 0.11}),
    (ssp.CorrelationExactPower(null=0.17, controls=3), {"effect_size": 0.4}),
    (ssp.GofChisquarePower(), {"effect_size": 0.3, "n_bins": 7, "ddof": 2}),
    (
        ssp.LongitudinalPower([0, 3, 7], 9, 0.45, [1, 0.85, 0.65], slope_std=0.35),
        {"effect_size": 4},
    ),
    (ssp.SchedulePower([[0, 1], [0, 0]], 7, 0.045, 19, decay=0.85), {"effect_size": 2}),
    (ssp.GroupSequential(ssp.MeansPower(7), 3, "pocock"), {"effect_size": 3}),
]


def solved(case):
    design = case.complete(case.solver())
    return case.build(), design | {case.size: None, case.output: round(design[case.output], 3)}


EVERY = pytest.mark.parametrize(
    "make",
    [pytest.param(lambda case=case: solved(case), id=str(case)) for case in CASES]
    + [pytest.param(lambda m=m, d=d: (m, d | ASK), id=type(m).__name__) for m, d in STATED],
)


def number(pattern, text):
    found = re.search(pattern.replace("#", r"(-?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?)"), text)
    return found and float(found[1].replace(",", ""))


@EVERY
def test_a_reader_can_reproduce_the_plan_from_its_paragraph(make):
    model, design = make()
    plan = model.plan(**design)
    text = plan.describe()
    assert number("With (?:at most )?#", text) == plan.nobs
    if call := re.search(rf"samplesize_power {re.escape(ssp.__version__)}, as (.*)\.$", text):
        again = eval(call[1], {name: getattr(ssp, name) for name in ssp.__all__})
        assert again.to_frame().equals(plan.to_frame())
        return
    # From data: the paragraph's standard error gives its power or margin by the textbook.
    error, df = (
        number("standard error of #(?!.*standard error of)", text),
        number("on # degrees", text) or 1e9,
    )
    if "margin" in design:
        critical = stats.t.ppf(0.5 + number("with #% confidence", text) / 200, df)
        assert critical * error == pytest.approx(plan.margin, rel=2e-3)
    else:
        critical = stats.t.isf(number("significance level of #", text) / 2, df)
        critical *= (number("take it as #", text) or error) / error
        shift = number("if the true .*? is #", text) / error
        assert stats.nct.sf(critical, df, shift) == pytest.approx(plan.power, abs=0.003)


@EVERY
def test_the_prose_has_every_assumption_and_no_field(make):
    model, design = make()
    text, *_ = model.plan(**design).describe().partition("The calculation was made")
    numbers = {
        float(x.replace(",", "")) for x in re.findall(r"-?\d[\d,]*(?:\.\d+)?(?:e\+?-?\d+)?", text)
    }
    stated = [value for name, value in design.items() if name not in ("ratio", "alpha", "power")]
    unused = ("dependence", "null") if "margin" in design else ("dependence",)
    if isinstance(model, ssp.MeansPower) and model.scale == "difference":
        unused += ("baseline",)
    while model is not None:
        given = (f for f in fields(model) if f.init and f.repr and f.name not in unused)
        stated += [
            x for f in given if (x := getattr(model, f.name)) is not f.default and x != f.default
        ]
        model = getattr(model, "model", None)
    for value in stated:
        for x in filter(None, np.ravel(value)) if isinstance(value, Real | tuple) else ():
            assert any(
                x == pytest.approx(n, rel=1e-3) or 100 * x == pytest.approx(n) for n in numbers
            ), x
    assert not re.search(
        r"\bnobs|effect_size|_alpha|\bplan's|\bthe test at|true effect is|<|\n", text
    )


def test_dropout_and_days_are_stated():
    plan = ssp.MeansPower(8).plan(effect_size=4, **ASK)
    assert "No allowance is made for dropout." in plan.describe()
    text = plan.enrolment(dropout=0.2, per_day=25).describe()
    assert text.startswith("With 128 ")
    assert "20% dropout, the study will enrol 160 " in text
    assert "At 25 a day, enrolment takes 7 days." in text
    assert "60% dropout, the study will enrol 320 " in plan.enrolment(0.2).enrolment(0.5).describe()


def test_a_joint_plan_is_written_up_outcome_by_outcome():
    goal = ssp.MultiArm(ssp.MeansPower(20), 2).plan(effect_size=1, **ASK)
    failures = ssp.MultiArm(ssp.ProportionsPower(0.1, null=0.015), 2)
    guardrail = failures.plan(effect_size=0, alternative="smaller", **ASK)
    plan = ssp.joint_plan({"revenue": goal, "failures": guardrail}, corr=-0.3)
    text, call = plan.describe().split(", as joint_plan")
    again = eval("joint_plan" + call[:-1], {name: getattr(ssp, name) for name in ssp.__all__})
    assert again.to_frame().equals(plan.to_frame())
    for name, power in plan.powers.items():
        assert number(f"For {name}, .*? has #% power", text) == round(100 * power, 1)
    assert text.count("The observations are independent.") == 1
    assert not re.search(r"\bnobs|effect_size|_alpha", text)
    assert plan.plot().axes[0].lines[1].get_xydata().tolist() == [[plan.nobs, plan.power]]


def test_a_paragraph_is_for_one_design():
    with pytest.raises(ValueError, match="for one design"):
        ssp.TTestPower().plan(effect_size=[0.2, 0.5], **ASK).describe()


def test_a_learning_curves_paragraph_gives_its_law():
    curve = ssp.LearningCurve([100, 200, 400, 800, 1600], [0.300, 0.241, 0.200, 0.171, 0.150])
    text = (plan := curve.plan(error=0.13)).describe()
    floor, scale, power = (number(x, text) for x in ("errors: #", "plus #", "power of #"))
    assert ((0.13 - floor) / scale) ** (1 / power) == pytest.approx(plan.nobs, abs=2)
    assert plan.plot().axes[0].lines[0].get_xydata().tolist() == [[plan.nobs, 0.13]]


@EVERY
def test_the_figure_has_the_plan_on_its_curve(make):
    model, design = make()
    plan, goal = model.plan(**design), "margin" if "margin" in design else "power"
    (ax,) = plan.plot().axes
    curve, point, *_, target = ax.lines
    assert point.get_xydata().tolist() == [[plan.nobs, getattr(plan, goal)]]
    assert np.interp(plan.nobs, *curve.get_data()) == pytest.approx(getattr(plan, goal), abs=2e-3)
    assert target.get_ydata()[0] == design[goal]
    assert curve.get_xdata()[0] < plan.nobs / 2 < plan.nobs * 1.5 < curve.get_xdata()[-1]
    assert ax.get_title() not in ("Power of the test", "Precision of the effect")


def test_the_figure_marks_a_range_and_follows_a_solved_effect():
    plan = ssp.EffectiveSampleSize(SERIES).plan(margin=0.05, alpha=0.05)
    assert tuple(plan.enrolment(0.1).plot().axes[0].lines[2].get_xdata()) == plan.nobs_range
    plan = ssp.LogRankPower(12, 24, 12).plan(nobs1=200, alternative="smaller", **ASK)
    (ax,) = plan.plot().axes
    assert ax.get_xlabel() == "Hazard ratio"
    assert ax.lines[0].get_xydata()[-1] == pytest.approx([1, 0.05], abs=0.003)


def test_the_figure_leaves_out_unsolved_rows_and_refuses_a_crowd():
    with pytest.warns(ssp.NoSolutionWarning):
        plan = ssp.TTestPower().plan(effect_size=[0, 0.5], **ASK)
    assert plan.plot().axes[0].get_legend().get_texts()[0].get_text() == "effect_size=0.5: 34"
    with pytest.raises(ValueError, match="a figure shows 10"):
        ssp.TTestPower().plan(effect_size=np.linspace(0.2, 1, 11), **ASK).plot()


def test_the_opening_says_what_is_promised():
    no_worse = ssp.MultiArm(ssp.MeansPower(8, null=-3), 2, "holm", "all")
    first = no_worse.plan(effect_size=0, alternative="larger", **ASK).describe().split(". ")[0]
    assert "power for every arm at a familywise significance level" in first
    assert first.endswith("against a non-inferiority margin of -3")
    text = ssp.MeansPower(8, null=3).plan(effect_size=7, alternative="larger", **ASK).describe()
    assert "against a null hypothesis of 3" in text


def test_a_call_with_gaps_runs_as_it_is_written():
    model = ssp.SchedulePower([[0, 1, np.nan], [0, 0, 1]], std=1, icc=0.05, size=20)
    plan = model.plan(effect_size=0.3, alpha=0.05, power=0.8)
    assert eval(plan._account.code, dict(vars(ssp), SchedulePower=type(model))).nobs == plan.nobs


def test_a_paragraph_names_what_was_solved_for():
    plan = ssp.FTestPowerF2().plan(effect_size=0.15, df_denom=80, alpha=0.05, power=0.8)
    assert "largest number of constraints" in plan.describe()
    level = ssp.mean_test(np.random.default_rng(0).normal(size=50), dependence=1)
    assert "difference" not in level.plan(effect_size=0.3, alpha=0.05, power=0.8).describe()
