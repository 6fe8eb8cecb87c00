"""Time the package beside its peers, in one run.

Usage: python -m benchmarks.speed [PART ...] [--only TEXT]

A column that starts with "x" is the peer's time over ours, so more than 1 means that we lead.
Where a model has no peer, the baseline is scipy's brentq around our own formula, from a bracket
close to the answer. R's pwr and coda are timed where Rscript has them.
"""

import argparse
import warnings
from importlib import import_module
from pathlib import Path

PARTS = sorted(path.stem[6:] for path in Path(__file__).parent.glob("speed_*.py"))

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--only", default="", help="time only the solvers with this in their name")
    options = parser.parse_args()
    for part in options.parts:
        with warnings.catch_warnings(record=True, action="ignore"):
            timer = import_module(f"benchmarks.speed_{part}").table
            table = timer(options.only) if part == "solvers" else timer()
        text = table.to_string(
            float_format=lambda x: f"{x:.{0 if x >= 100 else 1 if x >= 10 else 2}f}", na_rep=""
        )
        print(f"\n{timer.__doc__}\n\n{text}", flush=True)
