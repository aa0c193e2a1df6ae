"""A nest as an LLVM function, with one item of the batch in each SIMD lane.

The function takes a record of 64-bit words: its own address, the number of items, a workspace, a
byte for each item's `REDO`, a word to set if any of those is, and then for each operand its
address, the bytes from item to item, and the kernels that move it into the lanes and out of them.
A `Locate` that fails leaves the index in the place of the bytes for `REDO`, and in the next word
its own number plus the item's times how many there are. An endless loop now and then calls the
function whose address follows the operands, and leaves `INTERRUPTED` in that word if it fails.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from graphlab._tuples import NamedTuple
from graphlab.blas.library import aligned
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Row
from graphlab.executor.native.scalars import Int, either
from graphlab.executor.native.vector import Function, Vec, scalar_type
from graphlab.ir import nests
from graphlab.ir.dtypes import BOOL, BYTE, DType
from graphlab.ir.nests import (
    ENDLESS,
    REDO,
    For,
    Index,
    Let,
    Load,
    Locate,
    Nest,
    Number,
    Role,
    Statement,
    Store,
)

MOVED_IN = (Role.INPUT, Role.UPDATE)
MOVED_OUT = (Role.OUTPUT, Role.UPDATE)


_UNROLLED = 128
"""The statements that a loop may grow to. LLVM takes about 50 us for each."""
_UNROLLED_ALONE = 256

FAILURE, _FIRST_OPERAND, INTERRUPTED = 3, 5, -1

_TURNS_BETWEEN_CALLS = 1 << 18


class Kernel(NamedTuple):
    address: jit.Address
    workspace_bytes: int
    locates: list[Locate]


def lanes_for(nest: Nest, batch: int) -> int:
    """A register's worth of the widest operand, or a single lane for a single item."""
    return jit.vector_bytes() // _widest(nest) if batch > 1 else 1


def _widest(nest: Nest) -> int:
    return max(4, *(nest.arrays[number].dtype.itemsize for number in nest.operands))


@functools.lru_cache(maxsize=128)
def nest_kernel(nest: Nest, lanes: int) -> Kernel:
    printer = _Printer(nest, lanes)
    (address,) = jit.define(printer.module(), "nest")
    return Kernel(address, printer.workspace_bytes, printer.locates)


def _word(operand: int) -> int:
    return _FIRST_OPERAND + 4 * (operand - 1)


class _Printer:
    """A local array whose indices are all constant becomes registers. Any other is a row of
    vectors in the workspace, as are the operands unless there is just one lane."""

    def __init__(self, nest: Nest, lanes: int) -> None:
        self.nest, self.fn = nest, Function(lanes)
        self.body = nests.unroll(nest.body, _UNROLLED if lanes > 1 else _UNROLLED_ALONE)
        self.workspace_bytes, self._flag_type = 0, np.dtype(f"i{_widest(nest)}")
        self.locates = list(
            dict.fromkeys(x for x in nests.statements(self.body) if isinstance(x, Locate))
        )
        self._indexed = {array for array, index in nests.accesses(self.body) if index.terms}
        written = [x for x in nests.statements(self.body) if isinstance(x, Store)]
        self._carried = {x.array for x in written if nest.arrays[x.array].role is Role.CARRIED}
        self._carried -= self._indexed
        self._values: dict[int, Vec] = {}
        self._counters: dict[int, str] = {}
        self._bases: dict[int, str] = {}
        self._slots: dict[tuple[int, int], str] = {}
        self._free: dict[int, list[str]] = defaultdict(list)
        self._prologue: list[str] = []
        # What the current basic block has already computed:
        self._elements: dict[int, dict[Index, Vec]] = defaultdict(dict)
        self._rows: dict[tuple[int, object], str] = {}

    def module(self) -> str:
        fn, nest = self.fn, self.nest
        count = self.fn.read(1)
        self._workspace = self.fn.read(2, "ptr")
        self._turns = fn.let("alloca i64")
        fn.do(f"store i64 0, ptr {self._turns}")
        self._carry(inwards=True)
        fn.do("br label %items")
        fn.begin("items")
        fn.do("%item = phi i64 [0, %entry], [%next_item, %next]")
        self._last = fn.let(f"sub i64 {fn.let(f'sub i64 {count}, 1')}, %item")

        for statement, first_used, last_used in nests.lifetimes(self.body):
            for array in first_used:
                self._open(array)
            self._run([statement])
            for array in last_used:
                self._close(array)
        if nest.fallible:
            self._report()

        fn.do("br label %next")
        fn.begin("next")
        fn.repeat_while("item", fn.lanes, count, "items", "done")
        self._carry(inwards=False)
        fn.do("ret i64 0")
        fn.lines[:0] = self._prologue
        return fn.module("i64 @nest(ptr %record)")

    def _carry(self, *, inwards: bool) -> None:
        """Move the states that stay in registers from item to item."""
        fn = self.fn
        for number, index in dict.fromkeys(nests.accesses(self.body)):
            if number in self._carried:
                dtype, start = self.nest.arrays[number].dtype, fn.read(_word(number), "ptr")
                memory = Row(fn, dtype, 0, fn.moved(start, index.constant * dtype.itemsize))
                self._forget()
                if inwards:
                    self._store(number, index, memory.load())
                else:
                    memory.store(self._load(number, index))
        self._forget()

    def _operand(self, number: int) -> tuple[int, str, str]:
        """Its first word, the address of the first item in hand, and the stride."""
        word = _word(number)
        start, stride = self.fn.read(word, "ptr"), self.fn.read(word + 1)
        return word, self.fn.moved(start, "%item", stride), stride

    def _in_lanes(self, number: int) -> bool:
        role = self.nest.arrays[number].role
        is_own = role is Role.LOCAL or number in self._carried
        return is_own or (self.fn.lanes > 1 and role in (*MOVED_IN, *MOVED_OUT))

    def _in_registers(self, number: int) -> bool:
        is_own = self.nest.arrays[number].role is Role.LOCAL or number in self._carried
        return is_own and number not in self._indexed

    def _bytes(self, number: int) -> int:
        array, lanes = self.nest.arrays[number], self.fn.lanes
        return aligned(-(-array.size // lanes) * lanes * lanes * self._stored(number).itemsize)

    def _open(self, number: int) -> None:
        fn, array = self.fn, self.nest.arrays[number]
        if self._in_registers(number):
            self._bases[number] = ""
        elif array.role is Role.CONSTANT:
            self._bases[number] = name = f"@constant{number}"
            numbers = np.frombuffer(array.data, array.dtype).astype(self._stored(number))
            data = (-numbers if array.dtype == BOOL else numbers).tobytes()
            text = "".join(f"\\{byte:02x}" for byte in data)
            fn.declarations.add(f'{name} = private constant [{len(data)} x i8] c"{text}"')
        elif not self._in_lanes(number):
            self._bases[number] = self._operand(number)[1]
        else:
            if free := self._free[size := self._bytes(number)]:
                self._bases[number] = free.pop()
            else:
                self._bases[number] = fn.moved(self._workspace, self.workspace_bytes)
                self.workspace_bytes += size
            if array.role in MOVED_IN:
                self._move(number, inwards=True)

    def _close(self, number: int) -> None:
        if self._in_lanes(number) and not self._in_registers(number):
            if self.nest.arrays[number].role in MOVED_OUT:
                self._move(number, inwards=False)
            self._free[self._bytes(number)].append(self._bases[number])

    def _move(self, number: int, *, inwards: bool) -> None:
        word, items, stride = self._operand(number)
        mover = self.fn.read(word + (2 if inwards else 3), "ptr")
        size = self.nest.arrays[number].size
        sizes = f"i64 {stride}, i64 {self._last}, i64 {size}"
        first, lanes = (
            self.fn.let(f"ptrtoint ptr {x} to i64") for x in (items, self._bases[number])
        )
        self.fn.do(f"call void {mover}(i64 {first}, {sizes}, i64 {lanes})")
        self._forget()  # the call takes the registers

    def _report(self) -> None:
        fn, redo = self.fn, self._load(REDO, Index(0))
        address = fn.moved(fn.read(3, "ptr"), "%item")
        fn.do(f"store {redo.convert('zext', BYTE)}, ptr {address}, align 1")

        def alarm() -> list[Vec]:
            fn.do(f"store i64 1, ptr {fn.read(4, 'ptr')}")
            return []

        fn.branch((~redo).all(), list, alarm)

    def _run(self, body: Sequence[Statement]) -> None:
        values = self._values
        for statement in body:
            match statement:
                case Let(name, function, dtype, operands):
                    values[name] = functions.apply(function, dtype, *(values[n] for n in operands))
                case Number(name, dtype, data):
                    values[name] = self.fn.constant(np.frombuffer(data, dtype)[0], dtype)
                case Load(name, array, index):
                    values[name] = self._load(array, index)
                case Store(array, index, value):
                    self._store(array, index, values[value])
                case Locate():
                    self._locate(statement)
                case For():
                    self._loop(statement)

    def _locate(self, locate: Locate) -> None:
        fn, (counter, value, size, _) = self.fn, locate
        index = Int(fn, fn.let(f"extractelement {self._values[value]}, i32 0"))
        place = self._counters[counter] = str((index < 0).choose(index + size, index))
        inside, outside = fn.fresh("block"), fn.fresh("block")
        fn.do(f"br i1 {fn.let(f'icmp ult i64 {place}, {size}')}, label %{inside}, label %{outside}")
        fn.begin(outside)
        code = Int(fn, "%item") * len(self.locates) + self.locates.index(locate)
        for word, found in enumerate((index, code), FAILURE):
            fn.do(f"store i64 {found}, ptr {fn.word(word)}")
        fn.do("ret i64 1")
        fn.begin(inside)
        # The turns of an unrolled loop use the same counter.
        self._rows.clear()
        for known in self._elements.values():
            for stale in [at for at in known if counter in dict(at.terms)]:
                del known[stale]

    def _loop(self, loop: For) -> None:
        fn = self.fn
        start, stop = self._integer(loop.start), self._integer(loop.stop)
        test, body, latch, after = (fn.fresh("loop") for _ in range(4))
        counter, following, before = fn.fresh(), fn.fresh(), fn.block
        fn.do(f"br label %{test}")
        fn.begin(test)
        self._forget()
        fn.do(f"{counter} = phi i64 [{start}, %{before}], [{following}, %{latch}]")
        more = fn.let(f"icmp slt i64 {counter}, {stop}")
        if loop.done is not None:
            more = fn.let(f"select i1 {self._load(loop.done, Index(0)).all()}, i1 false, i1 {more}")
        fn.do(f"br i1 {more}, label %{body}, label %{after}")
        fn.begin(body)
        self._counters[loop.counter] = counter
        self._run(loop.body)
        if loop.stop == Index(ENDLESS):
            self._allow_signals()
        fn.do(f"br label %{latch}")
        fn.begin(latch)
        fn.do(f"{following} = add nsw i64 {counter}, 1")
        fn.do(f"br label %{test}")
        fn.begin(after)
        self._forget()

    def _allow_signals(self) -> None:
        fn = self.fn
        turns = Int(fn, fn.let(f"load i64, ptr {self._turns}")) + 1
        fn.do(f"store i64 {turns}, ptr {self._turns}")

        def stop() -> None:
            fn.do(f"store i64 {INTERRUPTED}, ptr {fn.word(FAILURE + 1)}")
            fn.do("ret i64 1")
            fn.begin(fn.fresh("unreachable"))

        def call() -> None:
            python = fn.read(_word(len(self.nest.operands) + 1), "ptr")
            either(Int(fn, fn.let(f"call i64 {python}(ptr %record)")).equal(0), lambda: None, stop)

        either(Int(fn, "0") < (turns & _TURNS_BETWEEN_CALLS - 1), lambda: None, call)

    def _forget(self) -> None:
        self._elements.clear()
        self._rows.clear()

    def _integer(self, index: Index) -> str:
        total = str(index.constant)
        for counter, factor in index.terms:
            term = self._counters[counter]
            term = term if factor == 1 else self.fn.let(f"mul nsw i64 {term}, {factor}")
            total = term if total == "0" else self.fn.let(f"add nsw i64 {total}, {term}")
        return total

    def _load(self, number: int, index: Index) -> Vec:
        fn, array, known = self.fn, self.nest.arrays[number], self._elements[number]
        if array.role is Role.CONSTANT and not index.terms:
            return fn.constant(np.frombuffer(array.data, array.dtype)[index.constant], array.dtype)
        if index not in known:
            stored, address = self._stored(number), self._address(number, index)
            if self._in_lanes(number) or fn.lanes == 1:
                value = fn.vector(stored, f"load {fn.vector_type(stored)}, ptr {address}, align 1")
            else:
                value = fn.splat(
                    fn.let(f"load {scalar_type(stored)}, ptr {address}, align 1"), stored
                )
            if stored != array.dtype:
                value = value < 0 if stored.kind == "i" else value.not_equal(0)
            known[index] = value
        return known[index]

    def _store(self, number: int, index: Index, value: Vec) -> None:
        known = self._elements[number]
        if known and number in self._indexed:
            self._elements[number] = known = {
                i: x for i, x in known.items() if i.terms == index.terms
            }
        known[index], stored = value, self._stored(number)
        if stored != value.dtype:
            value = value.convert("sext" if stored.kind == "i" else "zext", stored)
        # See `Row.store`.
        store = "store volatile" if self.fn.lanes > 1 and number in self._indexed else "store"
        self.fn.do(f"{store} {value}, ptr {self._address(number, index)}, align 1")

    def _stored(self, number: int) -> DType:
        """The nest's own flags fill their lanes, as comparisons leave them."""
        role, dtype = self.nest.arrays[number][:2]
        if dtype == BOOL and self.fn.lanes > 1 and role in (Role.LOCAL, Role.CONSTANT):
            return self._flag_type
        return BYTE if dtype == BOOL and not self._in_registers(number) else dtype

    def _address(self, number: int, index: Index) -> str:
        fn, stored = self.fn, self._stored(number)
        kind = fn.vector_type(stored) if self._in_lanes(number) else scalar_type(stored)
        if self._in_registers(number):
            if (slot := (number, index.constant)) not in self._slots:
                self._slots[slot] = fn.fresh("%slot")
                self._prologue.append(f"{self._slots[slot]} = alloca {kind}")
            return self._slots[slot]
        row = self._bases[number]
        if index.terms:
            if (key := (number, index.terms)) not in self._rows:
                offset = self._integer(Index(0, index.terms))
                self._rows[key] = fn.let(f"getelementptr {kind}, ptr {row}, i64 {offset}")
            row = self._rows[key]
        return (
            fn.let(f"getelementptr {kind}, ptr {row}, i64 {index.constant}")
            if index.constant
            else row
        )
