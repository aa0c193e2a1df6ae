"""The quick route to determinants and inverses: elimination with row pivoting, unscaled.

It is trusted only while entries and pivots stay so far inside the range of their dtype that no
underflow can matter. Any other matrix gives NaN, and `balanced` then takes it over.
"""

import functools
import math
from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.blas.library import main_diagonal
from graphlab.context import Buffer
from graphlab.ir.dtypes import INT32

# One loop over the batch, with the elimination unrolled, saves two LAPACK calls for each matrix.
# Its code grows with the cube of the order, so only many small matrices repay compiling it.
_MAX_UNROLLED_ORDER = 8
_MIN_UNROLLED_BATCH = 256


def eliminate(lib: Library, A: Buffer, inverse: Buffer = None) -> Buffer:
    """The pivots along a new first axis, signed so that their product is the determinant.

    `inverse`, if given, has Fortran order and receives A^-1. A is not empty.
    """
    batch, n = A.shape[:-2], A.shape[-1]
    pivots = lib.scratch((n, *batch), A.dtype)
    limit = lib.constant(np.array(np.finfo(A.dtype).max ** 0.25))
    if n <= _MAX_UNROLLED_ORDER and math.prod(batch) >= _MIN_UNROLLED_BATCH and A.dtype.kind == "f":
        cells = [(..., i, j) for i in range(n) for j in range(n)]
        outs = (*pivots, *(() if inverse is None else (inverse[cell] for cell in cells)))
        formula = functools.partial(_unrolled, invert=inverse is not None)
        lib.map(formula, outs, limit, *(A[cell] for cell in cells))
        return pivots
    LU = lib.scratch(A.shape, A.dtype).swapaxes(-1, -2) if inverse is None else inverse
    rows = lib.scratch((*batch, n), INT32)
    lib.map(_below, LU.swapaxes(-1, -2), A.swapaxes(-1, -2), limit)
    lib.getrf(LU, rows, check=False)
    diagonal = main_diagonal(LU.swapaxes(-1, -2))
    lib.map(_above_reciprocal, diagonal, diagonal, limit)
    unswapped = lib.constant(np.arange(1, n + 1, dtype=INT32))
    lib.map(_signed, pivots.transpose((*range(1, pivots.ndim), 0)), diagonal, rows, unswapped)
    if inverse is not None:
        lib.getri(LU, rows)
    return pivots


def checked_product(a: Any, b: Any) -> Any:
    """a b, or NaN if that overflows or loses digits to underflow."""
    product, limits = a * b, np.finfo(a.dtype)
    return np.where((abs(product) >= limits.tiny) & (abs(product) <= limits.max), product, np.nan)


def _below(x: Any, limit: Any) -> Any:
    return np.where(abs(x) < limit, x, np.nan)


def _above_reciprocal(x: Any, limit: Any) -> Any:
    return np.where(abs(x) * limit > 1, x, np.nan)


def _signed(pivot: Any, row: Any, unswapped: Any) -> Any:
    return np.where(row == unswapped, pivot, -pivot)


def _unrolled(limit: Any, *cells: Any, invert: bool) -> tuple[Any, ...]:
    """The pivots, and then the cells of the inverse: Gauss-Jordan elimination in place."""
    n = math.isqrt(len(cells))
    M = [list(cells[i * n : (i + 1) * n]) for i in range(n)]
    limit = np.where(functools.reduce(np.add, map(abs, cells)) < limit, limit, np.nan)
    pivots, swaps = [], []
    for k in range(n):
        columns = range(0 if invert else k, n)
        odd = limit < 0
        for i in range(k + 1, n):
            swap = abs(M[i][k]) > abs(M[k][k])
            for j in columns:
                M[k][j], M[i][j] = _swapped(swap, M[k][j], M[i][j])
            odd = odd ^ swap
            swaps.append((swap, k, i))
        pivot = _above_reciprocal(M[k][k], limit)
        pivots.append(np.where(odd, -pivot, pivot))
        for i in range(n) if invert else range(k + 1, n):
            if i != k:
                M[i][k] = factor = -M[i][k] / pivot
                for j in (j for j in columns if j != k):
                    M[i][j] = M[i][j] + factor * M[k][j]
        if invert:
            scale = 1 / pivot
            M[k] = [scale if j == k else x * scale for j, x in enumerate(M[k])]
    if not invert:
        return tuple(pivots)
    for swap, k, i in reversed(swaps):  # a swap of rows is one of the inverse's columns
        for row in M:
            row[k], row[i] = _swapped(swap, row[k], row[i])
    return (*pivots, *(x for row in M for x in row))


def _swapped(condition: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return np.where(condition, b, a), np.where(condition, a, b)
