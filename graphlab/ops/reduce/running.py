"""Running sums and products. No gradient divides, so zeros are as good as other factors."""

import math
from typing import Any

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dtypes import (
    BOOL,
    NUMBERS,
    DType,
    Promoting,
    TotalType,
    accumulator_dtype,
    total_dtype,
)
from graphlab.ir.lowering import Running
from graphlab.ir.op import Op
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import inverse_order, normalize_axis, same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import at_least_float32
from graphlab.ops.reduce.totals import (
    legacy_reduction,
    numpy_total,
    numpy_type_rule,
    reduce_sum,
    reduction,
    without_axes,
)
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.slicing import sliced
from graphlab.ops.shape.views import along, flip, narrow, swap_axes

_SCAN: dict[str, Any] = {"shape": "(..., n) -> (..., n)", "dtypes": NUMBERS}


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
    "_gl_recurrence",
    lowering=Running(np.add),
    shape="(..., n), (..., n) -> (..., n)",
    samples=[sample((2, 5), (2, 5))],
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


numpy_total("_np_prod", reduce_prod)


def _running(name: str, standard_name: str, scan: Op, initial: int) -> Op:
    short = name.rpartition("_")[2]
    result_type = numpy_type_rule(getattr(np, short))

    @composite(
        name,
        paths=[f"np.{short}", f"np.{standard_name}"],
        dtypes=Promoting(result_type),
        doc=f"NumPy's `{short}`. With `include_initial` each line starts with {initial}.",
        samples=[sample((2, 3)), sample((3, 2), axis=0, include_initial=True)],
    )
    def body(
        a: Value,
        *,
        axis: int | None = None,
        dtype: DType | None = None,
        include_initial: bool = False,
    ) -> Value:
        a, axis = along(a.astype(result_type(a.dtype, dtype=dtype)), axis)
        totals = scan(swap_axes(a, axis, -1))
        return swap_axes(prepend(totals, initial) if include_initial else totals, axis, -1)

    return body


numpy_cumsum = _running("_npi_cumsum", "cumulative_sum", cumsum, 0)
_running("_npi_cumprod", "cumulative_prod", cumprod, 1)


@composite(
    "_np_cumsum",
    aliases=["cumsum"],
    paths=["cumsum"],
    dtypes=Promoting(lambda a, *, dtype, **_: total_dtype(a) if dtype is None else dtype),
    samples=[sample((2, 3), axis=0)],
)
def classic_cumsum(a: Value, *, axis: int | None = None, dtype: DType | None = None) -> Value:
    """The running sum along an axis; by default of all elements. It has the dtype of `sum`."""
    return numpy_cumsum(a, axis=axis, dtype=total_dtype(a.dtype) if dtype is None else dtype)


@composite(
    "_npi_diff",
    ranks=same_rank,
    dtypes=Promoting(lambda a, **_: a),
    samples=[sample((2, 4)), sample((4, 2), n=2, axis=0)],
)
def diff(a: Value, *, n: int = 1, axis: int = -1) -> Value:
    """The differences of order n between neighbours along an axis."""
    if n < 0:
        raise ArgumentError(f"n cannot be negative, and is {n}")
    before = [slice(None)] * normalize_axis(axis, a.ndim)
    for _ in range(min(n, size) if isinstance(size := a.shape[axis], int) else n):
        later, earlier = (sliced(a, [*before, part]) for part in (slice(1, None), slice(-1)))
        a = later.not_equal(earlier) if a.dtype == BOOL else later - earlier
    return a
