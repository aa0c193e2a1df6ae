"""Loops and branches as records of the driver."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import cast

from graphlab._tuples import NamedTuple
from graphlab.blas.fortran import Array
from graphlab.errors import MXNetError
from graphlab.executor.bodies import CompiledBody
from graphlab.executor.native import indexed, nest_kernel
from graphlab.executor.native.callback import Callback
from graphlab.executor.native.recorder import Recorder
from graphlab.executor.native.table import Table
from graphlab.executor.small.turns import trace_turn, trace_while
from graphlab.ir.dtypes import BYTE
from graphlab.ir.lowering import Move
from graphlab.ir.nests import Locate, Nest
from graphlab.ops.control.bodies import Body
from graphlab.ops.control.machine import Machine, Turn
from graphlab.ops.index import gather


class _NestCheck(NamedTuple):
    locates: list[Locate]
    signals: Callback
    record: int

    def error(self, words: Array) -> MXNetError:
        index, code = words[self.record + nest_kernel.FAILURE :][:2].tolist()
        if code == nest_kernel.INTERRUPTED:
            return self.signals.error(words)
        turn, number = divmod(code, len(self.locates))
        *_, size, culprit = self.locates[number]
        return gather.out_of_range(index, size)._within(culprit)._within(f"turn {turn}")


class NativeMachine(Machine):
    """For bodies that have no interpreted step."""

    lib: Recorder

    def run(self, body: Body, operands: Sequence[Array]) -> None:
        assert isinstance(body, CompiledBody)
        for table in body.program.forward_runners:
            self.lib.enter(cast(Table, table), [body.frame.arena, *operands])

    def repeat(
        self, count: int, turn: Turn, body: Body, moving: Sequence[Array], lasting: Sequence[Array]
    ) -> None:
        """In one kernel if the turns are tiny."""
        if traced := count and trace_turn(cast(CompiledBody, body), moving, lasting, turn):
            self._run_nest(count, *traced)
        else:
            self.lib.repeat(count, moving, functools.partial(turn, self))

    def repeat_while(self, flag: Array, turn: Turn, body: Body, lasting: Sequence[Array]) -> None:
        if traced := trace_while(cast(CompiledBody, body), flag, lasting, turn):
            self._run_nest(1, *traced)
        else:
            self.lib.repeat_while(flag, functools.partial(turn, self, 0))

    def _run_nest(self, count: int, nest: Nest, operands: list[tuple[Array, int]]) -> None:
        kernel, signals = nest_kernel.nest_kernel(nest, 1), Callback(lambda: None, ())
        head = kernel.address, count, self.lib.scratch((kernel.workspace_bytes,), BYTE), 0, 0
        words = [*head, *(word for x in operands for word in (*x, 0, 0)), signals.address]
        self.lib.run_nested(words, [], [], functools.partial(_NestCheck, kernel.locates, signals))

    def branch(self, flag: Array, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        self.lib.branch(flag, then, otherwise)

    def scatter(
        self, move: Move, array: Array, update: Array, indices: Sequence[Array], culprit: object
    ) -> None:
        with self.lib.blaming(culprit):
            indexed.record_write(self.lib, move, array, update, indices)

    def call(self, function: Callable[..., None], *arrays: Array) -> None:
        self.lib.call_back(function, *arrays)
