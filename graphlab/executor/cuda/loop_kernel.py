"""A loop body as a CUDA kernel.

The loop's axes are split into those that its reductions keep and those that they reduce. A thread
takes one index of the kept axes. Where there are reductions, several threads (lanes) share the
reduced axes, and combine their totals in a fixed tree. No atomics: every run gives the same bits.

The kernel takes one struct of words: the `Tile`, the numbers of kept and of reduced elements, the
extents of the axes, the strides in bytes of each walk, the addresses of the arrays, and the
parameters. Sizes are never constants, so a new size compiles nothing.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator
from typing import NamedTuple

from graphlab.executor.cuda import functions
from graphlab.executor.cuda.functions import apply, held_type, load, store
from graphlab.executor.cuda.kernel import THREADS, Kernel
from graphlab.ir.dtypes import DType
from graphlab.ir.loops import Loop, identity


class Mode(enum.Enum):
    """What a write does to its array."""

    EACH = enum.auto()
    """Stores each element, or combines it with the one that is there."""
    TOTAL = enum.auto()
    ADD_TOTAL = enum.auto()
    FLAG = enum.auto()
    """Sets one byte if any element is true."""

    @property
    def reduces(self) -> bool:
        return self in (Mode.TOTAL, Mode.ADD_TOTAL)


class Tile(NamedTuple):
    """A block's threads: `lanes` of them, `gap` apart, form one total. Both are powers of two."""

    lanes: int = 1
    gap: int = 1


class Signature(NamedTuple):
    """All that decides a kernel's text. Arrays with the same strides share a walk."""

    loop: Loop
    targets: tuple[tuple[Mode, DType], ...]
    kept_axes: int
    reduced_axes: int
    walks: tuple[int, ...]
    is_huge: bool
    """Whether indices take 64 bits, which makes dividing them slow."""


@functools.cache
def loop_kernel(signature: Signature) -> Kernel:
    """All loads come before all stores, so an output may be an input."""
    printer = _Printer(signature)
    parameters = sum(i.function == "parameter" for i in signature.loop.instructions)
    return Kernel("\n".join(printer.lines()), printer.first_parameter + parameters)


class _Printer:
    def __init__(self, signature: Signature) -> None:
        self.signature, self.loop = signature, signature.loop
        self.rank = signature.kept_axes + signature.reduced_axes
        self.walks = range(max(signature.walks) + 1)
        self.first_stride = 4 + self.rank
        self.first_array = self.first_stride + self.rank * len(self.walks)
        self.first_parameter = self.first_array + len(signature.walks)
        self.loads = len(signature.walks) - len(self.loop.writes)

    def lines(self) -> Iterator[str]:
        yield f"typedef {'uword' if self.signature.is_huge else 'unsigned'} index;"
        if any(mode.reduces for mode, _ in self.signature.targets):
            yield from self._reduction()
        else:
            yield f"const index k = (index)blockIdx.x * {THREADS} + threadIdx.x;"
            yield "if (k >= (index)a.w[2]) return;"
            yield from self._offsets("k", range(self.signature.kept_axes))
            yield from self._body("k")

    def _reduction(self) -> Iterator[str]:
        totals = [
            (n, self.loop.instructions[value].dtype, str(combine))
            for n, (value, combine) in enumerate(self.loop.writes)
            if self.signature.targets[n][0].reduces
        ]
        yield "const unsigned lanes = a.w[0], gap = a.w[1], t = threadIdx.x;"
        yield "const unsigned lane = t / gap % lanes, slot = t / (gap * lanes) * gap + t % gap;"
        yield f"const index k = (index)blockIdx.x * ({THREADS} / lanes) + slot;"
        yield "const bool is_live = k < (index)a.w[2];"
        yield from self._offsets("k", range(self.signature.kept_axes))
        for n, dtype, combine in totals:
            start = functions.literal(dtype.type(identity(combine, dtype)))
            yield f"{held_type(dtype)} total{n} = {start};"
        yield "const index count = is_live ? a.w[3] : 0, step = (index)lanes * gridDim.y;"
        yield "for (index r = (index)blockIdx.y * lanes + lane; r < count; r += step) {"
        yield from self._offsets("r", range(self.signature.kept_axes, self.rank), after="k")
        yield from self._body("r")
        yield "}"
        for n, dtype, combine in totals:
            mine, other = (f"*({held_type(dtype)}*)&shared[{at}]" for at in ("t", "t + d * gap"))
            yield "for (unsigned d = lanes / 2; d > 0; d /= 2) {"
            yield f"if (lane >= d && lane < 2 * d) {mine} = total{n};"
            yield "__syncthreads();"
            yield f"if (lane < d) {{ const {held_type(dtype)} other = {other};"
            yield f"total{n} = {apply(combine, dtype, dtype, f'total{n}', 'other')}; }}"
            yield "}"
            yield "__syncthreads();"
        yield "if (!is_live || lane > 0) return;"
        for n, dtype, _ in totals:
            mode, stored = self.signature.targets[n]
            # Each row of the grid has a dense array of totals to itself.
            row = f"blockIdx.y * a.w[2] * {stored.itemsize}"
            address = f"{self._address(self.loads + n, 'k')} + {row}"
            if mode is Mode.ADD_TOTAL:
                yield f"total{n} += {load(stored, address)};"
            yield store(stored, address, apply("cast", stored, dtype, f"total{n}"))

    def _offsets(self, index: str, axes: range, after: str = "") -> Iterator[str]:
        """Take an index apart, and define `{index}{walk}` as each walk's offset in bytes."""
        if axes:
            yield f"index {index}_rest = {index};"
        for axis in reversed(axes):
            extent = f"(index)a.w[{4 + axis}]"
            if axis == axes[0]:
                yield f"const index i{axis} = {index}_rest;"
            else:
                yield f"const index i{axis} = {index}_rest % {extent}; {index}_rest /= {extent};"
        for walk in self.walks:
            first = self.first_stride + walk * self.rank
            terms = [f"(word)i{axis} * a.w[{first + axis}]" for axis in axes]
            start = f"{after}{walk}" if after else "0"
            yield f"const word {index}{walk} = {' + '.join([start, *terms])};"

    def _address(self, array: int, index: str) -> str:
        return f"a.w[{self.first_array + array}] + {index}{self.signature.walks[array]}"

    def _body(self, index: str) -> Iterator[str]:
        instructions = self.loop.instructions
        for n, (function, dtype, operands) in enumerate(instructions):
            if function == "load":
                value = load(dtype, self._address(operands[0], index))
            elif function == "parameter":
                value = functions.from_word(dtype, f"a.w[{self.first_parameter + operands[0]}]")
            else:
                taken = instructions[operands[-1]].dtype
                value = apply(function, dtype, taken, *(f"v{i}" for i in operands))
            yield f"const {held_type(dtype)} v{n} = {value};"
        for n, (source, combine) in enumerate(self.loop.writes):
            (mode, stored), dtype = self.signature.targets[n], instructions[source].dtype
            address, value = self._address(self.loads + n, index), f"v{source}"
            if mode is Mode.FLAG:
                yield f"if ({value}) {store(stored, address, '1')}"
            elif mode.reduces:
                yield f"total{n} = {apply(str(combine), dtype, dtype, f'total{n}', value)};"
            elif combine:
                yield f"const {held_type(dtype)} old{n} = {load(stored, address)};"
                yield store(stored, address, apply(combine, dtype, dtype, f"old{n}", value))
            else:
                yield store(stored, address, value)
