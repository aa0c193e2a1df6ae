"""The ONNX ops for graphlab's primitives."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from graphlab.ir import dims
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import INT64
from graphlab.ir.loops import identity
from graphlab.ir.params import Axes
from graphlab.ir.value import Value
from graphlab.onnx._tensor import (
    constant,
    convert,
    emit,
    emit_all,
    typed,
    vector,
    widened,
    working_dtype,
)
from graphlab.ops.creation.filled import integer_range, scalar, scalar_like
from graphlab.ops.index.gather import gather, positions
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.views import move_axis

_BEFORE_THE_FIRST = -(2**63)


def _reshape(data: Value, *, shape: Shape) -> Value:
    if 0 not in shape and sum(not isinstance(size, int) for size in shape) == 1:
        return emit("Reshape", data, constant([n if isinstance(n, int) else -1 for n in shape]))
    return emit("Reshape", data, vector(shape), allowzero=1)


def _broadcast(data: Value, *, shape: Shape) -> Value:
    if 0 in shape:  # onnxruntime takes an Expand from 1 to 0 for the identity
        return _reshape(constant([], data.dtype), shape=shape)
    return emit("Expand", data, vector(shape))


def _slice(data: Value, *, start: Shape, count: Shape, step: Axes) -> Value:
    for axis, (first, n, stride) in enumerate(zip(start, count, step, strict=True)):
        if (first, n, stride) == (0, data.shape[axis], 1):
            continue
        # ONNX reads a negative end from the back, so a reversal runs out and is then cut short.
        runs: list[Shape] = [(first, first + n * stride, axis, stride)]
        if stride < 0:
            runs = [(first, _BEFORE_THE_FIRST, axis, stride), (0, n, axis, 1)]
        for run in runs:
            data = emit("Slice", data, *[vector((item,)) for item in run])
    return data


def place(data: Value, *, shape: Shape, start: Shape, value: float = 0) -> Value:
    """An array of `shape` with `data` from `start` on, cut off wherever it hangs over."""
    after = tuple(n - first - size for n, first, size in zip(shape, start, data.shape, strict=True))
    if not any((*start, *after)):
        return data
    fill = convert(scalar(value=value, dtype=data.dtype), working_dtype(data.dtype))
    return typed(widened("Pad", data, vector((*start, *after)), fill), shape, data.dtype)


def _embed(data: Value, *, shape: Shape, start: Shape, step: Axes) -> Value:
    if all(stride == 1 for stride in step):
        return place(data, shape=shape, start=start)
    indices = [positions(data.shape, i) * step[i] + start[i] for i in range(data.ndim)]
    return _scatter(_filled(0, data, shape), indices, data, "none")


def _filled(value: int, like: Value, shape: Shape) -> Value:
    return scalar_like(like, value=value).broadcast_to(shape)


def _joint_shape(indices: Any) -> Shape:
    rank = max(index.ndim for index in indices)
    padded = [(1,) * (rank - index.ndim) + index.shape for index in indices]
    return tuple(dims.broadcast(*sizes) for sizes in zip(*padded, strict=True))


def _stacked(indices: Any) -> Value:
    shape = _joint_shape(indices)
    columns = [emit("Unsqueeze", index.broadcast_to(shape), constant([-1])) for index in indices]
    return emit("Concat", *columns, axis=-1)


def _gather(data: Value, *indices: Value) -> Value:
    if len(indices) == 1:
        return emit("Gather", data, *indices)
    return emit("GatherND", data, _stacked(indices))


def _scatter(base: Value, indices: Any, updates: Value, reduction: str) -> Value:
    updates = convert(updates, working_dtype(updates.dtype))
    return widened("ScatterND", base, _stacked(indices), updates, reduction=reduction)


def _last_writer(*indices: Value, shape: Shape) -> Value:
    joint = _joint_shape(indices)
    order = integer_range(start=0, stop=math.prod(joint)).reshape(joint)
    return _scatter(_filled(-1, order, shape), indices, order, "max")


def _scatter_extreme(data: Value, *indices: Value, shape: Shape, combine: str) -> Value:
    neutral = scalar_like(data, value=identity(combine, data.dtype)).broadcast_to(shape)
    return _scatter(neutral, indices, data, combine[:3])


def _toeplitz(data: Value, *, rows: Size) -> Value:
    shape = rows, data.shape[0] - rows
    return gather(data, positions(shape, 1) - positions(shape, 0) + rows)


def _diagonal(data: Value, *, offset: int) -> Value:
    row, column = max(-offset, 0), max(offset, 0)
    count = dims.maximum(0, dims.minimum(data.shape[-2] - row, data.shape[-1] - column))
    at = integer_range(start=0, stop=count)
    matrices = move_axis(move_axis(data, -1, 0), -1, 0)
    return move_axis(gather(matrices, at + row, at + column), 0, -1)


def _reduce(kind: str, data: Value, *, axes: Axes) -> Value:
    return widened(kind, data, constant(axes)) if axes else data


def _sum(data: Value, *, axes: Axes) -> Value:
    if data.dtype.kind not in "iu" or data.dtype.itemsize < 8:
        return _reduce("ReduceSum", data, axes=axes)
    # onnxruntime's ReduceSum rounds these as doubles. One more zero gives an empty axis its sum.
    longer = tuple(n + (axis in axes) for axis, n in enumerate(data.shape))
    total = place(data, shape=longer, start=(0,) * data.ndim)
    for axis in axes:
        running = widened("CumSum", total, constant(axis), reverse=1)
        total = emit("Slice", running, constant([0]), constant([1]), constant([axis]))
    return total


def _extreme(kind: str, data: Value, *, axes: Axes) -> Value:
    result = _reduce(kind, data, axes=axes)
    if data.dtype.kind != "f":
        return result
    # A runtime may skip NaN, so add the sum of the NaNs and of a zero for each other element.
    nans = emit("Where", emit("IsNaN", data), data, constant(0, data.dtype))
    return emit("Add", result, _reduce("ReduceSum", typed(nans, data.shape, data.dtype), axes=axes))


def _top(data: Value, count: int = 0, descending: bool = False) -> tuple[Value, Value]:
    wide = convert(data, working_dtype(data.dtype))
    k = vector((count or data.shape[-1],))
    values, order = emit_all("TopK", 2, wide, k, largest=int(descending))
    return values, order


def _searchsorted(a: Value, v: Value, *, side: str) -> Value:
    column = v.reshape((*v.shape, 1))
    before = a < column if side == "left" else a <= column
    return reduce_sum(before.astype(INT64), axes=(v.ndim,)).reshape(v.shape)


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else emit("Mul", x, constant(factor, x.dtype))


def _gemm(A: Value, B: Value, C: Value, *, alpha: float, beta: float) -> Value:
    product = _scaled(emit("MatMul", A, B), alpha)
    return emit("Add", product, _scaled(C, beta)) if beta else product


def _range(*, start: Size, stop: Size) -> Value:
    return emit("Range", *[scalar(value=end, dtype=INT64) for end in (start, stop, 1)])


RULES: dict[str, Callable[..., Value | None]] = {
    "_gl_reshape": _reshape,
    "_gl_transpose": lambda data, axes: emit("Transpose", data, perm=axes),
    "_gl_broadcast": _broadcast,
    "_gl_slice": _slice,
    "_gl_embed": _embed,
    "_gl_border": place,
    "_gl_toeplitz": _toeplitz,
    "_gl_diagonal": _diagonal,
    "_gl_range": _range,
    "Concat": lambda *data, dim: emit("Concat", *data, axis=dim),
    "_gl_gather": _gather,
    "_gl_gather_classes": _gather,
    "_gl_unrounded": lambda index, *, size: index,
    "_gl_scatter_add": lambda x, *at, shape: _scatter(_filled(0, x, shape), at, x, "add"),
    "_gl_scatter_extreme": _scatter_extreme,
    "_gl_last_writer": _last_writer,
    "_gl_sum": _sum,
    "_gl_prod": functools.partial(_reduce, "ReduceProd"),
    "_gl_max": functools.partial(_extreme, "ReduceMax"),
    "_gl_min": functools.partial(_extreme, "ReduceMin"),
    "_gl_cumsum": lambda data: widened("CumSum", data, constant(-1)),
    "_gl_argsort": lambda data, count, descending: _top(data, count, descending)[1],
    "_gl_sort": lambda data: convert(
        typed(_top(data)[0], (), working_dtype(data.dtype)), data.dtype
    ),
    "_npi_searchsorted": _searchsorted,
    "_gl_matmul": lambda A, B, alpha: _scaled(emit("MatMul", A, B), alpha),
    "_gl_gemm": _gemm,
    "_linalg_syrk": lambda A, transpose, alpha: _scaled(A.mT @ A if transpose else A @ A.mT, alpha),
    "_npi_det": lambda a: emit("Det", a),
}
"""By op name. A rule takes the op's inputs and parameters."""
