"""The quick way through an eager call whose arguments are like those of an earlier one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphlab.context import Context
from graphlab.ir.compute import Tensor
from graphlab.ir.recipe import Recipe, recipes
from graphlab.ir.shape_mode import is_np_shape
from graphlab.ndarray import tape

_PLAIN = {int, bool, str, type(None), type, np.dtypes.Float32DType, np.dtypes.Float64DType}
_FLOATS = {float, np.float32, np.float64}
_OPTIONS = {"out", "name", "ctx"}


class Shortcut(NamedTuple):
    """A recipe, and the operands that came from Python numbers, with their positions."""

    recipe: Recipe
    literals: Sequence[tuple[int, Tensor]]
    ctx: Context


def signature(
    kind: type, args: Sequence[Any], kwargs: dict[str, Any], tensors: list[Tensor]
) -> tuple[Any, ...] | None:
    """All that decides what a call does, or None if it is unusual. Collects the arrays' values."""
    key: list[Any] = [kind, is_np_shape(), *kwargs]
    for arg in (*args, *kwargs.values()) if kwargs else args:
        cls = type(arg)
        if cls is kind:
            value, ctx, rewrites = arg._value, arg.context, arg._rewrites
            if not isinstance(value, Tensor) or (rewrites and rewrites[0] != arg._rewrites_seen):
                return None
            key += value.shape, value.dtype, ctx.device_type, ctx.device_id
            tensors.append(value)
        elif cls in _PLAIN or (cls is tuple and all(type(item) is int for item in arg)):
            key += cls, arg
        elif cls in _FLOATS:
            key += cls, arg or repr(arg)  # 0.0 equals -0.0
        else:
            return None
    return tuple(key) if tensors and _OPTIONS.isdisjoint(kwargs) else None


def learn(
    key: tuple[Any, ...], recipe: Recipe, operands: Sequence[Any], args: Sequence[Any], count: int
) -> None:
    """Keep the shortcut for a call with `count` arrays, if its operands are its first arguments."""
    literals = []
    for position, operand in enumerate(operands):
        if position < len(args) and isinstance(args[position], int | float | np.floating):
            literals.append((position, tape.Literal(operand._data)))
        elif position >= len(args) or operand is not args[position]:
            return
    if len(operands) - len(literals) == count:
        recipes[recipe.op].put(key, Shortcut(recipe, literals, recipe.ctx))
