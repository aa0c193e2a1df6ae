"""General and symmetric matrix products."""

from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BLAS_TYPES
from graphlab.ir.samples import sample
from graphlab.ir.shape_rules import Pattern, normalize_axis, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import zeros_like
from graphlab.ops.linalg.dot import (
    batched_shape,
    flipped,
    left_gradient,
    matrix_product,
    right_gradient,
)
from graphlab.ops.linalg.matrices import matrix_routine
from graphlab.ops.shape.views import swap_axes


@matrix_routine(
    "_gl_gemm",
    flops=lambda out, A, B, C: out.size * (2 * A.shape[-1] + 1),
    shape="(..., m, k), (..., k, n), (..., m, n) -> (..., m, n)",
    inplace={"C": 0},
    accumulates=True,
    samples=[sample((2, 3, 4), (2, 4, 2), (2, 3, 2), alpha=0.5, beta=-2)],
)
def add_product(
    lib: Library, out: Buffer, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float
) -> None:
    """alpha A B + beta C. A term whose factor is 0 is not read."""
    if beta and lib.accumulate:
        factor = lib.constant(np.array(beta, out.dtype))
        lib.map(lambda total, x, beta: total + x * beta, out, out, C, factor)
    elif beta:
        lib.take_over(C, out)
    lib.gemm(A, B, out, alpha=alpha, beta=1.0 if lib.accumulate else beta)


add_product.gradient("A")(left_gradient)
add_product.gradient("B")(right_gradient)
add_product.gradient("C")(lambda grad, *_, beta: grad * beta if beta else zeros_like(grad))


def _rows_last_but_one(shape: Shape, axis: int) -> Shape:
    if len(shape) < 2:
        raise ShapeError("the operands must be matrices, or batches of them")
    if normalize_axis(axis, len(shape)) == len(shape) - 1:
        raise ShapeError("axis is that of the rows, so it cannot be the last")
    sizes = list(shape)
    sizes[axis], sizes[-2] = sizes[-2], sizes[axis]
    return tuple(sizes)


def _gemm_shape(solver: Solver, A: Shape, B: Shape, *C: Shape, axis: int, **flags: Any) -> Shape:
    A, B = _rows_last_but_one(A, axis), _rows_last_but_one(B, axis)
    product = _rows_last_but_one(batched_shape(solver, A, B, **flags), axis)
    for shape in C:
        solver.equal_shapes(product, shape, "the shape of the product must match that of C")
    return product


_GEMM = {"shape": _gemm_shape, "ranks": same_rank, "dtypes": BLAS_TYPES}


@composite(
    "_linalg_gemm",
    inplace={"C": 0},
    samples=[
        sample((3, 4), (4, 2), (3, 2)),
        sample((2, 4, 3), (2, 2, 4), (2, 3, 2), transpose_a=1, transpose_b=1, alpha=2, beta=0),
        sample((3, 2, 4), (4, 2, 5), (3, 2, 5), axis=0, alpha=0, beta=0.5),
    ],
    **_GEMM,
)
def gemm(
    A: Value,
    B: Value,
    C: Value,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    beta: float = 1.0,
    axis: int = -2,
) -> Value:
    """alpha op(A) op(B) + beta C, where op transposes or not.

    The rows lie along `axis` and the columns along the last axis. Batches do not broadcast.
    """
    A, B, C = (swap_axes(x, axis, -2) for x in (A, B, C))
    out = add_product(flipped(A, transpose_a), flipped(B, transpose_b), C, alpha=alpha, beta=beta)
    return swap_axes(out, axis, -2)


@composite(
    "_linalg_gemm2",
    samples=[
        sample((3, 4), (2, 4), transpose_b=True, alpha=-1.5),
        sample((4, 2, 3), (4, 2, 5), transpose_a=True, axis=-3),
    ],
    **_GEMM,
)
def gemm2(
    A: Value,
    B: Value,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1.0,
    axis: int = -2,
) -> Value:
    """alpha op(A) op(B): `gemm` without C."""
    A, B = swap_axes(A, axis, -2), swap_axes(B, axis, -2)
    out = matrix_product(flipped(A, transpose_a), flipped(B, transpose_b), alpha=alpha)
    return swap_axes(out, axis, -2)


@matrix_routine(
    "_linalg_syrk",
    flops=lambda out, A: A.size * out.shape[-1],
    ranks=same_rank,
    samples=[sample((3, 4)), sample((2, 3, 4), transpose=True, alpha=0.5), sample((2, 2), alpha=0)],
)
def syrk(
    lib: Library, out: Buffer, A: Buffer, *, transpose: bool = False, alpha: float = 1.0
) -> None:
    """alpha A A^T, or alpha A^T A with `transpose`. The result is exactly symmetric."""
    lib.syrk(A.swapaxes(-1, -2) if transpose else A, out, alpha=alpha)
    lib.mirror(out, lower=True, conjugate=False)


_GRAM = [Pattern(f"(..., {axes}) -> (..., n, n)", ["A"]) for axes in ("n, k", "k, n")]
syrk.shape(lambda solver, A, *, transpose: _GRAM[transpose](solver, A))


@syrk.gradient("A")
def _syrk_gradient(grad: Value, out: Value, A: Value, *, transpose: bool, alpha: float) -> Value:
    factors = (grad + grad.mT, A.conj())
    return matrix_product(*factors[:: -1 if transpose else 1], alpha=alpha)
