"""Where a program's values lie, relative to the buffers of a frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphlab.context import Buffer, Context, address_of, allocate
from graphlab.executor.frame import ARENA, Frame
from graphlab.executor.memory import Block
from graphlab.executor.places import Places
from graphlab.executor.schedule import Step
from graphlab.ir.compute import Req
from graphlab.ir.dtypes import BYTE
from graphlab.ir.graph import Entry
from graphlab.ir.layout import Layout

FIXED = -1
"""In place of a slot: the offset is an address, which is the same in every frame."""

Location = tuple[int, int]
"""The slot of one of a frame's buffers, and so many bytes into it."""

_WRITE = Req.kWriteTo


class Bindings:
    """Knows the values' places from the start, and their `blocks` once memory is planned."""

    def __init__(
        self,
        ctx: Context,
        places: Places,
        slots: Mapping[Entry, int],
        fixed: Mapping[Entry, Buffer],
        reqs: Mapping[Entry, Req],
    ) -> None:
        """`slots` has the operands, and `fixed` the buffers that belong to the program."""
        self.ctx, self.places, self.slots, self.fixed, self._reqs = ctx, places, slots, fixed, reqs
        self.blocks: Mapping[Entry | Step, Block] = {}
        self._locations: dict[Entry | Step, Location] = {}
        """Where each value's storage, and each workspace, begins."""
        self._layouts: dict[Entry, Layout] = {}
        """Those that are not dense, apart from a shift."""
        self._shifts: dict[Entry, int] = {}
        """Bytes by which views count as lying further on, so that `x[0]` and `x[1]` look alike."""
        for entry, (_, layout) in places.items():
            if layout.offset and min(layout.strides, default=0) >= 0:
                self._shifts[entry] = layout.offset * entry.dtype.itemsize
                layout = layout._replace(offset=0)
            if layout != Layout.dense(entry.shape):
                self._layouts[entry] = layout

    def adopt(self, blocks: Mapping[Entry | Step, Block]) -> None:
        """Take the planned blocks."""
        self.blocks, locations = blocks, self._locations
        for entry, slot in self.slots.items():
            locations[entry] = slot, 0
        for entry, buffer in self.fixed.items():
            locations[entry] = FIXED, address_of(buffer)
        for owner, block in blocks.items():
            if block.is_lent:
                locations[owner] = locations[block.values[-1]]
            else:
                locations[owner] = ARENA, block.offset

    def locate(self, owner: Entry | Step) -> Location:
        """Where a value's storage, or a step's workspace, begins."""
        return self._locations.get(owner, (FIXED, 0))

    def bases(self, step: Step) -> list[Location]:
        """Where the step's workspace begins, and the memory of each operand's `stand_in`."""
        bases = [self.locate(step), *map(self._locations.__getitem__, step.roots + step.outputs)]
        for position, entry in enumerate(step.inputs, 1) if self._shifts else ():
            slot, offset = bases[position]
            bases[position] = slot, offset + self._shifts.get(entry, 0)
        return bases

    def _in_arena(self, owner: Entry | Step) -> Block | None:
        block = self.blocks.get(owner)
        return None if block is None or block.is_lent else block

    def _owner(self, root: Entry) -> Entry:
        """The value whose buffer holds this one, which is outside the arena."""
        return self.blocks[root].values[-1] if root in self.blocks else root

    def is_outside(self, entry: Entry) -> bool:
        """Whether the value has a buffer to itself."""
        return entry in self.slots or entry in self.fixed

    def req(self, entry: Entry) -> Req:
        """What the entry's step does to its buffer, apart from reusing an input's."""
        return self._reqs.get(entry, _WRITE)

    def overwrites_input(self, entry: Entry) -> bool:
        return entry in self.blocks and self.blocks[entry].values[0] is not entry

    def storage(self, frame: Frame, root: Entry) -> Buffer:
        """The buffer of a value that `is_outside`."""
        return frame.buffers[self.slots[root]] if root in self.slots else self.fixed[root]

    def array(self, frame: Frame, entry: Entry) -> Buffer:
        if (key := (self, entry)) not in frame.views:  # two programs may share entries and a frame
            root, layout = self.places[entry]
            if block := self._in_arena(root):
                frame.views[key] = layout.view(frame.arena, entry.dtype, block.offset)
            else:
                frame.views[key] = layout.view(self.storage(frame, self._owner(root)), entry.dtype)
        return frame.views[key]

    def workspace(self, frame: Frame, step: Step) -> Buffer:
        _, start = self.locate(step)
        return frame.arena[start : start + step.workspace_bytes]

    def stand_in(self, entry: Entry) -> np.ndarray[Any, Any]:
        """An array with the entry's layout over memory that is never touched, so costs none."""
        layout = self._layouts.get(entry) or Layout.dense(entry.shape)
        storage = allocate(Context("cpu"), (self.places.root(entry).nbytes,), BYTE)
        array: np.ndarray[Any, Any] = layout.view(storage, entry.dtype)
        return array

    def signature(self, step: Step) -> tuple[Any, ...]:
        """What steps must have in common, besides their ops, to run in the same way."""
        parts: list[Any] = []
        for entry in step.inputs:
            parts += self._layouts.get(entry, entry.shape), entry.dtype
        for entry in step.outputs:
            parts += entry.shape, entry.dtype, self._reqs.get(entry, _WRITE)
        return tuple(parts)
