"""Writing a nest as ordinary Python: `for` over `range`, and indexing of tiles."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphlab.ir.dtypes import BOOL, DType
from graphlab.ir.loops import Expr, LoopBuilder
from graphlab.ir.nests import (
    Array,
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

_ZERO = Index(0)


class NestBuilder(LoopBuilder):
    """Collects statements. Formulas of the loop language run on the elements that tiles give."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._block: list[Statement] = []
        self._names = itertools.count()
        self._fallible = False
        self.redo = self.variable(False, BOOL)

    def declare(self, array: Array) -> Tile:
        """A new array, as a row."""
        self.arrays.append(array)
        return Tile(self, len(self.arrays) - 1, _ZERO, (array.size,), (1,))

    def matrix(self, rows: int, columns: int, dtype: DType) -> Tile:
        """A new local matrix, holding anything."""
        row = self.declare(Array(Role.LOCAL, dtype, rows * columns))
        return replace(row, shape=(rows, columns), strides=(columns, 1))

    def variable(self, value: Any, dtype: DType) -> Tile:
        """A new local scalar."""
        cell = self.declare(Array(Role.LOCAL, dtype, 1)).at(0)
        cell[()] = value
        return cell

    def require(self, condition: Any) -> None:
        """Hand the items for which the condition fails over to the interpreter."""
        self._fallible = True
        self.redo[()] = self.redo[()] | ~condition

    def range(
        self, start: Index | int, stop: Index | int, *, done: Tile | None = None
    ) -> Iterator[Index]:
        """A loop of the nest. Python runs its body once, on the counter."""
        if done is None and isinstance(start, int) and stop == start + 1:
            yield Index(start)
            return
        counter, outer, self._block = next(self._names), self._block, []
        yield Index(0, ((counter, 1),))
        flag = None if done is None else done.array
        outer.append(For(counter, _ZERO + start, _ZERO + stop, tuple(self._block), flag))
        self._block = outer

    def indices(self, shape: tuple[int, ...]) -> Iterator[tuple[Index, ...]]:
        """A loop for each axis."""
        if not shape:
            yield ()
            return
        for first in self.range(0, shape[0]):
            for rest in self.indices(shape[1:]):
                yield first, *rest

    def locate(self, index: Expr, size: int, culprit: object) -> Index:
        """An element's value as an index into an axis of this size."""
        self._block.append(Locate(counter := next(self._names), index.index, size, culprit))
        return Index(0, ((counter, 1),))

    def operand(self, value: Any, dtype: DType) -> Expr:
        if isinstance(value, Expr):
            return value.astype(dtype)
        with np.errstate(all="ignore"):
            return self._define(
                Number(next(self._names), dtype, dtype.type(value).tobytes()), dtype
            )

    def emit(self, function: str, dtype: DType, *operands: int) -> Expr:
        return self._define(Let(next(self._names), function, dtype, operands), dtype)

    def read(self, cell: Tile) -> Expr:
        return self._define(Load(next(self._names), cell.array, cell.offset), cell.dtype)

    def write(self, cell: Tile, value: Any) -> None:
        name = self.operand(value, cell.dtype).index
        self._block.append(Store(cell.array, cell.offset, name))

    def nest(self) -> Nest:
        return Nest(tuple(self.arrays), tuple(self._block), self._fallible)

    def _define(self, statement: Let | Number | Load, dtype: DType) -> Expr:
        self._block.append(statement)
        return Expr(self, statement.name, dtype)


@dataclass(frozen=True)
class Tile:
    """A strided view of one of a nest's arrays. A full index loads or stores an element."""

    builder: NestBuilder
    array: int
    offset: Index
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def dtype(self) -> DType:
        return self.builder.arrays[self.array].dtype

    @property
    def T(self) -> Tile:
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def at(self, *index: Index | int) -> Tile:
        """The tile that is left once its first axes are fixed."""
        offset, rest = self.offset, slice(len(index), None)
        for position, stride in zip(index, self.strides, strict=False):
            offset += position * stride
        return Tile(self.builder, self.array, offset, self.shape[rest], self.strides[rest])

    def reversed(self) -> Tile:
        """Every axis backwards, which turns an upper triangle into a lower one."""
        last = self.at(*(size - 1 for size in self.shape)).offset
        return replace(self, offset=last, strides=tuple(-step for step in self.strides))

    def __getitem__(self, index: Any) -> Any:
        return self.builder.read(self._cell(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.builder.write(self._cell(index), value)

    def _cell(self, index: Any) -> Tile:
        cell = self.at(*index) if isinstance(index, tuple) else self.at(index)
        assert not cell.shape
        return cell
