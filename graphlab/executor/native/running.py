"""Running sums and products along the last axis.

The kernel's record holds its address, the number of rows and their length, and for each input and
the output its address and its two strides.
"""

from __future__ import annotations

import functools

from graphlab.blas.fortran import Array
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.scalars import Int, count_up
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.executor.words import Unsupported
from graphlab.ir.dtypes import FLOAT16, INT64, DType, accumulator_dtype
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import identity


def record_running(lib: Recorder, *arrays: Array, combine: str) -> None:
    """Record the running totals of a `Running` op. The last of the arrays is the output."""
    out = arrays[-1]
    if not out.size or out.dtype.kind == "c" or out.dtype == FLOAT16:
        raise Unsupported
    kernel = _kernel_address(combine, out.dtype, len(arrays))
    extents, steps = merge_axes(out.shape[:-1], [x.strides[:-1] for x in arrays])
    rows, downs = (extents.pop(), steps.pop()) if extents else (1, (0,) * len(arrays))
    words: list[Array | int | jit.Address] = [kernel, rows, out.shape[-1]]
    for array, down in zip(arrays, downs, strict=True):
        words += array, down, array.strides[-1]
    lib.run_nested(words, extents, steps)


@functools.cache
def _kernel_address(combine: str, dtype: DType, count: int) -> jit.Address:
    fn, wide = Function(1), accumulator_dtype(dtype)
    rows, length = Int(fn, fn.read(1)), Int(fn, fn.read(2))
    words = range(3, 3 + 3 * count, 3)
    layouts = [(fn.read(at, "ptr"), fn.read(at + 1), fn.read(at + 2)) for at in words]
    start = fn.constant(identity(combine, wide), wide)
    if combine == "add" and start.is_float:
        start = start.like(-0.0)  # which, unlike 0.0, leaves the sign of a first zero

    def cast(value: Vec, to: DType) -> Vec:
        return value if wide == dtype else functions.apply("cast", to, value)

    def one_row(row: Int) -> None:
        starts = [(fn.moved(first, row.name, down), step) for first, down, step in layouts]
        count_up(length, functools.partial(one_element, starts), start)

    def one_element(starts: list[tuple[str, str]], i: Int, before: Vec) -> list[Vec]:
        *factors, data, out = (Row(fn, dtype, 0, fn.moved(at, i.name, step)) for at, step in starts)
        for factor in factors:  # the first one has no total to act on
            is_first = fn.splat(i.name, INT64).equal(0)
            before *= select(is_first, 1, cast(factor.load(), wide))
        total = functions.apply(combine, wide, before, cast(data.load(), wide))
        out.store(cast(total, dtype))
        return [total]

    count_up(rows, one_row)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @running(ptr %record)"), "running")[0]
