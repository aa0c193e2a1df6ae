"""The library in terms of cuBLAS and cuSOLVER calls.

As in Fortran, they read a C-ordered matrix as its transpose. A factorisation works on a copy, and
is trusted only if it plainly succeeded. Otherwise the CPU does it again from the original, so an
error, or a NaN, is the one that the CPU gives.
"""

from __future__ import annotations

import abc
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphlab.blas.fortran import MAX_INT, PREFIXES, Array, leading_dimension
from graphlab.blas.immediate import Immediate
from graphlab.blas.library import SINGULAR, Library, are_thin, failure, where_or_zero
from graphlab.context import Buffer
from graphlab.errors import ShapeError
from graphlab.ir.dtypes import INT32
from graphlab.ir.layout import merge_axes

# The libraries' enumerations. A flag for "transposed", "upper" or "right side" is its own number.
_LOWER = _NON_UNIT = 0
_VECTORS = 1

_MAX_JACOBI_BATCHED = 32
"""The largest order that cuSOLVER's batched Jacobi methods take."""
_MAX_JACOBI_COUNT = 2**14
"""The matrices in one call of those. With millions, the size of their workspace overflows."""
_MAX_BATCHED = 256
"""The other batched routines are made for small matrices: larger ones get a call each."""


class OnHost(NamedTuple):
    """An argument that is a pointer to host memory."""

    value: Array


class Routines(Library):
    """Translates each method into calls. The subclass records them."""

    chunk_bytes = 128 << 20

    @abc.abstractmethod
    def guard(
        self,
        suspect: Callable[..., Any],
        watched: Sequence[Array],
        function: Callable[..., None],
        *arrays: Array,
    ) -> None:
        """If the formula `suspect(*watched)` is true anywhere, call `function` on the host."""

    @abc.abstractmethod
    def _call(self, library: str, name: str, arguments: Sequence[Any]) -> None:
        """Call a routine. An array gives its address, and a str the settings of that method."""

    @abc.abstractmethod
    def _ask(self, name: str, arguments: Sequence[Any]) -> int:
        """Call one of cuSOLVER's size queries at once."""

    @abc.abstractmethod
    def _addresses(self, X: Array) -> Array:
        """An array on the device, with the address of each matrix."""

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        self.guard(np.isnan, [out], function, out, *others)

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        batch, (m, n), k = C.shape[:-2], C.shape[-2:], A.shape[-1]
        if not C.size or k == 0 or alpha == 0:
            self.map(lambda x: x * beta, C, C) if beta else self.fill(C, 0)
            return
        (A, lda, flip_a), (B, ldb, flip_b) = self._matrix(A, batch), self._matrix(B, batch)
        head = (int(flip_b), int(flip_a), n, m, k, _scalar(alpha, C))
        ldc, factor = _leading_dimension(C), _scalar(beta, C)
        # One call covers the longest run of batch axes that all three step through evenly.
        extents, steps = merge_axes(batch, [X.strides[:-2] for X in (A, B, C)])
        if not extents:
            self._blas("gemm", C, *head, B, ldb, A, lda, factor, C, ldc)
            return
        *outer, (count, inner) = sorted(zip(extents, steps, strict=True))
        sa, sb, sc = (stride // C.itemsize for stride in inner)
        for index in np.ndindex(*(extent for extent, _ in outer)):
            a, b, c = (
                _shifted(X, sum(i * step[which] for i, (_, step) in zip(index, outer, strict=True)))
                for which, X in enumerate((A, B, C))
            )
            matrices = (b, ldb, sb, a, lda, sa, factor, c, ldc, sc)
            self._blas("gemm_strided_batched", C, *head, *matrices, count)

    def trmm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        T, X = self.scratch(A.shape, A.dtype), self.copied(B)
        self.copy_triangle(A, T, lower=lower)
        left, right = (X, T) if rightside else (T, X)
        self.gemm(left, right, B, alpha=alpha, beta=0)

    def trsm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        if not B.size:
            return
        batch, (m, n) = B.shape[:-2], B.shape[-2:]
        A, lda, flipped = self._matrix(A, batch)
        self._require_regular(A)
        if alpha == 0:
            self.fill(B, 0)
            return
        flags = (int(not rightside), int(lower != flipped), int(flipped), _NON_UNIT)
        head, ldb = (*flags, n, m, _scalar(alpha, B)), _leading_dimension(B)
        if count := _batched(A, _MAX_BATCHED):
            matrices = (self._addresses(A), lda, self._addresses(B), ldb)
            self._blas("trsm_batched", B, *head, *matrices, count)
        else:
            for a, b in _each(batch, A, B):
                self._blas("trsm", B, *head, a, lda, b, ldb)

    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        if not A.size:
            return
        # cuSOLVER is quickest on the lower triangle, and may ruin the other one.
        T, batch, n = A if lower else A.mT, A.shape[:-2], A.shape[-1]
        L, info = self.copied(T.mT).mT, self.scratch(batch, INT32)
        if count := _batched(A, _MAX_BATCHED):
            self._solver("potrf_batched", A, _LOWER, n, self._addresses(L), n, info, count)
        else:
            work = self._work("potrf", A, _LOWER, n, L, n)
            for matrix, code in _each(batch, L, info):
                self._solver("potrf", A, _LOWER, n, matrix, n, *work, code)
        if status is not None:
            self.fill(status, 0)
        watched = [info[..., None], _diagonal(L).real]
        arrays = [L, T] if status is None else [L, T, status]
        self.guard(lambda info, x: (info != 0) | ~(x > 0), watched, _potrf_on_host, *arrays)
        self.map(np.where, T, self._triangle(n, True), L, T)

    def potri(self, A: Buffer, *, lower: bool) -> None:
        self.invert_factored(A, A, lower=lower)

    def invert_factored(self, A: Buffer, out: Buffer, *, lower: bool) -> None:
        if A.size:
            X = adjoint = self._identity(A)
            self.trsm(A, X, lower=lower, rightside=False, alpha=1)
            if A.dtype.kind == "c":
                self.map(np.conjugate, adjoint := self.scratch(A.shape, A.dtype), X)
            self.gemm(*((adjoint.mT, X) if lower else (X, adjoint.mT)), out, alpha=1, beta=0)
            self.mirror(out, lower=lower, conjugate=True)

    def mirror(self, A: Buffer, *, lower: bool, conjugate: bool) -> None:
        # Bands, which spare the CPU its masks, would take a launch each.
        def formula(keep: Any, x: Any, mirrored: Any) -> Any:
            return np.where(keep, x, np.conjugate(mirrored) if conjugate else mirrored)

        if A.size:
            self.map(formula, A, self._triangle(A.shape[-1], lower), A, A.mT)

    def transpose_triangle(self, source: Buffer, out: Buffer) -> None:
        self.copy_triangle(self.copied(source.mT), out, lower=False)

    def getrf(self, A: Buffer, pivots: Buffer, *, check: bool) -> None:
        if not A.size:
            return
        batch, n = A.shape[:-2], A.shape[-1]
        info = self.scratch(batch, INT32)
        if count := _batched(A, _MAX_BATCHED):
            self._blas("getrf_batched", A, n, self._addresses(A), n, pivots, info, count)
        else:
            work, _ = self._work("getrf", A, n, n, A, n)
            for matrix, rows, code in _each(batch, A, pivots, info):
                self._solver("getrf", A, n, n, matrix, n, work, rows, code)
        # Nothing is promised of the pivots in a column of NaN, and `getrs` takes them as indices.
        self.map(lambda row: np.minimum(np.maximum(row, 1), n), pivots, pivots)
        if check:
            self._require_regular(A)

    def getri(self, A: Buffer, pivots: Buffer) -> None:
        if A.size:
            X = self._identity(A).mT
            self.getrs(A, pivots, X)
            self.copy(X, A)

    def getrs(self, A: Buffer, pivots: Buffer, B: Buffer, *, transposed: bool = False) -> None:
        if not B.size:
            return
        batch, (n, columns) = B.shape[:-2], B.shape[-2:]
        A, pivots = np.broadcast_to(A, (*batch, n, n)), np.broadcast_to(pivots, (*batch, n))
        head = int(transposed), n, columns
        if count := _batched(A, _MAX_BATCHED):
            rows = pivots if pivots.flags.c_contiguous else self.copied(pivots)
            matrices = (self._addresses(A), n, rows, self._addresses(B), n)
            self._blas("getrs_batched", B, *head, *matrices, _host_status(), count)
        else:
            info = self.scratch((), INT32)
            for matrix, rows, X in _each(batch, A, pivots, B):
                self._solver("getrs", B, *head, matrix, n, rows, X, n, info)

    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        # T = P diag(s) Q is the tall one of A and its transpose. cuSOLVER gives P and Q^H.
        T, P, Q = (A, U, V) if A.shape[-2] >= A.shape[-1] else (A.mT, V.mT, U.mT)
        batch, (m, n), is_thin = T.shape[:-2], T.shape[-2:], are_thin(U, V)
        is_batched = m <= _MAX_JACOBI_BATCHED
        left = self.scratch((*batch, m if is_batched else P.shape[-1], m), A.dtype).mT
        right, values = self.scratch((*batch, n, n), A.dtype).mT, self.scratch(s.shape, s.dtype)
        copy, info = self.copied(T.mT), self.scratch(batch, INT32)
        if is_batched:
            head = (_VECTORS, m, n, copy, m, values, left, m, right, n)
            self._jacobi_batched("gesvdj_batched", "gesvdj", A, head, info)
        else:
            sizes = (_VECTORS, int(is_thin), m, n)
            work = self._work("gesvdj", A, *sizes, copy, m, values, left, m, right, n, "gesvdj")
            for a, w, p, q, code in _each(batch, copy, values, left, right, info):
                self._solver("gesvdj", A, *sizes, a, m, w, p, m, q, n, *work, code, "gesvdj")
        self.copy(values, s)
        self.copy(left[..., : P.shape[-1]], P)
        self.map(np.conjugate, Q, right.mT)
        self.guard(_is_doubtful, [info, s[..., 0], s[..., -1]], _gesvd_on_host, A, U, s, V)

    def syevd(self, A: Buffer, w: Buffer) -> None:
        batch, n, stem = A.shape[:-2], A.shape[-1], "heev" if A.dtype.kind == "c" else "syev"
        columns, info = self.copied(A.mT).mT, self.scratch(batch, INT32)
        head = (_VECTORS, _LOWER, n, columns, n, values := self.scratch(w.shape, w.dtype))
        if _batched(A, _MAX_JACOBI_BATCHED):
            self._jacobi_batched(f"{stem}j_batched", "syevj", A, head, info)
        else:
            work = self._work(f"{stem}d", A, *head)
            for matrix, own, code in _each(batch, columns, values, info):
                self._solver(f"{stem}d", A, _VECTORS, _LOWER, n, matrix, n, own, *work, code)
        watched = [info, values[..., 0], values[..., -1]]
        self.guard(_is_doubtful, watched, _syevd_on_host, A, columns, values)
        self.copy(values, w)
        self.map(np.conjugate, A, columns.mT)

    def geqrf(self, A: Buffer, tau: Buffer) -> None:
        batch, (m, n) = A.shape[:-2], A.shape[-2:]
        if max(m, n) <= _MAX_BATCHED and (count := _batched(A, _MAX_BATCHED)):
            matrices = (self._addresses(A), n, self._addresses(tau[..., None, :]))
            self._blas("geqrf_batched", A, n, m, *matrices, _host_status(), count)
        else:
            work, info = self._work("geqrf", A, n, m, A, n), self.scratch((), INT32)
            for matrix, factors in _each(batch, A, tau):
                self._solver("geqrf", A, n, m, matrix, n, factors, *work, info)

    def lq(self, A: Buffer, Q: Buffer, L: Buffer) -> None:
        batch, (m, n), k = A.shape[:-2], A.shape[-2:], min(A.shape[-2:])
        packed, tau = self.copied(A), self.scratch((*batch, k), A.dtype)
        self.geqrf(packed, tau)
        self.fill(L, 0)
        self.map(where_or_zero, L[..., :k], self._triangle(m, True)[:, :k], packed[..., :k])
        if math.prod(batch) > k:
            self._multiply_reflectors(packed[..., :k, :], tau, Q)
            return
        name, rows = "ungqr" if A.dtype.kind == "c" else "orgqr", Q.shape[-2]
        self.fill(Q, 0)
        self.copy(packed[..., :k, :], Q[..., :k, :])
        work, info = self._work(name, A, n, rows, k, Q, n, tau), self.scratch((), INT32)
        for matrix, factors in _each(batch, Q, tau):
            self._solver(name, A, n, rows, k, matrix, n, factors, *work, info)

    def _jacobi_batched(
        self, name: str, method: str, like: Array, head: Sequence[Any], info: Array
    ) -> None:
        """Call it for each part of the batch. In each array, the matrices follow each other."""
        most = min(info.size, _MAX_JACOBI_COUNT)
        work = self._work(name, like, *head, method, most)
        for start in range(0, info.size, most):
            first: Any = (*np.unravel_index(start, info.shape), ...)
            count = min(most, info.size - start)
            part = [x[first] if isinstance(x, np.ndarray) else x for x in head]
            self._solver(name, like, *part, *work, info[first], method, count)

    def _multiply_reflectors(self, packed: Array, tau: Array, Q: Array) -> None:
        """`orgqr` has no batched form: this takes a few calls per reflector, not per matrix."""
        k, n = packed.shape[-2:]
        v, scaled = (self.scratch(packed.shape, packed.dtype) for _ in range(2))
        masks = (self._triangle(n, lower)[:k] for lower in (True, False))
        self.map(lambda low, high, x: np.where(low, high, x), v, *masks, packed)
        self.map(lambda v, tau: np.conjugate(v) * tau, scaled, v, tau[..., None])
        self._set_identity(Q)
        w = self.scratch((*Q.shape[:-1], 1), Q.dtype)
        for j in reversed(range(k)):
            self.gemm(Q, scaled[..., j, :, None], w, alpha=1, beta=0)
            self.map(lambda q, w, v: q - w * v, Q, Q, w, v[..., j, None, :])

    def _blas(self, name: str, like: Array, *arguments: Any) -> None:
        self._call("cublas", PREFIXES[like.dtype.char] + name, arguments)

    def _solver(self, name: str, like: Array, *arguments: Any) -> None:
        self._call("cusolverDn", PREFIXES[like.dtype.char] + name, arguments)

    def _work(self, name: str, like: Array, *arguments: Any) -> tuple[Array, int]:
        """The scratch space that a routine of cuSOLVER asks for, and its size."""
        size = self._ask(f"{PREFIXES[like.dtype.char]}{name}_buffer_size", arguments)
        return self.scratch((max(size, 1),), like.dtype), size

    def _matrix(self, X: Array, batch: tuple[int, ...]) -> tuple[Array, int, bool]:
        """An input over `batch`, its leading dimension, and whether it is stored transposed."""
        if all(stride >= 0 and stride % X.itemsize == 0 for stride in X.strides[:-2]):
            for transposed, stored in ((False, X), (True, X.mT)):
                if leading := _leading_dimension(stored):
                    return np.broadcast_to(X, batch + X.shape[-2:]), leading, transposed
        return self._matrix(self.copied(X), batch)

    def _identity(self, like: Array) -> Array:
        X: Array = self.scratch(like.shape, like.dtype)
        self._set_identity(X)
        return X

    def _set_identity(self, X: Array) -> None:
        rows, columns = X.shape[-2:]
        masks = (self._triangle(columns, lower)[:rows] for lower in (True, False))
        self.map(np.logical_and, X, *masks)

    def _require_regular(self, T: Array) -> None:
        self.guard(lambda x: x == 0, [_diagonal(T)], _raise_singular, _diagonal(T))


def _scalar(value: float, like: Array) -> OnHost:
    return OnHost(np.array(value, like.dtype))


def _host_status() -> OnHost:
    """For the routines that report only a wrong argument, and do so on the host."""
    return OnHost(np.zeros((), INT32))


def _batched(A: Array, limit: int) -> int:
    """The number of matrices, if there are several and their rows are at most `limit` long."""
    count = math.prod(A.shape[:-2])
    return count if count > 1 and A.shape[-1] <= limit else 0


def _each(batch: tuple[int, ...], *arrays: Array) -> Iterator[list[Array]]:
    return ([array[*index, ...] for array in arrays] for index in np.ndindex(batch))


def _shifted(X: Array, offset: int) -> Array:
    """The element that lies `offset` bytes after the first."""
    return np.lib.stride_tricks.as_strided(X, (2,), (offset,))[1:]


def _diagonal(A: Array) -> Array:
    return A.diagonal(0, -2, -1)


def _leading_dimension(X: Array) -> int:
    """`leading_dimension`, or 0 if the libraries cannot take it."""
    if (size := max(X.shape[-2:])) > MAX_INT:
        raise ShapeError(f"BLAS takes sizes up to {MAX_INT}, not {size}")
    leading = leading_dimension(X)
    return leading if leading <= MAX_INT else 0


def _is_doubtful(info: Any, first: Any, last: Any) -> Any:
    """Whether an iteration failed, or its squares may have left the range of their dtype."""
    size, limit = np.maximum(abs(first), abs(last)), np.finfo(first.dtype).max ** 0.25
    return (info != 0) | ~((size < limit) & (size * limit > 1))


def _raise_singular(diagonals: Array) -> None:
    *index, row = np.argwhere(diagonals == 0)[0].tolist()
    raise failure(SINGULAR, tuple(index), row + 1)


def _potrf_on_host(L: Array, A: Array, status: Array | None = None) -> None:
    L[...] = np.tril(A)
    Immediate().potrf(L, lower=True, status=status)


def _gesvd_on_host(A: Array, U: Array, s: Array, V: Array) -> None:
    Immediate().gesvd(A.copy(), U, s, V)


def _syevd_on_host(A: Array, columns: Array, w: Array) -> None:
    Immediate().syevd(U := A.copy(), w)
    columns[...] = U.conj().mT
