"""The primitives of max pooling. Backward needs only the place of each window's maximum."""

import functools
import math
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.blas.direct import Direct, Geometry, Slide
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, library_call
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS, INT32, DType, common_dtype
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import integer_range, scalar_like
from graphlab.ops.nn.padding import bordered
from graphlab.ops.nn.windows import Windows, windows
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.reduce.totals import reduce_max, reduce_min, reduce_sum

_TAPS_AT_ONCE = 9
"""In one loop. On a GPU each loop is a launch."""
_SAMPLE_STEPS: dict[str, Any] = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0)}


def padded_windows(
    data: Value, value: float, *, size: Shape, kernel: Axes, stride: Axes, pad: Axes
) -> Value:
    """The view (batch, channels, *kernel, *size) of the images, with `value` around them."""
    extent = Windows(kernel, size, stride, (1,) * len(size)).extent
    axes = zip(extent, pad, data.shape[2:], strict=True)
    after = tuple(dims.maximum(0, reach - before - n) for reach, before, n in axes)
    return windows(bordered(data, pad, after, value), kernel=kernel, count=size, stride=stride)


def _flat_indices(data: Value, axes: Axes) -> Value:
    shape = tuple(size if axis in axes else 1 for axis, size in enumerate(data.shape))
    return integer_range(start=0, stop=math.prod(shape)).astype(INT32).reshape(shape)


@composite(
    "_gl_first_max", ranks=same_rank, dtypes=FLOATS, samples=[sample((2, 3, 4), axes=(1, 2))]
)
def first_max(data: Value, *, axes: Axes) -> Value:
    """The maximum over `axes`. Of elements that tie, the first gets all of the gradient."""
    return reduce_max(data, axes=axes)


def first_place(data: Value, maxima: Value, axes: Axes) -> Value:
    """The flat index over `axes` of the first maximum, or of the first NaN."""
    place, is_maximal = _flat_indices(data, axes), data.equal(maxima) | data.not_equal(data)
    beyond = scalar_like(place, value=place.size)
    return reduce_min(where(is_maximal, place, beyond), axes=axes)


@first_max.gradient("data")
def _first_max_gradient(grad: Value, out: Value, data: Value, *, axes: Axes) -> Value:
    return mask(_flat_indices(data, axes).equal(first_place(data, out, axes)), grad)


def _resized(
    solver: Solver, data: Shape, *, size: Shape, kernel: Axes, stride: Axes, pad: Axes
) -> Shape:
    if {len(data) - 2, len(kernel), len(stride), len(pad)} != {len(size)} or not size:
        raise ShapeError("the data and the parameters must agree on the spatial axes")
    if min(*kernel, *stride) < 1 or min(pad) < 0:
        raise ShapeError("kernel and stride must be positive, and pad not negative")
    return (*data[:2], *size)


def _padded(
    lib: Library, images: Buffer, grid: Windows, pad: Axes, value: float
) -> tuple[Any, Any]:
    """Scratch space that holds `value` and all the windows, and the part for the images."""
    ends = [before + n for before, n in zip(pad, images.shape[2:], strict=True)]
    padded = lib.scratch((*images.shape[:2], *map(max, ends, grid.extent)), images.dtype)
    lib.fill(padded, value)
    return padded, padded[(..., *map(slice, pad, ends))]


def _taps(grid: Windows, images: Buffer) -> list[Buffer]:
    view = grid.view(images)
    return [view[(slice(None), slice(None), *tap)] for tap in np.ndindex(grid.kernel)]


def _later_place(index: int, x: Any, best: Any, place: Any) -> Any:
    loses = np.logical_or(np.less_equal(x, best), np.isnan(best))
    return np.where(loses, place, INT32.type(index))


def _first_maximum(best: Any, *others: Any) -> tuple[Any, Any]:
    place: Any = INT32.type(0)
    for index, x in enumerate(others, start=1):
        place, best = _later_place(index, x, best, place), np.maximum(best, x)
    return best, place


def _add_where(index: int, total: Any, x: Any, place: Any) -> Any:
    return total + np.where(np.equal(place, index), x, 0)


def _max_types(data: DType, **_: Any) -> list[DType]:
    return [common_dtype([data], FLOATS), INT32]


def _route_type(data: DType, places: DType, **_: Any) -> DType:
    common_dtype([places], [INT32])
    return common_dtype([data], FLOATS)


@library_call(
    "_gl_window_max",
    outputs=["maxima", "places"],
    shape=lambda *shapes, **attrs: [_resized(*shapes, **attrs)] * 2,
    ranks=same_rank,
    dtypes=_max_types,
    flops=lambda out, data, *, kernel: out[0].size * math.prod(kernel),
    samples=[sample((2, 2, 4, 3), size=(2, 2), **_SAMPLE_STEPS)],
)
def window_max(
    lib: Library, out: Buffer, data: Buffer, *, size: Shape, kernel: Axes, stride: Axes, pad: Axes
) -> None:
    """The maxima of `size` windows over data padded with -inf, and their flat indices in them."""
    (maxima, places), ones = out, (1,) * len(size)
    geometry, grid = Geometry(kernel, stride, ones, pad), Windows(kernel, size, stride, ones)
    if not maxima.size:
        return
    if isinstance(lib, Direct) and geometry.suits(data, maxima):
        lib.slide(Slide.MAXIMUM, geometry, lib.planar(data), maxima, places)
        return
    if any(pad) or any(np.greater(grid.extent, data.shape[2:])):
        padded, inside = _padded(lib, data, grid, pad, -math.inf)
        lib.copy(data, inside)
        data = padded
    taps = _taps(grid, data)
    lib.map(_first_maximum, (maxima, places), *taps[:_TAPS_AT_ONCE])
    for index, x in enumerate(taps[_TAPS_AT_ONCE:], start=_TAPS_AT_ONCE):
        lib.map(functools.partial(_later_place, index), places, x, maxima, places)
        lib.map(np.maximum, maxima, maxima, x)


@window_max.gradients
def _window_max_gradients(
    needed: tuple[bool, ...], grads: Any, outs: Any, data: Value, **attrs: Any
) -> list[Value | None]:
    if grads[0] is None:
        return [None]
    return [route(grads[0], outs[1], **attrs | {"size": data.shape[2:]})]


def _route_shape(solver: Solver, data: Shape, places: Shape, **attrs: Any) -> Shape:
    solver.equal_shapes(data, places, "the shape of data must match that of places")
    return _resized(solver, data, **attrs)


@library_call(
    "_gl_route",
    shape=_route_shape,
    ranks=same_rank,
    dtypes=_route_type,
    flops=lambda out, data, places: data.size,
    samples=[
        sample((1, 1, 2, 2), integer(0, 6, (1, 1, 2, 2), INT32), size=(4, 3), **_SAMPLE_STEPS)
    ],
)
def route(
    lib: Library,
    out: Buffer,
    data: Buffer,
    places: Buffer,
    *,
    size: Shape,
    kernel: Axes,
    stride: Axes,
    pad: Axes,
) -> None:
    """Images of this `size`, with each element of `data` added at its place in its window."""
    ones = (1,) * len(size)
    geometry = Geometry(kernel, stride, ones, pad)
    if not data.size:
        lib.fill(out, 0)
    elif isinstance(lib, Direct) and geometry.suits(data, out):
        lib.slide(Slide.ROUTE, geometry, lib.planar(data), out, lib.planar(places))
    else:
        grid = Windows(kernel, data.shape[2:], stride, ones)
        padded, inside = _padded(lib, out, grid, pad, 0)
        for index, total in enumerate(_taps(grid, padded)):
            lib.map(functools.partial(_add_where, index), total, total, data, places)
        lib.copy(inside, out)


@route.gradient("data")
def _route_gradient(grad: Value, out: Value, data: Value, places: Value, **attrs: Any) -> Value:
    attrs["size"] = data.shape[2:]
    parts = padded_windows(grad, 0.0, **attrs)
    axes = tuple(range(2, data.ndim))
    chosen = places.reshape((*data.shape[:2], *[1] * len(axes), *data.shape[2:]))
    return reduce_sum(mask(_flat_indices(parts, axes).equal(chosen), parts), axes=axes).reshape(
        data.shape
    )
