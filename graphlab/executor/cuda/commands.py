"""What a step comes down to. A command takes its arguments from the words of a `Frame`.

Nothing waits for the device in an ordinary run. A kernel that finds a failure only raises the
device's flag, and `Sequence` then runs everything again `carefully`.
"""

from __future__ import annotations

import abc
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphlab.blas.fortran import Array
from graphlab.executor.cuda.device import Device
from graphlab.executor.cuda.kernel import Kernel
from graphlab.ir.dtypes import DType
from graphlab.ir.layout import Layout

ALIGNMENT = 256
"""Of scratch arrays: what the libraries would get from cudaMalloc."""


class Frame(NamedTuple):
    """The words of one step, on the host, with all addresses filled in."""

    device: Device
    words: Array
    address: int
    prepared: dict[Command, Any]
    """What a command has worked out from these words."""


Stage = tuple["Launch", Frame]


class Command(abc.ABC):
    @abc.abstractmethod
    def run(self, frame: Frame, stream: int, carefully: bool) -> None: ...

    @property
    def launches(self) -> float:
        """How many it adds to a CUDA graph; infinite if it cannot be part of one."""
        return 1

    @property
    def is_guarded(self) -> bool:
        """Whether the flag may be up afterwards."""
        return False

    def stages(self, frame: Frame) -> list[Stage] | None:
        """What an ordinary run comes down to, if that is nothing but kernels of one block."""
        return None


def joined(parts: Iterable[list[Stage] | None]) -> list[Stage] | None:
    """The stages of several commands."""
    whole: list[Stage] = []
    for part in parts:
        if part is None:
            return None
        whole += part
    return whole


@dataclass(frozen=True)
class Launch(Command):
    """A generated kernel. The word at `start` points to the next, where its argument begins."""

    kernel: Kernel
    function: int
    grid: tuple[int, int]
    threads: int
    start: int

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        arguments = frame.address + 8 * self.start
        frame.device.launch(self.function, self.grid, self.threads, stream, arguments)

    def stages(self, frame: Frame) -> list[Stage] | None:
        return [(self, frame)] if self.grid == (1, 1) else None


@dataclass(frozen=True)
class Call(Command):
    """A library routine. cuBLAS may be captured in a graph, but cuSOLVER may wait for the host."""

    routine: Callable[..., Any]
    arguments: slice
    can_be_captured: bool

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        self.routine(*frame.words[self.arguments].tolist())

    @property
    def launches(self) -> float:
        return 1 if self.can_be_captured else math.inf


@dataclass(frozen=True)
class Python(Command):
    """A function of CuPy arrays, with these layouts in bytes. Their addresses begin at `start`."""

    function: Callable[..., None]
    layouts: Sequence[Layout]
    dtypes: Sequence[DType]
    start: int

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        addresses = frame.words[self.start : self.start + len(self.layouts)].tolist()
        self.function(*map(frame.device.array, addresses, self.layouts, self.dtypes))

    @property
    def launches(self) -> float:
        return math.inf


@dataclass(frozen=True)
class IfFlagged(Command):
    """A call that a careful run makes if the kernel before it has raised the flag."""

    call: Python

    def run(self, frame: Frame, stream: int, carefully: bool) -> None:
        if carefully and frame.device.take_flag():
            self.call.run(frame, stream, carefully)

    def stages(self, frame: Frame) -> list[Stage] | None:
        return []

    @property
    def launches(self) -> float:
        return 0

    @property
    def is_guarded(self) -> bool:
        return True


@dataclass(frozen=True)
class Template:
    """The commands of one step, for any addresses of its operands."""

    device: Device
    commands: list[Command]
    values: Array
    bases: Array
    workspace_bytes: int
    kept: list[object]  # which own memory that the values point to

    def frame(self, workspace: int, operands: Sequence[int]) -> Frame:
        words = np.empty_like(self.values)
        address = words.ctypes.data
        bases = np.array([0, address, workspace + -workspace % ALIGNMENT, *operands], np.int64)
        np.add(self.values, bases[self.bases], out=words)
        return Frame(self.device, words, address, {})
