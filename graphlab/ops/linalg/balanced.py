"""The careful route to determinants, cofactors and inverses, on the host in double precision.

Rows and columns are first scaled by powers of two. Numbers then travel as a mantissa and an integer
exponent, which is applied last, so a result overflows only if its true value does. Matrices come
as a stack, of shape (count, n, n), and are finite.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.blas.immediate import Immediate

_NO_EXPONENT = -(10**6)
"""Stands for the exponent of 0."""

_MILD = 32
"""Elimination needs no scaling for exponents up to this size, and then agrees with LAPACK's."""


class Scaled(NamedTuple):
    """mantissa * 2**exponent."""

    mantissa: Array
    exponent: Array

    def value(self) -> Array:
        result = np.empty(np.broadcast(*self).shape, self.mantissa.dtype)
        result.real = np.ldexp(self.mantissa.real, self.exponent)
        if result.dtype.kind == "c":
            result.imag = np.ldexp(self.mantissa.imag, self.exponent)
        return result


class Factors:
    """The LU factors of the scaled matrices."""

    def __init__(self, A: Array) -> None:
        self._shifts, total = _balance(_exponents(A))
        mild = abs(self._shifts).max(axis=(1, 2)) <= _MILD
        self._shifts[mild] = total[mild] = 0
        self._LU = Scaled(_widened(A).mT, -self._shifts.mT).value().mT
        self._rows = np.empty(A.shape[:2], np.int32)
        Immediate().getrf(self._LU, self._rows, check=False)
        self.pivots = self._LU.diagonal(0, 1, 2).copy()
        swapped = self._rows != np.arange(1, A.shape[1] + 1)
        mantissa, exponent = _product(np.where(swapped, -self.pivots, self.pivots))
        self.det = Scaled(mantissa, exponent + total)

    def inverse(self) -> Scaled:
        """The inverses, with NaN for a singular matrix. This uses the factors up."""
        self._LU[~self.pivots.all(axis=1)] = np.nan
        Immediate().getri(self._LU, self._rows)
        return Scaled(self._LU, -self._shifts.mT)


def cofactors(A: Array) -> Array:
    """The cofactor matrices: det(A) A^-T, or its limit.

    The formula is accurate however small a pivot is, because the same pivot is in both of its
    factors.
    """
    factors = Factors(A)
    det, inverse = factors.det, factors.inverse()
    mantissa = det.mantissa[:, None, None] * inverse.mantissa.mT
    result = Scaled(mantissa, det.exponent[:, None, None] + inverse.exponent.mT).value()
    singular = ~np.isfinite(mantissa).all(axis=(1, 2))
    if singular.any():
        result[singular] = cofactor_derivative(A[singular], [])
    return result


def cofactor_derivative(A: Array, directions: Sequence[Array]) -> Array:
    """The derivative of the cofactor matrices along each of the directions in turn."""
    if len(directions) >= A.shape[1]:
        return np.zeros_like(A)
    own = _exponents(A)
    result, error = _by_singular_values(A, directions, own)
    if directions:
        # Balancing A alone suits directions that are graded like it. It blows any others up, and
        # those need a balance that counts them in. Each entry takes the smaller bound on its error.
        moved = [e - _largest(e) + _largest(own) for e in map(_exponents, directions)]
        joint = np.max([own, *moved], axis=0)
        redo = abs(_balance(joint)[0] - _balance(own)[0]).max(axis=(1, 2)) > 4
        if redo.any():
            other, bound = _by_singular_values(A[redo], [E[redo] for E in directions], joint[redo])
            result[redo] = np.where(bound < error[redo], other, result[redo])
    return result


def _by_singular_values(
    A: Array, directions: Sequence[Array], exponents: Array
) -> tuple[Array, Array]:
    """The derivative under the balance for `exponents`, and log2 of the scale of its errors."""
    shifts, total = _balance(exponents)
    U, s, Vh = np.linalg.svd(Scaled(_widened(A), -shifts).value())
    exponent, turned = total[:, None, None] - shifts, []
    for E in directions:
        size = _largest(_exponents(E) - shifts)
        exponent = exponent + size
        turned.append(U.conj().mT @ Scaled(_widened(E), -shifts - size).value() @ Vh.conj().mT)
    kept = A.shape[1] - len(directions) - 1
    lead, phase = _product(s[:, :kept]), np.sign(np.linalg.det(U @ Vh))
    middle = _at_diagonal(s, turned, U.dtype) * (phase * lead.mantissa)[:, None, None]
    result = Scaled(U.conj() @ middle @ Vh.conj(), exponent + lead.exponent[:, None, None])
    noisy = np.maximum(s[:, : max(kept - 1, 0)], np.finfo(s.dtype).eps)
    return result.value(), exponent + np.log2(noisy).sum(axis=1)[:, None, None]


def _at_diagonal(s: Array, F: Sequence[Array], dtype: np.dtype[np.generic]) -> Array:
    """The derivative at diag(s) along the k matrices F, over the product of all but k + 1 values.

    The term of det(diag(s) + T) that has degree k + 1 in T sums the principal minors of T of that
    order, each times the other values of s. Relative to the largest such product, this weight is
    a product of k + 1 ratios that are at most 1, and 1 between two zeros.
    """
    (count, n), order = s.shape, len(F) + 1
    smallest, each = s[:, n - order :, None], s[:, None, :]
    ratios = np.divide(smallest, each, out=np.ones((count, order, n)), where=each > smallest)
    result = np.zeros((count, n, n), dtype)
    for first in range(n):  # which keeps the memory to n**k
        index = [np.full((1,) * len(F), first), *np.indices((n,) * len(F), sparse=True)]
        ordered = np.sort(np.broadcast_arrays(*index), axis=0)
        distinct = np.diff(ordered, axis=0).all(axis=0)
        weight = distinct * np.prod([ratios[:, r, ordered[r]] for r in range(order)], axis=0)
        for partner in itertools.permutations(range(order)):
            sign = (-1) ** sum(a > b for a, b in itertools.combinations(partner, 2))
            entries = (M[:, index[r], index[partner[r]]] for r, M in enumerate(F, start=1))
            terms = np.asarray(math.prod(entries, start=weight))
            summed = tuple(axis for axis in range(1, order) if axis != partner[0])
            result[:, first, slice(None) if partner[0] else first] += sign * terms.sum(axis=summed)
    return result


def _widened(A: Array) -> Array:
    return A.astype(np.promote_types(A.dtype, np.float64), copy=False)


def _exponents(A: Array) -> Array:
    size = np.maximum(abs(A.real), abs(A.imag))
    return np.where(size > 0, np.frexp(size)[1].astype(np.int64), _NO_EXPONENT)


def _largest(exponents: Array) -> Array:
    return np.asarray(exponents.max(axis=(1, 2), keepdims=True))


def _balance(exponents: Array) -> tuple[Array, Array]:
    """Each entry's shift r_i + c_j, which makes every row and column peak near 1, and the sum."""

    def peaks(exponents: Array, axis: int) -> Array:
        # A line of zeros counts as the smallest line, so that it magnifies no rounding error.
        peak = exponents.max(axis=axis, keepdims=True)
        empty = peak < _NO_EXPONENT // 2
        smallest = np.where(empty, -_NO_EXPONENT, peak).min(axis=(1, 2), keepdims=True)
        return np.where(empty, np.where(smallest == -_NO_EXPONENT, 0, smallest), peak)

    rows = peaks(exponents, 2)
    columns = peaks(exponents - rows, 1)
    return rows + columns, rows.sum(axis=(1, 2)) + columns.sum(axis=(1, 2))


def _product(values: Array) -> Scaled:
    """The product along the last axis. Each factor is scaled to keep the running product near 1."""
    logs = np.log2(abs(values), out=np.zeros(values.shape), where=values != 0)
    steps = np.diff(np.rint(logs.cumsum(axis=1)).astype(np.int64), axis=1, prepend=0)
    return Scaled(Scaled(values, -steps).value().prod(axis=1), steps.sum(axis=1))
