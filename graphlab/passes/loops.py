"""Drop what nothing reads from loops and branches, and take still states out of the loop."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any, cast

import numpy as np

from graphlab.ir.graph import Entry, Node, constant, rewritten, topological
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import row_of, split
from graphlab.ops.control.cond import cond
from graphlab.ops.control.scan import bare_scan, scan
from graphlab.ops.control.while_loop import sized, while_loop

_Trimmed = tuple[list[int], Callable[[Sequence[Value]], dict[int, Value]]]
"""The operands that are still read, and the function from all operands to the live outputs."""


def trim_loops(outputs: Sequence[Entry]) -> list[Entry]:
    """For a graph of primitives. A history stays only if something, such as backward, reads it."""
    nodes = topological(outputs)
    live, trimmed = set(outputs), dict[Node, _Trimmed]()
    for node in reversed(nodes):
        if not (used := {entry.index for entry in node.outputs if entry in live}):
            continue
        if node.op in _RULES:
            trimmed[node] = _RULES[node.op](node, used)
            live.update(node.inputs[position] for position in trimmed[node][0])
        else:
            live.update(node.inputs)

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if node not in trimmed:
            return node.with_inputs(inputs).outputs
        with Tracer(differentiable=False) as tracer:
            tracer.origin = node.origin
            found = trimmed[node][1](inputs)
        return [cast(Entry, found.get(entry.index, entry)) for entry in node.outputs]

    return rewritten(outputs, replace)


def _read_by(body: Subgraph, outputs: Sequence[Entry]) -> set[int]:
    nodes = set(topological(outputs))
    return {position for position, entry in enumerate(body.inputs) if entry.node in nodes}


def _trim_call(node: Node, used: set[int]) -> _Trimmed:
    """For an op whose bodies take all its operands but the first, and give its outputs."""
    op, kept = cast(Any, node.op), sorted(used)
    bodies = {name: x for name, x in node.attrs.items() if isinstance(x, Subgraph)}
    results = {name: [body.outputs[index] for index in kept] for name, body in bodies.items()}
    read = sorted(set().union(*map(_read_by, bodies.values(), results.values())))
    cut = {n: Subgraph([body.inputs[i] for i in read], results[n]) for n, body in bodies.items()}
    positions = [0, *(position + 1 for position in read)]

    def build(operands: Sequence[Value]) -> dict[int, Value]:
        values = op.all(*(operands[i] for i in positions), **{**node.attrs, **cut})
        return dict(zip(kept, values, strict=True))

    return positions, build


def _sort_operands(
    body: Subgraph, updates: dict[int, Entry], results: Sequence[Entry], states: set[int]
) -> tuple[list[int], list[int]]:
    """The states that change and matter, and the other operands that are read.

    `updates` has the new value of each state by its position, and `states` matter in any case.
    """
    while True:
        read = _read_by(body, [*results, *(updates[i] for i in states)])
        if not (more := read.intersection(updates) - states):
            return sorted(states), sorted(read - states)
        states = states | more


def _moving(body: Subgraph, first: int, updated: Sequence[Entry]) -> dict[int, Entry]:
    return {i: new for i, new in enumerate(updated, first) if new is not body.inputs[i]}


def _chosen(items: Sequence[Entry], first: int, used: Container[int]) -> dict[int, Entry]:
    return {index: item for index, item in enumerate(items, first) if index in used}


def _trim_scan(node: Node, used: set[int]) -> _Trimmed:
    body, num_data, num_stacked = (node.attrs[name] for name in ("body", "num_data", "num_stacked"))
    rows, updated, terms = split(body.outputs, num_stacked, node.attrs["num_states"])
    updates, states = _moving(body, num_data, updated), range(num_data, num_data + len(updated))
    lasts = {i: at for at, i in enumerate(states, num_stacked) if at in used}
    histories = {i: at for at, i in enumerate(states, len(body.outputs)) if at in used}
    stacks = _chosen(rows, 0, used) | {
        histories[i]: body.inputs[i] for i in updates if i in histories
    }
    sums = _chosen(terms, num_stacked + len(updated), used)
    results = [*stacks.values(), *sums.values()]
    carried, read = _sort_operands(body, updates, results, updates.keys() & lasts)
    data, constants = [i for i in read if i < num_data], [i for i in read if i >= num_data]

    def build(operands: Sequence[Value]) -> dict[int, Value]:
        turns = operands[0].shape[0]
        found = {at: operands[i] for i, at in lasts.items()}
        found |= {
            at: operands[i].broadcast_to((turns, *operands[i].shape)) for i, at in histories.items()
        }
        if not (results or carried):
            return found
        blank = [] if data else [constant(np.zeros((), bool)).broadcast_to((turns,))]
        positions = [*data, *carried, *constants]
        inputs = [*map(row_of, blank), *(body.inputs[i] for i in positions)]
        outputs = [*stacks.values(), *(updates[i] for i in carried), *sums.values()]
        values = bare_scan.all(
            *blank,
            *(operands[i] for i in positions),
            body=Subgraph(inputs, outputs),
            num_data=len(data) or 1,
            num_states=len(carried),
            num_stacked=len(stacks),
            reverse=node.attrs["reverse"],
        )
        indices = [*stacks, *(i - num_data + num_stacked for i in carried), *sums]
        return found | dict(zip(indices, values, strict=True))

    return [*carried, *read, *lasts, *histories], build


def _trim_while(node: Node, used: set[int]) -> _Trimmed:
    body, num_states = node.attrs["body"], node.attrs["num_states"]
    updates = {0: body.outputs[0]} | _moving(body, 0, body.outputs)
    if used.isdisjoint(updates):  # an endless loop must not vanish
        updates |= _chosen(body.outputs, 0, used)
    carried, constants = _sort_operands(body, updates, [], updates.keys() & {0, *used})
    positions = [*carried, *constants]

    def build(operands: Sequence[Value]) -> dict[int, Value]:
        step = Subgraph([body.inputs[i] for i in positions], [updates[i] for i in carried])
        attrs = {**node.attrs, "body": step, "num_states": len(carried)}
        values = while_loop.all(*(operands[i] for i in positions), **attrs)
        return dict(enumerate(operands)) | dict(zip([*carried, num_states], values, strict=True))

    return [*positions, *(used - {num_states})], build


_RULES: dict[Any, Callable[[Node, set[int]], _Trimmed]] = {
    scan: _trim_scan,
    while_loop: _trim_while,
    cond: _trim_call,
    sized: _trim_call,
}
