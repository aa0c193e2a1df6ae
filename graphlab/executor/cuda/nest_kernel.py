"""A nest as a CUDA kernel, with one item of the batch for each thread.

The kernel's words are the number of items, the address of a byte for each item's `REDO`, that of
a byte to set if any of those is, and for each operand its address and the bytes from item to item.
A thread works on private copies of its operands, which are registers once loops are written out.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from graphlab.executor.cuda import functions
from graphlab.executor.cuda.functions import held_type
from graphlab.executor.cuda.kernel import Kernel
from graphlab.executor.words import Unsupported
from graphlab.ir import nests
from graphlab.ir.dtypes import BOOL, DType
from graphlab.ir.nests import REDO, For, Index, Let, Load, Nest, Number, Role, Statement, Store

_UNROLLED = (4096, 512, 64)
"""The statements that one loop may grow to: the first of these that keeps to `_MAX_STATEMENTS`."""
_MAX_STATEMENTS = 12_000

_MAX_ARRAY = 128
"""Elements. The threads of a library call share a matrix, which wins on larger ones."""
_MAX_STACK = 8192
"""Bytes. The driver sets this much aside for every thread that the device could hold."""


@functools.lru_cache(maxsize=128)
def nest_kernel(nest: Nest) -> Kernel | None:
    """The kernel, or None if the nest is too large for one thread or cannot be printed."""
    if max(nest.arrays[number].size for number in nest.operands) > _MAX_ARRAY:
        return None
    for limit in _UNROLLED:
        if _length(body := nests.unroll(nest.body, limit)) <= _MAX_STATEMENTS:
            break
    indexed = [
        nest.arrays[n] for n in {array for array, index in nests.accesses(body) if index.terms}
    ]
    if sum(array.size * array.dtype.itemsize for array in indexed) > _MAX_STACK:
        return None
    try:
        return Kernel("\n".join(_Printer(nest).lines(body)), 3 + 2 * len(nest.operands))
    except Unsupported:
        return None


def _length(body: Sequence[Statement]) -> int:
    return sum(_length(s.body) if isinstance(s, For) else 1 for s in body)


class _Printer:
    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self._values: dict[int, tuple[str, DType]] = {}
        self._numbers = itertools.count()

    def lines(self, body: Sequence[Statement]) -> Iterator[str]:
        nest = self.nest
        yield "const word item = (word)blockIdx.x * blockDim.x + threadIdx.x;"
        yield "if (item >= a.w[0]) return;"
        for number, (role, dtype, size, data) in enumerate(nest.arrays):
            if role is Role.CONSTANT:
                words = ", ".join(map(functions.word_literal, np.frombuffer(data, dtype)))
                yield f"static const word x{number}[] = {{{words or 0}}};"
            else:
                yield f"{held_type(dtype)} x{number}[{max(size, 1)}];"
        yield f"x{REDO}[0] = false;"

        # Moving an operand as late, or as early, as can be keeps few registers in use.
        for statement, first_used, last_used in nests.lifetimes(body):
            yield from (self._move(number, inwards=True) for number in first_used)
            yield from self._print([statement])
            yield from (self._move(number, inwards=False) for number in last_used)
        if nest.fallible:
            yield functions.store(BOOL, "a.w[1] + item", f"x{REDO}[0]")
            yield f"if (x{REDO}[0]) {functions.store(BOOL, 'a.w[2]', '1')}"

    def _move(self, number: int, *, inwards: bool) -> str:
        role, dtype, size, _ = self.nest.arrays[number]
        if role not in (Role.UPDATE, *((Role.INPUT, Role.SHARED) if inwards else (Role.OUTPUT,))):
            return ""
        word, element = 3 + 2 * self.nest.operands.index(number), f"x{number}[i]"
        address = f"a.w[{word}] + item * a.w[{word + 1}] + i * {dtype.itemsize}"
        load, store = functions.load(dtype, address), functions.store(dtype, address, element)
        move = f"{element} = {load};" if inwards else store
        return f"#pragma unroll\nfor (int i = 0; i < {size}; ++i) {move}"

    def _print(self, body: Sequence[Statement]) -> Iterator[str]:
        for statement in body:
            match statement:
                case Let(name, function, dtype, operands):
                    names, dtypes = zip(*(self._values[n] for n in operands), strict=True)
                    yield self._let(
                        name, dtype, functions.apply(function, dtype, dtypes[-1], *names)
                    )
                case Number(name, dtype, data):
                    yield self._let(name, dtype, functions.literal(np.frombuffer(data, dtype)[0]))
                case Load(name, number, index):
                    role, dtype, _, data = self.nest.arrays[number]
                    element = f"x{number}[{_integer(index)}]"
                    if role is Role.CONSTANT and index.terms:
                        element = functions.from_word(dtype, element)
                    elif role is Role.CONSTANT:
                        element = functions.literal(np.frombuffer(data, dtype)[index.constant])
                    yield self._let(name, dtype, element)
                case Store(number, index, value):
                    yield f"x{number}[{_integer(index)}] = {self._values[value][0]};"
                case For(counter, start, stop, inner, done):
                    i, unless = f"i{counter}", "" if done is None else f" && !x{done}[0]"
                    more = f"{i} < {_integer(stop)}{unless}"
                    yield "#pragma unroll 1"
                    yield f"for (int {i} = {_integer(start)}; {more}; ++{i}) {{"
                    yield from self._print(inner)
                    yield "}"

    def _let(self, name: int, dtype: DType, expression: str) -> str:
        """The turns of a loop that is written out reuse their names, but not their variables."""
        self._values[name] = f"v{next(self._numbers)}", dtype
        return f"const {held_type(dtype)} {self._values[name][0]} = {expression};"


def _integer(index: Index) -> str:
    return " + ".join([str(index.constant), *(f"i{i} * {factor}" for i, factor in index.terms)])
