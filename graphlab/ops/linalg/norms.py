"""NumPy's vector and matrix norms."""

import math
import warnings
from typing import Any, Literal

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ArgumentError, GradientWarning, ShapeError
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BOOL, INEXACT, DType, Promoting, RealType, common_dtype, real_dtype
from graphlab.ir.params import Axes
from graphlab.ir.samples import Domain, distinct_singular_values, nonzero, sample
from graphlab.ir.shape_rules import chosen_axes, collapsed, normalize_axes, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation import one_for_zero, scalar_like
from graphlab.ops.linalg.svd import svdvals
from graphlab.ops.logic import mask, where
from graphlab.ops.reduce import kept_ranks, reduce_max, reduce_min, reduce_sum, without_axes
from graphlab.ops.unary import absolute, cast_like, sign, sqrt
from graphlab.ops.views import state_broadcast

_AT_A_KINK = (
    "a second derivative through a norm or a distance that is 0 may be wrong: "
    "use a sum of squares, or cdist's metric 'sqeuclidean'"
)


def _largest(sizes: Value, *, axes: Axes) -> Value:
    """The maximum of values that are not negative, and so 0 if there are none."""
    return (reduce_sum if any(sizes.shape[axis] == 0 for axis in axes) else reduce_max)(
        sizes, axes=axes
    )


def _flagged_shape(solver: Solver, data: Shape, kinks: Shape) -> Shape:
    state_broadcast(solver, kinks, data)
    return data


def _flagged_type(data: DType, kinks: DType) -> DType:
    common_dtype([kinks], [BOOL])
    return common_dtype([data], INEXACT)


_FLAGGED: dict[str, Any] = {
    "shape": _flagged_shape,
    "dtypes": _flagged_type,
    "samples": [sample((2, 3), Domain((2, 1), lambda x: x.real > np.inf, None, BOOL))],
}


@composite("_gl_at_kinks", **_FLAGGED)
def _at_kinks(data: Value, kinks: Value) -> Value:
    """`data`, which is part of a gradient. Differentiating it where `kinks` holds warns."""
    return data


@primitive("_gl_warn_at_kinks", **_FLAGGED)
def _warn_at_kinks(data: Buffer, kinks: Buffer) -> Buffer:
    """`data`, with a warning unless it is 0 wherever `kinks` holds."""
    if kinks.any() and (kinks & (abs(data) > 0)).any():
        warnings.warn(_AT_A_KINK, GradientWarning, stacklevel=2)
    return data


_at_kinks.gradient("data")(lambda grad, out, data, kinks: _warn_at_kinks(grad, kinks))
_warn_at_kinks.gradient("data")(lambda grad, *_: grad)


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


@p_norm.gradient("x")
def _p_norm_gradient(grad: Value, out: Value, x: Value, *, p: float) -> Value:
    # Where the norm is 0 it has no derivative, and 0 is the shortest subgradient.
    regular = out.not_equal(0)
    ratio = x / cast_like(one_for_zero(out), x)
    if p < 0 or p % 2:
        sizes = where(x.not_equal(0), absolute(ratio), scalar_like(out, value=1))
        ratio = sign(x) * cast_like(sizes ** (p - 1), x)
    elif p > 2:  # as a polynomial, which is smooth at an element that is 0
        ratio = ratio * cast_like((ratio * ratio.conj()).real ** (p / 2 - 1), x)
    # The square of the norm has a second derivative there, which no chain rule can find.
    return _at_kinks(cast_like(mask(regular, grad), x) * ratio, ~regular)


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
        s = svdvals(x.transpose([*(axis for axis in range(x.ndim) if axis not in axes), *axes]))
        reduce = reduce_sum if isinstance(order, str) else _largest if order > 0 else reduce_min
        return reduce(s, axes=(s.ndim - 1,))
    if abs(order) not in (1, math.inf):
        raise ArgumentError(f"a matrix norm's ord is 'fro', 'nuc', ±1, ±2 or ±inf, not {order}")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    sums = reduce_sum(absolute(x), axes=(summed,))
    return (_largest if order > 0 else reduce_min)(sums, axes=(compared,))


def _floating(dtype: DType) -> DType:
    return np.result_type(dtype, 0.0)


@composite(
    "_gl_norm",
    paths=["np.linalg.norm"],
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

    No intermediate overflows. Where a norm is 0, its gradient is 0, and a second derivative warns.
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
