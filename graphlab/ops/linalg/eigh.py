"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

from collections.abc import Sequence
from typing import Any, Literal

from graphlab.blas import Library, decompose
from graphlab.context import Buffer
from graphlab.ir.dtypes import BLAS_TYPES, RealType
from graphlab.ir.reverse import DECOMPOSITIONS
from graphlab.ir.samples import distinct_eigenvalues, sample
from graphlab.ir.value import Value
from graphlab.ops.linalg.matrices import matrix_routine, numpy_linalg
from graphlab.ops.linalg.structure import embed_diagonal
from graphlab.ops.linalg.ties.fractions import as_rows, quotients, skew, typed_like
from graphlab.ops.linalg.ties.frames import Frame, SpectralType

_NAMES = ("output0", "output1")
_SAMPLES = [sample(distinct_eigenvalues(3, (2,))), sample(distinct_eigenvalues(4), UPLO="U")]


@matrix_routine(
    "_linalg_syevd",
    flops="9*n**3",
    outputs=_NAMES,
    shape="(..., n, n) -> (..., n, n), (..., n)",
    dtypes=SpectralType(BLAS_TYPES, values=1, outputs=2),
    inplace={"A": 0},
    samples=[sample(distinct_eigenvalues(4)), sample(distinct_eigenvalues(3, (2,)))],
)
def syevd(lib: Library, out: Sequence[Buffer], A: Buffer) -> None:
    """(U, L) with A = U^H diag(L) U: the rows of U are eigenvectors, and L is real and ascends.

    Reads the lower triangle of A; the gradient is the symmetric one. In each row of U the first
    entry of largest magnitude is real and positive. A matrix that holds NaN or inf gives NaN.
    Derivatives of smooth losses are right at repeated eigenvalues.
    """
    decompose.eigh(lib, A, *out)


DECOMPOSITIONS.add(syevd)


@syevd.gradient("A")
def _syevd_gradient(grad: Any, out: Sequence[Value], A: Value) -> Value:
    # Seeger et al., "Auto-Differentiating Linear Algebra", arXiv:1710.08717.
    (dU, dw), (U, w) = grad, out
    if dU is None:
        return U.mH @ (typed_like(as_rows(dw), A).mT * U)
    frame = Frame(U, dU).with_fixed_phases()
    assert frame.grad is not None and frame.overlap is not None
    (C,) = quotients(w, [frame.grad], [("difference", skew(frame.overlap, w))])
    if dw is not None:
        C = C + embed_diagonal(typed_like(dw, A), w.shape[-1], w.shape[-1])
    return U.mH @ (C @ U)


@numpy_linalg(
    "_npi_eigh",
    outputs=_NAMES,
    shape="(..., n, n) -> (..., n), (..., n, n)",
    dtypes=SpectralType(BLAS_TYPES, values=0, outputs=2),
    samples=_SAMPLES,
)
def eigh(a: Value, *, UPLO: Literal["L", "U"] = "L") -> tuple[Value, Value]:
    """(w, v) with a = v diag(w) v^H, reading the lower or the upper triangle of `a`.

    The columns of v are eigenvectors. Otherwise this is `linalg.syevd`.
    """
    U, w = syevd.all(a if UPLO == "L" else a.mH)
    return w, U.mH


@numpy_linalg(
    "_npi_eigvalsh", shape="(..., n, n) -> (..., n)", dtypes=RealType(BLAS_TYPES), samples=_SAMPLES
)
def eigvalsh(a: Value, *, UPLO: Literal["L", "U"] = "L") -> Value:
    """The eigenvalues of symmetric or Hermitian matrices, in ascending order."""
    return eigh.all(a, UPLO=UPLO)[0]
