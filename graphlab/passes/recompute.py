"""Recompute large elementwise values, where storing them costs more."""

from __future__ import annotations

from collections.abc import Sequence

from graphlab.ir.graph import Entry, Node, is_loop, topological
from graphlab.ir.lowering import Pointwise, View
from graphlab.ops.pointwise import binary

MIN_BYTES = 64 * 1024
"""Smaller values stay in the cache, where reading them back is cheaper."""

_MAX_OPS, _MAX_OUTER = 20, 4
_CHEAP = [x.broadcast for x in (binary.add, binary.subtract, binary.multiply, binary.divide)]
_NEGLIGIBLE = 8
"""An input this many times smaller than a value is not worth counting."""


def recompute_cheap_values(forward: Sequence[Entry], backward: Sequence[Entry]) -> list[Entry]:
    """New backward outputs, which repeat each short elementwise chain that starts from values
    that stay in memory anyway: arguments, outputs, and the operands of backward library calls."""
    if not backward:
        return []
    forward_nodes = topological(forward)
    in_forward = set(forward_nodes)
    backward_nodes = topological(backward, beyond=in_forward)
    kept = set(forward)
    kept.update(e for node in backward_nodes if not is_loop(node) for e in node.inputs)
    chains: dict[Entry, frozenset[Node]] = {}
    for node in forward_nodes:
        value = node.outputs[0]
        if node.op is None or (isinstance(node.op.lowering, View) and node.inputs[0] in kept):
            kept.add(value)
        elif isinstance(node.op.lowering, Pointwise) and value.nbytes >= MIN_BYTES:
            costly = [e for e in node.inputs if e not in kept and _is_large(e, value)]
            if value not in kept and all(entry in chains for entry in costly):
                chain = frozenset([node]).union(*(chains[entry] for entry in costly))
                if len(chain) <= _MAX_OPS:
                    chains[value] = chain

    mapped: dict[Entry, Entry] = {}

    def again(entry: Entry) -> Entry:
        if entry in chains and entry not in mapped:
            node = entry.node
            inputs = [again(e) if _is_large(e, entry) else e for e in node.inputs]
            mapped[entry] = node.clone(inputs).outputs[0]
        return mapped.get(entry, entry)

    for node in backward_nodes:
        twin = node.with_inputs([again(entry) for entry in node.inputs])
        mapped.update(zip(node.outputs, twin.outputs, strict=True))
    return [entry if entry.node in in_forward else mapped[entry] for entry in backward]


def recompute_outer_values(outputs: Sequence[Entry]) -> list[Entry]:
    """Repeat short chains that grow out of small operands, such as `x[:, None] - y`, for the loops
    that run after some other step, and so cannot share the first one's registers."""
    nodes = topological(outputs)
    lengths: dict[Entry, int] = {}
    for node in nodes:
        value = node.outputs[0]
        if node.op in _CHEAP and value.nbytes >= MIN_BYTES:
            length = 1 + sum(lengths.get(e, _MAX_OUTER) for e in node.inputs if _is_large(e, value))
            if length <= _MAX_OUTER:
                lengths[value] = length
    if not lengths:
        return list(outputs)
    stages: dict[Node, int] = {}
    mapped: dict[Entry, Entry] = {}
    copies: dict[tuple[Entry, int], Entry] = {}

    def at_stage(entry: Entry, stage: int) -> Entry:
        if entry not in lengths or stage == stages[entry.node]:
            return mapped[entry]
        if (entry, stage) not in copies:
            inputs = [at_stage(e, stage) for e in entry.node.inputs]
            copies[entry, stage] = entry.node.clone(inputs).outputs[0]
        return copies[entry, stage]

    for node in nodes:
        stage = stages[node] = max((_stage_after(e, stages) for e in node.inputs), default=0)
        inputs = [at_stage(e, stage) if is_loop(node) else mapped[e] for e in node.inputs]
        mapped.update(zip(node.outputs, node.with_inputs(inputs).outputs, strict=True))
    return [mapped[entry] for entry in outputs]


def _stage_after(entry: Entry, stages: dict[Node, int]) -> int:
    lowering = entry.node.op and entry.node.op.lowering
    return stages[entry.node] + (
        lowering is not None and not isinstance(lowering, Pointwise | View)
    )


def _is_large(operand: Entry, value: Entry) -> bool:
    return operand.nbytes * _NEGLIGIBLE > value.nbytes
