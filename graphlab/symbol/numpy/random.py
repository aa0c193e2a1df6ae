"""NumPy's random values in a graph, drawn anew in each forward pass."""

from __future__ import annotations

from typing import Any

from graphlab.ir.registry import OPS
from graphlab.symbol.symbol import NumpySymbol, Symbol

__all__ = ["exponential", "gamma", "normal", "rand", "randint", "randn", "uniform"]


def _sample(kind: str, size: Any, options: dict[str, Any], **parameters: Any) -> Any:
    symbols = [x for x in parameters.values() if isinstance(x, Symbol)]
    numbers = {name: None if isinstance(x, Symbol) else x for name, x in parameters.items()}
    return NumpySymbol._call(OPS[f"_npi_{kind}"], *symbols, size=size, **numbers, **options)


def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, **options: Any) -> Any:
    """Gaussian values. Gradients reach `loc` and `scale`."""
    return _sample("normal", size, options, loc=loc, scale=scale)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, **options: Any) -> Any:
    """Values spread evenly from `low` up to `high`."""
    return _sample("uniform", size, options, low=low, high=high)


def exponential(scale: Any = 1.0, size: Any = None, **options: Any) -> Any:
    """Waiting times whose mean is `scale`."""
    return _sample("exponential", size, options, scale=scale)


def gamma(shape: Any, scale: Any = 1.0, size: Any = None, **options: Any) -> Any:
    """Values of the gamma distribution."""
    return _sample("gamma", size, options, shape=shape, scale=scale)


def rand(*size: int, **options: Any) -> Any:
    """`uniform`, with the sizes given one by one."""
    return uniform(size=size, **options)


def randn(*size: int, **options: Any) -> Any:
    """`normal`, with the sizes given one by one."""
    return normal(size=size, **options)


def randint(low: int, high: int | None = None, size: Any = None, dtype: Any = "int64") -> Any:
    """Integers from `low` up to `high`, or from 0 up to `low`."""
    low, high = (0, low) if high is None else (low, high)
    drawn = NumpySymbol._call(OPS["_random_randint"], low, high, size or 1, dtype)
    return drawn if size else drawn.reshape(())
