"""Real factorisations on the CPU, rearranged so that nearly all of their work is in products.

LAPACK's own spend most of their time in small solves and in handing small blocks to threads.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphlab.blas.fortran import REJECTED, Array, Fortran, Info, leading_dimension
from graphlab.blas.library import NOT_POSITIVE_DEFINITE, are_thin, flat, main_diagonal
from graphlab.context import Buffer

_LEAF = 16
"""The order of the diagonal blocks that LAPACK factors or inverts."""

TILE = 64
"""Up to this order a full product, zeros and all, beats a triangular one, which starts threads."""

_PANEL = 256
"""The rows that a Cholesky factorisation finishes before it updates the rest of the matrix."""

MIN_THREADED_WORK = 400**3
"""The work on one matrix from which OpenBLAS's own threads pay in LAPACK's routines."""


class Blocked(Fortran):
    """Replaces three of LAPACK's routines, where the matrices are real and large enough."""

    _largest_whole = 0
    """Up to this order, one call of LAPACK costs less than the many that would replace it."""

    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        # Only the upper factor has panels of contiguous rows. Going through a batch block by block
        # would report a later matrix's failure ahead of an earlier one's.
        if lower or status is not None or math.prod(A.shape[:-2]) != 1 or not self._splits(A):
            super().potrf(A, lower=lower, status=status)
            return
        for start in range(0, A.shape[-1], _PANEL):
            rest = A[..., start:, start:]
            self._factor_rows(rest[..., :_PANEL, :], start)
            self._eliminate(rest, _PANEL)
        self._refuse_nan_pivots(A)

    def invert_factored(self, A: Buffer, out: Buffer, *, lower: bool) -> None:
        if not self._splits(A):
            super().invert_factored(A, out, lower=lower)
            return
        self.copy_triangle(A, out, lower=lower)
        self._require_regular(out)
        L, n = out if lower else out.mT, A.shape[-1]
        if n > TILE:  # the other triangle has room
            order = min(TILE, _half(n), n - _half(n))
            tile = L[..., :order, -order:]
        else:
            tile = self.scratch(A.shape, A.dtype)
            tile = tile if lower else tile.mT
        self._invert_triangle(L, tile)
        self._square_triangle(L, tile if lower else tile.mT)
        if n > TILE or n % _LEAF:  # gemm may sum in another order at the edges of its own tiles
            self.mirror(out, lower=lower, conjugate=False)

    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        short, long = sorted(A.shape[-2:])
        if A.dtype.kind != "f" or short < _LEAF or long < 3 * short or not are_thin(U, V):
            super().gesvd(A, U, s, V)
        else:
            self._reduced_svd(A, U, s, V)

    def _splits(self, A: Array) -> bool:
        return A.dtype.kind == "f" and A.size > 0 and A.shape[-1] > self._largest_whole

    def _factor_rows(self, P: Array, start: int) -> None:
        """Finish the rows of U in P, which begins on the diagonal, at row `start`."""
        rows = P.shape[-2]
        if rows > _LEAF:
            cut = _half(rows)
            self._factor_rows(P[..., :cut, :], start)
            self._eliminate(P, cut)
            self._factor_rows(P[..., cut:, cut:], start + cut)
            return
        D, B = P[..., :rows], P[..., rows:]
        self._in_place("potrf", D, False, Info(_Shifted(NOT_POSITIVE_DEFINITE, start)))
        self._triangular("trsm", D.mT, B, lower=True, rightside=False, alpha=1)

    def _eliminate(self, P: Array, count: int) -> None:
        """Take the share of the first `count` rows of P, which are finished, from the others."""
        rows = P.shape[-2]
        if rows > count:
            above = P[..., :count, count:rows].mT
            self._gram(above, P[..., count:, count:rows].mT, alpha=-1, beta=1)
            self.gemm(above, P[..., :count, rows:], P[..., count:, rows:], alpha=-1, beta=1)

    def _invert_triangle(self, L: Array, tile: Array) -> None:
        """L = L^-1. It has zeros above the diagonal, and `tile` has the same order in memory."""
        n = L.shape[-1]
        if n <= _LEAF:
            L, leading, flipped = self.matrix(L, L.shape[:-2])
            self.call("trti2", L.dtype, L.shape[:-2], "UL"[flipped], "N", n, L, leading, REJECTED)
            return
        first, B, second = _blocks(L)
        self._invert_triangle(first, tile)
        self._invert_triangle(second, tile)
        if max(B.shape[-2:]) <= tile.shape[-1]:
            product = tile[..., : B.shape[-2], : B.shape[-1]]
            self._product(B, first, product, alpha=1)
            self._product(second, product, B, alpha=-1)
        else:
            self._multiply(first.mT, B.mT, lower=False, alpha=1)
            self._multiply(second, B, lower=True, alpha=-1)

    def _square_triangle(self, L: Array, tile: Array) -> None:
        """The lower triangle of L = L^T L; the whole of it, if L fits in `tile`."""
        n = L.shape[-1]
        if n <= tile.shape[-1]:
            T = tile[..., :n, :n]
            self.copy(L, T)
            self._product(T.mT, T, _as_stored(L), alpha=1)
            return
        first, B, second = _blocks(L)
        self._square_triangle(first, tile)
        self._gram(B.mT, first, alpha=1, beta=1)
        self._multiply(second.mT, B, lower=False, alpha=1)
        self._square_triangle(second, tile)

    def _reduced_svd(self, A: Array, U: Array, s: Array, V: Array) -> None:
        """If A is wide, A = L Q and L = U diag(s) W give V = W Q. If it is tall, transpose that."""
        batch, (k, n) = A.shape[:-2], sorted(A.shape[-2:])
        wide = A.shape[-1] == n
        scale = self._safe_scale(A, spare=V if wide else U)
        Y, result = (A, V) if wide else (U.reshape(*batch, k, n), A.mT)
        self.map(np.multiply, Y, A if wide else A.mT, scale[..., None, None])
        # Until its end, the result has room for three small matrices.
        W, L, T = (result[..., start : start + k] for start in (0, k, 2 * k))
        Y1, L, T = Y[..., :k], _as_stored(L), _as_stored(T)
        # This leaves reflectors in Y, and Q is the first rows of I - Y^T T Y.
        self._reflect(Y, T, spare=L)
        self.copy_triangle(Y1 if wide else Y1.mT, L, lower=wide)
        super().gesvd(L, U if wide else W.mT, s, W if wide else V)
        self.map(np.divide, s, s, scale[..., None])
        self.copy_triangle(Y1, Y1, lower=False)
        self.fill(main_diagonal(Y), 1)
        self.gemm(W, Y1.mT, L, alpha=1, beta=0)
        self.trmm(T, L, lower=True, rightside=True, alpha=-1)
        self._product(L, Y1, W, alpha=1, beta=1)
        self.copy(L, Y1)
        self._product(Y1, Y[..., k:], result[..., k:], alpha=1)
        if not wide:
            self.copy(A, U)

    def _reflect(self, Y: Array, T: Array, spare: Array) -> None:
        """LAPACK's `geqrt3`, by its own recursion for as long as threads can share the products."""
        batch, (k, n), c = Y.shape[:-2], Y.shape[-2:], _half(Y.shape[-2])
        if k <= max(2 * _LEAF, self._largest_whole) or k * k * n >= MIN_THREADED_WORK:
            matrices = Y, leading_dimension(Y), T, leading_dimension(T)
            self.call("geqrt3", Y.dtype, batch, n, k, *matrices, REJECTED)
            return
        upper, lower, (first, W, second) = Y[..., :c, :], Y[..., c:, :], _blocks(T)
        self._reflect(upper, first, spare)
        head = self._unit_triangle(upper, spare)
        self.gemm(lower[..., :c], head.mT, W, alpha=1, beta=0)
        self.gemm(lower[..., c:], upper[..., c:].mT, W, alpha=1, beta=1)
        self.trmm(first.mT, W, lower=False, rightside=True, alpha=-1)
        self.gemm(W, head, lower[..., :c], alpha=1, beta=1)
        self.gemm(W, upper[..., c:], lower[..., c:], alpha=1, beta=1)
        self._reflect(lower[..., c:], second, spare)
        head = self._unit_triangle(lower[..., c:], spare)
        self.gemm(head, upper[..., c:k].mT, W, alpha=1, beta=0)
        self.gemm(lower[..., k:], upper[..., k:].mT, W, alpha=1, beta=1)
        self.trmm(first, W, lower=True, rightside=True, alpha=1)
        self.trmm(second, W, lower=True, rightside=False, alpha=-1)

    def _unit_triangle(self, Y: Array, spare: Array) -> Array:
        """The first columns of some reflectors, with the ones and zeros that are not stored."""
        k = Y.shape[-2]
        masks = (self._triangle(k, lower) for lower in (True, False))
        self.map(np.where, head := spare[..., :k, :k], *masks, Y[..., :k])
        return head

    def _safe_scale(self, A: Array, *, spare: Array) -> Array:
        """For each matrix, a power of two that keeps it clear of overflow and underflow."""
        self.map(np.absolute, spare, A)
        peak = self.fold(np.maximum, flat(spare), -1)
        scale: Array = self.scratch(A.shape[:-2], A.dtype)
        large = self.constant(np.array(2.0 ** (np.finfo(A.dtype).maxexp // 2), A.dtype))
        self.map(_towards_one, scale, peak, large)
        return scale

    # The routines below write to a matrix in either order, by asking for the transposed problem.

    def _product(self, A: Array, B: Array, C: Array, *, alpha: float, beta: float = 0) -> None:
        """C = alpha A B + beta C."""
        operands = (A, B, C) if leading_dimension(C) else (B.mT, A.mT, C.mT)
        self.gemm(*operands, alpha=alpha, beta=beta)

    def _multiply(self, T: Array, B: Array, *, lower: bool, alpha: float) -> None:
        """B = alpha T B for a triangular T."""
        flipped = not leading_dimension(B)
        operands = (T.mT, B.mT) if flipped else (T, B)
        self.trmm(*operands, lower=lower != flipped, rightside=flipped, alpha=alpha)


class _Shifted(str):
    """The template of a failure in a block that begins at row `start` of its matrix."""

    start: int

    def __new__(cls, template: str, start: int) -> _Shifted:
        shifted = super().__new__(cls, template)
        shifted.start = start
        return shifted

    def format(self, *_: Any, **fields: Any) -> str:
        return super().format(**fields | {"pivot": self.start + fields["pivot"]})


def _towards_one(peak: Any, large: Any) -> Any:
    return np.where(peak > large, 1 / large, np.where(peak * large < 1, large, 1))


def _as_stored(X: Array) -> Array:
    """X or its transpose, whichever is in C order."""
    return X if leading_dimension(X) else X.mT


def _half(n: int) -> int:
    """About half of n, in whole vectors."""
    return (n + 15) // 16 * 8


def _blocks(L: Array) -> tuple[Array, Array, Array]:
    """The first diagonal block of a lower triangular matrix, the one below it, and the second."""
    cut = _half(L.shape[-1])
    return L[..., :cut, :cut], L[..., cut:, :cut], L[..., cut:, cut:]
