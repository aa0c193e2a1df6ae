"""A loop body as a vectorised LLVM function over rows and columns.

The function takes a record of 64-bit words: its own address, the numbers of rows and columns,
(address, row stride, column stride) in bytes for each array, and then the parameters. Sizes are
never constants, so a new size compiles nothing.
"""

from __future__ import annotations

import enum
import functools
from dataclasses import dataclass

import numpy as np

from graphlab.executor.native import functions, jit
from graphlab.executor.native.vector import Function, Vec, scalar_type, select
from graphlab.ir.dtypes import BOOL, FLOAT16, FLOAT32, INT64, DType
from graphlab.ir.loops import Loop, identity

_BYTE = np.dtype(np.uint8)
_INT32 = np.dtype(np.int32)


class Access(enum.IntEnum):
    """How an array moves from one column to the next."""

    BROADCAST = 0
    CONTIGUOUS = 1
    STRIDED = 2


@functools.cache
def kernel_address(loop: Loop, accesses: tuple[Access, ...]) -> int:
    """The compiled kernel. Each distinct one is compiled once."""
    return jit.load(kernel_source(loop, accesses, jit.vector_bytes()), "loop")[0]


@dataclass
class _Array:
    """One row of an array, or a parameter. `mask` is None for a whole vector."""

    fn: Function
    dtype: DType
    access: Access
    address: str
    stride: str = ""

    def __post_init__(self) -> None:
        self.stored = _BYTE if self.dtype == BOOL else self.dtype

    def load(self, column: str = "", mask: Vec | None = None) -> Vec:
        fn, stored, kind = self.fn, self.stored, self.fn.vector_type(self.stored)
        if self.access is Access.BROADCAST:
            element = fn.let(f"load {scalar_type(stored)}, ptr {self.address}, align 1")
            value = fn.splat(element, stored)
        elif self.access is Access.CONTIGUOUS and mask is None:
            value = fn.vector(stored, f"load {kind}, ptr {self._at(column)}, align 1")
        else:
            name, where = self._masked("load", "gather", column, mask)
            value = fn.vector(stored, fn.call(kind, name, *where, (kind, "zeroinitializer")))
        if self.dtype == BOOL:
            return value.not_equal(0)
        return value.convert("fpext", FLOAT32) if stored == FLOAT16 else value

    def store(self, value: Vec, column: str = "", mask: Vec | None = None) -> None:
        fn = self.fn
        if value.dtype != self.stored:
            value = value.convert("zext" if self.dtype == BOOL else "fptrunc", self.stored)
        if self.access is Access.BROADCAST:
            element = fn.let(f"extractelement {value}, i32 0")
            fn.do(f"store {scalar_type(self.stored)} {element}, ptr {self.address}, align 1")
        elif self.access is Access.CONTIGUOUS and mask is None:
            fn.do(f"store {value}, ptr {self._at(column)}, align 1")
        else:
            name, where = self._masked("store", "scatter", column, mask)
            fn.do(fn.call("void", name, (value.type, value.name), *where))

    def _at(self, column: str) -> str:
        element = scalar_type(self.stored)
        return self.fn.let(f"getelementptr {element}, ptr {self.address}, i64 {column}")

    def _masked(
        self, contiguous: str, strided: str, column: str, mask: Vec | None
    ) -> tuple[str, list[tuple[str, str]]]:
        fn, suffix = self.fn, self.fn.suffix(self.stored)
        if self.access is Access.CONTIGUOUS:
            name, pointer = f"{contiguous}.{suffix}.p0", ("ptr", self._at(column))
        else:
            skipped = fn.let(f"mul i64 {column}, {self.stride}")
            start = fn.let(f"getelementptr i8, ptr {self.address}, i64 {skipped}")
            offsets = _lane_numbers(fn, INT64) * fn.splat(self.stride, INT64)
            name = f"{strided}.{suffix}.v{fn.lanes}p0"
            pointer = (f"<{fn.lanes} x ptr>", fn.let(f"getelementptr i8, ptr {start}, {offsets}"))
        mask = fn.constant(True, BOOL) if mask is None else mask
        return f"llvm.masked.{name}", [pointer, ("i32", "1"), (mask.type, mask.name)]


def _lane_numbers(fn: Function, dtype: DType) -> Vec:
    lanes = ", ".join(f"{scalar_type(dtype)} {lane}" for lane in range(fn.lanes))
    return Vec(fn, f"<{lanes}>", dtype)


def kernel_source(loop: Loop, accesses: tuple[Access, ...], vector_bytes: int) -> str:
    """The function's text.

    The body appears once: only its loads and stores have a second, masked form for the end of a
    row. All loads come before all stores, so an output may be an input's buffer.
    """
    fn = Function(_lanes(loop, vector_bytes))

    def word(index: int) -> str:
        return fn.let(f"getelementptr i64, ptr %record, i64 {index}")

    rows, columns = (fn.let(f"load i64, ptr {word(index)}") for index in (1, 2))
    layouts = [
        [
            fn.let(f"load {t}, ptr {word(3 + 3 * k + i)}")
            for i, t in enumerate(("ptr", "i64", "i64"))
        ]
        for k in range(len(accesses))
    ]
    values: dict[int, Vec] = {}
    for index, (function, dtype, operands) in enumerate(loop.instructions):
        if function == "parameter":
            address = word(3 + 3 * len(accesses) + operands[0])
            values[index] = _Array(fn, dtype, Access.BROADCAST, address).load()
    fn.do("br label %row")

    fn.begin("row")
    fn.do("%i = phi i64 [0, %entry], [%next_i, %row_end]")
    arrays = []
    for dtype, access, (first, down, across) in zip(
        loop.array_dtypes, accesses, layouts, strict=True
    ):
        address = fn.let(f"getelementptr i8, ptr {first}, i64 {fn.let(f'mul i64 %i, {down}')}")
        arrays.append(_Array(fn, dtype, access, address, across))
    loads = {
        n: arrays[i.operands[0]] for n, i in enumerate(loop.instructions) if i.function == "load"
    }
    values |= {n: array.load() for n, array in loads.items() if array.access is Access.BROADCAST}
    _compute_available(loop, values)  # whatever is the same along the row
    writes = list(zip(loop.writes, arrays[len(loads) :], strict=True))
    before = fn.block
    fn.do("br label %column")

    fn.begin("column")
    fn.do(f"%j = phi i64 [0, %{before}], [%next_j, %column_end]")
    totals = []
    for n, ((value, combine), array) in enumerate(writes):
        if combine and array.access is Access.BROADCAST:
            held = FLOAT32 if array.dtype == FLOAT16 else array.dtype
            start = fn.constant(identity(combine, held), held)
            phi = f"phi {start.type} [{start.name}, %{before}], [%total{n}, %column_end]"
            totals.append((f"%total{n}", fn.vector(held, phi), start, value, combine, array))
    left = fn.let(f"sub i64 {columns}, %j")
    whole = fn.let(f"icmp sge i64 {left}, {fn.lanes}")

    def tail_mask() -> Vec:
        return _lane_numbers(fn, _INT32) < fn.splat(fn.let(f"trunc i64 {left} to i32"), _INT32)

    moving = {n: array for n, array in loads.items() if n not in values}

    def load_all(mask: Vec | None) -> list[Vec]:
        return [array.load("%j", mask) for array in moving.values()]

    loaded = fn.branch(whole, lambda: load_all(None), lambda: load_all(tail_mask()))
    values |= zip(moving, loaded, strict=True)
    _compute_available(loop, values)

    def store_all(mask: Vec | None) -> list[Vec]:
        for (index, combine), array in writes:
            if array.access is not Access.BROADCAST:
                array.store(_combined(combine, array, values[index], "%j", mask), "%j", mask)
        return [
            values[index] if mask is None else select(mask, values[index], start)
            for _, _, start, index, *_ in totals
        ]

    terms = fn.branch(whole, lambda: store_all(None), lambda: store_all(tail_mask()))
    fn.do("br label %column_end")

    fn.begin("column_end")
    for (name, total, _, _, combine, _), term in zip(totals, terms, strict=True):
        fn.do(f"{name} = freeze {functions.apply(combine, total.dtype, total, term)}")
    fn.do(f"%next_j = add i64 %j, {fn.lanes}")
    fn.do(f"br i1 {fn.let(f'icmp slt i64 %next_j, {columns}')}, label %column, label %row_end")

    fn.begin("row_end")
    for name, total, _, _, combine, array in totals:
        array.store(_combined(combine, array, _across_lanes(combine, Vec(fn, name, total.dtype))))
    fn.do("%next_i = add i64 %i, 1")
    fn.do(f"br i1 {fn.let(f'icmp slt i64 %next_i, {rows}')}, label %row, label %done")
    fn.begin("done")
    fn.do("ret i64 0")
    return fn.module("i64 @loop(ptr %record)")


def _lanes(loop: Loop, vector_bytes: int) -> int:
    """A register's worth of the widest type in the body, not counting sums' wider totals."""
    reduced = {write.value for write in loop.writes if write.combine}
    body = (i for n, i in enumerate(loop.instructions) if n not in reduced or i.function != "cast")
    return vector_bytes // max(4, *(instruction.dtype.itemsize for instruction in body))


def _compute_available(loop: Loop, values: dict[int, Vec]) -> None:
    for index, (function, dtype, operands) in enumerate(loop.instructions):
        if index not in values and function != "load" and all(n in values for n in operands):
            values[index] = functions.apply(function, dtype, *(values[n] for n in operands))


def _combined(
    combine: str | None, array: _Array, value: Vec, column: str = "", mask: Vec | None = None
) -> Vec:
    if combine is None:
        return value
    return functions.apply(combine, array.dtype, array.load(column, mask), value)


def _across_lanes(combine: str, total: Vec) -> Vec:
    lanes = distance = total.function.lanes
    while distance := distance // 2:
        partner = total.shuffle([lane ^ distance for lane in range(lanes)])
        total = functions.apply(combine, total.dtype, total, partner)
    return total
