"""Ops that change the height and width of images of shape (batch, channels, height, width)."""

from fractions import Fraction
from typing import Any, Literal

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES, FLOATS
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.index.gather import positions, take_axis
from graphlab.ops.nn.convolution import deconvolution
from graphlab.ops.pointwise.binary import add_n, maximum, minimum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import at_least_float32, cast_like
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import replace_axis, window


def _images(ranks: Ranks) -> Ranks:
    return [4] * len(ranks)


def _require_images(*shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) != 4:
            raise ShapeError(f"an input must be (batch, channels, height, width), not {shape}")


def _require_pixels(solver: Solver, *sizes: Size) -> None:
    for size in sizes:
        solver.at_most(1, size, "1 must not exceed a height or a width")


def _bilinear_layer(channels: Size, scale: int) -> dict[str, Any]:
    """The parameters of the deconvolution that upsamples each channel by itself."""
    kernel, pad = 2 * scale - scale % 2, scale // 2
    steps = {"kernel": (kernel, kernel), "stride": (scale, scale), "pad": (pad, pad)}
    return {**steps, "num_filter": channels, "num_group": channels}


@composite(
    "UpSampling",
    inputs=lambda *, sample_type: ("data", "weight") if sample_type == "bilinear" else (),
    ranks=_images,
    dtypes=FLOATS,
    initializers={"weight": '["bilinear", {}]'},
    ignored=["workspace"],
    samples=[
        sample((1, 2, 2, 4), (1, 1, 1, 2), scale=2, sample_type="nearest"),
        sample((1, 2, 2, 3), (2, 1, 4, 4), scale=2, sample_type="bilinear", num_filter=2),
    ],
)
def upsampling(
    *data: Value,
    scale: int,
    num_filter: int = 0,
    sample_type: Literal["nearest", "bilinear"],
    multi_input_mode: Literal["concat", "sum"] = "concat",
) -> Value:
    """Images that are `scale` times as high and as wide.

    "nearest" repeats pixels. It brings any further inputs to the size of the first result, and
    joins their channels or sums them. "bilinear" is a `Deconvolution` of each of the `num_filter`
    channels with its own filter in `weight`, which the `Bilinear` initializer fills.
    """
    if sample_type == "bilinear":
        return deconvolution(*data, **_bilinear_layer(num_filter or data[0].shape[1], scale))
    height, width = (size * scale for size in data[0].shape[2:])

    def enlarged(x: Value) -> Value:
        n, c, h, w = x.shape
        blocks = (n, c, h, height // (h or 1), w, width // (w or 1))
        return x.reshape((n, c, h, 1, w, 1)).broadcast_to(blocks).reshape((n, c, height, width))

    parts = list(map(enlarged, data))
    if len(parts) == 1:
        return parts[0]
    return add_n(*parts) if multi_input_mode == "sum" else concat(*parts, dim=1)


@upsampling.shape
def _upsampling_shape(solver: Solver, *data: Shape, scale: int, **attrs: Any) -> Shape:
    _require_images(*data)
    if scale < 1:
        raise ArgumentError(f"scale must be at least 1, not {scale}")
    batch, channels, *space = data[0]
    height, width = (size * scale for size in space)
    if attrs["sample_type"] == "bilinear":
        solver.equal(
            attrs["num_filter"] or channels, channels, "num_filter must match the channels"
        )
        expected = (channels, 1, *_bilinear_layer(channels, scale)["kernel"])
        solver.equal_shapes(expected, data[1], "(channels, 1, *kernel) must match that of weight")
        return batch, channels, height, width
    for n, c, h, w in data[1:]:
        _require_pixels(solver, h, w)
        solver.equal(batch, n, "the batch sizes must match")
        for total, part in (height, h), (width, w):
            solver.quotient(total, part, "a multiple of each input's size must match the result's")
        if attrs["multi_input_mode"] == "sum":
            solver.equal(channels, c, "the channels of inputs that are summed must match")
        else:
            channels += c
    return batch, channels, height, width


def _crop_box(
    solver: Solver, data: Shape, *like: Shape, offset: Axes, h_w: Shape, center_crop: bool
) -> tuple[Shape, Shape]:
    """Where the crop starts, and its shape."""
    _require_images(data, *like)
    if len(like) > 1:
        raise ArgumentError(f"it takes 1 or 2 inputs, not {1 + len(like)}")
    if len(offset) != 2 or min(offset) < 0:
        raise ArgumentError(f"offset must be (top, left), and not negative, but it is {offset}")
    if not like and (len(h_w) != 2 or not all(h_w)):
        raise ArgumentError(f"with one input, h_w must be a height and a width, not {h_w}")
    size = like[0][2:] if like else h_w
    centered = tuple((whole - part) // 2 for whole, part in zip(data[2:], size, strict=True))
    for margin, part, whole in zip((0, 0) if center_crop else offset, size, data[2:], strict=True):
        solver.at_most(margin + part, whole, "the end of the crop must not exceed the size of data")
    return (0, 0, *(centered if center_crop else offset)), (*data[:2], *size)


@composite(
    "Crop",
    shape=lambda *shapes, **attrs: _crop_box(*shapes, **attrs)[1],
    ranks=_images,
    dtypes=ALL_TYPES,
    samples=[
        sample((1, 2, 4, 5), h_w=(2, 2), center_crop=True),
        sample((1, 2, 4, 5), (1, 1, 3, 2), offset=(1, 2)),
    ],
)
def crop(
    *data: Value, offset: Axes = (0, 0), h_w: Shape = (0, 0), center_crop: bool = False
) -> Value:
    """The part of the first input that has the height and width of the second, or else `h_w`.

    Its top left corner is at `offset`, unless `center_crop` puts it in the middle.
    """
    shapes = (x.shape for x in data)
    start, count = _crop_box(Checker(), *shapes, offset=offset, h_w=h_w, center_crop=center_crop)
    return window(data[0], start=start, count=count, step=(1,) * 4)


def _adaptive_shape(solver: Solver, data: Shape, *, output_size: Shape) -> Shape:
    _require_images(data)
    if len(output_size) > 2:
        raise ArgumentError(f"output_size must have at most 2 sizes, not {output_size}")
    size = ((output_size or (1,)) * 2)[:2]
    _require_pixels(solver, *data[2:], *size)
    return (*data[:2], *size)


@composite(
    "_contrib_AdaptiveAvgPooling2D",
    shape=_adaptive_shape,
    ranks=_images,
    dtypes=FLOATS,
    samples=[sample((1, 2, 5, 2), output_size=3), sample((2, 1, 3, 2))],
)
def adaptive_average(data: Value, *, output_size: Shape = ()) -> Value:
    """Means over windows that give `output_size`: (height, width), one size for both, or 1 x 1.

    Of m windows over n pixels, window i runs from floor(i n / m) up to ceil((i + 1) n / m).
    """
    shape = _adaptive_shape(Checker(), data.shape, output_size=output_size)
    x = at_least_float32(data)
    for axis in 2, 3:
        m, n = shape[axis], x.shape[axis]
        grid = (m, n, *[1] * (3 - axis))
        i, j = positions(grid, 0), positions(grid, 1)
        start, stop = i * n / m, ((i + 1) * n + (m - 1)) / m  # integer division
        spread = x.reshape(replace_axis(x.shape, axis, 1, n))
        terms = mask((j >= start) & (j < stop), spread / cast_like(stop - start, x))
        x = sum_along(terms, axis + 1)
    return x.astype(data.dtype)


def _resized(size: Size, given: Size, scale: float | None, mode: str) -> Size:
    if mode.startswith("to_"):
        wrong = (size + ("odd" in mode)) % 2
        return size + wrong if mode.endswith("up") else size - wrong
    if scale is None and mode == "size":
        return given
    if scale is None or not 0 < scale < 2**31:
        raise ArgumentError(f"scale_height and scale_width must be positive numbers, not {scale}")
    # As a fraction, 0.7 times 10 is 7, and a named size stays an integer formula.
    top, bottom = Fraction(scale).limit_denominator(10**6).as_integer_ratio()
    kept = size % 2 if mode == "odd_scale" else 0
    return (size - kept) * top // bottom + kept


def _resize_shape(solver: Solver, data: Shape, *like: Shape, **attrs: Any) -> Shape:
    _require_images(data, *like)
    resized = (
        _resized(size, attrs[name], attrs[f"scale_{name}"], attrs["mode"])
        for size, name in zip(data[2:], ("height", "width"), strict=True)
    )
    size = like[0][2:] if like else tuple(resized)
    _require_pixels(solver, *data[2:], *size)
    return (*data[:2], *size)


def _interpolated(x: Value, axis: int, count: Size, *, align_corners: bool) -> Value:
    size, i = x.shape[axis], positions((count,), 0)
    # The source position is top / bottom. In integers, its whole part is exact.
    if align_corners:
        top, bottom = i * (size - 1), dims.maximum(count - 1, 1)
    else:
        top = maximum.with_scalar((2 * i + 1) * size - count, scalar=0) * dims.minimum(count - 1, 1)
        bottom = 2 * count
    low = top / bottom
    high = minimum.with_scalar(low + 1, scalar=size - 1)
    share = (cast_like(top - low * bottom, x) / bottom).reshape((count, *[1] * (3 - axis)))
    first, second = take_axis(x, low, axis), take_axis(x, high, axis)
    return where(share > 0, first * (1 - share) + second * share, first)


@composite(
    "_contrib_BilinearResize2D",
    inputs=lambda *, mode: ("data", "like")[: 1 + (mode == "like")],
    shape=_resize_shape,
    ranks=_images,
    dtypes=FLOATS,
    samples=[
        sample((1, 2, 3, 4), height=5, width=2),
        sample((1, 1, 2, 3), (1, 1, 3, 5), mode="like", align_corners=False),
    ],
)
def bilinear_resize(
    data: Value,
    like: Value | None = None,
    *,
    height: Size = 1,
    width: Size = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: Literal[
        "size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size",
    align_corners: bool = True,
) -> Value:
    """Bilinear interpolation to a new height and width.

    The mode "size" multiplies a size by its scale and rounds down, or takes `height` and `width`.
    "odd_scale" turns an odd n into (n - 1) scale + 1 instead, "like" takes the sizes of `like`, and
    the others go to the next even or odd sizes. With `align_corners` the centres of the corner
    pixels stay in place; without it, the edges of the image do.
    """
    shapes = [x.shape for x in (data, like) if x is not None]
    scales: dict[str, Any] = {"scale_height": scale_height, "scale_width": scale_width}
    shape = _resize_shape(Checker(), *shapes, height=height, width=width, mode=mode, **scales)
    x = at_least_float32(data)
    for axis in 3, 2:
        if shape[axis] != x.shape[axis]:
            x = _interpolated(x, axis, shape[axis], align_corners=align_corners)
    return x.astype(data.dtype)
