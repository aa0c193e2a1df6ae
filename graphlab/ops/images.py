"""MXNet's ops that pad images, or trade their channels for pixels."""

from typing import Literal

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.params import Scalar
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation import scalar
from graphlab.ops.joining import concat
from graphlab.ops.scans import flip
from graphlab.ops.views import narrow, replace_axis

_WIDTHS = (0, 0, 1, 2)


@composite(
    "Pad",
    aliases=["pad"],
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((2, 3), mode=m, pad_width=_WIDTHS) for m in ("constant", "edge", "reflect")],
)
def pad(
    data: Value,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: tuple[int, ...],
    constant_value: Scalar = 0,
) -> Value:
    """NumPy's `pad`, with the widths before and after each axis in one flat tuple."""
    if len(pad_width) != 2 * data.ndim or min(pad_width, default=0) < 0:
        raise ArgumentError(f"pad_width takes two widths of 0 or more for each of {data.ndim} axes")

    def margin(x: Value, axis: int, width: int, *, front: bool) -> Value:
        size, shape = x.shape[axis], replace_axis(x.shape, axis, width)
        if mode == "constant":
            return scalar(value=constant_value, dtype=x.dtype).broadcast_to(shape)
        if mode == "edge":
            return narrow(x, axis, 0 if front else size - 1, 1).broadcast_to(shape)
        return flip(narrow(x, axis, 1 if front else size - 1 - width, width), axis)

    for axis, (before, after) in enumerate(zip(pad_width[::2], pad_width[1::2], strict=True)):
        parts = [margin(data, axis, before, front=True)] if before else []
        parts += [data, margin(data, axis, after, front=False)] if after else [data]
        data = concat(*parts, dim=axis) if before or after else data
    return data


def _sizes(data: Value, block_size: int) -> Shape:
    if data.ndim != 4 or block_size < 1:
        raise ShapeError("data must have the axes (N, C, H, W), and block_size be at least 1")
    return data.shape


@composite(
    "depth_to_space",
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((1, 8, 2, 3), block_size=2)],
)
def depth_to_space(data: Value, *, block_size: int) -> Value:
    """From (N, b*b*C, H, W) to (N, C, b*H, b*W), where b is `block_size`."""
    (n, channels, h, w), b = _sizes(data, block_size), block_size
    blocks = data.reshape((n, b, b, channels // (b * b), h, w))
    return blocks.transpose((0, 3, 4, 1, 5, 2)).reshape((n, channels // (b * b), h * b, w * b))


@composite(
    "space_to_depth",
    ranks=same_rank,
    dtypes=ALL_TYPES,
    samples=[sample((1, 2, 4, 6), block_size=2)],
)
def space_to_depth(data: Value, *, block_size: int) -> Value:
    """The inverse of `depth_to_space`."""
    (n, channels, h, w), b = _sizes(data, block_size), block_size
    blocks = data.reshape((n, channels, h // b, b, w // b, b))
    return blocks.transpose((0, 3, 5, 1, 2, 4)).reshape((n, channels * b * b, h // b, w // b))
