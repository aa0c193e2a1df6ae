"""Reading an input that is contiguous from row to row, through a transposed copy on the stack."""

from __future__ import annotations

import functools

import numpy as np

from graphlab.blas.library import ALIGNMENT
from graphlab.executor.native import jit
from graphlab.executor.native.access import Row, first_lanes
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
    mask, last = first_lanes(fn, "%rows"), fn.let("sub i64 %columns, 1")
    fn.do("br label %square")
    fn.begin("square")
    fn.do("%j = phi i64 [0, %entry], [%next_j, %square]")
    square = []
    for lane in range(lanes):  # past the end, the last column is read again
        wanted = ("i64", fn.let(f"add i64 %j, {lane}"))
        number = fn.let(fn.call("i64", "llvm.smin.i64", wanted, ("i64", last)))
        column = Row(fn, dtype, 1, fn.moved("%source", number, "%stride"))
        column.prefetch("0", str(2 * ALIGNMENT))
        square.append(column.load("0", mask))
    for row, vector in enumerate(transposed(square)):
        Row(fn, dtype, 1, fn.moved("%copy", row * MAX_COLUMNS * itemsize)).store(vector, "%j")
    fn.repeat_while("j", lanes, "%columns", "square", "done")
    fn.do("ret void")
    return fn.module(
        "void @transpose(ptr %copy, ptr %source, i64 %stride, i64 %rows, i64 %columns)"
    )


def transposed(square: list[Vec]) -> list[Vec]:
    """The columns of the matrix whose rows are these vectors."""
    bit = lanes = len(square)
    while bit := bit // 2:  # exchange this bit of the vector's number with that of the lane's
        low = [lanes + i - bit if i & bit else i for i in range(lanes)]
        square = [
            square[n & ~bit].shuffle([i + (n & bit) for i in low], square[n | bit])
            for n in range(lanes)
        ]
    return square
