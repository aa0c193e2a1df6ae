"""Windows that slide over the spatial axes of images of shape (batch, channels, *space)."""

import itertools
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer, array_module, context_of
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import library_call, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.layout import Layout
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value

AxisOrder: TypeAlias = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None


def per_axis(name: str, given: Axes, rank: int, least: int) -> Axes:
    """A parameter with one value for each spatial axis. An empty one means `least` for all."""
    if given and (len(given) != rank or min(given) < least):
        raise ArgumentError(
            f"{name} must hold one number of at least {least} for each of the {rank} spatial "
            f"axes, not {given}"
        )
    return given or (least,) * rank


def channels_first(name: str, rank: int, layout: AxisOrder, kernel: Axes | None = None) -> Axes:
    """The order of axes that puts the channels second, for an array that must suit the kernel."""
    if kernel is not None and not 1 <= len(kernel) <= 3:
        raise ArgumentError(f"kernel must have 1, 2 or 3 sizes, not {kernel}")
    if kernel is not None and rank != len(kernel) + 2:
        raise ShapeError(f"the kernel {kernel} needs {name} of rank {len(kernel) + 2}, not {rank}")
    if rank < 3:
        raise ShapeError(f"{name} needs a batch axis, channels and a spatial axis, not rank {rank}")
    if layout and len(layout) != rank:
        raise ShapeError(f"the layout {layout} does not suit {name} of rank {rank}")
    return (0, rank - 1, *range(1, rank - 1)) if layout and layout[1] != "C" else (*range(rank),)


def permuted(shape: Shape, order: Axes) -> Shape:
    """The shape after a transpose."""
    return tuple(shape[axis] for axis in order)


class Windows(NamedTuple):
    """On each spatial axis, element k of window i lies at `i * stride + k * dilate`."""

    kernel: Any
    count: Any
    stride: Axes
    dilate: Axes

    @property
    def extent(self) -> Any:
        """The sizes that the windows cover."""
        axes = zip(*self, strict=True)
        return tuple((n - 1) * step + (k - 1) * gap + 1 for k, n, step, gap in axes)

    def layout(self, images: Layout) -> Layout:
        """The view of shape (batch, channels, *kernel, *count)."""
        steps = zip(images.strides[2:] * 2, self.dilate + self.stride, strict=True)
        strides = (*images.strides[:2], *(a * b for a, b in steps))
        return Layout((*images.shape[:2], *self.kernel, *self.count), strides, images.offset)

    def view(self, images: Buffer) -> Buffer:
        """That view of an array, in which the windows must lie."""
        shape, strides, _ = self.layout(Layout(images.shape, images.strides))
        # Only an axis of one element, whose step is never taken, can have such a long one.
        strides = tuple(step if abs(step) < 2**63 else 0 for step in strides)
        xp = array_module(context_of(images))
        return xp.lib.stride_tricks.as_strided(images, shape, strides)

    def add_up(self, lib: Library, parts: Buffer, images: Buffer) -> None:
        """The adjoint of `view`: write to each element the sum of the parts that lie on it."""
        lib.fill(images, 0)
        targets = self.view(images)
        # Along an axis where windows do not overlap, all their elements are added at once.
        offsets = [
            range(k) if n > 1 and (k - 1) * gap >= step else [slice(None)]
            for k, n, step, gap in zip(*self, strict=True)
        ]
        for offset in itertools.product(*offsets):
            at = (slice(None), slice(None), *offset)
            lib.map(np.add, targets[at], targets[at], parts[at])


def _adjacent(kernel: Shape, count: Shape, stride: Axes) -> Windows:
    return Windows(kernel, count, stride, (1,) * len(stride))


def _check_inside(solver: Solver, images: Shape, kernel: Shape, count: Shape, stride: Axes) -> None:
    if not len(images) - 2 == len(kernel) == len(count) == len(stride) > 0 or min(stride) < 1:
        raise ShapeError("each spatial axis needs a kernel size, a count and a positive stride")
    for reach, size in zip(_adjacent(kernel, count, stride).extent, images[2:], strict=True):
        if not dims.names_in((reach, size)):
            solver.at_most(reach, size, "the windows must not exceed the image")


@primitive(
    "_gl_windows",
    dtypes=FLOATS,
    samples=[sample((2, 1, 5, 4), kernel=(3, 2), count=(2, 2), stride=(1, 2))],
)
def windows(data: Buffer, *, kernel: Shape, count: Shape, stride: Axes) -> Buffer:
    """The view of shape (batch, channels, *kernel, *count) of windows that are `stride` apart."""
    return _adjacent(kernel, count, stride).view(data)


@windows.shape
def _windows_shape(
    solver: Solver, data: Shape, *, kernel: Shape, count: Shape, stride: Axes
) -> Shape:
    _check_inside(solver, data, kernel, count, stride)
    return (*data[:2], *kernel, *count)


windows.view(lambda layout, **attrs: _adjacent(**attrs).layout(layout))


@windows.gradient("data")
def _windows_gradient(grad: Value, out: Value, data: Value, *, stride: Axes) -> Value:
    return overlap_add(grad, size=data.shape[2:], stride=stride)


def _kernel_and_count(shape: Shape, stride: Axes) -> tuple[Shape, Shape]:
    return shape[2 : 2 + len(stride)], shape[2 + len(stride) :]


@library_call(
    "_gl_overlap_add",
    dtypes=FLOATS,
    flops=lambda out, data: data.size,
    samples=[sample((2, 1, 3, 2, 2, 2), size=(5, 4), stride=(1, 2))],
)
def overlap_add(lib: Library, out: Buffer, data: Buffer, *, size: Shape, stride: Axes) -> None:
    """The adjoint of `_gl_windows`: images of this `size`, in which the windows add up."""
    if data.size:
        _adjacent(*_kernel_and_count(data.shape, stride), stride).add_up(lib, data, out)
    else:
        lib.fill(out, 0)


@overlap_add.shape
def _overlap_shape(solver: Solver, data: Shape, *, size: Shape, stride: Axes) -> Shape:
    _check_inside(solver, (*data[:2], *size), *_kernel_and_count(data, stride), stride)
    return (*data[:2], *size)


@overlap_add.gradient("data")
def _overlap_gradient(grad: Value, out: Value, data: Value, *, stride: Axes) -> Value:
    kernel, count = _kernel_and_count(data.shape, stride)
    return windows(grad, kernel=kernel, count=count, stride=stride)
