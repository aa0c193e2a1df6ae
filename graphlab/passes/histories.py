"""Keep only what backward reads of a large carry, rather than the whole of it from every turn.

A loop that fills an array element by element would otherwise take memory for its square. The
loop runs once more instead, and stacks the few values that are read, its *notes*.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import cast

from graphlab._tuples import NamedTuple
from graphlab.ir.graph import Entry, Node, rewritten, topological
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import inner_tracer, like, row_of, split, traced, turn_inputs
from graphlab.ops.control.cond import cond
from graphlab.ops.control.scan import scan
from graphlab.ops.creation.filled import scalar_like, zeros

_MIN_CARRY, _MIN_HISTORY = 256, 1 << 20
"""In elements. A smaller history costs less than running the loop again."""

_SMALLER = 8
"""The notes of a turn must be this many times smaller than the carries."""


class _Parts(NamedTuple):
    """A body is `rest(*inputs, *notes(*inputs))`. `notes` reads no input that comes late, and
    `rest` none that is large."""

    notes: Subgraph
    rest: Subgraph


def shrink_histories(outputs: Sequence[Entry]) -> list[Entry]:
    """For a graph of primitives. `trim_loops` then drops the histories that nothing reads."""

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        node = node.with_inputs(inputs)
        data = inputs[: node.attrs["num_data"]] if node.op is scan else []
        if writers := [x.node for x in data if _is_large_history(x)]:
            with Tracer(differentiable=False) as tracer:
                tracer.origin = node.origin
                return cast("Sequence[Entry]", _with_notes(node, writers[0])) or node.outputs
        return node.outputs

    return rewritten(outputs, replace)


def _is_large_history(x: Entry) -> bool:
    if x.node.op is not scan or x.index < len(x.node.attrs["body"].outputs):
        return False
    return _count(x) >= _MIN_HISTORY and _count(row_of(x)) >= _MIN_CARRY


def _count(x: Entry) -> int:
    """The elements, as far as they are known: a cost may be asked for with named sizes."""
    return math.prod(size for size in x.shape if isinstance(size, int))


def _variables(loop: Node) -> list[Entry]:
    return turn_inputs(loop.inputs, loop.attrs["num_data"])


def _with_notes(reader: Node, writer: Node) -> Sequence[Value]:
    """The results of `reader` without the large histories of `writer`; none if it needs them."""
    inputs, step = _variables(reader), _variables(writer)
    counts = {loop: (loop.attrs["num_data"], loop.attrs["num_states"]) for loop in (reader, writer)}
    rows, carries, constants = split(inputs, *counts[reader])
    own_rows, states, own_constants = split(step, *counts[writer])
    histories = dict(zip(writer.outputs[-len(states) :], states, strict=True))
    sources = zip(rows, reader.inputs, strict=False)
    large = {row: histories[x] for row, x in sources if x in histories and _is_large_history(x)}
    parts = _separated(traced(reader.attrs["body"], inputs), late=carries, large=large)
    if parts is None:
        return ()
    operands = dict(zip([*inputs, *step], [*reader.inputs, *writer.inputs], strict=True))
    data = [*own_rows, *(row for row in rows if row not in large)]
    variables = [*data, *states, *own_constants, *constants]
    with inner_tracer():
        notes = parts.notes(*(_blank(x) if x in carries else large.get(x, x) for x in inputs))
        updated = split(writer.attrs["body"](*step), writer.attrs["num_stacked"], len(states))[1]
    noting = {
        "body": Subgraph(variables, cast("list[Entry]", notes + updated)),
        "num_data": len(data),
        "num_stacked": len(notes),
    }
    stacks = scan.all(*map(operands.__getitem__, variables), **{**writer.attrs, **noting})
    reading = {
        "body": Subgraph([*parts.rest.inputs[len(inputs) :], *inputs], parts.rest.outputs),
        "num_data": len(notes) + len(rows),
    }
    return scan.all(*stacks[: len(notes)], *reader.inputs, **{**reader.attrs, **reading})


def _blank(x: Value) -> Value:
    return zeros(shape=x.shape, dtype=x.dtype)


def _dependents(
    body: Subgraph, late: Collection[Entry], large: Collection[Entry]
) -> tuple[set[Entry], set[Entry]]:
    """What depends on the late inputs, and what else depends on the large ones."""
    waiting, derived = set(late), set(large)
    for node in body.nodes:
        if not waiting.isdisjoint(node.inputs) or (node.op and node.op.effects.stateful):
            waiting.update(node.outputs)
        elif node.op is not scalar_like and not derived.isdisjoint(node.inputs):
            derived.update(node.outputs)
    return waiting, derived


def _separated(body: Subgraph, late: Collection[Entry], large: Collection[Entry]) -> _Parts | None:
    body = _with_early_branches(body, late, large)
    derived = _dependents(body, late, large)[1]
    budget = sum(map(_count, large)) // _SMALLER
    small = {x for x in derived if x.node.op and _count(x) <= budget}
    readers = [node for node in body.nodes if not small.issuperset(node.outputs)]
    read = [*body.outputs, *(x for node in readers for x in node.inputs)]
    notes = list(dict.fromkeys(x for x in read if x in small))
    # A node is cut off as a whole, so each of its outputs becomes an input.
    notes = list(dict.fromkeys(y for x in notes for y in x.node.outputs))
    if sum(map(_count, notes)) > budget:
        return None
    rest, variables = Subgraph([*body.inputs, *notes], body.outputs), list(map(like, notes))
    inputs = [*body.inputs, *variables]
    with Tracer(differentiable=False):  # in which an operand that only gives a type drops out
        needed = set(topological(cast("list[Entry]", rest(*inputs))))
    if any(x.node in needed for x in large):
        return None
    blanked = traced(lambda *given: rest(*(_blank(x) if x in large else x for x in given)), inputs)
    return _Parts(Subgraph(body.inputs, notes), blanked)


def _with_early_branches(
    body: Subgraph, late: Collection[Entry], large: Collection[Entry]
) -> Subgraph:
    """Each branch on a large value as two, of which the first takes the notes of the arm that runs.

    The gradient of a while loop is such a branch.
    """
    waiting, derived = _dependents(body, late, large)

    def replace(node: Node, operands: list[Entry]) -> Sequence[Entry]:
        if node.op is cond and node.inputs[0] not in waiting and node.outputs[0] in waiting:
            inputs = {like(x): x for x in node.inputs[1:]}
            slow = {x for x, outer in inputs.items() if outer in waiting}
            big = {x for x, outer in inputs.items() if outer in derived and _count(x) >= _MIN_CARRY}
            arms = [traced(node.attrs[name], list(inputs)) for name in ("body", "body1")]
            then, otherwise = (_separated(arm, slow, big) if big else None for arm in arms)
            if then and otherwise:
                return _two_branches(operands, then, otherwise, slow, big)
        return node.with_inputs(operands).outputs

    with inner_tracer():
        return Subgraph(body.inputs, rewritten(body.outputs, replace))


def _two_branches(
    operands: Sequence[Entry], then: _Parts, otherwise: _Parts, late: set[Entry], large: set[Entry]
) -> Sequence[Entry]:
    (pred, *given), inputs = operands, then.notes.inputs

    def without(dropped: set[Entry]) -> list[Value]:
        return [_blank(x) if x in dropped else y for x, y in zip(inputs, given, strict=True)]

    first = traced(lambda *x: [*then.notes(*x), *map(_blank, otherwise.notes.outputs)], inputs)
    second = traced(lambda *x: [*map(_blank, then.notes.outputs), *otherwise.notes(*x)], inputs)
    notes = cond.all(pred, *without(late), body=first, body1=second) if first.outputs else ()
    variables = [*then.rest.inputs, *otherwise.rest.inputs[len(inputs) :]]
    first, second = (Subgraph(variables, arm.rest.outputs) for arm in (then, otherwise))
    return cast(
        "Sequence[Entry]", cond.all(pred, *without(large), *notes, body=first, body1=second)
    )
