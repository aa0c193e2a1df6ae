"""Random values in a graph, drawn anew in each forward pass.

With numbers for parameters `shape` is required, and a size of 0 in it is inferred. With symbols, it
is that of the sample for each element.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from typing import Any as _Any

from graphlab.frontend.namespace import generated
from graphlab.ir.registry import OPS as _OPS
from graphlab.symbol.symbol import Symbol as _Symbol

if TYPE_CHECKING:
    from graphlab._stubs.symbol_random import *


def _sample(kind: str, parameters: list[_Any], shape: _Any, dtype: _Any, options: _Any) -> _Any:
    of_symbols = any(isinstance(x, _Symbol) for x in parameters)
    op = (of_symbols and _OPS.get(f"_sample_{kind}")) or _OPS[f"_random_{kind}"]
    given = {key: x for key, x in {"shape": shape, "dtype": dtype}.items() if x is not None}
    return _Symbol._call(op, *parameters, **given, **options)


def uniform(
    low: _Any = 0, high: _Any = 1, shape: _Any = None, dtype: _Any = None, **options: _Any
) -> _Any:
    """Values spread evenly from `low` up to `high`."""
    return _sample("uniform", [low, high], shape, dtype, options)


def normal(
    loc: _Any = 0, scale: _Any = 1, shape: _Any = None, dtype: _Any = None, **options: _Any
) -> _Any:
    """Gaussian values with the mean `loc` and the standard deviation `scale`."""
    return _sample("normal", [loc, scale], shape, dtype, options)


def randn(*shape: int, **options: _Any) -> _Any:
    """`normal`, with the sizes given one by one."""
    return normal(shape=shape, **options)


def gamma(
    alpha: _Any = 1, beta: _Any = 1, shape: _Any = None, dtype: _Any = None, **options: _Any
) -> _Any:
    """Gamma distributed values with the shape `alpha` and the scale `beta`."""
    return _sample("gamma", [alpha, beta], shape, dtype, options)


def exponential(scale: _Any = 1, shape: _Any = None, dtype: _Any = None, **options: _Any) -> _Any:
    """Exponentially distributed values with the mean `scale`."""
    return _sample("exponential", [1 / scale], shape, dtype, options)


def poisson(lam: _Any = 1, shape: _Any = None, dtype: _Any = None, **options: _Any) -> _Any:
    """Counts with the mean and the variance `lam`."""
    return _sample("poisson", [lam], shape, dtype, options)


def randint(low: int, high: int, shape: _Any = None, dtype: _Any = None, **options: _Any) -> _Any:
    """Integers from `low` up to but not including `high`, by default as int32."""
    return _sample("randint", [low, high], shape, dtype, options)


_OWN = ["exponential", "gamma", "normal", "poisson", "randint", "randn", "uniform"]
__getattr__, __dir__ = generated(globals(), _Symbol, "random.", own=_OWN)
