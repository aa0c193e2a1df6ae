"""The memory that one call of a program runs on."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from graphlab.blas.library import ALIGNMENT
from graphlab.context import Buffer, Context, allocate, copy_of
from graphlab.ir.dtypes import BYTE

ARENA = 0
"""The arena's slot in a frame. The operands follow."""


class Frame:
    """An arena, and a C-contiguous buffer for each of a program's operands.

    What is written may overlap nothing else. Backward needs the arena as forward has left it.
    """

    __slots__ = ("buffers", "views")

    def __init__(self, arena: Buffer | None, operands: Sequence[Buffer]) -> None:
        self.buffers = [arena, *operands]
        self.views: dict[Hashable, Buffer] = {}
        """The arrays that interpreted steps have seen, on whose identity a `CustomOp` relies."""

    @property
    def arena(self) -> Buffer:
        return self.buffers[ARENA]

    def reserve(self, ctx: Context, size: int) -> None:
        """Replace the arena, unless it has so many bytes."""
        if self.arena is None or len(self.arena) < size:
            self.buffers[ARENA] = None  # so that the two are never alive together
            self.views.clear()
            raw = allocate(ctx, (size + ALIGNMENT,), BYTE)
            skip = -raw.ctypes.data % ALIGNMENT if isinstance(raw, np.ndarray) else 0
            self.buffers[ARENA] = raw[skip : skip + size]

    def share_arena(self, other: Frame) -> None:
        """Take the other's arena, which must be at least as large."""
        if self.arena is not other.arena:
            self.buffers[ARENA] = other.arena
            self.views.clear()


def is_plain(buffer: Buffer) -> bool:
    """Whether the buffer can be an operand as it is."""
    flags = buffer.flags
    return bool(flags.c_contiguous and getattr(flags, "aligned", True))


def plain(buffers: Sequence[Buffer]) -> list[Buffer]:
    """The buffers, with copies in place of those that cannot be operands."""
    # Most are NumPy's, which answer all questions at once.
    return [
        x if (type(x) is np.ndarray and x.flags.carray) or is_plain(x) else copy_of(x)
        for x in buffers
    ]
