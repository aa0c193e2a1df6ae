"""The library in terms of BLAS and LAPACK calls.

Fortran reads a C-ordered matrix as its transpose, so each routine is asked for the transposed
problem, and a transposed view costs a flag rather than a copy.
"""

from __future__ import annotations

import abc
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas import routines
from graphlab.blas.library import (
    NOT_POSITIVE_DEFINITE,
    SINGULAR,
    Library,
    aligned,
    are_thin,
    failure,
)
from graphlab.context import Buffer, allocate, cpu
from graphlab.errors import ShapeError

PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}
MAX_INT = 2**31 - 1
_BLOCK = 64  # the columns that LAPACK's blocked routines take at a time
_SERIAL_ORDER = 16  # far below the sizes at which BLAS starts threads of its own
_INT = np.dtype(np.int32)

Array: TypeAlias = np.ndarray[Any, Any]


class Info(NamedTuple):
    """Marks LAPACK's status argument, and says what a positive status means."""

    template: str


_NO_CONVERGENCE = Info("the iteration for {matrix} did not converge")
REJECTED = Info("LAPACK rejected an argument for {matrix}")

Argument: TypeAlias = bytes | Array | Info
"""A scalar's bytes, an array whose leading axes are the batch, or the status."""


class Fortran(Library):
    """Translates each method into `call`s. Subclasses make the calls, record them or skip them."""

    _smallest_block = 128
    """Below this order, splitting a solve costs more in calls from Python than it saves."""

    def __init__(self, *, accumulate: bool = False) -> None:
        super().__init__(accumulate=accumulate)
        self.scratch_bytes = 0

    def scratch(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Buffer:
        start, size = self.scratch_bytes, math.prod(shape) * dtype.itemsize
        self.scratch_bytes += aligned(size)
        return self._workspace(start, size).view(dtype).reshape(shape)

    def _workspace(self, start: int, size: int) -> Array:
        """`size` bytes of the workspace."""
        return cast(Array, allocate(cpu(), (size,), np.dtype(np.uint8)))

    @abc.abstractmethod
    def _call(self, routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> None:
        """Call a routine for each index of the batch, and raise at the first that fails."""

    def call(
        self, name: str, dtype: np.dtype[Any], batch: tuple[int, ...], *arguments: Any
    ) -> None:
        """Call a routine by its name without the type's prefix, with Fortran's arguments.

        A str is a character, an int an integer and a float a scalar of `dtype`.
        """
        encoded = [a if isinstance(a, (np.ndarray, Info)) else _encode(a, dtype) for a in arguments]
        if 0 not in batch:
            self._call(PREFIXES[dtype.char] + name, batch, encoded)

    def share_out(self, batch: tuple[int, ...], call: Callable[[Any], None]) -> None:
        """`call(index)` for parts of the batch that together cover it, perhaps at the same time.

        Each makes one `call` that has an `Info`, on matrices too small for BLAS to start threads.
        """
        call(...)

    def matrix(self, X: Array, batch: tuple[int, ...]) -> tuple[Array, int, bool]:
        """An input over `batch`, its leading dimension, and whether it is stored transposed."""
        for transposed, stored in ((False, X), (True, X.swapaxes(-1, -2))):
            if leading := leading_dimension(stored):
                full = X if X.shape[:-2] == batch else np.broadcast_to(X, batch + X.shape[-2:])
                return full, leading, transposed
        return self.matrix(self.copied(X), batch)

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        if not C.size:
            return
        batch, (m, n), k = C.shape[:-2], C.shape[-2:], A.shape[-1]
        if k == 0 or alpha == 0:
            self._scale(C, beta)
            return
        (A, lda, flip_a), (B, ldb, flip_b) = self.matrix(A, batch), self.matrix(B, batch)
        flags, ldc = ("NT"[flip_b], "NT"[flip_a]), leading_dimension(C)
        if 1 in (m, n):  # OpenBLAS's gemm would take several times as long
            if n == 1:
                shape, matrix, is_turned = (k, m), (A, lda), not flip_a
                vectors = (B, 1 if flip_b else ldb), (C, ldc)
            else:
                shape, matrix, is_turned = (k, n), (B, ldb), flip_b
                vectors = (A, lda if flip_a else 1), (C, 1)
            sizes = shape if is_turned else shape[::-1]
            scaled = (float(alpha), *matrix, *vectors[0], float(beta), *vectors[1])
            self.call("gemv", C.dtype, batch, "NT"[is_turned], *sizes, *scaled)
            return
        scaled = (float(alpha), B, ldb, A, lda, float(beta), C, ldc)
        self.call("gemm", C.dtype, batch, *flags, n, m, k, *scaled)

    def syrk(self, A: Buffer, C: Buffer, *, alpha: float) -> None:
        if not A.size or alpha == 0:
            self.fill(C, 0)
        else:
            self._gram(A, C, alpha=alpha, beta=0)

    def _gram(self, A: Array, C: Array, *, alpha: float, beta: float) -> None:
        """The lower triangle of C = alpha A A^T + beta C, which may be in either order."""
        batch = C.shape[:-2]
        (A, lda, flip_a), (C, ldc, flip_c) = self.matrix(A, batch), self.matrix(C, batch)
        flags = ("UL"[flip_c], "TN"[flip_a], *A.shape[-2:])
        self.call("syrk", C.dtype, batch, *flags, float(alpha), A, lda, float(beta), C, ldc)

    def trmm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        self._triangular("trmm", A, B, lower, rightside, alpha)

    def trsm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        if B.size:
            self._require_regular(A)
        self._triangular("trsm", A, B, lower, rightside, alpha)

    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        self._in_place("potrf", A, lower, Info(NOT_POSITIVE_DEFINITE) if status is None else status)
        if status is None:
            self._refuse_nan_pivots(A)

    def potri(self, A: Buffer, *, lower: bool) -> None:
        self._in_place("potri", A, lower, Info(SINGULAR))

    def getrf(self, A: Buffer, pivots: Buffer, *, check: bool) -> None:
        if A.size:
            batch, n = A.shape[:-2], A.shape[-1]
            status = Info(SINGULAR) if check else self.scratch(batch, pivots.dtype)
            self.call("getrf", A.dtype, batch, n, n, A, n, pivots, status)

    def getri(self, A: Buffer, pivots: Buffer) -> None:
        if A.size:
            batch, n = A.shape[:-2], A.shape[-1]
            size = n * min(n, _BLOCK)
            work = self._shared(batch, size, A.dtype)
            self.call("getri", A.dtype, batch, n, A, n, pivots, work, size, Info(SINGULAR))

    def getrs(self, A: Buffer, pivots: Buffer, B: Buffer, *, transposed: bool = False) -> None:
        if B.size:
            *batch, n, count = B.shape
            factors = np.broadcast_to(A, (*batch, n, n)), n, np.broadcast_to(pivots, (*batch, n))
            head = "NT"[transposed], n, count
            self.call("getrs", B.dtype, B.shape[:-2], *head, *factors, B, n, Info(SINGULAR))

    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        self._gesdd("S" if are_thin(U, V) else "A", A, U, s, V)

    def singular_values(self, A: Buffer, s: Buffer) -> None:
        self._gesdd("N", A, A, s, A)  # which touches no factor

    def _gesdd(self, job: str, A: Array, U: Array, s: Array, V: Array) -> None:
        # Fortran sees A^T = V^T diag(s) U^T: its left factor is V in C order, and its right one U.
        (m, n), k = A.shape[-2:], s.shape[-1]
        size = _gesdd_work(A.dtype, job, m, n)

        def factorise(part: Any) -> None:
            batch = A[part].shape[:-2]
            work = [self._shared(batch, size, A.dtype), size]
            if A.dtype.kind == "c":
                work.append(self._shared(batch, k * max(5 * k + 7, 2 * (m + n) + 1), s.dtype))
            work.append(self._shared(batch, 8 * k, _INT))
            lda, ldu, ldv = map(leading_dimension, (A, U, V))
            matrices = (A[part], lda, s[part], V[part], ldv, U[part], ldu)
            self.call("gesdd", A.dtype, batch, job, n, m, *matrices, *work, _NO_CONVERGENCE)

        if max(m, n) <= _SERIAL_ORDER:
            self.share_out(A.shape[:-2], factorise)
        else:
            factorise(...)

    def syevd(self, A: Buffer, w: Buffer) -> None:
        self._syevd("V", A, w)

    def eigenvalues(self, A: Buffer, w: Buffer) -> None:
        self._syevd("N", A, w)

    def _syevd(self, job: str, A: Array, w: Array) -> None:
        # Fortran sees conj(A), whose eigenvectors, as its columns, are the rows of U.
        batch, n, is_complex = A.shape[:-2], A.shape[-1], A.dtype.kind == "c"
        sizes = [(n * (n + 66), A.dtype)] * is_complex  # with room for the blocked reduction
        sizes += [(1 + n * (2 * n + 70), w.dtype), (3 + 5 * n, _INT)]
        work = [x for size, dtype in sizes for x in (self._shared(batch, size, dtype), size)]
        routine = "heevd" if is_complex else "syevd"
        self.call(routine, A.dtype, batch, job, "U", n, A, n, w, *work, _NO_CONVERGENCE)

    def geqrf(self, A: Buffer, tau: Buffer) -> None:
        self._householder("geqrf", A, tau)

    def lq(self, A: Buffer, Q: Buffer, L: Buffer) -> None:
        # Whichever factor is large enough holds the reflectors, so A needs no other copy.
        (m, n), k = A.shape[-2:], min(A.shape[-2:])
        packed, tau = Q[..., :m, :] if m <= n else L, self.scratch((*A.shape[:-2], k), A.dtype)
        self.copy(A, packed)
        self.geqrf(packed, tau)
        if m > n:
            self.copy(L[..., :k, :], Q)
        elif L.shape[-1] > k:
            self.fill(L[..., k:], 0)
        self.copy_triangle(Q[..., :k, :k], L[..., :k, :k], lower=True)
        self._householder("ungqr" if A.dtype.kind == "c" else "orgqr", Q, tau, k)

    def _householder(self, name: str, A: Array, tau: Array, *count: int) -> None:
        """The rows of A are contiguous, and follow each other."""
        batch, (m, n) = A.shape[:-2], A.shape[-2:]
        size = m * _BLOCK if min(m, n) > _BLOCK else m  # LAPACK does not block small matrices
        work = self._shared(batch, size, A.dtype)
        self.call(name, A.dtype, batch, n, m, *count, A, n, tau, work, size, REJECTED)

    def _shared(self, batch: tuple[int, ...], size: int, dtype: np.dtype[Any]) -> Array:
        """Scratch space that the matrices of a batch use in turn."""
        return np.broadcast_to(self.scratch((size,), dtype), (*batch, size))

    def _in_place(self, name: str, A: Array, lower: bool, status: Info | Array) -> None:
        if A.size:
            matrix = (A.shape[-1], A, leading_dimension(A))
            self.call(name, A.dtype, A.shape[:-2], "LU"[lower], *matrix, status)

    def _refuse_nan_pivots(self, L: Array) -> None:
        # OpenBLAS's potrf stops only at `pivot <= 0`. A NaN in any row reaches that row's pivot.
        if L.size:
            self.repair(_raise_at_nan, L.diagonal(0, -2, -1))

    def _require_regular(self, T: Array) -> None:
        # With no right-hand side, trtrs only looks for a zero on the diagonal.
        batch, n = T.shape[:-2], T.shape[-1]
        T, leading, _ = self.matrix(T, batch)
        self.call("trtrs", T.dtype, batch, "L", "N", "N", n, 0, T, leading, T, n, Info(SINGULAR))

    def _triangular(
        self, name: str, A: Array, B: Array, lower: bool, rightside: bool, alpha: float
    ) -> None:
        if not B.size:
            return
        batch, order = B.shape[:-2], A.shape[-1]
        A, lda, flipped = self.matrix(A, batch)
        uplo, ldb = "LU"[lower != flipped], leading_dimension(B)

        def apply(A: Array, B: Array, alpha: float) -> None:
            (m, n), size = B.shape[-2:], A.shape[-1]
            if name == "trmm" or min(m, n) <= self._smallest_block or size <= order // 32:
                flags = ("RL"[rightside], uplo, "NT"[flipped], "N")
                self.call(name, B.dtype, batch, *flags, n, m, float(alpha), A, lda, B, ldb)
                return
            # BLAS solves at a third of the speed at which it multiplies. So solve for one half,
            # take its product away from the other half, and solve for that.
            cut = size // 16 * 8
            first, second = (slice(cut), slice(cut, None))[:: 1 if lower != rightside else -1]
            X, Y = (B[..., part] if rightside else B[..., part, :] for part in (first, second))
            apply(A[..., first, first], X, alpha)
            factors = (X, A[..., first, second]) if rightside else (A[..., second, first], X)
            self.gemm(*factors, Y, alpha=-1, beta=alpha)
            apply(A[..., second, second], Y, 1)

        if alpha == 0:
            self.fill(B, 0)
        elif B.shape[-1] == 1 and not rightside and alpha == 1:
            vector = (order, A, lda, B, ldb)
            self.call(name[:-1] + "v", B.dtype, batch, uplo, "TN"[flipped], "N", *vector)
        else:
            apply(A, B, alpha)

    def _scale(self, C: Array, factor: float) -> None:
        if factor == 0:
            self.fill(C, 0)
        elif factor != 1:
            self.map(np.multiply, C, C, self.constant(np.array(factor, C.dtype)))


def _raise_at_nan(pivots: Array) -> None:
    *index, row = np.argwhere(np.isnan(pivots))[0].tolist()
    raise failure(NOT_POSITIVE_DEFINITE, tuple(index), row + 1)


@functools.lru_cache(maxsize=1024)
def _gesdd_work(dtype: np.dtype[Any], job: str, m: int, n: int) -> int:
    """LAPACK answers a workspace size of -1 with the one that it wants."""
    k, size, unused = min(m, n), np.zeros(1, dtype), np.zeros(1, dtype)
    matrices = (unused, n, unused, unused, n, unused, m)
    others = [unused] * (1 + (dtype.kind == "c"))
    arguments: list[Any] = [job, n, m, *matrices, size, -1, *others, np.zeros(1, _INT)]
    pointers = [
        x.ctypes.data if isinstance(x, np.ndarray) else _encode(x, dtype) for x in arguments
    ]
    routines.function(f"{PREFIXES[dtype.char]}gesdd", len(pointers))(*pointers)
    # The answer is a float, which may have been rounded down, or an integer that has overflowed.
    least = k * (k + 3) if dtype.kind == "c" else k * (4 * k + 7)
    return max(math.ceil(np.nextafter(size.real[0], np.inf)), least)


@functools.lru_cache(maxsize=4096, typed=True)
def _encode(scalar: str | float, dtype: np.dtype[Any]) -> bytes:
    if isinstance(scalar, str):
        return scalar.encode()
    if not isinstance(scalar, int):
        return np.array(scalar, dtype).tobytes()
    if scalar > MAX_INT:
        raise ShapeError(f"BLAS takes sizes up to {MAX_INT}, not {scalar}")
    return scalar.to_bytes(4, sys.byteorder, signed=True)


def leading_dimension(X: Array) -> int:
    """The distance between the rows of a C-ordered matrix, in elements; 0 for any other."""
    (rows, columns), (row_stride, column_stride) = X.shape[-2:], X.strides[-2:]
    if (columns > 1 and column_stride != X.itemsize) or not X.flags.aligned:
        return 0
    leading, remainder = divmod(row_stride, X.itemsize) if rows > 1 else (columns, 0)
    return leading if leading >= columns and not remainder else 0
