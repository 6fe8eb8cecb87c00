"""How much data do I need? Sample size and power for statsmodels."""

import lazy_loader

__version__ = "0.4.3"
# The public names are listed in __init__.pyi. Each module loads at its first use, to start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
