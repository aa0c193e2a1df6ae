"""Dropout, embeddings, and the leaky and smooth activations."""

import math
from typing import Any, Literal

from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import FLOAT32, FLOATS, REALS, DType, Promoting, common_dtype
from graphlab.ir.params import Axes
from graphlab.ir.samples import integer, nonzero, sample
from graphlab.ir.shape_rules import collapsed, normalize_axes, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.index.gather import as_index, gather
from graphlab.ops.pointwise.binary import maximum
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.scientific import as_float, float_type
from graphlab.ops.pointwise.special import normal_cdf
from graphlab.ops.pointwise.unary import at_least_float32, expm1, sigmoid, softrelu
from graphlab.ops.random.draws import draw, drawing
from graphlab.ops.shape.views import state_broadcast

# Klambauer et al., "Self-Normalizing Neural Networks", arXiv:1706.02515.
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _check_rate(p: float) -> None:
    if not 0 <= p <= 1:
        raise ArgumentError(f"p must be from 0 to 1, not {p}")


@composite(
    "Dropout",
    aliases=["_npx_dropout"],
    ignored=["cudnn_off"],
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample((2, 3), p=0)],
)
def dropout(
    data: Value,
    *,
    p: float = 0.5,
    mode: Literal["training", "always"] = "training",
    axes: Axes = (),
) -> Value:
    """In training, or `always`: each element is 0 with probability p, else divided by 1 - p.

    Along `axes` all elements share their fate. At other times it is `data`.
    """
    _check_rate(p)
    return data


def _drop(key: Value, data: Value, *, p: float, mode: str, axes: Axes) -> Value:
    _check_rate(p)
    shape = collapsed(data.shape, normalize_axes(axes, data.ndim))
    kept = draw(key, distribution="random", shape=shape, dtype=FLOAT32) >= p
    return mask(kept, data / (1 - p) if p < 1 else data)


DROPPING = drawing(dropout, _drop)
dropout.effects.variant = lambda is_train, attrs: (
    (DROPPING, attrs) if attrs["p"] and (is_train or attrs["mode"] == "always") else None
)


def _embedding_type(data: DType, weight: DType, **_: Any) -> DType:
    common_dtype([data], REALS)
    return common_dtype([weight], REALS)


@composite(
    "Embedding",
    aliases=["_npx_embedding"],
    ranks=lambda ranks: [ranks[2] and ranks[2] - 1, 2, ranks[0] and ranks[0] + 1],
    dtypes=Promoting(_embedding_type, defaults=lambda known, *, dtype, **_: (FLOAT32, dtype)),
    samples=[sample(integer(0, 4, (2, 3), "int32"), (4, 2), input_dim=4, output_dim=2)],
)
def embedding(
    data: Value,
    weight: Value,
    *,
    input_dim: Size,
    output_dim: Size,
    dtype: DType = FLOAT32,
    sparse_grad: bool = False,
) -> Value:
    """The row of `weight` for each index in `data`. A negative one, as for padding, gets row 0.

    An index past the last row is an error.
    `dtype` is that of a weight whose own is not given. The gradient is always dense.
    """
    return gather(weight, maximum.with_scalar(as_index(data, weight.shape[0]), scalar=0))


@embedding.shape
def _embedding_shape(
    solver: Solver, data: Shape, weight: Shape, *, input_dim: Size, output_dim: Size
) -> Shape:
    solver.equal_shapes(
        (input_dim, output_dim), weight, "(input_dim, output_dim) must match weight"
    )
    return (*data, output_dim)


def _slopes_shape(data: Shape, gamma: Shape) -> Shape:
    return gamma + (1,) * (len(data) - 2) if len(gamma) == 1 else gamma


@composite(
    "LeakyReLU",
    aliases=["_npx_leaky_relu"],
    inputs=lambda *, act_type: ("data", "gamma")[: 2 if act_type == "prelu" else 1],
    ranks=lambda ranks: [r := same_rank([ranks[0], ranks[-1]])[0], *ranks[1:-1], r],
    initializers={"gamma": '["Constant", {"value": 0.25}]'},
    default_ranks=lambda ranks: [None, None if ranks[0] is None else 1],
    dtypes=FLOATS,
    samples=[
        *(sample(nonzero((2, 3)), act_type=kind) for kind in ("leaky", "elu", "selu", "gelu")),
        sample(nonzero((2, 3, 2)), (3,), act_type="prelu"),
    ],
)
def leaky_relu(
    data: Value,
    gamma: Value | None = None,
    *,
    act_type: Literal["leaky", "prelu", "rrelu", "elu", "selu", "gelu"] = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
) -> Value:
    """x where x > 0. Elsewhere it is `slope` x ("leaky"), or `slope` (e**x - 1) ("elu").

    "prelu" takes a slope for each channel from `gamma`. "rrelu" draws each slope between the
    bounds in training, and else takes their mean. "selu" is a scaled "elu". "gelu" is x times
    the normal distribution function of x.
    """
    if act_type == "gelu":
        return data * normal_cdf(at_least_float32(data)).astype(data.dtype)
    if act_type in ("elu", "selu"):
        # Masked first: the exponential of a large x would put NaN in the gradient.
        curve = expm1(mask(~(data > 0), data))
        alpha, scale = (slope, 1) if act_type == "elu" else (_SELU_ALPHA, _SELU_SCALE)
        return where(data > 0, data, curve * alpha) * scale
    if gamma is not None:
        return where(data > 0, data, data * gamma.reshape(_slopes_shape(data.shape, gamma.shape)))
    mean = (lower_bound + upper_bound) / 2
    return where(data > 0, data, data * (mean if act_type == "rrelu" else slope))


@leaky_relu.shape
def _leaky_shape(solver: Solver, data: Shape, *gamma: Shape) -> Shape:
    for shape in gamma:
        state_broadcast(solver, _slopes_shape(data, shape), data)
        solver.broadcast(data, _slopes_shape(data, shape), equal_by_default=True)
    return data


def _leak(key: Value, data: Value, *, lower_bound: float, upper_bound: float, **_: Any) -> Value:
    unit = draw(key, distribution="random", shape=data.shape, dtype=data.dtype)
    return where(data > 0, data, data * (lower_bound + (upper_bound - lower_bound) * unit))


_LEAKING = drawing(leaky_relu, _leak)
leaky_relu.effects.variant = lambda is_train, attrs: (
    (_LEAKING, attrs) if is_train and attrs["act_type"] == "rrelu" else None
)


# These have the names and the defaults that JAX's users know.
_SMOOTH: dict[str, Any] = {"ranks": same_rank, "dtypes": Promoting(float_type)}
_SAMPLES = [sample(nonzero((2, 3)))]


@composite("_npx_softplus", samples=_SAMPLES, **_SMOOTH)
def softplus(x: Value) -> Value:
    """log(1 + e**x), without overflow."""
    return softrelu(as_float(x))


@composite("_npx_log_sigmoid", samples=_SAMPLES, **_SMOOTH)
def log_sigmoid(x: Value) -> Value:
    """log(sigmoid(x)), without underflow."""
    return -softrelu(-as_float(x))


@composite("_npx_silu|npx.swish", samples=_SAMPLES, **_SMOOTH)
def silu(x: Value) -> Value:
    """x sigmoid(x)."""
    x = as_float(x)
    return x * sigmoid(x)


@composite("_npx_elu", samples=_SAMPLES, **_SMOOTH)
def elu(x: Value, *, alpha: float = 1.0) -> Value:
    """x where x > 0, and alpha (e**x - 1) elsewhere."""
    return leaky_relu(as_float(x), act_type="elu", slope=alpha)


@composite("_npx_gelu", samples=[*_SAMPLES, sample((2, 3), approximate=False)], **_SMOOTH)
def gelu(x: Value, *, approximate: bool = True) -> Value:
    """x ndtr(x), or with `approximate` x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x**3))) / 2."""
    if not approximate:
        return leaky_relu(as_float(x), act_type="gelu")
    wide = at_least_float32(as_float(x))
    # (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel in the left tail.
    twice = wide * (wide * wide * 0.044715 + 1) * math.sqrt(8 / math.pi)
    return (wide * sigmoid(twice)).astype(float_type(x.dtype))
