"""The pseudoinverse, least squares and the numerical rank.

As in NumPy, they factor in double precision whatever the dtype, so that the default cutoffs mean
the same. Gradients hold the number of kept singular values constant. They divide only by gaps
between a kept and a dropped one, so repeated singular values do not matter.
"""

from typing import Any, Literal

import numpy as np

from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir import dims
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import (
    BLAS_TYPES,
    FLOAT64,
    INT32,
    INT64,
    DType,
    Promoting,
    common_dtype,
    is_inexact,
    real_dtype,
)
from graphlab.ir.params import Scalar
from graphlab.ir.samples import Domain, distinct_singular_values, of_rank, sample
from graphlab.ir.shape_rules import same_shape
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import scalar, scalar_like
from graphlab.ops.linalg.dot import product_shape
from graphlab.ops.linalg.matrices import (
    identity_like,
    linalg_type,
    numpy_linalg,
    refuse,
    split_matrix,
    upright,
    with_rows,
)
from graphlab.ops.linalg.svd import svd, svdvals
from graphlab.ops.linalg.ties.fractions import as_rows
from graphlab.ops.pointwise.logic import mask
from graphlab.ops.reduce.totals import sum_along
from graphlab.ops.shape.views import narrow, state_broadcast

_EPSILON = float(np.finfo(FLOAT64).eps)
_TALL, _WIDE = distinct_singular_values(4, 2, (3,)), distinct_singular_values(2, 3)


def _constant(value: Any) -> Domain:
    return Domain(np.shape(value), lambda x: 0 * x + value, None)


def _in_double(A: Value) -> Value:
    return A.astype(np.promote_types(A.dtype, FLOAT64))


def _rounding_level(A: Value) -> Scalar:
    """Below this fraction of the largest, a singular value may be rounding error."""
    epsilon = float(np.finfo(A.dtype).eps) if is_inexact(A.dtype) else _EPSILON
    level: Scalar = dims.maximum(*A.shape[-2:]) * epsilon
    return level


def _above(s: Value, cutoff: Value, *, relative: bool = True) -> Value:
    """Which of the descending values `s` exceed a cutoff, of which each matrix may have its own."""
    cutoff = cutoff.real.astype(s.dtype).reshape((*cutoff.shape, 1))
    return s > (
        cutoff * narrow(s, s.ndim - 1, 0, dims.minimum(s.shape[-1], 1)) if relative else cutoff
    )


def _count(chosen: Value, dtype: DType) -> Value:
    return sum_along(chosen.astype(dtype), -1)


def _inverse_factors(A: Value, rcond: Value) -> tuple[Value, Value, Value]:
    """V / s and U^H, whose product is the pseudoinverse in double precision, and what is kept."""
    U, s, Vh = svd.all(_in_double(A))
    kept = _above(s, rcond)
    inverted = mask(kept, 1 / s).astype(U.dtype)
    return Vh.mH * as_rows(inverted), U.mH, kept


def _outside_shape(solver: Solver, A: Shape, X: Shape, W: Shape) -> Shape:
    return solver.broadcast(W, product_shape(solver, A, product_shape(solver, X, W)))


@composite(
    "_gl_outside_range",
    shape=_outside_shape,
    dtypes=BLAS_TYPES,
    samples=[sample(_constant(np.eye(4, 2) * 2), _constant(np.eye(2, 4) / 2), (3, 4, 1))],
)
def _outside(A: Value, X: Value, W: Value) -> Value:
    """W - A X W, where X is the pseudoinverse of A: the part of W outside the range of A.

    The gradient of A stands for that of X too. Going through X would square the condition number.
    So A must be without the singular values that X drops.
    """
    return W - A @ (X @ W)


@_outside.gradients
def _outside_gradients(
    needed: tuple[bool, ...], grad: Value, out: Value, A: Value, X: Value, W: Value
) -> list[Value | None]:
    dW = _outside(A, X, grad)
    dA = -(dW @ (X @ W).mH + out @ (X @ grad).mH).sum_to(A.shape) if needed[0] else None
    return [dA, None, dW.sum_to(W.shape)]


def _cut_shape(solver: Solver, A: Shape, rcond: Shape, *others: Shape) -> Shape:
    state_broadcast(solver, rcond, split_matrix(A)[0])
    return same_shape(solver, A, *others)


_CUT: dict[str, Any] = {
    "shape": _cut_shape,
    "dtypes": lambda A, rcond, *others: common_dtype([A, *others], BLAS_TYPES),
}


@composite("_gl_dropped_part", samples=[sample(_TALL, _constant(0.99))], **_CUT)
def _dropped(A: Value, rcond: Value) -> Value:
    """The terms of the SVD that `pinv` drops: exactly 0 if there are none."""
    U, s, Vh = svd.all(_in_double(A))
    return ((U * as_rows(mask(~_above(s, rcond), s).astype(U.dtype))) @ Vh).astype(A.dtype)


@_dropped.gradient("A")
def _dropped_gradient(grad: Value, out: Value, A: Value, rcond: Value) -> Value:
    # The part of G outside both kept subspaces passes, and the subspaces turn.
    tall, G = upright(A), upright(grad)
    kept, X = _kept(tall, rcond), pinv(tall, rcond)
    null = _outside(kept.mH, X.mH, identity_like(X @ tall))
    dA = _outside(kept, X, G @ null) - _across_cut(tall, rcond, G)
    return with_rows(dA, A.shape[-2]).reshape(A.shape)


def _kept(A: Value, rcond: Value) -> Value:
    return A - _dropped(A, rcond)


@composite("_gl_across_cut", samples=[sample(_TALL, _constant(0.99), (3, 4, 2))], **_CUT)
def _across_cut(A: Value, rcond: Value, G: Value) -> Value:
    """What dropped singular values that are not 0 add to a gradient G by the kept part of A.

    It is W - G, where W = G + R W^H X^H + X^H W^H R for the dropped part R and X = pinv(A). Among
    singular vectors, that ties W_ij only to W_ji, by the ratio of a dropped value to a kept one.
    """
    U, s, Vh = svd.all(_in_double(A))
    row = as_rows(s)
    kept = _above(s, rcond).reshape(row.shape)
    ratio = mask(kept & ~kept.mT, row.mT / row)
    ratio = (ratio + ratio.mT).astype(U.dtype)
    M = U.mH @ _in_double(G) @ Vh.mH
    return (U @ (ratio * (ratio * M + M.mH) / ((1 - ratio) * (1 + ratio))) @ Vh).astype(A.dtype)


@_across_cut.gradients
def _across_cut_gradients(
    needed: tuple[bool, ...], grad: Value, out: Value, A: Value, rcond: Value, G: Value
) -> list[Value | None]:
    dG = _across_cut(A, rcond, grad)
    if not needed[0]:
        return [None, None, dG]
    # The equation is self-adjoint. With H its solution for `grad`, R and X act on W alone.
    tall, W, H = upright(A), upright(G + out), upright(grad + dG)
    R, X = _dropped(tall, rcond), pinv(tall, rcond)
    dR, dX = H @ (X @ W) + W @ (X @ H), (H.mH @ R) @ W.mH + (W.mH @ R) @ H.mH
    dA = _dropped_gradient(dR, R, tall, rcond) + _pinv_gradient(dX, X, tall, rcond)
    return [with_rows(dA, A.shape[-2]).reshape(A.shape), None, dG]


def _pinv_cutoff(a: Value, rcond: Value, *, in_roundings: bool) -> Value:
    return rcond.real.astype(FLOAT64) * _rounding_level(a) if in_roundings else rcond


def _pinv_shape(solver: Solver, a: Shape, rcond: Shape) -> Shape:
    batch, m, n = split_matrix(a)
    state_broadcast(solver, rcond, batch)
    return (*batch, n, m)


@numpy_linalg(
    "_gl_pinv",
    shape=_pinv_shape,
    ranks=lambda ranks: [ranks[0] or ranks[2], None, ranks[0] or ranks[2]],
    dtypes=Promoting(lambda a, rcond, **_: linalg_type(a)),
    samples=[
        sample(_TALL, _constant(1e-6)),
        sample(_WIDE, _constant(1), in_roundings=True),
        sample(of_rank(4, 3, 2), _constant(1e-3)),
        sample(_WIDE, _constant(0.99)),
    ],
)
def pinv(a: Value, rcond: Value, *, in_roundings: bool = False) -> Value:
    """The pseudoinverse, without the singular values up to `rcond` times the largest.

    With `in_roundings`, the unit of `rcond` is max(m, n) times the dtype's epsilon.
    """
    right, left, _ = _inverse_factors(a, _pinv_cutoff(a, rcond, in_roundings=in_roundings))
    return (right @ left).astype(linalg_type(a.dtype))


@pinv.gradient("a")
def _pinv_gradient(
    grad: Value, out: Value, a: Value, rcond: Value, *, in_roundings: bool = False
) -> Value:
    # Golub and Pereyra, SIAM J. Numer. Anal. 10 (1973), 413-432. With A upright, no product has
    # the long side twice.
    A, rcond = upright(a), block_grad(_pinv_cutoff(a, rcond, in_roundings=in_roundings))
    X, G = (with_rows(Y, A.shape[-1]) for Y in (out, grad))
    kept, inner = _kept(A, rcond), G @ X.mH
    dA = X.mH @ (_outside(kept.mH, X.mH, inner).mH - inner) + _outside(kept, X, G.mH @ (X @ X.mH))
    return with_rows(dA + _across_cut(A, rcond, dA), a.shape[-2]).reshape(a.shape)


def pseudoinverse(A: Value) -> Value:
    """The pseudoinverse without what may be rounding error."""
    return pinv(A, scalar_like(A, value=1), in_roundings=True)


def _lstsq_cutoff(A: Value, rcond: float | None) -> Value:
    if rcond is None:
        return scalar(value=dims.maximum(*A.shape[-2:]) * _EPSILON, dtype=FLOAT64)
    return scalar(value=_EPSILON / 2 if rcond < 0 else rcond, dtype=FLOAT64)  # as LAPACK does


def _solution_shape(solver: Solver, A: Shape, B: Shape) -> list[Shape]:
    (batch, m, n), (other, rows, k) = split_matrix(A), split_matrix(B)
    solver.equal(m, rows, "the rows of a must match those of b")
    return [(*solver.broadcast(batch, other), n, k), batch]


@composite(
    "_gl_least_squares",
    outputs=("X", "rank"),
    shape=_solution_shape,
    dtypes=lambda A, B: [common_dtype([A, B], BLAS_TYPES), INT32],
    samples=[sample(_TALL, (4, 3)), sample(of_rank(3, 4, 2), (2, 3, 1), rcond=1e-3)],
)
def _least_squares(A: Value, B: Value, *, rcond: float | None = None) -> tuple[Value, Value]:
    """The shortest X that minimises |A X - B|, and the rank of A."""
    right, left, kept = _inverse_factors(A, _lstsq_cutoff(A, rcond))
    return (right @ (left @ _in_double(B))).astype(A.dtype), _count(kept, INT32)


@_least_squares.gradients
def _least_squares_gradients(
    needed: tuple[bool, bool],
    grad: tuple[Value, None],
    out: tuple[Value, Value],
    A: Value,
    B: Value,
    *,
    rcond: float | None,
) -> list[Value | None]:
    cutoff = _lstsq_cutoff(A, rcond)
    G, X, inverse = grad[0], out[0], pinv(A, cutoff)
    dB = inverse.mH @ G
    if not needed[0]:
        return [None, dB.sum_to(B.shape)]
    kept = _kept(A, cutoff)
    # Subtracting `kept` times a constant changes nothing, but a good fit then keeps its digits.
    residual = _outside(kept, inverse, B - kept @ block_grad(X))
    unseen = _outside(kept.mH, inverse.mH, G)
    dA = (residual @ (inverse @ dB).mH + (inverse.mH @ X) @ unseen.mH - dB @ X.mH).sum_to(A.shape)
    return [dA + _across_cut(A, cutoff, dA), dB.sum_to(B.shape)]


def _lstsq_types(a: DType, b: DType) -> list[DType]:
    dtype = linalg_type(a, b)
    return [dtype, real_dtype(dtype), INT32, real_dtype(dtype)]


@numpy_linalg(
    "_npi_lstsq",
    outputs=("x", "residuals", "rank", "s"),
    dtypes=_lstsq_types,
    ignored=["new_default"],
    samples=[sample(_TALL, (4,)), sample(_WIDE, (2, 2))],
)
def lstsq(a: Value, b: Value, *, rcond: float | None = None) -> tuple[Value, ...]:
    """NumPy's lstsq: (x, residuals, rank, s), where x is the shortest minimiser of |a x - b|.

    Singular values s up to `rcond` times the largest count as zero; the default is max(m, n)
    times float64's epsilon. Batches broadcast, and b is a vector only if it is 1-d. residuals has
    the squared norm of each column of b - a x, whatever the rank, and is empty if m <= n.
    """
    if not b.ndim:
        raise ShapeError("b must be a vector, a matrix or a batch of matrices")
    dtype, (_, m, n) = _lstsq_types(a.dtype, b.dtype)[0], split_matrix(a.shape)
    A, B = a.astype(dtype), b.astype(dtype).reshape((*b.shape, 1) if b.ndim == 1 else b.shape)
    X, rank = _least_squares.all(A, B, rcond=rcond)
    *batch, _, k = X.shape
    misfit = B - A @ X
    squares = sum_along((misfit * misfit.conj()).real, -2)
    residuals = narrow(squares, len(batch), 0, k * dims.minimum(dims.maximum(m - n, 0), 1))
    return X.reshape(X.shape[:-1]) if b.ndim == 1 else X, residuals, rank, svdvals(A)


@primitive(
    "_gl_finite_values",
    shape="(..., n) -> (..., n)",
    dtypes=[FLOAT64],
    samples=[sample((2, 3))],
)
def _finite(s: Buffer) -> Buffer:
    """Singular values that are about to be counted, which would hide a NaN among them."""
    refuse(np.isnan(s).any(-1), "{matrix} holds NaN or inf, so it has no rank")
    return s


def _rank_shape(solver: Solver, A: Shape, tol: Shape) -> Shape:
    return solver.broadcast(A[:-2], tol) if len(A) > 1 else ()


@numpy_linalg(
    "_gl_matrix_rank",
    shape=_rank_shape,
    dtypes=Promoting(lambda A, tol, **_: INT64),
    constant=True,
    samples=[
        sample(_TALL, _constant(0.1), unit=unit) for unit in ("absolute", "largest", "rounding")
    ],
)
def matrix_rank(
    A: Value, tol: Value, *, unit: Literal["absolute", "largest", "rounding"] = "absolute"
) -> Value:
    """How many singular values exceed `tol` in a unit: 1, the largest, or its rounding error."""
    if A.ndim < 2:
        return (_count(A.reshape((A.size,)).not_equal(0), INT64) > 0).astype(INT64)
    tol = tol.real.astype(FLOAT64) * _rounding_level(A) if unit == "rounding" else tol
    return _count(_above(_finite(svdvals(_in_double(A))), tol, relative=unit != "absolute"), INT64)
