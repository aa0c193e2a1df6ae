"""The Cholesky factor, and the inverse that it gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.blas.library import main_diagonal
from graphlab.context import Buffer
from graphlab.ir.declare import make_op
from graphlab.ir.dtypes import BLAS_TYPES, INT32, DType, common_dtype
from graphlab.ir.lowering import LibraryCall
from graphlab.ir.samples import positive_definite, sample, symmetric, triangular
from graphlab.ir.value import Value
from graphlab.ops.linalg.matrices import as_matrices, linalg_type, matrix_routine, numpy_linalg
from graphlab.ops.linalg.structure import tril, triu
from graphlab.ops.linalg.triangular import trmm, trsm
from graphlab.ops.pointwise.logic import mask

SMALL_ORDER = 32
"""Up to this order, matrices have kernels of their own, so rearranging their work is no gain."""

_SQUARE: dict[str, Any] = {
    "shape": "(..., n, n) -> (..., n, n)",
    "dtypes": BLAS_TYPES,
    "inplace": {"A": 0},
}


@matrix_routine(
    "_linalg_potrf",
    flops="n**3/3",
    samples=[sample(positive_definite(4)), sample(positive_definite(3, (2,)), lower=False)],
    **_SQUARE,
)
def potrf(lib: Library, out: Buffer, A: Buffer, *, lower: bool = True) -> None:
    """The Cholesky factor L of A = L L^H, or U of A = U^H U if `lower` is false.

    Reads one triangle of A, zeroes the other in the result, and raises `LinAlgError` unless A is
    positive definite. The gradient is the symmetric one, as in MXNet.
    """
    lib.copy_triangle(A, out, lower=lower)
    lib.potrf(out, lower=lower)


@potrf.gradient("A")
def _potrf_gradient(grad: Value, out: Value, A: Value, *, lower: bool) -> Value:
    # dA = L^-H S L^-1 / 2, where S mirrors the lower triangle of L^H dL.
    # Seeger et al., "Auto-Differentiating Linear Algebra", arXiv:1710.08717.
    L, dL = (out, grad) if lower else (out.mH, grad.mH)
    P = trmm(L.conj(), tril(dL), transpose=True)
    S = tril(P) + triu(P.mH, k=1)
    dA = trsm(L, trsm(L.conj(), S, transpose=True), rightside=True, alpha=0.5)
    return (dA + dA.mH) / 2 if dA.dtype.kind == "c" else dA  # drops S's imaginary diagonal


def _transposed_potrf(lib: Library, out: Buffer, A: Buffer) -> None:
    lib.transpose_triangle(A, out)
    lib.potrf(out, lower=False)


transposed_potrf = make_op(
    "_gl_transposed_potrf",
    _transposed_potrf,
    LibraryCall(_transposed_potrf),
    flops="n**3/3",
    paths=(),
    **_SQUARE,
)
"""`potrf(A).mT`, which only `simplify` calls."""


# With so heavy a diagonal, the matrices stay positive definite when they are rounded to integers.
_DOMINANT = replace(symmetric(3, (2,)), shaped=lambda x: (x + x.conj().mT) / 2 + 8 * np.eye(3))
_NUMPY_SAMPLES = [sample(_DOMINANT), sample(_DOMINANT, upper=True)]


@numpy_linalg("_npi_cholesky", shape=_SQUARE["shape"], samples=_NUMPY_SAMPLES)
def cholesky(a: Value, *, upper: bool = False) -> Value:
    """The factor L of a = L L^H, or U of a = U^H U with `upper`.

    Reads that triangle of `a`, and raises `LinAlgError` unless `a` is positive definite. The
    gradient is the symmetric one.
    """
    return potrf(a.astype(linalg_type(a.dtype)), lower=not upper)


def _factor_and_status(a: DType) -> list[DType]:
    return [common_dtype([a], BLAS_TYPES), INT32]


@matrix_routine(
    "_gl_cholesky_ex",
    flops="n**3/3",
    paths=["np.linalg.cholesky_ex"],
    shape="(..., n, n) -> (..., n, n), (...)",
    dtypes=_factor_and_status,
    outputs=("factor", "info"),
    samples=_NUMPY_SAMPLES,
)
def cholesky_ex(lib: Library, out: Buffer, a: Buffer, *, upper: bool = False) -> None:
    """(L, info): `cholesky` that never raises. `info` is int32, and 0 for each good matrix.

    For any other it is the number, from 1, of the first pivot that is not positive and finite.
    That matrix's L is the identity, with a gradient of zero, so whatever follows stays finite.
    """
    (L, info), n = out, a.shape[-1]
    if not L.size:
        lib.fill(info, 0)
        return
    lib.copy_triangle(a, L, lower=not upper)
    lib.potrf(L, lower=not upper, status=info)
    # Some LAPACKs let NaN and inf through. n + 1 stands for no failure.
    pivots, firsts = main_diagonal(L), lib.scratch(a.shape[:-1], INT32)
    numbers, none = (lib.constant(np.array(x, INT32)) for x in (range(1, n + 1), n + 1))
    lib.map(_number_if_bad, firsts, pivots, info[..., None], numbers, none)
    first = lib.fold(np.minimum, firsts, -1)
    lib.map(lambda first, none: np.where(first == none, 0, first), info, first, none)
    lib.map(lambda x, info: np.where(info == 0, x, 0), L, L, info[..., None, None])
    lib.map(lambda x, info: np.where(info == 0, x, 1), pivots, pivots, info[..., None])


def _number_if_bad(pivot: Any, status: Any, number: Any, none: Any) -> Any:
    return np.where(np.isfinite(pivot) & (status != number), none, number)


@cholesky_ex.gradient("a")
def _cholesky_ex_gradient(grads: Any, out: tuple[Value, Value], a: Value, *, upper: bool) -> Value:
    L, info = out
    return _potrf_gradient(mask(as_matrices(info.equal(0)), grads[0]), L, a, lower=not upper)


@matrix_routine(
    "_linalg_potri",
    flops="2*n**3/3",
    samples=[sample(triangular(4)), sample(triangular(3, (2,), lower=False), lower=False)],
    **_SQUARE,
)
def potri(lib: Library, out: Buffer, A: Buffer, *, lower: bool = True) -> None:
    """The whole inverse of the matrix whose Cholesky factor is A.

    Only the `lower` (or else the upper) triangle of A is read, and has a gradient. A zero on its
    diagonal raises `LinAlgError`.
    """
    lib.invert_factored(A, out, lower=lower)


@potri.gradient("A")
def _potri_gradient(grad: Value, out: Value, A: Value, *, lower: bool) -> Value:
    # With Y = (L L^H)^-1, dL = -Y (dY + dY^H) Y L, and Y L = L^-H.
    L = A if lower else A.mH
    dL = tril(trsm(L.conj(), out @ (grad + grad.mH), transpose=True, rightside=True, alpha=-1.0))
    return dL if lower else dL.mH
