"""Running sums and products. No gradient divides, so zeros are as good as other factors."""

import math
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.ir.declare import primitive
from graphlab.ir.dtypes import NUMBERS, TotalType, accumulator_dtype
from graphlab.ir.lowering import Running
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import inverse_order
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.elementwise.logic import where
from graphlab.ops.elementwise.unary import at_least_float32
from graphlab.ops.reduce.totals import legacy_reduction, reduce_sum, reduction, without_axes
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import narrow, window

_SCAN: dict[str, Any] = {"shape": "(..., n) -> (..., n)", "dtypes": NUMBERS}


def flip(x: Value, *axes: int) -> Value:
    """The order along some axes reversed. By default that is the last one."""
    axes = axes or (x.ndim - 1,)
    start = tuple(size - 1 if i in axes and size != 0 else 0 for i, size in enumerate(x.shape))
    step = tuple(-1 if i in axes else 1 for i in range(x.ndim))
    return window(x, start=start, count=x.shape, step=step)


def prepend(x: Value, value: int) -> Value:
    """One more element at the front of the last axis."""
    return concat(scalar_like(x, value=value).broadcast_to((*x.shape[:-1], 1)), x, dim=-1)


def _delayed(x: Value, first: int) -> Value:
    return narrow(prepend(x, first), x.ndim - 1, 0, x.shape[-1])


@primitive("_gl_cumsum", lowering=Running(np.add), samples=[sample((2, 5))], **_SCAN)
def cumsum(data: Buffer) -> Buffer:
    """The running sum along the last axis."""
    return data.cumsum(-1, accumulator_dtype(data.dtype))


@primitive("_gl_cumprod", lowering=Running(np.multiply), samples=[sample((2, 5))], **_SCAN)
def cumprod(data: Buffer) -> Buffer:
    """The running product along the last axis."""
    return data.cumprod(-1, accumulator_dtype(data.dtype))


@primitive(
    "_gl_recurrence", shape="(..., n), (..., n) -> (..., n)", samples=[sample((2, 5), (2, 5))]
)
def recurrence(a: Buffer, b: Buffer) -> Buffer:
    """y[i] = a[i] y[i - 1] + b[i] along the last axis, from y[0] = b[0]."""
    a, y, reach = a.astype(accumulator_dtype(a.dtype)), b.astype(accumulator_dtype(b.dtype)), 1
    while reach < y.shape[-1]:  # each round doubles how far back y has been carried
        y[..., reach:] += a[..., reach:] * y[..., :-reach]
        a[..., reach:] = a[..., reach:] * a[..., :-reach]
        reach *= 2
    return y


def _carried_back(grad: Value, a: Value) -> Value:
    """z[i] = grad[i] + conj(a[i + 1]) z[i + 1]."""
    return flip(recurrence(_delayed(flip(a.conj()), 0), flip(grad)))


cumsum.gradient("data")(lambda grad, out, data: flip(cumsum(flip(grad))))
cumprod.gradient("data")(lambda grad, out, x: _carried_back(grad, x) * _delayed(out, 1).conj())
recurrence.gradient("a")(lambda grad, out, a, b: _carried_back(grad, a) * _delayed(out, 0).conj())
recurrence.gradient("b")(lambda grad, out, a, b: _carried_back(grad, a))

reduce_prod = reduction("_gl_prod", np.multiply, NUMBERS)
legacy_reduction("prod", "product", reduce_prod, TotalType(NUMBERS))


def to_last_axis(x: Value, axes: Axes) -> tuple[Value, list[int]]:
    """Some axes merged into one at the end, and the order of the axes before they merged."""
    order = [axis for axis in range(x.ndim) if axis not in axes] + sorted(axes)
    merged = (*without_axes(x.shape, axes), math.prod(x.shape[axis] for axis in axes))
    return x.transpose(order).reshape(merged), order


@reduce_prod.gradient("data")
def _product_gradient(grad: Value, out: Value, data: Value, *, axes: Axes) -> Value:
    x, order = to_last_axis(at_least_float32(data), tuple(axis % data.ndim for axis in axes))
    others = _delayed(cumprod(x), 1) * flip(_delayed(cumprod(flip(x)), 1))
    others = others.reshape(tuple(data.shape[axis] for axis in order))
    others = others.transpose(inverse_order(order)).conj()
    return (at_least_float32(grad) * others).astype(grad.dtype)


def _skipping_nan(name: str, meaning: str, reduce: Op, neutral: int) -> None:
    def combine(data: Value, *, axes: Axes) -> Value:
        return reduce(where(data.equal(data), data, scalar_like(data, value=neutral)), axes=axes)

    legacy_reduction(name, f"{meaning} of all but NaN", combine, TotalType(NUMBERS))


_skipping_nan("nansum", "sum", reduce_sum, 0)
_skipping_nan("nanprod", "product", reduce_prod, 1)
