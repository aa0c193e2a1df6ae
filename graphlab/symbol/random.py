"""Random values in a graph, drawn anew in each forward pass.

With numbers for parameters `shape` is required, and a size of 0 in it is inferred. With symbols, it
is that of the sample for each element.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from typing import Any as _Any

from graphlab.frontend.distributions import sampler as _sampler
from graphlab.frontend.namespace import generated
from graphlab.ir.registry import OPS as _OPS
from graphlab.symbol.symbol import Symbol as _Symbol

if TYPE_CHECKING:
    from graphlab._stubs.symbol_random import *


def _sample(
    kind: str, parameters: list[_Any], shape: _Any = None, dtype: _Any = None, **options: _Any
) -> _Any:
    if kind == "exponential":  # whose op takes the rate
        parameters = [1 / scale for scale in parameters]
    of_symbols = any(isinstance(x, _Symbol) for x in parameters)
    op = (of_symbols and _OPS.get(f"_sample_{kind}")) or _OPS[f"_random_{kind}"]
    given = {key: x for key, x in {"shape": shape, "dtype": dtype}.items() if x is not None}
    return _Symbol._call(op, *parameters, **given, **options)


def randn(*shape: int, **options: _Any) -> _Any:
    """`normal`, with the sizes given one by one."""
    return _SAMPLERS["normal"](shape=shape, **options)


_KINDS = ("exponential", "gamma", "normal", "poisson", "randint", "uniform")
_SAMPLERS = {kind: _sampler(kind, _sample) for kind in _KINDS}
globals().update(_SAMPLERS)
__getattr__, __dir__ = generated(globals(), _Symbol, "random.", own=[*_KINDS, "randn"])
