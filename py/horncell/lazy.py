"""Heavy libraries, imported when first used: `from horncell.lazy import pl`.

A module that names their types in annotations needs `from __future__ import annotations`.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["np", "pl", "scipy"]


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    import scipy
else:
    np = _Module("numpy")
    pl = _Module("polars")
    scipy = _Module("scipy")
