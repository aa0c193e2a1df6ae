"""The singular value and the symmetric eigenvalue decomposition of one small matrix.

Jacobi's method suits a batch, because every item makes the same sweeps. One that has converged is
turned by exactly nothing, so its results do not depend on its neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphlab.executor.small.factorizations import set_identity, swap_where
from graphlab.executor.small.products import inner_product, inner_products
from graphlab.executor.small.tiles import NestBuilder, Tile
from graphlab.ir.dtypes import BOOL
from graphlab.ir.nests import Index

_MAX_SWEEPS = 30


def gesvd(A: Tile, U: Tile, s: Tile, V: Tile) -> None:
    """A = U diag(s) V for a wide A, by turning pairs of its rows until all are orthogonal."""
    nest, (k, n), limits = A.builder, A.shape, np.finfo(A.dtype)
    tolerance = float(limits.eps) * math.sqrt(n)
    total = nest.variable(0, A.dtype)
    for i in nest.range(0, k):
        total[()] = total[()] + inner_product(A.at(i), A.at(i), 0, n)
    scale = 1 / total[()]  # keeps the fourth powers below in range
    set_identity(U)
    for p, q, settled in _sweeps(nest, k):
        pair = [A.at(p), A.at(q)]
        a, g = (x * scale for x in inner_products(pair[:1], pair, 0, n))
        b = inner_product(pair[1], pair[1], 0, n) * scale
        for cosine, sine in _rotation(a, b, g, g * g > a * b * tolerance**2, settled):
            _turn(A, p, q, cosine, sine)
            _turn(U.T, p, q, cosine, sine)
    for i in nest.range(0, k):
        square = inner_product(A.at(i), A.at(i), 0, n)
        # A row that is zero, or lost to underflow, gives no direction.
        in_range = (square > float(limits.tiny / limits.eps)) & (scale > float(limits.tiny))
        nest.require(in_range & (square * scale > math.sqrt(limits.tiny)))
        s[i] = norm = np.sqrt(square)
        for j in nest.range(0, n):
            V[i, j] = A[i, j] / norm
    _sort(s, np.greater, U.T, V)


def syevd(U: Tile, w: Tile) -> None:
    """Replace the lower triangle of a symmetric matrix by its eigenvectors, as rows."""
    nest, n, limits = U.builder, U.shape[0], np.finfo(U.dtype)
    A, largest = nest.matrix(n, n, U.dtype), nest.variable(0, U.dtype)
    for i in nest.range(0, n):
        for j in nest.range(0, i + 1):
            A[i, j] = A[j, i] = x = U[i, j]
            largest[()] = np.maximum(largest[()], abs(x))
    size, low = largest[()], float(limits.tiny / limits.eps**2)
    nest.require((size == 0) | ((size > low) & (size < 1 / low)))
    scale = 1 / size
    set_identity(U)
    for p, q, settled in _sweeps(nest, n):
        a, b, g = A[p, p] * scale, A[q, q] * scale, A[p, q] * scale
        # Relative to the diagonal, so that a graded matrix keeps its small eigenvalues.
        active = (g * g > abs(a * b) * float(limits.eps / 2) ** 2) & (abs(g) > float(limits.eps**2))
        for cosine, sine in _rotation(a, b, g, active, settled):
            for rows in (A, A.T, U):
                _turn(rows, p, q, cosine, sine)
            for cell in ((p, q), (q, p)):
                A[cell] = np.where(active, 0, A[cell])
    for i in nest.range(0, n):
        w[i] = A[i, i]
    _sort(w, np.less, U)


def _sweeps(nest: NestBuilder, n: int) -> Iterator[tuple[Index, Index, Tile]]:
    """All pairs, again and again, until a flag stays set for a whole sweep."""
    settled = nest.variable(False, BOOL)
    for _ in nest.range(0, _MAX_SWEEPS, done=settled):
        settled[()] = True
        for p in nest.range(0, n - 1):
            for q in nest.range(p + 1, n):
                yield p, q, settled
    nest.require(settled[()])


def _rotation(a: Any, b: Any, g: Any, active: Any, settled: Tile) -> Iterator[tuple[Any, Any]]:
    """The cosine and sine that make [[a, g], [g, b]] diagonal, unless no item is `active`."""
    nest = settled.builder
    settled[()] = settled[()] & ~active
    for _ in nest.range(0, 1, done=nest.variable(~active, BOOL)):
        gap, twice = b - a, g + g
        adjacent = abs(gap) + np.sqrt(gap * gap + twice * twice)
        scale = 1 / np.sqrt(adjacent * adjacent + twice * twice)
        sine = np.where(gap < 0, -twice, twice) * scale
        yield np.where(active, adjacent * scale, 1), np.where(active, sine, 0)


def _turn(A: Tile, p: Index, q: Index, cosine: Any, sine: Any) -> None:
    nest, minus_sine = A.builder, -sine
    for j in nest.range(0, A.shape[1]):
        x, y = A[p, j], A[q, j]
        A[p, j] = minus_sine.multiply_add(y, cosine * x)
        A[q, j] = sine.multiply_add(x, cosine * y)


def _sort(values: Tile, precedes: np.ufunc, *matrices: Tile) -> None:
    """Order the values, and the rows of each matrix with them."""
    nest, n = values.builder, values.shape[0]
    for p in nest.range(0, n - 1):
        for q in nest.range(p + 1, n):
            swap = precedes(values[q], values[p])
            for tile in (values, *matrices):
                swap_where(swap, tile.at(p), tile.at(q))
