"""Reshaping, repeating and broadcasting."""

from __future__ import annotations

import functools
from typing import Any

from graphlab.frontend.numpy.common import (
    NUMPY_FUNCTIONS,
    Kind,
    as_operand,
    exported,
    np_call,
    shape_of,
)
from graphlab.ops.creation import ranges
from graphlab.ops.pointwise import promoting, unary
from graphlab.ops.shape import repeating, reshaping


@exported
def reshape(
    kind: Kind,
    a: Any,
    newshape: Any = None,
    order: str = "C",
    *,
    shape: Any = None,
    copy: bool | None = None,
    **options: Any,
) -> Any:
    """The same elements under a shape in which one size may be -1. A view if that is possible."""
    call = functools.partial(kind._call, reshaping.numpy_reshape)
    call = call if copy else kind._function(reshaping.numpy_reshape)  # type: ignore[assignment]
    return call(a, shape if newshape is None else newshape, order, **options)


@exported
def copy(kind: Kind, a: Any) -> Any:
    """The elements in memory of their own."""
    return kind._call(unary.copy, a)


@exported
def repeat(kind: Kind, a: Any, repeats: Any, axis: int | None = None, **options: Any) -> Any:
    """Each element along an axis `repeats` times: one count for all, or one for each."""
    counts = repeats.tolist() if hasattr(repeats, "tolist") else repeats
    return kind._call(repeating.repeat, a, counts, axis, **options)


@exported
def broadcast_arrays(kind: Kind, *arrays: Any) -> list[Any]:
    """The arrays, each broadcast to their common shape."""
    operands = [as_operand(kind, x) for x in arrays]
    if not operands:
        return []
    flags = [kind._call(ranges.full_like, x, 0, bool) for x in operands]
    common = functools.reduce(functools.partial(kind._call, promoting.add), flags)
    if hasattr(common, "shape"):
        return [np_call(kind, "broadcast_to", x, common.shape) for x in operands]
    return [kind._call(repeating.broadcast_like, x, common) for x in operands]


def _at_least(rank: int) -> None:
    name = f"atleast_{rank}d"

    def function(kind: Kind, a: Any) -> Any:
        shape = shape_of(name, a := as_operand(kind, a))
        return reshape(kind, a, (1,) * (rank - len(shape)) + shape)

    function.__doc__ = f"`a` with leading axes of size 1, up to rank {rank}."
    NUMPY_FUNCTIONS[f"np.{name}"] = function


_at_least(1)
_at_least(2)
