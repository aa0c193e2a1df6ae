"""The body of a loop or an arm of a branch, as a program of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from graphlab.context import Buffer, Context
from graphlab.executor.frame import Frame
from graphlab.executor.places import Store
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry
from graphlab.ops.control.bodies import Body, Routine

if TYPE_CHECKING:
    from graphlab.executor.program import Program

CompileBody = Callable[[Sequence[Entry], Sequence[Store], int], "Program"]
"""The pipeline, from a body's inputs, its results and its number of turns."""


def stores_of(routine: Routine) -> list[Store]:
    outputs = routine.graph.outputs
    reqs = [Req.kWriteTo] * (len(outputs) - routine.num_sums) + [Req.kAddTo] * routine.num_sums
    return list(map(Store, outputs, reqs))


class CompiledBody(Body):
    """Compiled once, with an arena of its own. `frame` has its own buffers as the operands."""

    def __init__(self, routine: Routine, ctx: Context, compile_: CompileBody, runs: int) -> None:
        super().__init__(routine, ctx)
        stores = stores_of(routine)
        self.program = compile_(routine.graph.inputs, stores, runs * cast(int, routine.turns))
        self.frame = Frame(None, self.inputs + self.outputs)
        self.frame.reserve(ctx, self.program.arena_bytes)

    def run(self, operands: Sequence[Buffer]) -> None:
        is_own = all(x is y for x, y in zip(operands, self.frame.buffers[1:], strict=True))
        self.program.forward(self.frame if is_own else Frame(self.frame.arena, operands))
