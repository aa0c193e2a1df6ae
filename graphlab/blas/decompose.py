"""The singular value and the Hermitian eigenvalue decomposition, in terms of a `Library`.

LAPACK can loop forever on inf, so a matrix that is not finite is replaced by zeros on the way in,
and its results by NaN on the way out. The rest of its batch is unaffected.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.blas.library import Library, flat, main_diagonal
from graphlab.context import Buffer


def svd(lib: Library, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
    """A = U diag(s) V. The factors' shapes say whether they are thin or full. V may be A."""
    k = s.shape[-1]
    if not s.size:
        for factor in (U, V):
            lib.fill(factor, 0)
            lib.fill(main_diagonal(factor), 1)
        return
    spare = lib.scratch((max(A.size, U.size, V.size),), A.dtype)
    packed = _shaped_like(spare, A)
    poison = screen(lib, A, packed, spare=packed)
    lib.gesvd(packed, U, s, V)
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
    poison = screen(lib, U, U, spare=_shaped_like(spare, A))
    lib.syevd(U, w)
    lib.map(np.add, w, w, poison.real)
    _fix_phases(lib, U, poison, spare)


def singular_values(lib: Library, out: Buffer, A: Buffer) -> None:
    """Those that `svd` gives."""
    if out.size:
        A = A.swapaxes(-1, -2) if A.shape[-2] > A.shape[-1] else A  # long rows are quicker
        packed = lib.scratch(A.shape, A.dtype)
        poison = screen(lib, A, packed, spare=packed)
        lib.singular_values(packed, out)
        lib.map(np.add, out, out, poison.real)


def eigenvalues(lib: Library, out: Buffer, A: Buffer) -> None:
    """Those that `eigh` gives."""
    if out.size:
        lower, spare = (lib.scratch(A.shape, A.dtype) for _ in range(2))
        lib.copy_triangle(A, lower, lower=True)
        poison = screen(lib, lower, lower, spare=spare)
        lib.eigenvalues(lower, out)
        lib.map(np.add, out, out, poison.real)


def screen(lib: Library, A: Buffer, out: Buffer, *, spare: Buffer) -> Buffer:
    """Copy A, with zeros for matrices that are not finite. Gives NaN for those, 0 for the rest."""
    lib.map(np.subtract, spare, A, A)
    poison = lib.scratch((*A.shape[:-2], 1), A.dtype)
    lib.copy(lib.fold(np.add, flat(spare), -1), poison[..., 0])
    lib.map(lambda x, poison: np.where(poison == 0, x, 0), out, A, poison[..., None])
    return poison


def _fix_phases(lib: Library, rows: Buffer, poison: Buffer, spare: Buffer) -> Buffer:
    """Make the first largest entry of each row real and positive. Gives the phases taken out."""
    candidates = _shaped_like(spare, rows)
    lib.copy(rows, candidates)
    pivots = _fold_in_order(lib, lambda a, b: np.where(abs(b) > abs(a), b, a), candidates)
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


def _fold_in_order(lib: Library, combine: Callable[[Any, Any], Any], X: Buffer) -> Buffer:
    """Reduce the last axis to size 1 by combining neighbours, which keeps their order. Ruins X."""
    while (count := X.shape[-1]) > 1:
        left = X[..., : count - 1 : 2]
        lib.map(combine, left, left, X[..., 1::2])
        X = X[..., ::2]
    return lib.copied(X)


def _shaped_like(spare: Buffer, X: Buffer) -> Buffer:
    return spare[: X.size].reshape(X.shape)
