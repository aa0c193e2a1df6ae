"""Layers that standardise their input."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite, make_op
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT16, FLOAT32, FLOATS, DType, Promoting, common_dtype
from graphlab.ir.lowering import Expansion
from graphlab.ir.params import Axes
from graphlab.ir.samples import positive, sample
from graphlab.ir.shape_rules import Ranks, normalize_axes, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.nn.pooling import pooling
from graphlab.ops.pointwise.unary import at_least_float32, rsqrt, sqrt, square
from graphlab.ops.reduce.totals import reduce_mean, reduce_sum, without_axes
from graphlab.ops.shape.views import replace_axis


def _moments(x: Value, axes: Axes) -> tuple[Value, Value]:
    average = reduce_sum if 0 in x.shape else reduce_mean  # 0/0 would reach the gradients
    mean = average(x, axes=axes)
    return mean, average(square(x - mean), axes=axes)


def _along(axis: int, x: Value, *vectors: Value) -> list[Value]:
    """Vectors with one element for each channel, ready to broadcast against `x`."""
    shape = replace_axis((1,) * x.ndim, axis % x.ndim, x.shape[axis])
    return [vector.astype(x.dtype).reshape(shape) for vector in vectors]


def _channel_ranks(ranks: Ranks, *, inputs: int) -> Ranks:
    (rank, _) = same_rank([ranks[0], ranks[inputs]])
    return ranks if rank is None else [rank, *[1] * (inputs - 1), rank]


def _channels(solver: Solver, data: Shape, vectors: Sequence[Shape], axis: int) -> Shape:
    channels = (data[normalize_axis(axis, len(data))],)
    for shape in vectors:
        solver.equal_shapes(channels, shape, f"axis {axis} of data must match each parameter")
    return channels


def _data_type(*dtypes: DType, **_: Any) -> DType:
    """MXNet keeps the parameters in float32 for float16 data."""
    half = dtypes[0] == FLOAT16
    return common_dtype([FLOAT16 if half and t == FLOAT32 else t for t in dtypes], FLOATS)


def _batch_norm(
    data: Value, *parameters: Value, in_batch: bool, eps: float, axis: int, **attrs: Any
) -> list[Value]:
    x = at_least_float32(data)
    gamma, beta, *moving = _along(axis, x, *parameters)
    mean, variance = map(block_grad, moving)
    if in_batch:
        mean, variance = _moments(x, tuple(i for i in range(x.ndim) if i != axis % x.ndim))
    inverse = rsqrt(variance + eps)
    out = (x - mean) * (inverse if attrs["fix_gamma"] else inverse * gamma) + beta
    extras = [mean, inverse] if attrs["output_mean_var"] else []
    results = [
        v.astype(data.dtype) for v in (out, *(e.reshape(parameters[0].shape) for e in extras))
    ]
    for state, old, new in (
        zip(parameters[2:], moving, (mean, variance), strict=True) if in_batch else ()
    ):
        blend = old * attrs["momentum"] + block_grad(new) * (1 - attrs["momentum"])
        results.append(blend.reshape(state.shape).astype(state.dtype))
    return results


@composite(
    "BatchNorm",
    aliases=["BatchNorm_v1", "CuDNNBatchNorm", "_npx_batch_norm"],
    paths=["BatchNorm", "BatchNorm_v1", "npx.batch_norm"],
    outputs=lambda *, output_mean_var: ("output", "mean", "var")[: 3 if output_mean_var else 1],
    auxiliary=["moving_mean", "moving_var"],
    ignored=["cudnn_off", "min_calib_range", "max_calib_range"],
    ranks=lambda ranks: _channel_ranks(ranks, inputs=5),
    dtypes=Promoting(_data_type, lambda t, **_: [t, *[FLOAT32 if t == FLOAT16 else t] * 4]),
    samples=[
        sample((2, 3, 2), (3,), (3,), (3,), positive((3,)), fix_gamma=False, use_global_stats=True),
        sample((2, 3), (2,), (2,), (2,), positive((2,)), axis=0, use_global_stats=True),
    ],
)
def batch_norm(
    data: Value,
    gamma: Value,
    beta: Value,
    moving_mean: Value,
    moving_var: Value,
    *,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    axis: int = 1,
) -> list[Value]:
    """(data - mean) / sqrt(var + eps) * gamma + beta, for each channel along `axis`.

    In training, unless `use_global_stats`, mean and the biased var are those of the batch, and
    the forward pass blends them into the moving ones. Otherwise the moving ones are used.
    `fix_gamma` takes gamma to be 1. `output_mean_var` adds mean and 1 / sqrt(var + eps).
    """
    flags = {"fix_gamma": fix_gamma, "output_mean_var": output_mean_var}
    parameters = gamma, beta, moving_mean, moving_var
    return _batch_norm(data, *parameters, in_batch=False, eps=eps, axis=axis, **flags)


@batch_norm.shape
def _batch_norm_shape(
    solver: Solver, data: Shape, *vectors: Shape, axis: int, output_mean_var: bool
) -> list[Shape]:
    return [data, *[_channels(solver, data, vectors, axis)] * (2 * output_mean_var)]


_IN_TRAINING = make_op(
    "BatchNorm",
    _batch_norm,
    Expansion(_batch_norm),
    outputs=lambda **attrs: [f"output{i}" for i in range(3 + 2 * attrs["output_mean_var"])],
    dtypes=lambda *t, **attrs: [t[0]] * (1 + 2 * attrs["output_mean_var"]) + list(t[3:]),
)
batch_norm.effects.variant = lambda is_train, attrs: (
    (_IN_TRAINING, {**attrs, "in_batch": True})
    if is_train and not attrs["use_global_stats"]
    else None
)


@composite(
    "LayerNorm",
    aliases=["_npx_layer_norm"],
    outputs=lambda *, output_mean_var: ("output", "mean", "std")[: 3 if output_mean_var else 1],
    ranks=lambda ranks: _channel_ranks(ranks, inputs=3),
    dtypes=FLOATS,
    samples=[sample((2, 4), (4,), (4,)), sample((4, 2), (4,), (4,), axis=0, output_mean_var=True)],
)
def layer_norm(
    data: Value,
    gamma: Value,
    beta: Value,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> list[Value]:
    """(data - mean) / std * gamma + beta, where std = sqrt(var + eps), all along `axis`."""
    x = at_least_float32(data)
    mean, variance = _moments(x, (axis % x.ndim,))
    (scale, shift), std = _along(axis, x, gamma, beta), sqrt(variance + eps)
    results = [(x - mean) / std * scale + shift, mean, std]
    return [result.astype(data.dtype) for result in results[: 3 if output_mean_var else 1]]


@layer_norm.shape
def _layer_norm_shape(
    solver: Solver, data: Shape, *vectors: Shape, axis: int, output_mean_var: bool
) -> list[Shape]:
    _channels(solver, data, vectors, axis)
    return [data, *[replace_axis(data, axis % len(data), 1)] * (2 * output_mean_var)]


@composite(
    "InstanceNorm",
    ranks=lambda ranks: _channel_ranks(ranks, inputs=3),
    dtypes=FLOATS,
    samples=[sample((2, 3, 4), (3,), (3,))],
)
def instance_norm(data: Value, gamma: Value, beta: Value, *, eps: float = 1e-3) -> Value:
    """(data - mean) / sqrt(var + eps) * gamma + beta, for each sample and each channel (axis 1)."""
    x = at_least_float32(data)
    mean, variance = _moments(x, tuple(range(2, x.ndim)))
    scale, shift = _along(1, x, gamma, beta)
    return ((x - mean) * (rsqrt(variance + eps) * scale) + shift).astype(data.dtype)


@instance_norm.shape
def _instance_norm_shape(solver: Solver, data: Shape, *vectors: Shape) -> Shape:
    if len(data) < 3:
        raise ShapeError("data must have a batch axis, a channel axis and at least one more")
    _channels(solver, data, vectors, 1)
    return data


@composite(
    "GroupNorm",
    outputs=lambda *, output_mean_var: ("output", "mean", "std")[: 3 if output_mean_var else 1],
    ranks=lambda ranks: _channel_ranks(ranks, inputs=3),
    dtypes=FLOATS,
    samples=[sample((2, 4, 3), (2,), (2,), num_groups=2, output_mean_var=True)],
)
def group_norm(
    data: Value,
    gamma: Value,
    beta: Value,
    *,
    num_groups: int = 1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> list[Value]:
    """`LayerNorm` over each group of a sample's channels. A group has one gamma and one beta."""
    batch, channels, *rest = data.shape
    group_size = channels // num_groups * math.prod(rest)
    x = at_least_float32(data).reshape((batch, num_groups, group_size))
    mean, variance = _moments(x, (2,))
    (scale, shift), std = _along(1, x, gamma, beta), sqrt(variance + eps)
    out = ((x - mean) / std * scale + shift).reshape(data.shape)
    extras = [v.reshape((batch, num_groups)) for v in (mean, std) if output_mean_var]
    return [result.astype(data.dtype) for result in (out, *extras)]


@group_norm.shape
def _group_norm_shape(
    solver: Solver, data: Shape, *vectors: Shape, num_groups: int, output_mean_var: bool
) -> list[Shape]:
    if len(data) < 2 or num_groups < 1:
        raise ShapeError("data needs a batch axis and a channel axis, with one group or more")
    solver.quotient(data[1], num_groups, "the groups must add up to the channels")
    for shape in vectors:
        solver.equal_shapes((num_groups,), shape, "(num_groups,) must match each parameter")
    return [data, *[(data[0], num_groups)] * (2 * output_mean_var)]


@composite(
    "moments",
    outputs=("output0", "output1"),
    dtypes=FLOATS,
    samples=[sample((2, 3, 2), axes=(0, -1)), sample((3,), axes=(0,), keepdims=True)],
)
def moments(data: Value, *, axes: Axes, keepdims: bool = False) -> list[Value]:
    """The mean and the biased variance over some axes."""
    axes = normalize_axes(axes, data.ndim)
    results = [x.astype(data.dtype) for x in _moments(at_least_float32(data), axes)]
    return [x if keepdims else x.reshape(without_axes(data.shape, axes) or (1,)) for x in results]


@composite(
    "L2Normalization",
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample((2, 3, 2), mode=mode) for mode in ("instance", "channel", "spatial")],
)
def l2_normalization(
    data: Value, *, eps: float = 1e-10, mode: Literal["instance", "channel", "spatial"] = "instance"
) -> Value:
    """data / sqrt(sum(data**2) + eps), over all axes but the first, axis 1, or those after it."""
    first = normalize_axis(2 if mode == "spatial" else 1, data.ndim)
    x, axes = at_least_float32(data), (1,) if mode == "channel" else tuple(range(first, data.ndim))
    return (x * rsqrt(reduce_sum(square(x), axes=axes) + eps)).astype(data.dtype)


def _response_shape(solver: Solver, data: Shape, *, nsize: int) -> Shape:
    if nsize < 1 or nsize % 2 == 0:
        raise ArgumentError(f"nsize must be odd and positive, not {nsize}")
    if len(data) < 2:
        raise ShapeError("data needs a batch axis and channels")
    return data


@composite(
    "LRN",
    shape=_response_shape,
    ranks=same_rank,
    dtypes=FLOATS,
    samples=[sample((2, 4, 2, 1), nsize=3, alpha=0.5)],
)
def local_response(
    data: Value, *, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0, nsize: int
) -> Value:
    """x / (knorm + alpha / nsize * s) ** beta, where s sums x**2 over `nsize` nearby channels."""
    if data.size == 0:
        return data
    x = at_least_float32(data)
    squares = (x * x).reshape((x.shape[0], 1, x.shape[1], math.prod(x.shape[2:])))
    sums = pooling(squares, kernel=(nsize, 1), pad=(nsize // 2, 0), pool_type="sum")
    return (x * (knorm + sums.reshape(x.shape) * (alpha / nsize)) ** -beta).astype(data.dtype)
