"""Arguments of kernels, written down before the plan has given the operands their addresses."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from graphlab._tuples import NamedTuple
from graphlab.blas.fortran import Array
from graphlab.ir.loops import Loop

ABSOLUTE, OWN_WORDS, WORKSPACE, FIRST_OPERAND = range(4)
"""The bases. After the operands' addresses come the bits of the step's scalar parameters."""


class Unsupported(Exception):
    """The work cannot be printed as a kernel."""


class Word(NamedTuple):
    """`value` plus one of the bases."""

    value: int
    base: int = ABSOLUTE


def scalar_bits(value: np.generic) -> int:
    """A number as a word."""
    return int.from_bytes(value.tobytes().ljust(8, b"\0"), "little", signed=True)


class StandIns:
    """Arrays whose memory is never touched, so that NumPy's views can do the stride arithmetic."""

    def __init__(self, operands: Sequence[Array]) -> None:
        """Each of the step's operands lies over a `base` array of its own."""
        self._operand_count = len(operands)
        self._regions: list[tuple[int, int, Word]] = []
        self._alive: list[Array] = []  # so that no two regions get the same addresses
        for position, operand in enumerate(operands):
            assert operand.base is not None
            self.add(operand.base, Word(0, FIRST_OPERAND + position))

    def add(self, storage: Array, start: Word) -> None:
        self._alive.append(storage)
        if storage.size:
            bisect.insort(self._regions, (*byte_bounds(storage), start))

    def find(self, view: Array) -> Word | None:
        """The address of the view's first element, if it is of a stand-in."""
        address = view.ctypes.data
        index = bisect.bisect(self._regions, (address, math.inf)) - 1
        if index < 0 or address >= self._regions[index][1]:
            return None
        low, _, start = self._regions[index]
        return Word(start.value + address - low, start.base)

    def parameters(self, loop: Loop) -> list[Word]:
        """Words for its scalars, which differ between the steps that share a template."""
        count = sum(instruction.function == "parameter" for instruction in loop.instructions)
        return [Word(0, FIRST_OPERAND + self._operand_count + index) for index in range(count)]
