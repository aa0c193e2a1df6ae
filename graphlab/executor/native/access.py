"""Loading and storing vectors along one row of an array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from graphlab.blas.library import ALIGNMENT
from graphlab.executor.native import jit
from graphlab.executor.native.scalars import lane_numbers
from graphlab.executor.native.vector import Function, Vec, indices, scalar_type
from graphlab.ir.dtypes import BOOL, BYTE, FLOAT16, FLOAT32, INT64, DType

Access: TypeAlias = int | Literal["gathered", "by lane", "transposed"]
"""How many elements an array moves from one column to the next, if that is a small constant.

Otherwise its stride is a word of the record. A gather is the least code for that, but many CPUs
are several times faster with a load for each lane. An input that is contiguous from row to row can
be transposed instead (see `transposition`).
"""


def gathered(fn: Function, addresses: list[str], dtype: DType) -> Vec:
    """A load for each lane."""
    name, element = "poison", scalar_type(dtype)
    for lane, address in enumerate(addresses):
        value = fn.let(f"load {element}, ptr {address}, align 1")
        name = fn.let(
            f"insertelement {fn.vector_type(dtype)} {name}, {element} {value}, i32 {lane}"
        )
    return Vec(fn, name, dtype)


def scatter(value: Vec, addresses: list[str]) -> None:
    """A store for each of the first lanes."""
    fn, element = value.function, scalar_type(value.dtype)
    for lane, address in enumerate(addresses):
        part = fn.let(f"extractelement {value}, i32 {lane}")
        fn.do(f"store {element} {part}, ptr {address}, align 1")


@dataclass(eq=False, repr=False)
class Row:
    """One row of an array, or a parameter. `mask` is None for a whole vector."""

    fn: Function
    dtype: DType
    access: Access
    address: str
    stride: str = ""

    def __post_init__(self) -> None:
        self.stored = BYTE if self.dtype == BOOL else self.dtype

    def load(self, column: str = "", mask: Vec | None = None) -> Vec:
        value = self._load(column, mask)
        if self.dtype == BOOL:
            return value.not_equal(0)
        return value.convert("fpext", FLOAT32) if self.stored == FLOAT16 else value

    def store(self, value: Vec, column: str = "", mask: Vec | None = None) -> None:
        fn = self.fn
        if value.dtype != self.stored:
            value = value.convert("zext" if self.dtype == BOOL else "fptrunc", self.stored)
        if self.access == 1 and mask is None:
            # Else LLVM may mask the store of a choice, and the next load must then wait for it.
            fn.do(f"store volatile {value}, ptr {self._at(column)}, align 1")
        elif self.access == 0 or (self._stores_singly and mask is None):
            scatter(value, self._lane_addresses(column))
        else:
            name, where = self._masked("store", "scatter", column, mask)
            value = self._spread(value)
            fn.do(fn.call("void", name, (value.type, value.name), *where))

    def prefetch(self, column: str, ahead: str) -> None:
        """Ask for the cache lines that lie `ahead` bytes past those of a contiguous vector."""
        fn = self.fn
        first = fn.moved(self._at(column), ahead)
        for offset in range(0, fn.lanes * self.stored.itemsize, ALIGNMENT):
            line = ("ptr", fn.moved(first, offset))
            as_data = [("i32", flag) for flag in "031"]  # to read, into every level of the cache
            fn.do(fn.call("void", "llvm.prefetch.p0", line, *as_data))

    def _load(self, column: str, mask: Vec | None) -> Vec:
        fn, kind = self.fn, self.fn.vector_type(self.stored)
        if self.access == 0:
            first = fn.let(f"load {scalar_type(self.stored)}, ptr {self.address}, align 1")
            return fn.splat(first, self.stored)
        if self.access == 1 and mask is None:
            return fn.vector(self.stored, f"load {kind}, ptr {self._at(column)}, align 1")
        if self.access == "by lane" and mask is None:
            return gathered(fn, self._lane_addresses(column), self.stored)
        name, where = self._masked("load", "gather", column, mask)
        kind = self._span.vector_type(self.stored)
        span = fn.let(fn.call(kind, name, *where, (kind, "zeroinitializer")))
        if self._positions != [*range(fn.lanes)]:
            span = fn.let(f"shufflevector {kind} {span}, {kind} poison, {indices(self._positions)}")
        return Vec(fn, span, self.stored)

    def _at(self, column: str) -> str:
        step = self.access * self.stored.itemsize if isinstance(self.access, int) else self.stride
        return self.fn.moved(self.address, column, step)

    def _lane_addresses(self, column: str) -> list[str]:
        addresses = [self._at(column) if self.access else self.address]
        while self.access and len(addresses) < self.fn.lanes:
            addresses.append(self.fn.moved(addresses[-1], self.stride))
        return addresses

    @property
    def _stores_singly(self) -> bool:
        has_gaps = isinstance(self.access, int) and abs(self.access) > 1
        return self.access == "by lane" or (has_gaps and not jit.has_masks())

    @property
    def _positions(self) -> list[int]:
        """Where the lanes lie in the span of memory that a constant step covers."""
        step = self.access if isinstance(self.access, int) else 1
        return [*range(0, self.fn.lanes * abs(step), abs(step))][:: 1 if step > 0 else -1]

    @property
    def _span(self) -> Function:
        """Spells the types of vectors that are as long as that span."""
        return Function(1 << max(self._positions).bit_length())

    def _spread(self, value: Vec) -> Vec:
        """The lanes at their positions, with zeros between them."""
        if self._positions == [*range(self.fn.lanes)]:
            return value
        lanes = {position: lane for lane, position in enumerate(self._positions)}
        order = [lanes.get(position, self.fn.lanes) for position in range(self._span.lanes)]
        return Vec(self._span, value.shuffle(order, value.like(0)).name, value.dtype)

    def _masked(
        self, in_span: str, strided: str, column: str, mask: Vec | None
    ) -> tuple[str, list[tuple[str, str]]]:
        fn, start, suffix = self.fn, self._at(column), self._span.suffix(self.stored)
        if isinstance(self.access, int):
            if back := self._positions[0]:
                start = fn.moved(start, -back * self.stored.itemsize)
            name, pointer = f"{in_span}.{suffix}.p0", ("ptr", start)
        else:
            offsets = lane_numbers(fn).convert("zext", INT64) * fn.splat(self.stride, INT64)
            name = f"{strided}.{suffix}.v{fn.lanes}p0"
            pointer = (f"<{fn.lanes} x ptr>", fn.let(f"getelementptr i8, ptr {start}, {offsets}"))
        if mask is None:  # spelt out, since a CPU without masks would test each lane
            used = (i in self._positions for i in range(self._span.lanes))
            mask = Vec(self._span, f"<{', '.join(f'i1 {int(bit)}' for bit in used)}>", BOOL)
        else:
            mask = self._spread(mask)
        return f"llvm.masked.{name}", [pointer, ("i32", "1"), (mask.type, mask.name)]


class Register(Row):
    """Stands in for a row of one vector, and never reaches memory."""

    def store(self, value: Vec, column: str = "", mask: Vec | None = None) -> None:
        if not self.address:
            self.address, self.stored = self.fn.let(f"alloca {value.type}"), value.dtype
        self.fn.do(f"store {value}, ptr {self.address}")

    def load(self, column: str = "", mask: Vec | None = None) -> Vec:
        kind = self.fn.vector_type(self.stored)
        return self.fn.vector(self.stored, f"load {kind}, ptr {self.address}")
