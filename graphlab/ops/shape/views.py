"""The primitives that only look at their input in another way, and their adjoints.

Parameters are literal and complete: axes count from the front, and no size is a special code.
"""

import functools
import math
from typing import Any, cast

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import IndexingError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, library_call, primitive
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, BOOL
from graphlab.ir.graph import Entry
from graphlab.ir.layout import Layout
from graphlab.ir.params import Axes
from graphlab.ir.samples import boolean, sample
from graphlab.ir.shape_rules import inverse_order, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value

SAME_COUNT = "the number of elements must stay the same"

rearrangement = functools.partial(composite, ranks=same_rank, dtypes=ALL_TYPES)
"""Declares a composite that moves elements of any dtype about, and keeps the rank."""


@primitive("_gl_reshape", dtypes=ALL_TYPES, samples=[sample((2, 3, 2), shape=(4, 3))])
def reshape(data: Buffer, *, shape: Shape) -> Buffer:
    """The same elements in C order, under another shape."""
    return data.reshape(shape)


@reshape.shape
def _reshape_shape(solver: Solver, data: Shape, *, shape: Shape) -> Shape:
    solver.equal(math.prod(data), math.prod(shape), SAME_COUNT)
    return shape


reshape.view(lambda layout, *, shape: layout.reshaped(shape))
reshape.gradient("data")(lambda grad, out, data: grad.reshape(data.shape))


@primitive(
    "_gl_transpose", ranks=same_rank, dtypes=ALL_TYPES, samples=[sample((2, 3, 4), axes=(1, 2, 0))]
)
def transpose(data: Buffer, *, axes: Axes) -> Buffer:
    """Axis i of the result is axis `axes[i]` of `data`."""
    return data.transpose(axes)


@transpose.shape
def _transpose_shape(solver: Solver, data: Shape, *, axes: Axes) -> Shape:
    if sorted(axes) != list(range(len(data))):
        raise ShapeError(f"the axes {axes} must list each of the {len(data)} axes once")
    return tuple(data[axis] for axis in axes)


@transpose.view
def _transpose_view(layout: Layout, *, axes: Axes) -> Layout:
    shape, strides = (tuple(items[axis] for axis in axes) for items in layout[:2])
    return Layout(shape, strides, layout.offset)


@transpose.gradient("data")
def _transpose_gradient(grad: Value, out: Value, data: Value, *, axes: Axes) -> Value:
    return grad.transpose(inverse_order(axes))


def last_two_swapped(rank: int) -> Axes:
    """The axes of the transpose that `mT` is."""
    return (*range(rank - 2), rank - 1, rank - 2)


def is_flipped(x: Entry) -> bool:
    """Whether x is `y.mT`."""
    return x.node.op is transpose and x.node.attrs["axes"] == last_two_swapped(x.ndim)


def move_axis(x: Value, source: int, destination: int) -> Value:
    """`numpy.moveaxis` for one axis."""
    axes = list(range(x.ndim))
    axes.insert(normalize_axis(destination, x.ndim), axes.pop(normalize_axis(source, x.ndim)))
    return x.transpose(axes)


def swap_axes(x: Value, first: int, second: int) -> Value:
    """`numpy.swapaxes`."""
    axes = list(range(x.ndim))
    first, second = normalize_axis(first, x.ndim), normalize_axis(second, x.ndim)
    axes[first], axes[second] = second, first
    return x.transpose(axes)


@primitive("_gl_broadcast", dtypes=ALL_TYPES, samples=[sample((3, 1), shape=(2, 3, 4))])
def broadcast(data: Buffer, *, shape: Shape) -> Buffer:
    """`data` repeated along new leading axes and along its axes of size 1."""
    if type(data) is not np.ndarray or not (data.flags.c_contiguous and data.size):
        return np.broadcast_to(data, shape)  # type: ignore[arg-type]
    # NumPy's own function takes five times as long.
    strides = _broadcast_strides(data.shape, shape, data.itemsize)
    view = np.ndarray(cast(Any, shape), data.dtype, data, 0, strides)
    view.setflags(write=False)
    return view


@functools.lru_cache(maxsize=1024)
def _broadcast_strides(source: Any, shape: Shape, itemsize: int) -> tuple[int, ...]:
    layout = broadcast_layout(Layout.dense(source), shape=shape)
    return tuple(stride * itemsize for stride in layout.strides)


def state_broadcast(solver: Solver, small: Shape, large: Shape) -> None:
    """State that one shape broadcasts to another."""
    if len(small) > len(large):
        raise ShapeError(f"rank {len(small)} cannot broadcast to rank {len(large)}")
    for a, b in zip(reversed(small), reversed(large), strict=False):
        solver.stretches(a, b, "a size that is broadcast must be 1 or match its target")


@broadcast.shape
def _broadcast_shape(solver: Solver, data: Shape, *, shape: Shape) -> Shape:
    state_broadcast(solver, data, shape)
    return shape


@broadcast.view
def broadcast_layout(layout: Layout, *, shape: Any) -> Layout:
    """The layout, broadcast to `shape`."""
    strides = [step * (size != 1) for size, step in zip(layout.shape, layout.strides, strict=True)]
    return Layout(shape, (0,) * (len(shape) - len(strides)) + tuple(strides), layout.offset)


broadcast.gradient("data")(lambda grad, out, data: grad.sum_to(data.shape))


def slices_of(start: Any, count: Any, step: Axes) -> tuple[Any, ...]:
    stops = [first + n * stride for first, n, stride in zip(start, count, step, strict=True)]
    ranges = zip(start, stops, step, count, strict=True)
    return (*(slice(a, None if b < 0 else b, c) if n else slice(0) for a, b, c, n in ranges), ...)


def check_window(whole: Shape, start: Shape, count: Shape, step: Axes) -> None:
    if not len(whole) == len(start) == len(count) == len(step) or 0 in step:
        raise ShapeError(f"a slice of rank {len(whole)} takes a start and a step for each axis")
    for size, first, n, stride in zip(whole, start, count, step, strict=True):
        ends = first, first + (n - 1) * stride
        if n and not dims.names_in((size, *ends)) and not 0 <= min(ends) <= max(ends) < size:
            raise IndexingError(f"the indices {ends[0]} to {ends[1]} exceed the size {size}")


@primitive(
    "_gl_slice",
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((5, 4), start=(1, 3), count=(2, 4), step=(2, -1))],
)
def window(data: Buffer, *, start: Shape, count: Shape, step: Axes) -> Buffer:
    """On each axis, `count` elements from `start` on, `step` apart."""
    return data[slices_of(start, count, step)]


@window.shape
def _window_shape(solver: Solver, data: Shape, *, start: Shape, count: Shape, step: Axes) -> Shape:
    check_window(data, start, count, step)
    return count


@window.view
def _window_view(layout: Layout, *, start: Any, count: Any, step: Axes) -> Layout:
    offset = layout.offset + sum(a * b for a, b in zip(start, layout.strides, strict=True))
    return Layout(count, tuple(a * b for a, b in zip(step, layout.strides, strict=True)), offset)


@window.gradient("data")
def _window_gradient(grad: Value, out: Value, data: Value, *, start: Shape, step: Axes) -> Value:
    return embed(grad, shape=data.shape, start=start, step=step)


@library_call(
    "_gl_embed",
    flops="0",
    ranks=same_rank,
    dtypes=ALL_TYPES,
    accumulates=True,
    samples=[sample((2, 4), shape=(5, 4), start=(1, 3), step=(2, -1))],
)
def embed(
    lib: Library, out: Buffer, data: Buffer, *, shape: Shape, start: Shape, step: Axes
) -> None:
    """Zeros of `shape`, with `data` as the slice that has this `start` and `step`."""
    part = out[slices_of(start, data.shape, step)]
    if lib.accumulate:
        lib.map(np.add, part, part, data)
    else:
        lib.fill(out, 0)
        lib.copy(data, part)


@embed.shape
def _embed_shape(solver: Solver, data: Shape, *, shape: Shape, start: Shape, step: Axes) -> Shape:
    check_window(shape, start, data, step)
    return shape


@embed.gradient("data")
def _embed_gradient(grad: Value, out: Value, data: Value, *, start: Shape, step: Axes) -> Value:
    return window(grad, start=start, count=data.shape, step=step)


def replace_axis(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """The shape with any number of sizes in place of one."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def narrow(x: Value, axis: int, start: Size, count: Size) -> Value:
    """`count` consecutive elements along one axis."""
    starts = replace_axis((0,) * x.ndim, axis, start)
    return window(x, start=starts, count=replace_axis(x.shape, axis, count), step=(1,) * x.ndim)


def widen(x: Value, axis: int, start: Size, size: Size) -> Value:
    """The adjoint of `narrow`: `x` from `start` on, in an axis of zeros."""
    if size == x.shape[axis]:
        return x
    starts = replace_axis((0,) * x.ndim, axis, start)
    return embed(x, shape=replace_axis(x.shape, axis, size), start=starts, step=(1,) * x.ndim)


@primitive("_gl_toeplitz", dtypes=[BOOL], constant=True, samples=[sample(boolean((7,)), rows=3)])
def toeplitz(data: Buffer, *, rows: Size) -> Buffer:
    """The matrix whose element (i, j) is `data[rows - i + j]`."""
    return _toeplitz_view(Layout.dense(data.shape), rows=rows).view(data.copy(), data.dtype)


@toeplitz.shape
def _toeplitz_shape(solver: Solver, data: Shape, *, rows: Size) -> Shape:
    if len(data) != 1:
        raise ShapeError("data must be a vector")
    return rows, data[0] - rows


@toeplitz.view
def _toeplitz_view(layout: Layout, *, rows: Any) -> Layout:
    (length,), (stride,), offset = layout
    return Layout((rows, length - rows), (-stride, stride), offset + rows * stride)


def along(data: Value, axis: int | None) -> tuple[Value, int]:
    """The array and the axis to work on, where None means all elements in C order."""
    if axis is None:
        return data.reshape((data.size,)), 0
    return data, normalize_axis(axis, data.ndim)


def flip(x: Value, *axes: int) -> Value:
    """The order along some axes reversed. By default that is the last one."""
    axes = axes or (x.ndim - 1,)
    start = tuple(size - 1 if i in axes and size != 0 else 0 for i, size in enumerate(x.shape))
    step = tuple(-1 if i in axes else 1 for i in range(x.ndim))
    return window(x, start=start, count=x.shape, step=step)
