"""Kernels that move a few items of a batch into SIMD lanes, and back."""

from __future__ import annotations

import functools

import numpy as np

from graphlab.executor.native import jit
from graphlab.executor.native.access import gathered, scatter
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

    def one_square(j: Int, mask: Vec | None) -> None:
        rows, first = [start + j * itemsize for start in starts], vectors + j * (lanes * itemsize)
        columns = [first + n * lanes * itemsize for n in range(lanes)]
        for row in rows:  # the next items arrive while these are computed
            (row + ahead).prefetch(to_write=not inwards)
        if inwards:
            square = transposed([row.load(dtype, mask) for row in rows])
            for column, vector in zip(columns, square, strict=True):
                column.store(vector)
        else:
            square = transposed([column.load(dtype) for column in columns])
            for row, vector in zip(rows, square, strict=True):
                row.store(vector, mask)

    def one_column(j: Int) -> None:
        column, places = vectors + j * (lanes * itemsize), [x + j * itemsize for x in starts]
        if inwards:
            column.store(gathered(fn, [place.pointer for place in places], dtype))
        else:
            scatter(column.load(dtype), [place.pointer for place in places])

    if jit.has_masks():
        count_up(size, lambda j: one_square(j, (size - j).mask()), step=lanes)
    else:  # the last square overlaps the one before
        either(
            size < lanes,
            lambda: count_up(size, one_column),
            lambda: count_up(size, lambda j: one_square(j.at_most(size - lanes), None), step=lanes),
        )
    fn.do("ret void")
    return jit.define(fn.module(f"void @move(i64 {', i64 '.join(_ARGUMENTS)})"), "move")[0]
