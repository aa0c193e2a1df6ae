"""Adding a border to an array, and cutting one off."""

from typing import Literal

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, library_call
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import ALL_TYPES
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import check_number, integer_range, number
from graphlab.ops.index.gather import as_index, take_axis
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import embed, flip, narrow, replace_axis, window


@library_call(
    "_gl_border",
    ranks=same_rank,
    dtypes=lambda data, *, value: check_number(value, data),
    flops="0",
    samples=[sample((2, 3), shape=(3, 6), start=(0, 2), value=1.5)],
)
def _border(
    lib: Library, out: Buffer, data: Buffer, *, shape: Shape, start: Shape, value: float
) -> None:
    """An array of `shape` that holds `data` from `start` on, and `value` around it."""
    ends = [first + size for first, size in zip(start, data.shape, strict=True)]
    lib.fill(out, number(value, out.dtype).item())
    lib.copy(data, out[(*map(slice, start, ends), ...)])


@_border.shape
def _border_shape(solver: Solver, data: Shape, *, shape: Shape, start: Shape) -> Shape:
    attrs = {"shape": shape, "start": start, "step": (1,) * len(data)}
    return embed.FInferShape(solver, [data], attrs)[0]


@_border.gradient("data")
def _border_gradient(grad: Value, out: Value, data: Value, *, start: Shape) -> Value:
    return window(grad, start=start, count=data.shape, step=(1,) * data.ndim)


def bordered(x: Value, before: Shape, after: Shape, value: float = 0.0) -> Value:
    """`x` with a constant border of these widths on its last axes."""
    start, end = ((0,) * (x.ndim - len(widths)) + widths for widths in (before, after))
    shape = tuple(a + n + b for a, n, b in zip(start, x.shape, end, strict=True))
    return x if shape == x.shape else _border(x, shape=shape, start=start, value=value)


@composite(
    "Pad",
    aliases=["pad"],
    paths=["pad", "Pad"],
    ranks=lambda ranks, *, pad_width: [len(pad_width) // 2] * 2,
    dtypes=ALL_TYPES,
    samples=[
        sample((1, 2, 3, 3), mode=mode, pad_width=(0, 0, 0, 0, 2, 1, 0, 2), constant_value=0.5)
        for mode in ("constant", "edge", "reflect")
    ],
)
def pad(
    data: Value,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Shape,
    constant_value: float = 0.0,
) -> Value:
    """`data` with a border. `pad_width` is (before axis 0, after axis 0, before axis 1, ...).

    The border holds `constant_value`, repeats the edge, or mirrors what lies behind the edge.
    """
    if mode == "constant":
        return bordered(data, pad_width[::2], pad_width[1::2], constant_value)
    for axis in range(data.ndim):
        before, after = pad_width[2 * axis : 2 * axis + 2]
        if not (before or after):
            continue
        head, tail = _outskirts(data, axis, before, after, mode, fits=True)
        data = concat(head, data, tail, dim=axis)
    return data


@pad.shape
def _pad_shape(solver: Solver, data: Shape, *, mode: str, pad_width: Shape) -> Shape:
    if len(pad_width) != 2 * len(data):
        raise ShapeError(f"pad_width must hold two widths for each of the {len(data)} axes")
    for index, width in enumerate(pad_width):
        if not dims.names_in(width) and width < 0:
            raise ArgumentError(f"pad_width cannot hold a negative width, as {pad_width} does")
        if width and mode != "constant":
            reason = f"the size that mode {mode!r} reads must not exceed axis {index // 2}"
            solver.at_most(1 if mode == "edge" else width + 1, data[index // 2], reason)
    return tuple(size + pad_width[2 * i] + pad_width[2 * i + 1] for i, size in enumerate(data))


NumpyMode = Literal["empty", "constant", "edge", "reflect", "symmetric", "wrap"]


def _outskirts(
    x: Value, axis: int, before: Size, after: Size, mode: NumpyMode, *, fits: bool = False
) -> list[Value]:
    """What comes before and after `x` along an axis: views, unless the pattern has to repeat."""
    size, skip = x.shape[axis], int(mode == "reflect")
    if size == 0:
        raise ShapeError(f"mode {mode!r} cannot extend the empty axis {axis}")
    if mode == "edge" or size == 1:
        ends = narrow(x, axis, 0, 1), narrow(x, axis, size - 1, 1)
        shapes = (replace_axis(x.shape, axis, width) for width in (before, after))
        return list(map(Value.broadcast_to, ends, shapes))
    if not (fits or all(dims.never_negative(size - skip - width) for width in (before, after))):
        mirrored = flip(narrow(x, axis, skip, size - 2 * skip), axis)
        period = x if mode == "wrap" else concat(x, mirrored, dim=axis)
        places = integer_range(start=-before, stop=0), integer_range(start=size, stop=size + after)
        return [take_axis(period, as_index(i, period.shape[axis], "wrap"), axis) for i in places]
    if mode == "wrap":
        return [narrow(x, axis, size - before, before), narrow(x, axis, 0, after)]
    sources = narrow(x, axis, skip, before), narrow(x, axis, size - skip - after, after)
    return [flip(source, axis) for source in sources]


@composite(
    "_gl_pad",
    inputs=lambda *, mode: ("array", "constant_values")[: 1 + (mode == "constant")],
    dtypes=lambda array, *constants, **_: array,
    samples=[
        sample((2, 3), (2,), pad_width=(1, 2), mode="constant"),
        *(sample((2, 3), pad_width=(3, 0, 1, 2), mode=mode) for mode in ("reflect", "wrap")),
    ],
)
def numpy_pad(
    array: Value, constant_values: Value | None = None, *, pad_width: Shape, mode: NumpyMode
) -> Value:
    """NumPy's `pad`. `pad_width` is a pair for each axis, or one for all. "empty" gives zeros."""
    widths = pad_width * array.ndim if len(pad_width) == 2 else pad_width
    shape = _pad_shape(Checker(), array.shape, mode="constant", pad_width=widths)
    if mode == "empty":
        return embed(array, shape=shape, start=widths[::2], step=(1,) * array.ndim)
    for axis, pair in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        if pair == (0, 0):
            continue
        if constant_values is None:
            head, tail = _outskirts(array, axis, *pair, mode)
        else:
            values = constant_values.astype(array.dtype).broadcast_to((array.ndim, 2))
            head, tail = (
                window(values, start=(axis, side), count=(1, 1), step=(1, 1))
                .reshape(())
                .broadcast_to(replace_axis(array.shape, axis, width))
                for side, width in enumerate(pair)
            )
        array = concat(*[head] * (pair[0] != 0), array, *[tail] * (pair[1] != 0), dim=axis)
    return array


numpy_pad.title = "np.pad"
