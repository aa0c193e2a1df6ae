"""Running sums and products along the last axis.

The kernel's record holds its address, the length of the axis, and the address and the stride of
the input and of the output.
"""

from __future__ import annotations

import functools

from graphlab.blas.fortran import Array
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.scalars import Int, count_up
from graphlab.executor.native.vector import Function, Vec
from graphlab.executor.words import Unsupported
from graphlab.ir.dtypes import FLOAT16, DType, accumulator_dtype
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import identity


def record_running(lib: Recorder, data: Array, out: Array, *, combine: str) -> None:
    """Record that each element of `out` combines those of `data` up to its own."""
    if not out.size or out.dtype.kind == "c" or out.dtype == FLOAT16:
        raise Unsupported
    kernel = _kernel_address(combine, out.dtype)
    words = (kernel, out.shape[-1], data, data.strides[-1], out, out.strides[-1])
    lib.run_nested(words, *merge_axes(out.shape[:-1], [data.strides[:-1], out.strides[:-1]]))


@functools.cache
def _kernel_address(combine: str, dtype: DType) -> jit.Address:
    fn, wide = Function(1), accumulator_dtype(dtype)
    length, layouts = fn.read(1), [(fn.read(at, "ptr"), fn.read(at + 1)) for at in (2, 4)]
    start = fn.constant(identity(combine, wide), wide)
    if combine == "add" and start.is_float:
        start = start.like(-0.0)  # which, unlike 0.0, leaves the sign of a first zero

    def cast(value: Vec, to: DType) -> Vec:
        return value if wide == dtype else functions.apply("cast", to, value)

    def one_element(i: Int, before: Vec) -> list[Vec]:
        data, out = (Row(fn, dtype, 0, fn.moved(first, i.name, step)) for first, step in layouts)
        total = functions.apply(combine, wide, before, cast(data.load(), wide))
        out.store(cast(total, dtype))
        return [total]

    count_up(Int(fn, length), one_element, start)
    fn.do("ret i64 0")
    return jit.start(fn.module("i64 @running(ptr %record)"), "running")[0]
