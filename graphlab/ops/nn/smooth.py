"""Smooth activations, under the names and with the defaults that JAX's users know."""

import math
from typing import Any

from graphlab.ir.declare import composite
from graphlab.ir.dtypes import Promoting
from graphlab.ir.samples import nonzero, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.value import Value
from graphlab.ops.nn.layers import leaky_relu
from graphlab.ops.pointwise.scientific import as_float, float_type
from graphlab.ops.pointwise.unary import at_least_float32, sigmoid, softrelu

_OPTIONS: dict[str, Any] = {"ranks": same_rank, "dtypes": Promoting(float_type)}
_SAMPLES = [sample(nonzero((2, 3)))]


@composite("_npx_softplus", samples=_SAMPLES, **_OPTIONS)
def softplus(x: Value) -> Value:
    """log(1 + e**x), without overflow."""
    return softrelu(as_float(x))


@composite("_npx_log_sigmoid", samples=_SAMPLES, **_OPTIONS)
def log_sigmoid(x: Value) -> Value:
    """log(sigmoid(x)), without underflow."""
    return -softrelu(-as_float(x))


@composite("_npx_silu|npx.swish", samples=_SAMPLES, **_OPTIONS)
def silu(x: Value) -> Value:
    """x sigmoid(x)."""
    x = as_float(x)
    return x * sigmoid(x)


@composite("_npx_elu", samples=_SAMPLES, **_OPTIONS)
def elu(x: Value, *, alpha: float = 1.0) -> Value:
    """x where x > 0, and alpha (e**x - 1) elsewhere."""
    return leaky_relu(as_float(x), act_type="elu", slope=alpha)


@composite("_npx_gelu", samples=[*_SAMPLES, sample((2, 3), approximate=False)], **_OPTIONS)
def gelu(x: Value, *, approximate: bool = True) -> Value:
    """x ndtr(x), or with `approximate` x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x**3))) / 2."""
    if not approximate:
        return leaky_relu(as_float(x), act_type="gelu")
    wide = at_least_float32(as_float(x))
    # (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel in the left tail.
    twice = wide * (wide * wide * 0.044715 + 1) * math.sqrt(8 / math.pi)
    return (wide * sigmoid(twice)).astype(float_type(x.dtype))
