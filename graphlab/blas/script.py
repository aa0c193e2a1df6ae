"""A library kernel on small matrices as a list of its calls, which is quicker to repeat.

Translating a request takes Python longer than LAPACK takes to serve it. So a kernel runs once, on
arrays in a block that never moves, and later operands are copied to where its calls expect them.
"""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphlab import _forks
from graphlab.blas import routines
from graphlab.blas.fortran import Argument, Array
from graphlab.blas.immediate import Immediate
from graphlab.blas.library import ALIGNMENT
from graphlab.context import address_of

_BLOCK_BYTES = 1 << 20
_MAX_ACTIONS = 256
_SERIAL = "trsv", "trtrs"
"""As they are called here, these never start threads."""

_raw = np.empty(_BLOCK_BYTES + ALIGNMENT, np.uint8)
_block = _raw[-address_of(_raw) % ALIGNMENT :][:_BLOCK_BYTES]
_in_use = threading.Lock()

_Kernel = Callable[..., None]
"""It takes a library, the inputs and the outputs."""


class _TooLarge(Exception):
    """A script would not pay."""


class _Script(Immediate):
    def __init__(self, kernel: _Kernel, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        super().__init__(_block)
        self.actions: list[Callable[[], Any]] = []
        self.may_start_threads = False
        self.inputs = [self.scratch(*type_) for type_ in inputs]
        self.outputs = [self.scratch(*type_) for type_ in outputs]
        kernel(self, self.inputs, self.outputs)

    def _workspace(self, start: int, size: int) -> Array:
        if start + size > _BLOCK_BYTES:
            raise _TooLarge
        return super()._workspace(start, size)

    def _call(self, routine: str, batch: tuple[int, ...], arguments: list[Argument]) -> None:
        self.may_start_threads |= not routine.endswith(_SERIAL)
        super()._call(routine, batch, arguments)

    def _do(self, action: Callable[..., Any], *arguments: Any) -> None:
        if len(self.actions) == _MAX_ACTIONS:
            raise _TooLarge
        self.actions.append(functools.partial(action, *arguments))


def scripted(
    kernel: _Kernel, inputs: Sequence[Any], outputs: Sequence[Any], plain: Callable[..., Any]
) -> Callable[..., Any]:
    """`plain`, which runs the kernel on operands of these types, by a script if that pays."""
    try:
        script = _Script(kernel, inputs, outputs)
    except _TooLarge:
        return plain
    places, actions, results = list(enumerate(script.inputs)), script.actions, script.outputs
    # OpenBLAS starts threads from 32 x 32 on, which gain nothing, and stall on a busy machine.
    switch = routines.thread_switch() if script.may_start_threads else None
    alone = switch.run_alone if switch else operator.call

    def repeat(operands: Sequence[Array]) -> Any:
        if not _in_use.acquire(False):
            return plain(*[x.copy() for x in operands])
        try:
            for position, place in places:
                place[...] = operands[position]
            for action in actions:
                action()
            return results[0].copy() if len(results) == 1 else [x.copy() for x in results]
        finally:
            _in_use.release()

    def run(*operands: Array) -> Any:
        with _forks.delayed():
            return alone(repeat, operands)

    return run
