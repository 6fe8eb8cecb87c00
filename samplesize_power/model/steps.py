"""The steps from a textbook's size to a planned one, for ``plan.explain()``."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from samplesize_power._types import Floats
from samplesize_power.dependence.sampling import SamplingCurve
from samplesize_power.model.effective import CurveEquation
from samplesize_power.model.grammar import Model
from samplesize_power.model.inquiry import Question
from samplesize_power.solving.design import Design
from samplesize_power.solving.elementwise import where


def steps_of(model: Model) -> Callable[..., dict[str, Floats]]:
    """Return the function that explains a model's size. A wrapper has its own."""
    return getattr(model, "_size_steps", partial(size_steps, model))


@np.errstate(all="ignore")
def size_steps(
    model: Model,
    question: Question,
    is_solved: bool,
    root: Design,
    whole: Design,
    curve: SamplingCurve | None = None,
) -> dict[str, Floats]:
    """Return the size after each step. Each factor has its value at the size that was found.

    Parameters
    ----------
    is_solved : bool
        Whether it is the size that was solved for.
    root, whole : Design
        The design as solved, and in whole units.
    curve : SamplingCurve, optional
        In place of the model's own.
    """
    equation, sample = model._along(question), model._sample
    equation = replace(equation, curve=curve or equation.curve)
    monotone = equation.is_monotone(is_solved)
    size, effective = root[sample.size], equation.effective(root, monotone)
    df, known = equation.study_df(root), root.is_complete("")
    own = model._factors(question, equation.deflate(root, monotone)[0], df)
    factors = equation.factors(root)
    factors |= {"a longer record that is worse": equation.effective(root) / effective, **own}
    needed = effective
    textbook = replace(equation.equation, formula=partial(model._textbook, question))
    if model._refinement:
        needed = root.apply(partial(textbook.by_rays, sample.size), known)
        refined = effective
        if df is not None:
            refined = root.apply(partial(equation.equation.solve, sample.size), known)
        refined = refined / prod(own.values())  # which have steps of their own
        factors = {model._refinement: where(is_solved, refined / needed, 1.0), **factors}
        needed = where(is_solved, needed, refined)
    elif own or df is not None:
        needed = root.apply(partial(textbook.solve, sample.size), known)
    sizes = {"textbook": _size_for(equation, needed, root)}
    for name, factor in factors.items():
        sizes[name] = _size_for(equation, needed := needed * factor, root)
    so_far = sizes[next(reversed(sizes))]
    is_least = is_solved & (size <= equation.sizes(root).low * (1 + 1e-9)) & (so_far < size)
    if own or df is not None:
        sizes["degrees of freedom"] = so_far = where(is_least, so_far, size)
    sizes["least size"] = where(is_least, size, so_far)
    sizes = {name: sample.total(root.replace(**{sample.size: n})) for name, n in sizes.items()}
    return sizes | {"rounding": sample.total(whole)}


def _size_for(equation: CurveEquation, needed: Floats, d: Design) -> Floats:
    """Return the size at which independent values hold some information."""
    if equation.curve.textbook is None:
        return needed
    plain = replace(equation, curve=SamplingCurve(textbook=equation.curve.textbook))
    size = plain.required(needed, d)
    return where(np.isnan(size) & (needed == needed), np.inf, size)
