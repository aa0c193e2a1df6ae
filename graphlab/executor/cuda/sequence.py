"""Linked steps that run without waiting for the device, as CUDA graphs where they can."""

from __future__ import annotations

import functools
import itertools
from collections import abc
from typing import NamedTuple

from graphlab.context import Buffer, allocate
from graphlab.errors import MXNetError
from graphlab.executor.cuda.commands import Command, Frame, Stage, Template, joined
from graphlab.executor.cuda.device import DEFAULT_STREAM, Device
from graphlab.ir.dtypes import BYTE
from graphlab.ir.value import Origin

_MIN_GRAPH, _MAX_GRAPH = 2, 20_000
"""Launches. One alone gains nothing, and a long scan would take seconds to capture."""


class Linked(NamedTuple):
    """A step on its planned buffers."""

    template: Template
    frame: Frame
    origin: Origin | None
    """None if the step's errors name their own ops."""


_Part = list[tuple[Command, Linked]]


class Sequence(Command):
    """Steps, run by calling it. As a command, it is the body of a scan.

    If any step can fail, the flag is read once, at the end. When it is up, the steps run again
    one check at a time, which repairs or raises just where the CPU would. `ruined` has the address
    and size of each buffer that they read first and overwrite later, and so must be put back.
    """

    def __init__(
        self, device: Device, steps: list[Linked], ruined: abc.Sequence[tuple[int, int]]
    ) -> None:
        self._device, self._ruined = device, ruined
        self._all = [(command, step) for step in steps for command in step.template.commands]
        self._is_guarded = any(command.is_guarded for command, _ in self._all)
        self._has_run = False

    def __call__(self) -> None:
        device = self._device
        with device:
            if not self._is_guarded:
                self._enqueue()
                return
            for address, size, backup in self._backups:
                device.copy(address, backup.data.ptr, size)
            try:
                self._enqueue()
            finally:
                is_flagged = device.take_flag()
            if is_flagged:
                for address, size, backup in self._backups:
                    device.copy(backup.data.ptr, address, size)
                _run(self._all, DEFAULT_STREAM, carefully=True)

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        if carefully or stream != DEFAULT_STREAM:
            _run(self._all, stream, carefully=carefully)
        else:
            self._enqueue()

    @property
    def launches(self) -> float:
        return sum(command.launches for command, _ in self._all)

    @property
    def is_guarded(self) -> bool:
        return self._is_guarded

    def stages(self, frame: Frame) -> list[Stage] | None:
        return joined(command.stages(step.frame) for command, step in self._all)

    def _enqueue(self) -> None:
        # A pass that runs once never pays for a graph, and cuBLAS has set itself up before one.
        if self._has_run:
            for run in self._runners:
                run()
        else:
            _run(self._all, DEFAULT_STREAM)
            self._has_run = True

    @functools.cached_property
    def _runners(self) -> list[abc.Callable[[], None]]:
        runners = []
        for fits, group in itertools.groupby(self._all, lambda x: x[0].launches <= _MAX_GRAPH):
            part, graph = list(group), None
            if fits and sum(command.launches for command, _ in part) >= _MIN_GRAPH:
                graph = self._device.capture(functools.partial(_run, part))
            runners.append(graph or functools.partial(_run, part, DEFAULT_STREAM))
        return runners

    @functools.cached_property
    def _backups(self) -> list[tuple[int, int, Buffer]]:
        ctx = self._device.ctx
        return [(address, size, allocate(ctx, (size,), BYTE)) for address, size in self._ruined]


def _run(part: _Part, stream: int, *, carefully: bool = False) -> None:
    for command, step in part:
        try:
            command.run(step.frame, stream, carefully)
        except MXNetError as error:
            if step.origin:
                error._within(step.origin)
            raise
