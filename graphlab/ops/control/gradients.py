"""Ops that pass their input on, and exist for the sake of gradients."""

from typing import Literal

from graphlab.errors import DTypeError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import ALL_TYPES, FLOATS, DType
from graphlab.ir.samples import nonzero, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import ones_like
from graphlab.ops.pointwise.binary import maximum
from graphlab.ops.pointwise.unary import at_least_float32, cast_like
from graphlab.ops.reduce.totals import reduce_sum

_IDENTITY = {"ranks": same_rank, "inplace": {"data": 0}}


@composite(
    "BlockGrad|stop_gradient|npx.stop_gradient",
    dtypes=ALL_TYPES,
    constant=True,
    gradient_of=lambda data: data * 0,
    samples=[sample((2, 3))],
    **_IDENTITY,
)
def block_grad(data: Value) -> Value:
    """`data`, with a gradient of zero."""
    return data


def _weighted(
    x: Value, data: Value, *, grad_scale: float, valid_thresh: float, normalization: str
) -> Value:
    scaled = at_least_float32(x) * grad_scale
    if normalization == "valid":
        valid = reduce_sum(cast_like(data > valid_thresh, scaled), axes=tuple(range(data.ndim)))
        return (scaled / maximum.with_scalar(valid, scalar=1)).astype(x.dtype)
    count = data.shape[0] if normalization == "batch" and data.ndim else 1
    return (scaled / count).astype(x.dtype)


@composite(
    "MakeLoss",
    aliases=["make_loss"],
    dtypes=FLOATS,
    gradient_of=lambda data, **attrs: _weighted(data, data, **attrs),
    samples=[
        sample(nonzero((4, 3)), grad_scale=0.5, normalization=normalization)
        for normalization in ("null", "batch", "valid")
    ],
    **_IDENTITY,
)
def make_loss(
    data: Value,
    *,
    grad_scale: float = 1.0,
    valid_thresh: float = 0.0,
    normalization: Literal["null", "batch", "valid"] = "null",
) -> Value:
    """`data` as a loss: its gradient is `grad_scale`, whatever the head gradient.

    "batch" divides that by the size of the first axis, and "valid" by the number of elements
    above `valid_thresh`.
    """
    return data


make_loss.gradient("data")(
    lambda grad, out, data, **attrs: _weighted(ones_like(data), data, **attrs)
)


def _guarded_types(*dtypes: DType, count: int, real: bool) -> list[DType]:
    if real and any(dtype.kind == "c" for dtype in dtypes):
        raise DTypeError("this gradient is for real values: declare the variables' complex dtypes")
    return list(dtypes[-count:])


def _guarded_names(*, count: int, shapes: tuple[Shape, ...]) -> list[str]:
    if not 0 < count <= len(shapes):
        raise ShapeError(f"count must be from 1 to the number of shapes, not {count}")
    return [f"output{i}" for i in range(count)]


@composite(
    "_gl_assume",
    outputs=_guarded_names,
    ranks=lambda ranks, *, count, shapes: [len(shape) for shape in shapes + shapes[-count:]],
    dtypes=_guarded_types,
    samples=[sample((2, 3), (4,), count=1, shapes=((2, 3), (4,)), real=False)],
)
def assume(*data: Value, count: int, shapes: tuple[Shape, ...], real: bool) -> tuple[Value, ...]:
    """The last `count` inputs, provided that all inputs have the given shapes.

    `Symbol.gradient` ends with this op. It records what the gradient was derived for, and it gives
    values to the sizes that the gradient's nodes mention. The other inputs are not computed.
    """
    return data[-count:]


@assume.shape
def _assume_shape(
    solver: Solver, *data: Shape, count: int, shapes: tuple[Shape, ...]
) -> list[Shape]:
    if len(data) != len(shapes):
        raise ShapeError(f"there are {len(shapes)} shapes for {len(data)} inputs")
    for actual, assumed in zip(data, shapes, strict=True):
        solver.equal_shapes(
            actual, assumed, "a shape must match the one the gradient was built for"
        )
    return list(data[-count:])
