"""Clocks for Python and for R."""

import shutil
import subprocess
import timeit
import tracemalloc

from samplesize_power.bounds import bentkus_tail, binomial_tail
from samplesize_power.groups import logrank


def forget():
    """Empty the caches, so that a repeated call is timed as a new one."""
    for module in bentkus_tail, binomial_tail, logrank:
        for function in vars(module).values():
            getattr(function, "cache_clear", int)()


def seconds(call, budget=0.06, least=1):
    """Return the best time of a call: once, then as often as fits the budget, or `least` times."""
    first = timeit.timeit(call, forget, number=1)
    runs = int(min(max(budget / first, least), 200))
    return min(first, *timeit.repeat(call, forget, number=1, repeat=runs))


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def r_seconds(package, setup, call, repeats):
    """Return the best time of an R expression, or NaN where R or the package is missing."""
    script = f"""
        if (!require({package}, quietly = TRUE)) {{ cat("nan"); quit() }}
        {setup}
        run <- function() {{
            start <- Sys.time(); {call}; as.numeric(Sys.time() - start, units = "secs")
        }}
        cat(min(replicate({repeats}, run())))
    """
    if not shutil.which("Rscript"):
        return float("nan")
    return float(subprocess.check_output(["Rscript", "-"], input=script, text=True))
