"""What every model promises, whatever its formula."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.power import Power

import samplesize_power as ssp
from benchmarks.catalogue import CASES
from benchmarks.catalogue.case import PAIR, SERIES
from samplesize_power.model.grammar import Model
from samplesize_power.model.tables import _all_settings, with_settings
from samplesize_power.solving.domains import domain_of

every_case = pytest.mark.parametrize("case", CASES, ids=str)
SMOOTH = [case for case in CASES if not case.discrete]


def without(design, unknown):
    return {**design, unknown: None}


def assert_round_trips(case, solve, design):
    for unknown, value in design.items():
        answer = solve(**without(design, unknown))
        if not case.discrete:
            assert answer == pytest.approx(value, rel=1e-6, abs=0), unknown
        elif unknown != case.output:
            reached = solve(**without({**design, unknown: answer}, case.output))
            surplus = (reached / design[case.output] - 1) * (1 if case.output == "power" else -1)
            assert -1e-6 < surplus < 0.15, unknown


def test_the_catalogue_has_every_model():
    models = {
        name
        for name in dir(ssp)
        if isinstance(model := getattr(ssp, name), type) and issubclass(model, Model)
    }
    # Simulated answers carry noise, and a quantile has no constructor. Both have their own tests.
    assert models - {case.name for case in CASES} == {"SimulatedPower", "QuantileEstimate"}


@every_case
def test_each_unknown_round_trips(case):
    solve = case.solver()
    assert_round_trips(case, solve, case.complete(solve))


@pytest.mark.parametrize("case", SMOOTH, ids=str)
@settings(max_examples=8)
@given(size=st.floats(4.5, 9), alpha=st.floats(-10, -1), power=st.floats(0.3, 0.99))
def test_round_trips_hold_for_huge_samples_and_tiny_alphas(case, size, alpha, power):
    solve = case.solver()
    design = {**case.design, case.size: 10**size, "alpha": 10**alpha}
    if case.name == "Assurance":  # A belief that is centred on the null already gives up to a half.
        power = (1 + power) / 2
    if case.question == "power":
        design["effect_size"] = solve(**without(design, "effect_size"), power=power)
    assert_round_trips(case, solve, case.complete(solve, **design))


@every_case
def test_labels_survive_and_align(case):
    solve = case.solver()
    alpha = pd.Series({"a": 0.05, "b": np.nan, "c": 0.1})
    size = pd.Series({"c": 2, "b": 1, "a": 1}) * case.design[case.size]
    design = case.complete(solve, alpha=alpha, **{case.size: size})
    answers = solve(**without(design, case.size)).sort_index()
    row = {name: value["c"] if np.ndim(value) else value for name, value in design.items()}
    assert answers["c"] == pytest.approx(solve(**without(row, case.size)))
    assert answers.isna().to_dict() == {"a": False, "b": True, "c": False}
    assert solve(**{**case.design, "alpha": alpha.to_frame("x")}).columns.tolist() == ["x"]
    assert type(solve(**{**case.design, "alpha": [0.05]})) is np.ndarray
    assert isinstance(solve(**case.design), float)
    assert not isinstance(solve(**case.design), np.generic)


def assert_rows_stand_alone(case, model, rows):
    """Solve rows of settings and arguments together, for the output and then for the size."""

    def solve(choices):
        changed, arguments = with_settings(model, choices)
        return getattr(changed, f"solve_{case.question}")(**arguments)

    reached = [solve(row) for row in rows]
    sized = [row | {case.size: None, case.output: x} for row, x in zip(rows, reached, strict=True)]
    for each, alone in (rows, reached), (sized, [solve(row) for row in sized]):
        columns = {name: [row[name] for row in each] for name in each[0]}
        varied = {name: x if len(set(x)) > 1 else x[0] for name, x in columns.items()}
        assert solve(varied) == pytest.approx(alone, rel=1e-7), varied


@every_case
def test_a_row_does_not_depend_on_its_neighbours(case):
    model = case.build()
    size, effect = case.design[case.size] // 10, case.design.get("effect_size")
    small = case.design | {case.size: size, "alpha": 0.1}
    if not getattr(model, "null", 0) and effect:
        small["effect_size"] = 3 * effect
    assert_rows_stand_alone(case, model, [case.design, small])
    if model._reads_data:
        return
    # A setting of 0, or a null of no effect, often takes a formula of its own.
    for name in set(_all_settings(model)) & set(model._domains):
        if isinstance(value := model._settings.get(name), int | float):
            whole = domain_of(name, model._domains, model._design({})[0]).whole
            other = value + (1 if value < 10 else -1) if whole else 1.02 * value or 0.01
            try:
                with_settings(model, {name: other})
            except ValueError:  # as Fisher's test takes no other null
                continue
            rows = [case.design | {name: value}, case.design | {name: other}, small | {name: value}]
            assert_rows_stand_alone(case, model, rows)


@every_case
def test_a_plan_is_the_smallest_whole_size_that_suffices(case):
    model, solve = case.build(), case.solver()
    design = without(case.complete(solve), case.size)
    design[case.output] *= 0.97
    plan, root = model.plan(**design), solve(**design)
    size = getattr(plan, case.size)
    assert type(size) is type(plan.nobs) is int
    assert root <= size < root + design.get("k_groups", getattr(model, "k_groups", 1))
    surplus = getattr(plan, case.output) - design[case.output]
    assert surplus >= 0 if case.output == "power" else surplus <= 0
    assert plan.kind in plan.summary()
    assert all(note[:20] in plan._repr_html_().replace("&#x27;", "'") for note in plan.assumptions)


@every_case
def test_models_pickle_and_cannot_change(case):
    model = case.build()
    copy = pickle.loads(pickle.dumps(model))
    solve = getattr(copy, f"solve_{case.question}")
    with ThreadPoolExecutor(2) as pool:
        answers = set(pool.map(lambda _: solve(**case.design), range(2)))
    assert answers == {case.solver()(**case.design)}
    assert isinstance(model, Power) == hasattr(model, "solve_power")
    for name in "dependence", "anything":
        with pytest.raises(AttributeError):
            setattr(model, name, 1)


@every_case
def test_bad_input_is_named(case):
    solve = case.solver()
    design = case.complete(solve)
    bad = [*product(design, [np.nan, np.inf, "1"]), ("alpha", 1.5), (case.size, [600, -1])]
    for name, value in bad:
        other = case.size if name == "alpha" else "alpha"
        with pytest.raises(ValueError, match=name):
            solve(**without({**design, name: value}, other))
    for wrong in design, without(without(design, "alpha"), case.size):
        with pytest.raises(ValueError, match="exactly one"):
            solve(**wrong)
    if case.question == "power":
        with pytest.raises(ValueError, match=r"power=80 .* Did you mean 0\.8\?"):
            solve(**without(design, case.size) | {"power": 80})


@pytest.mark.parametrize("case", [case for case in CASES if case.question == "power"], ids=str)
def test_no_effect_has_no_solution(case):
    model = case.build()
    null, effect = getattr(model, "null", 0), case.design["effect_size"]
    design = {**without(case.design, case.size), "power": 0.8}
    with pytest.raises(ssp.NoSolutionError, match=r"^No solution exists"):
        model.solve_power(**design | {"effect_size": null})
    with pytest.warns(ssp.NoSolutionWarning) as caught:
        plan = model.plan(**design | {"effect_size": [null, effect, null]})
    assert len(caught) == 1
    assert np.isnan(plan.nobs).tolist() == [bool(reason) for reason in plan.reason] == [1, 0, 1]


@every_case
def test_dependence_inflates_the_size_or_is_refused(case):
    if not case.takes_dependence:
        with pytest.raises((ValueError, TypeError), match="dependence"):
            case.build(dependence=2)
        return
    design = without(case.complete(case.solver(dependence=1)), case.size)
    independent, tripled = (case.solver(dependence=factor)(**design) for factor in (1, 3))
    assert tripled == pytest.approx(3 * independent, rel=0.005)
    solve = case.solver(dependence=PAIR if "Correlation" in case.name else SERIES)
    assert solve(**design) > 1.5 * independent
    assert_round_trips(case, solve, case.complete(solve, **{case.size: 3 * case.design[case.size]}))


@every_case
def test_plots_draw_the_solver(case):
    sizes = case.design[case.size] * np.array([1, 2])
    others = {name: value for name, value in case.design.items() if name != case.size}
    (ax,) = getattr(case.build(), f"plot_{case.question}")(**others, **{case.size: sizes}).axes
    assert ax.lines[0].get_ydata() == pytest.approx(case.solver()(**others, **{case.size: sizes}))
    assert ax.get_xlabel()


def accuracy(y_true, y_pred):
    return np.mean(y_true == y_pred)


TRUTH = SERIES[:400] > 0
TWO_TESTS = {
    "ranks": (ssp.MannWhitneyPower, [0.5, 0.45], 0.8),
    "grades": (partial(ssp.OrdinalPower, [0.2, 0.5, 0.3]), [1, 0.8], 3),
    "pilot": (partial(ssp.MeansPower.from_pilot, np.exp(SERIES)), [0, -0.1], 0.5),
    "share": (
        partial(ssp.MetricPower, accuracy, TRUTH, TRUTH ^ (PAIR[:400, 0] > 1), n_resamples=100),
        [0, 0.7],
        0.8,
    ),
}


@pytest.mark.parametrize("name", TWO_TESTS)
@pytest.mark.parametrize(
    "wrap", [lambda model: model, partial(ssp.GroupSequential, looks=2)], ids=["fixed", "looks"]
)
def test_each_null_of_an_array_takes_its_own_test(name, wrap):
    build, nulls, effect = TWO_TESTS[name]
    design = {"effect_size": effect, "alpha": 0.05, "power": 0.8}
    together = wrap(build(null=nulls)).plan(**design)
    alone = [wrap(build(null=null)).plan(**design) for null in nulls]
    assert together.nobs.tolist() == [plan.nobs for plan in alone]
    assert together.power == pytest.approx([plan.power for plan in alone], rel=1e-7)
    assert sum(note.startswith("For a") for note in together.assumptions) == 2


def test_a_power_that_a_size_just_reaches_gives_that_size_in_a_batch():
    model = ssp.ProportionsPower(0.4)
    power = model.power(0.05, 150, 0.1, 1.5)
    assert model.solve_power(0.05, None, [0.1, 0.1], power, 1.5).tolist() == [150, 150]


def test_importing_loads_no_optional_dependency():
    heavy = "{'matplotlib', 'sklearn', 'joblib', 'tqdm', 'scipy.signal', 'statsmodels.tsa'}"
    code = (
        "import sys, statsmodels.stats.power; before = set(sys.modules); "
        f"import samplesize_power; print(sorted((set(sys.modules) - before) & {heavy}))"
    )
    root = Path(__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "[]\n"


@every_case
def test_a_model_prints_on_a_few_lines(case):
    text = repr(case.build())
    assert "object at" not in text
    assert len(text) < 200 or case.name.startswith("EffectiveSampleSize")
