"""The Cholesky and LU factors of one small matrix, and inverses from them."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.executor.small.products import (
    column_blocks,
    inner_product,
    inner_products,
    reciprocal,
    trsm,
)
from graphlab.executor.small.tiles import Tile
from graphlab.ir.nests import Array, Index, Role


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


def potri(L: Tile, out: Tile) -> None:
    """out = L^-T L^-1, from the lower triangle of L, which may be `out`."""
    nest, n = L.builder, L.shape[0]
    columns, scales = nest.matrix(n, n, L.dtype), nest.matrix(1, n, L.dtype).at(0)  # of L^-1
    set_identity(columns)
    for i in nest.range(0, n):
        scales[i] = reciprocal(L[i, i])
    for block in column_blocks(L):
        for i in nest.range(block[0], n):
            totals = inner_products([L.at(i)], [columns.at(j) for j in block], block[0], i)
            for j, total in zip(block, totals, strict=True):
                columns[j, i] = (columns[j, i] - total) * scales[i]
    for block in column_blocks(L):
        for i in nest.range(block[0], n):
            totals = inner_products([columns.at(i)], [columns.at(j) for j in block], i, n)
            for j, total in zip(block, totals, strict=True):
                out[i, j] = out[j, i] = total


def getrf(A: Tile, pivots: Tile) -> None:
    """Elimination with row pivoting, in place."""
    nest, n = A.builder, A.shape[0]
    numbers = _numbers_from_one(A, n)  # as floats, whose lanes match those of the rows
    for k in nest.range(0, n):
        row, pivot = nest.variable(numbers[k], A.dtype), nest.variable(A[k, k], A.dtype)
        for i in nest.range(k + 1, n):
            wins = abs(A[i, k]) > abs(pivot[()])
            row[()] = np.where(wins, numbers[i], row[()])
            pivot[()] = np.where(wins, A[i, k], pivot[()])
        pivots[k], scale = row[()], reciprocal(pivot[()])
        _exchange(A, k, row[()], numbers, k + 1, n)
        for i in nest.range(k + 1, n):
            A[i, k] = factor = A[i, k] * scale
            for j in nest.range(k + 1, n):
                A[i, j] = (-factor).multiply_add(A[k, j], A[i, j])


def getrs(LU: Tile, pivots: Tile, B: Tile) -> None:
    """B = A^-1 B, from the factors of A."""
    nest, n = B.builder, B.shape[0]
    numbers = _numbers_from_one(B, n)
    for k in nest.range(0, n - 1):
        _exchange(B, k, pivots[k].astype(B.dtype), numbers, k + 1, n)
    trsm(LU, B, unit=True)
    trsm(LU.reversed(), B.reversed())


def transposed_getrs(LU: Tile, pivots: Tile, B: Tile) -> None:
    """B = A^-T B, from the factors of A."""
    nest, n = B.builder, B.shape[0]
    trsm(LU.T, B)
    trsm(LU.T.reversed(), B.reversed(), unit=True)
    numbers, pivots, B = (x.reversed() for x in (_numbers_from_one(B, n), pivots, B))
    for k in nest.range(1, n):
        _exchange(B, k, pivots[k].astype(B.dtype), numbers, 0, k)


def _exchange(
    A: Tile, k: Index, number: Any, numbers: Tile, start: Index | int, stop: Index | int
) -> None:
    """Swap row k, which stays in registers, with the one in this range that has the number."""
    nest = A.builder
    for block in column_blocks(A):
        held = [nest.variable(A[k, j], A.dtype) for j in block]
        for i in nest.range(start, stop):
            is_chosen = number == numbers[i]
            for j, cell in zip(block, held, strict=True):
                swap_where(is_chosen, cell, A.at(i, j))
        for j, cell in zip(block, held, strict=True):
            A[k, j] = cell[()]


def set_identity(A: Tile) -> None:
    for i in A.builder.range(0, A.shape[0]):
        for j in A.builder.range(0, A.shape[0]):
            A[i, j] = 0
        A[i, i] = 1


def swap_where(condition: Any, x: Tile, y: Tile) -> None:
    """Items cannot branch apart, so each visits every pair of rows that any might swap."""
    for index in x.builder.indices(x.shape):
        a, b = x[index], y[index]
        x[index], y[index] = np.where(condition, b, a), np.where(condition, a, b)


def _numbers_from_one(like: Tile, n: int) -> Tile:
    data = np.arange(1, n + 1, dtype=like.dtype).tobytes()
    return like.builder.declare(Array(Role.CONSTANT, like.dtype, n, data))
