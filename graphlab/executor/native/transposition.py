"""Transposing in registers, and reading a loop's transposed input through a copy on the stack."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from graphlab.blas.library import ALIGNMENT
from graphlab.executor.native import jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.scalars import Int, count_up
from graphlab.executor.native.vector import Function, Vec

MAX_COLUMNS = 128
"""The length of the copy's rows. It has as many of them as a vector has lanes."""


def transposed_row(row: Row, transposer: str, index: str, rows: str, columns: str) -> Row:
    """The contiguous copy of the row at `index`. Rows must be asked for in order."""
    fn, row_type = row.fn, f"[{MAX_COLUMNS * row.stored.itemsize} x i8]"
    copy = fn.fresh()
    fn.lines.insert(0, f"{copy} = alloca {row_type}, i32 {fn.lanes}, align {ALIGNMENT}")

    def refill() -> list[Vec]:
        sizes = f"i64 {row.stride}, i64 {fn.let(f'sub i64 {rows}, {index}')}, i64 {columns}"
        fn.do(f"call void {transposer}(ptr {copy}, ptr {row.address}, {sizes})")
        return []

    number = fn.let(f"and i64 {index}, {fn.lanes - 1}")
    fn.branch(fn.let(f"icmp ne i64 {number}, 0"), list, refill)
    return Row(fn, row.dtype, 1, fn.let(f"getelementptr {row_type}, ptr {copy}, i64 {number}"))


@functools.cache
def transposer_address(itemsize: int, lanes: int) -> int:
    """The function that fills the copy. It is slow to compile, so all kernels share it."""
    return jit.load(transposer_source(itemsize, lanes), "transpose")[0]


def transposer_source(itemsize: int, lanes: int) -> str:
    """Its text, which transposes one square after the other in registers."""
    fn, dtype = Function(lanes), np.dtype(f"i{itemsize}")
    mask, last = Int(fn, "%rows").mask(), Int(fn, "%columns") - 1

    def one_square(j: Int) -> None:
        square = []
        for lane in range(lanes):  # past the end, the last column is read again
            column = Row(
                fn, dtype, 1, fn.moved("%source", (j + lane).at_most(last).name, "%stride")
            )
            column.prefetch("0", str(2 * ALIGNMENT))
            square.append(column.load("0", mask))
        for row, vector in enumerate(transposed(square)):
            Row(fn, dtype, 1, fn.moved("%copy", row * MAX_COLUMNS * itemsize)).store(vector, j.name)

    count_up(Int(fn, "%columns"), one_square, step=lanes)
    fn.do("ret void")
    return fn.module(
        "void @transpose(ptr %copy, ptr %source, i64 %stride, i64 %rows, i64 %columns)"
    )


def transposed(square: Sequence[Vec]) -> Sequence[Vec]:
    """The columns of the matrix whose rows are these vectors."""
    if jit.vector_bytes() == 64:
        return _by_perfect_shuffles(square)
    # Only AVX-512 has a single instruction for any shuffle. These swap ever larger blocks.
    n, rows, block = len(square), list(square), 1
    while block < n:
        low = [lane + n - block if lane & block else lane for lane in range(n)]
        for i in (i for i in range(n) if not i & block):
            a, b = rows[i], rows[i + block]
            rows[i], rows[i + block] = a.shuffle(low, b), a.shuffle([k + block for k in low], b)
        block *= 2
    return rows


def _by_perfect_shuffles(square: Sequence[Vec]) -> Sequence[Vec]:
    """As a loop, these compile several times faster than a network of different shuffles."""
    n, half = len(square), len(square) // 2
    orders = [[first + lane // 2 + lane % 2 * n for lane in range(n)] for first in (0, half)]

    def shuffle(_: Int, *rows: Vec) -> list[Vec]:
        return [rows[i].shuffle(order, rows[half + i]) for i in range(half) for order in orders]

    return count_up(Int(square[0].function, str(n.bit_length() - 1)), shuffle, *square)
