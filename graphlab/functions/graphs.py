"""A traced graph as an Executor, to draw and inspect."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphlab.context import Context, to_device, to_host
from graphlab.errors import ArgumentError
from graphlab.ir.graph import Entry, Node, is_constant, rewritten, topological
from graphlab.ir.shape_mode import is_np_shape, np_shape
from graphlab.ndarray.ndarray import NDArray
from graphlab.ops.creation.filled import scalar
from graphlab.symbol.executor import Executor
from graphlab.symbol.symbol import Symbol


def bound(
    ctx: Context, inputs: Mapping[Entry, Any], outputs: Sequence[Entry], memory_limit: int | None
) -> Executor:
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
        data = np.array(to_host(inputs.get(entry, node.attrs.get("data"))), entry.dtype, order="C")
        if is_constant(entry) and not data.ndim:
            attrs = {"value": data.item(), "dtype": data.dtype}
            return Node(scalar, [], attrs, name="number").outputs
        name = node.name if node.name and node.name not in arrays else next(constants)
        arrays[name] = NDArray(to_device(ctx, data), ctx)
        return Node(None, name=name).outputs

    sources = [node.outputs[0] for node in topological(outputs) if node.op and not node.inputs]
    with np_shape(is_np_shape() or any(0 in x.shape for x in sources)):  # or else 0 is unknown
        return Symbol(rewritten(outputs, untyped)).bind(ctx, arrays, memory_limit=memory_limit)
