"""What a type checker tells a user of the package."""

import re
from pathlib import Path

import pytest

PROGRAM = """
import numpy as np
import samplesize_power as ssp

model = ssp.TTestIndPower(equivalence=(-0.2, 0.2))
plan = model.plan(effect_size=0.1, alpha=0.05, power=0.8)
size: int = plan.nobs1
root: float = model.solve_power(0.1, None, 0.05, 0.8, alternative="two-sided")
margin: float = ssp.HoeffdingPower().solve_precision(nobs=100, alpha=0.05)
many = model.solve_power(effect_size=np.zeros(2), alpha=[0.05, 0.1], power=0.8).round(2)
version: str = ssp.__version__

plan.nbos  # wrong
model.plan(efect_size=0.1, alpha=0.05, power=0.8)  # wrong
model.solve_power("big")  # wrong
model.solve_power(efect_size=0.1)  # wrong
model.power(0.1, 20, 0.05, alternative="greater")  # wrong
text: str = model.solve_power(0.1, None, 0.05, 0.8)  # wrong
ssp.TTestIndPower(nul=1)  # wrong
model.solve_powr  # wrong
"""


def test_mypy_flags_mistakes_and_nothing_else(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    root = Path(__file__).parents[1]
    monkeypatch.setenv("MYPYPATH", str(root))
    (program := tmp_path / "study.py").write_text(PROGRAM)
    # Errors within an installed package are silent, as they are here.
    options = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    report = api.run([*options, f"--cache-dir={root / '.mypy_cache' / 'user'}", str(program)])[0]
    flagged = {int(line) for line in re.findall(r"study\.py:(\d+): error", report)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert flagged == {number for number, line in lines if line.endswith("# wrong")}, report
