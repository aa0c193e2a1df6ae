"""Joining and splitting."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphlab.errors import ArgumentError, ArgumentTypeError, ShapeError
from graphlab.frontend.numpy.common import (
    Kind,
    as_array,
    as_operand,
    exported,
    exported_as,
    np_call,
    shape_of,
)
from graphlab.frontend.operand import SCALARS, Operand
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.shape_rules import normalize_axis
from graphlab.ops.creation import ranges
from graphlab.ops.pointwise import promoting
from graphlab.ops.shape import slicing


def _joining(name: str) -> None:
    op = FUNCTIONS[f"np.{name}"]

    @exported_as(f"np.{name}", op.__doc__)
    def function(kind: Kind, arrays: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(arrays, Operand):  # as in NumPy, it is the sequence of its rows
            shape_of(name, arrays)
        if not isinstance(arrays, Iterable) or not (parts := list(arrays)):
            raise ArgumentTypeError(f"np.{name} takes a sequence of at least one array")
        return kind._call(op, parts, *args, **kwargs)


for _name in ("concatenate", "concat", "stack", "vstack", "hstack", "column_stack"):
    _joining(_name)


@exported
def split(kind: Kind, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """So many equal parts of an axis, or its slices between the given indices. They are views."""
    ary, cuts = as_operand(kind, ary), indices_or_sections
    equal = isinstance(cuts, numbers.Integral)
    if not hasattr(ary, "shape"):
        return list(kind._call(slicing.split if equal else slicing.split_at, ary, cuts, axis))
    before, size = (slice(None),) * normalize_axis(axis, ary.ndim), ary.shape[axis]
    if equal:
        if cuts < 1 or size % cuts:
            raise ShapeError(f"np.split: an axis of size {size} does not have {cuts} equal parts")
        cuts = [size // cuts * i for i in range(1, cuts)]
    return [ary[*before, start:stop] for start, stop in zip([0, *cuts], [*cuts, size], strict=True)]


@exported
def unstack(kind: Kind, x: Any, *, axis: int = 0) -> tuple[Any, ...]:
    """The slices along an axis, without that axis."""
    shape_of("unstack", x := as_operand(kind, x))
    return tuple(np_call(kind, "moveaxis", x, axis, 0))


@exported
def diff(
    kind: Kind, a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    """The differences of order n along an axis, to which values may first be added."""
    a = as_operand(kind, a)

    def end(value: Any) -> Any:
        if not isinstance(value, SCALARS):
            return value
        one = kind._call(slicing.slice_axis, a, axis=axis, begin=0, end=1)
        return kind._call(ranges.full_like, one, 0) + value

    parts = [end(part) for part in (prepend, a, append) if part is not None]
    joined = np_call(kind, "concatenate", parts, axis) if len(parts) > 1 and n else a
    return np_call(kind, "diff", joined, n, axis)


@exported
def append(kind: Kind, arr: Any, values: Any, axis: int | None = None) -> Any:
    """`values` joined to the end of an axis; without one, of all elements."""
    parts = [np_call(kind, "ravel", x) if axis is None else x for x in (arr, values)]
    return np_call(kind, "concatenate", parts, axis or 0)


@exported
def block(kind: Kind, arrays: Any) -> Any:
    """One array from nested lists of blocks. The innermost lists are joined along the last axis."""

    def leaves(tree: Any, depth: int) -> list[tuple[Any, int]]:
        if not isinstance(tree, list):
            return [(tree, depth)]
        return [leaf for part in tree for leaf in leaves(part, depth + 1)] or [(None, -1)]

    def join(tree: Any, axis: int) -> Any:
        if isinstance(tree, list):
            return np_call(kind, "concatenate", [join(part, axis + 1) for part in tree], axis)
        x = next(blocks)
        return x.reshape((1,) * (rank - x.ndim) + x.shape)

    parts, depths = zip(*leaves(arrays, 0), strict=True)
    if len(set(depths)) > 1 or depths[0] < 0:
        raise ArgumentError("np.block: the lists must be nested equally deep, and none be empty")
    like = [as_array(kind, x) for x in parts if not isinstance(x, SCALARS)][-1:]
    found = [as_array(kind, kind._operand(promoting.add, x, like)) for x in parts]
    rank, blocks = max(depths[0], *(x.ndim for x in found)), iter(found)
    return join(arrays, -depths[0])


@exported
def delete(kind: Kind, arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Without the given indices or slice of an axis; without one, of all elements."""
    arr = as_array(kind, arr)
    arr, axis = (arr.ravel(), 0) if axis is None else (arr, normalize_axis(axis, arr.ndim))
    return arr.take(np.delete(np.arange(arr.shape[axis]), obj), axis)


@exported
def array_split(kind: Kind, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """`split`, whose parts may differ in size by one."""
    ary, cuts = as_array(kind, ary), indices_or_sections
    if isinstance(cuts, numbers.Integral) and int(cuts) > 0:
        size, longer = divmod(ary.shape[normalize_axis(axis, ary.ndim)], int(cuts))
        cuts = [i * size + min(i, longer) for i in range(1, int(cuts))]
    return split(kind, ary, cuts, axis)


@exported
def vsplit(kind: Kind, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` into rows."""
    return split(kind, ary, indices_or_sections, 0)


@exported
def hsplit(kind: Kind, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` into columns; of a vector, into pieces."""
    return split(kind, ary, indices_or_sections, min(as_array(kind, ary).ndim - 1, 1))
