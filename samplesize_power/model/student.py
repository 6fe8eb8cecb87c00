"""What the models built on a t test share, besides the distribution."""

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.distributions.normal import critical_z, mean_guess
from samplesize_power.model.grammar import Question
from samplesize_power.solving.design import Design


def residual_df(d: Design, default: Floats) -> Floats:
    """Return the degrees of freedom that the caller gave, or else the design's own."""
    return default if d.get("df") is None else d.df


def student_cost(d: Design) -> Floats:
    """Return about how many more observations a t test needs than a z test."""
    return critical_z(d.alpha, d.get("alternative", "two-sided")) ** 2 / 2


def widen_for_student(guess: Floats, unknown: str, d: Design, df: Floats) -> Floats:
    """Turn a z test's effect into a guess at the t test's."""
    return guess * np.sqrt(1 + student_cost(d) / df) if unknown == "effect_size" else guess


def t_guess(question: Question, unknown: str, d: Design, df: Floats) -> Floats:
    """Approximately invert the t test on the mean of `nobs` values."""
    guess = mean_guess(question, unknown, d)
    return (
        guess + student_cost(d) if unknown == "nobs" else widen_for_student(guess, unknown, d, df)
    )


def t_assumptions(question: Question, model: str) -> list[str]:
    """Add to a t test's model what its margin means."""
    unit = "The margin is in units of the standard deviation that the sample will show."
    return [model] if question == "power" else [model, unit]
