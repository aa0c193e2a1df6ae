"""The LQ factorisation of one small matrix by reflections, with LAPACK's signs."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphlab.executor.small.products import inner_product
from graphlab.executor.small.tiles import Tile
from graphlab.ir.nests import Index


def geqrf(A: Tile, tau: Tile) -> None:
    """Replace A by L, with a reflector in each row above the diagonal, whose factor is in tau."""
    nest, (m, n), limits = A.builder, A.shape, np.finfo(A.dtype)
    for i in nest.range(0, min(m, n)):
        row, largest = A.at(i), nest.variable(0, A.dtype)
        for j in nest.range(i + 1, n):
            largest[()] = np.maximum(largest[()], abs(row[j]))
        first, is_done = row[i], largest[()] == 0
        square = first * first + inner_product(row, row, i + 1, n)
        # LAPACK rescales where squares leave the range.
        nest.require((square < np.inf) & (is_done | (square > float(limits.tiny / limits.eps))))
        pivot = np.copysign(np.sqrt(square), -first)
        row[i] = np.where(is_done, first, pivot)
        tau[i] = factor = np.where(is_done, 0, (pivot - first) / pivot)
        scale = np.where(is_done, 0, 1 / (first - pivot))
        for j in nest.range(i + 1, n):
            row[j] = row[j] * scale
        for below in nest.range(i + 1, m):
            _reflect(A.at(below), row, i, factor)


def orgqr(reflectors: Tile, tau: Tile, Q: Tile) -> None:
    """Q = the first rows of the product of the reflections, from the last to the first."""
    nest, (rows, n), (k,) = Q.builder, Q.shape, tau.shape
    for i in nest.range(0, rows):
        for j in nest.range(0, n):
            Q[i, j] = 0
        Q[i, i] = 1
    for step in nest.range(0, k):
        i = step * -1 + (k - 1)
        for row in nest.range(i, rows):
            _reflect(Q.at(row), reflectors.at(i), i, tau[i])


def _reflect(x: Tile, v: Tile, i: Index, factor: Any) -> None:
    """x -= factor (x . v) v, where v counts as 0 before element i and as 1 there."""
    nest, (n,) = x.builder, x.shape
    weight = (x[i] + inner_product(x, v, i + 1, n)) * -factor
    x[i] = x[i] + weight
    for j in nest.range(i + 1, n):
        x[j] = weight.multiply_add(v[j], x[j])
