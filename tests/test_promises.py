"""A short run of every promise scenario. The benchmark makes the full one."""

import numpy as np
import pytest

from benchmarks.promises import scenarios


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", scenarios())
def test_the_promise_holds(name):
    figures = list(scenarios()[name](np.random.default_rng(0), 0.05))
    assert figures
    assert [figure for figure in figures if not figure.holds(std_errors=3)] == []
