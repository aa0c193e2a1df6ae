"""The kernels of convolution.

With images x, filters w and features y, the sum of y[n, f, i] w[f, c, k] x[n, c, j] over
j = i * stride + k * dilate - pad is linear in each of the three. Its derivative by each is one
primitive here, so their gradients of any order are made of one another. Each copies the windows
of a few images at a time into the columns of a matrix, and calls gemm; `direct` has the faster
kernels for the native back end.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from graphlab.blas import Library
from graphlab.blas.direct import Direct, Geometry
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import library_call
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.nn import direct, winograd
from graphlab.ops.nn.windows import Windows


class _Workspace:
    """The buffers through which a batch passes, chunk by chunk."""

    def __init__(
        self, lib: Library, x: Buffer, w: Buffer, y: Buffer, stride: Axes, dilate: Axes, pad: Any
    ) -> None:
        self.lib, self.x = lib, x
        self.windows = Windows(w.shape[2:], y.shape[2:], stride, dilate)
        self.parts_shape = (x.shape[1], *w.shape[2:], *y.shape[2:])
        column_bytes = math.prod(self.parts_shape) * x.itemsize
        self.step = min(len(x), max(1, lib.chunk_bytes // column_bytes))
        ends = [before + size for before, size in zip(pad, x.shape[2:], strict=True)]
        self.inside = (..., *map(slice, pad, ends))
        self.padded_size = tuple(map(max, ends, self.windows.extent))
        self._buffers: dict[str, Buffer] = {}

    def chunks(self) -> Iterator[slice]:
        return (slice(start, start + self.step) for start in range(0, len(self.x), self.step))

    def buffer(self, role: str, shape: tuple[int, ...]) -> Buffer:
        """An array in C order. Every chunk gets the memory of the first, which is the largest."""
        if role not in self._buffers:
            self._buffers[role] = self.lib.scratch((math.prod(shape),), self.x.dtype)
        return self._buffers[role][: math.prod(shape)].reshape(shape)

    def packed(self, role: str, array: Buffer, *shape: int) -> Buffer:
        """An input under another shape. NumPy's own copy would not be recorded as a native call."""
        if not array.flags.c_contiguous:
            self.lib.copy(array, array := self.buffer(role, array.shape))
        return array.reshape(shape)

    def padded(self, images: Buffer) -> Buffer:
        return self.buffer("padded", (*images.shape[:2], *self.padded_size))

    def unfolded(self, images: Buffer) -> Buffer:
        """The windows of the padded images."""
        if self.padded_size == images.shape[2:]:
            return self.windows.view(images)
        if "padded" not in self._buffers:  # the border then stays zero
            self.lib.fill(self.padded(images), 0)
        self.lib.copy(images, self.padded(images)[self.inside])
        return self.windows.view(self.padded(images))


def _features(space: _Workspace, x: Buffer, w: Buffer, y: Buffer, groups: int) -> None:
    W = space.packed("filters", w, groups, len(w) // groups, -1)
    for chunk in space.chunks():
        batch = len(x[chunk]), groups
        X = space.packed("columns", space.unfolded(x[chunk]), *batch, W.shape[2], -1)
        space.lib.gemm(W, X, y[chunk].reshape(*batch, W.shape[1], -1), alpha=1, beta=0)


def _images(space: _Workspace, x: Buffer, w: Buffer, y: Buffer, groups: int) -> None:
    W = space.packed("filters", w, groups, len(w) // groups, -1).swapaxes(1, 2)
    for chunk in space.chunks():
        images, count = x[chunk], len(x[chunk])
        Y = space.packed("features", y[chunk], count, groups, W.shape[2], -1)
        parts = space.buffer("columns", (count, *space.parts_shape))
        X = parts.reshape(count, groups, W.shape[1], -1)
        if W.shape[2] == 1:  # outer products, at which gemm is slow
            space.lib.map(np.multiply, X, W, Y)
        else:
            space.lib.gemm(W, Y, X, alpha=1, beta=0)
        if space.padded_size == images.shape[2:]:
            space.windows.add_up(space.lib, parts, images)
        else:
            space.windows.add_up(space.lib, parts, space.padded(images))
            space.lib.copy(space.padded(images)[space.inside], images)


def _filters(space: _Workspace, x: Buffer, w: Buffer, y: Buffer, groups: int) -> None:
    W = w.reshape(groups, len(w) // groups, -1)
    # The batch axis joins the positions, so that one product sums over both.
    order = (*range(1, x.ndim), 0, *range(x.ndim, 2 * x.ndim - 2))
    for chunk in space.chunks():
        parts = space.unfolded(x[chunk]).transpose(order)
        X = space.packed("columns", parts, groups, W.shape[2], -1)
        Y = space.packed("features", y[chunk].swapaxes(0, 1), groups, W.shape[1], -1)
        space.lib.gemm(Y, X.swapaxes(1, 2), W, alpha=1, beta=float(chunk.start > 0))


def _shape(
    result: int,
    solver: Solver,
    a: Shape,
    b: Shape,
    *,
    size: Shape,
    stride: Axes,
    dilate: Axes,
    pad: Shape,
    groups: int,
) -> Shape:
    if {len(a) - 2, len(b) - 2, len(stride), len(dilate), len(pad)} != {len(size)} or not size:
        raise ShapeError("the operands and the parameters must agree on the spatial axes")
    if min(*stride, *dilate, groups) < 1 or any(not dims.names_in(p) and p < 0 for p in pad):
        raise ShapeError("stride, dilate and groups must be positive, and pad not negative")
    if result == 0:
        solver.equal(a[0], b[1], "the filters must match the channels of the features")
        filters, leading = a[0], (b[0], a[1] * groups)
    elif result == 1:
        solver.equal(a[0], b[0], "the batch sizes must match")
        filters, leading = b[1], (b[1], solver.quotient(a[1], groups, _WHOLE_GROUPS))
    else:
        solver.equal(a[1], b[1] * groups, "the channels of the images must match the filters'")
        filters, leading = b[0], (a[0], b[0])
    solver.quotient(filters, groups, _WHOLE_GROUPS)
    return (*leading, *size)


_WHOLE_GROUPS = "the channels that fill whole groups must be all the channels"
_SAMPLE_SHAPES = (2, 4, 4, 3), (6, 2, 2, 2), (2, 6, 3, 1)
_SAMPLE_STEPS: dict[str, Any] = {"stride": (2, 1), "dilate": (1, 2), "pad": (1, 0), "groups": 2}


def _derivative(name: str, result: int, inputs: str, kernel: Callable[..., None]) -> Op:
    """Declare the primitive that gives item `result` of (x, w, y) from the other two."""

    def all_three(out: Any, a: Any, b: Any) -> list[Any]:
        return [*(a, b)[:result], out, *(a, b)[result:]]

    def flops(out: Value, a: Value, b: Value) -> Any:
        _, w, y = all_three(out, a, b)
        return 2 * y.size * math.prod(w.shape[1:])

    side = kernel.__name__[1:]
    given = _SAMPLE_SHAPES[:result] + _SAMPLE_SHAPES[result + 1 :]

    @library_call(
        name,
        inputs=inputs.split(),
        shape=functools.partial(_shape, result),
        ranks=same_rank,
        dtypes=(FLOAT32, FLOAT64),
        flops=flops,
        doc=f"The {side} side of a convolution, with the spatial sizes `size`.",
        samples=[sample(*given, size=_SAMPLE_SHAPES[result][2:], **_SAMPLE_STEPS)],
    )
    def op(
        lib: Library,
        out: Buffer,
        a: Buffer,
        b: Buffer,
        *,
        size: Shape,
        stride: Axes,
        dilate: Axes,
        pad: Shape,
        groups: int,
    ) -> None:
        x, w, y = all_three(out, a, b)
        geometry = Geometry(w.shape[2:], stride, dilate, cast(Axes, pad))
        if not (a.size and b.size and out.size):
            lib.fill(out, 0)
        elif isinstance(lib, Direct) and direct.pays(geometry, x, w, y, groups):
            kernels = winograd if winograd.pays(geometry, x, w, y, groups) else direct
            getattr(kernels, side)(lib, geometry, x, w, y, groups)
        else:
            kernel(_Workspace(lib, x, w, y, stride, dilate, pad), x, w, y, groups)

    @op.gradients
    def gradients(
        needed: tuple[bool, ...], grad: Value, out: Value, a: Value, b: Value, **attrs: Any
    ) -> list[Value | None]:
        values = all_three(grad, a, b)

        def cotangent(i: int) -> Value:
            others = values[:i] + values[i + 1 :]
            return _DERIVATIVES[i](*others, **attrs | {"size": values[i].shape[2:]})

        places = [i for i in range(3) if i != result]
        return [cotangent(i) if need else None for i, need in zip(places, needed, strict=True)]

    return op


spread = _derivative("_gl_conv_images", 0, "filters features", _images)
_filter_gradient = _derivative("_gl_conv_filters", 1, "images features", _filters)
correlate = _derivative("_gl_conv", 2, "images filters", _features)
_DERIVATIVES = spread, _filter_gradient, correlate
