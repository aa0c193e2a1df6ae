"""Sizes, addresses and loops, for kernels that are written by hand around `Vec`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from graphlab.executor.native.vector import Function, Vec, scalar_type
from graphlab.ir.dtypes import INT32, DType


def _operator(opcode: str) -> Callable[[Int, Int | int], Int]:
    return lambda a, b: Int(a.function, a.function.let(f"{opcode} i64 {a}, {b}"))


class Int:
    """A 64-bit register: a count, or an address in bytes. A comparison is only for `choose`."""

    def __init__(self, function: Function, name: str) -> None:
        self.function, self.name = function, name

    def __str__(self) -> str:
        return self.name

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __and__, __xor__ = _operator("and"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __or__, __lt__, equal = _operator("or"), _operator("icmp slt"), _operator("icmp eq")

    def at_most(self, limit: Int | int) -> Int:
        return (self < limit).choose(self, limit)

    def choose(self, a: Int | int, b: Int | int) -> Int:
        return Int(self.function, self.function.let(f"select i1 {self}, i64 {a}, i64 {b}"))

    @property
    def pointer(self) -> str:
        return self.function.let(f"inttoptr i64 {self} to ptr")

    def word(self, kind: str = "i64") -> Int:
        """The signed integer at this address."""
        fn = self.function
        value = fn.let(f"load {kind}, ptr {self.pointer}")
        return Int(fn, value if kind == "i64" else fn.let(f"sext {kind} {value} to i64"))

    def element(self, dtype: DType) -> Vec:
        """The element at this address, in every lane."""
        fn = self.function
        return fn.splat(fn.let(f"load {scalar_type(dtype)}, ptr {self.pointer}, align 1"), dtype)

    def load(self, dtype: DType, mask: Vec | None = None, other: float = 0) -> Vec:
        """The vector at this address. Lanes outside the mask are not read, and hold `other`."""
        fn = mask.function if mask else self.function
        kind = fn.vector_type(dtype)
        if mask is None:
            return fn.vector(dtype, f"load {kind}, ptr {self.pointer}, align 1")
        name, rest = f"llvm.masked.load.{fn.suffix(dtype)}.p0", fn.constant(other, dtype).name
        return fn.vector(dtype, fn.call(kind, name, *self._masked(mask), (kind, rest)))

    def store(self, value: Vec, mask: Vec | None = None) -> None:
        fn = self.function
        if mask is None:
            fn.do(f"store {value}, ptr {self.pointer}, align 1")
        else:
            name = f"llvm.masked.store.{fn.suffix(value.dtype)}.p0"
            fn.do(fn.call("void", name, (value.type, value.name), *self._masked(mask)))

    def prefetch(self, *, to_write: bool = False) -> None:
        """Ask for this address's line, for every level of the cache."""
        flags = [("i32", str(flag)) for flag in (int(to_write), 3, 1)]
        fn = self.function
        fn.do(fn.call("void", "llvm.prefetch.p0", ("ptr", self.pointer), *flags))

    def splat(self, lanes: int = 0) -> Vec:
        """The low 32 bits in each lane of a vector, which may be wider than the function's."""
        fn = self.function.with_lanes(lanes) if lanes else self.function
        return fn.splat(fn.let(f"trunc i64 {self} to i32"), INT32)

    def mask(self) -> Vec:
        """True in the first `self` lanes."""
        return lane_numbers(self.function) < self.at_most(self.function.lanes).splat()

    def _masked(self, mask: Vec) -> list[tuple[str, str]]:
        return [("ptr", self.pointer), ("i32", "1"), (mask.type, mask.name)]


def lane_numbers(fn: Function, period: int = 0) -> Vec:
    """0, 1, 2 and so on, starting again after `period` lanes."""
    numbers = (f"i32 {lane % (period or fn.lanes)}" for lane in range(fn.lanes))
    return Vec(fn, f"<{', '.join(numbers)}>", INT32)


def read_record(fn: Function, fields: Sequence[str]) -> SimpleNamespace:
    """The words that follow the first at the address `%record`, by name."""
    record = Int(fn, "%record")
    return SimpleNamespace(**{name: (record + 8 * i).word() for i, name in enumerate(fields, 1)})


def stack_space(fn: Function, size: int) -> Int:
    """The address of `size` bytes. Call this before any loop."""
    return Int(fn, fn.let(f"ptrtoint ptr {fn.let(f'alloca [{size} x i8], align 64')} to i64"))


def count_up(
    stop: Int,
    body: Callable[..., Sequence[Vec] | None],
    *state: Vec,
    start: Int | int = 0,
    step: Int | int = 1,
) -> Sequence[Vec]:
    """`state = body(index, *state)` for each index of a range that is not empty."""
    fn, before = stop.function, stop.function.block
    head, after = fn.fresh("loop"), fn.fresh("block")
    fn.do(f"br label %{head}")
    fn.begin(head)
    first_line, index = len(fn.lines), Int(fn, fn.fresh())
    current = [Vec(fn, fn.fresh(), value.dtype) for value in state]
    results = body(index, *current) or ()
    following = index + step
    fn.do(f"br i1 {following < stop}, label %{head}, label %{after}")
    phis: list[tuple[Any, ...]] = [(index, "i64", start, following)]
    phis += [
        (a.name, a.type, b.name, c.name) for a, b, c in zip(current, state, results, strict=True)
    ]
    fn.lines[first_line:first_line] = [
        f"{name} = phi {kind} [{first}, %{before}], [{later}, %{fn.block}]"
        for name, kind, first, later in phis
    ]
    fn.begin(after)
    return results


def store_first(count: Int, values: Sequence[tuple[Int, Vec]]) -> None:
    """Store so many lanes of each value at its address. Some CPUs are slow to store by a mask."""

    def store(mask: Vec | None) -> None:
        for address, value in values:
            address.store(value, mask)

    is_whole = Int(count.function, str(count.function.lanes - 1)) < count
    either(is_whole, lambda: store(None), lambda: store(count.mask()))


def either(condition: Int, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
    """Emit both arms of a branch that gives no values."""

    def arm(emit: Callable[[], object]) -> list[Vec]:
        emit()
        return []

    condition.function.branch(condition.name, lambda: arm(then), lambda: arm(otherwise))
