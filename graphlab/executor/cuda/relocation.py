"""Steps that run on any frame. A CUDA graph holds addresses, so each set of them has its own."""

from __future__ import annotations

import numpy as np

from graphlab.context import address_of
from graphlab.executor.bindings import FIXED, Bindings, Location
from graphlab.executor.cuda.commands import Template
from graphlab.executor.cuda.device import Device
from graphlab.executor.cuda.sequence import Linked, Sequence
from graphlab.executor.frame import Frame
from graphlab.executor.recording import Placed
from graphlab.executor.schedule import Step
from graphlab.ir.caches import Cache
from graphlab.ir.compute import Req

_SEQUENCES_KEPT = 8
"""In a training loop CuPy's pool hands out the same few addresses again and again."""


class Relocatable:
    """Links its steps when it first meets a frame's addresses."""

    def __init__(
        self, device: Device, steps: dict[Step, Placed[Template]], bindings: Bindings
    ) -> None:
        self._device, self._steps = device, list(steps.values())
        self._slots = sorted({slot for step in self._steps for slot, _ in step.bases} - {FIXED})
        self._ruined = _ruined(list(steps), bindings)
        self._sequences: Cache[Sequence] = Cache(_SEQUENCES_KEPT)

    def on(self, frame: Frame) -> Sequence:
        """The steps, linked to the frame's buffers."""
        key = tuple([address_of(frame.buffers[slot]) for slot in self._slots])
        return self._sequences.get(key) or self._sequences.put(key, self._link(key))

    def __call__(self, frame: Frame) -> None:
        self.on(frame)()

    def _link(self, addresses: tuple[int, ...]) -> Sequence:
        starts = {FIXED: 0, **dict(zip(self._slots, addresses, strict=True))}
        linked = []
        for template, bases, origin in self._steps:
            workspace, *operands = [starts[slot] + offset for slot, offset in bases]
            linked.append(Linked(template, template.frame(workspace, operands), origin))
        ruined = [(starts[slot] + offset, size) for (slot, offset), size in self._ruined]
        return Sequence(self._device, linked, ruined)


def _ruined(steps: list[Step], bindings: Bindings) -> list[tuple[Location, int]]:
    """The place and size of each value that the steps need, and have overwritten by their end."""
    blocks, made = bindings.blocks, {entry for step in steps for entry in step.outputs}
    written = [(blocks[entry].offset, entry.nbytes) for entry in made if entry in blocks]
    written += [(blocks[s].offset, s.workspace_bytes) for s in steps if s.workspace_bytes]
    starts, sizes = np.array(written, np.int64).reshape(-1, 2).T

    def overlaps(start: int, end: int) -> bool:
        return bool(((starts < end) & (start < starts + sizes)).any())

    read = {root for step in steps for root in step.roots if root in blocks} - made
    lost = [e for e in read if overlaps(blocks[e].offset, blocks[e].offset + e.nbytes)]
    lost += [entry for entry in made if bindings.req(entry) is Req.kAddTo]
    return [(bindings.locate(entry), entry.nbytes) for entry in lost if entry.nbytes]
