"""The QR and LQ factorisations, with LAPACK's signs."""

from typing import Literal

import numpy as np

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.errors import GradientError
from graphlab.ir import dims
from graphlab.ir.declare import composite
from graphlab.ir.dims import Shape, Size
from graphlab.ir.dtypes import BLAS_TYPES
from graphlab.ir.samples import Domain, distinct_singular_values, sample
from graphlab.ir.shape_rules import same_rank
from graphlab.ir.solver import Solver
from graphlab.ir.value import Value
from graphlab.ops.linalg.least_squares import pseudoinverse
from graphlab.ops.linalg.matrices import (
    hermitian_part,
    identity_like,
    linalg_type,
    matrix_routine,
    numpy_linalg,
    split_matrix,
)
from graphlab.ops.linalg.structure import triu
from graphlab.ops.linalg.triangular import trsm
from graphlab.ops.shape.joining import concat
from graphlab.ops.shape.views import narrow, widen

_WIDE, _TALL = distinct_singular_values(2, 4, (3,)), distinct_singular_values(5, 3)


def _lq_shape(solver: Solver, A: Shape, *, complete: bool) -> list[Shape]:
    batch, m, n = split_matrix(A)
    k = n if complete else dims.minimum(m, n)
    return [(*batch, k, n), (*batch, m, k)]


@matrix_routine(
    "_gl_lq",
    flops="8*m*n*k - 4*(m + n)*k**2 + 8*k**3/3",
    outputs=("Q", "L"),
    shape=_lq_shape,
    ranks=same_rank,
    samples=[sample(_WIDE), sample(_TALL), sample(_WIDE, complete=True)],
)
def lq(lib: Library, out: Buffer, A: Buffer, *, complete: bool = False) -> None:
    """A = L Q, where Q has min(m, n) orthonormal rows, or n if `complete`."""
    Q, L = out
    if A.size:
        lib.lq(A, Q, L)
    elif Q.size:
        lib.copy(lib.constant(np.eye(A.shape[-1], dtype=Q.dtype)), Q)


def _rows(X: Value, start: Size, stop: Size) -> Value:
    return X if stop - start == X.shape[-2] else narrow(X, X.ndim - 2, start, stop - start)


def _columns(X: Value, start: Size, stop: Size) -> Value:
    return X if stop - start == X.shape[-1] else narrow(X, X.ndim - 1, start, stop - start)


def _total(*terms: Value | None) -> Value:
    first, *others = (term for term in terms if term is not None)
    return sum(others, start=first)


@lq.gradient("A")
def _lq_gradient(
    grad: tuple[Value | None, Value | None], out: tuple[Value, Value], A: Value
) -> Value:
    # Written for the transposes, A = Q R. Sizes may be symbolic, so any block may be empty.
    dQ, dR = (None if part is None else part.mT for part in grad)
    Q, R, A = out[0].mT, out[1].mT, A.mT
    n, k = A.shape[-1], dims.minimum(*A.shape[-2:])
    if Q.shape[-1] != k:
        dQ = None if dQ is None else _fold_complement(Q, dQ, k)
        Q, R, dR = _columns(Q, 0, k), _rows(R, 0, k), None if dR is None else _rows(dR, 0, k)
    dR = None if dR is None else triu(dR)
    if n == k:
        return _tall_gradient(Q, R, dQ, dR).mT
    # The first k columns fix Q, and the others, Y, only give the block Q^H Y of R.
    if dR is None:
        return widen(_tall_gradient(Q, _columns(R, 0, k), dQ, None), A.ndim - 1, 0, n).mT
    dV = _columns(dR, k, n)
    dQ = _total(dQ, _columns(A, k, n) @ dV.mH)
    dX = _tall_gradient(Q, _columns(R, 0, k), dQ, _columns(dR, 0, k))
    return concat(dX, Q @ dV, dim=-1).mT


def _tall_gradient(Q: Value, R: Value, dQ: Value | None, dR: Value | None) -> Value:
    # dA = (dQ + Q S) R^-H, where S mirrors the upper triangle of dR R^H - Q^H dQ.
    # Seeger et al., "Auto-Differentiating Linear Algebra", arXiv:1710.08717.
    M = _total(None if dR is None else dR @ R.mH, None if dQ is None else -(Q.mH @ dQ))
    S = hermitian_part(triu(M) + triu(M, k=1))
    return trsm(R.conj(), _total(dQ, Q @ S), lower=False, transpose=True, rightside=True)


def _fold_complement(Q: Value, dQ: Value, k: Size) -> Value:
    """The cotangent of the first k columns of a square Q, which determine the others.

    Q - I has rank k, as a product of k reflectors, so Q2 - I2 = (I1 - Q1) Z for some Z. The last
    two terms are the rotation of Q2 within its span that this implies. They vanish for a loss that
    depends on the span alone.
    """
    m = Q.shape[-1]
    Q1, Q2, dQ1, dQ2 = (_columns(X, *ends) for X in (Q, dQ) for ends in ((0, k), (k, m)))
    corner = _rows(Q1, 0, k)
    Z = pseudoinverse(identity_like(corner) - corner) @ _rows(Q2, 0, k)
    turn = Q2.mH @ (dQ2 @ Z.mH) - dQ2.mH @ (Q2 @ Z.mH)
    return dQ1 - Q2 @ (dQ2.mH @ Q1) - Q2 @ turn - Q1 @ (Z @ turn) / 2


def _gelqf_shape(solver: Solver, A: Shape) -> list[Shape]:
    batch, m, n = split_matrix(A)
    solver.at_most(m, n, "the rows of A must not outnumber its columns (np.linalg.qr takes any)")
    return [A, (*batch, m, m)]


@composite(
    "_linalg_gelqf",
    outputs=("output0", "output1"),
    shape=_gelqf_shape,
    ranks=same_rank,
    dtypes=BLAS_TYPES,
    samples=[sample(_WIDE), sample(distinct_singular_values(3, 3))],
)
def gelqf(A: Value) -> tuple[Value, Value]:
    """(Q, L) with A = L Q, for m x n matrices with m <= n.

    Q is m x n with orthonormal rows, and L lower triangular with a real diagonal of either sign.
    The gradient needs full rank: a zero on the diagonal of L raises `LinAlgError` there.
    """
    Q, L = lq.all(A)
    return Q.reshape(A.shape), L.reshape((*A.shape[:-1], A.shape[-2]))  # min(m, n) is m


def _reflectors_shape(solver: Solver, A: Shape) -> list[Shape]:
    batch, m, n = split_matrix(A)
    return [A, (*batch, dims.minimum(m, n))]


@matrix_routine(
    "_linalg_geqrf",
    flops="4*m*n*k - 2*(m + n)*k**2 + 4*k**3/3",
    outputs=("a", "tau"),
    shape=_reflectors_shape,
    samples=[sample(Domain(shape, tangent=None)) for shape in [(2, 4, 3), (2, 3)]],
)
def geqrf(lib: Library, out: Buffer, A: Buffer) -> None:
    """LAPACK's packed QR factorisation, (a, tau). It has no gradient: use `np.linalg.qr`.

    R is the upper triangle of a. Q is the product of the reflectors I - tau[i] v v^H, where v is
    0 above row i, 1 in it, and column i of a below.
    """
    if not A.size:
        return
    packed, tau = out
    by_columns = lib.copied(A.swapaxes(-1, -2))
    lib.geqrf(by_columns, tau)
    lib.copy(by_columns.swapaxes(-1, -2), packed)


@geqrf.gradient("A")
def _geqrf_gradient(*_: Value) -> Value:
    raise GradientError("packed reflectors have no gradient: use np.linalg.qr for Q and R")


_OUTPUTS = {"r": ("R",), "raw": ("h", "tau")}


@numpy_linalg(
    "_npi_qr",
    outputs=lambda *, mode: _OUTPUTS.get(mode, ("Q", "R")),
    ranks=lambda ranks, *, mode: ranks if mode == "raw" else same_rank(ranks),
    samples=[
        sample(_TALL),
        sample(_WIDE, mode="r"),
        sample(Domain((3, 2), tangent=None), mode="raw"),
    ],
)
def qr(
    a: Value, *, mode: Literal["reduced", "complete", "r", "raw"] = "reduced"
) -> tuple[Value, ...]:
    """NumPy's qr: a = Q R, where Q has orthonormal columns and R is upper triangular.

    Q has k = min(m, n) columns, or m if `mode` is "complete". "r" gives only R. "raw" gives the
    transpose of `linalg.geqrf`'s a, and tau, and has no gradient. The gradient needs the first k
    columns of `a` to be independent: a zero on the diagonal of R raises `LinAlgError` there.
    """
    split_matrix(a.shape)
    a = a.astype(linalg_type(a.dtype))
    if mode == "raw":
        packed, tau = geqrf.all(a)
        return packed.mT, tau
    Q, L = lq.all(a.mT, complete=mode == "complete")
    return (L.mT,) if mode == "r" else (Q.mT, L.mT)
