"""Orthogonal factors by Householder reflectors, on any `Library`.

Fortran reads a C-ordered matrix as its transpose, so LAPACK's QR gives an LQ factorisation.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.blas.arrays import ArrayLibrary
from graphlab.blas.fortran import Fortran, Info
from graphlab.blas.library import Library
from graphlab.context import Buffer

_BLOCK = 64
"""The workspace of a blocked routine is this many vectors, at least LAPACK's block size."""

_REJECTED = Info("LAPACK rejected an argument for {matrix}")


def reflect(lib: Library, A: Buffer, tau: Buffer) -> None:
    """Replace A by L, with a reflector in each row above the diagonal. tau gets their factors."""
    if not A.size:
        return
    if isinstance(lib, ArrayLibrary):
        for index in np.ndindex(A.shape[:-2]):
            A[index], tau[index] = lib.xp.linalg.qr(A[index].T, mode="raw")
    else:
        _call(lib, "geqrf", A, tau)


def lq(lib: Library, A: Buffer, Q: Buffer, L: Buffer) -> None:
    """A = L Q. Q has min(m, n) rows, or else n."""
    (m, n), k = A.shape[-2:], min(A.shape[-2:])
    if not Q.size:
        return
    if not m:
        lib.copy(lib.constant(np.eye(n, dtype=Q.dtype)), Q)
    elif isinstance(lib, ArrayLibrary):
        mode = "reduced" if Q.shape[-2] == k else "complete"
        factors = lib.xp.linalg.qr(A.swapaxes(-1, -2), mode=mode)
        Q[...], L[...] = (factor.swapaxes(-1, -2) for factor in factors)
    else:
        # Whichever factor is large enough holds the reflectors, so A needs no other copy.
        packed, tau = Q[..., :m, :] if m <= n else L, lib.scratch((*A.shape[:-2], k), A.dtype)
        lib.copy(A, packed)
        reflect(lib, packed, tau)
        if m > n:
            lib.copy(L[..., :k, :], Q)
        elif L.shape[-1] > k:
            lib.fill(L[..., k:], 0)
        lib.copy_triangle(Q[..., :k, :k], L[..., :k, :k], lower=True)
        _call(lib, "ungqr" if A.dtype.kind == "c" else "orgqr", Q, tau, k)


def _call(lib: Library, name: str, A: Buffer, tau: Buffer, *count: Any) -> None:
    """The rows of A are contiguous, and follow each other."""
    assert isinstance(lib, Fortran)
    batch, (m, n) = A.shape[:-2], A.shape[-2:]
    size = m * _BLOCK if min(m, n) > _BLOCK else m  # LAPACK does not block small matrices
    work = np.broadcast_to(lib.scratch((size,), A.dtype), (*batch, size))
    lib.call(name, A.dtype, batch, n, m, *count, A, n, tau, work, size, _REJECTED)
