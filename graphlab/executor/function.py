"""A typed graph as a function from buffers to new buffers."""

from __future__ import annotations

from collections.abc import Sequence

from graphlab import _forks
from graphlab.context import Buffer, Context, allocate_each
from graphlab.executor.compile import compile_job, forward_job
from graphlab.executor.frame import ARENA, Frame, plain
from graphlab.executor.program import Program
from graphlab.ir.graph import types_of
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ir.subgraph import Subgraph


class CompiledFunction:
    """It is compiled when it first runs. Those that take turns may share their spare `arenas`."""

    def __init__(
        self, ctx: Context, body: Subgraph, arenas: list[Buffer], memory_limit: int | None = None
    ) -> None:
        self.ctx, self.body, self._arenas, self._limit = ctx, body, arenas, memory_limit
        self._numpy_shapes, self._types = is_np_shape(), types_of(body.outputs)

    def run(self, inputs: Sequence[Buffer]) -> list[Buffer]:
        """New buffers with the outputs."""
        outputs = allocate_each(self.ctx, self._types)
        frame = self.frame(inputs, outputs)
        self._program.forward(frame)
        self._arenas.append(frame.buffers[ARENA])
        return outputs

    def frame(self, inputs: Sequence[Buffer], outputs: list[Buffer]) -> Frame:
        """A frame that has taken a spare arena, if there is one."""
        try:
            return Frame(self._arenas.pop(), plain(inputs) + outputs)
        except IndexError:
            return Frame(None, plain(inputs) + outputs)

    @_forks.cached_property
    def _program(self) -> Program:
        with np_shape(self._numpy_shapes):
            job = forward_job(self.ctx, self.body.inputs, self.body.outputs, self._limit)
            return compile_job(job)
