"""The Cholesky and LU factors of one small matrix, and inverses from them."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.executor.small.products import inner_product, reciprocal, trsm
from graphlab.executor.small.tiles import Tile
from graphlab.ir.nests import Array, Role


def potrf(L: Tile, status: Tile | None) -> None:
    """Factorise the lower triangle in place. `status` gets the first bad pivot's number, or 0."""
    nest, n = L.builder, L.shape[0]
    if status is not None:
        status[()], numbers = 0, _numbers_from_one(status, n)
    for j in nest.range(0, n):
        pivot = L[j, j] - inner_product(L.at(j), L.at(j), 0, j)
        if status is None:
            nest.require(pivot > 0)
        else:
            status[()] = np.where((status[()] == 0) & ~(pivot > 0), numbers[j], status[()])
        L[j, j] = root = np.sqrt(pivot)
        scale = 1 / root
        for i in nest.range(j + 1, n):
            L[i, j] = (L[i, j] - inner_product(L.at(i), L.at(j), 0, j)) * scale


def potri(L: Tile) -> None:
    """Replace the factor by the lower triangle of L^-T L^-1."""
    nest, n = L.builder, L.shape[0]
    columns = nest.matrix(n, n, L.dtype)  # of L^-1
    for i in nest.range(0, n):
        columns[i, i] = scale = reciprocal(L[i, i])
        for j in nest.range(0, i):
            columns[j, i] = -inner_product(L.at(i), columns.at(j), j, i) * scale
    for i in nest.range(0, n):
        for j in nest.range(0, i + 1):
            L[i, j] = inner_product(columns.at(i), columns.at(j), i, n)


def getrf(A: Tile, pivots: Tile) -> None:
    """Elimination with row pivoting, in place."""
    nest, n = A.builder, A.shape[0]
    numbers = _numbers_from_one(pivots, n)
    for k in nest.range(0, n):
        pivots[k], largest = numbers[k], nest.variable(abs(A[k, k]), A.dtype)
        for i in nest.range(k + 1, n):
            size, best = abs(A[i, k]), largest[()]
            pivots[k] = np.where(size > best, numbers[i], pivots[k])
            largest[()] = np.where(size > best, size, best)
        for i in nest.range(k + 1, n):
            swap_where(pivots[k] == numbers[i], A.at(k), A.at(i))
        scale = reciprocal(A[k, k])
        for i in nest.range(k + 1, n):
            A[i, k] = factor = A[i, k] * scale
            for j in nest.range(k + 1, n):
                A[i, j] = (-factor).multiply_add(A[k, j], A[i, j])


def getrs(LU: Tile, pivots: Tile, B: Tile) -> None:
    """B = A^-1 B, from the factors of A."""
    nest, n = B.builder, B.shape[0]
    numbers = _numbers_from_one(pivots, n)
    for k in nest.range(0, n):
        for i in nest.range(k + 1, n):
            swap_where(pivots[k] == numbers[i], B.at(k), B.at(i))
    trsm(LU, B, unit=True)
    trsm(LU.reversed(), B.reversed())


def transposed_getrs(LU: Tile, pivots: Tile, B: Tile) -> None:
    """B = A^-T B, from the factors of A."""
    nest, n = B.builder, B.shape[0]
    trsm(LU.T, B)
    trsm(LU.T.reversed(), B.reversed(), unit=True)
    numbers, pivots, B = (x.reversed() for x in (_numbers_from_one(pivots, n), pivots, B))
    for k in nest.range(0, n):
        for i in nest.range(0, k):
            swap_where(pivots[k] == numbers[i], B.at(k), B.at(i))


def swap_where(condition: Any, x: Tile, y: Tile) -> None:
    """Items cannot branch apart, so each visits every pair of rows that any might swap."""
    for index in x.builder.indices(x.shape):
        a, b = x[index], y[index]
        x[index], y[index] = np.where(condition, b, a), np.where(condition, a, b)


def _numbers_from_one(like: Tile, n: int) -> Tile:
    data = np.arange(1, n + 1, dtype=like.dtype).tobytes()
    return like.builder.declare(Array(Role.CONSTANT, like.dtype, n, data))
