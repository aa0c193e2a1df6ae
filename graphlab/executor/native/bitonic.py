"""Sorting values in vector registers, by Batcher's bitonic network.

In this form every comparison puts the smaller value first. So a row needs no padding to a power of
two: comparisons with what lies beyond its last vector are left out.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.scalars import Int, count_up, either, read_record
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.ir.dtypes import INT32, INT64, DType

_FIELDS = ("rows", "length", "vectors", "levels", "data", "out", "keys")


def lanes_for(dtype: DType) -> int:
    return jit.vector_bytes() // max(dtype.itemsize, 4)


@functools.cache
def kernel(dtype: DType) -> jit.Address:
    """It sorts `rows` of `length` elements, which fill `vectors`, at most 2**levels of them."""
    fn, width = Function(lanes_for(dtype)), jit.vector_bytes()
    job, keys = read_record(fn, _FIELDS), INT64 if dtype.itemsize == 8 else INT32
    doublings = [1 << k for k in range(fn.lanes.bit_length() - 1)]

    def compare(distance: Int, *, mirrored: bool) -> None:
        """In each block of twice `distance` vectors, those of one half with those of the other."""

        def one_pair(pair: Int) -> None:
            upper = pair + (pair & distance * -1) + distance
            lower = upper ^ (distance * 2 - 1 if mirrored else distance)
            low, high = job.keys + lower * width, job.keys + upper * width
            order = range(fn.lanes)[:: -1 if mirrored else 1]
            a, b = low.load(keys), high.load(keys).shuffle(order)
            low.store(a.intrinsic("smin", b))
            high.store(a.intrinsic("smax", b).shuffle(order))

        whole = (job.vectors & distance * -2) >> 1
        count_up(job.vectors - whole - (job.vectors - whole * 2).at_most(distance), one_pair)

    def within_each(v: Int) -> None:
        address = job.keys + v * width
        address.store(functools.reduce(_exchange, doublings[::-1], address.load(keys)))

    def one_level(level: Int) -> None:
        half = Int(fn, "1") << level
        compare(half, mirrored=True)
        _times(level, lambda step: compare(half >> step + 1, mirrored=False))
        count_up(job.vectors, within_each)

    def one_row(row: Int) -> None:
        offset = row * job.length * dtype.itemsize
        data, out = (Row(fn, dtype, 1, (first + offset).pointer) for first in (job.data, job.out))

        def take(v: Int) -> None:
            mask = (job.length - (column := v * fn.lanes)).mask()
            x = select(mask, _encoded(data.load(column.name, mask), keys), np.iinfo(keys).max)
            for k, half in enumerate(doublings):
                x = functools.reduce(_exchange, [2 * half - 1, *doublings[:k][::-1]], x)
            (job.keys + v * width).store(x)

        def give(v: Int) -> None:
            left = job.length - (column := v * fn.lanes)
            x = _decoded((job.keys + v * width).load(keys), dtype)
            is_whole = Int(fn, str(fn.lanes - 1)) < left  # a masked store is slow on some CPUs
            either(
                is_whole,
                lambda: out.store(x, column.name),
                lambda: out.store(x, column.name, left.mask()),
            )

        count_up(job.vectors, take)
        _times(job.levels, one_level)
        count_up(job.vectors, give)

    count_up(job.rows, one_row)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @bitonic(i64 %record)"), "bitonic")[0]


def _times(count: Int, body: Callable[[Int], None]) -> None:
    """A loop that may be empty."""
    either(Int(count.function, "0") < count, lambda: count_up(count, body), lambda: None)


def _exchange(x: Vec, pattern: int) -> Vec:
    """Put each lane in order with the one whose number differs from its own in these bits."""
    lanes = range(x.function.lanes)
    partner = x.shuffle([lane ^ pattern for lane in lanes])
    order = [lane if lane < lane ^ pattern else lane + len(lanes) for lane in lanes]
    return x.intrinsic("smin", partner).shuffle(order, x.intrinsic("smax", partner))


def _flipped(keys: Vec, dtype: DType) -> Vec:
    """Between the bits of values and signed integers in the same order, in either direction."""
    limits = np.iinfo(keys.dtype)
    if dtype.kind == "f":
        return keys ^ ((keys >> limits.bits - 1) & limits.max)
    return keys ^ limits.min if dtype.kind == "u" else keys


def _encoded(x: Vec, keys: DType) -> Vec:
    if x.is_float:
        return _flipped(select(x.equal(x), x, abs(x)).bits(), x.dtype)  # so that NaN is last
    return _flipped(functions.apply("cast", keys, x), x.dtype)


def _decoded(keys: Vec, dtype: DType) -> Vec:
    bits = _flipped(keys, dtype)
    return bits.from_bits() if dtype.kind == "f" else functions.apply("cast", dtype, bits)
