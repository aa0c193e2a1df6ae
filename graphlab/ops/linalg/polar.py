"""The polar decomposition, right to any order at repeated singular values."""

import numpy as np

from graphlab.context import Buffer
from graphlab.ir import dims
from graphlab.ir.declare import composite, primitive
from graphlab.ir.dims import Shape
from graphlab.ir.dtypes import BLAS_TYPES, FLOAT32, FLOAT64
from graphlab.ir.samples import distinct_singular_values, positive, positive_definite, sample
from graphlab.ir.shape_rules import Pattern, same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.eigh import eigh
from graphlab.ops.linalg.hermitian_functions import funm
from graphlab.ops.linalg.matrices import (
    hermitian_part,
    identity_like,
    numpy_linalg,
    refuse,
    split_matrix,
    upright,
    with_rows,
)
from graphlab.ops.linalg.svd import svd

_SAMPLES = [
    sample(distinct_singular_values(m, n, batch))
    for m, n, batch in [(4, 2, (3,)), (2, 3, ()), (3, 3, ())]
]
_NOISE = 4
"""A sum of singular values is rounding error below this many epsilons of the largest."""


@primitive(
    "_gl_inverse_pair_sums",
    shape="(..., n) -> (..., n, n)",
    dtypes=(FLOAT32, FLOAT64),
    samples=[sample(positive((2, 3)), diagonal=diagonal) for diagonal in (False, True)],
)
def _inverse_pair_sums(s: Buffer, *, diagonal: bool) -> Buffer:
    """1 / (s_i + s_j). Unless `diagonal`, it is 0 for i = j."""
    sums = s[..., :, None] + s[..., None, :]
    if not sums.size:
        return sums
    if not diagonal:
        every = list(range(s.shape[-1]))
        sums[..., every, every] = np.inf
    noise = _NOISE * np.finfo(s.dtype).eps * s.max(-1)
    refuse(sums.min((-2, -1)) <= noise, "{matrix} is rank deficient, so there is no derivative")
    return 1 / sums


@composite(
    "_gl_skew_lyapunov",
    shape="(..., n, n), (..., n, n) -> (..., n, n)",
    dtypes=BLAS_TYPES,
    samples=[sample(positive_definite(3, (2,)), (2, 3, 3), spare_rows=0)],
)
def _skew_lyapunov(P: Value, C: Value, *, spare_rows: dims.Size) -> Value:
    """The X with P X + X P = C - C^H, where P is a polar factor of a matrix with `spare_rows`.

    A real X has no diagonal in any basis, so the smallest singular value of a real square matrix
    is never a divisor on its own, and may be 0.
    """
    s, V = eigh.all(P)
    weights = _inverse_pair_sums(s, diagonal=spare_rows != 0 or P.dtype.kind == "c")
    return V @ (weights.astype(V.dtype) * (V.mH @ (C - C.mH) @ V)) @ V.mH


@_skew_lyapunov.gradients
def _skew_lyapunov_gradients(
    needed: tuple[bool, bool], grad: Value, X: Value, P: Value, C: Value, *, spare_rows: dims.Size
) -> list[Value | None]:
    dC = _skew_lyapunov(P, grad, spare_rows=spare_rows)
    return [hermitian_part(dC @ X) if needed[0] else None, dC]


_MATRICES = Pattern("(..., m, n) -> (..., m, n)", ["a"])


@composite(
    "_gl_polar_factor", shape=_MATRICES, ranks=same_rank, dtypes=BLAS_TYPES, samples=_SAMPLES[:1]
)
def _polar_factor(a: Value) -> Value:
    """U V^H, for the thin SVD a = U S V^H."""
    U, _, Vh = svd.all(a)
    return U @ Vh


@_polar_factor.gradient("a")
def _polar_factor_gradient(grad: Value, out: Value, a: Value) -> Value:
    # With A upright, dA = Q X + (G - Q Q^H G) P^-1, where P X + X P = Q^H G - G^H Q.
    A, Q, G = upright(a), upright(out), upright(grad)
    P, C, spare_rows = hermitian_part(Q.mH @ A), Q.mH @ G, A.shape[-2] - A.shape[-1]
    dA = Q @ _skew_lyapunov(P, C, spare_rows=spare_rows)
    if spare_rows != 0:
        # Symbolic sizes may turn out equal. The term is then exactly 0, even for a singular P.
        tall = dims.minimum(spare_rows, 1)
        regular = P if tall == 1 else P * tall + identity_like(P) * (1 - tall)
        dA = dA + (G - Q @ C) @ (funm(regular, function=-1.0) * tall)
    return with_rows(dA, a.shape[-2]).reshape(a.shape)


def _polar_shape(solver: Solver, a: Shape) -> list[Shape]:
    batch, _, n = split_matrix(a)
    return [a, (*batch, n, n)]


@numpy_linalg(
    "_npi_polar",
    outputs=("q", "p"),
    shape=_polar_shape,
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=_SAMPLES,
)
def polar(a: Value) -> tuple[Value, Value]:
    """(q, p) with a = q p: for the thin SVD a = U S V^H, q = U V^H and p = V S V^H.

    q is the nearest matrix with orthonormal columns, or rows if `a` is wide. All derivatives are
    right wherever `a` has full rank, ties included, and raise `LinAlgError` where there are none.
    """
    Q = _polar_factor(a)
    return Q, hermitian_part(Q.mH @ a)
