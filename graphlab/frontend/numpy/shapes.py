"""Reshaping, repeating and broadcasting."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.frontend.numpy.common import (
    Kind,
    as_operand,
    exported,
    exported_as,
    np_call,
    shape_of,
)
from graphlab.frontend.operand import SCALARS, Operand
from graphlab.ops.creation import ranges
from graphlab.ops.index import taking
from graphlab.ops.nn import padding
from graphlab.ops.pointwise import promoting, unary
from graphlab.ops.shape import permuting, repeating, reshaping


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

    @exported_as(f"np.{name}", f"`a` with leading axes of size 1, up to rank {rank}.")
    def function(kind: Kind, a: Any) -> Any:
        shape = shape_of(name, a := as_operand(kind, a))
        return reshape(kind, a, (1,) * (rank - len(shape)) + shape)


_at_least(1)
_at_least(2)


@exported
def roll(kind: Kind, a: Any, shift: Any, axis: Any = None, **options: Any) -> Any:
    """The elements moved along some axes, by default in C order. `shift` may be an array."""
    if isinstance(shift, list | tuple) and any(isinstance(x, Operand) for x in shift):
        shift = np_call(kind, "stack", shift)
    op = taking.roll_by if isinstance(shift, Operand) else permuting.roll
    return kind._call(op, a, shift, axis, **options)


@exported
def pad(
    kind: Kind, array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> Any:
    """`array` with a border: "constant", "edge", "reflect", "symmetric" or "wrap"."""
    widths = np.array(pad_width, object)
    if widths.ndim > 2 or widths.shape[-1:] not in ((), (1,), (2,)):
        raise ArgumentError(f"np.pad: pad_width must be a width or pairs of them, not {pad_width}")
    flat = np.broadcast_to(widths, (*widths.shape[:-1], 2)).ravel().tolist()
    if mode == "constant" and isinstance(constant_values, SCALARS) and constant_values == 0:
        mode = "empty"
    constants = constant_values if mode == "constant" else None
    return kind._call(padding.numpy_pad, array, constants, pad_width=flat, mode=mode)


@exported
def flipud(kind: Kind, m: Any) -> Any:
    """The rows in reverse order."""
    return np_call(kind, "flip", m, 0)


@exported
def fliplr(kind: Kind, m: Any) -> Any:
    """The columns in reverse order."""
    return np_call(kind, "flip", m, 1)


@exported
def ix_(kind: Kind, *args: Any) -> tuple[Any, ...]:
    """Vectors of indices, each along an axis of its own, so that together they index a block."""
    vectors = [as_operand(kind, x) for x in args]
    if any(getattr(x, "dtype", None) == np.bool_ for x in vectors):
        raise ArgumentError("np.ix_ takes indices, not masks: use np.flatnonzero")
    axes = range(len(vectors))
    return tuple(vectors[axis].reshape([-1 if i == axis else 1 for i in axes]) for axis in axes)
