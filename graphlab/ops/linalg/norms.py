"""Vector and matrix norms."""

import math
from typing import Any, Literal

import numpy as np

from graphlab.errors import ArgumentError, ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dtypes import (
    FLOAT64,
    FLOATS,
    INEXACT,
    DType,
    Promoting,
    RealType,
    common_dtype,
    real_dtype,
)
from graphlab.ir.params import Axes
from graphlab.ir.samples import distinct_singular_values, nonzero, sample
from graphlab.ir.shape_rules import chosen_axes, collapsed, normalize_axes, same_rank
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import one_for_zero, scalar_like
from graphlab.ops.linalg import svd
from graphlab.ops.linalg.matrices import numpy_linalg
from graphlab.ops.pointwise.kinks import at_kinks, subgradient
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute, cast_like, sign, sqrt
from graphlab.ops.reduce.totals import (
    kept_ranks,
    over_axes,
    reduce_max,
    reduce_min,
    reduce_sum,
    without_axes,
)
from graphlab.ops.shape.reshaping import at_least_1d


def _largest(sizes: Value, *, axes: Axes) -> Value:
    """The maximum of values that are not negative, and so 0 if there are none."""
    return (reduce_sum if any(sizes.shape[axis] == 0 for axis in axes) else reduce_max)(
        sizes, axes=axes
    )


@composite(
    "_gl_p_norm",
    ranks=same_rank,
    dtypes=RealType(INEXACT),
    samples=[sample(nonzero((3, 4)), axes=(1,), p=p) for p in (2, 3, -1.5)],
)
def p_norm(x: Value, *, axes: Axes, p: float) -> Value:
    """sum(|x|**p)**(1 / p) over `axes`, which stay. It overflows only if the result does."""
    if p == 0 or not math.isfinite(p):
        raise ArgumentError(f"the power must be finite and not 0, but it is {p}")
    sizes, axes = absolute(x), normalize_axes(axes, x.ndim)
    unit = reduce_min(sizes, axes=axes) if p < 0 and x.size else _largest(sizes, axes=axes)
    unit = where((unit > 0) & (unit < math.inf), unit, scalar_like(unit, value=1))
    total = reduce_sum((sizes / unit) ** p, axes=axes)
    return unit * (sqrt(total) if p == 2 else total ** (1 / p))


@composite(
    "_gl_length", ranks=same_rank, dtypes=RealType(INEXACT), samples=[sample((3, 4), axes=(1,))]
)
def length(x: Value, *, axes: Axes) -> Value:
    """The Euclidean norm over `axes`, which stay. Unlike `p_norm`, it squares `x` as it is."""
    return sqrt(reduce_sum((x * x.conj()).real, axes=normalize_axes(axes, x.ndim)))


@p_norm.gradient("x")
def _p_norm_gradient(grad: Value, out: Value, x: Value, *, p: float) -> Value:
    # Where the norm is 0 it has no derivative, and 0 is the shortest subgradient.
    kinks = out.equal(0)
    ratio = x / cast_like(one_for_zero(out), x)
    if p < 0 or p % 2:
        sizes = where(x.not_equal(0), absolute(ratio), scalar_like(out, value=1))
        ratio = sign(x) * cast_like(sizes ** (p - 1), x)
    elif p > 2:  # as a polynomial, which is smooth at an element that is 0
        ratio = ratio * cast_like((ratio * ratio.conj()).real ** (p / 2 - 1), x)
    ratio = at_kinks(mask(~kinks, ratio), kinks)
    return subgradient(cast_like(grad, x), ratio, x, kinks)


length.gradient("x")(lambda grad, out, x: _p_norm_gradient(grad, out, x, p=2))


def _vector_norm(x: Value, order: float, axes: Axes) -> Value:
    if order == 0:
        return reduce_sum(cast_like(x.not_equal(0), x.real), axes=axes)
    if order == 1:
        return reduce_sum(absolute(x), axes=axes)
    if math.isinf(order):
        return (_largest if order > 0 else reduce_min)(absolute(x), axes=axes)
    return p_norm(x, axes=axes, p=order)


def _matrix_norm(x: Value, order: str | float, axes: Axes) -> Value:
    if order in ("fro", "f"):
        return p_norm(x, axes=axes, p=2.0)
    if isinstance(order, str) or abs(order) == 2:
        s = svd.svdvals(x.transpose([*(axis for axis in range(x.ndim) if axis not in axes), *axes]))
        reduce = reduce_sum if isinstance(order, str) else _largest if order > 0 else reduce_min
        return reduce(s, axes=(s.ndim - 1,))
    if abs(order) not in (1, math.inf):
        raise ArgumentError(f"a matrix norm's ord is 'fro', 'nuc', ±1, ±2 or ±inf, not {order}")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    sums = reduce_sum(absolute(x), axes=(summed,))
    return (_largest if order > 0 else reduce_min)(sums, axes=(compared,))


def _floating(dtype: DType) -> DType:
    return np.result_type(dtype, 0.0)


@numpy_linalg(
    "_gl_norm",
    ranks=kept_ranks,
    dtypes=Promoting(lambda x, **_: real_dtype(_floating(x))),
    samples=[
        sample((2, 3, 2)),
        sample(nonzero((2, 3, 4)), ord=-math.inf, axis=(2, 0), keepdims=True),
        sample(nonzero((2, 3)), ord=1, axis=-1),
        sample(distinct_singular_values(3, 2), ord="nuc"),
    ],
)
def norm(
    x: Value,
    *,
    ord: Literal["fro", "f", "nuc"] | float | None = None,
    axis: Axes | None = None,
    keepdims: bool = False,
) -> Value:
    """NumPy's norm: of vectors along one axis, or of matrices in two; by default of everything.

    No intermediate overflows. Where a norm is 0, its gradient is 0. A second derivative
    there is right for its square, and NaN for other functions of it.
    """
    dtype = _floating(x.dtype)
    x = x.astype(np.promote_types(dtype, np.float32))
    axes = chosen_axes(axis, x.ndim)
    if len(axes) not in (1, 2) and not (ord is None and axis is None):
        raise ShapeError(f"a norm takes one axis or two, not {len(axes)}")
    if ord is None:
        result = p_norm(x, axes=axes, p=2.0)
    elif len(axes) == 2:
        result = _matrix_norm(x, ord, axes)
    elif isinstance(ord, str):
        raise ArgumentError(f"a vector norm's ord is a number, not {ord!r}")
    else:
        result = _vector_norm(x, ord, axes)
    shape = (collapsed if keepdims else without_axes)(x.shape, axes)
    return result.astype(real_dtype(dtype)).reshape(shape)


def _norm_type(data: DType, *, out_dtype: DType | None, **_: Any) -> DType:
    return common_dtype([data], FLOATS) if out_dtype is None else out_dtype


@composite(
    "norm",
    ranks=kept_ranks,
    dtypes=Promoting(_norm_type),
    samples=[sample((2, 3)), sample(nonzero((2, 3)), ord=1, axis=0, keepdims=True)],
)
def classic_norm(
    data: Value,
    *,
    ord: Literal[1, 2] = 2,
    axis: Axes | None = None,
    out_dtype: DType | None = None,
    keepdims: bool = False,
) -> Value:
    """The sum of magnitudes (`ord=1`) or the root of the sum of squares, over `axis`."""
    wide = data.astype(FLOAT64)  # the squares could overflow
    combine, terms = (reduce_sum, absolute(wide)) if ord == 1 else (length, wide)
    total = over_axes(combine, terms, axis or None, keepdims)
    result = total.reshape(at_least_1d(total.shape))
    return result.astype(_norm_type(data.dtype, out_dtype=out_dtype))
