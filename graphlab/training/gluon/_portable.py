"""Exported graphs, in the ops that MXNet has."""

from __future__ import annotations

from collections.abc import Sequence

from graphlab.ir.graph import Entry, Node, rewritten
from graphlab.ir.registry import OPS
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.exported.numbers import WITH_NUMBER
from graphlab.symbol.symbol import Symbol


def portable(symbol: Symbol) -> Symbol:
    """The same function, where a Python number is a parameter of its op and not an operand."""

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        numbers = tuple(entry.node.op is scalar_like for entry in inputs)
        if node.op and (name := WITH_NUMBER.get((node.op.name, numbers))):
            (value,) = [x.node.attrs["value"] for x in inputs if x.node.op is scalar_like]
            if not isinstance(value, complex):
                attrs = {"scalar": float(value), "is_int": isinstance(value, int)}
                attrs = {key: x for key, x in attrs.items() if key in OPS[name].params}
                others = [x for x in inputs if x.node.op is not scalar_like]
                return Node(OPS[name], others, attrs, name=node.name).outputs
        return node.with_inputs(inputs).outputs

    return Symbol(rewritten(symbol._outputs, replace))
