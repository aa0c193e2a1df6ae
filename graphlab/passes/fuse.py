"""Group elementwise ops and reductions into loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from graphlab.ir.dims import Shape
from graphlab.ir.graph import Entry, Node, is_patchwork, is_pointwise, is_view, post_order

_MAX_GROUP, _MAX_LARGE_GROUP, _LARGE = 32, 128, 1 << 13
"""LLVM's time grows faster than a function's size, which only so many elements repay."""

_MAX_HELD = 3
"""A loop needs all of its operands in memory at once. This limits the full-size intermediates
that fusing adds to those, on the input side and on the output side."""

_MAX_DISTINCT_NODES = 2000
"""Beyond this much distinct code, compiling would outweigh fusing: each op then gets a loop."""


@dataclass(eq=False, slots=True)
class _Group:
    nodes: list[Node]
    space: Shape | None  # the shape that the loop runs over; None if this is not a loop
    position: int
    level: int = 0
    inputs_held: frozenset[Entry] = frozenset()
    outputs_held: int = 0
    sources: list[_Group] = field(default_factory=list)


def loop_space(node: Node) -> Shape:
    """The shape that an elementwise op or a reduction runs over."""
    return (node.outputs if is_pointwise(node) else node.inputs)[0].shape


def fuse(nodes: Sequence[Node], is_loop: Callable[[Node], bool]) -> list[list[Node]]:
    """Partition op nodes, given in topological order, into groups that can run one at a time.

    A group of several nodes is one loop: all run over the same shape, and each reads only the
    current element of the others' results. Groups and their nodes come in topological order.
    """
    loops = set(filter(is_loop, nodes))
    if len(loops) < 2:
        return [[node] for node in nodes]
    groups = _merge_up(_merge_down(nodes, loops))
    distinct = {tuple(node.op for node in group) for group in groups}
    if sum(len(ops) for ops in distinct if len(ops) > 1) > _MAX_DISTINCT_NODES:
        return [[node] for node in nodes]
    return groups


def _merge_down(nodes: Sequence[Node], loops: set[Node]) -> list[_Group]:
    """Delay each elementwise op into the first group that needs it, which makes no cycle."""
    groups: list[_Group] = []
    first_user: dict[Entry, _Group] = {}
    unfusable = set(nodes) - loops
    for position in reversed(range(len(nodes))):
        node = nodes[position]
        space = loop_space(node) if node in loops else None
        group = first_user.get(node.outputs[0])
        whole = [_storage(e) for e in node.inputs if e.node in unfusable and e.shape == space]
        held = frozenset([e for e in whole if e.node.op])
        if not (group and is_pointwise(node) and _fits(group, space, 1, held, 0)):
            group = _Group([], space, position)
            groups.append(group)
        group.inputs_held |= held
        group.nodes.append(node)
        for entry in node.inputs:
            if entry not in first_user or group.position < first_user[entry].position:
                first_user[entry] = group
    for group in groups:
        group.nodes.reverse()
    return groups[::-1]


def _storage(entry: Entry) -> Entry:
    """The value that holds most of the entry's elements."""
    while is_view(entry.node) or is_patchwork(entry.node):
        entry = max(entry.node.inputs, key=lambda piece: piece.size)
    return entry


def _merge_up(groups: list[_Group]) -> list[list[Node]]:
    """Advance each loop into the one that produces its last input.

    Levels rise along every edge, so there is no cycle if all other inputs come from lower ones.
    """
    merged: list[_Group] = []
    producer: dict[Node, _Group] = {}
    for group in groups:
        edges = [(e, producer[e.node]) for n in group.nodes for e in n.inputs if e.node in producer]
        level = max([source.level for _, source in edges], default=0)
        latest = (
            [(e, source) for e, source in edges if source.level == level]
            if group.space is not None
            else []
        )
        host = latest[0][1] if latest else None
        results = int(is_pointwise(group.nodes[-1]))
        if (
            host
            and _fits(host, group.space, len(group.nodes), group.inputs_held, results)
            and all(source is host and is_pointwise(entry.node) for entry, source in latest)
        ):
            host.nodes += group.nodes
            host.inputs_held |= group.inputs_held
            host.outputs_held += results
        else:
            host, group.level = group, level + 1
            merged.append(group)
        host.sources += [source for _, source in edges if source is not host]
        for node in group.nodes:
            producer[node] = host
    return [group.nodes for group in post_order(merged, lambda group: group.sources)]


def _fits(
    group: _Group, space: Shape | None, nodes: int, inputs: frozenset[Entry], outputs: int
) -> bool:
    if space is None or group.space != space:
        return False
    count = len(group.nodes) + nodes
    if count > _MAX_GROUP and (count > _MAX_LARGE_GROUP or math.prod(space) < _LARGE):
        return False
    return max(len(group.inputs_held | inputs), group.outputs_held + outputs) <= _MAX_HELD
