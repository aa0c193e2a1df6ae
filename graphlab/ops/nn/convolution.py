"""Convolution and its transpose, in 1, 2 and 3 dimensions."""

from typing import Any

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks, inverse_order
from graphlab.ir.solver import Checker, Solver
from graphlab.ir.value import Value
from graphlab.ops.nn.correlation import correlate, spread
from graphlab.ops.nn.windows import AxisOrder, Windows, channels_first, per_axis, permuted
from graphlab.ops.pointwise.unary import at_least_float32


def _ranks(ranks: Ranks, *, kernel: Axes, no_bias: bool) -> Ranks:
    rank = len(kernel) + 2
    return [rank, rank, *[1] * (not no_bias), rank]


_LAYER = {
    "inputs": lambda *, no_bias: ("data", "weight", "bias")[: 3 - no_bias],
    "ranks": _ranks,
    "dtypes": FLOATS,
    "ignored": ["workspace", "cudnn_tune", "cudnn_off"],
}


def _steps(kernel: Axes, stride: Axes, dilate: Axes, pad: Axes) -> tuple[Axes, Axes, Axes]:
    rank = len(per_axis("kernel", kernel, len(kernel), 1))
    stride, dilate = per_axis("stride", stride, rank, 1), per_axis("dilate", dilate, rank, 1)
    return stride, dilate, per_axis("pad", pad, rank, 0)


def _forward(
    solver: Solver, space: Shape, kernel: Axes, stride: Axes, dilate: Axes, pad: Axes
) -> dict[str, Any]:
    """The geometry of a convolution, as the parameters of its primitive."""
    stride, dilate, pad = _steps(kernel, stride, dilate, pad)
    size = []
    for n, k, step, gap, margin in zip(space, kernel, stride, dilate, pad, strict=True):
        reach, padded = (k - 1) * gap + 1, n + 2 * margin
        solver.at_most(reach, padded, "the dilated kernel must not exceed the padded data")
        size.append((padded - reach) // step + 1)
    return {"size": tuple(size), "stride": stride, "dilate": dilate, "pad": pad}


def _transposed(
    solver: Solver,
    space: Shape,
    kernel: Axes,
    stride: Axes,
    dilate: Axes,
    pad: Axes,
    adj: Axes,
    target: Shape,
) -> dict[str, Any]:
    """The geometry of a deconvolution, as the parameters of its primitive."""
    stride, dilate, pad = _steps(kernel, stride, dilate, pad)
    full = Windows(kernel, space, stride, dilate).extent
    margins: Shape = pad
    if any(target):
        if len(target) != len(kernel):
            raise ArgumentError(f"target_shape must have {len(kernel)} sizes, not {target}")
        for wanted, most in zip(target, full, strict=True):
            solver.at_most(wanted, most, "target_shape must not exceed the unpadded result")
        margins = tuple((most - n + 1) // 2 for most, n in zip(full, target, strict=True))
    else:
        extra = per_axis("adj", adj, len(kernel), 0)
        target = tuple(n - 2 * p + a for n, p, a in zip(full, pad, extra, strict=True))
    return {"size": target, "stride": stride, "dilate": dilate, "pad": margins}


def _layer(op: Op, data: Value, weight: Value, bias: Value | None, order: Axes, **to: Any) -> Value:
    x, w = (at_least_float32(operand).transpose(order) for operand in (data, weight))
    y = op(x, w, **to) if op is correlate else op(w, x, **to)
    if bias is not None:
        y = y + at_least_float32(bias).reshape(bias.shape + (1,) * (y.ndim - 2))
    return y.transpose(inverse_order(order)).astype(data.dtype)


def _layer_shape(
    solver: Solver, data: Shape, weight: Shape, *bias: Shape, transposed: bool, **attrs: Any
) -> Shape:
    kernel, filters, groups = attrs["kernel"], attrs["num_filter"], attrs["num_group"]
    order = channels_first("data", len(data), attrs["layout"], kernel)
    batch, channels, *space = permuted(data, order)
    if groups < 1:
        raise ArgumentError(f"num_group must be at least 1, not {groups}")
    inputs, outputs = (
        solver.quotient(count, groups, f"a multiple of num_group = {groups} must match {name}")
        for name, count in [("the channels of data", channels), ("num_filter", filters)]
    )
    steps = solver, tuple(space), kernel, attrs["stride"], attrs["dilate"], attrs["pad"]
    if transposed:
        size = _transposed(*steps, attrs["adj"], attrs["target_shape"])["size"]
        leading, names = (channels, outputs), "channels, num_filter"
    else:
        size = _forward(*steps)["size"]
        leading, names = (filters, inputs), "num_filter, channels"
    reason = f"({names} / num_group, *kernel) must match the shape of weight"
    solver.equal_shapes(permuted((*leading, *kernel), inverse_order(order)), weight, reason)
    for shape in bias:
        solver.equal_shapes((filters,), shape, "(num_filter,) must match the shape of bias")
    return permuted((batch, filters, *size), inverse_order(order))


@composite(
    "Convolution|Convolution_v1|npx.convolution",
    shape=lambda *shapes, **attrs: _layer_shape(*shapes, transposed=False, **attrs),
    samples=[
        sample((2, 2, 4, 3), (3, 2, 2, 2), (3,), kernel=(2, 2), num_filter=3, pad=(1, 0)),
        sample(
            (2, 7, 4), (2, 2, 2), (2,), kernel=2, stride=2, num_filter=2, num_group=2, layout="NWC"
        ),
    ],
    **_LAYER,
)
def convolution(
    data: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Axes,
    stride: Axes = (),
    dilate: Axes = (),
    pad: Axes = (),
    num_filter: Size,
    num_group: int = 1,
    no_bias: bool = False,
    layout: AxisOrder = None,
) -> Value:
    """The inner product of each filter with each window of the zero-padded `data`, plus `bias`.

    `data` is (batch, channels, *space) and `weight` is (num_filter, channels / num_group, *kernel);
    a `layout` such as NHWC moves axis 1 of both to the end. Each group of filters sees one group
    of channels. A size n becomes (n + 2 pad - dilate (kernel - 1) - 1) // stride + 1.
    """
    order = channels_first("data", data.ndim, layout, kernel)
    geometry = _forward(Checker(), permuted(data.shape, order)[2:], kernel, stride, dilate, pad)
    return _layer(correlate, data, weight, bias, order, groups=num_group, **geometry)


@composite(
    "Deconvolution|npx.deconvolution",
    shape=lambda *shapes, **attrs: _layer_shape(*shapes, transposed=True, **attrs),
    samples=[
        sample((2, 2, 2, 3), (2, 3, 2, 2), kernel=(2, 2), stride=(2, 1), adj=(1, 0), num_filter=3),
        sample((1, 2, 3), (2, 2, 3), (2,), kernel=3, num_filter=2, target_shape=4, no_bias=False),
    ],
    **_LAYER,
)
def deconvolution(
    data: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Axes,
    stride: Axes = (),
    dilate: Axes = (),
    pad: Axes = (),
    adj: Axes = (),
    target_shape: Shape = (),
    num_filter: Size,
    num_group: int = 1,
    no_bias: bool = True,
    layout: AxisOrder = None,
) -> Value:
    """The transpose of `Convolution` as a linear map of its data, plus `bias`.

    `weight` is (channels, num_filter / num_group, *kernel). A size n becomes
    (n - 1) stride + dilate (kernel - 1) + 1 - 2 pad + adj. A `target_shape` gives the spatial
    sizes instead, and then decides `pad` and `adj`.
    """
    order = channels_first("data", data.ndim, layout, kernel)
    space = permuted(data.shape, order)[2:]
    geometry = _transposed(Checker(), space, kernel, stride, dilate, pad, adj, target_shape)
    return _layer(spread, data, weight, bias, order, groups=num_group, **geometry)
