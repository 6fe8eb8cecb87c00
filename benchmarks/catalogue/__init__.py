"""Every model with an ordinary design for each of its questions.

The contract tests and the speed benchmark both run over this list, to which each module of the
folder adds its `CASES`.
"""

from importlib import import_module
from pkgutil import iter_modules

CASES = [
    case
    for module in iter_modules(__path__)
    for case in getattr(import_module(f"{__name__}.{module.name}"), "CASES", [])
]
