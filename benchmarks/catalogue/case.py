"""One model with one ordinary design."""

from typing import NamedTuple

import numpy as np

from benchmarks.processes import ar1


class Case(NamedTuple):
    """A model, a question and all but one of that question's quantities."""

    name: str
    build: object
    question: str
    design: dict
    #: Whether sizes are whole numbers, so that answers move in steps.
    discrete: bool = False
    takes_dependence: bool = True

    def __str__(self):
        return f"{self.name}.{self.question}"

    @property
    def output(self):
        return "power" if self.question == "power" else "margin"

    @property
    def size(self):
        return max(
            ["nobs", "nobs1", "df_denom", "df_num"], key=lambda name: self.design.get(name, 0)
        )

    def solver(self, **settings):
        return getattr(self.build(**settings), f"solve_{self.question}")

    def complete(self, solve, **changes):
        """Return the design with its power or margin."""
        design = {**self.design, **changes}
        return {**design, self.output: solve(**design)}


_rng = np.random.default_rng(0)
_x, SERIES = ar1(_rng, 2000, 0.6), ar1(_rng, 2000, 0.6)
PAIR = np.column_stack([_x, SERIES])


def cases(model, *arguments, effect=None, margin=True, label="", flags=None, **sizes):
    def build(**settings):
        return model(*arguments, **settings)

    name, design = model.__name__ + label, {"alpha": 0.05, **(sizes or {"nobs": 600})}
    if effect:
        yield Case(name, build, "power", {"effect_size": effect, **design}, **flags or {})
    if margin:
        yield Case(name, build, "precision", design, **flags or {})


DISCRETE, INDEPENDENT = {"discrete": True}, {"takes_dependence": False}
