"""Tensor products. Each reshapes its operands to matrices and calls one primitive."""

import math
from collections.abc import Sequence
from typing import Any

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import INT64, is_inexact
from graphlab.ir.params import Axes
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Ranks, normalize_axes, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.matrices import matrix_routine
from graphlab.ops.pointwise.unary import at_least_float32
from graphlab.ops.reduce.totals import sum_along, without_axes
from graphlab.ops.shape.joining import PROMOTING, promoted
from graphlab.ops.shape.views import move_axis, replace_axis

_FLAGS = [{"transpose_a": a, "transpose_b": b} for a in (False, True) for b in (False, True)]


@matrix_routine(
    "_gl_matmul",
    flops=lambda out, A, B: 2 * out.size * A.shape[-1],
    accumulates=True,
    samples=[sample((3, 4), (4, 2)), sample((2, 1, 3, 4), (3, 4, 2), alpha=-0.5)],
)
def matrix_product(lib: Library, out: Buffer, A: Buffer, B: Buffer, *, alpha: float = 1.0) -> None:
    """alpha A B, for matrices whose batch axes broadcast."""
    lib.gemm(A, B, out, alpha=alpha, beta=float(lib.accumulate))


@matrix_product.shape
def product_shape(solver: Solver, A: Shape, B: Shape) -> Shape:
    """The shape of A B."""
    if min(len(A), len(B)) < 2:
        raise ShapeError("the operands must be matrices, or batches of them")
    solver.equal(A[-1], B[-2], "the left matrix's columns must match the right one's rows")
    return (*solver.broadcast(A[:-2], B[:-2]), A[-2], B[-1])


@matrix_product.gradient("A")
def left_gradient(grad: Value, out: Value, A: Value, B: Value, *_: Value, alpha: float) -> Value:
    """The cotangent of A in alpha A B."""
    return matrix_product(grad, B.mH, alpha=alpha).sum_to(A.shape)


@matrix_product.gradient("B")
def right_gradient(grad: Value, out: Value, A: Value, B: Value, *_: Value, alpha: float) -> Value:
    """The cotangent of B in alpha A B."""
    return matrix_product(A.mH, grad, alpha=alpha).sum_to(B.shape)


def flipped(x: Value, transpose: bool) -> Value:
    """The matrices, transposed or not."""
    if x.ndim < 2:
        raise ShapeError("the operands must be matrices, or batches of them")
    return x.mT if transpose else x


def _product(A: Value, B: Value) -> Value:
    if not is_inexact(A.dtype):  # BLAS has no integers, and floats would round them
        rows, columns = A.reshape((*A.shape, 1)), B.reshape((*B.shape[:-2], 1, *B.shape[-2:]))
        return sum_along(rows.astype(INT64) * columns.astype(INT64), -2).astype(A.dtype)
    return (at_least_float32(A) @ at_least_float32(B)).astype(A.dtype)


def contract(a: Value, b: Value, a_axes: Sequence[int], b_axes: Sequence[int]) -> Value:
    """The sum of products over pairs of axes; the other axes of `a`, then of `b`, remain.

    A scalar operand becomes a 1 x 1 matrix, so its gradient is one inner product.
    """
    a, b = promoted((a, b))
    rows, columns = without_axes(a.shape, a_axes), without_axes(b.shape, b_axes)
    inner = math.prod(a.shape[axis] for axis in a_axes)
    A = a.transpose([*(i for i in range(a.ndim) if i not in a_axes), *a_axes])
    B = b.transpose([*b_axes, *(i for i in range(b.ndim) if i not in b_axes)])
    product = _product(A.reshape((math.prod(rows), inner)), B.reshape((inner, math.prod(columns))))
    return product.reshape(rows + columns)


def _contracted_shape(
    solver: Solver, a: Shape, b: Shape, a_axes: Axes, b_axes: Axes, names: Sequence[str] = "ab"
) -> Shape:
    if len(a_axes) != len(b_axes):
        raise ShapeError(f"the axes {a_axes} and {b_axes} must be equally many")
    a_axes, b_axes = normalize_axes(a_axes, len(a)), normalize_axes(b_axes, len(b))
    for i, j in zip(a_axes, b_axes, strict=True):
        solver.equal(a[i], b[j], f"axis {i} of {names[0]} must match axis {j} of {names[1]}")
    return without_axes(a, a_axes) + without_axes(b, b_axes)


def _dot_axes(a_rank: int, b_rank: int) -> tuple[Axes, Axes]:
    return ((a_rank - 1,), (max(b_rank - 2, 0),)) if a_rank and b_rank else ((), ())


def _one_contraction(ranks: Ranks, *, unless_equal: bool) -> Ranks:
    """The rank of one operand, from the other's and the output's."""
    a, b, out = ranks
    known = b if a is None else a
    if not known or out is None or (unless_equal and out == known):
        return ranks
    return [out - known + 2 if rank is None else rank for rank in ranks]


@composite(
    "_np_dot",
    shape=lambda solver, a, b: _contracted_shape(solver, a, b, *_dot_axes(len(a), len(b))),
    # An output of the known operand's rank could come from a scalar or from a matrix.
    ranks=lambda ranks: _one_contraction(ranks, unless_equal=True),
    samples=[
        sample(a, b) for a in [(), (3,), (2, 3), (2, 4, 3)] for b in [(), (3,), (3, 2), (2, 3, 4)]
    ],
    **PROMOTING,
)
def np_dot(a: Value, b: Value) -> Value:
    """NumPy's dot: the sum over the last axis of `a` and the second-to-last (or only) one of `b`.

    A scalar operand scales the other. The dtypes promote, and float16 is accumulated in float32.
    """
    return contract(a, b, *_dot_axes(a.ndim, b.ndim))


@composite(
    "dot",
    ignored=["forward_stype"],
    ranks=lambda ranks: _one_contraction(ranks, unless_equal=ranks[2] == 1),
    samples=[sample((3,), (3,)), *(sample((3, 2, 3), (3, 3), **flags) for flags in _FLAGS)],
)
def dot(lhs: Value, rhs: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """The sum over the last axis of `lhs` and the first of `rhs`. Two vectors give shape (1,).

    `transpose_a` takes the first axis of `lhs` instead, and `transpose_b` the last of `rhs`.
    """
    axes = (0 if transpose_a else lhs.ndim - 1,), (rhs.ndim - 1 if transpose_b else 0,)
    product = contract(lhs, rhs, *axes)
    return product.reshape(product.shape or (1,))


@dot.shape
def _dot_shape(solver: Solver, lhs: Shape, rhs: Shape, **flags: bool) -> Shape:
    axes = (0 if flags["transpose_a"] else -1,), (-1 if flags["transpose_b"] else 0,)
    return _contracted_shape(solver, lhs, rhs, *axes, names=("lhs", "rhs")) or (1,)


def batched_shape(solver: Solver, A: Shape, B: Shape, **flags: Any) -> Shape:
    """The shape of a product with transposes, of batches that do not broadcast."""
    solver.equal_shapes(A[:-2], B[:-2], "the batch axes of the operands must match")
    A, B = (
        x[:-2] + x[-2:][:: -1 if flags[flag] else 1]
        for x, flag in ((A, "transpose_a"), (B, "transpose_b"))
    )
    return product_shape(solver, A, A[:-2] + B[-2:])


@composite(
    "batch_dot|npx.batch_dot",
    ignored=["forward_stype"],
    shape=batched_shape,
    ranks=same_rank,
    samples=[sample((2, 3, 3), (2, 3, 3), **flags) for flags in _FLAGS],
)
def batch_dot(
    lhs: Value, rhs: Value, *, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    """The matrix product for each index of the leading axes, which must be the same."""
    return _product(flipped(lhs, transpose_a), flipped(rhs, transpose_b))


@composite(
    "_npi_matmul",
    samples=[sample(a, b) for a in [(3,), (2, 3), (2, 1, 2, 3)] for b in [(3,), (3, 2), (3, 3, 4)]],
    **PROMOTING,
)
def matmul(a: Value, b: Value) -> Value:
    """NumPy's matmul: matrix products over batch axes that broadcast. A vector loses its axis."""
    a, b = promoted((a, b))
    if b.ndim <= 2 or a.ndim == 1:
        return np_dot(a, b)
    return _product(a, b)


@matmul.shape
def _matmul_shape(solver: Solver, a: Shape, b: Shape) -> Shape:
    if not a or not b:
        raise ShapeError("an operand cannot be a scalar: multiply instead")
    contracted = _contracted_shape(solver, a, b, *_dot_axes(len(a), len(b)))
    return contracted if min(len(a), len(b)) == 1 else product_shape(solver, a, b)


@composite(
    "_npi_tensordot",
    paths=[],
    shape=lambda solver, a, b, **axes: _contracted_shape(
        solver, a, b, axes["a_axes_summed"], axes["b_axes_summed"]
    ),
    samples=[sample((2, 3, 4), (4, 5, 2), a_axes_summed=(-1, 0), b_axes_summed=(0, 2))],
    **PROMOTING,
)
def tensordot(a: Value, b: Value, *, a_axes_summed: Axes, b_axes_summed: Axes) -> Value:
    """The sum of products over the given pairs of axes."""
    axes = normalize_axes(a_axes_summed, a.ndim), normalize_axes(b_axes_summed, b.ndim)
    return contract(a, b, *axes)


@composite(
    "_npi_tensordot_int_axes",
    paths=[],
    samples=[sample((2, 3, 3), (3, 3, 2), axes=axes) for axes in range(3)],
    **PROMOTING,
)
def tensordot_int_axes(a: Value, b: Value, *, axes: int) -> Value:
    """The sum of products over the last `axes` axes of `a` and the first ones of `b`."""
    if not 0 <= axes <= min(a.ndim, b.ndim):
        raise ShapeError(f"axes must be from 0 to the ranks {a.ndim} and {b.ndim}, not {axes}")
    return tensordot(a, b, a_axes_summed=tuple(range(-axes, 0)), b_axes_summed=tuple(range(axes)))


@composite("_npi_vecdot", samples=[sample((2, 3), (3,))], **PROMOTING)
def vecdot(x1: Value, x2: Value, *, axis: int = -1) -> Value:
    """The sum of conj(x1) * x2 along an axis. The other axes broadcast."""
    a, b = (move_axis(x, axis, -1) for x in promoted((x1, x2)))
    return sum_along(at_least_float32(a).conj() * at_least_float32(b), -1).astype(a.dtype)


@vecdot.shape
def _vecdot_shape(solver: Solver, x1: Shape, x2: Shape, *, axis: int) -> Shape:
    if not x1 or not x2:
        raise ShapeError("the operands cannot be 0-d")
    first, second = normalize_axis(axis, len(x1)), normalize_axis(axis, len(x2))
    solver.equal(x1[first], x2[second], "the lengths of the vectors must match")
    return solver.broadcast(replace_axis(x1, first), replace_axis(x2, second))
