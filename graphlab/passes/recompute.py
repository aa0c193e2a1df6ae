"""Recompute large elementwise values in the backward pass, where storing them costs more."""

from __future__ import annotations

from collections.abc import Sequence

from graphlab.ir.graph import Entry, Node, is_loop, topological
from graphlab.ir.lowering import Pointwise, View

_MIN_BYTES = 64 * 1024
"""Smaller values stay in the cache, where reading them back is cheaper."""

_MAX_OPS = 20
_NEGLIGIBLE = 8
"""An input this many times smaller than a value is not worth counting."""


def recompute_cheap_values(forward: Sequence[Entry], backward: Sequence[Entry]) -> list[Entry]:
    """New backward outputs, which repeat each short elementwise chain that starts from values
    that stay in memory anyway: arguments, outputs, and the operands of backward library calls."""
    forward_nodes = topological(forward)
    if all(node.outputs[0].nbytes < _MIN_BYTES for node in forward_nodes):
        return list(backward)
    in_forward = set(forward_nodes)
    backward_nodes = topological(backward, beyond=in_forward)
    kept = set(forward)
    kept.update(e for node in backward_nodes if not is_loop(node) for e in node.inputs)
    chains: dict[Entry, frozenset[Node]] = {}
    for node in forward_nodes:
        value = node.outputs[0]
        if node.op is None or (isinstance(node.op.lowering, View) and node.inputs[0] in kept):
            kept.add(value)
        elif isinstance(node.op.lowering, Pointwise) and value.nbytes >= _MIN_BYTES:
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


def _is_large(operand: Entry, value: Entry) -> bool:
    return operand.nbytes * _NEGLIGIBLE > value.nbytes
