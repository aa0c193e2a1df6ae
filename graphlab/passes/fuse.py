"""Group elementwise ops and reductions into loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphlab.ir.dims import Shape
from graphlab.ir.graph import Entry, Node, is_patchwork, is_pointwise, is_view, post_order

_MAX_GROUP, _MAX_LARGE_GROUP, _LARGE = 32, 128, 1 << 13
"""LLVM's time grows faster than a function's size, which only so many elements repay."""

_MAX_HELD = 3
"""A loop needs all of its operands in memory at once. This limits the full-size intermediates
that fusing adds to those, on the input side and on the output side."""

_MAX_DISTINCT_NODES = 2000
"""Beyond this much distinct code, compiling would outweigh fusing: each op then gets a loop."""

_NOTHING: frozenset[Entry] = frozenset()


@dataclass(eq=False, repr=False, slots=True)
class _Group:
    nodes: list[Node]
    space: Shape | None  # the shape that the loop runs over; None if this is not a loop
    position: int
    inputs_held: frozenset[Entry] = _NOTHING
    outputs_held: int = 0
    level: int = 0
    sources: Sequence[_Group] = ()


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
    distinct = {tuple([node.op for node in group]) for group in groups if len(group) > 1}
    if sum(map(len, distinct)) > _MAX_DISTINCT_NODES:
        return [[node] for node in nodes]
    return groups


def _merge_down(nodes: Sequence[Node], loops: set[Node]) -> list[_Group]:
    """Delay each elementwise op into the first group that needs it, which makes no cycle."""
    groups: list[_Group] = []
    first_user: dict[Entry, _Group] = {}
    unfusable = set(nodes) - loops
    for position, node in enumerate(reversed(nodes)):
        if node in loops:
            space, group = loop_space(node), first_user.get(node.outputs[0])
            held = _held(node, space, unfusable)
            if group and is_pointwise(node) and _fits(group, space, 1, held, 0):
                group.inputs_held |= held
                group.nodes.insert(0, node)
            else:
                groups.append(group := _Group([node], space, -position, held))
        else:
            groups.append(group := _Group([node], None, -position))
        for entry in node.inputs:
            if entry.node in loops and group.position <= first_user.get(entry, group).position:
                first_user[entry] = group
    return groups[::-1]


def _held(node: Node, space: Shape, unfusable: set[Node]) -> frozenset[Entry]:
    """The full-size intermediates that the node reads from memory."""
    held = _NOTHING
    for entry in node.inputs:
        if entry.node in unfusable and entry.shape == space and (stored := _storage(entry)).node.op:
            held |= {stored}
    return held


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
    is_sorted = True
    producer: dict[Node, _Group] = {}
    for group in groups:
        # The first source of the highest level, if only elementwise results come from that level.
        host, level, is_joinable, sources = group, 0, False, []
        for node in group.nodes:
            for entry in node.inputs:
                if source := producer.get(entry.node):
                    sources.append(source)
                    if source.level > level:
                        host, level, is_joinable = source, source.level, group.space is not None
                    if is_joinable and source.level == level:
                        is_joinable = source is host and is_pointwise(entry.node)
        results = int(is_joinable and is_pointwise(group.nodes[-1]))
        if is_joinable and _fits(host, group.space, len(group.nodes), group.inputs_held, results):
            host.nodes += group.nodes
            host.inputs_held |= group.inputs_held
            host.outputs_held += results
            others = [source for source in sources if source is not host]
            host.sources = [*host.sources, *others]
            is_sorted &= not others
        else:
            host, group.level, group.sources = group, level + 1, sources
            merged.append(group)
        for node in group.nodes:
            producer[node] = host
    order = merged if is_sorted else post_order(merged, lambda group: group.sources)
    return [group.nodes for group in order]


def _fits(
    group: _Group, space: Shape | None, nodes: int, inputs: frozenset[Entry], outputs: int
) -> bool:
    if space is None or group.space != space:
        return False
    count = len(group.nodes) + nodes
    if count > _MAX_GROUP and (count > _MAX_LARGE_GROUP or math.prod(space) < _LARGE):
        return False
    return max(len(group.inputs_held | inputs), group.outputs_held + outputs) <= _MAX_HELD
