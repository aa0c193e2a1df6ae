"""The ops of `mx.np` that rearrange, join and split axes."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, DType, Promoting
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import normalize_axes, normalize_axis, same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.elementwise.unary import at_least_float32
from graphlab.ops.index.gather import along
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape import joining
from graphlab.ops.shape.reshaping import fill_in_size, one_more_axis, squeezed_shape
from graphlab.ops.shape.slicing import part_names, sliced
from graphlab.ops.shape.views import move_axis, narrow, replace_axis, swap_axes

_PERMUTING: dict[str, Any] = {"ranks": same_rank, "dtypes": ALL_TYPES}


def _reshape_shape(solver: Solver, a: Shape, *, newshape: Shape) -> Shape:
    return fill_in_size(solver, newshape, math.prod(a))


@composite(
    "_np_reshape",
    shape=_reshape_shape,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), newshape=(-1, 2), order="F"), sample((1, 1), newshape=())],
)
def reshape(a: Value, *, newshape: Shape, order: Literal["C", "F"] = "C") -> Value:
    """The same elements under a shape in which one size may be -1."""
    shape = _reshape_shape(Checker(), a.shape, newshape=newshape)
    if order == "C":
        return a.reshape(shape)
    return a.transpose(range(a.ndim)[::-1]).reshape(shape[::-1]).transpose(range(len(shape))[::-1])


@composite("_npi_ravel", dtypes=ALL_TYPES, samples=[sample((2, 3))])
def ravel(a: Value, *, order: Literal["C", "F"] = "C") -> Value:
    """All elements in one vector."""
    return reshape(a, newshape=(a.size,), order=order)


@composite("_npi_swapaxes", samples=[sample((2, 3, 4), axis1=0, axis2=-1)], **_PERMUTING)
def swapaxes(a: Value, *, axis1: int, axis2: int) -> Value:
    """Two axes exchanged."""
    return swap_axes(a, axis1, axis2)


@composite("_npi_matrix_transpose", samples=[sample((2, 3, 4))], **_PERMUTING)
def matrix_transpose(x: Value) -> Value:
    """The last two axes exchanged."""
    return swap_axes(x, -2, -1)


@composite(
    "_np_moveaxis", samples=[sample((2, 3, 4), source=(0, 1), destination=(-1, 0))], **_PERMUTING
)
def moveaxis(a: Value, *, source: Axes, destination: Axes) -> Value:
    """Some axes in new places. The others keep their order."""
    if len(source) != len(destination):
        raise ArgumentError(f"source {source} and destination {destination} must be equally long")
    moved = dict(
        zip(*(normalize_axes(axes, a.ndim) for axes in (destination, source)), strict=True)
    )
    rest = (axis for axis in range(a.ndim) if axis not in moved.values())
    return a.transpose([moved[place] if place in moved else next(rest) for place in range(a.ndim)])


@composite("_npi_expand_dims", dtypes=ALL_TYPES, samples=[sample((2, 3), axis=(0, -1))])
def expand_dims(a: Value, *, axis: Axes = (0,)) -> Value:
    """New axes of size 1, at the given places in the result."""
    rank, sizes = a.ndim + len(axis), iter(a.shape)
    new = normalize_axes(axis, rank)
    return a.reshape(tuple(1 if place in new else next(sizes) for place in range(rank)))


@composite(
    "_np_squeeze", shape=squeezed_shape, dtypes=ALL_TYPES, samples=[sample((2, 1, 1), axis=(1, -1))]
)
def squeeze(a: Value, *, axis: Axes | None = None) -> Value:
    """Without the given axes, which have size 1; by default without all such axes."""
    return a.reshape(squeezed_shape(Checker(), a.shape, axis=axis))


@composite("_np_broadcast_to", dtypes=ALL_TYPES, samples=[sample((3, 1), shape=(2, 3, 2))])
def broadcast_to(array: Value, *, shape: Shape) -> Value:
    """`array` repeated along new leading axes and along its axes of size 1."""
    return array.broadcast_to(shape)


@composite(
    "_np_roll",
    samples=[sample((2, 3), shift=4), sample((2, 3), shift=(1, -1), axis=(0, 1))],
    **_PERMUTING,
)
def roll(a: Value, *, shift: Axes, axis: Axes | None = None) -> Value:
    """The elements moved along some axes, by default in C order. What falls off comes round."""
    x, axes = (ravel(a), (0,)) if axis is None else (a, axis)
    if len(shift) != len(axes) and 1 not in (len(shift), len(axes)):
        raise ArgumentError(f"shift {shift} and axis {axis} must be equally long")
    for steps, line in np.broadcast(shift, axes):
        line = normalize_axis(int(line), x.ndim)
        if (size := x.shape[line]) != 0:
            cut = -int(steps) % size
            x = joining.concat(narrow(x, line, cut, size - cut), narrow(x, line, 0, cut), dim=line)
    return x.reshape(a.shape)


def _joined_type(*dtypes: DType, **_: Any) -> DType:
    return np.result_type(*dtypes)


def _promoted(arrays: tuple[Value, ...]) -> list[Value]:
    dtype = _joined_type(*{array.dtype for array in arrays})
    return [array.astype(dtype) for array in arrays]


_JOINING: dict[str, Any] = {"dtypes": Promoting(_joined_type)}


@composite(
    "_npi_concatenate",
    paths=["np.concatenate", "np.concat"],
    ranks=lambda ranks, *, axis: ranks if axis is None else same_rank(ranks),
    samples=[sample((2, 3), (1, 3)), sample((2, 3), (2,), axis=None)],
    **_JOINING,
)
def concatenate(*data: Value, axis: int | None = 0) -> Value:
    """A sequence of arrays joined along an axis; with None, all their elements."""
    return joining.concat(*[along(x, axis)[0] for x in _promoted(data)], dim=axis or 0)


@composite("_npi_stack", ranks=one_more_axis, samples=[sample((2, 3), (2, 3), axis=1)], **_JOINING)
def stack(*data: Value, axis: int = 0) -> Value:
    """A sequence of arrays of one shape, joined along a new axis."""
    return joining.stack(*_promoted(data), axis=axis)


def _stacking(name: str, padded: Callable[[Value], Shape], axis: int) -> None:
    @composite(f"_npi_{name}", doc=f"NumPy's `{name}`.", samples=[sample((3,), (3,))], **_JOINING)
    def body(*data: Value) -> Value:
        parts = [x.reshape(padded(x)) for x in data]
        return concatenate(*parts, axis=min(axis, parts[0].ndim - 1))


_stacking("vstack", lambda x: (1,) * (2 - x.ndim) + x.shape, 0)
_stacking("hstack", lambda x: x.shape or (1,), 1)
_stacking("column_stack", lambda x: x.shape + (1,) * (2 - x.ndim), 1)


@composite(
    "_gl_split_at",
    outputs=lambda *, indices: part_names(num_outputs=len(indices) + 1),
    samples=[sample((2, 5), indices=(1, -2), axis=1)],
    **_PERMUTING,
)
def split_at(ary: Value, *, indices: tuple[Size, ...], axis: int = 0) -> list[Value]:
    """The slices of an axis between the given indices."""
    before = [slice(None)] * normalize_axis(axis, ary.ndim)
    ends = itertools.pairwise([None, *indices, None])
    return [sliced(ary, [*before, slice(*pair)]) for pair in ends]


@composite("_npi_vecdot", samples=[sample((2, 3), (3,))], **_JOINING)
def vecdot(x1: Value, x2: Value, *, axis: int = -1) -> Value:
    """The sum of conj(x1) * x2 along an axis. The other axes broadcast."""
    a, b = (move_axis(x, axis, -1) for x in _promoted((x1, x2)))
    return sum_along(at_least_float32(a).conj() * at_least_float32(b), -1).astype(a.dtype)


@vecdot.shape
def _vecdot_shape(solver: Solver, x1: Shape, x2: Shape, *, axis: int) -> Shape:
    if not x1 or not x2:
        raise ShapeError("the operands cannot be 0-d")
    first, second = normalize_axis(axis, len(x1)), normalize_axis(axis, len(x2))
    solver.equal(x1[first], x2[second], "the lengths of the vectors must match")
    return solver.broadcast(replace_axis(x1, first), replace_axis(x2, second))
