"""Products and triangular solves of one small matrix, all made of blocks of inner products."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphlab.executor.small.tiles import Tile
from graphlab.ir.nests import Index

_MAX_TOTALS = 12
"""With its operands, a block of this many sums fits the 16 vector registers of AVX2."""


def inner_products(
    lefts: Sequence[Tile], rights: Sequence[Tile], start: Index | int, stop: Index | int
) -> list[Any]:
    """Each left vector times each right one, over a range of their elements."""
    nest = lefts[0].builder
    totals = [nest.variable(0, lefts[0].dtype) for _ in itertools.product(lefts, rights)]
    for k in nest.range(start, stop):
        pairs = itertools.product([x[k] for x in lefts], [y[k] for y in rights])
        for total, (a, b) in zip(totals, pairs, strict=True):
            total[()] = a.multiply_add(b, total[()])
    return [total[()] for total in totals]


def inner_product(x: Tile, y: Tile, start: Index | int, stop: Index | int) -> Any:
    return inner_products([x], [y], start, stop)[0]


def reciprocal(pivot: Any) -> Any:
    """1 / pivot. The interpreter knows what to do, or to raise, where that is not finite."""
    result = 1 / pivot
    pivot.builder.require(np.isfinite(result))
    return result


def gemm(A: Tile, B: Tile, C: Tile, *, alpha: float, beta: float) -> None:
    """C = alpha A B + beta C."""
    nest, (m, n) = C.builder, C.shape
    height, width = _block(m, n)
    for i, j in nest.indices((m // height, n // width)):
        rows, columns = _run(i, height), _run(j, width)
        depth = A.shape[1] if alpha else 0
        totals = inner_products([A.at(r) for r in rows], [B.T.at(c) for c in columns], 0, depth)
        for cell, total in zip(itertools.product(rows, columns), totals, strict=True):
            product = _scaled(total, alpha)
            C[cell] = product + _scaled(C[cell], beta) if beta else product


def trmm(L: Tile, B: Tile, *, alpha: float) -> None:
    """B = alpha L B for a lower triangular L. The last row goes first, as no other needs it."""
    nest, U, B = B.builder, L.reversed(), B.reversed()
    for i in nest.range(0, m := B.shape[0]):
        for block in column_blocks(B):
            totals = inner_products([U.at(i)], [B.T.at(j) for j in block], i, m)
            for j, total in zip(block, totals, strict=True):
                B[i, j] = _scaled(total, alpha) if alpha else 0


def trsm(L: Tile, B: Tile, *, alpha: float = 1, unit: bool = False) -> None:
    """B = alpha L^-1 B for a lower triangular L, whose diagonal may be taken as `unit`."""
    for i in B.builder.range(0, B.shape[0]):
        scale = None if unit else reciprocal(L[i, i])
        for block in column_blocks(B):
            totals = inner_products([L.at(i)], [B.T.at(j) for j in block], 0, i)
            for j, total in zip(block, totals, strict=True):
                rest = _scaled(B[i, j], alpha) - total
                B[i, j] = 0 if not alpha else rest if unit else rest * scale


def column_blocks(A: Tile) -> Iterator[list[Index]]:
    """A loop over as many columns at a time as fit in registers."""
    _, width = _block(1, A.shape[1])
    for j in A.builder.range(0, A.shape[1] // width):
        yield _run(j, width)


def _block(m: int, n: int) -> tuple[int, int]:
    """The block that tiles an m x n result with the fewest loads for each product."""
    sides = ([d for d in range(1, _MAX_TOTALS + 1) if size % d == 0] for size in (m, n))
    fitting = [(a, b) for a, b in itertools.product(*sides) if a * b <= _MAX_TOTALS]
    return min(fitting, key=lambda block: 1 / block[0] + 1 / block[1])


def _run(block: Index, size: int) -> list[Index]:
    return [block * size + k for k in range(size)]


def _scaled(x: Any, factor: float) -> Any:
    return x if factor == 1 else x * factor
