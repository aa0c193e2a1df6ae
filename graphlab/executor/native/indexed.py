"""Gathers and scatters, which check each index before they use it.

The kernel's record holds its address, the number of positions, two words for an index that is out
of range and the size of its axis, the table, the dense array and its stride, and then (address,
stride, size of the table's axis, stride of that axis) for each index array. If an index selects
more than one number, the record of a loop that moves them comes last.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.errors import MXNetError
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.loop_kernel import kernel_address
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.traversal import traversals
from graphlab.executor.native.vector import Function
from graphlab.executor.words import Unsupported
from graphlab.ir.dtypes import DType
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import LoopBuilder, real_parts
from graphlab.ops.gather import out_of_range

_FAILURE, _TABLE, _DENSE, _INDICES = 2, 4, 5, 7


class _RangeCheck(NamedTuple):
    record: int

    def error(self, words: Array) -> MXNetError:
        return out_of_range(*words[self.record + _FAILURE :][:2].tolist())


def record_indexed(lib: Recorder, arrays: Sequence[Array], *, scatters: bool) -> None:
    """Record `out = data[indices]`, or the sum of `data` at the `indices` of `out`."""
    data, *indices, out = arrays
    if not (data.size and out.size):
        raise Unsupported
    if scatters:
        lib.fill(out, 0)
    for source, target in zip(real_parts([data]), real_parts([out]), strict=True):
        _record_real(lib, *((target, source) if scatters else (source, target)), indices, scatters)


def _record_real(
    lib: Recorder, table: Array, dense: Array, indices: Sequence[Array], scatters: bool
) -> None:
    count = len(indices)
    rank = dense.ndim - table.ndim + count
    indices = [np.broadcast_to(index, dense.shape[:rank]) for index in indices]
    extents, steps = merge_axes(dense.shape[:rank], [x.strides[:rank] for x in (dense, *indices)])
    positions, step = (extents.pop(), steps.pop()) if extents else (1, (0,) * (count + 1))
    words: list[Array | int | jit.Address] = [positions, 0, 0, table, dense, step[0]]
    for index_words in zip(indices, step[1:], table.shape, table.strides, strict=False):
        words += index_words

    builder = LoopBuilder()
    loop = builder.finish((builder.load(table.dtype), "add" if scatters else None))
    if not functions.supports(loop.instructions):
        raise Unsupported
    slices = [_first(table, count), _first(dense, rank)][:: -1 if scatters else 1]
    if slices[0].size > 1:
        nest, *others = traversals(loop, slices)
        if others or len(nest.extents) > 2:  # more than one call of a kernel
            raise Unsupported
        words += [kernel_address(loop, nest.form), *nest.extents]
        for down, across in zip(*nest.steps, strict=True):
            words += [0, down, across]
    kernel = _kernel_address(count, None if slices[0].size > 1 else table.dtype, scatters)
    lib.run_nested([kernel, *words], extents, [(0, *outer) for outer in steps], _RangeCheck)


def _first(array: Array, axes: int) -> Array:
    """The view at index 0 of so many leading axes."""
    return array[(slice(1),) * axes or ...].squeeze(tuple(range(axes)))


@functools.cache
def _kernel_address(count: int, scalar: DType | None, scatters: bool) -> jit.Address:
    fn = Function(1)
    fn.do("br label %position")
    fn.begin("position")
    fn.do("%i = phi i64 [0, %entry], [%next_i, %move]")
    table = fn.read(_TABLE, "ptr")
    dense = fn.moved(fn.read(_DENSE, "ptr"), "%i", fn.read(_DENSE + 1))
    end = _INDICES + 4 * count
    for at in range(_INDICES, end, 4):
        address = fn.moved(fn.read(at, "ptr"), "%i", fn.read(at + 1))
        index, size = fn.let(f"load i64, ptr {address}"), fn.read(at + 2)
        negative, from_end = fn.let(f"icmp slt i64 {index}, 0"), fn.let(f"add i64 {index}, {size}")
        place = fn.let(f"select i1 {negative}, i64 {from_end}, i64 {index}")
        fn.do(f"br i1 {fn.let(f'icmp ult i64 {place}, {size}')}, label %in{at}, label %out{at}")
        fn.begin(f"out{at}")
        for slot, value in enumerate((index, size), _FAILURE):
            fn.do(f"store i64 {value}, ptr {fn.word(slot)}")
        fn.do("ret i64 1")
        fn.begin(f"in{at}")
        table = fn.moved(table, place, fn.read(at + 3))
    fn.do("br label %move")

    fn.begin("move")
    source, target = (dense, table) if scatters else (table, dense)
    if scalar is None:
        fn.do(f"store ptr {source}, ptr {fn.word(end + 3)}")
        fn.do(f"store ptr {target}, ptr {fn.word(end + 6)}")
        fn.do(f"call i64 {fn.read(end, 'ptr')}(ptr {fn.word(end)})")
    else:
        element, row = Row(fn, scalar, 0, source).load(), Row(fn, scalar, 0, target)
        row.store(functions.apply("add", scalar, row.load(), element) if scatters else element)
    fn.repeat_while("i", 1, fn.read(1), "position", "done")
    fn.do("ret i64 0")
    return jit.start(fn.module("i64 @indexed(ptr %record)"), "indexed")[0]
