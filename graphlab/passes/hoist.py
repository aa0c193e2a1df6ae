"""Compute before a loop what is the same in every turn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphlab._names.deferred import is_loaded
from graphlab.ir.graph import Entry, Node, is_loop, is_view, rewritten
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.bodies import in_primitives, like, traced, turn_inputs
from graphlab.ops.control.scan import scan
from graphlab.ops.control.while_loop import while_loop
from graphlab.ops.creation.filled import scalar_like
from graphlab.ops.linalg import solve
from graphlab.ops.linalg.dot import matrix_product
from graphlab.passes import tallies

LOOPS = (scan, while_loop)
_FACTORISATIONS = "_gl_lu_factor", "_linalg_potrf", "_linalg_inverse", "_npi_slogdet"


def hoist(op: Op, operands: Sequence[Entry], attrs: Attrs) -> Sequence[Value]:
    """The results of a loop with a smaller body, in the current mode; none if nothing can move.

    A factorisation can fail, so it moves only if the loop is sure to have a turn.
    """
    num_data = attrs.get("num_data", 0)
    if (first := num_data + attrs["num_states"]) == len(operands):
        return ()
    inputs = turn_inputs(operands, num_data)
    body = in_primitives(attrs["body"], inputs)  # the parts of every composite may move
    has_turns = op is scan and isinstance(turns := operands[0].shape[0], int) and turns > 0
    if has_turns and is_loaded(solve) and any(node.op is solve.solve for node in body.nodes):
        body = _with_steady_factors(body, inputs[:first])
    varying, steady = set(inputs[:first]), set(inputs[first:])
    for node in body.nodes[len(inputs) :]:
        if node.op is scalar_like and varying.isdisjoint(node.inputs):
            continue  # it is a constant
        if not (varying.isdisjoint(node.inputs) and _can_move(node, has_turns)):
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


def _with_steady_factors(body: Subgraph, varying: Sequence[Entry]) -> Subgraph:
    """The body, in which each solve with a steady matrix is split, so that one half can move."""
    changing = tallies.downstream(body.nodes, {entry.node for entry in varying})
    factored: dict[Entry, Sequence[Value]] = {}

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Value]:
        if node.op is not solve.solve or node.inputs[0].node in changing:
            return node.with_inputs(inputs).outputs
        tracer.origin = node.origin
        return [solve.solve_in_halves(inputs[0], inputs[1], factored)]

    with Tracer(differentiable=False) as tracer:
        return Subgraph(body.inputs, cast("list[Entry]", rewritten(body.outputs, replace)))


def _can_move(node: Node, has_turns: bool) -> bool:
    if node.op and node.op.effects.stateful:
        return False
    if has_turns and node.op and node.op.name in _FACTORISATIONS:
        return True
    return not node.inputs or is_loop(node) or is_view(node) or node.op is matrix_product


def _under_views(entry: Entry) -> Entry:
    """Views stay in the body, where they cost nothing."""
    while is_view(entry.node):
        (entry,) = entry.node.inputs
    return entry
