"""Kernels that slide a window over the planes of images, a vector of columns at a time.

For each row of the result, a table lists the `TAP`s that reach it. Masks stand for the padding,
so nothing is copied first. Several planes go together and share each tap's mask.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas.direct import LONGEST_STRIDE, Geometry, Slide
from graphlab.blas.fortran import Array
from graphlab.executor.native import jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.scalars import Int, count_up, lane_numbers, read_record, store_first
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.ir.dtypes import BOOL, INT32, DType

TAP = np.dtype([(name, INT32) for name in ("offset", "shift", "phase", "index")])
"""Element `index` of the window. The first column of a row reads the element at `offset` in the
source's plane, which is in its column `shift`. In an adjoint, only the columns that leave the
remainder `phase` by the stride read anything."""

_NOWHERE = -(2**30)
"""The shift of a tap that lies in a row of padding."""

_TOGETHER = 4


class Planes(NamedTuple):
    """A record after its first word. Steps go from plane to plane, in bytes."""

    count: Any
    rows: Any
    columns: Any
    source_columns: Any
    taps: Any
    row_bytes: Any
    """Of the table of taps."""
    source: Any
    source_step: Any
    target: Any
    target_step: Any
    extra: Any = 0
    extra_step: Any = 0


@functools.lru_cache(maxsize=64)  # each thread asks for the same
def tap_table(
    kind: Slide, geometry: Geometry, source: tuple[int, ...], target: tuple[int, ...]
) -> Array:
    """The taps of each row of the target, given the spatial sizes."""
    kernel, rank = geometry.kernel, len(source)
    grid = np.indices((*target[:-1], *kernel), sparse=True)
    row, inside = np.zeros((), np.int64), np.ones((), bool)
    for axis, (_, stride, dilate, pad) in enumerate(zip(*geometry, strict=True)):
        index, shift = grid[axis] * (axis < rank - 1), grid[rank - 1 + axis] * dilate - pad
        if kind.is_adjoint:
            place, phase = -((shift - index) // stride), (shift - index) % stride
        else:
            place, phase = index * stride + shift, np.zeros((), int)
        row = row * source[axis] + place
        if axis < rank - 1:
            inside = inside & (phase == 0) & (place >= 0) & (place < source[axis])
    taps = np.empty((*target[:-1], *kernel), TAP)
    taps["offset"], taps["shift"] = row * inside, np.where(inside, place, _NOWHERE)
    taps["phase"], taps["index"] = phase, np.arange(math.prod(kernel)).reshape(kernel)
    taps = taps.reshape(-1, math.prod(kernel))
    if kind is Slide.UNFOLD:
        return taps.T.reshape(-1, 1)
    if kind.is_adjoint:  # most taps miss most rows
        misses = taps["shift"] == _NOWHERE
        order = np.argsort(misses, axis=1, kind="stable")[:, : max(1, (~misses).sum(axis=1).max())]
        return np.take_along_axis(taps, order, axis=1)
    return taps


@functools.cache
def slider(kind: Slide, dtype: DType, stride: int) -> jit.Address:
    """The address of the function that takes `Planes`. `stride` is that of the last axis."""
    fn, size = Function(max(LONGEST_STRIDE, jit.vector_bytes() // dtype.itemsize)), dtype.itemsize
    p = read_record(fn, Planes._fields)
    advance = fn.lanes // stride * stride if kind.is_adjoint else fn.lanes
    zeros = [fn.constant(0, dtype)] * _TOGETHER

    def field(tap: Int, name: str) -> Int:
        return tap + 4 * (TAP.names or ()).index(name)

    def read(tap: Int, j: Int, planes: Sequence[Int], held: DType, other: float = 0) -> list[Vec]:
        """What the tap sees in each plane, for the columns from j on."""
        if kind.is_adjoint:
            first, span = Int(fn, fn.let(f"udiv i64 {j}, {stride}")), fn.lanes
            order = [lane // stride for lane in range(fn.lanes)]
        else:
            first = j * stride
            span = fn.lanes * stride
            order = [*range(0, fn.lanes * stride, stride)]
        start = first.splat(span)
        shift = field(tap, "shift").word("i32").splat(span)
        columns, limit = start + lane_numbers(start.function) + shift, p.source_columns.splat(span)
        inside = start.function.vector(BOOL, f"icmp ult {columns}, {limit.name}")
        offset = (field(tap, "offset").word("i32") + first) * held.itemsize
        loaded = [(plane + offset).load(held, inside, other) for plane in planes]
        return [Vec(fn, value.shuffle(order).name, held) for value in loaded]

    def is_reached(tap: Int) -> Vec:
        if not kind.is_adjoint or stride == 1:
            return fn.constant(True, BOOL)
        return lane_numbers(fn, stride).equal(field(tap, "phase").element(INT32))

    def some_planes(first: Int) -> None:
        # Planes past the end repeat the last, and so store the same results again.
        planes = [(first + i).at_most(p.count - 1) for i in range(_TOGETHER)]
        sources = [p.source + plane * p.source_step for plane in planes]
        targets = [p.target + plane * p.target_step for plane in planes]
        extras = [p.extra + plane * p.extra_step for plane in planes]

        def weigh(j: Int, tap: Int, *sums: Vec) -> list[Vec]:
            at, reached = field(tap, "index").word("i32") * size, is_reached(tap)
            terms = zip(read(tap, j, sources, dtype), extras, sums, strict=True)
            return [
                select(reached, x.multiply_add((weights + at).element(dtype), total), total)
                for x, weights, total in terms
            ]

        def compare(j: Int, tap: Int, *state: Vec) -> list[Vec]:
            index, results = field(tap, "index").element(INT32), []
            seen = read(tap, j, sources, dtype, -math.inf)
            for x, best, place in zip(seen, state[::2], state[1::2], strict=True):
                wins = ~(x <= best) & best.equal(best)  # the first NaN stays
                results += [select(wins, x, best), select(wins, index, place)]
            return results

        def route(j: Int, tap: Int, *sums: Vec) -> list[Vec]:
            index, reached = field(tap, "index").element(INT32), is_reached(tap)
            terms = zip(
                read(tap, j, sources, dtype), read(tap, j, extras, INT32), sums, strict=True
            )
            return [select(reached & at.equal(index), total + x, total) for x, at, total in terms]

        def one_vector(row: Int, j: Int) -> None:
            taps, at = p.taps + row * p.row_bytes, row * p.columns + j
            outputs, state = targets, zeros
            if kind is Slide.MAXIMUM:
                outputs = [plane for pair in zip(targets, extras, strict=True) for plane in pair]
                state = [fn.constant(-math.inf, dtype), fn.constant(0, INT32)] * _TOGETHER
            if kind is Slide.UNFOLD:
                results: Sequence[Vec] = read(taps, j, sources, dtype)
            else:
                step = {Slide.MAXIMUM: compare, Slide.ROUTE: route}.get(kind, weigh)
                body, end = functools.partial(step, j), taps + p.row_bytes
                results = count_up(end, body, *state, start=taps, step=TAP.itemsize)
            pairs = zip(outputs, results, strict=True)
            stores = [(plane + at * value.dtype.itemsize, value) for plane, value in pairs]
            store_first((p.columns - j).at_most(advance), stores)

        def one_weight(offset: Int) -> None:
            def add_vector(row: Int, j: Int, *sums: Vec) -> list[Vec]:
                seen = read(p.taps + row * p.row_bytes + offset, j, sources, dtype)
                at, mask = (row * p.columns + j) * size, (p.columns - j).mask()
                return [
                    select(mask, x.multiply_add((plane + at).load(dtype, mask), total), total)
                    for x, plane, total in zip(seen, targets, sums, strict=True)
                ]

            def add_row(row: Int, *sums: Vec) -> Sequence[Vec]:
                return count_up(p.columns, functools.partial(add_vector, row), *sums, step=advance)

            sums = count_up(p.rows, add_row, *zeros)
            at = field(p.taps + offset, "index").word("i32") * size
            totals = [
                x.across(Vec.__add__) + (w + at).element(dtype)
                for x, w in zip(sums, extras, strict=True)
            ]
            for weights, total in zip(extras, totals, strict=True):
                Row(fn, dtype, 0, (weights + at).pointer).store(total)

        if kind is Slide.WEIGHTS:
            count_up(p.row_bytes, one_weight, step=TAP.itemsize)
        else:
            count_up(
                p.rows, lambda i: count_up(p.columns, lambda j: one_vector(i, j), step=advance)
            )

    count_up(p.count, some_planes, step=_TOGETHER)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @slide(i64 %record)"), "slide")[0]
