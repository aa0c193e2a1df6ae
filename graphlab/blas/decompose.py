"""The singular value and the Hermitian eigenvalue decomposition, in terms of a `Library`.

LAPACK can loop forever on inf, so a matrix that is not finite is replaced by zeros on the way in,
and its results by NaN on the way out. The rest of its batch is unaffected.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.blas.arrays import ArrayLibrary
from graphlab.blas.fortran import Fortran, Info
from graphlab.blas.immediate import Immediate
from graphlab.blas.library import Library
from graphlab.context import Buffer

_NO_CONVERGENCE = Info("the iteration for {matrix} did not converge")
_INT = np.dtype(np.int32)
_SERIAL_ORDER = 16  # far below the sizes at which BLAS starts threads of its own


def svd(lib: Library, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
    """A = U diag(s) V. The factors' shapes say whether they are thin or full. V may be A."""
    k = s.shape[-1]
    if not s.size:
        for factor in (U, V):
            lib.fill(factor, 0)
            lib.fill(_flat(factor)[..., :: factor.shape[-1] + 1], 1)
        return
    spare = lib.scratch((max(A.size, U.size, V.size),), A.dtype)
    packed = _shaped_like(spare, A)
    poison = _screen(lib, A, packed, spare=packed)
    if isinstance(lib, ArrayLibrary):
        U[...], s[...], V[...] = lib.xp.linalg.svd(packed, full_matrices=U.size + V.size > _thin(A))
    else:
        assert isinstance(lib, Fortran)
        _gesdd(lib, packed, U, s, V)
    lib.map(np.add, s, s, poison.real)
    phases = _fix_phases(lib, V, poison, spare)
    lib.map(np.multiply, U[..., :k], U[..., :k], phases[..., :k, :].swapaxes(-1, -2))
    if U.shape[-1] > k:
        _fix_phases(lib, U[..., k:].swapaxes(-1, -2), poison, spare)


def eigh(lib: Library, A: Buffer, U: Buffer, w: Buffer) -> None:
    """A = U^H diag(w) U, reading the lower triangle of A. U may be A."""
    if not w.size:
        return
    spare = lib.scratch((A.size,), A.dtype)
    lib.copy_triangle(A, U, lower=True)
    poison = _screen(lib, U, U, spare=_shaped_like(spare, A))
    if isinstance(lib, ArrayLibrary):
        w[...], columns = lib.xp.linalg.eigh(U, UPLO="L")
        U[...] = columns.conj().swapaxes(-1, -2)
    else:
        assert isinstance(lib, Fortran)
        _syevd(lib, U, w)
    lib.map(np.add, w, w, poison.real)
    _fix_phases(lib, U, poison, spare)


def _gesdd(lib: Fortran, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
    # Fortran sees A^T = V^T diag(s) U^T, so its left factor is V in C order, and its right one U.
    (m, n), k = A.shape[-2:], s.shape[-1]
    job = "A" if U.size + V.size > _thin(A) else "S"
    size = _gesdd_work(A.dtype, job, m, n)

    def factorise(part: Any) -> None:
        batch = A[part].shape[:-2]
        work = [_shared(lib, batch, size, A.dtype), size]
        if A.dtype.kind == "c":
            work.append(_shared(lib, batch, k * max(5 * k + 7, 2 * (m + n) + 1), s.dtype))
        work.append(_shared(lib, batch, 8 * k, _INT))
        matrices = (A[part], n, s[part], V[part], n, U[part], U.shape[-1])
        lib.call("gesdd", A.dtype, batch, job, n, m, *matrices, *work, _NO_CONVERGENCE)

    if max(m, n) <= _SERIAL_ORDER:
        lib.share_out(A.shape[:-2], factorise)
    else:
        factorise(...)


@functools.lru_cache(maxsize=1024)
def _gesdd_work(dtype: np.dtype[Any], job: str, m: int, n: int) -> int:
    k, size, unused = min(m, n), np.zeros(1, dtype), np.zeros(1, dtype)
    matrices = (unused, n, unused, unused, n, unused, m)
    others = [unused] * (1 + (dtype.kind == "c"))
    Immediate().call("gesdd", dtype, (), job, n, m, *matrices, size, -1, *others, _NO_CONVERGENCE)
    # The answer is a float, which may have been rounded down, or an integer that has overflowed.
    least = k * (k + 3) if dtype.kind == "c" else k * (4 * k + 7)
    return max(math.ceil(np.nextafter(size.real[0], np.inf)), least)


def _syevd(lib: Fortran, A: Buffer, w: Buffer) -> None:
    # Fortran sees conj(A), whose eigenvectors, as its columns, are the rows of U.
    batch, n, is_complex = A.shape[:-2], A.shape[-1], A.dtype.kind == "c"
    sizes = [(n * (n + 66), A.dtype)] * is_complex  # with room for the blocked reduction
    sizes += [(1 + n * (2 * n + 70), w.dtype), (3 + 5 * n, _INT)]
    work = [x for size, dtype in sizes for x in (_shared(lib, batch, size, dtype), size)]
    routine = "heevd" if is_complex else "syevd"
    lib.call(routine, A.dtype, batch, "V", "U", n, A, n, w, *work, _NO_CONVERGENCE)


def _shared(lib: Library, batch: tuple[int, ...], size: int, dtype: np.dtype[Any]) -> Buffer:
    """Scratch space that the matrices of a batch use in turn."""
    return np.broadcast_to(lib.scratch((size,), dtype), (*batch, size))


def _screen(lib: Library, A: Buffer, out: Buffer, *, spare: Buffer) -> Buffer:
    """Copy A, with zeros for matrices that are not finite. Gives NaN for those, 0 for the rest."""
    lib.map(np.subtract, spare, A, A)
    poison = _fold(lib, np.add, _flat(spare))
    lib.map(lambda x, poison: np.where(poison == 0, x, 0), out, A, poison[..., None])
    return poison


def _fix_phases(lib: Library, rows: Buffer, poison: Buffer, spare: Buffer) -> Buffer:
    """Make the first largest entry of each row real and positive. Gives the phases taken out."""
    candidates = _shaped_like(spare, rows)
    lib.copy(rows, candidates)
    pivots = _fold(lib, lambda a, b: np.where(abs(b) > abs(a), b, a), candidates)
    phases = lib.scratch(pivots.shape, pivots.dtype)
    lib.map(lambda pivot, poison: pivot / abs(pivot) + poison, phases, pivots, poison[..., None])
    if rows.dtype.kind == "c":
        lib.map(_rotated, rows, rows, pivots, phases)
    else:
        lib.map(np.multiply, rows, rows, phases)
    return phases


def _rotated(x: Any, pivot: Any, phase: Any) -> Any:
    rotated = x * np.conjugate(phase)
    return np.where(x == pivot, rotated.real, rotated)  # without rounding's imaginary part


def _fold(lib: Library, combine: Callable[[Any, Any], Any], X: Buffer) -> Buffer:
    """Reduce the last axis to size 1 by combining neighbours, which keeps their order. Ruins X."""
    while (count := X.shape[-1]) > 1:
        left = X[..., : count - 1 : 2]
        lib.map(combine, left, left, X[..., 1::2])
        X = X[..., ::2]
    result = lib.scratch(X.shape, X.dtype)
    lib.copy(X, result)
    return result


def _thin(A: Buffer) -> int:
    """The number of elements in the two thin factors."""
    *batch, m, n = A.shape
    return int(math.prod(batch) * min(m, n) * (m + n))


def _flat(X: Buffer) -> Buffer:
    return X.reshape(*X.shape[:-2], X.shape[-2] * X.shape[-1])


def _shaped_like(spare: Buffer, X: Buffer) -> Buffer:
    return spare[: X.size].reshape(X.shape)
