"""From a typed graph and raw buffers to a program that runs."""

import importlib
from typing import Any

__all__ = ["Executor"]
__dir__ = __all__.copy


def __getattr__(name: str) -> Any:
    """MXNet programs look here for the public class, which wraps this package in NDArrays."""
    if name != "Executor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("graphlab.symbol.executor").Executor
