"""The exponential of any square matrix."""

import math
from typing import Any

import numpy as np

from graphlab.context import Buffer, to_host
from graphlab.ir.declare import make_op, primitive
from graphlab.ir.dtypes import BLAS_TYPES, FLOAT64
from graphlab.ir.lowering import BlockExponential, Exponential
from graphlab.ir.samples import sample
from graphlab.ir.value import Value
from graphlab.ops.control.gradients import block_grad
from graphlab.ops.creation.filled import scalar_like, zeros_like
from graphlab.ops.pointwise.logic import where
from graphlab.ops.pointwise.unary import absolute, cast_like
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import narrow

TINY = np.finfo(FLOAT64).tiny
_DEGREE = 13
PADE = [math.comb(_DEGREE, j) / math.perm(2 * _DEGREE, j) for j in range(_DEGREE + 1)]
REACH = 4.25
"""Up to this norm the approximant is exact in double precision.

Al-Mohy and Higham, SIAM J. Matrix Anal. Appl. 31 (2009), 970-989.
"""


def _halvings(A: Buffer) -> Buffer:
    """How often each matrix must be halved to come within reach.

    The measure is the larger of the 5th and 6th roots of the norms of those powers of |A|. It
    bounds the error as the norm does, but does not over-scale a matrix that is far from normal.
    """
    size = abs(A) / A.shape[-1]
    row, logarithm, roots = np.ones_like(size[..., :1, :]), 0.0, []
    for power in range(1, 7):
        row = row @ size
        norm = np.maximum(row.max(-1, keepdims=True), TINY)
        row, logarithm = row / norm, logarithm + np.log2(norm)
        roots.append(logarithm / power)
    return np.ceil(np.maximum(np.maximum(*roots[-2:]) + math.log2(A.shape[-1] / REACH), 0))


def _approximant(A: Buffer) -> Buffer:
    """Padé's, which is (even - odd)^-1 (even + odd) for the two halves of one polynomial."""
    identity = np.zeros_like(A, shape=A.shape[-2:])
    np.fill_diagonal(identity, 1)
    A2 = A @ A
    A4 = A2 @ A2
    A6 = A2 @ A4

    def in_squares(c: list[float]) -> Any:
        high = A6 @ (c[6] * A6 + c[5] * A4 + c[4] * A2)
        return high + c[3] * A6 + c[2] * A4 + c[1] * A2 + c[0] * identity

    even, odd = in_squares(PADE[::2]), A @ in_squares(PADE[1::2])
    return np.linalg.solve(even - odd, even + odd)


@primitive(
    "_npi_expm",
    lowering=Exponential(),
    flops="44*n**3/3",
    paths=["np.linalg.expm"],
    shape="(..., n, n) -> (..., n, n)",
    dtypes=BLAS_TYPES,
    samples=[sample((2, 3, 3))],
)
def expm(a: Buffer) -> Buffer:
    """The sum of a**k / k! over all k, by scaling and squaring in double precision.

    It is smooth everywhere, also at defective matrices. A matrix with NaN or inf gives all NaN.
    """
    if not a.size:
        return a
    finite = np.isfinite(abs(a)).all((-2, -1), keepdims=True)
    A = np.where(finite, a, 0).astype(np.promote_types(a.dtype, FLOAT64))
    halvings = _halvings(A)
    result = _approximant(A * np.exp2(-halvings)).reshape(-1, *a.shape[-2:])
    counts = to_host(halvings).ravel()  # a GPU's only wait, where a mask would take one each round
    for done in range(int(counts.max())):
        pending = np.flatnonzero(counts > done)
        block = result[pending]
        result[pending] = block @ block
    return np.where(finite, result.reshape(a.shape), np.nan)


block_expm = make_op(
    "_gl_block_expm",
    expm.definition,
    BlockExponential(),
    flops="11*n**3/2",
    shape="(..., n, n) -> (..., n, n)",
    dtypes=BLAS_TYPES,
    paths=(),
)
"""`expm` of the matrix in its own gradient, which only `simplify` calls."""


@expm.gradient("a")
def _expm_gradient(grad: Value, out: Value, a: Value) -> Value:
    # The derivative along G is the upper right block of the exponential of [[A, G], [0, A]].
    # It is linear in G, whose size therefore need not affect the scaling.
    rows, columns, n = a.ndim - 2, a.ndim - 1, a.shape[-1]
    size = block_grad(reduce_sum(absolute(grad), axes=(rows, columns)))
    size = cast_like(where(size > 0, size, scalar_like(size, value=1)), a)
    top, bottom = concat(a.mH, grad / size, dim=-1), concat(zeros_like(a), a.mH, dim=-1)
    return narrow(narrow(expm(concat(top, bottom, dim=-2)), rows, 0, n), columns, n, n) * size
