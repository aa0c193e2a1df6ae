"""The library in terms of array functions, for CuPy.

It uses only what NumPy and SciPy spell in the same way, so the tests run it on those too.
"""

from __future__ import annotations

import bisect
import importlib
from typing import Any

import numpy as np

from graphlab.blas.library import NOT_POSITIVE_DEFINITE, SINGULAR, Library, failure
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
        zeros = np.argwhere(to_host(A.diagonal(0, -2, -1) == 0)).tolist()
        if zeros:
            raise failure(SINGULAR, tuple(zeros[0][:-1]), zeros[0][-1] + 1)
        T = self._triangle_of(A, lower)
        for index in np.ndindex(B.shape[:-2]):
            X = self.linalg.solve_triangular(T[index], B[index], lower=lower, check_finite=False)
            B[index] = alpha * X if alpha else 0

    def potrf(self, A: Buffer, *, lower: bool) -> None:
        if not A.size:
            return
        L = A if lower else A.swapaxes(-1, -2)
        full = L.copy()
        self.mirror(full, lower=True, conjugate=True)
        factor = self._cholesky(full)
        if factor is None:
            # CuPy does not say where it stopped: find the first leading minor that fails.
            index = next(i for i in np.ndindex(A.shape[:-2]) if self._cholesky(full[i]) is None)
            orders = range(1, A.shape[-1] + 1)
            first = bisect.bisect(
                orders, False, key=lambda k: self._cholesky(full[index][:k, :k]) is None
            )
            raise failure(NOT_POSITIVE_DEFINITE, index, first + 1)
        L[...] = factor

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
