"""Rewrites that give indexed writes the op `write`, which can overwrite its operand."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import cast

import numpy as np

from graphlab._names.deferred import is_loaded
from graphlab.ir.graph import Entry, Node, constant, ops_of, rewritten, topological
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control import bodies
from graphlab.ops.control import writes as indexed
from graphlab.ops.index import gather


def with_writes(outputs: Sequence[Entry]) -> Sequence[Entry]:
    """For a graph that is not simplified yet."""
    outputs = out_of_branches(outputs, nodes := topological(outputs))
    writers = (gather.scatter_add, gather.last_writer) if is_loaded(gather) else ()
    if ops_of(nodes).isdisjoint(writers):
        return outputs

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        tracer.origin, results = node.origin, node.with_inputs(inputs).outputs
        if (row := indexed.indexed_read(results[0])) is not None:
            return [cast(Entry, row)]
        found = indexed.indexed_write(results[0])
        return [found[1].made_to(found[0])] if found else results

    with Tracer(differentiable=True) as tracer:
        return rewritten(outputs, replace)


def out_of_branches(outputs: Sequence[Entry], nodes: Sequence[Node]) -> Sequence[Entry]:
    """If both arms of a branch change little of an operand, they give just the changes instead."""
    if not any(_is_large_branch(node) for node in nodes if "body1" in node.attrs):
        return outputs

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        tracer.origin, twin = node.origin, node.with_inputs(inputs)
        return _lifted(twin) if _is_large_branch(twin) else twin.outputs

    with Tracer(differentiable=True) as tracer:
        return rewritten(outputs, replace)


def _is_large_branch(node: Node) -> bool:
    return bool(node.op and node.op.name == "_gl_cond" and any(map(indexed.is_large, node.outputs)))


def _lifted(branch: Node) -> Sequence[Entry]:
    pred, *operands = branch.inputs
    variables = list(map(bodies.like, operands))
    graphs = [bodies.traced(branch.attrs[name], variables) for name in ("body", "body1")]
    arms = [out_of_branches(graph.outputs, graph.nodes) for graph in graphs]
    changes = [_changes(variables, results) for results in zip(*arms, strict=True)]
    if not any(changes):
        return branch.outputs

    def results_of(side: int) -> list[Value]:
        results: list[Value] = []
        for whole, change in zip(arms[side], changes, strict=True):
            results += [] if change else [whole]
            for owner, write in change[1] if change else ():
                parts = [write.flag_or_true, write.update, *write.indices]
                results += parts if owner == side else map(_zeros, parts)
        return results

    body, body1 = (Subgraph(variables, cast(list[Entry], results_of(side))) for side in (0, 1))
    assert branch.op
    rest = iter(branch.op.all(pred, *operands, body=body, body1=body1) if body.outputs else ())
    outputs = []
    for change in changes:
        outputs.append(operands[change[0]] if change else cast(Entry, next(rest)))
        for _, write in change[1] if change else ():
            flag, update, *places = itertools.islice(rest, 2 + len(write.indices))
            chosen = write._replace(update=update, indices=places, flag=flag)
            outputs[-1] = chosen.made_to(outputs[-1])
    return outputs


def _changes(
    variables: Sequence[Entry], results: Sequence[Entry]
) -> tuple[int, list[tuple[int, indexed.Write]]] | None:
    """The operand of which the arms' results are made, and the writes with the arm of each."""
    for position, old in enumerate(variables):
        if indexed.is_large(old) and old.shape == results[0].shape:
            found = [indexed.writes_between(old, new) for new in results]
            if all(writes or new is old for writes, new in zip(found, results, strict=True)):
                return position, [(side, x) for side, writes in enumerate(found) for x in writes]
    return None


def _zeros(model: Value) -> Value:
    return constant(np.zeros((), model.dtype)).broadcast_to(model.shape)
