"""Write out the short last axis of pairwise code, such as the coordinates in `x[:, None] - y`.

Each component then has the shape of the sum over that axis. So the differences, their sum and
what follows it run in one loop, and no array with the short axis is ever stored.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import cast

from graphlab.ir.dims import Shape
from graphlab.ir.graph import Entry, Node, topological
from graphlab.ir.lowering import Pointwise, Reduction
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Value
from graphlab.ops.pointwise import binary, logic
from graphlab.ops.shape import joining
from graphlab.ops.shape.views import move_axis, narrow

_LONGEST, _MAX_NODES, _MIN_SIZE = 8, 200, 1 << 13
"""Each component adds to the code, which only a large array repays."""

_SMALLER = 8
"""An operand with the axis must be this many times smaller, because it is copied."""

_JOINS = {
    "add": (binary.add.broadcast, logic.logical_or),
    "maximum": (binary.maximum.broadcast, logic.logical_or),
    "minimum": (binary.minimum.broadcast, logic.logical_and),
}
"""For numbers, and for flags."""


def split_short_axes(outputs: Sequence[Entry]) -> Sequence[Entry]:
    """The same `outputs`, or else equivalent ones that are worth simplifying again."""
    nodes = topological(outputs)
    if not (chosen := _choose(nodes, outputs)):
        return outputs
    mapped: dict[Entry, Value] = {}
    components: dict[Entry, list[Value]] = {}

    def component(entry: Entry, index: int) -> Value:
        if entry in components:
            return components[entry][index]
        x = mapped[entry]
        if x.shape[-1:] in ((), (1,)):
            return x.reshape(x.shape[:-1])
        # Flattening makes a copy, in which each component is contiguous.
        flat, size = move_axis(x, -1, 0).reshape((x.size,)), math.prod(x.shape[:-1])
        return narrow(flat, 0, index * size, size).reshape(x.shape[:-1])

    with Tracer(differentiable=False) as tracer:
        for node in nodes:
            tracer.origin, out = node.origin, node.outputs[0]
            if out in chosen:
                assert node.op
                components[out] = [
                    node.op(*[component(x, index) for x in node.inputs], **node.attrs)
                    for index in range(out.sizes[-1])
                ]
            elif node.inputs and node.inputs[0] in chosen:
                mapped[out] = _reduced(node, components[node.inputs[0]])
            else:
                twin = node.with_inputs([cast(Entry, mapped[x]) for x in node.inputs])
                mapped.update(zip(node.outputs, twin.outputs, strict=True))
    return [cast(Entry, mapped[entry]) for entry in outputs]


def _choose(nodes: Sequence[Node], outputs: Sequence[Entry]) -> set[Entry]:
    """Connected values that grow out of small operands, and that only reductions read whole."""
    groups: dict[Entry, list[Entry]] = {}
    needed_whole = set(outputs)
    for node in nodes:
        lowering, out = node.op and node.op.lowering, node.outputs[0]
        inside = [x for x in node.inputs if x in groups]
        if isinstance(lowering, Pointwise) and has_short_axis(out.shape) and out.dtype.char != "e":
            if all(x.shape == out.shape if x in groups else _is_light(x, out) for x in node.inputs):
                groups[out] = [out]
                for entry in inside:
                    _unite(groups, entry, out)
                continue
        elif isinstance(lowering, Reduction) and lowering.combine.__name__ in _JOINS:
            continue
        needed_whole.update(inside)
    distinct = {id(group): group for group in groups.values()}.values()
    short = (group for group in distinct if len(group) * group[0].sizes[-1] <= _MAX_NODES)
    return {entry for group in short if needed_whole.isdisjoint(group) for entry in group}


def _unite(groups: dict[Entry, list[Entry]], first: Entry, second: Entry) -> None:
    smaller, larger = sorted((groups[first], groups[second]), key=len)
    if smaller is not larger:
        larger += smaller
        groups.update(dict.fromkeys(smaller, larger))


def has_short_axis(shape: Shape) -> bool:
    """Whether a value of this shape might be split."""
    is_short = len(shape) > 1 and isinstance(shape[-1], int) and 1 < shape[-1] <= _LONGEST
    return is_short and math.prod(shape[:-1]) >= _MIN_SIZE


def _is_light(operand: Entry, value: Entry) -> bool:
    return operand.shape[-1:] in ((), (1,)) or operand.size * _SMALLER <= value.size


def _reduced(node: Node, parts: list[Value]) -> Value:
    assert node.op and isinstance(node.op.lowering, Reduction)
    last = parts[0].ndim
    axes = tuple(axis for axis in node.attrs["axes"] if axis != last)
    if last in node.attrs["axes"]:
        join = _JOINS[node.op.lowering.combine.__name__][parts[0].dtype.kind == "b"]
        parts = [functools.reduce(join, parts)]
    totals = [node.op(x, axes=axes) if axes else x for x in parts]
    columns = [x.reshape((*x.shape, 1)) for x in totals]
    return joining.concat(*columns, dim=last) if len(columns) > 1 else columns[0]
