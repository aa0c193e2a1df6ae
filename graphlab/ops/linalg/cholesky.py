"""The Cholesky factor, and the inverse that it gives."""

from typing import Any

from graphlab.blas import Library
from graphlab.context import Buffer
from graphlab.ir.declare import library_call
from graphlab.ir.dtypes import BLAS_TYPES
from graphlab.ir.samples import positive_definite, sample, triangular
from graphlab.ir.value import Value
from graphlab.ops.linalg.structure import tril, triu
from graphlab.ops.linalg.triangular import trmm, trsm

_SQUARE: dict[str, Any] = {
    "shape": "(..., n, n) -> (..., n, n)",
    "dtypes": BLAS_TYPES,
    "inplace": {"A": 0},
}


@library_call(
    "_linalg_potrf",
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


@library_call(
    "_linalg_potri",
    samples=[sample(triangular(4)), sample(triangular(3, (2,), lower=False), lower=False)],
    **_SQUARE,
)
def potri(lib: Library, out: Buffer, A: Buffer, *, lower: bool = True) -> None:
    """The whole inverse of the matrix whose Cholesky factor is A.

    Only the `lower` (or else the upper) triangle of A is read, and has a gradient. A zero on its
    diagonal raises `LinAlgError`.
    """
    lib.copy_triangle(A, out, lower=lower)
    lib.potri(out, lower=lower)
    lib.mirror(out, lower=lower, conjugate=True)


@potri.gradient("A")
def _potri_gradient(grad: Value, out: Value, A: Value, *, lower: bool) -> Value:
    # With Y = (L L^H)^-1, dL = -Y (dY + dY^H) Y L, and Y L = L^-H.
    L = A if lower else A.mH
    dL = tril(trsm(L.conj(), out @ (grad + grad.mH), transpose=True, rightside=True, alpha=-1.0))
    return dL if lower else dL.mH
