"""What a library kernel may ask for."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphlab.context import Buffer
from graphlab.errors import LinAlgError

ALIGNMENT = 64
"""Bytes: a cache line, and the widest vector."""

NOT_POSITIVE_DEFINITE = "{matrix} is not positive definite: pivot {pivot} is not positive"
SINGULAR = "{matrix} is singular: pivot {pivot} is zero"


def aligned(size: int) -> int:
    """A number of bytes, rounded up to the alignment."""
    return -(-size // ALIGNMENT) * ALIGNMENT


def failure(template: str, batch_index: tuple[int, ...], info: int) -> LinAlgError:
    """The error for a routine that stopped at row `info` of one matrix, counting from 1."""
    index = batch_index[0] if len(batch_index) == 1 else batch_index
    matrix = f"the matrix at batch index {index}" if batch_index else "the matrix"
    return LinAlgError(template.format(matrix=matrix, pivot=info))


def as_tuple(results: Any) -> tuple[Any, ...]:
    """One array or a tuple of them, as a tuple."""
    return results if isinstance(results, tuple) else (results,)


def are_thin(U: Buffer, V: Buffer) -> bool:
    """Whether these factors of a singular value decomposition are the thin ones."""
    return bool(U.shape[-1] == V.shape[-2])


def flat(X: Buffer) -> Buffer:
    """A view of each matrix as one vector. The rows must follow each other in memory."""
    return X.reshape(*X.shape[:-2], X.shape[-2] * X.shape[-1])


def main_diagonal(X: Buffer) -> Buffer:
    """A writable view of the diagonal of matrices that are `flat` and not tall."""
    return flat(X)[..., :: X.shape[-1] + 1]


def _identity(x: Any) -> Any:
    return x


def where_or_zero(keep: Any, x: Any) -> Any:
    return np.where(keep, x, 0)


def _conjugate_where(keep: Any, x: Any, mirrored: Any) -> Any:
    return np.where(keep, x, np.conjugate(mirrored))


class Library(abc.ABC):
    """Matrix routines over the last two axes, batched over the others.

    Inputs may have any strides. An array that is overwritten has C order in its last two axes.
    """

    chunk_bytes = 8 << 20
    """The scratch space for as much of a batch as a kernel takes at once, if it can choose."""

    def __init__(self, *, accumulate: bool = False) -> None:
        self.accumulate = accumulate
        """Whether the kernel's req is kAddTo. Only a kernel that `accumulates` sees it true."""

    @abc.abstractmethod
    def scratch(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Buffer:
        """An array in the workspace, holding anything."""

    def constant(self, data: np.ndarray[Any, Any]) -> Buffer:
        """A host array, as an input for the other methods."""
        return data

    def map(self, formula: Callable[..., Any], out: Buffer, *inputs: Buffer) -> None:
        """out = formula(*inputs), element by element, with the inputs broadcast.

        If the formula gives a tuple, `out` is a tuple of arrays of one shape that are not inputs.
        """
        if isinstance(out, tuple):
            for array, result in zip(out, formula(*inputs), strict=True):
                array[...] = result
        else:
            out[...] = formula(*inputs)

    def fold(self, combine: Callable[..., Any], terms: Buffer, axis: int = 0) -> Buffer:
        """Combine along an axis, which is not empty, pairwise and in place."""
        axes, count = list(range(terms.ndim)), terms.shape[axis]
        terms = terms.transpose((axes.pop(axis), *axes))
        while half := count // 2:
            self.map(combine, terms[:half], terms[:half], terms[count - half : count])
            count -= half
        return terms[0, ...]

    def repair(self, function: Callable[..., None], out: Buffer, *others: Buffer) -> None:
        """Call `function(out, *others)` on NumPy arrays, but only if `out` holds a NaN.

        This is a kernel's one way to depend on data: its usual route leaves NaN where it cannot
        be trusted. The function may write to the arrays, and raise.
        """
        if np.count_nonzero(np.isnan(out)):  # quicker than `any` on few elements
            function(out, *others)

    @abc.abstractmethod
    def gemm(self, A: Buffer, B: Buffer, C: Buffer, *, alpha: float, beta: float) -> None:
        """C = alpha A B + beta C. A and B broadcast to C's batch; beta = 0 does not read C."""

    def syrk(self, A: Buffer, C: Buffer, *, alpha: float) -> None:
        """The lower triangle of C = alpha A A^T."""
        self.gemm(A, A.swapaxes(-1, -2), C, alpha=alpha, beta=0)

    @abc.abstractmethod
    def trmm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        """B = alpha A B, or alpha B A, reading one triangle of A."""

    @abc.abstractmethod
    def trsm(self, A: Buffer, B: Buffer, *, lower: bool, rightside: bool, alpha: float) -> None:
        """B = alpha A^-1 B, or alpha B A^-1, reading one triangle of A. A must be regular."""

    @abc.abstractmethod
    def potrf(self, A: Buffer, *, lower: bool, status: Buffer = None) -> None:
        """Replace one triangle of A by its Cholesky factor.

        Given an int32 `status` for each matrix, a failure is noted there rather than raised.
        """

    @abc.abstractmethod
    def potri(self, A: Buffer, *, lower: bool) -> None:
        """Replace a Cholesky factor by the same triangle of the inverse of its matrix."""

    @abc.abstractmethod
    def getrf(self, A: Buffer, pivots: Buffer, *, check: bool) -> None:
        """Replace A, in Fortran order, by L and U. Row i was swapped with row `pivots[i] - 1`.

        `pivots` is int32. With `check`, a zero on the diagonal of U raises.
        """

    @abc.abstractmethod
    def getri(self, A: Buffer, pivots: Buffer) -> None:
        """Replace the factors from `getrf`, which must be regular, by the inverse."""

    @abc.abstractmethod
    def getrs(self, A: Buffer, pivots: Buffer, B: Buffer, *, transposed: bool = False) -> None:
        """B = A^-1 B or A^-T B in Fortran order, from the factors of `getrf`, which broadcast."""

    @abc.abstractmethod
    def gesvd(self, A: Buffer, U: Buffer, s: Buffer, V: Buffer) -> None:
        """A = U diag(s) V, with s descending. The factors' shapes say whether they are thin.

        A is finite, contiguous and not empty, and may be ruined.
        """

    @abc.abstractmethod
    def syevd(self, A: Buffer, w: Buffer) -> None:
        """Replace A by U, where A = U^H diag(w) U and w ascends, reading the lower triangle.

        A is finite, contiguous and not empty.
        """

    def singular_values(self, A: Buffer, s: Buffer) -> None:
        """`gesvd`, for a caller that needs no vectors."""
        (*batch, m, n), k = A.shape, s.shape[-1]
        self.gesvd(
            A, self.scratch((*batch, m, k), A.dtype), s, self.scratch((*batch, k, n), A.dtype)
        )

    def eigenvalues(self, A: Buffer, w: Buffer) -> None:
        """The same for `syevd`."""
        self.syevd(A, w)

    @abc.abstractmethod
    def geqrf(self, A: Buffer, tau: Buffer) -> None:
        """Replace A = L Q by L, with a reflector in each row above the diagonal.

        tau gets their factors. This is LAPACK's QR of the transpose. A is contiguous and not empty.
        """

    @abc.abstractmethod
    def lq(self, A: Buffer, Q: Buffer, L: Buffer) -> None:
        """A = L Q, where Q has min(m, n) orthonormal rows, or else n. A is not empty."""

    def copy(self, source: Buffer, out: Buffer) -> None:
        """out = source."""
        self.map(_identity, out, source)

    def take_over(self, source: Buffer, out: Buffer) -> None:
        """`copy`, for a kernel whose output may be that input's own memory."""
        self.copy(source, out)

    def copied(self, X: Buffer) -> Buffer:
        """A contiguous copy, in scratch space."""
        self.copy(X, copy := self.scratch(X.shape, X.dtype))
        return copy

    def fill(self, out: Buffer, value: complex) -> None:
        """out = value."""
        self.copy(self.constant(np.array(value, out.dtype)), out)

    def copy_triangle(self, source: Buffer, out: Buffer, *, lower: bool) -> None:
        """out = one triangle of the square `source`, with zeros in the other."""
        if out.size:
            self.map(where_or_zero, out, self._triangle(out.shape[-1], lower), source)

    def transpose_triangle(self, source: Buffer, out: Buffer) -> None:
        """out = the transpose of the lower triangle of `source`, which may be `out`."""
        for band in _bands(out):
            S, D, rest = source[..., band, band], out[..., band, band], slice(band.stop, None)
            self.map(np.where, D, self._triangle(D.shape[-1], True), S, S.swapaxes(-1, -2))
            self.copy_triangle(D, D, lower=False)
            if band.stop < out.shape[-1]:
                self.copy(source[..., rest, band].swapaxes(-1, -2), out[..., band, rest])
                self.fill(out[..., rest, band], 0)

    def mirror(self, A: Buffer, *, lower: bool, conjugate: bool) -> None:
        """Complete a symmetric or Hermitian matrix from one triangle."""
        conjugate = conjugate and A.dtype.kind == "c"
        for band in _bands(A):
            D, rest = A[..., band, band], slice(band.stop, None)
            keep = self._triangle(D.shape[-1], lower)
            self.map(_conjugate_where if conjugate else np.where, D, keep, D, D.swapaxes(-1, -2))
            if band.stop < A.shape[-1]:
                source, target = (A[..., rest, band], A[..., band, rest])[:: 1 if lower else -1]
                self.map(np.conjugate if conjugate else _identity, target, source.swapaxes(-1, -2))

    def invert_factored(self, A: Buffer, out: Buffer, *, lower: bool) -> None:
        """out = the whole inverse of the matrix whose Cholesky factor is A, which may be `out`."""
        self.copy_triangle(A, out, lower=lower)
        self.potri(out, lower=lower)
        self.mirror(out, lower=lower, conjugate=True)

    def _triangle(self, n: int, lower: bool) -> Buffer:
        return self.constant(_triangle_mask(n, lower))


def _bands(A: Buffer) -> list[slice]:
    """A few ranges of rows. Only their diagonal blocks need a mask to tell the triangles apart."""
    n = A.shape[-1]
    width = max(64, -(-n // 64) * 8)
    return [slice(start, min(start + width, n)) for start in range(0, n if A.size else 0, width)]


@functools.lru_cache(maxsize=64)
def _triangle_mask(n: int, lower: bool) -> np.ndarray[Any, Any]:
    # An n x n mask that is constant along diagonals takes only 2n - 1 bytes.
    offsets = np.arange(1 - n, n)
    return sliding_window_view(offsets <= 0 if lower else offsets >= 0, n)[::-1]
