"""Read the validation errors that a learning curve is fitted to, and refuse scores."""

import numpy as np
import pandas as pd
from scipy.stats import linregress

from samplesize_power._types import Array, Data
from samplesize_power.data.rows import read_rows
from samplesize_power.solving.domains import Domain, count

_FEWEST_SIZES, _MOST_SIZES = 4, 1000
NOT_SCORES = "Pass errors, for which lower is better: 1 - accuracy, or minus a 'neg_' score."


def refuse_rising(nobs: Array, means: Array) -> None:
    """Refuse a clear rise, and any rise of what look like accuracies. A flat curve may wobble."""
    trend = linregress(np.log(nobs), np.log(means / means[0]), alternative="greater")
    if trend.pvalue < 0.01 or (trend.slope > 0 and 0.5 < means[-1] <= 1):
        raise ValueError(f"The errors rise with the size, so no learning curve fits. {NOT_SCORES}")


def summarise(sizes: Data, errors: Data) -> pd.DataFrame:
    """Return the mean error at each distinct size, and its standard error if there are folds."""
    if isinstance(errors, pd.Series | pd.DataFrame) and set(errors.index) == set(
        np.asarray(sizes).flat
    ):
        sizes = errors.index  # as from a groupby, which may have reordered them
    rows = read_rows(errors=errors, sizes=sizes)
    nobs, values = rows.column("sizes"), rows.numbers("errors").values
    count(1, note="Sizes are counts of training examples.").check("sizes", nobs)
    Domain(0, ends="[)", note=NOT_SCORES).check("errors", values)
    table = pd.DataFrame(values, pd.Index(nobs, name="nobs"))
    table = table[table.index.notna()].dropna(how="all").dropna(axis="columns", how="all")
    if not _FEWEST_SIZES <= (distinct := table.index.nunique()) <= _MOST_SIZES:
        raise ValueError(
            f"A curve takes errors at {_FEWEST_SIZES} to {_MOST_SIZES:,} distinct sizes, "
            f"not {distinct:,}."
        )
    by_size = table.stack(future_stack=True).groupby("nobs")
    return pd.DataFrame({"error": by_size.mean(), "std_error": by_size.sem()})
