"""MXNet's ops that trade the channels of images for pixels."""

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value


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
