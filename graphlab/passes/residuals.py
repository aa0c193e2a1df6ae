"""Let a scan stack its costly results, so that the scan of its gradient need not repeat them.

The gradient's body repeats a turn from the history of the carries. Wherever one scan reads
another's history, equal expressions in their bodies have equal values.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Sequence
from typing import cast

from graphlab.ir.dims import assumed
from graphlab.ir.flops import count_flops
from graphlab.ir.graph import Entry, Node, is_constant, is_pointwise, rewritten, topological
from graphlab.ir.loops import LoopBuilder
from graphlab.ir.lowering import Pointwise, Reduction
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import attrs_key
from graphlab.ops.control.bodies import in_primitives, like, traced, turn_inputs
from graphlab.ops.control.scan import scan
from graphlab.ops.linalg.dot import matrix_product
from graphlab.ops.linalg.products import add_product

_MIN_FLOPS, _MIN_FLOPS_EACH = 4096, 16
"""In a product, and for each element that is kept. Less is quicker to repeat than to store."""
_SERIAL = 4
"""The operations of a factorisation or a scan wait for each other, and take this much longer."""
_CARRIES, _SPARE_ELEMENTS = 4, 1 << 20
"""What is kept may be so many times the history, or else this much in all turns. Elementary
functions get only the latter."""


class _Loop:
    """A scan, and what it is to write for others and to read from them."""

    def __init__(self, node: Node, numbers: dict[Hashable, int]) -> None:
        self.node, num_data, num_states = node, node.attrs["num_data"], node.attrs["num_states"]
        self.body = in_primitives(node.attrs["body"], turn_inputs(node.inputs, num_data))
        self.histories = node.outputs[len(self.body.outputs) :]
        self.written: list[Entry] = []
        self.read: dict[Entry, Entry] = {}
        """For a value of the body, its twin in another loop's."""
        rows = [("row", x) for x in (*node.inputs[:num_data], *self.histories)]
        keys = [*rows, *node.inputs[num_data + num_states :]]
        self.numbers = _numbered(self.body, keys, numbers)

    def share_with(self, reader: _Loop) -> None:
        own = {self.numbers[node.outputs[0]]: node for node in self.body.nodes}
        pairs = [(x, own.get(reader.numbers[x.outputs[0]])) for x in reader.body.nodes]
        rated = [(_worth(x), x, twin) for x, twin in pairs if twin]
        most, used = max(_CARRIES * sum(x.size for x in self.histories), _SPARE_ELEMENTS), 0
        for worth, node, twin in sorted(rated, key=lambda item: -item[0]):
            size = self.node.inputs[0].shape[0] * sum(x.size for x in node.outputs)
            room = _SPARE_ELEMENTS if is_pointwise(node) else most
            if (
                worth >= _MIN_FLOPS_EACH
                and used + size <= room
                and node.outputs[0] not in reader.read
            ):
                used += size
                self.written += [x for x in twin.outputs if x not in self.written]
                reader.read |= {x: twin.outputs[x.index] for x in node.outputs}


def keep_residuals(outputs: Sequence[Entry]) -> Sequence[Entry]:
    """For a graph of primitives. `trim_loops` then drops whatever is no longer read."""
    loops: dict[Node, _Loop] = {}
    numbers: dict[Hashable, int] = {}
    for node in topological(outputs):
        data = node.inputs[: node.attrs["num_data"]] if node.op is scan else ()
        for writer in dict.fromkeys(x.node for x in data if _is_history(x)):
            loops |= {x: _Loop(x, numbers) for x in (writer, node) if x not in loops}
            loops[writer].share_with(loops[node])
    stacks: dict[Entry, Entry] = {}

    def replace(node: Node, inputs: list[Entry]) -> Sequence[Entry]:
        if not ((loop := loops.get(node)) and (loop.read or loop.written)):
            return node.with_inputs(inputs).outputs
        body, attrs = loop.body, dict(node.attrs)
        cut = Subgraph([*loop.read, *body.inputs], [*loop.written, *body.outputs])
        attrs["num_data"] += len(loop.read)
        attrs["num_stacked"] += len(loop.written)
        with Tracer(differentiable=False) as tracer:
            tracer.origin = node.origin
            attrs["body"] = traced(cut, list(map(like, cut.inputs)))
            rows = [stacks[twin] for twin in loop.read.values()]
            results = cast("Sequence[Entry]", scan.all(*rows, *inputs, **attrs))
        stacks.update(zip(loop.written, results, strict=False))
        return results[len(loop.written) :]

    return rewritten(outputs, replace) if any(x.read for x in loops.values()) else outputs


def _is_history(x: Entry) -> bool:
    return x.node.op is scan and x.index >= len(x.node.attrs["body"].outputs)


def _numbered(
    body: Subgraph, keys: Sequence[Hashable], numbers: dict[Hashable, int]
) -> dict[Entry, int]:
    """A number for each value, which equal expressions in the inputs with these keys share."""
    found = {x: numbers.setdefault(k, len(numbers)) for x, k in zip(body.inputs, keys, strict=True)}
    for node in body.nodes[len(keys) :]:
        call: Hashable = node
        if is_constant(node.outputs[0]):
            call = id(node.attrs["data"])
        elif node.op and not node.op.effects.stateful:
            call = (node.op, attrs_key(node.attrs), *map(found.get, node.inputs))
        found |= {x: numbers.setdefault((call, x.index), len(numbers)) for x in node.outputs}
    return found


def _worth(node: Node) -> float:
    """The operations that keeping each element saves. Loops fuse, and so cost next to nothing."""
    if node.op is None or isinstance(node.op.lowering, Reduction):
        return 0
    if isinstance(node.op.lowering, Pointwise):
        return _MIN_FLOPS_EACH * _has_costly_function(node, node.op.lowering)
    flops, size = assumed((count_flops(node), sum(x.size for x in node.outputs)))
    if node.op in (matrix_product, add_product):
        flops *= flops >= _MIN_FLOPS
    else:
        flops *= _SERIAL
    return float(flops / size) if size else 0


def _has_costly_function(node: Node, lowering: Pointwise) -> bool:
    builder = LoopBuilder()
    with contextlib.suppress(TypeError):  # the formula goes beyond the loop language
        lowering.formula(*[builder.load(x.dtype) for x in node.inputs], **node.attrs)
    return builder.finish().is_costly
