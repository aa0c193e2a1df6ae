"""Sorting and searching. Elements become 64-bit keys, which have the same order for any dtype."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from graphlab.blas import routines
from graphlab.blas.direct import shares
from graphlab.blas.fortran import Array
from graphlab.executor.native import bitonic, functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.scalars import Int, count_up, either, read_record
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.executor.words import Unsupported
from graphlab.ir.dtypes import BYTE, FLOAT16, INT64, DType

_MAX_INSERTED = 24
"""So many places are quicker to keep in order than all are to merge."""
_MAX_NETWORK = (2048, 64)
"""Of 32-bit and 64-bit keys. Longer rows are quicker in NumPy's quicksort, which is vector code."""
_MIN_TASK_ELEMENTS = 4096
_SEARCHES_AT_ONCE = 8
"""Each step of a search waits for its last, so one alone would leave the core idle."""
_PAIR = 16
"""The bytes of a key and its index."""

_SORT_FIELDS = ("rows", "length", "count", "levels", "data", "out", "pairs")
_SEARCH_FIELDS = ("count", "length", "levels", "table", "values", "out")


def record_sort(lib: Recorder, data: Array, out: Array) -> None:
    """Record that each row of `out` gets that of `data` in ascending order."""
    if not _has_work(data, out):
        return
    length = data.shape[-1]
    if length > _MAX_NETWORK[data.itemsize == 8] and data.size >= _MIN_TASK_ELEMENTS:
        raise Unsupported
    kernel = bitonic.kernel(data.dtype)
    data, out = _dense(lib, data).reshape(-1, length), out.reshape(-1, length)
    vectors = -(-length // bitonic.lanes_for(data.dtype))
    sizes, room = (length, vectors, (vectors - 1).bit_length()), (vectors, jit.vector_bytes())
    lib.run_kernels([
        (kernel, len(out[part]), *sizes, data[part], out[part], lib.scratch(room, BYTE))
        for part in _shares(len(data), data.size)
    ])  # fmt: skip


def record_argsort(lib: Recorder, data: Array, out: Array, *, descending: bool) -> None:
    """Record that each row of `out` gets the first indices of the stable order of `data`'s."""
    length, count = data.shape[-1], out.shape[-1]
    if not _has_work(data, out):
        return
    data, out = _dense(lib, data).reshape(-1, length), out.reshape(-1, count)
    inserts = count <= _MAX_INSERTED
    kernel = _sort_kernel(data.dtype, descending=descending, inserts=inserts)
    sizes = length, count, (length - 1).bit_length()
    # Merging reads one pair too many, and a cache line keeps the threads apart.
    room = ((count if inserts else 2 * length) + 4, 2)
    lib.run_kernels([
        (kernel, len(out[part]), *sizes, data[part], out[part], lib.scratch(room, INT64))
        for part in _shares(len(data), data.size)
    ])  # fmt: skip


def record_search(lib: Recorder, table: Array, values: Array, out: Array, *, side: str) -> None:
    """Record that `out` gets the places of the values in a sorted vector."""
    if not _has_work(values, out) or not table.size:
        lib.fill(out, 0)
        return
    dtype, out = np.result_type(table, values), out.reshape(-1)
    table, values = (_dense(lib, x, dtype).reshape(-1) for x in (table, values))
    kernel, sizes = _search_kernel(dtype, side), (len(table), len(table).bit_length())
    lib.run_kernels([
        (kernel, len(out[part]), *sizes, table, values[part], out[part])
        for part in _shares(out.size, out.size)
    ])  # fmt: skip


def _has_work(data: Array, out: Array) -> bool:
    if (data.dtype == FLOAT16 and not jit.converts_float16()) or not out.flags.c_contiguous:
        raise Unsupported
    return bool(out.size)


def _dense(lib: Recorder, x: Array, dtype: DType | None = None) -> Array:
    if x.flags.c_contiguous and (dtype is None or dtype == x.dtype):
        return x
    copy: Array = lib.scratch(x.shape, x.dtype if dtype is None else dtype)
    lib.copy(x, copy)
    return copy


def _shares(items: int, elements: int) -> Sequence[slice]:
    return shares(items, min(items, routines.threads_for(elements // _MIN_TASK_ELEMENTS)))


def _key(address: Int, dtype: DType) -> Vec:
    """Zeros of either sign get the same key, and NaN the largest."""
    x = Row(address.function, dtype, 0, address.pointer).load()
    if dtype == np.uint64:
        return functions.apply("cast", INT64, x) ^ -(2**63)
    if not x.is_float:
        return functions.apply("cast", INT64, x)
    bits = functions.apply("cast", INT64, x.bits()) if x.dtype.itemsize < 8 else x.bits()
    sign, size = bits >> 63, bits & int(np.iinfo(x.bits().dtype).max)
    return select(x.equal(x), (size ^ sign) - sign, 2**63 - 1)


def _lane(number: Int) -> Vec:
    return number.function.splat(number.name, INT64)


def _scalar(vector: Vec) -> Int:
    """An int64 or a condition."""
    return Int(vector.function, vector.function.let(f"extractelement {vector}, i32 0"))


@functools.cache
def _sort_kernel(dtype: DType, *, descending: bool, inserts: bool) -> jit.Address:
    fn = Function(1)
    job = read_record(fn, _SORT_FIELDS)

    def one_row(row: Int) -> None:
        data, out = job.data + row * job.length * dtype.itemsize, job.out + row * job.count * 8

        def take(i: Int) -> None:
            key = _key(data + i * dtype.itemsize, dtype)
            key = ~key if descending else key
            if inserts:
                _insert(job, key, i)
            else:
                _store_pair(job.pairs + i * _PAIR, key, _lane(i))

        count_up(job.length, take)
        pairs = job.pairs if inserts else _merge_sort(job)
        count_up(job.count, lambda k: (out + k * 8).store((pairs + k * _PAIR + 8).load(INT64)))

    count_up(job.rows, one_row)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @sort(i64 %record)"), "sort")[0]


def _load_pair(address: Int) -> list[Vec]:
    return [address.load(INT64), (address + 8).load(INT64)]


def _store_pair(address: Int, key: Vec, index: Vec) -> None:
    address.store(key)
    (address + 8).store(index)


def _insert(job: SimpleNamespace, key: Vec, i: Int) -> None:
    """Put element i among the best so far, unless they are enough and it beats none."""

    def pass_along(place: Int, *carried: Vec) -> list[Vec]:
        held = _load_pair(address := job.pairs + place * _PAIR)
        moves = (key < held[0]) | _lane(place).equal(_lane(i))
        _store_pair(address, *(select(moves, a, b) for a, b in zip(carried, held, strict=True)))
        return [select(moves, b, a) for a, b in zip(carried, held, strict=True)]

    worst = (job.pairs + (job.count - 1) * _PAIR).load(INT64)
    is_beaten = (_lane(i) >= _lane(job.count)) & (key >= worst)
    places = (i + 1).at_most(job.count)
    either(_scalar(is_beaten), lambda: None, lambda: count_up(places, pass_along, key, _lane(i)))


def _merge_sort(job: SimpleNamespace) -> Int:
    """Merge ever longer runs from one half of the pairs to the other. Gives the sorted half."""
    length, fn = job.length, job.length.function

    def one_level(level: Int, *halves: Vec) -> Sequence[Vec]:
        source, target = map(_scalar, halves)
        width = Int(fn, "1") << level

        def two_runs(start: Int) -> None:
            middle, end = (start + width).at_most(length), (start + width * 2).at_most(length)

            def one_pair(place: Int, right: Vec) -> list[Vec]:
                left = _lane(place + middle) - right
                a, b = ((source + _scalar(at) * _PAIR).load(INT64) for at in (left, right))
                # Arithmetic in place of a choice, which would become a branch that often misses.
                wins = (right < _lane(end)) & ((left >= _lane(middle)) | (b < a))
                step = wins.convert("zext", INT64)
                chosen = _scalar(left + step * (right - left))
                _store_pair(target + place * _PAIR, *_load_pair(source + chosen * _PAIR))
                return [right + step]

            count_up(end, one_pair, _lane(middle), start=start)

        count_up(length, two_runs, step=width * 2)
        return halves[::-1]

    halves = _lane(job.pairs), _lane(job.pairs + length * _PAIR)
    return _scalar(count_up(job.levels, one_level, *halves)[0])


@functools.cache
def _search_kernel(dtype: DType, side: str) -> jit.Address:
    fn, size = Function(1), dtype.itemsize
    job = read_record(fn, _SEARCH_FIELDS)

    def read(address: Int) -> Vec:
        return address.load(dtype) if dtype.char in "fd" else _key(address, dtype)

    def is_before(found: Vec, value: Vec) -> Vec:
        """NaN comes last."""
        if side == "left":
            return ~(found >= value) & found.equal(found)
        return (found <= value) | ~value.equal(value)

    def some_values(first: Int) -> None:
        at = [(first + n).at_most(job.count - 1) for n in range(_SEARCHES_AT_ONCE)]
        values = [read(job.values + i * size) for i in at]

        def halve(_: Int, left: Vec, *passed: Vec) -> list[Vec]:
            """A place is one of `left` from `passed` on, which are still at least two."""
            half = left >> 1
            found = [read(job.table + _scalar(count + half - 1) * size) for count in passed]
            steps = [x.convert("sext", INT64) & half for x in map(is_before, found, values)]
            return [left - half, *(a + b for a, b in zip(passed, steps, strict=True))]

        length = _lane(job.length + 1)
        _, *places = count_up(job.levels, halve, length, *[length.like(0)] * len(at))
        for i, place in zip(at, places, strict=True):
            (job.out + i * 8).store(place)

    count_up(job.count, some_values, step=_SEARCHES_AT_ONCE)
    fn.do("ret i64 0")
    return jit.define(fn.module("i64 @search(i64 %record)"), "search")[0]
