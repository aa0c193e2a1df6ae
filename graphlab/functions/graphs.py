"""Traced graphs as things to call: compiled for buffers, as executors, or as ops."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphlab import _forks
from graphlab.context import Buffer, Context, allocate, to_device
from graphlab.errors import ArgumentError
from graphlab.executor.guarded import make_program
from graphlab.executor.places import Store
from graphlab.ir.compute import Req
from graphlab.ir.graph import Entry, Node, bulk_allocation, is_constant, rewrite, types_of
from graphlab.ir.lowering import Expansion, Lowering
from graphlab.ir.op import Op, Rule
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import TensorType, Value
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation import scalar
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol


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


def bound(ctx: Context, inputs: Mapping[Entry, Any], outputs: Sequence[Entry]) -> Executor:
    """The graph as a Symbol, bound to copies of its inputs and its constants."""
    if not outputs:
        raise ArgumentError("as_executor: the function returns no array")
    arrays: dict[str, NDArray] = {}
    constants = (f"constant{number}" for number in itertools.count())

    def untyped(node: Node, operands: list[Entry]) -> Sequence[Entry]:
        if node.op:
            name = "∇ " * node.origin.backward + (node.origin.name or node.origin.title)
            return Node(node.op, operands, node.attrs, name=name).outputs
        (entry,) = node.outputs
        data = np.array(inputs.get(entry, node.attrs.get("data")), entry.dtype, order="C")
        if is_constant(entry) and not data.ndim:
            attrs = {"value": data.item(), "dtype": data.dtype}
            return Node(scalar, [], attrs, name="number").outputs
        name = node.name if node.name and node.name not in arrays else next(constants)
        arrays[name] = NDArray(to_device(ctx, data), ctx)
        return Node(None, name=name).outputs

    twins = rewrite(outputs, untyped)
    return Symbol([twins[entry] for entry in outputs]).bind(ctx, arrays)
