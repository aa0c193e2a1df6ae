"""Kernels that move a few items of a batch into SIMD lanes, and back."""

from __future__ import annotations

import functools

import numpy as np

from graphlab.executor.native import jit
from graphlab.executor.native.scalars import Int, count_up, either
from graphlab.executor.native.transposition import transposed
from graphlab.executor.native.vector import Function, Vec

_ARGUMENTS = ("%items", "%stride", "%last", "%size", "%vectors")


@functools.cache
def mover(itemsize: int, lanes: int, *, inwards: bool) -> jit.Address:
    """The function that transposes items of `size` elements, which lie `stride` bytes apart.

    Lanes beyond item `last` repeat that one, so they fail only if it does. `vectors` has room for
    a whole number of squares.
    """
    fn, dtype = Function(lanes), np.dtype(f"{'f' if itemsize > 2 else 'i'}{itemsize}")
    items, stride, last, size, vectors = (Int(fn, name) for name in _ARGUMENTS)
    starts = [items + last.at_most(lane) * stride for lane in range(lanes)]
    ahead = stride * lanes

    def one_square(j: Int) -> None:
        left, first = size - j, vectors + j * (lanes * itemsize)
        rows, mask = [start + j * itemsize for start in starts], left.mask()
        columns = [first + n * lanes * itemsize for n in range(lanes)]
        for row in rows:  # the next items arrive while these are computed
            hints = [("i32", flag) for flag in (str(int(not inwards)), "2", "1")]
            fn.do(fn.call("void", "llvm.prefetch.p0", ("ptr", (row + ahead).pointer), *hints))
        if inwards:
            square = transposed([row.load(dtype, mask) for row in rows])
            for column, vector in zip(columns, square, strict=True):
                column.store(vector)
            return
        square = transposed([column.load(dtype) for column in columns])

        def store(mask: Vec | None) -> None:
            for row, vector in zip(rows, square, strict=True):
                row.store(vector, mask)

        # A masked store is slow on some CPUs.
        either(Int(fn, str(lanes - 1)) < left, lambda: store(None), lambda: store(mask))

    count_up(size, one_square, step=lanes)
    fn.do("ret void")
    return jit.define(fn.module(f"void @move(i64 {', i64 '.join(_ARGUMENTS)})"), "move")[0]
