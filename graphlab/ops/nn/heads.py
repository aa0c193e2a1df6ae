"""Loss heads. Each gives a prediction, and in place of its gradient that of a loss."""

import math
from collections.abc import Callable
from typing import Any, Literal

from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT64, FLOATS, REALS, DType, Promoting, common_dtype
from graphlab.ir.op import Op
from graphlab.ir.samples import Domain, integer, sample
from graphlab.ir.shape_rules import Ranks, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import ones_like
from graphlab.ops.index.gather import as_index, checked_labels, positions, with_indices
from graphlab.ops.index.taking import pick
from graphlab.ops.nn.activation import exp_minus, log_softmax, softmax
from graphlab.ops.pointwise import binary, unary
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import at_least_float32, cast_like
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.reshaping import flatten
from graphlab.ops.shape.views import replace_axis


def _data_type(data: DType, label: DType, **_: Any) -> DType:
    common_dtype([label], REALS)
    return common_dtype([data], FLOATS)


def _head_ranks(ranks: Ranks) -> Ranks:
    data, _ = same_rank(ranks[::2])
    return [data, ranks[1], data]


def _total(x: Value) -> Value:
    return reduce_sum(x, axes=tuple(range(x.ndim)))


def _regression(
    name: str,
    meaning: str,
    predict: Callable[[Value], Value],
    slope: Callable[[Value, Value], Value],
    loss: Callable[[Value, Value], Value],
) -> Op:
    def weighted(x: Value, grad_scale: float) -> Value:
        return (at_least_float32(x) * grad_scale / math.prod(x.shape[1:])).astype(x.dtype)

    def target(data: Value, label: Value) -> Value:
        return cast_like(label, data).reshape(data.shape)

    @composite(
        name,
        shape=_regression_shape,
        ranks=_head_ranks,
        default_ranks=_regression_ranks,
        dtypes=Promoting(_data_type),
        gradient_of=lambda x, y, *, grad_scale: weighted(loss(x, target(x, y)), grad_scale),
        doc=f"{meaning}, times `grad_scale` and divided by the size of one sample.",
        samples=[sample((3, 2), Domain((3, 2), tangent=None), grad_scale=0.5)],
    )
    def head(data: Value, label: Value, *, grad_scale: float = 1.0) -> Value:
        return predict(data)

    @head.gradient("data")
    def gradient(grad: Value, out: Value, data: Value, label: Value, *, grad_scale: float) -> Value:
        return weighted(slope(data, target(data, label)), grad_scale)

    return head


def _regression_ranks(ranks: Ranks, *, _shapes: list[Shape | None]) -> Ranks:
    data = _shapes[0]
    return [None, 1 if data and data[1:] == (1,) else ranks[0]]


def _regression_shape(solver: Solver, data: Shape, label: Shape) -> Shape:
    solver.equal_shapes(data[:1], label[:1], "data and label must have the same batch size")
    if len(label) == len(data):
        solver.broadcast(data, label, equal_by_default=True)
    solver.equal(
        math.prod(data), math.prod(label), "data and label must have equally many elements"
    )
    return data


_regression(
    "LinearRegressionOutput",
    "`data`. Its gradient is that of half the squared error",
    lambda x: x,
    lambda x, y: x - y,
    lambda x, y: unary.square(x - y) / 2,
)
_regression(
    "MAERegressionOutput",
    "`data`. Its gradient is that of the absolute error",
    lambda x: x,
    lambda x, y: unary.sign(x - y),
    lambda x, y: unary.absolute(x - y),
)
_regression(
    "LogisticRegressionOutput",
    "sigmoid(data). Its gradient is that of the cross-entropy",
    unary.sigmoid,
    lambda x, y: where(x > 0, (1 - y) - unary.sigmoid(-x), unary.sigmoid(x) - y),
    lambda x, y: unary.softrelu(x) - x * y,
)


def _over_classes(op: Op, data: Value, *, multi_output: bool, preserve_shape: bool) -> Value:
    if multi_output or preserve_shape:
        return op(data, axis=1 if multi_output else -1)
    return op(flatten(data)).reshape(data.shape)


def _cross_entropy_terms(data: Value, label: Value, attrs: dict[str, Any]) -> tuple[Value, Value]:
    """The target distribution, and the weight of each prediction in the loss."""
    multi_output = attrs["multi_output"]
    if label.shape == data.shape:
        return cast_like(label, data), ones_like(data) * attrs["grad_scale"]
    axis = 1 if multi_output else data.ndim - 1
    label = label.reshape(replace_axis(data.shape, axis, 1))
    valid = label.astype(FLOAT64).not_equal(attrs["ignore_label"])
    index = as_index(label, data.shape[axis])
    if data.size != 0:  # else there is no gradient for a label to spoil
        used = mask(valid, index) if attrs["use_ignore"] else index
        index = checked_labels(used, data.shape[axis])
    target = cast_like(positions(data.shape, axis).equal(index), data)
    if attrs["smooth_alpha"] and not multi_output:
        others = (1 - target) / (data.shape[axis] - 1)
        target = target + attrs["smooth_alpha"] * (others - target)
    weight = cast_like(ones_like(label), data) * attrs["grad_scale"]
    weight = mask(valid, weight) if attrs["use_ignore"] else weight
    if attrs["normalization"] == "valid":
        return target, weight / binary.maximum.with_scalar(_total(cast_like(valid, data)), scalar=1)
    batch = attrs["normalization"] == "batch"
    return target, weight / (
        label.size if batch else math.prod(label.shape[2:]) if multi_output else 1
    )


def _cross_entropy(data: Value, label: Value, **attrs: Any) -> Value:
    target, weight = _cross_entropy_terms(data, label, attrs)
    layout = {key: attrs[key] for key in ("multi_output", "preserve_shape")}
    return -weight * target * _over_classes(log_softmax, data, **layout)


@composite(
    "SoftmaxOutput",
    aliases=["Softmax"],
    ranks=_head_ranks,
    default_ranks=lambda ranks: [None, ranks[0] and max(ranks[0] - 1, 1)],
    dtypes=Promoting(_data_type, with_indices),
    gradient_of=_cross_entropy,
    samples=[
        sample((4, 3), integer(0, 3, (4,)), smooth_alpha=0.2, normalization="batch"),
        sample(
            (2, 3, 2), integer(0, 3, (2, 2)), multi_output=True, use_ignore=True, ignore_label=1
        ),
        sample((2, 2, 3), integer(0, 3, (2, 2)), preserve_shape=True, normalization="valid"),
    ],
)
def softmax_output(
    data: Value,
    label: Value,
    *,
    grad_scale: float = 1.0,
    ignore_label: float = -1.0,
    multi_output: bool = False,
    use_ignore: bool = False,
    preserve_shape: bool = False,
    normalization: Literal["null", "batch", "valid"] = "null",
    out_grad: bool = False,
    smooth_alpha: float = 0.0,
) -> Value:
    """The softmax of `data`. Its gradient is that of the cross-entropy with `label`.

    The classes lie along axis 1 with `multi_output`, along the last with `preserve_shape`, and
    else along all but the first. `label` holds classes, or probabilities if it has the shape of
    `data`. The gradient is scaled by `grad_scale`, by the head gradient only with `out_grad`, and
    by 1 over the number of labels ("batch") or of those that are not `ignore_label` ("valid").
    "null" divides by the number of positions under `multi_output`.

    Backward raises for a label that names no class, unless `use_ignore` skips it.
    """
    return _over_classes(softmax, data, multi_output=multi_output, preserve_shape=preserve_shape)


@softmax_output.shape
def _softmax_output_shape(
    solver: Solver, data: Shape, label: Shape, *, multi_output: bool
) -> Shape:
    if not data:
        raise ShapeError("data cannot be a scalar")
    classes = replace_axis(data, normalize_axis(1 if multi_output else -1, len(data)))
    reason = "label must have the shape of data, with or without the axis of the classes"
    if len(label) == len(data) and not (multi_output and label[1] == 1):
        solver.equal_shapes(data, label, reason)
    elif multi_output and len(label) != len(classes):  # MXNet also takes positions in one row
        solver.equal_shapes((data[0], math.prod(classes)), (*label[:1], math.prod(label)), reason)
    else:
        solver.equal_shapes(classes, label, reason)
    return data


@softmax_output.gradient("data")
def _softmax_output_gradient(
    grad: Value, out: Value, data: Value, label: Value, **attrs: Any
) -> Value:
    # Not from `out`, whose own gradient is this convention: a second derivative would be wrong.
    scores = at_least_float32(data)
    target, weight = _cross_entropy_terms(scores, label, attrs)
    layout = {key: attrs[key] for key in ("multi_output", "preserve_shape")}
    error = exp_minus(_over_classes(log_softmax, scores, **layout), target)
    result = (error * weight).astype(data.dtype)
    return result * grad if attrs["out_grad"] else result


@composite(
    "SoftmaxActivation",
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample((2, 3, 2)), sample((2, 3, 2), mode="channel")],
)
def softmax_activation(data: Value, *, mode: Literal["instance", "channel"] = "instance") -> Value:
    """The softmax over the last axis, or with "channel" over axis 1."""
    return softmax(data, axis=1 if mode == "channel" else -1)


@composite(
    "softmax_cross_entropy",
    ranks=lambda ranks: [2, 1, 1],
    dtypes=Promoting(_data_type, with_indices),
    samples=[sample((4, 3), integer(0, 3, (4,)))],
)
def softmax_cross_entropy(data: Value, label: Value) -> Value:
    """The sum over the rows of -log(softmax(data)[label]). Each label must name a class."""
    index = checked_labels(as_index(label, data.shape[-1]), data.shape[-1])
    return -_total(pick(log_softmax(at_least_float32(data)), index)).astype(data.dtype)


@softmax_cross_entropy.shape
def _cross_entropy_shape(solver: Solver, data: Shape, label: Shape) -> Shape:
    solver.equal_shapes(data[:-1], label, "there must be a label for each row of data")
    if len(data) != 2:
        raise ShapeError("data must be a matrix")
    return (1,)
