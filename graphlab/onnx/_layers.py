"""The layers for which ONNX has ops of its own.

A rule that gives None leaves the op to its body. So it goes with most float64 layers, for which
onnxruntime has no kernels.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import FLOAT32, FLOAT64
from graphlab.ir.params import Axes
from graphlab.ir.shape_rules import collapsed, normalize_axes
from graphlab.ir.value import Value
from graphlab.onnx._primitives import place
from graphlab.onnx._tensor import constant, emit, typed
from graphlab.ops.creation.filled import ones_like
from graphlab.ops.index.gather import positions, take_axis
from graphlab.ops.nn.maxima import first_max, first_place, padded_windows
from graphlab.ops.nn.pooling import may_miss_the_data
from graphlab.ops.nn.windows import Windows, per_axis
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.shape import reshaping
from graphlab.ops.shape.views import embed, flip, swap_axes


def _is_plain(data: Value, order: str | None) -> bool:
    return data.dtype != FLOAT64 and (order is None or order[1] == "C")


def _convolution(data: Value, *parameters: Value, kernel: Axes, **attrs: Any) -> Value | None:
    if not _is_plain(data, attrs["layout"]):
        return None
    stride, dilate = (per_axis(key, attrs[key], len(kernel), 1) for key in ("stride", "dilate"))
    pad = per_axis("pad", attrs["pad"], len(kernel), 0)
    geometry = {"kernel_shape": kernel, "strides": stride, "dilations": dilate, "pads": pad * 2}
    return emit("Conv", data, *parameters, group=attrs["num_group"], **geometry)


def _unfolded(x: Value, grid: Windows) -> Value:
    """`Windows.view`."""
    rank = len(grid.stride)
    for axis, (k, n, step, gap) in enumerate(zip(*grid, strict=True)):
        index = positions((k, n), 0) * gap + positions((k, n), 1) * step
        x = take_axis(x, index, 2 + 2 * axis)
    return x.transpose([0, 1, *range(2, 2 + 2 * rank, 2), *range(3, 2 + 2 * rank, 2)])


def _correlate(
    x: Value, w: Value, *, size: Shape, stride: Axes, dilate: Axes, pad: Shape, groups: int
) -> Value:
    grid = Windows(w.shape[2:], size, stride, dilate)
    x = place(x, shape=(*x.shape[:2], *grid.extent), start=(0, 0, *pad))
    if x.dtype != FLOAT64:
        return emit("Conv", x, w, strides=stride, dilations=dilate, group=groups)
    depth = math.prod(w.shape[1:])
    columns = _unfolded(x, grid).reshape((x.shape[0], groups, depth, math.prod(size)))
    product = w.reshape((groups, w.shape[0] // groups, depth)) @ columns
    return product.reshape((x.shape[0], w.shape[0], *size))


def _spread(
    w: Value, y: Value, *, size: Shape, stride: Axes, dilate: Axes, pad: Shape, groups: int
) -> Value:
    kernel, ones = w.shape[2:], (1,) * len(stride)
    leading = y.shape[0], w.shape[1] * groups
    if y.dtype != FLOAT64:
        full = emit("ConvTranspose", y, w, strides=stride, dilations=dilate, group=groups)
        extent = Windows(kernel, y.shape[2:], stride, dilate).extent
        full = typed(full, (*leading, *extent), y.dtype)
        return place(full, shape=(*leading, *size), start=(0, 0, *(-margin for margin in pad)))
    # The transpose is a correlation with the mirrored filters, over data with zeros between.
    spaced = (*y.shape[:2], *Windows(ones, y.shape[2:], stride, ones).extent)
    y = embed(y, shape=spaced, start=(0,) * y.ndim, step=(1, 1, *stride))
    share = w.shape[0] // groups
    w = swap_axes(flip(w, *range(2, w.ndim)).reshape((groups, share, *w.shape[1:])), 1, 2)
    w = w.reshape((leading[1], share, *kernel))
    margins = tuple((k - 1) * gap - p for k, gap, p in zip(kernel, dilate, pad, strict=True))
    return _correlate(y, w, size=size, stride=ones, dilate=dilate, pad=margins, groups=groups)


def _pooling(data: Value, *, kernel: Axes, pool_type: str, **attrs: Any) -> Value | None:
    if not _is_plain(data, attrs["layout"]) or pool_type not in ("max", "avg"):
        return None
    kind = "MaxPool" if pool_type == "max" else "AveragePool"
    if attrs["global_pool"]:
        return emit(f"Global{kind}", data)
    stride = per_axis("stride", attrs["stride"], len(kernel), 1)
    pad = per_axis("pad", attrs["pad"], len(kernel), 0)
    convention = attrs["pooling_convention"]
    rounds_up = convention == "full"
    options = {"kernel_shape": kernel, "strides": stride, "pads": pad * 2, "ceil_mode": rounds_up}
    # ONNX drops or refuses a window that holds nothing but padding; MXNet keeps it.
    if convention == "same" or may_miss_the_data(kernel, stride, pad, convention):
        return None
    if pool_type == "max":
        return emit(kind, data, **options)
    counts_pad = any(pad) and attrs["count_include_pad"] is not False
    if counts_pad and rounds_up:  # runtimes disagree on whether the overhang counts
        return None
    return emit(kind, data, count_include_pad=counts_pad, **options)


def _batch_norm(
    data: Value, gamma: Value, *others: Value, eps: float, axis: int, **attrs: Any
) -> Value | None:
    if axis % data.ndim != 1 or data.dtype != FLOAT32 or attrs["output_mean_var"]:
        return None
    gamma = ones_like(gamma) if attrs["fix_gamma"] else gamma
    return emit("BatchNormalization", data, gamma, *others, epsilon=float(eps))


def _layer_norm(data: Value, *others: Value, eps: float, axis: int, **attrs: Any) -> Value | None:
    if axis % data.ndim != data.ndim - 1 or data.dtype != FLOAT32 or attrs["output_mean_var"]:
        return None
    return emit("LayerNormalization", data, *others, epsilon=float(eps))


def _instance_norm(data: Value, *others: Value, eps: float) -> Value | None:
    if data.dtype != FLOAT32:
        return None
    return emit("InstanceNormalization", data, *others, epsilon=float(eps))


def _local_response(
    data: Value, *, alpha: float, beta: float, knorm: float, nsize: int
) -> Value | None:
    if data.dtype != FLOAT32 or data.ndim != 4 or min(alpha, beta) <= 0:
        return None
    return emit("LRN", data, alpha=float(alpha), beta=float(beta), bias=float(knorm), size=nsize)


def _dense(data: Value, *parameters: Value, flatten: bool, **_: Any) -> Value | None:
    x = reshaping.flatten(data) if flatten else data
    return emit("Gemm", x, *parameters, transB=1) if x.ndim == 2 else None


def _leaky(data: Value, *gamma: Value, act_type: str, slope: float, **_: Any) -> Value | None:
    if data.dtype != FLOAT32 or act_type not in ("leaky", "elu", "prelu"):
        return None
    if act_type != "prelu":
        return emit("Elu" if act_type == "elu" else "LeakyRelu", data, alpha=float(slope))
    shape = gamma[0].shape + (1,) * (data.ndim - 2) * (gamma[0].ndim == 1)
    return emit("PRelu", data, gamma[0].reshape(shape))


def _softmax(kind: str) -> Callable[..., Value | None]:
    def rule(
        data: Value, *length: Value, axis: int, temperature: Any, **attrs: Any
    ) -> Value | None:
        if length or attrs["dtype"] is not None:
            return None
        return emit(kind, data if temperature is None else data / temperature, axis=axis)

    return rule


def _dropout(data: Value, *, p: float, mode: str, axes: Axes) -> Value | None:
    if mode != "always" or not p:
        return None
    shape = collapsed(data.shape, normalize_axes(axes, data.ndim))
    # onnxruntime removes ONNX's own Dropout, even in training mode.
    draws = emit("RandomUniformLike", constant(0, FLOAT32).broadcast_to(shape))
    return mask(draws >= p, data / (1 - p) if p < 1 else data)


def _windows(data: Value, *, kernel: Shape, count: Shape, stride: Axes) -> Value:
    return _unfolded(data, Windows(kernel, count, stride, (1,) * len(stride)))


def _window_max(data: Value, **attrs: Any) -> tuple[Value, ...]:
    parts, axes = padded_windows(data, -math.inf, **attrs), tuple(range(2, data.ndim))
    maxima, shape = first_max(parts, axes=axes), (*data.shape[:2], *attrs["size"])
    return maxima.reshape(shape), first_place(parts, maxima, axes).reshape(shape)


RULES: dict[str, Callable[..., Any]] = {
    "Convolution": _convolution,
    "_gl_conv": _correlate,
    "_gl_conv_images": _spread,
    "Pooling": _pooling,
    "_gl_window_max": _window_max,
    "_gl_windows": _windows,
    "BatchNorm": _batch_norm,
    "LayerNorm": _layer_norm,
    "InstanceNorm": _instance_norm,
    "LRN": _local_response,
    "FullyConnected": _dense,
    "LeakyReLU": _leaky,
    "relu": lambda data: emit("Relu", data) if data.dtype.kind == "f" else None,
    "sigmoid": lambda data: emit("Sigmoid", data) if data.dtype == FLOAT32 else None,
    "softmax": _softmax("Softmax"),
    "log_softmax": _softmax("LogSoftmax"),
    "Dropout": _dropout,
}
"""By op name. A rule takes the op's inputs and parameters."""
