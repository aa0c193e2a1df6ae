"""Reverse-mode differentiation of a typed graph, in whichever mode is current."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from graphlab.errors import GradientError, MXNetError
from graphlab.ir import watch
from graphlab.ir.compute import Tensor
from graphlab.ir.dtypes import FLOAT16, FLOAT32, is_inexact
from graphlab.ir.graph import Entry, Node, post_order, topological, typed_variable, types_of
from graphlab.ir.registry import OPS
from graphlab.ir.replay import replay
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Origin, Value, current_mode

if TYPE_CHECKING:
    from graphlab.ir.op import Op

DECOMPOSITIONS: set[Op] = set()
"""Ops whose second output holds values, and whose others hold vectors that ties leave open."""


StandIns = dict[Node, Entry]
SMOOTHINGS: list[Callable[..., StandIns]] = []
"""Each takes the nodes, the entries that vary, those that are wanted, and `value_of`. For nodes
whose higher derivatives the chain rule would lose, it gives an equal expression that keeps them."""

Rule = Callable[..., Sequence[Value | None]]
"""From (node, grads, outputs, inputs, needed) to the cotangents of the node's inputs."""


def _itself(entry: Entry) -> Value:
    return entry


def declared_rule(
    node: Node, grads: Any, outputs: Any, inputs: Any, needed: Any
) -> Sequence[Value | None]:
    """The `Rule` that the node's op declares."""
    op, attrs, mode = node.op, node.attrs, current_mode.get()
    assert op
    if not isinstance(mode, Tracer) or len(outputs) > 1:
        return op.FGradient(grads, outputs, inputs, attrs, needed)

    def build(grad: Value, out: Value, *operands: Value) -> Sequence[Value | None]:
        return op.FGradient([grad], [out], operands, attrs, needed)

    return mode.built(op, attrs, (node.key, *needed), (*grads, *outputs, *inputs), build)


def backpropagate(
    seeds: Iterable[tuple[Entry, Value]],
    wanted: Sequence[Entry],
    value_of: Callable[[Entry], Value] = _itself,
    *,
    rule: Rule = declared_rule,
) -> list[Value | None]:
    """The cotangents of `wanted`, given those of some outputs; None where one is zero.

    Only what leads to `wanted` is differentiated. Rules see `value_of(entry)` for each entry.
    """
    seeds = list(seeds)
    nodes = topological(entry for entry, _ in seeds)
    mode = current_mode.get()
    assert mode
    if value_of is _itself and (merged := _merge_decompositions(nodes, wanted)):
        seeds = [(merged[entry], seed) for entry, seed in seeds]
        wanted = [merged.get(entry, entry) for entry in wanted]
        nodes = topological(entry for entry, _ in seeds)
    kept = set(wanted)
    active = _varying(nodes, wanted)
    stand_ins: StandIns = {}
    for smooth in SMOOTHINGS if mode.differentiable else ():
        stand_ins |= smooth(nodes, active, kept, value_of)
    if stand_ins:
        nodes, value_of = _with_stand_ins(nodes, stand_ins, value_of)
        active = _varying(nodes, wanted)

    cotangents: dict[Entry, Value] = {}

    def accumulate(entry: Entry, cotangent: Value) -> None:
        if entry not in cotangents:
            cotangents[entry] = cotangent
        elif entry.dtype == FLOAT16:  # whose sums stop growing after 2048 equal terms
            cotangents[entry] = cotangents[entry].astype(FLOAT32) + cotangent.astype(FLOAT32)
        else:
            cotangents[entry] = cotangents[entry] + cotangent

    def total(entry: Entry) -> Value | None:
        found = cotangents.get(entry) if entry in kept else cotangents.pop(entry, None)
        return found.astype(FLOAT16) if found is not None and entry.dtype == FLOAT16 else found

    for entry, seed in seeds:
        mode.origin = entry.node.origin._replace(backward=True)
        if seed is not None and entry in active:
            accumulate(entry, seed)
    for node in reversed(nodes):
        outputs: Sequence[Value] = node.outputs
        inputs: Sequence[Value] = node.inputs
        if active.isdisjoint(inputs) or cotangents.keys().isdisjoint(outputs):
            continue
        grads, needed = [*map(total, node.outputs)], [*map(active.__contains__, inputs)]
        title, name, _ = node.origin
        if mode.origin != (title, name, True):
            mode.origin = Origin(title, name, True)
        if value_of is not _itself:
            outputs, inputs = [*map(value_of, node.outputs)], [*map(value_of, node.inputs)]
        try:
            results = rule(node, grads, outputs, inputs, needed)
            for position, entry in enumerate(node.inputs):
                if (result := results[position]) is not None:
                    _check_cotangent(result, entry)
                    if needed[position]:
                        accumulate(entry, result)
        except MXNetError as error:
            raise error._within(mode.origin) if title else error from None
    return list(map(total, wanted))


def _varying(nodes: Sequence[Node], wanted: Sequence[Entry]) -> set[Entry]:
    active = {entry for entry in wanted if is_inexact(entry.dtype)}
    for node in nodes:
        if not active.isdisjoint(node.inputs):
            for entry in node.outputs:
                if is_inexact(entry.dtype):
                    active.add(entry)
    return active


def _with_stand_ins(
    nodes: Sequence[Node], stand_ins: StandIns, value_of: Callable[[Entry], Value]
) -> tuple[list[Node], Callable[[Entry], Value]]:
    """The nodes with copies of the stand-ins in place of theirs, and `value_of` for all."""
    relays = {}
    for node, stand_in in stand_ins.items():
        relays[node] = Node(OPS["_copy"], [stand_in], origin=node.origin)
        relays[node].outputs = node.outputs
    order = post_order(nodes, lambda node: [entry.node for entry in relays.get(node, node).inputs])
    extended = [relays.get(node, node) for node in order]
    if value_of is _itself:
        return extended, value_of
    known, computed = set(nodes), dict[Entry, Value]()

    def extended_value_of(entry: Entry) -> Value:
        for node in topological([entry], beyond=known):
            assert node.op
            results = node.op.all(*map(extended_value_of, node.inputs), **node.attrs)
            computed.update(zip(node.outputs, results, strict=True))
            known.add(node)
        return computed[entry] if entry in computed else value_of(entry)

    return extended, extended_value_of


def _merge_decompositions(nodes: Sequence[Node], wanted: Sequence[Entry]) -> dict[Entry, Entry]:
    """Each entry in a graph that decomposes no matrix twice; nothing if this is such a graph.

    A loss is smooth at a tie only as a function of all factors together.
    """
    if sum(node.op in DECOMPOSITIONS for node in nodes) < 2:
        return {}
    distinct = {entry.node for entry in wanted}
    equal: dict[Entry, Entry] = {}
    first: dict[Hashable, Node] = {}
    merged: dict[Entry, Entry] = {}
    for node in nodes:
        twin = node
        if node.op and node not in distinct:
            key = (node.key, *[equal[entry] for entry in node.inputs])
            twin = first.setdefault(key, node)
        equal.update(zip(node.outputs, twin.outputs, strict=True))
        if twin is not node and node.op in DECOMPOSITIONS:
            results = tuple(merged[entry] for entry in twin.outputs)
        else:
            results = node.with_inputs([merged[entry] for entry in node.inputs]).outputs
        merged.update(zip(node.outputs, results, strict=True))
    return merged


def _check_cotangent(cotangent: Value, entry: Entry) -> None:
    if isinstance(cotangent, Tensor) and watch.stops_at_nan.get():
        watch.require_finite(cotangent.data, "its result")
    if cotangent.shape == entry.shape and cotangent.dtype == entry.dtype:
        return
    # Symbolic sizes may be equal in a way that only shows at bind, where this runs again.
    concrete = all(isinstance(size, int) for size in cotangent.shape + entry.shape)
    if concrete or cotangent.ndim != entry.ndim or cotangent.dtype != entry.dtype:
        raise GradientError(
            f"the rule gave {cotangent.dtype} {cotangent.shape} "
            f"for an input that is {entry.dtype} {entry.shape}"
        )


def gradient_from_body(
    op: Op,
    grads: Sequence[Value | None],
    inputs: Sequence[Value],
    attrs: Attrs,
    needed: Sequence[bool],
) -> list[Value | None]:
    """The FGradient of a composite that declares none."""
    assert op.body
    leaves = [typed_variable("", type_) for type_ in types_of(inputs)]
    with Tracer(differentiable=True) as tracer:
        outputs = tracer.apply(op, leaves, attrs)
    values = replay(topological(outputs), dict(zip(leaves, inputs, strict=True)))
    seeds = [(out, grad) for out, grad in zip(outputs, grads, strict=True) if grad is not None]
    wanted = [leaf for leaf, need in zip(leaves, needed, strict=True) if need]
    results = iter(backpropagate(seeds, wanted, values.__getitem__))
    return [next(results) if need else None for need in needed]
