"""Compute before a loop what is the same in every turn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab.ir.graph import Entry, Node, is_loop, is_view
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.bodies import like, traced, turn_inputs
from graphlab.ops.control.scan import scan
from graphlab.ops.control.while_loop import while_loop
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg.dot import matrix_product

LOOPS = (scan, while_loop)


def hoist(op: Op, operands: Sequence[Entry], attrs: Attrs) -> Sequence[Value]:
    """The results of a loop with a smaller body, in the current mode; none if nothing can move.

    Only ops that cannot fail do, since the loop may have no turns.
    """
    num_data = attrs.get("num_data", 0)
    if (first := num_data + attrs["num_states"]) == len(operands):
        return ()
    inputs = turn_inputs(operands, num_data)
    with Tracer(differentiable=False):  # the parts of every composite may move
        body = Subgraph(inputs, cast("list[Entry]", attrs["body"](*inputs)))
    varying, steady = set(inputs[:first]), set(inputs[first:])
    for node in body.nodes[len(inputs) :]:
        if node.op is scalar_like and varying.isdisjoint(node.inputs):
            continue  # it is a constant
        if not (varying.isdisjoint(node.inputs) and _can_move(node)):
            varying.update(node.outputs)
        elif not steady.isdisjoint(node.inputs):  # what is made of constants alone is folded
            steady.update(node.outputs)
    read = [*body.outputs, *(x for n in body.nodes if n.outputs[0] in varying for x in n.inputs)]
    sources = dict.fromkeys(_under_views(entry) for entry in read if entry in steady)
    if not (moved := [entry for entry in sources if entry.node.op]):
        return ()
    values = Subgraph(inputs[first:], moved)(*operands[first:])
    rest = Subgraph([*inputs, *moved], body.outputs)
    smaller = traced(rest, [*inputs, *map(like, moved)])
    return op.all(*operands, *cast("list[Entry]", values), **{**attrs, "body": smaller})


def _can_move(node: Node) -> bool:
    if node.op and node.op.effects.stateful:
        return False
    return not node.inputs or is_loop(node) or is_view(node) or node.op is matrix_product


def _under_views(entry: Entry) -> Entry:
    """Views stay in the body, where they cost nothing."""
    while is_view(entry.node):
        (entry,) = entry.node.inputs
    return entry
