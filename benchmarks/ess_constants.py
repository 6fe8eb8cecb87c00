"""Show how much each constant of the serial estimator matters.

    python -m benchmarks.ess_constants [NAME ...] [--seed N] [--series N]

Each field of `Tuning` is halved and doubled, and set to nearly zero, which switches most
mechanisms off. A cell gives the change in a score for those three, in that order. The errors are
root mean squares of log(estimate / truth), averaged over processes and lengths: of the record's
factor in three groups of processes, and of the factor at a twentieth of the record ("windows")
and at ten times its length ("beyond"). Coverage is that of the 95% interval, and "warned" the share
of estimates called unreliable. The last four are over all groups. The run takes a few minutes.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.ess_accuracy import generator
from benchmarks.processes import GROUPS
from samplesize_power.dependence.serial.estimator import SerialEstimate
from samplesize_power.dependence.serial.tuning import TUNING

MULTIPLES = (0.5, 2, 1e-9)
LONGEST = 8000
#: In twentieths of the record.
SIZES = np.array([20, 1, 200])


def draw(seed, count):
    """Yield each cell's group, its series, and their true factors at three sizes."""
    for group in "panel", "hard", "long memory":
        for name, (process, lengths) in GROUPS[group].items():
            for n in (n for n in lengths if n <= LONGEST):
                columns = process.draw(generator(seed, name, n), n, count)
                columns = columns[:, np.ptp(columns, axis=0) > 0]
                yield group, columns, np.array([process.inflation(m) for m in n * SIZES // 20])


def score(cells, tuning):
    rows = []
    for group, columns, truth in cells:
        with np.errstate(all="ignore"):
            found = SerialEstimate(columns, tuning)
        sizes = len(columns) * SIZES[:, None] // 20
        factors = found.inflation(sizes, np.arange(columns.shape[1]))
        errors = np.sqrt(np.mean(np.log(factors / truth[:, None]) ** 2, axis=1))
        margin = special.stdtrit(found.df, 0.975) * found.std_error
        rows.append(
            {
                **dict(zip([group, "windows", "beyond"], errors, strict=True)),
                "coverage": np.mean(abs(found.mean) <= margin),
                "warned": found.unreliable.mean(),
            }
        )
    order = ["panel", "hard", "long memory", "windows", "beyond", "coverage", "warned"]
    return pd.DataFrame(rows).mean()[order]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=TUNING._fields)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--series", type=int, default=40, help="of each process and length")
    options = parser.parse_args()
    cells = list(draw(options.seed, options.series))
    chosen = score(cells, TUNING)
    print("| Constant | Value |", " | ".join(chosen.index), "|")
    print("|---" * (len(chosen) + 2) + "|")
    print("| As chosen | |", " | ".join(f"{value:.3f}" for value in chosen), "|")
    for name in options.names:
        value = getattr(TUNING, name)
        scores = [score(cells, TUNING._replace(**{name: value * by})) for by in MULTIPLES]
        changes = (np.array(scores) - chosen.to_numpy()).T.round(3)
        texts = (" ".join(f"{x:+.3f}" if x else "0" for x in three) for three in changes)
        print(f"| `{name}` | {value:g} |", " | ".join(texts), "|", flush=True)


if __name__ == "__main__":
    main()
