"""The arrays behind a program's values."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphlab.blas.library import ALIGNMENT
from graphlab.context import Buffer, Context, address_of, allocate
from graphlab.executor.memory import MemoryPlan
from graphlab.executor.places import Places
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry

_BYTE = np.dtype(np.uint8)


class Bindings:
    """Knows the values' places from the start, and their memory once a plan is `realize`d."""

    def __init__(
        self, ctx: Context, places: Places, outside: dict[Entry, Buffer], reqs: dict[Entry, Req]
    ) -> None:
        self.ctx, self.places, self.outside, self._reqs = ctx, places, outside, reqs

    def realize(self, plan: MemoryPlan, arena: Buffer | None = None) -> None:
        """Allocate the arena, unless the one given is large enough."""
        self.blocks, size = plan._blocks, plan.arena_bytes - plan._body_bytes
        if arena is None or len(arena) < size:
            raw = allocate(self.ctx, (size + ALIGNMENT,), _BYTE)
            skip = -raw.ctypes.data % ALIGNMENT if isinstance(raw, np.ndarray) else 0
            arena = raw[skip : skip + size]
        self.arena: Buffer = arena
        vars(self).pop("addresses", None)

    @functools.cached_property
    def addresses(self) -> dict[Entry | Step, int]:
        """Where in the device's memory each value's storage, and each step's workspace, begins."""
        arena = address_of(self.arena)
        planned = {owner: arena + block.offset for owner, block in self.blocks.items()}
        return planned | {entry: address_of(buffer) for entry, buffer in self.outside.items()}

    def req(self, entry: Entry) -> Req:
        """What the entry's step does to its buffer, apart from reusing an input's."""
        return self._reqs.get(entry, Req.kWriteTo)

    def overwrites_input(self, entry: Entry) -> bool:
        return entry in self.blocks and self.blocks[entry].values[0] is not entry

    def array(self, entry: Entry) -> Buffer:
        root, layout = self.places[entry]
        if root in self.outside:
            return layout.view(self.outside[root], entry.dtype)
        return layout.view(self.arena, entry.dtype, self.blocks[root].offset)

    def workspace(self, step: Step) -> Buffer:
        start = self.blocks[step].offset if step.workspace_bytes else 0
        return self.arena[start : start + step.workspace_bytes]

    def stand_in(self, entry: Entry) -> np.ndarray[Any, Any]:
        """An array with the entry's layout over memory that is never touched, so costs none."""
        root, layout = self.places[entry]
        array: np.ndarray[Any, Any] = layout.view(
            allocate(Context("cpu"), (root.nbytes,), _BYTE), entry.dtype
        )
        return array

    def signature(self, step: Step) -> tuple[Any, ...]:
        """What steps must have in common, besides their ops, to run in the same way."""
        operands = [(self.places[e].layout, e.dtype) for e in (*step.inputs, *step.outputs)]
        return (*operands, *map(self.req, step.outputs))
