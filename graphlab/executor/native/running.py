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
    fn.do("br label %element")
    fn.begin("element")
    fn.do("%i = phi i64 [0, %entry], [%next_i, %element]")
    before = fn.vector(wide, f"phi {start.type} [{start.name}, %entry], [%total, %element]")
    data, out = (Row(fn, dtype, 0, fn.moved(first, "%i", stride)) for first, stride in layouts)

    def cast(value: Vec, to: DType) -> Vec:
        return value if wide == dtype else functions.apply("cast", to, value)

    total = functions.apply(combine, wide, before, cast(data.load(), wide))
    fn.do(f"%total = freeze {total}")
    out.store(cast(total, dtype))
    fn.repeat_while("i", 1, length, "element", "done")
    fn.do("ret i64 0")
    return jit.start(fn.module("i64 @running(ptr %record)"), "running")[0]
