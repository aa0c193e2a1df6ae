"""Activations, and the softmax."""

from collections.abc import Callable
from typing import Literal

from graphlab.ir.declare import composite
from graphlab.ir.dtypes import FLOATS
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import nonzero, sample
from graphlab.ir.shape_rules import normalize_axis, same_rank
from graphlab.ir.value import Value
from graphlab.ops.reduce import reduce_max, reduce_sum
from graphlab.ops.unary import exp, log, relu, sigmoid, softrelu, softsign, tanh

_ACTIVATIONS = {
    "relu": relu,
    "sigmoid": sigmoid,
    "softrelu": softrelu,
    "softsign": softsign,
    "tanh": tanh,
}


@composite(
    "Activation",
    paths=["Activation", "npx.activation"],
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


def _softmax_op(
    name: str,
    doc: str,
    normalize: Callable[[Value, Axes], Value],
    chain: Callable[[Value, Value, Axes], Value],
) -> Op:
    """Its own gradient spares the backward pass the shift by the maximum, which cancels."""

    @composite(
        name,
        paths=[name, f"npx.{name}"],
        ranks=same_rank,
        dtypes=FLOATS,
        doc=f"{doc} along `axis`, where x is `data / temperature`. It does not overflow.",
        samples=[sample((3, 4)), sample((2, 3, 4), axis=1, temperature=0.5)],
    )
    def body(data: Value, *, axis: int = -1, temperature: float | None = None) -> Value:
        axes = (normalize_axis(axis, data.ndim),)
        if data.shape[axis] == 0:
            return data
        x = data if temperature is None else data / temperature
        return normalize(x - reduce_max(x, axes=axes), axes)

    @body.gradient("data")
    def gradient(
        grad: Value, out: Value, _: Value, *, axis: int, temperature: float | None
    ) -> Value:
        result = chain(grad, out, (axis % out.ndim,))
        return result if temperature is None else result / temperature

    return body


def _normalized(weights: Value, axes: Axes) -> Value:
    return weights / reduce_sum(weights, axes=axes)


softmax = _softmax_op(
    "softmax",
    "exp(x) / sum(exp(x))",
    lambda x, axes: _normalized(exp(x), axes),
    lambda g, y, axes: y * (g - reduce_sum(g * y, axes=axes)),
)
log_softmax = _softmax_op(
    "log_softmax",
    "x - log(sum(exp(x)))",
    lambda x, axes: x - log(reduce_sum(exp(x), axes=axes)),
    lambda g, y, axes: g - exp(y) * reduce_sum(g, axes=axes),
)


@composite("softmin", ranks=same_rank, dtypes=FLOATS, samples=[sample((3, 4))])
def softmin(data: Value, *, axis: int = -1, temperature: float | None = None) -> Value:
    """`softmax` of `-data`."""
    return softmax(-data, axis=axis, temperature=temperature)
