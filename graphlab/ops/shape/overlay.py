"""A write to a slice, which can work in place. `simplify` puts it in."""

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.ir.declare import library_call
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.shape.views import check_window, slices_of, window


@library_call(
    "_gl_overlay",
    flops=lambda out, data, update, *, add, **_: update.size * add,
    dtypes=ALL_TYPES,
    inplace={"data": 0},
    samples=[
        sample((5, 4), (2, 4), start=(1, 3), step=(2, -1)),
        sample((5,), (2,), start=(1,), step=(1,), add=True),
    ],
)
def overlay(
    lib: Library,
    out: Buffer,
    data: Buffer,
    update: Buffer,
    *,
    start: Shape,
    step: Axes,
    add: bool = False,
) -> None:
    """`data`, with `update` written or added to the slice that has this `start` and `step`."""
    lib.take_over(data, out)
    part = out[slices_of(start, update.shape, step)]
    if add:
        lib.map(np.add, part, part, update)
    else:
        lib.copy(update, part)


@overlay.shape
def _overlay_shape(
    solver: Solver, data: Shape, update: Shape, *, start: Shape, step: Axes
) -> Shape:
    check_window(data, start, update, step)
    return data


@overlay.gradient("data")
def _underlying_gradient(
    grad: Value, out: Value, data: Value, update: Value, *, start: Shape, step: Axes, add: bool
) -> Value:
    zeros = scalar_like(update, value=0).broadcast_to(update.shape)
    return grad if add else overlay(grad, zeros, start=start, step=step)


@overlay.gradient("update")
def _update_gradient(
    grad: Value, out: Value, data: Value, update: Value, *, start: Shape, step: Axes
) -> Value:
    return window(grad, start=start, count=update.shape, step=step)
