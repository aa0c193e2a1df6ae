"""Gathers and scatters, which check each index before they use it.

The kernel's record holds its address, the number of positions, two words for an index that is out
of range and the size of its axis, the status, the table, the dense array and its stride, and then
(address, stride, size of the table's axis, stride of that axis) for each index array. If an index
selects more than a short row, the record of a loop that moves them comes last.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from graphlab._tuples import NamedTuple
from graphlab.blas.direct import shares
from graphlab.blas.fortran import Array
from graphlab.blas.routines import threads_for
from graphlab.errors import MXNetError
from graphlab.executor.loop_bodies import MAX_NARROW_SUM
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.loop_kernel import kernel_address
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.scalars import Int, count_up
from graphlab.executor.native.traversal import traversals
from graphlab.executor.native.vector import Function
from graphlab.executor.words import Unsupported
from graphlab.ir.dtypes import FLOAT16, INT32, INT64, DType, accumulator_dtype, largest_exact
from graphlab.ir.layout import merge_axes
from graphlab.ir.loops import LoopBuilder, identity, real_parts
from graphlab.ir.lowering import Indexed, Move
from graphlab.ops.index.gather import out_of_range

_FAILURE, _STATUS, _TABLE, _DENSE, _INDICES = 2, 4, 5, 6, 8

_MAX_INLINE, _MIN_TASK_ELEMENTS = 8, 32768
"""The elements of a short row, and of a gather that is worth a thread."""

_MIN_LARGE, _MAX_INLINE_IF_LARGE, _TOGETHER = 1 << 15, 64, 4
"""So many elements repay a kernel for longer rows, or for several short ones in each turn."""


class _RangeCheck(NamedTuple):
    labels: bool
    record: int

    def error(self, words: Array) -> MXNetError:
        return out_of_range(*words[self.record + _FAILURE :][:2].tolist(), labels=self.labels)


def record_indexed(lib: Recorder, arrays: Sequence[Array], kind: Indexed) -> None:
    """Record `out = data[indices]`, or the sum of `data` at the `indices` of `out`."""
    data, *indices, out = arrays
    if not (data.size and out.size):
        raise Unsupported
    for source, target in zip(real_parts([data]), real_parts([out]), strict=True):
        if kind.scatters:
            lib.fill(target, 0)
            _record_sums(lib, target, source, indices)
        else:
            record_moves(lib, "get", source, target, indices, labels=kind.labels)


def record_contest(lib: Recorder, arrays: Sequence[Array], combine: Move | None) -> None:
    """Record `scatter_extreme`, or without `combine`, `last_writer`."""
    *indices, out = arrays
    if not all(array.size for array in arrays):
        raise Unsupported
    if combine:
        terms = indices.pop(0)
    else:
        front = np.broadcast_shapes(*(index.shape for index in indices))
        terms = lib.constant(np.arange(math.prod(front)).reshape(front))
    lib.fill(out, identity(combine, out.dtype) if combine else -1)
    record_moves(lib, combine or "set", out, terms, indices)


def record_write(
    lib: Recorder, move: Move, table: Array, update: Array, indices: Sequence[Array]
) -> None:
    """Record that `table[indices]` is set to `update`, or that this is added to it."""
    if update.size and move == "add":
        _record_sums(lib, table, update, indices)
    elif update.size:
        record_moves(lib, move, table, update, indices)


def _record_sums(lib: Recorder, table: Array, terms: Array, indices: Sequence[Array]) -> None:
    """Any row may get all of the terms, so the totals are formed in the accumulator's type."""
    front, wide = np.broadcast_shapes(*(x.shape for x in indices)), accumulator_dtype(table.dtype)
    count, row = math.prod(front), table.shape[len(indices) :]
    if wide == table.dtype or (count <= MAX_NARROW_SUM and table.dtype != FLOAT16):
        record_moves(lib, "add", table, terms, indices)
    elif table.size <= terms.size or count > largest_exact(INT32):
        lib.copy(table, totals := lib.scratch(table.shape, wide))
        record_moves(lib, "add", totals, terms, indices)
        lib.copy(totals, table)
    else:
        # A large table gets no wide copy. The last position that names a row collects its total,
        # and the other positions keep zeros.
        collectors = _collectors(lib, table, indices, front)
        lib.fill(totals := lib.scratch((count, *row), wide), 0)
        record_moves(lib, "add", totals, terms, [collectors])
        record_moves(lib, "add", table, totals.reshape(terms.shape), indices)


def _collectors(
    lib: Recorder, table: Array, indices: Sequence[Array], front: tuple[int, ...]
) -> Array:
    """For each position, the last one that names the same row."""
    heads = table
    while heads.ndim > len(indices):
        heads = heads[..., 0]
    is_borrowed = heads.itemsize == 4
    notes = heads.view(INT32) if is_borrowed else lib.scratch(heads.shape, INT32)
    positions = lib.constant(np.arange(math.prod(front), dtype=INT32).reshape(front))
    collectors, saved = lib.scratch(front, INT64), lib.scratch(front, INT32)
    moves: list[tuple[Move, Array]] = [("set", positions), ("get", collectors)]
    for move, dense in [("get", saved), *moves, ("set", saved)] if is_borrowed else moves:
        record_moves(lib, move, notes, dense, indices)
    return cast(Array, collectors)


def record_moves(
    lib: Recorder,
    move: Move,
    table: Array,
    dense: Array,
    indices: Sequence[Array],
    *,
    labels: bool = False,
) -> None:
    count = len(indices)
    rank = dense.ndim - table.ndim + count
    indices = [np.broadcast_to(index, dense.shape[:rank]) for index in indices]
    extents, steps = merge_axes(dense.shape[:rank], [x.strides[:rank] for x in (dense, *indices)])
    positions, step = (extents.pop(), steps.pop()) if extents else (1, (0,) * (count + 1))

    slices = [_first(table, count), _first(dense, rank)][:: 1 if move == "get" else -1]
    builder, (source, target) = LoopBuilder(), slices
    element = builder.load(source.dtype).astype(target.dtype)
    loop = builder.finish((element, None if move in ("get", "set") else move))
    if not functions.supports(loop.instructions):
        raise Unsupported
    mover: list[int | jit.Address] = []
    is_large = positions >= 64 and dense.size * lib.runs >= _MIN_LARGE
    most = _MAX_INLINE_IF_LARGE if is_large else _MAX_INLINE
    is_short = source.size <= most and all(x.flags.c_contiguous for x in slices)
    if not is_short:
        nest, *others = traversals(loop, slices)
        if others or len(nest.extents) > 2:  # more than one call of a kernel
            raise Unsupported
        mover += [kernel_address(loop, nest.form), *nest.extents]
        for down, across in zip(*nest.steps, strict=True):
            mover += [0, down, across]
    scalars, width = ((source.dtype, target.dtype), source.size) if is_short else (None, 1)
    known = {}
    if is_short and is_large and count == 1 and width <= _MAX_INLINE:
        strides = {_DENSE + 1: step[0], _INDICES + 1: step[1], _INDICES + 3: table.strides[0]}
        known = {at: stride for at, stride in strides.items() if 0 <= stride <= 64}
    kernel = _kernel_address(count, move, scalars, width, labels, tuple(known.items()))
    check = functools.partial(_RangeCheck, labels)

    def record(part: slice) -> list[Array | int | jit.Address]:
        first, *places = (
            _moved(x, part.start * by) for x, by in zip((dense, *indices), step, strict=True)
        )
        words: list[Array | int | jit.Address] = [kernel, part.stop - part.start, 0, 0, 0, table]
        words += first, step[0]
        for index_words in zip(places, step[1:], table.shape, table.strides, strict=False):
            words += index_words
        return words + mover

    # Two threads must not add to one row.
    threads = threads_for(dense.size // _MIN_TASK_ELEMENTS) if move == "get" else 1
    if threads > 1 and not extents:
        lib.run_fallible(list(map(record, shares(positions, threads))), _STATUS, check)
    else:
        lib.run_nested(record(slice(0, positions)), extents, [(0, *x) for x in steps], check)


def _moved(array: Array, distance: int) -> Array:
    """A view that begins so many bytes further on."""
    return as_strided(array, (2,), (distance,))[1:]


def _first(array: Array, axes: int) -> Array:
    """The view at index 0 of so many leading axes."""
    return array[(slice(1),) * axes or ...].squeeze(tuple(range(axes)))


@functools.cache
def _kernel_address(
    count: int,
    move: Move,
    scalars: tuple[DType, DType] | None,
    width: int,
    labels: bool,
    known: tuple[tuple[int, int], ...],
) -> jit.Address:
    """A kernel that has some `known` words built in takes several positions in each turn."""
    fn = Function(width)
    end = _INDICES + 4 * count
    fn.do(f"store i64 0, ptr {fn.word(_STATUS)}")
    # The stores might change the record, for all that LLVM knows, so it is read before the loop.
    words = {at: Int(fn, fn.read(at)) for at in (1, *range(_TABLE, end))}
    words |= {at: Int(fn, str(value)) for at, value in known}

    def checked(index: Int, size: Int) -> Int:
        before, (inside, negative, outside) = fn.block, (fn.fresh("block") for _ in range(3))
        fits = fn.let(f"icmp ult i64 {index}, {size}")
        fn.do(f"br i1 {fits}, label %{inside}, label %{negative}, !prof !0")
        fn.begin(negative)
        from_end = index + size
        wraps = "false" if labels else fn.let(f"icmp ult i64 {from_end}, {size}")
        fn.do(f"br i1 {wraps}, label %{inside}, label %{outside}")
        fn.begin(outside)
        for slot, value in enumerate((index, size, 1), _FAILURE):
            fn.do(f"store i64 {value}, ptr {fn.word(slot)}")
        fn.do("ret i64 1")
        fn.begin(inside)
        return Int(fn, fn.let(f"phi i64 [{index}, %{before}], [{from_end}, %{negative}]"))

    def one_position(i: Int) -> None:
        table, dense = words[_TABLE], words[_DENSE] + i * words[_DENSE + 1]
        for at in range(_INDICES, end, 4):
            indices, step, size, across = (words[at + k] for k in range(4))
            table += checked((indices + i * step).word(), size) * across
        source, target = (x.pointer for x in (table, dense)[:: 1 if move == "get" else -1])
        if scalars is None:
            fn.do(f"store ptr {source}, ptr {fn.word(end + 3)}")
            fn.do(f"store ptr {target}, ptr {fn.word(end + 6)}")
            fn.do(f"call i64 {fn.read(end, 'ptr')}(ptr {fn.word(end)})")
            return
        given, stored = scalars
        if given == stored and move in ("get", "set"):  # more integers than floats move at once
            given = stored = np.dtype(f"i{given.itemsize}")
        element, row = Row(fn, given, 1, source).load("0"), Row(fn, stored, 1, target)
        element = element if given == stored else functions.apply("cast", stored, element)
        if move not in ("get", "set"):
            element = functions.apply(move, stored, row.load("0"), element)
        row.store(element, "0")

    def one_turn(i: Int) -> None:
        for k in range(_TOGETHER):
            one_position(i + k)

    positions = words[1]
    rest = positions - 1 & -_TOGETHER if known else 0  # which leaves neither loop empty
    if isinstance(rest, Int):
        count_up(rest, one_turn, step=_TOGETHER)
    count_up(positions, one_position, start=rest)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @indexed(ptr %record)"), "indexed")[0]
