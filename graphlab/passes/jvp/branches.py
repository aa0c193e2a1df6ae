"""Forward mode through branches and while loops: the same op, with tangents beside the values."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphlab.ir.graph import Node
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import like, split
from graphlab.ops.control.cond import cond
from graphlab.ops.control.while_loop import sized, while_loop
from graphlab.ops.creation.filled import zeros_like
from graphlab.passes.jvp.transposing import FORWARD_RULES, Tangents, with_tangents


def _filled(rates: Tangents, values: Sequence[Value], wanted: Sequence[bool]) -> list[Any]:
    """The wanted rates, with zeros for None."""
    pairs = itertools.compress(zip(rates, values, strict=True), wanted)
    return [zeros_like(value) if rate is None else rate for rate, value in pairs]


def _spread(values: Sequence[Value], places: Sequence[bool]) -> Tangents:
    rest = iter(values)
    return [next(rest) if is_place else None for is_place in places]


def _call_forward(node: Node, tangents: Tangents) -> Tangents:
    """For an op whose bodies take all its operands but the first, and give its outputs."""
    assert node.op
    inputs, moving = list(map(like, node.inputs[1:])), [t is not None for t in tangents[1:]]
    bodies = {name: x for name, x in node.attrs.items() if isinstance(x, Subgraph)}
    pushed = {name: with_tangents(body, inputs, moving) for name, body in bodies.items()}
    all_rates = zip(*(rates for _, _, rates in pushed.values()), strict=True)
    moved = [any(rate is not None for rate in rates) for rates in all_rates]
    if not any(moved):
        return [None] * len(moved)
    for name, (outputs, directions, rates) in pushed.items():
        bodies[name] = Subgraph(inputs + directions, _filled(rates, outputs, moved))
    moves = [move for move in tangents if move is not None]
    return _spread(node.op.all(*node.inputs, *moves, **{**node.attrs, **bodies}), moved)


def _while_forward(node: Node, tangents: Tangents) -> Tangents:
    count, inputs = node.attrs["num_states"], list(map(like, node.inputs))
    moving = [move is not None for move in tangents]
    while True:  # a state that starts out still moves once a turn has reached it
        outputs, directions, rates = with_tangents(node.attrs["body"], inputs, moving)
        carried = [old or rate is not None for old, rate in zip(moving, rates, strict=False)]
        if carried == moving[:count]:
            break
        moving[:count] = carried

    def joined(values: Sequence[Any], moves: Sequence[Any]) -> list[Any]:
        """The states and their moves, and then the constants and theirs."""
        (states, constants), (first, second) = split(values, count), split(moves, sum(carried))
        return [*states, *first, *constants, *second]

    step = Subgraph(joined(inputs, directions), outputs + _filled(rates, outputs, carried))
    attrs = {**node.attrs, "body": step, "num_states": len(step.outputs)}
    results = while_loop.all(*joined(node.inputs, _filled(tangents, node.inputs, moving)), **attrs)
    return _spread(results[count:], [*carried, False])


FORWARD_RULES.update({cond: _call_forward, sized: _call_forward, while_loop: _while_forward})
