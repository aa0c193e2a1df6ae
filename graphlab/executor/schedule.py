"""The steps of a program, in an order that keeps memory low."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from graphlab.context import Buffer, Context, activate
from graphlab.errors import within
from graphlab.executor.places import Places
from graphlab.ir.compute import evaluate
from graphlab.ir.graph import Entry, Node, is_patchwork, is_view, post_order, topological, types_of


@dataclass(eq=False, repr=False, slots=True)
class Step:
    """One node, or several in one loop.

    `roots` own the storage of its inputs, and `outputs` are the values that it leaves in memory.
    """

    nodes: list[Node]
    inputs: list[Entry]
    roots: list[Entry]
    outputs: list[Entry]
    workspace_bytes: int = 0
    is_patched: bool = False
    """Whether the nodes read patchworks, whose pieces are then among the `inputs`."""
    may_overwrite_inputs: ClassVar[bool] = True

    @property
    def operands(self) -> list[Entry]:
        """What the nodes read from outside the step."""
        return _operands(self.nodes) if self.is_patched else self.inputs


def _operands(nodes: list[Node]) -> list[Entry]:
    if len(nodes) == 1:
        return list(nodes[0].inputs)
    inside = set(nodes)
    return list({e: None for node in nodes for e in node.inputs if e.node not in inside})


def evaluate_step(
    ctx: Context, step: Step, places: Places, inputs: Sequence[Buffer]
) -> Iterator[tuple[Entry, Buffer]]:
    """Every value of the step in turn, from array functions, in memory of its own."""
    values = dict(zip(step.inputs, inputs, strict=True))

    def operand(entry: Entry) -> Buffer:
        root, layout = places[entry]
        return values[entry] if entry in values else layout.view(values[root], entry.dtype)

    patchworks = [entry.node for entry in step.operands if is_patchwork(entry.node)]
    for node in (*patchworks, *step.nodes):
        assert node.op
        with within(node.origin), activate(ctx):
            operands, types = list(map(operand, node.inputs)), types_of(node.outputs)
            results = evaluate(node.op, ctx, operands, node.attrs, types)
            results = [x if x.flags.c_contiguous else x.copy(order="C") for x in results]
        for entry, result in zip(node.outputs, results, strict=True):
            values[entry] = result
            yield entry, result


def deepest_first(outputs: Sequence[Entry], *, beyond: Container[Node] = ()) -> list[Node]:
    """The op nodes in depth-first order, so that no shallow operand waits for a deep one."""
    depth: dict[Node, int] = {}
    producers: dict[Node, list[Node]] = {}
    depth_of = depth.__getitem__
    for node in topological(outputs, beyond=beyond):
        if node.op:
            producers[node] = earlier = []
            for entry in node.inputs:
                if entry.node in depth:
                    earlier.append(entry.node)
            if len(earlier) > 1:
                earlier.sort(key=depth_of, reverse=True)
            depth[node] = depth[earlier[0]] + 1 if earlier else 0
    heads = [entry.node for entry in outputs if entry.node in depth]
    return post_order(sorted(heads, key=depth_of, reverse=True), producers.__getitem__)


def make_steps(
    passes: Sequence[list[list[Node]]], places: Places, stored: Iterable[Entry]
) -> list[list[Step]]:
    """A step for each group of nodes, other than views and patchworks, in each pass."""
    read = set(stored)
    made: list[list[Step]] = [[] for _ in passes]
    for groups, steps in zip(passes, made, strict=True):
        for group in groups:
            if is_view(group[0]) or is_patchwork(group[0]):
                read.update(group[0].inputs)
            else:
                read.update(operands := _operands(group))
                steps.append(_step(group, operands, places))
    for step in itertools.chain(*made):
        if len(step.nodes) > 1:
            step.outputs = [e for node in step.nodes for e in node.outputs if e in read]
    return made


def _step(nodes: list[Node], operands: list[Entry], places: Places) -> Step:
    step = Step(nodes, [], [], [*nodes[0].outputs])
    for operand in operands:
        step.is_patched |= (is_patched := is_patchwork(operand.node))
        for entry in operand.node.inputs if is_patched else (operand,):
            step.inputs.append(entry)
            step.roots.append(places[entry].root if entry in places else entry)
    return step


def schedule(steps: list[Step], outside: Container[Entry], pinned: Container[Entry]) -> list[Step]:
    """Keep the given order, but run a step as soon as it can if it frees as much as it takes.

    Values `outside` the arena count for nothing, and those that are `pinned` are never freed.
    """
    size = {e: 0 if e in outside else e.nbytes for step in steps for e in step.outputs}
    reads = [size.keys() & step.roots for step in steps]
    readers: dict[Entry, set[int]] = defaultdict(set)
    for index, roots in enumerate(reads):
        for root in roots:
            readers[root].add(index)
    missing = list(map(len, reads))
    ready: list[tuple[bool, int]] = []

    def offer(index: int) -> None:
        growth = 0
        for entry in steps[index].outputs:
            growth += size[entry]
        for root in reads[index] if growth else ():
            if len(readers[root]) == 1 and root not in pinned:
                growth -= size[root]
        heapq.heappush(ready, (growth > 0, index))

    for index, count in enumerate(missing):
        if not count:
            offer(index)
    order: dict[int, Step] = {}
    while ready:
        _, index = heapq.heappop(ready)
        if index in order:
            continue
        order[index] = steps[index]
        for root in reads[index]:
            readers[root].remove(index)
            if len(readers[root]) == 1 and not missing[last := next(iter(readers[root]))]:
                offer(last)
        for entry in steps[index].outputs:
            for reader in readers[entry]:
                missing[reader] -= 1
                if not missing[reader]:
                    offer(reader)
    return list(order.values())
