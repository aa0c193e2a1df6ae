"""The turns of a scan: in one kernel if its body is small, else launch by launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.context import Buffer, to_device
from graphlab.errors import MXNetError
from graphlab.executor.cuda.commands import Command, Frame, joined
from graphlab.executor.cuda.kernel import THREADS, in_turns

_MIN_FUSED_TURNS = 8
_MAX_FUSED_STAGES = 128
"""Outside these bounds one more kernel costs more to compile than it saves."""


class Repeat(Command):
    """After each turn, the addresses in some of the frame's words move on by their `steps`."""

    def __init__(self, count: int, commands: Sequence[Command], steps: Mapping[int, int]) -> None:
        self._count, self._commands, self._steps = count, commands, steps
        self._is_fused = False

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        if not carefully and self not in frame.prepared:
            frame.prepared[self] = self._fuse(frame)
        if not carefully and frame.prepared[self]:
            function, words, _ = frame.prepared[self]
            frame.device.launch(function, (1, 1), THREADS, stream, words.ctypes.data)
            return
        slots, steps = (np.array(list(x), np.int64) for x in (self._steps, self._steps.values()))
        first = frame.words[slots]
        try:
            for turn in range(self._count):  # noqa: B007 - an error names it
                for command in self._commands:
                    command.run(frame, stream, carefully)
                frame.words[slots] += steps  # a launch has taken a copy of its arguments
        except MXNetError as error:
            raise error._within(f"turn {turn}")  # noqa: B904 - the same error, with its traceback
        finally:
            frame.words[slots] = first

    @property
    def launches(self) -> float:
        return 1 if self._is_fused else self._count * sum(c.launches for c in self._commands)

    @property
    def is_guarded(self) -> bool:
        return any(command.is_guarded for command in self._commands)

    def _fuse(self, frame: Frame) -> tuple[int, Array, Buffer] | None:
        """The kernel for all turns, its arguments, and the table that they point to."""
        stages = joined(command.stages(frame) for command in self._commands)
        if not stages or len(stages) > _MAX_FUSED_STAGES or self._count < _MIN_FUSED_TURNS:
            return None
        parts, table = [], []
        for launch, owner in stages:
            slots = range(launch.start + 1, launch.start + 1 + launch.kernel.words)
            moving = [slot for slot in slots if owner is frame and slot in self._steps]
            parts.append((launch.kernel, [slots.index(slot) for slot in moving]))
            table += [*owner.words[slots], *(self._steps[slot] for slot in moving)]
        on_device = to_device(frame.device.ctx, np.array(table, np.int64))
        words = np.array([0, self._count, on_device.data.ptr], np.int64)
        words[0] = words.ctypes.data + 8
        self._is_fused = True
        return frame.device.kernel(in_turns(parts)), words, on_device
