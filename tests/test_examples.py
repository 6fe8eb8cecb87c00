import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.processes import ar1

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def main_of(name):
    return runpy.run_path(str(EXAMPLES / name))["main"]


def test_el_nino(tmp_path, capsys):
    main_of("el_nino.py")(tmp_path / "figure.png")
    assert "plan for nobs" in capsys.readouterr().out
    assert (tmp_path / "figure.png").exists()


@pytest.mark.filterwarnings("ignore::samplesize_power.UnreliableEstimateWarning")
def test_frost_warning_on_shuffled_days_with_gaps(tmp_path, capsys):
    rng, days = np.random.default_rng(0), np.arange(3000)
    low = 5 - 8 * np.cos(2 * np.pi * days / 365.25) + 3 * ar1(rng, 3000, 0.7)
    high = low + 9 + 0.2 * low + 2 * ar1(rng, 3000, 0.4)
    table = pd.DataFrame({"day": pd.date_range("2001", periods=3000), "tmin": low, "tmax": high})
    table.sample(frac=0.95, random_state=0).to_csv(tmp_path / "days.csv")
    arguments = [str(tmp_path / "days.csv"), "--date", "day", "--out", str(tmp_path)]
    main_of("frost_warning.py")(arguments)
    assert int(re.search(r"samples of 738 days, (\d+) miss", capsys.readouterr().out)[1]) <= 100
    assert len(list(tmp_path.glob("frost_*.png"))) == 2
