"""The quick route to determinants and inverses: elimination with row pivoting, unscaled.

It is trusted only while entries and pivots stay so far inside the range of their dtype that no
underflow can matter. Any other matrix gives NaN, and `balanced` then takes it over.
"""

from typing import Any

import numpy as np

from graphlab.blas import Library
from graphlab.blas.library import main_diagonal
from graphlab.context import Buffer
from graphlab.ir.dtypes import INT32


def eliminate(lib: Library, A: Buffer, inverse: Buffer = None) -> Buffer:
    """The pivots along a new first axis, signed so that their product is the determinant.

    `inverse`, if given, has Fortran order and receives A^-1. A is not empty.
    """
    batch, n = A.shape[:-2], A.shape[-1]
    pivots = lib.scratch((n, *batch), A.dtype)
    limit = lib.constant(np.array(np.finfo(A.dtype).max ** 0.25))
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
