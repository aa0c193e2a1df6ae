"""Ops that change the order of axes, or of the elements along them."""

import numpy as np

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.dims import Shape
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import chosen_axes, normalize_axes, normalize_axis
from graphlab.ir.value import Value
from graphlab.ops.shape import joining
from graphlab.ops.shape.reshaping import ravel
from graphlab.ops.shape.views import flip, narrow, rearrangement, swap_axes


def _sizes(data: Value, block_size: int) -> Shape:
    if data.ndim != 4 or block_size < 1:
        raise ShapeError("data must have the axes (N, C, H, W), and block_size be at least 1")
    return data.shape


@rearrangement("depth_to_space", samples=[sample((1, 8, 2, 3), block_size=2)])
def depth_to_space(data: Value, *, block_size: int) -> Value:
    """From (N, b*b*C, H, W) to (N, C, b*H, b*W), where b is `block_size`."""
    (n, channels, h, w), b = _sizes(data, block_size), block_size
    blocks = data.reshape((n, b, b, channels // (b * b), h, w))
    return blocks.transpose((0, 3, 4, 1, 5, 2)).reshape((n, channels // (b * b), h * b, w * b))


@rearrangement("space_to_depth", samples=[sample((1, 2, 4, 6), block_size=2)])
def space_to_depth(data: Value, *, block_size: int) -> Value:
    """The inverse of `depth_to_space`."""
    (n, channels, h, w), b = _sizes(data, block_size), block_size
    blocks = data.reshape((n, channels, h // b, b, w // b, b))
    return blocks.transpose((0, 3, 5, 1, 2, 4)).reshape((n, channels * b * b, h // b, w // b))


@rearrangement(
    "transpose|_np_transpose|np.permute_dims",
    samples=[sample((2, 3, 4)), sample((2, 3, 4), axes=(0, -1, 1))],
)
def transpose(data: Value, *, axes: Axes | None = None) -> Value:
    """The axes in the given order, by default reversed."""
    if axes and len(axes) != data.ndim:
        raise ShapeError(f"axes must list each of the {data.ndim} axes once, not be {axes}")
    return data.transpose(normalize_axes(axes or reversed(range(data.ndim)), data.ndim))


@rearrangement(
    "SwapAxis",
    paths=["swapaxes", "SwapAxis"],
    aliases=["swapaxes"],
    samples=[sample((2, 3, 4), dim1=0, dim2=-1)],
)
def swapaxes(data: Value, *, dim1: int = 0, dim2: int = 0) -> Value:
    """Two axes exchanged."""
    return swap_axes(data, dim1, dim2)


@rearrangement("reverse|flip|np.flip", samples=[sample((2, 3), axis=-1), sample((2, 3))])
def reverse(data: Value, *, axis: Axes | None = None) -> Value:
    """The order along the given axes reversed; by default along all."""
    axes = chosen_axes(axis, data.ndim)
    return flip(data, *axes) if axes else data


@rearrangement("_npi_swapaxes", samples=[sample((2, 3, 4), axis1=0, axis2=-1)])
def numpy_swapaxes(a: Value, *, axis1: int, axis2: int) -> Value:
    """Two axes exchanged."""
    return swap_axes(a, axis1, axis2)


@rearrangement("_npi_matrix_transpose", samples=[sample((2, 3, 4))])
def matrix_transpose(x: Value) -> Value:
    """The last two axes exchanged."""
    return swap_axes(x, -2, -1)


@rearrangement("_np_moveaxis", samples=[sample((2, 3, 4), source=(0, 1), destination=(-1, 0))])
def moveaxis(a: Value, *, source: Axes, destination: Axes) -> Value:
    """Some axes in new places. The others keep their order."""
    if len(source) != len(destination):
        raise ArgumentError(f"source {source} and destination {destination} must be equally long")
    moved = dict(
        zip(*(normalize_axes(axes, a.ndim) for axes in (destination, source)), strict=True)
    )
    rest = (axis for axis in range(a.ndim) if axis not in moved.values())
    return a.transpose([moved[place] if place in moved else next(rest) for place in range(a.ndim)])


@rearrangement(
    "_np_roll", samples=[sample((2, 3), shift=4), sample((2, 3), shift=(1, -1), axis=(0, 1))]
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
