"""Kernels that move a few items of a batch into SIMD lanes, and back."""

from __future__ import annotations

import functools

import numpy as np

from graphlab.executor.native import jit
from graphlab.executor.native.vector import Function, Vec, scalar_type

SIGNATURE = "ptr %items, i64 %stride, i64 %last, i64 %size, ptr %vectors"
"""Items of `size` elements lie `stride` bytes apart. Lanes beyond item `last` repeat that one, so
they fail only if it does. `vectors` has room for a whole number of squares."""


@functools.cache
def mover_address(itemsize: int, lanes: int, *, inwards: bool) -> jit.Address:
    return jit.start(mover_source(itemsize, lanes, inwards=inwards), "move")[0]


def mover_source(itemsize: int, lanes: int, *, inwards: bool) -> str:
    """Transposes one square of items by elements at a time, in registers."""
    fn, int32 = Function(lanes), np.dtype(np.int32)
    dtype = np.dtype(f"{'f' if itemsize > 2 else 'i'}{itemsize}")
    kind, suffix = fn.vector_type(dtype), f"{fn.suffix(dtype)}.p0"
    starts = []
    for lane in range(lanes):
        item = fn.let(fn.call("i64", "llvm.smin.i64", ("i64", str(lane)), ("i64", "%last")))
        starts.append(
            fn.let(f"getelementptr i8, ptr %items, i64 {fn.let(f'mul i64 {item}, %stride')}")
        )
    fn.do("br label %square")
    fn.begin("square")
    fn.do("%j = phi i64 [0, %entry], [%next_j, %next]")
    rows = [fn.let(f"getelementptr {scalar_type(dtype)}, ptr {at}, i64 %j") for at in starts]
    first = fn.let(f"getelementptr {kind}, ptr %vectors, i64 %j")
    columns = [fn.let(f"getelementptr {kind}, ptr {first}, i64 {n}") for n in range(lanes)]
    left = fn.let("sub i64 %size, %j")
    numbers = Vec(fn, f"<{', '.join(f'i32 {n}' for n in range(lanes))}>", int32)
    mask = numbers < fn.splat(fn.let(f"trunc i64 {left} to i32"), int32)
    masking = [("i32", "1"), (mask.type, mask.name)]

    def load(addresses: list[str]) -> list[Vec]:
        return [fn.vector(dtype, f"load {kind}, ptr {at}, align 1") for at in addresses]

    def store(vectors: list[Vec], addresses: list[str]) -> list[Vec]:
        for vector, at in zip(vectors, addresses, strict=True):
            fn.do(f"store {vector}, ptr {at}, align 1")
        return []

    def store_some() -> list[Vec]:
        for vector, at in zip(items, rows, strict=True):
            name = f"llvm.masked.store.{suffix}"
            fn.do(fn.call("void", name, (kind, vector.name), ("ptr", at), *masking))
        return []

    if inwards:
        name, zeros = f"llvm.masked.load.{suffix}", (kind, "zeroinitializer")
        items = [fn.vector(dtype, fn.call(kind, name, ("ptr", at), *masking, zeros)) for at in rows]
        store(_transposed(items), columns)
    else:  # a masked store is slow on some CPUs
        items = _transposed(load(columns))
        fn.branch(fn.let(f"icmp sge i64 {left}, {lanes}"), lambda: store(items, rows), store_some)
    fn.do("br label %next")
    fn.begin("next")
    fn.do(f"%next_j = add i64 %j, {lanes}")
    fn.do(f"br i1 {fn.let('icmp slt i64 %next_j, %size')}, label %square, label %done")
    fn.begin("done")
    fn.do("ret void")
    return fn.module(f"void @move({SIGNATURE})")


def _transposed(rows: list[Vec]) -> list[Vec]:
    """Swap the off-diagonal blocks of each size in turn."""
    fn, rows, n = rows[0].function, list(rows), len(rows)
    for size in (1 << power for power in range(n.bit_length() - 1)):
        low = [n + lane - size if lane & size else lane for lane in range(n)]
        for i in (i for i in range(n) if not i & size):
            a, b = rows[i], rows[i + size]
            rows[i], rows[i + size] = (
                fn.vector(a.dtype, f"shufflevector {a}, {b}, <{n} x i32> <{order}>")
                for order in (", ".join(f"i32 {lane + by}" for lane in low) for by in (0, size))
            )
    return rows
