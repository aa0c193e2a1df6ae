"""The nest language: what a kernel does for one item of a batch, for no particular target.

A nest is scalar code on small arrays. All items take the same path through it, so a back end can
give each item a SIMD lane or a thread. Values are named by numbers, and are visible in the rest of
the block that defines them. Whatever changes in a loop lives in an array.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from graphlab._tuples import NamedTuple
from graphlab.ir.dtypes import DType

REDO = 0
"""The local array of one bool, which an item sets if its results cannot be trusted."""

ENDLESS = 1 << 62
"""The `stop` of a loop that only its flag ends. Such a loop must let Python handle signals."""


@dataclass(frozen=True, slots=True)
class Index:
    """`constant`, plus a multiple of some loops' counters: `terms` has (counter, factor)."""

    constant: int
    terms: tuple[tuple[int, int], ...] = ()

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.constant + other, self.terms)
        factors = dict(self.terms)
        for counter, factor in other.terms:
            factors[counter] = factors.get(counter, 0) + factor
        terms = tuple(sorted(term for term in factors.items() if term[1]))
        return Index(self.constant + other.constant, terms)

    def __mul__(self, factor: int) -> Index:
        terms = tuple((counter, old * factor) for counter, old in self.terms if factor)
        return Index(self.constant * factor, terms)

    def given(self, counters: Mapping[int, int]) -> Index:
        """The index once some counters have known values."""
        known = sum(counters.get(counter, 0) * factor for counter, factor in self.terms)
        return Index(self.constant + known, tuple(t for t in self.terms if t[0] not in counters))


class Role(enum.Enum):
    """Whose an array is. The first five are the kernel's operands, which do not overlap."""

    INPUT = enum.auto()
    SHARED = enum.auto()
    """An input that is the same for all items."""
    OUTPUT = enum.auto()
    """Every element is stored before it is loaded."""
    UPDATE = enum.auto()
    """An output that starts with what its memory holds."""
    CARRIED = enum.auto()
    """An update that is the same for all items, which run in order."""
    LOCAL = enum.auto()
    CONSTANT = enum.auto()


class Array(NamedTuple):
    """`size` elements in a row. A constant has them in `data`."""

    role: Role
    dtype: DType
    size: int
    data: bytes = b""


class Let(NamedTuple):
    """An instruction of the loop language."""

    name: int
    function: str
    dtype: DType
    operands: tuple[int, ...]


class Number(NamedTuple):
    name: int
    dtype: DType
    data: bytes


class Load(NamedTuple):
    name: int
    array: int
    at: Index


class Store(NamedTuple):
    array: int
    at: Index
    value: int


class Locate(NamedTuple):
    """Sets a counter to a value, which may count from the end of an axis of this `size`.

    Only for items that run in order. If it is out of range the kernel stops, and blames `culprit`.
    """

    counter: int
    value: int
    size: int
    culprit: object


class For(NamedTuple):
    """Runs `body` for each value of the counter from `start` up to `stop`, perhaps for none.

    `done` is an array of one bool. While it holds, the body changes nothing that matters, so a
    back end may leave the loop before any turn at which it holds for all the items in hand.
    With a single item it must.
    """

    counter: int
    start: Index
    stop: Index
    body: tuple[Statement, ...]
    done: int | None = None


Statement: TypeAlias = Let | Number | Load | Store | Locate | For


class Nest(NamedTuple):
    """The operands follow `REDO` in `arrays`. Unless it is `fallible`, no item sets that."""

    arrays: tuple[Array, ...]
    body: tuple[Statement, ...]
    fallible: bool

    @property
    def operands(self) -> list[int]:
        private = (Role.LOCAL, Role.CONSTANT)
        return [number for number, array in enumerate(self.arrays) if array.role not in private]


def statements(body: Sequence[Statement]) -> Iterator[Statement]:
    """Those at any depth."""
    for statement in body:
        yield statement
        if isinstance(statement, For):
            yield from statements(statement.body)


def accesses(body: Sequence[Statement]) -> Iterator[tuple[int, Index]]:
    """The array and the index of each load and store, at any depth."""
    return ((x.array, x.at) for x in statements(body) if isinstance(x, Load | Store))


def lifetimes(body: Sequence[Statement]) -> Iterator[tuple[Statement, list[int], list[int]]]:
    """Each statement, with the arrays that it is the first to use and those that it is the last."""
    used = [dict.fromkeys(array for array, _ in accesses([statement])) for statement in body]
    last = {array: time for time, arrays in enumerate(used) for array in arrays}
    first = {array: time for time in reversed(range(len(used))) for array in used[time]}
    for time, arrays in enumerate(used):
        opened = [array for array in arrays if first[array] == time]
        yield body[time], opened, [array for array in arrays if last[array] == time]


def unroll(body: Sequence[Statement], limit: int) -> tuple[Statement, ...]:
    """Write out each loop that then has at most `limit` statements. Its turns reuse their names."""

    def turns(loop: For, counters: Mapping[int, int]) -> Iterator[dict[int, int]] | None:
        start, stop = loop.start.given(counters), loop.stop.given(counters)
        if start.terms or stop.terms or loop.done is not None:
            return None
        return ({**counters, loop.counter: i} for i in range(start.constant, stop.constant))

    def room_after(body: Sequence[Statement], counters: Mapping[int, int], room: int) -> int:
        for statement in body:
            if not isinstance(statement, For):
                room -= 1
                continue
            if (each := turns(statement, counters)) is None:
                return -1
            for inner in each:
                if (room := room_after(statement.body, inner, room)) < 0:
                    return -1
        return room

    def rewrite(body: Sequence[Statement], counters: Mapping[int, int]) -> Iterator[Statement]:
        for statement in body:
            if isinstance(statement, Load | Store):
                yield statement._replace(at=statement.at.given(counters))
            elif not isinstance(statement, For):
                yield statement
            elif room_after([statement], counters, limit) >= 0:
                for inner in turns(statement, counters) or ():
                    yield from rewrite(statement.body, inner)
            else:
                start, stop = statement.start.given(counters), statement.stop.given(counters)
                inside = tuple(rewrite(statement.body, counters))
                yield For(statement.counter, start, stop, inside, statement.done)

    return tuple(rewrite(body, {}))


def work(body: Sequence[Statement]) -> int:
    """Roughly how many statements an item runs. A loop with variable bounds counts as 4 turns."""

    def turns(loop: For) -> int:
        if loop.start.terms or loop.stop.terms:
            return 4
        count = loop.stop.constant - loop.start.constant
        return count if loop.done is None else min(count, 4)

    return sum(turns(s) * work(s.body) if isinstance(s, For) else 1 for s in body)
