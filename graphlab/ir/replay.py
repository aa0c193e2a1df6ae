"""Calling the ops of a graph again, on other values and in whichever mode is current."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from graphlab.errors import MXNetError
from graphlab.ir.graph import Entry, Node
from graphlab.ir.value import Origin, Value, current_mode


def replay(nodes: Iterable[Node], given: Mapping[Entry, Value]) -> dict[Entry, Value]:
    """The value of each entry of the nodes, from those of all that they read but constants."""
    mode = current_mode.get()
    assert mode
    values, caller = dict(given), mode.origin
    try:
        for node in nodes:
            if node.outputs[0] in values:
                continue
            if node.op is None:
                values[node.outputs[0]] = mode.constant(node.outputs[0])
                continue
            mode.origin = origin = origin_of(node) or caller
            operands, attrs = [values[entry] for entry in node.inputs], node.op.complete(node.attrs)
            try:
                node.op.infer(operands, attrs)  # the op's own rules give the clearest errors
                results = mode.apply(node.op, operands, attrs)
            except MXNetError as error:
                raise error if origin is caller else error._within(origin)  # noqa: B904
            values.update(zip(node.outputs, results, strict=True))
    finally:
        mode.origin = caller
    return values


def origin_of(node: Node) -> Origin | None:
    """The user's node that this one is, or came from, if any."""
    if node.origin.title:
        return node.origin
    return Origin(node.op.title, node.name) if node.op and node.name else None
