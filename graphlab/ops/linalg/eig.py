"""Eigenvalues and eigenvectors of general square matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab.context import Buffer, to_host
from graphlab.errors import LinAlgError
from graphlab.ir.declare import primitive
from graphlab.ir.dtypes import BLAS_TYPES, DType, Promoting, common_dtype
from graphlab.ir.registry import FUNCTIONS
from graphlab.ir.samples import Domain, sample
from graphlab.ir.value import Value
from graphlab.ops.creation.filled import on_diagonal, scalar_like
from graphlab.ops.index.gather import positions
from graphlab.ops.linalg.matrices import linalg_type, numpy_linalg
from graphlab.ops.linalg.solve import solve
from graphlab.ops.linalg.structure import embed_diagonal
from graphlab.ops.pointwise.logic import mask, where
from graphlab.ops.pointwise.unary import absolute, cast_like
from graphlab.ops.reduce.totals import reduce_sum

_NAMES = ("output0", "output1")
_SHAPE = "(..., n, n) -> (..., n), (..., n, n)"
_SAMPLES = [sample(Domain((2, 3, 3), lambda x: x / 8 + [[1, -3, 0], [1, 1, 0], [0, 1, 5]]))]


def _complex_type(a: DType) -> DType:
    return np.result_type(linalg_type(a), np.complex64)


@primitive(
    "_gl_geev",
    flops="25*n**3",
    outputs=_NAMES,
    shape=_SHAPE,
    dtypes=lambda A: _complex_type(common_dtype([A], BLAS_TYPES)),
    samples=_SAMPLES,
)
def _geev(A: Buffer) -> tuple[Buffer, Buffer]:
    """(w, V) with A V = V diag(w), from LAPACK on the host. NaN or inf in a matrix gives NaN."""
    A = to_host(A)
    V = np.full(A.shape, np.nan, _complex_type(A.dtype))
    w, finite = np.full(A.shape[:-1], np.nan, V.dtype), np.isfinite(A).all(axis=(-2, -1))
    try:
        w[finite], V[finite] = np.linalg.eig(A[finite])
    except np.linalg.LinAlgError:
        raise LinAlgError("the eigenvalues did not converge") from None
    return w, V


def _without_gauge(dV: Value, V: Value) -> Value:
    """The cotangent of free vectors, given that each has length 1 and a real largest component."""
    rows = V.ndim - 2
    overlap = reduce_sum(V.conj() * dV, axes=(rows,))
    pivot = FUNCTIONS["np.argmax"](
        mask(V.imag.equal(0), absolute(V.real)), axis=rows, keepdims=True
    )
    is_pivot = positions(V.shape, rows).equal(pivot)
    turn = overlap.imag / reduce_sum(mask(is_pivot, V.real), axes=(rows,))
    return dV - V * cast_like(overlap.real, V) - cast_like(mask(is_pivot, turn), V) * 1j


@_geev.gradient("A")
def _geev_gradient(grad: Any, out: Sequence[Value], A: Value) -> Value | None:
    # With C = V^-1 dA V: dw = diag(C), and dV = V (C_ij / (w_j - w_i)) up to scale.
    (dw, dV), (w, V), n = grad, out, A.shape[-1]
    terms = [] if dw is None else [embed_diagonal(dw, n, n)]
    if dV is not None and n != 0:
        row, same = w.conj().reshape((*w.shape[:-1], 1, n)), on_diagonal(n)
        gaps = where(same, scalar_like(w, value=1), row - row.mT)
        terms.append(mask(~same, V.mH @ _without_gauge(dV, V)) / gaps)
    if not terms:
        return None
    return cast_like(solve(V.mH, sum(terms[1:], terms[0]) @ V.mH), A)


@numpy_linalg(
    "_gl_eig", outputs=_NAMES, shape=_SHAPE, dtypes=Promoting(_complex_type), samples=_SAMPLES
)
def eig(a: Value) -> Sequence[Value]:
    """(w, v) with a v = v diag(w), for any square matrices. Both are always complex.

    Each column of v has length 1 and a real largest component. Derivatives of v, and second
    derivatives of w, need distinct eigenvalues. It is computed on the host.
    """
    return _geev.all(a.astype(linalg_type(a.dtype)))


@numpy_linalg(
    "_gl_eigvals",
    shape="(..., n, n) -> (..., n)",
    dtypes=Promoting(_complex_type),
    samples=_SAMPLES,
)
def eigvals(a: Value) -> Value:
    """The eigenvalues of any square matrices, as complex numbers in no particular order."""
    return eig.all(a)[0]
