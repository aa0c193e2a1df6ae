"""Traced graphs as things to call: compiled for buffers, or as ops inside other graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphlab import _forks
from graphlab.context import Buffer, Context, allocate
from graphlab.executor.guarded import make_program
from graphlab.executor.places import Store
from graphlab.ir.compute import Req
from graphlab.ir.graph import (
    Entry,
    bulk_allocation,
    types_of,
)
from graphlab.ir.lowering import Expansion, Lowering
from graphlab.ir.op import Op, Rule
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType, Value


class Compiled:
    """A graph with buffers of its own. Hold `lock` while filling, running and reading them."""

    def __init__(
        self, ctx: Context, inputs: Sequence[Entry], outputs: Sequence[Entry], reqs: Sequence[Req]
    ) -> None:
        self.inputs, self.outputs = (
            [allocate(ctx, entry.sizes, entry.dtype) for entry in entries]
            for entries in (inputs, outputs)
        )
        stores = list(map(Store, outputs, self.outputs, reqs))
        with bulk_allocation():
            self.program = make_program(ctx, dict(zip(inputs, self.inputs, strict=True)), stores)
        self.lock = _forks.lock_of(self, "lock")

    def run(self, values: Sequence[Any]) -> list[Buffer]:
        """New arrays with the outputs for these inputs."""
        with self.lock:
            for position, buffer in enumerate(self.inputs):
                buffer[...] = values[position]
            self.program.forward()
            return [buffer.copy() for buffer in self.outputs]


def private_op(name: str, definition: Rule, lowering: Lowering, types: Sequence[TensorType]) -> Op:
    """An op outside the registry, for one signature."""
    return Op(
        name,
        definition,
        lowering,
        shape=lambda solver, *shapes: [shape for shape, _ in types],
        dtypes=lambda *dtypes: [dtype for _, dtype in types],
        outputs=[f"output{i}" for i in range(len(types))],
        paths=(),
    )


def as_composite(name: str, inputs: Sequence[Entry], outputs: Sequence[Entry]) -> Op:
    """The graph as an op, which eager mode can run and record."""
    graph = Subgraph(inputs, outputs)

    def body(*operands: Value) -> list[Value]:
        return graph(*operands)

    return private_op(name, body, Expansion(body), types_of(outputs))
