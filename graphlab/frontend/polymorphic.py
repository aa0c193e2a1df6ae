"""Functions that choose an op by the kind of their arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.frontend.operand import POLYMORPHIC, SCALARS, Operand, split_v2
from graphlab.ops.creation import filled
from graphlab.ops.pointwise import binary, compare
from graphlab.ops.shape import permuting


def _moveaxis(kind: type[Operand], tensor: Any, source: Any, destination: Any) -> Any:
    """Some axes in new places. The others keep their order."""
    return kind._call(permuting.moveaxis, tensor, source, destination)


def _full(kind: type[Operand], shape: Any, val: Any, dtype: Any = None, **options: Any) -> Any:
    """An array in which every element is `val`."""
    return kind._call(filled.full, shape, val, dtype, **options)


def _arithmetic(family: binary.Family, name: str) -> Callable[..., Any]:
    def function(kind: type[Operand], lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, SCALARS) and isinstance(rhs, SCALARS):
            return getattr(np, name)(lhs, rhs).item()
        if isinstance(rhs, SCALARS):
            return kind._call(family.with_scalar, lhs, scalar=rhs)
        if isinstance(lhs, SCALARS):
            return kind._call(family.after_scalar, rhs, scalar=lhs)
        return kind._binary(family, lhs, rhs)

    function.__doc__ = f"NumPy's `{name}` of operands that broadcast. Either may be a number."
    return function


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: _arithmetic(family, name.replace("lesser", "less"))
        for name, family in compare.FAMILIES.items()
    },
    "moveaxis": _moveaxis,
    "full": _full,
    "split_v2": split_v2,
    "modulo": _arithmetic(binary.remainder, "remainder"),
    "hypot": _arithmetic(binary.hypot, "hypot"),
    "true_divide": _arithmetic(binary.divide, "divide"),
    "pow": _arithmetic(binary.power, "power"),
    **{
        name: _arithmetic(getattr(binary, name), name)
        for name in ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum")
    },
}
for _path, _function in _FUNCTIONS.items():
    POLYMORPHIC[_path] = _function
