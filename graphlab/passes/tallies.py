"""Numbers that are summed over a whole run of a graph: over all turns, and the arms taken.

The first use is the flag for a small gap, which loops and branches must hand out.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import cast

from graphlab.ir.dtypes import FLOAT64
from graphlab.ir.graph import Entry, Node, is_control, topological
from graphlab.ir.op import Op
from graphlab.ir.subgraph import Subgraph
from graphlab.ir.trace import Tracer
from graphlab.ir.value import Attrs, Value
from graphlab.ops.control.bodies import like, row_of, split, traced
from graphlab.ops.control.own_gradient import own_gradient
from graphlab.ops.control.scan import scan
from graphlab.ops.control.while_loop import while_loop
from graphlab.ops.creation.filled import scalar
from graphlab.ops.linalg.ties.fractions import limits
from graphlab.ops.linalg.ties.gaps import MAX_ORDER, has_small_gap, spectrum_of

CROWDING = "crowding"
"""The key of the tally that grows as gaps close."""


def _bodies(op: Op | None, attrs: Attrs) -> list[Subgraph]:
    if op is own_gradient:
        return [attrs["rules"].body]
    return [x for x in attrs.values() if isinstance(x, Subgraph)]


def holds(op: Op | None, attrs: Attrs, ops: Container[Op | None]) -> bool:
    """Whether a call is of one of the ops, or has one in a body."""
    inner = (node for body in _bodies(op, attrs) for node in body.nodes)
    return op in ops or any(holds(node.op, node.attrs, ops) for node in inner)


def order_of(nodes: Sequence[Node]) -> int:
    """How often a result may be divided by one gap: each derivative adds its own fractions."""
    counts = Counter(node.inputs[0] for node in nodes if node.op is limits)
    order = own = max(counts.values(), default=0)
    for body in (body for node in nodes if node.attrs for body in _bodies(node.op, node.attrs)):
        is_outside = any(x.op is limits and x.inputs[0] in body.inputs for x in body.nodes)
        order = max(order, order_of(body.nodes) + own * is_outside)
    return min(order, MAX_ORDER)


def downstream(nodes: Sequence[Node], sources: Container[Node]) -> set[Node]:
    """The sources among the nodes, and all that depends on them."""
    found: set[Node] = set()
    for node in nodes:
        if node in sources or any(entry.node in found for entry in node.inputs):
            found.add(node)
    return found


def derived(outputs: Sequence[Entry]) -> list[bool]:
    """Whether each output depends on a fraction."""
    nodes = topological(outputs)
    found = downstream(nodes, {node for node in nodes if holds(node.op, node.attrs, {limits})})
    return [entry.node in found for entry in outputs]


class Tally:
    """Rebuilds a graph under a tracer. `step` says what becomes of a node, and adds to `terms`."""

    at_tie = math.inf
    """The crowding at which a while loop stops, since NaN might keep it going."""

    def __init__(self, shared: Sequence[Value] = ()) -> None:
        self.shared = shared
        """Values that every body can read."""
        self.terms: list[tuple[Hashable, Value]] = []
        """Each is a float64 number, and those with equal keys are summed."""

    def step(self, node: Node, inputs: list[Entry]) -> Sequence[Value]:
        raise NotImplementedError

    def open(self, body: Subgraph, inputs: Sequence[Entry]) -> Subgraph:
        """A body, typed for these variables."""
        return traced(body, inputs)

    def walk(self, outputs: Sequence[Entry], given: Mapping[Entry, Entry]) -> list[Entry]:
        mapped = dict(given)
        for node in topological(outputs, beyond={entry.node for entry in given}):
            with Tracer(differentiable=True) as tracer:
                tracer.origin = node.origin
                results = self.step(node, [mapped[entry] for entry in node.inputs])
            mapped.update(zip(node.outputs, cast(list[Entry], results), strict=True))
        return [mapped[entry] for entry in outputs]

    def totals(self) -> dict[Hashable, Value]:
        found: dict[Hashable, Value] = {}
        for key, term in self.terms:
            found[key] = found[key] + term if key in found else term
        return found

    def through(self, node: Node, inputs: list[Entry]) -> Sequence[Value]:
        """The step for a loop or a branch, whose bodies give their totals as further outputs."""
        op, attrs = cast(Op, node.op), dict(node.attrs)
        first, num_data = int(op not in (scan, while_loop)), attrs.get("num_data", 0)
        operands = [*inputs, *self.shared]
        old, new = (
            [*map(row_of, values[:num_data]), *map(like, values[num_data + first :])]
            for values in (node.inputs, operands)
        )
        outer, bodies = (self.shared, self.terms), {}
        for name in (name for name, x in node.attrs.items() if isinstance(x, Subgraph)):
            self.shared, self.terms = new[len(old) :], []
            graph = self.open(attrs[name], old)
            bodies[name] = (
                self.walk(graph.outputs, dict(zip(old, new, strict=False))),
                self.totals(),
            )
        self.shared, self.terms = outer
        keys = list(dict.fromkeys(key for _, totals in bodies.values() for key in totals))
        zero, count = scalar(value=0, dtype=FLOAT64), len(attrs["body"].outputs)
        if op is while_loop:  # which has no sums, so they are further states
            sums = [like(zero) for _ in keys]
            (outputs, totals), new[count:count] = bodies["body"], sums
            totals.update({key: x + totals[key] for key, x in zip(keys, sums, strict=True)})
            outputs[0] = cast(Entry, outputs[0] & (totals.get(CROWDING, zero) < self.at_tie))
            operands[count:count], attrs["num_states"] = [zero] * len(keys), count + len(keys)
        for name, (outputs, totals) in bodies.items():
            terms = cast(list[Entry], [totals.get(key, zero) for key in keys])
            attrs[name] = Subgraph(new, outputs + terms)
        results, found, rest = split(op.all(*operands, **attrs), count, len(keys))
        self.terms += zip(keys, found, strict=True)
        return results + rest


class _Flagging(Tally):
    at_tie = 1

    def __init__(self, ops: Container[Op | None], order: int, left_out: Container[Node]) -> None:
        super().__init__()
        self._ops, self._order, self._left_out = ops, order, left_out

    def step(self, node: Node, inputs: list[Entry]) -> Sequence[Value]:
        twin = node.with_inputs(inputs)
        if node in self._left_out:
            return twin.outputs
        if node.op in self._ops:
            s, at_zero = spectrum_of(twin)
            flag = has_small_gap(s, at_zero=at_zero, order=self._order)
            self.terms.append((CROWDING, flag.astype(FLOAT64)))
        elif node.op and holds(node.op, node.attrs, self._ops):
            if is_control(node):
                return self.through(node, inputs)
            graph = self.open(_bodies(node.op, node.attrs)[0], list(map(like, inputs)))
            return self.walk(graph.outputs, dict(zip(graph.inputs, inputs, strict=True)))
        return twin.outputs


def flag_small_gaps(
    outputs: Sequence[Entry], ops: Container[Op | None], order: int, *, within: Sequence[Entry] = ()
) -> tuple[list[Entry], list[Entry]]:
    """The outputs, and flags for a gap in one of the ops that is too small for this order.

    With `within`, only the ops that those outputs need are flagged.
    """
    tally = _Flagging(
        ops, order, set(topological(outputs, beyond=set(topological(within or outputs))))
    )
    results = tally.walk(outputs, {})
    with Tracer(differentiable=True):
        return results, [cast(Entry, term > 0) for _, term in tally.terms]
