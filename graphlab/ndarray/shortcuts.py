"""The quick way through an eager call whose arguments are like those of an earlier one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.context import Context, current_context
from graphlab.ir.compute import Tensor
from graphlab.ir.recipe import Recipe, recipes
from graphlab.ir.shape_mode import numpy_shapes
from graphlab.ndarray import tape

_PLAIN = {int, bool, str, type(None), type, np.dtypes.Float32DType, np.dtypes.Float64DType}
_SIZES = {int, type(None)}
_FLOATS = {float, np.float32, np.float64}
_OPTIONS = {"out", "name"}
_MAX_LISTED = 64


class Shortcut(NamedTuple):
    """A recipe, and the operands that came from Python numbers, with their positions."""

    recipe: Recipe
    literals: Sequence[tuple[int, Tensor]]
    ctx: Context
    run_one: Callable[[list[Tensor]], Tensor] | None


def signature(
    kind: type, args: Sequence[Any], kwargs: dict[str, Any], tensors: list[Tensor]
) -> tuple[Any, ...] | None:
    """All that decides what a call does, or None if it is unusual. Collects the arrays' values."""
    key: list[Any] = [kind, numpy_shapes.get()]
    if kwargs:
        if not _OPTIONS.isdisjoint(kwargs):
            return None
        key += kwargs
        args = *args, *kwargs.values()
    for arg in args:
        if (cls := type(arg)) is kind:
            value, ctx = arg._value, arg.context
            if not isinstance(value, Tensor):
                return None
            if arg._rewrites and arg._rewrites[0] != arg._rewrites_seen:
                return None
            key += value.shape, value.dtype, ctx.device_type, ctx.device_id
            tensors.append(value)
        elif cls in _PLAIN or (cls is tuple and _holds_sizes(arg)):
            key += cls, arg
        elif cls in _FLOATS:
            key += cls, arg or repr(arg)  # 0.0 equals -0.0
        elif cls is list and len(arg) <= _MAX_LISTED and {kind, int}.issuperset(map(type, arg)):
            if not (items := signature(kind, arg, {}, tensors)):
                return None
            key += cls, items
        elif cls is Context:
            key += cls, arg.device_type, arg.device_id
        else:
            return None
    if not tensors:
        ctx = current_context()
        key += ctx.device_type, ctx.device_id
    return tuple(key)


def _holds_sizes(items: tuple[Any, ...]) -> bool:
    """Whether it is like a shape or an encoded index."""
    return _SIZES.issuperset(map(type, items)) or all(
        _SIZES.issuperset(map(type, item if type(item) is tuple else [item])) for item in items
    )


def learn(
    key: tuple[Any, ...],
    recipe: Recipe,
    operands: Sequence[Any],
    args: Sequence[Any],
    tensors: Sequence[Tensor],
) -> None:
    """Keep the shortcut if the operands are the call's `tensors` in their order, and numbers."""
    literals, rest = [], list(tensors)
    for position, operand in enumerate(operands):
        if position < len(args) and operand is args[position]:
            rest.pop(0)
        elif rest and operand._value is rest[0] and tensors.count(rest[0]) == 1:
            rest.pop(0)  # by keyword or in a list, where a repeated array would hide the order
        elif position < len(args) and isinstance(args[position], int | float | np.floating):
            literals.append((position, tape.Literal(operand._data)))
        else:
            return
    if not rest:
        recipes[recipe.op].put(key, Shortcut(recipe, literals, recipe.ctx, tape.runner(recipe)))
