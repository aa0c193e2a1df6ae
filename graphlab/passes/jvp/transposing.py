"""Forward mode, by transposing twice.

A reverse pass is linear in its seeds, so a second one over the first gives its transpose. That
needs no rule of its own, except for the ops in `FORWARD_RULES`, such as loops, which it would run
backwards twice.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from graphlab.errors import GradientError
from graphlab.ir.declare import transient
from graphlab.ir.dtypes import is_inexact
from graphlab.ir.graph import Entry, Node, types_of
from graphlab.ir.lowering import Expansion
from graphlab.ir.op import Op
from graphlab.ir.reverse import backpropagate, declared_rule
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.control.bodies import like, row_of, split
from graphlab.ops.control.own_gradient import own_gradient
from graphlab.ops.control.scan import scan
from graphlab.ops.creation.filled import zeros, zeros_like
from graphlab.ops.reduce.totals import reduce_sum
from graphlab.passes.reverse import cotangents
from graphlab.passes.units import images_of_units

Tangents = Sequence[Value | None]

FORWARD_RULES: dict[Op, Callable[[Node, Tangents], Tangents | None]] = {}
"""From a node and the tangents of its inputs to those of its outputs. None is zero."""


def push_forward(
    outputs: Sequence[Entry], directions: Mapping[Entry, Value], *, selecting: bool = False
) -> list[Value | None]:
    """The rates of the outputs as some entries move; None where one is zero. It needs a tracer.

    If the directions are `selecting`, what only their zeros meet may be NaN.
    """
    seeds = [cast(Entry, zeros_like(y)) for y in outputs]
    pulled = backpropagate(zip(outputs, seeds, strict=True), list(directions), rule=_first_pass)
    pairs = zip(pulled, directions.values(), strict=True)
    moves = [(cast(Entry, x), move) for x, move in pairs if x is not None]
    return cotangents(moves, seeds, selecting=selecting)


def _first_pass(node: Node, grads: Any, outputs: Any, inputs: Any, needed: Any) -> Tangents:
    op = cast(Op, node.op)
    if op.derivative.convention and not op.derivative.is_zero:
        raise GradientError("a loss head has a gradient by convention, and no forward derivative")
    if op not in FORWARD_RULES and _transposes(node, needed):
        return declared_rule(node, grads, outputs, inputs, needed)
    given = tuple(grad is not None for grad in grads)
    heads = itertools.compress(grads, given)
    found = iter(_transposed.all(*heads, node=node, given=given, needed=tuple(needed)))
    return [next(found) if need else None for need in needed]


def _transposes(node: Node, needed: Sequence[bool]) -> bool:
    """Whether the node's gradient can itself be differentiated by the head gradients."""
    op = cast(Op, node.op)
    if op.is_builtin and not op.derivative.is_first_order_only:
        return True
    inputs, outputs = list(map(like, node.inputs)), list(map(like, node.outputs))
    heads = [like(y) if is_inexact(y.dtype) else None for y in outputs]
    found = op.FGradient(heads, outputs, inputs, node.attrs, needed)
    with contextlib.suppress(GradientError):
        seeds = [(cast(Entry, dx), dx) for dx in found if dx is not None]
        backpropagate(seeds, [head for head in heads if head is not None])
        return True
    return False


def _zeros(*heads: Any, node: Node, given: Any, needed: Any) -> list[Value]:
    """The first pass starts from zeros. The second may keep a value of it, for its type."""
    types = _transposed_types(node=node, needed=needed)
    return [zeros(shape=shape, dtype=dtype) for shape, dtype in types]


def _transposed_types(*, node: Node, needed: Sequence[bool]) -> Any:
    return types_of(itertools.compress(node.inputs, needed))


_transposed = transient("jvp", _zeros, Expansion(_zeros), _transposed_types)
"""Stands for a node's gradient in the first pass. Its own gradient is the forward rule."""


@_transposed.gradients
def _forward_rule(_: Any, grad: Any, *__: Any, node: Node, given: Any, needed: Any) -> Tangents:
    moves = iter(grad if isinstance(grad, tuple) else (grad,))
    tangents = [next(moves) if need else None for need in needed]
    rates = FORWARD_RULES.get(cast(Op, node.op), _by_rows)(node, tangents)
    return list(itertools.compress(rates or _by_transposing(node, tangents), given))


def _by_transposing(node: Node, tangents: Tangents) -> Tangents:
    heads = [cast(Entry, zeros_like(y)) for y in node.outputs]
    needed = [tangent is not None for tangent in tangents]
    found = declared_rule(node, heads, node.outputs, node.inputs, needed)
    pairs = zip(found, tangents, strict=True)
    return backpropagate([cast(Any, (x, t)) for x, t in pairs if None not in (x, t)], heads)


def _by_rows(node: Node, tangents: Tangents) -> Tangents:
    """For an op with a first derivative alone: each element's rate from a gradient of its own."""
    live = [is_inexact(y.dtype) for y in node.outputs]
    needed = [tangent is not None for tangent in tangents]

    def rate(units: Sequence[Value]) -> list[Value]:
        heads = iter(units)
        grads = [next(heads) if is_live else None for is_live in live]
        found = declared_rule(node, grads, node.outputs, node.inputs, needed)
        pairs = zip(found, tangents, strict=True)
        terms = [dx.conj() * move for dx, move in pairs if dx is not None and move is not None]
        totals = [reduce_sum(x.real, axes=tuple(range(x.ndim))).reshape(()) for x in terms]
        return [sum(totals[1:], totals[0])]

    if any(y.dtype.kind == "c" for y in node.outputs):
        raise GradientError("forward mode through a complex result needs a second derivative")
    images = iter(images_of_units(list(itertools.compress(node.outputs, live)), rate))
    pairs = zip(node.outputs, live, strict=True)
    return [next(images)[0].astype(y.dtype) if is_live else None for y, is_live in pairs]


def with_tangents(
    body: Subgraph, inputs: Sequence[Entry], moving: Sequence[bool]
) -> tuple[list[Entry], list[Entry], list[Value | None]]:
    """The body's outputs on the variables `inputs`, a variable for the tangent of each that is
    `moving`, and the rates of the outputs."""
    directions = {x: like(x) for x in itertools.compress(inputs, moving)}
    with Tracer(differentiable=True):
        outputs = cast(list[Entry], body(*inputs))
        return outputs, list(directions.values()), push_forward(outputs, directions)


def _scan_forward(node: Node, tangents: Tangents) -> Tangents:
    """One scan, which carries the tangents beside the values."""
    num_data, num_states = node.attrs["num_data"], node.attrs["num_states"]
    num_stacked = node.attrs["num_stacked"]
    moves = list(tangents)
    for position in range(num_data, num_data + num_states):
        if moves[position] is None and is_inexact(node.inputs[position].dtype):
            moves[position] = zeros_like(node.inputs[position])
    moving = [move is not None for move in moves]
    inputs = [*map(row_of, node.inputs[:num_data]), *map(like, node.inputs[num_data:])]
    outputs, directions, rates = with_tangents(node.attrs["body"], inputs, moving)
    carried = split(moving, num_data, num_states)[1]
    for position, is_carried in enumerate(carried, num_stacked):
        if is_carried and rates[position] is None:
            rates[position] = zeros_like(outputs[position])

    def joined(values: Sequence[Any], others: Sequence[Any], *counts: int) -> list[list[Any]]:
        parts = zip(split(values, *counts), split(others, *counts), strict=True)
        return [[*own, *(x for x in more if x is not None)] for own, more in parts]

    variables = iter(directions)
    places = [next(variables) if is_moving else None for is_moving in moving]
    data, states, constants = joined(node.inputs, moves, num_data, num_states)
    stacks, updated, sums = joined(outputs, rates, num_stacked, num_states)
    arguments = itertools.chain(*joined(inputs, places, num_data, num_states))
    results = scan.all(
        *data,
        *states,
        *constants,
        body=Subgraph(list(arguments), [*stacks, *updated, *sums]),
        num_data=len(data),
        num_states=len(states),
        num_stacked=len(stacks),
        reverse=node.attrs["reverse"],
    )
    groups = split(rates, num_stacked, num_states)
    found: list[Value | None] = []
    parts = split(results, len(stacks), len(states), len(sums))
    for group, part in zip([*groups, groups[1]], parts, strict=True):
        extra = iter(part[len(group) :])
        found += [None if rate is None else next(extra) for rate in group]
    return found


def _own_forward(node: Node, tangents: Tangents) -> Tangents | None:
    rules = node.attrs["rules"]
    if not rules.is_forward or any(t is not None for t in tangents[rules.count :]):
        return None
    pairs = zip(node.inputs[: rules.count], tangents, strict=False)
    moves = [zeros_like(x) if move is None else move for x, move in pairs]
    return cast(Tangents, rules.rule()(*node.inputs, *moves))


FORWARD_RULES[scan] = _scan_forward
FORWARD_RULES[own_gradient] = _own_forward
