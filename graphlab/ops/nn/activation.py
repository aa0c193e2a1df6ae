"""Activations, and the softmax."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOATS, REALS, DType, Promoting, common_dtype
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, nonzero, sample
from graphlab.ir.shape_rules import normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar
from graphlab.ops.index import gather
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import (
    at_least_float32,
    cast_like,
    exp,
    expm1,
    log1p,
    relu,
    sigmoid,
    softrelu,
    softsign,
    tanh,
)
from graphlab.ops.reduce.totals import reduce_max, reduce_sum
from graphlab.ops.shape.reshaping import at_least_1d
from graphlab.ops.shape.views import replace_axis

_ACTIVATIONS = {
    "relu": relu,
    "sigmoid": sigmoid,
    "softrelu": softrelu,
    "softsign": softsign,
    "tanh": tanh,
}


@composite(
    "Activation|npx.activation",
    ranks=same_rank,
    dtypes=FLOATS,
    inplace={"data": 0},
    samples=[sample(nonzero((2, 3)), act_type=name) for name in _ACTIVATIONS],
)
def activation(
    data: Value, *, act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]
) -> Value:
    """The function `act_type` of each element. softrelu is log(1 + e**x)."""
    return _ACTIVATIONS[act_type](data)


def _with_length(*, use_length: bool) -> tuple[str, ...]:
    return ("data", "length")[: 1 + use_length]


def _softmax_shape(
    solver: Solver, data: Shape, *length: Shape, axis: int, use_length: bool
) -> Shape:
    lines = at_least_1d(replace_axis(data, normalize_axis(axis, len(data))))
    if use_length and not length:
        raise ArgumentError("only softmax takes a length")
    for shape in length:
        solver.equal_shapes(lines, shape, "length must have the shape of data without the axis")
    return data


def _softmax_type(data: DType, *length: DType, dtype: DType | None, **_: Any) -> DType:
    for given in length:
        common_dtype([given], REALS)
    own = common_dtype([data], FLOATS)
    return own if dtype is None else common_dtype([dtype], FLOATS)


def _softmax_defaults(data: DType | None, *, use_length: bool, **_: Any) -> list[DType | None]:
    return gather.with_indices(data)[: 1 + use_length]


def _softmax_op(
    name: str,
    doc: str,
    normalize: Callable[[Value, Axes], Value],
    chain: Callable[[Value, Value, Axes], Value],
) -> Op:
    """Its own gradient spares the backward pass the shift by the maximum, which cancels."""

    def masked(
        data: Value,
        length: Value | None = None,
        *,
        axis: int = -1,
        temperature: float | None = None,
        dtype: DType | None = None,
        use_length: bool = False,
    ) -> Value:
        axes, dtype = (normalize_axis(axis, data.ndim),), data.dtype if dtype is None else dtype
        if data.shape[axis] == 0:
            return data.astype(dtype)
        x = at_least_float32(data.astype(np.promote_types(data.dtype, dtype)))
        x = x if temperature is None else x / temperature
        if length is None:
            return normalize(x - reduce_max(x, axes=axes), axes).astype(dtype)
        lengths = gather.as_index(length, x.shape[axis]).reshape(replace_axis(x.shape, axes[0], 1))
        inside = gather.positions(x.shape, axes[0]) < lengths
        x = where(inside, x, scalar(value=-math.inf, dtype=x.dtype))
        return mask(inside, normalize(x - reduce_max(x, axes=axes), axes)).astype(dtype)

    samples = [sample((3, 4)), sample((2, 3, 4), axis=1, temperature=0.5, dtype="float64")]
    if name == "softmax":
        doc += ", or with `use_length` over the first `length` of each line and 0 beyond,"
        samples.append(sample((4, 3), integer(0, 5, (3,), "int32"), axis=0, use_length=True))
    body = composite(
        f"{name}|npx.{name}",
        inputs=_with_length if name == "softmax" else ["data"],
        shape=_softmax_shape,
        ranks=lambda ranks: [r := same_rank([ranks[0], ranks[-1]])[0], *ranks[1:-1], r],
        default_ranks=lambda ranks: [None, ranks[0] and max(ranks[0] - 1, 1)],
        dtypes=Promoting(_softmax_type, _softmax_defaults),
        doc=f"{doc} along `axis`, where x is `data / temperature`. It does not overflow.",
        samples=samples,
    )(masked)

    @body.gradient("data")
    def gradient(
        grad: Value, out: Value, data: Value, *_: Value, axis: int, temperature: float | None
    ) -> Value:
        result = chain(at_least_float32(grad), at_least_float32(out), (axis % out.ndim,))
        return cast_like(result if temperature is None else result / temperature, data)

    return body


def _normalized(weights: Value, axes: Axes) -> Value:
    return weights / reduce_sum(weights, axes=axes)


def log_total(x: Value, axes: Axes) -> Value:
    """log(sum(exp(x))), where the largest x is 0. Its 1 stays out of the sum, which may be tiny."""
    largest = x.equal(0)
    rest = reduce_sum(mask(~largest, exp(x)), axes=axes)
    return log1p(rest + (reduce_sum(cast_like(largest, x), axes=axes) - 1))


def softmax_chain(g: Value, y: Value, axes: Axes) -> Value:
    """The cotangent of the inputs of a softmax y, from its own."""
    # A common shift of g changes nothing. This one avoids forming 1 - y for a y near 1.
    g = g - reduce_sum(mask(y > 0.75, g), axes=axes)
    return y * (g - reduce_sum(g * y, axes=axes))


def exp_minus(log_p: Value, target: Value) -> Value:
    """p - target, without rounding a probability near 1."""
    return where(log_p > -0.5, expm1(log_p) + (1 - target), exp(log_p) - target)


def _log_softmax_chain(g: Value, y: Value, axes: Axes) -> Value:
    total = reduce_sum(g, axes=axes)
    return where(y > -0.5, (g - total) - expm1(y) * total, g - exp(y) * total)


softmax = _softmax_op(
    "softmax", "exp(x) / sum(exp(x))", lambda x, axes: _normalized(exp(x), axes), softmax_chain
)
log_softmax = _softmax_op(
    "log_softmax",
    "x - log(sum(exp(x)))",
    lambda x, axes: x - log_total(x, axes),
    _log_softmax_chain,
)


@composite("softmin", ranks=same_rank, dtypes=Promoting(_softmax_type), samples=[sample((3, 4))])
def softmin(
    data: Value, *, axis: int = -1, temperature: float | None = None, dtype: DType | None = None
) -> Value:
    """`softmax` of `-data`."""
    return softmax(-data, axis=axis, temperature=temperature, dtype=dtype)
