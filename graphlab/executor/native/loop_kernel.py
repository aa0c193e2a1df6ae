"""A loop body as a vectorised LLVM function over rows and columns.

The function takes a record of 64-bit words: its own address, the numbers of rows and columns,
(address, row stride, column stride) in bytes for each array, and then the parameters. A new size
compiles nothing, unless it calls for another `Form`, as that of a short row does. The row stride
of a transposed array is known, and gives its place to the address of the transposer.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Container
from dataclasses import dataclass

from graphlab._tuples import NamedTuple
from graphlab.executor.native import functions, jit
from graphlab.executor.native.access import Access, Register, Row
from graphlab.executor.native.scalars import Int
from graphlab.executor.native.stages import STRIP_VECTORS, Stage, stages
from graphlab.executor.native.transposition import transposed_row
from graphlab.executor.native.vector import Function, Vec, select
from graphlab.ir.dtypes import FLOAT16, FLOAT32, DType
from graphlab.ir.loops import Loop, identity

_PREFETCH_COLUMNS = 512
"""How far ahead to fetch. The CPU's own prefetcher stops at the end of each page."""


class Form(NamedTuple):
    """What a kernel is specialised for. It works on `vectors` registers' worth at once, or
    with 0 on single elements.

    LLVM's time goes by loops and branches, so a kernel has only those that it needs. With a `rank`
    of 1 it covers one row, and with 0 one element. Unless it is `ragged`, its rows are whole
    vectors. If it is also `masked`, it treats every vector like the end of a row.
    If it is `staged`, it has a loop for each of its `stages`.
    """

    accesses: tuple[Access, ...]
    masked: bool = False
    vectors: int = 1
    prefetched: tuple[bool, ...] = ()
    rank: int = 2
    ragged: bool = True
    staged: bool = False
    columns: int = 0
    """If not 0, each row has just so many, and is one vector of that length."""
    held: tuple[int, ...] = ()
    """The arrays that all such rows combine into, whose totals stay in registers meanwhile."""


_kernels: dict[tuple[Loop, Form], jit.Address] = {}


def kernel_address(loop: Loop, form: Form) -> jit.Address:
    """A kernel of this form, or one that is compiled already and covers more sizes."""
    for rank, ragged in itertools.product(range(form.rank, 3), (form.ragged, True)):
        if address := _kernels.get((loop, form._replace(rank=rank, ragged=ragged))):
            return address
    (address,) = jit.define(kernel_source(loop, form, jit.vector_bytes()), "loop")
    return _kernels.setdefault((loop, form), address)


def kernel_source(loop: Loop, form: Form, vector_bytes: int) -> str:
    """The function's text.

    The body appears once: only its loads and stores have a second, masked form for the end of a
    row. All loads come before all stores, so an output may be an input's buffer.
    """
    # LLVM takes a vector apart between blocks, unless its length is a power of two.
    lanes = form.columns or lane_count(loop, vector_bytes) * form.vectors
    fn = Function(1 << (lanes - 1).bit_length() if form.rank and lanes else 1)
    exact = fn.with_lanes(lanes) if form.columns else fn
    rows, columns, end = fn.read(1), fn.read(2), 3 + 3 * len(form.accesses)
    layouts = [(fn.read(at, "ptr"), fn.read(at + 1), fn.read(at + 2)) for at in range(3, end, 3)]
    parameters: dict[int, Vec] = {}
    for index, (function, dtype, operands) in enumerate(loop.instructions):
        if function == "parameter":
            parameters[index] = Row(fn, dtype, 0, fn.word(end + operands[0])).load()
    ahead = {
        k: _prefetch_distance(fn, columns, *layouts[k][1:])
        for k, wanted in enumerate(form.prefetched)
        if wanted
    }
    dtypes, held = loop.array_dtypes, {}
    combines = {k: loop.writes[k - len(dtypes)].combine or "" for k in form.held}
    for k, combine in combines.items():
        held[k] = Register(fn, dtypes[k], 1, "")
        held[k].store(_identity(fn, combine, dtypes[k]))
    i = _begin_loop(fn, "row") if form.rank == 2 else "0"
    arrays: list[Row] = []
    for dtype, access, (first, down, across) in zip(dtypes, form.accesses, layouts, strict=True):
        address = fn.moved(first, i, dtype.itemsize if access == "transposed" else down)
        row = Row(exact, dtype, access, address, across)
        if access == "transposed":
            row = transposed_row(row, fn.let(f"inttoptr i64 {down} to ptr"), i, rows, columns)
        arrays.append(held.get(len(arrays), row))
    for k in loop.offsets:  # which are the same along a row
        offset = fn.let(f"load i64, ptr {arrays[k].address}")
        arrays[k - 1].address = fn.moved(arrays[k - 1].address, offset)
    _RowPrinter(loop, form, Int(fn, columns), arrays, ahead, parameters).print()
    if form.rank == 2:
        _end_loop(fn, "row", 1, rows)
    for k, combine in combines.items():
        first, _, across = layouts[k]
        _add_total(Row(exact, dtypes[k], form.accesses[k], first, across), combine, held[k].load())
    fn.do("ret i64 0")
    return fn.module("i64 @loop(ptr %record)")


@dataclass(eq=False, repr=False)
class _RowPrinter:
    """The loops over the columns of one row. `steady` has what is the same for all of them."""

    loop: Loop
    form: Form
    columns: Int
    arrays: list[Row]
    ahead: dict[int, str]
    steady: dict[int, Vec]

    def __post_init__(self) -> None:
        self.fn = self.columns.function
        numbered = enumerate(self.loop.instructions)
        self._loads = {n: self.arrays[i.operands[0]] for n, i in numbered if i.function == "load"}
        self._kept: dict[int, Row] = {}

    def print(self) -> None:
        fn, loop = self.fn, self.loop
        self.steady |= {n: x.load().resized(fn) for n, x in self._loads.items() if x.access == 0}
        _compute(loop, self.steady, range(len(loop.instructions)))
        *early, last = stages(loop, self.steady, split=self.form.staged)
        if not early:
            self._write(last, "0", self.columns.name)
            return
        width, start = STRIP_VECTORS * fn.lanes // self.form.vectors, _begin_loop(fn, "strip")
        stop = (Int(fn, start) + width).at_most(self.columns).name
        for n in sorted({n for stage in (*early, last) for n in stage.reads}):
            dtype = loop.instructions[n].dtype
            fn.lines.insert(0, f"%kept{n} = alloca [{width * dtype.itemsize} x i8], align 64")
            self._kept[n] = Row(fn, dtype, 1, fn.moved(f"%kept{n}", start, -dtype.itemsize))
        for number, stage in enumerate(early):
            self._run(stage, _begin_loop(fn, f"stage{number}", start))
            _end_loop(fn, f"stage{number}", fn.lanes, stop)
        self._write(last, start, stop)
        _end_loop(fn, "strip", width, self.columns.name)

    def _run(self, stage: Stage, j: str) -> dict[int, Vec]:
        while self.ahead:  # only in the first stage
            k, distance = self.ahead.popitem()
            self.arrays[k].prefetch(j, distance)
        values = self.steady | {n: self._kept[n].load(j) for n in stage.reads}
        if loads := {n: array for n, array in self._loads.items() if n in stage.runs}:
            loaded = self._whole_or_tail(j, lambda mask: [x.load(j, mask) for x in loads.values()])
            values |= {n: x.resized(self.fn) for n, x in zip(loads, loaded, strict=True)}
        _compute(self.loop, values, stage.runs)
        for n, strip in self._kept.items():
            if n in stage.runs:
                strip.store(values[n], j)
        return values

    def _write(self, stage: Stage, first: str, stop: str) -> None:
        fn, before = self.fn, self.fn.block
        writes = list(zip(self.loop.writes, self.arrays[len(self._loads) :], strict=True))
        loops = self.form.rank and not self.form.columns
        j = _begin_loop(fn, "column", first) if loops else "0"
        totals = []
        for n, ((value, combine), array) in enumerate(writes):
            if combine and array.access == 0:
                start = _identity(fn, combine, array.dtype)
                phi = f"phi {start.type} [{start.name}, %{before}], [%total{n}, %column_end]"
                total = fn.vector(start.dtype, phi) if loops else None
                totals.append((f"%total{n}", total, start, value, combine, array))
        values = self._run(stage, j)

        def store_all(mask: Vec | None) -> list[Vec]:
            for (index, combine), array in writes:
                if array.access != 0:
                    _store(array, combine, values[index].resized(array.fn), j, mask)
            return [
                values[index] if mask is None else select(mask, values[index], start)
                for _, _, start, index, *_ in totals
            ]

        terms = self._whole_or_tail(j, store_all)
        for (name, total, _, _, combine, _), term in zip(totals, terms, strict=True):
            so_far = functions.apply(combine, total.dtype, term, total) if total else term
            fn.do(f"{name} = freeze {so_far}")
        if loops:
            _end_loop(fn, "column", fn.lanes, stop)
        for name, _, start, _, combine, array in totals:
            _add_total(array, combine, Vec(fn, name, start.dtype))

    def _whole_or_tail(self, j: str, move: Callable[[Vec | None], list[Vec]]) -> list[Vec]:
        if not (self.form.ragged and self.form.rank):
            return move(None)
        fn, left = self.fn, self.columns - Int(self.fn, j)
        if self.form.masked:
            return move(left.mask())
        whole = fn.let(f"icmp sge i64 {left}, {fn.lanes}")
        return fn.branch(whole, lambda: move(None), lambda: move(left.mask()))


def _begin_loop(fn: Function, name: str, start: str = "0") -> str:
    """Gives the loop's counter."""
    before = fn.block
    fn.do(f"br label %{name}")
    fn.begin(name)
    fn.do(f"%{name}_at = phi i64 [{start}, %{before}], [%next_{name}_at, %{name}_end]")
    return f"%{name}_at"


def _end_loop(fn: Function, name: str, step: int, stop: str) -> None:
    fn.do(f"br label %{name}_end")
    fn.begin(f"{name}_end")
    fn.repeat_while(f"{name}_at", step, stop, name, f"{name}_done")


def lane_count(loop: Loop, vector_bytes: int) -> int:
    """A register's worth of the widest type in the body, not counting sums' wider totals."""
    reduced = {write.value for write in loop.writes if write.combine}
    body = (i for n, i in enumerate(loop.instructions) if n not in reduced or i.function != "cast")
    body = (i for i in body if i.function != "load" or i.operands[0] not in loop.offsets)
    return vector_bytes // max(4, *(instruction.dtype.itemsize for instruction in body))


def _prefetch_distance(fn: Function, columns: str, down: str, across: str) -> str:
    """Bytes: along a long row, or else to a later one."""
    rows = fn.let(f"udiv i64 {_PREFETCH_COLUMNS}, {columns}")
    along = fn.let(f"mul i64 {across}, {_PREFETCH_COLUMNS}")
    later = fn.let(f"mul i64 {down}, {rows}")
    return fn.let(f"select i1 {fn.let(f'icmp eq i64 {rows}, 0')}, i64 {along}, i64 {later}")


def _compute(loop: Loop, values: dict[int, Vec], wanted: Container[int]) -> None:
    """Add those of the wanted values that follow from the given ones."""
    for index in filter(wanted.__contains__, _order(loop)):
        function, dtype, operands = loop.instructions[index]
        if index not in values and function != "load" and all(n in values for n in operands):
            values[index] = functions.apply(function, dtype, *(values[n] for n in operands))


def _order(loop: Loop) -> list[int]:
    """What the costly functions need comes first, since flags that cross their branches are packed
    and unpacked again."""
    early = set()
    for index, instruction in reversed(list(enumerate(loop.instructions))):
        if index in early or functions.is_costly(instruction):
            early.add(index)
            if instruction.function not in ("load", "parameter"):
                early.update(instruction.operands)
    return sorted(range(len(loop.instructions)), key=lambda index: index not in early)


def _identity(fn: Function, combine: str, dtype: DType) -> Vec:
    held = FLOAT32 if dtype == FLOAT16 else dtype
    return fn.constant(identity(combine, held), held)


def _add_total(array: Row, combine: str, total: Vec) -> None:
    total = total.resized(array.fn)
    if array.access == 0:
        total = total.across(functools.partial(functions.apply, combine, total.dtype))
    _store(array, combine, total, "0", None)


def _store(array: Row, combine: str | None, value: Vec, column: str, mask: Vec | None) -> None:
    if combine:
        value = functions.apply(combine, array.dtype, value, array.load(column, mask))
    array.store(value, column, mask)
