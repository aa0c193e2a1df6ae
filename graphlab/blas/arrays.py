"""The library in terms of array functions, for CuPy.

It uses only what NumPy and SciPy spell in the same way, so the tests run it on those too.
"""

from __future__ import annotations

import bisect
import importlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from graphlab.blas.library import NOT_POSITIVE_DEFINITE, SINGULAR, Library, are_thin, failure
from graphlab.context import Buffer, Context, array_module, to_host


class ArrayLibrary(Library):
    """`xp` is like `numpy`, and `linalg` like `scipy.linalg`."""

    def __init__(self, xp: Any, linalg: Any, *, accumulate: bool = False) -> None:
        super().__init__(accumulate=accumulate)
        self.xp, self.linalg = xp, linalg

    @classmethod
    def on_gpu(cls, ctx: Context, *, accumulate: bool = False) -> ArrayLibrary:
        """The library on CuPy."""
        xp = array_module(ctx)
        return cls(xp, importlib.import_module("cupyx.scipy.linalg"), accumulate=accumulate)

    def scratch(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Buffer:
        return self.xp.empty(shape, dtype)

    def constant(self, data: np.ndarray[Any, Any]) -> Buffer:
        return self.xp.asarray(data)

    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        product = alpha * self.xp.matmul(A, B) if alpha else 0
        C[...] = product + beta * C if beta else product

    def syrk(self, A: Buffer, C: Buffer, *, alpha: float) -> None:
        self.gemm(A, A.swapaxes(-1, -2), C, alpha=alpha, beta=0)

    def trmm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        T = self._triangle_of(A, lower)
        self.gemm(*((B, T) if rightside else (T, B)), B, alpha=alpha, beta=0)

    def trsm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        if not B.size:
            return
        if rightside:
            A, B, lower = A.swapaxes(-1, -2), B.swapaxes(-1, -2), not lower
        _require_regular(A)
        T = self._triangle_of(A, lower)
        for index in np.ndindex(B.shape[:-2]):
            X = self.linalg.solve_triangular(T[index], B[index], lower=lower, check_finite=False)
            B[index] = alpha * X if alpha else 0

    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        if not A.size:
            return
        L = A if lower else A.swapaxes(-1, -2)
        full = L.copy()
        self.mirror(full, lower=True, conjugate=True)
        if status is not None:
            status[...] = 0
        if (factors := self._cholesky(full)) is not None:
            L[...] = factors
            return
        for index in np.ndindex(A.shape[:-2]):
            if (factor := self._cholesky(full[index])) is not None:
                L[index] = factor
            elif status is None:
                raise failure(NOT_POSITIVE_DEFINITE, index, self._first_bad_pivot(full[index]))
            else:
                status[index] = self._first_bad_pivot(full[index])

    def getrf(self, A: Buffer, pivots: Buffer, *, check: bool) -> None:
        for index in np.ndindex(A.shape[:-2]) if A.size else ():
            with warnings.catch_warnings(action="ignore"):  # of a zero pivot
                A[index], rows = self.linalg.lu_factor(A[index], check_finite=False)
            pivots[index] = rows + 1
        if check:
            _require_regular(A)

    def getri(self, A: Buffer, pivots: Buffer) -> None:
        inverse = self.xp.zeros_like(A) + self.xp.eye(A.shape[-1], dtype=A.dtype)
        self.getrs(A, pivots, inverse)
        A[...] = inverse

    def getrs(self, A: Buffer, pivots: Buffer, B: Buffer) -> None:
        A = self.xp.broadcast_to(A, B.shape[:-2] + A.shape[-2:])
        rows = self.xp.broadcast_to(pivots - 1, B.shape[:-1])
        for index in np.ndindex(B.shape[:-2]) if B.size else ():
            factors = A[index], rows[index].copy()
            B[index] = self.linalg.lu_solve(factors, B[index], check_finite=False)

    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        U[...], s[...], V[...] = self.xp.linalg.svd(A, full_matrices=not are_thin(U, V))

    def syevd(self, A: Buffer, w: Buffer) -> None:
        w[...], columns = self.xp.linalg.eigh(A, UPLO="L")
        A[...] = columns.conj().swapaxes(-1, -2)

    def geqrf(self, A: Buffer, tau: Buffer) -> None:
        for index in np.ndindex(A.shape[:-2]):
            A[index], tau[index] = self.xp.linalg.qr(A[index].T, mode="raw")

    def lq(self, A: Buffer, Q: Buffer, L: Buffer) -> None:
        mode = "reduced" if Q.shape[-2] == min(A.shape[-2:]) else "complete"
        factors = self.xp.linalg.qr(A.swapaxes(-1, -2), mode=mode)
        Q[...], L[...] = (factor.swapaxes(-1, -2) for factor in factors)

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        if self.xp.isnan(out).any():
            copies = [to_host(array).copy() for array in (out, *others)]
            function(*copies)
            for array, copy in zip((out, *others), copies, strict=True):
                if copy.tobytes() != to_host(array).tobytes():  # inputs may be read-only
                    array[...] = self.constant(copy)

    def potri(self, A: Buffer, *, lower: bool) -> None:
        inverse = self.xp.zeros_like(A) + self.xp.eye(A.shape[-1], dtype=A.dtype)
        self.trsm(A, inverse, lower=lower, rightside=False, alpha=1)
        adjoint = inverse.conj().swapaxes(-1, -2)
        A[...] = adjoint @ inverse if lower else inverse @ adjoint

    def _triangle_of(self, A: Buffer, lower: bool) -> Buffer:
        T = self.scratch(A.shape, A.dtype)
        self.copy_triangle(A, T, lower=lower)
        return T

    def _cholesky(self, A: Buffer) -> Buffer | None:
        """The factor, or None. On failure NumPy raises, and CuPy leaves NaN or a bad pivot."""
        try:
            factor = self.xp.linalg.cholesky(A)
        except np.linalg.LinAlgError:
            return None
        good = (factor.diagonal(0, -2, -1).real > 0).all(-1) | self.xp.isnan(A).any((-2, -1))
        return factor if good.all() else None

    def _first_bad_pivot(self, A: Buffer) -> int:
        """CuPy does not say where it stopped: find the first leading minor that fails."""
        orders = range(1, len(A) + 1)
        return 1 + bisect.bisect(orders, False, key=lambda k: self._cholesky(A[:k, :k]) is None)


def _require_regular(T: Buffer) -> None:
    zeros = np.argwhere(to_host(T.diagonal(0, -2, -1) == 0)).tolist()
    if zeros:
        raise failure(SINGULAR, tuple(zeros[0][:-1]), zeros[0][-1] + 1)
